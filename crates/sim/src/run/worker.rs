//! Runs workgroups on one thread: each to its end, unless it waits for others. It is then set aside
//! while those start.

use std::time::Duration;

use super::dispatch::Dispatch;
use super::processor::Processor;
use super::queue::Queue;
use super::workgroup::{Progress, Workgroup};
use crate::config::Config;
use crate::fault::{Fault, FaultKind};
use crate::memory::View;
use crate::state::Stop;
use crate::stats::Stats;

/// How long a thread sleeps when all its workgroups are waiting, for another thread or for the host.
const NAP: Duration = Duration::from_micros(100);
/// How many instructions of the budget that counts as, if no other thread works meanwhile.
const INSTRUCTIONS_PER_NAP: u64 = 4096;

/// A fault, and the number of its workgroup.
pub(super) type Failure = (u64, Fault);

pub(super) struct Worker<'a> {
    processor: Processor<'a>,
    queue: &'a Queue,
    /// The ids of the workgroups, if only some are to run.
    chosen: Option<&'a [[u32; 3]]>,
    /// Oldest first, each with its number.
    waiting: Vec<(u64, Workgroup)>,
    /// One that has ended, whose registers and LDS the next can take over.
    spare: Option<Workgroup>,
}

impl<'a> Worker<'a> {
    pub(super) fn new(
        config: &'a Config,
        dispatch: &'a Dispatch<'a>,
        view: View<'a>,
        queue: &'a Queue,
        chosen: Option<&'a [[u32; 3]]>,
    ) -> Self {
        let processor = Processor::new(config, dispatch, view);
        Self { processor, queue, chosen, waiting: Vec::new(), spare: None }
    }

    /// Works until the queue has nothing more for it.
    pub(super) fn work(mut self) -> Result<Stats, Failure> {
        let outcome = self.run_all();
        if let Err((number, _)) = &outcome {
            self.queue.faulted(*number);
        }
        self.queue.fall_asleep();
        outcome.map(|()| self.processor.stats())
    }

    fn run_all(&mut self) -> Result<(), Failure> {
        let mut idle_instructions = 0;
        loop {
            self.processor.unit.global.polls.has_written = false;
            let waited = std::mem::take(&mut self.waiting);
            let waited_count = waited.len();
            for (number, workgroup) in waited {
                self.run(number, workgroup)?;
            }
            let has_ended_one = self.waiting.len() < waited_count;
            // Doubling keeps the visits to waiting workgroups in proportion to their number.
            let started = self.start(self.waiting.len().max(1))?;
            if started != 0 || has_ended_one || self.processor.unit.global.polls.has_written {
                idle_instructions = 0;
                continue;
            }
            let Some((number, oldest)) = self.waiting.first() else { return Ok(()) };
            if self.queue.fall_asleep() {
                idle_instructions += INSTRUCTIONS_PER_NAP * self.waiting.len() as u64;
            }
            std::thread::sleep(NAP);
            self.queue.wake();
            if idle_instructions > self.processor.config.instruction_budget {
                let detail = "it waits for a change in memory that no workgroup and no host makes";
                let stop = Stop::wave(FaultKind::Endless, detail);
                return Err((*number, oldest.fault_while_waiting(&self.processor, *stop)));
            }
        }
    }

    /// Starts up to `most` workgroups, and returns how many there were.
    fn start(&mut self, most: usize) -> Result<usize, Failure> {
        for started in 0..most {
            let Some(number) = self.queue.take() else { return Ok(started) };
            let dispatch = self.processor.dispatch;
            let id =
                self.chosen.map_or_else(|| dispatch.workgroup(number), |ids| ids[number as usize]);
            let mut workgroup =
                self.spare.take().unwrap_or_else(|| Workgroup::new(&self.processor));
            workgroup.start(&self.processor, id);
            self.run(number, workgroup)?;
        }
        Ok(most)
    }

    fn run(&mut self, number: u64, mut workgroup: Workgroup) -> Result<(), Failure> {
        let wanted = || self.queue.wants(number);
        let budget = workgroup.budget;
        let progress =
            workgroup.run(&mut self.processor, &wanted).map_err(|fault| (number, fault))?;
        let limit = self.processor.config.launch_limit;
        if self.queue.count_instructions(budget - workgroup.budget) > limit {
            let detail = format!("it needs over {limit} instructions");
            let kernel = self.processor.dispatch.name;
            return Err((number, Fault::before_start(FaultKind::OverLimit, kernel, detail)));
        }
        // After a fault, what it waits for may never come.
        if progress == Progress::Waiting && !self.queue.has_fault() {
            self.waiting.push((number, workgroup));
        } else {
            self.queue.finished();
            self.spare = Some(workgroup);
        }
        Ok(())
    }
}
