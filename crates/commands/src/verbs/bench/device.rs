//! Where `bench` gets its figures from.

use std::sync::Arc;

use rocsmith_build::{Resolved, stack_disassembler};
use rocsmith_diagnostic::Result;
use rocsmith_engine::Engine;
use rocsmith_formats::tensile::ProblemType;
use rocsmith_kernel_check::{Hardware, Library, Measurement, Recorder, Runner};
use rocsmith_timing::Model;

use crate::flags::runner;

/// Square, skinny and ragged.
const SIMULATED_SIZES: [[u32; 3]; 3] = [[256, 256, 256], [1024, 16, 512], [333, 277, 131]];
const FULL_SIZES: [[u32; 3]; 3] = [[4096, 4096, 4096], [4096, 64, 2048], [1333, 1109, 525]];
const SWEPT_SIDES: [u32; 15] =
    [128, 192, 256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096, 6144, 8192, 12288, 16384];
/// Above this, a small GPU lacks the memory for complex f64, and takes minutes.
const LONGEST_MEASURED_SIDE: u32 = 4096;

pub(super) enum Device {
    Simulator,
    Gpu(Box<Hardware>),
    Model(Box<Model>),
}

/// Gives the figures of one library on a device.
pub(super) enum Meter<'a> {
    Running(&'a Library<'a>, Runner<'a>),
    Predicting(&'a Library<'a>, Box<Recorder<'a>>, &'a Model),
}

impl Device {
    pub(super) fn gpu(&self) -> Option<&Hardware> {
        match self {
            Self::Gpu(gpu) => Some(gpu),
            _ => None,
        }
    }

    pub(super) fn model(&self) -> Option<&Model> {
        match self {
            Self::Model(model) => Some(model),
            _ => None,
        }
    }

    /// A square size, a skinny one and a ragged one.
    pub(super) fn usual_sizes(&self) -> [[u32; 3]; 3] {
        match self {
            Self::Simulator => SIMULATED_SIZES,
            Self::Gpu(_) | Self::Model(_) => FULL_SIZES,
        }
    }

    /// Square sizes, for a plot.
    pub(super) fn swept_sizes(&self) -> Vec<[u32; 3]> {
        let is_feasible = |side: &u32| self.model().is_some() || *side <= LONGEST_MEASURED_SIDE;
        SWEPT_SIDES.into_iter().filter(is_feasible).map(|side| [side; 3]).collect()
    }

    pub(super) fn meter<'a>(
        &'a self,
        engine: &Arc<Engine>,
        resolved: &Resolved<'_>,
        library: &'a Library<'a>,
    ) -> Result<Meter<'a>> {
        let Some(model) = self.model() else {
            return Ok(Meter::Running(library, runner(engine, resolved, self.gpu())?));
        };
        let disassembler = Arc::new(stack_disassembler(engine, resolved)?);
        let recorder = Recorder::new(library, disassembler, &model.gpu)?;
        Ok(Meter::Predicting(library, Box::new(recorder), model))
    }
}

impl Meter<'_> {
    pub(super) fn measure(&mut self, problem: ProblemType, size: [u32; 3]) -> Result<Measurement> {
        match self {
            Self::Running(library, runner) => library.measure(runner, problem, size),
            Self::Predicting(library, recorder, model) => {
                library.predict(recorder, model, problem, size)
            }
        }
    }
}
