//! Which matrix instructions' lane layouts are confirmed by code that others wrote.
//!
//! Our kernels and the simulator could share a mistake, and a test of one on the other would pass.

use crate::dialect::Dialect;

/// Whose code gives right results on the simulator, and could not if a layout were wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Judge {
    /// The kernels in Debian's packages of rocBLAS.
    AmdKernels,
    /// A kernel that takes all its indexes from the headers of AMD's Composable Kernel.
    ComposableKernel,
}

/// Matrix instructions that a judge confirms on a processor. That holds for the rest
/// of the processor's generation too. All others are unconfirmed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Confirmation {
    /// Whose code ran.
    pub judge: Judge,
    /// What it was compiled for.
    pub processor: &'static str,
    generation: u8,
    mnemonics: &'static str,
}

/// All that is confirmed.
pub const CONFIRMATIONS: &[Confirmation] = &[
    Confirmation {
        judge: Judge::AmdKernels,
        processor: "gfx90a",
        generation: 9,
        mnemonics: "v_mfma_f32_32x32x1f32 v_mfma_f32_16x16x1f32 v_mfma_f32_4x4x1f32
            v_mfma_f32_32x32x2f32 v_mfma_f32_16x16x4f32
            v_mfma_f32_32x32x4f16 v_mfma_f32_16x16x4f16 v_mfma_f32_4x4x4f16
            v_mfma_f32_32x32x8f16 v_mfma_f32_16x16x16f16
            v_mfma_f32_32x32x2bf16 v_mfma_f32_16x16x2bf16
            v_mfma_f32_32x32x4bf16 v_mfma_f32_16x16x8bf16
            v_mfma_f32_32x32x4bf16_1k v_mfma_f32_16x16x4bf16_1k v_mfma_f32_4x4x4bf16_1k
            v_mfma_f32_32x32x8bf16_1k v_mfma_f32_16x16x16bf16_1k
            v_mfma_i32_32x32x8i8 v_mfma_i32_16x16x16i8
            v_mfma_f64_16x16x4f64 v_mfma_f64_4x4x4f64",
    },
    Confirmation {
        judge: Judge::AmdKernels,
        processor: "gfx942",
        generation: 9,
        mnemonics: "v_mfma_f32_16x16x1_4b_f32 v_mfma_f32_4x4x1_16b_f32
            v_mfma_f32_32x32x2_f32 v_mfma_f32_16x16x4_f32
            v_mfma_f32_16x16x4_4b_f16 v_mfma_f32_4x4x4_16b_f16
            v_mfma_f32_32x32x8_f16 v_mfma_f32_16x16x16_f16
            v_mfma_f32_16x16x4_4b_bf16 v_mfma_f32_4x4x4_16b_bf16
            v_mfma_f32_32x32x8_bf16 v_mfma_f32_16x16x16_bf16
            v_mfma_i32_32x32x16_i8 v_mfma_f64_16x16x4_f64",
    },
    Confirmation {
        judge: Judge::AmdKernels,
        processor: "gfx1100",
        generation: 11,
        mnemonics: "v_wmma_f32_16x16x16_f16 v_wmma_f32_16x16x16_bf16 v_wmma_f16_16x16x16_f16
            v_wmma_i32_16x16x16_iu8",
    },
    Confirmation {
        judge: Judge::ComposableKernel,
        processor: "gfx942",
        generation: 9,
        mnemonics: "v_mfma_f32_32x32x4_xf32 v_mfma_f32_16x16x8_xf32 v_mfma_i32_16x16x32_i8
            v_mfma_f32_16x16x32_fp8_fp8 v_mfma_f32_16x16x32_fp8_bf8
            v_mfma_f32_16x16x32_bf8_fp8 v_mfma_f32_16x16x32_bf8_bf8
            v_mfma_f32_32x32x16_fp8_fp8 v_mfma_f32_32x32x16_fp8_bf8
            v_mfma_f32_32x32x16_bf8_fp8 v_mfma_f32_32x32x16_bf8_bf8",
    },
    Confirmation {
        judge: Judge::ComposableKernel,
        processor: "gfx950",
        generation: 9,
        mnemonics: "v_mfma_f32_32x32x16_f16 v_mfma_f32_16x16x32_f16
            v_mfma_f32_32x32x16_bf16 v_mfma_f32_16x16x32_bf16
            v_mfma_i32_32x32x32_i8 v_mfma_i32_16x16x64_i8",
    },
    Confirmation {
        judge: Judge::ComposableKernel,
        processor: "gfx1201",
        generation: 12,
        mnemonics: "v_wmma_f32_16x16x16_f16 v_wmma_f32_16x16x16_bf16 v_wmma_i32_16x16x16_iu8
            v_wmma_f32_16x16x16_fp8_fp8 v_wmma_f32_16x16x16_fp8_bf8
            v_wmma_f32_16x16x16_bf8_fp8 v_wmma_f32_16x16x16_bf8_bf8",
    },
];

impl Confirmation {
    /// The instructions, as `llvm-objdump` names them.
    pub fn mnemonics(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.mnemonics.split_ascii_whitespace()
    }
}

pub(crate) fn is_confirmed(mnemonic: &str, dialect: Dialect) -> bool {
    let mut alike = CONFIRMATIONS.iter().filter(|entry| entry.generation == dialect.generation);
    alike.any(|entry| entry.mnemonics().any(|confirmed| confirmed == mnemonic))
}
