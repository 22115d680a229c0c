//! Reading well-formed and damaged code objects.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use rmpv::Value;

use super::sample::{CODE, CODE_END, DESCRIPTOR, FIRST_SEGMENT, FUNCTION, OBJECT};
use super::sample::{Sample, map, note};
use super::{CodeObject, Denormals, Feature, UserSgpr};

fn changed(change: impl FnOnce(&mut Sample)) -> Vec<u8> {
    let mut sample = Sample::new();
    change(&mut sample);
    sample.bytes()
}

fn overwritten(offset: usize, bytes: &[u8]) -> Vec<u8> {
    let mut file = Sample::new().bytes();
    file[offset..][..bytes.len()].copy_from_slice(bytes);
    file
}

fn parse(change: impl FnOnce(&mut Sample)) -> CodeObject {
    CodeObject::parse(&changed(change)).unwrap()
}

#[test]
fn a_loader_gets_segments_symbols_and_relocations() {
    let object = parse(|_| ());
    assert_eq!((object.version, object.machine), (5, 0x41));
    assert_eq!(object.target.as_deref(), Some("amdgcn-amd-amdhsa--gfx1100"));
    let segments =
        object.segments.iter().map(|segment| (segment.memory.clone(), segment.executable));
    assert_eq!(Vec::from_iter(segments), [(0..CODE, false), (CODE..CODE_END, true)]);
    assert_eq!(object.data_symbols["add.kd"], DESCRIPTOR..DESCRIPTOR + 64);
    assert_eq!(object.undefined_symbols, ["elsewhere"]);
    let relocations = object.relocations.iter();
    assert_eq!(
        Vec::from_iter(relocations.map(|row| (
            row.address,
            row.kind,
            &*row.symbol,
            row.symbol_address,
            row.addend
        ))),
        [
            (0x180, 3, "add.kd", Some(DESCRIPTOR), -8),
            (0x188, 3, "elsewhere", None, 0),
            (0x190, 13, "", None, 0x200),
        ]
    );
}

#[test]
fn a_kernel_has_its_metadata_descriptor_and_code() {
    let kernel = &parse(|_| ()).kernels["add"];
    assert_eq!(kernel.code, CODE..CODE + 0x40);
    let metadata = &kernel.metadata;
    assert_eq!(
        (metadata.vgpr_count, metadata.sgpr_count, metadata.max_workgroup_size),
        (20, 18, 256)
    );
    let arguments = metadata.args.iter().map(|argument| (argument.offset, argument.is_hidden()));
    assert_eq!(Vec::from_iter(arguments), [(0, false), (8, true)]);

    let descriptor = &kernel.descriptor;
    assert_eq!(
        (descriptor.lds_bytes, descriptor.scratch_bytes, descriptor.kernarg_bytes),
        (512, 4, 16)
    );
    assert_eq!((descriptor.vgpr_blocks, descriptor.wavefront_size), (3, 32));
    assert_eq!(
        [descriptor.denormals_32, descriptor.denormals_16_64],
        [Denormals { inputs: true, outputs: true }; 2]
    );
    assert_eq!(
        (descriptor.dx10_clamp, descriptor.ieee_mode, descriptor.fp16_overflow),
        (true, true, false)
    );
    assert_eq!(
        (&descriptor.user_sgprs[..], descriptor.user_sgpr_count),
        (&[UserSgpr::KernargPointer][..], 2)
    );
    assert_eq!((descriptor.workgroup_id, descriptor.workitem_ids), ([true, true, false], 2));
}

#[test]
fn features_are_one_bit_in_version_3_and_two_after() {
    for (abi_version, flags, expected) in [
        (1, 0x13f, (3, Feature::On, Feature::Off)),
        (1, 0x23f, (3, Feature::Off, Feature::On)),
        (2, 0x53f, (4, Feature::Any, Feature::Any)),
        (3, 0xe3f, (5, Feature::Off, Feature::On)),
        (4, 0x0100_0054, (6, Feature::Unsupported, Feature::Unsupported)),
    ] {
        let object = parse(|sample| {
            sample.abi_version = abi_version;
            sample.flags = flags;
        });
        assert_eq!((object.version, object.xnack, object.sramecc), expected, "{flags:#x}");
        assert_eq!(object.machine, flags as u8);
    }
}

#[test]
fn the_kernels_of_every_note_are_read() {
    let object = parse(|sample| {
        sample.symbols.push(("twin.kd".into(), OBJECT, DESCRIPTOR, 64));
        sample.notes.push(note("twin.kd"));
    });
    assert_eq!(Vec::from_iter(object.kernels.keys()), ["add", "twin"]);
}

#[test]
fn code_is_divided_among_functions_with_or_without_symbols() {
    let with = |size, next| {
        parse(|sample| {
            sample.symbols[0].3 = size;
            sample.symbols.push(("next".into(), FUNCTION, next, 0));
        })
    };
    assert_eq!(with(0, 0x300).functions, [CODE..0x300, 0x300..CODE_END]);
    assert_eq!(with(u64::MAX, 0x300).functions, [CODE..0x300, 0x300..CODE_END]);
    // A short gap is padding, and a long one is a function whose symbol was stripped.
    assert_eq!(with(0x40, 0x300).function_at(0x240), None);
    assert_eq!(with(0x40, 0x400).function_at(0x240), Some(0x240..0x400));
    assert_eq!(with(0x40, 0x400).function_at(CODE_END), None);
}

#[test]
fn each_fault_is_named() {
    let nested = (0..100).fold(Value::Nil, |inner, _| vec![inner].into());
    let huge = u64::MAX.to_le_bytes();
    for (file, expected) in [
        (b"version https://git-lfs".to_vec(), "it is not an ELF file"),
        (overwritten(18, &[62]), "for another processor or runtime"),
        (overwritten(7, &[65]), "for another processor or runtime"),
        (overwritten(16, &[1]), "it is not linked"),
        (changed(|sample| sample.abi_version = 0), "code object version 2;"),
        (changed(|sample| sample.abi_version = 255), "code object version 257;"),
        (overwritten(FIRST_SEGMENT + 32, &huge), "the file may be cut off"),
        (overwritten(FIRST_SEGMENT + 40, &[0; 8]), "a segment has an impossible size"),
        (changed(|sample| sample.symbols[1].3 = u64::MAX), "a symbol is too large"),
        (changed(|sample| sample.symbols[1].0 = "other".into()), "`add` has no descriptor symbol"),
        (changed(|sample| sample.symbols[1].2 = CODE_END - 8), "its descriptor outside the file"),
        (changed(|sample| sample.descriptor[4] = 8), "`add` starts outside the code"),
        (changed(|sample| sample.relocations[0].1 = 99), "symbol index"),
        (changed(|sample| sample.notes[0] = "text".into()), "its metadata cannot be read"),
        (changed(|sample| sample.notes[0] = map([("deep", nested)])), "depth limit"),
        (
            changed(|sample| sample.symbols.extend(vec![("x".repeat(4000), OBJECT, 0, 0); 200])),
            "names are far larger than the file",
        ),
    ] {
        let error = CodeObject::parse(&file).expect_err(expected);
        assert!(error.to_string().contains(expected), "{expected} is not in {error}");
        assert_eq!(error.exit_code(), 2);
    }
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    let file = Sample::new().bytes();
    for length in 0..file.len() {
        assert!(CodeObject::parse(&file[..length]).is_err(), "{length}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 20_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// Runs of 0xff make the offsets and sizes that overflow.
    #[test]
    fn a_damaged_file_is_refused_or_keeps_what_a_loader_relies_on(
        damage in prop::collection::vec(
            (any::<Index>(), prop_oneof![Just(0xff), any::<u8>()], 1..9usize),
            1..6,
        )
    ) {
        let mut file = Sample::new().bytes();
        for (place, byte, length) in damage {
            let start = place.index(file.len());
            let end = file.len().min(start + length);
            file[start..end].fill(byte);
        }
        if let Ok(object) = CodeObject::parse(&file) {
            prop_assert!(object.segments.iter().all(|segment| file.get(segment.file.clone()).is_some()));
            prop_assert!(object.functions.is_sorted_by(|function, next| function.end <= next.start));
            for kernel in object.kernels.values() {
                let code = &kernel.code;
                let segments = object.segments.iter().filter(|segment| segment.executable);
                let mut ranges = segments.map(|segment| &segment.memory);
                prop_assert!(ranges.any(|range| range.contains(&code.start) && code.end <= range.end));
            }
        }
    }
}
