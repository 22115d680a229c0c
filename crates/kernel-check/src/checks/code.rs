//! Every kernel that rocBLAS would launch exists, is for this GPU, and fits it.

use rayon::prelude::*;
use rocsmith_catalog::Processor;
use rocsmith_formats::tensile::{
    Call, KernelLaunch, Loader, PORTABLE_SUFFIX, Shard, Solution, helper_file_name,
};

use super::code_objects::{Builds, check_launch};
use super::inventory::Inventory;
use super::solutions::why_impossible;
use crate::view::View;

/// Small and large, since the size of D decides which helper kernel adds up a split K.
const SIZES: [[u32; 3]; 4] = [[1, 1, 1], [96, 96, 1], [4095, 4095, 1], [4096, 4096, 1]];

pub(super) fn check(library: &View<'_>, newest_version: u8, inventory: &mut Inventory) {
    let builds = |name: &str, inventory: &mut Inventory| {
        library.code().open_builds(name, newest_version, inventory)
    };
    let helper_file = helper_file_name(library.processor());
    let helpers = builds(&helper_file, inventory);
    for (_, object) in &helpers {
        let portable = object.kernels.keys().filter(|name| name.ends_with(PORTABLE_SUFFIX)).count();
        inventory.portable_kernels += portable;
        inventory.kernels -= portable;
        inventory.helper_kernels += object.kernels.len() - portable;
    }
    let by_file =
        |shard| library.solutions_by_file(shard).into_iter().map(move |file| (shard, file));
    let files = Vec::from_iter(library.shards_with_portable().flat_map(by_file));
    let parts = files.into_par_iter().with_max_len(1).map(|(shard, (name, solutions))| {
        let mut part = Inventory::default();
        // Unless the library is lazy, the source kernels are with the helpers.
        let opened = (name != helper_file).then(|| builds(&name, &mut part));
        let own = opened.as_ref().unwrap_or(&helpers);
        for solution in
            solutions.into_iter().filter(|solution| library.defect_of(solution).is_none())
        {
            check_solution(library, shard, solution, [own, &helpers], &mut part);
        }
        part
    });
    for part in parts.collect::<Vec<_>>() {
        inventory.add(part);
    }
}

fn check_solution(
    library: &View<'_>,
    shard: &Shard,
    solution: &Solution,
    [own, helpers]: [&Builds; 2],
    inventory: &mut Inventory,
) {
    // It has a finding already, and no launch can be derived from it.
    if why_impossible(solution).is_some() {
        return;
    }
    let processor = library.target.processor();
    let launches = match launches_of(library.folder.loader(), solution, processor) {
        Ok(launches) => launches,
        Err(why) => return inventory.report("unknown-convention", &shard.file_name(), why),
    };
    for launch in launches {
        // Tensile's source kernels declare a stagger word that rocBLAS leaves out if they do not
        // stagger. Only two counts of tiles follow it, which those kernels never use.
        let mapping = &solution.size_mapping;
        let unused =
            if mapping.source_kernel && mapping.stagger_u == 0 && !launch.helper { 4 } else { 0 };
        check_launch(
            if launch.helper { helpers } else { own },
            &launch,
            unused,
            processor,
            inventory,
        );
    }
}

/// One launch of each kernel that `solution` can lead to.
fn launches_of(
    loader: Loader,
    solution: &Solution,
    processor: &Processor,
) -> Result<Vec<KernelLaunch>, String> {
    let problem =
        solution.problem().ok_or_else(|| format!("{} is no plain GEMM", solution.name))?;
    let mut all: Vec<KernelLaunch> = Vec::new();
    let demands = solution.problem_predicate.demands();
    // Only a split K brings other kernels at other sizes.
    let splits = solution.size_mapping.global_accumulation != 0;
    for size in SIZES.into_iter().take(if splits { SIZES.len() } else { 1 }) {
        let call = Call::new(problem, demands.fit(size), 1);
        let more = loader.launches(solution, &call, processor.multiprocessors());
        all.extend(more.map_err(|error| error.to_string())?);
    }
    all.sort_by(|a, b| a.kernel.cmp(&b.kernel));
    all.dedup_by(|a, b| a.kernel == b.kernel);
    Ok(all)
}
