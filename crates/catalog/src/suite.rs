//! Upstream's test suites: how `test --component` runs each, and what is known to fail in it.

use std::collections::BTreeMap;

use rocsmith_diagnostic::{Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use wildmatch::WildMatch;

use crate::catalog::Catalog;
use crate::files::DataFiles;
use crate::read::{FileError, FileKind, Problem, TomlFile};
use crate::recipe::Allowance;
use crate::stack::Stack;
use crate::suggest;

/// A library's own test suite, as Debian packages it. A pattern has `*` for any text, and `?` for any
/// one character.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
#[schemars(title = "manifests/suites/NAME.toml")]
pub struct UpstreamSuite {
    /// The component, which is the file's name.
    #[serde(skip)]
    pub name: String,
    /// The layer that has the test programs. The first stack with that layer is the default.
    pub layer: String,
    /// How the programs list their cases, take them and report on them.
    pub harness: HarnessKind,
    /// The program's name on the `PATH`, or a pattern for the names of several in `folder`.
    pub program: String,
    /// Where those are in the sysroot.
    pub folder: Option<String>,
    /// The file in a prefix's `lib` that takes the place of Debian's. A library of headers has none.
    pub library: Option<String>,
    /// The only processors that Debian's build is for. By default, any is tried.
    #[serde(default)]
    pub device_code: Vec<String>,
    /// Whether the programs have kernels of their own. On a GPU that Debian leaves out, a prefix is
    /// then tested with a relative's code for those.
    #[serde(default)]
    pub has_own_kernels: bool,
    /// Arguments for every run of a program.
    #[serde(default)]
    pub arguments: Vec<String>,
    /// Variables for every run of a program.
    #[serde(default)]
    pub environment: BTreeMap<String, String>,
    /// Patterns for the cases that are no part of the suite.
    #[serde(default)]
    pub exclude: Vec<String>,
    /// How many cases run without `--sample`.
    pub sample: usize,
    /// The most wave instructions for a case, without `--work-limit`.
    pub work_limit: u64,
    /// The most GPU memory for a case, without `--memory-limit`.
    pub memory_limit_mib: u32,
    /// The memory that the GPU says it has, if that must be more than the limit.
    pub gpu_memory_mib: Option<u32>,
    /// The data file, for the harness `records`.
    pub records: Option<RecordFile>,
    /// The suite of the library whose kernels this one runs. Its allowances and bugs hold here too.
    pub wraps: Option<String>,
    /// Kernels that do something harmless that the simulator would call a fault.
    #[serde(default)]
    pub allowances: Vec<AllowedKernels>,
    /// Bugs of upstream's that make cases fail.
    #[serde(default)]
    pub known_bugs: Vec<KnownBug>,
}

/// The kinds of test program.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum HarnessKind {
    /// GoogleTest.
    GoogleTest,
    /// GoogleTest, with its cases in a file of fixed-size records that `--data` names.
    Records,
    /// The same, where rocBLAS's source describes the records.
    Rocblas,
    /// ggml's `test-backend-ops`.
    Ggml,
}

/// A file that has a signature, and then one C struct for each case.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
pub struct RecordFile {
    /// Its path in the sysroot, as a pattern of the shell's.
    pub path: String,
    /// The size of a record.
    pub bytes: u16,
    /// The values of `category` that belong to the suite.
    pub categories: Vec<String>,
    /// The offset and size of each text that is used. `function`, `name` and `category` are needed.
    pub texts: BTreeMap<String, [u16; 2]>,
    /// The same for each number. A case's name shows them.
    pub numbers: BTreeMap<String, [u16; 2]>,
    /// The fields that decide whether the program has a test for a record. A sample is spread over
    /// their values.
    pub kind: Vec<String>,
}

/// Kernels that run with some of the simulator's checks off.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
pub struct AllowedKernels {
    /// Patterns for their mangled names. By default, any kernel.
    #[serde(default = "any")]
    pub kernels: Vec<String>,
    /// Patterns for the names of the cases in which they may. By default, any case.
    #[serde(default = "any")]
    pub cases: Vec<String>,
    /// What they may do.
    pub allow: Vec<Allowance>,
    /// Why that is harmless.
    pub reason: String,
}

/// A bug in the library or in its tests.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
pub struct KnownBug {
    /// Patterns for the processors that it is on. By default, all.
    #[serde(default = "any")]
    pub targets: Vec<String>,
    /// Patterns for the names of the cases that can meet it. By default, all.
    #[serde(default = "any")]
    pub cases: Vec<String>,
    /// Patterns for a part of the failure. A case that fails in another way is still a failure.
    pub failures: Vec<String>,
    /// What is wrong, in a line.
    pub reason: String,
    /// A command that shows it.
    pub reproducer: String,
}

fn any() -> Vec<String> {
    vec!["*".to_owned()]
}

impl FileKind for UpstreamSuite {}

/// Whether all of `name` matches one of `patterns`.
pub fn matches_any(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| WildMatch::new(pattern).matches(name))
}

impl UpstreamSuite {
    pub(crate) fn read_all(files: &DataFiles<'_>) -> Result<Vec<Self>, FileError> {
        let found = files.matching("manifests/suites/", ".toml");
        let names = Vec::from_iter(found.iter().map(|(name, _)| *name));
        let mut suites = Vec::new();
        for (name, file) in found {
            let suite = TomlFile::<Self>::parse(&file.path, file.bytes)?
                .read(|suite| suite.checked(&names))?;
            suites.push(Self { name: name.to_owned(), ..suite });
        }
        for wrapped in suites.clone() {
            for suite in
                suites.iter_mut().filter(|suite| suite.wraps.as_ref() == Some(&wrapped.name))
            {
                suite.allowances.extend(wrapped.allowances.iter().cloned());
                suite.known_bugs.extend(wrapped.known_bugs.iter().cloned());
            }
        }
        Ok(suites)
    }

    /// `names` are those of all suites.
    fn checked(&self, names: &[&str]) -> Result<Self, Problem> {
        if let Some(name) = self.wraps.as_deref().filter(|name| !names.contains(name)) {
            return Err(Problem::with_whole_file(format!(
                "it wraps `{name}`, and there is no such suite"
            )));
        }
        if self.has_several_programs() && self.folder.is_none() {
            return Err(Problem::missing("folder"));
        }
        if self.harness == HarnessKind::Records {
            let records = self.records.as_ref().ok_or_else(|| Problem::missing("records"))?;
            records.check().map_err(Problem::with_whole_file)?;
        }
        Ok(self.clone())
    }

    /// Whether `program` is a pattern.
    pub fn has_several_programs(&self) -> bool {
        self.program.contains(['*', '?'])
    }

    /// The bytes of memory that the GPU has when a case may use `limit` of them.
    pub fn gpu_memory(&self, limit: u64) -> u64 {
        limit.max(u64::from(self.gpu_memory_mib.unwrap_or(0)) << 20)
    }

    /// The same suite, with only the bugs that `processor` has.
    #[must_use]
    pub fn on(&self, processor: &str) -> Self {
        let mut suite = self.clone();
        suite.known_bugs.retain(|bug| matches_any(&bug.targets, processor));
        suite
    }

    /// What `kernel` may do in `case`.
    pub fn allowed(&self, case: &str, kernel: &str) -> Vec<Allowance> {
        let applies = |allowed: &&AllowedKernels| {
            matches_any(&allowed.cases, case) && matches_any(&allowed.kernels, kernel)
        };
        self.allowances.iter().filter(applies).flat_map(|allowed| allowed.allow.clone()).collect()
    }

    /// The bug that explains why `case` ended with `failure`, if one does.
    pub fn known_bug(&self, case: &str, failure: &str) -> Option<&KnownBug> {
        let is_in_failure = |part: &String| WildMatch::new(&format!("*{part}*")).matches(failure);
        let mut bugs = self.known_bugs.iter().filter(|bug| matches_any(&bug.cases, case));
        bugs.find(|bug| bug.failures.iter().any(is_in_failure))
    }
}

impl RecordFile {
    fn check(&self) -> Result<(), String> {
        for name in ["function", "name", "category"] {
            if !self.texts.contains_key(name) {
                return Err(format!("`records.texts` has no `{name}`"));
            }
        }
        for (name, [offset, size]) in self.texts.iter().chain(&self.numbers) {
            if *size == 0 || offset.checked_add(*size).is_none_or(|end| end > self.bytes) {
                return Err(format!("the field `{name}` is not within a record"));
            }
        }
        let fields = self.texts.keys().chain(self.numbers.keys()).map(String::as_str);
        for name in &self.kind {
            suggest::among("field", name, fields.clone())?;
        }
        Ok(())
    }
}

impl Catalog {
    /// The upstream suite of `component`.
    pub fn suite(&self, component: &str) -> Result<&UpstreamSuite> {
        self.suites.iter().find(|suite| suite.name == component).ok_or_else(|| {
            let names = self.suites.iter().map(|suite| &*suite.name);
            Error::bad_input(suggest::unknown("test suite", component, names))
                .hint("a file in an overlay's `manifests/suites/` can add one")
        })
    }

    /// The stack that is `named`, or else the first, of those that have the programs of `suite`.
    pub fn stack_with_suite(&self, suite: &UpstreamSuite, named: Option<&str>) -> Result<&Stack> {
        let has_it = |stack: &&Stack| stack.layer_chain(&suite.layer).is_ok();
        let first_with_it = self.stacks.iter().find(has_it);
        let stack = match first_with_it {
            Some(first) if named.is_none() => first,
            _ => self.stack(named)?,
        };
        if has_it(&stack) {
            return Ok(stack);
        }
        let error = Error::failed(format!("{} has no tests of {}", stack.name, suite.name))
            .reason(format!("they would be in its layer `{}`", suite.layer));
        Err(match first_with_it {
            Some(other) => error.hint(format!("pass `--stack {}`", other.name)),
            None => error,
        })
    }
}
