//! `llvm-objdump`'s text, and finding instructions in it by address.

use std::ops::Range;

use rocsmith_diagnostic::Result;

/// The source of instruction text.
pub trait Disassembler: Send + Sync {
    /// What `llvm-objdump` prints, given [`objdump_args`], for this address range of the code
    /// object. The text may cover more; the simulator then does not ask again for what it covers.
    fn disassemble(&self, code_object: &[u8], range: Range<u64>) -> Result<String>;
}

/// The arguments for `llvm-objdump`, to be followed by the file. `None` means the whole file.
pub fn objdump_args(range: Option<Range<u64>>) -> Vec<String> {
    let mut args = vec!["--disassemble".to_owned()];
    if let Some(Range { start, end }) = range {
        args.extend([format!("--start-address={start:#x}"), format!("--stop-address={end:#x}")]);
    }
    args
}
