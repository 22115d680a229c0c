//! Finds which kernel is fastest at each size.
//!
//! ```text
//! space --estimate--> a few designs --Field--> compiled and checked --Scoreboard--> times --fewest--> winners
//! ```
//!
//! [`Field`] builds candidates, checks them, and predicts or times them. A [`Scoreboard`] keeps the
//! times of one problem type, and guesses the rest, so that only promising pairs of a kernel and a
//! size are run. [`explore`] proposes the candidates for `tune`, and `logic retune` brings its own.

mod estimate;
mod explore;
mod fewest;
mod field;
mod opening;
mod scoreboard;
mod space;

pub(crate) use self::explore::{Exploration, Pick, Start, explore};
pub(crate) use self::field::Field;
pub use self::field::Workbench;
pub(crate) use self::scoreboard::{Judge, Scoreboard};
