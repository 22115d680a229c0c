//! The checks that run nothing.

mod code;
mod code_objects;
mod coverage;
mod defects;
mod grid;
mod inventory;
mod solutions;
mod tables;

use rocsmith_formats::tensile::ProblemType;

pub use self::code_objects::{Builds, check_launch};
pub use self::inventory::{Finding, Inventory, TENSILE_LIMITS};
use crate::view::View;

impl View<'_> {
    /// Checks that the library serves `problem_types`, that its tables are sound, and that each
    /// kernel exists, suits the target, and is of a code object version up to `newest_version`.
    pub fn check(&self, problem_types: &[ProblemType], newest_version: u8) -> Inventory {
        let mut inventory = Inventory {
            known_defects: self.defects.clone(),
            layout: self.folder.layout(),
            ..Default::default()
        };
        tables::check(self, &mut inventory);
        defects::check(self, &mut inventory);
        code::check(self, newest_version, &mut inventory);
        solutions::check(self, &mut inventory);
        grid::check(self, &mut inventory);
        coverage::check(self, problem_types, &mut inventory);
        inventory
    }
}
