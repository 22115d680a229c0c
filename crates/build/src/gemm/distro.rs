//! Cuts a target's library out of one that is already built, the distro's or anyone's, and takes out
//! of its tables what is known to give wrong results.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_catalog::{Defect, TargetId};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Engine, Store, Tree};
use rocsmith_formats::tensile::{
    Format, Parsed, Predicate, Solution, with_placeholders_renamed, with_solutions_edited,
};
use rocsmith_kernel_check::is_defect_in;

use crate::folder::{is_shared, store_files};
use crate::locked::ROCBLAS;
use crate::options::PrebuiltLibrary;
use crate::part::Part;
use crate::release::belongs;
use crate::resolved::Resolved;
use crate::source::Sources;

pub(crate) fn prebuilt_library(
    engine: &Engine,
    target: &TargetId,
    prebuilt_from: &PrebuiltLibrary,
) -> Result<Tree> {
    let missing = || Error::failed(format!("{} has no kernels for {target}", prebuilt_from.name));
    store_files(engine, prebuilt_from.files.get(target).ok_or_else(missing)?)
}

/// The files for `target` in the stack's package, unchanged, and that package.
pub fn distro_library(
    engine: &Engine,
    resolved: &Resolved<'_>,
    target: &TargetId,
) -> Result<(Tree, Part)> {
    let (cut, part) = cut_from_package(engine, resolved, target, ROCBLAS, "rocblas", belongs)?;
    let mut files = Tree::new();
    for (path, entry) in cut.iter() {
        files.insert(path.rsplit('/').next().unwrap_or(path), entry.clone())?;
    }
    Ok((files, part))
}

/// The files below `folder` of the libraries' folder, in the stack's package of `component`, of which
/// `is_for` holds with the target's processor. Also gives that package.
pub(crate) fn cut_from_package(
    engine: &Engine,
    resolved: &Resolved<'_>,
    target: &TargetId,
    component: &str,
    folder: &str,
    is_for: fn(&str, &str) -> bool,
) -> Result<(Tree, Part)> {
    let name = resolved.stack.package_name(component)?;
    let processor = &target.processor().name;
    let folder = format!("lib/{}/{folder}/", resolved.stack.host.multiarch());
    let docs = format!("share/doc/{name}");
    let key = format!("the library files for {processor}, and the copyright");
    let wanted = |path: &str| match path.strip_prefix(&folder) {
        Some(below) => is_for(below, processor),
        None => path.strip_prefix(&docs) == Some("/copyright"),
    };
    let all = engine.unpack_deb(&resolved.stack.locked_package(name)?, "usr", &key, wanted)?;
    let files = all.subtree(folder.trim_end_matches('/'));
    // Files for every processor are there whether or not it has anything for this one.
    let is_its_table =
        |path: &str| path.contains("TensileLibrary") && path.contains(processor.as_str());
    if !files.iter().any(|(path, _)| is_its_table(path)) {
        return Err(Error::failed(format!("{name} has no kernels for {target}"))
            .hint("drop `--kernels distro` to build them"));
    }
    let license = resolved.catalog.license(component).map(str::to_owned);
    Ok((files, Sources::new(engine, resolved).package_part(name, license, all.subtree(&docs))?))
}

/// The first generation whose kernels get only 16 bits of their workgroup's y.
const FIRST_WITH_SMALL_GRIDS: u32 = 12;

/// A prebuilt library that no longer selects what is known to give wrong results.
pub(crate) struct Mended {
    pub files: Tree,
    /// The target's defects that were there.
    pub removed_defects: Vec<Defect>,
    /// Whether any solution was given a limit on N.
    pub limits_n: bool,
}

/// Takes the solutions that are known to be wrong out of the tables in `original`, and has each
/// other turn down an N that outgrows the grid of `target`.
///
/// A table that all processors share loses the wrong solutions of every processor. It is then the
/// same bytes for each target, so that their outputs still fit into one folder.
pub(crate) fn mend(
    store: &Store,
    resolved: &Resolved<'_>,
    target: &TargetId,
    original: &Tree,
) -> Result<Mended> {
    let processor = target.processor();
    let has_small_grid = processor.generation >= FIRST_WITH_SMALL_GRIDS;
    let is_targets = |defect: &Defect| defect.processor == resolved.rocblas.loader_name(target);
    let mut files = original.clone();
    let mut removed_defects = Vec::new();
    let mut limits_n = false;
    let mut new_stems = BTreeMap::new();
    for (name, _) in original.iter() {
        let Some((stem, format)) = Format::of_name(name) else { continue };
        let mut defects = Vec::from_iter(resolved.rocblas.known_defects());
        defects.retain(|defect| !defect.harmless && (is_targets(defect) || is_shared(name)));
        if defects.is_empty() && !has_small_grid {
            continue;
        }
        let bytes = original.read(store, name)?;
        // The static checks will report a file that cannot be read.
        let Ok(Parsed { file, .. }) = Parsed::read(stem, format, &bytes) else { continue };
        defects.retain(|defect| is_defect_in(defect, &file));
        let removed: BTreeSet<u32> =
            defects.iter().flat_map(|defect| defect.solutions.iter().copied()).collect();
        let kept = file.solutions.iter().filter(|solution| !removed.contains(&solution.index));
        let conditions = limits_on_n(kept, processor.generation);
        drop(file);
        if defects.is_empty() && conditions.is_empty() {
            continue;
        }

        let edited = with_solutions_edited(name, format, &bytes, &removed, &conditions)?;
        files.remove(name);
        files.insert_bytes(store, format.file_name(stem), &edited)?;
        for defect in defects {
            if is_targets(defect) && !removed_defects.contains(defect) {
                removed_defects.push(defect.clone());
            }
        }
        if !conditions.is_empty() {
            limits_n = true;
            // A table that GPUs share must be the same bytes for each, and this one no longer is.
            if stem.ends_with("_fallback") {
                new_stems.insert(stem.to_owned(), format!("{stem}_{}", processor.name));
            }
        }
    }
    if !new_stems.is_empty() {
        files = renamed(store, &files, &new_stems)?;
    }
    Ok(Mended { files, removed_defects, limits_n })
}

/// By its index, the condition that keeps each of `solutions` within the grid, if it needs one.
///
/// All of AMD's solutions for gfx12 take any N, so they cannot be taken out as defects are. With a
/// condition on N, rocBLAS gives such a call to a kernel with a wider tile, or else fails it.
fn limits_on_n<'a>(
    solutions: impl Iterator<Item = &'a Solution>,
    generation: u32,
) -> BTreeMap<u32, Vec<Predicate>> {
    let mut conditions = BTreeMap::new();
    for solution in solutions {
        if let Some(most) = solution.unstated_limit_on_n(generation) {
            conditions.insert(solution.index, vec![Predicate::n_at_most(most)]);
        }
    }
    conditions
}

/// Gives tables their `new_stems`, in the entry file too. rocBLAS finds a table's code objects by
/// the table's name, so those are renamed with it.
fn renamed(store: &Store, original: &Tree, new_stems: &BTreeMap<String, String>) -> Result<Tree> {
    let mut files = Tree::new();
    for (name, entry) in original.iter() {
        if let Some((stem, format)) = Format::of_name(name)
            && stem.starts_with("TensileLibrary_lazy_")
        {
            let bytes = original.read(store, name)?;
            let bytes = with_placeholders_renamed(name, format, &bytes, new_stems)?;
            files.insert_bytes(store, format.file_name(stem), &bytes)?;
            continue;
        }
        let new_name = new_stems
            .iter()
            .find_map(|(old, new)| Some(format!("{new}{}", name.strip_prefix(old)?)));
        files.insert(new_name.unwrap_or_else(|| name.to_owned()), entry.clone())?;
    }
    Ok(files)
}
