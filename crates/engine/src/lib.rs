//! The build engine: store, downloads, sysroots, sandbox and scheduler.
//!
//! It knows nothing of GPUs, apt, git or patches, and reads no environment variables: everything comes from a
//! [`Config`]. [`Tree`], [`Sysroot`] and [`Action`] are plain descriptions, made without I/O; an
//! [`Engine`] does the work that they describe, and only when the cache lacks the result.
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

mod action;
mod bundle;
mod engine;
mod fetch;
mod files;
mod jobs;
mod journal;
mod maintenance;
mod memo;
mod output;
mod parallel;
mod progress;
mod sandbox;
mod store;
mod sysroot;
mod unpack;

pub use action::{Action, Farm, FarmResult, Outcome, Receipt, Resumption, Task};
pub use bundle::{Attachment, Inputs};
pub use engine::{Config, Engine};
pub use fetch::{Downloader, Mirror, Pinned, Proxies, Undelivered, no_mirror_error, redact};
pub use files::{Scratch, check_relative, list_folder, parent_folders, path_as_text};
pub use jobs::{Processes, Usage};
pub use journal::{ActionRun, Journal, ResultSource, Span};
pub use maintenance::{AreaSize, Checked, Collected};
pub use output::{
    Content, Documents, FolderKind, Labels, Output, OutputFile, OutputFolder, Recogniser, Record,
    contains, edit_file, folder_and_name,
};
pub use progress::{Progress, Stage};
pub use sandbox::{Containment, Isolation, Program, Variation};
pub use store::{Digest, Entry, Hasher, Store, Tree};
pub use sysroot::{Layer, Sysroot, stamp_host_files};
pub use unpack::{Package, Packed};
