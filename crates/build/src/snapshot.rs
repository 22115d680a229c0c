//! The part of the data that one build reads, for a package to carry.

use std::collections::BTreeSet;

use rocsmith_catalog::{Files, Lock, Overlay};
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Digest, Engine, Tree, redact};

use crate::data::{Data, is_stray};
use crate::folder::store_files;
use crate::gemm::logic_files::users_logic;
use crate::locked::{HIP, LockedStack, TOOLCHAIN};
use crate::options::LibraryOptions;
use crate::plan::{Node, Plan};
use crate::toolchain::SANDBOX;

/// The data from which `plan` builds to the same bytes.
///
/// It has no path of this machine and no credentials, and none of the recipes, patches and layers
/// that the build does without.
pub fn data_snapshot(plan: &Plan<'_>) -> Result<Data> {
    let pick = |files: &Files| -> Files {
        let read = files.iter().filter(|(path, _)| is_read(plan, path));
        read.map(|(path, bytes)| (path.clone(), without_credentials(path, bytes))).collect()
    };
    let whole = plan.root().resolved.data;
    let mut data = Data::new(pick(&whole.files));
    for overlay in &whole.overlays {
        // `data.files` has the overlays' recipes already.
        let mut files = pick(&overlay.files);
        files.retain(|path, _| !path.starts_with(Data::RECIPES));
        if !files.is_empty() {
            let name = format!("overlay-{}", data.overlays.len() + 1);
            data.overlays.push(Overlay::new(name, files));
        }
    }
    let layers = layers_used(plan)?;
    for Node { resolved, .. } in plan.nodes() {
        for LockedStack { manifest, lock, host } in
            resolved.other_stacks.values().chain([&resolved.stack])
        {
            let kept =
                Vec::from_iter(layers.iter().flat_map(|top| manifest.layer_chain(top)).flatten());
            let lock = lock.narrowed(*host, |name| kept.iter().any(|layer| layer.name == name));
            data.files.insert(Lock::path(manifest), lock.to_string().into_bytes());
        }
    }
    data.detached = true;
    Ok(data)
}

/// A digest that changes with any data that can change how `plan` ends.
pub fn plan_fingerprint(plan: &Plan<'_>) -> Result<Digest> {
    let mut named = BTreeSet::new();
    for node in plan.nodes() {
        let resolved = &node.resolved;
        for component in resolved.resolution.versions.keys() {
            named.insert(format!("manifests/components/{component}.toml"));
        }
        for stack in resolved.other_stacks.values().chain([&resolved.stack]) {
            named.insert(format!("manifests/stacks/{}.toml", stack.manifest.name));
        }
        let mut patches =
            Vec::from_iter(resolved.resolution.patches.iter().map(|patch| patch.id.clone()));
        patches.extend(node.patches(&plan.options.library));
        named.extend(patches.iter().map(|id| format!("patches/{id}.patch")));
    }
    let only_if_named = [
        "manifests/components/",
        "manifests/stacks/",
        "manifests/distros.toml",
        "manifests/probes/",
        "manifests/suites/",
        "patches/",
    ];
    let matters = |path: &str| {
        named.contains(path) || !only_if_named.iter().any(|folder| path.starts_with(folder))
    };
    let data = data_snapshot(plan)?;
    let overlaid = data.overlays.iter().flat_map(|overlay| &overlay.files);
    let building = data.files.iter().chain(overlaid).filter(|(path, _)| matters(path));
    // These only verify, so no package carries them.
    let folder = plan.root().verifier_folder();
    let verifying =
        plan.root().resolved.data.files.iter().filter(|(path, _)| path.starts_with(folder));
    let mut listing = String::new();
    for (path, bytes) in building.chain(verifying) {
        listing += &format!("{path}\0{}\0", Digest::of(bytes));
    }
    Ok(Digest::of(listing.as_bytes()))
}

/// Whether building `plan` reads the data file at `path`. Locks are cut down apart.
fn is_read(plan: &Plan<'_>, path: &str) -> bool {
    let nodes = plan.nodes();
    let is_in_set = |name: &str| nodes.iter().any(|node| node.versions().contains_key(name));
    match path.split_once('/').unwrap_or_default() {
        _ if path.split('/').any(is_stray) => false,
        ("manifests", rest) => !rest.starts_with("locks/"),
        ("patches", rest) => rest.split('/').next().is_some_and(is_in_set),
        _ => nodes.iter().any(|node| node.reads(path)),
    }
}

fn layers_used<'a>(plan: &'a Plan<'_>) -> Result<BTreeSet<&'a str>> {
    let mut layers = BTreeSet::from([TOOLCHAIN, SANDBOX, HIP]);
    for node in plan.nodes() {
        layers.insert(node.layer());
        for package in node.source_packages(&plan.options.library)? {
            layers.insert(node.resolved.stack.find_package(package)?.0);
        }
    }
    Ok(layers)
}

/// The user's logic files and custom kernels, as a folder that `--logic` reads alike.
pub fn logic_snapshot(engine: &Engine, library: &LibraryOptions) -> Result<Tree> {
    let mut tree = Tree::new();
    let Some(path) = &library.logic else { return Ok(tree) };
    for file in users_logic(engine, library)? {
        let place = if path.is_dir() { path.join(&file.name) } else { path.clone() };
        tree.merge("", &store_files(engine, &[(file.name.clone(), place)].into())?)?;
        let folder = file.name.rsplit_once('/').unwrap_or_default().0;
        for source in file.custom_sources.values() {
            tree.merge(folder, &source.files)?;
        }
    }
    Ok(tree)
}

/// Only the lines that say where something is fetched from change, as no output depends on those.
fn without_credentials(path: &str, bytes: &[u8]) -> Vec<u8> {
    let is_recipe = path.starts_with(Data::RECIPES) && path.matches('/').count() == 1;
    let clean = |line: &[u8]| {
        let text = String::from_utf8_lossy(line);
        let key = text.split(['=', ':']).next().unwrap_or_default().trim_end().to_ascii_lowercase();
        let is_address = match is_recipe {
            true => ["git", "tarball", "url", "source"]
                .iter()
                .any(|name| key.trim_end_matches('"').ends_with(name)),
            false => path.starts_with("patches/") && key == "repository",
        };
        if is_address { redact(&text).into_bytes() } else { line.to_vec() }
    };
    bytes.split_inclusive(|byte| *byte == b'\n').flat_map(clean).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_go_only_from_the_lines_that_name_a_source() {
        let text =
            "git = \"https://me:secret@example.org/a\"\nscript = \"https://me:kept@example.org\"\n";
        let clean =
            String::from_utf8(without_credentials("recipes/a.toml", text.as_bytes())).unwrap();
        assert!(!clean.contains("secret") && clean.contains("me:kept"), "{clean}");
        assert_eq!(without_credentials("recipes/a/notes", text.as_bytes()), text.as_bytes());
    }
}
