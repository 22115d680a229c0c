//! The record inside each package, from which it builds again.

use std::collections::BTreeSet;
use std::path::Path;

use rocsmith_build::{Data, Evidence};
use rocsmith_catalog::{Files, Overlay};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Receipt, Store, Tree};
use serde::{Deserialize, Serialize};

use crate::archive;
use crate::layout::size_of;
use crate::{Format, Label, Order, to_json};

/// The version of the record's format.
pub(crate) const FORMAT: u32 = 1;
/// Below `share`, the folder of the records.
pub(crate) const FOLDER: &str = "rocsmith/records";

const JSON: &str = "record.json";
pub(crate) const DATA: &str = "data";
pub(crate) const OVERLAYS: &str = "overlays";
pub(crate) const LOGIC: &str = "logic";
/// The data is held in memory. rocsmith's own is under 1 MiB.
const MAX_DATA_BYTES: u64 = 256 << 20;

/// All that decided a package's bytes, but for the data files that travel beside it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    pub(crate) format: u32,
    /// The version of the program that made it.
    pub(crate) rocsmith: String,
    /// Which of the order's packages this is, and in which format.
    pub(crate) package: String,
    pub(crate) kind: Format,
    /// The architecture that it was built on.
    pub(crate) host: String,
    pub(crate) order: Order,
    pub(crate) label: Label,
    /// The digest of the installed compiler, if one built it.
    pub(crate) toolchain: Option<String>,
    /// The components whose sources were the packager's own.
    pub(crate) local_sources: Vec<String>,
    /// The headers and data that differ between targets, and so are not in the common package.
    pub(crate) unshared: BTreeSet<String>,
    /// The build of the distro's rocBLAS that a GEMM library with gaps was compared with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) rocblas_package_version: Option<String>,
    /// If there is a package that makes the prefix the system's, what the names of those that it
    /// depends on start with, and their versions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) system: Vec<(String, String)>,
    /// How far it was verified. A rebuild takes that as said, since equal bytes run alike.
    pub(crate) evidence: Option<Evidence>,
    pub(crate) actions: Vec<Receipt>,
}

/// The files that travel beside a record.
pub(crate) fn enclosures(store: &Store, data: &Data, logic: &Tree) -> Result<Tree> {
    let mut tree = Tree::new();
    let overlays = data
        .overlays
        .iter()
        .zip(1..)
        .map(|(overlay, number)| (format!("{OVERLAYS}/{number}"), &overlay.files));
    for (folder, files) in [(DATA.to_owned(), &data.files)].into_iter().chain(overlays) {
        for (path, bytes) in files {
            tree.insert_bytes(store, format!("{folder}/{path}"), bytes)?;
        }
    }
    tree.merge(LOGIC, logic)?;
    Ok(tree)
}

/// The data among `enclosures`.
pub(crate) fn enclosed_data(store: &Store, enclosures: &Tree, package: &Path) -> Result<Data> {
    if size_of(enclosures) - size_of(&enclosures.subtree(LOGIC)) > MAX_DATA_BYTES {
        return Err(Error::bad_input(format!(
            "its data is over the limit of {} MiB",
            MAX_DATA_BYTES >> 20
        )));
    }
    let read = |folder: &str| -> Result<Files> {
        let tree = enclosures.subtree(folder);
        tree.iter().map(|(path, _)| Ok((path.to_owned(), tree.read(store, path)?))).collect()
    };
    let mut data = Data::new(read(DATA)?);
    data.detached = true;
    for folder in (1..).map(|number| format!("{OVERLAYS}/{number}")) {
        match read(&folder)? {
            files if files.is_empty() => break,
            files => data.overlays.push(Overlay::new(package.join(folder), files)),
        }
    }
    Ok(data)
}

impl Record {
    /// The record and its `enclosures` as one `.tar.zst`.
    pub(crate) fn pack(&self, store: &Store, enclosures: &Tree) -> Result<Vec<u8>> {
        let mut tree = enclosures.clone();
        tree.insert_bytes(store, JSON, &to_json(self))?;
        archive::zstd(store, &tree, self.label.epoch)
    }

    /// Reads it from the members of that archive.
    pub(crate) fn unpack(store: &Store, members: &Tree) -> Result<Self> {
        let size = members.get(JSON).and_then(|entry| entry.digest()).map(|digest| digest.size());
        if size.is_none_or(|size| size > MAX_DATA_BYTES) {
            return Err(Error::bad_input(format!(
                "its record has no {JSON} of up to {} MiB",
                MAX_DATA_BYTES >> 20
            )));
        }
        Self::parse(&members.read(store, JSON)?)
    }

    fn parse(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let malformed = |why| Error::bad_input("its record is malformed").reason(why);
        let Versioned { format } = serde_json::from_slice(bytes).map_err(malformed)?;
        if format > FORMAT {
            return Err(Error::bad_input(format!(
                "its record has format {format}, and this rocsmith reads {FORMAT}"
            ))
            .hint("upgrade rocsmith"));
        }
        let record: Self = serde_json::from_slice(bytes).map_err(malformed)?;
        record.label.check(&[record.kind])?;
        Ok(record)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Packages hold this, so it must never change.
    const FORMAT_1: &str = include_str!("record-format-1.json");

    #[test]
    fn format_1_reads_whole_and_is_written_as_it_was() {
        assert_eq!(to_json(&Record::parse(FORMAT_1.as_bytes()).unwrap()), FORMAT_1.as_bytes());
    }

    #[test]
    fn a_newer_format_and_a_label_that_escapes_are_refused() {
        for (from, to, says) in [
            ("\"format\": 1", "\"format\": 2", "upgrade rocsmith"),
            ("\"name\": null", "\"name\": \"../../x\"", "cannot be a package's name"),
            ("\"simulated\"", "\"proven\"", "unknown variant `proven`"),
            ("\"host\"", "\"guest\"", "missing field `host`"),
        ] {
            let error = Record::parse(FORMAT_1.replace(from, to).as_bytes()).unwrap_err();
            assert!(error.exit_code() == 2 && error.to_string().contains(says), "{error}");
        }
    }
}
