//! The scalar floating point of gfx11.5 and gfx12, which computes what one lane of the vector form does.

use super::decode::find;
use super::operation::Implied;
use super::part::Part;
use super::staging::{Destination, Place, Source};
use crate::host::Host;
use crate::isa::operand::{Kind, Operand};
use crate::isa::text::{Decoded, Text};
use crate::state::Wave;

pub(crate) struct ScalarFloat(Part);

impl ScalarFloat {
    pub(crate) fn claims(mnemonic: &str) -> bool {
        Self::name(mnemonic).is_some() && (mnemonic.contains("_f32") || mnemonic.contains("_f16"))
    }

    fn name(mnemonic: &str) -> Option<&str> {
        mnemonic.strip_prefix("s_").or_else(|| mnemonic.strip_prefix("v_s_"))
    }

    pub(crate) fn decode(text: &mut Text<'_>) -> Decoded<Self> {
        let high = text.mnemonic == "s_cvt_hi_f32_f16";
        let name = if high { "cvt_f32_f16" } else { Self::name(text.mnemonic).unwrap_or_default() };
        let operation = find(text, name, false)?;
        let mut result = None;
        if let Some(format) = operation.result {
            let (register, _) = text.write_sgprs()?;
            result = Some(Destination {
                register: register.into(),
                format,
                high: false,
                field: None,
                clamp: false,
                scale: 1.0,
            });
        }
        let mut sources = Vec::new();
        for format in operation.sources.into_iter().flatten() {
            let operand = match (text.operands_left(), operation.implied, result) {
                (0, Implied::Destination, Some(result)) => {
                    Operand::of(Kind::Sgpr(result.register as u8))
                }
                _ => text.operand()?,
            };
            let place = Place::Uniform(text.as_uniform(operand, format)?);
            sources.push(Source::new(place, format, Operand { high, ..operand }));
        }
        Ok(Self(Part::new(operation.compute, sources, result, [None; 2])))
    }

    pub(crate) fn execute(&self, wave: &mut Wave, host: Host) {
        let value = self.0.evaluate(wave, host);
        match self.0.result {
            Some(result) => wave.set_scalar(result.register as u8, false, value.into()),
            None => wave.scc = value != 0,
        }
    }
}
