//! Rebases patches onto another version of their source, by a three-way merge of each file.

use std::fmt;
use std::slice;

use flickzeug::MergeOptions;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Digest;
use serde::Serialize;

use crate::apply::{parse_all, revertible};
use crate::hunk;
use crate::read::{Change, Parsed, PatchFile};
use crate::report::Finding;
use crate::working_copy::{File, SourceFiles, WorkingCopy};
use crate::write::{self, Section};

/// What a refresh made of a patch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum RefreshStatus {
    /// It applies as it is.
    Unchanged,
    /// It applied at an offset, and has new line numbers.
    Moved,
    /// It did not apply, and has new hunks.
    Merged,
    /// The new version has all of it.
    Upstream,
    /// It could not be merged, and is as it was.
    Conflict,
}

impl fmt::Display for RefreshStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Unchanged => "unchanged",
            Self::Moved => "moved",
            Self::Merged => "merged",
            Self::Upstream => "already upstream",
            Self::Conflict => "conflict",
        })
    }
}

/// A file in which a patch and the new version change the same lines.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct MergeConflict {
    /// The file in the source.
    pub file: String,
    /// A file name for `text`. It holds a digest, so no other conflict has it.
    pub name: String,
    /// The file with all three versions of those lines, between markers.
    #[serde(skip)]
    pub text: Vec<u8>,
}

/// The result for one patch.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Refreshed {
    /// The name of the [`PatchFile`].
    pub name: String,
    /// What was done.
    pub status: RefreshStatus,
    /// What is in conflict, or else what was dropped from the patch, placed with fuzz or resolved by hand.
    pub findings: Vec<Finding>,
    /// The conflicts that editing a file can resolve.
    pub conflicts: Vec<MergeConflict>,
    /// The patch now.
    #[serde(skip)]
    pub bytes: Vec<u8>,
}

/// Gives a [`MergeConflict`]'s text as someone has edited it, by its name.
type Edits<'a> = &'a dyn Fn(&str) -> Option<Vec<u8>>;

impl SourceFiles<'_> {
    /// Rebases `patches` from `base`, which they apply to, onto these files. Nothing is written.
    ///
    /// Without a base, hunks can only move or take fuzz. `edits` is asked for each [`MergeConflict`] by its
    /// name, and a text without markers resolves it.
    pub fn refresh(
        self,
        base: Option<SourceFiles<'_>>,
        patches: &[PatchFile],
        edits: impl Fn(&str) -> Option<Vec<u8>>,
    ) -> Result<Vec<Refreshed>> {
        if let Some(base) = base {
            base.check_exists()?;
        }
        self.check_exists()?;
        let parsed = parse_all(patches)?;
        let mut old = base.map(WorkingCopy::new);
        let mut new = WorkingCopy::new(self);
        let can_revert = revertible(&new, &parsed)?;
        let mut results = Vec::new();
        for ((file, patch), can_revert) in patches.iter().zip(&parsed).zip(can_revert) {
            let on_old = match &old {
                Some(old) => Some(old.attempt(&patch.changes)?),
                None => None,
            };
            let on_old = on_old.filter(|attempt| attempt.faults.is_empty());
            let mut merge = Merge {
                old: if on_old.is_some() { old.clone() } else { None },
                new: new.clone(),
                reverse: file.reverse,
                edits: &edits,
                no_base: match base {
                    Some(_) => {
                        "the patch does not apply to the base either, so it cannot be merged"
                    }
                    None => "a merge needs the version that the patch applies to, as the base",
                },
                notes: Vec::new(),
                faults: Vec::new(),
                conflicts: Vec::new(),
            };
            let (status, bytes) = merge.patch(file, patch, can_revert, &mut new)?;
            old = on_old.map(|attempt| attempt.work).or(old);
            let (findings, conflicts) = match status {
                RefreshStatus::Conflict => (merge.faults, merge.conflicts),
                RefreshStatus::Upstream => Default::default(),
                _ => (merge.notes, Vec::new()),
            };
            let bytes = bytes.unwrap_or_else(|| file.bytes.clone());
            results.push(Refreshed { name: file.name.clone(), status, findings, conflicts, bytes });
        }
        Ok(results)
    }
}

/// One patch on its way from the old version to the new.
struct Merge<'a> {
    /// The two versions, with the changes so far. The old is there only if the patch fits it.
    old: Option<WorkingCopy<'a>>,
    new: WorkingCopy<'a>,
    reverse: bool,
    edits: Edits<'a>,
    /// What to report when a merge needs the old version, and there is none.
    no_base: &'static str,
    notes: Vec<Finding>,
    faults: Vec<Finding>,
    conflicts: Vec<MergeConflict>,
}

impl Merge<'_> {
    /// Gives the patch's new text, if it has one, and applies the patch to `target`.
    fn patch(
        &mut self,
        file: &PatchFile,
        patch: &Parsed,
        can_revert: bool,
        target: &mut WorkingCopy,
    ) -> Result<(RefreshStatus, Option<Vec<u8>>)> {
        let sections =
            patch.changes.iter().map(|change| self.change(change)).collect::<Result<Vec<_>>>()?;
        let direct = target.attempt(&patch.changes)?;
        let applies = direct.faults.is_empty();
        if !self.faults.is_empty() {
            let is_there = can_revert && !applies;
            return Ok((
                if is_there { RefreshStatus::Upstream } else { RefreshStatus::Conflict },
                None,
            ));
        } else if sections.iter().all(|section| matches!(section, Section::Drop)) {
            return Ok((RefreshStatus::Upstream, None));
        } else if sections.iter().all(|section| matches!(section, Section::Keep)) {
            *target = direct.work;
            return Ok((RefreshStatus::Unchanged, None));
        }
        let fresh = PatchFile { bytes: write::rewritten(patch, &sections), ..file.clone() };
        // What is handed on is proven: it is read back, and must give the merged files.
        let proof = target.attempt(&fresh.parse()?.changes)?;
        if !proof.faults.is_empty() || !proof.work.changes().eq(self.new.changes()) {
            return Err(Error::failed(format!(
                "the merge of {} cannot be written as a patch",
                file.name
            ))
            .hint("rebase this patch by hand"));
        }
        let only_moved = applies && direct.work.changes().eq(proof.work.changes());
        *target = proof.work;
        Ok((
            if only_moved { RefreshStatus::Moved } else { RefreshStatus::Merged },
            Some(fresh.bytes),
        ))
    }

    fn change(&mut self, change: &Change) -> Result<Section> {
        let alone = slice::from_ref(change);
        let (from, to) = self.new.paths_of(change)?;
        let direct = self.new.attempt(alone)?;
        let sides = self.advance_old(change)?;
        let ours = if to.is_some() { self.new.file(from)? } else { None };
        let is_taken = from != to && self.new.file(to)?.is_some();
        let (Some(ours), Some([base, theirs]), false) = (ours, &sides, is_taken) else {
            return self.without_merge(change, sides.is_some());
        };
        let Some(merged) = self.merged(change.name(), &base.bytes, &ours.bytes, &theirs.bytes)
        else {
            return Ok(Section::Keep);
        };
        let executable = change.executable[1].unwrap_or(ours.executable);
        let after = File { bytes: merged.into(), executable };
        if after == ours && from == to {
            return Ok(self.dropped(change));
        }
        self.new.put(from, to, after.clone());
        if direct.faults.is_empty()
            && direct.notes.is_empty()
            && direct.work.file(to)?.as_ref() == Some(&after)
        {
            return Ok(Section::Keep);
        }
        Ok(self.section(&ours, &after))
    }

    /// Applies `change` to the old version, and gives its file before and after.
    fn advance_old(&mut self, change: &Change) -> Result<Option<[File; 2]>> {
        let Some(old) = &mut self.old else { return Ok(None) };
        let (from, to) = old.paths_of(change)?;
        let before = old.file(from)?.unwrap_or_default();
        *old = old.attempt(slice::from_ref(change))?.work;
        Ok(Some([before, old.file(to)?.unwrap_or_default()]))
    }

    /// For a change that has no three files to merge: it fits, is there already, or conflicts.
    fn without_merge(&mut self, change: &Change, has_base: bool) -> Result<Section> {
        let alone = slice::from_ref(change);
        let (from, to) = self.new.paths_of(change)?;
        let direct = self.new.attempt(alone)?;
        if self.new.has(alone, &direct)? {
            return Ok(self.dropped(change));
        } else if !direct.faults.is_empty() {
            let wants_base = !has_base && !direct.is_gone && from.and(to).is_some();
            if wants_base && let Some(section) = self.with_fuzz(change)? {
                return Ok(section);
            }
            self.faults.extend(direct.faults);
            if wants_base {
                self.faults.push(Finding::new(change.name()).with_message(self.no_base));
            }
            return Ok(Section::Keep);
        }
        let before = self.new.file(from)?.unwrap_or_default();
        self.new = direct.work;
        let after = self.new.file(to)?.unwrap_or_default();
        Ok(if direct.notes.is_empty() { Section::Keep } else { self.section(&before, &after) })
    }

    /// Applies `change` if no more than its outer context differs, and notes where, for review.
    fn with_fuzz(&mut self, change: &Change) -> Result<Option<Section>> {
        let (from, to) = self.new.paths_of(change)?;
        let before = self.new.file(from)?.unwrap_or_default();
        let lines = hunk::lines(&before.bytes);
        let mut refitted = change.clone();
        let mut notes = Vec::new();
        for (number, hunk) in (1..).zip(&mut refitted.hunks) {
            let Some((fitting, fuzz, line)) = hunk.refitted(&lines) else { continue };
            *hunk = fitting;
            let place = Finding {
                hunk: Some(number),
                line: Some(line),
                fuzz: Some(fuzz),
                ..Finding::new(change.name())
            };
            notes.push(place.with_message(format!("was placed with fuzz {fuzz}: review it")));
        }
        let attempt = self.new.attempt(&[refitted])?;
        if !attempt.faults.is_empty() {
            return Ok(None);
        }
        self.notes.extend(notes);
        self.new = attempt.work;
        let after = self.new.file(to)?.unwrap_or_default();
        Ok(Some(self.section(&before, &after)))
    }

    fn merged(&mut self, path: &str, base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
        let mut options = MergeOptions::new();
        options.set_conflict_labels("new version", "base", "patch");
        let text = match options.merge_bytes(base, ours, theirs) {
            Ok(merged) => return Some(merged),
            Err(text) => text,
        };
        let stem = path.rsplit('/').next().unwrap_or(path);
        let name = format!("{}-{stem}", &Digest::of(&text).hex()[..8]);
        let edited = (self.edits)(&name);
        let marked = marked_lines(edited.as_ref().unwrap_or(&text));
        if marked.is_empty() {
            self.notes
                .push(Finding::new(path).with_message(format!("as it was resolved in {name}")));
            return edited;
        }
        self.faults.push(
            Finding { line: marked.first().copied(), ..Finding::new(path) }.with_message(format!(
                "the patch and the new version change the same lines, from line {}",
                marked[0]
            )),
        );
        self.conflicts.push(MergeConflict { file: path.to_owned(), name, text });
        None
    }

    fn dropped(&mut self, change: &Change) -> Section {
        self.notes.push(
            Finding::new(change.name()).with_message("dropped: the new version has this part"),
        );
        Section::Drop
    }

    fn section(&self, before: &File, after: &File) -> Section {
        let (before, after) = if self.reverse { (after, before) } else { (before, after) };
        Section::Hunks(write::hunks(&before.bytes, &after.bytes))
    }
}

/// The numbers of the lines that have one of our markers.
fn marked_lines(text: &[u8]) -> Vec<usize> {
    const MARKERS: [&[u8]; 3] = [b"<<<<<<< new version", b"||||||| base", b">>>>>>> patch"];
    let is_marked =
        |line: &[u8]| MARKERS.iter().any(|marker| line.trim_ascii_end().ends_with(marker));
    (1..).zip(hunk::lines(text)).filter(|(_, line)| is_marked(line)).map(|(at, _)| at).collect()
}
