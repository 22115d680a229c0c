//! What the size tables of a library that is already built show of its tuning.
//!
//! They keep the speeds of the logic files. So a table with none is a placeholder, one from a locked
//! source is known by its fingerprint, and one that repeats an earlier GPU's in the same library is
//! a copy. Any other has an unknown basis: its original may be that of a GPU which is not there.
//! rocsmith's own tables have no speeds, and are told from placeholders by their kernels' names.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_formats::tensile::{
    Folder, Library, Predicate, ProblemType, Property, Shard, Solution, SpeedTable, TableRow,
    Variant,
};
use rocsmith_gemm::{Assessment, Basis, DESIGNED_MARK, assess, fingerprint};

use super::record;

/// How the names of rocsmith's fallback kernels end. In a library of one file, only that marks them.
const OUR_FALLBACK_SUFFIX: &str = "_rocsmith64";

/// The tables of one GPU that are for any device, size and call, without the fallbacks.
#[derive(Debug, Default)]
pub struct CompiledTables {
    tables: BTreeMap<ProblemType, SpeedTable>,
    /// Whether any row of the library has a speed. A tool that drops them makes no placeholders.
    keeps_speeds: bool,
    /// The problem types in which a row of the tuner's grids has a speed. None in `tuning/` does.
    with_speeds_of_ours: BTreeSet<ProblemType>,
}

impl CompiledTables {
    /// Those of `folder`.
    pub fn of(folder: &Folder) -> Self {
        let mut rows = folder.shards().flat_map(|shard| shard.file.library.table_rows());
        let mut compiled =
            Self { keeps_speeds: rows.any(|row| row.speed > 0.0), ..Self::default() };
        for stem in general_nodes(folder.entry()).into_iter().flat_map(Library::placeholders) {
            let Some(shard) = folder.shards().find(|shard| shard.stem == stem) else { continue };
            for branch in tuned_branches(folder, shard) {
                for node in general_nodes(branch) {
                    compiled.add(folder.processor(), shard, node);
                }
            }
        }
        compiled
    }

    fn add(&mut self, processor: &str, shard: &Shard, node: &Library) {
        let Library::Matching { properties, table, distance } = node else { return };
        if distance == "Equality" {
            return;
        }
        for row in table {
            let solution = shard.solution(row.index);
            let tuned = solution.filter(|solution| !solution.name.ends_with(OUR_FALLBACK_SUFFIX));
            let Some(problem) = tuned.and_then(|solution| solution.problem()) else { continue };
            let table = self.tables.entry(problem).or_insert_with(|| SpeedTable {
                processor: Some(processor.to_owned()),
                problem,
                variant: Variant::default(),
                rows: Vec::new(),
            });
            // Without the tuner's rows, a table that AMD measured has its old fingerprint.
            if !solution.is_some_and(|solution| is_the_tuners(row, solution)) {
                table.rows.push((size_of(row, properties), row.speed));
            } else if row.speed > 0.0 {
                self.with_speeds_of_ours.insert(problem);
            }
        }
    }

    /// For each of the `gpus` of one library, the basis of each problem type that has a table.
    pub fn assess(gpus: Vec<Self>) -> Vec<BTreeMap<ProblemType, Assessment>> {
        let mut results = vec![BTreeMap::new(); gpus.len()];
        let mut owners = Vec::new();
        let mut tables = Vec::new();
        for (position, gpu) in gpus.into_iter().enumerate() {
            owners.extend(gpu.tables.keys().map(|problem| {
                (position, gpu.keeps_speeds, gpu.with_speeds_of_ours.contains(problem))
            }));
            tables.extend(gpu.tables.into_values());
        }
        for ((table, compared), (position, keeps_speeds, has_speeds_of_ours)) in
            tables.iter().zip(assess(&tables)).zip(owners)
        {
            let processor = table.processor.as_deref().unwrap_or_default();
            let recorded =
                fingerprint(table).and_then(|print| record::any_table(processor, &print));
            let assessment = recorded.unwrap_or(match compared.basis {
                _ if table.rows.is_empty() && has_speeds_of_ours => Assessment::of(Basis::Unknown),
                _ if table.rows.is_empty() => Assessment::of(Basis::Predicted),
                Basis::Copied => compared,
                Basis::Placeholder if keeps_speeds => compared,
                _ => Assessment::of(Basis::Unknown),
            });
            results[position].insert(table.problem, assessment);
        }
        results
    }
}

/// Whether `row` is from the tuner. Its kernel is then a designed one, and it has no speed, or is for
/// one of the tuner's grids, which differ in the batch count.
fn is_the_tuners(row: &TableRow, solution: &Solution) -> bool {
    let limits_batches = |term: &&Predicate| {
        matches!(
            term,
            Predicate::SizeGreaterThan { index: 2, .. } | Predicate::SizeLessThan { index: 2, .. }
        )
    };
    solution.name.contains(DESIGNED_MARK)
        && (row.speed == 0.0 || solution.problem_predicate.terms().iter().any(limits_batches))
}

/// The parts of `shard` that are not fallbacks.
fn tuned_branches<'a>(folder: &Folder, shard: &'a Shard) -> Vec<&'a Library> {
    match &shard.file.library {
        _ if shard.stem.contains("fallback") => Vec::new(),
        // In a library of one file, the fallbacks are the last branch, which any GPU takes.
        Library::Hardware { rows } if !folder.layout().lazy => {
            let is_fallback = rows.last().is_some_and(|row| row.predicate == Predicate::TruePred);
            let tuned = rows[..rows.len() - usize::from(is_fallback)].iter();
            tuned.filter(|row| is_general(&row.predicate)).map(|row| &row.library).collect()
        }
        whole => vec![whole],
    }
}

/// The tables and the names of files below `node` that any device and any call may reach.
fn general_nodes(node: &Library) -> Vec<&Library> {
    match node {
        Library::Hardware { rows } | Library::Problem { rows } => {
            let general = rows.iter().filter(|row| is_general(&row.predicate));
            general.flat_map(|row| general_nodes(&row.library)).collect()
        }
        Library::ProblemMap { map, .. } => map.values().flat_map(general_nodes).collect(),
        Library::Matching { .. } | Library::Placeholder { .. } => vec![node],
        _ => Vec::new(),
    }
}

fn is_general(predicate: &Predicate) -> bool {
    !predicate.terms().into_iter().any(|term| {
        matches!(
            term,
            Predicate::CuCount { .. }
                | Predicate::IsApu { .. }
                | Predicate::CuEfficiency
                | Predicate::EqualityMatching
                | Predicate::Experimental
                | Predicate::ExperimentalDTree
                | Predicate::ExperimentalGrid
                | Predicate::Fp16AltImpl
                | Predicate::Fp16AltImplRound
        )
    })
}

/// M, N and K.
fn size_of(row: &TableRow, properties: &[Property]) -> [u32; 3] {
    let mut size = [0; 3];
    for (property, &value) in properties.iter().zip(&row.key) {
        match property {
            Property::FreeSizeA { .. } => size[0] = value,
            Property::FreeSizeB { .. } => size[1] = value,
            Property::BoundSize { .. } => size[2] = value,
            _ => {}
        }
    }
    size
}
