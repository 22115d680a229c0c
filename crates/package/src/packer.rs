//! Builds what an order asks for, and writes its packages.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use rocsmith_catalog::{Host, TargetId};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Digest, Engine, Tree};
use rocsmith_pipeline::{BuildOptions, Product, Site, Stack, VerifyOptions, replace_file};
use serde::Serialize;

use crate::attest::{self, Subject};
use crate::formats::Parcel;
use crate::record::{self, enclosures};
use crate::split::{Package, Split, dependencies, is_common};
use crate::{Format, Label, Order, ROCSMITH, Record};

/// Makes packages. Set the public fields as needed.
#[non_exhaustive]
pub struct Packer<'a> {
    /// How far each build is verified first.
    pub verify: VerifyOptions,
    /// The user's logic files.
    pub logic: Option<PathBuf>,
    site: &'a Site<'a>,
    engine: Arc<Engine>,
}

/// A package in the output folder.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Written {
    /// Its name.
    pub name: String,
    /// Its version, without the revision.
    pub version: String,
    /// Its format.
    pub format: Format,
    /// Its file.
    pub file: PathBuf,
    /// The size of that.
    pub bytes: u64,
    /// Its SHA-256.
    pub sha256: String,
    /// Its SBOM.
    pub sbom: PathBuf,
    /// Its provenance.
    pub provenance: PathBuf,
    /// An SPDX expression.
    pub license: String,
    /// `compiled`, `simulated` or `hardware`, if it is one target's package.
    pub evidence: Option<String>,
    /// Whose tuning its GEMM kernels have, if it has any.
    pub tuning: Option<String>,
    /// Whether all that it holds was.
    pub built_from_source: bool,
}

impl Written {
    /// Whether it has a part for which no licence is stated.
    pub fn lacks_licence(&self) -> bool {
        self.license.contains(crate::formats::UNKNOWN_LICENCE)
    }
}

/// A package in the store, and the files that go beside it.
pub(crate) struct Made {
    pub written: Written,
    pub record: Record,
    pub files: Vec<(PathBuf, Digest)>,
}

/// One target's build.
struct Build<'a> {
    stack: Stack<'a>,
    /// All that is known before the package is.
    record: Record,
    /// The one that was asked for is last.
    products: Vec<Product>,
    enclosures: Tree,
}

impl Build<'_> {
    fn split<'s>(&'s self, record: &'s Record) -> Split<'s> {
        let (product, below) = self.products.split_last().expect("a build has a product");
        Split { record, stack: self.stack.manifest(), below, product }
    }
}

impl<'a> Packer<'a> {
    /// One that verifies as `build` does.
    pub fn new(site: &'a Site<'a>, engine: Arc<Engine>) -> Self {
        Self { verify: VerifyOptions::default(), logic: None, site, engine }
    }

    /// Writes the packages of `order`, and of all that it depends on, into `out`. Nothing is
    /// written until all of them are made.
    pub fn package(
        &self,
        order: &Order,
        label: &Label,
        formats: &[Format],
        out: &Path,
    ) -> Result<Vec<Written>> {
        label.check(formats)?;
        if out.exists() && !out.is_dir() {
            return Err(Error::bad_input(format!(
                "`--out` names {}, which is no folder",
                out.display()
            )));
        }
        let (stack, recipe) =
            self.site.plan(self.engine.clone(), &order.request(self.site.catalog())?)?;
        stack.require_sources_used(recipe.as_ref())?;
        let mut order = order.clone();
        order.stack = Some(stack.manifest().name.clone());
        if recipe.is_some_and(|it| !it.per_target) {
            order.targets.truncate(1);
        }

        let (mut waiting, mut made) =
            (vec![(order.clone(), label.clone(), formats.to_vec())], Vec::new());
        let mut seen = BTreeSet::new();
        while let Some((order, label, mut formats)) = waiting.pop() {
            let builds = self.build_each(&self.blank_record(order.clone(), label.clone())?)?;
            made.extend(self.make(&builds, &formats, |_| true)?);
            // An archive holds its dependencies itself.
            formats.retain(|format| !format.is_archive());
            let Split { product, below, .. } = builds[0].split(&builds[0].record);
            for Product { component, .. } in dependencies(product, below) {
                if !formats.is_empty() && seen.insert(component.clone()) {
                    let mut order = order.clone();
                    order.component.clone_from(component);
                    waiting.push((order, label.for_dependency(), formats.clone()));
                }
            }
        }
        self.publish(made, out)
    }

    /// The package that `record` is of, made anew.
    pub(crate) fn remake(&self, record: &Record) -> Result<Made> {
        let mut builds = self.build_each(record)?;
        for build in &mut builds {
            build.record = Record { order: build.record.order.clone(), ..record.clone() };
        }
        let made = self.make(&builds, &[record.kind], |name| name == record.package)?.pop();
        made.ok_or_else(|| Error::failed(format!("its record makes no package {}", record.package)))
    }

    fn blank_record(&self, order: Order, label: Label) -> Result<Record> {
        Ok(Record {
            format: record::FORMAT,
            rocsmith: ROCSMITH.into(),
            package: String::new(),
            kind: Format::TarZst,
            host: Host::current()?.name().into(),
            order,
            label,
            toolchain: self.site.compiler().map(|it| it.identity.hex()),
            local_sources: Vec::new(),
            unshared: BTreeSet::new(),
            evidence: None,
            actions: Vec::new(),
        })
    }

    /// Each target is resolved on its own, so that its package does not depend on the others.
    fn build_each(&self, record: &Record) -> Result<Vec<Build<'a>>> {
        let plan = |order: &Order| {
            self.site.plan(self.engine.clone(), &order.request(self.site.catalog())?)
        };
        if let (stack, None) = plan(&record.order)? {
            stack.require_distinct_names()?;
        }
        let mut options = BuildOptions::default();
        (options.library, options.verify) =
            (record.order.library(self.logic.as_deref())?, self.verify);
        let mut builds = Vec::new();
        for target in &record.order.targets {
            let mut record = record.clone();
            record.order.targets = vec![target.clone()];
            let (stack, recipe) = plan(&record.order)?;
            let products = stack.products(recipe.as_ref(), &options)?.concat();
            let data = stack.snapshot(recipe.as_ref(), &options.library)?;
            let enclosures =
                enclosures(self.engine.store(), &data, &stack.logic_snapshot(&options.library)?)?;
            record.evidence = products.last().map(|it| it.evidence.clone());
            record.local_sources = stack.sources_read(recipe.as_ref())?;
            record.local_sources.retain(|name| self.site.sources().contains_key(name));
            builds.push(Build { stack, record, products, enclosures });
        }
        let unshared = unshared(&builds);
        builds.iter_mut().for_each(|build| build.record.unshared.clone_from(&unshared));
        Ok(builds)
    }

    fn make(
        &self,
        builds: &[Build<'_>],
        formats: &[Format],
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<Made>> {
        let mut joint = builds[0].record.clone();
        joint.order.targets =
            builds.iter().flat_map(|it| it.record.order.targets.clone()).collect();
        joint.evidence = None;
        let targets = builds.iter().filter_map(|it| it.products.last()?.target.clone());
        let targets: Vec<TargetId> = targets.collect();

        let mut packages = BTreeMap::<_, (&Build<'_>, &Record, Package<'_>)>::new();
        for &format in formats {
            for build in builds {
                let split = build.split(&build.record);
                let each = match format.folders(split.stack)? {
                    Some(folders) => split.packages(&folders)?,
                    None => vec![split.whole()?],
                };
                for package in each {
                    let (key, files) = ((format, package.name.clone()), package.files.clone());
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
            if !format.is_archive() && !targets.is_empty() {
                let all = builds[0].split(&joint).all(&targets);
                packages.insert((format, all.name.clone()), (&builds[0], &joint, all));
            }
        }
        packages.retain(|(_, name), _| wanted(name));
        let stage = self.engine.progress().stage("writing packages", packages.len() as u64);
        let made = packages.par_iter().map(|((format, name), (build, record, package))| {
            // What built a dependency can explain a difference too.
            let receipts = build.products.iter().flat_map(|it| &it.receipts);
            let actions = receipts.filter(|_| !package.products.is_empty()).cloned().collect();
            let record =
                Record { package: name.clone(), kind: *format, actions, ..(*record).clone() };
            self.encode(build, record, package).inspect(|_| stage.tick(1))
        });
        made.collect()
    }

    fn encode(&self, build: &Build<'_>, record: Record, package: &Package<'_>) -> Result<Made> {
        let (store, split) = (self.engine.store(), build.split(&record));
        let parcel =
            Parcel::new(&build.stack, &split, package, &build.products, &build.enclosures)?;
        let (file, digest) = (parcel.file_name(), store.put(&parcel.encode()?)?);
        let subject =
            Subject { parcel: &parcel, file: &file, digest, enclosures: &build.enclosures };
        let [sbom, provenance] =
            ["spdx.json", "intoto.json"].map(|end| PathBuf::from(format!("{file}.{end}")));
        let files = vec![
            (PathBuf::from(&file), digest),
            (sbom.clone(), store.put(&attest::sbom(&subject)?)?),
            (provenance.clone(), store.put(&attest::provenance(&subject))?),
        ];
        let kernels = package.products.iter().find(|it| it.component == rocsmith_pipeline::GEMM);
        let is_targets = !package.products.is_empty() && !package.name.ends_with("-common");
        let written = Written {
            name: package.name.clone(),
            version: split.version(),
            format: record.kind,
            file: file.into(),
            bytes: digest.size(),
            sha256: digest.hex(),
            sbom,
            provenance,
            license: parcel.license(),
            evidence: record.evidence.clone().filter(|_| is_targets),
            tuning: kernels.filter(|_| is_targets).map(|it| it.description.clone()),
            built_from_source: !build.products.iter().any(|it| it.prebuilt),
        };
        Ok(Made { written, record, files })
    }

    fn publish(&self, made: Vec<Made>, out: &Path) -> Result<Vec<Written>> {
        let files = Vec::from_iter(made.iter().flat_map(|it| it.files.clone()));
        for (name, digest) in &files {
            replace_file(&out.join(name), &self.engine.store().read(digest)?)?;
        }
        let _turn = self.engine.wait_for_folder(out);
        attest::add_checksums(out, &files)?;
        let place = |Made { written, .. }| Written {
            file: out.join(&written.file),
            sbom: out.join(&written.sbom),
            provenance: out.join(&written.provenance),
            ..written
        };
        Ok(made.into_iter().map(place).collect())
    }
}

/// The files that would go in the common package, and are not the same for every target.
fn unshared(builds: &[Build<'_>]) -> BTreeSet<String> {
    let trees = Vec::from_iter(builds.iter().filter_map(|it| Some(&it.products.last()?.files)));
    let common =
        trees.iter().flat_map(|tree| tree.iter()).filter(|(path, entry)| is_common(path, entry));
    let differing =
        common.filter(|(path, entry)| trees.iter().any(|tree| tree.get(path) != Some(entry)));
    differing.map(|(path, _)| path.to_owned()).collect()
}
