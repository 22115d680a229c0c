//! Progress on stderr: bars on a terminal, sparse plain lines elsewhere.

use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use indicatif::{HumanBytes, MultiProgress, ProgressBar, ProgressState, ProgressStyle};
use serde::{Deserialize, Serialize};

/// A stage that ends sooner than this, as one served from the cache does, prints nothing.
const SILENT_TIME: Duration = Duration::from_millis(700);
/// The time between the plain lines of a running stage.
const HEARTBEAT: Duration = Duration::from_secs(20);
/// A stage that ends sooner than this is left off the timeline.
const MIN_SPAN: Duration = Duration::from_millis(5);
const REDRAW: Duration = Duration::from_millis(250);

/// A stretch of a run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Span {
    /// What was done.
    pub label: String,
    /// When it began, in seconds since the run did.
    pub start: f64,
    /// How long it took.
    pub seconds: f64,
}

/// Where stages are reported. Clones share one display.
#[derive(Debug, Clone)]
pub struct Progress {
    display: Arc<Display>,
    timeline: Arc<Timeline>,
}

#[derive(Debug)]
struct Timeline {
    start: Instant,
    spans: Mutex<Vec<Span>>,
}

#[derive(Debug)]
enum Display {
    Quiet,
    Lines,
    Bars(MultiProgress),
}

impl Progress {
    /// Reports on stderr.
    pub fn stderr() -> Self {
        let bars = MultiProgress::new();
        let drawable = std::io::stderr().is_terminal() && !bars.is_hidden();
        Self::new(if drawable { Display::Bars(bars) } else { Display::Lines })
    }

    /// Reports nothing.
    pub fn quiet() -> Self {
        Self::new(Display::Quiet)
    }

    fn new(display: Display) -> Self {
        let timeline = Timeline { start: Instant::now(), spans: Mutex::default() };
        Self { display: display.into(), timeline: timeline.into() }
    }

    /// The `length` of time up to now.
    pub(crate) fn span(&self, label: String, length: Duration) -> Span {
        let start = self.timeline.start.elapsed().saturating_sub(length).as_secs_f64();
        Span { label, start, seconds: length.as_secs_f64() }
    }

    /// The stages that have ended.
    pub(crate) fn spans(&self) -> Vec<Span> {
        self.timeline.spans.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Starts a stage of `total` items, or of unknown length if that is 0.
    pub fn stage(&self, label: impl Into<String>, total: u64) -> Stage {
        self.start(label.into(), total, false)
    }

    /// Starts a stage that is measured in bytes.
    pub fn byte_stage(&self, label: impl Into<String>, total: u64) -> Stage {
        self.start(label.into(), total, true)
    }

    /// Prints a line now, without tearing the bars.
    pub fn message(&self, line: impl AsRef<str>) {
        // A closed stderr is no reason to stop a build.
        let print = || drop(writeln!(std::io::stderr(), "{}", line.as_ref()));
        match &*self.display {
            Display::Quiet => {}
            Display::Lines => print(),
            Display::Bars(bars) => bars.suspend(print),
        }
    }

    fn start(&self, label: String, total: u64, bytes: bool) -> Stage {
        let bar = ProgressBar::hidden().with_prefix(label);
        bar.set_length(total);
        let work = Arc::new(Work::default());
        let reporter = (!matches!(*self.display, Display::Quiet)).then(|| {
            let (stop, stopped) = mpsc::channel();
            let progress = self.clone();
            let bar = bar.clone();
            let work = work.clone();
            (stop, std::thread::spawn(move || progress.report(&bar, bytes, &work, &stopped)))
        });
        Stage { bar, work, reporter, progress: self.clone() }
    }

    /// Runs on a thread of its own, so that a stage is heard from even when nothing ticks.
    fn report(&self, bar: &ProgressBar, bytes: bool, work: &Arc<Work>, stopped: &Receiver<()>) {
        let runs_for = |time| stopped.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
        if !runs_for(SILENT_TIME) {
            return;
        }
        if let Display::Bars(bars) = &*self.display {
            bar.set_style(style(bar, bytes, work.clone()));
            bars.add(bar.clone());
            while runs_for(REDRAW) {
                bar.tick();
            }
            // Finishing moves the bar to its end, which a stage that failed did not reach.
            let reached = bar.position();
            bar.finish_and_clear();
            bars.remove(bar);
            bar.set_position(reached);
        } else {
            self.message(line(bar, bytes, "", &bar.message()));
            while runs_for(HEARTBEAT) {
                self.message(line(bar, bytes, &work.time_left(bar.elapsed()), &bar.message()));
            }
        }
        self.message(line(bar, bytes, "", ""));
    }
}

/// How much of a stage's time its finished items stand for, in any one unit.
#[derive(Debug, Default)]
struct Work {
    expected: AtomicU64,
    done: AtomicU64,
}

impl Work {
    /// An estimate, to follow the `elapsed` time. Empty if there is none, or under a minute is left.
    fn time_left(&self, elapsed: Duration) -> String {
        let done = self.done.load(Ordering::Relaxed);
        if done == 0 {
            return String::new();
        }
        let left = self.expected.load(Ordering::Relaxed).saturating_sub(done);
        let minutes = elapsed.as_secs_f64() * left as f64 / done as f64 / 60.0;
        if minutes < 1.0 { String::new() } else { format!(", about {minutes:.0} min left") }
    }
}

fn style(bar: &ProgressBar, bytes: bool, work: Arc<Work>) -> ProgressStyle {
    let amount = match (bar.length(), bytes) {
        (None | Some(0), _) => "{spinner}",
        (_, true) => "[{bar:24}] {bytes}/{total_bytes}",
        (_, false) => "[{bar:24}] {pos}/{len}",
    };
    let time_left = move |state: &ProgressState, text: &mut dyn std::fmt::Write| {
        let _ = text.write_str(&work.time_left(state.elapsed()));
    };
    ProgressStyle::with_template(&format!("{{prefix}} {amount} {{elapsed}}{{left}} {{wide_msg}}"))
        .expect("the templates above are well formed")
        .with_key("left", time_left)
        .progress_chars("=> ")
}

fn line(bar: &ProgressBar, bytes: bool, time_left: &str, note: &str) -> String {
    let done = bar.position();
    let amount = match bar.length() {
        None | Some(0) => String::new(),
        Some(total) if bytes => format!("{} of {}, ", HumanBytes(done), HumanBytes(total)),
        Some(total) => format!("{done} of {total}, "),
    };
    let note = if note.is_empty() { String::new() } else { format!(" ({note})") };
    format!("{}: {amount}{:.0} s{time_left}{note}", bar.prefix(), bar.elapsed().as_secs_f64())
}

/// A piece of work in progress, shared by the threads that do it. It ends when dropped.
#[derive(Debug)]
pub struct Stage {
    bar: ProgressBar,
    work: Arc<Work>,
    progress: Progress,
    reporter: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Stage {
    /// Counts `amount` more items or bytes as done.
    pub fn tick(&self, amount: u64) {
        self.bar.inc(amount);
    }

    /// Has the stage estimate its remaining time, taking `amount` for all of its work.
    pub(crate) fn expect_work(&self, amount: u64) {
        self.work.expected.store(amount, Ordering::Relaxed);
    }

    /// Counts `amount` more of that work as done.
    pub(crate) fn finish_work(&self, amount: u64) {
        self.work.done.fetch_add(amount, Ordering::Relaxed);
    }

    /// Says what is being worked on now.
    pub fn note(&self, note: impl Into<String>) {
        self.bar.set_message(note.into());
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        if self.bar.elapsed() > MIN_SPAN {
            let span = self.progress.span(self.bar.prefix(), self.bar.elapsed());
            self.progress.timeline.spans.lock().unwrap_or_else(PoisonError::into_inner).push(span);
        }
        if let Some((stop, thread)) = self.reporter.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_left_follows_the_work_that_is_left() {
        let stage = Progress::quiet().stage("work", 3);
        let after = |seconds| stage.work.time_left(Duration::from_secs(seconds));
        stage.expect_work(100);
        assert_eq!(after(600), "");
        stage.finish_work(25);
        assert_eq!(after(600), ", about 30 min left");
        stage.finish_work(74);
        assert_eq!(after(600), "");
    }

    #[test]
    fn a_plain_line_has_the_label_the_amount_and_the_note() {
        for (total, bytes, start) in [
            (0, false, "work: "),
            (4096, false, "work: 2048 of 4096, "),
            (4096, true, "work: 2.00 KiB of 4.00 KiB, "),
        ] {
            let stage = Progress::quiet().start("work".into(), total, bytes);
            stage.tick(2048);
            stage.bar.set_style(style(&stage.bar, bytes, stage.work.clone()));
            let line = line(&stage.bar, bytes, "", "a.c");
            let seconds = line.strip_prefix(start).and_then(|rest| rest.strip_suffix(" s (a.c)"));
            assert!(seconds.is_some_and(|seconds| seconds.parse::<u32>().is_ok()), "{line}");
        }
    }
}
