//! The crates that rocsmith is built from, for the SBOM of each package.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use cargo_metadata::{DependencyKind, MetadataCommand};
use rocsmith_diagnostic::{Error, IoContext, Result};

const PLATFORMS: [&str; 2] = ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"];

/// A line for each: its name, version, SHA-256 and licence, between tabs, with `-` for none.
pub(super) fn list(root: &Path) -> Result<String> {
    let platforms = PLATFORMS.map(|it| format!("--filter-platform={it}"));
    let metadata = MetadataCommand::new().current_dir(root).other_options(platforms).exec();
    let metadata =
        metadata.map_err(|error| Error::failed("cannot list the crates").reason(error))?;
    let lock = fs::read_to_string(root.join("Cargo.lock")).at("read", "Cargo.lock")?;
    let checksum = |name: &str, version: &str| {
        let entry = lock.split_once(&format!("name = \"{name}\"\nversion = \"{version}\"\n"))?.1;
        entry.split("\n\n").next()?.split_once("checksum = \"")?.1.split('"').next()
    };
    let nodes = metadata.resolve.iter().flat_map(|it| &it.nodes);
    let program = metadata.packages.iter().filter(|it| it.name == "rocsmith");
    let (mut waiting, mut lines) = (Vec::from_iter(program.map(|it| &it.id)), BTreeSet::new());
    while let Some(id) = waiting.pop() {
        let needs = nodes.clone().filter(|it| it.id == *id).flat_map(|it| &it.deps);
        for need in
            needs.filter(|it| it.dep_kinds.iter().any(|it| it.kind != DependencyKind::Development))
        {
            let package = &metadata[&need.pkg];
            let (name, version) = (&package.name, package.version.to_string());
            // Old crates write a choice with a slash.
            let terms = package.license.as_deref().unwrap_or("-").split('/').map(str::trim);
            let (sha256, license) =
                (checksum(name, &version).unwrap_or("-"), Vec::from_iter(terms).join(" OR "));
            if lines.insert(format!("{name}\t{version}\t{sha256}\t{license}\n")) {
                waiting.push(&need.pkg);
            }
        }
    }
    Ok(lines.into_iter().collect())
}
