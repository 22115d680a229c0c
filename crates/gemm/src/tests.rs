//! Plans and tables for logic that AMD's files do not have.

use rocsmith_catalog::{Catalog, Files};
use rocsmith_diagnostic::Result;
use rocsmith_formats::tensile::{Call, Folder, Logic, ProblemType};

use crate::logic::LogicFile;
use crate::plan::LibraryPlan;

const TUNED: &str = "\
- {MinimumRequiredVersion: 4.35.0}
- sample
- gfx1100
- []
- {DataType: 4, DestDataType: 4, ComputeDataType: 0, HighPrecisionAccumulate: true,
   IndexAssignmentsA: [0, 3, 2], IndexAssignmentsB: [3, 1, 2]}
- - {MacroTile0: 32, MacroTile1: 16, DepthU: 8, ThreadTile: [4, 2], WorkGroup: [8, 8, 1]}
  - {MacroTile0: 32, MacroTile1: 16, DepthU: 8, ThreadTile: [4, 2], WorkGroup: [8, 8, 1],
     PrefetchGlobalRead: 2}
  - {MacroTile0: 64, MacroTile1: 32, DepthU: 32, ThreadTile: [2, 16], WorkGroup: [32, 4, 1],
     MatrixInstruction: [16, 16, 16, 1], MIWaveGroup: [2, 2], MIWaveTile: [2, 1]}
- [2, 3, 0, 1]
- [[[900, 900, 1, 900], [2, 1.0]], [[10, 10, 1, 10], [0, 1.0]], [[20, 20, 1, 20], [1, 1.0]]]
- null
";

fn plan(target: &str, texts: &[&str]) -> Result<LibraryPlan> {
    let manifest = include_bytes!("../../../manifests/targets.toml");
    let catalog =
        Catalog::load(&Files::from([("manifests/targets.toml".into(), manifest.into())]))?;
    let file = |text: &&str| {
        let logic = Logic::parse("x.yaml", text.as_bytes()).unwrap();
        LogicFile::new("x.yaml", logic, rocsmith_engine::Digest::of(text.as_bytes()))
    };
    let files: Vec<_> = texts.iter().map(file).collect();
    LibraryPlan::new(&catalog.targets().parse_one(target)?, &files, &ProblemType::all())
}

fn fallback() -> String {
    TUNED.replace("gfx1100", "fallback")
}

fn load(target: &str, texts: &[&str]) -> Folder {
    let tables = plan(target, texts).unwrap().tables();
    Folder::load(target, |name| Ok(tables[name].to_bytes())).unwrap()
}

#[test]
fn solutions_of_one_shape_share_a_kernel_and_keep_their_rows_in_order_of_size() {
    let folder = load("gfx1100", &[TUNED]);
    let file = &folder.shards().next().unwrap().file;
    let first = file.solutions[0].index;
    let rows: Vec<_> =
        file.library.table_rows().map(|row| (row.key[0], row.index - first)).collect();
    assert_eq!((file.solutions.len(), rows), (2, vec![(10, 0), (20, 0), (900, 1)]));
}

#[test]
fn a_leading_dimension_that_32_bits_cannot_reach_goes_to_the_fallback() {
    let folder = load("gfx1100", &[&fallback(), TUNED]);
    let problem = folder.shards().next().unwrap().file.solutions[0].problem().unwrap();
    let chosen = |leading| {
        let mut call = Call::new(problem, [10, 10, 10], 1);
        call.matrices[0].leading = leading;
        folder.select(&call).unwrap().1.name.rsplit('_').next().unwrap()
    };
    // A tile of A and its last word span 11 columns of 2-byte elements, and get 2 GiB.
    let limit = (1 << 30) / 11;
    assert_eq!([chosen(limit), chosen(limit + 1)], ["rocsmith32", "rocsmith64"]);
}

#[test]
fn the_order_of_the_files_does_not_change_the_tables() {
    let pointers = TUNED.replace("{DataType", "{StridedBatched: false, DataType");
    let tables = |texts: &[&str]| plan("gfx1100", texts).unwrap().tables();
    assert!(tables(&[TUNED, &pointers]) == tables(&[&pointers, TUNED]));
}

#[test]
fn no_two_solutions_share_an_index_even_across_processors() {
    let folders = [load("gfx1100", &[TUNED, &fallback()]), load("gfx1101", &[&fallback()])];
    let solutions = folders.iter().flat_map(Folder::shards).flat_map(|shard| &shard.file.solutions);
    assert_eq!(
        solutions.map(|solution| solution.index).collect::<std::collections::BTreeSet<_>>().len(),
        6
    );
}

#[test]
fn a_solution_that_the_templates_cannot_make_is_refused_with_its_line() {
    let first = "32, MacroTile1: 16, DepthU: 8, ThreadTile: [4, 2], WorkGroup: [8, 8, 1]";
    let shape = |m: u32, n: u32, x: u32, y: u32| {
        let rows = m.saturating_mul(x);
        let columns = n.saturating_mul(y);
        format!(
            "{rows}, MacroTile1: {columns}, DepthU: 8, ThreadTile: [{m}, {n}], WorkGroup: [{x}, {y}, 1]"
        )
    };
    for (from, to, message) in [
        ("[8, 8, 1]", "[8, 8, 3]", "x.yaml:7: DepthU must be a multiple of 3"),
        (
            "[4, 2]",
            "[4, 4]",
            "x.yaml:7: the macro tile is [32, 16], but the threads cover [32, 32]",
        ),
        (first, &shape(1, 1, 64, 32), "x.yaml:7: a workgroup has 1 to 1024 threads, not 2048"),
        (first, &shape(1, 1, 0, 8), "x.yaml:7: a workgroup has 1 to 1024 threads, not 0"),
        (first, &shape(32, 32, 8, 8), "x.yaml:7: a thread can hold 1 to 256 sums, not 1024"),
        (first, &shape(u32::MAX, u32::MAX, 8, 8), "x.yaml:7: a thread can hold 1 to 256 sums"),
        ("DepthU: 8", "DepthU: 0", "x.yaml:7: DepthU must be from 1 to"),
        ("DepthU: 8", "DepthU: 1000", "x.yaml:7: the tiles of A and B need 96000 bytes of LDS"),
        ("DepthU: 32", "DepthU: 24", "x.yaml:10: DepthU must be a multiple of 16"),
        ("[16, 16, 16, 1]", "[32, 32, 8, 1]", "x.yaml:10: gfx1100 has no [32, 32, 8, 1] matrix"),
        ("Group: [2, 2]", "Group: [2, 1]", "x.yaml:10: MIWaveGroup does not come to 128 threads"),
    ] {
        let error = plan("gfx1100", &[&TUNED.replacen(from, to, 1)]).unwrap_err();
        assert!(error.to_string().contains(message), "{message}\n{error}");
        assert_eq!(error.exit_code(), 2);
    }
}

#[test]
fn a_tile_of_four_gibibytes_is_refused_with_its_true_size() {
    let text = TUNED.replace("4, DestDataType: 4, ComputeDataType: 0", "3").replacen(
        "32, MacroTile1: 16, DepthU: 8, ThreadTile: [4, 2], WorkGroup: [8, 8, 1]",
        "262144, MacroTile1: 1, DepthU: 1024, ThreadTile: [256, 1], WorkGroup: [1024, 1, 1]",
        1,
    );
    let text = text.replace("HighPrecisionAccumulate: true", "HighPrecisionAccumulate: false");
    let error = plan("gfx1100", &[&text]).unwrap_err().to_string();
    assert!(error.contains("x.yaml:7: the tiles of A and B need 4294983680 bytes"), "{error}");
}

#[test]
fn a_file_for_another_gpu_is_refused() {
    let error = plan("gfx90a", &[TUNED]).unwrap_err();
    assert!(error.to_string().contains("it is tuned for gfx1100"), "{error}");
}

#[test]
fn coverage_counts_kernels_and_names_the_variant() {
    let small = TUNED.replace("gfx1100", "{Architecture: gfx1100, CUCount: 2}");
    let plan = plan("gfx1100", &[&small, TUNED]).unwrap();
    let [general, special] = plan.coverage() else { panic!("{:?}", plan.coverage()) };
    assert_eq!([general.solutions, general.kernels, general.matrix_kernels], [3, 2, 1]);
    assert!(general.is_general() && !special.is_general());
    assert_eq!(special.variant, "2 CUs");
    assert!(plan.parameters().honoured.contains("DepthU"));
    assert!(plan.parameters().left_to_compiler.contains("PrefetchGlobalRead"));
}
