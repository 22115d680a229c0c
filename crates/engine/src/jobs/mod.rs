//! Admits jobs by slots and by memory, for all the threads of an engine.

mod jobserver;
mod ledger;
mod memory;

use std::cmp::Reverse;
use std::process::Child;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustix::process::{Pid, Signal};

pub(crate) use self::jobserver::Jobserver;
use self::ledger::Ledger;
pub(crate) use self::memory::allowed;
pub use self::memory::{Processes, Usage};

/// The time between two looks at the processes.
const INTERVAL: Duration = Duration::from_millis(100);

/// What a job asks for.
#[derive(Debug, Clone)]
pub(crate) struct Need {
    /// The length of the chain that it is in, and then its own. The longest goes first.
    pub priority: (u64, u64),
    /// Jobs of one kind are taken to need alike.
    pub kind: String,
    /// What it took before, for each slot.
    pub memory: Option<u64>,
    /// How many slots may be in use while it runs.
    pub at_most: usize,
    /// Whether it runs several processes of its own.
    pub is_parallel: bool,
}

#[derive(Debug)]
pub(crate) struct Gate {
    ledger: Mutex<Ledger>,
    changed: Condvar,
}

/// A job's place among those that run. Dropping it makes room.
pub(crate) struct Ticket<'a> {
    gate: &'a Gate,
    id: u64,
    /// How many processes it may run.
    pub width: usize,
}

/// What was seen of a job.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Seen {
    /// The most that one of its slots took.
    pub peak: u64,
    /// The most slots that were in use at once, its own among them.
    pub crowd: usize,
    /// Whether it was ended to keep within the limit.
    pub stopped: bool,
}

impl Gate {
    pub(crate) fn new(jobs: usize, limit: u64) -> Arc<Self> {
        Arc::new(Self {
            ledger: Mutex::new(Ledger { jobs, limit, ..Ledger::default() }),
            changed: Condvar::new(),
        })
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until `need` is first in line, and fits.
    pub(crate) fn admit(self: &Arc<Self>, need: Need) -> Ticket<'_> {
        let mut ledger = self.ledger();
        ledger.arrivals += 1;
        let place = (Reverse(need.priority), ledger.arrivals);
        ledger.waiting.insert(place);
        while ledger.waiting.first() != Some(&place) || !ledger.makes_room(&need) {
            ledger = self.changed.wait(ledger).unwrap_or_else(PoisonError::into_inner);
        }
        ledger.waiting.remove(&place);
        // Jobs are numbered as they start, so that the youngest is the last.
        ledger.arrivals += 1;
        let id = ledger.arrivals;
        let width = ledger.start(id, need);
        if !std::mem::replace(&mut ledger.is_watched, true) {
            let gate = self.clone();
            std::thread::spawn(move || gate.watch());
        }
        self.changed.notify_all();
        Ticket { gate: self, id, width }
    }

    fn watch(&self) {
        loop {
            std::thread::sleep(INTERVAL);
            let (processes, mut ledger) = (Processes::now(), self.ledger());
            ledger.observe(&processes);
            ledger.lend();
            self.changed.notify_all();
            if ledger.running.is_empty() {
                ledger.is_watched = false;
                return;
            }
        }
    }
}

impl Ticket<'_> {
    /// Offers the job the slots that nothing else wants.
    pub(crate) fn lend_through(&self, jobserver: Jobserver) {
        let mut ledger = self.gate.ledger();
        ledger.running.entry(self.id).and_modify(|job| job.jobserver = Some(jobserver));
        ledger.lend();
    }

    /// Counts `child` and its descendants as the job's. `signal` must end them all.
    pub(crate) fn watch(&self, child: &Child, signal: Signal) {
        self.gate
            .ledger()
            .running
            .entry(self.id)
            .and_modify(|job| job.process = Some((Pid::from_child(child), signal)));
    }

    /// Ends that. It must come before the child is waited for, after which its ID may be another's.
    pub(crate) fn let_go(&self) -> Seen {
        let mut ledger = self.gate.ledger();
        let Some(job) = ledger.running.get_mut(&self.id) else { return Seen::default() };
        (job.process, job.now, job.jobserver) = (None, Usage::default(), None);
        Seen { peak: job.peak, crowd: job.crowd, stopped: job.stopped }
    }

    /// Adds a peak that fell between two looks.
    pub(crate) fn measured(&self, bytes: u64) {
        self.gate.ledger().running.entry(self.id).and_modify(|job| job.peak = job.peak.max(bytes));
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.gate.ledger().finish(self.id);
        self.gate.changed.notify_all();
    }
}
