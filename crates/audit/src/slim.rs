//! Chooses the files that `build --from` cuts out of an install.

use std::path::Path;

use rocsmith_build::Donor;
use rocsmith_catalog::{Catalog, TargetId};
use rocsmith_diagnostic::{Error, Result};

use crate::verify::{Release, assign, files_of};
use crate::{Install, Options, listed};

/// The files for `options.targets`, and the name of the stack whose rocBLAS loads them. They last
/// as long as `install` does.
pub fn cut(catalog: &Catalog, install: &Install, options: &Options<'_>) -> Result<(Donor, String)> {
    let (mut donor, mut stack) = (Donor::default(), None);
    let name = Path::new(&install.name);
    donor.name = name.file_name().map_or(install.name.clone(), |it| it.to_string_lossy().into());
    for (shelf, targets) in assign(&install.shelves, &options.targets) {
        let release = Release::of(catalog, shelf, options)?;
        let is_served =
            |it: &TargetId| it.processor().gpus().all(|gpu| shelf.serves(release.taken_for(gpu)));
        for target in targets {
            if !is_served(&target) {
                return Err(Error::failed(format!("{} has no kernels for {target}", install.name))
                    .reason(format!("it has {}", listed(install.processors())))
                    .hint(format!(
                        "build them with `{}`",
                        release.build_command(&target.to_string())
                    )));
            }
            let files = files_of(catalog, shelf, &release, &target);
            if donor.files.insert(target.clone(), files).is_some() {
                return Err(Error::bad_input(format!(
                    "{} has several libraries for {target}",
                    install.name
                ))
                .reason(listed(install.shelves.iter().map(|it| &it.name)))
                .hint("name one of those folders"));
            }
        }
        stack.get_or_insert_with(|| release.stack.name.clone());
    }
    Ok((donor, stack.ok_or_else(|| install.holds_no_library())?))
}
