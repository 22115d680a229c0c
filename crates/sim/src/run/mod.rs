//! Runs a launch: hands its workgroups out to threads, and gathers what they report.

mod dispatch;
mod processor;
mod queue;
mod second;
mod worker;
mod workgroup;

pub(crate) use self::dispatch::Dispatch;
use self::queue::Queue;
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
    let threads =
        if dispatch.function.ordered { 1 } else { config.threads.min(count as usize).max(1) };
    let queue = Queue::new(count, dispatch.waves([0; 3]), threads);
    let work = || Worker::new(config, &dispatch, held.view(), &queue, chosen).work();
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
