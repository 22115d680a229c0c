//! A small logic file for the tests.

use rocsmith_catalog::{Catalog, Files, TargetId};
use rocsmith_engine::Digest;
use rocsmith_formats::tensile::Logic;
use rocsmith_gemm::LogicFile;

/// One solution for sgemm, on line 6, and three rows of the size 8x8x8.
pub(crate) const GENERAL: &str = "\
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

pub(crate) fn target(name: &str) -> TargetId {
    let manifest = include_bytes!("../../../manifests/targets.toml");
    let files = Files::from([("manifests/targets.toml".into(), manifest.into())]);
    Catalog::load(&files).unwrap().targets().parse_one(name).unwrap()
}

/// One of AMD's files.
pub(crate) fn logic_file(name: &str, text: &str) -> LogicFile {
    LogicFile::new(name, Logic::parse(name, text.as_bytes()).unwrap(), Digest::of(text.as_bytes()))
}
