//! Reads a folder of logic files.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Digest, Engine, Tree};
use rocsmith_formats::tensile::{Logic, TunedSize};

use crate::basis::{Assessment, Basis};
use crate::custom::CustomSource;

/// How much text is parsed at a time, however many threads there are. A file's tree takes
/// several times its size.
const BATCH_BYTES: u64 = 64 << 20;

/// Where a logic file's content is from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// It is AMD's file, as it is.
    Amd,
    /// It is AMD's file, with changes for rocsmith's tuning.
    Amended {
        /// How many sizes have a kernel of rocsmith's choice.
        rows: usize,
    },
    /// It is made from a table in `tuning/`.
    Rocsmith,
    /// A user supplied it.
    User,
}

/// A parsed logic file.
#[derive(Debug, Clone)]
pub struct LogicFile {
    /// Its path, for messages.
    pub name: String,
    /// Its content.
    pub logic: Logic,
    /// Where its content is from.
    pub source: Source,
    /// Whether it stands in for the processor's own, however distant a relative it is tuned for.
    pub borrowed: bool,
    /// Where its timings are from, as [`assess`](crate::assess) found. It is unknown until then.
    pub compared: Assessment,
    /// The digest of its text, which matches its content only if it is AMD's or a user's.
    pub digest: Digest,
    /// The sources of its custom kernels, by name, where there are any.
    pub custom_sources: BTreeMap<String, CustomSource>,
}

impl LogicFile {
    /// A file of AMD's called `name`, whose text has that `digest`.
    pub fn new(name: &str, logic: Logic, digest: Digest) -> Self {
        let name = name.to_owned();
        let custom_sources = BTreeMap::new();
        let compared = Assessment::default();
        Self { name, logic, source: Source::Amd, borrowed: false, compared, digest, custom_sources }
    }

    /// Whether a user supplied it.
    pub fn is_users(&self) -> bool {
        self.source == Source::User
    }

    /// How many of its sizes have their kernel from rocsmith's tuning.
    pub fn predicted_rows(&self) -> usize {
        match self.source {
            Source::Amended { rows } => rows,
            Source::Rocsmith => self.logic.sizes.len(),
            Source::Amd | Source::User => 0,
        }
    }

    /// What its size table rests on, in a library for `processor`.
    pub fn assessment(&self, processor: &str) -> Assessment {
        match &self.logic.processor {
            _ if self.is_users() => Assessment::of(Basis::User),
            _ if self.source == Source::Rocsmith => Assessment::of(Basis::Predicted),
            None => Assessment::of(Basis::Default),
            Some(own) if own == processor => self.compared.clone(),
            Some(_) => self.compared.clone().borrowed(),
        }
    }

    /// Replaces the size table with one that names every solution.
    pub fn give_each_solution_a_row(&mut self) {
        let row = |position: usize| TunedSize::new([position as u32 + 1; 3], 1, position, 0.0);
        self.logic.sizes = (0..self.logic.tunings.len()).map(row).collect();
    }

    /// Drops the size table, and every solution but those at `positions`.
    pub fn keep_solutions(&mut self, positions: &BTreeSet<usize>) {
        let Logic { tunings, custom_kernels, sizes, .. } = &mut self.logic;
        *tunings = positions.iter().filter_map(|&old| tunings.get(old).cloned()).collect();
        let moved = |(new, old)| Some((new, custom_kernels.remove(old)?));
        *custom_kernels = positions.iter().enumerate().filter_map(moved).collect();
        sizes.clear();
    }
}

/// Parses every file in `files`, in parallel. Each result is cached by the file's digest.
pub fn read_logic(engine: &Engine, files: &Tree) -> Result<Vec<LogicFile>> {
    let mut waiting = files.iter().filter_map(|(name, entry)| Some((name, entry.digest()?)));
    let mut all = Vec::new();
    let mut bad = Vec::new();
    loop {
        let mut batch = Vec::new();
        let mut bytes = 0;
        while bytes < BATCH_BYTES
            && let Some((name, digest)) = waiting.next()
        {
            bytes += digest.size();
            batch.push((name, digest));
        }
        if batch.is_empty() {
            return all_of(bad).map_or(Ok(all), Err);
        }
        let parsed: Vec<_> =
            batch.into_par_iter().map(|(name, digest)| read(engine, name, digest)).collect();
        for result in parsed {
            match result {
                Ok(file) => all.push(file),
                Err(error) if error.is_bad_input() => bad.push(error),
                Err(error) => return Err(error),
            }
        }
    }
}

/// One error that names each file of `errors`.
fn all_of(mut errors: Vec<Error>) -> Option<Error> {
    if errors.len() < 2 {
        return errors.pop();
    }
    let mut all = Error::bad_input(format!("{} logic files cannot be used", errors.len()));
    for error in &errors {
        all = all.reason(format!("{}: {}", error.headline(), error.reasons().join("; ")));
    }
    Some(all.hints_of(&errors[0]))
}

fn read(engine: &Engine, name: &str, digest: &Digest) -> Result<LogicFile> {
    let packed = engine.memo("logic", &[digest.sha256()], || {
        Logic::check_size(name, digest.size())?;
        let logic = Logic::parse(name, &engine.store().read(digest)?)?;
        rmp_serde::to_vec(&logic).map_err(|error| uncacheable(name, error))
    })?;
    let logic = rmp_serde::from_slice(&packed).map_err(|error| uncacheable(name, error))?;
    Ok(LogicFile::new(name, logic, *digest))
}

fn uncacheable(name: &str, error: impl std::fmt::Display) -> Error {
    Error::failed(format!("cannot cache the content of {name}")).reason(error)
}
