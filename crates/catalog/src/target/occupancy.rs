//! How many waves of a kernel a GPU keeps running at once.

use super::processor::Processor;

/// The SIMDs of a compute unit or, from generation 10 on, of a workgroup processor.
const SIMDS: u32 = 4;
const LDS_GRANULE: u32 = 512;
const SGPR_GRANULE: u32 = 16;
/// A workgroup of several waves needs one of a compute unit's barriers.
const BARRIERS: u32 = 16;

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
        let vgprs = kernel.vgprs.saturating_mul(kernel.wave_size) / self.default_wave_size.max(1);
        let mut waves_per_simd =
            simd.waves.min(times_it_fits(vgprs, simd.vgpr_granule, simd.vgprs));
        if let Some(sgprs) = simd.sgprs {
            waves_per_simd = waves_per_simd.min(times_it_fits(kernel.sgprs, SGPR_GRANULE, sgprs));
        }

        let compute_units = if self.generation >= 10 { 2 } else { 1 };
        let lds_bytes = self.lds_bytes.saturating_mul(compute_units);
        let waves_per_group = kernel.threads.div_ceil(kernel.wave_size.max(1)).max(1);
        let mut groups = waves_per_simd.saturating_mul(SIMDS) / waves_per_group;
        groups = groups.min(times_it_fits(kernel.lds_bytes, LDS_GRANULE, lds_bytes));
        if waves_per_group > 1 {
            groups = groups.min(BARRIERS * compute_units);
        }
        Some(f64::from(groups * waves_per_group) / f64::from(SIMDS))
    }
}

/// How often `amount`, rounded up to a multiple of `granule`, fits in `capacity`.
fn times_it_fits(amount: u32, granule: u32, capacity: u32) -> u32 {
    let allocated = u64::from(amount.max(1)).next_multiple_of(granule.max(1).into());
    (u64::from(capacity) / allocated) as u32
}
