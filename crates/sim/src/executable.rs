//! A code object and its decoded functions, independent of any device.

use std::collections::BTreeSet;
use std::sync::Arc;

use rocsmith_diagnostic::Result;
use rocsmith_formats::code_object::CodeObject;

use crate::{Disassembler, Fault, FaultKind};

/// A parsed code object. Clones share what has been decoded, so that many devices on many threads
/// can run one code object without repeating the work.
#[derive(Clone)]
pub struct Executable(Arc<Shared>);

struct Shared {
    bytes: Vec<u8>,
    object: CodeObject,
    disassembler: Arc<dyn Disassembler>,
}

/// What a kernel's own code holds, without the functions that it calls.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Inspection {
    /// Its mnemonics, without encoding suffixes such as `_e32`.
    pub mnemonics: BTreeSet<String>,
    /// Each instruction that the simulator would refuse: its address, its text and the reason.
    pub unknown: Vec<String>,
}

impl Executable {
    /// Parses a code object. Nothing is disassembled until a kernel is launched or inspected.
    pub fn new(bytes: impl Into<Vec<u8>>, disassembler: Arc<dyn Disassembler>) -> Result<Self> {
        let bytes = bytes.into();
        let object = CodeObject::parse(&bytes)?;
        Ok(Self(Arc::new(Shared { bytes, object, disassembler })))
    }

    /// The kernels, symbols and target.
    pub fn code_object(&self) -> &CodeObject {
        &self.0.object
    }

    /// Decodes a kernel without running it.
    pub fn inspect(&self, kernel: &str) -> Result<Inspection, Fault> {
        let _ = &self.0.disassembler;
        Err(Fault::before_start(FaultKind::Unsupported, kernel, "no instruction is modelled yet"))
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }
}
