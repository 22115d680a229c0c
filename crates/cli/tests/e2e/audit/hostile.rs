//! Files that are made to exhaust a reader get an error, within a cap on memory and on time.

use std::process::Command;

use super::inspect::samples;
use super::packages::packages;
use crate::support::{Ran, Workspace};

const GIGABYTE: u64 = 1 << 30;

#[track_caller]
fn refused(verb: &str, name: &str, bytes: &[u8], why: &str) {
    let work = Workspace::without_toolchain();
    work.write(name, bytes);
    let mut command = Command::new("sh");
    command.args(["-ec", "ulimit -d 300000; ulimit -t 20; exec \"$@\"", "sh"]);
    command
        .args([env!("CARGO_BIN_EXE_rocsmith"), verb, name, "-j", "2"])
        .current_dir(work.path(""));
    Ran::of(command.env("ROCSMITH_CACHE", "cache")).fails(2, &[name, why]);
}

/// A zstd frame of so many zeros, in 4 bytes for each 128 KiB.
fn zeros(bytes: u64) -> Vec<u8> {
    let blocks = b"\x02\x00\x10\x00".repeat((bytes >> 17) as usize - 1);
    [b"\x28\xb5\x2f\xfd\x00\x38", &*blocks, b"\x03\x00\x10\x00"].concat()
}

fn compressed_bundle(stream: &[u8], plain: u64) -> Vec<u8> {
    let total = 32 + stream.len() as u64;
    [b"CCOB\x03\0\x01\0", &total.to_le_bytes()[..], &plain.to_le_bytes(), &[0; 8], stream].concat()
}

fn bundle(count: u64, size: u64, code: &[u8]) -> Vec<u8> {
    let id = b"hipv4-amdgcn-amd-amdhsa--gfx906";
    let numbers = [count, 56 + id.len() as u64, size, id.len() as u64].map(u64::to_le_bytes);
    [b"__CLANG_OFFLOAD_BUNDLE__", numbers.as_flattened(), id, code].concat()
}

#[test]
fn bundles() {
    let nested = (0..100).fold(b"x".to_vec(), |code, _| bundle(1, code.len() as u64, &code));
    for (bytes, why) in [
        (compressed_bundle(&zeros(9 * GIGABYTE), 9 * GIGABYTE), "the limit is"),
        (compressed_bundle(&zeros(GIGABYTE), GIGABYTE), "more than its limit"),
        (compressed_bundle(&zeros(GIGABYTE), 4096), "the stated 4096 bytes"),
        (compressed_bundle(&zeros(1 << 20), 1 << 20).repeat(10_000), "more than its limit"),
        (bundle(u64::MAX, 1, b"x"), "the limit is 1024"),
        (bundle(1, GIGABYTE, b"x"), "cut off"),
        (nested, "nested more than"),
    ] {
        refused("inspect", "a.co", &bytes, why);
    }
}

#[test]
fn library_files() {
    let under_a_key = |value: &[u8]| [b"\x81\xa9solutions", value].concat();
    refused("inspect", "a.dat", &zeros(8 * GIGABYTE), "more than its limit");
    refused("inspect", "a.dat", &under_a_key(b"\xdd\xff\xff\xff\xff"), "limit of");
    refused("inspect", "a.dat", &under_a_key(&vec![0x91; 1 << 20]), "nested more than");
    refused("inspect", "a.yaml", &vec![b'['; 1 << 20], "line 1");
}

#[test]
fn truncated_samples() {
    for name in ["v5.co", "k.bc", "plain.bundle", "z1.bundle", "z3.bundle", "three.so", "all.a"] {
        refused(
            "inspect",
            name,
            &samples()[name][..samples()[name].len() * 2 / 3],
            "cannot inspect",
        );
    }
}

#[test]
fn packages_that_claim_too_much() {
    let rpm = |payload: &[u8]| {
        let header = [&b"\x8e\xad\xe8\x01"[..], &[0; 12]].concat();
        [b"\xed\xab\xee\xdb", &[0; 92][..], &header, &header, payload].concat()
    };
    let member = |size: u32, name_len: u32, name: &str| {
        let fields = [1, 0o100644, 0, 0, 1, 0, size, 0, 0, 0, 0, name_len, 0];
        rpm(format!("070701{}{name}\0\0\0\0", fields.map(|field| format!("{field:08x}")).concat())
            .as_bytes())
    };
    refused("verify", "a.rpm", &member(u32::MAX, 2, "a"), "more than its limit");
    refused("verify", "a.rpm", &member(0, 32 << 20, "a"), "a name is longer than the limit");
    refused("verify", "a.rpm", &member(0, 5, "../a"), "leaves its folder");
    refused("verify", "a.rpm", &rpm(&zeros(8 * GIGABYTE)), "not a cpio");
    let target = "a".repeat(1 << 19);
    let fields = [1, 0o120777, 0, 0, 1, 0, target.len(), 0, 0, 0, 0, 2, 0];
    let link = format!("070701{}a\0{target}", fields.map(|field| format!("{field:08x}")).concat());
    let links = zstd::encode_all(link.as_bytes(), 1).unwrap().repeat(2000);
    refused("verify", "a.rpm", &rpm(&links), "its names and links are longer");

    // The size that the central folder states for the last member.
    let mut zip = packages()["a.conda"].clone();
    let entry = zip.windows(4).rposition(|window| window == b"PK\x01\x02").unwrap();
    zip[entry + 24..entry + 28].copy_from_slice(&(3 * GIGABYTE as u32).to_le_bytes());
    refused("verify", "a.conda", &zip, "more than its limit");
}
