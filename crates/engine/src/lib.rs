//! The build engine: store, downloads, sysroots, sandbox and scheduler.
//!
//! It knows nothing of GPUs, apt, git or patches, and has no server's address. It reads no
//! environment variables: everything comes from a [`Config`]. [`Tree`], [`Sysroot`] and [`Action`]
//! are plain descriptions, made without I/O. An [`Engine`] does the work that they describe, and
//! only when the cache lacks the result.
//!
//! ```no_run
//! use rocsmith_engine::{Action, Config, Engine, Layer, Pinned, Sysroot, Tree};
//! # fn build(packages: Vec<Pinned>) -> rocsmith_diagnostic::Result<()> {
//! let engine = Engine::open(Config::new("cache"))?;
//! let sysroot = Sysroot::new([Layer::new("toolchain", packages)]);
//! let mut inputs = Tree::new();
//! inputs.insert_bytes(engine.store(), "a.c", b"int a;")?;
//! let compile = Action::new("compile a.c", &sysroot, ["clang-21", "-c", "a.c", "-o", "a.o"]);
//! let outcome = engine.run(&compile.inputs(inputs).output("a.o"))?;
//! outcome.outputs.materialise(engine.store(), "dist".as_ref())
//! # }
//! ```
//!
//! The modules form two layers. The lower one has data and the mechanisms that need no [`Engine`].
//! Each module of the upper one adds a group of methods to it.

// The lower layer.
mod action;
mod archive;
mod files;
mod http;
mod jobs;
mod journal;
mod junit;
mod output;
mod parallel;
mod pinned;
mod progress;
mod sandbox;
mod store;
mod sysroot;

mod engine;

// The upper layer.
mod bundle;
mod fetch;
mod launch;
mod maintenance;
mod memo;
mod scheduler;
mod unpack;

// The tests share their support with `tests/jobs.rs`, which knows the crate by this name.
#[cfg(test)]
extern crate self as rocsmith_engine;
#[cfg(test)]
mod tests;

pub use action::{Action, FarmResult, Outcome, Receipt, Task};
pub use archive::{Package, Packed};
pub use bundle::{Attachment, Inputs};
pub use engine::{Config, Engine, Farm};
pub use fetch::{Downloader, Undelivered, no_mirror_error};
pub use files::{Scratch, check_relative, list_folder, parent_folders, path_as_text};
pub use http::{DatedLayout, Mirror, Proxies, redact};
pub use jobs::{Processes, Usage};
pub use journal::{ActionRun, Journal, ResultSource};
pub use junit::junit_xml;
pub use maintenance::{AreaSize, Checked, Collected};
pub use output::{
    Content, Documents, FolderKind, Labels, Output, OutputFile, OutputFolder, Recogniser, Record,
    contains, edit_file, folder_and_name,
};
pub use pinned::Pinned;
pub use progress::{Progress, Span, Stage};
pub use sandbox::{Containment, Isolation, Program, Variation};
pub use scheduler::shell_word;
pub use store::{Digest, Entry, Hasher, Store, Tree};
pub use sysroot::{Layer, Sysroot, stamp_host_files};
