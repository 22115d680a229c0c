//! The compact form, and what it does to AMD's tables.

use rocsmith_catalog::{Catalog, Files, TargetId};
use rocsmith_engine::Digest;
use rocsmith_formats::tensile::{Batching, Call, Folder, Logic, ProblemType};

use super::{ShippedTuning, table_fingerprint};
use crate::basis::{Assessment, Basis};
use crate::logic::LogicFile;
use crate::plan::LibraryPlan;

/// The tile of 16 serves small matrices, that of 64 large ones, and that of 32 many batches. Only
/// where M and N are 8 is ours clearly faster than AMD's.
const OURS: &str = r#"# Predicted by the timing model, and not timed on a GPU. `rocsmith tune --compact` writes this file.
format = 1
device = "Example"
grids = [
{ batches = 1, sides = [8, 1024], depths = [64] },
{ batches = 32, sides = [8], depths = [64] },
]

[[tables]]
problem-types = ["Cijk_Ailk_Bljk_SB", "Cijk_Ailk_Bljk_SB_GB"]
compared-with = "FINGERPRINT"
kernels = [
{ tile = [16, 16], depth = 32, grid = [8, 4], layers = 2, parts = 4, band = 8, padding = 16, cu-mode = true },
{ tile = [64, 64], depth = 8, grid = [8, 8], band = 8, padding = 16, loop = "TwoBuffers" },
{ tile = [32, 32], depth = 8, grid = [8, 8], band = 1, padding = 0 },
]
rows = [
"Aa ab",
"c",
]
"#;

/// Tiles of 48 at the sizes 8 and 20, of 24 at 30, and of 96 at 1024.
const AMDS: &str = "\
- {MinimumRequiredVersion: 4.35.0}
- sample
- gfx1100
- []
- {DataType: 0, IndexAssignmentsA: [0, 3, 2], IndexAssignmentsB: [3, 1, 2]}
- - {MacroTile0: 48, MacroTile1: 48, DepthU: 8, ThreadTile: [6, 6], WorkGroup: [8, 8, 1]}
  - {MacroTile0: 24, MacroTile1: 24, DepthU: 8, ThreadTile: [3, 3], WorkGroup: [8, 8, 1]}
  - {MacroTile0: 96, MacroTile1: 96, DepthU: 8, ThreadTile: [6, 6], WorkGroup: [16, 16, 1]}
- [2, 3, 0, 1]
- [[[8, 8, 1, 64], [0, 5.0]], [[20, 20, 1, 64], [0, 6.0]], [[30, 30, 1, 64], [1, 7.0]],
   [[1024, 1024, 1, 64], [2, 8.0]]]
- null
";

fn gfx1100() -> TargetId {
    let manifest = include_bytes!("../../../../manifests/targets.toml");
    let files = Files::from([("manifests/targets.toml".into(), manifest.into())]);
    Catalog::load(&files).unwrap().targets().parse_one("gfx1100").unwrap()
}

fn amds(text: &str, basis: Basis) -> LogicFile {
    let file =
        LogicFile::new("amd", Logic::parse("amd", text.as_bytes()).unwrap(), Digest::of(&[]));
    LogicFile { compared: Assessment::of(basis), ..file }
}

/// AMD's table with this `basis` and its fallback, under ours, which was compared with `compared`.
fn laid_over(basis: Basis, compared: &str) -> Vec<LogicFile> {
    let fingerprint = table_fingerprint(&amds(compared, basis)).unwrap();
    let ours =
        ShippedTuning::parse("ours", OURS.replace("FINGERPRINT", &fingerprint).as_bytes()).unwrap();
    let mut files =
        vec![amds(AMDS, basis), amds(&AMDS.replace("gfx1100", "fallback"), Basis::Default)];
    ours.lay_over("ours", &mut files, gfx1100().processor(), &ProblemType::all()).unwrap();
    files
}

/// The side of the tile that rocBLAS picks for each call, given by its M and N and its batch count.
fn tiles<const N: usize>(
    files: &[LogicFile],
    batching: Batching,
    calls: [(u32, u32); N],
) -> [u32; N] {
    let tables = LibraryPlan::new(&gfx1100(), files, &ProblemType::all()).unwrap().tables();
    let folder = Folder::load("gfx1100", |name| Ok(tables[name].to_bytes())).unwrap();
    let problem = ProblemType { batching, ..files[0].logic.problem };
    calls.map(|(side, batches)| {
        let (_, solution) = folder.select(&Call::new(problem, [side, side, 64], batches)).unwrap();
        solution.size_mapping.macro_tile[0]
    })
}

const CALLS: [(u32, u32); 5] = [(8, 1), (20, 4), (30, 1), (1024, 1), (8, 5)];

#[test]
fn ours_takes_the_place_of_a_table_that_was_not_measured_here() {
    for basis in [Basis::Copied, Basis::Borrowed, Basis::Placeholder] {
        let files = laid_over(basis, AMDS);
        assert_eq!(tiles(&files, Batching::Strided, CALLS), [16, 16, 16, 64, 32]);
        assert_eq!(tiles(&files, Batching::Pointers, CALLS), [32; 5]);
        let [fallback, strided, _] = &files[..] else { panic!("{files:?}") };
        assert_eq!(strided.assessment("gfx1100").basis, Basis::Predicted);
        assert_eq!(
            (fallback.logic.tunings.len(), fallback.logic.tunings[0].macro_tile),
            (1, [96, 96])
        );
    }
}

#[test]
fn a_measured_tile_gives_way_only_where_it_was_clearly_beaten() {
    let files = laid_over(Basis::Measured, AMDS);
    assert_eq!(tiles(&files, Batching::Strided, CALLS), [16, 16, 24, 96, 48]);
    assert_eq!(
        (files[0].assessment("gfx1100").basis, files[0].predicted_rows()),
        (Basis::Measured, 2)
    );
}

#[test]
fn a_measured_table_that_ours_was_not_compared_with_keeps_every_tile() {
    let files = laid_over(Basis::Measured, &AMDS.replace("5.0]", "5.5]"));
    assert_eq!(tiles(&files, Batching::Strided, CALLS), [48, 48, 24, 96, 48]);
}

#[test]
fn a_file_is_written_as_it_was_read() {
    assert_eq!(ShippedTuning::parse("ours", OURS.as_bytes()).unwrap().to_toml(), OURS);
}

#[test]
fn a_damaged_file_is_refused_with_the_cause() {
    for (from, to, cause) in [
        ("format = 1", "format = 2", "it has format 2"),
        ("Aa ab", "Aa ad", "table 1: `d` names none of its kernels"),
        ("Aa ab", "Aa a", "it has 4 rows, and the grids have 5 sizes"),
        ("_SB_GB", "_XB", "`Cijk_Ailk_Bljk_XB` is no problem type"),
        ("TwoBuffers", "Three", "unknown variant `Three`"),
        ("padding = 0", "pad = 0", "unknown field `pad`"),
    ] {
        let error = ShippedTuning::parse("ours", OURS.replace(from, to).as_bytes()).unwrap_err();
        assert!(error.exit_code() == 2 && error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_kernel_that_cannot_be_made_is_an_error_and_no_panic() {
    for (from, to) in [
        ("grid = [8, 4]", "grid = [0, 4]"),
        ("grid = [8, 4]", "grid = [4294967295, 4], matrix = 0"),
        ("layers = 2", "layers = 0"),
        ("depth = 32", "depth = 0"),
        ("depth = 8, grid = [8, 8], band = 8", "depth = 1, grid = [8, 8], band = 8"),
        ("padding = 0", "padding = 4294967280"),
        ("tile = [32, 32]", "tile = [33, 32]"),
    ] {
        let ours = ShippedTuning::parse("ours", OURS.replace(from, to).as_bytes()).unwrap();
        let mut files = Vec::new();
        ours.lay_over("ours", &mut files, gfx1100().processor(), &ProblemType::all()).unwrap();
        let error = LibraryPlan::new(&gfx1100(), &files, &ProblemType::all()).unwrap_err();
        assert!(error.headline().contains("cannot use ours for gfx1100"), "{to}: {error}");
    }
}
