//! How many waves of a kernel a GPU keeps running at once.

use serde::Serialize;

use super::Processor;

/// The SIMDs of a compute unit or, from generation 10 on, of a workgroup processor.
const SIMDS: u32 = 4;
const LDS_GRANULE: u32 = 512;
const SGPR_GRANULE: u32 = 16;
/// A workgroup of several waves needs one of a compute unit's barriers.
const BARRIERS: u32 = 16;

/// What one SIMD holds at once.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Simd {
    /// Waves.
    pub waves: u32,
    /// Vector registers for each lane, of waves of the default size.
    pub vgprs: u32,
    /// A wave gets vector registers in multiples of this.
    pub vgpr_granule: u32,
    /// Scalar registers, unless there are enough for every wave.
    pub sgprs: Option<u32>,
}

/// What one workgroup of a kernel takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Footprint {
    /// Its threads.
    pub threads: u32,
    /// 32 or 64.
    pub wave_size: u32,
    /// Vector registers of each thread, as allocated.
    pub vgprs: u32,
    /// Scalar registers of each wave.
    pub sgprs: u32,
    /// Bytes of LDS.
    pub lds_bytes: u32,
}

impl Processor {
    /// The mean number of waves on each SIMD, when as many workgroups run as fit.
    pub fn occupancy(&self, kernel: Footprint) -> Option<f64> {
        let simd = self.simd?;
        let times = |whole: u32, part: u32, granule: u32| {
            (u64::from(whole) / u64::from(part.max(1)).next_multiple_of(granule.max(1).into()))
                as u32
        };
        let registers =
            kernel.vgprs.saturating_mul(kernel.wave_size) / self.default_wave_size.max(1);
        let by_sgprs = simd.sgprs.map_or(u32::MAX, |all| times(all, kernel.sgprs, SGPR_GRANULE));
        let waves = simd.waves.min(times(simd.vgprs, registers, simd.vgpr_granule)).min(by_sgprs);

        let units = if self.generation >= 10 { 2 } else { 1 };
        let each = kernel.threads.div_ceil(kernel.wave_size.max(1)).max(1);
        let groups = (waves.saturating_mul(SIMDS) / each)
            .min(times(self.lds_bytes.saturating_mul(units), kernel.lds_bytes, LDS_GRANULE))
            .min(if each > 1 { BARRIERS * units } else { u32::MAX });
        Some(f64::from(groups * each) / f64::from(SIMDS))
    }
}
