//! Tells the size tables that were measured on a GPU from copies and placeholders.
//!
//! No logic file says where its speeds come from. AMD often starts a new GPU's files by copying an
//! earlier GPU's, speeds included, or with rows whose speed is zero. Two GPUs do not time a size
//! alike to the last digit except by chance, so the speeds give a copy away:
//!
//! - A row is *timed* if its speed is above zero. A table with no such row is a placeholder.
//! - A timed row is *copied* if a table that comes earlier has the same speed for the same size,
//!   types and transposes. A table is a copy if more than half of its timed rows are.
//! - Of two tables, that of the lower gfx number comes earlier, as a GPU can only take over from
//!   one that was there before it. For one processor, a table for all of its devices comes before
//!   one for some of them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use rocsmith_engine::Digest;
use rocsmith_formats::tensile::SpeedTable;
use serde::{Deserialize, Serialize};

/// How many hexadecimal digits of a digest make a table's fingerprint.
const FINGERPRINT_DIGITS: usize = 12;

/// What a size table's choice of kernels rests on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// AMD timed it on this processor.
    Measured,
    /// It is rocsmith's own, chosen by the timing model and not timed on a GPU.
    Predicted,
    /// AMD's file for this processor repeats the timings of another.
    Copied,
    /// It is AMD's for a relative, since this processor has none.
    Borrowed,
    /// None of its rows was timed.
    Placeholder,
    /// A user supplied it.
    User,
    /// It has speeds, and nothing shows where they are from.
    #[default]
    Unknown,
    /// It is AMD's fallback, which is for any GPU.
    Default,
}

impl Basis {
    /// Every one, in the order in which summaries list them.
    pub const ALL: [Self; 8] = [
        Self::Measured,
        Self::Predicted,
        Self::Copied,
        Self::Borrowed,
        Self::Placeholder,
        Self::User,
        Self::Unknown,
        Self::Default,
    ];
}

/// As in JSON.
impl fmt::Display for Basis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Measured => "measured",
            Self::Predicted => "predicted",
            Self::Copied => "copied",
            Self::Borrowed => "borrowed",
            Self::Placeholder => "placeholder",
            Self::User => "user",
            Self::Unknown => "unknown",
            Self::Default => "default",
        })
    }
}

/// A table's basis, and the GPU that its timings are from.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Assessment {
    /// What the table rests on.
    pub basis: Basis,
    /// The processor, if the table is measured, copied or borrowed.
    pub measured_on: Option<String>,
}

impl Assessment {
    /// The assessment of a table that names no GPU as the source of its timings.
    pub fn of(basis: Basis) -> Self {
        Self { basis, measured_on: None }
    }

    /// The assessment of this table when a related GPU uses it. A placeholder stays one.
    #[must_use]
    pub fn borrowed(self) -> Self {
        match self.basis {
            Basis::Measured | Basis::Copied | Basis::Unknown => {
                Self { basis: Basis::Borrowed, ..self }
            }
            _ => self,
        }
    }

    /// As in `measured on gfx1100 in 32, the default in 68 of 100 problem types`, given that of
    /// each problem type.
    pub fn summarise<'a>(all: impl IntoIterator<Item = &'a Self>) -> String {
        let mut counts = BTreeMap::<_, usize>::new();
        for assessment in all {
            *counts.entry(assessment).or_default() += 1;
        }
        let parts = Vec::from_iter(counts.iter().map(|(kind, count)| format!("{kind} in {count}")));
        format!("{} of {} problem types", parts.join(", "), counts.values().sum::<usize>())
    }
}

/// Completes "the tuning is".
impl fmt::Display for Assessment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gpu = self.measured_on.as_deref().unwrap_or("another GPU");
        match self.basis {
            Basis::Measured => write!(f, "measured on {gpu}"),
            Basis::Predicted => f.write_str("rocsmith's (predicted, not timed)"),
            Basis::Copied => write!(f, "copied from {gpu}"),
            Basis::Borrowed => write!(f, "borrowed from {gpu}"),
            Basis::Placeholder => f.write_str("a placeholder"),
            Basis::User => f.write_str("yours"),
            Basis::Unknown => f.write_str("of unknown origin"),
            Basis::Default => f.write_str("the default"),
        }
    }
}

/// M, N and K, and the bits of the speed.
type Timing = ([u32; 3], u64);

fn timings(table: &SpeedTable) -> impl Iterator<Item = Timing> {
    let timed = table.rows.iter().filter(|(_, speed)| speed.is_finite() && *speed > 0.0);
    timed.map(|(size, speed)| (*size, speed.to_bits()))
}

/// The same for all tables with the same timings, whatever their order and their solutions. So a
/// logic file and the library that is compiled from it have one. `None` for a placeholder.
pub fn fingerprint(table: &SpeedTable) -> Option<String> {
    let mut bytes = Vec::new();
    for (size, speed) in BTreeSet::from_iter(timings(table)) {
        bytes.extend(size.into_iter().flat_map(u32::to_le_bytes));
        bytes.extend(speed.to_le_bytes());
    }
    (!bytes.is_empty()).then(|| Digest::of(&bytes).hex()[..FINGERPRINT_DIGITS].to_owned())
}

/// Sorts the tables that come earlier first. A longer gfx number is a higher one.
fn chronological_key(table: &SpeedTable) -> (usize, Option<&str>, bool, bool) {
    let processor = table.processor.as_deref();
    let variant = table.variant;
    (
        processor.map_or(0, str::len),
        processor,
        variant.compute_units.is_some(),
        variant.apu.is_some(),
    )
}

/// Compares `tables` with each other by the rule above, and gives the result for each in turn.
pub fn assess(tables: &[SpeedTable]) -> Vec<Assessment> {
    let mut results = vec![Assessment::of(Basis::Default); tables.len()];
    let mut order =
        Vec::from_iter((0..tables.len()).filter(|&position| tables[position].processor.is_some()));
    order.sort_by_key(|&position| chronological_key(&tables[position]));
    // For each set of types and transposes, the earliest table that has each timing.
    let mut originals = BTreeMap::<_, BTreeMap<Timing, &SpeedTable>>::new();
    for position in order {
        let table = &tables[position];
        let originals = originals.entry((table.problem.types, table.problem.ops)).or_default();
        let mut timed = 0;
        let mut copied_from = BTreeMap::<_, usize>::new();
        for timing in timings(table) {
            timed += 1;
            let original = *originals.entry(timing).or_insert(table);
            if chronological_key(original) < chronological_key(table) {
                *copied_from.entry(&original.processor).or_default() += 1;
            }
        }
        let copied: usize = copied_from.values().sum();
        let main_source = copied_from.into_iter().min_by_key(|&(_, rows)| Reverse(rows));
        results[position] = match main_source {
            _ if timed == 0 => Assessment::of(Basis::Placeholder),
            Some((source, _)) if 2 * copied > timed => {
                Assessment { basis: Basis::Copied, measured_on: source.clone() }
            }
            _ => Assessment { basis: Basis::Measured, measured_on: table.processor.clone() },
        };
    }
    results
}

#[cfg(test)]
mod tests {
    use rocsmith_formats::tensile::{ProblemType, Variant};

    use super::*;

    /// Row `i` is for the size `i` cubed.
    fn table(processor: &str, speeds: &[f64]) -> SpeedTable {
        SpeedTable {
            processor: (processor != "fallback").then(|| processor.to_owned()),
            problem: ProblemType::all()[0],
            variant: Variant::default(),
            rows: (1..).map(|side| [side; 3]).zip(speeds.iter().copied()).collect(),
        }
    }

    /// The order in which the tables are given must not matter.
    #[track_caller]
    fn check(tables: &[SpeedTable], expected: &[&str]) {
        let words = |tables: &[_]| Vec::from_iter(assess(tables).iter().map(ToString::to_string));
        assert_eq!(words(tables), expected);
        let mut backwards = words(&Vec::from_iter(tables.iter().rev().cloned()));
        backwards.reverse();
        assert_eq!(backwards, expected);
    }

    #[test]
    fn the_lowest_gfx_number_has_the_original() {
        check(
            &["gfx1100", "gfx90a", "gfx908", "gfx1030"].map(|name| table(name, &[1.5, 2.5])),
            &[
                "copied from gfx908",
                "copied from gfx908",
                "measured on gfx908",
                "copied from gfx908",
            ],
        );
    }

    #[test]
    fn a_copy_repeats_more_than_half_of_its_timed_rows() {
        let original = table("gfx900", &[1.0, 2.0, 3.0, 4.0]);
        let half = table("gfx906", &[1.0, 2.0, 7.0, 8.0]);
        let most = table("gfx908", &[1.0, 2.0, 7.0, 9.0]);
        let all_that_are_timed = table("gfx90a", &[0.0, 0.0, 0.0, 8.0]);
        check(
            &[original, half, most, all_that_are_timed],
            &[
                "measured on gfx900",
                "measured on gfx906",
                "copied from gfx900",
                "copied from gfx906",
            ],
        );
    }

    #[test]
    fn a_table_with_no_speed_is_a_placeholder_and_a_fallback_is_nobodys_original() {
        let untimed = table("gfx1102", &[0.0, f64::INFINITY, f64::NAN]);
        check(
            &[
                table("gfx1101", &[0.0]),
                untimed,
                table("fallback", &[5.0]),
                table("gfx803", &[5.0]),
            ],
            &["a placeholder", "a placeholder", "the default", "measured on gfx803"],
        );
    }

    #[test]
    fn only_tables_of_other_devices_for_the_same_types_and_transposes_are_compared() {
        let own = table("gfx90a", &[1.0]);
        let pointer_batches = SpeedTable { problem: ProblemType::all()[1], ..own.clone() };
        let transposed = SpeedTable { problem: ProblemType::all()[2], ..table("gfx942", &[1.0]) };
        let mut smaller_device = own.clone();
        smaller_device.variant.compute_units = Some(104);
        check(
            &[own, pointer_batches, transposed, smaller_device],
            &[
                "measured on gfx90a",
                "measured on gfx90a",
                "measured on gfx942",
                "copied from gfx90a",
            ],
        );
    }

    #[test]
    fn a_fingerprint_is_of_the_timings_alone() {
        let original = table("gfx1030", &[1.0, 2.0]);
        let mut rearranged = table("gfx1100", &[1.0, 2.0, 0.0]);
        rearranged.rows.reverse();
        rearranged.rows.extend_from_within(..);
        assert_eq!(fingerprint(&original), fingerprint(&rearranged));
        assert_ne!(fingerprint(&original), fingerprint(&table("gfx1030", &[2.0, 1.0])));
        assert_eq!(fingerprint(&table("gfx1030", &[0.0])), None);
    }
}
