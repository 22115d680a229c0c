//! The simulator's disassembler: the stack's own `llvm-objdump`.

use std::io::Write;
use std::sync::Arc;

use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::{Engine, Program, Sysroot};
use rocsmith_sim::{Disassembler, OBJDUMP_ARGS};
use tempfile::NamedTempFile;

const INSIDE: &str = "/build/code-object";

/// Runs `llvm-objdump` in a sysroot, and caches its text.
pub struct Objdump {
    engine: Arc<Engine>,
    sysroot: Sysroot,
    tool: String,
}

impl Objdump {
    /// `llvm_bin` is the folder of LLVM's tools inside the sysroot.
    pub fn new(engine: Arc<Engine>, sysroot: &Sysroot, llvm_bin: &str) -> Self {
        Self { engine, sysroot: sysroot.clone(), tool: format!("{llvm_bin}/llvm-objdump") }
    }
}

impl Disassembler for Objdump {
    fn disassemble(&self, object: &[u8]) -> Result<String> {
        let command = [&[self.tool.as_str()][..], &OBJDUMP_ARGS, &[INSIDE]].concat();
        let sysroot = self.sysroot.identity();
        let key = [&sysroot.sha256()[..], self.tool.as_bytes(), object];
        let unusable = |error| Error::failed("cannot keep a disassembly").reason(error);
        // The text is some twenty times the size of the code, and compresses well.
        let packed = self.engine.memo("disassembly", &key, || {
            let mut file = NamedTempFile::new().at("create a file in", std::env::temp_dir())?;
            file.write_all(object).at("write", file.path())?;
            let program = Program::new(&self.sysroot, command).bind(file.path(), INSIDE);
            zstd::encode_all(&self.engine.capture(&program)?[..], 1).map_err(unusable)
        })?;
        let text = zstd::decode_all(&packed[..]).map_err(unusable)?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }
}
