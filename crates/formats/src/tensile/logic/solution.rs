//! Checks that a solution asks for nothing that could change its results.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::problem_type;
use crate::tensile::data_type::DataType;
use crate::tensile::problem::{Alternate, ProblemType};
use crate::tensile::yaml::{LineError, Node};

/// Tensile's parameters that decide how a kernel gets its result, and not what the result is.
static HARMLESS: LazyLock<BTreeSet<&str>> =
    LazyLock::new(|| include_str!("parameters.txt").split_whitespace().collect());

/// Checks the solutions of one file, in order, and collects the names of their parameters.
pub(super) struct Checker<'a> {
    problem: ProblemType,
    alternate: Alternate,
    /// The parameters of hipBLASLt's solutions are not listed, as it has all that changes a result in
    /// the problem type.
    is_hipblaslts: bool,
    pub parameters: BTreeSet<String>,
    /// Neighbours nearly always have the same fields, and comparing beats looking each up.
    previous: Option<&'a Node>,
    /// The positions of its fields that are not harmless.
    suspects: Vec<usize>,
}

impl<'a> Checker<'a> {
    pub(super) fn new(problem: ProblemType, alternate: Alternate, is_hipblaslts: bool) -> Self {
        Self {
            problem,
            alternate,
            is_hipblaslts,
            parameters: BTreeSet::new(),
            previous: None,
            suspects: Vec::new(),
        }
    }

    pub(super) fn check(&mut self, solution: &'a Node) -> Result<(), LineError> {
        let fields = solution.fields()?;
        let previous = self.previous.replace(solution);
        let names = || fields.iter().map(|(name, _)| name);
        let before = previous.map_or(Ok(&[][..]), Node::fields)?;
        if !names().eq(before.iter().map(|(name, _)| name)) {
            self.parameters.extend(names().map(|name| name.to_string()));
            let unlisted = names()
                .enumerate()
                .filter(|(_, name)| !self.is_hipblaslts && !HARMLESS.contains(name.as_str()));
            self.suspects = unlisted.map(|(position, _)| position).collect();
        }
        for (name, value) in self.suspects.iter().map(|&position| &fields[position]) {
            let needs = match name.as_str() {
                _ if value.is_off() => continue,
                "EnableF32XdlMathOp" if self.problem.types.input == DataType::XFloat32 => continue,
                "Fp16AltImpl" => Alternate::Truncate,
                "Fp16AltImplRound" => Alternate::Round,
                _ => return Err(value.error(problem_type::refusal(name))),
            };
            if self.alternate < needs {
                return Err(value.error(format!("`{name}` is on here, and off for the file")));
            }
        }
        // Each solution repeats the file's problem type.
        let Some(own) = solution.get("ProblemType") else { return Ok(()) };
        let checked = previous.and_then(|previous| previous.get("ProblemType"));
        if checked.is_some_and(|checked| checked.same_as(own)) {
            return Ok(());
        }
        let (ProblemType { types, ops, .. }, _) = problem_type::from_yaml(own)?;
        let theirs = ProblemType { types, ops, ..self.problem };
        let ours = self.problem;
        if theirs != ours {
            return Err(
                own.error(format!("this solution is for {theirs}, and the file for {ours}"))
            );
        }
        Ok(())
    }
}
