//! Puts finished packages in the output folder.

use std::path::{Path, PathBuf};

use rocsmith_diagnostic::Result;
use rocsmith_engine::{Digest, Engine};
use rocsmith_pipeline::replace_file;
use serde::Serialize;

use crate::{Format, Record, attest};

/// A package in the output folder.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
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
    /// `compiled`, `simulated` or `hardware`, if it is one target's package.
    pub evidence: Option<String>,
    /// Whose tuning its GEMM kernels have, if it has any.
    pub tuning: Option<String>,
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
pub(crate) struct Made {
    pub written: Written,
    pub record: Record,
    /// By their names in the output folder. The package itself is first.
    pub files: Vec<(PathBuf, Digest)>,
}

/// Copies the files of `made` into `out`, and lists them in its checksums.
pub(crate) fn publish(engine: &Engine, made: Vec<Made>, out: &Path) -> Result<Vec<Written>> {
    let files = Vec::from_iter(made.iter().flat_map(|it| it.files.clone()));
    for (name, digest) in &files {
        replace_file(&out.join(name), &engine.store().read(digest)?)?;
    }
    let _turn = engine.wait_for_folder(out);
    attest::add_checksums(out, &files)?;
    let place = |Made { written, .. }| Written {
        file: out.join(&written.file),
        sbom: out.join(&written.sbom),
        provenance: out.join(&written.provenance),
        ..written
    };
    Ok(made.into_iter().map(place).collect())
}
