//! Asks the resolver for every cell, and keeps each answer once.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rocsmith_build::{Buildable, Data};
use rocsmith_catalog::{Catalog, Processor, TargetId};
use rocsmith_diagnostic::Result;
use rocsmith_engine::Progress;
use rocsmith_formats::tensile::ProblemType;

use crate::axes::{Axes, DEVICE_LIBS, GEMM};
use crate::cell;
use crate::distro::Distro;
use crate::input::SCHEMA;
use crate::library::Library;
use crate::model::{Answer, Gpu, Report, TARGET};
use crate::sources::Sources;

const COMPONENTS: [&str; 3] = [GEMM, "rocblas", DEVICE_LIBS];

/// What a report covers.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    /// The GPUs. With none, every one.
    pub targets: Vec<TargetId>,
    /// What is to be built. With none, the GEMM library, rocBLAS and the device libraries.
    pub components: Vec<String>,
    /// The commit of the manifests, if it is known.
    pub revision: Option<String>,
    /// The names of the folders that were laid over them.
    pub overlays: Vec<String>,
}

/// Numbers distinct values in the order in which they are first seen.
struct Pool<T>(BTreeMap<T, usize>);

impl<T: Ord> Pool<T> {
    fn new() -> Self {
        Self(BTreeMap::new())
    }

    fn index(&mut self, value: T) -> usize {
        let next = self.0.len();
        *self.0.entry(value).or_insert(next)
    }

    fn into_list(self) -> Vec<T> {
        let by_index = BTreeMap::from_iter(self.0.into_iter().map(|(value, at)| (at, value)));
        by_index.into_values().collect()
    }
}

impl Report {
    /// Answers for every compiler and release in the manifests.
    pub fn new(
        catalog: &Catalog,
        data: &Data,
        scope: &Scope,
        sources: Sources,
        progress: &Progress,
    ) -> Result<Self> {
        let is_named = |processor: &&Processor| {
            scope.targets.is_empty()
                || scope.targets.iter().any(|target| target.processor().name == processor.name)
        };
        let processors = Vec::from_iter(catalog.targets().processors().filter(is_named));
        let place = |gpu: &String| processors.iter().position(|processor| processor.name == *gpu);
        let is_shown = |gpu: &String| {
            processors.iter().flat_map(|processor| processor.gpus()).any(|member| member == gpu)
        };
        let mut speeds = sources.speeds();
        speeds.retain(|speed| is_shown(&speed.gpu));
        let (predictions, speeds) =
            speeds.into_iter().partition(|speed| speed.prediction.is_some());
        let recipes = sources.recipes.iter().filter(|build| place(&build.target).is_some());
        let recipes = recipes.cloned().collect();
        let suites = sources.suites.iter().filter(|run| is_shown(&run.target)).cloned().collect();
        let targets = catalog.targets().all().filter(|target| is_named(&target.processor()));
        let buildable = Buildable::all(data, catalog, &Vec::from_iter(targets));
        let (mut libraries, mut hardware) = sources.joined();
        libraries.retain(|library| is_shown(&library.gpu));
        libraries.sort_by_key(|library| place(&library.gpu));
        hardware.retain(|run| is_shown(&run.gpu));

        let named = Vec::from_iter(scope.components.iter().map(String::as_str));
        let mut all_axes = Vec::<Axes>::new();
        let mut seen = Vec::new();
        for name in if named.is_empty() { &COMPONENTS[..] } else { &named } {
            let name = catalog.outline(name)?.name;
            if !seen.contains(&name) {
                all_axes.extend(Axes::all(catalog, &name, &libraries)?);
                seen.push(name);
            }
        }
        let mut grids = Pool::new();
        let mut answers = Pool::new();
        let mut sentences = Pool::new();
        let mut tables = Vec::new();
        let stage = progress.stage("filling grids", (all_axes.len() * processors.len()) as u64);
        for axes in &all_axes {
            let mut by_gpu = BTreeMap::new();
            for Processor { name, .. } in &processors {
                let mut index = |answer: &Answer<String>| {
                    answers.index(answer.map(|text| sentences.index(text.replace(name, TARGET))))
                };
                let gpu = catalog.targets().parse_one(name)?;
                let cells = cells(data, catalog, axes, &gpu, &libraries)?;
                let grid = cells.iter().map(|row| Vec::from_iter(row.iter().map(&mut index)));
                by_gpu.insert(name.clone(), grids.index(Vec::from_iter(grid)));
                stage.tick(1);
            }
            tables.push(axes.table(by_gpu));
        }
        Ok(Self {
            schema: SCHEMA,
            rocsmith: env!("CARGO_PKG_VERSION").to_owned(),
            revision: scope.revision.clone(),
            overlays: scope.overlays.clone(),
            gpus: processors.into_iter().map(|processor| gpu(processor, &buildable)).collect(),
            tables,
            grids: grids.into_list(),
            answers: answers.into_list(),
            sentences: sentences.into_list(),
            libraries,
            hardware,
            speeds,
            predictions,
            distros: Distro::all(catalog, &buildable),
            shipped_sets: catalog.shipped_sets().to_vec(),
            recipes,
            suites,
            meanings: meanings(catalog),
            retail_words: catalog.targets().retail_words().iter().cloned().collect(),
        })
    }
}

fn meanings(catalog: &Catalog) -> BTreeMap<String, String> {
    let mut meanings = BTreeMap::new();
    for patch in catalog.patches() {
        let place = patch.elsewhere().map(|place| format!(". See {place}"));
        meanings.insert(patch.id.clone(), patch.subject.clone() + &place.unwrap_or_default());
    }
    for problem in ProblemType::all() {
        meanings.insert(problem.types.to_string(), problem.types.in_words());
    }
    meanings
}

fn gpu(processor: &Processor, buildable: &[Buildable]) -> Gpu {
    let builds_it =
        |build: &Buildable| build.component == GEMM && build.gpus.contains(&processor.name);
    Gpu {
        name: processor.name.clone(),
        architecture: processor.architecture.clone(),
        products: processor.products.iter().map(|product| product.name.clone()).collect(),
        code_names: processor.code_names.clone(),
        families: processor.families.clone(),
        members: processor.members.clone(),
        buildable: buildable.iter().any(builds_it),
    }
}

fn cells(
    data: &Data,
    catalog: &Catalog,
    axes: &Axes,
    gpu: &TargetId,
    built: &[Library],
) -> Result<Vec<Vec<Answer<String>>>> {
    let rows = axes.rows.par_iter().map(|row| {
        let requests = axes.compiler.series.iter().map(|column| axes.request(gpu, row, column));
        requests
            .map(|request| cell::answer(data, catalog, &request, &axes.compiler.name, built))
            .collect()
    });
    rows.collect()
}
