//! What real compilers were seen to do: `manifests/probes/results.toml`.

use std::collections::BTreeMap;
use std::fmt::Write;

use schemars::JsonSchema;
use semver::Version;
use serde::{Deserialize, Serialize};

use crate::field::{DebianVersion, ExactVersion, Name};
use crate::read::{FORMAT, FileKind, Located, Problem};

/// The results of probing one compiler.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct ProbedCompiler {
    /// Such as `clang-16`.
    pub name: String,
    /// The component that it is a version of: `llvm` or `gcc`.
    pub component: String,
    /// The version that it gives for itself.
    pub version: Version,
    /// The version of its Debian package, if it came from one.
    pub package: Option<String>,
    /// Whether it has each capability. One that no test decided is not here.
    pub capabilities: BTreeMap<String, bool>,
    /// Whether it links the bitcode that each compiler wrote, by that compiler's name.
    pub bitcode: BTreeMap<String, bool>,
}

impl ProbedCompiler {
    /// A compiler of which nothing is known yet.
    pub fn new(name: &str, component: &str, version: Version) -> Self {
        Self {
            name: name.to_owned(),
            component: component.to_owned(),
            version,
            package: None,
            capabilities: BTreeMap::new(),
            bitcode: BTreeMap::new(),
        }
    }

    /// Whether it has a capability, such as `gfx1100`, `dot10-insts` or `code-object-v5`.
    /// `None` if that was not probed.
    pub fn has(&self, capability: &str) -> Option<bool> {
        self.capabilities.get(capability).copied()
    }

    /// The text of the results file.
    // Names have passed a check in `words`, so Rust's quoting of them is also TOML's.
    pub fn to_toml(all: &[Self]) -> String {
        let mut text = format!("# Written by `rocsmith probe --write`.\nformat = {FORMAT}\n");
        for Self { name, component, version, package, capabilities, bitcode } in all {
            let _ = writeln!(text, "\n[[compilers]]\nname = {name:?}\ncomponent = {component:?}");
            let _ = writeln!(text, "version = \"{version}\"");
            if let Some(package) = package {
                let _ = writeln!(text, "package = {package:?}");
            }
            let lists = [
                ("has", capabilities, true),
                ("lacks", capabilities, false),
                ("links-bitcode-of", bitcode, true),
                ("refuses-bitcode-of", bitcode, false),
            ];
            for (key, answers, wanted) in lists {
                let names = answers.iter().filter(|(_, answer)| **answer == wanted);
                text += &toml_list(key, names.map(|(name, _)| name));
            }
        }
        text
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

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
pub(super) struct ResultsFile {
    #[serde(default)]
    compilers: Vec<Located<CompilerTable>>,
}

impl FileKind for ResultsFile {}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct CompilerTable {
    name: Name,
    component: Name,
    version: ExactVersion,
    package: Option<DebianVersion>,
    #[serde(default)]
    has: Vec<Located<Name>>,
    #[serde(default)]
    lacks: Vec<Located<Name>>,
    #[serde(default)]
    links_bitcode_of: Vec<Located<Name>>,
    #[serde(default)]
    refuses_bitcode_of: Vec<Located<Name>>,
}

impl ResultsFile {
    pub(super) fn to_results(&self) -> Result<Vec<ProbedCompiler>, Problem> {
        let mut results = Vec::<ProbedCompiler>::new();
        for table in &self.compilers {
            let name = table.name.to_string();
            if results.iter().any(|other| other.name == name) {
                return Err(table.problem(format!("`{name}` is listed twice")));
            }
            results.push(ProbedCompiler {
                name,
                component: table.component.to_string(),
                version: table.version.0.clone(),
                package: table.package.as_deref().cloned(),
                capabilities: answers(&table.has, &table.lacks)?,
                bitcode: answers(&table.links_bitcode_of, &table.refuses_bitcode_of)?,
            });
        }
        Ok(results)
    }
}

fn answers(yes: &[Located<Name>], no: &[Located<Name>]) -> Result<BTreeMap<String, bool>, Problem> {
    let mut answers = BTreeMap::new();
    for (names, answer) in [(yes, true), (no, false)] {
        for name in names {
            if answers.insert(name.to_string(), answer).is_some() {
                return Err(name.problem(format!("`{}` is listed twice", name.as_str())));
            }
        }
    }
    Ok(answers)
}
