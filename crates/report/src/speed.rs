//! Speeds beside those of AMD's kernels: timed by a GPU's owner, or predicted by the model.

use std::collections::BTreeMap;

use rocsmith_catalog::Catalog;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::ProblemType;
use rocsmith_kernel_check::{PLAUSIBLE_MICROSECONDS, geometric_mean};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::hardware::{MAX_NAME, is_simulated};
use crate::input;

/// One set of types, in one run of `bench --against distro`.
#[derive(Debug, Clone, PartialEq, PartialOrd, Serialize, Deserialize)]
pub(crate) struct Speed {
    pub gpu: String,
    pub device: String,
    /// The stack that gave the compiler and AMD's kernels. The first release did not record it.
    pub stack: Option<String>,
    /// Such as `HHS_BH`.
    pub types: String,
    pub cases: usize,
    /// Of our speed over AMD's.
    pub geometric_mean: f64,
    pub worst: f64,
    /// `predicted` or `extrapolated`. A speed that was timed has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prediction: Option<String>,
}

#[derive(Deserialize)]
struct Bench {
    target: String,
    evidence: String,
    gpu: Option<String>,
    /// The product that the model predicts for.
    device: Option<String>,
    stack: Option<String>,
    #[serde(default)]
    distro_kernels: bool,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    problem_type: String,
    ours: Side,
    theirs: Option<Side>,
}

#[derive(Deserialize)]
struct Side {
    microseconds: Option<f64>,
    predicted_us: Option<f64>,
}

impl Speed {
    /// Whether `document` is from `bench`.
    pub(crate) fn is_in(document: &Value) -> bool {
        document["cases"].is_array()
    }

    /// Those in the output of `bench --json`.
    pub(crate) fn all(catalog: &Catalog, document: Value) -> Result<Vec<Self>> {
        let Bench { target, evidence, gpu, device, stack, distro_kernels, cases } =
            input::convert(document)?;
        let target = catalog.targets().parse_one(&target)?;
        let is_predicted = ["predicted", "extrapolated"].contains(&evidence.as_str());
        let device = if is_predicted { device } else { gpu };
        let device = device.unwrap_or_default().trim().to_owned();
        if !is_predicted && (evidence != "hardware" || is_simulated(&device)) {
            return Err(Error::bad_input("its times are not from a GPU, nor from the model"));
        }
        let is_too_long = |name: &String| name.chars().count() > MAX_NAME;
        if device.is_empty() || is_too_long(&device) || stack.as_ref().is_some_and(is_too_long) {
            return Err(Error::bad_input(format!(
                "its device and stack need names of 1 to {MAX_NAME} characters"
            )));
        }
        if distro_kernels || cases.is_empty() {
            return Err(Error::bad_input("it has no times of rocsmith's kernels"));
        }
        let mut by_types = BTreeMap::<String, Vec<f64>>::new();
        let known = BTreeMap::from_iter(
            ProblemType::all().into_iter().map(|problem| (problem.to_string(), problem.types)),
        );
        for case in &cases {
            let types = known.get(&case.problem_type);
            let types = types.ok_or_else(|| {
                Error::bad_input(format!("`{}` is no problem type", case.problem_type))
            })?;
            // The model says so where it cannot time a kernel.
            if !is_predicted || case.is_predicted() {
                by_types.entry(types.to_string()).or_default().push(case.ratio(is_predicted)?);
            }
        }
        let speed = |(types, ratios): (String, Vec<f64>)| Self {
            gpu: target.processor().name.clone(),
            device: device.clone(),
            stack: stack.clone(),
            types,
            cases: ratios.len(),
            geometric_mean: geometric_mean(&ratios),
            worst: ratios.into_iter().fold(f64::INFINITY, f64::min),
            prediction: is_predicted.then(|| evidence.clone()),
        };
        Ok(by_types.into_iter().map(speed).collect())
    }

    /// Sorts `speeds`, and drops those that were given twice.
    pub(crate) fn merge(speeds: &mut Vec<Self>) {
        speeds.sort_by(|left, right| left.partial_cmp(right).expect("every ratio is finite"));
        speeds.dedup();
    }
}

impl Case {
    fn is_predicted(&self) -> bool {
        [Some(&self.ours), self.theirs.as_ref()]
            .iter()
            .flatten()
            .all(|side| side.predicted_us.is_some())
    }

    /// Our speed over AMD's.
    fn ratio(&self, is_predicted: bool) -> Result<f64> {
        let Some(theirs) = &self.theirs else {
            return Err(Error::bad_input("it has no times of AMD's kernels, to compare ours with"));
        };
        let time = |side: &Side| {
            let time = if is_predicted { side.predicted_us } else { side.microseconds };
            let plausible = time.filter(|time| PLAUSIBLE_MICROSECONDS.contains(time));
            plausible.ok_or_else(|| {
                Error::bad_input(format!("a case of {} has no plausible time", self.problem_type))
            })
        };
        Ok(time(theirs)? / time(&self.ours)?)
    }
}

#[cfg(test)]
mod tests {
    use rocsmith_catalog::Files;
    use serde_json::json;

    use super::*;

    fn read(change: impl FnOnce(&mut Value)) -> Result<Vec<Speed>> {
        let manifest = include_bytes!("../../../manifests/targets.toml");
        let catalog =
            Catalog::load(&Files::from([("manifests/targets.toml".into(), manifest.into())]))
                .unwrap();
        let case = |problem: &str, ours: f64, theirs: f64| json!({ "problem_type": problem, "ours": { "microseconds": ours }, "theirs": { "microseconds": theirs } });
        let mut document = json!({
            "target": "gfx1100", "evidence": "hardware", "gpu": "Radeon", "stack": "forky",
            "cases": [case("Cijk_Ailk_Bljk_SB", 1.0, 8.0), case("Cijk_Alik_Bljk_SB", 2.0, 1.0), case("Cijk_Ailk_Bljk_DB", 1.0, 1.0)],
        });
        change(&mut document);
        Speed::all(&catalog, document)
    }

    #[test]
    fn each_set_of_types_gets_its_mean_and_its_worst_case() {
        let speeds = read(|_| {}).unwrap();
        let Speed { types, cases, geometric_mean, worst, .. } = &speeds[1];
        assert_eq!((speeds.len(), types.as_str(), *cases, *worst), (2, "SB", 2, 0.5));
        assert!((geometric_mean - 2.0).abs() < 1e-9);
    }

    #[test]
    fn what_is_no_comparison_on_a_gpu_is_refused() {
        for (pointer, value, cause) in [
            ("/evidence", json!("simulated"), "not from a GPU"),
            ("/gpu", json!("gfx1100 (simulated)"), "not from a GPU"),
            ("/gpu", json!(" "), "need names"),
            ("/cases/0/theirs", Value::Null, "no times of AMD's"),
            ("/cases/0/ours/microseconds", json!(0.0), "no plausible time"),
            ("/cases/0/problem_type", json!("<b>"), "no problem type"),
            ("/cases", json!([]), "no times of rocsmith's"),
        ] {
            let error =
                read(|document| *document.pointer_mut(pointer).unwrap() = value).unwrap_err();
            assert!(error.exit_code() == 2 && error.headline().contains(cause), "{error}");
        }
    }
}
