//! Carries out a plan, in an order that is safe to cut short anywhere.
//!
//! 1. The records gain the new files, and keep the old ones.
//! 2. Everything is written under a hidden name beside its place, and so on the same file system.
//! 3. Each piece is renamed into its place.
//! 4. The files that are no longer wanted are deleted.
//! 5. The records lose the old files.
//!
//! The hidden names follow from the paths in the records, so the next run finds what a kill left.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Permissions};
use std::io::{BufWriter, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rocsmith_diagnostic::{IoContext, Result};
use rustix::fs::{CWD, RenameFlags};

use super::content::Content;
use super::folder::{FolderKind, Output, OutputFolder};
use super::plan::{Plan, STAGED_PREFIX};
use crate::files;
use crate::store::{Digest, Entry};

/// The paths of the files to write, by the path of the piece that takes them to their places with
/// one rename. A piece is one file, or a whole folder.
type Pieces<'a> = BTreeMap<&'a str, Vec<&'a str>>;

impl OutputFolder {
    /// Gives each owner the files of its output, and returns the paths of those that it removed.
    ///
    /// It fails before it changes anything if a file that it did not write, or that has changed
    /// since, is in the way. A kill leaves each file whole, and the next call finishes the job.
    pub fn write(&mut self, outputs: &[Output<'_>]) -> Result<Vec<String>> {
        let plan = Plan::new(self, outputs)?;
        commit(self, &plan).map_err(|error| {
            error.context(format!("cannot write the output to {}", self.path.display()))
        })?;
        Ok(plan.removed.into_iter().collect())
    }
}

fn commit(folder: &mut OutputFolder, plan: &Plan<'_>) -> Result<()> {
    remove_staged(folder, plan);
    let pieces = pieces(folder, plan);
    let before = folder.records.saved.clone();
    record_intent(folder, plan);
    if let Err(error) = folder.records.save().and_then(|()| stage(folder, plan, &pieces)) {
        remove_staged(folder, plan);
        folder.records.by_owner = before;
        let _ = folder.records.save();
        return Err(error);
    }
    let moved =
        pieces.iter().try_for_each(|(piece, paths)| put_in_place(folder, plan, piece, paths));
    remove_staged(folder, plan);
    moved?;
    for path in plan.removed.iter().filter(|path| !is_in_a_piece(path, &pieces)) {
        remove(folder, path)?;
    }
    remove_unused_folders(folder, plan);
    seal_folders(folder, plan)?;
    record_result(folder, plan);
    folder.records.save()
}

/// A library's files must agree with each other, so a folder that changes as a whole is one piece.
fn pieces<'a>(folder: &OutputFolder, plan: &'a Plan<'_>) -> Pieces<'a> {
    let mut pieces = Pieces::new();
    let mut is_emptied = BTreeMap::new();
    for path in plan.written.keys() {
        let missing = folder.first_non_folder(path);
        let whole = files::parent_folders(path).find(|&parent| {
            let empties = || !folder.kind.is_plain() && plan.empties(folder, parent);
            Some(parent) == missing || *is_emptied.entry(parent).or_insert_with(empties)
        });
        pieces.entry(whole.unwrap_or(path)).or_default().push(path);
    }
    pieces
}

fn is_in_a_piece(path: &str, pieces: &Pieces<'_>) -> bool {
    files::parent_folders(path).chain([path]).any(|piece| pieces.contains_key(piece))
}

/// Where `piece` waits for its rename.
fn staged_path(folder: &OutputFolder, piece: &str) -> PathBuf {
    let place = folder.locate(piece);
    // The name itself may be too long to add to.
    let name = Digest::of(place.file_name().unwrap_or_default().as_encoded_bytes()).hex();
    place.with_file_name(format!("{STAGED_PREFIX}{}", &name[..16]))
}

/// Where the file `path` is within its staged `piece`.
fn staged_file(folder: &OutputFolder, piece: &str, path: &str) -> PathBuf {
    let staged = staged_path(folder, piece);
    files::below(piece, path).map_or_else(|| staged.clone(), |inner| staged.join(inner))
}

/// Removes every piece that this run, or one that was killed, can have staged.
fn remove_staged(folder: &OutputFolder, plan: &Plan<'_>) {
    let recorded = folder.records().flat_map(|(_, record)| record.paths());
    let paths = recorded.chain(plan.written.keys().map(String::as_str));
    let pieces =
        BTreeSet::from_iter(paths.flat_map(|path| files::parent_folders(path).chain([path])));
    for piece in pieces.into_iter().filter(|piece| folder.first_non_folder(piece).is_none()) {
        let staged = staged_path(folder, piece);
        if fs::remove_file(&staged).is_err() && staged.is_dir() {
            files::remove_folder(&staged);
        }
    }
}

fn record_intent(folder: &mut OutputFolder, plan: &Plan<'_>) {
    for (owner, new) in &plan.records {
        let mut folders = BTreeSet::new();
        for path in new.paths() {
            let missing = folder.first_non_folder(path);
            let made = files::parent_folders(path).filter(|parent| {
                missing.is_some_and(|missing| parent.len() >= missing.len())
                    || folder.records.made_folder(parent)
            });
            folders.extend(made.map(str::to_owned));
        }
        let record = folder.records.of(owner);
        record.folders.extend(folders);
        for (path, versions) in &new.files {
            record.files.entry(path.clone()).or_default().extend(versions.iter().cloned());
        }
        for (name, words) in &new.labels {
            record.labels.entry(name.clone()).or_default().extend(words.iter().cloned());
        }
    }
}

fn record_result(folder: &mut OutputFolder, plan: &Plan<'_>) {
    for (owner, new) in &plan.records {
        let parents = BTreeSet::from_iter(new.paths().flat_map(files::parent_folders));
        let record = folder.records.of(owner);
        record.folders.retain(|path| parents.contains(path.as_str()));
        record.files.clone_from(&new.files);
        record.labels.clone_from(&new.labels);
    }
    // The records of what the user has deleted would pile up.
    let root = &folder.root;
    let exists = |path: &str| root.join(path).symlink_metadata().is_ok();
    folder.records.by_owner.retain(|_, record| record.paths().any(exists));
}

fn stage(folder: &OutputFolder, plan: &Plan<'_>, pieces: &Pieces<'_>) -> Result<()> {
    for (piece, paths) in pieces {
        let parents =
            BTreeSet::from_iter(paths.iter().flat_map(|path| files::parent_folders(path)));
        for parent in parents.into_iter().filter(|parent| parent.len() >= piece.len()) {
            let staged = staged_file(folder, piece, parent);
            create_folder(folder, &staged).at("create", folder.path.join(parent))?;
        }
        for path in paths {
            stage_file(folder, path, plan.written[*path], &staged_file(folder, piece, path))?;
        }
    }
    Ok(())
}

fn create_folder(folder: &OutputFolder, place: &Path) -> std::io::Result<()> {
    fs::create_dir(place)?;
    if folder.kind.is_plain() {
        return Ok(());
    }
    fs::set_permissions(place, Permissions::from_mode(files::EXECUTABLE))
}

fn stage_file(
    folder: &OutputFolder,
    path: &str,
    content: &Content<'_>,
    staged: &Path,
) -> Result<()> {
    let shown = folder.path.join(path);
    match &content.entry {
        Entry::Symlink(target) => {
            std::os::unix::fs::symlink(target, staged).at("create", &shown)?
        }
        Entry::File { executable, .. } => {
            let file = File::create_new(staged).at("write", &shown)?;
            let mode = if folder.kind.is_plain() {
                let replaced = folder.locate(path).metadata().ok().filter(|old| old.is_file());
                replaced.map(|old| old.permissions())
            } else {
                Some(Permissions::from_mode(files::file_mode(*executable)))
            };
            if let Some(mode) = mode {
                file.set_permissions(mode).at("set the mode of", &shown)?;
            }
            let mut writer = BufWriter::new(&file);
            content.write_to(&mut writer, &shown)?;
            writer.flush().at("write", &shown)?;
            // Unlike a build, such a file may be the only copy of someone's work.
            if folder.editable.contains(path) {
                file.sync_all().at("write", &shown)?;
            }
        }
    }
    if matches!(folder.kind, FolderKind::Prefix) {
        files::fix_time(staged)?;
    }
    Ok(())
}

fn put_in_place(folder: &OutputFolder, plan: &Plan<'_>, piece: &str, paths: &[&str]) -> Result<()> {
    let staged = staged_path(folder, piece);
    let place = folder.locate(piece);
    let is_folder = |path: &Path| path.symlink_metadata().is_ok_and(|found| found.is_dir());
    let replaces_file_with_file = !is_folder(&staged) && !is_folder(&place);
    if !folder.has(piece) || replaces_file_with_file {
        return fs::rename(&staged, &place).at("write", folder.path.join(piece));
    }
    // The user may have added a file since the plan was made, and NFS, for one, cannot exchange.
    let goes_whole = !is_folder(&place) || plan.empties(folder, piece);
    if goes_whole
        && rustix::fs::renameat_with(CWD, &staged, CWD, &place, RenameFlags::EXCHANGE).is_ok()
    {
        return Ok(());
    }
    put_in_place_by_file(folder, plan, piece, paths)
}

fn put_in_place_by_file(
    folder: &OutputFolder,
    plan: &Plan<'_>,
    piece: &str,
    paths: &[&str],
) -> Result<()> {
    let is_inside = |path: &&String| *path == piece || files::below(piece, path).is_some();
    for path in plan.removed.iter().filter(is_inside) {
        remove(folder, path)?;
    }
    for path in paths {
        for parent in files::parent_folders(path).map(|parent| folder.root.join(parent)) {
            if !parent.is_dir() {
                create_folder(folder, &parent).at("create", &parent)?;
            }
        }
        let staged = staged_file(folder, piece, path);
        fs::rename(staged, folder.locate(path)).at("write", folder.path.join(path))?;
    }
    Ok(())
}

/// Deletes a file, and then those folders above it that rocsmith made and that are now empty.
fn remove(folder: &OutputFolder, path: &str) -> Result<()> {
    match fs::remove_file(folder.root.join(path)) {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        result => result.at("remove", folder.path.join(path))?,
    }
    for parent in Vec::from_iter(files::parent_folders(path)).into_iter().rev() {
        if !folder.records.made_folder(parent) || fs::remove_dir(folder.root.join(parent)).is_err()
        {
            break;
        }
    }
    Ok(())
}

/// A kill, or the user, can have left one of the owners' folders empty.
fn remove_unused_folders(folder: &OutputFolder, plan: &Plan<'_>) {
    for record in plan.records.keys().filter_map(|owner| folder.record(owner)) {
        // In reverse order, each folder comes after those that are in it.
        for path in record.folders.iter().rev() {
            if folder.first_non_folder(path).is_none() {
                let _ = fs::remove_dir(folder.root.join(path));
            }
        }
    }
}

/// Gives the folders of a prefix their fixed time, now that nothing more changes in them.
fn seal_folders(folder: &OutputFolder, plan: &Plan<'_>) -> Result<()> {
    if !matches!(folder.kind, FolderKind::Prefix) {
        return Ok(());
    }
    let parents =
        BTreeSet::from_iter(plan.written.keys().flat_map(|path| files::parent_folders(path)));
    for parent in parents.into_iter().filter(|parent| folder.records.made_folder(parent)) {
        files::fix_time(&folder.root.join(parent))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: [(&str, &str); 4] =
        [("lib/a", "old"), ("lib/gone/b", "old"), ("was-file", "old"), ("was-folder/c", "old")];
    const NEW: [(&str, &str); 4] =
        [("lib/a", "new"), ("lib/d", "new"), ("was-file/e", "new"), ("was-folder", "new")];
    const THIRD: [(&str, &str); 1] = [("other", "third")];

    fn outputs(files: &[(&str, &str)]) -> [Output<'static>; 1] {
        let mut output = Output::new("owner");
        for (path, text) in files {
            output.files.insert((*path).to_owned(), Content::bytes(*text));
        }
        [output]
    }

    fn open(path: &Path) -> OutputFolder {
        OutputFolder::create(path, FolderKind::Prefix, "a test").unwrap()
    }

    /// Asserts that the folder holds these files, its record, and no empty folder.
    #[track_caller]
    fn assert_holds(root: &Path, expected: &[(&str, &str)]) {
        let mut found = BTreeMap::new();
        let mut visit = |name: &str, path: &Path, metadata: &fs::Metadata| {
            if metadata.is_dir() {
                assert!(!files::list_folder(path)?.is_empty(), "{name} is empty");
            } else if name != ".rocsmith/owner.files" {
                found.insert(name.to_owned(), fs::read_to_string(path).unwrap());
            }
            Ok(())
        };
        files::walk(root, &mut visit).unwrap();
        let expected = expected.iter().map(|(path, text)| (path.to_string(), text.to_string()));
        assert_eq!(found, BTreeMap::from_iter(expected));
    }

    #[test]
    fn the_next_write_finishes_one_that_stopped_after_any_piece() {
        for by_file in [false, true] {
            for done in 0..=3 {
                for next in [&NEW[..], &OLD, &THIRD] {
                    let root = tempfile::tempdir().unwrap();
                    open(root.path()).write(&outputs(&OLD)).unwrap();

                    let mut folder = open(root.path());
                    let new = outputs(&NEW);
                    let plan = Plan::new(&folder, &new).unwrap();
                    let pieces = pieces(&folder, &plan);
                    assert_eq!(pieces.len(), 3);
                    record_intent(&mut folder, &plan);
                    folder.records.save().unwrap();
                    stage(&folder, &plan, &pieces).unwrap();
                    let put = if by_file { put_in_place_by_file } else { put_in_place };
                    for (piece, paths) in pieces.iter().take(done) {
                        put(&folder, &plan, piece, paths).unwrap();
                    }
                    drop(folder);

                    open(root.path()).write(&outputs(next)).unwrap();
                    assert_holds(root.path(), next);
                }
            }
        }
    }

    #[test]
    fn a_file_that_arrives_while_a_folder_is_staged_stays() {
        let root = tempfile::tempdir().unwrap();
        open(root.path()).write(&outputs(&OLD[..2])).unwrap();
        let mut new = outputs(&NEW[..1]);
        let late = root.path().join("lib/late");
        let runs = std::cell::Cell::new(0);
        let generate = move |sink: &mut dyn Write| {
            // The second run is the one that stages the file.
            if runs.replace(runs.get() + 1) == 1 {
                fs::write(&late, "mine").unwrap();
            }
            sink.write_all(b"new").at("write", "lib/d")
        };
        new[0].files.insert("lib/d".into(), Content::generated(generate).unwrap());
        open(root.path()).write(&new).unwrap();
        assert_holds(root.path(), &[NEW[0], NEW[1], ("lib/late", "mine")]);
    }
}
