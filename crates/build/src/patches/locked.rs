//! A component's source as a stack has locked it, for trying patches with no toolchain.

use rocsmith_catalog::{Catalog, Lock, Version};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Engine, Pinned, Tree};
use rocsmith_patch::{PatchFile, Series};

use crate::Data;
use crate::locked::pinned;

/// The tarballs of one component in one stack.
#[derive(Debug, Clone)]
pub struct LockedSource {
    /// The component, its version and the stack, in words.
    pub label: String,
    /// The version of the source.
    pub version: Version,
    /// Upstream's tarballs.
    pub tarballs: Vec<Pinned>,
    /// The tarball with the distro's `debian` folder, if the stack lists it.
    pub packaging: Option<Pinned>,
    folder: String,
}

impl LockedSource {
    /// The source in the stack called `stack`, or else in the first one that has any.
    pub fn find(
        data: &Data,
        catalog: &Catalog,
        stack: Option<&str>,
        component: &str,
    ) -> Result<Self> {
        // For its message about an unknown name.
        catalog.patches_of(component, None)?;
        let first = catalog.stacks().iter().find(|stack| stack.source(component).is_ok());
        let stack = match stack {
            Some(_) => catalog.stack(stack)?,
            None => first.ok_or_else(|| {
                Error::bad_input(format!("no stack has the source of {component}"))
                    .hint("name a folder that has it")
            })?,
        };
        let source = stack.source(component)?;
        let lock = Lock::load(&data.files, stack)?;
        let files =
            lock.source(stack, component)?.iter().map(pinned).collect::<Result<Vec<_>>>()?;
        let (mut packaging, tarballs): (Vec<_>, _) =
            files.into_iter().partition(|file| file.name().contains(".debian.tar."));
        Ok(Self {
            label: format!("{component} {} of {}", source.version, stack.name),
            version: source.version.clone(),
            tarballs,
            packaging: packaging.pop(),
            folder: source.folder.clone(),
        })
    }

    /// The unpatched files that `patches` name. No others are unpacked.
    pub fn files(&self, engine: &Engine, patches: &[PatchFile]) -> Result<Tree> {
        let mut paths = Vec::new();
        for patch in patches {
            paths.extend(patch.paths()?.iter().map(|path| format!("{}/{path}", self.folder)));
        }
        let paths: Vec<_> = paths.iter().map(|path| path.trim_start_matches('/')).collect();
        let mut tree = Tree::new();
        for tarball in self.tarballs.iter().filter(|_| !paths.is_empty()) {
            tree.merge("", &engine.unpack_files(tarball, &paths)?.subtree(&self.folder))?;
        }
        Ok(tree)
    }

    /// The distro's own patches, from `debian/patches`.
    pub fn distro_series(&self, engine: &Engine) -> Result<Series> {
        let packaging = self.packaging.as_ref().ok_or_else(|| {
            Error::failed(format!("the distro's patches for {} are not locked", self.label))
                .hint("add `debian` to the source's `tarballs` in the stack, and run `update`")
        })?;
        let patches = engine.unpack_source(packaging, &["patches"])?.subtree("patches");
        Series::in_tree(engine.store(), &patches).map_err(|error| {
            error.context(format!("cannot read the series in {}", packaging.name()))
        })
    }
}
