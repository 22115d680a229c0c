//! A code object loaded into a device's memory.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::code_object::{CodeObject, Relocation};

use crate::executable::Executable;
use crate::memory::Memory;

const R_AMDGPU_ABS32_LO: u32 = 1;
const R_AMDGPU_ABS32_HI: u32 = 2;
const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_RELATIVE64: u32 = 13;

/// A code object on a device. Dropping it frees its memory.
pub struct Module {
    pub(crate) executable: Executable,
    pub(crate) memory: Memory,
    /// The device address of the code object's address 0.
    pub(crate) base: u64,
    pub(crate) loaded: LoadedCode,
}

/// The code objects on one device, by their base. A kernel can call into any of them through a
/// pointer, as rocFFT's do for a program's callbacks.
#[derive(Clone, Default)]
pub(crate) struct LoadedCode(Arc<Mutex<BTreeMap<u64, Executable>>>);

impl LoadedCode {
    fn all(&self) -> MutexGuard<'_, BTreeMap<u64, Executable>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The last that starts at or before `address`, with its base.
    pub(crate) fn at(&self, address: u64) -> Option<(u64, Executable)> {
        self.all().range(..=address).next_back().map(|(base, code)| (*base, code.clone()))
    }
}

impl Module {
    pub(crate) fn load(
        memory: &Memory,
        loaded: &LoadedCode,
        executable: &Executable,
    ) -> Result<Self> {
        let object = executable.code_object();
        let size = object.segments.iter().map(|segment| segment.memory.end).max().unwrap_or(0);
        let base = memory.alloc(size, "a code object")?;
        let module = Self {
            executable: executable.clone(),
            memory: memory.clone(),
            base,
            loaded: loaded.clone(),
        };
        loaded.all().insert(base, executable.clone());
        // Instructions come from the disassembly, so the code, which is most of the file, is not
        // copied. A kernel that reads it as data is told that it was never written.
        for segment in object.segments.iter().filter(|segment| !segment.executable) {
            let bytes = &executable.bytes()[segment.file.clone()];
            let Range { start, end } = segment.memory;
            memory.mark_written(base + start..base + end)?;
            memory.write(base + start, bytes)?;
        }
        for relocation in &object.relocations {
            let patch = module.patch(relocation)?;
            if relocation.address.saturating_add(patch.len() as u64) > size {
                return Err(cannot_load("a relocation lies outside its segments"));
            }
            memory.write(base + relocation.address, &patch)?;
        }
        Ok(module)
    }

    fn patch(&self, relocation: &Relocation) -> Result<Vec<u8>> {
        let Relocation { kind, symbol, addend, .. } = relocation;
        let target = match relocation.symbol_address {
            Some(address) => address,
            None if symbol.is_empty() => 0,
            None => return Err(cannot_load(format!("it needs the undefined symbol `{symbol}`"))),
        };
        let value = self.base.wrapping_add(target).wrapping_add_signed(*addend).to_le_bytes();
        match *kind {
            R_AMDGPU_ABS32_LO => Ok(value[..4].to_vec()),
            R_AMDGPU_ABS32_HI => Ok(value[4..].to_vec()),
            R_AMDGPU_ABS64 | R_AMDGPU_RELATIVE64 => Ok(value.to_vec()),
            _ => Err(cannot_load(format!("it has a relocation of the unknown type {kind}"))),
        }
    }

    /// The kernels, symbols and target.
    pub fn code_object(&self) -> &CodeObject {
        self.executable.code_object()
    }

    /// The device addresses of a global variable.
    pub fn symbol(&self, name: &str) -> Option<Range<u64>> {
        let range = self.code_object().data_symbols.get(name)?;
        Some(self.base.checked_add(range.start)?..self.base.checked_add(range.end)?)
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        self.loaded.all().remove(&self.base);
        // The only failure is that the program has freed this memory itself.
        let _ = self.memory.free(self.base);
    }
}

fn cannot_load(reason: impl std::fmt::Display) -> Error {
    Error::bad_input("cannot load the code object").reason(reason)
}
