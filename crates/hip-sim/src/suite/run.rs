//! Sharing cases out among processes, and starting again after one that crashes.

use std::fs;
use std::sync::Mutex;

use rocsmith_diagnostic::{Error, IoContext, Result, decode_text};
use rocsmith_engine::{Stage, Tree};
use rocsmith_formats::tensile::{Folder, ProblemType};

use super::case::Case;
use super::layout::Layout;
use super::options::Suite;
use super::report::{Finding, Report};
use super::verdict::{Log, Verdict};
use super::{bench, bench_output, test_output};
use crate::exec::{Invocation, Outcome, Simulator};
use crate::sync::lock;

/// More cases in a process spread its start-up further; fewer balance the jobs better.
const MOST_CASES_IN_A_PROCESS: usize = 200;
const NO_SUCH_TEST: &str = "rocblas-test has no test for this function with these types";

/// The programs that take a data file.
#[derive(Clone, Copy)]
enum Client {
    Test,
    Bench,
}

struct Run<'a> {
    simulator: &'a Simulator<'a>,
    client: Client,
    layout: &'a Layout,
    /// A command line for each case, where the client cannot be given a data file.
    lines: Option<Vec<String>>,
    stage: Stage,
    report: Mutex<Report>,
}

impl Simulator<'_> {
    /// Runs a suite. A case that fails, faults or crashes is in the report, and is no error.
    ///
    /// `source` holds rocBLAS's [`SOURCE_FOLDERS`](super::SOURCE_FOLDERS), of the release that the
    /// sysroot has. The sysroot needs `rocblas-test`; for smoke cases also Python with PyYAML, and
    /// for `quick` cases the test data.
    pub fn run_suite(&self, suite: &Suite, source: &Tree) -> Result<Report> {
        let layout = &self.layout(source)?;
        let mut report = Report::default();
        let mut cases = Vec::new();
        for case in self.cases(suite, source, layout)? {
            match case.skip_reason(layout, &self.server.gpus[0].processor.name, suite.work_limit) {
                Some(reason) => {
                    report.skipped.push(Finding { case: case.describe(layout), reason })
                }
                None => cases.push(case),
            }
        }
        self.run_cases(Client::Test, layout, cases, None, report)
    }

    /// Has `rocblas-bench` check each GEMM function in each of `problems` against its CPU
    /// reference, and one solution of `library` for each calling convention.
    ///
    /// `source` is as for [`run_suite`](Self::run_suite). The sysroot needs Python with PyYAML.
    pub fn run_bench(
        &self,
        library: &Folder,
        problems: &[ProblemType],
        source: &Tree,
    ) -> Result<Report> {
        self.bench(library, problems, source, false)
    }

    /// As [`Self::run_bench`], where `source` is of another release than the sysroot's and cannot
    /// make its data files. Each case then gets a command line and a process, which is slower.
    pub fn run_bench_by_flags(
        &self,
        library: &Folder,
        problems: &[ProblemType],
        source: &Tree,
    ) -> Result<Report> {
        self.bench(library, problems, source, true)
    }

    fn bench(
        &self,
        library: &Folder,
        problems: &[ProblemType],
        source: &Tree,
        by_flags: bool,
    ) -> Result<Report> {
        let layout = &self.layout(source)?;
        let wanted = bench::cases(library, problems);
        let cases = self.cases_in(&bench::yaml(&wanted), source, layout)?;
        if cases.len() != wanted.len() {
            let counts = format!("{} cases became {}", wanted.len(), cases.len());
            return Err(
                Error::failed("rocBLAS's script does not keep the list of cases").reason(counts)
            );
        }
        let lines = by_flags.then(|| wanted.iter().map(bench::command_line).collect());
        self.run_cases(Client::Bench, layout, cases, lines, Report::default())
    }

    fn layout(&self, source: &Tree) -> Result<Layout> {
        let path = "clients/include/rocblas_common.yaml";
        let yaml = decode_text(&source.read(self.engine.store(), path)?)
            .map_err(|error| Error::failed(format!("cannot read {path}")).reason(error))?;
        Layout::parse(&yaml)
    }

    fn run_cases(
        &self,
        client: Client,
        layout: &Layout,
        mut cases: Vec<Case>,
        lines: Option<Vec<String>>,
        report: Report,
    ) -> Result<Report> {
        // Cases of one type load the same library files.
        cases.sort_by_key(|case| {
            (case.is_bad_arg(layout), layout.number(&case.record, "a_type"), case.index)
        });

        let stage = self.engine.progress().stage(client.program(), cases.len() as u64);
        let run = Run { simulator: self, client, layout, lines, stage, report: Mutex::new(report) };
        let jobs = self.engine.config().jobs.get();
        let size = cases.len().div_ceil(2 * jobs).clamp(1, MOST_CASES_IN_A_PROCESS);
        let kinds = cases.chunk_by(|a, b| a.is_bad_arg(layout) == b.is_bad_arg(layout));
        let shares = Mutex::new(kinds.flat_map(|kind| kind.chunks(size)));
        let next_share = || lock(&shares).next();
        let job = || -> Result<()> {
            while let Some(share) = next_share() {
                if let Err(error) = run.share(share) {
                    // An error is not one case's, so the other jobs would only meet it too.
                    while next_share().is_some() {}
                    return Err(error);
                }
            }
            Ok(())
        };
        std::thread::scope(|scope| -> Result<()> {
            let threads: Vec<_> = (0..jobs).map(|_| scope.spawn(job)).collect();
            for thread in threads {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            }
            Ok(())
        })?;

        let mut report = std::mem::take(&mut *lock(&run.report));
        report.failed.sort();
        report.skipped.sort();
        Ok(report)
    }
}

impl Client {
    fn program(self) -> &'static str {
        match self {
            Self::Test => "rocblas-test",
            Self::Bench => "rocblas-bench",
        }
    }

    fn invocation(self, data: &str) -> Invocation {
        let (flags, (name, value)): (&[&str], _) = match self {
            // With no filter, it leaves out each test that has "stress" in its name.
            Self::Test => {
                (&["--gtest_filter=*", "--gtest_color=no"], ("GTEST_LISTENER", "PASS_LINE_IN_LOG"))
            }
            // The `_ex` forms print an error of 0 for a NaN, so rocBLAS must fail the call itself.
            // The bits mean "fail" and "only for a NaN or an infinity".
            Self::Bench => (&[], ("ROCBLAS_CHECK_NUMERICS", "12")),
        };
        let mut invocation = Invocation::new([self.program(), "--data", data].iter().chain(flags));
        invocation.env.push((name.into(), value.into()));
        invocation
    }
}

impl Run<'_> {
    /// Runs `cases` in one process, and those after a crash or a fault in another.
    fn share(&self, cases: &[Case]) -> Result<()> {
        let mut left: Vec<&Case> = cases.iter().collect();
        while !left.is_empty() {
            let outcome = self.process(&left)?;
            let output = String::from_utf8_lossy(&outcome.output);
            let log = match self.client {
                Client::Test => test_output::parse(&output, &outcome.activity),
                Client::Bench => bench_output::parse(&output, &left, self.layout),
            };
            let blamed =
                log.cases.values().any(|(_, verdict)| matches!(verdict, Verdict::Failed(_)));
            if !blamed && (!log.complete || outcome.exit_code() != 0) {
                let lines: Vec<_> = output.lines().collect();
                return Err(Error::failed(format!(
                    "{} failed outside any case",
                    self.client.program()
                ))
                .reason(outcome.status)
                .reason(lines[lines.len().saturating_sub(20)..].join("\n")));
            }
            let before = left.len();
            self.record(log, outcome, &mut left);
            self.stage.tick((before - left.len()) as u64);
        }
        Ok(())
    }

    fn process(&self, cases: &[&Case]) -> Result<Outcome> {
        let mut data = self.layout.signature.clone();
        for case in cases {
            let mut record = case.record.clone();
            self.layout.set_text(
                &mut record,
                "category",
                &format!("{}{}", test_output::TAG, case.index),
            );
            data.extend(record);
        }
        let folder = tempfile::tempdir().at("create a folder in", std::env::temp_dir())?;
        let file = folder.path().join("cases.data");
        fs::write(&file, data).at("write", &file)?;
        let mut invocation = self.client.invocation("cases.data");
        if let Some(lines) = &self.lines {
            let script = Vec::from_iter(cases.iter().map(|case| &*lines[case.index])).join("\n");
            invocation.args = ["sh", "-ec", &script].map(Into::into).into();
        }
        invocation.current_dir = Some(folder.path().to_owned());
        invocation.capture = true;
        invocation.checks.uninitialized = !cases.iter().all(|case| case.is_bad_arg(self.layout));
        self.simulator.exec(&invocation)
    }

    /// Moves the cases that have a verdict from `left` to the report.
    fn record(&self, mut log: Log, outcome: Outcome, left: &mut Vec<&Case>) {
        let mut report = lock(&self.report);
        for (kernel, count) in outcome.activity.launches {
            *report.launches.entry(kernel).or_default() += count;
        }
        left.retain(|case| {
            let absent = || (case.describe(self.layout), Verdict::Skipped(NO_SUCH_TEST.to_owned()));
            match log.cases.remove(&case.index).or_else(|| log.complete.then(absent)) {
                None => return true,
                Some((_, Verdict::Passed)) => {
                    *report.passed.entry(case.function(self.layout).to_owned()).or_default() += 1;
                }
                Some((case, Verdict::Skipped(reason))) => {
                    report.skipped.push(Finding { case, reason })
                }
                Some((case, Verdict::Failed(reason))) => {
                    report.failed.push(Finding { case, reason })
                }
            }
            false
        });
    }
}
