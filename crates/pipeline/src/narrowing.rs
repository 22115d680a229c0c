//! Keeps the solutions of a library that is already built from the calls that they get wrong.
//!
//! Nearly all of AMD's kernels are wrong at some extreme that their predicates admit, so they cannot
//! be taken out as defects are. With further conditions, rocBLAS gives those calls to another kernel.

use std::collections::BTreeMap;

use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::Result;
use rocsmith_engine::Tree;
use rocsmith_formats::tensile::{Format, Parsed, with_conditions, with_placeholders_renamed};

use crate::Stack;
use crate::folder::is_shared;

/// The last generation whose grids are as large as all earlier ones'.
const LAST_WITH_LARGE_GRIDS: u32 = 11;

impl Stack<'_> {
    /// `files`, with the conditions that their solutions need on `target` and do not have.
    pub(crate) fn with_missing_conditions(&self, target: &TargetId, original: Tree) -> Result<Tree> {
        let generation = target.processor().generation.max(LAST_WITH_LARGE_GRIDS);
        let mut files = original.clone();
        let mut changed_shared_stems = Vec::new();
        for (name, _) in original.iter() {
            let Some((stem, format)) = Format::of_name(name) else { continue };
            let Some(narrowed) = self.narrowed(&original, name, generation)? else { continue };
            files.remove(name);
            files.insert_bytes(self.engine.store(), format.file_name(stem), &narrowed)?;
            if is_shared(name) && stem.ends_with("_fallback") {
                changed_shared_stems.push(stem);
            }
        }
        // The tables that GPUs share must be the same bytes for each, and these no longer are.
        if generation > LAST_WITH_LARGE_GRIDS {
            return self.unshared(files, &changed_shared_stems, self.loader_name(target));
        }
        Ok(files)
    }

    /// The table `name` with its missing conditions, unless it lacks none.
    fn narrowed(&self, files: &Tree, name: &str, generation: u32) -> Result<Option<Vec<u8>>> {
        let Some((stem, format)) = Format::of_name(name) else { return Ok(None) };
        let digest = files.get(name).and_then(|entry| entry.digest());
        let key = format!("{name} {digest:?} {generation}");
        // No bytes stand for no change.
        let bytes = self.engine.memo("missing conditions", &[key.as_bytes()], || {
            let bytes = files.read(self.engine.store(), name)?;
            // The static checks will report a file that cannot be read.
            let Ok(Parsed { file, .. }) = Parsed::read(stem, format, &bytes) else {
                return Ok(Vec::new());
            };
            let mut conditions = BTreeMap::new();
            for solution in file.solutions {
                conditions.insert(solution.index, solution.missing_conditions(generation));
            }
            conditions.retain(|_, missing| !missing.is_empty());
            if conditions.is_empty() {
                return Ok(Vec::new());
            }
            with_conditions(name, format, &bytes, &conditions)
        })?;
        Ok(Some(bytes).filter(|bytes| !bytes.is_empty()))
    }

    /// Puts the `processor`'s name on the fallback tables with these `stems`. rocBLAS finds their
    /// code objects by the table's name, so those are renamed too.
    fn unshared(&self, original: Tree, stems: &[&str], processor: &str) -> Result<Tree> {
        let renamed: BTreeMap<String, String> =
            stems.iter().map(|stem| ((*stem).to_owned(), format!("{stem}_{processor}"))).collect();
        let store = self.engine.store();
        let mut files = Tree::new();
        for (name, entry) in original.iter() {
            let is_entry_file = name.starts_with("TensileLibrary_lazy_") && !renamed.is_empty();
            if let Some((stem, format)) = Format::of_name(name).filter(|_| is_entry_file) {
                let bytes = with_placeholders_renamed(name, format, &original.read(store, name)?, &renamed)?;
                files.insert_bytes(store, format.file_name(stem), &bytes)?;
                continue;
            }
            let new_name = renamed.iter().find_map(|(old, new)| Some(format!("{new}{}", name.strip_prefix(old)?)));
            files.insert(new_name.unwrap_or_else(|| name.to_owned()), entry.clone())?;
        }
        Ok(files)
    }
}
