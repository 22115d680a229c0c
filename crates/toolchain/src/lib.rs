//! Finds the Debian packages that a toolchain is made of.
//!
//! It reads Debian's signed indexes and resolves dependencies, to find what to pin, and reads the
//! host's apt settings, to find mirrors. It also knows where the snapshot archive keeps a file. It
//! runs no program, so it works on a host without apt.

mod alternatives;
mod archive;
mod control;
mod host;
mod openpgp;
mod packages;
mod relation;
mod release;
mod resolve;
mod snapshot;
mod sources;
mod stanza;
#[cfg(test)]
mod tests;

pub use self::alternatives::alternative_links;
pub use self::archive::Trust;
pub use self::control::{PackageFile, control_files};
pub use self::host::HostSources;
pub use self::openpgp::Keyring;
pub use self::packages::{BinaryPackage, PackageIndex, index_digests, package_index};
pub use self::resolve::Installation;
pub use self::snapshot::{named_mirrors, snapshot_archive};
pub use self::sources::{SourcePackage, source_packages};
