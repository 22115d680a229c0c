//! Runs kernels on the simulator, on small whole numbers, so that a right result is exact.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::helper_file_name;
use rocsmith_kernel_check::{Failure, FailureKind, Selection, SmokeResult, launch_shape};
use rocsmith_sim::{Config, Device, Disassembler, Executable, Module};

use crate::launch::{Call, GELU_GRADIENT, NO_ACTIVATION, RELU, Source};
use crate::library::Library;
use crate::numbers::DataType;
use crate::tables::{ProblemType, Solution};

const BATCHES: u32 = 2;
/// The least K for each part of a split that AMD's solutions take.
const LEAST_PART: u32 = 32;
/// The most multiplications in a case.
const MAX_WORK: u64 = 1 << 31;
/// What D and E hold before a launch. It differs from nearly every right result, and the gradient of
/// GELU, which reads E, rounds to 1 there.
const UNWRITTEN: i32 = 7;

/// What a run of some kernels found.
#[derive(Default)]
pub struct Outcome {
    /// The counts of what passed.
    pub result: SmokeResult,
    /// What did not.
    pub failures: Vec<Failure>,
    /// How many kernels of each kind cannot be launched here.
    pub left_out: BTreeMap<&'static str, usize>,
}

/// A simulated GPU, with one file's kernels and the helper kernels.
struct Bench<'a> {
    library: &'a Library<'a>,
    device: Device,
    kernels: Module,
    helpers: Module,
}

/// The numbers of one GEMM. Each matrix is by batch, then by column.
struct Problem {
    sizes: [u32; 4],
    a: Vec<i32>,
    b: Vec<i32>,
    c: Vec<i32>,
    /// Each is along M, and empty in a case with no epilogue.
    alpha_vector: Vec<i32>,
    bias: Vec<i32>,
}

impl Library<'_> {
    /// Runs each chosen kernel twice: as a plain GEMM, and with all of its epilogue.
    pub fn smoke_test(
        &self,
        disassembler: &Arc<dyn Disassembler>,
        selection: Selection,
        seed: u64,
    ) -> Result<Outcome> {
        let load = |name: &str| {
            let code = self.code();
            Executable::new(code.read(&code.build_of(name, false))?, disassembler.clone())
        };
        let helpers = load(&helper_file_name(&self.target.processor().name))?;
        let shards = self.shards()?;
        let parts = shards.par_iter().map(|stem| {
            let device = Device::new(Config { threads: 1, ..Config::default() })?;
            let kernels = device.load_executable(&load(&format!("{stem}.co"))?)?;
            let helpers = device.load_executable(&helpers)?;
            Bench { library: self, device, kernels, helpers }.run_file(stem, selection, seed)
        });
        let mut all = Outcome::default();
        for part in parts.collect::<Result<Vec<_>>>()? {
            all.result = all.result.plus(part.result);
            all.failures.extend(part.failures);
            for (kind, count) in part.left_out {
                *all.left_out.entry(kind).or_default() += count;
            }
        }
        Ok(all)
    }
}

impl Bench<'_> {
    fn run_file(&mut self, stem: &str, selection: Selection, seed: u64) -> Result<Outcome> {
        let file = format!("{stem}.dat");
        let table = self.library.table(&file)?;
        let mut random = fastrand::Rng::with_seed(seed);
        let mut solutions = Vec::from_iter(&table.solutions);
        // Several solutions can launch one kernel. Any of them will do.
        random.shuffle(&mut solutions);
        solutions.sort_by_key(|solution| &solution.kernel_name);
        solutions.dedup_by_key(|solution| &solution.kernel_name);
        random.shuffle(&mut solutions);

        let mut outcome = Outcome::default();
        outcome.result.kernels = solutions.len();
        for kind in solutions.iter().filter_map(|solution| solution.untraced_kind()) {
            *outcome.left_out.entry(kind).or_default() += 1;
        }
        solutions.retain(|solution| solution.untraced_kind().is_none());
        if let Selection::Sample(size) = selection {
            solutions.truncate(size);
        }
        for solution in solutions {
            let result = &mut outcome.result;
            let mut run = |has_epilogue| self.run_case(solution, has_epilogue, &mut random, result);
            match run(false).and_then(|()| run(true)) {
                Ok(()) => outcome.result.kernels_run += 1,
                Err((kind, error)) => outcome.failures.push(Failure {
                    file: file.clone(),
                    kernel: Some(solution.kernel_name.clone()),
                    kind,
                    error: error.context(format!("solution {} fails", solution.index)),
                }),
            }
        }
        Ok(outcome)
    }

    fn run_case(
        &mut self,
        solution: &Solution,
        has_epilogue: bool,
        random: &mut fastrand::Rng,
        result: &mut SmokeResult,
    ) -> Result<(), (FailureKind, Error)> {
        let failed = |error| (FailureKind::Failed, error);
        // With a split K, the gradient of a bias needs a helper kernel whose launch is not known here.
        let takes_gradient = has_epilogue && solution.parts() == 1;
        let gradient = solution.problem_type.gradient_source().filter(|_| takes_gradient);
        let mut sizes = sizes_for(solution);
        // That gradient is of one batch.
        if gradient.is_some() {
            sizes[2] = 1;
        }
        if sizes.iter().fold(1, |work: u64, size| work.saturating_mul((*size).into())) > MAX_WORK {
            let error = Error::failed("the smallest problem that fills its tile is too large");
            return Err((FailureKind::Inconclusive, error));
        }
        let types = &solution.problem_type;
        let problem = Problem::new(types, sizes, has_epilogue, random);
        let mut allocated = Vec::new();
        let call = self
            .place(solution, &problem, has_epilogue, gradient, &mut allocated)
            .map_err(failed)?;
        for launch in solution.launches(&call, self.library.target.processor()) {
            let module = if launch.helper { &self.helpers } else { &self.kernels };
            let counts = self.device.launch(module, &launch.kernel, &launch_shape(&launch));
            let counts = counts.map_err(|fault| (FailureKind::of(&fault), fault.into()))?;
            result.instructions += counts.instructions;
            if launch.helper {
                result.helpers_run.insert(launch.kernel);
            }
        }
        let sums = problem.sums(types, &call);
        if types.use_e && !types.use_gradient {
            self.compare("E", call.e, types.e_type, &sums, sizes).map_err(failed)?;
        }
        let least = if call.activation == RELU { 0 } else { i32::MIN };
        let activated = Vec::from_iter(sums.into_iter().map(|sum| sum.max(least)));
        self.compare("D", call.d, types.d_type, &activated, sizes).map_err(failed)?;
        if types.output_amax_d {
            let amax = activated.iter().fold(0, |most, value| value.abs().max(most));
            self.compare("amax", call.amax[0], DataType::Float, &[amax], sizes).map_err(failed)?;
        }
        if let Some(source) = gradient {
            let expected = problem.bias_gradient(types, source, &activated);
            let name = "the gradient of the bias";
            self.compare(name, call.bias, types.bias_type(), &expected, sizes).map_err(failed)?;
        }
        for address in allocated {
            self.device.memory().free(address).map_err(failed)?;
        }
        result.cases += 1;
        Ok(())
    }

    /// Puts `problem` on the GPU.
    fn place(
        &mut self,
        solution: &Solution,
        problem: &Problem,
        has_epilogue: bool,
        gradient: Option<Source>,
        allocated: &mut Vec<u64>,
    ) -> Result<Call> {
        let types = &solution.problem_type;
        let mut upload = |label: &str, data_type: DataType, numbers: &[i32]| -> Result<u64> {
            if numbers.is_empty() {
                return Ok(0);
            }
            let bytes = Vec::from_iter(numbers.iter().flat_map(|value| data_type.encode(*value)));
            let address = self.device.memory().alloc(bytes.len() as u64, label)?;
            self.device.memory().write(address, &bytes)?;
            allocated.push(address);
            Ok(address)
        };
        let [m, n, ..] = problem.sizes.map(|size| size as usize);
        let unwritten = vec![UNWRITTEN; problem.c.len()];
        let has_workspace = solution.parts() > 1 || gradient.is_some() || types.output_amax_d;
        let parts = if has_workspace { solution.parts() as usize } else { 0 };
        let bias = match gradient {
            None => problem.bias.clone(),
            Some(source) => vec![UNWRITTEN; if source == Source::B { n } else { m }],
        };
        let mut call = Call {
            sizes: problem.sizes,
            a: upload("matrix A", types.a_type, &problem.a)?,
            b: upload("matrix B", types.b_type, &problem.b)?,
            c: upload("matrix C", types.c_type, &problem.c)?,
            d: upload("matrix D", types.d_type, &unwritten)?,
            e: upload("matrix E", types.e_type, if types.use_e { &unwritten } else { &[] })?,
            workspace: upload("the workspace", types.compute_type, &unwritten.repeat(parts))?,
            alpha: if has_epilogue { -1 } else { 1 },
            beta: i32::from(has_epilogue),
            alpha_vector: upload("the vector of alpha", types.compute_type, &problem.alpha_vector)?,
            bias: upload("the bias", types.bias_type(), &bias)?,
            activation: NO_ACTIVATION,
            ..Call::default()
        };
        if types.output_amax_d {
            call.amax[0] = upload("amax", DataType::Float, &[UNWRITTEN])?;
            call.amax[1] = upload("the synchronizer", DataType::Int32, &[0; 2])?;
        }
        if has_epilogue && !types.use_scale_ab.is_empty() {
            let [of_a, of_b] = if types.use_scale_ab == "Vector" { [m, n] } else { [1, 1] };
            call.scales[0] = upload("the scale of A", types.compute_type, &vec![-1; of_a])?;
            call.scales[1] = upload("the scale of B", types.compute_type, &vec![1; of_b])?;
        }
        if types.use_gradient && types.use_e {
            call.activation = GELU_GRADIENT;
        } else if has_epilogue && types.has_activation() && !types.use_gradient {
            call.activation = RELU;
        }
        if types.grouped_gemm {
            let bytes = solution.group_arguments(&call).into_iter().map(i32::from);
            call.group = upload("the group's arguments", DataType::Int8, &Vec::from_iter(bytes))?;
        }
        Ok(call)
    }

    fn compare(
        &mut self,
        name: &str,
        address: u64,
        data_type: DataType,
        expected: &[i32],
        [m, n, _, k]: [u32; 4],
    ) -> Result<()> {
        let mut bytes = vec![0; expected.len() * data_type.bytes()];
        self.device.memory().read(address, &mut bytes)?;
        let mut elements = bytes.chunks(data_type.bytes()).zip(expected).zip(0..);
        match elements.find(|((bytes, value), _)| !data_type.holds(bytes, **value)) {
            None => Ok(()),
            Some(((bytes, value), place)) => Err(Error::failed(format!(
                "at {m}x{n}x{k}, row {} and column {} of {name} in batch {} should be {value}, and \
                 has the bytes {bytes:02x?}",
                place % m,
                place / m % n,
                place / m / n
            ))),
        }
    }
}

/// More than a tile each way, with a ragged edge wherever the solution allows one.
fn sizes_for(solution: &Solution) -> [u32; 4] {
    let [tile_m, tile_n, _] = solution.size_mapping.macro_tile.map(u32::from);
    let fitted = |size: u32, kind: &str| size.next_multiple_of(solution.condition(kind));
    let part = u32::from(solution.size_mapping.depth_u).max(LEAST_PART);
    [
        fitted(tile_m + 19, "Free0SizeMultiple"),
        fitted(tile_n + 19, "Free1SizeMultiple"),
        BATCHES,
        fitted(part.saturating_mul(solution.parts() + 1) + 7, "BoundSizeMultiple"),
    ]
}

impl Problem {
    fn new(
        types: &ProblemType,
        sizes: [u32; 4],
        has_epilogue: bool,
        random: &mut fastrand::Rng,
    ) -> Self {
        let [m, n, batches, k] = sizes.map(|size| size as usize);
        // A row of A has few numbers, so that even the narrowest type holds its sums exactly.
        let terms = if types.d_type.is_float8() { 4 } else { 64 };
        let mut a = vec![0; m * k * batches];
        for (batch, row) in (0..batches).flat_map(|batch| (0..m).map(move |row| (batch, row))) {
            for _ in 0..terms {
                let step = random.usize(..k);
                let place = if types.trans_a { row * k + step } else { step * m + row };
                a[batch * m * k + place] = random.i32(-1..=1);
            }
        }
        let mut numbers = |count| Vec::from_iter((0..count).map(|_| random.i32(-1..=1)));
        let along_m = |is_there: bool| if has_epilogue && is_there { m } else { 0 };
        Self {
            sizes,
            a,
            b: numbers(k * n * batches),
            c: numbers(m * n * batches),
            alpha_vector: numbers(along_m(types.use_scale_alpha_vec != 0)),
            bias: numbers(along_m(types.use_bias != 0 && !types.use_gradient)),
        }
    }

    /// The sum of each row of op(A) or of `d`, or of each column of op(B), with one batch.
    fn bias_gradient(&self, types: &ProblemType, source: Source, d: &[i32]) -> Vec<i32> {
        let [m, n, _, k] = self.sizes.map(|size| size as usize);
        let (matrix, lines, has_contiguous_lines) = match source {
            Source::A => (&self.a[..], m, types.trans_a),
            Source::B => (&self.b[..], n, !types.trans_b),
            Source::D => (d, m, false),
        };
        let mut sums = vec![0; lines];
        for (place, value) in matrix.iter().enumerate() {
            sums[if has_contiguous_lines { place / k } else { place % lines }] += value;
        }
        sums
    }

    /// D before its activation.
    fn sums(&self, types: &ProblemType, call: &Call) -> Vec<i32> {
        let [m, n, _, k] = self.sizes.map(|size| size as usize);
        let scale = if call.scales[0] == 0 { 1 } else { -1 };
        let element = |(place, c): (usize, &i32)| {
            let (row, column, batch) = (place % m, place / m % n, place / m / n);
            let product = |step: usize| {
                let in_a = if types.trans_a { row * k + step } else { step * m + row };
                let in_b = if types.trans_b { step * n + column } else { column * k + step };
                self.a[batch * m * k + in_a] * self.b[batch * k * n + in_b]
            };
            let alpha = call.alpha * scale * self.alpha_vector.get(row).unwrap_or(&1);
            alpha * (0..k).map(product).sum::<i32>()
                + call.beta * c
                + self.bias.get(row).unwrap_or(&0)
        };
        self.c.iter().enumerate().map(element).collect()
    }
}
