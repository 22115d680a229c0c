//! Runs the launches of one process, and records what comes of them.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rocsmith_sim::{Device, Fault, FaultKind, Launch, Module, Services, Stats};

use super::predictions::predict;
use super::protocol::{Message, Reply, Status, garbled};
use super::state::{Activity, Server};
use super::supervisor::{Supervisor, Terms};
use crate::sync::lock;

/// In a reply, in place of the number of a launch that is still running.
const FINISHED: u64 = 0;

/// A module, and the device that it is on.
pub(super) struct Loaded {
    pub(super) device: Arc<Device>,
    pub(super) module: Module,
}

pub(super) struct Launches<'a> {
    server: &'a Server,
    supervisor: Option<&'a dyn Supervisor>,
    activity: &'a Mutex<Activity>,
    /// The launches in the background, by number, with their kernels' names.
    running: BTreeMap<u64, (String, Receiver<Result<Stats, Fault>>)>,
    last_number: u64,
}

impl<'a> Launches<'a> {
    pub(super) fn new(
        server: &'a Server,
        supervisor: Option<&'a dyn Supervisor>,
        activity: &'a Mutex<Activity>,
    ) -> Self {
        Self { server, supervisor, activity, running: BTreeMap::new(), last_number: FINISHED }
    }

    /// Answers a request for a launch. One whose kernel may wait for the process runs in the
    /// background, so that the process can make further requests meanwhile.
    pub(super) fn start(&mut self, loaded: Arc<Loaded>, words: &[u64], bytes: &[u8]) -> Reply {
        let &[in_background, name_len, ref numbers @ ..] = words else { return Err(garbled()) };
        let (name, kernarg) = bytes.split_at_checked(name_len as usize).ok_or_else(garbled)?;
        let kernel = String::from_utf8_lossy(name).into_owned();
        let shape = decode(numbers).ok_or_else(garbled)?;
        let launch = Launch { kernarg, ..shape };
        self.observe(&loaded, &kernel, &launch);
        let terms = match self.supervisor {
            Some(supervisor) => supervisor.terms(&kernel),
            None => Some(Terms { limit: u64::MAX, checks: loaded.device.checks() }),
        };
        let Some(Terms { limit, checks }) = terms.filter(|_| !self.server.dry_run) else {
            return Ok(vec![FINISHED]);
        };
        if in_background == 0 {
            let result =
                loaded.device.launch_within(&loaded.module, &kernel, &launch, limit, checks);
            return self.finish(kernel, result);
        }

        let (sender, receiver) = mpsc::channel();
        self.last_number += 1;
        self.running.insert(self.last_number, (kernel.clone(), receiver));
        let kernarg = kernarg.to_vec();
        // Nothing joins the thread: if the process dies, `exec` must not wait for its kernel.
        std::thread::spawn(move || {
            let launch = Launch { kernarg: &kernarg, ..shape };
            sender.send(loaded.device.launch_within(
                &loaded.module,
                &kernel,
                &launch,
                limit,
                checks,
            ))
        });
        Ok(vec![self.last_number])
    }

    /// Waits up to `patience` for a launch in the background.
    pub(super) fn wait_for(&mut self, number: u64, patience: Duration) -> Reply {
        let (kernel, receiver) = self.running.remove(&number).ok_or_else(garbled)?;
        match receiver.recv_timeout(patience) {
            Ok(result) => self.finish(kernel, result),
            Err(RecvTimeoutError::Timeout) => {
                self.running.insert(number, (kernel, receiver));
                Ok(vec![number])
            }
            Err(RecvTimeoutError::Disconnected) => panic!("the simulator failed in {kernel}"),
        }
    }

    /// Predicts and traces a launch, where that is wanted.
    fn observe(&self, loaded: &Loaded, kernel: &str, launch: &Launch<'_>) {
        let Server { model, trace, .. } = self.server;
        let prediction = model
            .as_ref()
            .map(|model| predict(model, &loaded.device, &loaded.module, kernel, launch));
        if let Some(trace) = trace {
            trace.record(kernel, launch, prediction.as_ref());
        }
        if let Some(prediction) = prediction {
            lock(self.activity).predictions.entry(kernel.to_owned()).or_default().add(prediction);
        }
    }

    fn finish(&self, kernel: String, result: Result<Stats, Fault>) -> Reply {
        if let Some(supervisor) = self.supervisor {
            supervisor.launched(result.clone().map(|stats| stats.instructions));
            if result.is_err() {
                return Ok(vec![FINISHED]);
            }
        }
        let mut activity = lock(self.activity);
        let stats = result.map_err(|fault| refuse_launch(fault, &mut activity))?;
        *activity.launches.entry(kernel).or_default() += 1;
        activity.instructions += stats.instructions;
        Ok(vec![FINISHED])
    }
}

/// A launch, but for its arguments.
fn decode(numbers: &[u64]) -> Option<Launch<'static>> {
    let (sizes, &[hostcall_buffer, heap, grid_sync, arguments, scratch]) =
        numbers.split_last_chunk()?;
    let sizes: Vec<u32> = sizes.iter().map(|&size| size.try_into().ok()).collect::<Option<_>>()?;
    let [grid_x, grid_y, grid_z, x, y, z, dynamic_lds, stack_bytes] = sizes[..] else {
        return None;
    };
    Some(Launch {
        grid: [grid_x, grid_y, grid_z],
        workgroup: [x, y, z],
        dynamic_lds,
        kernarg: &[],
        services: Services { hostcall_buffer, heap, grid_sync, arguments, scratch, stack_bytes },
    })
}

/// The stand-in has made all of HIP's checks, so whatever is still wrong would reach the GPU.
fn refuse_launch(fault: Fault, activity: &mut Activity) -> Message {
    let status = match fault.kind {
        FaultKind::OutOfBounds | FaultKind::LdsOutOfBounds => Status::IllegalAddress,
        FaultKind::Endless => Status::LaunchTimeOut,
        _ => Status::LaunchFailure,
    };
    let refusal = status.because(&fault);
    activity.faults.push(fault);
    refusal
}
