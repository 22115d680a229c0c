//! What differs between the generations of the instruction set.
//!
//! The decoders know gfx11's mnemonics. Those of other generations are translated first.

use std::borrow::Cow;

use rocsmith_formats::code_object::{CodeObject, Descriptor, Feature};

use crate::registers::{ACCUMULATORS, Vgpr};
use crate::stats::Class;

/// The processor and the wave size that code is decoded for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Dialect {
    /// 11 for gfx1100.
    pub generation: u8,
    /// The version of CDNA, which is part of generation 9: 1 for gfx908, 4 for gfx950. Else 0.
    pub cdna: u8,
    pub wave64: bool,
    /// Whether a 16-bit load clears the other half of its register, as it does with SRAM ECC on.
    pub ecc: bool,
}

/// The `EF_AMDGPU_MACH` numbers of each generation and version of CDNA.
const MACHINES: &[(u8, u8, &[u8])] = &[
    (8, 0, &[0x2a]),
    (9, 0, &[0x2c, 0x2d, 0x2e, 0x2f, 0x31, 0x32, 0x51]),
    (9, 1, &[0x30]),
    (9, 2, &[0x3f]),
    (9, 3, &[0x40, 0x4b, 0x4c, 0x5f]),
    (9, 4, &[0x4f]),
    (10, 0, &[0x33, 0x34, 0x35, 0x36, 0x37, 0x38, 0x39, 0x3d, 0x3e, 0x42, 0x45, 0x52, 0x53]),
    (11, 0, &[0x41, 0x43, 0x44, 0x46, 0x47, 0x4a, 0x54, 0x55, 0x57, 0x58]),
    (12, 0, &[0x48, 0x4e, 0x59]),
];

/// Whether code for the processor with this `EF_AMDGPU_MACH` number can be simulated.
pub fn models(machine: u8) -> bool {
    MACHINES.iter().any(|(.., all)| all.contains(&machine))
}

/// Starts of mnemonics, as they were and as they are.
const RENAMED: [(&str, &str); 27] = [
    ("s_andn1_", "s_and_not0_"),
    ("s_andn2_", "s_and_not1_"),
    ("s_orn1_", "s_or_not0_"),
    ("s_orn2_", "s_or_not1_"),
    ("s_ff1_i32_", "s_ctz_i32_"),
    ("s_flbit_i32_b", "s_clz_i32_u"),
    ("s_flbit_i32", "s_cls_i32"),
    ("v_ffbh_u32", "v_clz_i32_u32"),
    ("v_ffbh_i32", "v_cls_i32"),
    ("v_ffbl_b32", "v_ctz_i32_b32"),
    ("v_add_i32", "v_add_nc_i32"),
    ("v_sub_i32", "v_sub_nc_i32"),
    ("v_add_u16", "v_add_nc_u16"),
    ("v_sub_u16", "v_sub_nc_u16"),
    ("v_add_i16", "v_add_nc_i16"),
    ("v_sub_i16", "v_sub_nc_i16"),
    ("v_addc_co_", "v_add_co_ci_"),
    ("v_subb_co_", "v_sub_co_ci_"),
    ("v_subbrev_co_", "v_subrev_co_ci_"),
    ("v_addc_", "v_add_co_ci_"),
    ("v_subb_", "v_sub_co_ci_"),
    ("v_subbrev_", "v_subrev_co_ci_"),
    ("v_dot2c_", "v_dot2acc_"),
    ("v_mad_legacy_u16", "v_mad_u16"),
    ("v_mad_legacy_i16", "v_mad_i16"),
    ("v_mad_legacy_f16", "v_mad_f16"),
    ("v_fma_legacy_f16", "v_fma_f16"),
];

/// Parts of gfx12's mnemonics, and what gfx11 has for them.
const RENAMED_SINCE: [(&str, &str); 7] = [
    ("s_add_co_ci_", "s_addc_"),
    ("s_sub_co_ci_", "s_subb_"),
    ("s_add_co_", "s_add_"),
    ("s_sub_co_", "s_sub_"),
    ("s_addk_co_", "s_addk_"),
    ("v_mad_co_", "v_mad_"),
    ("_num_", "_"),
];

impl Dialect {
    /// `None` if the processor is not modelled.
    pub(crate) fn of(object: &CodeObject, wave64: bool) -> Option<Self> {
        let ecc = matches!(object.sramecc, Feature::Any | Feature::On);
        let &(generation, cdna, _) =
            MACHINES.iter().find(|(.., machines)| machines.contains(&object.machine))?;
        Some(Self { generation, cdna, wave64, ecc })
    }

    /// How many ordinary vector registers a wave gets, and how many accumulation registers.
    pub(crate) fn registers(self, descriptor: &Descriptor) -> [Vgpr; 2] {
        let block = if self.wave64 && self.cdna < 2 { 4 } else { 8 };
        let all = descriptor.vgpr_blocks * block;
        let counts = match self.cdna {
            0 => [all, 0],
            1 => [all, all],
            // One file holds both.
            _ => [descriptor.accum_offset.min(all), all.saturating_sub(descriptor.accum_offset)],
        };
        counts.map(|count| (count as Vgpr).min(ACCUMULATORS))
    }

    /// The most LDS that a workgroup can have.
    pub(crate) fn lds_bytes(self) -> u32 {
        if self.cdna >= 4 { 160 << 10 } else { 64 << 10 }
    }

    /// Whether a work-item's three ids share `v0`.
    pub(crate) fn packs_ids(self) -> bool {
        self.generation >= 11 || self.cdna >= 2
    }

    /// Whether dot products and matrix instructions on 16-bit floats take denormals for zeros,
    /// whatever the mode. That is why rocBLAS has `fp16_alt_impl`.
    pub(crate) fn flushes_dot_products(self) -> bool {
        self.cdna == 2
    }

    /// Whether it is GCN, which works on all 64 lanes as one, and counts its waits differently.
    pub(crate) fn is_gcn(self) -> bool {
        self.generation < 10
    }

    /// Whether an instruction with a 16-bit result clears its register's upper half.
    pub(crate) fn clears_upper_half(self, written: &str) -> bool {
        const KEEPING: &str = "mad_f16 mad_u16 mad_i16 mac_f16 madak_f16 madmk_f16 fma_f16 add_i16 \
            sub_i16 div_fixup_f16 mad_mix fma_mix min3_ max3_ med3_ pk_ bitop3_ cvt_pk_fp8 cvt_pk_bf8";
        let keeps = || KEEPING.split(' ').any(|start| written["v_".len()..].starts_with(start));
        self.generation == 8 || self.generation == 9 && !keeps()
    }

    /// The mnemonic's name on gfx11, or the name that it would have there.
    pub(crate) fn translate(self, written: &str) -> Cow<'_, str> {
        if self.generation == 11 {
            return written.into();
        }
        if self.generation > 11 {
            let found = RENAMED_SINCE.iter().find(|(new, _)| written.contains(new));
            return found.map_or(written.into(), |(new, old)| written.replace(new, old).into());
        }
        let renamed =
            |(old, new): &(&str, &str)| Some(format!("{new}{}", written.strip_prefix(old)?));
        match written.split_once('_') {
            // On gfx8 these write a carry, which gfx9 gave a mnemonic of its own.
            Some(("v", name @ ("add_u32" | "sub_u32" | "subrev_u32"))) => {
                let carry = if self.generation == 8 { "co" } else { "nc" };
                format!("v_{}_{carry}_u32", name.trim_end_matches("_u32")).into()
            }
            Some(("v" | "s", _)) if Class::of(written) != Class::ScalarMemory => {
                RENAMED.iter().find_map(renamed).map_or(written.into(), Cow::Owned)
            }
            _ => access(written).into(),
        }
    }
}

/// gfx11's name for an older memory instruction.
fn access(written: &str) -> String {
    let mut words: Vec<_> = written.split('_').collect();
    // These had a type only where it was wide.
    if let [_, "atomic", name, rest @ ..] = &words[..]
        && rest.iter().all(|word| *word == "x2")
    {
        let (name, kind) = match *name {
            "smin" | "smax" => (&name[1..], 'i'),
            "umin" | "umax" => (&name[1..], 'u'),
            "add" | "sub" | "inc" | "dec" => (*name, 'u'),
            _ => (*name, 'b'),
        };
        return format!(
            "{}_atomic_{name}_{kind}{}",
            words[0],
            if rest.is_empty() { 32 } else { 64 }
        );
    }
    for word in &mut words {
        *word = match *word {
            "read" => "load",
            "write" => "store",
            "read2" => "load_2addr",
            "write2" => "store_2addr",
            "read2st64" => "load_2addr_stride64",
            "write2st64" => "store_2addr_stride64",
            "wrxchg" => "storexchg",
            "byte" => "b8",
            "ubyte" => "u8",
            "sbyte" => "i8",
            "short" => "b16",
            "ushort" => "u16",
            "sshort" => "i16",
            "dword" => "b32",
            "dwordx2" => "b64",
            "dwordx3" => "b96",
            "dwordx4" => "b128",
            "dwordx8" => "b256",
            "dwordx16" => "b512",
            other => other,
        };
    }
    words.join("_")
}
