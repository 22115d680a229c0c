//! One decoded instruction, of any family.

use std::sync::Arc;

use super::access::{Access, Located, Sharing};
use super::control::{Control, Flow};
use super::cross_lane::CrossLane;
use super::matrix::Matrix;
use super::relative::Relative;
use super::scalar::Scalar;
use super::text::{Decoded, Line, Text, split_mnemonic};
use super::unit::Unit;
use super::vector::{ScalarFloat, Vector};
use crate::dialect::Dialect;
use crate::fault::FaultKind;
use crate::registers::{Footprint, RegisterSet, Usage};
use crate::state::{Counter, Lds, Step, Stop, Wave};
use crate::stats::Class;

/// What every execution reads comes first, so that it shares a line of the host's cache.
#[repr(C)]
pub(crate) struct Instruction {
    /// The registers that it names.
    pub footprint: Footprint,
    pub(super) op: Op,
    pub usage: Usage,
    text: Box<str>,
}

#[repr(u8)]
pub(super) enum Op {
    Control(Control),
    Scalar(Scalar),
    ScalarFloat(Box<ScalarFloat>),
    Vector(Vector),
    CrossLane(CrossLane),
    Relative(Relative),
    Matrix(Box<Matrix>),
    Access(Access),
    Unknown(String),
}

/// What an instruction matters for, when a run leaves out the data that a kernel loads.
pub(crate) enum Role {
    /// It changes no register.
    Hint,
    /// It may decide where the wave goes, or with which lanes.
    Steering,
    /// It computes registers from registers.
    Arithmetic,
    /// It moves vector registers from or to the `address` in these registers.
    Memory { address: RegisterSet, is_lds: bool },
}

impl Instruction {
    /// Never fails: what is not modelled faults if it is reached.
    pub(crate) fn decode(line: Line<'_>, dialect: Dialect) -> Self {
        let mut usage = Usage::default();
        let text = line.text.into();
        let op = decode(line, dialect, &mut usage).unwrap_or_else(|reason| {
            usage = Usage::default();
            Op::Unknown(reason)
        });
        Self { op, footprint: Footprint::of(&usage.named), usage, text }
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// Whether the same encoding decodes differently at another address.
    pub(crate) fn depends_on_its_address(&self) -> bool {
        self.target().is_some() || matches!(self.op, Op::Control(Control::Jump { .. }))
    }

    /// Why it is not modelled, if it is not.
    pub(crate) fn unknown(&self) -> Option<&str> {
        if let Op::Unknown(reason) = &self.op { Some(reason) } else { None }
    }

    /// The address that it may branch to.
    pub(crate) fn target(&self) -> Option<u64> {
        if let Op::Control(control) = &self.op { control.target() } else { None }
    }

    /// How it, or a function that it calls, shares memory with other workgroups.
    pub(crate) fn sharing(&self) -> Option<Sharing> {
        match &self.op {
            Op::Access(access) => access.sharing(),
            Op::Control(control) => control.may_meet_others().then_some(Sharing::Ordered),
            _ => None,
        }
    }

    /// Whether it may use global memory, or meet other workgroups.
    pub(crate) fn may_leave_workgroup(&self) -> bool {
        match &self.op {
            Op::Access(access) => !access.is_in_workgroup(),
            _ => self.sharing().is_some(),
        }
    }

    pub(crate) fn role(&self) -> Role {
        match &self.op {
            Op::Control(Control::Nothing | Control::Sleep | Control::Wait(_)) => Role::Hint,
            Op::Access(Access::Vector(access)) => access.role(&self.usage),
            Op::Vector(_) if self.may_change_lanes() => Role::Steering,
            Op::Vector(_)
            | Op::CrossLane(_)
            | Op::Relative(_)
            | Op::Matrix(_)
            | Op::ScalarFloat(_) => Role::Arithmetic,
            _ => Role::Steering,
        }
    }

    /// Whether the next instruction to run may be another than the one after it, or have other lanes.
    pub(crate) fn ends_block(&self) -> bool {
        match &self.op {
            Op::Control(control) => !matches!(
                control,
                Control::Nothing | Control::Sleep | Control::Wait(_) | Control::Read { .. }
            ),
            _ => self.may_change_lanes(),
        }
    }

    pub(super) fn may_change_lanes(&self) -> bool {
        self.text.contains("exec") || self.text.starts_with("v_cmpx")
    }

    /// How many vector, LDS and scalar operations may be outstanding after it, if it is a wait.
    pub(crate) fn waits(&self) -> Option<[u8; 3]> {
        if let Op::Control(Control::Wait(most)) = self.op { Some(most) } else { None }
    }

    /// The registers that a vector memory instruction fills.
    pub(crate) fn loaded(&self) -> RegisterSet {
        let mut loaded = self.usage.written;
        if let Op::Access(Access::Vector(access)) = &self.op {
            access.returned().for_each(|register| loaded.insert(register));
        }
        loaded
    }

    /// Where a vector memory instruction would go.
    pub(crate) fn locate<'u>(
        &self,
        wave: &Wave,
        unit: &'u mut Unit<'_>,
    ) -> Step<Option<Located<'u>>> {
        let Op::Access(Access::Vector(access)) = &self.op else { return Ok(None) };
        access.locate(wave, &mut unit.transfers).map(Some)
    }

    /// Fails if it names a register that a load has yet to fill. Returns whether it is one of
    /// the [`half_hazards`](crate::Stats::half_hazards).
    pub(crate) fn check_waits(&self, wave: &Wave) -> Step<bool> {
        let (lanes, behind): (u64, &[Counter]) = match &self.op {
            Op::Access(access) => (wave.exec(), access.in_order_with(wave.dialect)),
            Op::CrossLane(cross_lane) => (cross_lane.lanes(wave), cross_lane.in_order_with()),
            Op::Matrix(_) => (u64::MAX, &[]),
            _ => (wave.exec(), &[]),
        };
        let other_half = wave.counters.check_waits(&self.usage, lanes, behind, wave.dialect)?;
        Ok(other_half && wave.dialect.generation == 11 && matches!(self.op, Op::Vector(_)))
    }

    #[inline(always)]
    pub(crate) fn execute(&self, wave: &mut Wave, lds: &mut Lds, unit: &mut Unit) -> Step<Flow> {
        match &self.op {
            Op::Control(control) => return control.execute(wave, unit),
            Op::Scalar(scalar) => scalar.execute(wave),
            Op::ScalarFloat(float) => float.execute(wave, unit.host),
            Op::Vector(vector) => vector.execute(wave, unit.host),
            Op::CrossLane(cross_lane) => cross_lane.execute(wave),
            Op::Relative(relative) => relative.execute(wave),
            Op::Matrix(matrix) => matrix.execute(wave, &mut unit.factors, unit.host),
            Op::Access(access) => access.execute(wave, lds, unit)?,
            Op::Unknown(reason) => return Err(Stop::wave(FaultKind::Unsupported, reason)),
        }
        Ok(Flow::Next)
    }
}

/// On gfx9, a move between `s_set_gpr_idx_on` and `s_set_gpr_idx_off` is a relative one. The mode would
/// change any vector instruction, but compilers put no other there.
pub(crate) fn apply_index_mode(instructions: &mut [Arc<Instruction>], dialect: Dialect) {
    let mut relative_move = None;
    for instruction in instructions {
        match (&instruction.op, relative_move) {
            (Op::Relative(Relative::Start { is_write, .. }), _) => {
                relative_move = Some(if *is_write { "v_movreld_b32" } else { "v_movrels_b32" });
            }
            (Op::Relative(Relative::Stop), _) => relative_move = None,
            (Op::Vector(_) | Op::CrossLane(_) | Op::Matrix(_), Some(mnemonic)) => {
                let (written, operands) = split_mnemonic(&instruction.text);
                let text = &format!("{mnemonic} {operands}");
                let mut changed = Instruction::decode(Line { address: 0, text, word: 0 }, dialect);
                if written != "v_mov_b32" {
                    changed.op = Op::Unknown(format!("`{written}` is not modelled with an index"));
                }
                changed.text = instruction.text.clone();
                *instruction = Arc::new(changed);
            }
            _ => {}
        }
    }
}

fn decode(line: Line<'_>, dialect: Dialect, usage: &mut Usage) -> Decoded<Op> {
    if let Some((x, y)) = line.text.split_once(" :: ") {
        let mut half = |text| {
            let mnemonic = dialect.translate(split_mnemonic(text).0);
            let mut text = Text::parse(text, &mnemonic, dialect, usage);
            Vector::decode(&mut text).and_then(|decoded| text.finish(decoded))
        };
        return Ok(Op::Vector(half(x)?.beside(half(y)?)));
    }
    if let Some(control) = Control::without_operands(line, dialect) {
        return Ok(Op::Control(control));
    }
    let mnemonic = dialect.translate(split_mnemonic(line.text).0);
    let text = &mut Text::parse(line.text, &mnemonic, dialect, usage);
    let op = if let Some(control) = Control::decode(text, line)? {
        Op::Control(control)
    } else if let Some(cross_lane) = CrossLane::decode(text, line)? {
        Op::CrossLane(cross_lane)
    } else if let Some(relative) = Relative::decode(text)? {
        Op::Relative(relative)
    } else if ScalarFloat::claims(text.mnemonic) {
        Op::ScalarFloat(Box::new(ScalarFloat::decode(text)?))
    } else {
        match Class::of(text.mnemonic) {
            Class::Scalar => Op::Scalar(Scalar::decode(text)?),
            Class::Vector => Op::Vector(Vector::decode(text)?),
            Class::Matrix => Op::Matrix(Box::new(Matrix::decode(text)?)),
            Class::ScalarMemory | Class::Lds | Class::VectorMemory => {
                Op::Access(Access::decode(text)?)
            }
        }
    };
    text.finish(op)
}
