//! Runs a program, and samples the resident memory of it and all its descendants.

use std::process::Command;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::Processes;
use xshell::Cmd;

const INTERVAL: Duration = Duration::from_millis(100);

/// What one run of a program took.
pub(super) struct Usage {
    pub seconds: f64,
    pub peak_bytes: u64,
}

/// Runs `command`, which must succeed. Its standard output is dropped.
pub(super) fn run(command: Cmd<'_>) -> Result<Usage> {
    let line = command.to_string();
    // Sampling needs the process's ID, which only a `Command` gives.
    let mut command = Command::from(command.ignore_stdout());
    let start = Instant::now();
    let mut child = command.spawn().at("run", &line)?;
    let ((status, seconds), peak_bytes) =
        peak_during(child.id(), || (child.wait(), start.elapsed().as_secs_f64()));
    if !status.at("wait for", &line)?.success() {
        return Err(Error::failed(format!("`{line}` failed")));
    }
    Ok(Usage { seconds, peak_bytes })
}

/// Runs `wait`, and gives the most bytes that were seen in use below `process` meanwhile.
fn peak_during<T>(process: u32, wait: impl FnOnce() -> T) -> (T, u64) {
    let (running, finished) = mpsc::channel::<()>();
    let sampler = std::thread::spawn(move || {
        let mut peak = resident(process);
        while finished.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
            peak = peak.max(resident(process));
        }
        peak
    });
    let result = wait();
    drop(running);
    (result, sampler.join().expect("sampling does not panic"))
}

fn resident(root: u32) -> u64 {
    Processes::now().usage(root).resident
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::process::Stdio;

    use super::*;

    #[test]
    fn a_grandchild_counts() {
        // Once dd has written a byte it holds its whole block, until the pipe is closed.
        let script = "(dd if=/dev/zero bs=64M count=1 iflag=fullblock status=none; :); :";
        let mut shell = Command::new("sh");
        let mut shell = shell.args(["-c", script]).stdout(Stdio::piped()).spawn().unwrap();
        shell.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        let ((), peak) = peak_during(shell.id(), || ());
        drop(shell.stdout.take());
        shell.wait().unwrap();
        assert!(peak >= 64 << 20, "{peak}");
        assert_eq!(resident(shell.id()), 0);
    }
}
