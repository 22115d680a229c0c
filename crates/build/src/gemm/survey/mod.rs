//! Compares every GPU's logic files in rocBLAS's source, to find the copies and the placeholders.
//!
//! A build does so for the source that it reads. `targets` and `verify` download nothing, so they
//! go by the [`record`] of the same comparison for the locked sources.

pub(crate) mod compiled;
pub(crate) mod record;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use rayon::prelude::*;
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::{Engine, Tree};
use rocsmith_formats::tensile::{Batching, Logic, ProblemType, SpeedTable, Variant};
use rocsmith_gemm::{Assessment, Basis, LogicFile, assess, fingerprint, is_yaml};
use serde::{Deserialize, Serialize};

use self::record::{FALLBACK, NONE, SOURCE_DIGITS};
use crate::folder::{files_below, store_tarball};
use crate::gemm::logic_files::{is_experimental, logic_root, why_unused};
use crate::locked::ROCBLAS;
use crate::resolved::Resolved;
use crate::source::Sources;

/// What the comparison found of one logic file.
#[derive(Debug, Serialize, Deserialize)]
struct Surveyed {
    processor: Option<String>,
    problem: ProblemType,
    /// Whether it has rows, and they are for every device, size and call.
    is_general: bool,
    assessment: Assessment,
    fingerprint: Option<String>,
}

/// Tells those of AMD's `files` that are for a `wanted` problem type what their tables rest on.
pub fn compare_logic(
    engine: &Engine,
    resolved: &Resolved<'_>,
    files: &mut [LogicFile],
    wanted: &[ProblemType],
) -> Result<()> {
    let is_open = |file: &&mut LogicFile| {
        !file.is_users() && file.logic.processor.is_some() && wanted.contains(&file.logic.problem)
    };
    let open = Vec::from_iter(files.iter_mut().filter(is_open));
    if open.is_empty() {
        return Ok(());
    }
    let survey = survey_tables(engine, resolved, &size_tables(engine, resolved)?, wanted)?;
    for file in open {
        let Some(surveyed) = survey.get(&file.name) else { continue };
        file.compared = surveyed.assessment.clone();
        // A user's source may be without the earlier GPU's folder.
        if file.compared.basis == Basis::Measured
            && let (Some(processor), Some(fingerprint)) =
                (&surveyed.processor, &surveyed.fingerprint)
            && let Some(known) = record::own_table(processor, fingerprint)
        {
            file.compared = known;
        }
    }
    Ok(())
}

/// Compares those of `tables` that may be for a `wanted` problem type. The result is cached,
/// and is by the files' names.
fn survey_tables(
    engine: &Engine,
    resolved: &Resolved<'_>,
    tables: &Tree,
    wanted: &[ProblemType],
) -> Result<BTreeMap<String, Surveyed>> {
    let wanted_stems = stems(wanted);
    let loader = resolved.rocblas.loader;
    let usual = ProblemType::all();
    let all_stems =
        stems(&[loader.problem_types(&usual), loader.cdna3_problem_types(&usual)].concat());
    let mut chosen = Tree::new();
    for (name, entry) in tables.iter() {
        // Going by AMD's names spares a build of a few types most of the parsing.
        let is_named = |stems: &BTreeSet<String>| stems.iter().any(|stem| name.contains(stem));
        if (is_named(&wanted_stems) || !is_named(&all_stems)) && why_unused(name, loader).is_none()
        {
            chosen.insert(name, entry.clone())?;
        }
    }
    let uncacheable = |error| Error::failed("cannot cache the size tables").reason(error);
    let json = engine.memo("survey", &[chosen.digest().sha256()], || {
        serde_json::to_vec(&compare_tables(engine, &chosen, &all_stems)?).map_err(uncacheable)
    })?;
    serde_json::from_slice(&json).map_err(uncacheable)
}

fn compare_tables(
    engine: &Engine,
    files: &Tree,
    all_stems: &BTreeSet<String>,
) -> Result<BTreeMap<String, Surveyed>> {
    let names = Vec::from_iter(files.iter().map(|(name, _)| name));
    let parse = |name: &&str| Ok(SpeedTable::parse(name, &files.read(engine.store(), name)?));
    let parsed: Vec<_> = names.par_iter().map(parse).collect::<Result<_>>()?;

    let mut readable = Vec::new();
    let mut tables = Vec::new();
    // Another GPU's damaged file need not stop a build, but it may be a table's original.
    let mut doubtful_stems = BTreeSet::new();
    for (name, table) in names.into_iter().zip(parsed) {
        match table {
            Ok(table) => {
                readable.push(name);
                tables.push(table);
            }
            Err(_) => doubtful_stems.extend(all_stems.iter().filter(|stem| name.contains(*stem))),
        }
    }

    let mut survey = BTreeMap::new();
    for ((name, table), mut assessment) in readable.iter().zip(&tables).zip(assess(&tables)) {
        if assessment.basis == Basis::Measured && doubtful_stems.contains(&stem(table.problem)) {
            assessment = Assessment::of(Basis::Unknown);
        }
        let surveyed = Surveyed {
            processor: table.processor.clone(),
            problem: table.problem,
            is_general: table.variant == Variant::default() && !table.rows.is_empty(),
            assessment,
            fingerprint: fingerprint(table),
        };
        survey.insert((*name).to_owned(), surveyed);
    }
    Ok(survey)
}

/// Every GPU's logic files, by their paths below the folder of all. Their solutions are taken
/// out, which leaves a tenth of the bytes to keep and to parse.
fn size_tables(engine: &Engine, resolved: &Resolved<'_>) -> Result<Tree> {
    let root = logic_root(resolved)?;
    let store = engine.store();
    let mut tables = Tree::new();
    let local = resolved.local_sources.get(ROCBLAS);
    if !resolved.patches_of(ROCBLAS).is_empty() || !resolved.source_of(ROCBLAS)?.folder.is_empty() {
        // All of a patched source is in the store already.
        let source =
            Sources::new(engine, resolved).source_if_present(ROCBLAS, &[root])?.subtree(root);
        for (name, entry) in source.iter().filter(|(name, _)| is_compared(name)) {
            if entry.digest().is_some() {
                let text = SpeedTable::without_solutions(&source.read(store, name)?);
                tables.insert_bytes(store, name, &text)?;
            }
        }
        return Ok(tables);
    }
    if let Some(folder) = local.filter(|path| path.is_dir()) {
        return size_tables_in(engine, &folder.join(root));
    }
    let tarballs = match local {
        Some(path) => vec![store_tarball(engine, path)?],
        None => resolved.tarballs(ROCBLAS)?,
    };
    let purpose = format!("the files in {root} but the experimental ones, less their solutions");
    let wanted = |path: &str| Path::new(path).starts_with(root) && is_compared(path);
    for tarball in &tarballs {
        let cut = SpeedTable::without_solutions;
        let all = engine.unpack_excerpts(tarball, &purpose, Logic::MAX_BYTES, wanted, cut)?;
        tables.merge("", &all.subtree(root))?;
    }
    Ok(tables)
}

/// The same for a `folder` on this machine.
fn size_tables_in(engine: &Engine, folder: &Path) -> Result<Tree> {
    let mut tables = Tree::new();
    for name in files_below(folder, |name| !is_experimental(name))? {
        let path = folder.join(&name);
        if is_compared(&name) && path.is_file() {
            Logic::check_size(&name, path.metadata().at("read", &path)?.len())?;
            let text = SpeedTable::without_solutions(&fs::read(&path).at("read", &path)?);
            tables.insert_bytes(engine.store(), name, &text)?;
        }
    }
    Ok(tables)
}

fn is_compared(path: &str) -> bool {
    is_yaml(path) && !is_experimental(path)
}

/// What is in the names of AMD's files for `problem`, whatever their batch mode and variant.
fn stem(problem: ProblemType) -> String {
    ProblemType { batching: Batching::Strided, ..problem }.to_string()
}

fn stems(problems: &[ProblemType]) -> BTreeSet<String> {
    problems.iter().copied().map(stem).collect()
}

/// The lines of `record.tsv` for this stack's locked source of rocBLAS.
pub fn tuning_record(engine: &Engine, resolved: &Resolved<'_>) -> Result<String> {
    let digest = resolved.tarballs(ROCBLAS)?.first().map(|first| first.digest.hex());
    let source = format!("{:.*}", SOURCE_DIGITS, digest.unwrap_or_default());
    let tables = size_tables(engine, resolved)?;
    let wanted = resolved.rocblas.loader.problem_types(&ProblemType::all());
    let survey = survey_tables(engine, resolved, &tables, &wanted)?;

    let mut groups = BTreeMap::<_, (BTreeSet<ProblemType>, BTreeSet<&str>)>::new();
    for file in survey.values().filter(|file| file.is_general && wanted.contains(&file.problem)) {
        let processor = file.processor.as_deref().unwrap_or(FALLBACK);
        let key = (processor, file.problem.types.to_string(), file.assessment.clone());
        let (problems, fingerprints) = groups.entry(key).or_default();
        problems.insert(file.problem);
        fingerprints.extend(file.fingerprint.as_deref());
    }

    let mut text = String::new();
    for ((processor, types, assessment), (problems, fingerprints)) in groups {
        let fingerprints = Vec::from_iter(fingerprints).join(" ");
        let columns = [
            source.as_str(),
            processor,
            &types,
            &assessment.basis.to_string(),
            assessment.measured_on.as_deref().unwrap_or(NONE),
            &problems.len().to_string(),
            if fingerprints.is_empty() { NONE } else { &fingerprints },
        ];
        text += &(columns.join("\t") + "\n");
    }
    Ok(text)
}
