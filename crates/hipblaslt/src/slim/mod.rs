//! Cuts a library down to the solutions that a workload selects, and one for every other size.

mod log;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use rmpv::Value;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::bundle;
use rocsmith_formats::code_object::CodeObject;
use rocsmith_formats::tensile::{Format, helper_file_name};
use serde_json::json;

pub use self::log::Workload;
use crate::library::Library;
use crate::plan::tables::{branch, first_that_holds, matching, pack};
use crate::tables::{Solution, Table};

/// Every HIP runtime that can load hipBLASLt 1.2 reads compressed bundles of this version.
const BUNDLE_VERSION: u16 = 2;
/// No call has this size, so a row for it only makes a solution known.
const NO_SIZE: [u32; 4] = [0; 4];
/// The elements in a tile that is neither wasteful for small sizes nor slow for large ones.
const MIDDLING_TILE: u32 = 128 * 64;

impl Library<'_> {
    /// The files that change when it is cut down to `workload`, by name. Solutions keep their indexes.
    pub fn slimmed(&self, workload: &Workload) -> Result<BTreeMap<String, Vec<u8>>> {
        let stems = self.shards()?;
        let shards = stems.par_iter().map(|stem| self.slimmed_shard(stem, workload));
        let mut files = BTreeMap::new();
        let mut found = BTreeSet::new();
        for shard in shards.collect::<Result<Vec<_>>>()? {
            files.extend(shard.files);
            found.extend(shard.lines_served);
        }
        let mut lines = workload.calls.iter().filter(|(_, line)| !found.contains(*line));
        if let Some((call, line)) = lines.next() {
            return Err(Error::bad_input(format!(
                "{} is not a log of this library",
                workload.name
            ))
            .reason(format!(
                "the call in line {line} selected solution {}, and {} has no such solution for it",
                call.solution, self.target
            ))
            .hint("log the program on this GPU, with the library that is to be slimmed"));
        }
        for name in self.builds_of(&helper_file_name(&self.target.processor().name)) {
            files.insert(name.clone(), self.compressed(&self.code().read(&name)?)?);
        }
        Ok(files)
    }

    fn slimmed_shard(&self, stem: &str, workload: &Workload) -> Result<SlimmedShard> {
        let name = format!("{stem}.dat");
        let bytes = self.files.bytes(&name)?;
        let table = Table::read(&bytes)?;
        let solutions = BTreeMap::from_iter(table.solutions.iter().map(|each| (each.index, each)));
        let mut exact = Vec::new();
        let mut lines_served = Vec::new();
        for (call, line) in &workload.calls {
            if solutions.get(&call.solution).is_some_and(|each| call.suits(&each.problem_type)) {
                exact.push((call.key, call.solution));
                lines_served.push(*line);
            }
        }
        // A file that had rows only for exact sizes must not begin to take the calls of later files.
        let for_any_size = table.rows_for_any_size();
        let mut nearest = Vec::new();
        for index in stand_ins(&table, &for_any_size) {
            let rows = if for_any_size.contains(&index) { &mut nearest } else { &mut exact };
            rows.push((NO_SIZE, index));
        }
        let kept = BTreeSet::from_iter(exact.iter().chain(&nearest).map(|(_, index)| *index));
        let kernels = BTreeSet::from_iter(kept.iter().map(|index| &*solutions[index].kernel_name));

        let mut branches = Vec::new();
        for (kind, distance, rows) in
            [("EqualityMatching", "Equality", exact), ("TruePred", "Euclidean", nearest)]
        {
            if !rows.is_empty() {
                branches.push(branch(json!({ "type": kind }), matching(distance, rows)));
            }
        }
        let library = pack(&first_that_holds(branches));
        let mut files = vec![(name, rewritten(&bytes, &kept, &library)?)];
        for name in self.builds_of(&format!("{stem}.co")) {
            let code = with_only(self.code().read(&name)?, &kernels)?;
            files.push((name, self.compressed(&code)?));
        }
        Ok(SlimmedShard { files, lines_served })
    }

    /// The files that may be loaded for the code object `name`.
    fn builds_of(&self, name: &str) -> BTreeSet<String> {
        let names = [false, true].map(|xnack| self.code().build_of(name, xnack));
        names.into_iter().filter(|name| self.files.has(name)).collect()
    }

    fn compressed(&self, code: &[u8]) -> Result<Vec<u8>> {
        bundle::compress(code, &self.target.processor().name, BUNDLE_VERSION)
    }
}

struct SlimmedShard {
    files: Vec<(String, Vec<u8>)>,
    /// Those of the log whose solutions it has.
    lines_served: Vec<usize>,
}

/// For each problem type in `table`, the solution that takes the most calls.
fn stand_ins(table: &Table, for_any_size: &BTreeSet<u32>) -> Vec<u32> {
    let rank = |solution: &Solution| {
        let [tile_m, tile_n, _] = solution.size_mapping.macro_tile.map(u32::from);
        let needs_workspace = solution.parts() > 1 || solution.size_mapping.stream_k != 0;
        (
            solution.demands_on_sizes(),
            !for_any_size.contains(&solution.index),
            needs_workspace,
            (tile_m * tile_n).abs_diff(MIDDLING_TILE),
            tile_m.abs_diff(tile_n),
        )
    };
    let mut best = BTreeMap::new();
    for solution in &table.solutions {
        let earlier = best.entry(&solution.problem_type).or_insert(solution);
        if rank(solution) < rank(earlier) {
            *earlier = solution;
        }
    }
    best.into_values().map(|solution| solution.index).collect()
}

/// The table in `bytes` with only the solutions that are `kept`, and with another `library`.
fn rewritten(bytes: &[u8], kept: &BTreeSet<u32>, mut library: &[u8]) -> Result<Vec<u8>> {
    let bytes = Format::decompressed(bytes).map_err(Error::bad_input)?;
    let unreadable = |error: rmpv::decode::Error| Error::bad_input(error.to_string());
    let mut file = rmpv::decode::read_value(&mut &*bytes).map_err(unreadable)?;
    let is_kept = |solution: &Value| {
        let index = solution["index"].as_u64().and_then(|index| u32::try_from(index).ok());
        index.is_some_and(|index| kept.contains(&index))
    };
    if let Value::Map(fields) = &mut file {
        for (name, value) in fields {
            match (name.as_str(), value) {
                (Some("solutions"), Value::Array(solutions)) => solutions.retain(is_kept),
                (Some("library"), value) => {
                    *value = rmpv::decode::read_value(&mut library).map_err(unreadable)?;
                }
                _ => {}
            }
        }
    }
    let mut packed = Vec::new();
    rmpv::encode::write_value(&mut packed, &file).expect("a Vec takes any write");
    Ok(packed)
}

/// `code` with zeros in place of every other kernel's instructions. A linked code object cannot lose
/// a kernel, but zeros compress to nothing.
fn with_only(mut code: Vec<u8>, kernels: &BTreeSet<&str>) -> Result<Vec<u8>> {
    let object = CodeObject::parse(&code)?;
    let kept = object.kernels.iter().filter(|(name, _)| kernels.contains(name.as_str()));
    let kept_starts = BTreeSet::from_iter(kept.map(|(_, kernel)| kernel.code.start));
    for kernel in object.kernels.values().filter(|kernel| !kept_starts.contains(&kernel.code.start))
    {
        for segment in &object.segments {
            let Some(offset) = kernel.code.start.checked_sub(segment.memory.start) else {
                continue;
            };
            let end = offset + (kernel.code.end - kernel.code.start);
            if let Some(bytes) = code[segment.file.clone()].get_mut(offset as usize..end as usize) {
                bytes.fill(0);
            }
        }
    }
    Ok(code)
}
