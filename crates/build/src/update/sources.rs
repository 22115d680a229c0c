//! Chooses the version of each source package to lock.

use std::collections::BTreeMap;

use rocsmith_catalog::{IndexDates, Lock, NewVersion, Source, Stack, Version, upstream_version};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Engine;
use rocsmith_toolchain::{SourcePackage, Trust};

use super::{UpdateRequest, locked};

/// The source package of each component whose source is to be refreshed.
pub(super) type Chosen = BTreeMap<String, SourcePackage>;

/// `new_versions` has those of the binary packages, and gains those of the sources.
pub(super) fn choose(
    engine: &Engine,
    trust: &Trust,
    request: &UpdateRequest<'_>,
    lock: &Lock,
    new_versions: &mut Vec<NewVersion>,
) -> Result<Chosen> {
    let stack = request.stack;
    let of_binaries = new_versions.clone();
    let moved_to = |component: &str| {
        of_binaries.iter().find(|new| new.component == component).map(|new| &new.to)
    };
    // Each index is read once, for all the components whose source is in it.
    let mut by_suites = BTreeMap::<&[String], Vec<(&str, &Source)>>::new();
    for (component, supply) in &stack.components {
        let Some(source) = &supply.source else { continue };
        let is_stale = lock.source(stack, component).is_err() || moved_to(component).is_some();
        if request.layers.is_empty() || is_stale {
            let suites = source.suite.as_ref().map_or(&stack.suites[..], std::slice::from_ref);
            by_suites.entry(suites).or_default().push((component, source));
        }
    }

    let mut chosen = Chosen::new();
    for (suites, sources) in by_suites {
        let names = Vec::from_iter(sources.iter().map(|(_, source)| &*source.package));
        let offers = rocsmith_toolchain::source_packages(engine, trust, suites, &names)?;
        for (component, source) in sources {
            // A source of the binary package's version stays in step with that package.
            let supply = &stack.components[component];
            let is_tied = source.version == supply.version
                && supply.package.as_ref().is_some_and(|name| lock.has_package(request.host, name));
            let tied_to = is_tied.then(|| moved_to(component).unwrap_or(&supply.version));
            let offer = best_offer(&offers, source, tied_to).ok_or_else(|| {
                let suites = suites.join(" or ");
                Error::failed(format!(
                    "there is no source package `{}` in {suites}",
                    source.package
                ))
            })?;
            let to = upstream_version(&offer.version)?;
            if to > source.version {
                let component = component.to_owned();
                let from = source.version.clone();
                new_versions.push(NewVersion { component, is_source: true, from, to });
            }
            chosen.insert(component.to_owned(), offer.clone());
        }
    }
    Ok(chosen)
}

/// The offer of the version that the source is `tied_to`, or else the suite's current one, or else
/// that of the manifest's version. `offers` has the newest first.
fn best_offer<'a>(
    offers: &'a [SourcePackage],
    source: &Source,
    tied_to: Option<&Version>,
) -> Option<&'a SourcePackage> {
    let offers = || offers.iter().filter(|offer| offer.name == source.package);
    let version = |offer: &SourcePackage| upstream_version(&offer.version).ok();
    let of_version =
        |wanted: &Version| offers().find(|offer| version(offer).as_ref() == Some(wanted));
    let current = offers().find(|offer| offer.is_current);
    let newer = current.filter(|offer| version(offer).is_some_and(|found| found > source.version));
    // The last resort is refused when it is locked, with a message that names its version.
    tied_to
        .and_then(of_version)
        .or(newer)
        .or_else(|| of_version(&source.version))
        .or(offers().next())
}

/// Puts the chosen sources into `lock`, and drops those that `stack` no longer has.
pub(super) fn pin(lock: &mut Lock, stack: &Stack, chosen: &Chosen) -> Result<()> {
    for (component, source) in chosen {
        let files = source.files.iter().map(locked).collect::<Result<Vec<_>>>()?;
        let dates = IndexDates::from([(source.suite.clone(), source.index_date)]);
        lock.update_source(stack, component, &source.version, &files, dates)?;
    }
    lock.drop_unused_sources(stack);
    Ok(())
}
