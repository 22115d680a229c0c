//! A tree of files that links cannot lead out of: a folder of the host, or a package.

use std::ffi::OsString;
use std::fs;
use std::path::{Component, Path, PathBuf};

use rocsmith_engine::{Package, Packed};
use wildmatch::WildMatch;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// Paths in it are relative, and an absolute link starts again from its top.
pub(crate) enum Root {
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
    pub(crate) fn show(&self, path: &Path) -> String {
        match self {
            Self::Host(top) => {
                PathBuf::from_iter(top.join(path).components()).display().to_string()
            }
            Self::Package(_, name) => format!("{name}:/{}", path.display()),
        }
    }

    /// What is at a `path` that has no link above it. Devices and pipes count as nothing.
    pub(crate) fn node(&self, path: &Path) -> Option<Node> {
        match self {
            Self::Host(top) => {
                let path = top.join(path);
                match fs::symlink_metadata(&path).ok()?.file_type() {
                    kind if kind.is_dir() => Some(Node::Folder),
                    kind if kind.is_file() => Some(Node::File(path)),
                    _ => fs::read_link(path).ok().map(Node::Link),
                }
            }
            Self::Package(package, _) => match package.members().range(path.to_owned()..).next()? {
                (found, _) if found != path => found.starts_with(path).then_some(Node::Folder),
                (_, Packed::File(copy)) => Some(Node::File(copy.clone())),
                (_, Packed::Link(target)) => Some(Node::Link(target.clone())),
            },
        }
    }

    /// The same for any path, and the path that its links lead to.
    pub(crate) fn resolve(&self, path: &Path) -> Option<(PathBuf, Node)> {
        let (mut done, mut node, mut rest) = (PathBuf::new(), Node::Folder, path.to_owned());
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
                        after = (links <= MAX_LINKS).then(|| target.join(after))?;
                    }
                    other => (done, node) = (done.join(name), other),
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

    /// The sorted names in a resolved `folder`; none, if it cannot be read.
    pub(crate) fn list(&self, folder: &Path) -> Vec<String> {
        let names: Vec<OsString> = match self {
            Self::Host(top) => {
                let entries = fs::read_dir(top.join(folder)).into_iter().flatten().flatten();
                entries.map(|entry| entry.file_name()).collect()
            }
            Self::Package(package, _) => {
                let below = package.members().range(folder.to_owned()..);
                let below = below.map_while(|(path, _)| path.strip_prefix(folder).ok());
                below.filter_map(|rest| Some(rest.iter().next()?.to_owned())).collect()
            }
        };
        let mut names = Vec::from_iter(names.into_iter().flat_map(OsString::into_string));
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
        for path in patterns.iter().flat_map(|it| it.split('/').fold(vec![start.into()], step)) {
            if !found.contains(&path) {
                found.push(path);
            }
        }
        found
    }
}
