//! Completes AMD's tuning for the types that only CDNA 3 has: 8-bit floats and xf32.
//!
//! AMD's tables for them turn some sizes down, and it has no fallback files, since those are for any GPU.

use std::collections::BTreeSet;

use rocsmith_catalog::Processor;
use rocsmith_diagnostic::Result;
use rocsmith_engine::Digest;
use rocsmith_formats::tensile::{Alternate, Document, MainLoop, ProblemType, TunedSize};

use crate::kernel::Design;
use crate::logic::LogicFile;

/// What reports call the fallbacks, in the place of a file.
const NAME: &str = "rocsmith's fallback";

const FALLBACK: Design = Design {
    tile: [64, 64],
    depth: 32,
    grid: [2, 2],
    matrix: Some(32),
    layers: 1,
    parts: 1,
    band: 1,
    padding: 16,
    main_loop: MainLoop::TakingTurns,
    cu_mode: false,
};

/// Adds a fallback that takes every size, for each of those types that is `wanted` and has none in `files`.
pub fn add_cdna3_fallbacks(
    files: &mut Vec<LogicFile>,
    processor: &Processor,
    wanted: &[ProblemType],
) -> Result<()> {
    let fallbacks = files.iter().filter(|file| file.logic.processor.is_none());
    let served = BTreeSet::from_iter(fallbacks.map(|file| file.logic.problem));
    for &problem in wanted {
        if !problem.types.input.needs_cdna3() || served.contains(&problem) {
            continue;
        }
        let mut logic =
            Document::compose(NAME, "fallback", problem, Alternate::Off, &[])?.into_logic();
        logic.tunings.push(FALLBACK.tuning(problem.types, processor));
        logic.sizes.push(TunedSize::new([64; 3], 1, 0, 0.0));
        files.push(LogicFile::new(NAME, logic, Digest::of(NAME.as_bytes())));
    }
    Ok(())
}
