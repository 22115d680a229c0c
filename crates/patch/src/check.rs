//! Says of each patch in a list whether it applies, and if not, why.

use std::collections::BTreeSet;
use std::fmt;

use rocsmith_diagnostic::Result;
use serde::Serialize;

use crate::read::{Parsed, reversed};
use crate::work::Work;
use crate::{PatchFile, SourceFiles};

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

    pub(crate) fn saying(self, message: impl Into<String>) -> Self {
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
    /// That of the [`PatchFile`].
    pub name: String,
    /// The verdict.
    pub status: PatchStatus,
    /// The hunks that moved if it applies, else all that does not fit.
    pub findings: Vec<Finding>,
    /// Earlier patches to the same files that failed too, and so may be the cause.
    pub after: Vec<String>,
}

impl SourceFiles<'_> {
    /// Tries `patches` in order, each on top of those before it that apply. Nothing is written.
    ///
    /// It is an error only if a patch or a file cannot be read.
    pub fn check(self, patches: &[PatchFile]) -> Result<Vec<PatchReport>> {
        self.check_exists()?;
        Ok(run(Work::new(self), patches)?.1)
    }
}

pub(crate) fn parse_all(patches: &[PatchFile]) -> Result<Vec<Parsed>> {
    patches.iter().map(PatchFile::parse).collect()
}

/// Which patches come off, from the last to the first. That finds one that is there but whose
/// lines a later one, which is there too, has changed again.
pub(crate) fn come_off(source: &Work, patches: &[Parsed]) -> Result<Vec<bool>> {
    let (mut work, mut found) = (source.clone(), vec![false; patches.len()]);
    for (index, patch) in patches.iter().enumerate().rev() {
        let attempt = work.attempt(&reversed(&patch.changes))?;
        if attempt.is_proven() {
            (work, found[index]) = (attempt.work, true);
        }
    }
    Ok(found)
}

pub(crate) fn run<'a>(
    mut work: Work<'a>,
    patches: &[PatchFile],
) -> Result<(Work<'a>, Vec<PatchReport>)> {
    let parsed = parse_all(patches)?;
    let comes_off = come_off(&work, &parsed)?;
    let mut failed: Vec<(&String, BTreeSet<&str>)> = Vec::new();
    let mut reports = Vec::new();
    for ((PatchFile { name, .. }, patch), comes_off) in patches.iter().zip(&parsed).zip(comes_off) {
        let attempt = work.attempt(&patch.changes)?;
        let mut after = Vec::new();
        let applies = attempt.faults.is_empty();
        let (status, findings) = if comes_off && !applies || work.has(&patch.changes, &attempt)? {
            (PatchStatus::Upstream, Vec::new())
        } else if applies {
            work = attempt.work;
            let moved = attempt.notes.iter().any(|note| note.offset.is_some());
            (if moved { PatchStatus::Offset } else { PatchStatus::Applies }, attempt.notes)
        } else {
            let causes = failed
                .iter()
                .filter(|(_, paths)| attempt.faults.iter().any(|it| paths.contains(&*it.file)));
            after.extend(causes.map(|(name, _)| (*name).clone()));
            failed.push((name, patch.paths()));
            (if attempt.is_gone { PatchStatus::Gone } else { PatchStatus::Stale }, attempt.faults)
        };
        reports.push(PatchReport { name: name.clone(), status, findings, after });
    }
    Ok((work, reports))
}
