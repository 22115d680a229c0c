//! Keeps AMD's solutions for gfx12 from the calls whose workgroups that GPU cannot number.
//!
//! All of them take any N, so they cannot be taken out as defects are. With a condition on N,
//! rocBLAS gives such a call to a kernel with a wider tile, or else fails it.

use std::collections::BTreeMap;

use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Store, Tree};
use rocsmith_formats::tensile::{
    Format, Parsed, Predicate, with_conditions, with_placeholders_renamed,
};

use crate::folder::is_shared;

/// The first generation whose kernels get only 16 bits of their workgroup's y.
const FIRST_WITH_SMALL_GRIDS: u32 = 12;

/// `original`, in which each solution turns down an N that outgrows the grid of `target`.
pub(crate) fn within_grid(store: &Store, target: &TargetId, original: Tree) -> Result<Tree> {
    let processor = target.processor();
    if processor.generation < FIRST_WITH_SMALL_GRIDS {
        return Ok(original);
    }
    let mut files = original.clone();
    let mut new_stems = BTreeMap::new();
    for (name, _) in original.iter() {
        let Some((stem, format)) = Format::of_name(name) else { continue };
        let bytes = original.read(store, name)?;
        // The static checks will report a file that cannot be read.
        let Ok(Parsed { file, .. }) = Parsed::read(stem, format, &bytes) else { continue };
        let mut conditions = BTreeMap::new();
        for solution in file.solutions {
            if let Some(most) = solution.unstated_limit_on_n(processor.generation) {
                conditions.insert(solution.index, vec![Predicate::n_at_most(most)]);
            }
        }
        if conditions.is_empty() {
            continue;
        }
        let narrowed = with_conditions(name, format, &bytes, &conditions)?;
        files.remove(name);
        files.insert_bytes(store, format.file_name(stem), &narrowed)?;
        // A table that GPUs share must be the same bytes for each, and this one no longer is.
        if is_shared(name) && stem.ends_with("_fallback") {
            new_stems.insert(stem.to_owned(), format!("{stem}_{}", processor.name));
        }
    }
    if new_stems.is_empty() { Ok(files) } else { renamed(store, &files, &new_stems) }
}

/// Gives tables their `new_stems`, in the entry file too. rocBLAS finds a table's code objects by
/// the table's name, so those are renamed with it.
fn renamed(store: &Store, original: &Tree, new_stems: &BTreeMap<String, String>) -> Result<Tree> {
    let mut files = Tree::new();
    for (name, entry) in original.iter() {
        if let Some((stem, format)) = Format::of_name(name)
            && stem.starts_with("TensileLibrary_lazy_")
        {
            let bytes = original.read(store, name)?;
            let bytes = with_placeholders_renamed(name, format, &bytes, new_stems)?;
            files.insert_bytes(store, format.file_name(stem), &bytes)?;
            continue;
        }
        let new_name = new_stems
            .iter()
            .find_map(|(old, new)| Some(format!("{new}{}", name.strip_prefix(old)?)));
        files.insert(new_name.unwrap_or_else(|| name.to_owned()), entry.clone())?;
    }
    Ok(files)
}
