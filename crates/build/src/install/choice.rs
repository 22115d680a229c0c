//! Chooses the packages of the archive that an installation needs.
//!
//! Reading an index takes seconds, so each choice is kept in the cache with the digests of its
//! indexes. A later run only checks that the mirror still has those, and not even that when offline.

use std::path::Path;

use rocsmith_catalog::{IndexDates, LockedPackage};
use rocsmith_diagnostic::{Cause, Error, Result};
use rocsmith_engine::{Digest, Engine, Hasher};
use rocsmith_toolchain::{
    BinaryPackage, Installation, PackageFile, PackageIndex, index_digests, package_index,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::resolved::Resolved;
use crate::update::trust;

/// Names the records. Raise its number when [`Choice`] changes, or the way in which it is made.
const RECORD: &str = "install-1";

pub(super) struct Question<'a> {
    pub(super) requested: &'a [String],
    pub(super) files: &'a [PackageFile],
    /// The packages that are there already, and stay.
    pub(super) locked: &'a [LockedPackage],
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Choice {
    pub(super) packages: Vec<BinaryPackage>,
    pub(super) dates: IndexDates,
    indexes: Vec<Digest>,
}

pub(super) fn choose(
    engine: &Engine,
    resolved: &Resolved<'_>,
    question: &Question<'_>,
    keyring: Option<&Path>,
) -> Result<Choice> {
    let stack = resolved.manifest();
    let architecture = resolved.stack.host.name();
    let installation = Installation {
        requested: question.requested,
        files: question.files,
        installed: question.locked.iter().map(|old| (&*old.name, &*old.version)).collect(),
        preferred: Vec::new(),
    };
    let from_lock_alone = PackageIndex::empty(architecture).resolve(&installation);
    if from_lock_alone.is_ok() {
        return Ok(Choice::default());
    }

    let files = Vec::from_iter(question.files.iter().map(PackageFile::relations));
    let inputs = json!([architecture, stack.suites, question.requested, files, question.locked]);
    let key = Hasher::key(RECORD).part(inputs.to_string()).digest();
    let earlier = engine.store().record::<Choice>(&key);
    if engine.config().offline {
        return earlier.ok_or_else(|| {
            Error::failed("cannot choose the packages to install while offline")
                .reason("no lock pins them, and no earlier run has chosen them")
                .hint(Cause::NeedsNetwork)
        });
    }
    let trust = trust(engine, resolved.data, resolved.catalog, stack, keyring)?;
    let indexes = index_digests(engine, &trust, &stack.suites, architecture)?;
    if let Some(earlier) = earlier.filter(|earlier| earlier.indexes == indexes) {
        return Ok(earlier);
    }

    let index = package_index(engine, &trust, &stack.suites, architecture)?;
    let mut packages = index.resolve(&installation).map_err(|error| {
        if !error.hints().is_empty() || error.reasons().is_empty() {
            return error;
        }
        let name = &stack.name;
        error.hint(format!(
            "locked packages keep their versions: use another `--stack` or a lower `--layer`, \
             add what is missing as a .deb, or run `rocsmith update --stack {name}`"
        ))
    })?;
    for package in &mut packages {
        package.file.index_dates = index.dates().values().copied().collect();
    }
    let choice = Choice { packages, dates: index.dates().clone(), indexes };
    engine.store().put_record(&key, &choice)?;
    Ok(choice)
}
