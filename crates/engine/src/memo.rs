//! Caches the results of steps that run in this process.

use std::fs::File;
use std::path::Path;
use std::sync::OnceLock;

use object::read::elf::ElfFile64;
use object::{Object, ReadCache};
use rocsmith_diagnostic::{IoContext, Result};

use crate::engine::Engine;
use crate::scheduler::current_chain;
use crate::store::{Digest, Hasher};

impl Engine {
    /// The bytes that `compute` gave for this `name` and these `parts`, computing them if need be.
    ///
    /// `parts` must cover all that `compute` reads. Its code is covered already: the key holds
    /// the identity of the running program. Errors are not cached.
    pub fn memo(
        &self,
        name: &str,
        parts: &[&[u8]],
        compute: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        static PROGRAM: OnceLock<Result<Digest>> = OnceLock::new();
        let program = PROGRAM.get_or_init(|| identity("/proc/self/exe".as_ref())).clone()?;
        let key = Hasher::key("memo").part(program.sha256()).part(name).list(parts).digest();
        // A pool's thread may be asked for this while it computes it, and must not wait for itself.
        let _claim = current_chain().map(|_| self.store.claim(&key));
        if let Some(digest) = self.store.record(&key)
            && let Ok(bytes) = self.store.read(&digest)
        {
            return Ok(bytes);
        }
        let bytes = compute()?;
        self.store.put_record(&key, &self.store.put(&bytes)?)?;
        Ok(bytes)
    }
}

/// The linker's build ID, which saves reading the whole program; without one, its digest.
fn identity(program: &Path) -> Result<Digest> {
    let open = || File::open(program).at("read", program);
    let contents = ReadCache::new(open()?);
    if let Ok(elf) = ElfFile64::<object::Endianness, _>::parse(&contents)
        && let Ok(Some(build_id)) = elf.build_id()
    {
        return Ok(Digest::of(build_id));
    }
    Digest::of_stream(open()?).at("read", program)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn programs_differ_with_or_without_a_build_id() {
        let script = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&script, "#!/bin/sh").unwrap();
        assert_eq!(identity(script.path()), Ok(Digest::of(b"#!/bin/sh")));
        let running = identity("/proc/self/exe".as_ref()).unwrap();
        assert_ne!(running, identity("/bin/sh".as_ref()).unwrap());
    }
}
