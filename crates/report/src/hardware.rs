//! Results from real GPUs.

use rocsmith_build::HardwareResult;
use rocsmith_catalog::Catalog;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_kernel_check::SmokeResult;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::input;
use crate::library::Library;

/// The most characters in the name of a device, a driver or a runtime.
pub(crate) const MAX_NAME: usize = 200;

/// The stand-in for the HIP runtime marks its device.
pub(crate) fn is_simulated(device: &str) -> bool {
    device.to_lowercase().contains("simulat")
}

/// One library's smoke test, on one kind of GPU with one driver.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Run {
    pub gpu: String,
    pub sha256: String,
    pub device: String,
    pub driver: String,
    /// The version of the HIP runtime.
    pub runtime: String,
    pub passed: bool,
    pub kernels_run: usize,
    /// What ran, or what went wrong.
    pub outcome: String,
}

impl Run {
    /// Those in the output of `verify --run gpu --json`.
    pub(crate) fn all(catalog: &Catalog, mut document: Value) -> Result<Vec<Self>> {
        let results = document.get_mut("hardware_results").map(Value::take);
        let results: Vec<HardwareResult> = match results {
            Some(results) => input::convert(results)?,
            None => Vec::new(),
        };
        if !results.is_empty() {
            return results.iter().map(|result| Self::new(catalog, result)).collect();
        }
        let error = Error::bad_input("nothing in it ran on a GPU");
        let ran_on_simulator =
            document["targets"][0]["verification"]["simulated"]["status"] == "passed";
        Err(match document["error"]["headline"].as_str() {
            Some(headline) => error.reason(format!("the command stopped with: {headline}")),
            None if ran_on_simulator => error.reason("its kernels ran on the simulator"),
            None if document["library"].is_object() => {
                error.hint("a build's report.json goes to `--builds`")
            }
            None => error,
        })
    }

    /// Every result passes through here, whether a user or a build recorded it.
    pub(crate) fn new(catalog: &Catalog, result: &HardwareResult) -> Result<Self> {
        let HardwareResult { sha256, target, device, driver, runtime, passed, failure, .. } =
            result;
        let target = catalog.targets().parse_one(target)?;
        let refuse = |why: &str| Err(Error::bad_input(format!("the result for {target} {why}")));
        if target.processor().is_generic() {
            return refuse("names no one GPU");
        }
        if [device, driver, runtime].iter().any(|name| name.trim().is_empty()) {
            return refuse("lacks its device, driver or runtime");
        }
        if [device, driver, runtime].iter().any(|name| name.chars().count() > MAX_NAME) {
            return refuse(&format!("has a name of more than {MAX_NAME} characters"));
        }
        // Only the simulator counts instructions.
        if is_simulated(device) || passed.as_ref().is_some_and(|smoke| smoke.instructions != 0) {
            return refuse("is from the simulator, and does not count as hardware");
        }
        let outcome = match (passed, failure) {
            (None, Some(failure)) => failure.clone(),
            (Some(smoke), None) if (1..=smoke.kernels).contains(&smoke.kernels_run) => {
                agreement(smoke)
            }
            (Some(_), None) => return refuse("ran no kernel, or more than there are"),
            _ => return refuse("must have one of `passed` and `failure`"),
        };
        Ok(Self {
            gpu: target.processor().name.clone(),
            sha256: input::digest(sha256)?,
            device: device.trim().to_owned(),
            driver: driver.trim().to_owned(),
            runtime: runtime.trim().to_owned(),
            passed: passed.is_some(),
            kernels_run: passed.as_ref().map_or(0, |smoke| smoke.kernels_run),
            outcome,
        })
    }

    pub(crate) fn key(&self) -> [&str; 5] {
        [&self.gpu, &self.sha256, &self.device, &self.driver, &self.runtime]
    }

    /// Keeps one for each key, whatever their order: a failure, or else the fullest run.
    pub(crate) fn merge(runs: &mut Vec<Self>) {
        runs.sort_by(|a, b| {
            let by_key = a.key().cmp(&b.key()).then(a.passed.cmp(&b.passed));
            by_key.then(b.kernels_run.cmp(&a.kernels_run)).then(a.cmp(b))
        });
        runs.dedup_by(|later, first| later.key() == first.key());
    }

    pub(crate) fn is_of(&self, library: &Library) -> bool {
        self.gpu == library.gpu && self.sha256 == library.sha256
    }

    pub(crate) fn short_digest(&self) -> String {
        self.sha256.chars().take(12).collect()
    }
}

pub(crate) fn agreement(SmokeResult { kernels_run, kernels, cases, .. }: &SmokeResult) -> String {
    format!("{kernels_run} of {kernels} kernels agree with the CPU in {cases} cases")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(driver: &str, passed: bool, kernels_run: usize) -> Run {
        Run {
            gpu: "gfx1100".into(),
            sha256: "0".repeat(64),
            device: "Radeon".into(),
            driver: driver.into(),
            runtime: "6.4.0".into(),
            passed,
            kernels_run,
            outcome: String::new(),
        }
    }

    #[test]
    fn a_failure_outweighs_a_pass_and_a_fuller_run_a_smaller_one() {
        let mut runs =
            vec![run("a", true, 9), run("b", true, 1), run("a", false, 0), run("b", true, 5)];
        for _ in 0..runs.len() {
            runs.rotate_left(1);
            let mut merged = runs.clone();
            Run::merge(&mut merged);
            assert_eq!(merged, [run("a", false, 0), run("b", true, 5)]);
        }
    }
}
