//! What a source package needs so that a plan builds on a distro's builder, with no network.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_catalog::Origin;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Engine, Pinned, Tree};

use crate::data::Data;
use crate::plan::{Builder, Node, Plan};
use crate::snapshot::data_snapshot;
use crate::source::Sources;

/// Every Debian system has the first four, and a builder's own sandbox stands in for the others.
const NOT_DECLARED: [&str; 6] = ["coreutils", "dash", "grep", "sed", "bubblewrap", "proot"];

/// One component's source, before it is patched, in a form that `--source` takes.
#[derive(Debug)]
pub enum ShippedSource {
    /// Upstream's own tarball, which is in the store.
    Tarball(Pinned),
    /// Its files.
    Files(Tree),
    /// It is taken from Debian's binary packages.
    Packages {
        /// Those packages.
        names: Vec<String>,
        /// What is read of them.
        files: Tree,
    },
}

/// The source of each component that `plan` reads one of.
pub fn shipped_sources(
    engine: &Engine,
    plan: &Plan<'_>,
) -> Result<BTreeMap<String, ShippedSource>> {
    let library = &plan.options.library;
    let mut all = BTreeMap::new();
    for node in plan.nodes() {
        let is_local = node.resolved.local_sources.contains_key(node.name());
        for &component in node.stack_sources(library) {
            all.insert(component.to_owned(), stack_source(engine, node, component)?);
        }
        let Builder::Recipe(recipe) = &node.builder else { continue };
        let source = match &recipe.origin {
            Origin::Recipe if !is_local => continue,
            Origin::Stack => stack_source(engine, node, &recipe.component)?,
            origin => {
                let source = Sources::new(engine, &node.resolved).unpatched_source(recipe)?;
                let mut files = Tree::new();
                files.merge(&recipe.subfolder, &source)?;
                match origin {
                    Origin::Packages(names) if !is_local => {
                        ShippedSource::Packages { names: names.clone(), files }
                    }
                    _ => ShippedSource::Files(files),
                }
            }
        };
        all.insert(recipe.component.clone(), source);
    }
    Ok(all)
}

/// The data that `plan` reads, with the sources of what verifies it.
pub fn buildable_snapshot(plan: &Plan<'_>) -> Result<Data> {
    let mut data = data_snapshot(plan)?;
    for node in plan.nodes() {
        let whole = node.resolved.data.files.iter();
        let verifying = whole.filter(|(path, _)| path.starts_with(node.verifier_folder()));
        data.files.extend(verifying.map(|(path, bytes)| (path.clone(), bytes.clone())));
    }
    Ok(data)
}

fn stack_source(engine: &Engine, node: &Node<'_>, component: &str) -> Result<ShippedSource> {
    if let Some(files) = Sources::new(engine, &node.resolved).local_source(component, &[], &[])? {
        return Ok(ShippedSource::Files(files));
    }
    let mut tarballs = node.resolved.tarballs(component)?.into_iter();
    let upstream = tarballs.find(|tarball| tarball.name().contains(".orig.tar."));
    let upstream = upstream
        .ok_or_else(|| Error::failed(format!("the stack has no `orig` tarball of {component}")))?;
    engine.fetch(std::slice::from_ref(&upstream))?;
    Ok(ShippedSource::Tarball(upstream))
}

/// The Debian packages that a builder must install for `plan`.
pub fn build_dependencies(plan: &Plan<'_>) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for node in plan.nodes() {
        let mut requested = node.source_packages(&plan.options.library)?;
        for layer in node.resolved.manifest().layer_chain(node.layer())? {
            requested.extend(layer.packages.iter().filter_map(|name| name.split('/').next()));
        }
        requested.retain(|name| !NOT_DECLARED.contains(name));
        names.extend(requested.into_iter().map(str::to_owned));
    }
    Ok(names)
}
