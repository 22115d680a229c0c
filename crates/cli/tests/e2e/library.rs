//! The whole library, against AMD's logic files and against the library that Tensile made of them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use rocsmith_build::{Kernels, LibraryOptions};
use rocsmith_formats::code_object::CodeObject;
use rocsmith_formats::tensile::{Call, DataType, Folder, ProblemType, Solution};
use rocsmith_gemm::{LibraryPlan, read_logic};

use crate::build::full;
use crate::support::{gfx1100, llvm, stack, stdout, tree};

/// A row of a size table, and the kernel that it leads to.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    size: Vec<u32>,
    macro_tile: [u32; 2],
    depth: u32,
    workgroup: [u32; 3],
    thread_tile: [u32; 2],
    wmma: bool,
    band: i32,
    parts: u32,
}

/// By problem type, and by whether they are its fallback.
type Tables = BTreeMap<(ProblemType, bool), Vec<Row>>;

/// The tables that `--tuning amd` gives.
fn ours() -> &'static Folder {
    static OURS: LazyLock<Folder> = LazyLock::new(|| {
        let options =
            LibraryOptions { tables: rocsmith_build::Tables::Amd, ..LibraryOptions::default() };
        let files = stack().logic(&gfx1100(), &options).unwrap();
        let tables = LibraryPlan::new(&gfx1100(), &files, &ProblemType::all()).unwrap().tables();
        Folder::load("gfx1100", |name| Ok(tables[name].to_bytes())).unwrap()
    });
    &OURS
}

/// Tensile's names say so, and ours are checked against their code below.
fn uses_wmma(solution: &Solution) -> bool {
    solution.name.contains("_MI16x16x16x1_")
}

fn tables(folder: &Folder) -> Tables {
    let mut tables = Tables::new();
    for shard in folder.shards() {
        for row in shard.file.library.table_rows() {
            let solution = shard.solution(row.index).unwrap();
            let mapping = &solution.size_mapping;
            let key = (solution.problem().unwrap(), shard.stem.contains("fallback"));
            tables.entry(key).or_default().push(Row {
                size: row.key.clone(),
                macro_tile: [mapping.macro_tile[0], mapping.macro_tile[1]],
                depth: mapping.depth_u,
                workgroup: mapping.work_group,
                thread_tile: mapping.thread_tile,
                wmma: uses_wmma(solution),
                band: mapping.work_group_mapping,
                parts: mapping.global_split_u,
            });
        }
    }
    tables
}

#[track_caller]
fn assert_ours_are(expected: Tables) {
    let found = tables(ours());
    assert_eq!(Vec::from_iter(found.keys()), Vec::from_iter(expected.keys()));
    for ((key, mut found), mut expected) in found.into_iter().zip(expected.into_values()) {
        found.sort();
        expected.sort();
        let first = found.iter().zip(&expected).find(|(a, b)| a != b);
        assert_eq!((found.len(), first), (expected.len(), None), "{key:?}");
    }
}

#[test]
fn every_row_of_the_logic_files_leads_to_a_kernel_of_its_shape() {
    let mut expected = Tables::new();
    for file in read_logic(stack().engine(), &stack().logic_files(&gfx1100()).unwrap()).unwrap() {
        let logic = file.logic;
        let rows = logic.sizes.iter().map(|row| {
            let tuning = &logic.tunings[row.tuning];
            Row {
                size: row.size.into(),
                macro_tile: tuning.macro_tile,
                depth: tuning.depth,
                workgroup: tuning.workgroup,
                thread_tile: tuning.thread_tile,
                wmma: tuning.matrix.is_some(),
                band: tuning.workgroup_mapping,
                parts: tuning.split_k,
            }
        });
        expected.entry((logic.problem, logic.processor.is_none())).or_default().extend(rows);
    }
    // Four 8-bit integers packed in one element: rocBLAS has not asked for them since 4.0.
    expected.retain(|(problem, _), _| problem.types.input != DataType::Int8x4);
    assert_ours_are(expected);
}

fn debians() -> Folder {
    let options = LibraryOptions { kernels: Kernels::Distro, ..LibraryOptions::default() };
    let files = stack().library(&gfx1100(), &options).unwrap();
    Folder::load("gfx1100", |name| files.read(stack().engine().store(), name)).unwrap()
}

#[test]
fn debians_library_has_the_same_problem_types_rows_and_shapes() {
    assert_ours_are(tables(&debians()));
}

#[test]
fn rocblas_picks_the_same_tuned_tile_from_debians_library() {
    let debians = debians();
    let sides = [1, 3, 12, 101, 1000, 4097];
    let sizes =
        sides.iter().flat_map(|&m| sides.iter().flat_map(move |&n| [[m, n, 7], [m, n, 999]]));
    let mut compared = 0;
    for (problem, size) in ProblemType::all()
        .into_iter()
        .flat_map(|problem| sizes.clone().map(move |size| (problem, size)))
    {
        let tile = |folder: &Folder| {
            let (shard, solution) = folder.select(&Call::new(problem, size, 1)).unwrap();
            (!shard.stem.contains("fallback")).then_some(solution.size_mapping.macro_tile)
        };
        let theirs = tile(&debians);
        assert_eq!(tile(ours()), theirs, "{problem} at {size:?}");
        compared += usize::from(theirs.is_some());
    }
    assert!(compared > 2000, "{compared}");
}

#[test]
fn each_kernel_is_what_its_solution_says() {
    let mut kernels = BTreeSet::new();
    let built = Folder::load("gfx1100", |name| Ok(full().library[name].clone())).unwrap();
    for shard in built.shards() {
        let bytes = &full().library[&format!("{}.co", shard.stem)];
        let object = CodeObject::parse(bytes).unwrap();
        let listing = llvm("llvm-objdump -d a.co", tree(&[("a.co", bytes)]), &[]).unwrap();
        let listing = stdout(&listing);
        for solution in &shard.file.solutions {
            let name = &solution.name;
            let mapping = &solution.size_mapping;
            let code = listing.split_once(&format!("<{name}>:\n")).unwrap().1;
            let lines = code.lines().take_while(|line| !line.ends_with(">:"));
            let used: BTreeSet<_> =
                lines.filter_map(|line| line.split_whitespace().next()).collect();
            let has = |start: &str| used.iter().any(|mnemonic| mnemonic.starts_with(start));
            assert_eq!(has("v_wmma_"), uses_wmma(solution), "{name}");
            assert!(has("ds_store") && has("ds_load"), "{name} stages nothing in LDS");
            let element = solution.problem_type.a_type.bytes();
            let tiles = [0, 1].map(|side| mapping.macro_tile[side] * mapping.depth_u * element);
            // A thread can load eight bytes at once only if it has that many to load.
            if tiles.iter().all(|tile| tile.is_multiple_of(8 * mapping.threads())) {
                let wide =
                    ["buffer_load_b64", "buffer_load_b128", "global_load_b64", "global_load_b128"];
                assert!(wide.into_iter().any(has), "{name} has no wide load");
            }

            let kernel = &object.kernels[name];
            assert_eq!(kernel.metadata.max_workgroup_size, mapping.threads(), "{name}");
            assert!(kernel.descriptor.lds_bytes >= tiles[0] + tiles[1], "{name}");
            kernels.insert(name);
        }
    }
    assert_eq!(full().report["verification"]["simulated"]["kernels_run"], kernels.len());
}
