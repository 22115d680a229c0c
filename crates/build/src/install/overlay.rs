//! Writes an overlay that pins what was installed: the stack with one more layer, and its lock.

use std::path::Path;

use rocsmith_catalog::{Lock, Overlay, Stack, Unresolved};
use rocsmith_diagnostic::{Error, Result, decode_text};
use rocsmith_engine::Documents;

use super::{Installed, LAYER};
use crate::resolved::Resolved;
use crate::update::locked_packages;

impl Installed {
    /// Makes `folder` an overlay in which the packages from the archive are locked, and returns the
    /// layer that has them. The user's files are not in it, since no mirror has those.
    pub fn write_overlay(&self, resolved: &Resolved<'_>, folder: &Path) -> Result<String> {
        let stack = resolved.manifest();
        let path = format!("manifests/stacks/{}.toml", stack.name);
        let overlays = resolved.data.overlays.iter().rev().map(|overlay| &overlay.files);
        let bytes = overlays.chain([&resolved.data.files]).find_map(|files| files.get(&path));
        let mut manifest = decode_text(bytes.map_or(&[], Vec::as_slice))
            .map_err(|error| Error::failed(format!("cannot read {path}")).reason(error))?;
        let mut lock = resolved.stack.lock.clone();
        let mut layer = self.base.clone();

        if !self.from_archive.is_empty() {
            layer = unused_layer_name(stack);
            manifest += &self.layer_table(&layer);
            let mut data = resolved.data.clone();
            let files = [(path.clone(), manifest.clone().into_bytes())];
            data.overlays.push(Overlay::new(folder, files.into()));
            let catalog = data.catalog()?;
            let stack = catalog.stack(Some(&stack.name))?;
            let layers = std::slice::from_ref(&layer);
            let packages = |_: &Unresolved<'_>| locked_packages(&self.from_archive);
            lock.update_layers(stack, resolved.stack.host, layers, &self.dates, packages)?;
        }
        let documents = Documents {
            folder: folder.to_owned(),
            owner: format!("lock-{}", stack.name),
            writer: "the lock",
            files: [(path, |_| false), (Lock::path(stack), |_| false)],
        };
        documents.write([manifest, lock.to_string()])?;
        Ok(layer)
    }

    // Every string is a name or a plain path, so Rust's quoting of it is also TOML's.
    fn layer_table(&self, layer: &str) -> String {
        let mut packages = self.requested.clone();
        if !self.from_files.is_empty() {
            // `update` will not have the files, and so must be told what they depend on.
            let is_named = |name: &String| {
                self.requested.iter().any(|request| request.split('/').next() == Some(name))
            };
            let all = self.from_archive.iter().map(|package| package.name.clone());
            packages.extend(all.filter(|name| !is_named(name)));
        }
        let mut table = format!(
            "\n# Added by `--write-lock`.\n[layers.{layer}]\nextends = {:?}\npackages = {packages:?}\n",
            self.base
        );
        if !self.archive_links.is_empty() {
            table += &format!("\n[layers.{layer}.links]\n");
        }
        for (path, target) in &self.archive_links {
            table += &format!("{path:?} = {target:?}\n");
        }
        table
    }
}

fn unused_layer_name(stack: &Stack) -> String {
    let mut name = LAYER.to_owned();
    let mut number = 1;
    while stack.layer_chain(&name).is_ok() {
        number += 1;
        name = format!("{LAYER}-{number}");
    }
    name
}
