//! ggml's `test-backend-ops`, which compares each operation on a backend with the CPU's.
//!
//! It prints a case's name only with its result, as in `  ADD(type=f16,ne=[1,1,8,1]): OK`, so the
//! case that is running is known only from its place in the list.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::sync::Mutex;

use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_sim::Fault;

use super::case::{Case, Verdict, excerpt, last_lines, over_memory_limit};
use super::harness::{Harness, Process, Test, Workplace};
use crate::exec::Invocation;
use crate::server::{Supervisor, Terms};
use crate::sync::lock;

const PASSED: &str = "\x1b[1;32mOK\x1b[0m\n";
const FAILED: &str = "\x1b[1;31mFAIL\x1b[0m\n";
/// What a case that cannot allocate its tensors prints in place of a name and a result.
const NO_MEMORY: &str = "tensors [ROCm0] ";
const UNSUPPORTED: &str = ": not supported [";
const LIST_OF_FAILURES: &str = "\nFailing tests:\n";

#[derive(Default)]
pub(super) struct Ggml {
    /// The most bytes of tensors in a case.
    pub(super) memory_limit: u64,
    /// The names of the supported cases in the program's order. Some are there twice.
    pub(super) order: Mutex<Vec<String>>,
}

/// The program's mode `support` leaves out the cases of fused operations. But on a GPU that has no
/// memory every case fails at once, and the program ends with a list of them all. It also says how much
/// memory each wanted, so large cases are skipped before the CPU spends minutes on their inputs.
struct NoMemory;

impl Supervisor for NoMemory {
    fn may_hold(&self, _bytes: u64) -> bool {
        false
    }

    fn terms(&self, _kernel: &str) -> Option<Terms> {
        None
    }

    fn launched(&self, _result: Result<u64, Fault>) {}
}

fn invocation(workplace: &Workplace<'_>, program: &str) -> Invocation {
    workplace.invocation(&["stdbuf", "-o0", program, "test", "-b", "ROCm0"])
}

impl Harness for Ggml {
    fn list(&self, workplace: &Workplace<'_>, program: &str) -> Result<Vec<Case>> {
        let path = workplace.folder.join("rocsmith-tests.txt");
        let file = File::create(&path).at("create", &path)?;
        let invocation = invocation(workplace, program);
        let outcome =
            workplace.simulator.exec_supervised(&invocation, &file, &NoMemory, || true)?;
        let output = String::from_utf8_lossy(&fs::read(&path).at("read", &path)?).into_owned();
        let Some((supported, unsupported)) = names_in(&output) else {
            return Err(Error::failed(format!("{program} lists no cases for the backend ROCm0"))
                .reason(outcome.status)
                .reason(last_lines(&output)));
        };
        *lock(&self.order) = supported.iter().map(|name| (*name).to_owned()).collect();

        let mut sizes = tensor_mebibytes(&output);
        let mut seen = BTreeSet::new();
        let mut cases = Vec::new();
        for (index, name) in supported.iter().chain(&unsupported).enumerate() {
            let skip = match sizes.next().flatten() {
                _ if index >= supported.len() => {
                    Some("ggml does not support it on this GPU".to_owned())
                }
                Some(size) if size > (self.memory_limit >> 20) as f64 => {
                    Some(over_memory_limit(self.memory_limit))
                }
                _ => None,
            };
            if seen.insert(name) {
                cases.push(case(program, index, name, skip));
            }
        }
        Ok(cases)
    }

    fn limits_memory(&self) -> bool {
        true
    }

    fn process(&self, workplace: &Workplace<'_>, cases: &[&Case]) -> Result<Process> {
        let places = cases.iter().enumerate().map(|(place, case)| (&*case.name, place));
        let places = BTreeMap::from_iter(places);
        let test = |name: &String| Some(Test { case: *places.get(&**name)?, name: name.clone() });
        let tests = lock(&self.order).iter().filter_map(test).collect();
        let mut invocation = invocation(workplace, &cases[0].program);
        let filter = Vec::from_iter(places.into_keys()).join(",");
        invocation.args.extend(["-o".into(), filter.into()]);
        Ok(Process { invocation, tests })
    }

    fn test_end(&self, output: &str) -> Option<usize> {
        let end = |ending: &str| Some(output.find(ending)? + ending.len());
        [PASSED, FAILED, NO_MEMORY].into_iter().filter_map(end).min()
    }

    fn judge(&self, output: &str, test: &Test, _case: &Case) -> Option<Verdict> {
        let (said, result) = output.rsplit_once(&format!("  {}: ", test.name))?;
        match result {
            PASSED => Some(Verdict::Passed),
            FAILED => Some(Verdict::Failed(excerpt(said.lines().last()))),
            _ => None,
        }
    }
}

/// The cases that the backend supports, and those that it does not.
fn names_in(output: &str) -> Option<(Vec<&str>, Vec<&str>)> {
    let (results, failures) = output.split_once(LIST_OF_FAILURES)?;
    let supported = failures.lines().map_while(|line| line.strip_prefix("  "));
    let supported = supported.filter(|name| name.ends_with(')'));
    let unsupported = results.lines().filter_map(|line| line.split_once(UNSUPPORTED));
    let unsupported = unsupported.filter_map(|(before, _)| Some(before.rsplit_once("  ")?.1));
    Some((supported.collect(), unsupported.collect()))
}

/// What each supported case failed to allocate, as in `allocating 0.25 MiB on device 0`.
fn tensor_mebibytes(output: &str) -> impl Iterator<Item = Option<f64>> {
    output
        .split(NO_MEMORY)
        .map(|said| said.rsplit_once("allocating ")?.1.split_once(" MiB")?.0.parse().ok())
}

fn case(program: &str, index: usize, name: &str, skip: Option<String>) -> Case {
    let (operation, parameters) = name.split_once('(').unwrap_or((name, ""));
    let types = parameters.split([',', ')']).filter(|parameter| parameter.contains("type"));
    // Skipped cases are a kind of their own, so that they take no type's place in a sample.
    let types = skip.clone().unwrap_or_else(|| String::from_iter(types));
    Case {
        index,
        program: program.to_owned(),
        name: name.to_owned(),
        group: operation.to_owned(),
        kind: types.into_bytes(),
        skip,
        record: Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_with_no_memory_names_every_case() {
        let output = "allocating 2.50 MiB on device 0\nfailed to allocate tensors [ROCm0]   B(n=1): not supported [ROCm0] \n  \
                      0/2 tests passed\n\nFailing tests:\n  A(n=1)\n  A(n=2)\n  Backend ROCm0: FAIL\n";
        assert_eq!(names_in(output), Some((vec!["A(n=1)", "A(n=2)"], vec!["B(n=1)"])));
        assert!(tensor_mebibytes(output).eq([Some(2.5), None]));
        assert_eq!(names_in("no such backend\n"), None);
    }

    #[test]
    fn a_result_counts_only_for_the_case_that_it_names() {
        let test = Test { name: "A(n=1)".into(), case: 0 };
        let judge = |output: String| Ggml::default().judge(&output, &test, &Case::default());
        assert_eq!(judge(format!("banner\n  A(n=1): {PASSED}")), Some(Verdict::Passed));
        assert_eq!(
            judge(format!("ERR = 1  A(n=1): {FAILED}")),
            Some(Verdict::Failed("ERR = 1".into()))
        );
        assert_eq!(judge(format!("  A(n=2): {PASSED}")), None);
    }
}
