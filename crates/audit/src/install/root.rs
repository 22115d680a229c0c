//! A tree of files that links cannot lead out of: a folder of the host, or a package.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use rocsmith_engine::{Package, Packed};
use wildmatch::WildMatch;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// Paths in it are relative, and an absolute link starts again from its top.
pub(crate) struct Root {
    source: Source,
    /// The folders that a search has had to pass over, each with the reason.
    unread: Mutex<BTreeMap<PathBuf, String>>,
}

enum Source {
    Host(PathBuf),
    /// With what messages call it.
    Package(Package, String),
}

#[derive(PartialEq)]
pub(crate) enum Node {
    Folder,
    /// Where its contents are on the host.
    File(PathBuf),
    Link(PathBuf),
}

impl Root {
    /// The folder `top` of this machine.
    pub(crate) fn host(top: &Path) -> Self {
        Self { source: Source::Host(top.to_owned()), unread: Mutex::default() }
    }

    /// A package that messages call `name`.
    pub(crate) fn package(package: Package, name: &str) -> Self {
        Self { source: Source::Package(package, name.to_owned()), unread: Mutex::default() }
    }

    fn unread(&self) -> MutexGuard<'_, BTreeMap<PathBuf, String>> {
        self.unread.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Records that nothing is known of what `folder` holds.
    pub(crate) fn pass_over(&self, folder: &Path, reason: impl ToString) {
        self.unread().entry(folder.to_owned()).or_insert_with(|| reason.to_string());
    }

    /// The folders that were passed over so far, as messages show them, each with the reason.
    pub(crate) fn unread_folders(&self) -> Vec<(String, String)> {
        let unread = self.unread();
        unread.iter().map(|(folder, reason)| (self.show(folder), reason.clone())).collect()
    }

    pub(crate) fn show(&self, path: &Path) -> String {
        match &self.source {
            Source::Host(top) => {
                PathBuf::from_iter(top.join(path).components()).display().to_string()
            }
            Source::Package(_, name) => format!("{name}:/{}", path.display()),
        }
    }

    /// What is at a `path` that has no link above it. Devices and pipes count as nothing.
    pub(crate) fn node(&self, path: &Path) -> Option<Node> {
        match &self.source {
            Source::Host(top) => match host_node(&top.join(path)) {
                Ok(node) => node,
                Err(error) => {
                    if ![ErrorKind::NotFound, ErrorKind::NotADirectory].contains(&error.kind()) {
                        self.pass_over(path.parent().unwrap_or(path), error);
                    }
                    None
                }
            },
            Source::Package(package, _) => match package.members().get(path) {
                Some(Packed::File(copy)) => Some(Node::File(copy.clone())),
                Some(Packed::Link(target)) => Some(Node::Link(target.clone())),
                None => {
                    let next = package.folders().range(path.to_owned()..).next()?;
                    next.starts_with(path).then_some(Node::Folder)
                }
            },
        }
    }

    /// The path that `path` leads to once its links are followed, and what is there.
    pub(crate) fn resolve(&self, path: &Path) -> Option<(PathBuf, Node)> {
        let mut done = PathBuf::new();
        let mut node = Node::Folder;
        let mut rest = path.to_owned();
        let mut links = 0;
        loop {
            let mut parts = rest.components();
            let Some(part) = parts.next() else { return Some((done, node)) };
            let mut after = parts.as_path().to_owned();
            match part {
                Component::RootDir => done.clear(),
                Component::ParentDir => drop(done.pop()),
                Component::Normal(name) => match self.node(&done.join(name))? {
                    Node::Link(target) => {
                        links += 1;
                        if links > MAX_LINKS {
                            return None;
                        }
                        after = target.join(after);
                    }
                    other => {
                        done.push(name);
                        node = other;
                    }
                },
                _ => {}
            }
            rest = after;
        }
    }

    pub(crate) fn folder(&self, path: &Path) -> Option<PathBuf> {
        self.resolve(path).filter(|(_, node)| *node == Node::Folder).map(|(path, _)| path)
    }

    /// Where the contents of the file at `path` are on the host.
    pub(crate) fn file(&self, path: &Path) -> Option<PathBuf> {
        match self.resolve(path)? {
            (_, Node::File(host)) => Some(host),
            _ => None,
        }
    }

    /// The sorted names in a resolved `folder`. One that cannot be read has none, and is recorded.
    pub(crate) fn list(&self, folder: &Path) -> Vec<String> {
        let entries = match &self.source {
            Source::Host(top) => host_names(&top.join(folder)).unwrap_or_else(|error| {
                self.pass_over(folder, error);
                Vec::new()
            }),
            Source::Package(package, _) => package_names(package, folder),
        };
        let mut names = Vec::new();
        for entry in entries {
            match entry.into_string() {
                Ok(name) => names.push(name),
                // rocBLAS opens no file of such a name, but a library may be below such a folder.
                Err(name) => {
                    let path = folder.join(name);
                    if self.node(&path) == Some(Node::Folder) {
                        self.pass_over(&path, "its name is not UTF-8");
                    }
                }
            }
        }
        names.sort();
        names.dedup();
        names
    }

    /// The resolved folders below `start` that match any of `patterns`, each once.
    pub(crate) fn glob(&self, start: &Path, patterns: &[&str]) -> Vec<PathBuf> {
        let step = |folders: Vec<PathBuf>, part: &str| {
            let inside = folders.iter().flat_map(|folder| {
                let names = if part.contains('*') { self.list(folder) } else { vec![part.into()] };
                let pattern = WildMatch::new(part);
                let names = names.into_iter().filter(move |name| pattern.matches(name));
                names.filter_map(|name| self.folder(&folder.join(name)))
            });
            let mut inside = Vec::from_iter(inside);
            inside.sort();
            inside.dedup();
            inside
        };
        let mut found = Vec::new();
        for pattern in patterns {
            for path in pattern.split('/').fold(vec![start.into()], &step) {
                if !found.contains(&path) {
                    found.push(path);
                }
            }
        }
        found
    }
}

fn host_node(path: &Path) -> io::Result<Option<Node>> {
    let kind = fs::symlink_metadata(path)?.file_type();
    Ok(if kind.is_dir() {
        Some(Node::Folder)
    } else if kind.is_file() {
        Some(Node::File(path.to_owned()))
    } else if kind.is_symlink() {
        Some(Node::Link(fs::read_link(path)?))
    } else {
        None
    })
}

fn host_names(folder: &Path) -> io::Result<Vec<OsString>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
}

/// A name comes once for each path below it.
fn package_names(package: &Package, folder: &Path) -> Vec<OsString> {
    let is_inside = |path: &&PathBuf| path.starts_with(folder);
    let members = package.members().range(folder.to_owned()..).map(|(path, _)| path);
    let folders = package.folders().range(folder.to_owned()..);
    let paths = members.take_while(is_inside).chain(folders.take_while(is_inside));
    paths.filter_map(|path| path.iter().nth(folder.iter().count())).map(Into::into).collect()
}
