//! The fuzzers' harnesses, on real files with seeded damage. None may panic.
//!
//! The undamaged files are left in cargo's folder for tests, as the fuzzers' first corpus.

#[path = "../../../../../fuzz/src/parsers.rs"]
mod parsers;

use std::fs;
use std::path::Path;

use super::inspect::samples;
use super::packages::packages;
use super::{FOLDER, prefix};
use crate::support::ROOT;

const ROUNDS: usize = 400;

/// Some of the damaged files must be read and some refused, or the damage shows nothing.
fn survives<'a>(
    name: &str,
    parse: fn(&[u8]) -> bool,
    seeds: impl IntoIterator<Item = &'a Vec<u8>>,
) {
    let corpus = Path::new(env!("CARGO_TARGET_TMPDIR")).join("corpus").join(name);
    fs::create_dir_all(&corpus).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let mut outcomes = [0, 0];
    for (number, seed) in seeds.into_iter().enumerate() {
        assert!(parse(seed), "{name} refuses its sample {number}");
        fs::write(corpus.join(number.to_string()), seed).unwrap();
        for _ in 0..ROUNDS {
            let mut bytes = seed.clone();
            for _ in 0..random.usize(1..4) {
                // Headers are at the start, and runs of 0xff make the lengths that overflow.
                let reach = if random.bool() { bytes.len() } else { bytes.len().min(256) };
                let at = random.usize(..reach);
                let end = bytes.len().min(at + random.usize(1..9));
                match random.u8(..8) {
                    0 => bytes.truncate(at + 1),
                    1..4 => bytes[at..end].fill(0xff),
                    _ => bytes[at] = random.u8(..),
                }
            }
            outcomes[usize::from(parse(&bytes))] += 1;
        }
    }
    assert!(outcomes[0] > 0 && outcomes[1] > 0, "{name}: {outcomes:?}");
}

#[test]
fn device_code() {
    let named = |names: &'static [&str]| names.iter().map(|name| &samples()[*name]);
    survives("code_object", parsers::code_object, named(&["v3.co", "v6.co"]));
    survives("bitcode", parsers::bitcode, named(&["k.bc"]));
    survives(
        "embedded",
        parsers::embedded,
        named(&["plain.bundle", "z1.bundle", "z3.bundle", "two.so", "all.a"]),
    );
}

#[test]
fn library_files() {
    let mut seeds = Vec::new();
    for flags in ["", "--library-format yaml --any-layout", "--stack trixie"] {
        let files = prefix("gfx1100", flags).files(FOLDER).into_iter();
        seeds.extend(files.filter(|(name, _)| !name.ends_with("co")).map(|(_, bytes)| bytes));
    }
    seeds.push(zstd::encode_all(&*seeds[0], 3).unwrap());
    survives("library", parsers::library, &seeds);
}

#[test]
fn package_files() {
    let names = ["a.deb", "w3.zstdio.rpm", "a.conda", "a.whl", "a.tar"];
    survives("package", parsers::package, names.map(|name| &packages()[name]));
}

#[test]
fn text_files() {
    let read = |path: &str| fs::read(format!("{ROOT}/{path}")).unwrap();
    survives("logic", parsers::logic, [&read("crates/formats/src/tensile/logic/sample.yaml")]);
    survives("patch", parsers::patch, [&read("patches/device-libs/gws-feature.patch")]);
    let waivers =
        b"format = 1\n[[waive]]\nid = \"missing-file\"\nfile = \"*.co\"\nreason = \"Elsewhere\"\n";
    survives("waivers", parsers::waivers, [&waivers.to_vec()]);
}
