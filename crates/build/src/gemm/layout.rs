//! Stores a built library in the layout that was asked for, and in its loader's form.

use rayon::prelude::*;
use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Engine, Entry, Tree};
use rocsmith_formats::bundle;
use rocsmith_formats::tensile::{
    Folder, GpuConditions, Layout, LibraryFile, Loader, entry_file_name, entry_stems,
    helper_file_name, single_code_object_name, xnack_file_name,
};

use crate::resolved::Resolved;

/// `built` has a lazy library's MessagePack for rocBLAS 6.4, with an entry file for each GPU
/// of `target`. Its code objects are already linked as `layout` needs.
pub(crate) fn arrange(
    engine: &Engine,
    resolved: &Resolved<'_>,
    built: &Tree,
    target: &TargetId,
    layout: Layout,
) -> Result<Tree> {
    let own = &target.processor().name;
    let store = engine.store();
    let gpus = Vec::from_iter(target.processor().gpus());
    let is_as_built =
        resolved.rocblas.loader != Loader::V5_5 && layout.format == Layout::default().format;
    // The names that rocBLAS makes from a GPU's own, each as it was built and as it is shipped.
    let named = |gpu| if gpu == own { resolved.rocblas.loader_name(target) } else { gpu };
    let taken_for = Vec::from_iter(gpus.iter().map(|&gpu| named(gpu)));
    let conditions = GpuConditions::new(resolved.rocblas.loader, &taken_for);
    let is_entry = |name: &str| gpus.iter().any(|gpu| entry_file_name(gpu) == name);
    let renamed = |name: &str| {
        let is_helper = name.starts_with(helper_file_name(own).trim_end_matches(".hsaco"));
        let is_found_by_name = is_helper || name == entry_file_name(own);
        if is_found_by_name { name.replace(own, named(own)) } else { name.to_owned() }
    };

    let arranged = Vec::from_iter(built.iter()).into_par_iter().map(|(name, entry)| {
        let read = || built.read(store, name);
        let put = |bytes: Vec<u8>| store.put(&bytes).map(Entry::file);
        let table = |stem: &str, mut file: LibraryFile| -> Result<_> {
            file.set_gpu_conditions(&conditions);
            let entry = put(file.write(resolved.rocblas.loader, layout.format))?;
            Ok(vec![(layout.format.file_name(stem), entry)])
        };
        match (renamed(name).strip_suffix(".dat"), layout.compression) {
            (Some(stem), _) if layout.lazy && (is_entry(name) || !is_as_built) => {
                table(stem, LibraryFile::parse(name, &read()?)?)
            }
            (Some(_), _) if !layout.lazy => {
                let Some(gpu) = gpus.iter().find(|gpu| entry_file_name(gpu) == name) else {
                    return Ok(Vec::new());
                };
                let folder = Folder::load(gpu, |name| built.read(store, name))?;
                table(&entry_stems(named(gpu))[1], folder.merged())
            }
            (None, compression) if name.ends_with(".co") => {
                let compress = |version| {
                    put(bundle::compress(&read()?, &target.with_any_xnack().to_string(), version)?)
                };
                let entry = compression.map_or(Ok(entry.clone()), compress)?;
                // With no entry file to name it, rocBLAS finds it by the GPU's name in its own.
                let single = single_code_object_name(own);
                let stem = single.trim_end_matches(".co");
                Ok(match name.strip_prefix(stem) {
                    Some(end) => (gpus.iter())
                        .map(|gpu| (stem.replace(own, named(gpu)) + end, entry.clone()))
                        .collect(),
                    None => vec![(name.to_owned(), entry)],
                })
            }
            _ => Ok(vec![(renamed(name), entry.clone())]),
        }
    });
    let mut files = Tree::new();
    for (name, entry) in arranged.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
        files.insert(name, entry)?;
    }
    Ok(files)
}

/// Gives the two files that rocBLAS finds by the GPU's own name the names of `target`'s GPUs.
/// Every other file is named in the entry file, and so is shared by them all.
pub(crate) fn name_for_each_gpu(files: &mut Tree, target: &TargetId) -> Result<()> {
    let processor = target.processor();
    let helper = |name: &str| {
        let file = helper_file_name(name);
        target.xnack().map_or(file.clone(), |on| xnack_file_name(&file, on))
    };
    let entry = files.remove(&entry_file_name(&processor.name));
    let helpers = files.remove(&helper_file_name(&processor.name));
    for name in processor.gpus() {
        for (path, file) in [(entry_file_name(name), &entry), (helper(name), &helpers)] {
            if let Some(file) = file {
                files.insert(path, file.clone())?;
            }
        }
    }
    Ok(())
}
