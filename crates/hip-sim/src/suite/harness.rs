//! What the runner needs to know of a kind of test program.

use std::path::Path;

use rocsmith_catalog::UpstreamSuite;
use rocsmith_diagnostic::{Error, Result};

use super::case::{Case, Verdict, last_lines};
use crate::exec::{Invocation, Simulator};

pub(super) trait Harness: Sync {
    /// Every case of `program`, in the order in which it runs them.
    fn list(&self, workplace: &Workplace<'_>, program: &str) -> Result<Vec<Case>>;

    /// Whether that list already skips the cases that are over the limit on memory.
    fn limits_memory(&self) -> bool {
        false
    }

    /// How to run `cases`, which are of one program, in one process.
    fn process(&self, workplace: &Workplace<'_>, cases: &[&Case]) -> Result<Process>;

    /// The length of the first test's part of `output`, if that test is over. The program must have
    /// printed that much before the next test allocates or launches anything.
    fn test_end(&self, output: &str) -> Option<usize>;

    /// Which of `tests` printed `output`, when `finished` of them have come before.
    fn identify(&self, _output: &str, tests: &[Test], finished: usize) -> Option<usize> {
        (finished < tests.len()).then_some(finished)
    }

    /// What `output` says of a test of `case`. `None` if the program ended in the middle of it.
    fn judge(&self, output: &str, test: &Test, case: &Case) -> Option<Verdict>;

    /// Whether the first part of a test's output already shows that it fails.
    fn has_failed(&self, _output: &str) -> bool {
        false
    }

    /// Whether, after this output, it can no longer be told which test is which.
    fn is_out_of_step(&self, _output: &str) -> bool {
        false
    }
}

pub(super) struct Process {
    pub(super) invocation: Invocation,
    /// What it will run, in order. A case is usually one test, but can be none or several.
    pub(super) tests: Vec<Test>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Test {
    /// What the program calls it.
    pub(super) name: String,
    /// The place of its case among those of the process.
    pub(super) case: usize,
}

/// Where one job runs a suite's programs.
pub(super) struct Workplace<'a> {
    pub(super) simulator: &'a Simulator<'a>,
    pub(super) upstream: &'a UpstreamSuite,
    /// The programs' current folder. It lasts from one process to the next, and so do caches in it.
    pub(super) folder: &'a Path,
}

impl Workplace<'_> {
    /// `command`, with the suite's arguments and variables.
    pub(super) fn invocation(&self, command: &[&str]) -> Invocation {
        let arguments = self.upstream.arguments.iter().map(String::as_str);
        let mut invocation = Invocation::new(command.iter().copied().chain(arguments));
        let environment = self.upstream.environment.iter();
        invocation.env = environment.map(|(name, value)| (name.into(), value.into())).collect();
        invocation.current_dir = Some(self.folder.to_owned());
        invocation
    }

    /// Runs a program that has only to list its cases.
    pub(super) fn run_to_list(&self, mut invocation: Invocation) -> Result<()> {
        invocation.capture = true;
        let outcome = self.simulator.exec(&invocation)?;
        if outcome.exit_code() == 0 {
            return Ok(());
        }
        Err(Error::failed(format!("{} cannot list its cases", invocation.args[0].display()))
            .reason(outcome.status)
            .reason(last_lines(&String::from_utf8_lossy(&outcome.output))))
    }
}
