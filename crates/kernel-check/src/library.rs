//! A library in the store, whose kernels can be run.

use std::ops::Deref;
use std::sync::Arc;

use rocsmith_catalog::{Defect, TargetId, Targets};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Engine, Tree};
use rocsmith_formats::tensile::{COMPRESSED_SUFFIXES, Folder, Format, Loader, Parsed, ProblemType};

use crate::smoke::RecentMatrices;
use crate::{Bytes, Files, Inventory, View};

/// A library folder, seen from one target.
pub struct Library<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) files: &'a Tree,
    pub(crate) seed: u64,
    pub(crate) recent_matrices: RecentMatrices,
    view: View<'a>,
}

impl<'a> Library<'a> {
    /// Reads the entry file for `target` and every file that it names, as rocBLAS 6.4 does.
    pub fn open(engine: &'a Engine, target: &'a TargetId, files: &'a Tree) -> Result<Self> {
        Self::open_as(engine, target, files, Loader::V6_4, &target.processor().name)
    }

    /// The same as `loader` does, when it takes the GPU for `processor`.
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
        let folder = Folder::open_partly(loader, processor, |name| stored.has(name), parse)
            .and_then(|(folder, flaws)| flaws.into_iter().next().map_or(Ok(folder), Err))
            .map_err(|it| {
                it.error.context(format!("rocBLAS cannot load the library for {target}"))
            })?;
        let view = View::new(target, folder, stored);
        Ok(Self { engine, files, seed: 0, recent_matrices: RecentMatrices::default(), view })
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

    /// As [`View::check`].
    pub fn check(&self, problem_types: &[ProblemType], newest_version: u8) -> Inventory {
        self.view.check(problem_types, newest_version)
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
    let suffixes = COMPRESSED_SUFFIXES.iter().filter(|_| name.ends_with(".dat"));
    [&""].into_iter().chain(suffixes).map(|suffix| format!("{name}{suffix}")).find(|it| has(it))
}

struct Stored<'a> {
    engine: &'a Engine,
    files: &'a Tree,
}

impl Stored<'_> {
    fn find(&self, name: &str) -> Option<String> {
        stored_name(name, |it| self.files.get(it).is_some())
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
