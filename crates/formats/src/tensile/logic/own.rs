//! The parameters that rocsmith's templates have and Tensile's generator lacks.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::tensile::yaml::{LineError, Node};

/// What a solution with the field `RocsmithLoop` says of its kernel. For any other solution, these
/// are worked out from AMD's parameters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct OwnParameters {
    /// How the loop over K is pipelined.
    pub main_loop: MainLoop,
    /// Whether a workgroup keeps to one of the two compute units of an RDNA workgroup processor.
    pub cu_mode: bool,
    /// The bytes after each row of a tile in LDS.
    pub padding: u32,
}

/// The loops of `kernels/loop.hpp`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum MainLoop {
    /// Staging a tile and multiplying it take turns.
    #[default]
    TakingTurns,
    /// They overlap, with one buffer in LDS.
    OneBuffer,
    /// They overlap, with two buffers in LDS.
    TwoBuffers,
}

impl MainLoop {
    /// Every one.
    pub const ALL: [Self; 3] = [Self::TakingTurns, Self::OneBuffer, Self::TwoBuffers];

    /// How many tiles of A, and of B, are in LDS at once.
    pub fn buffers(self) -> u32 {
        if self == Self::TwoBuffers { 2 } else { 1 }
    }
}

/// As logic files spell it.
impl fmt::Display for MainLoop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TakingTurns => "TakingTurns",
            Self::OneBuffer => "OneBuffer",
            Self::TwoBuffers => "TwoBuffers",
        })
    }
}

impl OwnParameters {
    pub(super) fn from_yaml(solution: &Node) -> Result<Option<Self>, LineError> {
        let cu_mode = solution.get("RocsmithCuMode");
        let padding = solution.get("RocsmithPadding");
        let Some(name) = solution.get("RocsmithLoop") else {
            return match cu_mode.or(padding) {
                Some(value) => Err(value.error("this field needs `RocsmithLoop` beside it")),
                None => Ok(None),
            };
        };
        let text = name.text()?;
        let main_loop = MainLoop::ALL.into_iter().find(|each| each.to_string() == text);
        Ok(Some(Self {
            main_loop: main_loop
                .ok_or_else(|| name.expected("`TakingTurns`, `OneBuffer` or `TwoBuffers`"))?,
            cu_mode: cu_mode.map_or(Ok(false), Node::switch)?,
            padding: padding.map_or(Ok(0), Node::count)?,
        }))
    }
}
