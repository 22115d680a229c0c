//! How each capability of a compiler is tested: `manifests/probes/tests.toml`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::field::{CodeObjectVersion, Name, NonEmpty, Number, Text, string_field, strings};
use crate::read::{FileKind, Located, Problem};
use crate::target::Targets;
use crate::{code_object, words};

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
    /// Puts `value` in the place of `$name`. With no value, the words that have it are left out.
    fn fill(&self, name: &str, value: Option<&str>) -> Self {
        let name = format!("${name}");
        let mut test = self.clone();
        for command in &mut test.commands {
            command.retain(|word| value.is_some() || !word.contains(&name));
        }
        for text in test.commands.iter_mut().flatten().chain([&mut test.text]) {
            *text = text.replace(&name, value.unwrap_or_default());
        }
        test
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
pub(super) struct TestsFile {
    components: BTreeMap<String, SuiteTable>,
}

impl FileKind for TestsFile {}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct SuiteTable {
    control: Located<TestTable>,
    tests: NonEmpty<Located<TestTable>>,
    #[serde(default)]
    untested: BTreeMap<String, Text>,
    bitcode: Option<BitcodeTable>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct BitcodeTable {
    write: Located<TestTable>,
    link: Located<TestTable>,
}

/// A test. In `tests`, the last four keys say which capabilities it is for.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct TestTable {
    file: Name,
    text: Text,
    run: NonEmpty<CommandLine>,
    #[serde(default)]
    refusals: Vec<Refusal>,
    object: Option<Name>,
    #[serde(default)]
    capabilities: NonEmpty<Name>,
    /// What `$value` is for each capability, if it is not the capability's name.
    #[serde(default)]
    values: BTreeMap<Name, Text>,
    #[serde(default)]
    code_objects: NonEmpty<CodeObjectVersion>,
    #[serde(default)]
    each_target: bool,
}

string_field!(CommandLine(Vec<String>) = command_line);
string_field!(Refusal(String) = refusal);

fn command_line(line: &str) -> Result<Vec<String>, String> {
    let command: Vec<_> = line.split_whitespace().map(str::to_owned).collect();
    words::name(command.first().map_or("", String::as_str))?;
    Ok(command)
}

fn refusal(text: &str) -> Result<String, String> {
    if text.trim().is_empty() {
        return Err("an empty refusal would match any output".to_owned());
    }
    Ok(text.to_owned())
}

impl TestsFile {
    pub(super) fn to_suites(
        &self,
        targets: &Targets,
    ) -> Result<BTreeMap<String, TestSuite>, Problem> {
        let mut suites = BTreeMap::new();
        for (component, table) in &self.components {
            suites.insert(component.clone(), table.to_suite(targets)?);
        }
        Ok(suites)
    }
}

impl SuiteTable {
    fn to_suite(&self, targets: &Targets) -> Result<TestSuite, Problem> {
        let mut tests = BTreeMap::new();
        for table in self.tests.iter() {
            if !table.names_capabilities() {
                return Err(table.problem(
                    "`capabilities`, `values`, `code-objects` or `each-target` is missing",
                ));
            }
            for (capability, test) in table.expand(targets) {
                if tests.insert(capability.clone(), test).is_some() {
                    return Err(table.problem(format!("`{capability}` has another test")));
                }
            }
        }
        let bitcode = match &self.bitcode {
            Some(BitcodeTable { write, link }) => Some([single_test(write)?, single_test(link)?]),
            None => None,
        };
        let untested = self.untested.iter().map(|(name, why)| (name.clone(), why.to_string()));
        Ok(TestSuite {
            control: single_test(&self.control)?,
            tests,
            untested: untested.collect(),
            bitcode,
        })
    }
}

fn single_test(table: &Located<TestTable>) -> Result<Test, Problem> {
    if table.names_capabilities() {
        return Err(table.problem("only a table in `tests` can say which capabilities it is for"));
    }
    Ok(table.to_test())
}

impl TestTable {
    fn to_test(&self) -> Test {
        Test {
            file: self.file.to_string(),
            text: self.text.to_string(),
            commands: self.run.iter().map(|command| command.to_vec()).collect(),
            refusals: strings(&self.refusals),
            object: self.object.as_deref().cloned(),
            code_object: None,
        }
    }

    fn names_capabilities(&self) -> bool {
        self.each_target
            || !self.capabilities.is_empty()
            || !self.values.is_empty()
            || !self.code_objects.is_empty()
    }

    /// One test for each capability that the table is for.
    fn expand(&self, targets: &Targets) -> Vec<(String, Test)> {
        let template = self.to_test();
        let mut cases = Vec::new();
        for name in self.capabilities.iter() {
            cases.push((name.to_string(), template.clone()));
        }
        for &Number(version) in self.code_objects.iter() {
            let test = template.fill("code-object", Some(&version.to_string()));
            cases.push((
                code_object::capability(version),
                Test { code_object: Some(version), ..test },
            ));
        }
        if self.each_target {
            for processor in targets.processors() {
                let lowest = processor.min_code_object.map(|version| version.to_string());
                cases.push((
                    processor.name.clone(),
                    template.fill("code-object", lowest.as_deref()),
                ));
            }
        } else if cases.is_empty() {
            cases.extend(self.values.keys().map(|name| (name.to_string(), template.clone())));
        }
        for (name, test) in &mut cases {
            let value =
                self.values.get(&Name(name.clone())).map_or(name.as_str(), |value| value.as_str());
            *test = test.fill("value", Some(value)).fill("capability", Some(name));
        }
        cases
    }
}
