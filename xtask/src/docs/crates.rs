//! The crates that rocsmith is built from, for the SBOM of each package.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use cargo_metadata::{DependencyKind, MetadataCommand};
use rocsmith_diagnostic::{Error, IoContext, Result};

const PLATFORMS: [&str; 2] = ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"];

/// A line for each: its name, version, SHA-256 and licence, between tabs, with `-` for none.
pub(super) fn list(root: &Path) -> Result<String> {
    let platforms = PLATFORMS.map(|platform| format!("--filter-platform={platform}"));
    let metadata = MetadataCommand::new().current_dir(root).other_options(platforms).exec();
    let metadata =
        metadata.map_err(|error| Error::failed("cannot list the crates").reason(error))?;
    let lock = fs::read_to_string(root.join("Cargo.lock")).at("read", "Cargo.lock")?;
    let checksum = |name: &str, version: &str| {
        let entry = lock.split_once(&format!("name = \"{name}\"\nversion = \"{version}\"\n"))?.1;
        entry.split("\n\n").next()?.split_once("checksum = \"")?.1.split('"').next()
    };
    let nodes = metadata.resolve.iter().flat_map(|resolve| &resolve.nodes);
    let program = metadata.packages.iter().filter(|package| package.name == "rocsmith");
    let mut waiting = Vec::from_iter(program.map(|package| &package.id));
    let mut lines = BTreeSet::new();
    while let Some(id) = waiting.pop() {
        let needs = nodes.clone().filter(|node| node.id == *id).flat_map(|node| &node.deps);
        for need in needs {
            if need.dep_kinds.iter().all(|info| info.kind == DependencyKind::Development) {
                continue;
            }
            let package = &metadata[&need.pkg];
            let name = &package.name;
            let version = package.version.to_string();
            // Old crates write a choice with a slash.
            let terms = package.license.as_deref().unwrap_or("-").split('/').map(str::trim);
            let license = Vec::from_iter(terms).join(" OR ");
            let sha256 = checksum(name, &version).unwrap_or("-");
            if lines.insert(format!("{name}\t{version}\t{sha256}\t{license}\n")) {
                waiting.push(&need.pkg);
            }
        }
    }
    Ok(lines.into_iter().collect())
}
