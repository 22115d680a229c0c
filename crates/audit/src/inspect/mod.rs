//! `inspect`: what a file holds, for each target.

mod diff;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rayon::prelude::*;
use rocsmith_catalog::{Catalog, TargetId};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Engine;
use rocsmith_formats::bitcode::{Bitcode, is_bitcode};
use rocsmith_formats::code_object::{CodeObject, Kernel};
use rocsmith_formats::embedded::{Kind, Place, device_code};
use rocsmith_formats::tensile::{Format, LibraryFile, Parsed, processor_in_name};
use serde::Serialize;

pub use self::diff::Difference;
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

#[derive(Debug, Clone, Default, Serialize)]
struct Target {
    /// Code objects and modules of bitcode.
    objects: usize,
    /// Theirs, once decompressed.
    bytes: u64,
    code_object_versions: BTreeSet<u8>,
    /// The IDs of their entries in bundles.
    bundle_entries: BTreeSet<String>,
    /// Who wrote the bitcode, and for which triple.
    bitcode: BTreeSet<String>,
    /// Functions that the bitcode defines.
    functions: usize,
    solutions: usize,
    rows: usize,
    problem_types: BTreeSet<String>,
    /// Only a code object says what a kernel uses.
    kernels: BTreeMap<String, Option<Resources>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
struct Resources {
    vgprs: u32,
    sgprs: u32,
    lds_bytes: u32,
    scratch_bytes: u32,
    spilled_vgprs: u32,
    wave_size: u32,
    code_bytes: u64,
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
        let read = |bytes: &[u8]| Self::of_file(catalog, &name, bytes);
        let direct = path.is_file().then(|| read(&map(path)?)).transpose().map(Option::flatten);
        let this = match direct.map_err(|error| bad_file(&shown, &error))? {
            Some(this) => this,
            None => Self::of_install(catalog, &Install::open(path, engine).map_err(|error| {
                error.hint("`inspect` also reads code objects, bundles, bitcode, .so, .a and .dat files")
            })?)?,
        };
        Ok(Self { path: shown, ..this })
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
        let target = self.targets.entry(id.to_owned()).or_default();
        target.objects += more.objects;
        target.bytes += more.bytes;
        target.functions += more.functions;
        target.solutions += more.solutions;
        target.rows += more.rows;
        target.code_object_versions.extend(more.code_object_versions);
        target.bundle_entries.extend(more.bundle_entries);
        target.bitcode.extend(more.bitcode);
        target.problem_types.extend(more.problem_types);
        for (name, resources) in more.kernels {
            let known = target.kernels.entry(name).or_default();
            *known = known.or(resources);
        }
    }
}

impl Target {
    /// With its ID. Bitcode for the host, which an archive may have too, is none.
    fn read(catalog: &Catalog, place: &Place, bytes: &[u8]) -> Result<Option<(String, Self)>> {
        let bundle_entries = place.entry.iter().cloned().collect();
        let mut this =
            Self { objects: 1, bytes: bytes.len() as u64, bundle_entries, ..Self::default() };
        let id = if is_bitcode(bytes) {
            let Bitcode { producer, triple, processors, functions, kernels, .. } =
                Bitcode::parse(bytes)?;
            if !triple.starts_with("amdgcn") {
                return Ok(None);
            }
            (this.bitcode, this.functions) =
                ([format!("{producer} for {triple}")].into(), functions);
            this.kernels = kernels.into_iter().map(|name| (name, None)).collect();
            processors
                .first()
                .filter(|_| processors.len() == 1)
                .map_or(ANY, String::as_str)
                .to_owned()
        } else {
            let object = CodeObject::parse(bytes)?;
            let known = catalog.targets().processors().find(|it| it.elf_machine == object.machine);
            let named = object.target.as_deref().and_then(processor_in_name);
            let number = format!("machine-{:#x}", object.machine);
            let id =
                object.identity().target_id(known.map(|it| &*it.name).or(named).unwrap_or(&number));
            this.code_object_versions.insert(object.version);
            this.kernels = object
                .kernels
                .into_iter()
                .map(|(name, it)| (name, Some(Resources::of(&it))))
                .collect();
            id
        };
        Ok(Some((place.target_id.clone().unwrap_or(id), this)))
    }

    fn of_tables(file: &LibraryFile) -> Self {
        let problems = BTreeSet::from_iter(file.solutions.iter().filter_map(|it| it.problem()));
        Self {
            solutions: file.solutions.len(),
            rows: file.library.table_rows().count(),
            problem_types: problems.iter().map(ToString::to_string).collect(),
            kernels: file.solutions.iter().map(|it| (it.name.clone(), None)).collect(),
            ..Self::default()
        }
    }
}

impl Resources {
    fn of(Kernel { metadata, descriptor, code, .. }: &Kernel) -> Self {
        Self {
            vgprs: metadata.vgpr_count,
            sgprs: metadata.sgpr_count,
            lds_bytes: descriptor.lds_bytes,
            scratch_bytes: descriptor.scratch_bytes,
            spilled_vgprs: metadata.vgpr_spill_count,
            wave_size: metadata.wavefront_size,
            code_bytes: code.end - code.start,
        }
    }
}

fn bad_file(name: &str, error: &Error) -> Error {
    let this = Error::bad_input(format!("cannot inspect {name}")).reason(error.headline());
    error.hints().iter().fold(error.reasons().iter().fold(this, Error::reason), Error::hint)
}
