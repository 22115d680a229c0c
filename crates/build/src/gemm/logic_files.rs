//! Finds a target's logic files: AMD's, and a user's over them.

use std::collections::BTreeSet;

use rocsmith_catalog::{Catalog, Processor, TargetId};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Engine, Tree};
use rocsmith_formats::tensile::{Loader, ProblemType, Variant};
use rocsmith_gemm::{LogicFile, add_cdna3_fallbacks, is_yaml, read_logic, read_users_logic};

use crate::gemm::shipped::shipped_tuning;
use crate::gemm::survey::compare_logic;
use crate::locked::ROCBLAS;
use crate::options::{LibraryOptions, Tables};
use crate::part::{USUAL_LICENCE_FILES, licence_files};
use crate::report::tuning::{LeftOut, MODELLED};
use crate::resolved::Resolved;
use crate::source::Sources;

/// Logic files, by their path below a root.
#[derive(Default)]
pub(crate) struct Found {
    pub files: Tree,
    pub left_out: Vec<LeftOut>,
    /// Whether the tuned ones are a relative's.
    pub borrowed: bool,
    /// The licence files of the source that they are from.
    pub licences: Tree,
}

impl Found {
    /// Takes in the files of `tree`, as being in `folder`.
    fn add(&mut self, folder: &str, tree: &Tree, loader: Loader) -> Result<()> {
        for (name, entry) in tree.iter().filter(|(name, _)| is_yaml(name)) {
            let file = format!("{folder}/{name}");
            match why_unused(name, loader) {
                Some(reason) => self.left_out.push(LeftOut { file, reason }),
                None => self.files.insert(file, entry.clone())?,
            }
        }
        Ok(())
    }

    /// Parses the files, finds what their tables rest on, and lays rocsmith's tuning over them if
    /// `options` ask for it. Each of `own` then takes the place of those with its problem type, tier
    /// and variant. Also gives all that are left out.
    pub(crate) fn into_files(
        mut self,
        engine: &Engine,
        resolved: &Resolved<'_>,
        processor: &Processor,
        options: &LibraryOptions,
        own: Vec<LogicFile>,
    ) -> Result<(Vec<LogicFile>, Vec<LeftOut>)> {
        let mut files = read_logic(engine, &self.files)?;
        for file in &mut files {
            file.borrowed = self.borrowed;
        }
        for file in &own {
            require_sources(file, &files)?;
        }
        let wanted = resolved.rocblas.problem_types(processor, &options.problem_types);
        compare_logic(engine, resolved, &mut files, &wanted)?;
        if options.tables == Tables::Best
            && let Some((path, tuning)) =
                shipped_tuning(resolved.data, resolved.catalog, processor)?
        {
            // A user's table for all sizes and devices takes the place of rocsmith's whole tuning.
            let is_replaced = |problem: &ProblemType| {
                own.iter().any(|LogicFile { logic, .. }| {
                    let is_used = options.modelled || !logic.modelled;
                    is_used && logic.problem == *problem && logic.variant == Variant::default()
                })
            };
            let open =
                Vec::from_iter(wanted.iter().copied().filter(|problem| !is_replaced(problem)));
            tuning.lay_over(&path, &mut files, processor, &open)?;
        }
        let asked_for = resolved.rocblas.problem_types(processor, &ProblemType::all());
        let key = |file: &LogicFile| {
            (file.logic.problem, file.logic.processor.is_some(), file.logic.variant)
        };
        for mine in own {
            let reason = if !asked_for.contains(&mine.logic.problem) {
                "rocBLAS never asks for its problem type"
            } else if mine.logic.modelled && !options.modelled {
                MODELLED
            } else {
                let gives_way = |file: &LogicFile| !file.is_users() && key(file) == key(&mine);
                if is_tuners_exact_table(&mine) {
                    let sizes = BTreeSet::from_iter(
                        mine.logic.sizes.iter().map(|row| (row.size, row.batches)),
                    );
                    for file in files.iter_mut().filter(|file| gives_way(file)) {
                        file.logic.sizes.retain(|row| !sizes.contains(&(row.size, row.batches)));
                    }
                } else {
                    files.retain(|file| !gives_way(file));
                }
                files.push(mine);
                continue;
            };
            self.left_out.push(LeftOut { file: mine.name, reason });
        }
        add_cdna3_fallbacks(&mut files, processor, &wanted)?;
        resolved.rocblas.fit_to_loader(&mut files);
        Ok((files, self.left_out))
    }
}

/// Whether `file` is what `tune` writes for sizes that a user names. It takes only those sizes from
/// AMD's table of exact sizes.
fn is_tuners_exact_table(file: &LogicFile) -> bool {
    file.logic.variant.exact && file.logic.tunings.iter().all(|tuning| tuning.own.is_some())
}

/// A custom kernel may lack its source only if it is one of AMD's, in a copy of AMD's file.
fn require_sources(file: &LogicFile, amds: &[LogicFile]) -> Result<()> {
    let theirs = amds.iter().flat_map(|file| file.logic.custom_kernels.values());
    let excused =
        BTreeSet::from_iter(theirs.map(|kernel| &kernel.name).chain(file.custom_sources.keys()));
    let Some(kernel) =
        file.logic.custom_kernels.values().find(|kernel| !excused.contains(&kernel.name))
    else {
        return Ok(());
    };
    let name = &kernel.name;
    Err(Error::bad_input(format!("the custom kernel {name} has no source"))
        .reason(format!("{}:{} names it", file.name, kernel.line))
        .hint(format!("put {name}.hip or {name}.s beside that file")))
}

/// Goes by AMD's names for its files, which spares reading half of gfx90a's bytes. Any other file
/// is read, and so is refused if it needs what no kernel here has.
pub(crate) fn why_unused(path: &str, loader: Loader) -> Option<&'static str> {
    let (_, types) = path.strip_suffix(".yaml")?.rsplit_once("Cijk_")?;
    if is_experimental(path) {
        Some("an experimental library, which rocBLAS uses only if the environment asks for it")
    } else if (types.contains("F8") || types.contains("B8")) && loader != Loader::V6_4 {
        Some("8-bit floats, which this rocBLAS never asks for")
    } else if types.contains("_4xi8") && loader != Loader::V5_5 {
        Some("packed int8, which this rocBLAS never asks for")
    } else if types.ends_with("Ic") {
        Some("a convolution form, which rocBLAS never asks for")
    } else {
        None
    }
}

/// Whether the logic file or folder at `path` is one of AMD's decision trees or grids.
pub(crate) fn is_experimental(path: &str) -> bool {
    path.split('/').any(|folder| folder == "experimental") || path.ends_with("_dtree.yaml")
}

/// `processor`, the relative that it borrows from, that one's relative, and so on.
pub(crate) fn lineage<'a>(
    catalog: &'a Catalog,
    processor: &'a Processor,
) -> impl Iterator<Item = &'a Processor> {
    let targets = catalog.targets();
    let line = std::iter::successors(Some(processor), |each| {
        targets.processor(each.tuning.borrow_from.as_ref()?)
    });
    line.take(targets.processors().count())
}

/// AMD's logic files for `target` or for the relative that it borrows from, and the fallback files.
pub fn amd_logic_files(
    engine: &Engine,
    resolved: &Resolved<'_>,
    target: &TargetId,
) -> Result<Tree> {
    Ok(amds_logic(engine, resolved, target.processor())?.files)
}

/// The folder of rocBLAS's source that has each GPU's folder of logic files.
pub(crate) fn logic_root<'a>(resolved: &Resolved<'a>) -> Result<&'a str> {
    resolved.stack.manifest.source(ROCBLAS)?.logic.as_deref().ok_or_else(|| {
        Error::bad_input(format!(
            "the stack {} has no `logic` for rocblas",
            resolved.stack.manifest.name
        ))
    })
}

pub(crate) fn amds_logic(
    engine: &Engine,
    resolved: &Resolved<'_>,
    processor: &Processor,
) -> Result<Found> {
    let source = resolved.stack.manifest.source(ROCBLAS)?;
    let root = logic_root(resolved)?;
    // The tarball is read once for all targets.
    let first = resolved
        .targets()
        .iter()
        .filter_map(|target| tuning_folders(resolved, target.processor()).next());
    let shared = Vec::from_iter(first.flat_map(|(folders, _)| folders));
    let mut lineage = tuning_folders(resolved, processor);
    loop {
        let (folders, borrowed) = lineage.next().unwrap_or_default();
        let wanted = || folders.iter().chain(&source.fallback_logic);
        let all = wanted().chain(shared.iter().copied());
        let paths = BTreeSet::from_iter(all.map(|folder| format!("{root}/{folder}")));
        let paths = Vec::from_iter(paths.iter().map(String::as_str).chain(USUAL_LICENCE_FILES));
        let tree = Sources::new(engine, resolved).source_if_present(ROCBLAS, &paths)?;
        // A release may be older than a processor, but each has the fallback files.
        let mut needed = source.fallback_logic.iter().map(|folder| format!("{root}/{folder}"));
        if let Some(absent) = needed.find(|path| tree.subtree(path).is_empty()) {
            return Err(Error::failed(format!("the source of rocblas has no `{absent}`")).hint(
                match resolved.local_sources.contains_key(ROCBLAS) {
                    true => {
                        format!("`--source` takes the top folder of rocBLAS {}", source.version)
                    }
                    false => "correct `logic` and `fallback-logic` in the stack's manifest".into(),
                },
            ));
        }
        let mut found = Found { borrowed, licences: licence_files(&tree)?, ..Found::default() };
        for folder in wanted() {
            found.add(
                folder,
                &tree.subtree(&format!("{root}/{folder}")),
                resolved.rocblas.loader,
            )?;
        }
        if folders.is_empty()
            || folders.iter().any(|folder| !found.files.subtree(folder).is_empty())
        {
            return Ok(found);
        }
    }
}

/// The logic files that a build of `target` with `options` reads. Only those of the problem types
/// that it asks for have their basis, and rocsmith's tuning.
pub fn read_target_logic(
    engine: &Engine,
    resolved: &Resolved<'_>,
    target: &TargetId,
    options: &LibraryOptions,
) -> Result<Vec<LogicFile>> {
    let own = users_logic(engine, options)?;
    let processor = target.processor();
    let found = amds_logic(engine, resolved, processor)?;
    Ok(found.into_files(engine, resolved, processor, options, own)?.0)
}

pub(crate) fn users_logic(engine: &Engine, options: &LibraryOptions) -> Result<Vec<LogicFile>> {
    options.logic.as_ref().map_or(Ok(Vec::new()), |path| read_users_logic(engine, path))
}

/// The folders that may have `processor`'s tuning, the best first, and whether they are a
/// relative's. An old release may have no folder for the nearest relative either.
fn tuning_folders<'p>(
    resolved: &'p Resolved<'_>,
    processor: &'p Processor,
) -> impl Iterator<Item = (&'p [String], bool)> {
    let line = lineage(resolved.catalog, processor).map(|each| &each.tuning.logic);
    // A relative's variants are for devices of its own.
    line.zip(0..).filter(|(folders, _)| !folders.is_empty()).map(|(folders, distance)| {
        if distance == 0 { (&folders[..], false) } else { (&folders[..1], true) }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amds_names_say_which_files_are_left_out() {
        for (path, loader, is_left_out) in [
            ("navi31/navi31_Cijk_Ailk_Bljk_SB.yaml", Loader::V6_4, false),
            ("a/experimental/a_Cijk_Ailk_Bljk_SB.yaml", Loader::V6_4, true),
            ("a_Cijk_Ailk_Bljk_F8HS_BH.yaml", Loader::V6_4, false),
            ("a_Cijk_Ailk_Bljk_F8HS_BH.yaml", Loader::V7_2, true),
            ("a_Cijk_Ailk_Bljk_4xi8BH.yaml", Loader::V6_4, true),
            ("a_Cijk_Ailk_Bljk_4xi8BH.yaml", Loader::V5_5, false),
        ] {
            assert_eq!(why_unused(path, loader).is_some(), is_left_out, "{path}");
        }
    }
}
