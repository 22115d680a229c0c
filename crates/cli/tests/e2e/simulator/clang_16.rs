//! The device libraries that clang 16 built with the patches.

use half::f16;
use rocsmith_build::TOOLCHAIN;
use rocsmith_engine::Action;

use super::{Run, link};
use crate::support::{stack_named, stdout, tree};

const FDOT2: &str = "
float __ockl_fdot2(half2, half2, float, bool);
kernel void k(global half2 *in, global float *out) {
  uint i = __builtin_amdgcn_workitem_id_x();
  out[i] = __ockl_fdot2(in[i], in[i + 64], 0.5f, false);
}";

/// Each call, what it should give, and OpenCL's bound on its error in units of the last place.
type Function = (&'static str, fn(f64) -> f64, u32);
const MATH: [Function; 10] = [
    ("exp(x)", f64::exp, 3),
    ("exp2(x)", f64::exp2, 3),
    ("log(x)", f64::ln, 3),
    ("log2(x)", f64::log2, 3),
    ("log10(x)", f64::log10, 3),
    ("ldexp(x, -3)", |x| x / 8.0, 0),
    ("(x = frexp(x, &e), ldexp(x, e + 1))", |x| x * 2.0, 0),
    ("ldexp((half)x, 2)", |x| f16::from_f64(f16::from_f64(x).to_f64() * 4.0).to_f64(), 0),
    ("round((half2)x).y", |x| f16::from_f64(x).to_f64().round(), 0),
    ("__ocml_fpclassify_f16(x) == 3", |x| is_subnormal(f16::from_f64(x)), 0),
];

fn is_subnormal(x: f16) -> f64 {
    f64::from(x.classify() == std::num::FpCategory::Subnormal)
}

/// The kernel's assembly, and its output.
fn run(source: &str, run: &Run<'_>) -> (String, Vec<u32>) {
    let stack = stack_named("bookworm", "gfx1100");
    let source = format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{source}");
    let mut inputs = tree(&[("k.cl", source.as_bytes())]);
    inputs.merge("bitcode", &stack.device_libs().unwrap().outputs).unwrap();
    let clang =
        format!("{}/clang -target amdgcn-amd-amdhsa -mcpu={}", stack.llvm_bin(), run.processor);
    let script = format!(
        "{clang} --rocm-device-lib-path=bitcode -O2 -S k.cl; cat k.s; {clang} -c k.s -o kernel.o"
    );
    let action = Action::new("compile", &stack.sysroot(TOOLCHAIN).unwrap(), ["sh", "-ec", &script]);
    let compiled = stack.engine().run(&action.inputs(inputs).output("kernel.o")).unwrap();
    (stdout(&compiled), run.of(&link(compiled.outputs)).unwrap_or_else(|fault| panic!("{fault}")).0)
}

#[test]
fn fdot2_gives_the_right_result_with_the_instruction_and_without() {
    let halves = Vec::from_iter((0..256_u16).map(|index| f32::from(index * 7 % 31) / 4.0 - 3.0));
    let bits = |value: f32| u32::from(f16::from_f32(value).to_bits());
    let input = Vec::from_iter(halves.chunks(2).map(|pair| bits(pair[0]) | bits(pair[1]) << 16));
    let dot = |i: usize| {
        halves[2 * i] * halves[128 + 2 * i] + halves[2 * i + 1] * halves[129 + 2 * i] + 0.5
    };
    for (processor, has_it) in
        [("gfx900", false), ("gfx906", true), ("gfx1030", true), ("gfx1100", true)]
    {
        let (assembly, output) = run(FDOT2, &Run { input: input.clone(), ..Run::on(processor) });
        assert_eq!(assembly.contains("v_dot2"), has_it, "{processor}");
        assert_eq!(output, Vec::from_iter((0..64).map(|i| dot(i).to_bits())), "{processor}");
    }
}

#[test]
fn the_math_that_the_patch_supplies_is_within_opencls_bounds() {
    let special =
        [0.0, 1.0, 2.5, 3e-6, 1e-40, 1e30, -140.3, f32::INFINITY, -f32::INFINITY, f32::NAN];
    let spread = (0..54_u8).map(|step| f32::from(step) * 3.617 - 103.0);
    let inputs = Vec::from_iter(special.into_iter().chain(spread));
    let lines = MATH.iter().enumerate().map(|(at, (call, ..))| {
        format!("{{ float x = in[i]; int e; out[{at} * 64 + i] = {call}; }}\n")
    });
    let source = format!(
        "int __ocml_fpclassify_f16(half);
        kernel void k(global float *in, global float *out) {{
        uint i = __builtin_amdgcn_workitem_id_x();\n{}}}",
        String::from_iter(lines)
    );
    let input = Vec::from_iter(inputs.iter().map(|value| value.to_bits()));
    let (_, output) = run(&source, &Run { input, output: 64 * MATH.len(), ..Run::on("gfx1030") });
    for ((call, reference, bound), found) in MATH.iter().zip(output.chunks(64)) {
        for (&x, &found) in inputs.iter().zip(found) {
            let expected = reference(x.into()) as f32;
            let got = f32::from_bits(found);
            let is_near = found.abs_diff(expected.to_bits()) <= *bound;
            let is_right = if expected.is_nan() { got.is_nan() } else { is_near };
            assert!(is_right, "{call} at {x:e} is {got:e}, and should be {expected:e}");
        }
    }
}

/// Every bit of 2/π that `v_trig_preop_f64` has decides the sine of some of these.
#[test]
fn the_sine_of_a_huge_angle_is_the_hosts() {
    let angles =
        Vec::from_iter((0..64).map(|step| 1.234_567_890_123_f64 * 2_f64.powi(15 + 16 * step)));
    let source = "kernel void k(global double *in, global double *out) {
        uint i = __builtin_amdgcn_workitem_id_x(); out[i] = sin(in[i]); }";
    let words = |angle: &f64| [angle.to_bits() as u32, (angle.to_bits() >> 32) as u32];
    let input = angles.iter().flat_map(words).collect();
    let (assembly, output) = run(source, &Run { input, output: 128, ..Run::on("gfx1030") });
    assert!(assembly.contains("v_trig_preop_f64"));
    for (angle, found) in angles.iter().zip(output.chunks(2)) {
        let found = f64::from_bits(u64::from(found[0]) | u64::from(found[1]) << 32);
        assert!((found - angle.sin()).abs() < 1e-15, "sin({angle:e}) is not {found}");
    }
}
