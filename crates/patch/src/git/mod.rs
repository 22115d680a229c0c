//! Reads commits from git repositories, on this machine or on a server, and from bundles.

mod changes;
mod commit;
mod diff;
mod http;
mod pack;
mod partial;
mod repository;
#[cfg(test)]
mod tests;
mod tree;

pub use self::commit::Commit;
pub use self::diff::commit_diff;
pub use self::tree::commit_tree;
