//! Finds a vector instruction's operation, and gives it its operands.

use super::operation::{Implied, Operation};
use super::part::Part;
use super::staging::{Destination, Place, Source};
use super::{compare, float, integer};
use crate::isa::operand::{Kind, Operand};
use crate::isa::text::{Decoded, Text};
use crate::registers::{EXEC, VCC, Vgpr};

/// The operation of the mnemonic `v_{name}`.
pub(super) fn find(text: &mut Text<'_>, name: &str, clamp: bool) -> Decoded<Operation> {
    // A mixed multiply-add is the f32 one of the same name.
    let mixed = || float::find(&format!("{}_f32", &name[..3]));
    let found = match name {
        "dot4_i32_iu8" => {
            let signed = text.bits("neg_lo", false)?;
            Some(integer::dot4([signed(0), signed(1)], clamp))
        }
        "dot2_f32_f16" | "dot2acc_f32_f16" => {
            Some(float::dot2(text.dialect.flushes_dot_products()).implying(Implied::Destination))
        }
        "bitop3_b32" | "bitop3_b16" => Some(integer::truth_table(
            text.number("bitop3")?.unwrap_or(0) as u8,
            name.ends_with("16"),
        )),
        "dot4_i32_i8" => {
            // No operand has halves to choose from. LLVM 17 shows these bits, and LLVM 21 does not.
            text.modifier("op_sel_hi");
            Some(integer::dot4([true; 2], clamp))
        }
        "dot4c_i32_i8" => Some(integer::dot4([true; 2], clamp).implying(Implied::Destination)),
        "fma_mix_f32" | "mad_mix_f32" => mixed(),
        "fma_mixlo_f16" | "fma_mixhi_f16" | "mad_mixlo_f16" | "mad_mixhi_f16" => {
            mixed().map(Operation::giving_f16)
        }
        _ if let Some(conversion) = float::of_8_bits(name, text.dialect) => Some(conversion),
        _ => match name.strip_prefix("cmp_").or_else(|| name.strip_prefix("cmpx_")) {
            Some(comparison) => compare::find(comparison),
            None if clamp => integer::find_clamped(name).or_else(|| float::find(name)),
            None => integer::find(name).or_else(|| float::find(name)),
        },
    };
    found.ok_or_else(|| text.unknown() + if clamp { " with `clamp`" } else { "" })
}

/// Takes the operands that `operation` needs from the text. Each names `values` of its type.
pub(super) fn bind(
    text: &mut Text<'_>,
    operation: Operation,
    clamp: bool,
    values: u32,
) -> Decoded<Part> {
    let to_exec = text.mnemonic.starts_with("v_cmpx_");
    let written = if operation.result.is_some() { Some(text.operand()?) } else { None };
    let scale = match (text.number("mul")?, text.number("div")?) {
        (Some(factor), _) => factor as f32,
        (_, Some(divisor)) => 1.0 / divisor as f32,
        _ => 1.0,
    };
    let mut result = None;
    if let (Some(operand), Some(format)) = (written, operation.result) {
        let register = vgprs(text, operand, values * format.bits())?;
        result =
            Some(Destination { register, format, high: operand.high, field: None, clamp, scale });
    }
    // On GCN a comparison that writes EXEC writes scalar registers too.
    let named = operation.flags && (!to_exec || text.dialect.is_gcn());
    let mask = if named { Some(text.write_mask()?) } else { None };
    let flags = [mask, to_exec.then_some(EXEC)];

    let mut sources = Vec::new();
    for format in operation.sources.into_iter().flatten() {
        let operand = match (text.operands_left(), operation.implied, written) {
            (0, Implied::Destination, Some(operand)) => operand,
            (0, Implied::Vcc, _) => Operand::of(Kind::Sgpr(VCC)),
            (0, Implied::LaneNumber, _) => {
                sources.push(Source::new(Place::LaneNumber, format, Operand::of(Kind::Null)));
                continue;
            }
            _ => text.operand()?,
        };
        let place = if let Kind::Vgpr(_) = operand.kind {
            Place::Vgpr(vgprs(text, operand, values * format.bits())?)
        } else {
            Place::Uniform(text.as_uniform(operand, format)?)
        };
        sources.push(Source::new(place, format, operand));
    }
    Ok(Part::new(operation.compute, sources, result, flags))
}

fn vgprs(text: &Text<'_>, operand: Operand, bits: u32) -> Decoded<Vgpr> {
    match operand.kind {
        Kind::Vgpr(first) if u32::from(operand.count) == bits.div_ceil(32) => Ok(first),
        _ => Err(text.bad_operands()),
    }
}
