//! A code object and its decoded functions, independent of any device.

use std::collections::{BTreeSet, VecDeque};
use std::ops::{Deref, Range};
use std::sync::{Arc, Mutex, PoisonError};

use rocsmith_diagnostic::Result;
use rocsmith_formats::code_object::{CodeObject, Kernel};

use crate::decoder::{Decoder, Source};
use crate::dialect::Dialect;
use crate::disassembly::Disassembler;
use crate::fault::{Fault, FaultKind};
use crate::function::Function;
use crate::isa::mnemonics;
use crate::state::{Step, Stop};

/// How many instructions the functions that are kept may have together.
const KEPT_INSTRUCTIONS: usize = 200_000;

/// A parsed code object. Clones share what has been decoded, so that many devices on many threads
/// can run one code object without repeating the work.
#[derive(Clone)]
pub struct Executable(Arc<Shared>);

struct Shared {
    bytes: Box<dyn Deref<Target = [u8]> + Send + Sync>,
    object: CodeObject,
    disassembler: Arc<dyn Disassembler>,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    decoder: Decoder,
    /// The latest first.
    functions: VecDeque<Arc<Function>>,
}

/// What a kernel's own code holds, without the functions that it calls.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Inspection {
    /// Its mnemonics, without encoding suffixes such as `_e32`.
    pub mnemonics: BTreeSet<String>,
    /// Each instruction that the simulator would refuse: its address, its text and the reason.
    pub unknown: Vec<String>,
}

impl Executable {
    /// Parses a code object. Nothing is disassembled until a kernel is launched or inspected.
    pub fn new(bytes: impl Into<Vec<u8>>, disassembler: Arc<dyn Disassembler>) -> Result<Self> {
        Self::borrowing(bytes.into(), disassembler)
    }

    /// The same for bytes that are held elsewhere, such as in a mapped file. It reads no code.
    pub fn borrowing(
        bytes: impl Deref<Target = [u8]> + Send + Sync + 'static,
        disassembler: Arc<dyn Disassembler>,
    ) -> Result<Self> {
        let bytes = Box::new(bytes);
        let object = CodeObject::parse(&bytes)?;
        Ok(Self(Arc::new(Shared { bytes, object, disassembler, kept: Mutex::default() })))
    }

    /// The kernels, symbols and target.
    pub fn code_object(&self) -> &CodeObject {
        &self.0.object
    }

    /// Decodes a kernel without running it.
    pub fn inspect(&self, kernel: &str) -> Result<Inspection, Fault> {
        let (_, function) = self.kernel(kernel)?;
        let mut inspection = Inspection::default();
        for (index, instruction) in function.instructions.iter().enumerate() {
            let address = function.address(index);
            let text = function.text(index);
            inspection.mnemonics.extend(mnemonics(text).map(str::to_owned));
            inspection
                .unknown
                .extend(instruction.unknown().map(|why| format!("{address:#x}: {text}: {why}")));
        }
        Ok(inspection)
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    pub(crate) fn kernel(&self, name: &str) -> Result<(&Kernel, Arc<Function>), Fault> {
        let fault = |kind, detail: String| Fault::before_start(kind, name, detail);
        let CodeObject { kernels, machine, target, .. } = self.code_object();
        let kernel = kernels.get(name).ok_or_else(|| {
            fault(FaultKind::NoSuchKernel, format!("the code object has {} others", kernels.len()))
        })?;
        let Some(dialect) = Dialect::of(self.code_object(), kernel.descriptor.wavefront_size == 64)
        else {
            let target = target.clone().unwrap_or_else(|| format!("processor {machine:#x}"));
            let detail = format!("it is for {target}, which is not modelled");
            return Err(fault(FaultKind::Unsupported, detail));
        };
        let function = self.function(&kernel.code, dialect);
        Ok((kernel, function.map_err(|detail| fault(FaultKind::Disassembly, detail))?))
    }

    /// The function that holds an `address` that a wave jumps to.
    pub(crate) fn function_at(&self, address: u64, dialect: Dialect) -> Step<Arc<Function>> {
        let range = self.code_object().function_at(address);
        let range = range.ok_or_else(|| Stop::stray_jump(address))?;
        self.function(&range, dialect).map_err(|why| Stop::wave(FaultKind::Disassembly, why))
    }

    fn function(&self, range: &Range<u64>, dialect: Dialect) -> Result<Arc<Function>, String> {
        let Shared { bytes, object, disassembler, kept } = &*self.0;
        let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
        let mut recent = kept.functions.iter();
        if let Some(function) = recent.find(|kept| kept.dialect == dialect && kept.range == *range)
        {
            return Ok(function.clone());
        }
        let source = Source { bytes, object, disassembler: &**disassembler };
        let function = kept.decoder.function(source, range, dialect).map_err(|error| {
            [&[error.headline().to_owned()], error.reasons()].concat().join("; ")
        })?;
        if function.instructions.is_empty() {
            return Err(format!("there is no instruction at {:#x}", range.start));
        }

        let function = Arc::new(function);
        let mut size = function.instructions.len();
        kept.functions.retain(|older| {
            size += older.instructions.len();
            size <= KEPT_INSTRUCTIONS
        });
        kept.functions.push_front(function.clone());
        Ok(function)
    }
}
