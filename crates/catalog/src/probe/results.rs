//! What real compilers were seen to do: `manifests/probes/results.toml`.

use std::collections::BTreeMap;
use std::fmt::Write;

use semver::Version;
use serde::Serialize;

use crate::read::{Document, FORMAT, Table, words};
use crate::version::parse_exact;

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
            for (keys, answers) in [(CAPABILITIES, capabilities), (BITCODE, bitcode)] {
                for (key, wanted) in keys.into_iter().zip([true, false]) {
                    let names = answers.iter().filter(|(_, answer)| **answer == wanted);
                    text += &super::toml_list(key, names.map(|(name, _)| name));
                }
            }
        }
        text
    }
}

/// The keys of the lists of yes and of no.
const CAPABILITIES: [&str; 2] = ["has", "lacks"];
const BITCODE: [&str; 2] = ["links-bitcode-of", "refuses-bitcode-of"];

pub(super) fn read(document: &Document<'_>) -> Vec<ProbedCompiler> {
    let mut all = Vec::<ProbedCompiler>::new();
    for node in document.root().get("compilers").items() {
        let table = node.table();
        let word = |key| table.need(key).parse(words::name).unwrap_or_default();
        let compiler = ProbedCompiler {
            name: word("name"),
            component: word("component"),
            version: table.need("version").parse(parse_exact).unwrap_or(Version::new(0, 0, 0)),
            package: table.get("package").parse(words::package_version),
            capabilities: answers(&table, CAPABILITIES),
            bitcode: answers(&table, BITCODE),
        };
        if all.iter().any(|other| other.name == compiler.name) {
            node.error(format!("`{}` is listed twice", compiler.name));
        }
        all.push(compiler);
    }
    all
}

fn answers(table: &Table<'_>, keys: [&'static str; 2]) -> BTreeMap<String, bool> {
    let mut answers = BTreeMap::new();
    for (key, answer) in keys.into_iter().zip([true, false]) {
        for node in table.get(key).items() {
            if let Some(name) = node.parse(words::name)
                && answers.insert(name.clone(), answer).is_some()
            {
                node.error(format!("`{name}` is listed twice"));
            }
        }
    }
    answers
}
