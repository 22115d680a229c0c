//! The instructions: each family is decoded from its text, and executed, in a module of its own.

mod access;
mod control;
mod cross_lane;
mod float8;
mod form;
mod instruction;
mod length;
mod matrix;
mod operand;
mod relative;
mod scalar;
mod stretch;
#[cfg(test)]
mod tests;
mod text;
mod traffic;
mod unit;
mod vector;

pub(crate) use access::Sharing;
pub(crate) use control::Flow;
pub(crate) use form::{Form, form};
pub(crate) use instruction::{Instruction, Role, apply_index_mode};
pub(crate) use length::likely_length;
pub(crate) use matrix::is_confirmed;
pub use matrix::{CONFIRMATIONS, Confirmation, Judge};
pub(crate) use stretch::Stretch;
pub(crate) use text::{Line, mnemonics};
pub(crate) use traffic::{Traffic, lds_cycles};
pub(crate) use unit::Unit;
