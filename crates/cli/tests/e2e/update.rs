//! `update` on a host with no programs at all, against a small archive that the test signs.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};
use ring::signature::{Ed25519KeyPair, KeyPair};
use rocsmith_engine::Digest;

use crate::support::{Ran, Workspace, differences};

const STACK: &str = "manifests/stacks/small.toml";
const LOCK: &str = "manifests/locks/small.toml";
const SMALL: &str = r#"format = 1
description = "A stack of the test's"
priority = 99
suites = ["demo"]
llvm-prefix = "/usr/lib/llvm-21"
components.gemm.version = "0.1.0"
components.llvm = { version = "21.1.8", package = "clang" } # This comment stays.
components.cmake = { version = "4.3.4", package = "cmake" }
components.hip.version = "6.4.3"
components.device-libs = { version = "7.0.2", source = { package = "rocm-llvm", tarballs = ["orig"] } }
components.rocblas = { version = "6.4.4", source = { package = "rocblas", tarballs = ["orig"] } }
layers.toolchain.packages = ["clang", "cmake"]
layers.tools = { extends = "toolchain", packages = ["sed"] }
"#;

/// The binary packages and then the sources, each as `NAME VERSION` and perhaps its `Depends`.
const FIRST_DAY: &str = "clang 1:21.1.8-1 libc6\ncmake 4.3.4-1\nlibc6 2.40-1\nsed 4.9-1 libc6\n\n\
                         rocm-llvm 7.0.2+dfsg-1\nrocblas 6.4.4-1";

/// An OpenPGP packet, with the legacy header for a length of two bytes.
fn packet(kind: u8, body: &[u8]) -> Vec<u8> {
    [&[0x81 | kind << 2][..], &(body.len() as u16).to_be_bytes(), body].concat()
}

/// Returns a keyring, and its key's detached signature of `text`.
fn sign(text: &str) -> (Vec<u8>, Vec<u8>) {
    let pair = Ed25519KeyPair::from_seed_unchecked(&[7; 32]).unwrap();
    let head = b"\x04\0\0\0\0\x16\x09\x2b\x06\x01\x04\x01\xda\x47\x0f\x01\x01\x07\x40";
    let key = packet(6, &[head, pair.public_key().as_ref()].concat());
    let fingerprint = digest(&SHA1_FOR_LEGACY_USE_ONLY, &key);
    // Version 4, of bytes, with EdDSA and SHA-256. Its one subpacket is the issuer's ID.
    let hashed = [&[4, 0, 22, 8, 0, 10, 9, 16], &fingerprint.as_ref()[12..]].concat();
    let trailer = [4, 0xff, 0, 0, 0, hashed.len() as u8];
    let hash = digest(&SHA256, &[text.as_bytes(), &hashed, &trailer].concat());
    let value = pair.sign(hash.as_ref());
    let (r, s) = value.as_ref().split_at(32);
    let body = [&hashed[..], &[0, 0], &hash.as_ref()[..2], &[1, 0], r, &[1, 0], s].concat();
    (key, packet(2, &body))
}

/// Writes the suite `demo` into the folder `archive`, as it is on that `day` of January 2026.
fn publish(work: &Workspace, day: u32, packages: &str) {
    let (binaries, sources) = packages.split_once("\n\n").unwrap();
    let index = |lines: &str| {
        String::from_iter(lines.lines().map(|line| {
            let words = Vec::from_iter(line.splitn(3, ' '));
            let name = words[0];
            let version = words[1];
            let depends = words.get(2).unwrap_or(&"cmake");
            let sha256 = Digest::of(line.as_bytes()).hex();
            let stem = format!("{name}_{}", version.replace(':', ""));
            format!(
                "Package: {name}\nVersion: {version}\nDepends: {depends}\n\
                 Filename: pool/{stem}.deb\nSize: 1\nSHA256: {sha256}\n\
                 Directory: pool\nChecksums-Sha256:\n {sha256} 1 {stem}.orig.tar.gz\n\n"
            )
        }))
    };
    let mut release = format!("Suite: demo\nDate: {day} Jan 2026 08:00:00 UTC\nSHA256:\n");
    for (name, text) in [
        ("main/binary-amd64/Packages", index(binaries)),
        ("main/binary-arm64/Packages", index(binaries)),
        ("main/source/Sources", index(sources)),
    ] {
        release += &format!(" {} {} {name}\n", Digest::of(text.as_bytes()).hex(), text.len());
        work.write(&format!("archive/dists/demo/{name}"), text);
    }
    let (key, signature) = sign(&release);
    let armored = STANDARD.encode(signature);
    let armored =
        format!("-----BEGIN PGP SIGNATURE-----\n\n{armored}\n-----END PGP SIGNATURE-----\n");
    work.write("key.gpg", key);
    work.write("archive/dists/demo/Release", release);
    work.write("archive/dists/demo/Release.gpg", armored);
}

fn update(work: &Workspace, flags: &str) -> Ran {
    let line = format!("update --stack small --keyring key.gpg {flags}");
    let mut command = work.with_cache("cache", &line);
    let mirror = format!("file://{}", work.path("archive").display());
    Ran::of(command.env("PATH", "/nowhere").env("ROCSMITH_MIRROR", mirror))
}

/// Has the stack in a copy of the data folders, locked on the first day.
fn locked() -> Workspace {
    let work = Workspace::without_toolchain().with_data();
    work.write(&format!("data/{STACK}"), SMALL);
    publish(&work, 1, FIRST_DAY);
    update(&work, "--data data --host amd64").succeeds(&["libc6 2.40-1, added", "2026-01-01"]);
    work
}

#[test]
fn one_layer_is_refreshed_and_has_its_own_date() {
    let work = locked();
    let update = |flags: &str| update(&work, &format!("--data data --host amd64 {flags}"));
    let second_day = FIRST_DAY.replace("-1", "-2");
    publish(&work, 2, &second_day);
    let answer = update("--layer tools --json").succeeds(&[]).json();
    let change = r#"[{"from":"4.9-1","layer":"tools","package":"sed","to":"4.9-2"}]"#;
    assert_eq!(answer["changes"], change.parse::<serde_json::Value>().unwrap());
    let lock = work.read(&format!("data/{LOCK}"));
    assert_eq!(lock.matches(r#"dates = { demo = "2026-01-01T08:00:00Z" }"#).count(), 3);
    assert_eq!(lock.matches(r#"dates = { demo = "2026-01-02T08:00:00Z" }"#).count(), 1);

    publish(&work, 3, &second_day.replace("4.9-2 libc6", "4.9-3 libc6 (>= 2.40-2)"));
    update("--layer tools").fails(1, &["sed needs libc6 (>= 2.40-2)", "`--layer toolchain`"]);
    update("--layer tool").fails(2, &["tools"]);
    assert_eq!(work.read(&format!("data/{LOCK}")), lock);
    update("--layer toolchain").succeeds(&["layers refreshed: toolchain, tools", "4.9-2 -> 4.9-3"]);
}

#[test]
fn a_suite_is_followed_to_a_new_release_of_a_known_series() {
    let work = locked();
    update(&work, "--data data --host arm64").succeeds(&[]);
    publish(&work, 2, &FIRST_DAY.replace("21.1.8", "21.1.9"));
    let before = work.files("data");
    let said = ["clang 1:21.1.8-1 -> 1:21.1.9-1", "llvm 21.1.8 -> 21.1.9", "--host arm64"];
    update(&work, "--data data --host amd64 --dry-run").succeeds(&said);
    assert_eq!(differences(&before, &work.files("data")), [""; 0]);

    let ran = update(&work, "--data data --host amd64").succeeds(&said);
    let gemm = ran.stdout.lines().find(|line| line.contains("gemm works for")).unwrap();
    assert!(gemm.ends_with("as before"), "{gemm}");
    let edited = ["manifests/components/llvm.toml", LOCK, STACK];
    assert_eq!(differences(&before, &work.files("data")), edited);
    assert_eq!(work.read(&format!("data/{STACK}")), SMALL.replace("21.1.8", "21.1.9"));
    work.run("check --data data --stack small --target gfx1100").succeeds(&["21.1.9"]);
    update(&work, "--data data --host amd64").succeeds(&["no package has changed"]);

    publish(&work, 1, FIRST_DAY);
    update(&work, "--data data --host amd64").fails(1, &["llvm 21.1.8", "says 21.1.9"]);
}

#[test]
fn a_release_that_nobody_has_described_is_followed_with_the_resolvers_verdict() {
    let in_checkout = locked();
    let in_overlay = Workspace::without_toolchain();
    in_overlay.write(&format!("mine/{STACK}"), SMALL);
    for (work, place) in [(in_checkout, "--data data"), (in_overlay, "--overlay mine")] {
        let update = || update(&work, &format!("{place} --host amd64"));
        let check = || work.run(&format!("check {place} --stack small --target gfx1100 --json"));

        // Nobody has tried these device libraries with the stack's compiler.
        let second_day = FIRST_DAY.replace("7.0.2", "99.0.0");
        publish(&work, 2, &second_day);
        let untried = "nothing shows that device-libs 99.0.0 works with llvm 21.1.8";
        update().succeeds(&["gemm works for 0 of", "cmake-4-policy; now unknown: ", untried]);
        check().fails(1, &[untried]);

        // Nor this rocBLAS with its HIP.
        publish(&work, 3, &second_day.replace("6.4.4", "99.0.0"));
        update().succeeds(&["the source of rocblas 6.4.4 -> 99.0.0"]);
        check().fails(1, &["rocblas 99.0.0 needs hip 99.0"]);
    }
}

#[test]
fn an_index_that_was_changed_after_signing_changes_nothing() {
    let work = locked();
    let before = work.files("data");
    publish(&work, 2, &FIRST_DAY.replace("21.1.8", "21.1.9"));
    work.edit("archive/dists/demo/Release", "2 Jan", "3 Jan");
    update(&work, "--data data").fails(1, &["not signed by a trusted key", "key.gpg"]);
    assert_eq!(differences(&before, &work.files("data")), [""; 0]);
}

/// Debian's own key and signatures, from the mirror that the other tests use.
#[test]
fn a_host_that_is_not_debian_checks_debians_index_with_the_locked_keyring() {
    let work = Workspace::without_toolchain().with_data();
    work.write("os-release", "ID=fedora\n");
    let script = "[ ! -e /etc/os-release ] || mount --bind os-release /etc/os-release
                  PATH=/nowhere
                  rocsmith update --data data --stack trixie --layer keyring --dry-run";
    Ran::of(&mut work.with_mounts(script)).succeeds(&["layers refreshed: keyring"]);

    // The locked keyring is what is trusted, and it does not have the test's key.
    work.write(&format!("data/{STACK}"), SMALL);
    publish(&work, 1, FIRST_DAY);
    let mirror = format!("--stack small --mirror file://{}", work.path("archive").display());
    Ran::of(&mut work.with_mounts(&script.replace("--stack trixie --layer keyring", &mirror)))
        .fails(1, &["is not in the keyring", "a key in debian-archive-keyring 20"]);
}
