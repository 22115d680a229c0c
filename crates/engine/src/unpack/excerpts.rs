//! Keeps a small part of each of many large files in a source tarball.

use rocsmith_diagnostic::Result;

use super::{Format, Member};
use crate::store::Hasher;
use crate::{Engine, Pinned, Tree};

impl Engine {
    /// What `cut` leaves of each file that is `wanted`, by its path below the tarball's top folder.
    ///
    /// `purpose` stands for the two functions in the cache key, so it must change whenever their
    /// answers do. `wanted` is given a path, and a file of over `max_bytes` is left empty.
    pub fn unpack_excerpts(
        &self,
        tarball: &Pinned,
        purpose: &str,
        max_bytes: usize,
        wanted: impl Fn(&str) -> bool,
        cut: impl Fn(&[u8]) -> Vec<u8>,
    ) -> Result<Tree> {
        let key = Hasher::key("excerpts").part(tarball.digest.sha256()).part(purpose).digest();
        self.store.cached_tree(&key, || {
            self.fetch(std::slice::from_ref(tarball))?;
            let label = format!("read {}", tarball.name());
            let stage = self.progress().byte_stage(label, tarball.digest.size());
            let mut tree = Tree::new();
            let mut bytes = Vec::new();
            self.read_archive(tarball, Format::Tarball, &stage, &mut |path, member| {
                let below_top = path.split_once('/').map_or("", |(_, rest)| rest);
                let Member::File { contents, .. } = member else { return Ok(()) };
                if !wanted(below_top) {
                    return Ok(());
                }
                bytes.clear();
                contents.copy(|more| {
                    if bytes.len() <= max_bytes {
                        bytes.extend_from_slice(more);
                    }
                    Ok(())
                })?;
                let excerpt = if bytes.len() <= max_bytes { cut(&bytes) } else { Vec::new() };
                tree.insert_bytes(&self.store, below_top, &excerpt)
            })?;
            Ok(tree)
        })
    }
}
