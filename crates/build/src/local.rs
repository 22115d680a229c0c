//! Sources that are on this machine: folders and tarballs.

use std::path::Path;

use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::{Pinned, Tree};

use crate::Stack;
use crate::folder::files_below;

const MAX_BYTES: u64 = 32 << 30;
/// What version control and a distro's build keep in a source's top folder.
const NOT_SOURCE: [&str; 3] = [".git", ".pc", "debian"];

impl Stack<'_> {
    /// The source that `--source` names for `component`, if it names one. What `keep` lists need
    /// not be there.
    pub(crate) fn local_source(
        &self,
        component: &str,
        keep: &[&str],
        omit: &[&str],
    ) -> Result<Option<Tree>> {
        let Some(path) = self.local_sources.get(component) else { return Ok(None) };
        // The component may be one folder of its release. Either that or the whole can be named.
        let inner = self.source_of(component).map_or("", |source| &source.folder);
        if path.is_dir() {
            let top = Some(path.join(inner)).filter(|it| it.is_dir()).unwrap_or(path.clone());
            return self
                .store_folder(&top, keep, omit, |name| !NOT_SOURCE.contains(&name))
                .map(Some);
        }
        let (keep, omit) = if inner.is_empty() { (keep, omit) } else { (&[][..], &[][..]) };
        let all = self.engine.unpack_source_without(&self.store_tarball(path)?, keep, omit)?;
        Ok(Some(Some(all.subtree(inner)).filter(|it| !it.is_empty()).unwrap_or(all)))
    }

    pub(crate) fn store_tarball(&self, path: &Path) -> Result<Pinned> {
        if path.metadata().at("read", path)?.len() > MAX_BYTES {
            return Err(too_large(path));
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Ok(Pinned::new(name, self.engine.store().put_file(path)?))
    }

    /// What `keep` lists of `folder`, or all of it, without what `omit` does.
    pub(crate) fn store_folder(
        &self,
        folder: &Path,
        keep: &[&str],
        omit: &[&str],
        is_source: impl Fn(&str) -> bool,
    ) -> Result<Tree> {
        let leads_to_kept = |name: &str| keep.iter().any(|it| Path::new(it).starts_with(name));
        let names = files_below(folder, |name| {
            is_source(name) && (is_kept(keep, name) || leads_to_kept(name)) && !is_among(omit, name)
        })?;
        let sizes = names.iter().filter_map(|name| folder.join(name).symlink_metadata().ok());
        if sizes.map(|it| it.len()).sum::<u64>() > MAX_BYTES {
            return Err(
                too_large(folder).hint("leave out what the build does not need, with `omit`")
            );
        }
        Tree::from_files(self.engine.store(), folder, &names)
    }
}

fn too_large(path: &Path) -> Error {
    Error::bad_input(format!("{} is over the limit of {} GiB", path.display(), MAX_BYTES >> 30))
}

pub(crate) fn is_kept(keep: &[&str], path: &str) -> bool {
    keep.is_empty() || is_among(keep, path)
}

pub(crate) fn is_among(list: &[&str], path: &str) -> bool {
    list.iter().any(|listed| Path::new(path).starts_with(listed))
}
