//! Assertions on what a command gave.

use std::process::Command;

use serde_json::Value;

/// What a finished command gave.
pub(crate) struct Ran {
    /// `None` after a signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        Self { code: output.status.code(), stdout, stderr }
    }

    /// Asserts exit code 0, and that stdout has each of `parts`.
    #[track_caller]
    pub(crate) fn succeeds(self, parts: &[&str]) -> Self {
        self.expect(0, &self.stdout, parts);
        self
    }

    /// Asserts the exit code, and that the error on stderr has each of `parts`.
    #[track_caller]
    pub(crate) fn fails(self, code: i32, parts: &[&str]) -> Self {
        self.expect(code, self.stderr.find("error: ").map_or("", |at| &self.stderr[at..]), parts);
        self
    }

    #[track_caller]
    fn expect(&self, code: i32, text: &str, parts: &[&str]) {
        let all = format!("--- stdout\n{}--- stderr\n{}", self.stdout, self.stderr);
        assert_eq!(self.code, Some(code), "\n{all}");
        for part in parts {
            assert!(text.contains(part), "`{part}` is missing\n{all}");
        }
    }

    /// Stdout, which must be one JSON document.
    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// Asserts that `text` has each of `parts`.
#[track_caller]
pub(crate) fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is missing from\n{text}");
    }
}
