//! Sysroots: root file systems made of pinned packages.

mod host_files;
pub(crate) mod layout;
mod stamp;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

pub use self::host_files::stamp_host_files;
pub(crate) use self::stamp::{CONTENTS, STAMP, contents_checksum, is_intact, metadata_stamp};
use crate::pinned::Pinned;
use crate::store::{Digest, Hasher};

/// Part of every identity. Raise it when the same packages would unpack to something else.
const RULES: &str = "1";

/// Packages that are unpacked together, once, and shared by every sysroot that has them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Layer {
    pub(crate) name: String,
    pub(crate) packages: Vec<Pinned>,
    pub(crate) identity: Digest,
}

impl Layer {
    /// A layer of `.deb` files, whose order does not matter. `name` is only for messages.
    pub fn new(name: impl Into<String>, packages: impl IntoIterator<Item = Pinned>) -> Self {
        let mut packages: Vec<Pinned> = packages.into_iter().collect();
        packages.sort_by_key(|package| package.digest);
        packages.dedup_by_key(|package| package.digest);
        let contents = packages.iter().map(|package| package.digest.sha256());
        let identity = Hasher::key("layer").part(RULES).list(contents).digest();
        Self { name: name.into(), packages, identity }
    }
}

/// A description of a root file system. It is cheap to clone, and is downloaded and unpacked only
/// when something has to run in it.
///
/// To run anything it needs `dash` and `coreutils`, and `bubblewrap` and `proot` for the hosts
/// that have no `bwrap` or forbid namespaces.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sysroot {
    pub(crate) layers: Arc<[Layer]>,
    pub(crate) links: Arc<BTreeMap<String, String>>,
    pub(crate) host: Option<Arc<HostRoot>>,
    /// Caches the digest of the layers and the links, which every action's key needs.
    #[serde(skip)]
    packaged: Arc<OnceLock<Digest>>,
}

/// The host's own files, standing in for a sysroot's.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct HostRoot {
    /// Stays visible even where the sandbox has a folder of its own, as it has at `/tmp`.
    pub(crate) folder: PathBuf,
    identity: Digest,
    /// Changes with the files that programs may read. Some stored failed actions have none.
    #[serde(default = "Digest::empty")]
    stamp: Digest,
}

impl Sysroot {
    /// Stacks layers. Where two have the same path, the later one wins.
    pub fn new(layers: impl IntoIterator<Item = Layer>) -> Self {
        let layers = layers.into_iter().collect();
        Self { layers, links: Arc::default(), host: None, packaged: Arc::default() }
    }

    /// Puts `layer` on top.
    #[must_use]
    pub fn with_layer(self, layer: Layer) -> Self {
        let layers = self.layers.iter().cloned().chain([layer]).collect();
        Self { layers, packaged: Arc::default(), ..self }
    }

    /// Has programs see the host's files, read-only, and `folder` among them. The layers then only
    /// supply the sandbox.
    ///
    /// `identity` names the compiler, alike on every machine that has it. `stamp` must change with
    /// any file of the host that a result can depend on, as [`stamp_host_files`] does.
    #[must_use]
    pub fn on_host(self, folder: impl Into<PathBuf>, identity: Digest, stamp: Digest) -> Self {
        let host = HostRoot { folder: folder.into(), identity, stamp };
        Self { host: Some(Arc::new(host)), ..self }
    }

    /// Adds a symbolic link that a maintainer script would have made, such as an alternative.
    #[must_use]
    pub fn link(mut self, path: &str, target: impl Into<String>) -> Self {
        let path = layout::merge_usr(path.trim_start_matches('/'));
        Arc::make_mut(&mut self.links).insert(path, target.into());
        Self { packaged: Arc::default(), ..self }
    }

    /// Names the contents: a function of the packages' digests and the links alone, unless it
    /// is [on the host](Self::on_host).
    pub fn identity(&self) -> Digest {
        match &self.host {
            Some(host) => {
                Hasher::key("host").part(host.identity.sha256()).part(host.stamp.sha256()).digest()
            }
            None => self.packaged_identity(),
        }
    }

    /// The identity without the stamp of the host's files, for comparing two machines' builds.
    pub(crate) fn portable_identity(&self) -> Digest {
        match &self.host {
            Some(host) => Hasher::key("host").part(host.identity.sha256()).digest(),
            None => self.packaged_identity(),
        }
    }

    /// Names the layers and the links, even for a sysroot that is on the host.
    pub(crate) fn packaged_identity(&self) -> Digest {
        *self.packaged.get_or_init(|| {
            Hasher::key("sysroot")
                .part(RULES)
                .list(self.layers.iter().map(|layer| layer.identity.sha256()))
                .list(self.links.iter().flat_map(|(path, target)| [path, target]))
                .digest()
        })
    }
}
