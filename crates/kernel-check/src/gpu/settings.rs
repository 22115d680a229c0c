//! The environment variables that steer ROCm's runtimes: ROCr, and HIP on top of it.

use std::collections::BTreeMap;

const PREFIXES: [&str; 5] = ["HIP_", "HSA_", "HSAKMT_", "ROC_", "ROCR_"];
/// These go by whole names, as other programs' variables have their prefixes too.
const NAMES: [&str; 7] = [
    "AMD_DIRECT_DISPATCH",
    "AMD_LOG_LEVEL",
    "AMD_SERIALIZE_COPY",
    "AMD_SERIALIZE_KERNEL",
    "CUDA_VISIBLE_DEVICES",
    "GPU_ENABLE_WGP_MODE",
    "GPU_MAX_HW_QUEUES",
];

pub(super) const ROCR_DEVICES: &str = "ROCR_VISIBLE_DEVICES";
pub(super) const HIP_DEVICES: &str = "HIP_VISIBLE_DEVICES";
/// Has the runtime take every GPU for another processor. With `_N` added, it is for one node.
pub const OVERRIDE_VARIABLE: &str = "HSA_OVERRIDE_GFX_VERSION";

/// The variables of an environment that steer the runtimes.
#[derive(Debug, Clone, Default)]
pub struct RuntimeSettings(BTreeMap<String, String>);

impl RuntimeSettings {
    /// Picks them out of `environment`. Of two with one name, the later counts.
    pub fn new(environment: impl IntoIterator<Item = (String, String)>) -> Self {
        Self(environment.into_iter().filter(|(name, _)| Self::includes(name)).collect())
    }

    /// Whether the variable `name` is one of them.
    pub fn includes(name: &str) -> bool {
        NAMES.contains(&name) || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    }

    /// Their values, by name.
    pub fn variables(&self) -> &BTreeMap<String, String> {
        &self.0
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// The runtime takes any value but 0 and 1 for none.
    pub(super) fn switch(&self, name: &str) -> Option<bool> {
        match self.get(name)? {
            "0" => Some(false),
            "1" => Some(true),
            _ => None,
        }
    }

    /// The override for the runtime's node `node`. The variable for one node wins over that for all.
    pub(super) fn override_for(&self, node: usize) -> Option<Override> {
        let names = [format!("{OVERRIDE_VARIABLE}_{node}"), OVERRIDE_VARIABLE.to_owned()];
        let variable = names.into_iter().find(|name| self.0.contains_key(name))?;
        let value = self.0[&variable].clone();
        Some(Override { processor: processor_of(&value), variable, value })
    }

    /// The variable with which HIP chooses among the GPUs that ROCr shows it. An empty one is unset.
    pub(super) fn hip_devices_variable(&self) -> Option<&'static str> {
        let is_set = |name: &&str| self.get(name).is_some_and(|list| !list.is_empty());
        [HIP_DEVICES, "CUDA_VISIBLE_DEVICES"].into_iter().find(is_set)
    }

    /// The positions in `unique_ids` of the GPUs that ROCr shows, in its order. Its list ends at the
    /// first entry that is wrong, ambiguous or repeated.
    pub(super) fn shown_by_rocr(&self, unique_ids: &[Option<u64>]) -> Vec<usize> {
        let Some(list) = self.get(ROCR_DEVICES) else { return (0..unique_ids.len()).collect() };
        let mut shown = Vec::new();
        for entry in list.to_ascii_lowercase().split(',').map(str::trim) {
            let position = match entry.strip_prefix("gpu-") {
                Some(start) => match with_unique_id(unique_ids, start)[..] {
                    [only] if !start.is_empty() => Some(only),
                    _ => None,
                },
                None => entry.parse().ok(),
            };
            match position {
                Some(position) if position < unique_ids.len() && !shown.contains(&position) => {
                    shown.push(position);
                }
                _ => break,
            }
        }
        shown
    }

    /// The same for HIP, given the GPUs that ROCr shows. It passes over a repeated entry, takes the
    /// first of the GPUs that an entry could mean, and allows no space and no leading zero.
    pub(super) fn shown_by_hip(&self, unique_ids: &[Option<u64>]) -> Vec<usize> {
        let Some(list) = self.hip_devices_variable().and_then(|name| self.get(name)) else {
            return (0..unique_ids.len()).collect();
        };
        let mut shown = Vec::new();
        for entry in list.split(',') {
            let position = match entry.strip_prefix("GPU-") {
                Some(start) => with_unique_id(unique_ids, start).first().copied(),
                None => (0..unique_ids.len()).find(|position| position.to_string() == entry),
            };
            let Some(position) = position else { break };
            if !shown.contains(&position) {
                shown.push(position);
            }
        }
        shown
    }
}

/// The positions of the IDs that start so, when written as 16 hexadecimal digits.
fn with_unique_id(unique_ids: &[Option<u64>], start: &str) -> Vec<usize> {
    let starts_so = |id: u64| format!("{id:016x}").starts_with(start);
    (0..unique_ids.len()).filter(|&position| unique_ids[position].is_some_and(starts_so)).collect()
}

/// A setting of [`OVERRIDE_VARIABLE`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Override {
    /// The variable's whole name.
    pub variable: String,
    /// As in `10.3.0`.
    pub value: String,
    /// The processor that the value names, unless it is malformed.
    pub processor: Option<String>,
}

fn processor_of(value: &str) -> Option<String> {
    let numbers: Result<Vec<u8>, _> = value.trim_start().split('.').map(str::parse).collect();
    let [major, minor @ 0..16, stepping @ 0..16] = numbers.ok()?[..] else { return None };
    Some(format!("gfx{major}{minor:x}{stepping:x}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(name: &str, value: &str) -> RuntimeSettings {
        RuntimeSettings::new([(name.to_owned(), value.to_owned())])
    }

    #[test]
    fn an_override_is_three_numbers() {
        for (name, value) in [("gfx1030", "10.3.0"), ("gfx90a", "9.0.10"), ("gfx1151", "11.5.1")] {
            assert_eq!(processor_of(value).as_deref(), Some(name));
        }
        for value in ["", "10.3", "gfx1030", "10.3.0.1", "9.0.a", "\"10.3.0\"", "1.0.48"] {
            assert_eq!(processor_of(value), None, "{value}");
        }
    }

    #[test]
    fn rocr_and_hip_each_read_a_list_of_devices_in_their_own_way() {
        let unique_ids = [Some(0xab10 << 48), Some(0xab20 << 48), None];
        for (list, by_rocr, by_hip) in [
            ("2,0", &[2, 0][..], &[2, 0][..]),
            ("", &[], &[0, 1, 2]),
            ("-1", &[], &[]),
            ("1,3,0", &[1], &[1]),
            ("1,1,0", &[1], &[1, 0]),
            ("0, 1", &[0, 1], &[0]),
            ("GPU-ab2,2", &[1, 2], &[1, 2]),
            ("GPU-AB2", &[1], &[]),
            ("GPU-ab", &[], &[0]),
        ] {
            assert_eq!(settings(ROCR_DEVICES, list).shown_by_rocr(&unique_ids), by_rocr, "{list}");
            for name in [HIP_DEVICES, "CUDA_VISIBLE_DEVICES"] {
                assert_eq!(settings(name, list).shown_by_hip(&unique_ids), by_hip, "{list}");
            }
        }
    }

    #[test]
    fn other_programs_variables_are_left_out() {
        for (name, count) in [("HSA_XNACK", 1), ("AMD_LOG_LEVEL", 1), ("GPU_CLOUD_TOKEN", 0)] {
            assert_eq!(settings(name, "1").variables().len(), count, "{name}");
        }
    }
}
