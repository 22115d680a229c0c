//! Packages that a distro can ship and anyone can rebuild.
//!
//! A [`Packer`] builds what an [`Order`] asks for, splits it into packages, and writes each in a
//! [`Format`] with a [`Record`] inside, from which it builds again. [`Installation`] lays the same
//! files out for a distro's own tools.

mod archive;
mod assemble;
mod attest;
mod compare;
mod describe;
mod destdir;
mod format;
mod formats;
mod install;
mod label;
mod layout;
mod linked;
mod order;
mod packer;
mod prefix;
mod publish;
mod rebuild;
mod record;
mod split;
mod twice;

pub use compare::Differences;
pub use destdir::Replaced;
pub use format::Format;
pub use install::{Installation, Installed};
pub use label::Label;
pub use order::Order;
pub use packer::{Packaged, Packer};
pub use publish::Written;
pub use rebuild::{Original, Rebuilt};
pub use record::Record;
pub use twice::{SecondBuild, build_twice};

/// This program's version.
const ROCSMITH: &str = env!("CARGO_PKG_VERSION");

fn to_json(value: &impl serde::Serialize) -> Vec<u8> {
    (serde_json::to_string_pretty(value).expect("every key is a string") + "\n").into_bytes()
}
