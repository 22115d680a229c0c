//! Some of AMD's solutions for `fp16_alt_impl` say so only in the rows that lead to them.

use std::collections::BTreeMap;

use super::shard::Shard;
use crate::tensile::library::Library;
use crate::tensile::predicate::Predicate;
use crate::tensile::problem::Alternate;

/// Adds to each solution's predicate the flags that every way to it asks for.
pub(super) fn pass_down(entry: &Library, shards: &mut BTreeMap<String, Shard>) {
    let mut files = BTreeMap::new();
    walk(entry, Alternate::Off, &mut |node, flags| {
        if let Library::Placeholder { value: stem } = node {
            lower(&mut files, stem.as_str(), flags);
        }
    });
    for (stem, of_file) in files {
        let Some(Shard { file, .. }) = shards.get_mut(stem) else { continue };
        let mut indexes = BTreeMap::new();
        walk(&file.library, of_file, &mut |node, flags| match node {
            Library::Single { index } => lower(&mut indexes, *index, flags),
            _ => {
                for row in node.table_rows() {
                    lower(&mut indexes, row.index, flags);
                }
            }
        });
        for solution in &mut file.solutions {
            let Predicate::And { value: terms } = &mut solution.problem_predicate else { continue };
            let flags = indexes.get(&solution.index).copied().unwrap_or(of_file);
            for (least, term) in [
                (Alternate::Truncate, Predicate::Fp16AltImpl),
                (Alternate::Round, Predicate::Fp16AltImplRound),
            ] {
                if flags >= least && !terms.contains(&term) {
                    terms.push(term);
                }
            }
        }
    }
}

/// Visits each table, forest, solution and file name, with the flags asked for on the way there.
fn walk<'a>(node: &'a Library, flags: Alternate, visit: &mut impl FnMut(&'a Library, Alternate)) {
    match node {
        Library::Hardware { rows } | Library::Problem { rows } => {
            for row in rows {
                walk(&row.library, flags.max(row.predicate.demands().alternate), visit);
            }
        }
        Library::ProblemMap { map, .. } => {
            for branch in map.values() {
                walk(branch, flags, visit);
            }
        }
        _ => visit(node, flags),
    }
}

/// Keeps the least `flags` that have been seen for `key`.
fn lower<K: Ord>(least: &mut BTreeMap<K, Alternate>, key: K, flags: Alternate) {
    least.entry(key).and_modify(|known| *known = flags.min(*known)).or_insert(flags);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tensile::{
        Folder, Format, LibraryFile, Loader, ProblemType, Row, SizeMapping, Solution,
    };

    fn rows<const N: usize>(rows: [(Predicate, Library); N]) -> Library {
        Library::Problem {
            rows: rows.into_iter().map(|(predicate, library)| Row { predicate, library }).collect(),
        }
    }

    /// The way to solution 0 rounds, that to 1 truncates, and 2 is a fallback for any call.
    fn tree(leaf: impl Fn(u32) -> Library) -> Library {
        let flagged = |index| rows([(Predicate::Fp16AltImpl, leaf(index))]);
        rows([
            (Predicate::Fp16AltImplRound, flagged(0)),
            (Predicate::TruePred, flagged(1)),
            (Predicate::TruePred, flagged(2)),
            (Predicate::TruePred, leaf(2)),
        ])
    }

    fn file(indexes: &[u32], library: Library) -> Vec<u8> {
        let solution = |&index: &u32| {
            let mapping = SizeMapping::new([8, 8, 1], [32, 16], [4, 2], 8);
            let any = Predicate::And { value: Vec::new() };
            Solution::new("k".into(), index, ProblemType::all()[0], any, mapping)
        };
        LibraryFile { solutions: indexes.iter().map(solution).collect(), library }
            .write(Loader::V6_4, Format::MessagePack)
    }

    #[test]
    fn flags_reach_solutions_through_nested_rows_in_either_layout() {
        let single = |index| Library::Single { index };
        let entry = file(&[], tree(|index| Library::Placeholder { value: index.to_string() }));
        let shards = [0, 1, 2].map(|index| (format!("{index}.dat"), file(&[index], single(index))));
        let mut lazy = BTreeMap::from(shards);
        lazy.insert("TensileLibrary_lazy_gfx90a.dat".into(), entry);
        let whole = [("TensileLibrary_gfx90a.dat".to_owned(), file(&[0, 1, 2], tree(single)))];
        for files in [lazy, whole.into()] {
            let has = |name: &str| files.contains_key(name);
            let read = |name: &str| Ok(files[name].clone());
            let folder = Folder::open(Loader::V6_4, "gfx90a", has, read).unwrap();
            let solutions = folder.shards().flat_map(|shard| &shard.file.solutions);
            assert_eq!(
                Vec::from_iter(
                    solutions.map(|solution| solution.problem_predicate.demands().alternate)
                ),
                [Alternate::Round, Alternate::Truncate, Alternate::Off]
            );
        }
    }
}
