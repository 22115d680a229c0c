//! What the workgroups of one thread share: the code, the counts, and the way to memory.

use std::sync::Arc;

use super::dispatch::Dispatch;
use crate::config::Config;
use crate::function::Function;
use crate::host::Host;
use crate::isa::{Traffic, Unit, mnemonics};
use crate::memory::View;
use crate::state::{Global, Step};
use crate::stats::Stats;

pub(super) struct Processor<'a> {
    pub config: &'a Config,
    pub dispatch: &'a Dispatch<'a>,
    pub unit: Unit<'a>,
    /// The kernel and the functions that it has called.
    pub code: Vec<Code>,
    pub half_hazards: u64,
}

/// A function on the device.
pub(super) struct Code {
    pub function: Arc<Function>,
    /// The device address of its code object's address 0.
    pub base: u64,
    /// One for each instruction.
    pub counts: Vec<Count>,
}

/// How often an instruction has run alone, and how often the stretch that it starts has run.
#[derive(Clone, Copy, Default)]
pub(super) struct Count {
    pub alone: u64,
    pub stretch: u64,
}

impl<'a> Processor<'a> {
    pub(super) fn new(config: &'a Config, dispatch: &'a Dispatch<'a>, view: View<'a>) -> Self {
        let global = Global::new(view, config.checks.uninitialized);
        let traffic = config.count_traffic.then(|| Traffic::new(dispatch.block()));
        let host = Host::detect(config.host_features);
        let unit = Unit::new(global, traffic, host, dispatch.module.base);
        let code = vec![Code::new(dispatch.function.clone(), dispatch.module.base)];
        Self { config, dispatch, unit, code, half_hazards: 0 }
    }

    /// The index in `code` of the function at a device `address`, and that of the instruction there.
    pub(super) fn find(&mut self, address: u64) -> Step<(usize, usize)> {
        let holds = |code: &Code| code.function.range.contains(&address.wrapping_sub(code.base));
        let place = match self.code.iter().position(holds) {
            Some(known) => known,
            None => {
                let module = self.dispatch.module;
                let own = || (module.base, module.executable.clone());
                let (base, executable) = module.loaded.at(address).unwrap_or_else(own);
                let dialect = self.dispatch.function.dialect;
                let function = executable.function_at(address.wrapping_sub(base), dialect)?;
                self.code.push(Code::new(function, base));
                self.code.len() - 1
            }
        };
        let Code { function, base, .. } = &self.code[place];
        Ok((place, function.jump_target(address.wrapping_sub(*base))?))
    }

    pub(super) fn stats(&self) -> Stats {
        let traffic = self.unit.traffic.as_ref().map(|traffic| traffic.stats.clone());
        let mut stats = Stats { half_hazards: self.half_hazards, ..traffic.unwrap_or_default() };
        for Code { function, counts, .. } in &self.code {
            let counts = executions(function, counts);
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
}

impl Code {
    fn new(function: Arc<Function>, base: u64) -> Self {
        let counts = vec![Count::default(); function.instructions.len()];
        Self { function, base, counts }
    }
}

/// How often each instruction has run.
fn executions(function: &Function, counts: &[Count]) -> Vec<u64> {
    let mut all = Vec::from_iter(counts.iter().map(|count| count.alone));
    for (index, count) in counts.iter().enumerate().filter(|(_, count)| count.stretch != 0) {
        let length = function.stretches[index].as_ref().map_or(0, |stretch| stretch.length);
        all[index..][..length].iter_mut().for_each(|executions| *executions += count.stretch);
    }
    all
}
