//! Arithmetic against an independent judge: the same C++, compiled for and run on the host.

use std::sync::LazyLock;

use rocsmith_build::TOOLCHAIN;
use rocsmith_engine::Action;

use super::{Run, link, to_bytes, to_words};
use crate::support::{llvm, stack, tree};

const SOURCE: (&str, &[u8]) = ("arithmetic.cpp", include_bytes!("arithmetic.cpp"));
const FLAGS: &str = "-O2 -ffp-contract=off -fno-math-errno arithmetic.cpp";
const ROWS: usize = 4096;
/// As in the source.
const INPUTS: usize = 6;
const OUTPUTS: usize = 256;

/// The upper words of zeros, ones, infinities, NaNs and the ends of each type's range.
const EDGES: [u32; 16] = [
    0,
    1,
    0xffff_ffff,
    0x8000_0000,
    0x7fff_ffff,
    0x3f80_0000,
    0x3c00_0000,
    0x3ff0_0000,
    0x7f80_0000,
    0x7c00_0000,
    0xfff0_0000,
    0x7f7f_ffff,
    0x7fef_ffff,
    0x0080_0000,
    0x0010_0000,
    0x0001_0000,
];

/// The inputs, and the host's outputs.
static TABLE: LazyLock<(Vec<u32>, Vec<u32>)> = LazyLock::new(|| {
    let mut random = fastrand::Rng::with_seed(1);
    let word = |_| match random.u8(..4) {
        0 => EDGES[random.usize(..EDGES.len())],
        // Of moderate size as any float, so that sums and rounding have work to do.
        1 => random.u32(..) & 0x83ff_ffff | 0x4000_0000,
        _ => random.u32(..),
    };
    let inputs: Vec<_> = (0..ROWS * INPUTS).map(word).collect();
    let script =
        format!("{}/clang {FLAGS} -fuse-ld=lld -lm && ./a.out <inputs", stack().llvm_bin());
    let action =
        Action::new("evaluate", &stack().sysroot(TOOLCHAIN).unwrap(), ["sh", "-c", &script]);
    let files = tree(&[SOURCE, ("inputs", &to_bytes(&inputs))]);
    let outcome = stack().engine().run(&action.inputs(files)).unwrap();
    (inputs, to_words(&stack().engine().store().read(&outcome.stdout).unwrap()))
});

#[track_caller]
fn agrees_with_the_host(flags: &str, host_features: bool) {
    let line = format!(
        "clang -x hip {FLAGS} {flags} --offload-device-only --no-gpu-bundle-output \
        -fhip-emit-relocatable -nogpuinc -nogpulib -c -o kernel.o"
    );
    let code = link(llvm(&line, tree(&[SOURCE]), &["kernel.o"]).unwrap().outputs);
    let (inputs, expected) = &*TABLE;
    assert_eq!(expected.len(), ROWS * OUTPUTS);
    for (kernel, workgroup, rows) in [("by_lane", 64, ROWS), ("by_wave", 1, ROWS / 8)] {
        assert_eq!(code.inspect(kernel).unwrap().unknown, [""; 0]);
        let grid = rows as u32;
        let input = inputs.clone();
        let output = rows * OUTPUTS;
        let mut run = Run { kernel, grid, workgroup, input, output, ..Run::default() };
        run.config.host_features = host_features;
        let (found, _) = run.of(&code).unwrap_or_else(|fault| panic!("{fault}"));
        let wrong = (0..output).filter(|&at| found[at] != expected[at]).map(|at| {
            let row = &inputs[at / OUTPUTS * INPUTS..][..INPUTS];
            let column = at % OUTPUTS;
            (column, format!("{row:x?} gives {:#x}, not {:#x}", found[at], expected[at]))
        });
        let wrong: std::collections::BTreeMap<_, _> = wrong.collect();
        assert!(wrong.is_empty(), "{kernel}, by output word: {wrong:#?}");
    }
}

#[test]
fn in_waves_of_32() {
    agrees_with_the_host("--offload-arch=gfx1100", true);
}

#[test]
fn in_waves_of_64_and_without_the_hosts_extensions() {
    agrees_with_the_host("--offload-arch=gfx1100 -mwavefrontsize64", false);
}

#[test]
fn with_scalar_floating_point() {
    agrees_with_the_host("--offload-arch=gfx1151", true);
}

#[test]
fn on_rdna_2() {
    agrees_with_the_host("--offload-arch=gfx1030", true);
}

#[test]
fn on_cdna() {
    for processor in ["gfx908", "gfx90a", "gfx942", "gfx950"] {
        agrees_with_the_host(&format!("--offload-arch={processor}"), true);
    }
}

#[test]
fn on_rdna_4() {
    agrees_with_the_host("--offload-arch=gfx1201", true);
    agrees_with_the_host("--offload-arch=gfx12-generic -mwavefrontsize64", true);
}

#[test]
fn on_gcn() {
    agrees_with_the_host("--offload-arch=gfx900", true);
    agrees_with_the_host("--offload-arch=gfx803 -fno-gpu-flush-denormals-to-zero", true);
}
