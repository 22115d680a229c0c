//! The compilers that `probe` tests: `manifests/probes/compilers.toml`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::field::{AbsolutePath, Name, NonEmpty, PackageRequest, Text};
use crate::read::{FileKind, Located, Problem};
use crate::stack::file::allow_expired_indexes;
use crate::stack::{Layer, Stack};
use crate::suggest;

pub(super) const COMPILERS: &str = "manifests/probes/compilers.toml";

/// The layer that the compilers of a suite share.
const BASE: &str = "base";

/// A packaged compiler.
#[derive(Debug, Clone)]
pub struct Compiler {
    /// The name of its main package, and of its layer.
    pub name: String,
    /// The component that it is a version of.
    pub component: String,
    /// The one of [`Probes::stacks`](super::Probes::stacks) that has its layer.
    pub stack: String,
    /// The folder of its programs in the sysroot.
    pub bin: String,
    /// What the names of its programs end in, as `-12` in `gcc-12`.
    pub suffix: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
pub(super) struct CompilersFile {
    suites: BTreeMap<Name, SuiteTable>,
    compilers: NonEmpty<Located<CompilerTable>>,
}

impl FileKind for CompilersFile {}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct SuiteTable {
    /// The packages that all of its compilers need.
    packages: NonEmpty<PackageRequest>,
    check_valid_until: Option<Located<bool>>,
    check_valid_until_reason: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct CompilerTable {
    name: Name,
    component: Name,
    suite: Located<String>,
    packages: NonEmpty<PackageRequest>,
    bin: AbsolutePath,
    suffix: Option<Text>,
}

impl CompilersFile {
    /// Each suite becomes a stack that supplies no component, so that it is locked as stacks are.
    pub(super) fn to_stacks(&self) -> Result<Vec<Stack>, Problem> {
        let mut stacks = Vec::new();
        for (Name(suite), table) in &self.suites {
            let base = Layer::new(BASE, None, &table.packages, std::slice::from_ref(suite));
            let mut stack = Stack::of_suite(&format!("probe-{suite}"), suite, COMPILERS, base);
            stack.allow_expired_indexes =
                allow_expired_indexes(&table.check_valid_until, &table.check_valid_until_reason)?;
            stacks.push(stack);
        }
        Ok(stacks)
    }

    /// Adds a layer for each compiler to the stack of its suite, and returns the compilers.
    pub(super) fn add_compilers(&self, stacks: &mut [Stack]) -> Result<Vec<Compiler>, Problem> {
        let mut compilers = Vec::<Compiler>::new();
        for table in self.compilers.iter() {
            let name = table.name.to_string();
            if compilers.iter().any(|other| other.name == name) {
                return Err(table.problem(format!("`{name}` is listed twice")));
            }
            let layer = Layer::new(&name, Some(BASE), &table.packages, &[table.suite.to_string()]);
            if !layer.packages.contains(&name) {
                return Err(table.problem("`name` must be one of its `packages`"));
            }
            let Some(stack) = stacks.iter_mut().find(|stack| stack.suites.contains(&table.suite))
            else {
                let suites = self.suites.keys().map(|suite| suite.as_str());
                return Err(table.suite.problem(suggest::unknown("suite", &table.suite, suites)));
            };
            stack.layers.push(layer);
            compilers.push(Compiler {
                name,
                component: table.component.to_string(),
                stack: stack.name.clone(),
                bin: table.bin.to_string(),
                suffix: table.suffix.as_deref().cloned().unwrap_or_default(),
            });
        }
        Ok(compilers)
    }
}
