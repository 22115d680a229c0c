//! Vector arithmetic: each lane's result comes from that lane's sources.
//!
//! An [`Operation`] knows only typed values. Where they come from and go to, with which halves,
//! signs and conversions, is the business of a [`Part`]. So a packed instruction is two parts that
//! take different halves, a dual-issue pair is two that have nothing in common, and a mixed
//! multiply-add is an f32 one with some sources in f16.

mod compare;
mod divide;
mod dpp;
mod field;
mod float;
mod integer;
mod operation;
mod packed;
mod part;
mod reduce;
mod staging;
mod uniform;

use super::Decoded;
use super::operand::{Format, Kind, Operand};
use super::text::Text;
use crate::host::Host;
use crate::state::{EXEC, VCC, Vgpr, Wave};
use dpp::Dpp;
use field::Field;
pub(super) use operation::Plain;
use operation::{Implied, Operation};
use part::Part;
use staging::{Destination, Place, Source};
pub(super) use uniform::ScalarFloat;

pub(super) struct Vector {
    /// One or two, which read all their sources before any result is written.
    parts: Box<[Part]>,
    /// Whether they can run one after the other with no copies. Nearly all of a GEMM's can.
    pub plain: bool,
}

impl Vector {
    fn new(parts: Box<[Part]>) -> Self {
        let crossed = matches!(&*parts, [first, second] if second.reads_result_of(first));
        Self { plain: parts.iter().all(Part::is_plain) && !crossed, parts }
    }

    pub(super) fn decode(text: &mut Text<'_>) -> Decoded<Self> {
        let name = text.mnemonic.strip_prefix("v_").ok_or_else(|| text.unknown())?;
        let name = name.strip_prefix("dual_").unwrap_or(name);
        let clamp = text.flag("clamp");
        if let Some(name) = name.strip_prefix("pk_") {
            return packed::decode(text, name, clamp);
        }
        let high = text.bits("op_sel", false)?;
        let mut operation = find(text, name, clamp)?;
        if name.contains("_mix") {
            let narrow = text.bits("op_sel_hi", false)?;
            (0..3)
                .filter(|&it| narrow(it))
                .for_each(|it| operation.sources[it] = Some(Format::F16));
        }
        let mut part = bind(text, operation, clamp, 1)?;
        for (index, source) in part.sources.iter_mut().enumerate() {
            source.high |= high(index) && source.format.bits() == 16;
        }
        if let Some(result) = &mut part.result {
            let high = high(part.sources.len()) || name.ends_with("_mixhi_f16");
            let narrow = result.format.bits() == 16;
            result.high |= high && narrow;
            if narrow && text.dialect.clears_upper_half(text.written) {
                result.field = Some(Field::PADDED_HALF);
            }
        }
        Field::decode_all(text, &mut part)?;
        part.dpp = Dpp::decode(text)?.map(Box::new);
        Ok(Self::new(Box::new([part.finished(text.usage)])))
    }

    /// The dual-issue pair of two instructions.
    pub(super) fn beside(self, other: Self) -> Self {
        Self::new(self.parts.into_iter().chain(other.parts).collect())
    }

    /// What it does, if it is plain.
    pub(super) fn steps(&self) -> impl Iterator<Item = Plain> {
        self.parts.iter().map(|part| part.plain.clone())
    }

    #[inline(always)]
    pub(super) fn execute(&self, wave: &mut Wave, host: Host) {
        if !(self.plain && wave.all_active() && wave.mode.keeps_denormals()) {
            return part::execute(&self.parts, wave, host);
        }
        for half in 0..wave.halves {
            let file = wave.file(half);
            self.parts.iter().for_each(|part| part.plain.execute(file, host));
        }
    }
}

fn find(text: &mut Text<'_>, name: &str, clamp: bool) -> Decoded<Operation> {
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
        _ => match name.strip_prefix("cmp_").or_else(|| name.strip_prefix("cmpx_")) {
            Some(comparison) => compare::find(comparison),
            None if clamp => integer::find_clamped(name).or_else(|| float::find(name)),
            None => integer::find(name).or_else(|| float::find(name)),
        },
    };
    found.ok_or_else(|| text.unknown() + if clamp { " with `clamp`" } else { "" })
}

/// Takes the operands that `operation` needs from the text. Each names `values` of its type.
fn bind(text: &mut Text<'_>, operation: Operation, clamp: bool, values: u32) -> Decoded<Part> {
    let to_exec = text.mnemonic.starts_with("v_cmpx_");
    let written = operation.result.map(|_| text.operand()).transpose()?;
    let scale = match (text.number("mul")?, text.number("div")?) {
        (Some(factor), _) => factor as f32,
        (_, Some(divisor)) => 1.0 / divisor as f32,
        _ => 1.0,
    };
    let result = written.zip(operation.result).map(|(operand, format)| {
        let register = vgprs(text, operand, values * format.bits())?;
        Ok::<_, String>(Destination {
            register,
            format,
            high: operand.high,
            field: None,
            clamp,
            scale,
        })
    });
    let result = result.transpose()?;
    // On GCN a comparison that writes EXEC writes scalar registers too.
    let named = operation.flags && (!to_exec || text.dialect.is_gcn());
    let flags = [named.then(|| text.write_mask()).transpose()?, to_exec.then_some(EXEC)];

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
