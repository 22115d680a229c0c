use std::io::Write;

use proptest::prelude::*;

use super::entry::MAGIC;
use super::*;
use crate::embedded::device_code;

fn plain(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut table = [MAGIC, &(entries.len() as u64 + 1).to_le_bytes()].concat();
    let mut body = Vec::new();
    let devices =
        entries.iter().map(|(id, code)| (format!("hipv4-amdgcn-amd-amdhsa--{id}"), *code));
    for (id, code) in devices.chain([("host-x86_64-unknown-linux-gnu-".to_owned(), &[][..])]) {
        for number in [1024 + body.len(), code.len(), id.len()] {
            table.extend((number as u64).to_le_bytes());
        }
        table.extend(id.bytes());
        body.extend(code);
    }
    table.resize(1024, 0);
    [table, body].concat()
}

fn compress(plain: &[u8], version: u16, zstd: bool) -> Vec<u8> {
    let stream = if zstd {
        zstd::encode_all(plain, 1).unwrap()
    } else {
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(plain).unwrap();
        encoder.finish().unwrap()
    };
    let sizes = match version {
        1 => (plain.len() as u32).to_le_bytes().to_vec(),
        2 => [stream.len() + 24, plain.len()].map(|len| (len as u32).to_le_bytes()).concat(),
        _ => [stream.len() + 32, plain.len()].map(|len| (len as u64).to_le_bytes()).concat(),
    };
    let method = u16::from(zstd).to_le_bytes();
    [&b"CCOB"[..], &version.to_le_bytes(), &method, &sizes, &[7; 8], &stream].concat()
}

/// The same bundle, plain and in each compressed form.
fn forms(code: &[u8]) -> Vec<Vec<u8>> {
    let plain = plain(&[("gfx1030", b"other"), ("gfx1100", code)]);
    let mut forms: Vec<_> = (1..=3)
        .flat_map(|version| [false, true].map(|zstd| compress(&plain, version, zstd)))
        .collect();
    forms.push(plain);
    forms
}

fn refusal(bytes: &[u8]) -> String {
    Image::open(Cursor::new(bytes)).unwrap_err().to_string()
}

#[test]
fn the_entry_chosen_contradicts_no_feature_and_sets_the_most() {
    let ids = ["gfx90a:xnack+", "gfx90a:xnack-", "gfx906", "gfx906:sramecc+", "gfx11-generic"];
    let bytes = plain(&ids.map(|id| (id, &b"x"[..])));
    let bundle = Bundle::open(Cursor::new(bytes)).unwrap();
    for (gpu, chosen) in [
        ("gfx90a:sramecc+:xnack+", Some("gfx90a:xnack+")),
        ("gfx90a:xnack-", Some("gfx90a:xnack-")),
        ("gfx90a", Some("gfx90a:xnack-")),
        ("gfx906", Some("gfx906")),
        ("gfx906:sramecc-", Some("gfx906")),
        ("gfx906:sramecc+:xnack-", Some("gfx906:sramecc+")),
        ("gfx11-generic", Some("gfx11-generic")),
        ("gfx90", None),
        ("", None),
    ] {
        assert_eq!(bundle.select(gpu).as_ref().and_then(Entry::target_id), chosen, "{gpu}");
    }
}

#[test]
fn limits_and_unknown_headers_are_refused_by_name() {
    let patched = |mut bytes: Vec<u8>, at: usize, with: &[u8]| {
        bytes[at..at + with.len()].copy_from_slice(with);
        refusal(&bytes)
    };
    let bundle = plain(&[("gfx1100", b"code")]);
    let huge = (1u64 << 40).to_le_bytes();
    assert!(patched(bundle.clone(), 24, &huge).contains("entries; the limit is 1024"));
    assert!(patched(bundle.clone(), 32, &huge).contains("cut off"));
    assert!(patched(bundle.clone(), 40, &huge).contains("the limit is 8589934592"));
    assert!(patched(bundle.clone(), 48, &huge).contains("ID has 1099511627776 bytes"));
    let packed = compress(&bundle, 3, true);
    assert!(patched(packed.clone(), 4, &[4]).contains("version 4"));
    assert!(patched(packed.clone(), 6, &[2]).contains("method 2"));
    assert!(patched(packed.clone(), 16, &huge).contains("the limit is 8589934592"));
    assert!(patched(packed.clone(), 16, &9u64.to_le_bytes()).contains("the stated 9 bytes"));
    assert!(refusal(&compress(&packed, 3, true)).contains("no magic number"));
}

#[test]
fn a_bad_bundle_in_a_section_is_named_by_its_offset() {
    let section = [plain(&[("gfx1100", b"code")]), vec![0; 4], b"junk".to_vec()].concat();
    let error = device_code(&section, |_, _| Ok(())).unwrap_err();
    assert!(error.headline().ends_with("offset 0x408"), "{error}");
}

#[test]
fn an_elf_image_is_cut_to_the_length_that_its_linker_wrote() {
    let file = std::fs::read(std::env::current_exe().unwrap()).unwrap();
    let image = Image::open(Cursor::new([&file[..], b"what follows"].concat())).unwrap();
    assert!(matches!(image, Image::CodeObject(bytes) if bytes == file));
    assert!(refusal(&file[..file.len() - 1]).contains("cut off"));
}

proptest! {
    #[test]
    fn every_form_is_found_in_a_section(
        code in prop::collection::vec(any::<u8>(), 1..6000),
        alignment in prop::sample::select(vec![1, 8, 4096]),
    ) {
    let mut section = Vec::new();
    let mut placed = Vec::new();
        for form in forms(&code) {
            prop_assert!(is_bundle(&form));
            let mut bundle = Bundle::open(Cursor::new([&form[..], b"what follows"].concat())).unwrap();
            prop_assert_eq!(bundle.stored_len(), form.len() as u64);
            let entry = bundle.select("gfx1100").unwrap();
            prop_assert_eq!(&bundle.read(&entry).unwrap(), &code);
            placed.push((Some(section.len()), b"other".to_vec()));
            placed.push((Some(section.len()), code.clone()));
            section.extend(form);
            section.resize(section.len().next_multiple_of(alignment), 0);
        }
        let found = device_code(&section, |place, code| Ok((place.bundle, code.to_vec())));
        prop_assert_eq!(found.unwrap(), placed);
    }

    #[test]
    fn a_cut_off_bundle_is_refused(form in 0..7usize, keep: prop::sample::Index) {
        let bytes = &forms(b"code")[form];
        prop_assert!(Image::open(Cursor::new(&bytes[..keep.index(bytes.len())])).is_err());
    }

    #[test]
    fn damage_never_panics(form in 0..8usize, edits in prop::collection::vec((0..160usize, any::<u8>()), 1..8)) {
        let elf = [&b"\x7fELF\x02\x01"[..], &[0; 200]].concat();
        let mut bytes = forms(b"code").into_iter().nth(form).unwrap_or(elf);
        for (at, byte) in edits {
            let at = at % bytes.len();
            bytes[at] = byte;
        }
        if let Ok(Image::CodeObject(code)) = Image::open(Cursor::new(&bytes)) {
            prop_assert!(bytes.starts_with(&code));
        }
        if let Ok(mut bundle) = Bundle::open(Cursor::new(&bytes)) {
            prop_assert!(bundle.stored_len() <= bytes.len() as u64);
            if let Some(entry) = bundle.select("gfx1100").filter(|entry| entry.size() > 0) {
                prop_assert_eq!(bundle.read(&entry).unwrap().len() as u64, entry.size());
            }
        }
    }
}

#[test]
fn a_written_bundle_reads_back_in_either_version() {
    for version in [2, 3] {
        let bytes = write::compress(b"code", "gfx90a:xnack-", version).unwrap();
        let bundle = Bundle::open(Cursor::new(&bytes[..])).unwrap();
        assert_eq!(bundle.compression().map(Compression::version), Some(version));
        assert_eq!(bundle.stored_len(), bytes.len() as u64);
        assert_eq!(bundle.slice(&bundle.select("gfx90a").unwrap()), b"code");
    }
    assert!(write::compress(b"code", "gfx90a", 1).is_err());
}

#[test]
fn bundles_within_bundles_are_opened_up_to_a_limit() {
    let nested =
        |depth| (0..depth).fold(b"code".to_vec(), |inner, _| plain(&[("gfx1100", &inner)]));
    assert_eq!(device_code(&nested(6), |_, code| Ok(code.to_vec())).unwrap(), [b"code"]);
    let error = device_code(&nested(7), |_, _| Ok(())).unwrap_err();
    assert!(error.to_string().contains("nested more than 6 deep"), "{error}");
}
