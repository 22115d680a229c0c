//! What a stack's manifest knows of the distro's kernels: which are wrong, and which have all run.

use std::collections::BTreeSet;

use rocsmith_catalog::{Defect, TargetId};
use rocsmith_diagnostic::Result;
use rocsmith_engine::Tree;
use rocsmith_formats::tensile::{Format, Parsed, without_solutions};
use rocsmith_kernel_check::is_defect_in;

use crate::Stack;
use crate::folder::is_shared;
use crate::stack::ROCBLAS;

impl Stack<'_> {
    /// The defects of the distro's library, for every processor.
    pub fn known_defects(&self) -> &[Defect] {
        self.manifest.components.get(ROCBLAS).map_or(&[], |rocblas| &rocblas.defects)
    }

    /// Whether `files` are the very ones whose kernels the manifest records as all having run.
    pub fn is_fully_simulated(&self, target: &TargetId, files: &Tree) -> Result<bool> {
        let rocblas = self.manifest.components.get(ROCBLAS);
        let recorded =
            rocblas.and_then(|rocblas| rocblas.fully_simulated.get(self.loader_name(target)));
        Ok(recorded == Some(&self.digest_for(target, files)?))
    }

    /// Takes the solutions that are known to be wrong out of the tables in `files`, and returns the
    /// target's defects that were there.
    ///
    /// A table that all processors share loses the wrong solutions of every processor. It is then the
    /// same bytes for each target, so that their outputs still fit into one folder.
    pub(crate) fn without_known_defects(
        &self,
        target: &TargetId,
        original: Tree,
    ) -> Result<(Tree, Vec<Defect>)> {
        let store = self.engine.store();
        let is_targets = |defect: &Defect| defect.processor == self.loader_name(target);
        let mut files = original.clone();
        let mut removed = Vec::new();
        for (name, _) in original.iter() {
            let Some((stem, format)) = Format::of_name(name) else { continue };
            let mut defects = Vec::from_iter(self.known_defects());
            defects.retain(|defect| !defect.harmless && (is_targets(defect) || is_shared(name)));
            if defects.is_empty() {
                continue;
            }
            let bytes = original.read(store, name)?;
            // The static checks will report a file that cannot be read.
            let Ok(Parsed { file, .. }) = Parsed::read(stem, format, &bytes) else { continue };
            defects.retain(|defect| is_defect_in(defect, &file));
            drop(file);
            if defects.is_empty() {
                continue;
            }

            let indexes: BTreeSet<u32> =
                defects.iter().flat_map(|defect| defect.solutions.iter().copied()).collect();
            let pruned = without_solutions(name, format, &bytes, &indexes)?;
            files.remove(name);
            files.insert_bytes(store, format.file_name(stem), &pruned)?;
            for defect in defects {
                if is_targets(defect) && !removed.contains(defect) {
                    removed.push(defect.clone());
                }
            }
        }
        Ok((files, removed))
    }
}
