//! Runs a launch: hands its workgroups out to threads, and gathers what they report.

mod dispatch;
mod worker;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub(crate) use self::dispatch::Dispatch;
use self::worker::Worker;
use crate::config::Config;
use crate::fault::{Fault, FaultKind};
use crate::isa::is_confirmed;
use crate::launch::Launch;
use crate::module::Module;
use crate::stats::{Class, Stats};

/// Runs the `chosen` workgroups, or else all.
pub(crate) fn launch(
    config: &Config,
    module: &Module,
    kernel: &str,
    launch: &Launch<'_>,
    chosen: Option<&[[u32; 3]]>,
) -> Result<Stats, Fault> {
    let dispatch = Dispatch::new(module, kernel, launch)?;
    if let Some(id) = chosen.into_iter().flatten().find(|id| !dispatch.has_workgroup(**id)) {
        let detail = format!("a grid of {:?} has no workgroup {id:?}", launch.grid);
        return Err(Fault::before_start(FaultKind::InvalidLaunch, kernel, detail));
    }
    let held = module.memory.hold();
    let count = chosen.map_or(dispatch.workgroups(), |ids| ids.len() as u64);
    // Workgroups start in order, and none after one that has faulted. So the fault that is
    // reported, the lowest, does not depend on the threads.
    let next = AtomicU64::new(0);
    let end = AtomicU64::new(count);
    let executed = AtomicU64::new(0);
    let work = || {
        let mut worker = Worker::new(config, &dispatch, held.view());
        loop {
            let number = next.fetch_add(1, Relaxed);
            let wanted = || number < end.load(Relaxed);
            if !wanted() {
                return Ok(worker.stats());
            }
            let id = chosen.map_or_else(|| dispatch.workgroup(number), |ids| ids[number as usize]);
            let result = worker.run(id, &wanted).and_then(|instructions| {
                if executed.fetch_add(instructions, Relaxed) + instructions <= config.launch_limit {
                    return Ok(());
                }
                let detail = format!("it needs over {} instructions", config.launch_limit);
                Err(Fault::before_start(FaultKind::OverLimit, kernel, detail))
            });
            if let Err(fault) = result {
                end.fetch_min(number, Relaxed);
                return Err((number, fault));
            }
        }
    };
    let threads = if dispatch.function.ordered { 1 } else { count.min(config.threads as u64) };
    let results: Vec<_> = std::thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
        let joined = others
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        [work()].into_iter().chain(joined).collect()
    });

    let faults = results.iter().filter_map(|result| result.as_ref().err());
    if let Some((_, fault)) = faults.min_by_key(|(number, _)| *number) {
        return Err(fault.clone());
    }
    let mut total = Stats { workgroups: count, ..Stats::default() };
    for stats in results.into_iter().flatten() {
        total.add(stats);
    }
    let matrix = total.mnemonics.keys().filter(|name| Class::of(name) == Class::Matrix);
    let dialect = dispatch.function.dialect;
    total.unconfirmed = matrix.filter(|name| !is_confirmed(name, dialect)).cloned().collect();
    Ok(total)
}
