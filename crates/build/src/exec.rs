//! Runs HIP programs in a stack's sysroot, on the simulator or on the real runtime.

use std::sync::Arc;

use rocsmith_catalog::{Processor, TargetId, Version};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Engine;
use rocsmith_hip_sim::{Gpu, Invocation, Setup, StandIn};

use crate::folder::LibraryFolder;
use crate::hardware::give_gpus;
use crate::locked::{GCC, HIP, HIPBLASLT, HSA, ROCBLAS};
use crate::resolved::Resolved;
use crate::verify::stack_disassembler;

/// The first whose headers `runtime/` compiles with.
const OLDEST_HIP: Version = Version::new(5, 7, 0);

/// For running programs in the sysroot of `layer` on a simulated `target`.
pub fn hip_setup(
    engine: &Arc<Engine>,
    resolved: &Resolved<'_>,
    target: &TargetId,
    layer: &str,
    library: Option<&LibraryFolder>,
) -> Result<Setup> {
    if let Some(hip) =
        resolved.stack.manifest.components.get(HIP).filter(|hip| hip.version < OLDEST_HIP)
    {
        let stack = &resolved.stack.manifest.name;
        let version = &hip.version;
        return Err(Error::failed(format!("cannot simulate {stack}'s HIP {version}"))
            .reason(format!("the stand-in for the runtime needs HIP {OLDEST_HIP} or later"))
            .hint("use another stack's HIP: name only the compiler, with `--with llvm=VERSION`"));
    }
    let mut gpu = Gpu::new(target, resolved.catalog.targets())?;
    if library.is_some_and(|library| library.of_hipblaslt().is_some())
        && let Ok(suite) = resolved.catalog.suite(HIPBLASLT)
        && suite.layer == layer
    {
        borrow_clients_code(engine, resolved, target, &suite.device_code, &mut gpu);
    }
    let sources = resolved.data.tree(engine.store(), "runtime")?;
    let mut stand_ins = Vec::new();
    for (stand_in, home) in stand_ins_of(resolved, layer)? {
        let (sysroot, llvm_bin) = resolved.toolchain().runtime(home)?;
        stand_ins.push(stand_in.action(&sysroot, &llvm_bin, &sources));
    }
    let disassembler = Arc::new(stack_disassembler(engine, resolved)?);
    let mut setup = Setup::new(&resolved.program_sysroot(layer)?, stand_ins, gpu, disassembler);
    setup.kernels = library.map(LibraryFolder::variables).unwrap_or_default();
    setup.prefix = library.and_then(|folder| folder.prefix.clone());
    Ok(setup)
}

/// AMD's test programs have kernels of their own, which are `built_for` some GPUs. If `target`
/// is none of those, its `gpu` runs the code for the one most like it where a program has no other.
pub(crate) fn borrow_clients_code(
    engine: &Engine,
    resolved: &Resolved<'_>,
    target: &TargetId,
    built_for: &[String],
    gpu: &mut Gpu,
) {
    let own = target.processor();
    let built = resolved.catalog.targets().processors();
    let built =
        built.filter(|other| built_for.contains(&other.name) && other.generation == own.generation);
    let likeness = |other: &&Processor| {
        (other.name == own.name, other.architecture == own.architecture, other.elf_machine)
    };
    if let Some(other) = built.max_by_key(likeness).filter(|other| other.name != own.name) {
        engine.progress().message(format!(
            "note: AMD's test programs have kernels of their own that are not built for {target}, so \
             the simulator runs code for {} where a program has none for {target}",
            other.name
        ));
        gpu.borrow_code_of(other);
    }
}

/// The stand-ins that programs in `layer` need, each with the layer that it is built in.
fn stand_ins_of(resolved: &Resolved<'_>, layer: &str) -> Result<Vec<(StandIn, &'static str)>> {
    let components = &resolved.stack.manifest.components;
    if components.contains_key(GCC) && !components.contains_key(HIP) {
        return Ok(vec![(StandIn::Hsa, HSA)]);
    }
    let mut stand_ins = vec![(StandIn::Hip, HIP)];
    if resolved.stack.has_rocblas(layer)? {
        stand_ins.push((StandIn::Smi, ROCBLAS));
    }
    Ok(stand_ins)
}

/// Runs a program in the sysroot of `layer` on a real GPU for `target`, and returns its exit code.
pub fn exec_on_gpu(
    engine: &Engine,
    resolved: &Resolved<'_>,
    target: &TargetId,
    layer: &str,
    library: Option<&LibraryFolder>,
    invocation: &Invocation,
) -> Result<u8> {
    let invocation = invocation.with_prefix(library.and_then(|folder| folder.prefix.as_deref()));
    let kernels = library.map(LibraryFolder::variables).unwrap_or_default();
    let program = invocation.program(&resolved.program_sysroot(layer)?, &kernels);
    engine.attach(&give_gpus(engine.config(), program, target, &invocation.env)?)
}
