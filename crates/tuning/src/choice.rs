//! Which kernel a size gets, and why.

use std::collections::BTreeSet;
use std::fmt;

use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::Result;
use rocsmith_formats::tensile::{Alternate, Logic, Metric, Predicate, TunedSize, Variant};
use rocsmith_gemm::LogicFile;
use serde::Serialize;

use crate::{Conditions, Size};

/// How rocBLAS comes to a kernel for one call.
#[derive(Debug, Clone, Serialize)]
pub struct Choice {
    problem_type: String,
    size: Size,
    /// The tables and solutions that came first and did not serve, each with why not.
    passed_over: Vec<String>,
    /// Nothing, if none of the files serves.
    #[serde(flatten)]
    chosen: Option<Chosen>,
}

#[derive(Debug, Clone, Serialize)]
struct Chosen {
    kernel: String,
    file: String,
    /// Where the solution starts.
    line: u32,
    /// Its position among the file's solutions.
    solution: usize,
    row: Size,
    distance: f64,
    speed: f64,
    why: String,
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
        let problem_type = files.first().map(|it| it.logic.problem.to_string()).unwrap_or_default();
        let mut this = Self { problem_type, size, passed_over: Vec::new(), chosen: None };
        let mut files = files.to_vec();
        files.sort_by_key(|it| (it.logic.processor.is_none(), it.logic.variant.precedence()));
        let units = target.processor().multiprocessors();
        for file in &files {
            let variant = file.logic.variant;
            if files.len() == 1 || serves_plain_calls(variant, units) {
                this.search(file, target, conditions)?;
            } else {
                this.passed_over.push(format!("{} is only for: {variant}", file.name));
            }
            if this.chosen.is_some() {
                break;
            }
        }
        Ok(this)
    }

    fn search(
        &mut self,
        file: &LogicFile,
        target: &TargetId,
        conditions: Conditions,
    ) -> Result<()> {
        let (LogicFile { name, logic, .. }, size) = (file, self.size);
        let call = conditions.call(logic.problem, logic.variant.alternate, size);
        let rows = rows_tried(logic, size);
        if rows.is_empty() {
            self.passed_over.push(format!("{name} has no row for this size"));
        }
        let (solutions, mut unsuited) = (file.solutions(target)?, BTreeSet::new());
        for (position, row) in rows.iter().enumerate() {
            let (solution, line) = (&solutions[row.tuning], logic.tunings[row.tuning].line);
            let terms = solution.problem_predicate.terms();
            if let Some(failed) = terms.iter().find(|it| !it.holds(&call, &target.processor().name))
            {
                if unsuited.insert(&solution.name) {
                    let (kernel, row, needs) = (&solution.name, Size::of(row), needs(failed));
                    self.passed_over.push(format!("{kernel}, of the row {row}, needs {needs}"));
                }
                continue;
            }
            let squared = size.distance_squared(row);
            let ties = rows[position..].iter().filter(|it| size.distance_squared(it) == squared);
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

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} at {}", self.problem_type, self.size)?;
        self.passed_over.iter().try_for_each(|why| writeln!(f, "  passed     {why}"))?;
        let Some(Chosen { kernel, file, line, solution, row, speed, why, .. }) = &self.chosen
        else {
            return writeln!(f, "  kernel     none here: rocBLAS goes on to a more general file");
        };
        writeln!(f, "  kernel     {kernel}\n  solution   {solution}, at {file}:{line}")?;
        writeln!(f, "  row        {row}, with a speed of {speed}\n  why        {why}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GENERAL: &str = "\
- {MinimumRequiredVersion: 4.35.0}
- sample
- gfx1100
- []
- {DataType: 0, IndexAssignmentsA: [0, 3, 2], IndexAssignmentsB: [3, 1, 2]}
- - {MacroTile0: 32, MacroTile1: 16, DepthU: 8, ThreadTile: [4, 2], WorkGroup: [8, 8, 1]}
- [2, 3, 0, 1]
- [[[8, 8, 2, 8], [0, 3.0]], [[8, 8, 1, 8], [0, 1.0]], [[8, 8, 1, 8], [0, 2.0]]]
- null
";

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
}
