//! Turns builds into packages in the store, each with its SBOM and provenance.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rocsmith_build::{
    Gaps, Plan, Product, build_dependencies, buildable_snapshot, logic_snapshot, shipped_sources,
};
use rocsmith_catalog::{Stack, TargetId};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Digest, Engine, Store, Tree};

use crate::attest::{PROVENANCE_SUFFIX, SBOM_SUFFIX, Subject};
use crate::formats::{PackageFile, SourcePackage, is_library};
use crate::publish::StoredPackage;
use crate::record::enclosures;
use crate::split::{Package, Role, Split};
use crate::{Format, Record, Written, attest};

/// One target's build.
pub(crate) struct Build<'a> {
    pub stack: &'a Stack,
    pub store: &'a Store,
    /// All that is known before the package is.
    pub record: Record,
    /// The one that was asked for is last.
    pub products: Vec<Product>,
    /// Of the GEMM library among those.
    pub gaps: Option<Gaps>,
    pub enclosures: Tree,
}

impl Build<'_> {
    pub(crate) fn split<'s>(&'s self, record: &'s Record) -> Split<'s> {
        let (product, below) = self.products.split_last().expect("a build has a product");
        Split { record, stack: self.stack, store: self.store, below, product, gaps: self.gaps }
    }
}

/// The builds of one order, one for each target.
pub(crate) struct Assembly<'a> {
    builds: &'a [Build<'a>],
    /// The metapackage's record, which names all the targets.
    joint: Record,
}

/// Packages by their format and name, each with the build and the record that it is from.
type Packages<'a> = BTreeMap<(Format, String), (&'a Build<'a>, &'a Record, Package<'a>)>;

impl<'a> Assembly<'a> {
    pub(crate) fn new(builds: &'a [Build<'a>]) -> Self {
        let mut joint = builds[0].record.clone();
        joint.order.targets =
            builds.iter().flat_map(|build| build.record.order.targets.clone()).collect();
        joint.evidence = None;
        Self { builds, joint }
    }

    /// The binary packages whose names are `wanted`, in each of `formats`.
    pub(crate) fn binaries(
        &self,
        engine: &Engine,
        formats: &[Format],
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<StoredPackage>> {
        let mut packages = self.split(formats)?;
        packages.retain(|(_, name), _| wanted(name));
        let stage = engine.progress().stage("writing packages", packages.len() as u64);
        let made = packages.par_iter().map(|((format, name), (build, record, package))| {
            // What built a dependency can explain a difference too.
            let receipts = build.products.iter().flat_map(|product| &product.receipts);
            let actions = receipts.filter(|_| !package.products.is_empty()).cloned().collect();
            let record =
                Record { package: name.clone(), kind: *format, actions, ..(*record).clone() };
            encode(engine, build, record, package).inspect(|_| stage.tick(1))
        });
        made.collect()
    }

    /// The files of the source package in `format`. `plan` is that of all the targets.
    pub(crate) fn source(
        &self,
        engine: &Engine,
        plan: &Plan<'_>,
        format: Format,
    ) -> Result<Vec<(String, Digest)>> {
        let logic = logic_snapshot(engine, &plan.options.library)?;
        let enclosures = enclosures(engine.store(), &buildable_snapshot(plan)?, &logic)?;
        let mut packages = Vec::from_iter(self.split(&[format])?.into_values());
        packages.retain(|(_, _, package)| package.role != Role::System);
        packages.sort_by_key(|(_, _, package)| package.products.is_empty());
        let record = Record { kind: format, ..self.joint.clone() };
        let mut binaries = Vec::new();
        for (build, _, package) in &packages {
            let split = build.split(&record);
            binaries.push(PackageFile::new(engine, &split, package, &build.products, &enclosures)?);
        }
        let paths = self.builds[0].products.iter().flat_map(|product| product.files.iter());
        let names = paths.filter_map(|(path, _)| path.rsplit('/').next());
        let source = SourcePackage {
            binaries: &binaries,
            enclosures: &enclosures,
            arguments: record.order.arguments(),
            sources: &shipped_sources(engine, plan)?,
            build_dependencies: &build_dependencies(plan)?,
            own_libraries: names.filter(|name| is_library(name)).collect(),
        };
        source.encode()
    }

    fn split(&self, formats: &[Format]) -> Result<Packages<'_>> {
        let Self { builds, joint } = self;
        let targets = builds.iter().filter_map(|build| build.products.last()?.target.clone());
        let targets: Vec<TargetId> = targets.collect();
        // Each target gives its own copy of a common package, and those must agree.
        let mut packages = Packages::new();
        for &format in formats {
            let mut all_take_over = true;
            for build in *builds {
                let split = build.split(&build.record);
                let each = match format.folders(split.stack)? {
                    Some(folders) => {
                        let mut each = split.packages(format, &folders)?;
                        if let Some(target) = &split.product.target
                            && !build.record.system.is_empty()
                            && format.is_for_system()
                        {
                            each.push(split.system(&folders, target)?);
                        }
                        each
                    }
                    None => vec![split.whole()?],
                };
                for package in each {
                    all_take_over &= package.on_request.is_none();
                    let key = (format, package.name.clone());
                    let files = package.files.clone();
                    let (_, _, first) =
                        packages.entry(key).or_insert((build, &build.record, package));
                    if first.files != files {
                        return Err(Error::failed(format!(
                            "two targets need different files in {}",
                            first.name
                        ))
                        .hint("package each in a command of its own, with a `--name` of its own"));
                    }
                }
            }
            let split = builds[0].split(joint);
            if !format.is_archive() && !targets.is_empty() && !split.product.headers_only {
                let all = split.all(format, &targets, all_take_over);
                packages.insert((format, all.name.clone()), (&builds[0], joint, all));
            }
        }
        Ok(packages)
    }
}

fn encode(
    engine: &Engine,
    build: &Build<'_>,
    record: Record,
    package: &Package<'_>,
) -> Result<StoredPackage> {
    let store = engine.store();
    let split = build.split(&record);
    let package_file =
        PackageFile::new(engine, &split, package, &build.products, &build.enclosures)?;
    let file = package_file.file_name();
    let digest = store.put(&package_file.encode()?)?;
    let subject =
        Subject { package_file: &package_file, file: &file, digest, enclosures: &build.enclosures };
    let [sbom, provenance] = [SBOM_SUFFIX, PROVENANCE_SUFFIX].map(|end| format!("{file}{end}"));
    let files = vec![
        (file.clone(), digest),
        (sbom.clone(), store.put(&attest::sbom(&subject)?)?),
        (provenance.clone(), store.put(&attest::provenance(&subject))?),
    ];
    let kernels = package.products.iter().find(|product| product.report.tuning().is_some());
    let is_for_one_target = !package.products.is_empty() && package.name == split.own_name();
    let (variable, on_request) = package.on_request.clone().filter(|_| is_for_one_target).unzip();
    let written = Written {
        name: package.name.clone(),
        version: package_file.version.clone(),
        format: record.kind,
        file: file.into(),
        bytes: digest.size(),
        sha256: digest.hex(),
        sbom: sbom.into(),
        provenance: provenance.into(),
        license: package_file.license(),
        evidence: record.evidence.filter(|_| is_for_one_target),
        tuning: kernels.filter(|_| is_for_one_target).map(|product| product.description.clone()),
        on_request,
        variable,
        built_from_source: !package
            .products
            .iter()
            .chain([&split.product])
            .any(|product| product.prebuilt),
    };
    Ok(StoredPackage { written, record, files })
}
