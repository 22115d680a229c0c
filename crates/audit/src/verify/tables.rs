//! Parses library files, and those that several GPUs share only once.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rocsmith_build::is_shared;
use rocsmith_diagnostic::Result;
use rocsmith_formats::tensile::{Format, Parsed};
use rocsmith_kernel_check::Files;

use crate::install::Listing;

type Slot = Arc<OnceLock<Result<Arc<Parsed>>>>;

#[derive(Default)]
pub(super) struct Tables(Mutex<BTreeMap<PathBuf, Slot>>);

impl Tables {
    pub(super) fn parse(&self, files: &Listing, stem: &str, format: Format) -> Result<Arc<Parsed>> {
        let name = format.file_name(stem);
        let parse = || Parsed::read(stem, format, &files.bytes(&name)?).map(Arc::new);
        let path = match files.find(&name) {
            Some(path) if is_shared(&name) => path,
            _ => return parse(),
        };
        let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = slots.entry(path.clone()).or_default().clone();
        drop(slots);
        slot.get_or_init(parse).clone()
    }
}
