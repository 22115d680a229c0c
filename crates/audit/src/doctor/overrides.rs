//! `HSA_OVERRIDE_GFX_VERSION`, which has ROCm take a GPU for another.

use rocsmith_catalog::Catalog;
use rocsmith_kernel_check::HostGpu;

use super::Problem;

/// As in `10.3.0` for gfx1030, and `9.0.10` for gfx90a.
pub(crate) fn override_value(processor: &str) -> String {
    let mut digits = processor.trim_start_matches("gfx").chars();
    let [stepping, minor] =
        [(); 2].map(|()| digits.next_back().and_then(|it| it.to_digit(16)).unwrap_or(0));
    format!("{}.{minor}.{stepping}", digits.as_str())
}

/// An override that is set for a GPU.
pub(super) struct Override {
    /// What ROCm takes the GPU for, if that can work.
    pub taken_for: Option<String>,
    pub problem: Option<Problem>,
}

pub(super) fn check(catalog: &Catalog, gpu: &HostGpu) -> Option<Override> {
    let rocsmith_kernel_check::Override { variable, value, processor: other } =
        gpu.overridden.clone()?;
    let (own, unset) = (&gpu.processor, format!("unset {variable}"));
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
        Some((other, Some(a), Some(b))) if a.architecture != b.architecture => {
            let message = takes(other) + ", which has another instruction set";
            Some(Problem::fault("bad-override", message, unset))
        }
        Some((other, own_facts, _)) => {
            let is_same = own_facts.is_some_and(|it| it.runs_code_of.as_ref() == Some(other));
            let doubt = if is_same { "" } else { ", and they are not known to run the same code" };
            let message = format!("{}. That is unofficial{doubt}", takes(other));
            Some(Problem::warning(
                "unofficial-override",
                message,
                format!("rocsmith build --target {own} && {unset}"),
            ))
        }
    };
    let taken_for = other.filter(|_| !problem.as_ref().is_some_and(|it| it.is_fault));
    Some(Override { taken_for, problem })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_gives_the_value_that_stands_for_it() {
        for (name, value) in [("gfx1030", "10.3.0"), ("gfx90a", "9.0.10"), ("gfx1151", "11.5.1")] {
            assert_eq!(override_value(name), value);
        }
    }
}
