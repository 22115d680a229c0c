//! The cache folder: blobs by digest, and records of finished work by key.
//!
//! Everything arrives by rename, so a reader sees a whole file or none, whoever else is writing
//! and whenever they are killed.

mod blobs;
mod digest;
mod folder;
mod pins;
mod records;
mod tree;

pub(crate) use self::blobs::BlobWriter;
pub use self::blobs::Store;
pub use self::digest::{Digest, Hasher};
pub(crate) use self::pins::{Pin, pin_of};
pub(crate) use self::tree::Entries;
pub use self::tree::{Entry, Tree};
