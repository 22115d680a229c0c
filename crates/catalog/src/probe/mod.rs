//! `manifests/probes/`: the compilers that the claims are tested on, the tests, and their results.

mod agreement;
mod compilers;
mod installed;
mod results;
mod suite;
mod upgrade;

use std::collections::BTreeMap;

use rocsmith_diagnostic::{Error, Result};
use semver::Version;

pub use self::agreement::Comparison;
pub use self::compilers::Compiler;
pub use self::results::ProbedCompiler;
pub use self::suite::{Test, TestSuite};
pub use self::upgrade::{Rebuild, Upgrade};
use crate::catalog::Catalog;
use crate::overlay::Layer;
use crate::read::{Document, Problems};
use crate::stack::Stack;
use crate::suggest;
use crate::target::Targets;

const COMPILERS: &str = "manifests/probes/compilers.toml";
const TESTS: &str = "manifests/probes/tests.toml";

/// The component that stands for prebuilt bitcode, under the version of the LLVM that wrote it.
const BITCODE: &str = "bitcode";

/// The data of `probe`.
///
/// Its names are not checked against the components when it is loaded: a manifest that no longer
/// agrees with it must still load, for `probe` to say so.
#[derive(Debug, Clone, Default)]
pub struct Probes {
    /// The packaged compilers.
    pub compilers: Vec<Compiler>,
    /// What their locks are of: one for each suite. No build uses them.
    pub stacks: Vec<Stack>,
    /// By component.
    pub tests: BTreeMap<String, TestSuite>,
    /// What the last full probe found.
    pub results: Vec<ProbedCompiler>,
}

impl Probes {
    /// The path of the results, relative to the folder that holds `manifests/`.
    pub const RESULTS: &str = "manifests/probes/results.toml";

    pub(crate) const FILES: [&str; 3] = [COMPILERS, TESTS, Self::RESULTS];

    /// The compiler that `--compiler` names.
    pub fn compiler(&self, name: &str) -> Result<&Compiler> {
        let names = self.compilers.iter().map(|it| it.name.as_str());
        let found = self.compilers.iter().find(|it| it.name == name);
        found.ok_or_else(|| Error::bad_input(suggest::unknown("compiler", name, names)))
    }

    /// An overlay's file takes the place of the one below it.
    pub(crate) fn read(
        layers: &BTreeMap<&str, Vec<Layer<'_>>>,
        targets: Option<&Targets>,
        problems: &Problems,
    ) -> Self {
        let parse = |name| {
            let Layer { path, bytes, .. } = layers.get(name)?.last()?;
            Document::parse(path, bytes, problems)
        };
        let (stacks, compilers) =
            parse(COMPILERS).map(|it| compilers::read(&it)).unwrap_or_default();
        Self {
            compilers,
            stacks,
            tests: parse(TESTS).map(|it| suite::read(&it, targets)).unwrap_or_default(),
            results: parse(Self::RESULTS).map(|it| results::read(&it)).unwrap_or_default(),
        }
    }
}

impl Catalog {
    /// The compilers to probe, their tests, and the recorded results.
    pub fn probes(&self) -> &Probes {
        &self.probes
    }

    /// As [`Catalog::stack`], and also finds the stacks of the compilers that are probed.
    pub fn lockable(&self, name: Option<&str>) -> Result<&Stack> {
        let found = self.probes.stacks.iter().find(|stack| Some(&*stack.name) == name);
        found.map_or_else(|| self.stack(name), Ok)
    }

    /// What was seen of this version of `llvm` or `gcc`, or else of another in its series.
    /// `None` if no such compiler was probed.
    pub fn probed(&self, component: &str, version: &Version) -> Option<&ProbedCompiler> {
        let series = self.components.get(component)?.series_of(version);
        let alike = |it: &&ProbedCompiler| it.component == component && series.matches(&it.version);
        self.probes.results.iter().filter(alike).max_by_key(|it| it.version == *version)
    }
}

/// A line `key = [...]` of TOML, or several if it is long. Nothing, if there are no names.
pub fn toml_list(key: &str, names: impl IntoIterator<Item: AsRef<str>>) -> String {
    const WIDTH: usize = 100;
    let names: Vec<_> = names.into_iter().map(|name| format!("{:?}", name.as_ref())).collect();
    if names.is_empty() {
        return String::new();
    }
    let line = format!("{key} = [{}]\n", names.join(", "));
    if line.len() <= WIDTH {
        return line;
    }
    let mut lines = Vec::<String>::new();
    for name in names {
        match lines.last_mut().filter(|line| line.len() + name.len() + 2 <= WIDTH) {
            Some(line) => *line += &format!(" {name},"),
            None => lines.push(format!("  {name},")),
        }
    }
    format!("{key} = [\n{}\n]\n", lines.join("\n"))
}
