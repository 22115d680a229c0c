//! The thing being verified.

use std::collections::BTreeMap;

use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Engine, Tree};
use rocsmith_formats::tensile::{Folder, KernelLaunch, Shard, Solution, helper_file_name};

/// A library folder, seen from one target.
pub struct Library<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) target: &'a TargetId,
    pub(crate) files: &'a Tree,
    pub(crate) folder: Folder,
}

impl<'a> Library<'a> {
    /// Reads the entry file for `target` and every file that it names.
    pub fn open(engine: &'a Engine, target: &'a TargetId, files: &'a Tree) -> Result<Self> {
        let folder = Folder::load(&target.processor().name, |name| read(engine, files, name))
            .map_err(|error| {
                error.context(format!("rocBLAS cannot load the library for {target}"))
            })?;
        Ok(Self { engine, target, files, folder })
    }

    pub(crate) fn processor(&self) -> &str {
        &self.target.processor().name
    }

    pub(crate) fn read(&self, name: &str) -> Result<Vec<u8>> {
        read(self.engine, self.files, name)
    }

    /// The code object in which rocBLAS finds the kernel of `launch`.
    pub(crate) fn file_of(
        &self,
        shard: &Shard,
        solution: &Solution,
        launch: &KernelLaunch,
    ) -> String {
        match launch.helper {
            true => helper_file_name(self.processor()),
            false => shard.code_object(solution, self.processor()),
        }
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

fn read(engine: &Engine, files: &Tree, name: &str) -> Result<Vec<u8>> {
    match files.get(name) {
        Some(_) => files.read(engine.store(), name),
        None => Err(Error::failed(format!("{name} is missing"))),
    }
}
