//! Runs actions as another user and with another clock, to test that a build is reproducible.

use std::fs;
use std::path::{Path, PathBuf};

use rocsmith_diagnostic::{IoContext, Result};

use super::program::{HOME, Program, USER_ID};

const CLOCK: &str = "/rocsmith-clock.so";

/// Another user ID and another clock for every action. Neither is in an action's key, so a cache
/// that is used with a variation must not be used without it.
#[derive(Debug, Clone)]
pub struct Variation {
    clock: PathBuf,
}

impl Variation {
    /// `clock` is a shared library that gives the programs which load it a false time.
    pub fn new(clock: impl Into<PathBuf>) -> Self {
        Self { clock: clock.into() }
    }

    /// `program` with the other user and clock. `run` is a folder that this run has to itself.
    pub(crate) fn apply(&self, program: Program, run: &Path) -> Result<Program> {
        let user = USER_ID + 1;
        let passwd = run.join("passwd");
        let users = format!("root:x:0:0::/:/bin/sh\nrebuild:x:{user}:{user}::{HOME}:/bin/sh\n");
        fs::write(&passwd, users).at("write", &passwd)?;
        let program = program.bind(passwd, "/etc/passwd").bind(&self.clock, CLOCK);
        Ok(Program { user, ..program.env("LD_PRELOAD", CLOCK) })
    }
}
