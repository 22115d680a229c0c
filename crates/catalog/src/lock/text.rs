//! A lock as text. It is written for its reviewer: sorted, with one line for each file.

use std::collections::BTreeMap;
use std::fmt;

use rocsmith_diagnostic::Result;

use super::{IndexDates, Lock, LockedFile, LockedLayer, LockedPackage, LockedSource, dates};
use crate::catalog::Files;
use crate::host::Host;
use crate::overlay::shown_path;
use crate::read::{Document, Node, Problems, Table, words};
use crate::stack::Stack;

/// The newest format of a lock. Format 1 is the same without `dates`.
pub(crate) const FORMAT: u32 = 2;

/// The size of the largest file that can be locked: 1 TiB.
pub(super) const MAX_SIZE: u64 = 1 << 40;

impl Lock {
    /// Reads a stack's lock. If there is no such file, the lock is empty.
    pub fn load(files: &Files, stack: &Stack) -> Result<Self> {
        let path = Self::path(stack);
        let Some(bytes) = files.get(&path) else { return Ok(Self::default()) };
        let (problems, path) = (Problems::default(), shown_path(stack.overlay.as_deref(), &path));
        let document = Document::parse_up_to(FORMAT, &path, bytes, &problems);
        let lock = document.map(|document| read(&document.root()));
        problems.finish(&format!("the lock of {}", stack.name)).map_err(|error| {
            error.hint(format!(
                "restore the file, or delete it and run `rocsmith update --stack {}`",
                stack.name
            ))
        })?;
        Ok(lock.unwrap_or_default())
    }

    /// A lock with no dates stays in format 1, so that a package which carries one is rebuilt to
    /// the same bytes.
    fn format(&self) -> u32 {
        let of_layers = self.hosts.values().flat_map(BTreeMap::values).map(|layer| &layer.dates);
        let mut all = of_layers.chain(self.sources.values().map(|source| &source.dates));
        if all.all(IndexDates::is_empty) { 1 } else { FORMAT }
    }
}

fn read(root: &Table<'_>) -> Lock {
    let sources = root.get("sources").entries().map(|(component, node)| {
        node.check_key(words::name);
        let table = node.table();
        let dates = dates::read(table.get("dates"));
        let files = table.need("files").some_items().map(|node| file(&node.table(), &dates));
        let source = LockedSource {
            package: word(&table, "package", words::name),
            version: word(&table, "version", words::package_version),
            files: files.collect(),
            dates,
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

fn file(table: &Table<'_>, dates: &IndexDates) -> LockedFile {
    LockedFile {
        path: word(table, "path", words::relative_path),
        size: table.need("size").number_in(0..=MAX_SIZE).unwrap_or_default(),
        sha256: word(table, "sha256", words::sha256),
        index_dates: dates::for_file(dates),
    }
}

fn layer(node: Node<'_>) -> LockedLayer {
    node.check_key(words::name);
    let table = node.table();
    let dates = dates::read(table.get("dates"));
    let mut packages = Vec::<LockedPackage>::new();
    for node in table.need("packages").items() {
        let table = node.table();
        let name = word(&table, "name", words::name);
        let version = word(&table, "version", words::package_version);
        let package = LockedPackage { name, version, file: file(&table, &dates) };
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
        dates,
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
        writeln!(f, "format = {}", self.format())?;
        for (component, LockedSource { package, version, dates, files }) in &self.sources {
            writeln!(f, "\n[sources.{}]", key(component))?;
            writeln!(f, "package = {package:?}\nversion = {version:?}")?;
            write_dates(f, dates)?;
            writeln!(f, "files = [")?;
            for file in files {
                writeln!(f, "  {{ {} }},", fields(file))?;
            }
            writeln!(f, "]")?;
        }
        for (host, layers) in &self.hosts {
            for (name, layer) in layers {
                writeln!(f, "\n[hosts.{host}.{}]\nsuites = {:?}", key(name), layer.suites)?;
                write_dates(f, &layer.dates)?;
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

fn write_dates(f: &mut fmt::Formatter<'_>, dates: &IndexDates) -> fmt::Result {
    if dates.is_empty() {
        return Ok(());
    }
    let entry = |(suite, date): (&String, _)| format!("{} = {:?}", key(suite), dates::text(date));
    writeln!(f, "dates = {{ {} }}", Vec::from_iter(dates.iter().map(entry)).join(", "))
}

fn key(name: &str) -> String {
    if name.contains(['.', '+']) { format!("{name:?}") } else { name.to_owned() }
}

fn fields(LockedFile { path, size, sha256, .. }: &LockedFile) -> String {
    format!("path = {path:?}, size = {size}, sha256 = {sha256:?}")
}
