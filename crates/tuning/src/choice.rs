//! Which kernel a size gets, and why.

use std::collections::BTreeSet;

use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::Result;
use rocsmith_formats::tensile::{Alternate, Logic, Metric, Predicate, TunedSize, Variant};
use rocsmith_gemm::LogicFile;
use serde::Serialize;

use crate::size::{Conditions, Size};

/// How rocBLAS comes to a kernel for one call.
#[derive(Debug, Clone, Serialize)]
pub struct Choice {
    /// The call's GEMM.
    pub problem_type: String,
    /// The call's size.
    pub size: Size,
    /// The tables and solutions that came first and did not serve, each with why not.
    pub passed_over: Vec<String>,
    /// Nothing, if none of the files serves.
    #[serde(flatten)]
    pub chosen: Option<Chosen>,
}

/// The solution that serves a call.
#[derive(Debug, Clone, Serialize)]
pub struct Chosen {
    /// The name of its kernel.
    pub kernel: String,
    /// The logic file that has it.
    pub file: String,
    /// Where the solution starts.
    pub line: u32,
    /// Its position among the file's solutions.
    pub solution: usize,
    /// The size of the row that led to it.
    pub row: Size,
    /// From that size to the call's, in M, N and K.
    pub distance: f64,
    /// What that row records.
    pub speed: f64,
    /// Why that row was taken.
    pub why: String,
}

impl Choice {
    /// Searches `files`, which have one problem type, as rocBLAS does on a typical device of
    /// `target`. A lone file is taken to be for the device and the call, whatever its variant.
    pub fn new(
        files: &[&LogicFile],
        target: &TargetId,
        size: Size,
        conditions: Conditions,
    ) -> Result<Self> {
        let problem_type =
            files.first().map(|file| file.logic.problem.to_string()).unwrap_or_default();
        let mut choice = Self { problem_type, size, passed_over: Vec::new(), chosen: None };
        let mut files = files.to_vec();
        files.sort_by_key(|file| (file.logic.processor.is_none(), file.logic.variant.precedence()));
        let units = target.processor().multiprocessors();
        for file in &files {
            let variant = file.logic.variant;
            if files.len() == 1 || serves_plain_calls(variant, units) {
                choice.search(file, target, conditions)?;
            } else {
                choice.passed_over.push(format!("{} is only for: {variant}", file.name));
            }
            if choice.chosen.is_some() {
                break;
            }
        }
        Ok(choice)
    }

    /// Chooses from `file`, or records why nothing in it serves.
    fn search(
        &mut self,
        file: &LogicFile,
        target: &TargetId,
        conditions: Conditions,
    ) -> Result<()> {
        let LogicFile { name, logic, .. } = file;
        let size = self.size;
        let call = conditions.call(logic.problem, logic.variant.alternate, size);
        let rows = rows_tried(logic, size);
        if rows.is_empty() {
            self.passed_over.push(format!("{name} has no row for this size"));
        }
        let solutions = file.solutions(target)?;
        let mut unsuited = BTreeSet::new();
        for (position, row) in rows.iter().enumerate() {
            let solution = &solutions[row.tuning];
            let line = logic.tunings[row.tuning].line;
            let terms = solution.problem_predicate.terms();
            if let Some(failed) =
                terms.iter().find(|term| !term.holds(&call, &target.processor().name))
            {
                if unsuited.insert(&solution.name) {
                    let kernel = &solution.name;
                    let row = Size::of(row);
                    let needs = needs(failed);
                    self.passed_over.push(format!("{kernel}, of the row {row}, needs {needs}"));
                }
                continue;
            }
            let squared = row.distance_squared(size.sides());
            let ties = rows[position..]
                .iter()
                .filter(|other| other.distance_squared(size.sides()) == squared);
            let distance = (squared as f64).sqrt();
            let mut why = match (squared, unsuited.is_empty()) {
                (0, _) => "the table has a row with this M, N and K".to_owned(),
                (_, true) => {
                    format!("its row is the nearest in M, N and K, at a distance of {distance:.1}")
                }
                (_, false) => {
                    format!("its row is the nearest that suits, at a distance of {distance:.1}")
                }
            };
            if let count @ 2.. = ties.count() {
                why += &format!(", and it is the fastest of {count} that are as near");
            }
            self.chosen = Some(Chosen {
                kernel: solution.name.clone(),
                file: name.clone(),
                line,
                solution: row.tuning,
                row: Size::of(row),
                distance,
                speed: row.speed,
                why,
            });
            break;
        }
        Ok(())
    }
}

/// The rows that rocBLAS tries for `size`, in order. Of a table of exact sizes it tries only the
/// first row with that size, however fast a later one is.
fn rows_tried(logic: &Logic, size: Size) -> Vec<&TunedSize> {
    if logic.variant.exact {
        Vec::from_iter(logic.sizes.iter().find(|row| Size::of(row) == size))
    } else {
        size.nearest_first(&logic.sizes)
    }
}

/// Whether a call without flags reaches `variant` on a discrete GPU with so many CUs.
fn serves_plain_calls(variant: Variant, compute_units: u32) -> bool {
    is_for_device(variant, compute_units)
        && (variant.metric, variant.alternate) == (Metric::DeviceEfficiency, Alternate::Off)
}

/// Whether `variant` is for a discrete GPU with so many CUs.
pub(crate) fn is_for_device(variant: Variant, compute_units: u32) -> bool {
    variant.compute_units.is_none_or(|count| count == compute_units) && variant.apu != Some(true)
}

/// What a call lacks if `predicate` fails, in words that follow "needs".
fn needs(predicate: &Predicate) -> String {
    let size = |index: u32| ["M", "N", "the batch count"].get(index as usize).unwrap_or(&"K");
    match *predicate {
        Predicate::SizeMultiple { index, value } => {
            format!("{} to be a multiple of {value}", size(index))
        }
        Predicate::SizeEqual { index, value } => format!("{} to be {value}", size(index)),
        Predicate::SizeGreaterThan { index, value } => {
            format!("{} to be over {value}", size(index))
        }
        Predicate::SizeLessThan { index, value } => format!("{} to be under {value}", size(index)),
        Predicate::AlphaValue { .. } => "another alpha".into(),
        Predicate::BetaValue { .. } => "another beta".into(),
        Predicate::CEqualsD => "C to be D".into(),
        Predicate::BufferLoadOffsetLimitCheck { .. }
        | Predicate::BufferStoreOffsetLimitCheck { .. } => "offsets that fit in 32 bits".into(),
        _ => format!("{predicate:?}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    use crate::sample::{GENERAL, logic_file, target};

    #[test]
    fn an_exact_table_offers_its_first_row_and_a_general_one_its_fastest() {
        let speeds = |text: &str| {
            let logic = Logic::parse("x.yaml", text.as_bytes()).unwrap();
            let rows = rows_tried(&logic, "8x8x8".parse().unwrap());
            Vec::from_iter(rows.iter().map(|row| row.speed))
        };
        assert_eq!(speeds(GENERAL), [3.0, 2.0, 1.0]);
        assert_eq!(speeds(&format!("{GENERAL}- null\n- null\n- null\n- Equality\n")), [1.0]);
    }

    fn choose(files: &[&LogicFile], size: &str) -> Choice {
        Choice::new(files, &target("gfx1100"), size.parse().unwrap(), Conditions::default())
            .unwrap()
    }

    #[test]
    fn the_explanation_gives_the_row_its_distance_and_its_ties() {
        let file = logic_file("a.yaml", GENERAL);
        let Chosen { why, line, .. } = choose(&[&file], "8x8x8").chosen.unwrap();
        assert!(why.contains("has a row with this M, N and K"), "{why}");
        assert_eq!(line, 6);
        let why = choose(&[&file], "11x12x8").chosen.unwrap().why;
        assert!(why.contains("at a distance of 5.0") && why.contains("the fastest of 3"), "{why}");
    }

    #[test]
    fn a_solution_that_does_not_suit_is_passed_over_with_what_it_needs() {
        let text = GENERAL.replace("DepthU: 8", "DepthU: 8, AssertSummationElementMultiple: 4");
        let choice = choose(&[&logic_file("a.yaml", &text)], "8x8x9");
        assert!(choice.passed_over[0].ends_with("K to be a multiple of 4"), "{choice:?}");
        assert!(choice.chosen.is_none());
    }

    #[test]
    fn files_for_other_devices_and_other_exact_sizes_are_passed_over() {
        let general = logic_file("general", GENERAL);
        let exact = logic_file("exact", &format!("{GENERAL}- null\n- null\n- null\n- Equality\n"));
        let small = GENERAL.replace("gfx1100", "{Architecture: gfx1100, CUCount: 2}");
        let files = [&general, &exact, &logic_file("small", &small)];
        for (size, passed_over, file) in [
            ("8x8x8", "small is only for: 2 CUs", "exact"),
            ("9x8x8", "exact has no row for this size", "general"),
        ] {
            let choice = choose(&files, size);
            assert!(choice.passed_over.concat().contains(passed_over), "{choice:?}");
            assert_eq!(choice.chosen.unwrap().file, file);
        }
    }
}
