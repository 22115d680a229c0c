//! Where builds take place: the data, and what of this machine stands in for locked files.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use rocsmith_catalog::{Catalog, ProbedCompiler, Recipe, Request};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Engine;

use crate::device_libs::DEVICE_LIBS;
use crate::{Data, InstalledCompiler, Stack};

/// Resolves requests, each with the same installed compiler and the same local sources.
pub struct Site<'a> {
    data: &'a Data,
    catalog: Cow<'a, Catalog>,
    compiler: Option<(ProbedCompiler, InstalledCompiler)>,
    sources: BTreeMap<String, PathBuf>,
}

impl<'a> Site<'a> {
    /// With locked files alone.
    pub fn new(data: &'a Data, catalog: &'a Catalog) -> Self {
        Self { data, catalog: Cow::Borrowed(catalog), compiler: None, sources: BTreeMap::new() }
    }

    /// Builds with `installed`. `catalog` must describe it, as it was `probed`.
    #[must_use]
    pub fn with_compiler(
        self,
        catalog: Catalog,
        probed: ProbedCompiler,
        installed: InstalledCompiler,
    ) -> Self {
        let catalog = match installed.builds_device_libs {
            true => catalog,
            false => catalog.with_prebuilt(DEVICE_LIBS),
        };
        Self { catalog: Cow::Owned(catalog), compiler: Some((probed, installed)), ..self }
    }

    /// Reads these components' sources from folders or tarballs.
    #[must_use]
    pub fn with_sources(self, sources: BTreeMap<String, PathBuf>) -> Self {
        Self { sources, ..self }
    }

    /// The manifests.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// The installed compiler, if there is one.
    pub fn compiler(&self) -> Option<&InstalledCompiler> {
        self.compiler.as_ref().map(|(_, installed)| installed)
    }

    /// The local sources, by component.
    pub fn sources(&self) -> &BTreeMap<String, PathBuf> {
        &self.sources
    }

    /// The stack that answers `request`, whatever its component's recipe asks for.
    pub fn stack(&self, engine: Arc<Engine>, request: &Request) -> Result<Stack<'_>> {
        let mut stack = match &self.compiler {
            Some((probed, installed)) => {
                Stack::resolve(engine, self.data, &self.catalog, &probed.named_in(request)?)?
                    .with_installed(installed)?
            }
            None => Stack::resolve(engine, self.data, &self.catalog, request)?,
        };
        stack.local_sources.clone_from(&self.sources);
        Ok(stack)
    }

    /// The stack that builds what `request` is for, and the recipe for that if it has one.
    pub fn plan(
        &self,
        engine: Arc<Engine>,
        request: &Request,
    ) -> Result<(Stack<'_>, Option<Recipe>)> {
        let recipe = self.recipe(request)?;
        let request = recipe
            .as_ref()
            .map_or(Ok(request.clone()), |it| it.complete(&self.catalog, request))?;
        Ok((self.stack(engine, &request)?, recipe))
    }

    /// The recipe of the component that `request` is for, if it has one.
    pub fn recipe(&self, request: &Request) -> Result<Option<Recipe>> {
        let Some(component) = &request.component else { return Ok(None) };
        let component = component.trim().to_ascii_lowercase();
        let recipe = Recipe::load(&self.data.files, &self.catalog, &component)?;
        recipe.map(|recipe| recipe.admit_patches(request).map(|()| recipe)).transpose()
    }
}

impl Stack<'_> {
    /// Refuses a local source that building `recipe`, or the GEMM library, would not read.
    pub fn require_sources_used(&self, recipe: Option<&Recipe>) -> Result<()> {
        if self.local_sources.is_empty() {
            return Ok(());
        }
        let read = self.sources_read(recipe)?;
        match self.local_sources.keys().find(|name| !read.contains(name)) {
            Some(name) => Err(Error::bad_input(format!("this build reads no source of `{name}`"))
                .hint(format!("`--source` can name {}", read.join(", ")))),
            None => Ok(()),
        }
    }

    /// The components whose sources building `recipe`, or the GEMM library, may read.
    pub fn sources_read(&self, recipe: Option<&Recipe>) -> Result<Vec<String>> {
        let mut names = vec![DEVICE_LIBS.to_owned()];
        for node in self.nodes(recipe)? {
            names.push(node.recipe.map_or(crate::stack::ROCBLAS.to_owned(), |it| it.component));
        }
        names.sort();
        names.dedup();
        Ok(names)
    }
}
