//! Shares cases out among processes, and starts a program again when one ends early.

use std::cell::Cell;
use std::sync::Mutex;
use std::time::Duration;

use rocsmith_catalog::{HarnessKind, UpstreamSuite};
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::{Stage, Tree};

use super::case::{Case, Verdict};
use super::ggml::Ggml;
use super::googletest::GoogleTest;
use super::harness::{Harness, Process, Test, Workplace};
use super::options::Suite;
use super::records::Records;
use super::report::{CaseResult, Report};
use super::rocblas::{self, BenchCases};
use super::select::select;
use super::watch::{Assignment, Finished, Log, Watch};
use crate::exec::{Outcome, Simulator};
use crate::sync::lock;

/// More cases in a process spread its start-up further; fewer balance the jobs better. Their names
/// must also fit in one argument, which has at most 128 KiB.
const MOST_CASES_IN_A_PROCESS: usize = 200;

/// The programs to run.
pub struct Programs<'a> {
    /// Their names on the `PATH`.
    pub names: Vec<String>,
    /// For rocBLAS, the [`SOURCE_FOLDERS`](super::SOURCE_FOLDERS) of its source.
    pub rocblas_source: Tree,
    /// For `rocblas-bench`, which has no cases of its own, those to give it.
    pub bench: Option<BenchCases<'a>>,
}

struct Run<'a> {
    simulator: &'a Simulator<'a>,
    harness: &'a dyn Harness,
    upstream: &'a UpstreamSuite,
    suite: &'a Suite,
    report: Mutex<Report>,
}

impl Simulator<'_> {
    /// Runs a suite. A case that fails, faults or crashes is in the report, and is no error.
    pub fn run_suite(
        &self,
        upstream: &UpstreamSuite,
        programs: &Programs<'_>,
        suite: &Suite,
    ) -> Result<Report> {
        let harness: Box<dyn Harness> = match upstream.harness {
            HarnessKind::GoogleTest => Box::new(GoogleTest),
            HarnessKind::Ggml => {
                Box::new(Ggml { memory_limit: suite.memory_limit, ..Ggml::default() })
            }
            HarnessKind::Records => Box::new(Records::packaged(self, upstream)?),
            HarnessKind::Rocblas => rocblas::harness(self, programs, suite)?,
        };
        let run =
            Run { simulator: self, harness: &*harness, upstream, suite, report: Mutex::default() };
        let mut cases = select(run.list(&programs.names)?, upstream, suite);
        for case in cases.extract_if(.., |case| case.skip.is_some()) {
            run.record(&case, Verdict::Skipped(case.skip.clone().unwrap_or_default()));
        }
        run.run_cases(cases)?;
        let mut report = std::mem::take(&mut *lock(&run.report));
        report.summarize(upstream);
        Ok(report)
    }
}

impl Run<'_> {
    /// One of several programs that cannot list its cases counts as a failed case.
    fn list(&self, programs: &[String]) -> Result<Vec<Case>> {
        let stage = self.simulator.engine.progress().stage("list the cases", programs.len() as u64);
        let cases = Mutex::new(Vec::new());
        self.in_parallel(programs, |workplace, program| {
            match self.harness.list(workplace, program) {
                Ok(listed) => lock(&cases).extend(listed),
                Err(error) if programs.len() == 1 => return Err(error),
                Err(error) => self.record_outside(program, error.to_string()),
            }
            stage.tick(1);
            Ok(())
        })?;
        let mut cases = std::mem::take(&mut *lock(&cases));
        cases.sort_by(|a, b| (&a.program, a.index).cmp(&(&b.program, b.index)));
        Ok(cases)
    }

    fn run_cases(&self, cases: Vec<Case>) -> Result<()> {
        let engine = self.simulator.engine;
        let stage =
            engine.progress().stage(format!("test {}", self.upstream.name), cases.len() as u64);
        let size = match engine.config().jobs.get() {
            1 => MOST_CASES_IN_A_PROCESS,
            jobs => cases.len().div_ceil(2 * jobs).clamp(1, MOST_CASES_IN_A_PROCESS),
        };
        let mut cases = Vec::from_iter(&cases);
        cases.sort_by_key(|case| (&case.program, case.index));
        let programs = cases.chunk_by(|a, b| a.program == b.program);
        let shares = Vec::from_iter(programs.flat_map(|program| program.chunks(size)));
        self.in_parallel(&shares, |workplace, share| {
            let mut left = share.to_vec();
            while !left.is_empty() {
                left = self.run_process(workplace, &left, &stage)?;
            }
            Ok(())
        })
    }

    /// Does `work` on each of `items`, with as many jobs as the engine has.
    fn in_parallel<T: Sync>(
        &self,
        items: &[T],
        work: impl Fn(&Workplace<'_>, &T) -> Result<()> + Sync,
    ) -> Result<()> {
        let engine = self.simulator.engine;
        let queue = Mutex::new(items.iter());
        let next = || lock(&queue).next();
        let job = || -> Result<()> {
            let folder = tempfile::tempdir().at("create a folder in", std::env::temp_dir())?;
            let workplace = Workplace {
                simulator: self.simulator,
                upstream: self.upstream,
                folder: folder.path(),
            };
            while let Some(item) = next() {
                if let Err(error) = work(&workplace, item) {
                    // An error is not one case's, so the other jobs would only meet it too.
                    while next().is_some() {}
                    return Err(error);
                }
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let jobs = engine.config().jobs.get().min(items.len());
            for thread in Vec::from_iter((0..jobs).map(|_| scope.spawn(job))) {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            }
            Ok(())
        })
    }

    /// Runs `cases` in one process, and returns those that still need one. They are always fewer.
    fn run_process<'c>(
        &self,
        workplace: &Workplace<'_>,
        cases: &[&'c Case],
        stage: &Stage,
    ) -> Result<Vec<&'c Case>> {
        let Process { invocation, tests } = self.harness.process(workplace, cases)?;
        let Self { harness, upstream, suite, .. } = *self;
        let assignment = Assignment { harness, upstream, suite, cases, tests: &tests };
        let output = tempfile::NamedTempFile::new().at("create a file in", std::env::temp_dir())?;
        let watch = Watch::new(assignment, output.reopen().at("read", output.path())?);
        let ticked = Cell::new(0);
        let tick_to = |count: usize| {
            stage.tick(count.saturating_sub(ticked.get()) as u64);
            ticked.set(ticked.get().max(count));
        };
        let may_go_on = || watch.poll().inspect(|count| tick_to(cases.len().min(*count))).is_some();
        let outcome =
            self.simulator.exec_supervised(&invocation, output.as_file(), &watch, may_go_on)?;
        let left = self.record_process(cases, &tests, &watch.finish(outcome.status), outcome);
        tick_to(cases.len() - left.len());
        Ok(left)
    }

    /// Reports the cases that have a verdict, and returns the others.
    fn record_process<'c>(
        &self,
        cases: &[&'c Case],
        tests: &[Test],
        log: &Log,
        outcome: Outcome,
    ) -> Vec<&'c Case> {
        let program = &cases[0].program;
        let mut left = Vec::new();
        for (place, case) in cases.iter().enumerate() {
            let expected = tests.iter().filter(|test| test.case == place).count();
            let own = |finished: &&Finished| tests[finished.test].case == place;
            let finished = Vec::from_iter(log.finished.iter().filter(own));
            let time = finished.iter().map(|finished| finished.time).sum();
            match finished.iter().map(|finished| &finished.verdict).max() {
                None if expected == 0 => {
                    let reason =
                        format!("{program} has no test for this function with these types");
                    self.record(case, Verdict::Skipped(reason));
                }
                None => left.push(*case),
                Some(Verdict::Passed) if finished.len() < expected => left.push(*case),
                Some(worst) => self.record_timed(case, worst.clone(), time),
            }
        }

        let trouble = Error::failed(format!("{program} failed outside any case"))
            .reason(&log.remarks)
            .to_string();
        let has_failure =
            log.finished.iter().any(|test| matches!(test.verdict, Verdict::Failed(_)));
        let is_explained = has_failure || log.was_cut_short || log.was_stopped;
        if left.len() == cases.len() {
            for case in left.drain(..) {
                self.record(case, Verdict::Failed(trouble.clone()));
            }
        } else if !outcome.status.success() && !is_explained {
            self.record_outside(program, trouble);
        }
        let mut report = lock(&self.report);
        report.instructions += outcome.activity.instructions;
        for (kernel, count) in outcome.activity.launches {
            *report.launches.entry(kernel).or_default() += count;
        }
        left
    }

    fn record(&self, case: &Case, verdict: Verdict) {
        self.record_timed(case, verdict, Duration::ZERO);
    }

    fn record_timed(&self, case: &Case, verdict: Verdict, time: Duration) {
        let result =
            CaseResult { group: case.group.clone(), name: case.name.clone(), verdict, time };
        lock(&self.report).results.push(result);
    }

    /// Reports a failure of the program itself, as if it were one more case.
    fn record_outside(&self, program: &str, failure: String) {
        let case = Case { name: program.to_owned(), group: program.to_owned(), ..Case::default() };
        self.record(&case, Verdict::Failed(failure));
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::suite::Cases;

    /// A suite whose manifest has `more`.
    pub(in crate::suite) fn upstream(more: &str) -> UpstreamSuite {
        let needed = "layer = 'l'\nharness = 'googletest'\nprogram = 'p'\nsample = 1\n\
                      work-limit = 1\nmemory-limit-mib = 1\n";
        toml::from_str(&format!("{needed}{more}")).unwrap()
    }

    /// All cases, with no limit.
    pub(in crate::suite) fn options() -> Suite {
        Suite {
            routines: None,
            cases: Cases::All,
            filter: Vec::new(),
            shard: None,
            work_limit: u64::MAX,
            memory_limit: u64::MAX,
            timeout: Duration::MAX,
            allow: Vec::new(),
        }
    }
}
