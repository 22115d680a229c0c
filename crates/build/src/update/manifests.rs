//! Puts new versions into the manifests, in memory.

use std::path::{Path, PathBuf};

use rocsmith_catalog::{Catalog, Files, NewVersion, Stack};
use rocsmith_diagnostic::Result;

use crate::Data;

/// The manifests as they are with the new versions.
pub(super) struct Edited {
    pub(super) catalog: Catalog,
    /// The files to write, each before those that refer to it.
    pub(super) files: Vec<(PathBuf, String)>,
}

/// The edits go to the overlay that has the stack's manifest, or else to `lock_folder`.
pub(super) fn follow(
    data: &Data,
    stack: &Stack,
    lock_folder: &Path,
    new_versions: &[NewVersion],
) -> Result<Edited> {
    let stack_file = format!("manifests/stacks/{}.toml", stack.name);
    let overlay = data.overlays.iter().rfind(|overlay| overlay.files.contains_key(&stack_file));
    let folder = overlay.map_or(lock_folder, |overlay| &overlay.folder);
    let manifest = overlay.map_or(&data.files, |overlay| &overlay.files);
    let mut stack_text = text(manifest, &stack_file).unwrap_or_default();

    let mut data = data.clone();
    let mut names = Vec::new();
    for new in new_versions {
        stack_text = new.set_in_stack(&stack_text)?;
        if new.is_listed(&data.catalog()?) {
            continue;
        }
        let name = format!("manifests/components/{}.toml", new.component);
        let files = files_in(&mut data, folder);
        let edited = new.list_in_component(text(files, &name).as_deref())?;
        files.insert(name.clone(), edited.into());
        if !names.contains(&name) {
            names.push(name);
        }
    }
    let files = files_in(&mut data, folder);
    if !new_versions.is_empty() {
        files.insert(stack_file.clone(), stack_text.into());
        names.push(stack_file);
    }
    let files = names.iter().filter_map(|name| Some((folder.join(name), text(files, name)?)));
    let files = files.collect();
    Ok(Edited { catalog: data.catalog()?, files })
}

/// The files that were read from `folder`, which is an overlay or has the project's own data.
fn files_in<'a>(data: &'a mut Data, folder: &Path) -> &'a mut Files {
    let overlay = data.overlays.iter_mut().rfind(|overlay| overlay.folder == folder);
    overlay.map_or(&mut data.files, |overlay| &mut overlay.files)
}

/// The catalog has loaded these manifests, so each of them is text.
fn text(files: &Files, name: &str) -> Option<String> {
    rocsmith_diagnostic::decode_text(files.get(name)?).ok()
}
