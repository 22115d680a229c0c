//! What each scalar instruction computes. One entry serves the 32-bit and the 64-bit form.

use std::cmp::Ordering;

use super::binding::{Bound, Shape, Width};

/// The sources, extended with zeros, and SCC.
pub(super) struct Values {
    pub a: u64,
    pub b: u64,
    pub bits: u32,
    pub signed: bool,
    pub scc: bool,
}

impl Values {
    #[inline(always)]
    fn number(&self, bits: u64) -> i128 {
        let unused = 64 - self.bits;
        if self.signed { ((bits << unused) as i64 >> unused).into() } else { bits.into() }
    }

    #[inline(always)]
    fn numbers(&self) -> (i128, i128) {
        (self.number(self.a), self.number(self.b))
    }

    #[inline(always)]
    fn order(&self) -> Ordering {
        self.number(self.a).cmp(&self.number(self.b))
    }

    /// A shift count or a bit's position.
    #[inline(always)]
    fn position(&self, bits: u64) -> u32 {
        bits as u32 % self.bits
    }

    /// Sets SCC if the exact result does not fit: a carry, a borrow or an overflow.
    #[inline(always)]
    fn carrying(&mut self, exact: impl FnOnce(i128, i128, i128) -> i128) -> u64 {
        let exact = exact(self.number(self.a), self.number(self.b), self.scc.into());
        self.scc = self.number(exact as u64 & (u64::MAX >> (64 - self.bits))) != exact;
        exact as u64
    }

    #[inline(always)]
    fn choose(&mut self, first: bool) -> u64 {
        self.scc = first;
        if first { self.a } else { self.b }
    }

    #[inline(always)]
    fn field(&self) -> u64 {
        let offset = self.position(self.b);
        let width = (self.b >> 16 & 0x7f) as u32;
        let unused = 128 - width;
        let raised = (self.number(self.a) >> offset).checked_shl(unused).unwrap_or(0);
        let unused = unused % 128;
        if self.signed { (raised >> unused) as u64 } else { (raised as u128 >> unused) as u64 }
    }

    /// The count, or -1 if there was no bit to stop at.
    #[inline(always)]
    fn count(&self, count: u32) -> u64 {
        if count >= self.bits { u32::MAX.into() } else { count.into() }
    }
}

/// `stem` is the mnemonic between `s_` and its last type, which is `kind`.
pub(super) fn find(stem: &str, kind: &str, width: Width) -> Option<Bound> {
    if let Some(name) = stem.strip_suffix("_saveexec") {
        return bitwise(name, Shape::SaveExec, width);
    }
    Some(match (stem, kind) {
        ("mov", _) => width.plain(|values| values.a),
        ("cmov", _) => width.in_place(|values| if values.scc { values.a } else { values.b }),
        ("cselect", _) => width.plain(|values| if values.scc { values.a } else { values.b }),
        ("add", _) => width.plain(|values| values.carrying(|a, b, _| a + b)),
        ("sub", _) => width.plain(|values| values.carrying(|a, b, _| a - b)),
        ("addc", _) => width.plain(|values| values.carrying(|a, b, carry| a + b + carry)),
        ("subb", _) => width.plain(|values| values.carrying(|a, b, borrow| a - b - borrow)),
        ("lshl1_add", _) => width.plain(|values| values.carrying(|a, b, _| (a << 1) + b)),
        ("lshl2_add", _) => width.plain(|values| values.carrying(|a, b, _| (a << 2) + b)),
        ("lshl3_add", _) => width.plain(|values| values.carrying(|a, b, _| (a << 3) + b)),
        ("lshl4_add", _) => width.plain(|values| values.carrying(|a, b, _| (a << 4) + b)),
        ("add_nc", _) => width.plain(|values| values.a.wrapping_add(values.b)),
        ("sub_nc", _) => width.plain(|values| values.a.wrapping_sub(values.b)),
        ("mul", _) => width.plain(|values| values.a.wrapping_mul(values.b)),
        ("mul_hi", "u32" | "i32") => {
            width.plain(|values| ((values.numbers().0 * values.numbers().1) >> 32) as u64)
        }
        ("min", _) => width.plain(|values| values.choose(values.order().is_lt())),
        ("max", _) => width.plain(|values| values.choose(values.order().is_ge())),
        ("abs", _) => width.non_zero(|values| (values.a as i32).unsigned_abs().into()),
        ("absdiff", _) => {
            width.non_zero(|values| (values.a.wrapping_sub(values.b) as i32).unsigned_abs().into())
        }
        ("not", _) => width.non_zero(|values| !values.a),
        ("lshl", _) => width.non_zero(|values| values.a << values.position(values.b)),
        ("lshr" | "ashr", _) => {
            width.non_zero(|values| (values.number(values.a) >> values.position(values.b)) as u64)
        }
        ("bfe", _) => width.non_zero(|values| values.field()),
        ("bfm", _) => width
            .plain(|values| ((1 << values.position(values.a)) - 1) << values.position(values.b)),
        ("brev", _) => width.plain(|values| values.a.reverse_bits() >> (64 - values.bits)),
        ("bcnt1_i32", _) => width.non_zero(|values| values.a.count_ones().into()),
        ("bcnt0_i32", _) => width.non_zero(|values| (values.bits - values.a.count_ones()).into()),
        ("ctz_i32", _) => width.plain(|values| values.count(values.a.trailing_zeros())),
        ("clz_i32", _) => {
            width.plain(|values| values.count(values.a.leading_zeros() - (64 - values.bits)))
        }
        ("cls" | "cls_i32", _) => width.plain(|values| {
            let number = values.number(values.a);
            values.count((number ^ (number >> 127)).leading_zeros() - (128 - values.bits))
        }),
        ("sext_i32", "i8") => width.plain(|values| values.a as i8 as u64),
        ("sext_i32", "i16") => width.plain(|values| values.a as i16 as u64),
        ("bitset0", _) => width.in_place(|values| values.b & !(1 << values.position(values.a))),
        ("bitset1", _) => width.in_place(|values| values.b | 1 << values.position(values.a)),
        ("pack_ll_b32", _) => width.plain(|values| values.b << 16 | values.a & 0xffff),
        ("pack_lh_b32", _) => width.plain(|values| values.b & !0xffff | values.a & 0xffff),
        ("pack_hl_b32", _) => width.plain(|values| values.b << 16 | values.a >> 16),
        ("pack_hh_b32", _) => width.plain(|values| values.b & !0xffff | values.a >> 16),
        ("cmp_eq", _) => width.compare(|values| (values.a == values.b).into()),
        ("cmp_lg", _) => width.compare(|values| (values.a != values.b).into()),
        ("cmp_lt", _) => width.compare(|values| values.order().is_lt().into()),
        ("cmp_le", _) => width.compare(|values| values.order().is_le().into()),
        ("cmp_gt", _) => width.compare(|values| values.order().is_gt().into()),
        ("cmp_ge", _) => width.compare(|values| values.order().is_ge().into()),
        ("bitcmp0", _) => width.compare(|values| !values.a >> values.position(values.b) & 1),
        ("bitcmp1", _) => width.compare(|values| values.a >> values.position(values.b) & 1),
        _ => return bitwise(stem, Shape::NonZero, width),
    })
}

fn bitwise(name: &str, shape: Shape, width: Width) -> Option<Bound> {
    Some(match name {
        "and" => width.bind(shape, |values| values.a & values.b),
        "or" => width.bind(shape, |values| values.a | values.b),
        "xor" => width.bind(shape, |values| values.a ^ values.b),
        "nand" => width.bind(shape, |values| !(values.a & values.b)),
        "nor" => width.bind(shape, |values| !(values.a | values.b)),
        "xnor" => width.bind(shape, |values| !(values.a ^ values.b)),
        "and_not0" => width.bind(shape, |values| !values.a & values.b),
        "and_not1" => width.bind(shape, |values| values.a & !values.b),
        "or_not0" => width.bind(shape, |values| !values.a | values.b),
        "or_not1" => width.bind(shape, |values| values.a | !values.b),
        _ => return None,
    })
}
