//! `manifests/probes/`: the compilers that the claims are tested on, the tests, and their results.

mod compilers;
mod results;
mod suite;

use std::collections::BTreeMap;

use rocsmith_diagnostic::{Error, Result};

pub use self::compilers::Compiler;
use self::compilers::{COMPILERS, CompilersFile};
use self::results::ResultsFile;
pub use self::results::{ProbedCompiler, toml_list};
use self::suite::TestsFile;
pub use self::suite::{Test, TestSuite};
use crate::files::DataFiles;
use crate::read::{FileError, TomlFile};
use crate::stack::Stack;
use crate::suggest;
use crate::target::Targets;

const TESTS: &str = "manifests/probes/tests.toml";

/// The data of `probe`.
///
/// Its names are not checked against the components when it is loaded: a manifest that no longer
/// agrees with it must still load, for `probe` to say so.
#[derive(Debug, Clone, Default)]
pub struct Probes {
    /// The packaged compilers.
    pub compilers: Vec<Compiler>,
    /// One stack for each suite, which exists only to be locked. No build uses them.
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
        let names = self.compilers.iter().map(|compiler| compiler.name.as_str());
        let found = self.compilers.iter().find(|compiler| compiler.name == name);
        found.ok_or_else(|| Error::bad_input(suggest::unknown("compiler", name, names)))
    }

    /// An overlay's file takes the place of the one below it.
    pub(crate) fn read(files: &DataFiles<'_>, targets: &Targets) -> Result<Self, FileError> {
        let mut probes = Self::default();
        if let Some(file) = files.top(COMPILERS) {
            let file = TomlFile::<CompilersFile>::parse(&file.path, file.bytes)?;
            probes.stacks = file.read(CompilersFile::to_stacks)?;
            probes.compilers = file.read(|file| file.add_compilers(&mut probes.stacks))?;
        }
        if let Some(file) = files.top(TESTS) {
            let file = TomlFile::<TestsFile>::parse(&file.path, file.bytes)?;
            probes.tests = file.read(|file| file.to_suites(targets))?;
        }
        if let Some(file) = files.top(Self::RESULTS) {
            probes.results =
                TomlFile::parse(&file.path, file.bytes)?.read(ResultsFile::to_results)?;
        }
        Ok(probes)
    }
}
