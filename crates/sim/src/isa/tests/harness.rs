//! Runs lines of assembly on a wave, with no code object and no disassembler.

use half::f16;
use rocsmith_formats::code_object::{Denormals, Descriptor};

use crate::dialect::Dialect;
use crate::host::Host;
use crate::isa::operand::{Kind, Operand};
use crate::isa::{Flow, Instruction, Line, Traffic, Unit};
use crate::registers::{EXEC, Vgpr};
use crate::state::{Global, Lds, Step, Stop, Wave};
use crate::{Checks, Config, FaultKind, Memory, Stats};

pub(super) const GFX803: Dialect = Dialect { generation: 8, cdna: 0, wave64: true, ecc: false };
pub(super) const GFX900: Dialect = Dialect { generation: 9, ..GFX803 };
pub(super) const GFX908: Dialect = Dialect { cdna: 1, ..GFX900 };
pub(super) const GFX90A: Dialect = Dialect { cdna: 2, ..GFX900 };
pub(super) const GFX942: Dialect = Dialect { cdna: 3, ..GFX900 };
pub(super) const GFX950: Dialect = Dialect { cdna: 4, ..GFX900 };
pub(super) const GFX1030: Dialect = Dialect { generation: 10, wave64: false, ..GFX803 };
pub(super) const GFX1100: Dialect = Dialect { generation: 11, ..GFX1030 };
pub(super) const GFX1100_WAVE64: Dialect = Dialect { wave64: true, ..GFX1100 };
pub(super) const GFX1201: Dialect = Dialect { generation: 12, ..GFX1030 };

/// What `v2`, `v3`, `s0` and `s1` start as.
pub(super) const OLD: u32 = 0x1111_1111;
const LDS_BYTES: usize = 8192;

/// Two waves that keep denormals, with 128 vector registers each. `v0` has the work-item's number,
/// `v1` four times that, and `s[4:5]` the address of 64 words that count up from 100.
pub(super) struct Workgroup {
    pub waves: [Wave; 2],
    /// The traffic of the latest run.
    pub traffic: Stats,
    pub counts_traffic: bool,
    lds: Lds,
    memory: Memory,
    host: Host,
}

impl Workgroup {
    pub(super) fn new(dialect: Dialect) -> Self {
        let memory = Memory::new(&Config::default()).unwrap();
        let input = memory.alloc(256, "the input").unwrap();
        memory.write(input, &Vec::from_iter((100..164).flat_map(u32::to_le_bytes))).unwrap();
        let descriptor = descriptor(dialect);
        let waves = [0, 1].map(|index| {
            let mut wave = Wave::new(index, dialect, &descriptor, 16);
            wave.reset(&descriptor);
            wave.set_mask(EXEC, u64::MAX);
            wave.sgprs_mut(0, 2).fill(OLD);
            wave.set_scalar(4, true, input);
            for lane in 0..wave.lanes() {
                let item = (index * wave.lanes() + lane) as u32;
                for (register, value) in (0..).zip([item, 4 * item, OLD, OLD]) {
                    wave.set_lane(register, lane, value);
                }
            }
            wave
        });
        let mut lds = Lds::new(LDS_BYTES, Checks::default());
        lds.reset();
        Self {
            waves,
            traffic: Stats::default(),
            counts_traffic: true,
            lds,
            memory,
            host: Host::detect(true),
        }
    }

    /// Runs instructions that `;` separates, and returns the flow of the last. An instruction whose
    /// operand is read from its encoding is followed by `// ` and that word.
    pub(super) fn try_run(&mut self, wave: usize, program: &str) -> Step<Flow> {
        let wave = &mut self.waves[wave];
        let held = self.memory.hold();
        let mut unit = Unit::new(
            Global::new(held.view(), false),
            self.counts_traffic.then(|| Traffic::new(0..0)),
            self.host,
            0,
        );
        let mut flow = Flow::Next;
        for line in program.split([';', '\n']) {
            let (text, word) = line.trim().split_once(" // ").unwrap_or((line.trim(), "0"));
            let word = u32::from_str_radix(word, 16).unwrap();
            let instruction = Instruction::decode(Line { address: 0, text, word }, wave.dialect);
            wave.counters.check_allocation(&instruction.footprint)?;
            instruction.check_waits(wave)?;
            flow = instruction.execute(wave, &mut self.lds, &mut unit)?;
        }
        self.traffic = unit.traffic.map(|traffic| traffic.stats).unwrap_or_default();
        Ok(flow)
    }

    #[track_caller]
    pub(super) fn run(&mut self, wave: usize, program: &str) -> Flow {
        match self.try_run(wave, program) {
            Ok(flow) => flow,
            Err(stop) => panic!("{program}: {stop:?}"),
        }
    }

    /// Asserts that `program` has a fault of `expected` kind, whose detail has `words`.
    #[track_caller]
    pub(super) fn faults(&mut self, wave: usize, program: &str, expected: FaultKind, words: &str) {
        match self.try_run(wave, program).map_err(|stop| *stop) {
            Err(Stop::Fault { kind, detail, .. }) if kind == expected && detail.contains(words) => {
            }
            other => panic!("{program}: {other:?}"),
        }
    }

    pub(super) fn barrier(&mut self) {
        self.lds.barrier();
    }

    /// Each lane of a vector register of the first wave.
    pub(super) fn lanes(&self, register: Vgpr) -> Vec<u32> {
        let wave = &self.waves[0];
        (0..wave.lanes()).map(|lane| wave.lane(register, lane)).collect()
    }

    /// Puts up to three values in a lane of `v[4:5]`, `v[6:7]` and `v[8:9]`.
    fn set_sources(&mut self, lane: usize, values: &[u64]) {
        for (register, value) in [4, 6, 8].into_iter().zip(values) {
            self.waves[0].set_lane(register, lane, *value as u32);
            self.waves[0].set_lane(register + 1, lane, (value >> 32) as u32);
        }
    }

    /// A lane of the first operand of the last instruction of `program`.
    fn result(&self, program: &str, lane: usize) -> u64 {
        let last = program.rsplit([';', '\n']).next().unwrap();
        let word = last.split_whitespace().nth(1).unwrap().trim_end_matches(',');
        let Operand { kind, count, .. } = Operand::parse(word).unwrap();
        let wave = &self.waves[0];
        match kind {
            Kind::Sgpr(first) => wave.scalar(first, count == 2),
            Kind::Vgpr(first) => {
                let high = if count == 2 { wave.lane(first + 1, lane) } else { 0 };
                u64::from(high) << 32 | u64::from(wave.lane(first, lane))
            }
            _ => panic!("{word} is no register"),
        }
    }
}

fn descriptor(dialect: Dialect) -> Descriptor {
    let kept = Denormals { inputs: true, outputs: true };
    Descriptor {
        lds_bytes: 0,
        scratch_bytes: 0,
        kernarg_bytes: 0,
        entry_offset: 0,
        vgpr_blocks: if dialect.wave64 { 32 } else { 16 },
        accum_offset: 128,
        wavefront_size: if dialect.wave64 { 64 } else { 32 },
        round_32: 0,
        round_16_64: 0,
        denormals_32: kept,
        denormals_16_64: kept,
        dx10_clamp: true,
        ieee_mode: true,
        fp16_overflow: false,
        workgroup_processor_mode: true,
        user_sgprs: Vec::new(),
        preloaded_words: 0..0,
        user_sgpr_count: 0,
        workgroup_id: [false; 3],
        workgroup_info: false,
        workitem_ids: 1,
        dynamic_stack: false,
    }
}

/// Each case is a program, its sources, and what its last instruction's first operand must hold in
/// every lane. The sources are in `v[4:5]`, `v[6:7]` and `v[8:9]`, and also in `s[8:9]`, `s[10:11]`
/// and `s[12:13]`.
#[track_caller]
pub(super) fn check(dialect: Dialect, cases: &[(&str, &[u64], u64)]) {
    for &(program, sources, expected) in cases {
        let mut workgroup = Workgroup::new(dialect);
        let lanes = workgroup.waves[0].lanes();
        for lane in 0..lanes {
            workgroup.set_sources(lane, sources);
        }
        for (register, value) in [8, 10, 12].into_iter().zip(sources) {
            workgroup.waves[0].set_scalar(register, true, *value);
        }
        workgroup.run(0, program);
        for lane in 0..lanes {
            let found = workgroup.result(program, lane);
            assert!(
                found == expected,
                "{program} on {sources:x?} gives {found:#x}, not {expected:#x}"
            );
        }
    }
}

/// Asserts what `program` leaves in each lane of `v2`.
#[track_caller]
pub(super) fn check_lanes(dialect: Dialect, program: &str, expected: impl Fn(u32) -> u32) {
    let mut workgroup = Workgroup::new(dialect);
    workgroup.run(0, program);
    let found = workgroup.lanes(2);
    assert_eq!(found, Vec::from_iter((0..found.len() as u32).map(expected)), "{program}");
}

/// Runs `line` on every three of `values`, placed as for [`check`], and has `is_right` judge each
/// result. It does so by both of the simulator's paths: with all lanes on and the host's vector
/// extensions, and with one lane off and without them.
#[track_caller]
pub(super) fn check_all(line: &str, values: &[u64], is_right: impl Fn([u64; 3], u64) -> bool) {
    let mut triples = Vec::new();
    for &a in values {
        for &b in values {
            triples.extend(values.iter().map(|&c| [a, b, c]));
        }
    }
    let mut workgroup = Workgroup::new(GFX1100);
    for lanes in [32, 31] {
        workgroup.host = Host::detect(lanes == 32);
        workgroup.waves[0].set_mask(EXEC, (1 << lanes) - 1);
        for chunk in triples.chunks(lanes) {
            for (lane, sources) in chunk.iter().enumerate() {
                workgroup.set_sources(lane, sources);
            }
            workgroup.run(0, line);
            for (lane, &sources) in chunk.iter().enumerate() {
                let found = workgroup.result(line, lane);
                assert!(is_right(sources, found), "{line} on {sources:x?} gives {found:#x}");
            }
        }
    }
}

/// The bits of an i32.
pub(super) fn int(value: i32) -> u64 {
    value.cast_unsigned().into()
}

/// The bits of an f32.
pub(super) fn single(value: f32) -> u64 {
    value.to_bits().into()
}

/// The bits of an f64.
pub(super) fn double(value: f64) -> u64 {
    value.to_bits()
}

/// The bits of two f16s.
pub(super) fn halves(low: f32, high: f32) -> u64 {
    u64::from(f16::from_f32(high).to_bits()) << 16 | u64::from(f16::from_f32(low).to_bits())
}
