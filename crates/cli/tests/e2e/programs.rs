//! Compiles the programs in `crates/hip-sim/tests/programs`, and reads the launches that one made.

use std::fs;

use rocsmith_engine::{Action, Tree};
use serde_json::Value;

use crate::support::{ROOT, Workspace, stack, tree};

/// Runs `clang++ FLAGS -o OUTPUT` beside the test programs, in the sysroot of `layer`.
pub(crate) fn compile(work: &Workspace, layer: &str, output: &str, flags: &str) {
    compile_in(stack(), work, layer, output, flags);
}

/// The same with another stack's compiler.
pub(crate) fn compile_in(
    stack: &crate::support::Fixture,
    work: &Workspace,
    layer: &str,
    output: &str,
    flags: &str,
) {
    let mut inputs = Tree::new();
    inputs.merge("bitcode", &stack.device_libs().unwrap().outputs).unwrap();
    let programs = fs::read_dir(format!("{ROOT}/crates/hip-sim/tests/programs")).unwrap();
    let built = fs::read_dir(work.path("")).unwrap();
    for file in programs.chain(built).map(Result::unwrap) {
        let name = file.file_name().into_string().unwrap();
        if name.ends_with(".hpp") || flags.split(' ').any(|word| word == name) {
            inputs.merge("", &tree(&[(&name, &fs::read(file.path()).unwrap())])).unwrap();
        }
    }
    let line = format!("{}/clang++ {flags} -o {output}", stack.llvm_bin());
    let sysroot = stack.sysroot(layer).unwrap();
    let action = Action::new(&line, &sysroot, line.split(' ')).inputs(inputs).output(output);
    let outputs = stack.engine().run(&action).unwrap().outputs;
    outputs.materialise(stack.engine().store(), &work.path("")).unwrap();
}

/// The launches in a file from `--trace`.
pub(crate) fn trace(work: &Workspace, name: &str) -> Vec<Value> {
    let text = work.read(name);
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
