//! Builds the candidates for one problem type, checks them, and predicts or times them.

use std::sync::Arc;

use rocsmith_build::{
    Resolved, Run, VerifyOptions, compile_kernel_plan, open_library, simulator_runner,
    stack_disassembler, verify_library,
};
use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Engine, Tree};
use rocsmith_formats::tensile::{Call, ProblemType, ScalarValue, Shard, Solution};
use rocsmith_gemm::{Grid, LibraryPlan, LogicFile};
use rocsmith_kernel_check::{Hardware, Library, Profiler, Recorder, Runner, Selection};
use rocsmith_timing::Model;
use typed_arena::Arena;

use super::scoreboard::{Judge, Times};
use crate::size::Size;

/// How far the model's constants are moved, to see whether a winner depends on them.
const MOVED_BY: f64 = 0.3;

/// What every search for one GPU works with.
pub struct Workbench<'a> {
    /// Compiles and caches.
    pub engine: &'a Arc<Engine>,
    /// The stack.
    pub resolved: &'a Resolved<'a>,
    /// What kernels are compiled for.
    pub target: &'a TargetId,
    /// Ranks the candidates, or with a GPU makes the short list.
    pub model: &'a Model,
    /// Picks among the short list.
    pub gpu: Option<&'a Hardware>,
}

impl Workbench<'_> {
    /// The sizes that stand for all on this device.
    pub(crate) fn grids(&self) -> Vec<Grid> {
        Grid::for_device(self.model.gpu.device.compute_units)
    }

    /// The device's compute units, as HIP counts them.
    pub(crate) fn units(&self) -> u32 {
        self.gpu.map_or_else(|| self.model.gpu.units(), Hardware::compute_units)
    }
}

/// Some candidates that were compiled together.
struct Batch<'a> {
    library: &'a Library<'a>,
    recorder: Recorder<'a>,
}

struct Entrant<'a> {
    batch: usize,
    shard: &'a Shard,
    solution: Solution,
    is_ruled_out: bool,
}

/// The candidates, numbered in the order in which they were entered.
pub(crate) struct Field<'a, 'b> {
    bench: &'b Workbench<'b>,
    problem: ProblemType,
    files: &'b Arena<Tree>,
    libraries: &'a Arena<Library<'b>>,
    /// The model with memory slower and the compute units faster, and the other way round.
    moved: [Model; 2],
    batches: Vec<Batch<'a>>,
    entrants: Vec<Entrant<'a>>,
    /// Why the model could not time a candidate, the first time that it could not.
    pub first_failure: Option<Error>,
}

impl<'a, 'b> Field<'a, 'b> {
    /// Runs `search` with an empty field for `problem`.
    pub(crate) fn with<T>(
        bench: &Workbench<'_>,
        problem: ProblemType,
        search: impl FnOnce(&mut Field<'_, '_>) -> Result<T>,
    ) -> Result<T> {
        // Libraries are added while the earlier ones are in use.
        let files = Arena::new();
        let libraries = Arena::new();
        let [slower, faster] = [1.0 + MOVED_BY, 1.0 - MOVED_BY];
        let moved = [
            bench.model.with_constants_moved(slower, faster),
            bench.model.with_constants_moved(faster, slower),
        ];
        search(&mut Field {
            bench,
            problem,
            files: &files,
            libraries: &libraries,
            moved,
            batches: Vec::new(),
            entrants: Vec::new(),
            first_failure: None,
        })
    }

    /// Compiles the solutions of `file`, and checks each against the CPU on a `selection` of cases.
    pub(crate) fn enter(&mut self, file: &LogicFile, selection: Selection) -> Result<()> {
        let Workbench { engine, resolved, target, model, gpu } = *self.bench;
        // A library has only the solutions that some row names.
        let mut file = file.clone();
        file.give_each_solution_a_row();
        let plan = LibraryPlan::new(target, std::slice::from_ref(&file), &[self.problem])?;
        let files = &*self.files.alloc(compile_kernel_plan(engine, resolved, &plan)?);
        let statically = VerifyOptions { run: Run::None, ..VerifyOptions::default() };
        verify_library(engine, resolved, target, files, &[], statically)?;
        let library: &'a Library<'a> =
            self.libraries.alloc(open_library(engine, resolved, target, files)?);
        let runner = match gpu {
            Some(gpu) => Runner::Hardware(gpu),
            None => simulator_runner(engine, resolved)?,
        };
        library.smoke_test(&runner, selection)?;

        for solution in file.solutions(target)? {
            let shard = library.shard_with(&solution.name)?;
            self.entrants.push(Entrant {
                batch: self.batches.len(),
                shard,
                solution,
                is_ruled_out: false,
            });
        }
        let disassembler = Arc::new(stack_disassembler(engine, resolved)?);
        self.batches
            .push(Batch { library, recorder: Recorder::new(library, disassembler, &model.gpu)? });
        Ok(())
    }

    pub(crate) fn solution(&self, kernel: usize) -> &Solution {
        &self.entrants[kernel].solution
    }

    /// If `kernel` ran out of registers, its predicted times are infinite from now on. No hardware
    /// result tells the model what spilling costs.
    pub(crate) fn rule_out_if_it_spills(&mut self, kernel: usize) -> Result<()> {
        let entrant = &mut self.entrants[kernel];
        let resources =
            self.batches[entrant.batch].library.resources(entrant.shard, &entrant.solution)?;
        entrant.is_ruled_out = resources.scratch_size > 0;
        Ok(())
    }

    pub(crate) fn is_ruled_out(&self, kernel: usize) -> bool {
        self.entrants[kernel].is_ruled_out
    }

    /// The time of `kernel` on `gpu`.
    pub(crate) fn time(&self, gpu: &Hardware, kernel: usize, size: Size) -> Result<Times> {
        let Entrant { batch, solution, .. } = &self.entrants[kernel];
        let runner = Runner::Hardware(gpu);
        let profiler = Profiler::new(self.batches[*batch].library, &runner);
        let microseconds = profiler.time(solution, size.sides(), size.batches())?;
        Ok(Times::certain(microseconds.max(0.001)))
    }
}

impl Judge for Field<'_, '_> {
    fn judge(&mut self, kernel: usize, size: Size, matters_below: f64) -> Result<Times> {
        let Entrant { batch, shard, solution, is_ruled_out } = &self.entrants[kernel];
        if *is_ruled_out {
            return Ok(Times::UNUSABLE);
        }
        let smaller = size.small_enough_to_trace();
        let scale = size.products() / smaller.products();
        let mut call = Call::new(self.problem, smaller.sides(), smaller.batches());
        let demands = solution.problem_predicate.demands();
        call.scalars = demands.scalars.map(|value| call.unit(value == ScalarValue::MinusOne));
        call.alternate = demands.alternate;
        let profiles = match self.batches[*batch].recorder.record(shard, solution, &call) {
            Ok(profiles) => profiles,
            Err(error) => {
                self.first_failure.get_or_insert(error);
                return Ok(Times::UNUSABLE);
            }
        };
        let predict = |model: &Model| scale * model.estimate(&profiles).predicted_us;
        let usual = predict(self.bench.model);
        let moved = (usual <= matters_below).then(|| self.moved.each_ref().map(predict));
        Ok(Times { usual, moved })
    }
}
