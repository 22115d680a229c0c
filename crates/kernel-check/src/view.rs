//! A library folder as one GPU sees it: the tables, and the code objects that they lead to.

use std::collections::BTreeMap;
use std::ops::Deref;

use rocsmith_catalog::{Defect, TargetId, Targets};
use rocsmith_diagnostic::Result;
use rocsmith_formats::tensile::{Folder, KernelLaunch, Shard, Solution, helper_file_name};

use crate::code_files::CodeFiles;
use crate::defect::is_defect_in;

/// A file's bytes, read or mapped.
pub type Bytes = Box<dyn Deref<Target = [u8]> + Send + Sync>;

/// The files of a library folder, wherever they are kept.
pub trait Files: Sync {
    /// Whether there is one called `name`.
    fn has(&self, name: &str) -> bool;
    /// Its bytes.
    fn bytes(&self, name: &str) -> Result<Bytes>;
}

impl<T: Files> Files for &T {
    fn has(&self, name: &str) -> bool {
        T::has(self, name)
    }

    fn bytes(&self, name: &str) -> Result<Bytes> {
        T::bytes(self, name)
    }
}

/// A library folder's tables and files, for one target. The static checks need no more than this.
pub struct View<'a> {
    pub(crate) target: &'a TargetId,
    pub(crate) source: Box<dyn Files + 'a>,
    pub(crate) folder: Folder,
    pub(crate) defects: Vec<Defect>,
    /// The ELF machine number of the processor that the runtime takes the GPU for.
    pub(crate) relative: Option<u8>,
}

impl<'a> View<'a> {
    /// `folder` was loaded from `files`, for `target`.
    pub fn new(target: &'a TargetId, folder: Folder, files: impl Files + 'a) -> Self {
        let folder = folder.with_compute_units(target.processor().multiprocessors());
        Self { target, source: Box::new(files), folder, defects: Vec::new(), relative: None }
    }

    /// Accepts the code of the processor that rocBLAS takes the GPU for. The distro that patched
    /// rocBLAS to do so has patched its runtime too.
    #[must_use]
    pub fn with_relative(self, targets: &Targets) -> Self {
        Self {
            relative: targets.processor(self.processor()).map(|processor| processor.elf_machine),
            ..self
        }
    }

    /// Its tables.
    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    /// Takes those of the `known` defects that this library has. Each is then one finding, unless
    /// it is harmless, and its solutions are not examined further.
    #[must_use]
    pub fn with_known_defects(mut self, known: &[Defect]) -> Self {
        for defect in known {
            if defect.processor == self.processor()
                && self.folder.shards().any(|shard| is_defect_in(defect, &shard.file))
            {
                self.defects.push(defect.clone());
            }
        }
        self
    }

    pub(crate) fn defect_of(&self, solution: &Solution) -> Option<&Defect> {
        self.defects.iter().find(|defect| defect.solutions.contains(&solution.index))
    }

    pub(crate) fn processor(&self) -> &str {
        self.folder.processor()
    }

    /// The files with solutions, and the entry file's solutions for other kinds of GPU.
    pub(crate) fn shards_with_portable(&self) -> impl Iterator<Item = &Shard> {
        self.folder.shards().chain(self.folder.portable())
    }

    /// A file as it is shipped.
    pub(crate) fn shipped(&self, name: &str) -> Result<Bytes> {
        self.source.bytes(name)
    }

    pub(crate) fn code(&self) -> CodeFiles<'_> {
        CodeFiles { target: self.target, source: &*self.source, relative: self.relative }
    }

    /// The code object in which rocBLAS finds the kernel of `launch`.
    pub(crate) fn file_of(
        &self,
        shard: &Shard,
        solution: &Solution,
        launch: &KernelLaunch,
        xnack: bool,
    ) -> String {
        let name = match launch.helper {
            true => helper_file_name(self.processor()),
            false => shard.code_object(solution, self.processor()),
        };
        self.code().build_of(&name, xnack)
    }

    /// A shard's solutions, by the code object that should hold their kernels.
    pub(crate) fn solutions_by_file<'s>(
        &self,
        shard: &'s Shard,
    ) -> BTreeMap<String, Vec<&'s Solution>> {
        let mut files = BTreeMap::<_, Vec<_>>::new();
        for solution in shard.reachable() {
            files.entry(shard.code_object(solution, self.processor())).or_default().push(solution);
        }
        files
    }
}
