//! Every kernel that rocBLAS would launch exists, is for this GPU, and fits it.

use rayon::prelude::*;
use rocsmith_catalog::Processor;
use rocsmith_formats::code_object::{CodeObject, Feature, Kernel};
use rocsmith_formats::tensile::{
    Call, KernelLaunch, Loader, PORTABLE_SUFFIX, Shard, Solution, helper_file_name,
};

use super::inventory::Inventory;
use super::solutions::why_impossible;
use crate::view::{Bytes, View};

/// Small and large, since the size of D decides which helper kernel adds up a split K.
const SIZES: [[u32; 3]; 4] = [[1, 1, 1], [96, 96, 1], [4095, 4095, 1], [4096, 4096, 1]];

/// The builds of one code object, each with its file's name.
type Builds = Vec<(String, CodeObject)>;

pub(super) fn check(library: &View<'_>, newest_version: u8, inventory: &mut Inventory) {
    let builds = |name: &str, inventory: &mut Inventory| -> Builds {
        let mut builds = Builds::new();
        for (file, xnack) in library.builds_of(name) {
            if let Some(object) = open(library, &file, xnack, newest_version, inventory) {
                builds.push((file, object));
            }
        }
        builds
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
        inventory.findings.extend(part.findings);
        inventory.code_objects += part.code_objects;
        inventory.kernels += part.kernels;
        inventory.kernels_with_spills += part.kernels_with_spills;
        inventory.code_object_versions.extend(part.code_object_versions);
        inventory.generic_code |= part.generic_code;
        inventory.layout.compression = inventory.layout.compression.max(part.layout.compression);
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
        for (file, object) in if launch.helper { helpers } else { own } {
            let fault = match object.kernels.get(&launch.kernel) {
                None => Some(("missing-kernel", "is not in the file".to_owned())),
                Some(kernel) => misfit(kernel, solution, &launch, processor),
            };
            if let Some((id, why)) = fault {
                inventory.report(id, file, format!("the kernel {} {why}", launch.kernel));
            }
        }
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

fn open(
    library: &View<'_>,
    file: &str,
    xnack: Option<bool>,
    newest_version: u8,
    inventory: &mut Inventory,
) -> Option<CodeObject> {
    if !library.source.has(file) {
        inventory.report("missing-file", file, "rocBLAS needs this code object, and it is missing");
        return None;
    }
    let parse = |(bytes, compression): (Bytes, _)| Ok((CodeObject::parse(&bytes)?, compression));
    let (object, compression) = match library.unbundle(file).and_then(parse) {
        Ok(opened) => opened,
        Err(error) => {
            inventory.report("unreadable-code-object", file, error.to_string());
            return None;
        }
    };
    inventory.layout.compression = inventory.layout.compression.max(compression);
    inventory.code_objects += 1;
    inventory.kernels += object.kernels.len();
    let spills = object.kernels.values().filter(|kernel| kernel.metadata.vgpr_spill_count > 0);
    inventory.kernels_with_spills += spills.count();

    if !suits(&object, library, xnack) {
        let machine = object.machine;
        let name = object.target.as_deref().unwrap_or("no target");
        let message = format!("it is for machine {machine:#x} ({name}), not {}", library.target);
        inventory.report("wrong-target", file, message);
    }
    inventory.code_object_versions.insert(object.version);
    inventory.generic_code |= library.target.processor().generic_machines.contains(&object.machine);
    if !object.has_string_table {
        inventory.report("stripped-code-object", file, "it has no section `.strtab`");
    }
    if object.version > newest_version {
        let message = format!(
            "it is code object v{}; the runtime loads up to v{newest_version}",
            object.version
        );
        inventory.report("code-object-too-new", file, message);
    }
    if let Some(relocation) = object
        .relocations
        .iter()
        .find(|relocation| relocation.symbol_address.is_none() && !relocation.symbol.is_empty())
    {
        inventory.report(
            "undefined-symbol",
            file,
            format!("it needs {}, and does not define it", relocation.symbol),
        );
    }
    Some(object)
}

fn suits(object: &CodeObject, library: &View<'_>, xnack: Option<bool>) -> bool {
    let allows = |built, wanted: Option<bool>| match built {
        Feature::On => wanted == Some(true),
        Feature::Off => wanted == Some(false),
        Feature::Any | Feature::Unsupported => true,
    };
    let Processor { elf_machine, generic_machines, .. } = library.target.processor();
    generic_machines
        .iter()
        .chain([elf_machine])
        .chain(&library.relative)
        .any(|machine| *machine == object.machine)
        && allows(object.xnack, xnack)
        && allows(object.sramecc, library.target.sramecc())
}

/// The ID and the words of the first way in which a kernel does not fit the GPU or its launch.
fn misfit(
    kernel: &Kernel,
    solution: &Solution,
    launch: &KernelLaunch,
    gpu: &Processor,
) -> Option<(&'static str, String)> {
    let Kernel { metadata, descriptor, .. } = kernel;
    if !gpu.wave_sizes.contains(&descriptor.wavefront_size) {
        let why =
            format!("runs in waves of {}, and {} cannot", descriptor.wavefront_size, gpu.name);
        return Some(("wrong-wave-size", why));
    }
    let explicit = metadata.args.iter().filter(|argument| !argument.is_hidden());
    let expected = explicit.map(|argument| argument.offset.saturating_add(argument.size)).max();
    // Tensile's source kernels declare a stagger word that rocBLAS leaves out if they do not
    // stagger. Only two counts of tiles follow it, which those kernels never use.
    let mapping = &solution.size_mapping;
    let unused =
        if mapping.source_kernel && mapping.stagger_u == 0 && !launch.helper { 4 } else { 0 };
    [
        ("too-much-lds", "bytes of LDS", descriptor.lds_bytes, gpu.lds_bytes),
        ("too-many-registers", "vector registers", metadata.vgpr_count, gpu.vgprs + gpu.agprs),
        // The count in the metadata includes the two registers of VCC.
        ("too-many-registers", "scalar registers", metadata.sgpr_count, gpu.sgprs + 2),
        (
            "workgroup-too-large",
            "threads",
            launch.threads,
            metadata.max_workgroup_size.min(gpu.max_workgroup_size),
        ),
        (
            "too-few-arguments",
            "bytes of arguments",
            expected.unwrap_or(0).saturating_sub(unused),
            launch.arguments.len() as u32,
        ),
    ]
    .into_iter()
    .find(|(_, _, needs, has)| needs > has)
    .map(|(id, what, needs, has)| (id, format!("needs {needs} {what}, and can have {has}")))
}
