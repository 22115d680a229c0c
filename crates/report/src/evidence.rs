//! The levels of evidence for an answer or a library.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How far an answer has been tried. The weakest sorts first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Evidence {
    Declared,
    Probed,
    Built,
    Simulated,
    Hardware,
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Declared => "declared",
            Self::Probed => "probed",
            Self::Built => "built",
            Self::Simulated => "simulated",
            Self::Hardware => "run on hardware",
        })
    }
}
