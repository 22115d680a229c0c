//! One component as it was built for one target, with all that a package says of it.

use rocsmith_catalog::{LockedPackage, TargetId, Version};
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Digest, Receipt, Tree};

use crate::part::Part;
use crate::report::Report;

/// What was built, from what and with what. None of it depends on the cache or on the time.
#[derive(Debug, Clone)]
pub struct Product {
    /// The component.
    pub component: String,
    /// Its version; for the GEMM library, that of the rocBLAS that it is for.
    pub version: Version,
    /// What its recipe says that it is; for the GEMM library, whose tuning it has.
    pub description: String,
    /// What was removed from it, and the calls that fail with it or do not reach it, each in a few
    /// sentences.
    pub caveats: Vec<String>,
    /// `None` for a program for the host.
    pub target: Option<TargetId>,
    /// What it installs, as a prefix.
    pub files: Tree,
    /// The components that it needs beside it.
    pub depends: Vec<String>,
    /// Whether it was cut out of a binary package, and not built from source.
    pub prebuilt: bool,
    /// Whether it has no compiled code, and the same files for every GPU and host.
    pub headers_only: bool,
    /// What went into it, and the evidence that it works.
    pub report: Report,
    /// What it is derived from.
    pub parts: Vec<Part>,
    /// The IDs of the patches that were applied to those, and their digests.
    pub patches: Vec<(String, Digest)>,
    /// The locked packages that built it. There are none with an installed compiler.
    pub tools: Vec<LockedPackage>,
    /// Of the actions that built it, each after those that it needed.
    pub receipts: Vec<Receipt>,
}

impl Product {
    /// The licence files of its parts, each in a folder named for its part.
    pub fn licences(&self) -> Result<Tree> {
        let mut all = Tree::new();
        for part in &self.parts {
            all.merge(&part.name, &part.texts)?;
        }
        Ok(all)
    }
}
