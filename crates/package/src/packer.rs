//! Builds what an order asks for, and what that depends on, for their packages.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rocsmith_build::{
    BuildOptions, GEMM, Gaps, HIPBLASLT, LibraryOptions, Plan, Product, Resolver, VerifyOptions,
    data_snapshot, logic_snapshot,
};
use rocsmith_catalog::{Host, Stack, TargetId, Version};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Engine;

use crate::assemble::{Assembly, Build};
use crate::layout::name_for;
use crate::publish::{StoredPackage, check_output, publish};
use crate::record::enclosures;
use crate::split::{Split, default_version, dependencies, is_common};
use crate::{Format, Label, Order, ROCSMITH, Record, Written, record};

/// Makes packages. Set the public fields as needed.
pub struct Packer<'a> {
    /// How far each build is verified first.
    pub verify: VerifyOptions,
    /// The user's logic files.
    pub logic: Option<PathBuf>,
    /// Whether to add a package for each target that makes its prefix the system's.
    pub system: bool,
    /// Whether to add source packages.
    pub source_packages: bool,
    resolver: &'a Resolver<'a>,
    engine: Arc<Engine>,
}

/// What is in the output folder.
pub struct Packaged {
    /// The binary packages.
    pub packages: Vec<Written>,
    /// The `.dsc` or `.spec` file of each source package.
    pub sources: Vec<PathBuf>,
}

impl<'a> Packer<'a> {
    /// One that verifies as `build` does.
    pub fn new(resolver: &'a Resolver<'a>, engine: Arc<Engine>) -> Self {
        Self {
            verify: VerifyOptions::default(),
            logic: None,
            system: false,
            source_packages: false,
            resolver,
            engine,
        }
    }

    /// Writes the packages of `orders`, which differ only in their components, and of all that they
    /// depend on, into `out`. Nothing is written until all of them are made.
    pub fn package(
        &self,
        orders: &[Order],
        label: &Label,
        formats: &[Format],
        out: &Path,
    ) -> Result<Packaged> {
        label.check(formats)?;
        let plan = self.plan(orders)?;
        plan.require_sources_used()?;
        let requested = Vec::from_iter(plan.nodes().iter().filter(|node| node.is_requested));
        if requested.len() > 1 && (label.name.is_some() || label.version.is_some()) {
            return Err(Error::bad_input("`--name` and `--package-version` are for one component")
                .hint("package each component in a command of its own"));
        }
        self.check_additions(&plan, formats)?;
        let mut system = Vec::new();
        let mut waiting = Vec::new();
        let mut seen = BTreeSet::new();
        for node in requested {
            let mut order = orders[0].clone();
            order.component = node.name().to_owned();
            order.stack = Some(node.resolved.manifest().name.clone());
            if !node.is_per_target() {
                order.targets.truncate(1);
            }
            let starts = own_file_starts(&order, label, formats, &node.version()?, plan.targets());
            check_output(out, &order, |name| starts.iter().any(|start| name.starts_with(start)))?;
            if self.system && node.has_libraries() {
                let name = label.name.clone().unwrap_or_else(|| order.default_name());
                let usual = default_version(&node.version()?, ROCSMITH);
                system.push((name, label.version.clone().unwrap_or(usual)));
            }
            seen.insert(order.component.clone());
            waiting.push((order, label.clone(), formats.to_vec()));
        }
        let mut made = Vec::new();
        let mut sources = Vec::new();
        while let Some((order, label, mut formats)) = waiting.pop() {
            let whole = self.plan(std::slice::from_ref(&order))?;
            let mut record = self.blank_record(order.clone(), label.clone())?;
            // The first order that has libraries makes the system's package for all.
            if whole.root().has_libraries() {
                record.system = std::mem::take(&mut system);
            }
            let builds = self.build_each(&record)?;
            let assembly = Assembly::new(&builds);
            made.extend(assembly.binaries(&self.engine, &formats, |_| true)?);
            if self.source_packages {
                for &format in formats.iter().filter(|format| format.is_for_system()) {
                    sources.push(assembly.source(&self.engine, &whole, format)?);
                }
            }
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
        let packages = publish(self.engine.store(), made, &sources.concat(), out)?;
        Ok(Packaged {
            packages,
            sources: sources.iter().map(|files| out.join(&files[0].0)).collect(),
        })
    }

    /// Refuses a system's package or source packages where there can be none.
    fn check_additions(&self, plan: &Plan<'_>, formats: &[Format]) -> Result<()> {
        if self.system && !formats.iter().any(|format| format.is_for_system()) {
            return Err(Error::bad_input("`--system` is for `deb` and `rpm`")
                .hint("with any other format, `rocsmith env` makes programs use a prefix"));
        }
        if self.system && !plan.nodes().iter().any(|node| node.is_requested && node.has_libraries())
        {
            return Err(Error::bad_input("`--system` needs a component with libraries for a GPU")
                .hint("add one, as in `--component rocblas`; packages of GEMM kernels need no such help"));
        }
        if self.source_packages && !formats.iter().any(|format| format.is_for_system()) {
            return Err(Error::bad_input("`--source-package` is for `deb` and `rpm`")
                .hint("add one of those to `--format`"));
        }
        let library = &plan.options.library;
        if self.source_packages
            && plan
                .nodes()
                .iter()
                .any(|node| [GEMM, HIPBLASLT].contains(&node.name()) && node.is_prebuilt(library))
        {
            return Err(Error::bad_input("AMD's kernels have no source package here")
                .hint("drop `--kernels distro` or `--source-package`"));
        }
        Ok(())
    }

    /// The package that `record` is of, made anew.
    pub(crate) fn remake(&self, record: &Record) -> Result<StoredPackage> {
        let mut builds = self.build_each(record)?;
        for build in &mut builds {
            build.record = Record { order: build.record.order.clone(), ..record.clone() };
        }
        let made = Assembly::new(&builds)
            .binaries(&self.engine, &[record.kind], |name| name == record.package)?
            .pop();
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
            toolchain: self.resolver.compiler().map(|compiler| compiler.identity.hex()),
            local_sources: Vec::new(),
            unshared: BTreeSet::new(),
            rocblas_package_version: None,
            system: Vec::new(),
            evidence: None,
            actions: Vec::new(),
        })
    }

    fn plan(&self, orders: &[Order]) -> Result<Plan<'a>> {
        let mut requests = Vec::new();
        let mut library = LibraryOptions::default();
        for order in orders {
            requests.push(order.request(self.resolver.catalog())?);
            library = order.library(self.logic.as_deref())?;
        }
        let options = BuildOptions { library, verify: self.verify, ..BuildOptions::default() };
        Plan::new(self.resolver, &requests, options)
    }

    /// Each target is resolved on its own, so that its package does not depend on the others.
    fn build_each(&self, record: &Record) -> Result<Vec<Build<'_>>> {
        let whole = self.plan(std::slice::from_ref(&record.order))?;
        whole.root().require_distinct_targets()?;
        let mut builds = Vec::new();
        for target in &record.order.targets {
            let mut record = record.clone();
            record.order.targets = vec![target.clone()];
            let plan = self.plan(std::slice::from_ref(&record.order))?;
            let resolved = &plan.root().resolved;
            let stack = resolved.manifest();
            let products = rocsmith_build::run(&self.engine, &plan)?;
            let logic = logic_snapshot(&self.engine, &plan.options.library)?;
            let enclosures = enclosures(self.engine.store(), &data_snapshot(&plan)?, &logic)?;
            record.evidence = products.last().map(|product| product.report.evidence());
            record.local_sources = plan.sources_read();
            record.local_sources.retain(|name| self.resolver.sources().contains_key(name));
            let gaps = self.gaps(stack, &products)?;
            record.rocblas_package_version =
                gaps.and(resolved.stack.rocblas_package_version()).map(str::to_owned);
            builds.push(Build {
                stack,
                store: self.engine.store(),
                record,
                products,
                gaps,
                enclosures,
            });
        }
        let unshared = unshared(&builds);
        for build in &mut builds {
            build.record.unshared.clone_from(&unshared);
        }
        Ok(builds)
    }

    /// Of the GEMM library among `products`, if there is one.
    fn gaps(&self, stack: &Stack, products: &[Product]) -> Result<Option<Gaps>> {
        let gemm = products.iter().find(|product| product.component == GEMM);
        let Some(Product { target: Some(target), files, .. }) = gemm else { return Ok(None) };
        Gaps::of(self.engine.store(), self.resolver.catalog(), stack, target, files)
    }
}

/// How the file names of each target's own package start. They are known before anything is built.
fn own_file_starts(
    order: &Order,
    label: &Label,
    formats: &[Format],
    version: &Version,
    targets: &[TargetId],
) -> Vec<String> {
    let base = label.name.clone().unwrap_or_else(|| order.default_name());
    let version = label.version.clone().unwrap_or_else(|| default_version(version, ROCSMITH));
    let mut starts = Vec::new();
    for target in targets {
        let name = name_for(&base, Some(target));
        starts.extend(formats.iter().map(|format| format.file_start(&name, &version, label)));
    }
    starts
}

/// The files that would go in the common package, and are not the same for every target.
fn unshared(builds: &[Build<'_>]) -> BTreeSet<String> {
    let trees =
        Vec::from_iter(builds.iter().filter_map(|build| Some(&build.products.last()?.files)));
    let common =
        trees.iter().flat_map(|tree| tree.iter()).filter(|(path, entry)| is_common(path, entry));
    let differing =
        common.filter(|(path, entry)| trees.iter().any(|tree| tree.get(path) != Some(entry)));
    differing.map(|(path, _)| path.to_owned()).collect()
}
