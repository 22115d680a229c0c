//! Loads, stores and atomic operations, in every address space.

mod address;
mod atomic;
mod data;
mod direct;
mod locate;
mod scalar;
mod sharing;
mod texel;

use self::address::{Address, Space};
use self::data::Layout;
pub(super) use self::direct::Direct;
pub(crate) use self::locate::Located;
use self::scalar::ScalarAccess;
pub(crate) use self::sharing::Sharing;
use super::text::{Decoded, Text};
use super::traffic::Action;
use super::unit::Unit;
use crate::dialect::Dialect;
use crate::fault::FaultKind;
use crate::registers::{Halves, M0, Register, Vgpr};
use crate::state::{
    Counter, Global, Lds, Outstanding, PRIVATE_APERTURE, Pass, SHARED_APERTURE, Step, Stop,
    Transfer, Wave, each_lane,
};

pub(super) enum Access {
    Scalar(ScalarAccess),
    Vector(VectorAccess),
}

pub(super) struct VectorAccess {
    action: Action,
    address: Address,
    layout: Layout,
    /// The offset and the first data register of each transfer. Some LDS instructions make two.
    pieces: [(i32, Vgpr); 2],
    count: u8,
    direct: Option<Direct>,
    /// Whether a load transposes the elements of each eight lanes.
    transposes: bool,
    /// `None` for an ordinary load or store.
    sharing: Option<Sharing>,
}

impl Access {
    /// A mnemonic is a space, a verb, some flags and a type.
    pub(super) fn decode(text: &mut Text<'_>) -> Decoded<Self> {
        let mnemonic = text.mnemonic;
        let mut words: Vec<_> = mnemonic.split('_').collect();
        let is_scalar = words[0] == "s";
        let mut take = |word: &str| words.extract_if(.., |other| *other == word).count() != 0;
        let [d16, high, two, stride64, rtn, atomic, packed, transposes, formatted] =
            ["d16", "hi", "2addr", "stride64", "rtn", "atomic", "pk", "tr", "format"]
                .map(&mut take);
        if is_scalar {
            take("buffer");
        }
        let [space, verb, kind] = words[..] else { return Err(text.unknown()) };
        let CachePolicy { returns: glc, is_coherent } = CachePolicy::take(text);
        let kind = match (formatted, verb, kind) {
            (false, ..) => kind,
            (true, "load", "x") if !d16 => "b32",
            (true, "load", "xy") if !d16 => "b64",
            (true, "load", "xyz") if !d16 => "b96",
            (true, "load", "xyzw") if !d16 => "b128",
            _ => return Err(text.unknown()),
        };
        if transposes && (space != "global" || text.dialect.wave64) {
            return Err(text.unknown());
        }
        let space = match (space, verb) {
            ("s", _) => {
                return ScalarAccess::decode(text, verb, kind, is_coherent).map(Self::Scalar);
            }
            ("buffer", _) if formatted => Space::Texels(0),
            ("ds", _) => Space::Lds,
            ("global", _) => Space::Global,
            ("flat", _) => Space::Flat,
            ("scratch", _) => Space::Scratch,
            ("buffer", _) => Space::Buffer(0),
            _ => return Err(text.unknown()),
        };
        let layout = Layout::new(if packed { "b32" } else { kind }, d16 || verb == "store", high);
        let mut layout = layout.ok_or_else(|| text.unknown())?;
        if verb == "load" && text.dialect.ecc {
            layout.halves = Halves::Both;
        }
        let size = layout.registers();
        let count = 1 + u8::from(two);
        let in_buffer = matches!(space, Space::Buffer(_) | Space::Texels(_));

        let (action, address, data) = match verb {
            "load" if in_buffer && layout.bytes == 4 && text.flag("lds") => {
                (Action::LoadToLds, Address::start(text, space)?, [0, 0])
            }
            "load" => {
                let first = text.vgprs(size * count, layout.halves, false)?;
                (Action::Load, Address::start(text, space)?, [first, first + Vgpr::from(size)])
            }
            "store" if in_buffer => {
                let first = text.vgprs(size, layout.halves, true)?;
                (Action::Store, Address::start(text, space)?, [first, 0])
            }
            "store" => {
                let address = Address::start(text, space)?;
                let first = text.vgprs(size, layout.halves, true)?;
                (Action::Store, address, [first, if two { text.read_vgprs(size)? } else { 0 }])
            }
            _ => {
                // Every space but LDS has the word `atomic` in such a mnemonic.
                if two || atomic == (space == Space::Lds) {
                    return Err(text.unknown());
                }
                let update = atomic::find(verb, kind).ok_or_else(|| text.unknown())?;
                // LDS names the comparand apart, and the others put it after the operand.
                let paired = verb == "cmpswap";
                let apart = verb.starts_with("cmpst");
                let operands = size * (1 + u8::from(paired));
                let (returns, address, first) = if in_buffer {
                    let first = text.read_vgprs(operands)?;
                    (glc.then_some(first), Address::start(text, space)?, first)
                } else {
                    let returns = if glc || rtn { Some(text.write_vgprs(size)?) } else { None };
                    (returns, Address::start(text, space)?, text.read_vgprs(operands)?)
                };
                let comparand = if apart {
                    Some(text.read_vgprs(size)?)
                } else {
                    paired.then(|| first + Vgpr::from(size))
                };
                (Action::Atomic { update, comparand, returns }, address, [first, 0])
            }
        };
        let address = address.finish(text)?;
        let mut offset = |name| Ok::<_, String>(text.number(name)?.unwrap_or(0) as i32);
        let offsets = if two {
            let unit = i32::from(layout.bytes) * if stride64 { 64 } else { 1 };
            [offset("offset0")?.wrapping_mul(unit), offset("offset1")?.wrapping_mul(unit)]
        } else {
            [offset("offset")?, 0]
        };
        let pieces = [0, 1].map(|piece| (offsets[piece], data[piece]));
        if formatted && offsets[0] != 0 {
            return Err(text.bad_modifier("offset", &offsets[0].to_string()));
        }
        let sharing = match action {
            _ if matches!(space, Space::Lds | Space::Scratch) => None,
            Action::Load => is_coherent.then_some(Sharing::Polls),
            Action::Atomic { returns: None, .. } => Some(Sharing::of_update(verb, kind)),
            Action::Atomic { .. } => Some(Sharing::Ordered),
            Action::LoadToLds | Action::Store => None,
        };
        let is_load = matches!(action, Action::Load);
        let is_direct = (is_load || matches!(action, Action::Store))
            && matches!(layout.bytes, 4 | 8 | 16)
            && matches!(space, Space::Lds | Space::Global | Space::Buffer(_))
            && sharing.is_none()
            && !transposes;
        let direct = is_direct.then_some(Direct { is_load, words: size, address, pieces, count });
        Ok(Self::Vector(VectorAccess {
            action,
            address,
            layout,
            pieces,
            count,
            direct,
            transposes,
            sharing,
        }))
    }

    pub(super) fn direct(&self) -> Option<Direct> {
        if let Self::Vector(access) = self { access.direct } else { None }
    }

    pub(super) fn is_in_workgroup(&self) -> bool {
        matches!(self, Self::Vector(access) if matches!(access.address.space, Space::Lds | Space::Scratch))
    }

    pub(super) fn sharing(&self) -> Option<Sharing> {
        match self {
            Self::Scalar(access) if access.is_atomic() => Some(Sharing::Ordered),
            Self::Scalar(access) => access.is_coherent.then_some(Sharing::Polls),
            Self::Vector(access) => access.sharing,
        }
    }

    /// The queues whose loads are sure to write their registers before this one does.
    pub(super) fn in_order_with(&self, dialect: Dialect) -> &'static [Counter] {
        match self {
            Self::Scalar(_) => &[],
            Self::Vector(access) => match access.address.space {
                Space::Lds => &[Counter::Lds],
                // They are still counted in order.
                _ if dialect.generation >= 12 => &[],
                _ => &[Counter::Vector],
            },
        }
    }

    #[inline(always)]
    pub(super) fn execute(&self, wave: &mut Wave, lds: &mut Lds, unit: &mut Unit<'_>) -> Step {
        let access = match self {
            Self::Scalar(access) => return access.execute(wave, unit),
            Self::Vector(access) => access,
        };
        if let Some(direct) = &access.direct
            && direct.execute(wave, lds, unit)
        {
            return Ok(());
        }
        unit.host.run(
            #[inline(always)]
            move || access.execute(wave, lds, unit),
        )
    }
}

impl VectorAccess {
    #[inline(always)]
    fn execute(&self, wave: &mut Wave, lds: &mut Lds, unit: &mut Unit<'_>) -> Step {
        let mut layout = self.layout;
        if let Space::Texels(resource) = self.address.space {
            (layout.bytes, layout.signed) = texel::shape(wave, resource, layout.registers())?;
        }
        let pieces = &self.pieces[..self.count.into()];
        let mut in_lds = 0;
        let mut space = self.address.space;
        for (&(offset, data), transfer) in pieces.iter().zip(&mut unit.transfers) {
            transfer.bytes = layout.bytes.into();
            space = self.address.resolve(wave, offset, transfer)?;
            if !matches!(self.action, Action::Load | Action::LoadToLds) {
                let comparand = match self.action {
                    Action::Atomic { comparand, .. } => comparand,
                    _ => None,
                };
                layout.read(wave, data, comparand, transfer, unit.host);
            }
            in_lds = match space {
                Space::Lds => self.in_lds(wave, lds, &unit.global, transfer).map(|()| u64::MAX)?,
                Space::Flat => self.flat(wave, lds, &mut unit.global, transfer)?,
                Space::Scratch => self.in_scratch(wave, &unit.global, transfer).map(|()| 0)?,
                _ => self.in_global(&mut unit.global, transfer).map(|()| 0)?,
            };
        }

        if matches!(self.sharing, Some(Sharing::Polls | Sharing::Ordered)) {
            unit.global.polled(&unit.transfers[0]);
        }
        if self.transposes {
            data::transpose(&mut unit.transfers[0]);
        }
        if unit.traffic.is_some() {
            self.count_traffic(wave, unit, space, in_lds);
        }

        if matches!(self.action, Action::LoadToLds) {
            return self.pass_to_lds(wave, lds, unit);
        }

        // Nothing is written back until all has been read: a result may replace the address.
        let (first, count) = match self.action {
            Action::Load => (pieces[0].1, self.count),
            Action::Atomic { returns: Some(first), .. } => (first, 1),
            _ => (0, 0),
        };
        for (piece, transfer) in (0..count).zip(&unit.transfers) {
            layout.write(wave, first + Vgpr::from(piece * layout.registers()), transfer, unit.host);
        }
        let first = Register::vector(first);
        let count = count * layout.registers();
        let exec = wave.exec();
        let result = |count, lanes| Outstanding { first, count, halves: layout.halves, lanes };
        // On RDNA a flat instruction keeps its place in both queues, wherever it went.
        if in_lds != 0 || self.address.space == Space::Flat && !wave.dialect.is_gcn() {
            // AMD's f64 kernels clear their sums with loads that LDS drops, and with a short K they
            // use those zeros without a wait. That is allowed here.
            let dropped = space == Space::Lds && unit.transfers[0].lanes == 0;
            let count = if in_lds == 0 || dropped { 0 } else { count };
            wave.counters.issue(Counter::Lds, result(count, exec & in_lds));
        }
        // On RDNA stores have a counter of their own, on which no register depends.
        if (count != 0 || wave.dialect.is_gcn()) && self.address.space != Space::Lds {
            wave.counters.issue(Counter::Vector, result(count, exec & !in_lds));
        }
        Ok(())
    }

    /// Lanes that the buffer dropped store zeros.
    #[cold]
    fn pass_to_lds(&self, wave: &mut Wave, lds: &mut Lds, unit: &mut Unit<'_>) -> Step {
        let first = u64::from(wave.sgpr(M0) & 0xffff).wrapping_add_signed(self.pieces[0].0.into());
        let transfer = &mut unit.transfers[0];
        transfer.addresses = std::array::from_fn(|lane| first + 4 * lane as u64);
        transfer.lanes = wave.exec();
        transfer.cut = [0; 64];
        if unit.global.pass != Pass::Second
            && let Some(traffic) = &mut unit.traffic
        {
            traffic.lds(Action::Store, transfer, transfer.lanes, wave.dialect);
        }
        let first = Register::vector(0);
        let halves = self.layout.halves;
        wave.counters.issue(Counter::Vector, Outstanding { first, count: 0, halves, lanes: 0 });
        lds.store(transfer, wave)
    }

    #[cold]
    fn count_traffic(&self, wave: &Wave, unit: &mut Unit<'_>, space: Space, in_lds: u64) {
        if unit.global.pass == Pass::Second {
            return;
        }
        let Some(traffic) = &mut unit.traffic else { return };
        for transfer in &unit.transfers[..self.count.into()] {
            match space {
                Space::Scratch => {}
                Space::Lds => traffic.lds(self.action, transfer, transfer.lanes, wave.dialect),
                Space::Flat | Space::Global | Space::Buffer(_) | Space::Texels(_) => {
                    traffic.lds(self.action, transfer, in_lds, wave.dialect);
                    traffic.global(self.action, transfer);
                }
            }
        }
    }

    /// Sends each lane to the memory that its address names, and returns those that went to LDS.
    /// Global memory comes last, since only it cannot be asked the same thing twice.
    fn flat(
        &self,
        wave: &mut Wave,
        lds: &mut Lds,
        global: &mut Global<'_>,
        transfer: &mut Transfer,
    ) -> Step<u64> {
        let all = transfer.lanes;
        let [shared, private] = [SHARED_APERTURE, PRIVATE_APERTURE].map(|aperture| {
            let inside =
                each_lane(all).filter(|&lane| transfer.addresses[lane] >> 32 == aperture >> 32);
            inside.fold(0, |mask, lane| mask | 1 << lane)
        });
        transfer.lanes = private;
        self.in_scratch(wave, global, transfer)?;
        transfer.lanes = shared;
        self.in_lds(wave, lds, global, transfer)?;
        transfer.lanes = all & !(shared | private);
        self.in_global(global, transfer)?;
        Ok(shared)
    }

    #[inline(always)]
    fn in_lds(
        &self,
        wave: &Wave,
        lds: &mut Lds,
        global: &Global<'_>,
        transfer: &mut Transfer,
    ) -> Step {
        match self.action {
            Action::Load | Action::LoadToLds => lds.load(transfer, wave, global.pass),
            Action::Store => lds.store(transfer, wave),
            Action::Atomic { update, comparand, .. } => {
                lds.update(transfer, wave, update, comparand.is_some(), global.pass)
            }
        }
    }

    fn in_scratch(&self, wave: &mut Wave, global: &Global<'_>, transfer: &mut Transfer) -> Step {
        match (self.action, each_lane(transfer.lanes).next()) {
            (_, None) => Ok(()),
            (Action::Load | Action::LoadToLds, _) => wave.scratch.load(transfer, global.pass),
            (Action::Store, _) => wave.scratch.store(transfer),
            (Action::Atomic { .. }, Some(lane)) => Err(Stop::lane(
                FaultKind::Unsupported,
                lane,
                "scratch memory has no atomic operations",
            )),
        }
    }

    #[inline(always)]
    fn in_global(&self, global: &mut Global<'_>, transfer: &mut Transfer) -> Step {
        match self.action {
            Action::Load | Action::LoadToLds => global.load(transfer),
            Action::Store => global.store(transfer),
            Action::Atomic { update, .. } => global.update(transfer, update),
        }
    }
}

/// What the modifiers say of how caches treat the data.
struct CachePolicy {
    /// Whether an atomic operation returns the old value.
    returns: bool,
    /// Whether a load can see what others write while the kernel runs.
    is_coherent: bool,
}

impl CachePolicy {
    fn take(text: &mut Text<'_>) -> Self {
        let [glc, sc0, sc1, scope, ..] =
            ["glc", "sc0", "sc1", "scope", "slc", "dlc", "scc", "nt"].map(|name| text.flag(name));
        let returns = text.modifier("th").is_some_and(|hint| hint.contains("RETURN")) || glc || sc0;
        Self { returns, is_coherent: returns || sc1 || scope }
    }
}
