//! Runs one workgroup. Its waves take turns, each until a barrier stops it or it waits for memory.

use super::processor::{Code, Processor};
use super::second::{Run, SecondRun};
use crate::fault::{Fault, FaultKind, Location};
use crate::isa::Flow;
use crate::state::{Lds, Pass, Step, Stop, Wave};

/// The most instructions in one turn, so that a wave which spins on LDS lets the others release it.
const TURN: u64 = 1 << 16;

pub(super) struct Workgroup {
    id: [u32; 3],
    places: Vec<Place>,
    first: Run,
    /// `None` until it reads memory that was never written.
    second: Option<SecondRun>,
    /// How many more instructions it may execute.
    pub budget: u64,
}

/// Where a wave is, in both runs.
#[derive(Clone, Copy, Default)]
struct Place {
    function: usize,
    index: usize,
    status: Status,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Status {
    #[default]
    Ready,
    /// It has polled global memory in vain.
    Waiting,
    AtBarrier,
    Ended,
}

/// Why a workgroup has stopped running.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Progress {
    /// It needs another workgroup or the host to do something first.
    Waiting,
    /// It has ended, or is no longer wanted.
    Done,
}

impl Workgroup {
    pub(super) fn new(processor: &Processor<'_>) -> Self {
        let Processor { config, dispatch, .. } = processor;
        let dialect = dispatch.function.dialect;
        let descriptor = &dispatch.kernel.descriptor;
        let wave = |index| Wave::new(index, dialect, descriptor, dispatch.scratch_bytes());
        let first = Run {
            waves: (0..dispatch.waves([0; 3])).map(wave).collect(),
            lds: Lds::new(dispatch.lds_bytes() as usize, config.checks),
        };
        Self { id: [0; 3], places: Vec::new(), first, second: None, budget: 0 }
    }

    /// Makes it the workgroup `id`, before its first instruction.
    pub(super) fn start(&mut self, processor: &Processor<'_>, id: [u32; 3]) {
        let dispatch = processor.dispatch;
        self.id = id;
        self.places = vec![Place { index: dispatch.entry, ..Place::default() }; dispatch.waves(id)];
        for wave in &mut self.first.waves[..self.places.len()] {
            dispatch.start(wave, id);
        }
        self.first.lds.reset();
        self.second = None;
        self.budget = processor.config.instruction_budget;
    }

    /// Runs it until it ends, waits, or is no longer `wanted`.
    pub(super) fn run(
        &mut self,
        processor: &mut Processor<'_>,
        wanted: &dyn Fn() -> bool,
    ) -> Result<Progress, Fault> {
        processor.unit.global.reset();
        if self.second.is_some() {
            processor.unit.global.pass = Pass::First;
        }
        while wanted() {
            self.release(Status::Waiting);
            for wave in 0..self.places.len() {
                if self.places[wave].status == Status::Ready {
                    self.turn(processor, wave)
                        .map_err(|stop| self.fault(processor, wave, *stop))?;
                }
            }
            let any = |status| self.places.iter().any(|place| place.status == status);
            // A wave that is still ready after a whole turn may be spinning on LDS for one that waits.
            if any(Status::Waiting) {
                return Ok(Progress::Waiting);
            } else if any(Status::Ready) {
                continue;
            } else if !any(Status::AtBarrier) {
                break;
            }
            self.release_barrier();
            // A barrier sweeps the whole LDS. Charge for that, so that an endless loop of barriers
            // is caught as soon as any other.
            self.budget =
                self.budget.saturating_sub(u64::from(processor.dispatch.lds_bytes()) / 256);
        }
        Ok(Progress::Done)
    }

    fn release(&mut self, status: Status) {
        for place in self.places.iter_mut().filter(|place| place.status == status) {
            place.status = Status::Ready;
        }
    }

    /// Waves that have ended do not hold a barrier up.
    fn release_barrier(&mut self) {
        self.release(Status::AtBarrier);
        self.first.lds.barrier();
        if let Some(second) = &mut self.second {
            second.run.lds.barrier();
        }
    }

    fn turn(&mut self, processor: &mut Processor<'_>, wave: usize) -> Step {
        let allowed = TURN.min(self.budget);
        let mut left = allowed;
        while left > 0 && self.places[wave].status == Status::Ready {
            match self.run_in_function(processor, wave, &mut left) {
                Ok(Some(address)) => {
                    let (function, index) = processor.find(address)?;
                    self.places[wave] = Place { function, index, status: Status::Ready };
                }
                Ok(None) => {}
                Err(stop) => match *stop {
                    Stop::Unwritten(what) => self.start_second_run(processor, wave, &what),
                    Stop::Fault { .. } => return Err(stop),
                },
            }
        }
        self.budget -= allowed - left;
        if self.budget == 0 && matches!(self.places[wave].status, Status::Ready | Status::Waiting) {
            let most = processor.config.instruction_budget;
            let detail =
                format!("its workgroup is still running after a budget of {most} instructions");
            return Err(Stop::wave(FaultKind::Endless, detail));
        }
        Ok(())
    }

    /// Runs until the wave stops, has no instructions `left`, or jumps to the device address returned.
    #[inline(never)]
    fn run_in_function(
        &mut self,
        processor: &mut Processor<'_>,
        number: usize,
        left: &mut u64,
    ) -> Step<Option<u64>> {
        let place = &mut self.places[number];
        let Code { function, base, counts } = &mut processor.code[place.function];
        processor.unit.base = *base;
        let wave = &mut self.first.waves[number];
        let lds = &mut self.first.lds;
        while *left > 0 {
            if let Some(stretch) = &function.stretches[place.index]
                && self.second.is_none()
                && stretch.length as u64 <= *left
            {
                let done = stretch.execute(wave, lds, &mut processor.unit);
                let first = place.index;
                place.index += done;
                *left -= done as u64;
                if done == stretch.length {
                    counts[first].stretch += 1;
                    continue;
                }
                counts[first..place.index].iter_mut().for_each(|count| count.alone += 1);
            }
            let instruction = &function.instructions[place.index];
            if wave.counters.needs_check(&instruction.footprint) {
                wave.counters.check_allocation(&instruction.footprint)?;
                if processor.config.checks.waitcnt {
                    processor.half_hazards += u64::from(instruction.check_waits(wave)?);
                }
            }
            let flow = instruction.execute(wave, lds, &mut processor.unit)?;
            counts[place.index].alone += 1;
            *left -= 1;
            if let Some(second) = &mut self.second {
                let unit = &mut processor.unit;
                let flows = [flow, second.follow(instruction, number, unit)?];
                if flows[0] != flows[1] {
                    place.index = second.rejoin((wave, lds), function, place.index, flows, unit)?;
                    continue;
                }
            }
            let next = match flow {
                Flow::Next | Flow::Barrier => place.index + 1,
                Flow::Branch => function.target(place.index),
                Flow::Jump(address) => return Ok(Some(base.wrapping_add(address))),
                Flow::End => {
                    place.status = Status::Ended;
                    break;
                }
            };
            if next >= function.instructions.len() {
                return Err(Stop::wave(FaultKind::OutOfBounds, "it goes on outside its function"));
            }
            place.index = next;
            if flow == Flow::Barrier {
                place.status = Status::AtBarrier;
                break;
            }
            if flow == Flow::Branch && processor.unit.global.polls.gives_way() {
                place.status = Status::Waiting;
                break;
            }
        }
        Ok(None)
    }

    fn start_second_run(&mut self, processor: &mut Processor<'_>, wave: usize, what: &str) {
        let Place { function, index, .. } = self.places[wave];
        let address = processor.code[function].function.address(index);
        let origin = format!("the first read was of {what}, at {address:#x}");
        self.second = Some(SecondRun::of(&self.first, origin));
        processor.unit.global.pass = Pass::First;
    }

    /// A fault of its first wave that is waiting.
    pub(super) fn fault_while_waiting(&self, processor: &Processor<'_>, stop: Stop) -> Fault {
        let waiting = self.places.iter().position(|place| place.status == Status::Waiting);
        self.fault(processor, waiting.unwrap_or(0), stop)
    }

    fn fault(&self, processor: &Processor<'_>, wave: usize, stop: Stop) -> Fault {
        let (kind, lane, mut detail) = match stop {
            Stop::Fault { kind, lane, detail } => (kind, lane, detail),
            Stop::Unwritten(what) => (FaultKind::Uninitialized, None, what),
        };
        if let (FaultKind::Uninitialized, Some(SecondRun { origin, .. })) = (kind, &self.second) {
            detail = format!("{detail}; {origin}");
        }
        let Place { function, index, .. } = self.places[wave];
        let function = &processor.code[function].function;
        let location = Location {
            address: function.address(index),
            instruction: function.text(index).to_owned(),
            workgroup: self.id,
            wave: wave as u32,
            lane: lane.unwrap_or_else(|| self.first.waves[wave].first_lane()) as u32,
        };
        Fault {
            kind,
            kernel: processor.dispatch.name.to_owned(),
            detail,
            location: Some(Box::new(location)),
        }
    }
}
