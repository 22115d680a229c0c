//! Follows one process of a test program, holds each test to the limits, and gives it a verdict.
//!
//! The program writes to a file, and waits while the simulator serves it. So whenever it allocates
//! or launches, the file tells exactly which test is running, and no limit depends on timing.
//!
//! A test that faults or passes a limit is *cut short*: its verdict is settled, its further kernels
//! are not run, and it usually ends soon with wrong results. That saves starting the program again,
//! which can take seconds. A later test might suffer from what it left behind, so a failure after
//! it does not count, and is tried again in a new process.

use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use rocsmith_catalog::UpstreamSuite;
use rocsmith_sim::{Fault, FaultKind};

use super::case::{Case, Verdict, excerpt, last_lines, over_memory_limit};
use super::harness::{Harness, Test};
use super::options::Suite;
use crate::exec::checks_allowing;
use crate::server::{Supervisor, Terms};
use crate::sync::lock;

/// A test that was cut short gets this long to end by itself, or as long as the program took to
/// start if that is more. It changes no verdict.
const LEAST_GRACE: Duration = Duration::from_secs(2);
/// The most that one test may print.
const MAX_OUTPUT: usize = 16 << 20;
/// The stand-in says this of a call that it lacks.
const UNMODELLED: &str = " is not modelled by the simulator";

/// What a process is to do.
#[derive(Clone, Copy)]
pub(super) struct Assignment<'a> {
    pub(super) harness: &'a dyn Harness,
    pub(super) upstream: &'a UpstreamSuite,
    pub(super) suite: &'a Suite,
    pub(super) cases: &'a [&'a Case],
    pub(super) tests: &'a [Test],
}

/// What a process did.
#[derive(Default)]
pub(super) struct Log {
    /// The tests that have a verdict, in the order in which they ran.
    pub(super) finished: Vec<Finished>,
    /// Whether some test was cut short.
    pub(super) was_cut_short: bool,
    /// Whether the process was told to end.
    pub(super) was_stopped: bool,
    /// What went wrong outside any test, or else the end of what was printed there.
    pub(super) remarks: String,
}

pub(super) struct Finished {
    /// Its place among the assignment's tests.
    pub(super) test: usize,
    pub(super) verdict: Verdict,
    pub(super) time: Duration,
}

pub(super) struct Watch<'a> {
    assignment: Assignment<'a>,
    state: Mutex<State<'a>>,
}

struct State<'a> {
    reader: Box<dyn Read + Send + 'a>,
    /// What the running test has printed.
    output: String,
    started: Instant,
    /// How long the first part of the output took.
    start_up: Option<Duration>,
    instructions: u64,
    /// The running test's verdict if it has been cut short, and when that was.
    settled: Option<(Verdict, Instant)>,
    log: Log,
}

impl<'a> Watch<'a> {
    /// `reader` gives what the program has printed so far, and later more.
    pub(super) fn new(assignment: Assignment<'a>, reader: impl Read + Send + 'a) -> Self {
        let state = State {
            reader: Box::new(reader),
            output: String::new(),
            started: Instant::now(),
            start_up: None,
            instructions: 0,
            settled: None,
            log: Log::default(),
        };
        Self { assignment, state: Mutex::new(state) }
    }

    /// How many tests have finished, or `None` if the process is to be killed.
    pub(super) fn poll(&self) -> Option<usize> {
        let mut state = self.caught_up();
        let timeout = self.assignment.suite.timeout;
        let grace = state.start_up.unwrap_or_default().max(LEAST_GRACE);
        let is_lost = match &state.settled {
            Some((_, since)) => since.elapsed() > grace || state.output.len() > MAX_OUTPUT,
            None if state.started.elapsed() > timeout => {
                let seconds = timeout.as_secs();
                state.settle(Verdict::Failed(format!("it did not end within {seconds} s")));
                true
            }
            None if state.output.len() > MAX_OUTPUT => {
                let start = excerpt(state.output.lines());
                let most = MAX_OUTPUT >> 20;
                state.settle(Verdict::Failed(format!("it printed over {most} MiB\n{start}")));
                true
            }
            None => false,
        };
        if is_lost {
            let end = state.output.len();
            self.end_test(&mut state, end);
            state.log.was_stopped = true;
        }
        (!state.log.was_stopped).then_some(state.log.finished.len())
    }

    /// To be called once the process has ended with `status`.
    pub(super) fn finish(self, status: ExitStatus) -> Log {
        let mut state = self.caught_up();
        if !status.success() {
            // The sandbox passes a signal on as a shell does.
            state.output += &match status.signal().or(status.code().map(|code| code - 128)) {
                Some(signal) if signal > 0 => format!("\nit ended with signal {signal}"),
                _ => format!("\nit ended with {status}"),
            };
        }
        let end = state.output.len();
        self.end_test(&mut state, end);
        std::mem::take(&mut state.log)
    }

    fn caught_up(&self) -> MutexGuard<'_, State<'a>> {
        let mut state = lock(&self.state);
        let mut bytes = Vec::new();
        // What cannot be read gives no test a pass.
        let _ = state.reader.by_ref().take(2 * MAX_OUTPUT as u64).read_to_end(&mut bytes);
        if bytes.is_empty() || state.log.was_stopped {
            return state;
        }
        state.output += &String::from_utf8_lossy(&bytes);
        while let Some(end) = self.assignment.harness.test_end(&state.output) {
            self.end_test(&mut state, end);
        }
        state
    }

    /// Judges the test whose output is the first `end` bytes of what is left.
    fn end_test(&self, state: &mut State<'_>, end: usize) {
        let Assignment { harness, upstream, cases, tests, .. } = self.assignment;
        let output = String::from_iter(state.output.drain(..end));
        let time = std::mem::replace(&mut state.started, Instant::now()).elapsed();
        state.start_up.get_or_insert(time);
        let settled = state.settled.take().map(|(verdict, _)| verdict);
        state.instructions = 0;
        let log = &mut state.log;
        if log.was_stopped {
            return;
        }
        let Some(place) = harness.identify(&output, tests, log.finished.len()) else {
            log.remarks = last_lines(&output);
            if let Some(Verdict::Failed(reason) | Verdict::Skipped(reason)) = settled {
                log.remarks = reason;
                log.was_stopped = true;
            }
            return;
        };
        let test = &tests[place];
        let case = cases[test.case];
        let is_cut_short = settled.is_some();
        let unmodelled = output.lines().find(|line| line.ends_with(UNMODELLED));
        let verdict = match (settled, unmodelled) {
            (Some(verdict), _) => verdict,
            (None, Some(line)) => Verdict::Failed(line.to_owned()),
            (None, None) => harness.judge(&output, test, case).unwrap_or_else(|| {
                Verdict::Failed(format!("{} crashed\n{}", case.program, last_lines(&output)))
            }),
        };
        if let Verdict::Failed(failure) = &verdict
            && log.was_cut_short
            && upstream.known_bug(&case.name, failure).is_none()
        {
            log.was_stopped = true;
            return;
        }
        log.finished.push(Finished { test: place, verdict, time });
        log.was_cut_short |= is_cut_short;
        log.was_stopped = harness.is_out_of_step(&output);
    }

    /// Skips the running test, unless it has failed already in what it did within the limit.
    fn over_limit(&self, state: &mut State<'_>, reason: String) {
        state.settle(match self.assignment.harness.has_failed(&state.output) {
            true => Verdict::Failed(excerpt(state.output.lines().skip(1))),
            false => Verdict::Skipped(reason),
        });
    }
}

impl State<'_> {
    fn settle(&mut self, verdict: Verdict) {
        self.settled.get_or_insert((verdict, Instant::now()));
    }
}

impl Supervisor for Watch<'_> {
    fn may_hold(&self, bytes: u64) -> bool {
        let Assignment { harness, upstream, suite, .. } = self.assignment;
        let limit = match harness.limits_memory() {
            true => upstream.gpu_memory(suite.memory_limit),
            false => suite.memory_limit,
        };
        if bytes > limit {
            self.over_limit(&mut self.caught_up(), over_memory_limit(limit));
        }
        bytes <= limit
    }

    fn terms(&self, kernel: &str) -> Option<Terms> {
        let Assignment { harness, upstream, suite, cases, tests } = self.assignment;
        let state = self.caught_up();
        if state.settled.is_some() || state.log.was_stopped {
            return None;
        }
        let running = harness.identify(&state.output, tests, state.log.finished.len());
        let case = running.map_or("", |test| &cases[tests[test].case].name);
        let allowed = [upstream.allowed(case, kernel), suite.allow.clone()].concat();
        let limit = suite.instruction_limit().saturating_sub(state.instructions);
        Some(Terms { limit, checks: checks_allowing(&allowed) })
    }

    fn launched(&self, result: Result<u64, Fault>) {
        let mut state = lock(&self.state);
        match result {
            Ok(instructions) => state.instructions += instructions,
            Err(fault) if fault.kind == FaultKind::OverLimit => {
                let limit = self.assignment.suite.instruction_limit();
                let reason = format!("too large to simulate: over {limit} wave instructions");
                self.over_limit(&mut state, reason);
            }
            Err(fault) => state.settle(Verdict::Failed(fault.to_string())),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::suite::googletest::GoogleTest;
    use crate::suite::run::tests::{options, upstream};

    /// Plays a program with the tests `a`, `b` and `c`, a limit of 100 instructions and one of 1 MiB.
    /// Returns the first line of each verdict.
    fn play(script: &str) -> Vec<String> {
        let names = ["a", "b", "c"];
        let cases =
            names.map(|name| Case { name: name.into(), program: "p".into(), ..Case::default() });
        let tests = [0, 1, 2].map(|case| Test { name: names[case].into(), case });
        let assignment = Assignment {
            harness: &GoogleTest,
            upstream: &upstream(
                "known-bugs = [{ cases = ['c'], failures = ['LDS race'], reason = '', reproducer = '' }]",
            ),
            suite: &Suite { work_limit: 100, memory_limit: 1 << 20, ..options() },
            cases: &cases.each_ref(),
            tests: &tests,
        };
        let mut file = tempfile::NamedTempFile::new().unwrap();
        writeln!(file, "[==========] Running 3 tests.").unwrap();
        let watch = Watch::new(assignment, file.reopen().unwrap());
        let fault =
            |kind| Fault { kind, kernel: "k".into(), detail: String::new(), location: None };
        let mut running = "";
        for step in script.split(' ') {
            let mut print = |text: String| writeln!(file, "{text}").unwrap();
            match step {
                "a" | "b" | "c" => {
                    running = step;
                    print(format!("[ RUN      ] {step}"));
                }
                "ok" => print(format!("[       OK ] {running} (1 ms)")),
                "wrong" => print("x.cpp:1: Failure".into()),
                "failed" => print(format!("[  FAILED  ] {running} (1 ms)")),
                "unmodelled" => print(format!("hipOdd{UNMODELLED}")),
                "allocate" => assert!(watch.may_hold(1 << 20) && !watch.may_hold(2 << 20)),
                launch => {
                    match (watch.terms("k").map(|terms| terms.limit), launch.parse::<u64>()) {
                        (None, _) => {}
                        (Some(left), Ok(count)) if count <= left => watch.launched(Ok(count)),
                        (_, Ok(_)) => watch.launched(Err(fault(FaultKind::OverLimit))),
                        (_, Err(_)) => watch.launched(Err(fault(FaultKind::LdsRace))),
                    }
                }
            }
        }
        let line = |finished: Finished| match finished.verdict {
            Verdict::Passed => "passed".to_owned(),
            Verdict::Skipped(reason) => reason.replace("too large to simulate", "skipped"),
            Verdict::Failed(reason) => reason.lines().next().unwrap().to_owned(),
        };
        watch.finish(ExitStatus::default()).finished.into_iter().map(line).collect()
    }

    const OVER: &str = "skipped: over 100 wave instructions";
    const RACE: &str = "a kernel has an LDS race";

    #[test]
    fn each_test_has_its_own_limit_and_one_over_it_never_passes() {
        assert_eq!(play("a 60 40 ok b 60 41 ok c 100 ok"), ["passed", OVER, "passed"]);
        assert_eq!(play("a allocate ok b ok"), ["skipped: over 1 MiB of memory", "passed"]);
    }

    #[test]
    fn a_limit_does_not_hide_what_had_failed_before_it() {
        assert_eq!(play("a wrong 101 failed"), ["x.cpp:1: Failure"]);
        assert_eq!(play("a 101 wrong failed"), [OVER]);
    }

    #[test]
    fn a_fault_a_missing_call_and_a_crash_fail_only_their_own_test() {
        assert_eq!(play("a race ok b 1 ok"), [RACE, "passed"]);
        let unmodelled = format!("hipOdd{UNMODELLED}");
        assert_eq!(play("a unmodelled ok b ok c"), [&unmodelled, "passed", "p crashed"]);
        assert_eq!(play("race a ok"), [""; 0]);
    }

    #[test]
    fn after_a_test_that_was_cut_short_only_a_known_bug_counts_as_a_failure() {
        assert_eq!(play("a 101 ok b wrong failed c ok"), [OVER]);
        assert_eq!(play("a 101 ok b ok c race failed"), [OVER, "passed", RACE]);
    }
}
