//! The files of the folder, as one GPU sees them.

use std::collections::BTreeSet;

use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::Result;
use rocsmith_formats::tensile::entry_file_name;
use rocsmith_kernel_check::{CodeFiles, Files};

use crate::tables::Table;

/// The numbers after `libhipblaslt.so` in the release whose files and launches are known here.
pub const TRACED_VERSION: [u64; 2] = [1, 2];

/// Leads from a solution's index to its file, for every GPU. rocBLAS has no file of this name.
pub const MAPPING_FILE: &str = "TensileLiteLibrary_lazy_Mapping.dat";
/// Lists the kernels for softmax, layer normalisation and amax.
pub const EXTENSIONS_FILE: &str = "hipblasltExtOpLibrary.dat";
/// Has the kernels of `hipblasLtMatrixTransform`, for every GPU.
pub(crate) const TRANSFORM_FILE: &str = "hipblasltTransform.hsaco";

/// Whether `name` is of a file that only hipBLASLt has.
pub fn is_own_file(name: &str) -> bool {
    ["TensileLiteLibrary", "hipblaslt", "extop_"].iter().any(|start| name.starts_with(start))
}

/// Whether hipBLASLt may open the file `name` on `gpu`.
pub fn is_for_gpu(name: &str, gpu: &str) -> bool {
    [MAPPING_FILE, EXTENSIONS_FILE, TRANSFORM_FILE].contains(&name)
        || name.split(['_', '-', '.']).any(|word| word == gpu)
}

/// One GPU's part of a folder.
pub struct Library<'a> {
    pub(crate) target: &'a TargetId,
    pub(crate) files: &'a dyn Files,
    pub(crate) shared_files: Option<&'a dyn Files>,
}

impl<'a> Library<'a> {
    /// `files` are those of the GPU's subfolder if there is one. hipBLASLt takes its extensions and
    /// transforms from the folder beside it, whichever has the GEMM kernels. `shared_files` are that
    /// folder's, if those are to be checked too.
    pub fn new(
        target: &'a TargetId,
        files: &'a dyn Files,
        shared_files: Option<&'a dyn Files>,
    ) -> Self {
        Self { target, files, shared_files }
    }

    /// The file that hipBLASLt opens first.
    pub fn entry_file(&self) -> String {
        entry_file_name(&self.target.processor().name)
    }

    pub(crate) fn table(&self, name: &str) -> Result<Table> {
        Table::read(&self.files.bytes(name)?)
    }

    /// The files that the entry file leads to, without their extension.
    pub(crate) fn shards(&self) -> Result<BTreeSet<String>> {
        Ok(self.table(&self.entry_file())?.placeholders().map(str::to_owned).collect())
    }

    pub(crate) fn code(&self) -> CodeFiles<'a> {
        CodeFiles::new(self.target, self.files)
    }
}
