//! Reads and writes `manifests/locks/NAME.toml`. It is written for its reviewer: sorted, with one
//! line for each file.

use std::collections::BTreeMap;
use std::fmt;

use rocsmith_diagnostic::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::dates::{self, DatesTable, IndexDates};
use super::{Lock, LockedFile, LockedLayer, LockedPackage, LockedSource, MAX_SIZE};
use crate::field::{
    DebianVersion, Name, NonEmpty, Number, PackageRequest, RelativePath, Sha256, strings,
};
use crate::files::{Files, shown_path};
use crate::host::Host;
use crate::read::{FileKind, LOCK_FORMAT, Located, Problem, TomlFile};
use crate::stack::Stack;

type FileSize = Number<u64, 0, { MAX_SIZE as i64 }>;

/// A lock: every file of a stack, pinned by path, size and SHA-256. `rocsmith update` writes it.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
#[schemars(title = "manifests/locks/NAME.toml")]
pub(crate) struct LockFile {
    /// The source packages, by component.
    #[serde(default)]
    sources: BTreeMap<Name, SourceTable>,
    /// The binary packages, by architecture and then by layer.
    #[serde(default)]
    hosts: BTreeMap<Located<String>, BTreeMap<Name, LayerTable>>,
}

impl FileKind for LockFile {
    const NEWEST_FORMAT: u32 = LOCK_FORMAT;
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct SourceTable {
    /// The source package.
    package: Name,
    /// Its Debian version.
    version: DebianVersion,
    /// The `Date` of each suite's index, in UTC.
    dates: Option<DatesTable>,
    /// Its tarballs.
    files: NonEmpty<FileTable>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct FileTable {
    /// Its path, relative to any Debian mirror.
    path: RelativePath,
    /// Its size in bytes.
    size: FileSize,
    /// Its digest.
    sha256: Sha256,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct LayerTable {
    /// The stack's `suites` when it was locked.
    suites: Vec<Name>,
    /// The `Date` of each suite's index, in UTC.
    dates: Option<DatesTable>,
    /// The layer's `extends` when it was locked.
    extends: Option<Name>,
    /// The layer's `packages` when it was locked.
    requested: Vec<PackageRequest>,
    /// Those packages, and what they depend on.
    packages: Vec<Located<PackageTable>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct PackageTable {
    /// The binary package.
    name: Name,
    /// Its Debian version.
    version: DebianVersion,
    /// Its path, relative to any Debian mirror.
    path: RelativePath,
    /// Its size in bytes.
    size: FileSize,
    /// Its digest.
    sha256: Sha256,
}

impl Lock {
    /// Reads a stack's lock. If there is no such file, the lock is empty.
    pub fn load(files: &Files, stack: &Stack) -> Result<Self> {
        let name = Self::path(stack);
        let Some(bytes) = files.get(&name) else { return Ok(Self::default()) };
        let path = shown_path(stack.overlay.as_deref(), &name);
        let lock = TomlFile::parse(&path, bytes).and_then(|file| file.read(LockFile::to_lock));
        lock.map_err(|error| {
            error.while_loading(&format!("the lock of {}", stack.name)).hint(format!(
                "restore the file, or delete it and run `rocsmith update --stack {}`",
                stack.name
            ))
        })
    }

    /// A lock with no dates stays in format 1, so that a package which carries one is rebuilt to
    /// the same bytes.
    fn format(&self) -> u32 {
        let of_layers = self.hosts.values().flat_map(BTreeMap::values).map(|layer| &layer.dates);
        let mut all = of_layers.chain(self.sources.values().map(|source| &source.dates));
        if all.all(IndexDates::is_empty) { 1 } else { LOCK_FORMAT }
    }
}

impl LockFile {
    fn to_lock(&self) -> Result<Lock, Problem> {
        let mut lock = Lock::default();
        for (component, table) in &self.sources {
            lock.sources.insert(component.to_string(), table.to_source()?);
        }
        for (host, tables) in &self.hosts {
            let layers = lock.hosts.entry(host.check(|name| debian_host(name))?).or_default();
            for (name, table) in tables {
                layers.insert(name.to_string(), table.to_layer()?);
            }
        }
        Ok(lock)
    }
}

/// A lock has one spelling for each host, so that no host can be in it twice.
fn debian_host(name: &str) -> Result<Host, String> {
    match Host::parse(name) {
        Ok(host) if host.name() == name => Ok(host),
        Ok(host) => Err(format!("Debian calls this architecture `{host}`")),
        Err(error) => Err(error.headline().to_owned()),
    }
}

impl SourceTable {
    fn to_source(&self) -> Result<LockedSource, Problem> {
        let dates = dates::read(&self.dates)?;
        let files =
            self.files.iter().map(|file| locked_file(&file.path, file.size, &file.sha256, &dates));
        Ok(LockedSource {
            package: self.package.to_string(),
            version: self.version.to_string(),
            files: files.collect(),
            dates,
        })
    }
}

impl LayerTable {
    fn to_layer(&self) -> Result<LockedLayer, Problem> {
        let dates = dates::read(&self.dates)?;
        let mut packages = BTreeMap::new();
        for table in &self.packages {
            let name = table.name.as_str();
            let package = LockedPackage {
                name: name.to_owned(),
                version: table.version.to_string(),
                file: locked_file(&table.path, table.size, &table.sha256, &dates),
            };
            if packages.insert(name, package).is_some() {
                return Err(table.problem(format!("`{name}` is listed twice")));
            }
        }
        Ok(LockedLayer {
            suites: strings(&self.suites),
            dates,
            extends: self.extends.as_deref().cloned(),
            requested: strings(&self.requested),
            packages: packages.into_values().collect(),
        })
    }
}

fn locked_file(
    path: &RelativePath,
    size: FileSize,
    sha256: &Sha256,
    dates: &IndexDates,
) -> LockedFile {
    LockedFile {
        path: path.to_string(),
        size: size.0,
        sha256: sha256.to_string(),
        index_dates: dates::for_file(dates),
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
