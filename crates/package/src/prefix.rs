//! Splits a recipe's prefix into the packages that run, develop and debug programs.

use std::collections::BTreeSet;

use object::Object;
use rocsmith_build::{GEMM, Product, SHARED_HEADERS, SYSTEM_STACK, is_debug_file};
use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Entry, Store, Tree};

use crate::Format;
use crate::describe::Description;
use crate::layout::{Folders, default_name, has_rocblas, join, name_for};
use crate::split::{Package, Role, Split, default_version, dependencies, is_common, shown};

/// What the name of the package that makes a GPU's prefix the system's starts with.
pub(crate) const SYSTEM_NAME: &str = "rocsmith-system";
/// Where debuggers look for a program's symbols, by its build ID.
pub(crate) const BUILD_IDS: &str = "usr/lib/debug/.build-id";

const DEVELOPMENT_FOLDERS: [&str; 5] =
    ["include/", "lib/cmake/", "lib/pkgconfig/", "share/cmake/", "share/pkgconfig/"];

impl Format {
    /// The name of the development package that goes with the package `name`.
    pub(crate) fn development_name(self, name: &str) -> String {
        format!("{name}-{}", if self == Self::Deb { "dev" } else { "devel" })
    }

    /// The same for its debug symbols. conda has no such packages.
    fn debug_name(self, name: &str) -> Option<String> {
        match self {
            Self::Deb => Some(format!("{name}-dbgsym")),
            Self::Rpm => Some(format!("{name}-debuginfo")),
            Self::Conda | Self::TarZst | Self::TarGz => None,
        }
    }
}

/// Whether a file of a prefix is needed only to compile or to link. A library with no version in
/// its name is a file and no link, and programs load it by that name.
fn is_development(path: &str, entry: &Entry) -> bool {
    let in_lib = path.strip_prefix("lib/").filter(|name| !name.contains('/'));
    let is_link = entry.digest().is_none();
    DEVELOPMENT_FOLDERS.iter().any(|folder| path.starts_with(folder))
        || in_lib.is_some_and(|name| name.ends_with(".a") || name.ends_with(".so") && is_link)
}

/// A program for the host may need its headers to run, as a compiler does, so it is not split.
pub(crate) fn has_development_package(product: &Product) -> bool {
    product.target.is_some()
        && product.files.iter().any(|(path, entry)| is_development(path, entry))
}

impl<'a> Split<'a> {
    /// The one package of a library of headers, for every GPU and host.
    pub(crate) fn headers(&self, format: Format, folders: &Folders) -> Result<Package<'a>> {
        let home = folders.share(SHARED_HEADERS);
        let mut files = Tree::new();
        files.merge(&home, &self.product.files)?;
        Ok(Package {
            name: format.development_name(&self.base()),
            role: Role::Headers,
            description: Description::of_headers(self.record, self.product, &shown(folders, &home)),
            files,
            siblings: self.development_dependencies(format),
            products: vec![self.product],
            ..Package::default()
        })
    }

    /// The target's own package, and then those that go with it.
    pub(crate) fn prefix(&self, format: Format, folders: &Folders) -> Result<Vec<Package<'a>>> {
        let Product { component, target, files, .. } = self.product;
        let home = folders.private_prefix(component, target.as_ref());
        let kernels =
            self.below.iter().find(|product| product.component == GEMM && has_rocblas(files));
        let mut runtime = self.own(Tree::new(), kernels, &shown(folders, &home));
        if let Some(kernels) = kernels {
            runtime.files.merge(&home, &kernels.files)?;
        }
        for dependency in dependencies(self.product, self.below) {
            if !dependency.headers_only {
                runtime.siblings.push((name_of(dependency), self.version_of(dependency)));
            }
        }
        let mut development = self.beside(&runtime, Role::Development);
        development.name = format.development_name(&runtime.name);
        development.split_from = Some(runtime.name.clone());
        development.siblings.extend(self.development_dependencies(format));
        let mut debug = self.beside(&runtime, Role::DebugSymbols);

        let is_split = has_development_package(self.product);
        for (path, entry) in files.iter() {
            if is_debug_file(path) && format.debug_name(&runtime.name).is_some() {
                debug.files.insert(debug_path(self.store, path, entry)?, entry.clone())?;
            } else if is_split && (is_development(path, entry) || is_debug_file(path)) {
                development.files.insert(join(&home, path), entry.clone())?;
            } else {
                runtime.files.insert(join(&home, path), entry.clone())?;
            }
        }
        let common = format!("{}-common", self.base());
        let place = folders.share(&common);
        let moves = self.shared_files(&runtime, &home, &place);
        let common_runtime = self.move_to_common(&mut runtime, moves, common.clone())?;
        let moves = self.shared_files(&development, &home, &place);
        let name = format.development_name(&common);
        let common_development = self.move_to_common(&mut development, moves, name)?;
        let common_development = common_development.map(|package| Package {
            role: Role::Development,
            split_from: Some(common),
            ..package
        });

        debug.name = format.debug_name(&runtime.name).unwrap_or_default();
        let mut packages = vec![runtime];
        packages.extend([development, debug].into_iter().filter(|extra| !extra.files.is_empty()));
        packages.extend(common_runtime.into_iter().chain(common_development));
        Ok(packages)
    }

    /// The package that has the loader prefer the prefix of `target` to the system's libraries.
    pub(crate) fn system(&self, folders: &Folders, target: &TargetId) -> Result<Package<'a>> {
        let libraries = format!("/{}/lib", folders.private_prefix("", Some(target)));
        let real = join(&folders.libdir, "rocsmith/ld.so.conf");
        let mut files = Tree::new();
        files.insert_bytes(self.store, &real, format!("{libraries}\n").as_bytes())?;
        // A file in /etc would be the user's configuration, and stay when the package is removed.
        files.insert(SYSTEM_STACK, Entry::Symlink(format!("/{real}")))?;
        let sibling =
            |(base, version): &(String, String)| (name_for(base, Some(target)), version.clone());
        Ok(Package {
            name: name_for(SYSTEM_NAME, Some(target)),
            role: Role::System,
            description: Description::of_system(self.record, target, &libraries),
            files,
            siblings: self.record.system.iter().map(sibling).collect(),
            ..Package::default()
        })
    }

    /// An empty package that needs `runtime`.
    fn beside(&self, runtime: &Package<'_>, role: Role) -> Package<'a> {
        Package {
            role,
            description: Description::of_companion(self.record, role, &runtime.name),
            siblings: vec![(runtime.name.clone(), self.version())],
            products: vec![self.product],
            ..Package::default()
        }
    }

    /// For each file of `package` that all GPUs share, its paths below `home` and below `place`.
    fn shared_files(
        &self,
        package: &Package<'_>,
        home: &str,
        place: &str,
    ) -> BTreeSet<[String; 2]> {
        let mut moves = BTreeSet::new();
        for (path, entry) in package.files.subtree(home).iter() {
            let is_shared = is_common(path, entry) && !self.record.unshared.contains(path);
            if is_shared && self.product.target.is_some() {
                moves.insert([join(home, path), join(place, path)]);
            }
        }
        moves
    }

    fn development_dependencies(&self, format: Format) -> Vec<(String, String)> {
        let mut all = dependencies(self.product, self.below);
        all.retain(|dependency| has_development_package(dependency));
        let sibling = |dependency: &Product| {
            (format.development_name(&name_of(dependency)), self.version_of(dependency))
        };
        all.into_iter().map(sibling).collect()
    }

    fn version_of(&self, dependency: &Product) -> String {
        default_version(&dependency.version, &self.record.rocsmith)
    }
}

/// What the names of a dependency's packages for its target start with.
fn name_of(dependency: &Product) -> String {
    let target = dependency.target.as_ref().filter(|_| !dependency.headers_only);
    name_for(&default_name(&dependency.component, dependency.prebuilt), target)
}

/// Where a system has the debugging data that a prefix has at `path`.
fn debug_path(store: &Store, path: &str, entry: &Entry) -> Result<String> {
    let bytes = entry.digest().map(|digest| store.read(digest)).transpose()?.unwrap_or_default();
    let id = object::File::parse(&*bytes).and_then(|file| file.build_id());
    let Ok(Some([first, rest @ ..])) = id else {
        return Err(Error::failed(format!(
            "{path} has no build ID, by which a debugger would find it"
        ))
        .hint("link with `-Wl,--build-id`, or take `debug-symbols` out of the recipe"));
    };
    let rest = String::from_iter(rest.iter().map(|byte| format!("{byte:02x}")));
    Ok(format!("{BUILD_IDS}/{first:02x}/{rest}.debug"))
}

#[cfg(test)]
mod tests {
    use rocsmith_engine::Digest;

    use super::*;

    #[test]
    fn what_programs_load_is_not_for_development() {
        let [file, link] = [Entry::file(Digest::of(b"")), Entry::Symlink("other".into())];
        for (path, entry, expected) in [
            ("include/a.h", &file, true),
            ("lib/cmake/a/a-config.cmake", &file, true),
            ("lib/liba.so", &link, true),
            ("lib/liba.a", &file, true),
            ("lib/liba.so", &file, false),
            ("lib/liba.so.1", &link, false),
            ("lib/plugins/liba.so", &link, false),
            ("bin/a", &file, false),
        ] {
            assert_eq!(is_development(path, entry), expected, "{path}");
        }
    }
}
