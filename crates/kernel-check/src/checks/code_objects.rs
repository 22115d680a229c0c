//! A code object is for this GPU, and a kernel in it fits its launch.

use rocsmith_catalog::Processor;
use rocsmith_formats::code_object::{CodeObject, Feature, Kernel};
use rocsmith_formats::tensile::KernelLaunch;

use super::inventory::Inventory;
use crate::code_files::CodeFiles;
use crate::view::Bytes;

/// The builds of one code object, each with its file's name.
pub type Builds = Vec<(String, CodeObject)>;

impl CodeFiles<'_> {
    /// Reads and checks each build of the code object `name` that the target may load.
    pub fn open_builds(self, name: &str, newest_version: u8, inventory: &mut Inventory) -> Builds {
        let mut builds = Builds::new();
        for (file, xnack) in self.builds_of(name) {
            if let Some(object) = open(self, &file, xnack, newest_version, inventory) {
                builds.push((file, object));
            }
        }
        builds
    }
}

/// Checks that each of `builds` has the kernel of `launch`, and that it fits. The kernel never
/// reads the last `unused` bytes of the arguments that it declares.
pub fn check_launch(
    builds: &Builds,
    launch: &KernelLaunch,
    unused: u32,
    gpu: &Processor,
    inventory: &mut Inventory,
) {
    for (file, object) in builds {
        let fault = match object.kernels.get(&launch.kernel) {
            None => Some(("missing-kernel", "is not in the file".to_owned())),
            Some(kernel) => misfit(kernel, launch, unused, gpu),
        };
        if let Some((id, why)) = fault {
            inventory.report(id, file, format!("the kernel {} {why}", launch.kernel));
        }
    }
}

fn open(
    library: CodeFiles<'_>,
    file: &str,
    xnack: Option<bool>,
    newest_version: u8,
    inventory: &mut Inventory,
) -> Option<CodeObject> {
    if !library.source.has(file) {
        inventory.report("missing-file", file, "this code object is needed, and it is missing");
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

fn suits(object: &CodeObject, library: CodeFiles<'_>, xnack: Option<bool>) -> bool {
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
    launch: &KernelLaunch,
    unused: u32,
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
