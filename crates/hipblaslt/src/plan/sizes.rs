//! Size tables: which design serves which size.

use std::collections::BTreeSet;

use rocsmith_catalog::Processor;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::ProblemType;
use rocsmith_gemm::{Design, Grid, LogicFile, ShippedTuning};

/// One size, and its design.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Row {
    /// M, N and K.
    pub size: [u32; 3],
    pub batches: u32,
    pub design: Design,
}

/// The rows for `problem` in `shipped`.
pub(super) fn shipped_rows(shipped: &ShippedTuning, problem: ProblemType) -> Vec<Row> {
    let mut tables = shipped.tables.iter();
    let Some(table) = tables.find(|table| table.problem_types.contains(&problem)) else {
        return Vec::new();
    };
    let rows = Grid::sizes(&shipped.grids).into_iter().zip(&table.rows);
    rows.map(|((size, batches), row)| Row { size, batches, design: table.kernels[row.kernel] })
        .collect()
}

/// The rows of a user's `file`.
pub(super) fn users_rows(file: &LogicFile, gpu: &Processor) -> Result<Vec<Row>> {
    let LogicFile { name, logic, .. } = file;
    let unusable = |why: String| {
        Error::bad_input(format!("cannot use {name} for hipBLASLt on {}", gpu.name)).reason(why)
    };
    if let Some(other) = logic.processor.as_ref().filter(|other| **other != gpu.name) {
        return Err(unusable(format!("it is tuned for {other}"))
            .hint("change `--target`, or the processor in the file's third entry"));
    }
    if !file.custom_sources.is_empty() {
        return Err(unusable("its custom kernels take rocBLAS's arguments".into()));
    }
    let mut designs = Vec::new();
    for tuning in &logic.tunings {
        let design = Design::of(logic.problem, tuning, gpu);
        designs.push(design.map_err(|why| unusable(format!("{name}:{}: {why}", tuning.line)))?);
    }
    let rows = logic.sizes.iter();
    Ok(rows
        .map(|row| Row { size: row.size, batches: row.batches, design: designs[row.tuning] })
        .collect())
}

/// `rows` and `exact`, which take the place of any for the same size.
pub(super) fn overlaid(mut rows: Vec<Row>, exact: Vec<Row>) -> Vec<Row> {
    let taken = BTreeSet::from_iter(exact.iter().map(|row| (row.size, row.batches)));
    rows.retain(|row| !taken.contains(&(row.size, row.batches)));
    rows.extend(exact);
    rows
}

/// `rows` with at most `most` designs, all of which are `usable`. Each row gets the one whose tile
/// is most like its own.
pub(super) fn thinned(rows: &[Row], most: usize, usable: impl Fn(&Design) -> bool) -> Vec<Row> {
    let mut candidates = BTreeSet::from_iter(rows.iter().map(|row| without_launch(row.design)));
    candidates.retain(&usable);
    let mut kept = Vec::new();
    if candidates.len() <= most {
        kept.extend(&candidates);
    }
    while kept.len() < most.min(candidates.len()) {
        let misfit_with = |design: &&Design| -> u64 {
            let misfit = |row: &Row| {
                kept.iter().chain([*design]).map(|each| unlikeness(each, &row.design)).min()
            };
            rows.iter().filter_map(misfit).map(u64::from).sum()
        };
        let best =
            candidates.iter().filter(|design| !kept.contains(*design)).min_by_key(misfit_with);
        kept.extend(best.copied());
    }
    let kept = BTreeSet::from_iter(kept);
    let serve = |row: &Row| {
        if kept.contains(&without_launch(row.design)) {
            return Some(*row);
        }
        let Design { parts, band, .. } = row.design;
        let nearest = kept.iter().min_by_key(|design| unlikeness(design, &row.design))?;
        Some(Row { design: Design { parts, band, ..*nearest }, ..*row })
    };
    rows.iter().filter_map(serve).collect()
}

/// The parts of K and the band are arguments, so designs that differ only in them are one kernel.
fn without_launch(design: Design) -> Design {
    Design { parts: 1, band: 1, ..design }
}

/// Zero for the same kernel. It grows with each doubling of a side of the tile.
fn unlikeness(left: &Design, right: &Design) -> u32 {
    let doublings = |axis: usize| left.tile[axis].ilog2().abs_diff(right.tile[axis].ilog2());
    let is_other = without_launch(*left) != without_launch(*right);
    4 * (doublings(0) + doublings(1)) + u32::from(is_other)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(sides: &[u32]) -> Vec<Row> {
        let row = |&side: &u32| Row {
            size: [side; 3],
            batches: 1,
            design: Design {
                tile: [side; 2],
                depth: 16,
                grid: [1, 1],
                matrix: None,
                layers: 1,
                parts: side,
                band: 8,
                padding: 0,
                main_loop: Default::default(),
                cu_mode: false,
            },
        };
        sides.iter().map(row).collect()
    }

    fn tiles(rows: &[Row]) -> Vec<u32> {
        rows.iter().map(|row| row.design.tile[0]).collect()
    }

    #[test]
    fn each_row_gets_the_nearest_tile_that_is_kept_and_keeps_its_split() {
        let rows = rows(&[8, 16, 16, 128, 128, 256]);
        assert_eq!(thinned(&rows, usize::MAX, |_| true), rows);

        let two = thinned(&rows, 2, |_| true);
        assert_eq!(tiles(&two), [16, 16, 16, 128, 128, 128]);
        assert_eq!(two[0].design.parts, 8);

        let large = thinned(&rows, usize::MAX, |design| design.tile[0] > 100);
        assert_eq!(tiles(&large), [128, 128, 128, 128, 128, 256]);
        assert_eq!(thinned(&rows, 2, |_| false), []);
    }
}
