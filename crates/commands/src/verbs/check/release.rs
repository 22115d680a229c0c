//! What else a whole release of ROCm needs with the compiler of a set.

use rocsmith_catalog::{Answer, Catalog, Request, Resolution};
use rocsmith_diagnostic::Result;

/// It links with LLVM's libraries, so it is the part of ROCm that a new compiler breaks first. HIP
/// cannot run without it, but rocsmith builds nothing with it, so it is in no set unless named.
const COMGR: &str = "comgr";

/// The answer for comgr with the versions of `set`, if `request` names a whole release.
pub(super) fn comgr(
    catalog: &Catalog,
    request: &Request,
    set: &Resolution,
) -> Result<Option<Answer>> {
    let is_release = |pair: &&String| pair.trim().to_ascii_lowercase().starts_with("rocm=");
    let Some(release) = request.with.iter().find(is_release) else { return Ok(None) };
    if set.versions.contains_key(COMGR) || catalog.outline(COMGR).is_err() {
        return Ok(None);
    }
    let mut with = vec![release.clone()];
    with.extend(set.versions.iter().map(|(name, version)| format!("{name}={version}")));
    let request =
        Request { component: Some(COMGR.to_owned()), with, no_patches: false, ..request.clone() };
    catalog.resolve(&request).map(Some)
}

/// A note, unless comgr works as it is.
pub(super) fn describe(comgr: &Answer) -> String {
    let lines = match comgr {
        Answer::Compatible(set) => Vec::from_iter(
            set.patches.iter().filter(|patch| patch.component == COMGR).map(|patch| {
                let place = patch.elsewhere.as_ref().map(|place| format!("; see {place}"));
                format!("it needs the patch {}{}", patch.id, place.unwrap_or_default())
            }),
        ),
        Answer::Conflict(conflict) => conflict.reasons.clone(),
    };
    if lines.is_empty() {
        return String::new();
    }
    format!("note: the release also has {COMGR}, which HIP needs\n  {}\n", lines.join("\n  "))
}
