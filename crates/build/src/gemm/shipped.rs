//! Finds the file in `tuning/` that a processor's library uses.

use rocsmith_catalog::{Catalog, Processor};
use rocsmith_diagnostic::Result;
use rocsmith_gemm::ShippedTuning;

use crate::data::Data;
use crate::gemm::logic_files::lineage;

/// The path of `processor`'s own file, or else that of the relative which it is tuned as. One that
/// names no such relative takes that of a processor of its architecture that it borrows from.
pub(crate) fn shipped_path(
    data: &Data,
    catalog: &Catalog,
    processor: &Processor,
) -> Option<String> {
    let alike =
        lineage(catalog, processor).filter(|each| each.architecture == processor.architecture);
    let names = alike.flat_map(|each| [Some(&each.name), each.tuning.tuned_as.as_ref()]).flatten();
    names.map(|name| format!("tuning/{name}.toml")).find(|path| data.files.contains_key(path))
}

/// That path, and the tuning there.
pub(crate) fn shipped_tuning(
    data: &Data,
    catalog: &Catalog,
    processor: &Processor,
) -> Result<Option<(String, ShippedTuning)>> {
    let Some(path) = shipped_path(data, catalog, processor) else { return Ok(None) };
    let tuning = ShippedTuning::parse(&path, &data.files[&path])?;
    Ok(Some((path, tuning)))
}
