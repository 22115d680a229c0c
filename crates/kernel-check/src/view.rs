//! A library folder as one GPU sees it: the tables, and the code objects that they lead to.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::ops::Deref;

use rocsmith_catalog::{Defect, TargetId, Targets};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::bundle::{Bundle, is_bundle};
use rocsmith_formats::tensile::{
    Folder, KernelLaunch, Shard, Solution, helper_file_name, xnack_file_name,
};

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

    /// The code object in the file `name`.
    pub(crate) fn read(&self, name: &str) -> Result<Vec<u8>> {
        Ok(self.unbundle(name)?.0.to_vec())
    }

    /// The code object in the file `name`, and the header's version if the file is a compressed bundle.
    pub(crate) fn unbundle(&self, name: &str) -> Result<(Bytes, Option<u16>)> {
        let bytes = self.shipped(name)?;
        if !is_bundle(&bytes) {
            return Ok((bytes, None));
        }
        let mut bundle = Bundle::open(Cursor::new(&**bytes))?;
        // Whether generic code suits this GPU is for the check of its ELF header to say.
        let mut entries = bundle.entries().iter();
        let generic =
            entries.find(|entry| entry.target_id().is_some_and(|id| id.contains("-generic")));
        let entry = bundle.select(&self.target.to_string()).or(generic.cloned());
        let missing = || Error::failed(format!("the bundle has no entry for {}", self.target));
        let code = bundle.read(&entry.ok_or_else(missing)?)?;
        Ok((Box::new(code), bundle.compression().map(|header| header.version())))
    }

    /// The settings of `xnack` that a GPU of the target can have, the default first.
    pub(crate) fn xnack_modes(&self) -> Vec<bool> {
        match self.target.xnack() {
            Some(only) => vec![only],
            None if self.target.processor().xnack => vec![false, true],
            None => vec![false],
        }
    }

    /// The file that rocBLAS loads for the code object `name`, on a GPU with `xnack` on or off.
    pub(crate) fn build_of(&self, name: &str, xnack: bool) -> String {
        let has = |name: &str| self.source.has(name);
        let split = !has(name) && [false, true].iter().any(|&on| has(&xnack_file_name(name, on)));
        if split {
            xnack_file_name(name, self.target.xnack().unwrap_or(xnack))
        } else {
            name.into()
        }
    }

    /// Each file that a GPU of the target may load for the code object `name`, and the setting of
    /// `xnack` that it must suit. With none, it must suit both.
    pub(crate) fn builds_of(&self, name: &str) -> Vec<(String, Option<bool>)> {
        if self.build_of(name, false) == name {
            return vec![(name.to_owned(), self.target.xnack())];
        }
        self.xnack_modes().into_iter().map(|on| (self.build_of(name, on), Some(on))).collect()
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
        self.build_of(&name, xnack)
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
