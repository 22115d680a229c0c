//! How long each stage of a build took.

use std::collections::BTreeMap;
use std::time::Instant;

use rocsmith_diagnostic::Result;
use serde::Serialize;

/// Wall-clock seconds of each stage, on the machine that built.
#[derive(Debug, Clone, Default, Serialize)]
pub(crate) struct Timings(BTreeMap<&'static str, f64>);

impl Timings {
    pub(crate) fn of<T>(
        &mut self,
        stage: &'static str,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let start = Instant::now();
        let result = work();
        self.0.insert(stage, start.elapsed().as_millis() as f64 / 1000.0);
        result
    }
}
