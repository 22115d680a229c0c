//! A lock as text. It is written for its reviewer: sorted, with one line for each file.

use std::fmt;

use rocsmith_diagnostic::Result;

use super::{Lock, LockedFile, LockedLayer, LockedPackage, LockedSource};
use crate::catalog::Files;
use crate::host::Host;
use crate::overlay::shown_path;
use crate::read::{Document, FORMAT, Node, Problems, Table, words};
use crate::stack::Stack;

/// The size of the largest file that can be locked: 1 TiB.
pub(super) const MAX_SIZE: u64 = 1 << 40;

impl Lock {
    /// Reads a stack's lock. If there is no such file, the lock is empty.
    pub fn load(files: &Files, stack: &Stack) -> Result<Self> {
        let path = Self::path(stack);
        let Some(bytes) = files.get(&path) else { return Ok(Self::default()) };
        let (problems, path) = (Problems::default(), shown_path(stack.overlay.as_deref(), &path));
        let lock = Document::parse(&path, bytes, &problems).map(|document| read(&document.root()));
        problems.finish(&format!("the lock of {}", stack.name)).map_err(|error| {
            error.hint(format!(
                "restore the file, or delete it and run `rocsmith update --stack {}`",
                stack.name
            ))
        })?;
        Ok(lock.unwrap_or_default())
    }
}

fn read(root: &Table<'_>) -> Lock {
    let sources = root.get("sources").entries().map(|(component, node)| {
        node.check_key(words::name);
        let table = node.table();
        let source = LockedSource {
            package: word(&table, "package", words::name),
            version: word(&table, "version", words::package_version),
            files: table.need("files").some_items().map(|node| file(&node.table())).collect(),
        };
        (component.to_owned(), source)
    });
    let hosts = root.get("hosts").entries().filter_map(|(name, node)| {
        let host = node.check_key(|_| match Host::parse(name) {
            Ok(host) if host.name() == name => Ok(host),
            Ok(host) => Err(format!("Debian calls this architecture `{host}`")),
            Err(error) => Err(error.headline().to_owned()),
        });
        let layers = node.entries().map(|(name, node)| (name.to_owned(), layer(node))).collect();
        Some((host?, layers))
    });
    Lock { sources: sources.collect(), hosts: hosts.collect() }
}

fn word(table: &Table<'_>, key: &'static str, kind: fn(&str) -> Result<String, String>) -> String {
    table.need(key).parse(kind).unwrap_or_default()
}

fn file(table: &Table<'_>) -> LockedFile {
    LockedFile {
        path: word(table, "path", words::relative_path),
        size: table.need("size").number_in(0..=MAX_SIZE).unwrap_or_default(),
        sha256: word(table, "sha256", words::sha256),
    }
}

fn layer(node: Node<'_>) -> LockedLayer {
    node.check_key(words::name);
    let table = node.table();
    let mut packages = Vec::<LockedPackage>::new();
    for node in table.need("packages").items() {
        let table = node.table();
        let name = word(&table, "name", words::name);
        let version = word(&table, "version", words::package_version);
        let package = LockedPackage { name, version, file: file(&table) };
        match packages.binary_search_by(|other| other.name.cmp(&package.name)) {
            Ok(_) if package.name.is_empty() => {}
            Ok(_) => node.error(format!("`{}` is listed twice", package.name)),
            Err(index) => packages.insert(index, package),
        }
    }
    let names = |key, kind: fn(&str) -> Result<String, String>| {
        table.need(key).items().filter_map(|node| node.parse(kind)).collect()
    };
    LockedLayer {
        suites: names("suites", words::name),
        extends: table.get("extends").parse(words::name),
        requested: names("requested", words::package),
        packages,
    }
}

/// The text of the lock file.
// Every string has passed a check in `words`, so Rust's quoting of it is also TOML's.
impl fmt::Display for Lock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "# Written by `rocsmith update`. Paths are relative to any Debian mirror.")?;
        writeln!(f, "format = {FORMAT}")?;
        for (component, LockedSource { package, version, files }) in &self.sources {
            writeln!(f, "\n[sources.{}]", key(component))?;
            writeln!(f, "package = {package:?}\nversion = {version:?}\nfiles = [")?;
            for file in files {
                writeln!(f, "  {{ {} }},", fields(file))?;
            }
            writeln!(f, "]")?;
        }
        for (host, layers) in &self.hosts {
            for (name, layer) in layers {
                writeln!(f, "\n[hosts.{host}.{}]\nsuites = {:?}", key(name), layer.suites)?;
                if let Some(extends) = &layer.extends {
                    writeln!(f, "extends = {extends:?}")?;
                }
                writeln!(f, "requested = {:?}\npackages = [", layer.requested)?;
                for LockedPackage { name, version, file } in &layer.packages {
                    writeln!(
                        f,
                        "  {{ name = {name:?}, version = {version:?}, {} }},",
                        fields(file)
                    )?;
                }
                writeln!(f, "]")?;
            }
        }
        Ok(())
    }
}

fn key(name: &str) -> String {
    if name.contains(['.', '+']) { format!("{name:?}") } else { name.to_owned() }
}

fn fields(LockedFile { path, size, sha256 }: &LockedFile) -> String {
    format!("path = {path:?}, size = {size}, sha256 = {sha256:?}")
}
