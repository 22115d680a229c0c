//! Branches, calls, waits, barriers and changes of mode.

use rocsmith_formats::code_object::Denormals;

use super::operand::{Format, Uniform};
use super::text::{Decoded, Line, Text, split_mnemonic};
use super::unit::Unit;
use crate::dialect::Dialect;
use crate::fault::FaultKind;
use crate::registers::{EXEC, Register, VCC, Vgpr};
use crate::state::{Step, Stop, Wave};

/// Hints and cache controls, which change no result in a simulator that has no caches or timing.
/// Stores take effect at once, so the waits for them are here too.
const NO_EFFECT: &[&str] = &[
    "s_nop",
    "v_nop",
    "s_delay_alu",
    "s_clause",
    "s_setprio",
    "s_wakeup",
    "v_pipeflush",
    "s_set_inst_prefetch_distance",
    "s_inst_prefetch",
    "s_prefetch_inst",
    "s_prefetch_inst_pc_rel",
    "s_prefetch_data",
    "s_waitcnt_depctr",
    "s_waitcnt_expcnt",
    "s_waitcnt_vscnt",
    "s_wait_alu",
    "s_wait_storecnt",
    "s_wait_expcnt",
    "s_wait_samplecnt",
    "s_wait_bvhcnt",
    "s_dcache_inv",
    "s_dcache_wb",
    "s_icache_inv",
    "s_gl1_inv",
    "buffer_gl0_inv",
    "buffer_gl1_inv",
    "buffer_wbinvl1",
    "buffer_wbinvl1_vol",
    "buffer_wbl2",
    "buffer_invl2",
    "buffer_inv",
    "global_inv",
    "global_wb",
    "global_wbinv",
];

/// In a wait: no limit.
const ANY: u8 = u8::MAX;

/// What a wave does after an instruction. Addresses are the code object's own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flow {
    Next,
    /// Goes to the instruction's target.
    Branch,
    Jump(u64),
    Barrier,
    End,
}

#[derive(Clone, Copy)]
pub(super) enum Control {
    Nothing,
    /// As `Nothing`, but it shows that the wave is waiting.
    Sleep,
    /// Puts a value of the hardware's in one scalar register, or in a pair.
    Read {
        to: (u8, u8),
        value: Hardware,
    },
    /// Until at most so many vector, LDS and scalar operations are outstanding.
    Wait([u8; 3]),
    Branch {
        when: Condition,
        target: u64,
    },
    /// Writes the next instruction's address to `link`, and goes `to` an address. `s_getpc_b64`
    /// does only the first, and `s_setpc_b64` only the second.
    Jump {
        link: Option<u8>,
        next: u64,
        to: Option<Uniform>,
    },
    /// The two bits for f32, and those for f16 and f64.
    Denormals {
        single: u32,
        other: Option<u32>,
    },
    Barrier,
    /// The two parts of a split barrier.
    Signal,
    Await,
    /// Goes back to its own `address` until so many other workgroups have arrived.
    GridBarrier {
        others: Vgpr,
        address: u64,
    },
    Trap,
    End,
}

#[derive(Clone, Copy)]
pub(super) enum Hardware {
    /// It only ever goes forward, and says nothing of a GPU's time.
    Clock,
    /// The number of a queue, or of the place where the wave runs. All are the first.
    Zero,
}

#[derive(Clone, Copy)]
pub(super) enum Condition {
    Always,
    Scc(bool),
    /// Whether this lane mask has any lane.
    Any(u8, bool),
}

impl Control {
    /// Those whose operands are in the encoding's low 16 bits, or of no consequence.
    pub(super) fn without_operands(line: Line<'_>, dialect: Dialect) -> Option<Self> {
        let (mnemonic, rest) = split_mnemonic(line.text);
        let immediate = line.word & 0xffff;
        Some(match mnemonic {
            _ if let Some(most) = limits(mnemonic, rest, immediate, dialect) => Self::Wait(most),
            // Start-up code says where scratch memory is, which the simulator knows.
            "s_setreg_b32" if rest.starts_with("hwreg(HW_REG_FLAT_SCR_") => Self::Nothing,
            "s_setreg_imm32_b32"
                if let Some(bits) = rest.strip_prefix("hwreg(HW_REG_MODE, 4, 2), ") =>
            {
                Self::Denormals { single: bits.parse().ok()?, other: None }
            }
            "s_barrier_signal" if rest == "-1" => Self::Signal,
            "s_barrier_wait" if immediate == 0xffff => Self::Await,
            "s_barrier" => Self::Barrier,
            "s_endpgm" => Self::End,
            "s_trap" | "s_sethalt" => Self::Trap,
            "s_sleep" => Self::Sleep,
            "s_denorm_mode" => Self::Denormals { single: immediate, other: Some(immediate >> 2) },
            // Rounding is always to nearest, which these ask for.
            "s_round_mode" if immediate == 0 => Self::Nothing,
            "s_setreg_imm32_b32" if rest == "hwreg(HW_REG_MODE, 2, 2), 0" => Self::Nothing,
            "s_sendmsg" if rest == "sendmsg(MSG_DEALLOC_VGPRS)" => Self::Nothing,
            // The host polls memory, and needs no interrupt.
            "s_sendmsg" if rest == "sendmsg(MSG_INTERRUPT)" => Self::Nothing,
            _ if NO_EFFECT.contains(&mnemonic) => Self::Nothing,
            _ => return None,
        })
    }

    pub(super) fn decode(text: &mut Text<'_>, line: Line<'_>) -> Decoded<Option<Self>> {
        let next = line.address.wrapping_add(4);
        let when = match text.mnemonic {
            "s_branch" => Condition::Always,
            "s_cbranch_scc0" => Condition::Scc(false),
            "s_cbranch_scc1" => Condition::Scc(true),
            "s_cbranch_vccz" => Condition::Any(VCC, false),
            "s_cbranch_vccnz" => Condition::Any(VCC, true),
            "s_cbranch_execz" => Condition::Any(EXEC, false),
            "s_cbranch_execnz" => Condition::Any(EXEC, true),
            name @ ("s_getpc_b64" | "s_setpc_b64" | "s_swappc_b64") => {
                let link = if name == "s_setpc_b64" { None } else { Some(text.write_sgprs()?.0) };
                let to =
                    if name == "s_getpc_b64" { None } else { Some(text.uniform(Format::B64)?) };
                return Ok(Some(Self::Jump { link, next, to }));
            }
            "ds_gws_barrier" => {
                let others = text.read_vgprs(1)?;
                text.flag("gds");
                return Ok(Some(Self::GridBarrier { others, address: line.address }));
            }
            _ if let Some(value) = Hardware::read_by(line.text) => {
                let to = text.write_sgprs()?;
                text.ignore_the_rest();
                return Ok(Some(Self::Read { to, value }));
            }
            _ => return Ok(None),
        };
        if let Condition::Any(mask, _) = when {
            text.usage.reads(Register::scalar(mask), 1 + u8::from(text.dialect.wave64));
        }
        // The text has a label where there is one, and the encoding always has the distance.
        let _ = text.operand();
        let target = next.wrapping_add_signed(4 * i64::from(line.word as i16));
        Ok(Some(Self::Branch { when, target }))
    }

    pub(super) fn target(&self) -> Option<u64> {
        match *self {
            Self::Branch { target, .. } | Self::GridBarrier { address: target, .. } => Some(target),
            _ => None,
        }
    }

    /// Whether it is the grid's barrier, or a call, which could lead to anything.
    pub(super) fn may_meet_others(&self) -> bool {
        matches!(self, Self::GridBarrier { .. } | Self::Jump { link: Some(_), to: Some(_), .. })
    }

    #[inline(always)]
    pub(super) fn execute(&self, wave: &mut Wave, unit: &mut Unit<'_>) -> Step<Flow> {
        let base = unit.base;
        match *self {
            Self::Nothing => {}
            Self::Sleep => unit.global.polls.pause(),
            Self::Read { to: (first, count), value } => {
                let value = match value {
                    Hardware::Clock => wave.read_clock(),
                    Hardware::Zero => 0,
                };
                wave.set_scalar(first, count == 2, value);
            }
            Self::GridBarrier { others, .. } => {
                let others = wave.lane(others, wave.first_lane());
                if !unit.global.passes_grid_barrier(&mut wave.ticket, others) {
                    return Ok(Flow::Branch);
                }
            }
            Self::Wait(most) => wave.counters.wait(most),
            Self::Branch { when, .. } => {
                let taken = match when {
                    Condition::Always => true,
                    Condition::Scc(set) => wave.scc == set,
                    Condition::Any(mask, any) => (wave.mask(mask) != 0) == any,
                };
                return Ok(if taken { Flow::Branch } else { Flow::Next });
            }
            Self::Jump { link, next, to } => {
                let flow = to.map_or(Flow::Next, |to| Flow::Jump(to.read(wave).wrapping_sub(base)));
                if let Some(link) = link {
                    wave.set_scalar(link, true, base.wrapping_add(next));
                }
                return Ok(flow);
            }
            Self::Denormals { single, other } => {
                wave.mode.denormals_32 = Denormals::from_bits(single);
                wave.mode.denormals_16_64 =
                    other.map_or(wave.mode.denormals_16_64, Denormals::from_bits);
            }
            Self::Barrier => return Ok(Flow::Barrier),
            Self::Signal if wave.signalled => {
                let detail = "it signals a barrier again before it has waited there";
                return Err(Stop::wave(FaultKind::Unsupported, detail));
            }
            Self::Signal => wave.signalled = true,
            Self::Await if std::mem::take(&mut wave.signalled) => return Ok(Flow::Barrier),
            Self::Await => {
                let detail = "it waits at a barrier that it has not signalled";
                return Err(Stop::wave(FaultKind::Endless, detail));
            }
            Self::Trap => return Err(Stop::wave(FaultKind::Trap, "it reached `s_trap`")),
            Self::End => return Ok(Flow::End),
        }
        Ok(Flow::Next)
    }
}

impl Hardware {
    fn read_by(text: &str) -> Option<Self> {
        let (mnemonic, operands) = split_mnemonic(text);
        let names = |names: &[&str]| names.iter().any(|name| operands.contains(name));
        match mnemonic {
            "s_memtime" | "s_memrealtime" => Some(Self::Clock),
            "s_getreg_b32" | "s_sendmsg_rtn_b32" | "s_sendmsg_rtn_b64" => {
                if names(&[
                    "HW_REG_SHADER_CYCLES)",
                    "HW_REG_SHADER_CYCLES,",
                    "CYCLES_LO",
                    "GET_REALTIME",
                ]) {
                    return Some(Self::Clock);
                }
                // gfx12 reads the clock's upper word twice, and expects no change.
                names(&["HW_ID", "XCC_ID", "GET_DOORBELL", "CYCLES_HI"]).then_some(Self::Zero)
            }
            _ => None,
        }
    }
}

/// How many vector, LDS and scalar operations may be outstanding after it, if it is a wait.
fn limits(mnemonic: &str, rest: &str, immediate: u32, dialect: Dialect) -> Option<[u8; 3]> {
    let bits = |low: u32, width: u32| (immediate >> low & ((1 << width) - 1)) as u8;
    let shared = |vm, lgkm| [vm, lgkm, lgkm];
    Some(match (mnemonic.strip_prefix("s_wait")?, dialect.generation) {
        ("cnt", 8) => shared(bits(0, 4), bits(8, 4)),
        ("cnt", 9) => shared(bits(14, 2) << 4 | bits(0, 4), bits(8, 4)),
        ("cnt", 10) => shared(bits(14, 2) << 4 | bits(0, 4), bits(8, 6)),
        ("cnt", 11) => shared(bits(10, 6), bits(4, 6)),
        // gfx12 keeps the old instruction, and ignores its operand.
        ("cnt" | "_idle", _) => [0; 3],
        ("cnt_vmcnt", _) if rest.starts_with("null") => shared(bits(0, 6), ANY),
        ("cnt_lgkmcnt", _) if rest.starts_with("null") => shared(ANY, bits(0, 6)),
        ("_loadcnt", _) => [bits(0, 6), ANY, ANY],
        ("_dscnt" | "_storecnt_dscnt", _) => [ANY, bits(0, 6), ANY],
        ("_loadcnt_dscnt", _) => [bits(8, 6), bits(0, 6), ANY],
        ("_kmcnt", _) => [ANY, ANY, bits(0, 5)],
        _ => return None,
    })
}
