//! What the static checks find in a library.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use rocsmith_catalog::Defect;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::{Layout, ProblemType};
use serde::Serialize;

/// The ID of the finding that a problem type has no solution.
pub(super) const UNSERVED: &str = "unserved-problem";
/// An error lists no more findings of one kind than this.
const SHOWN: usize = 2;
/// How much of the start and the end of a long word is shown. AMD's kernels have names of 700
/// characters, which start with the problem type and the tile, and end with the workgroup.
const WORD_ENDS: [usize; 2] = [64, 24];

/// What Tensile's kernels assume of a call, though their solutions do not say so.
pub const TENSILE_LIMITS: &str = "AMD's kernels count in 32 bits, and are not run at the largest \
    sizes. Some are wrong past 2^32 threads or elements of D, past 2^29 pointers, where a tile \
    spans 4 GiB, or where a split K needs over 65,536 workgroups in y";

/// A fault in a library.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// The kind of fault. It does not change between releases.
    pub id: &'static str,
    /// The file that has it.
    pub file: String,
    /// What is wrong.
    pub message: String,
}

impl Finding {
    /// A fault that a caller has found by itself.
    pub fn new(id: &'static str, file: &str, message: impl Into<String>) -> Self {
        Self { id, file: file.to_owned(), message: message.into() }
    }
}

/// What a library holds, and what is wrong with it.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Inventory {
    /// The problem types that were asked for and are served.
    pub problem_types: usize,
    /// Which those are.
    #[serde(skip)]
    pub served: Vec<ProblemType>,
    /// Solutions in all shards.
    pub solutions: usize,
    /// Rows of all size tables.
    pub rows: usize,
    /// Code objects that rocBLAS would load.
    pub code_objects: usize,
    /// Kernels in those, apart from the portable ones.
    pub kernels: usize,
    /// Those of them that are in the helper file.
    pub helper_kernels: usize,
    /// The kernels that serve this GPU when it is the second kind in a process.
    pub portable_kernels: usize,
    /// Kernels that spill registers to memory.
    pub kernels_with_spills: usize,
    /// The versions of those code objects.
    pub code_object_versions: BTreeSet<u8>,
    /// Whether any is for a generic target.
    pub generic_code: bool,
    /// Whether any kernel is Tensile's. Those are right only within [`TENSILE_LIMITS`].
    pub has_tensile_kernels: bool,
    /// The faults.
    pub findings: Vec<Finding>,
    /// The faults that the stack's manifest lists. Those that are not harmless are findings too.
    pub known_defects: Vec<Defect>,
    /// How its files are laid out.
    pub layout: Layout,
}

impl Inventory {
    /// Adds the counts and the findings of a part of the library.
    pub fn add(&mut self, part: Self) {
        self.findings.extend(part.findings);
        self.problem_types += part.problem_types;
        self.solutions += part.solutions;
        self.rows += part.rows;
        self.code_objects += part.code_objects;
        self.kernels += part.kernels;
        self.kernels_with_spills += part.kernels_with_spills;
        self.code_object_versions.extend(part.code_object_versions);
        self.generic_code |= part.generic_code;
        self.layout.compression = self.layout.compression.max(part.layout.compression);
    }

    /// Adds a finding.
    pub fn report(&mut self, id: &'static str, file: &str, message: impl Into<String>) {
        self.findings.push(Finding::new(id, file, message));
    }

    /// The findings, if there are any, as an error.
    pub fn require_sound(&self) -> Result<()> {
        if self.findings.is_empty() {
            return Ok(());
        }
        let mut kinds = BTreeMap::<_, Vec<_>>::new();
        for finding in &self.findings {
            kinds.entry(finding.id).or_default().push(finding);
        }
        let mut error = Error::failed("the library fails its static checks");
        for (id, findings) in &kinds {
            error = findings.iter().take(SHOWN).fold(error, Error::reason);
            if findings.len() > SHOWN {
                error = error.reason(format!("and {} more [{id}]", findings.len() - SHOWN));
            }
        }
        if kinds.contains_key(UNSERVED) {
            error = error.hint("if it is meant to serve fewer problem types, pass `--types`");
        }
        Err(error)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words: Vec<_> = self.message.split(' ').map(shorten).collect();
        if !self.message.starts_with(&self.file) {
            write!(f, "{}: ", self.file)?;
        }
        write!(f, "{} [{}]", words.join(" "), self.id)
    }
}

fn shorten(word: &str) -> String {
    let [start, end] = WORD_ENDS;
    if word.len() <= 2 * start || word.starts_with("TensileLibrary") && word.len() < 256 {
        return word.to_owned();
    }
    let [start, end] = [start, word.len() - end].map(|at| word.floor_char_boundary(at));
    format!("{}...{}", &word[..start], &word[end..])
}
