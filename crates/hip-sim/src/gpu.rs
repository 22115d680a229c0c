//! The GPU that a program is told it has.

use rocsmith_catalog::{Matrix, Processor, Simd, TargetId, Targets};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::code_object::{CodeObject, Feature};

/// The most GPUs that a program can be given.
pub const MAX_GPUS: usize = 16;

/// One GPU of a target.
#[derive(Debug, Clone)]
pub struct Gpu {
    pub(crate) processor: Processor,
    /// As HIP reports it, with every feature that the processor has set on or off.
    pub(crate) target_id: String,
    /// The targets whose code it also runs: its generic ones, and any that it borrows from.
    others: Vec<Processor>,
    xnack: bool,
    sramecc: bool,
}

impl Gpu {
    /// A real GPU has each feature on or off, so one that `target` leaves open is off.
    pub fn new(target: &TargetId, targets: &Targets) -> Result<Self> {
        let processor = target.processor().clone();
        if processor.is_generic() {
            return Err(Error::bad_input(format!("no GPU is a {}", processor.name))
                .hint(format!("name one of its members: {}", processor.members.join(", "))));
        }
        let xnack = target.xnack() == Some(true);
        let sramecc = target.sramecc() == Some(true);
        let features = [("sramecc", processor.sramecc, sramecc), ("xnack", processor.xnack, xnack)];
        let mut target_id = processor.name.clone();
        for (name, exists, on) in features {
            if exists {
                target_id += &format!(":{name}{}", if on { '+' } else { '-' });
            }
        }
        let generics = targets.processors().filter(|other| other.members.contains(&processor.name));
        Ok(Self { others: generics.cloned().collect(), processor, target_id, xnack, sramecc })
    }

    /// Runs the code for `other` where a program has none for this GPU. No real GPU does.
    pub fn borrow_code_of(&mut self, other: &Processor) {
        self.others.push(other.clone());
    }

    /// The numbers from which the stand-ins work out its properties, in the order of `Gpu` in
    /// `runtime/common/transport.hpp`.
    pub(crate) fn figures(&self) -> [u32; 11] {
        let Processor { device, matrix, simd, .. } = &self.processor;
        // Of the APUs, only the Instinct ones are coherent with their CPU.
        let is_coherent = device.integrated && *matrix == Matrix::Mfma;
        let simd = simd.unwrap_or(Simd { waves: 16, vgprs: 0, vgpr_granule: 1, sgprs: None });
        [
            self.processor.generation,
            device.compute_units,
            self.processor.multiprocessors(),
            self.processor.lds_bytes,
            self.processor.default_wave_size,
            device.integrated.into(),
            is_coherent.into(),
            simd.waves,
            simd.vgprs,
            simd.vgpr_granule,
            simd.sgprs.unwrap_or(0),
        ]
    }

    /// The target IDs to look for in a bundle, best first.
    pub(crate) fn target_ids(&self) -> impl Iterator<Item = String> {
        let features = &self.target_id[self.processor.name.len()..];
        self.processors().map(move |processor| format!("{}{features}", processor.name))
    }

    pub(crate) fn runs(&self, object: &CodeObject) -> bool {
        let allows = |needed, on| needed != if on { Feature::Off } else { Feature::On };
        self.processors().any(|processor| processor.elf_machine == object.machine)
            && allows(object.xnack, self.xnack)
            && allows(object.sramecc, self.sramecc)
    }

    fn processors(&self) -> impl Iterator<Item = &Processor> {
        std::iter::once(&self.processor).chain(&self.others)
    }
}
