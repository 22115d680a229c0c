//! Reads tarballs, `.deb`, `.rpm` and zip files within fixed limits. No name in one is trusted.

mod package;
mod rpm;
mod stream;
mod zip;

pub use self::package::{Package, Packed};
pub(crate) use self::stream::{Member, Visitor, dangling_link, limit_for, read_deb, read_tar};
