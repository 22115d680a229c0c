//! `inspect`: what a file holds, for each target.

mod diff;
mod target;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rayon::prelude::*;
use rocsmith_catalog::{Catalog, TargetId};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Engine;
use rocsmith_formats::embedded::{Kind, device_code};
use rocsmith_formats::tensile::{Format, Parsed, processor_in_name};
use serde::Serialize;

pub use self::diff::Difference;
use self::target::{Resources, Target};
use crate::Install;
use crate::install::map;

/// The target of what is for no processor in particular.
const ANY: &str = "any";

/// What a file holds. It is displayed as `inspect` prints it; `{:#}` lists every kernel.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Contents {
    path: String,
    kind: &'static str,
    bytes: u64,
    /// How many offload bundles it has.
    bundles: usize,
    /// How they are compressed.
    compression: BTreeSet<String>,
    /// The files that a lazy entry file names.
    files_named: BTreeSet<String>,
    /// The files with solutions in 8-bit floats or xf32, which are not counted.
    unread_files: BTreeSet<String>,
    /// By target ID.
    targets: BTreeMap<String, Target>,
}

impl Contents {
    /// Reads a file. Of a folder or a package it reads the libraries, and `librocblas`.
    pub fn read(
        catalog: &Catalog,
        path: &Path,
        engine: impl FnOnce() -> Result<Engine>,
    ) -> Result<Self> {
        let shown = path.display().to_string();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if path.is_file() {
            let read = map(path).and_then(|bytes| Self::of_file(catalog, &name, &bytes));
            if let Some(this) = read.map_err(|error| bad_file(&shown, &error))? {
                return Ok(Self { path: shown, ..this });
            }
        }
        let hint = "`inspect` also reads code objects, bundles, bitcode, .so, .a and .dat files";
        let install = Install::open(path, engine).map_err(|error| error.hint(hint))?;
        Ok(Self { path: shown, ..Self::of_install(catalog, &install)? })
    }

    /// Leaves out what is for none of `wanted`.
    pub fn keep_only(&mut self, catalog: &Catalog, wanted: &[TargetId]) {
        self.targets.retain(|id, _| {
            let own = id.split(':').next().and_then(|name| catalog.targets().processor(name));
            let runs_on = |it: &TargetId| {
                own.is_some_and(|own| {
                    own.gpus().chain([&*own.name]).any(|gpu| gpu == it.processor().name)
                })
            };
            id == ANY || wanted.iter().any(runs_on)
        });
    }

    fn of_install(catalog: &Catalog, install: &Install) -> Result<Self> {
        let mut files = BTreeMap::new();
        for shelf in &install.shelves {
            files.extend(shelf.all_files().map(|(name, path)| (path, name)));
            files.extend(shelf.beside.rocblas.iter().map(|it| (&it.path, &it.name)));
        }
        if files.is_empty() {
            return Err(install.holds_no_library());
        }
        if let Some((folder, reason)) = install.unread_folders.first() {
            return Err(Error::failed(format!("cannot list all that {} holds", install.name))
                .reason(format!("{folder} cannot be searched: {reason}"))
                .hint("make it readable, or name the prefix or the library folder"));
        }
        let read = files.into_par_iter().map(|(path, name)| {
            let read = map(path).and_then(|bytes| Self::of_file(catalog, name, &bytes));
            read.map_err(|error| bad_file(&format!("{name} in {}", install.name), &error))
        });
        let mut this = Self { kind: "install", ..Self::default() };
        for part in read.collect::<Vec<_>>() {
            let Some(mut part) = part? else { continue };
            this.bytes += part.bytes;
            this.bundles += part.bundles;
            this.compression.append(&mut part.compression);
            this.unread_files.append(&mut part.unread_files);
            // A library's files say less of a target's settings than its code does.
            for (id, target) in part.targets {
                this.add(id.split(':').next().unwrap_or(&id), target);
            }
        }
        Ok(this)
    }

    /// `None` if it is of no kind that holds device code or solutions.
    fn of_file(catalog: &Catalog, name: &str, bytes: &[u8]) -> Result<Option<Self>> {
        let mut this = Self { bytes: bytes.len() as u64, ..Self::default() };
        this.kind = match Kind::of(bytes) {
            // A `.deb` is an archive too, and is read as a package.
            _ if bytes.starts_with(b"!<arch>\ndebian-binary") => return Ok(None),
            Some(Kind::CodeObject) => "code object",
            Some(Kind::Bitcode) => "bitcode",
            Some(Kind::Bundle) => "offload bundle",
            Some(Kind::OffloadBinary) => "offload binary",
            Some(Kind::Archive) => "archive",
            Some(_) => "host code",
            None => {
                let Some((stem, format)) = Format::of_name(name) else { return Ok(None) };
                this.add_tables(stem, Parsed::read(stem, format, bytes)?);
                return Ok(Some(this));
            }
        };
        let pieces = device_code(bytes, |place, bytes| {
            Ok((place.clone(), Target::read(catalog, place, bytes)?))
        })?;
        let mut bundles = BTreeSet::new();
        for (place, piece) in pieces {
            this.compression.extend(place.compression.map(|it| it.to_string()));
            bundles.extend(place.bundle.map(|offset| (place.member, offset)));
            piece.into_iter().for_each(|(id, target)| this.add(&id, target));
        }
        Ok(Some(Self { bundles: bundles.len(), ..this }))
    }

    fn add_tables(&mut self, stem: &str, Parsed { file, legacy, unread, .. }: Parsed) {
        self.kind = if legacy == Some(true) { "library file of rocBLAS 5" } else { "library file" };
        self.files_named = file.library.placeholders().map(str::to_owned).collect();
        self.unread_files = unread;
        match (processor_in_name(stem), file.processors()) {
            (None, named) if !named.is_empty() => named.into_iter().for_each(|name| {
                self.add(
                    name,
                    Target::of_tables(file.for_processor(name).as_ref().unwrap_or(&file)),
                );
            }),
            (name, _) => self.add(name.unwrap_or(ANY), Target::of_tables(&file)),
        }
    }

    fn add(&mut self, id: &str, more: Target) {
        self.targets.entry(id.to_owned()).or_default().add(more);
    }
}

fn bad_file(name: &str, error: &Error) -> Error {
    let this = Error::bad_input(format!("cannot inspect {name}")).reason(error.headline());
    error.hints().iter().fold(error.reasons().iter().fold(this, Error::reason), Error::hint)
}
