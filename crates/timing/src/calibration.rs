//! The file of fitted constants, with the errors that they gave on hardware results.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_catalog::read_versioned_toml;
use rocsmith_diagnostic::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::constants::{Constant, Constants};
use crate::gpu::Gpu;
use crate::instruction::Arithmetic;

const FORMAT: u32 = 1;
const HEADER: &str =
    "# The timing model's fitted constants. `rocsmith model fit` writes this file.\n";

/// The fitted constants of every architecture.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Calibration {
    format: u32,
    /// By name, as in `rdna3`.
    #[serde(default)]
    pub architectures: BTreeMap<String, ArchitectureFit>,
    /// By name, as in `gfx1100`.
    #[serde(default)]
    pub processors: BTreeMap<String, ProcessorFit>,
}

/// What was fitted for one architecture.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ArchitectureFit {
    /// The processor whose results it was fitted to.
    pub fitted_on: String,
    /// The kinds of arithmetic that those results depend on.
    pub covers: BTreeSet<Arithmetic>,
    /// By [`Constant::name`]. One that is left out has its unfitted value.
    pub constants: BTreeMap<String, f64>,
}

/// What was fitted and measured for one processor.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ProcessorFit {
    /// Its [`Constant::Clock`].
    pub clock: f64,
    /// The clock at which AMD seems to have measured, if its results are in percent of the peak. AMD
    /// can pin the clock when it tunes, so this says nothing of a user's.
    pub benchmark_clock: Option<f64>,
    /// Its [`Constant::Throttle`].
    pub throttle: f64,
    /// The error on results that were not fitted, if there were any.
    pub error: Option<Accuracy>,
}

/// The error of predicted times, as a fraction of the measured time.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Accuracy {
    /// The median.
    pub median: f64,
    /// The 90th percentile.
    pub p90: f64,
}

impl Calibration {
    /// The constants that were fitted to AMD's results.
    pub fn shipped() -> Result<Self> {
        Self::parse("constants.toml", include_bytes!("constants.toml"))
    }

    /// Reads the file called `name`.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let unreadable = |reason: String| {
            Error::bad_input(format!("cannot read the timing constants in {name}")).reason(reason)
        };
        let calibration: Self = read_versioned_toml(bytes, FORMAT).map_err(unreadable)?;
        calibration.check().map_err(unreadable)?;
        Ok(calibration)
    }

    fn check(&self) -> Result<(), String> {
        let check = |owner: &str, constant: Constant, value: f64| {
            let range = constant.range();
            if range.contains(&value) {
                return Ok(());
            }
            let name = constant.name();
            Err(format!(
                "`{name}` of {owner} is {value}, outside {} to {}",
                range.start(),
                range.end()
            ))
        };
        for (architecture, fit) in &self.architectures {
            for (name, &value) in &fit.constants {
                let constant = Constant::ALL.into_iter().find(|constant| constant.name() == name);
                let constant = constant
                    .ok_or_else(|| format!("{architecture} has an unknown constant `{name}`"))?;
                check(architecture, constant, value)?;
            }
        }
        for (processor, fit) in &self.processors {
            check(processor, Constant::Clock, fit.clock)?;
            check(processor, Constant::Clock, fit.benchmark_clock.unwrap_or(1.0))?;
            check(processor, Constant::Throttle, fit.throttle)?;
        }
        Ok(())
    }

    /// The text of its file.
    pub fn to_toml(&self) -> Result<String> {
        let text = toml::to_string(self);
        Ok(HEADER.to_owned()
            + &text.map_err(|error| Error::failed("cannot write the constants").reason(error))?)
    }

    /// Whether `bytes` are such a file.
    pub fn is_file(bytes: &[u8]) -> bool {
        Self::parse("", bytes).is_ok()
    }

    /// The fit of the architecture of `gpu`, or else of its relative.
    pub(crate) fn fit_for(&self, gpu: &Gpu) -> Option<&ArchitectureFit> {
        let architecture = &gpu.architecture;
        self.architectures.get(architecture.name).or(self.architectures.get(architecture.relative))
    }

    /// The constants for `gpu`.
    pub fn constants(&self, gpu: &Gpu) -> Constants {
        let mut constants = Constants::unfitted(gpu);
        for constant in Constant::ALL {
            if let Some(&value) =
                self.fit_for(gpu).and_then(|fit| fit.constants.get(constant.name()))
            {
                constants[constant] = value;
            }
        }
        if let Some(fit) = self.processors.get(&gpu.processor.name) {
            constants[Constant::Clock] = fit.clock;
            constants[Constant::Throttle] = fit.throttle;
        }
        constants
    }

    /// The same constants, at the clocks of AMD's benchmarks.
    #[must_use]
    pub fn at_benchmark_clocks(&self) -> Self {
        let mut calibration = self.clone();
        for fit in calibration.processors.values_mut() {
            fit.clock = fit.benchmark_clock.unwrap_or(fit.clock);
        }
        calibration
    }
}
