//! `HSA_OVERRIDE_GFX_VERSION`, which has ROCm take a GPU for another.

use rocsmith_catalog::Catalog;
use rocsmith_kernel_check::HostGpu;

use super::problem::Problem;

/// An override that is set for a GPU.
pub(super) struct Override {
    /// What ROCm takes the GPU for, if that can work.
    pub taken_for: Option<String>,
    pub problem: Option<Problem>,
}

pub(super) fn check(catalog: &Catalog, gpu: &HostGpu) -> Option<Override> {
    let rocsmith_kernel_check::Override { variable, value, processor: other } =
        gpu.overridden.clone()?;
    let own = &gpu.processor;
    let unset = format!("unset {variable}");
    let known = |name: &str| catalog.targets().processor(name);
    let takes = |other| format!("{variable}={value} has ROCm take {own} for {other}");
    let problem = match other.as_ref().map(|other| (other, known(own), known(other))) {
        None => {
            let message = format!(
                "{variable} is {value:?}, and ROCm starts only with three numbers, like 10.3.0"
            );
            Some(Problem::fault("bad-override", message, unset))
        }
        Some((other, ..)) if other == own => None,
        Some((other, _, None)) => {
            Some(Problem::fault("bad-override", takes(other) + ", which is no known GPU", unset))
        }
        Some((other, Some(real), Some(claimed))) if real.architecture != claimed.architecture => {
            let message = takes(other) + ", which has another instruction set";
            Some(Problem::fault("bad-override", message, unset))
        }
        Some((other, own_facts, _)) => {
            let is_same = own_facts.is_some_and(|facts| facts.runs_code_of.as_ref() == Some(other));
            let doubt = if is_same { "" } else { ", and they are not known to run the same code" };
            let message = format!("{}. That is unofficial{doubt}", takes(other));
            Some(Problem::warning(
                "unofficial-override",
                message,
                format!("rocsmith build --target {own} && {unset}"),
            ))
        }
    };
    let is_fault = problem.as_ref().is_some_and(|problem| problem.is_fault);
    let taken_for = if is_fault { None } else { other };
    Some(Override { taken_for, problem })
}
