//! A request, and the components and versions that it names with `--with`.

use std::collections::BTreeMap;

use rocsmith_diagnostic::{Error, Result};

use crate::catalog::Catalog;
use crate::component::{Component, ROCM};
use crate::suggest::{self, shown};
use crate::target::TargetId;
use crate::version::Prefix;

pub(super) const DEFAULT_COMPONENT: &str = "gemm";

/// What `check` or `build` asks.
#[derive(Debug, Clone)]
pub struct Request {
    /// The targets, all of which one set must serve.
    pub targets: Vec<TargetId>,
    /// `--component`: what is to be built. `None` is `gemm`, unless `with` names one that leads.
    pub component: Option<String>,
    /// `--stack`. `None` is the first stack that supplies the component.
    pub stack: Option<String>,
    /// Each `--with COMPONENT=VERSION`, as written.
    pub with: Vec<String>,
    /// Each `--need FEATURE`, as written.
    pub need: Vec<String>,
    /// `--no-patches`.
    pub no_patches: bool,
    /// Holds the components that `with` does not name at the stack's versions. Otherwise any
    /// `with` frees them all.
    pub keep_stack: bool,
}

impl Request {
    /// Whether it names `component`, in any letter case.
    pub fn is_for(&self, component: &str) -> bool {
        self.component.as_ref().is_some_and(|name| name.trim().eq_ignore_ascii_case(component))
    }

    /// Asks for the GEMM library from the preferred stack, with patches allowed.
    pub fn new(targets: Vec<TargetId>) -> Self {
        Self {
            targets,
            component: None,
            stack: None,
            with: Vec::new(),
            need: Vec::new(),
            no_patches: false,
            keep_stack: false,
        }
    }

    /// The command that asks the same of `verb`.
    pub fn command(&self, verb: &str) -> String {
        let targets = Vec::from_iter(self.targets.iter().map(TargetId::to_string));
        let mut command = format!("rocsmith {verb} --target {}", targets.join(","));
        let component = self.component.iter().filter(|name| *name != DEFAULT_COMPONENT);
        command.extend(component.map(|name| format!(" --component {name}")));
        command.extend(self.stack.iter().map(|name| format!(" --stack {name}")));
        command.extend(self.with.iter().map(|pair| format!(" --with {}", pair.trim())));
        command + if self.no_patches { " --no-patches" } else { "" }
    }
}

/// The component called `name`. `also` is one more name for the error to suggest.
pub(super) fn find_component<'a>(
    catalog: &'a Catalog,
    name: &str,
    also: Option<&'a str>,
) -> Result<&'a Component> {
    catalog.components.get(&name.trim().to_ascii_lowercase()).ok_or_else(|| {
        let mut names: Vec<_> = catalog.components.keys().map(String::as_str).chain(also).collect();
        if also.is_none() {
            names.extend(catalog.groups().into_keys());
        }
        let error = Error::bad_input(suggest::unknown("component", name, names.iter().copied()));
        if suggest::nearest(name, names.iter().copied()).is_empty() {
            error.hint(format!("there are {}", names.join(", ")))
        } else {
            error
        }
    })
}

/// The version that `--with` names for each component, or for `rocm`.
pub(super) fn named_versions<'a>(
    catalog: &'a Catalog,
    with: &[String],
) -> Result<BTreeMap<&'a str, Prefix>> {
    let mut named = BTreeMap::new();
    for text in with {
        let (name, prefix) = parse_with(catalog, text).map_err(|error| {
            error.context(format!("cannot understand `--with {}`", shown(text)))
        })?;
        if let Some(other) = named.insert(name, prefix.clone()).filter(|other| *other != prefix) {
            return Err(Error::bad_input(format!(
                "`--with` names both {name} {other} and {name} {prefix}"
            ))
            .hint("a set has one version of each component: check them one at a time"));
        }
    }
    Ok(named)
}

/// What stands before the `=` in `COMPONENT=VERSION`, in lower case.
pub(crate) fn named_component(pair: &str) -> String {
    pair.split('=').next().unwrap_or(pair).trim().to_ascii_lowercase()
}

fn parse_with<'a>(catalog: &'a Catalog, text: &str) -> Result<(&'a str, Prefix)> {
    let (name, version) = (text.split_once('='))
        .ok_or_else(|| Error::bad_input("it has no `=`").hint("write it like `--with llvm=17`"))?;
    if name.trim().eq_ignore_ascii_case(ROCM) {
        return Ok((ROCM, Prefix::parse(version)?));
    }
    let component = find_component(catalog, name, Some(ROCM))?;
    let prefix = Prefix::parse(version)?;
    // Tensile and AMD's LLVM have versions of their own, but their tags are named after ROCm's.
    let is_tag = !component.follows_rocm && version.trim().to_ascii_lowercase().starts_with(ROCM);
    let own = component.releases.iter().rfind(|(release, _)| is_tag && release.covers(&prefix));
    Ok((&component.name, own.map_or(prefix, |(_, own)| own.clone())))
}
