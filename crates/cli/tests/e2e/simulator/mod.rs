//! The simulator, on kernels from the stack's assembler and compiler.

mod arithmetic;
mod cdna;
mod census;
mod clang_16;
mod confirmed;
mod costs;
mod faults;
mod float8;
mod lanes;
mod launch;
mod rdna4;
mod tracer;
mod traffic;
mod waiting;

use std::sync::Arc;

use rocsmith_engine::{Action, Tree};
use rocsmith_sim::{Config, Device, Executable, Fault, Launch, Module, Services, Stats};
use rocsmith_timing::Gpu;

use crate::support::{context, llvm, objdump, stack, tree};

/// Links `kernel.o`.
fn linked(object: Tree) -> Vec<u8> {
    let linked = llvm("ld.lld -shared -o kernel.co kernel.o", object, &["kernel.co"]).unwrap();
    let digest = linked.outputs.get("kernel.co").unwrap().digest().unwrap();
    stack().engine().store().read(digest).unwrap()
}

fn load(code_object: Vec<u8>) -> Executable {
    Executable::new(code_object, Arc::new(objdump())).unwrap()
}

fn link(object: Tree) -> Executable {
    load(linked(object))
}

/// Compiles `k.hip` with HIP's headers and the device libraries.
fn compile_hip(processor: &str, mut inputs: Tree) -> Executable {
    inputs.merge("bitcode", &stack().device_libs().unwrap().outputs).unwrap();
    let line = format!(
        "{}/clang++ -std=c++20 -O2 -w -I. --offload-arch={processor} --offload-device-only \
        --no-gpu-bundle-output -fhip-emit-relocatable --rocm-device-lib-path=bitcode -c -o kernel.o k.hip",
        stack().llvm_bin()
    );
    let action = Action::new(processor, &stack().sysroot("hip").unwrap(), line.split_whitespace());
    link(stack().engine().run(&action.inputs(inputs).output("kernel.o")).unwrap().outputs)
}

/// The kernel `k` for gfx1100, with 16 vector registers.
fn assemble(body: &str, lanes: u32) -> Executable {
    assemble_for("gfx1100", lanes, 16, body)
}

fn assemble_for(processor: &str, lanes: u32, vgprs: u32, body: &str) -> Executable {
    load(assembled(processor, lanes, vgprs, body))
}

/// The kernel `k`, from instructions that `;` separates. They find the input's address in
/// `s[4:5]`, the output's in `s[6:7]`, the workgroup's id in `s2` (before gfx12), the work-item's in
/// `v0`, and four times that in `v1`. It has 1 KiB of LDS and 16 bytes of scratch, and on CDNA as
/// many accumulation registers as `vgprs`. Any `.amdhsa_` lines go to the descriptor.
fn assembled(processor: &str, lanes: u32, vgprs: u32, body: &str) -> Vec<u8> {
    let lines = body.split([';', '\n']).map(|line| format!("{}\n", line.trim()));
    let (settings, body): (String, String) = lines.partition(|line| line.starts_with(".amdhsa_"));
    let gcn = processor.starts_with("gfx9");
    let wait = if processor.starts_with("gfx12") { "s_wait_kmcnt 0" } else { "s_waitcnt 0" };
    let (next_free, setting) = match processor {
        "gfx90a" | "gfx942" | "gfx950" => (2 * vgprs, format!(".amdhsa_accum_offset {vgprs}")),
        _ if gcn => (vgprs, String::new()),
        _ => (vgprs, format!(".amdhsa_wavefront_size32 {}", u32::from(lanes == 32))),
    };
    let source = format!(
        ".text\n.globl k\n.p2align 8\n.type k,@function\nk:
        s_load_dwordx4 s[4:7], s[0:1], 0\nv_lshlrev_b32 v1, 2, v0\n{wait}
        {body}\ns_endpgm
        .rodata\n.p2align 6\n.amdhsa_kernel k
        .amdhsa_user_sgpr_kernarg_segment_ptr 1\n{setting}\n{settings}
        .amdhsa_next_free_vgpr {next_free}\n.amdhsa_next_free_sgpr 32
        .amdhsa_group_segment_fixed_size 1024\n.amdhsa_private_segment_fixed_size 16
        .end_amdhsa_kernel
        .amdgpu_metadata\n{{amdhsa.version: [1, 2], amdhsa.kernels: [{{.name: k, .symbol: k.kd, \
        .kernarg_segment_size: 16, .kernarg_segment_align: 8, .group_segment_fixed_size: 1024, \
        .private_segment_fixed_size: 16, .wavefront_size: {lanes}, .sgpr_count: 32, \
        .vgpr_count: {next_free}, .max_flat_workgroup_size: 128}}]}}\n.end_amdgpu_metadata\n"
    );
    let line = format!(
        "llvm-mc -triple=amdgcn-amd-amdhsa -mcpu={processor} -mattr=+wavefrontsize{lanes} \
        -filetype=obj -o kernel.o k.s"
    );
    linked(llvm(&line, tree(&[("k.s", source.as_bytes())]), &["kernel.o"]).unwrap().outputs)
}

/// A launch of a kernel that takes an input and an output.
struct Run<'a> {
    kernel: &'a str,
    /// What `passes` and `breaks` assemble for.
    processor: &'a str,
    config: Config,
    /// In work-items.
    grid: u32,
    workgroup: u32,
    /// The y and z of each of those.
    beyond_x: [[u32; 2]; 2],
    dynamic_lds: u32,
    input: Vec<u32>,
    /// Words after `input` that are allocated and never written.
    unwritten: usize,
    /// The output's size in words. It starts as zeros.
    output: usize,
}

impl Default for Run<'_> {
    /// One workgroup of 64, whose input counts up from 100.
    fn default() -> Self {
        let config = Config::default();
        let input = (100..164).collect();
        Self {
            kernel: "k",
            processor: "gfx1100",
            config,
            grid: 64,
            workgroup: 64,
            beyond_x: [[1; 2]; 2],
            dynamic_lds: 0,
            input,
            unwritten: 0,
            output: 64,
        }
    }
}

impl<'a> Run<'a> {
    fn on(processor: &'a str) -> Self {
        Self { processor, ..Self::default() }
    }

    /// In waves of the processor's default size.
    fn assemble(&self, body: &str) -> Executable {
        let lanes = if self.processor.starts_with("gfx9") { 64 } else { 32 };
        assemble_for(self.processor, lanes, 16, body)
    }

    /// The usual product with its processor.
    fn gpu(&self) -> Gpu {
        let catalog = context().catalog();
        let processor = catalog.targets().processor(self.processor).unwrap();
        Gpu::new(processor, catalog.device(self.processor).unwrap()).unwrap()
    }

    fn of(&self, executable: &Executable) -> Result<(Vec<u32>, Stats), Fault> {
        self.prepared(executable, |device, module, launch| {
            let stats = device.launch(module, self.kernel, launch)?;
            Ok((self.read_output(device, launch), stats))
        })
    }

    fn read_output(&self, device: &Device, launch: &Launch<'_>) -> Vec<u32> {
        let address = u64::from_le_bytes(launch.kernarg[8..].try_into().unwrap());
        let mut bytes = vec![0; 4 * self.output];
        device.memory().read(address, &mut bytes).unwrap();
        to_words(&bytes)
    }

    /// Gives `work` a new device, on which the launch is ready to start.
    fn prepared<T>(
        &self,
        executable: &Executable,
        work: impl FnOnce(&Device, &Module, &Launch<'_>) -> T,
    ) -> T {
        let device = Device::new(self.config.clone()).unwrap();
        let module = device.load_executable(executable).unwrap();
        let memory = device.memory();
        let input = memory.alloc(4 * (self.input.len() + self.unwritten) as u64, "the input");
        let input = input.unwrap();
        let bytes = vec![0; 4 * self.output];
        let output = memory.alloc(bytes.len() as u64, "the output").unwrap();
        memory.write(input, &to_bytes(&self.input)).unwrap();
        memory.write(output, &bytes).unwrap();
        let launch = Launch {
            grid: [self.grid, self.beyond_x[0][0], self.beyond_x[0][1]],
            workgroup: [self.workgroup, self.beyond_x[1][0], self.beyond_x[1][1]],
            dynamic_lds: self.dynamic_lds,
            services: Services::default(),
            kernarg: &[input.to_le_bytes(), output.to_le_bytes()].concat(),
        };
        work(&device, &module, &launch)
    }

    /// The output of `body`, which must not fault.
    #[track_caller]
    fn passes(&self, body: &str) -> Vec<u32> {
        self.of(&self.assemble(body)).unwrap_or_else(|fault| panic!("{fault}")).0
    }
}

fn to_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn to_words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}
