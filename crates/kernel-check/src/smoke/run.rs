//! Shares a library's kernels out among threads, and gathers their results and failures.

use std::sync::{Mutex, OnceLock, PoisonError};

use rayon::prelude::*;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Stage;
use rocsmith_formats::tensile::Solution;

use super::cache;
use super::kernel::ShardTest;
use super::matrices::RecentMatrices;
use super::result::SmokeResult;
use super::selection::{Chosen, Selection, select};
use crate::failure::{Failure, FailureKind, RunError};
use crate::gpu::{Purpose, Runner, Session};
use crate::library::Library;

/// How many kernels one thread takes at a time. They share a device and its loaded code.
const KERNELS_PER_TASK: usize = 8;

impl Library<'_> {
    /// Runs the selected kernels, and fails at a fault or a wrong result. The library must have
    /// passed [`View::check`](crate::View::check). Simulated results are cached for each shard.
    pub fn smoke_test(&self, runner: &Runner<'_>, selection: Selection) -> Result<SmokeResult> {
        SmokeTest::new(self, runner, selection, None).run()
    }

    /// As [`Self::smoke_test`], but it goes on after a kernel fails, and returns each that does.
    pub fn smoke_test_all(
        &self,
        runner: &Runner<'_>,
        selection: Selection,
    ) -> Result<SmokeResult, Vec<Failure>> {
        let failures = Mutex::default();
        let error = match SmokeTest::new(self, runner, selection, Some(&failures)).run() {
            Ok(result) => return Ok(result),
            Err(error) => error,
        };
        let mut failures = failures.into_inner().unwrap_or_else(PoisonError::into_inner);
        failures.sort_by_key(|failure| (failure.file.clone(), failure.kernel.clone()));
        if failures.is_empty() {
            let file = self.folder.entry_file();
            failures.push(Failure { file, kernel: None, kind: FailureKind::Failed, error });
        }
        Err(failures)
    }
}

struct SmokeTest<'a> {
    library: &'a Library<'a>,
    runner: &'a Runner<'a>,
    selection: Selection,
    matrices: RecentMatrices,
    /// Gets each kernel that fails, if the caller wants more than the first.
    failures: Option<&'a Mutex<Vec<Failure>>>,
}

impl<'a> SmokeTest<'a> {
    fn new(
        library: &'a Library<'a>,
        runner: &'a Runner<'a>,
        selection: Selection,
        failures: Option<&'a Mutex<Vec<Failure>>>,
    ) -> Self {
        Self { library, runner, selection, matrices: RecentMatrices::default(), failures }
    }

    fn run(&self) -> Result<SmokeResult> {
        let Self { library, runner, selection, .. } = *self;
        let shards = Vec::from_iter(
            library.shards_with_portable().map(|shard| select(library, shard, selection)),
        );
        let total = shards.iter().map(|chosen| chosen.kernels.len() as u64).sum();
        let label = format!("running kernels for {} on {runner}", library.target);
        // No progress is shown when every shard is cached.
        let stage = OnceLock::new();
        let parts = shards.par_iter().map(|chosen| {
            let run = || {
                let stage = stage.get_or_init(|| library.engine.progress().stage(&label, total));
                self.run_shard(chosen, stage)
            };
            let result = match runner {
                Runner::Simulator { toolchain, .. } => {
                    cache::cached(library, toolchain, chosen.shard, selection, run)?
                }
                Runner::Hardware(_) => run()?,
            };
            Ok(SmokeResult { kernels: chosen.available, ..result })
        });
        SmokeResult::total(parts.collect()).map_err(|error| {
            error.context(format!("the library for {} fails on {runner}", library.target))
        })
    }

    fn run_shard(&self, chosen: &Chosen<'_>, stage: &Stage) -> Result<SmokeResult> {
        let session = Session::new(self.library, self.runner);
        let test =
            ShardTest::new(self.library, self.runner, &self.matrices, chosen, self.selection);
        let run = |kernels: &[Vec<&Solution>]| {
            session.with_gpu(Purpose::Test, |gpu| {
                let mut result = SmokeResult::default();
                for solutions in kernels {
                    test.run_kernel(gpu, solutions, &mut result)?;
                }
                Ok(result)
            })
        };
        let parts = chosen.kernels.par_chunks(KERNELS_PER_TASK).map(|kernels| {
            let result = run(kernels);
            // A fault leaves the device in no state to go on, so each kernel gets one of its own.
            if result.is_err()
                && let Some(failures) = self.failures
            {
                for alone in kernels.chunks(1) {
                    let Err(RunError { kind, error }) = run(alone) else { continue };
                    let kernel = Some(alone[0][0].name.clone());
                    let failure = Failure { file: chosen.shard.file_name(), kernel, kind, error };
                    failures.lock().unwrap_or_else(PoisonError::into_inner).push(failure);
                }
            }
            stage.tick(kernels.len() as u64);
            result.map_err(Error::from)
        });
        SmokeResult::total(parts.collect())
    }
}
