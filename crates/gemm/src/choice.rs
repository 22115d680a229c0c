//! What each solution of a logic file becomes.

use rocsmith_catalog::{Processor, TargetId};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::Solution;

use crate::custom::Custom;
use crate::kernel::Kernel;
use crate::logic::LogicFile;
use crate::solution::solution;
use crate::tier::Tier;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Choice {
    Template(Kernel),
    Custom(Custom),
}

impl Choice {
    pub(crate) fn solution(&self, index: u32, processor: &Processor) -> Solution {
        let mut solution = match self {
            Self::Template(kernel) => solution(kernel, index),
            Self::Custom(kernel) => kernel.solution(index),
        };
        solution.keep_within_grid(processor.generation);
        solution
    }

    pub(crate) fn code(&self) -> Code<'_> {
        match self {
            Self::Template(kernel) => Code::Template(kernel.code()),
            Self::Custom(kernel) => {
                Code::Custom { name: &kernel.name, uses_matrix: kernel.uses_matrix_instruction }
            }
        }
    }
}

/// The same for all choices that are compiled as one kernel.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Code<'a> {
    Template(Kernel),
    Custom { name: &'a str, uses_matrix: bool },
}

impl Code<'_> {
    pub(crate) fn uses_matrix_instruction(&self) -> bool {
        match self {
            Self::Template(kernel) => kernel.uses_matrix_instruction(),
            Self::Custom { uses_matrix, .. } => *uses_matrix,
        }
    }
}

impl LogicFile {
    /// How a library for `target` describes each of the file's solutions, but for its index.
    pub fn solutions(&self, target: &TargetId) -> Result<Vec<Solution>> {
        let (_, choices) = self.choices(target.processor())?;
        Ok(choices.iter().map(|choice| choice.solution(0, target.processor())).collect())
    }

    /// A template stands in for a custom kernel that has no source.
    pub(crate) fn choices(&self, processor: &Processor) -> Result<(Tier, Vec<Choice>)> {
        let Self { name, logic, borrowed, custom_sources, .. } = self;
        let unusable = || Error::bad_input(format!("cannot use {name} for {}", processor.name));
        let tier = match &logic.processor {
            None => Tier::Fallback,
            Some(own) if *own == processor.name || processor.members.contains(own) => Tier::Tuned,
            relative if *borrowed || *relative == processor.tuning.borrow_from => Tier::Tuned,
            Some(other) => {
                return Err(unusable()
                    .reason(format!("it is tuned for {other}"))
                    .hint("change `--target`, or the processor in the file's third entry"));
            }
        };
        let mut choices = Vec::new();
        for (position, tuning) in logic.tunings.iter().enumerate() {
            let choice = match logic.custom_kernels.get(&position) {
                Some(kernel) if custom_sources.contains_key(&kernel.name) => {
                    Custom::new(logic.problem, tuning, kernel, processor).map(Choice::Custom)
                }
                _ => Kernel::new(logic.problem, tier, tuning, processor).map(Choice::Template),
            };
            choices.push(
                choice
                    .map_err(|why| unusable().reason(format!("{name}:{}: {why}", tuning.line)))?,
            );
        }
        Ok((tier, choices))
    }
}
