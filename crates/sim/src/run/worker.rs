//! Runs workgroups on one thread. Their waves take turns, each until a barrier stops it.

use std::sync::Arc;

use super::dispatch::Dispatch;
use crate::config::Config;
use crate::fault::{Fault, FaultKind, Location};
use crate::function::Function;
use crate::host::Host;
use crate::isa::{Flow, Instruction, Traffic, Unit, mnemonics};
use crate::memory::View;
use crate::state::{Global, Lds, Pass, Step, Stop, Wave};
use crate::stats::Stats;

/// The most instructions in one turn, so that a wave which spins lets the others release it.
const TURN: u64 = 1 << 16;

pub(super) struct Worker<'a> {
    config: &'a Config,
    dispatch: &'a Dispatch<'a>,
    unit: Unit<'a>,
    /// The kernel and the functions that it has called, with how often each instruction has run.
    code: Vec<(Arc<Function>, Vec<u64>)>,
    half_hazards: u64,
    places: Vec<Place>,
    first: Workgroup,
    /// The run with other contents in never-written memory, and the read that started it.
    second: Option<(Workgroup, String)>,
}

#[derive(Clone)]
struct Workgroup {
    waves: Vec<Wave>,
    lds: Lds,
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
    AtBarrier,
    Ended,
}

impl<'a> Worker<'a> {
    pub(super) fn new(config: &'a Config, dispatch: &'a Dispatch<'a>, view: View<'a>) -> Self {
        let global = Global::new(view, config.checks.uninitialized);
        let traffic = config.count_traffic.then(|| Traffic::new(dispatch.block()));
        let wave = |index| {
            Wave::new(
                index,
                dispatch.function.dialect,
                &dispatch.kernel.descriptor,
                dispatch.scratch_bytes(),
            )
        };
        let first = Workgroup {
            waves: (0..dispatch.waves([0; 3])).map(wave).collect(),
            lds: Lds::new(dispatch.lds_bytes() as usize, config.checks),
        };
        Self {
            config,
            dispatch,
            unit: Unit::new(
                global,
                traffic,
                Host::detect(config.host_features),
                dispatch.module.base,
            ),
            code: vec![counted(dispatch.function.clone())],
            half_hazards: 0,
            places: Vec::new(),
            first,
            second: None,
        }
    }

    pub(super) fn stats(&self) -> Stats {
        let traffic = self.unit.traffic.as_ref().map(|traffic| traffic.stats.clone());
        let mut stats = Stats { half_hazards: self.half_hazards, ..traffic.unwrap_or_default() };
        for (function, counts) in &self.code {
            stats.instructions += counts.iter().sum::<u64>();
            if !self.config.count_mnemonics {
                continue;
            }
            for (index, count) in counts.iter().enumerate().filter(|(_, count)| **count != 0) {
                for mnemonic in mnemonics(function.text(index)) {
                    match stats.mnemonics.get_mut(mnemonic) {
                        Some(total) => *total += count,
                        None => drop(stats.mnemonics.insert(mnemonic.to_owned(), *count)),
                    }
                }
            }
        }
        stats
    }

    /// Runs a workgroup to its end, or until it is no longer `wanted`. Returns the budget that it used.
    pub(super) fn run(&mut self, id: [u32; 3], wanted: &dyn Fn() -> bool) -> Result<u64, Fault> {
        self.places =
            vec![Place { index: self.dispatch.entry, ..Place::default() }; self.dispatch.waves(id)];
        for wave in &mut self.first.waves[..self.places.len()] {
            self.dispatch.start(wave, id);
        }
        self.first.lds.reset();
        self.unit.global.reset();
        self.second = None;

        let mut budget = self.config.instruction_budget;
        while wanted() {
            for wave in 0..self.places.len() {
                if self.places[wave].status == Status::Ready {
                    self.turn(wave, &mut budget).map_err(|stop| self.fault(id, wave, *stop))?;
                }
            }
            let any = |status| self.places.iter().any(|place| place.status == status);
            match (any(Status::Ready), any(Status::AtBarrier)) {
                (true, _) => {}
                (false, true) => {
                    self.release_barrier();
                    // A barrier sweeps the whole LDS. Charge for that, so that an endless loop of
                    // barriers is caught as soon as any other.
                    budget = budget.saturating_sub(u64::from(self.dispatch.lds_bytes()) / 256);
                }
                (false, false) => break,
            }
        }
        Ok(self.config.instruction_budget - budget)
    }

    /// Waves that have ended do not hold a barrier up.
    fn release_barrier(&mut self) {
        for place in &mut self.places {
            if place.status == Status::AtBarrier {
                place.status = Status::Ready;
            }
        }
        self.first.lds.barrier();
        if let Some((second, _)) = &mut self.second {
            second.lds.barrier();
        }
    }

    fn turn(&mut self, wave: usize, budget: &mut u64) -> Step {
        let allowed = TURN.min(*budget);
        let mut left = TURN.min(*budget);
        while left > 0 && self.places[wave].status == Status::Ready {
            match self.run_in_function(wave, &mut left) {
                Ok(Some(address)) => self.jump(wave, address)?,
                Ok(None) => {}
                Err(stop) => match *stop {
                    Stop::Unwritten(what) => self.start_second_run(wave, &what),
                    Stop::Fault { .. } => return Err(stop),
                },
            }
        }
        *budget -= allowed - left;
        if *budget == 0 && self.places[wave].status == Status::Ready {
            let most = self.config.instruction_budget;
            let detail =
                format!("its workgroup is still running after a budget of {most} instructions");
            return Err(Stop::wave(FaultKind::Endless, detail));
        }
        Ok(())
    }

    /// Runs until the wave stops, has no instructions `left`, or jumps to the address returned.
    fn run_in_function(&mut self, number: usize, left: &mut u64) -> Step<Option<u64>> {
        let place = &mut self.places[number];
        let (function, counts) = &mut self.code[place.function];
        let wave = &mut self.first.waves[number];
        let lds = &mut self.first.lds;
        while *left > 0 {
            if let Some(stretch) = &function.stretches[place.index]
                && self.second.is_none()
                && stretch.length as u64 <= *left
                && stretch.suits(wave)
            {
                stretch.execute(wave, &self.unit);
                counts[place.index..][..stretch.length].iter_mut().for_each(|count| *count += 1);
                place.index += stretch.length;
                *left -= stretch.length as u64;
                continue;
            }
            let instruction = &function.instructions[place.index];
            if wave.counters.needs_check(&instruction.usage.named) {
                wave.counters.check_allocation(&instruction.usage)?;
                if self.config.checks.waitcnt {
                    self.half_hazards += u64::from(instruction.check_waits(wave)?);
                }
            }
            let flow = instruction.execute(wave, lds, &mut self.unit)?;
            if let Some((second, _)) = &mut self.second {
                second.follow(instruction, number, flow, &mut self.unit)?;
            }
            counts[place.index] += 1;
            *left -= 1;
            let next = match flow {
                Flow::Next | Flow::Barrier => place.index + 1,
                Flow::Branch => function.target(place.index),
                Flow::Jump(address) => return Ok(Some(address)),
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
        }
        Ok(None)
    }

    fn jump(&mut self, wave: usize, address: u64) -> Step {
        let function = match self.code.iter().position(|(known, _)| known.range.contains(&address))
        {
            Some(known) => known,
            None => {
                let executable = &self.dispatch.module.executable;
                let decoded = executable.function_at(address, self.dispatch.function.dialect)?;
                self.code.push(counted(decoded));
                self.code.len() - 1
            }
        };
        let index = self.code[function].0.jump_target(address)?;
        self.places[wave] = Place { function, index, status: Status::Ready };
        Ok(())
    }

    fn start_second_run(&mut self, wave: usize, what: &str) {
        let mut second = self.first.clone();
        second.lds.flip_unwritten();
        for wave in &mut second.waves {
            wave.scratch.flip_unwritten();
        }
        let Place { function, index, .. } = self.places[wave];
        let address = self.code[function].0.address(index);
        self.second = Some((second, format!("the first read was of {what}, at {address:#x}")));
        self.unit.global.pass = Pass::First;
    }

    fn fault(&self, workgroup: [u32; 3], wave: usize, stop: Stop) -> Fault {
        let (kind, lane, mut detail) = match stop {
            Stop::Fault { kind, lane, detail } => (kind, lane, detail),
            Stop::Unwritten(what) => (FaultKind::Uninitialized, None, what),
        };
        if let (FaultKind::Uninitialized, Some((_, origin))) = (kind, &self.second) {
            detail = format!("{detail}; {origin}");
        }
        let Place { function, index, .. } = self.places[wave];
        let function = &self.code[function].0;
        let location = Location {
            address: function.address(index),
            instruction: function.text(index).to_owned(),
            workgroup,
            wave: wave as u32,
            lane: lane.unwrap_or_else(|| self.first.waves[wave].first_lane()) as u32,
        };
        Fault {
            kind,
            kernel: self.dispatch.name.to_owned(),
            detail,
            location: Some(Box::new(location)),
        }
    }
}

impl Workgroup {
    /// Executes what the first run just has, which must have the same outcome.
    #[inline(never)]
    fn follow(
        &mut self,
        instruction: &Instruction,
        wave: usize,
        flow: Flow,
        unit: &mut Unit<'_>,
    ) -> Step {
        unit.global.pass = Pass::Second;
        let outcome = instruction.execute(&mut self.waves[wave], &mut self.lds, unit);
        unit.global.pass = Pass::First;
        match outcome.map_err(|stop| *stop) {
            Ok(same) if same == flow => Ok(()),
            Err(Stop::Fault { kind, lane, detail }) => {
                let direct = kind == FaultKind::Uninitialized;
                let detail =
                    if direct { detail } else { format!("with other such bytes, {detail}") };
                Err(Box::new(Stop::Fault { kind: FaultKind::Uninitialized, lane, detail }))
            }
            _ => {
                Err(Stop::wave(FaultKind::Uninitialized, "where it branches depends on such bytes"))
            }
        }
    }
}

fn counted(function: Arc<Function>) -> (Arc<Function>, Vec<u64>) {
    let counts = vec![0; function.instructions.len()];
    (function, counts)
}
