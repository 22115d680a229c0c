//! What is reported of a patch, and of each of its files and hunks.

use std::fmt;

use serde::Serialize;

/// How a patch stands to a source.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum PatchStatus {
    /// Every hunk is where it says.
    Applies,
    /// Every hunk matches exactly, but some have moved.
    Offset,
    /// The source has the change already.
    Upstream,
    /// Some part does not match.
    Stale,
    /// The source lacks a file that it changes.
    Gone,
}

impl PatchStatus {
    /// Whether a build can apply the patch.
    pub fn applies(self) -> bool {
        matches!(self, Self::Applies | Self::Offset)
    }
}

impl fmt::Display for PatchStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Applies => "applies",
            Self::Offset => "applies at an offset",
            Self::Upstream => "already upstream",
            Self::Stale => "stale",
            Self::Gone => "file gone",
        })
    }
}

/// Something about one file or hunk of a patch.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// The file in the source.
    pub file: String,
    /// The hunk, counted from 1 in each file.
    pub hunk: Option<usize>,
    /// The line at which the hunk expects to be.
    pub line: Option<usize>,
    /// How many lines further down it is.
    pub offset: Option<isize>,
    /// The fuzz with which GNU patch would force it in.
    pub fuzz: Option<usize>,
    /// What is the matter.
    pub message: String,
}

impl Finding {
    pub(crate) fn new(file: &str) -> Self {
        Self { file: file.to_owned(), ..Self::default() }
    }

    pub(crate) fn with_message(self, message: impl Into<String>) -> Self {
        Self { message: message.into(), ..self }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A name can hold control characters.
        write!(f, "{}: ", self.file.replace(char::is_control, "?"))?;
        if let (Some(hunk), Some(line)) = (self.hunk, self.line) {
            write!(f, "hunk {hunk}, at line {line}, ")?;
        }
        f.write_str(&self.message)
    }
}

/// The result for one patch.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct PatchReport {
    /// The name of the [`PatchFile`](crate::PatchFile).
    pub name: String,
    /// The verdict.
    pub status: PatchStatus,
    /// The hunks that moved if it applies, else all that does not fit.
    pub findings: Vec<Finding>,
    /// Earlier patches to the same files that failed too, and so may be the cause.
    pub after: Vec<String>,
}
