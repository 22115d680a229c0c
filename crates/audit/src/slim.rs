//! Chooses the files that `build --from` cuts out of an install.

use std::collections::BTreeMap;
use std::path::Path;

use rocsmith_build::PrebuiltLibrary;
use rocsmith_catalog::{Catalog, TargetId};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::entry_file_name;
use rocsmith_hipblaslt::is_for_gpu;
use rocsmith_kernel_check::Files;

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
    Ok((PrebuiltLibrary { name: last_name(install), files: files_by_target }, stack))
}

/// The files that hipBLASLt may open on `targets`. They last as long as `install` does.
pub fn cut_hipblaslt(install: &Install, targets: &[TargetId]) -> Result<PrebuiltLibrary> {
    let found = match &install.hipblaslt_folders[..] {
        [found] => found,
        [] => return Err(Error::bad_input(format!("{} has no hipblaslt/library", install.name))),
        several => {
            return Err(Error::bad_input(format!(
                "{} has several folders of hipBLASLt",
                install.name
            ))
            .reason(listed(several.iter().map(|found| &found.folder.name)))
            .hint("name one of those folders"));
        }
    };
    if let Some(why) = found.why_untraced() {
        return Err(Error::failed(format!("cannot cut {}", found.folder.name)).reason(why));
    }
    let mut files_by_target = BTreeMap::new();
    for target in targets {
        let gpu = &target.processor().name;
        let own = found.folder.files_for(gpu);
        if !own.has(&entry_file_name(gpu)) {
            return Err(Error::failed(format!("{} has no kernels for {target}", install.name))
                .reason(format!("it has {}", listed(found.folder.processors())))
                .hint("drop `--kernels distro` and `--from` to build them"));
        }
        let mut files = found.folder.files.0.clone();
        files.extend(own.0.clone());
        files.retain(|name, _| is_for_gpu(name, gpu));
        files_by_target.insert(target.clone(), files);
    }
    Ok(PrebuiltLibrary { name: last_name(install), files: files_by_target })
}

fn last_name(install: &Install) -> String {
    let file_name = Path::new(&install.name).file_name();
    file_name.map_or(install.name.clone(), |name| name.to_string_lossy().into())
}
