//! One operand, as `llvm-objdump` writes it.

use half::f16;

use crate::registers::{ACCUMULATORS, EXEC, M0, TTMP, VCC, Vgpr};
use crate::state::{PRIVATE_APERTURE, SHARED_APERTURE, Wave};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Vgpr(Vgpr),
    Sgpr(u8),
    /// Written in decimal if it is one of the inline constants, and else in hexadecimal.
    Integer {
        value: i64,
        literal: bool,
    },
    Float(f64),
    Scc,
    Null,
    Off,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Operand {
    pub kind: Kind,
    /// How many registers.
    pub count: u8,
    /// Whether it is a register's upper 16 bits.
    pub high: bool,
    pub abs: bool,
    pub neg: bool,
    /// Whether the part that sub-dword addressing takes is signed.
    pub sext: bool,
}

/// The type that an instruction gives an operand.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    B32,
    F32,
    B64,
    I64,
    F64,
    U16,
    I16,
    /// Computed on as f32.
    F16,
    /// An f16 that is only moved or classified.
    F16Bits,
    /// Two f16s.
    F16Pair,
    /// A bit for each lane, in scalar registers.
    Mask,
}

impl Format {
    #[inline(always)]
    pub(super) fn bits(self) -> u32 {
        match self {
            Self::B64 | Self::I64 | Self::F64 => 64,
            Self::U16 | Self::I16 | Self::F16 | Self::F16Bits => 16,
            _ => 32,
        }
    }
}

/// An operand that is the same in every lane.
#[derive(Debug, Clone, Copy)]
pub(super) enum Uniform {
    Sgpr { number: u8, pair: bool },
    Constant(u64),
    Scc,
}

impl Uniform {
    #[inline(always)]
    pub(super) fn read(self, wave: &Wave) -> u64 {
        match self {
            Self::Sgpr { number, pair } => wave.scalar(number, pair),
            Self::Constant(value) => value,
            Self::Scc => wave.scc.into(),
        }
    }
}

impl Operand {
    pub(super) fn of(kind: Kind) -> Self {
        Self { kind, count: 1, high: false, abs: false, neg: false, sext: false }
    }

    pub(super) fn parse(word: &str) -> Option<Self> {
        let within = |open: &str, close: char| word.strip_prefix(open)?.strip_suffix(close);
        if let Some(inner) = within("|", '|').or_else(|| within("abs(", ')')) {
            return Some(Self { abs: true, ..Self::parse(inner)? });
        }
        // LLVM 22 marks a literal whose value an inline constant could have given.
        if let Some(inner) = within("lit(", ')') {
            return Self::parse(inner);
        }
        if let Some(inner) = within("sext(", ')') {
            return Some(Self { sext: true, ..Self::parse(inner)? });
        }
        let negated = word.strip_prefix('-').filter(|rest| !starts_with_digit(rest));
        if let Some(inner) = negated.or_else(|| within("neg(", ')')) {
            return Some(Self { neg: true, ..Self::parse(inner)? });
        }
        if word.starts_with('-') || starts_with_digit(word) {
            let literal = word.contains('x');
            return Some(Self::of(match integer(word) {
                Some(value) => Kind::Integer { value, literal },
                None => Kind::Float(word.parse().ok()?),
            }));
        }
        let aperture = |base: u64| (Kind::Integer { value: base as i64, literal: false }, 1);
        let (kind, count) = match word {
            "vcc" => (Kind::Sgpr(VCC), 2),
            "vcc_lo" => (Kind::Sgpr(VCC), 1),
            "vcc_hi" => (Kind::Sgpr(VCC + 1), 1),
            "exec" => (Kind::Sgpr(EXEC), 2),
            "exec_lo" => (Kind::Sgpr(EXEC), 1),
            "exec_hi" => (Kind::Sgpr(EXEC + 1), 1),
            // Only start-up code writes these, to say where scratch memory is.
            "flat_scratch_lo" => (Kind::Sgpr(102), 1),
            "flat_scratch_hi" => (Kind::Sgpr(103), 1),
            "ttmp2" => (Kind::Sgpr(TTMP + 2), 1),
            // From gfx12 on these have the ids of the workgroup and the wave.
            "ttmp7" => (Kind::Sgpr(TTMP + 7), 1),
            "ttmp8" => (Kind::Sgpr(TTMP + 8), 1),
            "ttmp9" => (Kind::Sgpr(TTMP + 9), 1),
            "m0" => (Kind::Sgpr(M0), 1),
            "src_scc" | "scc" => (Kind::Scc, 1),
            "null" => (Kind::Null, 1),
            "off" => (Kind::Off, 1),
            "src_shared_base" => aperture(SHARED_APERTURE),
            "src_private_base" => aperture(PRIVATE_APERTURE),
            _ => return Self::registers(word),
        };
        Some(Self { count, ..Self::of(kind) })
    }

    fn registers(word: &str) -> Option<Self> {
        let (name, half) = word.split_once('.').unwrap_or((word, "l"));
        let (file, numbers) = name.split_at_checked(1)?;
        let range =
            numbers.strip_prefix('[').and_then(|inner| inner.strip_suffix(']')?.split_once(':'));
        let (first, last) = range.unwrap_or((numbers, numbers));
        let first: u8 = first.parse().ok()?;
        let last: u8 = last.parse().ok()?;
        let kind = match file {
            "v" => Kind::Vgpr(first.into()),
            "a" => Kind::Vgpr(ACCUMULATORS + Vgpr::from(first)),
            "s" if last < VCC => Kind::Sgpr(first),
            _ => return None,
        };
        let count = last.checked_sub(first)?.checked_add(1)?;
        Some(Self { count, high: half == "h", ..Self::of(kind) })
    }

    /// The bits that it gives an instruction, if it is a constant.
    pub(super) fn constant(self, format: Format) -> Option<u64> {
        let bits = match (self.kind, format) {
            (Kind::Null, _) => 0,
            // A literal has 32 bits: the upper ones of an f64, or the lower ones of an integer.
            (Kind::Integer { value, literal: true }, Format::F64) if value >> 32 == 0 => {
                (value as u64) << 32
            }
            (Kind::Integer { value, literal: true }, Format::I64) => value as i32 as u64,
            (Kind::Integer { value, .. }, _) => value as u64,
            (Kind::Float(value), Format::F16 | Format::F16Bits | Format::F16Pair) => {
                f16::from_f64(value).to_bits().into()
            }
            (Kind::Float(value), _) if format.bits() == 64 => value.to_bits(),
            (Kind::Float(value), _) => (value as f32).to_bits().into(),
            _ => return None,
        };
        let wide = format.bits() == 64 || format == Format::Mask;
        Some(if wide { bits } else { bits & u64::from(u32::MAX) })
    }
}

fn starts_with_digit(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_digit())
}

/// A decimal or hexadecimal number, with or without a sign.
pub(super) fn integer(word: &str) -> Option<i64> {
    if let Some(magnitude) = word.strip_prefix('-') {
        return integer(magnitude).map(i64::wrapping_neg);
    }
    match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok().map(|bits| bits as i64),
        None => word.parse().ok(),
    }
}
