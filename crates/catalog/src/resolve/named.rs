//! `--with`: the components and versions that a request names.

use std::collections::BTreeMap;

use rocsmith_diagnostic::{Error, Result};

use super::ROCM;
use crate::catalog::Catalog;
use crate::component::Component;
use crate::suggest::{self, shown};
use crate::version::Prefix;

pub(super) fn component<'a>(
    catalog: &'a Catalog,
    name: &str,
    also: Option<&'a str>,
) -> Result<&'a Component> {
    catalog.components.get(&name.trim().to_ascii_lowercase()).ok_or_else(|| {
        let names: Vec<_> = catalog.components.keys().map(String::as_str).chain(also).collect();
        let error = Error::bad_input(suggest::unknown("component", name, names.iter().copied()));
        match suggest::nearest(name, names.iter().copied()).is_empty() {
            true => error.hint(format!("there are {}", names.join(", "))),
            false => error,
        }
    })
}

pub(super) fn versions<'a>(
    catalog: &'a Catalog,
    with: &[String],
) -> Result<BTreeMap<&'a str, Prefix>> {
    let mut named = BTreeMap::new();
    for text in with {
        let (name, prefix) = one(catalog, text).map_err(|error| {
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

fn one<'a>(catalog: &'a Catalog, text: &str) -> Result<(&'a str, Prefix)> {
    let (name, version) = (text.split_once('='))
        .ok_or_else(|| Error::bad_input("it has no `=`").hint("write it like `--with llvm=17`"))?;
    if name.trim().eq_ignore_ascii_case(ROCM) {
        return Ok((ROCM, Prefix::parse(version)?));
    }
    let (component, prefix) = (component(catalog, name, Some(ROCM))?, Prefix::parse(version)?);
    // Tensile and AMD's LLVM have versions of their own, but their tags are named after ROCm's.
    let is_tag = !component.follows_rocm && version.trim().to_ascii_lowercase().starts_with(ROCM);
    let own = component.releases.iter().rfind(|(release, _)| is_tag && release.covers(&prefix));
    Ok((&component.name, own.map_or(prefix, |(_, own)| own.clone())))
}
