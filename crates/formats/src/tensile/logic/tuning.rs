//! One solution of a logic file.

use serde::{Deserialize, Serialize};

use super::own::OwnParameters;
use super::scope::Scope;
use crate::tensile::problem::Alternate;
use crate::tensile::yaml::{LineError, Node};

/// The parameters of one solution that give a kernel its shape.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tuning {
    /// Where the solution starts in its file.
    pub line: u32,
    /// The rows and columns of D that one workgroup computes.
    pub macro_tile: [u32; 2],
    /// How much of K is staged at a time.
    pub depth: u32,
    /// Threads along M, N and K.
    pub workgroup: [u32; 3],
    /// The rows and columns of D that one thread computes, without a matrix instruction.
    pub thread_tile: [u32; 2],
    /// The matrix instruction, if the solution uses one.
    pub matrix: Option<MatrixTile>,
    /// How many columns of tiles are walked together.
    pub workgroup_mapping: i32,
    /// Into how many parts K is split among workgroups.
    pub split_k: u32,
    /// The sizes that it may be picked for.
    pub scope: Scope,
    /// How many elements of A and B fit into the LDS that AMD's kernel takes.
    pub lds_elements: Option<u32>,
    /// How f16 inputs are multiplied. It comes from the file's problem type.
    pub alternate: Alternate,
    /// The parameters of rocsmith's templates, if the solution sets them.
    pub own: Option<OwnParameters>,
}

/// How a solution lays matrix instructions over its macro tile.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct MatrixTile {
    /// The instruction's M, N, K and number of blocks.
    pub instruction: [u32; 4],
    /// Waves along M and N.
    pub waves: [u32; 2],
    /// Instructions of each wave along M and N.
    pub blocks: [u32; 2],
}

impl MatrixTile {
    /// Old files give the threads along M and N, of waves of 64, in place of waves and blocks.
    fn from_threads(instruction: [u32; 4], solution: &Node) -> Result<Self, LineError> {
        let [m, n, _, blocks] = instruction.map(|each| each.max(1));
        let [x, y] = [solution.field("MIWG0")?.count()?, solution.field("MIWG1")?.count()?];
        let [rows, columns] = solution.field("ThreadTile")?.counts()?;
        let across = (x / m / blocks).max(1);
        let waves = [across, x.saturating_mul(y) / 64 / across];
        Ok(Self { instruction, waves, blocks: [rows, columns / n] })
    }
}

impl Tuning {
    pub(super) fn from_yaml(solution: &Node) -> Result<Self, LineError> {
        let count = |name| solution.field(name)?.count();
        let matrix = match solution.get("MatrixInstruction").filter(|shape| !shape.is_off()) {
            None => None,
            Some(shape)
                if solution.get("MIWG0").is_some() && solution.get("MIWaveGroup").is_none() =>
            {
                Some(MatrixTile::from_threads(shape.counts()?, solution)?)
            }
            Some(shape) => Some(MatrixTile {
                instruction: shape.counts()?,
                waves: solution.field("MIWaveGroup")?.counts()?,
                blocks: solution.field("MIWaveTile")?.counts()?,
            }),
        };
        // With -1, hipBLASLt chooses for each call.
        let split_k = solution.get("GlobalSplitU").filter(|parts| parts.integer().ok() != Some(-1));
        let split_k = split_k.map_or(Ok(1), Node::count)?;
        Ok(Self {
            line: solution.line,
            macro_tile: [count("MacroTile0")?, count("MacroTile1")?],
            depth: count("DepthU")?,
            workgroup: solution.field("WorkGroup")?.counts()?,
            thread_tile: solution.field("ThreadTile")?.counts()?,
            matrix,
            workgroup_mapping: solution.get("WorkGroupMapping").map_or(Ok(1), Node::integer)?,
            split_k,
            scope: Scope::from_yaml(solution, split_k)?,
            lds_elements: lds_elements(solution)?,
            alternate: Alternate::Off,
            own: OwnParameters::from_yaml(solution)?,
        })
    }
}

/// The count in the file can include an operand that goes straight to registers.
fn lds_elements(solution: &Node) -> Result<Option<u32>, LineError> {
    let is_on = |name| solution.get(name).is_some_and(|value| !value.is_off());
    let other = match (is_on("DirectToVgprA"), is_on("DirectToVgprB")) {
        (false, false) => {
            let Some(elements) = solution.get("LdsNumElements") else { return Ok(None) };
            return Ok(Some(elements.count()?));
        }
        (true, _) => "MacroTile1",
        (false, true) => "MacroTile0",
    };
    Ok(Some(solution.field(other)?.count()?.saturating_mul(solution.field("DepthU")?.count()?)))
}
