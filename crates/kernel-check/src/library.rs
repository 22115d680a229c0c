//! A library in the store, whose kernels can be run.

use std::ops::Deref;
use std::sync::Arc;

use rocsmith_catalog::{Defect, TargetId, Targets};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Engine, Tree};
use rocsmith_formats::tensile::{COMPRESSED_SUFFIXES, Folder, Format, Loader, Parsed, Shard};

use crate::view::{Bytes, Files, View};

/// A library folder, seen from one target.
pub struct Library<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) files: &'a Tree,
    pub(crate) seed: u64,
    view: View<'a>,
}

impl<'a> Library<'a> {
    /// Reads the entry file for `target` and every file that it names, as rocBLAS 6.4 does.
    pub fn open(engine: &'a Engine, target: &'a TargetId, files: &'a Tree) -> Result<Self> {
        Self::open_as(engine, target, files, Loader::V6_4, &target.processor().name)
    }

    /// Reads those files as `loader` does, when it takes the GPU for `processor`.
    pub fn open_as(
        engine: &'a Engine,
        target: &'a TargetId,
        files: &'a Tree,
        loader: Loader,
        processor: &str,
    ) -> Result<Self> {
        let stored = Stored { engine, files };
        let parse = |stem: &str, format: Format| {
            Parsed::read(stem, format, &stored.read(&format.file_name(stem))?).map(Arc::new)
        };
        let cannot_load =
            |error: Error| error.context(format!("rocBLAS cannot load the library for {target}"));
        let (folder, flaws) =
            Folder::open_partly(loader, processor, |name| stored.has(name), parse)
                .map_err(|flaw| cannot_load(flaw.error))?;
        if let Some(flaw) = flaws.into_iter().next() {
            return Err(cannot_load(flaw.error));
        }
        let view = View::new(target, folder, stored);
        Ok(Self { engine, files, seed: 0, view })
    }

    /// The file of solutions that has one with the kernel called `name`.
    pub fn shard_with(&self, name: &str) -> Result<&Shard> {
        let has = |shard: &&Shard| shard.file.solutions.iter().any(|other| other.name == name);
        let found = self.folder.shards().find(has);
        found.ok_or_else(|| Error::failed(format!("the library has no GEMM {name}")))
    }

    /// As [`View::with_known_defects`].
    #[must_use]
    pub fn with_known_defects(self, known: &[Defect]) -> Self {
        Self { view: self.view.with_known_defects(known), ..self }
    }

    /// As [`View::with_relative`].
    #[must_use]
    pub fn with_relative(self, targets: &Targets) -> Self {
        Self { view: self.view.with_relative(targets), ..self }
    }

    /// Has the smoke test draw another sample. The seed is 0 otherwise.
    #[must_use]
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }
}

impl<'a> Deref for Library<'a> {
    type Target = View<'a>;

    fn deref(&self) -> &View<'a> {
        &self.view
    }
}

/// The name under which a folder that `has` some files holds the library file `name`.
pub fn stored_name(name: &str, has: impl Fn(&str) -> bool) -> Option<String> {
    if has(name) {
        return Some(name.to_owned());
    }
    if !name.ends_with(".dat") {
        return None;
    }
    COMPRESSED_SUFFIXES
        .iter()
        .map(|suffix| format!("{name}{suffix}"))
        .find(|candidate| has(candidate))
}

/// A folder in the store.
pub struct Stored<'a> {
    /// Has the store.
    pub engine: &'a Engine,
    /// The folder.
    pub files: &'a Tree,
}

impl Stored<'_> {
    fn find(&self, name: &str) -> Option<String> {
        stored_name(name, |candidate| self.files.get(candidate).is_some())
    }

    fn read(&self, name: &str) -> Result<Vec<u8>> {
        let found = self.find(name).ok_or_else(|| Error::failed(format!("{name} is missing")))?;
        self.files.read(self.engine.store(), &found)
    }
}

impl Files for Stored<'_> {
    fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    fn bytes(&self, name: &str) -> Result<Bytes> {
        Ok(Box::new(self.read(name)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_table_may_be_stored_compressed_and_the_plain_one_comes_first() {
        let find = |name, files: &[&str]| stored_name(name, |file| files.contains(&file));
        for suffix in COMPRESSED_SUFFIXES {
            let table = format!("a.dat{suffix}");
            assert_eq!(find("a.dat", &[&table]).as_ref(), Some(&table));
            assert_eq!(find("a.dat", &[&table, "a.dat"]).as_deref(), Some("a.dat"));
            assert_eq!(find("a.co", &[&format!("a.co{suffix}")]), None);
        }
    }
}
