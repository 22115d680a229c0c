//! Splits builds into packages: one for each target, those with shared files, and one for all.
//!
//! The split goes by the files' names and not by what the targets happen to share, so packages
//! that were made in separate runs fit together. The exception is a file that would be common and
//! differs between the targets of one run, which stays in each target's package.

use std::collections::BTreeSet;

use rocsmith_build::{GEMM, Gaps, HIPBLASLT, HIPBLASLT_LIBRARY, LIBRARY, Product, is_shared};
use rocsmith_catalog::{Stack, TargetId, Version};
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Entry, Store, Tree};

use crate::describe::Description;
use crate::layout::{
    self, Folders, Placed, ROCBLAS, default_name, has_rocblas, join, name_for, relative,
};
use crate::prefix::has_development_package;
use crate::{Format, Record};

/// The folders of a prefix that do not depend on the GPU.
const COMMON: [&str; 2] = ["include/", "share/"];

/// What a package is for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Role {
    /// What programs need when they run.
    #[default]
    Runtime,
    /// What they need to be compiled and linked.
    Development,
    /// All of a library of headers.
    Headers,
    DebugSymbols,
    /// It puts one GPU's prefix on the loader's path. It belongs to no component.
    System,
}

/// A package in no particular format.
#[derive(Debug, Clone, Default)]
pub(crate) struct Package<'a> {
    pub name: String,
    pub role: Role,
    pub description: Description,
    /// By their paths from the root.
    pub files: Tree,
    /// The names and versions of packages that are made with it.
    pub siblings: Vec<(String, String)>,
    /// The package whose earlier versions had some of its files.
    pub split_from: Option<String>,
    /// The system's library that loads it, rocBLAS or hipBLASLt, and its version.
    pub loader: Option<(&'static str, Version)>,
    /// The newest build of rocBLAS which it is known to hide nothing of, if there is a limit.
    pub newest_rocblas: Option<String>,
    /// A variable and the folder that it must name, if its kernels are not loaded otherwise.
    pub on_request: Option<(&'static str, String)>,
    /// The GPUs whose folder of its loader it fills. No two packages that fill the same can be installed at once.
    pub claims: Vec<String>,
    /// What its files are from. A metapackage has none.
    pub products: Vec<&'a Product>,
}

impl Package<'_> {
    /// The packages that would fill the same folders, if they have their usual names.
    pub(crate) fn rivals(&self) -> Vec<String> {
        let component = match self.loader {
            Some((HIPBLASLT, _)) => HIPBLASLT,
            _ => GEMM,
        };
        let mut names = Vec::new();
        for gpu in &self.claims {
            for base in [false, true].map(|prebuilt| layout::default_name(component, prebuilt)) {
                names.extend([format!("{base}-{gpu}"), format!("{base}-{gpu}-common")]);
            }
        }
        names.retain(|name| *name != self.name);
        names
    }

    /// The virtual packages that stand for its claims, each as its start and its GPU.
    pub(crate) fn claimed(&self) -> impl Iterator<Item = (String, &str)> {
        let loader = self.loader.as_ref().map_or(ROCBLAS, |(name, _)| name);
        self.claims.iter().map(move |gpu| (format!("{loader}-override"), gpu.as_str()))
    }
}

/// One target's build, and how it is to be packaged.
pub(crate) struct Split<'a> {
    pub record: &'a Record,
    pub stack: &'a Stack,
    pub store: &'a Store,
    /// Each after those that it depends on.
    pub below: &'a [Product],
    pub product: &'a Product,
    /// Of the GEMM library among those.
    pub gaps: Option<Gaps>,
}

/// Whether a file of a recipe's prefix belongs in the common package.
pub(crate) fn is_common(path: &str, entry: &Entry) -> bool {
    entry.digest().is_some() && COMMON.iter().any(|folder| path.starts_with(folder))
}

/// The version of the packages of `product`, unless the packager says otherwise. Another rocsmith
/// makes other kernels and applies other patches, so its version counts too.
pub(crate) fn default_version(version: &Version, rocsmith: &str) -> String {
    format!("{version}+rocsmith{rocsmith}").replace('-', "~")
}

/// Those of `below` that the packages of `product` depend on, and do not hold.
pub(crate) fn dependencies<'a>(product: &Product, below: &'a [Product]) -> Vec<&'a Product> {
    let is_held = |other: &Product| other.component == GEMM && has_rocblas(&product.files);
    below
        .iter()
        .filter(|other| product.depends.contains(&other.component) && !is_held(other))
        .collect()
}

impl<'a> Split<'a> {
    pub(crate) fn base(&self) -> String {
        let Product { component, prebuilt, .. } = self.product;
        self.record.label.name.clone().unwrap_or_else(|| default_name(component, *prebuilt))
    }

    pub(crate) fn version(&self) -> String {
        let usual = || default_version(&self.product.version, &self.record.rocsmith);
        self.record.label.version.clone().unwrap_or_else(usual)
    }

    /// Of the package for the target, as against those that it shares with others.
    pub(crate) fn own_name(&self) -> String {
        name_for(&self.base(), self.product.target.as_ref())
    }

    pub(crate) fn own(&self, files: Tree, kernels: Option<&'a Product>, home: &str) -> Package<'a> {
        Package {
            name: self.own_name(),
            description: Description::of(self.record, self.product, kernels, home, self.gaps),
            files,
            products: [self.product].into_iter().chain(kernels).collect(),
            ..Package::default()
        }
    }

    /// The whole prefix, with all that it depends on, for a format that has no dependencies.
    pub(crate) fn whole(&self) -> Result<Package<'a>> {
        let products = Vec::from_iter([self.product].into_iter().chain(self.below));
        let mut files = Tree::new();
        for product in &products {
            files.merge("", &product.files)?;
        }
        let home = match &*self.product.component {
            GEMM => format!("the folder that ROCBLAS_TENSILE_LIBPATH names, here {LIBRARY}"),
            HIPBLASLT => {
                format!("the folder that HIPBLASLT_TENSILE_LIBPATH names, here {HIPBLASLT_LIBRARY}")
            }
            _ => "this archive's top folder".into(),
        };
        Ok(Package {
            products,
            ..self.own(files, self.below.iter().find(|product| product.component == GEMM), &home)
        })
    }

    /// The target's own package, and then those with the files that it shares.
    pub(crate) fn packages(&self, format: Format, folders: &Folders) -> Result<Vec<Package<'a>>> {
        match &self.product.target {
            Some(target) if self.product.component == GEMM => self.kernels(target, folders),
            Some(target) if self.product.component == HIPBLASLT => {
                Ok(vec![self.hipblaslt_kernels(target, folders)?])
            }
            _ if self.product.headers_only => Ok(vec![self.headers(format, folders)?]),
            _ => self.prefix(format, folders),
        }
    }

    /// The package that depends on those of all the record's `targets`.
    pub(crate) fn all(
        &self,
        format: Format,
        targets: &[TargetId],
        all_take_over: bool,
    ) -> Package<'a> {
        let base = self.base();
        let mut siblings = Vec::new();
        for target in targets {
            let name = name_for(&base, Some(target));
            if has_development_package(self.product) {
                siblings.push((format.development_name(&name), self.version()));
            }
            siblings.push((name, self.version()));
        }
        Package {
            description: Description::of_all(self.record, self.product, &base, all_take_over),
            siblings,
            name: base,
            ..Package::default()
        }
    }

    fn kernels(&self, target: &TargetId, folders: &Folders) -> Result<Vec<Package<'a>>> {
        let claims =
            Vec::from_iter(layout::served(target, self.stack).into_iter().map(str::to_owned));
        let Placed { mut files, folder, variable } =
            folders.kernels(&self.product.files, target, self.stack, self.gaps)?;
        let home = shown(folders, &folder);
        let own = |files| {
            let mut package = self.own(files, None, &home);
            if let (Some(variable), Some(gaps)) = (variable, self.gaps) {
                package.description =
                    Description::on_request(self.record, self.product, target, &home, gaps);
                package.on_request = Some((variable, home.clone()));
            }
            package
        };
        // The two settings of xnack have one folder, and differ only in the files named for them.
        let mut leaf = Tree::new();
        if let Some(on) = target.xnack() {
            let [ours, theirs] = [on, !on].map(|on| if on { "-xnack+" } else { "-xnack-" });
            let named = files.iter().map(|(path, _)| path.to_owned());
            for path in
                Vec::from_iter(named.filter(|path| path.contains(ours) || path.contains(theirs)))
            {
                if let Some(entry) = files.remove(&path)
                    && path.contains(ours)
                {
                    leaf.insert(path, entry)?;
                }
            }
        }
        let loader = Some((ROCBLAS, self.product.version.clone()));
        // A later build of the distro's rocBLAS may serve this GPU, and have what the library lacks.
        let may_hide_later = self.gaps.is_some() && variable.is_none();
        let newest_rocblas = self.record.rocblas_package_version.clone().filter(|_| may_hide_later);
        let mut holder = Package { claims, loader, newest_rocblas, ..own(files) };

        let place = join(&folders.libdir, &format!("{}-common", self.base()));
        let shared =
            holder.files.iter().filter(|(path, _)| self.product.prebuilt && is_shared(path));
        let moves = shared
            .map(|(path, _)| [path.into(), join(&place, path.rsplit('/').next().unwrap_or(path))]);
        let moves = moves.collect();
        let common = self.move_to_common(&mut holder, moves, format!("{}-common", self.base()))?;
        if target.xnack().is_none() {
            return Ok([holder].into_iter().chain(common).collect());
        }
        let any = target.with_any_xnack();
        let base = self.base();
        holder.name = format!("{}-common", name_for(&base, Some(&any)));
        let whom = format!("the settings of xnack on {any}");
        holder.description = Description::of_shared(self.record, self.product, &base, &whom);
        let own = Package { siblings: vec![(holder.name.clone(), self.version())], ..own(leaf) };
        Ok([own, holder].into_iter().chain(common).collect())
    }

    fn hipblaslt_kernels(&self, target: &TargetId, folders: &Folders) -> Result<Package<'a>> {
        let has_every_type = self.record.order.types_held().is_empty();
        let Placed { files, folder, variable } = folders.hipblaslt_kernels(
            &self.product.files,
            target,
            self.stack,
            self.product.prebuilt,
            has_every_type,
        )?;
        let home = shown(folders, &folder);
        Ok(Package {
            description: Description::of_hipblaslt(
                self.record,
                self.product,
                target,
                &home,
                variable.is_some(),
            ),
            claims: vec![target.processor().name.clone()],
            loader: Some((HIPBLASLT, self.product.version.clone())),
            on_request: variable.map(|variable| (variable, home.clone())),
            ..self.own(files, None, &home)
        })
    }

    /// Moves each file from the first path to the second, in the package `name`, and leaves a link in
    /// its place.
    pub(crate) fn move_to_common(
        &self,
        own: &mut Package<'a>,
        moves: BTreeSet<[String; 2]>,
        name: String,
    ) -> Result<Option<Package<'a>>> {
        let base = self.base();
        let mut files = Tree::new();
        for [from, to] in moves {
            let link = Entry::Symlink(relative(from.rsplit_once('/').unwrap_or_default().0, &to));
            if let Some(entry) = own.files.remove(&from) {
                files.insert(to, entry)?;
            }
            own.files.insert(from, link)?;
        }
        Ok((!files.is_empty()).then(|| {
            own.siblings.push((name.clone(), self.version()));
            let description = Description::of_shared(self.record, self.product, &base, "all GPUs");
            Package { name, description, files, products: vec![self.product], ..Package::default() }
        }))
    }
}

/// A conda environment has no fixed place.
pub(crate) fn shown(folders: &Folders, path: &str) -> String {
    if folders.prefix.is_empty() { format!("$CONDA_PREFIX/{path}") } else { format!("/{path}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prerelease_sorts_before_its_release() {
        assert_eq!(default_version(&Version::new(6, 4, 1), "0.2.0-rc1"), "6.4.1+rocsmith0.2.0~rc1");
    }
}
