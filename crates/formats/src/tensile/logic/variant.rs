//! What a logic file's table is for, beyond its processor and problem type.

use std::cmp::Reverse;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::tensile::problem::Alternate;
use crate::tensile::yaml::{LineError, Node};

/// What the speeds in a size table measure.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Metric {
    /// The speed of the whole GPU.
    #[default]
    DeviceEfficiency,
    /// The speed for each CU that the kernel occupies. rocBLAS uses such a table on request.
    #[serde(rename = "CUEfficiency")]
    CuEfficiency,
}

/// As logic files spell it.
impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::DeviceEfficiency => "DeviceEfficiency",
            Self::CuEfficiency => "CUEfficiency",
        })
    }
}

/// The devices and calls that a size table is for. The default is for all of them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Variant {
    /// Only devices that report this many CUs.
    pub compute_units: Option<u32>,
    /// Only devices that are, or are not, built into a CPU.
    pub apu: Option<bool>,
    /// What was ranked.
    pub metric: Metric,
    /// Whether a row is for its own size alone. Otherwise a size gets the nearest row.
    pub exact: bool,
    /// Only calls that ask for this way of multiplying f16.
    pub alternate: Alternate,
}

impl Variant {
    /// rocBLAS tries variants in the order of this key: the most specific first.
    pub fn precedence(&self) -> impl Ord + use<> {
        Reverse((self.alternate, self.compute_units, self.apu, self.metric, self.exact))
    }

    /// `what`, and after it the variant in brackets unless that is the general one.
    pub fn qualify(&self, what: impl fmt::Display) -> String {
        if *self == Self::default() { what.to_string() } else { format!("{what} ({self})") }
    }

    /// Reads a file's third part, and the parts after its size table.
    pub(super) fn from_yaml(processor: &Node, trailer: &[Node]) -> Result<Self, LineError> {
        let mut variant = Self::default();
        for (name, value) in processor.fields().unwrap_or_default() {
            match name.as_str() {
                "Architecture" => {}
                _ if value.is_null() => {}
                "CUCount" => variant.compute_units = Some(value.count()?),
                "IsAPU" => variant.apu = Some(value.switch()?),
                _ => return Err(value.error(format!("a GPU cannot be selected by `{name}`"))),
            }
        }
        // Old files have a table of size ranges first, which AMD's own tools leave out too.
        for (place, part) in trailer.iter().enumerate().skip(1).filter(|(_, part)| !part.is_off()) {
            match (place, part.text().unwrap_or_default()) {
                (1, _) => return Err(part.error(super::problem_type::TWO_TIER)),
                // hipBLASLt's files have their distance one part earlier.
                (2, "DeviceEfficiency") | (3, "GridBased") | (4, "Euclidean") => {}
                (2, "CUEfficiency") => variant.metric = Metric::CuEfficiency,
                (2, _) => return Err(part.expected("`DeviceEfficiency` or `CUEfficiency`")),
                (3 | 4, "Equality") => variant.exact = true,
                (3, "Fp16AltImpl") => variant.alternate = Alternate::Truncate,
                (3, _) => {
                    return Err(part.expected("`Fp16AltImpl`, `GridBased`, `Equality` or `null`"));
                }
                (4, _) => return Err(part.expected("the distance `Euclidean` or `Equality`")),
                (5, "Fp16AltImplRound") => variant.alternate = Alternate::Round,
                (5, _) => return Err(part.expected("`Fp16AltImplRound` or `null`")),
                _ => return Err(part.expected("the end of the file")),
            }
        }
        Ok(variant)
    }
}

/// As in `104 CUs, exact sizes`, or `general`.
impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = self.compute_units.map(|count| format!("{count} CUs"));
        let parts = [
            units.as_deref(),
            self.apu.map(|apu| if apu { "APU" } else { "not an APU" }),
            (self.metric == Metric::CuEfficiency).then_some("CU efficiency"),
            self.exact.then_some("exact sizes"),
            match self.alternate {
                Alternate::Off => None,
                Alternate::Truncate => Some("fp16_alt_impl"),
                Alternate::Round => Some("fp16_alt_impl_rnz"),
            },
        ];
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        f.pad(&if parts.is_empty() { "general".to_owned() } else { parts.join(", ") })
    }
}
