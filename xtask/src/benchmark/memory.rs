//! The resident memory of a process and all its descendants.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use rocsmith_engine::Processes;

const INTERVAL: Duration = Duration::from_millis(100);

/// Runs `wait`, and gives the most bytes that were seen in use below `process` meanwhile.
pub(super) fn peak_during<T>(process: u32, wait: impl FnOnce() -> T) -> (T, u64) {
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
    use std::process::{Command, Stdio};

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
