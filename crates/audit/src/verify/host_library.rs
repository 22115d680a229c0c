//! `librocblas`, which has the device code of every routine but GEMM.

use std::collections::BTreeSet;

use memchr::memmem;
use rocsmith_build::USE_HIPBLASLT;
use rocsmith_catalog::{Catalog, TargetId};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::code_object::Identity;
use rocsmith_formats::embedded::{Kind, sections};
use rocsmith_formats::tensile::Format;

use crate::install::{SharedLibrary, code_target, map};

/// Code objects of one kind.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Code {
    /// As their bundles name it.
    pub target_id: String,
    pub identity: Identity,
    pub compression: Option<u16>,
}

pub(super) struct HostLibrary {
    pub name: String,
    pub code: BTreeSet<Code>,
    /// Whether it is built to send GEMM to hipBLASLt.
    pub has_hipblaslt: bool,
}

impl HostLibrary {
    pub(super) fn read(library: &SharedLibrary) -> Result<Self> {
        let bytes = map(&library.path)?;
        if Kind::of(&bytes) != Some(Kind::Host) {
            return Err(Error::failed("it is not a shared library"));
        }
        let code = library.device_code(&bytes, |place, bytes| {
            let Some(target_id) = place.target_id.clone() else { return Ok(None) };
            let compression = place.compression.map(|compression| compression.version());
            Ok(Some(Code { target_id, identity: Identity::parse(bytes)?, compression }))
        })?;
        // Only such a build reads the variable. Its own dependency on hipBLASLt shows it too.
        let texts = sections(&bytes, |name| name == b".rodata" || name == b".dynstr")?;
        let has =
            |word: &str| texts.iter().any(|text| memmem::find(text, word.as_bytes()).is_some());
        Ok(Self {
            name: library.name.clone(),
            code: code.into_iter().flatten().collect(),
            has_hipblaslt: [USE_HIPBLASLT, "libhipblaslt.so", "hipblasLtCreate"]
                .into_iter()
                .any(has),
        })
    }

    pub(super) fn target_ids(&self) -> BTreeSet<&str> {
        self.code.iter().map(|code| code.target_id.as_str()).collect()
    }

    /// The code that the runtime may choose on `target`, each with the target that it names.
    pub(super) fn code_for(&self, catalog: &Catalog, target: &TargetId) -> Vec<(TargetId, &Code)> {
        let named = |code: &Code| code_target(catalog, &code.target_id, target);
        self.code.iter().filter_map(|code| Some((named(code)?, code))).collect()
    }
}

/// The format that a `librocblas` is built to read. The names of its reader's C++ types say.
pub(super) fn format_of(library: &SharedLibrary) -> Option<Format> {
    let bytes = map(&library.path).ok()?;
    let constants = sections(&bytes, |name| name == b".rodata").ok()?;
    let has = |word: &[u8]| constants.iter().any(|section| memmem::find(section, word).is_some());
    let readers = [(&b"7msgpack"[..], Format::MessagePack), (b"4llvm4yaml", Format::Yaml)];
    readers.into_iter().find(|(word, _)| has(word)).map(|(_, format)| format)
}
