//! The instructions: each family is decoded from its text, and executed, in a module of its own.

mod access;
mod control;
mod cross_lane;
mod dialect;
mod length;
mod matrix;
mod operand;
mod scalar;
mod stretch;
mod text;
mod vector;

use crate::FaultKind;
use crate::host::Host;
use crate::state::{Counter, Global, Lds, Step, Stop, Transfer, Usage, Wave};
pub(crate) use access::Traffic;
pub(crate) use dialect::Dialect;
pub use dialect::models;
pub(crate) use length::likely_length;
pub(crate) use matrix::is_confirmed;
pub use matrix::{CONFIRMATIONS, Confirmation, Judge};
pub(crate) use stretch::Stretch;
use text::Text;
pub(crate) use text::mnemonics;

/// What decoding gives, or the reason that the instruction is not modelled.
type Decoded<T> = Result<T, String>;

/// One line of a disassembly.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Line<'a> {
    pub address: u64,
    pub text: &'a str,
    /// The first word of the encoding.
    pub word: u32,
}

pub(crate) struct Instruction {
    op: Op,
    pub usage: Usage,
    text: Box<str>,
}

enum Op {
    Control(control::Control),
    Scalar(scalar::Scalar),
    ScalarFloat(Box<vector::ScalarFloat>),
    Vector(vector::Vector),
    CrossLane(cross_lane::CrossLane),
    Matrix(Box<matrix::Matrix>),
    Access(access::Access),
    Unknown(String),
}

/// What a wave does after an instruction. Addresses are the code object's own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flow {
    Next,
    /// Goes to the instruction's [`target`](Instruction::target).
    Branch,
    Jump(u64),
    Barrier,
    End,
}

/// What executes instructions for one thread, with its working space.
pub(crate) struct Unit<'a> {
    pub global: Global<'a>,
    /// `None` unless it is wanted.
    pub traffic: Option<Traffic>,
    host: Host,
    /// The device address of the code object's address 0.
    base: u64,
    transfers: [Transfer; 2],
    factors: Box<matrix::Factors>,
}

impl<'a> Unit<'a> {
    pub(crate) fn new(global: Global<'a>, traffic: Option<Traffic>, host: Host, base: u64) -> Self {
        Self { global, traffic, host, base, transfers: Default::default(), factors: Box::default() }
    }
}

impl Instruction {
    /// Never fails: what is not modelled faults if it is reached.
    pub(crate) fn decode(line: Line<'_>, dialect: Dialect) -> Self {
        let mut usage = Usage::default();
        let text = line.text.into();
        match decode(line, dialect, &mut usage) {
            Ok(op) => Self { op, usage, text },
            Err(reason) => Self { op: Op::Unknown(reason), usage: Usage::default(), text },
        }
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// Whether the same encoding decodes differently at another address.
    pub(crate) fn depends_on_its_address(&self) -> bool {
        use control::Control::{Branch, Jump};
        matches!(self.op, Op::Control(Branch { .. } | Jump { .. }))
    }

    /// Why it is not modelled, if it is not.
    pub(crate) fn unknown(&self) -> Option<&str> {
        if let Op::Unknown(reason) = &self.op { Some(reason) } else { None }
    }

    /// The address that it may branch to.
    pub(crate) fn target(&self) -> Option<u64> {
        if let Op::Control(control) = &self.op { control.target() } else { None }
    }

    /// Whether it, or a function that it calls, may let workgroups see each other's progress.
    pub(crate) fn orders_workgroups(&self) -> bool {
        match &self.op {
            Op::Access(access) => access.is_global_atomic(),
            Op::Control(control) => control.is_call(),
            _ => false,
        }
    }

    /// Fails if it names a register that a load has yet to fill. Returns whether it is one of
    /// the [`half_hazards`](crate::Stats::half_hazards).
    pub(crate) fn check_waits(&self, wave: &Wave) -> Step<bool> {
        let (lanes, behind): (u64, &[Counter]) = match &self.op {
            Op::Access(access) => (wave.exec(), access.in_order_with(wave.dialect)),
            Op::CrossLane(it) => (it.lanes(wave), it.in_order_with()),
            Op::Matrix(_) => (u64::MAX, &[]),
            _ => (wave.exec(), &[]),
        };
        let other_half = wave.counters.check_waits(&self.usage, lanes, behind, wave.dialect)?;
        Ok(other_half && wave.dialect.generation == 11 && matches!(self.op, Op::Vector(_)))
    }

    #[inline(always)]
    pub(crate) fn execute(&self, wave: &mut Wave, lds: &mut Lds, unit: &mut Unit) -> Step<Flow> {
        match &self.op {
            Op::Control(control) => return control.execute(wave, unit.base),
            Op::Scalar(scalar) => scalar.execute(wave),
            Op::ScalarFloat(float) => float.execute(wave, unit.host),
            Op::Vector(vector) => vector.execute(wave, unit.host),
            Op::CrossLane(cross_lane) => cross_lane.execute(wave),
            Op::Matrix(matrix) => matrix.execute(wave, &mut unit.factors, unit.host),
            Op::Access(access) => access.execute(wave, lds, unit)?,
            Op::Unknown(reason) => return Err(Stop::wave(FaultKind::Unsupported, reason)),
        }
        Ok(Flow::Next)
    }
}

fn decode(line: Line<'_>, dialect: Dialect, usage: &mut Usage) -> Decoded<Op> {
    if let Some((x, y)) = line.text.split_once(" :: ") {
        let mut half = |text| {
            let mnemonic = dialect.translate(text::split_mnemonic(text).0);
            let mut text = Text::parse(text, &mnemonic, dialect, usage);
            vector::Vector::decode(&mut text).and_then(|it| text.finish(it))
        };
        return Ok(Op::Vector(half(x)?.beside(half(y)?)));
    }
    if let Some(control) = control::Control::without_operands(line, dialect) {
        return Ok(Op::Control(control));
    }
    let mnemonic = dialect.translate(text::split_mnemonic(line.text).0);
    let text = &mut Text::parse(line.text, &mnemonic, dialect, usage);
    let op = if let Some(control) = control::Control::decode(text, line)? {
        Op::Control(control)
    } else if let Some(cross_lane) = cross_lane::CrossLane::decode(text)? {
        Op::CrossLane(cross_lane)
    } else if vector::ScalarFloat::claims(text.mnemonic) {
        Op::ScalarFloat(Box::new(vector::ScalarFloat::decode(text)?))
    } else {
        match crate::Class::of(text.mnemonic) {
            crate::Class::Scalar => Op::Scalar(scalar::Scalar::decode(text)?),
            crate::Class::Vector => Op::Vector(vector::Vector::decode(text)?),
            crate::Class::Matrix => Op::Matrix(Box::new(matrix::Matrix::decode(text)?)),
            _ => Op::Access(access::Access::decode(text)?),
        }
    };
    text.finish(op)
}
