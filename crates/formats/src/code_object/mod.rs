//! AMDGPU code objects, versions 3 to 6: the ELF files that a GPU runtime loads.

mod descriptor;
mod elf;
mod metadata;
#[cfg(test)]
mod sample;
#[cfg(test)]
mod tests;
mod types;

use rocsmith_diagnostic::Result;

pub use descriptor::{Denormals, Descriptor, UserSgpr};
use elf::malformed;
pub use metadata::{Argument, Metadata};
pub use types::{CodeObject, Feature, Identity, Kernel, Relocation, Segment};

impl Identity {
    /// Reads the first 64 bytes of a code object.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        Ok(elf::header(bytes)?.1)
    }
}

impl CodeObject {
    /// Reads a code object. Anything malformed is an error.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let (mut object, notes) = elf::parse(bytes)?;
        for note in notes {
            let (target, kernels) = metadata::parse(note)
                .map_err(|error| malformed(format_args!("its metadata cannot be read: {error}")))?;
            object.target = object.target.take().or(target);
            for (name, metadata) in kernels {
                let kernel = object.kernel(bytes, &name, metadata)?;
                object.kernels.insert(name, kernel);
            }
        }
        Ok(object)
    }

    fn kernel(&self, bytes: &[u8], name: &str, metadata: Metadata) -> Result<Kernel> {
        let fault = |what: &str| malformed(format_args!("kernel `{name}` {what}"));
        let symbol = self.data_symbols.get(&metadata.symbol);
        let address = symbol.ok_or_else(|| fault("has no descriptor symbol"))?.start;
        let raw = self.segments.iter().find_map(|segment| {
            let offset = usize::try_from(address.checked_sub(segment.memory.start)?).ok()?;
            bytes[segment.file.clone()].get(offset..)?.first_chunk()
        });
        let descriptor =
            Descriptor::decode(raw.ok_or_else(|| fault("has its descriptor outside the file"))?);
        let entry = address.wrapping_add_signed(descriptor.entry_offset);
        let function = self.function_at(entry).ok_or_else(|| fault("starts outside the code"))?;
        Ok(Kernel { metadata, descriptor, code: entry..function.end })
    }
}
