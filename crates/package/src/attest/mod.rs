//! The files that go beside a package: its SBOM, its provenance and the checksums.

mod checksums;
mod provenance;
mod sbom;

use rocsmith_build::Product;
use rocsmith_catalog::LockedPackage;
use rocsmith_engine::{Digest, Tree};

pub(crate) use self::checksums::{CHECKSUMS, with_checksums};
pub(crate) use self::provenance::provenance;
pub(crate) use self::sbom::sbom;
use crate::formats::PackageFile;
use crate::record::LOGIC;

/// What the names of a package's SBOM and provenance have after the package's own.
pub(crate) const SBOM_SUFFIX: &str = ".spdx.json";
pub(crate) const PROVENANCE_SUFFIX: &str = ".intoto.json";

/// A package that has been written.
pub(crate) struct Subject<'a> {
    pub package_file: &'a PackageFile<'a>,
    pub file: &'a str,
    pub digest: Digest,
    pub enclosures: &'a Tree,
}

impl Subject<'_> {
    /// What `list` gives for all of the package's products, sorted and each once.
    fn all<T: Ord + Clone>(&self, list: impl Fn(&Product) -> &[T]) -> Vec<T> {
        let all =
            self.package_file.package.products.iter().flat_map(|product| list(product).to_vec());
        std::collections::BTreeSet::from_iter(all).into_iter().collect()
    }

    fn patches(&self) -> Vec<(String, Digest)> {
        self.all(|product| &product.patches)
    }

    fn tools(&self) -> Vec<LockedPackage> {
        self.all(|product| &product.tools)
    }

    /// The user's logic files and custom kernels.
    fn logic(&self) -> Vec<(String, Digest)> {
        let files = self.enclosures.subtree(LOGIC);
        let files = files.iter().filter(|_| !self.package_file.package.products.is_empty());
        files.filter_map(|(path, entry)| Some((path.to_owned(), *entry.digest()?))).collect()
    }
}

/// A package URL names no mirror.
fn debian_purl(name: &str, version: &str, file: &str) -> String {
    let architecture =
        file.strip_suffix(".deb").and_then(|stem| stem.rsplit('_').next()).unwrap_or("source");
    let [name, version] = [name, version].map(|text| text.replace('+', "%2B"));
    format!("pkg:deb/debian/{name}@{version}?arch={architecture}")
}
