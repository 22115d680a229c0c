//! Reads a folder of logic files.

use rayon::prelude::*;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Engine, Tree};
use rocsmith_formats::tensile::Logic;

/// A parsed logic file.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct LogicFile {
    /// Its path, for messages.
    pub name: String,
    /// Its content.
    pub logic: Logic,
    /// Whether a user supplied it. Otherwise it is AMD's.
    pub from_user: bool,
}

/// Parses every file in `files`, in parallel. Each result is cached by the file's digest.
pub fn read_logic(engine: &Engine, files: &Tree) -> Result<Vec<LogicFile>> {
    let digests: Vec<_> =
        files.iter().filter_map(|(name, entry)| Some((name, entry.digest()?))).collect();
    let parsed: Vec<_> = digests
        .into_par_iter()
        .map(|(name, digest)| {
            let packed = engine.memo("logic", &[digest.sha256()], || {
                let logic = Logic::parse(name, &engine.store().read(digest)?)?;
                rmp_serde::to_vec(&logic).map_err(|error| uncacheable(name, error))
            })?;
            let logic = rmp_serde::from_slice(&packed).map_err(|error| uncacheable(name, error))?;
            Ok(LogicFile { name: name.to_owned(), logic, from_user: false })
        })
        .collect();
    // Collected in order, so that the same file is reported whichever thread fails first.
    parsed.into_iter().collect()
}

fn uncacheable(name: &str, error: impl std::fmt::Display) -> Error {
    Error::failed(format!("cannot cache the content of {name}")).reason(error)
}
