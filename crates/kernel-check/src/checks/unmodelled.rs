//! Solutions in 8-bit floats and xf32 are not modelled, but their tables and kernels must be there.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rocsmith_formats::code_object::CodeObject;
use rocsmith_formats::tensile::{Format, Parsed};

use super::inventory::{Finding, Inventory};
use crate::view::View;

pub(super) fn check(library: &View<'_>, inventory: &mut Inventory) {
    let tables = Vec::from_iter(library.folder.unread_files());
    let checked = tables.par_iter().filter_map(|table| check_table(library, table).err());
    inventory.findings.extend(checked.collect::<Vec<_>>());
}

/// Fails with the first fault of the file `table`, or of the code objects that it needs.
fn check_table(library: &View<'_>, table: &str) -> Result<(), Finding> {
    let Some((stem, format)) = Format::of_name(table) else { return Ok(()) };
    require_file(library, table)?;
    let parsed = library.shipped(table).and_then(|bytes| Parsed::read(stem, format, &bytes));
    let parsed =
        parsed.map_err(|error| Finding::new("unreadable-table", table, error.to_string()))?;
    let mut kernels_by_file = BTreeMap::<_, Vec<_>>::new();
    for (kernel, is_source) in &parsed.unread_kernels {
        for (file, _) in library.code().builds_of(&library.folder.code_object(stem, *is_source)) {
            kernels_by_file.entry(file).or_default().push(kernel);
        }
    }
    for (file, kernels) in kernels_by_file {
        require_file(library, &file)?;
        let object =
            library.code().unbundle(&file).and_then(|(bytes, _)| CodeObject::parse(&bytes));
        let object = object
            .map_err(|error| Finding::new("unreadable-code-object", &file, error.to_string()))?;
        if let Some(kernel) = kernels.iter().find(|kernel| !object.kernels.contains_key(**kernel)) {
            let message = format!("the kernel {kernel} is not in the file");
            return Err(Finding::new("missing-kernel", &file, message));
        }
    }
    Ok(())
}

fn require_file(library: &View<'_>, file: &str) -> Result<(), Finding> {
    if library.source.has(file) {
        return Ok(());
    }
    let message = "rocBLAS needs this file for 8-bit floats or xf32, and it is missing";
    Err(Finding::new("missing-file", file, message))
}
