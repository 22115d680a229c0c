//! What each vector instruction on integers and bits computes.

use half::f16;

use super::operation::{Implied, Operation, op1, op2, op3};

/// `name` is the mnemonic after `v_`.
pub(super) fn find(name: &str) -> Option<Operation> {
    arithmetic(name).or_else(|| bits(name)).or_else(|| narrow(name))
}

/// The forms with `clamp`, which saturate.
pub(super) fn find_clamped(name: &str) -> Option<Operation> {
    Some(match name {
        "add_nc_u32" => op2(u32::saturating_add),
        "sub_nc_u32" => op2(u32::saturating_sub),
        "subrev_nc_u32" => op2(|a: u32, b: u32| b.saturating_sub(a)),
        "add_co_u32" => op2(|a: u32, b: u32| (a.saturating_add(b), a > !b)),
        "sub_co_u32" => op2(|a: u32, b: u32| (a.saturating_sub(b), a < b)),
        "subrev_co_u32" => op2(|a: u32, b: u32| (b.saturating_sub(a), b < a)),
        "add_nc_i32" => op2(i32::saturating_add),
        "sub_nc_i32" => op2(i32::saturating_sub),
        "add_nc_u16" => op2(u16::saturating_add),
        "sub_nc_u16" => op2(u16::saturating_sub),
        "add_nc_i16" => op2(i16::saturating_add),
        "sub_nc_i16" => op2(i16::saturating_sub),
        _ => return None,
    })
}

/// The sum of four products of bytes, and of an accumulator.
pub(super) fn dot4(signed: [bool; 2], clamp: bool) -> Operation {
    let [keep_a, keep_b] = signed.map(|signed| if signed { -1 } else { 0xff });
    op3(
        #[inline(always)]
        move |a: i32, b: i32, c: i32| {
            let product = |up: u32| ((a << up) >> 24 & keep_a) * ((b << up) >> 24 & keep_b);
            let sum = product(0) + product(8) + product(16) + product(24);
            if clamp { sum.saturating_add(c) } else { sum.wrapping_add(c) }
        },
    )
}

/// Any function of three bits, which together number a bit of `table`.
pub(super) fn truth_table(table: u8, narrow: bool) -> Operation {
    let rows: [u32; 8] = std::array::from_fn(|row| u32::from(table >> row & 1).wrapping_neg());
    let each = move |a: u32, b: u32, c: u32| {
        let pick = |by: u32, clear: u32, set: u32| !by & clear | by & set;
        let pair = |row: usize| pick(c, rows[row], rows[row + 1]);
        pick(a, pick(b, pair(0), pair(2)), pick(b, pair(4), pair(6)))
    };
    if narrow {
        op3(move |a: u16, b: u16, c: u16| each(a.into(), b.into(), c.into()) as u16)
    } else {
        op3(each)
    }
}

fn arithmetic(name: &str) -> Option<Operation> {
    let u24 = |value: u32| u64::from(value & 0xff_ffff);
    let i24 = |value: i32| i64::from(value << 8 >> 8);
    Some(match name {
        "add_nc_u32" | "add_nc_i32" => op2(u32::wrapping_add),
        "sub_nc_u32" | "sub_nc_i32" => op2(u32::wrapping_sub),
        "subrev_nc_u32" => op2(|a: u32, b: u32| b.wrapping_sub(a)),
        "add3_u32" => op3(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c)),
        "add_co_u32" => op2(|a: u32, b: u32| (a.wrapping_add(b), a > !b)),
        "sub_co_u32" => op2(|a: u32, b: u32| (a.wrapping_sub(b), a < b)),
        "subrev_co_u32" => op2(|a: u32, b: u32| (b.wrapping_sub(a), b < a)),
        "add_co_ci_u32" => op3(|a: u32, b: u32, carry: bool| {
            (a.wrapping_add(b).wrapping_add(carry.into()), (a > !b) | (carry & (a == !b)))
        }),
        "sub_co_ci_u32" => op3(borrowing),
        "subrev_co_ci_u32" => op3(|a, b, borrow| borrowing(b, a, borrow)),
        "mul_lo_u32" => op2(u32::wrapping_mul),
        "mul_hi_u32" => op2(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32),
        "mul_hi_i32" => op2(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32),
        "mul_u32_u24" => op2(move |a, b| (u24(a) * u24(b)) as u32),
        "mul_i32_i24" => op2(move |a, b| (i24(a) * i24(b)) as i32),
        "mul_hi_u32_u24" => op2(move |a, b| ((u24(a) * u24(b)) >> 32) as u32),
        "mul_hi_i32_i24" => op2(move |a, b| ((i24(a) * i24(b)) >> 32) as i32),
        "mad_u32_u24" => op3(move |a, b, c: u32| c.wrapping_add((u24(a) * u24(b)) as u32)),
        "mad_i32_i24" => op3(move |a, b, c: i32| c.wrapping_add((i24(a) * i24(b)) as i32)),
        "mad_u32_u16" => op3(|a: u16, b: u16, c: u32| c.wrapping_add(u32::from(a) * u32::from(b))),
        "mad_i32_i16" => op3(|a: i16, b: i16, c: i32| c.wrapping_add(i32::from(a) * i32::from(b))),
        "mad_u64_u32" => {
            op3(|a: u32, b: u32, c: u64| c.overflowing_add(u64::from(a) * u64::from(b)))
        }
        // The flag is bit 64 of the exact sum.
        "mad_i64_i32" => op3(|a: i32, b: i32, c: i64| {
            let (sum, overflowed) = c.overflowing_add(i64::from(a) * i64::from(b));
            (sum, (sum < 0) != overflowed)
        }),
        "min_u32" => op2(u32::min),
        "max_u32" => op2(u32::max),
        "min_i32" => op2(i32::min),
        "max_i32" => op2(i32::max),
        "min3_u32" => op3(|a: u32, b: u32, c: u32| a.min(b).min(c)),
        "max3_u32" => op3(|a: u32, b: u32, c: u32| a.max(b).max(c)),
        "min3_i32" => op3(|a: i32, b: i32, c: i32| a.min(b).min(c)),
        "max3_i32" => op3(|a: i32, b: i32, c: i32| a.max(b).max(c)),
        "med3_u32" => op3(|a: u32, b: u32, c: u32| a.min(b).max(a.max(b).min(c))),
        "med3_i32" => op3(|a: i32, b: i32, c: i32| a.min(b).max(a.max(b).min(c))),
        "minmax_u32" => op3(|a: u32, b: u32, c: u32| a.min(b).max(c)),
        "maxmin_u32" => op3(|a: u32, b: u32, c: u32| a.max(b).min(c)),
        "minmax_i32" => op3(|a: i32, b: i32, c: i32| a.min(b).max(c)),
        "maxmin_i32" => op3(|a: i32, b: i32, c: i32| a.max(b).min(c)),
        "lshl_add_u32" => op3(|a: u32, b: u32, c: u32| a.wrapping_shl(b).wrapping_add(c)),
        "lshl_add_u64" => op3(|a: u64, b: u32, c: u64| (a << (b % 8)).wrapping_add(c)),
        "add_lshl_u32" => op3(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_shl(c)),
        "xad_u32" => op3(|a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c)),
        _ => return None,
    })
}

#[inline(always)]
fn borrowing(a: u32, b: u32, borrow: bool) -> (u32, bool) {
    (a.wrapping_sub(b).wrapping_sub(borrow.into()), (a < b) | (borrow & (a == b)))
}

fn bits(name: &str) -> Option<Operation> {
    let low = |width: u32| 1_u32.wrapping_shl(width) - 1;
    let joined = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
    let found = |count: u32| if count == 32 { u32::MAX } else { count };
    Some(match name {
        "mov_b32" | "accvgpr_read_b32" | "accvgpr_write_b32" | "accvgpr_mov_b32" => op1(|a: u32| a),
        "mov_b64" => op1(|a: u64| a),
        "cndmask_b32" => {
            op3(|a: u32, b: u32, set: bool| if set { b } else { a }).implying(Implied::Vcc)
        }
        "not_b32" => op1(|a: u32| !a),
        "and_b32" => op2(|a: u32, b: u32| a & b),
        "or_b32" => op2(|a: u32, b: u32| a | b),
        "xor_b32" => op2(|a: u32, b: u32| a ^ b),
        "xnor_b32" => op2(|a: u32, b: u32| !(a ^ b)),
        "or3_b32" => op3(|a: u32, b: u32, c: u32| a | b | c),
        "xor3_b32" => op3(|a: u32, b: u32, c: u32| a ^ b ^ c),
        "and_or_b32" => op3(|a: u32, b: u32, c: u32| a & b | c),
        "lshl_or_b32" => op3(|a: u32, b: u32, c: u32| a.wrapping_shl(b) | c),
        "lshlrev_b32" => op2(|by: u32, a: u32| a.wrapping_shl(by)),
        "lshrrev_b32" => op2(|by: u32, a: u32| a.wrapping_shr(by)),
        "ashrrev_i32" => op2(|by: u32, a: i32| a.wrapping_shr(by)),
        "lshlrev_b64" => op2(|by: u32, a: u64| a.wrapping_shl(by)),
        "lshrrev_b64" => op2(|by: u32, a: u64| a.wrapping_shr(by)),
        "ashrrev_i64" => op2(|by: u32, a: i64| a.wrapping_shr(by)),
        "bfe_u32" => op3(move |a: u32, at: u32, width: u32| a.wrapping_shr(at) & low(width)),
        "bfe_i32" => op3(|a: i32, at: u32, width: u32| match width % 32 {
            0 => 0,
            width => a.wrapping_shr(at) << (32 - width) >> (32 - width),
        }),
        "bfi_b32" => op3(|mask: u32, a: u32, b: u32| mask & a | !mask & b),
        "bfm_b32" => op2(move |width: u32, at: u32| low(width).wrapping_shl(at)),
        "bfrev_b32" => op1(u32::reverse_bits),
        "alignbit_b32" => op3(move |a, b, by: u32| (joined(a, b) >> (by % 32)) as u32),
        "alignbyte_b32" => op3(move |a, b, by: u32| (joined(a, b) >> (by % 4 * 8)) as u32),
        "perm_b32" => op3(move |a, b, select: u32| {
            u32::from_le_bytes(select.to_le_bytes().map(|select| pick_byte(joined(a, b), select)))
        }),
        "bcnt_u32_b32" => op2(|a: u32, b: u32| a.count_ones().wrapping_add(b)),
        "clz_i32_u32" => op1(move |a: u32| found(a.leading_zeros())),
        "ctz_i32_b32" => op1(move |a: u32| found(a.trailing_zeros())),
        "cls_i32" => op1(move |a: i32| found((a ^ (a >> 31)).leading_zeros())),
        "mbcnt_lo_u32_b32" => count_below(0),
        "mbcnt_hi_u32_b32" => count_below(32),
        _ => return None,
    })
}

/// Counts the bits below the lane's own, in the half of a mask that starts at lane `first`.
fn count_below(first: u32) -> Operation {
    op3(move |mask: u32, sum: u32, lane: u32| {
        (mask & (((1_u64 << lane) - 1) >> first) as u32).count_ones().wrapping_add(sum)
    })
    .implying(Implied::LaneNumber)
}

#[inline(always)]
fn pick_byte(bytes: u64, select: u8) -> u8 {
    match select {
        0..8 => (bytes >> (select * 8)) as u8,
        8..12 => ((bytes >> ((select - 8) * 16)) as i16 >> 15) as u8,
        12 => 0,
        _ => 0xff,
    }
}

/// The 16-bit forms. The packed ones lack the `nc`.
fn narrow(name: &str) -> Option<Operation> {
    Some(match name {
        "mov_b16" => op1(|a: u16| a),
        "cndmask_b16" => op3(|a: u16, b: u16, set: bool| if set { b } else { a }),
        "not_b16" => op1(|a: u16| !a),
        "and_b16" => op2(|a: u16, b: u16| a & b),
        "or_b16" => op2(|a: u16, b: u16| a | b),
        "xor_b16" => op2(|a: u16, b: u16| a ^ b),
        "add_nc_u16" | "add_nc_i16" | "add_u16" | "add_i16" => op2(u16::wrapping_add),
        "sub_nc_u16" | "sub_nc_i16" | "sub_u16" | "sub_i16" => op2(u16::wrapping_sub),
        "subrev_u16" => op2(|a: u16, b: u16| b.wrapping_sub(a)),
        "mul_lo_u16" => op2(u16::wrapping_mul),
        "mad_u16" | "mad_i16" => op3(|a: u16, b: u16, c: u16| a.wrapping_mul(b).wrapping_add(c)),
        "min_u16" => op2(u16::min),
        "max_u16" => op2(u16::max),
        "min_i16" => op2(i16::min),
        "max_i16" => op2(i16::max),
        "min3_u16" => op3(|a: u16, b: u16, c: u16| a.min(b).min(c)),
        "max3_u16" => op3(|a: u16, b: u16, c: u16| a.max(b).max(c)),
        "med3_u16" => op3(|a: u16, b: u16, c: u16| a.min(b).max(a.max(b).min(c))),
        "min3_i16" => op3(|a: i16, b: i16, c: i16| a.min(b).min(c)),
        "max3_i16" => op3(|a: i16, b: i16, c: i16| a.max(b).max(c)),
        "med3_i16" => op3(|a: i16, b: i16, c: i16| a.min(b).max(a.max(b).min(c))),
        "lshlrev_b16" => op2(|by: u16, a: u16| a << (by % 16)),
        "lshrrev_b16" => op2(|by: u16, a: u16| a >> (by % 16)),
        "ashrrev_i16" => op2(|by: u16, a: i16| a >> (by % 16)),
        "cvt_u32_u16" => op1(|a: u16| u32::from(a)),
        "cvt_i32_i16" => op1(|a: i16| i32::from(a)),
        "pack_b32_f16" => op2(|low: f16, high: f16| [low, high]),
        _ => return None,
    })
}
