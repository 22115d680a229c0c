//! Chooses the files that `build --from` cuts out of an install.

use std::collections::BTreeMap;
use std::path::Path;

use rocsmith_build::PrebuiltLibrary;
use rocsmith_catalog::Catalog;
use rocsmith_diagnostic::{Error, Result};

use crate::install::Install;
use crate::text::listed;
use crate::verify::{Options, Release, assign, files_of};

/// The files for `options.targets`, and the name of the stack whose rocBLAS loads them. They last
/// as long as `install` does.
pub fn cut(
    catalog: &Catalog,
    install: &Install,
    options: &Options<'_>,
) -> Result<(PrebuiltLibrary, String)> {
    let mut files_by_target = BTreeMap::new();
    let mut stack = None;
    for (folder, targets) in assign(&install.library_folders, &options.targets) {
        let release = Release::of(catalog, folder, options)?;
        for target in targets {
            let folder = &folder.with_xnack(&target.processor().name, target.xnack());
            if !target.processor().gpus().all(|gpu| folder.serves(release.taken_for(gpu))) {
                return Err(Error::failed(format!("{} has no kernels for {target}", install.name))
                    .reason(format!("it has {}", listed(install.processors())))
                    .hint(format!(
                        "build them with `{}`",
                        release.build_command(&target.to_string())
                    )));
            }
            let files = files_of(catalog, folder, &release, &target);
            if files_by_target.insert(target.clone(), files).is_some() {
                return Err(Error::bad_input(format!(
                    "{} has several libraries for {target}",
                    install.name
                ))
                .reason(listed(install.library_folders.iter().map(|folder| &folder.name)))
                .hint("name one of those folders"));
            }
        }
        stack.get_or_insert_with(|| release.stack.name.clone());
    }
    let stack = stack.ok_or_else(|| install.holds_no_library())?;
    let file_name = Path::new(&install.name).file_name();
    let name = file_name.map_or(install.name.clone(), |name| name.to_string_lossy().into());
    Ok((PrebuiltLibrary { name, files: files_by_target }, stack))
}
