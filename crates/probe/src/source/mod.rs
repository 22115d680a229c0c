//! Reads a new release's source for what it provides and needs.

mod device_libs;
mod draft;
mod facts;
mod report;
mod rocblas;
mod tree;

use std::path::{Path, PathBuf};

use rocsmith_catalog::{Catalog, Files, Patch, Version, upstream_version};
use rocsmith_diagnostic::{Error, Result};

use self::facts::Facts;
pub use self::report::{SourceReport, UnmetNeed};

/// A source tree of device-libs or rocBLAS.
#[derive(Debug, Clone)]
pub struct SourceTree {
    /// Which of them it is.
    pub component: &'static str,
    /// The ROCm release that it is of.
    pub version: Version,
    /// The component's folder, in which patches apply.
    pub folder: PathBuf,
    facts: Facts,
}

impl SourceTree {
    /// Reads the tree in `folder`, or in its place in one of ROCm's joint repositories. Without a
    /// `release`, the folder's name must end in one, as `rocBLAS-rocm-6.4.4` does.
    pub fn read(catalog: &Catalog, folder: &Path, release: Option<&str>) -> Result<Self> {
        let found = |places: [&str; 2], mark| {
            places
                .into_iter()
                .map(|place| folder.join(place))
                .find(|place| place.join(mark).is_dir())
        };
        let (component, inner, facts) =
            if let Some(inner) = found(["", "amd/device-libs"], "oclc/src") {
                let facts = device_libs::read(catalog, &inner)?;
                ("device-libs", inner, facts)
            } else if let Some(inner) = found(["", "projects/rocblas"], "library/src/blas3") {
                let facts = rocblas::read(catalog, &inner)?;
                ("rocblas", inner, facts)
            } else {
                return Err(Error::bad_input(format!(
                    "{} is the source of neither device-libs nor rocBLAS",
                    folder.display()
                ))
                .reason("it is no folder with `oclc/src` or `library/src/blas3`")
                .hint("unpack the release, and name its top folder"));
            };
        let version = release.map_or_else(|| release_in_name(folder), upstream_version)?;
        Ok(Self { component, version, folder: inner, facts })
    }

    /// The patches for this release, and for the last one before it that has any.
    pub fn candidate_patches<'a>(&self, catalog: &'a Catalog) -> Result<Vec<&'a Patch>> {
        let mut all = catalog.patches_to_try(self.component, None)?;
        let listed = catalog.outline(self.component)?.versions;
        let is_patched = |version: &&Version| {
            **version <= self.version && all.iter().any(|patch| patch.is_for(version))
        };
        let last = listed.iter().rfind(is_patched).unwrap_or(&self.version);
        all.retain(|patch| patch.is_for(&self.version) || patch.is_for(last));
        Ok(all)
    }

    /// The files of an overlay that describes the tree.
    pub fn draft(&self, catalog: &Catalog) -> Result<Files> {
        draft::files(catalog, self)
    }
}

fn release_in_name(folder: &Path) -> Result<Version> {
    let whole = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let name = whole.file_name().unwrap_or_default().to_string_lossy();
    let starts = name.match_indices(['-', '_']).map(|(at, _)| &name[at + 1..]);
    // A bare number, as in `llvm-19-rocm-7.3`, is no ROCm release.
    let starts_dotted =
        |rest: &&str| rest.split(['-', '_']).next().is_some_and(|word| word.contains('.'));
    let mut releases = starts.filter(starts_dotted).filter_map(|rest| upstream_version(rest).ok());
    releases.next().ok_or_else(|| {
        Error::bad_input(format!("the name of {} has no ROCm release in it", folder.display()))
            .hint("pass one, as in `--release 7.3`")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_release_is_the_first_dotted_number_after_a_separator() {
        for (name, release) in [("rocBLAS-rocm-6.4.4", "6.4.4"), ("llvm-19-rocm_7.3", "7.3.0")] {
            assert_eq!(release_in_name(name.as_ref()).unwrap().to_string(), release);
        }
        assert!(release_in_name("rocBLAS-develop".as_ref()).is_err());
    }
}
