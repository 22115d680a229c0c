//! The stack in the tests' own process, and tools in its sysroot.

use std::sync::{Arc, LazyLock, Mutex};

use rocsmith_build::{Data, Stack, TOOLCHAIN, problem_types};
use rocsmith_catalog::{Request, TargetId};
use rocsmith_commands::{Context, Globals};
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Action, Engine, Outcome, Tree};
use rocsmith_gemm::{LibraryPlan, read_logic};
use rocsmith_hip_sim::Objdump;

use super::ROOT;

/// The checkout's data folders.
pub(crate) fn data() -> &'static Data {
    static DATA: LazyLock<Data> = LazyLock::new(|| Data::read(ROOT.as_ref()).unwrap());
    &DATA
}

/// The checkout's data, and the cache and mirrors that the program would use.
pub(crate) fn context() -> &'static Context {
    static CONTEXT: LazyLock<Context> =
        LazyLock::new(|| Context::new(Globals::default(), || Data::read(ROOT.as_ref())).unwrap());
    &CONTEXT
}

/// The target that the tests build for.
pub(crate) fn gfx1100() -> TargetId {
    context().catalog().targets().parse_one("gfx1100").unwrap()
}

/// The stack for gfx1100, with its sources and toolchain unpacked and its device libraries built.
/// Tests that start together on an empty cache wait here for the first.
pub(crate) fn stack() -> &'static Stack<'static> {
    static STACK: LazyLock<Stack<'_>> = LazyLock::new(|| {
        let stack = context().stack(&Request::new(vec![gfx1100()])).unwrap();
        stack.logic_files(&gfx1100()).unwrap();
        stack.engine().sysroot_folder(&stack.sysroot(TOOLCHAIN).unwrap()).unwrap();
        stack.device_libs().unwrap();
        stack
    });
    &STACK
}

/// The stack called `name`, for `target`, as ready as [`stack`] is.
pub(crate) fn stack_named(name: &str, target: &str) -> Stack<'static> {
    static FIRST: Mutex<()> = Mutex::new(());
    let mut request = Request::new(vec![context().catalog().targets().parse_one(target).unwrap()]);
    request.stack = Some(name.to_owned());
    let stack = context().stack(&request).unwrap();
    let _turn = FIRST.lock();
    stack.device_libs().unwrap();
    stack
}

/// The plan that `build --types` makes for gfx1100.
pub(crate) fn plan(types: &str) -> LibraryPlan {
    let logic = read_logic(stack().engine(), &stack().logic_files(&gfx1100()).unwrap()).unwrap();
    LibraryPlan::new(&gfx1100(), &logic, &problem_types(&[types.into()]).unwrap()).unwrap()
}

/// A tree of files, given by name and content.
pub(crate) fn tree(files: &[(&str, &[u8])]) -> Tree {
    let mut tree = Tree::new();
    for (name, bytes) in files {
        tree.insert_bytes(stack().engine().store(), *name, bytes).unwrap();
    }
    tree
}

/// Runs one of LLVM's programs in the toolchain's sysroot, as a cached action. `line` is split at
/// white space, as in `llvm-mc -o a.o a.s`.
pub(crate) fn llvm(line: &str, inputs: Tree, outputs: &[&str]) -> Result<Outcome> {
    let (path, sysroot) = (format!("{}/{line}", stack().llvm_bin()), stack().sysroot(TOOLCHAIN)?);
    let action = Action::new(line, &sysroot, path.split_whitespace()).inputs(inputs);
    stack().engine().run(&outputs.iter().fold(action, |action, path| action.output(*path)))
}

/// The toolchain's disassembler, with which the simulator decodes.
pub(crate) fn objdump() -> Objdump {
    let engine = Arc::new(Engine::open(context().config().unwrap()).unwrap());
    Objdump::new(engine, &stack().sysroot(TOOLCHAIN).unwrap(), &stack().llvm_bin())
}

/// What an action printed.
pub(crate) fn stdout(outcome: &Outcome) -> String {
    String::from_utf8(stack().engine().store().read(&outcome.stdout).unwrap()).unwrap()
}
