//! The environment variables with which programs and builds on this machine use a prefix.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::path_as_text;
use serde::Serialize;

use crate::folder::LibraryFolder;

/// Below a system's `share`, the prefix of the packages of headers, which all GPUs have in common.
pub const SHARED_HEADERS: &str = "rocsmith/headers";

/// From the root, the loader's configuration file that makes one prefix the system's. Its name sorts
/// before those of the system's own folders.
pub const SYSTEM_STACK: &str = "etc/ld.so.conf.d/000_rocsmith.conf";

/// Each search path, and the folder of a prefix that belongs on it.
const SEARCHED: [(&str, &str); 6] = [
    ("PATH", "bin"),
    ("LD_LIBRARY_PATH", "lib"),
    ("LIBRARY_PATH", "lib"),
    ("CPATH", "include"),
    ("PKG_CONFIG_PATH", "lib/pkgconfig"),
    ("CMAKE_PREFIX_PATH", ""),
];

/// What must be set. Only folders that exist are named.
#[derive(Debug, Serialize)]
pub struct PrefixEnvironment {
    /// For each search path, the folders that go before what it has, with `:` between them.
    pub prepend: BTreeMap<&'static str, String>,
    /// The variables that get a new value.
    pub set: BTreeMap<&'static str, String>,
}

impl PrefixEnvironment {
    /// For the prefix at `path`.
    pub fn new(path: &Path) -> Result<Self> {
        let library = LibraryFolder::with_prefix(path)?;
        let mut prefixes = Vec::from_iter(library.prefix.clone());
        prefixes.extend(library.prefix.as_deref().and_then(shared_headers));
        for prefix in &prefixes {
            // The loader also splits at `;`, and expands names such as `$ORIGIN`.
            if let Some(mark) = path_as_text(prefix)?.matches([':', ';', '$']).next() {
                let shown = prefix.display();
                return Err(Error::bad_input(format!("{shown} cannot be on a search path"))
                    .reason(format!("`{mark}` has a meaning of its own there"))
                    .hint("move the prefix to a folder whose path has no `:`, `;` or `$`"));
            }
        }
        let mut prepend = BTreeMap::new();
        for (name, below) in SEARCHED {
            let folders = Vec::from_iter(prefixes.iter().map(|prefix| prefix.join(below)));
            let mut list = Vec::new();
            for folder in folders.iter().filter(|folder| folder.is_dir()) {
                list.push(path_as_text(folder)?.trim_end_matches('/'));
            }
            if !list.is_empty() {
                prepend.insert(name, list.join(":"));
            }
        }
        let mut set = BTreeMap::new();
        for (name, folder) in library.variables() {
            set.insert(name, path_as_text(&folder)?.to_owned());
        }
        Ok(Self { prepend, set })
    }
}

/// The installed packages of headers, if `prefix` is one that packages have installed, in
/// `LIBDIR/rocsmith/TARGET`. `LIBDIR` is one or two folders below the one that has `share`.
fn shared_headers(prefix: &Path) -> Option<PathBuf> {
    let libdir = prefix.parent().filter(|parent| parent.ends_with("rocsmith"))?.parent()?;
    let above = libdir.ancestors().skip(1).take(2);
    above.map(|top| top.join("share").join(SHARED_HEADERS)).find(|folder| folder.is_dir())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The environment of the first of `folders`, which must end in `lib`, with `/` for their top.
    fn environment(folders: &[&str]) -> Result<String> {
        let temporary = tempfile::tempdir().unwrap();
        let top = temporary.path().canonicalize().unwrap();
        for folder in folders {
            std::fs::create_dir_all(top.join(folder)).unwrap();
        }
        let environment = PrefixEnvironment::new(top.join(folders[0]).parent().unwrap())?;
        Ok(serde_json::to_string(&environment).unwrap().replace(top.to_str().unwrap(), ""))
    }

    #[test]
    fn only_folders_that_exist_are_named() {
        assert_eq!(
            environment(&["p/lib", "p/bin", "p/lib/rocblas/library"]).unwrap(),
            r#"{"prepend":{"CMAKE_PREFIX_PATH":"/p","LD_LIBRARY_PATH":"/p/lib","LIBRARY_PATH":"/p/lib","PATH":"/p/bin"},"set":{"ROCBLAS_TENSILE_LIBPATH":"/p/lib/rocblas/library"}}"#
        );
    }

    #[test]
    fn a_packaged_prefix_comes_with_the_packages_of_headers() {
        for libdir in ["usr/lib64", "usr/lib/x86_64-linux-gnu"] {
            let own = format!("{libdir}/rocsmith/gfx1103/lib");
            let text = environment(&[&own, "usr/share/rocsmith/headers/include"]).unwrap();
            assert!(text.contains(r#""CPATH":"/usr/share/rocsmith/headers/include""#), "{text}");
            assert!(text.contains("rocsmith/gfx1103:/usr/share/rocsmith/headers\""), "{text}");
        }
    }

    #[test]
    fn a_path_that_the_loader_would_split_or_expand_is_refused() {
        for folder in ["a:b/lib", "a;b/lib", "$LIB/lib"] {
            assert_eq!(environment(&[folder]).unwrap_err().exit_code(), 2, "{folder}");
        }
    }
}
