//! Reads a user's logic files, and the custom kernels beside them.

use std::fs;
use std::path::{Path, PathBuf};

use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Engine, Entry, Tree};
use rocsmith_formats::tensile::Logic;
use walkdir::WalkDir;

use crate::custom::CustomSource;
use crate::logic::{LogicFile, Source, read_logic};

/// AMD's folders nest four deep.
const MAX_DEPTH: usize = 8;
const SOURCES: [&str; 3] = ["hip", "cpp", "s"];
const HEADERS: [&str; 3] = ["h", "hpp", "inc"];

/// Whether `name` is that of a logic file.
pub fn is_yaml(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.ends_with(".yaml") || name.ends_with(".yml")
}

/// The logic file at `path`, or all that are below that folder: each one's name, and where it is.
fn find_logic(path: &Path) -> Result<Vec<(String, PathBuf)>> {
    let found = match path.file_name() {
        Some(name) if path.is_file() => {
            vec![(name.to_string_lossy().into_owned(), path.to_owned())]
        }
        _ => logic_below(path)?,
    };
    if found.is_empty() {
        return Err(Error::bad_input(format!("{} has no `.yaml` file", path.display()))
            .hint("name a logic file, or a folder of them"));
    }
    for (name, path) in &found {
        let unreadable = || Error::bad_input(format!("cannot read {}", path.display()));
        let metadata = fs::metadata(path).map_err(|error| unreadable().reason(error))?;
        if !metadata.is_file() {
            return Err(unreadable().reason("it is no regular file"));
        }
        Logic::check_size(name, metadata.len())?;
    }
    Ok(found)
}

/// Parses the logic file at `path`, or all that are below that folder. A custom kernel gets the
/// source that is beside its file.
pub fn read_users_logic(engine: &Engine, path: &Path) -> Result<Vec<LogicFile>> {
    let mut found = find_logic(path)?;
    let mut tree = Tree::new();
    found.sort();
    for (name, path) in &found {
        tree.insert(name, Entry::file(engine.store().put_file(path)?))?;
    }
    let mut files = read_logic(engine, &tree)?;
    for (file, (_, path)) in files.iter_mut().zip(&found) {
        file.source = Source::User;
        for kernel in file.logic.custom_kernels.values() {
            let folder =
                path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(".".as_ref());
            let source = custom_source(engine, folder, &kernel.name)?;
            file.custom_sources.extend(source.map(|source| (kernel.name.clone(), source)));
        }
    }
    Ok(files)
}

fn custom_source(engine: &Engine, folder: &Path, kernel: &str) -> Result<Option<CustomSource>> {
    let mut mains = Vec::new();
    let mut files = Tree::new();
    for entry in WalkDir::new(folder).min_depth(1).max_depth(1).sort_by_file_name() {
        let path = entry.map_err(|error| walk_failed(folder, &error))?.into_path();
        if is_hidden(&path) || !path.is_file() {
            continue;
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let Some((stem, extension)) = name.rsplit_once('.') else { continue };
        if stem == kernel && SOURCES.contains(&extension) {
            mains.push(name.clone());
        } else if !HEADERS.contains(&extension) {
            continue;
        }
        files.insert(name, Entry::file(engine.store().put_file(&path)?))?;
    }
    if mains.len() > 1 {
        return Err(Error::bad_input(format!("the custom kernel {kernel} has several sources"))
            .reason(format!("{} has {}", folder.display(), mains.join(" and ")))
            .hint("keep one"));
    }
    Ok(mains.pop().map(|main| CustomSource { main, files }))
}

/// The logic files below `folder` that are not hidden. Links are followed.
fn logic_below(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let mut found = Vec::new();
    let walk = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name();
    for entry in walk.into_iter().filter_entry(|entry| !is_hidden(entry.path())) {
        let path = match entry {
            Ok(entry) if !entry.file_type().is_dir() => entry.into_path(),
            Ok(entry) if entry.depth() <= MAX_DEPTH => continue,
            Ok(entry) => {
                return Err(
                    unlistable(entry.path()).reason(format!("it is over {MAX_DEPTH} folders deep"))
                );
            }
            Err(error) => match error.path() {
                Some(path) if path != folder && is_hidden(path) => continue,
                // A link to nothing is an error only if it is named like a logic file.
                Some(path) if path != folder && !path.exists() => path.to_owned(),
                _ => return Err(walk_failed(folder, &error)),
            },
        };
        let name = path.strip_prefix(folder).unwrap_or(&path).to_string_lossy().into_owned();
        if is_yaml(&name) {
            found.push((name, path));
        }
    }
    Ok(found)
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn walk_failed(top: &Path, error: &walkdir::Error) -> Error {
    let headline = unlistable(error.path().unwrap_or(top));
    match error.io_error() {
        Some(cause) => headline.reason(cause),
        None => headline.reason("it is a link to a folder that holds it"),
    }
}

fn unlistable(folder: &Path) -> Error {
    Error::bad_input(format!("cannot list the folder {}", folder.display()))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    /// What is found in a folder with these empty `files` and these `links` to their targets.
    fn find(files: &[&str], links: &[(&str, &str)]) -> Result<Vec<String>> {
        let folder = tempfile::tempdir().unwrap();
        for name in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        for (link, target) in links {
            symlink(target, folder.path().join(link)).unwrap();
        }
        Ok(find_logic(folder.path())?.into_iter().map(|(name, _)| name).collect())
    }

    #[test]
    fn logic_files_are_found_through_links_and_not_among_hidden_files() {
        let files = ["a.YML", "b/c.yaml", "notes.txt", ".git/d.yaml", "._a.yaml"];
        let links = [("e", "b"), (".#a.yaml", "an editor's lock"), ("stale", "absent")];
        assert_eq!(find(&files, &links).unwrap(), ["a.YML", "b/c.yaml", "e/c.yaml"]);
        assert!(find(&["1/2/3/4/5/6/7/8/a.yaml"], &[]).is_ok());
    }

    #[test]
    fn a_folder_that_cannot_be_used_is_refused_with_the_cause() {
        for (result, cause) in [
            (find(&["notes.txt"], &[]), "has no `.yaml` file"),
            (find(&["1/2/3/4/5/6/7/8/9/a.yaml"], &[]), "over 8 folders deep"),
            (find(&["a.yaml"], &[("again", ".")]), "a link to a folder that holds it"),
            (find(&[], &[("a.yaml", "absent")]), "cannot read"),
        ] {
            let error = result.unwrap_err();
            assert!(error.exit_code() == 2 && error.to_string().contains(cause), "{error}");
        }
    }
}
