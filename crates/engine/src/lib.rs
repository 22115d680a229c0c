//! The build engine: store, downloads, sysroots, patches, sandbox and scheduler.
//!
//! It knows nothing of GPUs and reads no environment variables: everything comes from a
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
mod admit;
mod apt;
mod engine;
mod fetch;
mod files;
mod git;
mod inputs;
mod journal;
mod memo;
mod output;
mod parallel;
mod patch;
mod progress;
mod sandbox;
mod store;
mod sysroot;
mod unpack;
mod upkeep;

pub use action::{Action, Delivery, Farm, Outcome, Receipt, Resumption, Task};
pub use admit::{Processes, Usage};
pub use apt::{
    BinaryPackage, HostSources, Installation, Keyring, PackageIndex, SourcePackage, Trust,
};
pub use engine::{Config, Engine};
pub use fetch::{Mirror, Pinned, Proxies, redact};
pub use inputs::{Commit, Inputs};
pub use journal::{Journal, Place, Ran, Span};
pub use output::{
    Content, Documents, FolderKind, Labels, Output, OutputFile, OutputFolder, Recogniser, Record,
    contains, edit_file, folder_and_name,
};
pub use patch::{
    Finding, MergeConflict, PatchFile, PatchReport, PatchStatus, RefreshStatus, Refreshed, Series,
    SourceFiles,
};
pub use progress::{Progress, Stage};
pub use sandbox::{Containment, Disguise, Isolation, Program};
pub use store::{Digest, Entry, Store, Tree};
pub use sysroot::{Layer, Sysroot, stamp_host_files};
pub use unpack::{Package, Packed};
pub use upkeep::{Checked, Collected, Holdings};
