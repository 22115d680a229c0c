//! What each scalar instruction computes. One entry serves the 32-bit and the 64-bit form.

use std::cmp::Ordering;

/// The result is cut to the instruction's width afterwards.
pub(super) type Compute = fn(&mut Values) -> u64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    /// SCC is left to the computation.
    Plain,
    /// The same, and `b` is the destination's old value.
    InPlace,
    /// SCC says whether the result is not zero.
    NonZero,
    /// The same, with no destination.
    Compare,
    /// The same, but `b` is EXEC, which goes to the destination and is replaced by the result.
    SaveExec,
}

/// The sources, extended with zeros, and SCC.
pub(super) struct Values {
    pub a: u64,
    pub b: u64,
    pub bits: u32,
    pub signed: bool,
    pub scc: bool,
}

impl Values {
    fn number(&self, bits: u64) -> i128 {
        let unused = 64 - self.bits;
        if self.signed { ((bits << unused) as i64 >> unused).into() } else { bits.into() }
    }

    fn numbers(&self) -> (i128, i128) {
        (self.number(self.a), self.number(self.b))
    }

    fn order(&self) -> Ordering {
        self.number(self.a).cmp(&self.number(self.b))
    }

    /// A shift count or a bit's position.
    fn position(&self, bits: u64) -> u32 {
        bits as u32 % self.bits
    }

    /// Sets SCC if the exact result does not fit: a carry, a borrow or an overflow.
    fn carrying(&mut self, exact: impl FnOnce(i128, i128, i128) -> i128) -> u64 {
        let exact = exact(self.number(self.a), self.number(self.b), self.scc.into());
        self.scc = self.number(exact as u64 & (u64::MAX >> (64 - self.bits))) != exact;
        exact as u64
    }

    fn choose(&mut self, first: bool) -> u64 {
        self.scc = first;
        if first { self.a } else { self.b }
    }

    fn field(&self) -> u64 {
        let offset = self.position(self.b);
        let width = (self.b >> 16 & 0x7f) as u32;
        let unused = 128 - width;
        let raised = (self.number(self.a) >> offset).checked_shl(unused).unwrap_or(0);
        let unused = unused % 128;
        if self.signed { (raised >> unused) as u64 } else { (raised as u128 >> unused) as u64 }
    }

    /// The count, or -1 if there was no bit to stop at.
    fn count(&self, count: u32) -> u64 {
        if count >= self.bits { u32::MAX.into() } else { count.into() }
    }
}

/// `stem` is the mnemonic between `s_` and its last type, which is `kind`.
pub(super) fn find(stem: &str, kind: &str) -> Option<(Shape, Compute)> {
    if let Some(name) = stem.strip_suffix("_saveexec") {
        return Some((Shape::SaveExec, bitwise(name)?));
    }
    let plain = |compute: Compute| Some((Shape::Plain, compute));
    let in_place = |compute: Compute| Some((Shape::InPlace, compute));
    let non_zero = |compute: Compute| Some((Shape::NonZero, compute));
    let compare = |compute: Compute| Some((Shape::Compare, compute));
    match (stem, kind) {
        ("mov", _) => plain(|values| values.a),
        ("cmov", _) => in_place(|values| if values.scc { values.a } else { values.b }),
        ("cselect", _) => plain(|values| if values.scc { values.a } else { values.b }),
        ("add", _) => plain(|values| values.carrying(|a, b, _| a + b)),
        ("sub", _) => plain(|values| values.carrying(|a, b, _| a - b)),
        ("addc", _) => plain(|values| values.carrying(|a, b, carry| a + b + carry)),
        ("subb", _) => plain(|values| values.carrying(|a, b, borrow| a - b - borrow)),
        ("lshl1_add", _) => plain(|values| values.carrying(|a, b, _| (a << 1) + b)),
        ("lshl2_add", _) => plain(|values| values.carrying(|a, b, _| (a << 2) + b)),
        ("lshl3_add", _) => plain(|values| values.carrying(|a, b, _| (a << 3) + b)),
        ("lshl4_add", _) => plain(|values| values.carrying(|a, b, _| (a << 4) + b)),
        ("add_nc", _) => plain(|values| values.a.wrapping_add(values.b)),
        ("sub_nc", _) => plain(|values| values.a.wrapping_sub(values.b)),
        ("mul", _) => plain(|values| values.a.wrapping_mul(values.b)),
        ("mul_hi", "u32" | "i32") => {
            plain(|values| ((values.numbers().0 * values.numbers().1) >> 32) as u64)
        }
        ("min", _) => plain(|values| values.choose(values.order().is_lt())),
        ("max", _) => plain(|values| values.choose(values.order().is_ge())),
        ("abs", _) => non_zero(|values| (values.a as i32).unsigned_abs().into()),
        ("absdiff", _) => {
            non_zero(|values| (values.a.wrapping_sub(values.b) as i32).unsigned_abs().into())
        }
        ("not", _) => non_zero(|values| !values.a),
        ("lshl", _) => non_zero(|values| values.a << values.position(values.b)),
        ("lshr" | "ashr", _) => {
            non_zero(|values| (values.number(values.a) >> values.position(values.b)) as u64)
        }
        ("bfe", _) => non_zero(|values| values.field()),
        ("bfm", _) => {
            plain(|values| ((1 << values.position(values.a)) - 1) << values.position(values.b))
        }
        ("brev", _) => plain(|values| values.a.reverse_bits() >> (64 - values.bits)),
        ("bcnt1_i32", _) => non_zero(|values| values.a.count_ones().into()),
        ("bcnt0_i32", _) => non_zero(|values| (values.bits - values.a.count_ones()).into()),
        ("ctz_i32", _) => plain(|values| values.count(values.a.trailing_zeros())),
        ("clz_i32", _) => {
            plain(|values| values.count(values.a.leading_zeros() - (64 - values.bits)))
        }
        ("cls" | "cls_i32", _) => plain(|values| {
            let number = values.number(values.a);
            values.count((number ^ (number >> 127)).leading_zeros() - (128 - values.bits))
        }),
        ("sext_i32", "i8") => plain(|values| values.a as i8 as u64),
        ("sext_i32", "i16") => plain(|values| values.a as i16 as u64),
        ("bitset0", _) => in_place(|values| values.b & !(1 << values.position(values.a))),
        ("bitset1", _) => in_place(|values| values.b | 1 << values.position(values.a)),
        ("pack_ll_b32", _) => plain(|values| values.b << 16 | values.a & 0xffff),
        ("pack_lh_b32", _) => plain(|values| values.b & !0xffff | values.a & 0xffff),
        ("pack_hl_b32", _) => plain(|values| values.b << 16 | values.a >> 16),
        ("pack_hh_b32", _) => plain(|values| values.b & !0xffff | values.a >> 16),
        ("cmp_eq", _) => compare(|values| (values.a == values.b).into()),
        ("cmp_lg", _) => compare(|values| (values.a != values.b).into()),
        ("cmp_lt", _) => compare(|values| values.order().is_lt().into()),
        ("cmp_le", _) => compare(|values| values.order().is_le().into()),
        ("cmp_gt", _) => compare(|values| values.order().is_gt().into()),
        ("cmp_ge", _) => compare(|values| values.order().is_ge().into()),
        ("bitcmp0", _) => compare(|values| !values.a >> values.position(values.b) & 1),
        ("bitcmp1", _) => compare(|values| values.a >> values.position(values.b) & 1),
        _ => non_zero(bitwise(stem)?),
    }
}

fn bitwise(name: &str) -> Option<Compute> {
    Some(match name {
        "and" => |values| values.a & values.b,
        "or" => |values| values.a | values.b,
        "xor" => |values| values.a ^ values.b,
        "nand" => |values| !(values.a & values.b),
        "nor" => |values| !(values.a | values.b),
        "xnor" => |values| !(values.a ^ values.b),
        "and_not0" => |values| !values.a & values.b,
        "and_not1" => |values| values.a & !values.b,
        "or_not0" => |values| !values.a | values.b,
        "or_not1" => |values| values.a | !values.b,
        _ => return None,
    })
}
