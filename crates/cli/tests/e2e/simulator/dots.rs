//! `fdot2` through the device libraries that clang 16 built with the patches.

use half::f16;
use rocsmith_engine::Action;
use rocsmith_pipeline::TOOLCHAIN;

use super::{Run, link};
use crate::support::{stack_named, tree};

const KERNEL: &str = "
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
float __ockl_fdot2(half2, half2, float, bool);
kernel void k(global half2 *in, global float *out) {
  uint i = __builtin_amdgcn_workitem_id_x();
  out[i] = __ockl_fdot2(in[i], in[i + 64], 0.5f, false);
}";

#[test]
fn fdot2_gives_the_right_result_with_the_instruction_and_without() {
    let stack = stack_named("bookworm", "gfx1100");
    let halves = Vec::from_iter((0..256_u16).map(|it| f32::from(it * 7 % 31) / 4.0 - 3.0));
    let bits = |it: f32| u32::from(f16::from_f32(it).to_bits());
    let input = Vec::from_iter(halves.chunks(2).map(|it| bits(it[0]) | bits(it[1]) << 16));
    let dot = |i: usize| {
        halves[2 * i] * halves[128 + 2 * i] + halves[2 * i + 1] * halves[129 + 2 * i] + 0.5
    };

    for (processor, has_it) in
        [("gfx900", false), ("gfx906", true), ("gfx1030", true), ("gfx1100", true)]
    {
        let mut inputs = tree(&[("k.cl", KERNEL.as_bytes())]);
        inputs.merge("bitcode", &stack.device_libs().unwrap().outputs).unwrap();
        let clang =
            format!("{}/clang -target amdgcn-amd-amdhsa -mcpu={processor}", stack.llvm_bin());
        let script = format!(
            "{clang} --rocm-device-lib-path=bitcode -O2 -S k.cl; cat k.s; {clang} -c k.s -o kernel.o"
        );
        let action =
            Action::new("compile", &stack.sysroot(TOOLCHAIN).unwrap(), ["sh", "-ec", &script]);
        let compiled = stack.engine().run(&action.inputs(inputs).output("kernel.o")).unwrap();
        assert_eq!(crate::support::stdout(&compiled).contains("v_dot2"), has_it, "{processor}");

        let run = Run { input: input.clone(), ..Run::on(processor) };
        let (output, _) = run.of(&link(compiled.outputs)).unwrap();
        assert_eq!(output, Vec::from_iter((0..64).map(|i| dot(i).to_bits())), "{processor}");
    }
}
