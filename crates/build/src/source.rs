//! The sources of a stack's components, and their patches.

use rocsmith_catalog::Source;
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Engine, Pinned, Tree};

use crate::Stack;
use crate::locked::pinned;

type Unpack = fn(&Engine, &Pinned, &[&str]) -> Result<Tree>;

impl Stack<'_> {
    /// Where the source of `component` is, in the stack that supplies it.
    pub(crate) fn source_of(&self, component: &str) -> Result<&Source> {
        self.supplier(component).0.source(component)
    }

    pub(crate) fn tarballs(&self, component: &str) -> Result<Vec<Pinned>> {
        let (manifest, lock) = self.supplier(component);
        lock.source(manifest, component)?.iter().map(pinned).collect()
    }

    /// The source of `component`, with its patches applied. Only the folders in `keep` are sure
    /// to be there, unless that is empty.
    pub(crate) fn source(&self, component: &str, keep: &[&str]) -> Result<Tree> {
        self.source_by(component, keep, Engine::unpack_source)
    }

    /// As [`Self::source`], but the release may lack what `keep` lists.
    pub(crate) fn source_if_present(&self, component: &str, keep: &[&str]) -> Result<Tree> {
        self.source_by(component, keep, Engine::unpack_source_if_present)
    }

    fn source_by(&self, component: &str, keep: &[&str], unpack: Unpack) -> Result<Tree> {
        let patches = self.patches_of(component);
        // A patch may touch any file.
        let keep = if patches.is_empty() { keep } else { &[] };
        let source = match self.local_source(component, keep, &[])? {
            Some(local) => local,
            None => self.unpacked_by(component, keep, unpack)?,
        };
        self.patched(source, &patches)
    }

    /// The patches that the resolver chose for `component`.
    pub(crate) fn patches_of(&self, component: &str) -> Vec<String> {
        let own = self.resolution.patches.iter().filter(|patch| patch.component == component);
        own.map(|patch| patch.id.clone()).collect()
    }

    /// What `keep` lists of the source of `component`, or all of it. A `debian` tarball is put in
    /// `debian/`, and its patches are not applied.
    pub(crate) fn unpacked_by(
        &self,
        component: &str,
        keep: &[&str],
        unpack: impl Fn(&Engine, &Pinned, &[&str]) -> Result<Tree>,
    ) -> Result<Tree> {
        let root = &self.source_of(component)?.folder;
        let keep = if keep.is_empty() { &[""] } else { keep };
        let paths: Vec<_> = keep.iter().map(|folder| format!("{root}/{folder}")).collect();
        let paths = paths.iter().map(|path| path.trim_matches('/')).filter(|path| !path.is_empty());
        let paths: Vec<_> = paths.collect();

        let mut tree = Tree::new();
        for tarball in self.tarballs(component)? {
            if tarball.name().contains(".debian.tar.") {
                tree.merge("debian", &self.engine.unpack_source(&tarball, &[])?)?;
            } else {
                tree.merge("", &unpack(&self.engine, &tarball, &paths)?.subtree(root))?;
            }
        }
        Ok(tree)
    }

    pub(crate) fn patched(&self, source: Tree, patches: &[String]) -> Result<Tree> {
        patches.iter().try_fold(source, |tree, id| {
            let file = crate::patch_file(&self.engine, self.data, self.catalog.patch(id)?)?;
            let file = rocsmith_patch::PatchFile::new(format!("patches/{}", file.name), file.bytes);
            rocsmith_patch::apply(self.engine.store(), &tree, &[file])
        })
    }
}
