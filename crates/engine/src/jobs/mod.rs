//! Decides when a job may start, by slots and by memory, for all the threads of an engine.

mod jobserver;
mod memory;
mod state;

use std::cmp::Reverse;
use std::process::Child;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustix::process::{Pid, Signal};

pub(crate) use self::jobserver::Jobserver;
pub(crate) use self::memory::available_memory;
pub use self::memory::{Processes, Usage};
use self::state::PoolState;
pub(crate) use self::state::{JobRequest, JobStats, Priority};

/// The time between two samples of the processes.
const INTERVAL: Duration = Duration::from_millis(100);

/// The slots and the memory that an engine's jobs share.
#[derive(Debug)]
pub(crate) struct JobPool {
    state: Mutex<PoolState>,
    changed: Condvar,
}

/// A job's place among those that run. Dropping it makes room.
pub(crate) struct Permit<'a> {
    pool: &'a JobPool,
    id: u64,
    /// How many processes it may run.
    pub max_processes: usize,
}

impl JobPool {
    pub(crate) fn new(jobs: usize, limit: u64) -> Arc<Self> {
        Arc::new(Self {
            state: Mutex::new(PoolState { jobs, limit, ..PoolState::default() }),
            changed: Condvar::new(),
        })
    }

    fn state(&self) -> MutexGuard<'_, PoolState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until `request` is first in line, and fits.
    pub(crate) fn acquire(self: &Arc<Self>, request: JobRequest) -> Permit<'_> {
        let mut state = self.state();
        state.arrivals += 1;
        let place = (Reverse(request.priority), state.arrivals);
        state.waiting.insert(place);
        while state.waiting.first() != Some(&place) || !state.makes_room(&request) {
            state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        state.waiting.remove(&place);
        // Jobs are numbered as they start, so that the youngest is the last.
        state.arrivals += 1;
        let id = state.arrivals;
        let max_processes = state.start(id, request);
        if !std::mem::replace(&mut state.is_watched, true) {
            let pool = self.clone();
            std::thread::spawn(move || pool.watch());
        }
        self.changed.notify_all();
        Permit { pool: self, id, max_processes }
    }

    fn watch(&self) {
        loop {
            std::thread::sleep(INTERVAL);
            let processes = Processes::now();
            let mut state = self.state();
            state.observe(&processes);
            state.grant();
            self.changed.notify_all();
            if state.running.is_empty() {
                state.is_watched = false;
                return;
            }
        }
    }
}

impl Permit<'_> {
    /// Offers the job the slots that nothing else wants.
    pub(crate) fn attach_jobserver(&self, jobserver: Jobserver) {
        let mut state = self.pool.state();
        state.running.entry(self.id).and_modify(|job| job.jobserver = Some(jobserver));
        state.grant();
    }

    /// Counts `child` and its descendants as the job's. `signal` must end them all.
    pub(crate) fn watch(&self, child: &Child, signal: Signal) {
        self.pool
            .state()
            .running
            .entry(self.id)
            .and_modify(|job| job.process = Some((Pid::from_child(child), signal)));
    }

    /// Stops watching the child. Call it before waiting for the child, after which its process ID
    /// may be used again.
    pub(crate) fn stop_watching(&self) -> JobStats {
        let mut state = self.pool.state();
        let Some(job) = state.running.get_mut(&self.id) else { return JobStats::default() };
        job.process = None;
        job.usage = Usage::default();
        job.jobserver = None;
        JobStats { peak: job.peak, concurrency: job.concurrency, stopped: job.stopped }
    }

    /// Adds a peak that fell between two samples.
    pub(crate) fn record_peak(&self, bytes: u64) {
        self.pool.state().running.entry(self.id).and_modify(|job| job.peak = job.peak.max(bytes));
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.pool.state().finish(self.id);
        self.pool.changed.notify_all();
    }
}
