//! Loading a folder, and selecting from it.

use super::*;
use crate::tensile::{Predicate, ProblemType, Property, Row, SizeMapping, TableRow};

/// Solutions 0 to 2 take any call, and solution 3 only an even M.
fn file(library: Library) -> LibraryFile {
    let solution = |index| {
        let predicate = Predicate::SizeMultiple { index: 0, value: if index == 3 { 2 } else { 1 } };
        let mapping = SizeMapping::new([8, 8, 1], [32, 16], [4, 2], 8);
        Solution::new("k".into(), index, ProblemType::all()[0], predicate, mapping)
    };
    LibraryFile { solutions: (0..4).map(solution).collect(), library }
}

/// Each of `rows` is an M, a solution and a speed.
fn table(distance: &str, rows: &[(u32, u32, f64)]) -> Library {
    Library::Matching {
        properties: vec![Property::FreeSizeA { index: 0 }],
        table: rows
            .iter()
            .map(|&(m, index, speed)| TableRow { key: vec![m], index, speed })
            .collect(),
        distance: distance.into(),
    }
}

fn branches(rows: Vec<(Predicate, Library)>) -> Library {
    let rows = rows.into_iter().map(|(predicate, library)| Row { predicate, library });
    Library::Problem { rows: rows.collect() }
}

fn named(stem: &str) -> Library {
    Library::Placeholder { value: stem.into() }
}

/// A lazy library in which every file but the entry file is `shard`.
fn lazy(entry: Library, shard: Library) -> Result<Folder> {
    let entry = LibraryFile { solutions: Vec::new(), library: entry }.to_bytes();
    let shard = file(shard).to_bytes();
    Folder::load("gfx90a", |name| Ok(if name.contains("_lazy_") { &entry } else { &shard }.clone()))
}

fn call(m: u32) -> Call {
    Call::new(ProblemType::all()[0], [m, 1, 1], 1)
}

/// Each of `expected` is an M, and the solution that it gets.
#[track_caller]
fn check(library: Library, expected: &[(u32, Option<u32>)]) {
    let folder = lazy(named("shard"), library).unwrap();
    for &(m, index) in expected {
        assert_eq!(folder.select(&call(m)).map(|(_, solution)| solution.index), index, "M is {m}");
    }
}

#[test]
fn the_nearest_row_wins_and_speed_breaks_a_tie() {
    let rows = [(10, 0, 1.0), (20, 1, 2.0), (30, 2, 1.0)];
    check(table("Euclidean", &rows), &[(14, Some(0)), (15, Some(1)), (25, Some(1)), (99, Some(2))]);
}

#[test]
fn a_row_whose_solution_does_not_suit_gives_way_to_the_next_nearest() {
    let rows = [(10, 3, 1.0), (50, 1, 1.0), (90, 2, 1.0)];
    check(table("Euclidean", &rows), &[(10, Some(3)), (11, Some(1))]);
}

#[test]
fn an_exact_table_tries_only_its_first_row_for_a_size() {
    let rows = [(10, 0, 1.0), (10, 1, 9.0), (11, 3, 1.0), (11, 2, 1.0)];
    check(table("Equality", &rows), &[(10, Some(0)), (11, None), (12, None)]);
}

#[test]
fn the_first_branch_that_holds_and_has_a_solution_wins() {
    let library = branches(vec![
        (Predicate::Experimental, Library::Single { index: 0 }),
        (Predicate::TruePred, Library::Single { index: 3 }),
        (Predicate::SizeLessThan { index: 0, value: 9 }, Library::Single { index: 1 }),
    ]);
    check(library, &[(8, Some(3)), (7, Some(1)), (9, None)]);
}

#[test]
fn a_shard_that_names_itself_selects_nothing() {
    check(named("shard"), &[(1, None)]);
}

#[test]
fn a_device_is_told_by_its_cu_count_and_by_being_an_apu() {
    let gpu = |value: Predicate| Predicate::AmdGpu { value: value.into() };
    let library = branches(vec![
        (gpu(Predicate::IsApu { value: 1 }), Library::Single { index: 0 }),
        (gpu(Predicate::CuCount { value: 104 }), Library::Single { index: 1 }),
        (Predicate::TruePred, Library::Single { index: 2 }),
    ]);
    let folder = lazy(named("shard"), library).unwrap();
    for (units, is_apu, index) in [(104, true, 0), (104, false, 1), (110, false, 2)] {
        assert_eq!(folder.select_on(&call(1), units, is_apu).unwrap().1.index, index);
    }
}

#[test]
fn a_file_outside_the_folder_is_refused() {
    let error = lazy(named("../shard"), Library::Single { index: 0 }).unwrap_err();
    assert!(error.headline().ends_with("names ../shard, outside its folder"), "{error}");
}

#[test]
fn merging_puts_each_shard_where_it_was_named() {
    let under_a_row = |library| branches(vec![(Predicate::TruePred, library)]);
    let shard = table("Euclidean", &[(10, 0, 1.0)]);
    let folder = lazy(under_a_row(named("shard")), shard.clone()).unwrap();
    assert_eq!(folder.merged(), file(under_a_row(shard)));
}

#[test]
fn a_file_for_many_processors_gives_each_its_own_solutions() {
    let row = |name: &str, index| Row {
        predicate: Predicate::Processor { value: name.into() },
        library: Library::Single { index },
    };
    let whole = file(Library::Hardware { rows: vec![row("gfx908", 0), row("gfx90a", 1)] });
    let has = |name: &str| name == "TensileLibrary.dat";
    let folder = Folder::open(Loader::V6_4, "gfx90a", has, |_| Ok(whole.to_bytes())).unwrap();
    let (shard, solution) = folder.select(&call(1)).unwrap();
    assert_eq!(shard.file.solutions, whole.solutions[1..2]);
    assert_eq!(shard.code_object(solution, "gfx90a"), "TensileLibrary_gfx90a.co");
}
