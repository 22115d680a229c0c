//! The compatibility report: which compiler works with which ROCm release on each GPU, and what is
//! known of the libraries that were built.
//!
//! [`Sources`] reads builds and users' results. [`Report::new`] asks the resolver for every cell,
//! and the page, the JSON and the Markdown are all written from that one value. `docs/scripting.md`
//! describes the formats.

mod axes;
mod build_report;
mod cell;
mod diff;
mod distro;
mod grid;
mod grounds;
mod hardware;
mod input;
mod library;
mod markdown;
mod model;
mod output;
mod page;
mod recipes;
mod sources;
mod speed;
mod tally;
mod test_level;
mod timeline;

pub use diff::{Change, Changes};
pub use grid::Scope;
pub use model::Report;
pub use sources::Sources;
pub use tally::Tally;
pub use timeline::{may_write_timeline, write_timeline};
