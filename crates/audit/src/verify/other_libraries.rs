//! The findings for ROCm's shared libraries other than rocBLAS.

use rocsmith_catalog::{Catalog, TargetId, Waiver};

use super::finding::Finding;
use super::kinds;
use crate::install::OtherLibrary;
use crate::text::listed;

/// One for each library that cannot be read, and for each of `gpus` that it has no code for. An
/// install may have one copy of a library for each GPU, and then only one must serve it.
pub(crate) fn other_findings(
    catalog: &Catalog,
    libraries: &[OtherLibrary],
    gpus: &[TargetId],
    waivers: &[Waiver],
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for library in libraries {
        let mut report = |id, target: &str, build: &str, message| {
            let found = rocsmith_kernel_check::Finding::new(id, &library.name, message);
            findings.push(Finding::new(found, target, build, &library.path, waivers));
        };
        if let Some(why) = &library.unreadable {
            report(kinds::UNREADABLE_HOST, "", "", why.clone());
            continue;
        }
        for gpu in gpus {
            let mut copies = libraries.iter().filter(|other| other.name == library.name);
            if !copies.any(|copy| copy.serves(catalog, gpu)) {
                let has = listed(library.device_code.iter().map(String::as_str));
                let message = format!("it has no device code for {gpu}, only for {has}");
                let build = build_command(&library.component(), &gpu.processor().name);
                report(kinds::MISSING_DEVICE_CODE, &gpu.to_string(), &build, message);
            }
        }
    }
    findings
}

/// The command that builds `component` for `processor`, if it has a recipe.
pub(crate) fn build_command(component: &str, processor: &str) -> String {
    format!("rocsmith build --target {processor} --component {component}")
}
