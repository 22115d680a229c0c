//! The second stage: which components are built, in which order, and for which folders. Nothing here
//! does I/O.

pub(crate) mod downloads;
mod node;

use std::collections::BTreeSet;
use std::path::PathBuf;

use rocsmith_catalog::{Host, Recipe, Request, TargetId};
use rocsmith_diagnostic::{Error, Result};

pub use self::node::Node;
pub(crate) use self::node::{Builder, Coverage};
use crate::hipblaslt::hipblaslt_request;
use crate::locked::{DEVICE_LIBS, GEMM, HIPBLASLT};
use crate::options::{BuildOptions, LibraryOptions};
use crate::resolved::Resolved;
use crate::resolver::Resolver;

/// All that a request builds.
pub struct Plan<'a> {
    /// Each after those that it depends on. There is at least one.
    nodes: Vec<Node<'a>>,
    /// How they are built and verified.
    pub options: BuildOptions,
}

/// The nodes whose files go into one folder.
pub(crate) struct Destination<'a> {
    pub folder: PathBuf,
    /// `None` for a program for the host, which has a folder to itself.
    pub target: Option<&'a TargetId>,
    /// Each after those that it depends on.
    pub nodes: Vec<&'a Node<'a>>,
}

impl<'a> Plan<'a> {
    /// Plans `requests`, which differ only in their components, and all that those depend on.
    pub fn new(
        resolver: &'a Resolver<'a>,
        requests: &[Request],
        options: BuildOptions,
    ) -> Result<Self> {
        let nodes = match requests {
            [] => return Err(Error::bad_input("no component is named")),
            [first, _, ..] if first.stack.is_none() => nodes_on_one_stack(resolver, requests)?,
            _ => nodes_of(resolver, requests)?,
        };
        Ok(Self { nodes, options })
    }

    /// Plans only the GEMM library of a set, whichever component that was resolved for.
    pub fn of_library(resolved: &Resolved<'a>, library: LibraryOptions) -> Self {
        let node = Node { is_requested: true, ..Node::new(resolved.clone(), Builder::Gemm) };
        Self { nodes: vec![node], options: BuildOptions { library, ..BuildOptions::default() } }
    }

    /// Plans only hipBLASLt's kernels, for a set that [`hipblaslt_request`] asked for.
    pub fn of_hipblaslt(resolved: &Resolved<'a>, library: LibraryOptions) -> Self {
        let mut plan = Self::of_library(resolved, library);
        plan.nodes[0].builder = Builder::Hipblaslt;
        plan
    }

    /// Each after those that it depends on.
    pub fn nodes(&self) -> &[Node<'a>] {
        &self.nodes
    }

    /// The last node. If one component was asked for, it is that.
    pub fn root(&self) -> &Node<'a> {
        self.nodes.last().expect("a plan has a node")
    }

    /// The GPUs that it builds for.
    pub fn targets(&self) -> &[TargetId] {
        self.root().resolved.targets()
    }

    /// Takes the files that are locked for `host`. They can be fetched, though not run.
    pub fn set_host(&mut self, host: Host) -> Result<()> {
        for node in &mut self.nodes {
            node.resolved.set_host(host)?;
        }
        Ok(())
    }

    /// Refuses what cannot be made on any machine.
    pub fn check(&self) -> Result<()> {
        for node in &self.nodes {
            node.check(&self.options.library)?;
        }
        Ok(())
    }

    /// Whether the same components could be built on the same stack for `target`. This is far
    /// cheaper than making a plan for it, which reads the locks again.
    pub fn could_build_for(&self, target: &TargetId) -> bool {
        self.nodes.iter().all(|node| node.could_build_for(target))
    }

    /// The components whose sources it may read.
    pub fn sources_read(&self) -> Vec<String> {
        let mut names = BTreeSet::from([DEVICE_LIBS]);
        names.extend(self.nodes.iter().filter_map(Node::source_component));
        names.into_iter().map(str::to_owned).collect()
    }

    /// Refuses a local source that it would not read.
    pub fn require_sources_used(&self) -> Result<()> {
        let read = self.sources_read();
        match self.root().resolved.local_sources.keys().find(|name| !read.contains(name)) {
            Some(name) => Err(Error::bad_input(format!("this build reads no source of `{name}`"))
                .hint(format!("`--source` can name {}", read.join(", ")))),
            None => Ok(()),
        }
    }

    /// A folder for each target, and one for each program for the host.
    pub(crate) fn destinations(&self) -> Vec<Destination<'_>> {
        let (for_gpus, for_host): (Vec<_>, Vec<_>) =
            self.nodes.iter().partition(|node| node.is_per_target());
        let mut destinations = Vec::new();
        if !for_gpus.is_empty() {
            for target in self.targets() {
                let folder = self.options.out.join(target.folder_name());
                destinations.push(Destination {
                    folder,
                    target: Some(target),
                    nodes: for_gpus.clone(),
                });
            }
        }
        for node in for_host {
            let folder = self.options.out.join(node.name());
            destinations.push(Destination { folder, target: None, nodes: vec![node] });
        }
        destinations
    }
}

/// The components of one prefix share a HIP runtime, so this takes the first stack that has them all.
fn nodes_on_one_stack<'a>(
    resolver: &'a Resolver<'a>,
    requests: &[Request],
) -> Result<Vec<Node<'a>>> {
    // A component that cannot be built alone has an error of its own.
    let mut usual_stacks = Vec::new();
    for request in requests {
        let nodes = nodes_of(resolver, std::slice::from_ref(request))?;
        if let Some(node) = nodes.last() {
            usual_stacks.push(format!(
                "{} is built on {}",
                node.name(),
                node.resolved.manifest().name
            ));
        }
    }
    for stack in resolver.catalog().stacks() {
        let on_stack =
            |request: &Request| Request { stack: Some(stack.name.clone()), ..request.clone() };
        if let Ok(nodes) = nodes_of(resolver, &Vec::from_iter(requests.iter().map(on_stack))) {
            return Ok(nodes);
        }
    }
    Err(Error::failed("no one stack can build all of these components")
        .reason(usual_stacks.join("\n"))
        .hint("build each in a command of its own, with an `--out` of its own"))
}

fn nodes_of<'a>(resolver: &'a Resolver<'a>, requests: &[Request]) -> Result<Vec<Node<'a>>> {
    let mut nodes = Vec::new();
    for request in requests {
        let (resolved, builder) = match resolver.recipe(request)? {
            Some(recipe) => {
                let resolved = resolver.resolve(&recipe.complete(resolver.catalog(), request)?)?;
                (resolved, Builder::Recipe(Box::new(recipe)))
            }
            None if request.is_for(HIPBLASLT) => {
                let request = hipblaslt_request(resolver.catalog(), request)?;
                (resolver.resolve(&request)?, Builder::Hipblaslt)
            }
            None => (resolver.resolve(request)?, Builder::Gemm),
        };
        let name = match builder {
            Builder::Gemm => {
                require_gemm(&resolved)?;
                if !has_node(&nodes, GEMM) {
                    nodes.push(Node::new(resolved, Builder::Gemm));
                }
                GEMM.to_owned()
            }
            Builder::Hipblaslt => {
                if !has_node(&nodes, HIPBLASLT) {
                    nodes.push(Node::new(resolved, Builder::Hipblaslt));
                }
                HIPBLASLT.to_owned()
            }
            Builder::Recipe(recipe) => {
                let name = recipe.component.clone();
                if !has_node(&nodes, &name) {
                    add_recipe(&resolved, &recipe, &mut Vec::new(), &mut nodes)?;
                }
                name
            }
        };
        for node in &mut nodes {
            node.is_requested |= node.name() == name;
        }
    }
    Ok(nodes)
}

fn has_node(nodes: &[Node<'_>], name: &str) -> bool {
    nodes.iter().any(|node| node.name() == name)
}

/// Fails unless the component is `gemm`.
fn require_gemm(resolved: &Resolved<'_>) -> Result<()> {
    let component = &resolved.resolution.component;
    if component == GEMM {
        return Ok(());
    }
    let names = resolved.data.recipe_names().join(", ");
    Err(Error::failed(format!("there is no recipe for {component}"))
        .hint(format!("`gemm`, the default, can be built, and so can {HIPBLASLT}, {names}")))
}

/// Adds what `recipe` depends on, and then `recipe`, each resolved on the stack of `requested`.
/// `above` has the components that led here.
fn add_recipe<'a>(
    requested: &Resolved<'a>,
    recipe: &Recipe,
    above: &mut Vec<String>,
    nodes: &mut Vec<Node<'a>>,
) -> Result<()> {
    let recipe = recipe.on(requested.manifest());
    let component = &recipe.component;
    let mut below = BTreeSet::new();
    above.push(component.clone());
    for name in &recipe.depends {
        if above.contains(name) {
            return Err(Error::bad_input(format!("{name} depends on itself"))
                .reason(format!("{} -> {name}", above.join(" -> ")))
                .hint(format!("take it out of `depends` in recipes/{component}.toml")));
        }
        if !has_node(nodes, name) {
            add_dependency(requested, name, above, nodes).map_err(|error| {
                error.context(format!("cannot build {name}, which {component} depends on"))
            })?;
        }
        if let Some(node) = nodes.iter().find(|node| node.name() == name) {
            below.extend(node.below.iter().cloned());
        }
        below.insert(name.clone());
    }
    above.pop();
    recipe.check_stack(requested.manifest())?;
    let resolved = requested.for_component(component, &recipe.need)?;
    recipe.check_patches_allowed(&requested.request)?;
    nodes.push(Node { below, ..Node::new(resolved, Builder::Recipe(Box::new(recipe.clone()))) });
    Ok(())
}

fn add_dependency<'a>(
    requested: &Resolved<'a>,
    name: &str,
    above: &mut Vec<String>,
    nodes: &mut Vec<Node<'a>>,
) -> Result<()> {
    match requested.data.recipe(requested.catalog, name)? {
        Some(recipe) if recipe.per_target => add_recipe(requested, &recipe, above, nodes),
        Some(_) => Err(Error::bad_input("its recipe is not `per-target`")),
        None if name == GEMM => {
            nodes.push(Node::new(requested.for_component(GEMM, &[])?, Builder::Gemm));
            Ok(())
        }
        None => Err(Error::bad_input("it has no recipe")
            .hint("what the distro has built comes from the recipe's `layer`, not from `depends`")),
    }
}

#[cfg(test)]
mod tests;
