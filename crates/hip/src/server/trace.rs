//! A record of launches, as lines of JSON.

use std::fs::File;
use std::io::{self, Write};
use std::sync::Mutex;

use rocsmith_diagnostic::{Error, Result};
use rocsmith_sim::Launch;
use serde_json::json;

use crate::lock;

const SCHEMA: u32 = 1;

/// The file, until a write to it fails.
pub(crate) struct Trace(Mutex<io::Result<File>>);

impl Trace {
    pub(super) fn new(file: File) -> Self {
        Self(Mutex::new(Ok(file)))
    }

    /// Nothing is buffered, so the last line names a kernel that hangs.
    pub(super) fn record(&self, kernel: &str, launch: &Launch) {
        let arguments: String = launch.kernarg.iter().map(|byte| format!("{byte:02x}")).collect();
        let line = json!({
            "schema": SCHEMA,
            "kernel": kernel,
            "grid": launch.grid,
            "workgroup": launch.workgroup,
            "dynamic_lds": launch.dynamic_lds,
            "arguments": arguments,
        });
        let mut state = lock(&self.0);
        if let Ok(file) = &mut *state
            && let Err(error) = file.write_all(format!("{line}\n").as_bytes())
        {
            *state = Err(error);
        }
    }

    /// Fails if a line was lost.
    pub(crate) fn check(&self) -> Result<()> {
        let state = lock(&self.0);
        state.as_ref().map(drop).map_err(|why| Error::failed("cannot write the trace").reason(why))
    }
}
