//! Turns a function of one lane's typed values into an operation on whole registers.

use std::any::{Any, TypeId};
use std::sync::Arc;

use half::f16;

use crate::host::Host;
use crate::isa::operand::Format;
use crate::state::{File, LANES, Lanes, Slot};

/// Where in a [`File`] an operation finds the low and high words of its values.
#[derive(Clone, Copy, Default)]
pub(super) struct Slots {
    pub sources: [[Slot; 2]; 4],
    pub result: [Slot; 2],
    /// Gets all ones or zero in each lane: the result of a comparison, or a carry.
    pub flags: Slot,
}

#[derive(Default)]
pub(super) struct Outputs {
    words: [Lanes; 2],
    flags: Lanes,
}

type Function = dyn Fn(Host, &mut File, &[Slots]) + Send + Sync;

/// Does an operation once for each of the [`Slots`], in their order.
#[derive(Clone)]
pub(super) struct Compute {
    function: Arc<Function>,
    /// The type of the function, unless it has settings of its own.
    identity: Option<TypeId>,
}

impl Compute {
    #[inline(always)]
    pub(super) fn run(&self, host: Host, file: &mut File, all: &[Slots]) {
        (self.function)(host, file, all);
    }

    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        self.identity.is_some() && self.identity == other.identity
    }
}

pub(super) struct Operation {
    pub compute: Compute,
    pub sources: [Option<Format>; 4],
    pub result: Option<Format>,
    /// Whether it gives a lane mask.
    pub flags: bool,
    pub implied: Implied,
}

/// The last source, where the text leaves it out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Implied {
    Nothing,
    Destination,
    Vcc,
    LaneNumber,
}

impl Operation {
    pub(super) fn implying(self, implied: Implied) -> Self {
        Self { implied, ..self }
    }

    /// Takes f16 for each f32 source.
    pub(super) fn on_f16(mut self) -> Self {
        self.sources = self.sources.map(halved);
        self
    }

    /// Gives f16 for an f32 result. An f32 has enough bits that rounding twice changes no sum,
    /// product, quotient or root of f16s.
    pub(super) fn giving_f16(mut self) -> Self {
        self.result = halved(self.result);
        self
    }
}

fn halved(format: Option<Format>) -> Option<Format> {
    format.map(|format| if format == Format::F32 { Format::F16 } else { format })
}

pub(super) trait Argument: Copy + 'static {
    const FORMAT: Option<Format>;

    fn from_words(low: u32, high: u32) -> Self;
}

pub(super) trait Outcome: Copy + 'static {
    const FORMAT: Option<Format>;
    const FLAGS: bool = false;

    fn put(self, outputs: &mut Outputs, lane: usize);
}

macro_rules! values {
    ($($type:ty, $format:ident, |$bits:ident| $from:expr, |$value:ident| $to:expr;)*) => {$(
        impl Argument for $type {
            const FORMAT: Option<Format> = Some(Format::$format);

            #[inline(always)]
            fn from_words(low: u32, high: u32) -> Self {
                let $bits = u64::from(high) << 32 | u64::from(low);
                $from
            }
        }

        impl Outcome for $type {
            const FORMAT: Option<Format> = Some(Format::$format);

            #[inline(always)]
            fn put(self, outputs: &mut Outputs, lane: usize) {
                let $value = self;
                let bits: u64 = $to;
                outputs.words[0][lane] = bits as u32;
                if size_of::<Self>() == 8 {
                    outputs.words[1][lane] = (bits >> 32) as u32;
                }
            }
        }
    )*};
}

values! {
    u16, U16, |bits| bits as u16, |value| value.into();
    i16, I16, |bits| bits as i16, |value| value as u64;
    u32, B32, |bits| bits as u32, |value| value.into();
    i32, B32, |bits| bits as i32, |value| value as u64;
    u64, B64, |bits| bits, |value| value;
    i64, I64, |bits| bits as i64, |value| value as u64;
    f16, F16Bits, |bits| f16::from_bits(bits as u16), |value| value.to_bits().into();
    f32, F32, |bits| f32::from_bits(bits as u32), |value| value.to_bits().into();
    f64, F64, |bits| f64::from_bits(bits), |value| value.to_bits();
    [f16; 2], F16Pair,
        |bits| [bits, bits >> 16].map(|bits| f16::from_bits(bits as u16)),
        |value| u64::from(value[1].to_bits()) << 16 | u64::from(value[0].to_bits());
}

impl Argument for () {
    const FORMAT: Option<Format> = None;

    #[inline(always)]
    fn from_words(_: u32, _: u32) {}
}

impl Argument for bool {
    const FORMAT: Option<Format> = Some(Format::Mask);

    #[inline(always)]
    fn from_words(low: u32, _: u32) -> Self {
        low != 0
    }
}

impl Outcome for bool {
    const FORMAT: Option<Format> = None;
    const FLAGS: bool = true;

    #[inline(always)]
    fn put(self, outputs: &mut Outputs, lane: usize) {
        outputs.flags[lane] = if self { u32::MAX } else { 0 };
    }
}

impl<T: Outcome> Outcome for (T, bool) {
    const FORMAT: Option<Format> = T::FORMAT;
    const FLAGS: bool = true;

    #[inline(always)]
    fn put(self, outputs: &mut Outputs, lane: usize) {
        self.0.put(outputs, lane);
        self.1.put(outputs, lane);
    }
}

/// Looks up only the words that `T` has.
#[inline(always)]
fn words<T: Argument>(file: &File, [low, high]: [Slot; 2]) -> [&Lanes; 2] {
    let bits = T::FORMAT.map_or(0, Format::bits);
    let slot = |slot: Slot, used: bool| if used { slot.of(file) } else { &file[0] };
    [slot(low, bits > 0), slot(high, bits > 32)]
}

pub(super) fn op4<A: Argument, B: Argument, C: Argument, D: Argument, R: Outcome>(
    each: impl Fn(A, B, C, D) -> R + Copy + Send + Sync + 'static,
) -> Operation {
    let function = move |host: Host, file: &mut File, all: &[Slots]| {
        host.run(
            #[inline(always)]
            move || {
                for slots in all {
                    let a = words::<A>(file, slots.sources[0]);
                    let b = words::<B>(file, slots.sources[1]);
                    let c = words::<C>(file, slots.sources[2]);
                    let d = words::<D>(file, slots.sources[3]);
                    // Results go to a local first, since a source may be the destination.
                    let mut results = Outputs::default();
                    for lane in 0..LANES {
                        let a = A::from_words(a[0][lane], a[1][lane]);
                        let b = B::from_words(b[0][lane], b[1][lane]);
                        let c = C::from_words(c[0][lane], c[1][lane]);
                        let d = D::from_words(d[0][lane], d[1][lane]);
                        each(a, b, c, d).put(&mut results, lane);
                    }
                    if let Some(format) = R::FORMAT {
                        *slots.result[0].of_mut(file) = results.words[0];
                        if format.bits() == 64 {
                            *slots.result[1].of_mut(file) = results.words[1];
                        }
                    }
                    if R::FLAGS {
                        *slots.flags.of_mut(file) = results.flags;
                    }
                }
            },
        );
    };
    let identity = (size_of_val(&function) == 0).then(|| function.type_id());
    Operation {
        compute: Compute { function: Arc::new(function), identity },
        sources: [A::FORMAT, B::FORMAT, C::FORMAT, D::FORMAT],
        result: R::FORMAT,
        flags: R::FLAGS,
        implied: Implied::Nothing,
    }
}

pub(super) fn op3<A: Argument, B: Argument, C: Argument, R: Outcome>(
    each: impl Fn(A, B, C) -> R + Copy + Send + Sync + 'static,
) -> Operation {
    op4(
        #[inline(always)]
        move |a, b, c, ()| each(a, b, c),
    )
}

pub(super) fn op2<A: Argument, B: Argument, R: Outcome>(
    each: impl Fn(A, B) -> R + Copy + Send + Sync + 'static,
) -> Operation {
    op4(
        #[inline(always)]
        move |a, b, (), ()| each(a, b),
    )
}

pub(super) fn op1<A: Argument, R: Outcome>(
    each: impl Fn(A) -> R + Copy + Send + Sync + 'static,
) -> Operation {
    op4(
        #[inline(always)]
        move |a, (), (), ()| each(a),
    )
}
