//! Reads only the tiles out of a library file, which may be rocBLAS's or hipBLASLt's.

use rocsmith_diagnostic::Result;
use serde::Deserialize;

use super::{compressed, scan};
use crate::tensile::data_type::DataType;
use crate::tensile::library::unreadable;

/// The tile of one solution in a library.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct InstalledTile {
    /// The type of A.
    pub input: DataType,
    /// The rows and columns of D that a workgroup computes.
    pub tile: [u32; 2],
    /// How much of K is staged at a time.
    pub depth: u32,
}

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    solutions: Vec<Solution>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Solution {
    problem_type: Problem,
    size_mapping: Mapping,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Problem {
    a_type: InputType,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum InputType {
    Known(DataType),
    Other(serde::de::IgnoredAny),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Mapping {
    macro_tile: [u32; 3],
    depth_u: u32,
}

impl InstalledTile {
    /// Those of the MessagePack file called `name`, which may be compressed. Solutions in types that
    /// are not tuned are passed over.
    pub fn read_all(name: &str, bytes: &[u8]) -> Result<Vec<Self>> {
        let bytes = compressed::plain(bytes).map_err(|why| unreadable(name, why))?;
        scan::check(&bytes).map_err(|why| unreadable(name, why))?;
        let file: File = rmp_serde::from_slice(&bytes).map_err(|why| unreadable(name, why))?;
        let tile = |Solution { problem_type, size_mapping }| {
            let InputType::Known(input) = problem_type.a_type else { return None };
            let [m, n, _] = size_mapping.macro_tile;
            (!input.needs_cdna3()).then_some(Self {
                input,
                tile: [m, n],
                depth: size_mapping.depth_u,
            })
        };
        Ok(file.solutions.into_iter().filter_map(tile).collect())
    }
}

#[cfg(test)]
mod tests {
    use rmpv::Value;

    use super::super::tree::{map, pack};
    use super::*;

    #[test]
    fn tiles_are_read_whatever_else_a_solution_has_and_unknown_types_are_passed_over() {
        let solution = |input: &str| {
            let tile = Value::Array([128, 96, 1].map(Value::from).into());
            map([
                ("problemType", map([("aType", input.into()), ("useBias", 1.into())])),
                ("sizeMapping", map([("macroTile", tile), ("depthU", 32.into())])),
            ])
        };
        let bytes = pack(&map([("solutions", vec![solution("Float8"), solution("Half")].into())]));
        let expected = InstalledTile { input: DataType::Half, tile: [128, 96], depth: 32 };
        assert_eq!(InstalledTile::read_all("a.dat", &bytes).unwrap(), [expected]);
        assert!(InstalledTile::read_all("a.dat", &bytes[..bytes.len() - 1]).is_err());
    }
}
