//! YAML as a tree that remembers line numbers.

mod node;
mod read;
mod write;

pub(super) use self::node::{LineError, Node, Value};
pub(super) use self::read::parse;
