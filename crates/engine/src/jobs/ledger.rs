//! The jobs that run and those that wait, and what room is left.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustix::process::{Pid, Signal};

use super::{Jobserver, Need, Processes, Usage};

/// Taken for a job until one of its kind has finished.
const GUESS: u64 = 512 << 20;
/// Taken for one that was too quick to be measured.
const LEAST: u64 = 32 << 20;
/// Of the limit, the percentage that jobs are admitted up to, and that at which one is stopped.
/// The rest is for what grows between two looks.
const FILL: u64 = 85;
const BRINK: u64 = 93;

#[derive(Debug)]
pub(super) struct Job {
    pub need: Need,
    /// Its sandbox, and the signal that ends that with all that is in it.
    pub process: Option<(Pid, Signal)>,
    pub jobserver: Option<Jobserver>,
    /// How many processes it was told that it may run.
    pub width: usize,
    pub now: Usage,
    /// The most that one of its slots has taken.
    pub peak: u64,
    /// The most slots that were in use at once, its own among them.
    pub crowd: usize,
    pub stopped: bool,
}

impl Job {
    /// A tool that has no jobserver takes slots without asking.
    fn slots(&self) -> usize {
        let unasked = if self.need.is_parallel { self.now.busy.min(self.width) } else { 0 };
        unasked.max(1 + self.jobserver.as_ref().map_or(0, Jobserver::lent))
    }
}

#[derive(Debug, Default)]
pub(super) struct Ledger {
    pub jobs: usize,
    pub limit: u64,
    /// What this process has in use, with its children that are no jobs.
    pub own: u64,
    /// By priority, and then by arrival.
    pub waiting: BTreeSet<(Reverse<(u64, u64)>, u64)>,
    pub running: BTreeMap<u64, Job>,
    /// The most that a finished job of each kind took.
    pub learned: BTreeMap<String, u64>,
    pub arrivals: u64,
    pub is_watched: bool,
}

impl Ledger {
    /// What to set aside for each slot of a job that has taken `peak` so far.
    fn estimate(&self, need: &Need, peak: u64) -> u64 {
        let known = need.memory.or(self.learned.get(&need.kind).copied());
        known.map_or(GUESS, |bytes| bytes + bytes / 8).max(peak + peak / 8).max(LEAST)
    }

    fn slots(&self) -> usize {
        self.running.values().map(Job::slots).sum()
    }

    fn free_memory(&self) -> u64 {
        let reserved = |job: &Job| {
            job.now.resident.max(self.estimate(&job.need, job.peak) * job.slots() as u64)
        };
        (self.limit / 100 * FILL)
            .saturating_sub(self.own + self.running.values().map(reserved).sum::<u64>())
    }

    fn has_room(&self, need: &Need, peak: u64) -> bool {
        let most = self.running.values().map(|job| job.need.at_most).fold(self.jobs, usize::min);
        self.slots() < most.min(need.at_most) && self.estimate(need, peak) <= self.free_memory()
    }

    /// Whether `need` can start, once idle slots are taken back. One job always can.
    pub(super) fn makes_room(&mut self, need: &Need) -> bool {
        while !self.running.is_empty() && !self.has_room(need, 0) {
            if !self.reclaim_one() {
                return false;
            }
        }
        true
    }

    /// Takes back a slot that was lent and is not in use, if there is one.
    fn reclaim_one(&mut self) -> bool {
        self.running.values_mut().flat_map(|job| &mut job.jobserver).any(Jobserver::reclaim)
    }

    pub(super) fn start(&mut self, id: u64, need: Need) -> usize {
        let fit =
            usize::try_from(self.free_memory() / self.estimate(&need, 0)).unwrap_or(usize::MAX);
        let width = if need.is_parallel { fit.min(self.jobs).min(need.at_most).max(1) } else { 1 };
        let (now, crowd) = (Usage::default(), width);
        self.running.insert(
            id,
            Job {
                need,
                process: None,
                jobserver: None,
                width,
                now,
                peak: 0,
                crowd,
                stopped: false,
            },
        );
        self.count_crowd();
        width
    }

    pub(super) fn finish(&mut self, id: u64) {
        if let Some(job) = self.running.remove(&id) {
            let most = self.learned.entry(job.need.kind).or_default();
            *most = job.peak.max(*most);
        }
    }

    fn count_crowd(&mut self) {
        let idle: usize =
            self.running.values().flat_map(|job| &job.jobserver).map(Jobserver::idle).sum();
        let slots = self.slots() - idle;
        self.running.values_mut().for_each(|job| job.crowd = job.crowd.max(slots));
    }

    /// Lends the free slots in turn, unless a job waits for them.
    pub(super) fn lend(&mut self) {
        while self.free_memory() == 0 && self.reclaim_one() {}
        while self.waiting.is_empty() {
            let able = self
                .running
                .iter()
                .filter(|(_, job)| job.jobserver.is_some() && self.has_room(&job.need, job.peak));
            let poorest = able
                .min_by_key(|(_, job)| job.jobserver.as_ref().map(Jobserver::lent))
                .map(|(id, _)| *id);
            if !poorest
                .and_then(|id| self.running.get_mut(&id)?.jobserver.as_mut())
                .is_some_and(Jobserver::lend)
            {
                break;
            }
        }
    }

    /// Takes in what is in use, and stops the youngest jobs while that is too much.
    pub(super) fn observe(&mut self, processes: &Processes) {
        for job in self.running.values_mut() {
            let Some((process, _)) = job.process else { continue };
            job.now = processes.usage(process.as_raw_pid().cast_unsigned());
            job.peak =
                job.peak.max(if job.need.is_parallel { job.now.largest } else { job.now.resident });
        }
        self.count_crowd();
        let all = processes.usage(std::process::id()).resident;
        self.own = all.saturating_sub(self.running.values().map(|job| job.now.resident).sum());

        let mut alive = Vec::from_iter(self.running.values_mut().filter(|job| !job.stopped));
        let mut used = self.own + alive.iter().map(|job| job.now.resident).sum::<u64>();
        while used > self.limit / 100 * BRINK
            && let Some(job) = alive.pop()
            // The last one has something to gain only if it runs several processes itself.
            && (!alive.is_empty() || job.need.is_parallel && job.now.busy > 1 && job.need.at_most > 1)
        {
            if let Some((process, signal)) = job.process {
                job.stopped = rustix::process::kill_process(process, signal).is_ok();
                used -= job.now.resident;
            }
        }
    }
}
