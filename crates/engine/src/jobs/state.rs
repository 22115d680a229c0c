//! The jobs that run and those that wait, and what room is left.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustix::process::{Pid, Signal};

use super::jobserver::Jobserver;
use super::memory::{Processes, Usage};

/// The memory that a job is assumed to need until one of its kind has finished.
const UNKNOWN_JOB_BYTES: u64 = 512 << 20;
/// The same for a job that was too quick to be measured.
const MIN_JOB_BYTES: u64 = 32 << 20;
/// Jobs start while their estimates fit in this percentage of the memory limit.
const START_PERCENT: u64 = 85;
/// Above this percentage a job is stopped. The rest is for what grows between two samples.
const STOP_PERCENT: u64 = 93;

/// Which waiting job starts first: the one in the longest chain, and then the costliest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Priority {
    /// The length of the chain of steps that it is in, in milliseconds.
    pub chain: u64,
    /// Its own length, in any unit that the jobs of its stage share.
    pub cost: u64,
}

/// What a job asks for.
#[derive(Debug, Clone)]
pub(crate) struct JobRequest {
    pub priority: Priority,
    /// Jobs of one kind are assumed to need the same memory.
    pub kind: String,
    /// The bytes that each of its slots took in its last run.
    pub memory: Option<u64>,
    /// How many slots may be in use while it runs.
    pub max_concurrency: usize,
    /// Whether it runs several processes of its own.
    pub is_parallel: bool,
}

impl JobRequest {
    /// After the job ran out of memory, asks for half as many jobs beside it and half as much again
    /// of the memory that it took.
    pub(crate) fn ask_for_more_room(&mut self, failed: &JobStats) {
        self.max_concurrency = (failed.concurrency.min(self.max_concurrency) / 2).max(1);
        self.memory = self.memory.max(Some(failed.peak + failed.peak / 2));
    }
}

/// What was seen of a job.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct JobStats {
    /// The most that one of its slots took.
    pub peak: u64,
    /// The most slots that were in use at once, its own among them.
    pub concurrency: usize,
    /// Whether it was ended to keep within the limit.
    pub stopped: bool,
}

#[derive(Debug)]
pub(super) struct Job {
    pub request: JobRequest,
    /// Its sandbox, and the signal that ends that with all that is in it.
    pub process: Option<(Pid, Signal)>,
    pub jobserver: Option<Jobserver>,
    /// How many processes it was told that it may run.
    pub max_processes: usize,
    pub usage: Usage,
    /// The most that one of its slots has taken.
    pub peak: u64,
    /// The most slots that were in use at once, its own among them.
    pub concurrency: usize,
    pub stopped: bool,
}

impl Job {
    /// A tool that has no jobserver takes slots without asking.
    fn slots(&self) -> usize {
        let unasked =
            if self.request.is_parallel { self.usage.busy.min(self.max_processes) } else { 0 };
        unasked.max(1 + self.jobserver.as_ref().map_or(0, Jobserver::granted))
    }
}

#[derive(Debug, Default)]
pub(super) struct PoolState {
    /// How many slots there are.
    pub jobs: usize,
    /// The bytes that this process and its jobs may have in use.
    pub limit: u64,
    /// What this process has in use, with its children that are no jobs.
    pub own: u64,
    /// By priority, and then by arrival.
    pub waiting: BTreeSet<(Reverse<Priority>, u64)>,
    pub running: BTreeMap<u64, Job>,
    /// The most that a finished job of each kind took.
    pub peak_by_kind: BTreeMap<String, u64>,
    /// Counts up, to number the jobs that wait and those that start.
    pub arrivals: u64,
    /// Whether a thread is sampling the processes.
    pub is_watched: bool,
}

impl PoolState {
    /// What to set aside for each slot of a job that has taken `peak` so far.
    fn estimate(&self, request: &JobRequest, peak: u64) -> u64 {
        let known = request.memory.or(self.peak_by_kind.get(&request.kind).copied());
        known
            .map_or(UNKNOWN_JOB_BYTES, |bytes| bytes + bytes / 8)
            .max(peak + peak / 8)
            .max(MIN_JOB_BYTES)
    }

    fn slots(&self) -> usize {
        self.running.values().map(Job::slots).sum()
    }

    fn free_memory(&self) -> u64 {
        let reserved = |job: &Job| {
            job.usage.resident.max(self.estimate(&job.request, job.peak) * job.slots() as u64)
        };
        (self.limit / 100 * START_PERCENT)
            .saturating_sub(self.own + self.running.values().map(reserved).sum::<u64>())
    }

    fn has_room(&self, request: &JobRequest, peak: u64) -> bool {
        let most = self
            .running
            .values()
            .map(|job| job.request.max_concurrency)
            .fold(self.jobs, usize::min);
        self.slots() < most.min(request.max_concurrency)
            && self.estimate(request, peak) <= self.free_memory()
    }

    /// Whether `request` can start, once idle slots are taken back. One job always can.
    pub(super) fn makes_room(&mut self, request: &JobRequest) -> bool {
        while !self.running.is_empty() && !self.has_room(request, 0) {
            if !self.reclaim_one() {
                return false;
            }
        }
        true
    }

    /// Takes back a slot that was granted and is not in use, if there is one.
    fn reclaim_one(&mut self) -> bool {
        self.running.values_mut().flat_map(|job| &mut job.jobserver).any(Jobserver::reclaim)
    }

    /// Adds a running job, and returns how many processes it may run.
    pub(super) fn start(&mut self, id: u64, request: JobRequest) -> usize {
        let fit =
            usize::try_from(self.free_memory() / self.estimate(&request, 0)).unwrap_or(usize::MAX);
        let max_processes = if request.is_parallel {
            fit.min(self.jobs).min(request.max_concurrency).max(1)
        } else {
            1
        };

        self.running.insert(
            id,
            Job {
                request,
                process: None,
                jobserver: None,
                max_processes,
                usage: Usage::default(),
                peak: 0,
                concurrency: max_processes,
                stopped: false,
            },
        );
        self.record_concurrency();
        max_processes
    }

    pub(super) fn finish(&mut self, id: u64) {
        if let Some(job) = self.running.remove(&id) {
            let most = self.peak_by_kind.entry(job.request.kind).or_default();
            *most = job.peak.max(*most);
        }
    }

    fn record_concurrency(&mut self) {
        let idle: usize =
            self.running.values().flat_map(|job| &job.jobserver).map(Jobserver::idle).sum();
        let slots = self.slots() - idle;
        for job in self.running.values_mut() {
            job.concurrency = job.concurrency.max(slots);
        }
    }

    /// Gives free slots to the jobservers that have the fewest, unless a job waits for one.
    pub(super) fn grant(&mut self) {
        while self.free_memory() == 0 && self.reclaim_one() {}
        while self.waiting.is_empty()
            && let Some(jobserver) = self.jobserver_with_fewest_slots()
        {
            if !jobserver.grant() {
                break;
            }
        }
    }

    /// Among those whose jobs have room for one more process.
    fn jobserver_with_fewest_slots(&mut self) -> Option<&mut Jobserver> {
        let with_room =
            self.running.iter().filter(|(_, job)| self.has_room(&job.request, job.peak));
        let counts =
            with_room.filter_map(|(id, job)| Some((job.jobserver.as_ref()?.granted(), *id)));
        let (_, id) = counts.min()?;
        self.running.get_mut(&id)?.jobserver.as_mut()
    }

    /// Records what is in use, and stops the youngest jobs while that is too much.
    pub(super) fn observe(&mut self, processes: &Processes) {
        for job in self.running.values_mut() {
            let Some((process, _)) = job.process else { continue };
            job.usage = processes.usage(process.as_raw_pid().cast_unsigned());
            job.peak = job.peak.max(if job.request.is_parallel {
                job.usage.largest
            } else {
                job.usage.resident
            });
        }
        self.record_concurrency();
        let all = processes.usage(std::process::id()).resident;
        self.own = all.saturating_sub(self.running.values().map(|job| job.usage.resident).sum());

        let mut alive = Vec::from_iter(self.running.values_mut().filter(|job| !job.stopped));
        let mut used = self.own + alive.iter().map(|job| job.usage.resident).sum::<u64>();
        while used > self.limit / 100 * STOP_PERCENT
            && let Some(job) = alive.pop()
            // The last one has something to gain only if it runs several processes itself.
            && (!alive.is_empty() || job.request.is_parallel && job.usage.busy > 1 && job.request.max_concurrency > 1)
        {
            if let Some((process, signal)) = job.process {
                job.stopped = rustix::process::kill_process(process, signal).is_ok();
                used -= job.usage.resident;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: u64 = 1 << 20;

    fn request(mebibytes: Option<u64>) -> JobRequest {
        JobRequest {
            priority: Priority::default(),
            kind: "compile".into(),
            memory: mebibytes.map(|size| size * MIB),
            max_concurrency: usize::MAX,
            is_parallel: false,
        }
    }

    fn pool(jobs: usize, mebibytes: u64) -> PoolState {
        PoolState { jobs, limit: mebibytes * MIB, ..PoolState::default() }
    }

    /// Starts such jobs until one has to wait, and counts them.
    fn fill(pool: &mut PoolState, request: &JobRequest) -> u64 {
        let mut started = 0;
        while pool.makes_room(request) {
            pool.start(started, request.clone());
            started += 1;
        }
        started
    }

    #[test]
    fn jobs_start_while_slots_and_memory_last() {
        for (slots, limit, memory, started) in [
            (4, 1 << 20, Some(100), 4),
            // 850 MiB may be filled, and each job is given an eighth more than it took.
            (64, 1000, Some(100), 7),
            (64, 2000, None, 3),
            (64, 10, Some(100), 1),
        ] {
            assert_eq!(fill(&mut pool(slots, limit), &request(memory)), started, "{limit} MiB");
        }
    }

    #[test]
    fn a_finished_job_replaces_the_guess_for_its_kind() {
        let mut pool = pool(64, 1000);
        assert_eq!(fill(&mut pool, &request(None)), 1);
        pool.running.get_mut(&0).unwrap().peak = 100 * MIB;
        pool.finish(0);
        assert_eq!(fill(&mut pool, &request(None)), 7);
    }

    #[test]
    fn a_job_that_ran_out_of_memory_gets_fewer_beside_it() {
        let mut retry = request(Some(100));
        retry.ask_for_more_room(&JobStats { peak: 200 * MIB, concurrency: 6, stopped: true });
        assert_eq!(retry.memory, Some(300 * MIB));
        let mut pool = pool(64, 1 << 20);
        pool.start(99, retry);
        assert_eq!(fill(&mut pool, &request(Some(1))), 2);
    }

    #[test]
    fn a_jobserver_gets_the_idle_slots_and_gives_them_back_to_a_new_job() {
        let folder = tempfile::tempdir().unwrap();
        let mut pool = pool(4, 1 << 20);
        assert_eq!(pool.start(99, JobRequest { is_parallel: true, ..request(Some(1)) }), 4);
        pool.running.get_mut(&99).unwrap().jobserver =
            Some(Jobserver::new(&folder.path().join("jobs")).unwrap());
        pool.grant();
        assert_eq!(pool.slots(), 4);
        assert_eq!(fill(&mut pool, &request(Some(1))), 3);
    }
}
