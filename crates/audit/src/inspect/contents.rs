//! Reads what a file, a folder or a package holds.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rayon::prelude::*;
use rocsmith_catalog::{Catalog, Processor, TargetId};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Engine;
use rocsmith_formats::embedded::{Kind, Place, device_code};
use rocsmith_formats::kernel_pack::Marker;
use rocsmith_formats::tensile::{Format, Parsed, processor_in_name};
use rocsmith_hipblaslt::Table;
use serde::Serialize;

use super::target::{ANY, Target};
use crate::install::{Install, SharedLibrary, map};

const HOST_CODE: &str = "host code";

/// What a file holds.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Contents {
    /// As the user named it.
    pub path: String,
    /// In words, such as `code object`.
    pub kind: &'static str,
    /// The size of the file, or of all that were read.
    pub bytes: u64,
    /// How many offload bundles it has.
    pub bundles: usize,
    /// How they are compressed.
    pub compression: BTreeSet<String>,
    /// The files that a lazy entry file names.
    pub files_named: BTreeSet<String>,
    /// By target ID.
    pub targets: BTreeMap<String, Target>,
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
            let read = Self::of_file_and_its_packs(catalog, &name, path);
            if let Some(contents) = read.map_err(|error| bad_file(&shown, &error))? {
                return Ok(Self { path: shown, ..contents });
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
            id == ANY || own.is_some_and(|own| runs_on_any(own, wanted))
        });
    }

    fn of_install(catalog: &Catalog, install: &Install) -> Result<Self> {
        let mut files = BTreeMap::new();
        for folder in &install.library_folders {
            files.extend(folder.all_files().map(|(name, path)| (path, name)));
            let packs = folder.beside.rocblas.iter().flat_map(|library| &library.packs);
            files.extend(packs.map(|(name, path)| (path, name)));
            files
                .extend(folder.beside.rocblas.iter().map(|library| (&library.path, &library.name)));
        }
        for found in install.hipblaslt_folders.iter().filter(|found| found.why_untraced().is_none())
        {
            files.extend(found.folder.all_files().map(|(name, path)| (path, name)));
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
        let mut contents = Self { kind: "install", ..Self::default() };
        for part in read.collect::<Vec<_>>() {
            let Some(mut part) = part? else { continue };
            contents.bytes += part.bytes;
            contents.bundles += part.bundles;
            contents.compression.append(&mut part.compression);
            // A library's files say less of a target's settings than its code does.
            for (id, target) in part.targets {
                contents.add(id.split(':').next().unwrap_or(&id), target);
            }
        }
        Ok(contents)
    }

    fn of_file_and_its_packs(catalog: &Catalog, name: &str, path: &Path) -> Result<Option<Self>> {
        let bytes = map(path)?;
        let Some(mut contents) = Self::of_file(catalog, name, &bytes)? else { return Ok(None) };
        if contents.kind == HOST_CODE && Marker::of(&bytes)?.is_some() {
            contents.kind = "host code, whose device code is in kernel packs";
            let read = |place: &Place, code: &[u8]| Target::read(catalog, place, code);
            for (id, target) in
                SharedLibrary::at(path)?.device_code(&bytes, read)?.into_iter().flatten()
            {
                contents.add(&id, target);
            }
        }
        Ok(Some(contents))
    }

    /// `None` if it is of no kind that holds device code or solutions.
    fn of_file(catalog: &Catalog, name: &str, bytes: &[u8]) -> Result<Option<Self>> {
        let mut contents = Self { bytes: bytes.len() as u64, ..Self::default() };
        contents.kind = match Kind::of(bytes) {
            _ if is_deb(bytes) => return Ok(None),
            Some(Kind::CodeObject) => "code object",
            Some(Kind::Bitcode) => "bitcode",
            Some(Kind::Bundle) => "offload bundle",
            Some(Kind::OffloadBinary) => "offload binary",
            Some(Kind::Archive) => "archive",
            Some(Kind::KernelPack) => "kernel pack",
            Some(_) => HOST_CODE,
            None => {
                let Some((stem, format)) = Format::of_name(name) else { return Ok(None) };
                // The two libraries give their tables the same names. Only the contents tell them apart.
                match Table::read(bytes) {
                    _ if rocsmith_hipblaslt::is_own_file(name) => {
                        contents.kind = "index of hipBLASLt"
                    }
                    Ok(table) if table.is_hipblaslts() => {
                        contents.add_hipblaslt_table(stem, &table)
                    }
                    _ => contents.add_tables(stem, Parsed::read(stem, format, bytes)?),
                }
                return Ok(Some(contents));
            }
        };
        let pieces = device_code(bytes, |place, bytes| {
            Ok((place.clone(), Target::read(catalog, place, bytes)?))
        })?;
        let mut bundles = BTreeSet::new();
        for (place, piece) in pieces {
            contents
                .compression
                .extend(place.compression.map(|compression| compression.to_string()));
            bundles.extend(place.bundle.map(|offset| (place.member, offset)));
            if let Some((id, target)) = piece {
                contents.add(&id, target);
            }
        }
        Ok(Some(Self { bundles: bundles.len(), ..contents }))
    }

    fn add_hipblaslt_table(&mut self, stem: &str, table: &Table) {
        self.kind = "library file of hipBLASLt";
        self.files_named = table.placeholders().map(str::to_owned).collect();
        let target = Target {
            solutions: table.kernels().count(),
            rows: table.rows().count(),
            kernels: table.kernels().map(|name| (name.to_owned(), None)).collect(),
            ..Target::default()
        };
        self.add(processor_in_name(stem).unwrap_or(ANY), target);
    }

    fn add_tables(&mut self, stem: &str, parsed: Parsed) {
        let Parsed { file, legacy } = parsed;
        self.kind = if legacy == Some(true) { "library file of rocBLAS 5" } else { "library file" };
        self.files_named = file.library.placeholders().map(str::to_owned).collect();
        let processors = file.processors();
        match processor_in_name(stem) {
            None if !processors.is_empty() => {
                for name in processors {
                    let own = file.for_processor(name);
                    self.add(name, Target::of_tables(own.as_ref().unwrap_or(&file)));
                }
            }
            name => self.add(name.unwrap_or(ANY), Target::of_tables(&file)),
        }
    }

    fn add(&mut self, id: &str, more: Target) {
        self.targets.entry(id.to_owned()).or_default().add(more);
    }
}

/// Whether code for `processor`, which may be generic, runs on any of `targets`.
pub(super) fn runs_on_any(processor: &Processor, targets: &[TargetId]) -> bool {
    let mut names = processor.gpus().chain([&*processor.name]);
    names.any(|name| targets.iter().any(|target| name == target.processor().name))
}

/// A `.deb` looks like a static library, but is read as a package.
pub(super) fn is_deb(bytes: &[u8]) -> bool {
    bytes.starts_with(b"!<arch>\ndebian-binary")
}

pub(super) fn bad_file(name: &str, error: &Error) -> Error {
    let mut refusal = Error::bad_input(format!("cannot inspect {name}")).reason(error.headline());
    for reason in error.reasons() {
        refusal = refusal.reason(reason);
    }
    refusal.hints_of(error)
}
