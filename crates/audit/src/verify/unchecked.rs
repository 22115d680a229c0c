//! Findings about the parts of an install that could not be checked, which belong to no one GPU.

use rocsmith_catalog::Waiver;

use super::{Finding, Library, kinds};
use crate::Install;

/// One for each folder that could not be searched, and for each GPU that the manifests lack.
pub(super) fn findings(
    install: &Install,
    libraries: &[Library],
    waivers: &[Waiver],
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (folder, reason) in &install.unread_folders {
        let message = format!("the folder cannot be searched: {reason}");
        let found = rocsmith_kernel_check::Finding::new(kinds::UNREADABLE_FOLDER, folder, message);
        findings.push(Finding::about(found, "", "", &install.name, waivers));
    }
    for library in libraries {
        for gpu in &library.unknown_gpus {
            let message = format!("it is for {gpu} too, and the manifests have no such GPU");
            let found =
                rocsmith_kernel_check::Finding::new(kinds::UNKNOWN_GPU, &library.path, message);
            findings.push(Finding::about(found, gpu, "", &library.path, waivers));
        }
    }
    findings
}
