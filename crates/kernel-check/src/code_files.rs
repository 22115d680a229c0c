//! A folder's code objects, as the runtime finds them for one target.

use std::io::Cursor;

use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::bundle::{Bundle, is_bundle};
use rocsmith_formats::tensile::xnack_file_name;

use crate::view::{Bytes, Files};

/// The code objects of rocBLAS's or hipBLASLt's folder, for one target.
#[derive(Clone, Copy)]
pub struct CodeFiles<'a> {
    pub(crate) target: &'a TargetId,
    pub(crate) source: &'a dyn Files,
    /// The ELF machine number of the processor that the runtime takes the GPU for.
    pub(crate) relative: Option<u8>,
}

impl<'a> CodeFiles<'a> {
    /// Those in `source`.
    pub fn new(target: &'a TargetId, source: &'a dyn Files) -> Self {
        Self { target, source, relative: None }
    }

    /// The code object in the file `name`.
    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        Ok(self.unbundle(name)?.0.to_vec())
    }

    /// The code object in the file `name`, and the header's version if the file is a compressed bundle.
    pub(crate) fn unbundle(&self, name: &str) -> Result<(Bytes, Option<u16>)> {
        let bytes = self.source.bytes(name)?;
        if !is_bundle(&bytes) {
            return Ok((bytes, None));
        }
        let mut bundle = Bundle::open(Cursor::new(&**bytes))?;
        // Whether generic code suits this GPU is for the check of its ELF header to say.
        let mut entries = bundle.entries().iter();
        let generic =
            entries.find(|entry| entry.target_id().is_some_and(|id| id.contains("-generic")));
        let entry = bundle.select(&self.target.to_string()).or(generic.cloned());
        let missing = || Error::failed(format!("the bundle has no entry for {}", self.target));
        let code = bundle.read(&entry.ok_or_else(missing)?)?;
        Ok((Box::new(code), bundle.compression().map(|header| header.version())))
    }

    /// The settings of `xnack` that a GPU of the target can have, the default first.
    fn xnack_modes(&self) -> Vec<bool> {
        match self.target.xnack() {
            Some(only) => vec![only],
            None if self.target.processor().xnack => vec![false, true],
            None => vec![false],
        }
    }

    /// The file that is loaded for the code object `name`, on a GPU with `xnack` on or off.
    pub fn build_of(&self, name: &str, xnack: bool) -> String {
        let has = |name: &str| self.source.has(name);
        let split = !has(name) && [false, true].iter().any(|&on| has(&xnack_file_name(name, on)));
        if split {
            xnack_file_name(name, self.target.xnack().unwrap_or(xnack))
        } else {
            name.into()
        }
    }

    /// Each file that a GPU of the target may load for the code object `name`, and the setting of
    /// `xnack` that it must suit. With none, it must suit both.
    pub(crate) fn builds_of(&self, name: &str) -> Vec<(String, Option<bool>)> {
        if self.build_of(name, false) == name {
            return vec![(name.to_owned(), self.target.xnack())];
        }
        self.xnack_modes().into_iter().map(|on| (self.build_of(name, on), Some(on))).collect()
    }
}
