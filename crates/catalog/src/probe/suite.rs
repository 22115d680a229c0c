//! How each capability of a compiler is tested: `manifests/probes/tests.toml`.

use std::collections::BTreeMap;

use crate::component::{CODE_OBJECTS, code_object_capability};
use crate::read::{Document, Node, Table, words};
use crate::target::Targets;

/// The tests of one component.
#[derive(Debug, Clone)]
pub struct TestSuite {
    /// Passes with any working compiler, and prints its version last.
    pub control: Test,
    /// By capability.
    pub tests: BTreeMap<String, Test>,
    /// Why each of the other capabilities has no test.
    pub untested: BTreeMap<String, String>,
    /// The first writes `library.bc`. The second is given that file, and links it.
    pub bitcode: Option<[Test; 2]>,
}

/// Commands to run in a folder that holds one source file.
#[derive(Debug, Clone, Default)]
pub struct Test {
    /// The name of the source file.
    pub file: String,
    /// Its text.
    pub text: String,
    /// Each command's words. The first names one of the compiler's programs.
    pub commands: Vec<Vec<String>>,
    /// Output with any of these in it is a no. Any other failure decides nothing.
    pub refusals: Vec<String>,
    /// The code object that the commands write, if its header is to be checked.
    pub object: Option<String>,
    /// The code object version that it must have.
    pub code_object: Option<u8>,
}

impl Test {
    fn read(table: &Table<'_>) -> Self {
        let command = |line: &str| {
            let command: Vec<_> = line.split_whitespace().map(str::to_owned).collect();
            words::name(command.first().map_or("", String::as_str)).map(|_| command)
        };
        let refusal = |text: &str| match text.trim() {
            "" => Err("an empty refusal would match any output".to_owned()),
            _ => Ok(text.to_owned()),
        };
        Self {
            file: table.need("file").parse(words::name).unwrap_or_default(),
            text: table.need("text").text(),
            commands: table.need("run").some_items().filter_map(|it| it.parse(command)).collect(),
            refusals: table.get("refusals").items().filter_map(|it| it.parse(refusal)).collect(),
            object: table.get("object").parse(words::name),
            code_object: None,
        }
    }

    /// Puts `value` in the place of `$name`. With no value, the words that have it are left out.
    fn fill(&self, name: &str, value: Option<&str>) -> Self {
        let (name, mut test) = (format!("${name}"), self.clone());
        for command in &mut test.commands {
            command.retain(|word| value.is_some() || !word.contains(&name));
        }
        for text in test.commands.iter_mut().flatten().chain([&mut test.text]) {
            *text = text.replace(&name, value.unwrap_or_default());
        }
        test
    }
}

pub(super) fn read(
    document: &Document<'_>,
    targets: Option<&Targets>,
) -> BTreeMap<String, TestSuite> {
    let root = document.root();
    let suites = root.need("components").entries().map(|(component, node)| {
        let table = node.table();
        let single = |node: Node<'_>| Test::read(&node.table());
        let mut tests = BTreeMap::new();
        for node in table.need("tests").some_items() {
            for (capability, test) in expand(node, targets) {
                if tests.insert(capability.clone(), test).is_some() {
                    node.error(format!("`{capability}` has another test"));
                }
            }
        }
        let untested = table.get("untested").entries();
        let bitcode = table.get("bitcode").exists().then(|| {
            let table = table.get("bitcode").table();
            ["write", "link"].map(|key| single(table.need(key)))
        });
        let suite = TestSuite {
            control: single(table.need("control")),
            tests,
            untested: untested.map(|(name, why)| (name.to_owned(), why.text())).collect(),
            bitcode,
        };
        (component.to_owned(), suite)
    });
    suites.collect()
}

/// One test for each capability that a table is for.
fn expand(node: Node<'_>, targets: Option<&Targets>) -> Vec<(String, Test)> {
    let table = node.table();
    let test = Test::read(&table);
    let values: BTreeMap<_, _> = (table.get("values").entries())
        .filter_map(|(_, node)| Some((node.check_key(words::name)?, node.text())))
        .collect();
    let named = table.get("capabilities").some_items().filter_map(|node| node.parse(words::name));
    let mut cases: Vec<(String, Test)> = named.map(|name| (name, test.clone())).collect();

    for node in table.get("code-objects").some_items() {
        let Some(version) = node.number_in(CODE_OBJECTS) else { continue };
        let test = test.fill("code-object", Some(&version.to_string()));
        cases.push((code_object_capability(version), Test { code_object: Some(version), ..test }));
    }
    let each_target = table.get("each-target").flag().unwrap_or(false);
    for processor in targets.into_iter().flat_map(Targets::processors).filter(|_| each_target) {
        let floor = processor.min_code_object.map(|version| version.to_string());
        cases.push((processor.name.clone(), test.fill("code-object", floor.as_deref())));
    }
    if cases.is_empty() && !each_target {
        cases.extend(values.keys().map(|name| (name.clone(), test.clone())));
        if cases.is_empty() {
            node.error("`capabilities`, `values`, `code-objects` or `each-target` is missing");
        }
    }
    for (name, test) in &mut cases {
        let value = values.get(name).unwrap_or(name);
        *test = test.fill("value", Some(value)).fill("capability", Some(name));
    }
    cases
}
