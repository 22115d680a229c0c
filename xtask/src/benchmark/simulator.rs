//! The simulator's speed on the SGEMM kernel that rocBLAS picks, with all its checks on.

use std::hint::black_box;
use std::sync::Arc;

use rocsmith_build::{
    Kernels, LibraryOptions, Tables, problem_types, simulator_runner, unverified_library,
};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Tree;
use rocsmith_formats::tensile::{Call, Folder, helper_file_name, launches, workspace_bytes};
use rocsmith_kernel_check::Runner;
use rocsmith_sim::{Config, Device, Disassembler, Launch, Services};

use super::table::{Amount, Goal, Row};
use super::{Bench, median_time};

/// f32, with nothing transposed.
const PROBLEM: &str = "Cijk_Ailk_Bljk_SB";
/// M, N and K: dozens of workgroups for the largest tiles.
const SIDE: usize = 768;

/// D = A B.
struct Sgemm<'a> {
    bench: &'a Bench<'a>,
    disassembler: Arc<dyn Disassembler>,
    call: Call,
    /// A, B and the right D.
    matrices: [Vec<u8>; 3],
}

pub(super) fn measure(bench: &Bench<'_>) -> Result<Vec<Row>> {
    let [a, b] = inputs();
    let native = native_seconds()?;

    let mut options = LibraryOptions {
        problem_types: problem_types(&[PROBLEM.into()])?,
        ..LibraryOptions::default()
    };
    let Runner::Simulator { disassembler, .. } = simulator_runner(&bench.engine, &bench.resolved)?
    else {
        unreachable!("the stack was asked for its simulator")
    };
    let call = Call::new(options.problem_types[0], [SIDE as u32; 3], 1);
    let matrices = [&a, &b, &native_loop(&a, &b)].map(|matrix| bytes(matrix));
    let sgemm = Sgemm { bench, disassembler, call, matrices };

    let mut rows = Vec::new();
    for (kernels, tables, which) in [
        (Kernels::Native, Tables::Best, "our SGEMM"),
        (Kernels::Native, Tables::Amd, "our SGEMM with AMD's tile"),
        (Kernels::Distro, Tables::Best, "AMD's SGEMM"),
    ] {
        options.kernels = kernels;
        options.tables = tables;
        let library = unverified_library(
            &bench.engine,
            &rocsmith_build::Plan::of_library(&bench.resolved, options.clone()),
            &bench.target,
        )?;
        for (threads, on) in [(1, "one thread"), (2, "two threads")] {
            let (instructions, seconds) = sgemm.simulate(&library, threads)?;
            let rate = instructions as f64 / seconds / threads as f64 / 1e6;
            let what = format!("Simulating {which}, {on}");
            let speed = Row::new(&what, Amount::new(rate, "M/s a core"));
            rows.push(speed.goal(Goal::AtLeast(100.0)));
            if threads == 1 {
                let row = Row::new(what, Amount::seconds(seconds));
                let row = row.beside("a native loop", Amount::seconds(native));
                rows.push(row.ratio(seconds / native, "times as long").goal(Goal::AtMost(4.0)));
            }
        }
    }
    Ok(rows)
}

/// A and B: small whole numbers, whose sums are exact in any order.
fn inputs() -> [Vec<f32>; 2] {
    [7, 11].map(|period| (0..SIDE * SIDE).map(|at| (at % period) as f32 - 3.0).collect())
}

/// The time of the SGEMM as a native loop, which stands for the speed of this machine.
pub(super) fn native_seconds() -> Result<f64> {
    let [a, b] = inputs();
    median_time(|| Ok(black_box(native_loop(black_box(&a), black_box(&b)))))
}

/// Column by column, so that the compiler vectorises the innermost loop.
fn native_loop(a: &[f32], b: &[f32]) -> Vec<f32> {
    let mut d = vec![0.0; SIDE * SIDE];
    for (d, b) in d.chunks_mut(SIDE).zip(b.chunks(SIDE)) {
        for (a, b) in a.chunks(SIDE).zip(b) {
            d.iter_mut().zip(a).for_each(|(d, a)| *d += a * b);
        }
    }
    d
}

fn bytes(numbers: &[f32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

impl Sgemm<'_> {
    /// The wave instructions of one GEMM, and its seconds.
    fn simulate(&self, library: &Tree, threads: usize) -> Result<(u64, f64)> {
        let processor = self.bench.target.processor();
        let read = |name: &str| library.read(self.bench.engine.store(), name);
        let folder = Folder::load(&processor.name, read)?;
        let unserved = || Error::failed(format!("the library has no solution for {PROBLEM}"));
        let (shard, solution) = folder.select(&self.call).ok_or_else(unserved)?;

        let device = Device::new(Config { threads, ..Config::default() })?;
        let memory = device.memory();
        let [a, b, expected] = &self.matrices;
        let mut call = self.call.clone();
        let mut d = vec![0; expected.len()];
        for (matrix, content) in call.matrices.iter_mut().zip([a, b, &d, &d]) {
            matrix.address = memory.alloc(content.len() as u64, "a matrix")?;
            memory.write(matrix.address, content)?;
        }
        call.scalars[0] = bytes(&[1.0]);
        call.workspace = memory.alloc(workspace_bytes(solution, &call).max(1), "the workspace")?;

        let mut loaded = Vec::new();
        for launch in launches(solution, &call, processor.multiprocessors())? {
            let file = match launch.helper {
                true => helper_file_name(&processor.name),
                false => shard.code_object(solution, &processor.name),
            };
            loaded.push((device.load(read(&file)?, self.disassembler.clone())?, launch));
        }
        let run = || {
            loaded.iter().try_fold(0, |sum, (module, launch)| {
                let [x, y, z] = launch.groups;
                let grid = [x * launch.threads, y, z];
                let workgroup = [launch.threads, 1, 1];
                let shape = Launch {
                    grid,
                    workgroup,
                    dynamic_lds: 0,
                    services: Services::default(),
                    kernarg: &launch.arguments,
                };
                Ok(sum + device.launch(module, &launch.kernel, &shape)?.instructions)
            })
        };
        // The first launch disassembles and decodes the kernel.
        let instructions = run()?;
        let seconds = median_time(run)?;
        memory.read(call.matrices[3].address, &mut d)?;
        if d != *expected {
            return Err(Error::failed(format!("{} gave a wrong result", solution.name)));
        }
        Ok((instructions, seconds))
    }
}
