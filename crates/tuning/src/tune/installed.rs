//! Collects the tiles of a library that is already built, rocBLAS's or hipBLASLt's.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use rocsmith_catalog::Processor;
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_formats::tensile::{COMPRESSED_SUFFIXES, InstalledTile, processor_in_name};
use walkdir::WalkDir;

/// A prefix has its library folders within this many levels.
const MAX_DEPTH: usize = 8;
/// Debian's largest table file, for all GPUs together, is a quarter of this.
const MAX_FILE_BYTES: u64 = 512 << 20;

/// The tiles in the `.dat` files for `processor` that are in or below `folder`.
pub fn installed_tiles(folder: &Path, processor: &Processor) -> Result<BTreeSet<InstalledTile>> {
    fs::read_dir(folder).at("list", folder).map_err(|error| {
        Error::bad_input(format!("cannot use {} as a library", folder.display()))
            .reason(error.reasons().join("; "))
    })?;
    let mut tiles = BTreeSet::new();
    // A prefix such as `/usr` has folders that a user may not read.
    for entry in WalkDir::new(folder).max_depth(MAX_DEPTH).into_iter().filter_map(Result::ok) {
        let name = entry.file_name().to_string_lossy();
        let plain = COMPRESSED_SUFFIXES
            .iter()
            .find_map(|suffix| name.strip_suffix(suffix))
            .unwrap_or(&name);
        let is_table = plain.starts_with("TensileLibrary") && plain.ends_with(".dat");
        let path = entry.path();
        if !is_table || processor_in_name(plain) != Some(&processor.name) || !path.is_file() {
            continue;
        }
        if fs::metadata(path).at("read", path)?.len() > MAX_FILE_BYTES {
            return Err(Error::bad_input(format!(
                "{} is over {} MiB",
                path.display(),
                MAX_FILE_BYTES >> 20
            )));
        }
        tiles.extend(InstalledTile::read_all(
            &path.to_string_lossy(),
            &fs::read(path).at("read", path)?,
        )?);
    }
    if tiles.is_empty() {
        return Err(Error::bad_input(format!("{} has no solutions for {}", folder.display(), processor.name))
            .hint("`--library` takes a folder with the `.dat` files of rocBLAS or hipBLASLt, or a prefix above one"));
    }
    Ok(tiles)
}
