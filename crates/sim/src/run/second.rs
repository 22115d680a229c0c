//! The second run of a workgroup, with opposite bits in the memory that was never written. It follows
//! the first instruction by instruction, and the two must do the same to global memory.

use crate::fault::FaultKind;
use crate::function::Function;
use crate::isa::{Flow, Instruction, Unit};
use crate::state::{Lds, Pass, Step, Stop, Wave};

/// The most instructions that the runs may execute apart. Without a limit, a loop whose count was never
/// written would be reported only as endless.
const MOST_APART: usize = 10_000;

/// The state of one run of a workgroup.
#[derive(Clone)]
pub(super) struct Run {
    pub waves: Vec<Wave>,
    pub lds: Lds,
}

pub(super) struct SecondRun {
    pub run: Run,
    /// The read that started it.
    pub origin: String,
}

impl SecondRun {
    pub(super) fn of(first: &Run, origin: String) -> Self {
        let mut run = first.clone();
        run.lds.flip_unwritten();
        for wave in &mut run.waves {
            wave.scratch.flip_unwritten();
        }
        Self { run, origin }
    }

    /// Executes what the first run just has.
    #[inline(never)]
    pub(super) fn follow(
        &mut self,
        instruction: &Instruction,
        wave: usize,
        unit: &mut Unit<'_>,
    ) -> Step<Flow> {
        unit.global.pass = Pass::Second;
        let outcome = instruction.execute(&mut self.run.waves[wave], &mut self.run.lds, unit);
        unit.global.pass = Pass::First;
        outcome.map_err(|stop| match *stop {
            Stop::Fault { kind: FaultKind::Uninitialized, .. } | Stop::Unwritten(_) => stop,
            Stop::Fault { lane, detail, .. } => {
                let detail = format!("with other such bytes, {detail}");
                Box::new(Stop::Fault { kind: FaultKind::Uninitialized, lane, detail })
            }
        })
    }

    /// The instruction at `index` has sent the `first` run and this one different ways, as `flows` says.
    /// Kernels do that when they compute on values that they then drop. So the one that is behind goes
    /// on alone, until both are at the index that is returned. Meanwhile neither may meet anything
    /// beyond its own workgroup.
    #[cold]
    pub(super) fn rejoin(
        &mut self,
        first: (&mut Wave, &mut Lds),
        function: &Function,
        index: usize,
        flows: [Flow; 2],
        unit: &mut Unit<'_>,
    ) -> Step<usize> {
        let depends =
            || Stop::wave(FaultKind::Uninitialized, "where it branches depends on such bytes");
        let after = |index: usize, flow| match flow {
            Flow::Next => Ok(index + 1),
            Flow::Branch => Ok(function.target(index)),
            Flow::Jump(_) | Flow::Barrier | Flow::End => Err(depends()),
        };
        let (wave, lds) = first;
        let mut indexes = [after(index, flows[0])?, after(index, flows[1])?];
        for _ in 0..MOST_APART {
            let behind = usize::from(indexes[1] < indexes[0]);
            let instruction = function.instructions.get(indexes[behind]).ok_or_else(depends)?;
            if indexes[0] == indexes[1] {
                return Ok(indexes[0]);
            }
            if instruction.may_leave_workgroup() {
                break;
            }
            let flow = match behind {
                0 => instruction.execute(wave, lds, unit).map_err(|_| depends())?,
                _ => self.follow(instruction, wave.index, unit)?,
            };
            indexes[behind] = after(indexes[behind], flow)?;
        }
        Err(depends())
    }
}
