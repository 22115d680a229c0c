//! An audit, for the terminal.

use std::collections::BTreeSet;

use rocsmith_audit::{Audit, Finding, Gpu, HipblasltLibrary, Library, Runtime, by_kind};
use rocsmith_build::USE_HIPBLASLT;
use rocsmith_catalog::Waiver;
use rocsmith_gemm::Assessment;

use super::coverage;
use crate::output::listed;

/// So many findings of one kind are shown for a GPU. JSON has them all.
const SHOWN: usize = 5;

pub(super) fn render(audit: &Audit) -> String {
    let rocblas = audit.libraries.iter().map(render_library);
    let mut text =
        Vec::from_iter(rocblas.chain(audit.hipblaslt.iter().map(render_hipblaslt))).join("\n");
    if !audit.other_libraries.is_empty() {
        text += "Other libraries, whose kernels are not checked or run:\n";
        for library in audit.other_libraries.iter().filter(|library| library.unreadable.is_none()) {
            text += &format!(
                "  {} has device code for {}\n",
                library.path,
                listed(&library.device_code)
            );
        }
        text += &render_findings(&audit.other_findings);
    }
    if !audit.unchecked.is_empty() {
        text += "Not checked:\n";
        text += &render_findings(&audit.unchecked);
    }
    for folder in &audit.device_libraries {
        text += &format!("Device libraries: {folder}\n");
    }
    for Waiver { id, reason, .. } in audit.unused_waivers() {
        text += &format!("warning: a waiver of `{id}` matches no finding: {reason}\n");
    }
    text
}

fn render_library(library: &Library) -> String {
    let Library { path, loader, grounds, .. } = library;
    let mut text = format!("{path}\n  release    rocBLAS {loader}, going by {grounds}\n");
    if let Some(layout) = library.layout {
        text += &format!("  layout     {layout}\n");
    }
    if let Some(name) = &library.host_library {
        let targets = listed(&library.device_code);
        text += &format!("  host       {name} has device code for {targets}\n");
    }
    text += &render_conditions(library.runtime.as_ref(), &library.skipped);
    let rows = library.gpus.iter().map(|gpu| (gpu.target.to_string(), &gpu.coverage));
    text += &format!("\n{}\n", coverage::table(&Vec::from_iter(rows)));
    text.extend(library.gpus.iter().map(render_gpu));
    text
}

fn render_hipblaslt(library: &HipblasltLibrary) -> String {
    let mut text = format!("{}\n  library    hipBLASLt\n", library.path);
    text.extend(library.host_library.iter().map(|name| format!("  host       {name}\n")));
    text += &render_conditions(library.runtime.as_ref(), &library.skipped);
    text.extend(library.gpus.iter().map(render_gpu));
    text
}

/// The runtime that a folder was held to, and the checks that were not made.
fn render_conditions(runtime: Option<&Runtime>, skipped: &BTreeSet<String>) -> String {
    let mut text = String::new();
    if let Some(Runtime { version, grounds }) = runtime {
        text +=
            &format!("  runtime    HIP {}.{}, going by {grounds}\n", version.major, version.minor);
    }
    text.extend(skipped.iter().map(|what| format!("  skipped    {what}\n")));
    text
}

fn render_gpu(gpu: &Gpu) -> String {
    let verdict = match (gpu.open_findings().count(), gpu.findings.len()) {
        (0, 0) => "sound",
        (0, waived) => &format!("passes, with {waived} waived"),
        (1, _) => "1 fault",
        (count, _) => &format!("{count} faults"),
    };
    let mut text = format!("{}: {verdict}\n", gpu.target);
    let served = gpu.coverage.0.values().flatten();
    if served.clone().next().is_some() {
        text += &format!("  tuning     {}\n", Assessment::summarise(served));
    }
    if let Some(verification) = &gpu.verification {
        text += &verification.to_string();
    }
    if gpu.uses_hipblaslt {
        text += &format!(
            "  warning    this librocblas sends GEMM to hipBLASLt. Set \
             {USE_HIPBLASLT}=0 to use these kernels for every call.\n"
        );
    }
    text + &render_findings(&gpu.findings)
}

fn render_findings(all: &[Finding]) -> String {
    let mut text = String::new();
    for ((waived, id), findings) in by_kind(all) {
        if let Some(reason) = waived {
            text += &format!("  waived     {} [{id}]: {reason}\n", findings.len());
            continue;
        }
        for finding in findings.iter().take(SHOWN) {
            text += &format!("  fault      {}\n", finding.found);
        }
        if let more @ 1.. = findings.len().saturating_sub(SHOWN) {
            text += &format!("             and {more} more, which `--json` lists\n");
        }
        let Finding { consequence, remedy, .. } = findings[0];
        text += &format!("    so       {consequence}\n    remedy   {remedy}\n");
    }
    text
}
