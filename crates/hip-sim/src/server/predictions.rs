//! Adds up the predicted times of a kernel's launches.

use std::collections::BTreeMap;

use rocsmith_diagnostic::Error;
use rocsmith_sim::{Device, Launch, Module};
use rocsmith_timing::{Bound, Estimate, Grounds, Model, Profile, Sampling};

/// The time of one launch, or why it has none.
pub(super) type Prediction = Result<Estimate, String>;

/// What the timing model says of all the launches of one kernel.
#[derive(Debug, Clone, Default)]
pub struct KernelTimes {
    /// How many launches have a time.
    pub timed: u64,
    /// How many have none.
    pub not_timed: u64,
    /// Why the first of those has none.
    pub reason: Option<String>,
    /// What the times rest on, without repeats.
    pub grounds: Vec<Grounds>,
    microseconds_by_bound: BTreeMap<Bound, f64>,
}

/// Predicts a launch from the memory that it is about to see. An earlier launch with the same
/// arguments says nothing of this one, as the host can write that memory without the server's knowledge.
pub(super) fn predict(
    model: &Model,
    device: &Device,
    module: &Module,
    kernel: &str,
    launch: &Launch<'_>,
) -> Prediction {
    match Profile::record(&model.gpu, device, module, kernel, launch, Sampling::Spread) {
        Ok(profile) => Ok(model.estimate(&[profile])),
        Err(fault) => {
            let error = Error::from(fault);
            Err(format!("{}: {}", error.headline(), error.reasons().join("; ")))
        }
    }
}

impl KernelTimes {
    pub(super) fn add(&mut self, prediction: Prediction) {
        match prediction {
            Ok(Estimate { predicted_us, bound, grounds }) => {
                self.timed += 1;
                *self.microseconds_by_bound.entry(bound).or_default() += predicted_us;
                if !self.grounds.contains(&grounds) {
                    self.grounds.push(grounds);
                }
            }
            Err(reason) => {
                self.not_timed += 1;
                self.reason.get_or_insert(reason);
            }
        }
    }

    /// The sum over the launches that have a time.
    pub fn microseconds(&self) -> f64 {
        self.microseconds_by_bound.values().sum()
    }

    /// What bounds the largest part of that time. It is `None` if no launch has a time.
    pub fn bound(&self) -> Option<Bound> {
        let longest =
            self.microseconds_by_bound.iter().max_by(|left, right| left.1.total_cmp(right.1));
        longest.map(|(bound, _)| *bound)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_long_launch_outweighs_many_short_ones() {
        let grounds = Grounds {
            speed_evidence: "predicted",
            not_covered: None,
            model_error: None,
            model_error_on: None,
        };
        let mut times = KernelTimes::default();
        times.add(Err("first".to_owned()));
        assert_eq!(times.bound(), None);
        for (predicted_us, bound) in
            [(5.0, Bound::Launch), (90.0, Bound::Lds), (5.0, Bound::Launch)]
        {
            times.add(Ok(Estimate { predicted_us, bound, grounds: grounds.clone() }));
        }
        times.add(Err("second".to_owned()));
        assert_eq!((times.microseconds(), times.bound()), (100.0, Some(Bound::Lds)));
        assert_eq!((times.timed, times.not_timed, times.grounds.len()), (3, 2, 1));
        assert_eq!(times.reason.as_deref(), Some("first"));
    }
}
