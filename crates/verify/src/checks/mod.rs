//! The checks that run nothing.

mod code;
mod coverage;
mod tables;

use std::fmt;

use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::ProblemType;
use serde::Serialize;

use crate::Library;

/// An error lists no more findings than this.
const SHOWN: usize = 12;

/// A fault in a library.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The kind of fault. It does not change between releases.
    pub id: &'static str,
    /// The file that has it.
    pub file: String,
    /// What is wrong.
    pub message: String,
}

/// What a library holds, and what is wrong with it.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Inventory {
    /// The problem types that were asked for and are served.
    pub problem_types: usize,
    /// Solutions in all shards.
    pub solutions: usize,
    /// Rows of all size tables.
    pub rows: usize,
    /// Code objects that rocBLAS would load.
    pub code_objects: usize,
    /// Kernels in those.
    pub kernels: usize,
    /// Kernels that spill registers to memory.
    pub kernels_with_spills: usize,
    /// The faults.
    pub findings: Vec<Finding>,
}

impl Library<'_> {
    /// Checks that the library serves `problem_types`, that its tables are sound, and that each
    /// kernel exists, suits the target, and is of a code object version up to `newest_version`.
    pub fn check(&self, problem_types: &[ProblemType], newest_version: u8) -> Inventory {
        let mut inventory = Inventory::default();
        tables::check(self, &mut inventory);
        code::check(self, newest_version, &mut inventory);
        coverage::check(self, problem_types, &mut inventory);
        inventory
    }
}

impl Inventory {
    fn report(&mut self, id: &'static str, file: &str, message: impl Into<String>) {
        self.findings.push(Finding { id, file: file.to_owned(), message: message.into() });
    }

    /// The findings, if there are any, as an error.
    pub fn require_sound(&self) -> Result<()> {
        if self.findings.is_empty() {
            return Ok(());
        }
        let error = Error::failed("the library fails its static checks");
        let error = self.findings.iter().take(SHOWN).fold(error, Error::reason);
        Err(match self.findings.len().saturating_sub(SHOWN) {
            0 => error,
            more => error.reason(format!("and {more} more")),
        })
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} [{}]", self.file, self.message, self.id)
    }
}
