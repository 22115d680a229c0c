//! Takes a census of the instructions in a file, a folder or a package.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use rocsmith_catalog::{Catalog, Processor, TargetId};
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::{Engine, Packed};
use rocsmith_formats::code_object::{CodeObject, Identity};
use rocsmith_formats::embedded::{Kind, device_code};
use rocsmith_sim::{Census, Disassembler};
use serde::Serialize;
use walkdir::WalkDir;

use super::contents::{bad_file, is_deb, runs_on_any};
use crate::install::map;

/// The machine code in a file, counted by processor and not yet disassembled.
pub struct MachineCode<'a> {
    catalog: &'a Catalog,
    /// Empty for all.
    wanted: &'a [TargetId],
    /// `None` for a processor that is not modelled.
    censuses: Mutex<BTreeMap<String, Option<Census>>>,
}

/// What the simulator lacks of one processor's code.
#[derive(Debug, Clone, Serialize)]
pub struct Gaps {
    /// Whether the simulator has the processor at all. If not, nothing was counted.
    pub processor_is_modelled: bool,
    /// How many instructions the code has.
    pub instructions: u64,
    /// Sorted by reason.
    pub unmodelled: Vec<Gap>,
}

/// Instructions that the simulator refuses for one reason.
#[derive(Debug, Clone, Serialize)]
pub struct Gap {
    /// What a fault would say.
    pub reason: String,
    /// One of them, as `llvm-objdump` shows it.
    pub example: String,
    /// How many there are.
    pub count: u64,
}

impl<'a> MachineCode<'a> {
    /// Reads a file, or every file of a folder or a package. It keeps the code for the `wanted`
    /// GPUs, or all if there are none.
    pub fn read(
        catalog: &'a Catalog,
        engine: &Engine,
        path: &Path,
        wanted: &'a [TargetId],
    ) -> Result<Self> {
        let code = Self { catalog, wanted, censuses: Mutex::default() };
        let is_single_file = || -> Result<bool> {
            let bytes = map(path).map_err(|error| bad_file(&path.display().to_string(), &error))?;
            Ok(Kind::of(&bytes).is_some() && !is_deb(&bytes))
        };
        if path.is_dir() {
            code.add_files(files_below(path)?)?;
        } else if is_single_file()? {
            code.add_files(vec![(path.to_owned(), path.to_owned())])?;
        } else {
            let package = engine.open_package(path, |_| true)?;
            let files = package.members().iter().filter_map(|(name, member)| match member {
                Packed::File(copy) => Some((path.join(name), copy.clone())),
                Packed::Link(_) => None,
            });
            code.add_files(files.collect())?;
        }
        if code.censuses.lock().unwrap_or_else(PoisonError::into_inner).is_empty() {
            let whose = if wanted.is_empty() { "a GPU" } else { "those GPUs" };
            return Err(Error::failed(format!(
                "{} has no machine code for {whose}",
                path.display()
            ))
            .hint("`inspect` without `--unmodelled` lists what a file holds"));
        }
        Ok(code)
    }

    /// By processor.
    pub fn gaps(self, disassembler: &dyn Disassembler) -> Result<BTreeMap<String, Gaps>> {
        let censuses = self.censuses.into_inner().unwrap_or_else(PoisonError::into_inner);
        let of_processor = |(name, census): (String, Option<Census>)| {
            let processor_is_modelled = census.is_some();
            let census = census.unwrap_or_default();
            let mut unmodelled = Vec::new();
            for found in census.unmodelled(disassembler)? {
                let rocsmith_sim::Unmodelled { reason, example, count } = found;
                unmodelled.push(Gap { reason, example, count });
            }
            let instructions = census.instructions();
            Ok((name, Gaps { processor_is_modelled, instructions, unmodelled }))
        };
        censuses.into_par_iter().map(of_processor).collect()
    }

    /// Each file has the name that messages give it, and its path on the host.
    fn add_files(&self, files: Vec<(PathBuf, PathBuf)>) -> Result<()> {
        files.into_par_iter().try_for_each(|(name, path)| {
            let read = map(&path).and_then(|file| device_code(&file, |_, code| self.add(code)));
            read.map(drop).map_err(|error| bad_file(&name.display().to_string(), &error))
        })
    }

    fn add(&self, bytes: &[u8]) -> Result<()> {
        if Kind::of(bytes) != Some(Kind::CodeObject) {
            return Ok(());
        }
        let machine = Identity::parse(bytes)?.machine;
        let mut processors = self.catalog.targets().processors();
        let processor = processors.find(|processor| processor.elf_machine == machine);
        let is_wanted = |processor: &Processor| runs_on_any(processor, self.wanted);
        if !self.wanted.is_empty() && !processor.is_some_and(is_wanted) {
            return Ok(());
        }
        let name = processor.map_or(format!("machine-{machine:#x}"), |known| known.name.clone());
        let census = Census::of(bytes, &CodeObject::parse(bytes)?);
        let mut censuses = self.censuses.lock().unwrap_or_else(PoisonError::into_inner);
        let known = censuses.entry(name).or_default();
        if let Some(census) = census {
            known.get_or_insert_default().add(census);
        }
        Ok(())
    }
}

/// Links are not followed, so that a library is read once.
fn files_below(folder: &Path) -> Result<Vec<(PathBuf, PathBuf)>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let entry = entry.map_err(Into::into).at("search", folder)?;
        if entry.file_type().is_file() {
            files.push((entry.path().to_owned(), entry.into_path()));
        }
    }
    Ok(files)
}
