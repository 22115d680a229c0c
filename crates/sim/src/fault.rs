//! Why a launch failed, and where.

use std::fmt;

use rocsmith_diagnostic::Error;

/// A launch that did not finish.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    /// What sort of fault it is.
    pub kind: FaultKind,
    /// The kernel's name.
    pub kernel: String,
    /// What happened, in a sentence.
    pub detail: String,
    /// Where it happened; `None` if the kernel never started.
    pub location: Option<Box<Location>>,
}

/// The sorts of [`Fault`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FaultKind {
    /// The module has no kernel of that name.
    NoSuchKernel,
    /// The grid, workgroup or LDS size is beyond what the kernel or the GPU allows.
    InvalidLaunch,
    /// The grid has workgroups whose IDs the hardware cannot give. HIP does not refuse such a launch.
    GridTooLarge,
    /// The disassembler failed, or its text lacks the kernel.
    Disassembly,
    /// An instruction, modifier, mode or processor that is not modelled.
    Unsupported,
    /// An access outside every allocation, the work-item's scratch memory, the wave's registers or
    /// the code.
    OutOfBounds,
    /// An access outside the workgroup's LDS.
    LdsOutOfBounds,
    /// A store, an address or a barrier that depends on memory never written.
    Uninitialized,
    /// A register used before the `s_waitcnt` for its load.
    MissingWait,
    /// Two waves use the same LDS bytes with nothing to order them.
    LdsRace,
    /// A workgroup used up its instruction budget.
    Endless,
    /// The launch needs more instructions than it was allowed. That is no fault of the kernel's.
    OverLimit,
    /// The kernel trapped, as on a failed assertion.
    Trap,
}

/// The place of a [`Fault`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    /// The instruction's address in the code object, as `llvm-objdump` shows it.
    pub address: u64,
    /// The instruction's text.
    pub instruction: String,
    /// The workgroup's id.
    pub workgroup: [u32; 3],
    /// The wave's number in its workgroup.
    pub wave: u32,
    /// The first lane at fault; for a fault of the whole wave, its first active lane.
    pub lane: u32,
}

impl FaultKind {
    /// The kind, in words.
    pub fn headline(self) -> &'static str {
        match self {
            Self::NoSuchKernel => "no such kernel",
            Self::InvalidLaunch => "invalid launch",
            Self::GridTooLarge => "a grid has more workgroups than the GPU can number",
            Self::Disassembly => "cannot disassemble the kernel",
            Self::Unsupported => "the simulator does not model what a kernel uses",
            Self::OutOfBounds => "a kernel goes out of bounds",
            Self::LdsOutOfBounds => "a kernel goes outside its LDS",
            Self::Uninitialized => "a kernel depends on memory that was never written",
            Self::MissingWait => "a kernel uses a register before its s_waitcnt",
            Self::LdsRace => "a kernel has an LDS race",
            Self::Endless => "a kernel does not end",
            Self::OverLimit => "a launch is over its limit of instructions",
            Self::Trap => "a kernel trapped",
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let error = Error::failed(fault.kind.headline())
            .reason(&fault.detail)
            .reason(format_args!("kernel {}", fault.kernel));
        let Some(location) = fault.location else { return error };
        let Location { address, instruction, workgroup: [x, y, z], wave, lane } = *location;
        error
            .reason(format_args!("at {address:#x}: {instruction}"))
            .reason(format_args!("workgroup ({x}, {y}, {z}), wave {wave}, lane {lane}"))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Error::from(self.clone()).fmt(f)
    }
}

impl std::error::Error for Fault {}

impl Fault {
    pub(crate) fn before_start(kind: FaultKind, kernel: &str, detail: impl fmt::Display) -> Self {
        Self { kind, kernel: kernel.to_owned(), detail: detail.to_string(), location: None }
    }
}
