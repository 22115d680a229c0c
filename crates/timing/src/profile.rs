//! Records what a launch does, from a few of its workgroups.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rocsmith_catalog::Footprint;
use rocsmith_sim::{Access, Device, Fault, Launch, Module, Operation, Tracer, WaveTrace};

use crate::architecture::Placement;
use crate::gpu::Gpu;
use crate::instruction::{Arithmetic, Instruction, classify};
use crate::loops::{self, Structure};
use crate::sharing::sharers;
use crate::stream::{Step, stream};
use crate::traffic::{Traffic, TrafficCounter};

const CODE_LINE_BYTES: u64 = 64;
/// A workgroup that has to run in full, and takes more instructions than this, is the last sample.
const COSTLY_INSTRUCTIONS: u64 = 250_000;
/// Where the sampled workgroups are in the grid. No simple fraction is among them, so they are seldom
/// at its edges.
const SAMPLED_FRACTIONS: [f64; 3] = [0.381_966, 0.618_034, 0.854_102];

/// All that the model needs of one launch on one GPU, whatever the fitted constants are.
#[derive(Debug, Clone)]
pub struct Profile {
    pub(crate) workgroups: u64,
    /// How many of them fit into a unit at once.
    pub(crate) occupancy: u64,
    pub(crate) wave_size: u32,
    pub(crate) placement: Placement,
    pub(crate) instructions: Vec<Instruction>,
    pub(crate) traffic: Vec<Traffic>,
    /// The sampled workgroup of middling length.
    pub(crate) typical: Workgroup,
    /// The longest one, if it is longer. It is often at the edge of the grid.
    pub(crate) longest: Option<Workgroup>,
    /// The mean length of the samples over the typical one's.
    pub(crate) mean_length: f64,
    /// The bytes that the whole launch touches.
    pub(crate) footprint: f64,
    /// The bytes that pass between two rounds' uses of one line. A grid sweeps one array again and
    /// again while it moves slowly through the others, so the largest array stands for that.
    pub(crate) reuse_distance: f64,
    /// The bytes that its rounds touch, each counted apart.
    pub(crate) fetched_bytes: f64,
    /// The address, the text and the index of each instruction in the typical workgroup's main loop.
    pub(crate) main_loop: Vec<(u64, String, usize)>,
    /// The cycles of each kind of arithmetic in the typical workgroup.
    arithmetic: BTreeMap<Arithmetic, f64>,
}

/// Which workgroups of a launch are run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sampling {
    /// The first, the last, and three in between.
    Spread,
    /// Only one, as the caller knows that all do the same.
    One,
}

/// One workgroup, as the replays that stand for it.
#[derive(Debug, Clone)]
pub(crate) struct Workgroup {
    pub replays: Vec<Streams>,
    /// For each wave, which stream of a replay it runs.
    pub waves: Vec<usize>,
    /// The lines of code that it fetches.
    pub code_lines: usize,
}

/// The distinct streams of a workgroup's waves in one replay, and the weight of its time.
#[derive(Debug, Clone)]
pub(crate) struct Streams {
    pub streams: Vec<Vec<Step>>,
    pub weight: f64,
}

/// The code that the sampled workgroups reached.
struct Code<'a> {
    gpu: &'a Gpu,
    operations: &'a [Operation],
    blocks: Vec<Range<usize>>,
    instructions: Vec<Instruction>,
}

impl Profile {
    /// Runs a few workgroups of a launch on the simulator's `device`, whose memory stays as it is.
    pub fn record(
        gpu: &Gpu,
        device: &Device,
        module: &Module,
        kernel: &str,
        launch: &Launch<'_>,
        sampling: Sampling,
    ) -> Result<Self, Fault> {
        let record = |tracer: &mut Tracer<'_>| Self::with_tracer(gpu, tracer, launch, sampling);
        device.trace(module, kernel, launch, record)
    }

    fn with_tracer(
        gpu: &Gpu,
        tracer: &mut Tracer<'_>,
        launch: &Launch<'_>,
        sampling: Sampling,
    ) -> Result<Self, Fault> {
        let kernel = tracer.kernel();
        let wave_size = kernel.descriptor.wavefront_size;
        let placement = Placement::of(&gpu.architecture, &kernel.descriptor);
        let occupancy = gpu.resident_workgroups(Footprint {
            threads: launch.workgroup.iter().product(),
            wave_size,
            vgprs: tracer.vector_registers(),
            sgprs: kernel.metadata.sgpr_count,
            lds_bytes: kernel.descriptor.lds_bytes + launch.dynamic_lds,
        });
        let workgroups = tracer.workgroups();
        let units = u64::from(gpu.units());
        let resident = occupancy.min(workgroups.div_ceil(units));

        let mut counter = TrafficCounter::new(gpu.architecture, gpu.l1_bytes() / resident);
        let numbers = SAMPLED_FRACTIONS.map(|fraction| (workgroups as f64 * fraction) as u64);
        let has_enough = |tracer: &Tracer<'_>| {
            sampling == Sampling::One || tracer.instructions_in_full() > COSTLY_INSTRUCTIONS
        };
        let mut samples = Vec::new();
        let mut shared_by = BTreeMap::new();
        for number in BTreeSet::from(numbers) {
            let waves = tracer.run(number)?;
            if number == numbers[0] {
                shared_by = sharers(tracer, gpu, resident * units, number, &waves[0]);
            }
            counter.add(&waves, tracer.operations());
            samples.push(waves);
            if has_enough(tracer) {
                break;
            }
        }
        // The first workgroup may have a job of its own, and the last may take a slower path at the edge.
        let mut exceptions = Vec::new();
        for number in BTreeSet::from([0, workgroups - 1]) {
            if !numbers.contains(&number) && !has_enough(tracer) {
                let waves = tracer.run(number)?;
                counter.add_exception(&waves, tracer.operations());
                exceptions.push(waves);
            }
        }
        let traffic = counter.finish(|operation| shared_by.get(&operation).copied().unwrap_or(1.0));

        let operations = tracer.operations();
        let instructions = classify(operations, gpu, wave_size);
        let code = Code { gpu, operations, blocks: tracer.blocks(), instructions };
        samples.sort_by_cached_key(|waves| code.length(waves));
        let lengths = Vec::from_iter(samples.iter().map(|waves| code.length(waves) as f64));
        let middle = (samples.len() - 1) / 2;
        let typical = &samples[middle];
        let longest = samples.iter().chain(&exceptions).max_by_key(|waves| code.length(waves));
        let longest = longest.filter(|waves| code.length(waves) > code.length(typical));
        let executions = code.executions(typical);
        let touched =
            |(traffic, count): (&Traffic, &f64)| count * traffic.new_bytes / traffic.sharers;
        let touched_by_one: f64 = traffic.iter().zip(&executions).map(touched).sum();
        let fetched_bytes = touched_by_one * workgroups as f64;
        let arrays = allocation_sizes(tracer, &samples);
        Ok(Self {
            workgroups,
            occupancy,
            wave_size,
            placement,
            typical: code.workgroup(typical),
            longest: longest.map(|waves| code.workgroup(waves)),
            mean_length: lengths.iter().sum::<f64>() / lengths.len() as f64 / lengths[middle],
            footprint: arrays.iter().sum::<f64>().min(fetched_bytes),
            reuse_distance: arrays.into_iter().fold(0.0, f64::max).min(fetched_bytes),
            fetched_bytes,
            main_loop: code.main_loop(&typical[0]),
            arithmetic: code.arithmetic(&executions),
            traffic,
            instructions: code.instructions,
        })
    }

    /// The one of several `launches` that does most arithmetic.
    pub fn main(launches: &[Self]) -> Option<&Self> {
        launches.iter().max_by(|left, right| left.work().total_cmp(&right.work()))
    }

    /// The cycles of arithmetic in the whole launch.
    fn work(&self) -> f64 {
        self.arithmetic.values().sum::<f64>() * self.workgroups as f64
    }

    /// The kinds of arithmetic that take a quarter or more of its arithmetic's cycles.
    pub fn main_arithmetic(&self) -> impl Iterator<Item = Arithmetic> {
        let all: f64 = self.arithmetic.values().sum();
        self.arithmetic
            .iter()
            .filter(move |(_, cycles)| 4.0 * **cycles >= all)
            .map(|(kind, _)| *kind)
    }
}

/// The sizes of the allocations that the samples use.
fn allocation_sizes(tracer: &Tracer<'_>, samples: &[Vec<WaveTrace>]) -> Vec<f64> {
    let mut allocations = Vec::<Range<u64>>::new();
    for access in samples.iter().flatten().flat_map(|wave| &wave.accesses) {
        if let Access::Global { lanes, .. } = access
            && let Some((_, address)) = lanes.first()
            && !allocations.iter().any(|known| known.contains(address))
        {
            allocations.extend(tracer.allocation(*address));
        }
    }
    allocations.iter().map(|range| (range.end - range.start) as f64).collect()
}

impl Code<'_> {
    fn length(&self, waves: &[WaveTrace]) -> usize {
        waves.iter().map(|wave| loops::length(&wave.path, &self.blocks)).sum()
    }

    /// How often the waves together execute each instruction.
    fn executions(&self, waves: &[WaveTrace]) -> Vec<f64> {
        let mut visits = vec![0.0; self.blocks.len()];
        for &block in waves.iter().flat_map(|wave| &wave.path) {
            visits[block as usize] += 1.0;
        }
        let mut executions = vec![0.0; self.operations.len()];
        for (block, count) in self.blocks.iter().zip(visits) {
            executions[block.clone()].fill(count);
        }
        executions
    }

    fn arithmetic(&self, executions: &[f64]) -> BTreeMap<Arithmetic, f64> {
        let mut sums = BTreeMap::new();
        for (instruction, count) in self.instructions.iter().zip(executions) {
            let (kind, cycles) = match *instruction {
                Instruction::Vector { kind, cycles, .. } => (kind, cycles),
                Instruction::Matrix { cycles, .. } => (Arithmetic::Matrix, cycles),
                _ => continue,
            };
            *sums.entry(kind).or_default() += cycles * count;
        }
        sums
    }

    fn workgroup(&self, traces: &[WaveTrace]) -> Workgroup {
        let mut paths = Vec::<(&[u32], usize)>::new();
        let mut waves = Vec::new();
        for trace in traces {
            let known = paths.iter().position(|(path, _)| *path == trace.path);
            let index = known.unwrap_or(paths.len());
            if known.is_none() {
                paths.push((&trace.path, 0));
            }
            paths[index].1 += 1;
            waves.push(index);
        }
        let steps = |path: &Vec<u32>| {
            stream(path, &self.blocks, self.operations, &self.instructions, &self.gpu.architecture)
        };
        let mut replays = Vec::new();
        for variant in loops::variants(&paths, &self.blocks) {
            let streams = variant.paths.iter().map(steps).collect();
            replays.push(Streams { streams, weight: variant.weight });
        }
        let mut lines = BTreeSet::new();
        for step in replays[0].streams.iter().flatten() {
            lines.insert(self.operations[step.operation as usize].address / CODE_LINE_BYTES);
        }
        Workgroup { replays, waves, code_lines: lines.len() }
    }

    /// For a kernel with no loop, all that the wave executes.
    fn main_loop(&self, wave: &WaveTrace) -> Vec<(u64, String, usize)> {
        let hottest = Structure::of(&wave.path).hottest_loop(&self.blocks);
        let mut listed = BTreeSet::new();
        let mut path = hottest.unwrap_or_else(|| wave.path.clone());
        path.retain(|&block| listed.insert(block));
        let indexes = path.iter().flat_map(|&block| self.blocks[block as usize].clone());
        let describe = |index: usize| {
            let operation = &self.operations[index];
            (operation.address, operation.text.clone(), index)
        };
        indexes.map(describe).collect()
    }
}

#[cfg(test)]
mod tests;
