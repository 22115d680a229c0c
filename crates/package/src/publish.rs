//! Puts finished packages in the output folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use rocsmith_build::{Evidence, problem_types};
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::{
    Content, Digest, Entry, FolderKind, Output, OutputFolder, Store, folder_and_name,
};
use serde::Serialize;
use serde_json::Value;

use crate::attest::{CHECKSUMS, PROVENANCE_SUFFIX, SBOM_SUFFIX, with_checksums};
use crate::{Format, Order, Record};

/// Owns every package in a folder, as no package's files depend on which others are there.
const OWNER: &str = "packages";
const WRITER: &str = "packaging";

/// A package in the output folder.
#[derive(Debug, Clone, Serialize)]
pub struct Written {
    /// Its name.
    pub name: String,
    /// Its version, without the revision.
    pub version: String,
    /// Its format.
    pub format: Format,
    /// Its file.
    pub file: PathBuf,
    /// The size of that.
    pub bytes: u64,
    /// Its SHA-256.
    pub sha256: String,
    /// Its SBOM.
    pub sbom: PathBuf,
    /// Its provenance.
    pub provenance: PathBuf,
    /// An SPDX expression.
    pub license: String,
    /// What is known of its device code, if it is one target's package.
    pub evidence: Option<Evidence>,
    /// What the tuning of its GEMM kernels rests on, if it has any.
    pub tuning: Option<String>,
    /// The folder that a variable must name, if its kernels do not take over from the system's.
    pub on_request: Option<String>,
    /// That variable.
    pub variable: Option<&'static str>,
    /// Whether it holds nothing that was prebuilt.
    pub built_from_source: bool,
}

impl Written {
    /// Whether it has a part for which no licence is stated.
    pub fn lacks_licence(&self) -> bool {
        self.license.contains(crate::formats::UNKNOWN_LICENCE)
    }
}

/// A package in the store, and the files that go beside it.
pub(crate) struct StoredPackage {
    pub written: Written,
    pub record: Record,
    /// By their names in the output folder. The package itself is first.
    pub files: Vec<(String, Digest)>,
}

/// Fails if writing the packages of `order` would lose any of the files in `out` whose names are
/// `expected`.
pub(crate) fn check_output(
    out: &Path,
    order: &Order,
    expected: impl Fn(&str) -> bool,
) -> Result<()> {
    let mut folder = OutputFolder::inspect(out, FolderKind::Results, WRITER)?;
    let mut names = folder.names_in("");
    names.retain(|name| expected(package_of(name)));
    for package in BTreeSet::from_iter(names.iter().map(|name| package_of(name))) {
        check_earlier_package(&mut folder, package, order)?;
    }
    folder.allow_edit(CHECKSUMS);
    folder.check_paths(names.iter().map(String::as_str).chain([CHECKSUMS]))
}

/// Fails if a rebuild of the package `original` could not be kept in `out` under the same name.
pub(crate) fn check_copy(original: &Path, out: &Path) -> Result<()> {
    let (_, name) = folder_and_name(original)?;
    require_other_file(original, &out.join(name))?;
    let folder = OutputFolder::inspect(out, FolderKind::Results, "the rebuild")?;
    // A copy of the original is not in the way of a rebuild that gives the same bytes.
    if folder.has(name) && digest_of(&out.join(name)).ok() == Some(digest_of(original)?) {
        return Ok(());
    }
    folder.check_paths([name])
}

fn require_other_file(original: &Path, copy: &Path) -> Result<()> {
    let real = original.canonicalize().at("find", original)?;
    if copy.canonicalize().is_ok_and(|copy| copy == real) {
        return Err(Error::bad_input("the new package would replace the original")
            .hint("pass another `--out`"));
    }
    Ok(())
}

fn digest_of(path: &Path) -> Result<Digest> {
    if !path.is_file() {
        return Err(Error::bad_input(format!("{} is not a file", path.display())));
    }
    File::open(path).and_then(Digest::of_stream).at("read", path)
}

/// Copies the package of `made`, a rebuild of `original`, into `out`, without the files beside it.
pub(crate) fn keep_package(
    store: &Store,
    made: &StoredPackage,
    original: &Path,
    out: &Path,
) -> Result<()> {
    let mut folder = OutputFolder::create(out, FolderKind::Results, "the rebuild")?;
    let (name, digest) = &made.files[0];
    require_other_file(original, &out.join(name))?;
    // An owner of its own keeps this from replacing a package whose SBOM is beside it.
    let mut output = Output::adding("rebuilt");
    output.files.insert(name.clone(), Content::stored(store, Entry::file(*digest)));
    folder.write(&[output]).map(drop)
}

/// The package that the file `name` is, or goes beside.
fn package_of(name: &str) -> &str {
    name.strip_suffix(SBOM_SUFFIX).or(name.strip_suffix(PROVENANCE_SUFFIX)).unwrap_or(name)
}

/// Reads the provenance of the earlier package `name`, if there is one. That says whether a package
/// with no record is rocsmith's, and whether it has problem types that `order` leaves out.
fn check_earlier_package(folder: &mut OutputFolder, name: &str, order: &Order) -> Result<()> {
    let provenance = folder.read_start(&format!("{name}{PROVENANCE_SUFFIX}"));
    let provenance = provenance.and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
    let Some(provenance) = provenance else { return Ok(()) };
    let definition = &provenance["predicate"]["buildDefinition"];
    if !definition["buildType"].as_str().is_some_and(|kind| kind.starts_with("urn:rocsmith:")) {
        return Ok(());
    }
    let path = folder.path().join(name);
    for suffix in [SBOM_SUFFIX, PROVENANCE_SUFFIX] {
        folder.adopt(OWNER, &format!("{name}{suffix}"))?;
    }
    if !path.is_file() {
        return Ok(());
    }
    if provenance["subject"][0]["digest"]["sha256"] == digest_of(&path)?.hex() {
        folder.adopt(OWNER, name)?;
    }

    let earlier = definition["externalParameters"]["order"].clone();
    let Ok(earlier) = serde_json::from_value::<Order>(earlier) else { return Ok(()) };
    let had = problem_types(earlier.types_held())?;
    let wanted = problem_types(order.types_held())?;
    let lost = Vec::from_iter(had.iter().filter(|problem| !wanted.contains(problem)));
    let Some(example) = lost.first() else { return Ok(()) };
    Err(Error::bad_input(format!("packaging would replace the fuller {}", path.display()))
        .reason(format!(
            "`--types` leaves out {} of its problem types, such as {example}",
            lost.len()
        ))
        .hint("add those to `--types`, pass another `--out` or `--name`, or delete that package"))
}

/// Copies the files of `made` and of the source packages into `out`, and lists them in its checksums.
pub(crate) fn publish(
    store: &Store,
    made: Vec<StoredPackage>,
    sources: &[(String, Digest)],
    out: &Path,
) -> Result<Vec<Written>> {
    let mut folder = OutputFolder::create(out, FolderKind::Results, WRITER)?;
    let mut output = Output::adding(OWNER);
    let mut checksums = BTreeMap::new();
    for package in &made {
        check_earlier_package(&mut folder, &package.files[0].0, &package.record.order)?;
    }
    for (name, digest) in made.iter().flat_map(|package| &package.files).chain(sources) {
        output.files.insert(name.clone(), Content::stored(store, Entry::file(*digest)));
        checksums.insert(name.clone(), digest.hex());
    }
    let before = match fs::read(out.join(CHECKSUMS)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        before => before.at("read", out.join(CHECKSUMS))?,
    };
    let after = with_checksums(&before, &checksums, |name| out.join(name).is_file());
    output.files.insert(CHECKSUMS.to_owned(), Content::bytes(after));
    folder.allow_edit(CHECKSUMS);
    folder.write(&[output])?;

    let place = |StoredPackage { written, .. }| Written {
        file: out.join(&written.file),
        sbom: out.join(&written.sbom),
        provenance: out.join(&written.provenance),
        ..written
    };
    Ok(made.into_iter().map(place).collect())
}
