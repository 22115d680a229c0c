//! Records what a library's kernels do for a call, for the timing model.

use std::collections::BTreeMap;
use std::sync::Arc;

use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::{
    Batching, Call, MAX_SIZE, Predicate, ProblemType, Shard, Solution, workspace_bytes,
};
use rocsmith_sim::{Config, Device, Disassembler, Module};
use rocsmith_timing::{Gpu, Profile, Sampling};

use crate::gpu::launch_shape;
use crate::library::Library;
use crate::smoke::{C, Case, D, Problem};

/// The simulated memory. The matrices are never filled, so they take only address space.
const MEMORY_BYTES: u64 = 256 << 30;

/// Records any kernel of a library, at any size. It keeps the code objects that it has loaded.
pub struct Recorder<'a> {
    library: &'a Library<'a>,
    disassembler: Arc<dyn Disassembler>,
    gpu: &'a Gpu,
    device: Device,
    modules: BTreeMap<String, Module>,
    allocations: Vec<u64>,
}

impl<'a> Recorder<'a> {
    /// The profiles will be for `gpu`.
    pub fn new(
        library: &'a Library<'a>,
        disassembler: Arc<dyn Disassembler>,
        gpu: &'a Gpu,
    ) -> Result<Self> {
        let device = Device::new(Config { memory_bytes: MEMORY_BYTES, ..Config::default() })?;
        Ok(Self {
            library,
            disassembler,
            gpu,
            device,
            modules: BTreeMap::new(),
            allocations: Vec::new(),
        })
    }

    /// The solution that rocBLAS picks on this device for `problem` at `size`.
    pub fn select(
        &self,
        problem: ProblemType,
        size: [u32; 3],
    ) -> Result<(&'a Shard, &'a Solution)> {
        let [m, n, k] = size;
        if !size.iter().all(|side| (1..=MAX_SIZE).contains(side)) {
            return Err(Error::bad_input(format!("cannot predict the size {m}x{n}x{k}"))
                .reason(format!("each side must be 1 to {MAX_SIZE}")));
        }
        let call = Call::new(problem, size, 1);
        let is_apu = self.gpu.processor.device.integrated;
        self.library.folder.select_on(&call, self.gpu.units(), is_apu).ok_or_else(|| {
            Error::failed(format!("rocBLAS finds no solution for {problem} at {m}x{n}x{k}"))
        })
    }

    /// The call that [`Library::measure`] makes of `solution`.
    pub fn measured_call(problem: ProblemType, solution: &Solution, size: [u32; 3]) -> Call {
        Problem::shape(problem, &case_for(solution, size))
    }

    /// A profile of each kernel that rocBLAS launches to do `call`, which has no addresses yet.
    pub fn record(
        &mut self,
        shard: &Shard,
        solution: &Solution,
        call: &Call,
    ) -> Result<Vec<Profile>> {
        let profiles = self.attempt(shard, solution, call.clone());
        for address in self.allocations.drain(..) {
            self.device.memory().free(address)?;
        }
        let [m, n, k] = call.size;
        profiles.map_err(|error| {
            error.context(format!("cannot predict {} at {m}x{n}x{k}", solution.name))
        })
    }

    fn attempt(
        &mut self,
        shard: &Shard,
        solution: &Solution,
        mut call: Call,
    ) -> Result<Vec<Profile>> {
        let is_in_place = solution.problem_predicate.demands().in_place;
        for which in 0..call.matrices.len() {
            call.matrices[which].address = match which {
                D if is_in_place => call.matrices[C].address,
                _ => self.place(&call, which)?,
            };
        }
        match workspace_bytes(solution, &call) {
            0 => {}
            bytes => call.workspace = self.allocate(bytes, "the workspace")?,
        }
        let sampling = sampling(solution, &call);
        let mut profiles = Vec::new();
        for launch in self.library.folder.loader().launches(solution, &call, self.gpu.units())? {
            let file = self.library.file_of(shard, solution, &launch, false);
            if !self.modules.contains_key(&file) {
                let module = self
                    .device
                    .load(self.library.code().read(&file)?, self.disassembler.clone())?;
                self.modules.insert(file.clone(), module);
            }
            let module = &self.modules[&file];
            profiles.push(Profile::record(
                self.gpu,
                &self.device,
                module,
                &launch.kernel,
                &launch_shape(&launch),
                sampling,
            )?);
        }
        Ok(profiles)
    }

    /// Gives the address of a matrix, or that of the pointers to its batches.
    fn place(&mut self, call: &Call, which: usize) -> Result<u64> {
        let address = self.allocate(call.matrix_bytes()[which], "a matrix")?;
        if call.problem.batching == Batching::Strided {
            return Ok(address);
        }
        let stride =
            u64::from(call.matrices[which].batch_stride) * u64::from(call.element_bytes()[which]);
        let batches = (0..u64::from(call.batches)).map(|batch| address + batch * stride);
        let pointers = Vec::from_iter(batches.flat_map(u64::to_le_bytes));
        let array = self.allocate(pointers.len() as u64, "the pointers to a matrix")?;
        self.device.memory().write(array, &pointers)?;
        Ok(array)
    }

    fn allocate(&mut self, bytes: u64, label: &str) -> Result<u64> {
        let address = self.device.memory().alloc(bytes, label)?;
        self.allocations.push(address);
        Ok(address)
    }
}

/// The workgroups of our kernels differ only at a ragged edge of D, or in their shares of K.
fn sampling(solution: &Solution, call: &Call) -> Sampling {
    let mapping = &solution.size_mapping;
    let [m, n, k] = call.size;
    let is_even = |side: u32, tile: u32| side <= tile || side.is_multiple_of(tile);
    let parts = mapping.global_split_u;
    let are_alike = solution.is_from_rocsmith()
        && is_even(m, mapping.macro_tile[0])
        && is_even(n, mapping.macro_tile[1])
        && (parts == 1 || k.is_multiple_of(parts.saturating_mul(mapping.depth_u)));
    if are_alike { Sampling::One } else { Sampling::Spread }
}

/// A call with no addresses can select a solution that needs C to be D, so its case must have that.
pub(crate) fn case_for(solution: &Solution, size: [u32; 3]) -> Case {
    let in_place = solution.problem_predicate.terms().contains(&&Predicate::CEqualsD);
    Case { in_place, ..Case::plain(size) }
}

#[cfg(test)]
mod tests {
    use rocsmith_formats::tensile::SizeMapping;

    use super::*;

    #[test]
    fn a_solution_is_measured_in_place_only_if_it_needs_that() {
        let problem = ProblemType::all()[0];
        for (term, in_place) in [(Predicate::CEqualsD, true), (Predicate::CdStridesEqual, false)] {
            let predicate = Predicate::And { value: vec![term] };
            assert!(predicate.holds(&Call::new(problem, [8; 3], 1), "gfx1100"));
            let mapping = SizeMapping::new([8, 8, 1], [32, 16], [4, 2], 8);
            let solution = Solution::new("k".into(), 0, problem, predicate, mapping);
            assert_eq!(case_for(&solution, [8; 3]).in_place, in_place);
        }
    }
}
