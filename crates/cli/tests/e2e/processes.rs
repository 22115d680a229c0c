//! Watches for the processes of a build.

use std::fs;
use std::time::Duration;

use crate::support::Workspace;

/// The command lines that name the workspace, as each sandbox's and its script's does.
pub(crate) fn processes(work: &Workspace) -> Vec<String> {
    let lines =
        fs::read_dir("/proc").unwrap().flat_map(|entry| fs::read(entry?.path().join("cmdline")));
    let lines = lines.map(|line| String::from_utf8_lossy(&line).into_owned());
    lines.filter(|line| line.contains(work.path("").to_str().unwrap())).collect()
}

/// Waits for up to a minute.
#[track_caller]
pub(crate) fn until(is_so: impl Fn() -> bool) {
    for _ in 0..6000 {
        if is_so() {
            return;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    panic!("it did not happen within a minute");
}
