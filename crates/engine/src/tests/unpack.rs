//! Source tarballs, parts of packages, and sysroots.

use std::fs;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rocsmith_engine::{Entry, Layer, Sysroot};
use tar::EntryType::{self, Directory, Fifo, GNULongName, Link, Regular, Symlink};

use super::support::*;

/// A kind, a path, and the contents or the link's target.
type Member<'a> = (EntryType, &'a str, &'a str);

fn header(kind: EntryType, path: &str, link: &str, size: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    // Written raw, because the setters refuse the paths that these tests are about.
    header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
    header.as_old_mut().linkname[..link.len()].copy_from_slice(link.as_bytes());
    header.set_entry_type(kind);
    header.set_mode(if path.contains("bin/") { 0o4700 } else { 0o600 });
    header.set_size(size);
    header.set_cksum();
    header
}

fn tar(members: &[Member]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for &(kind, path, text) in members {
        let (link, data) = if matches!(kind, Link | Symlink) { (text, "") } else { ("", text) };
        builder.append(&header(kind, path, link, data.len() as u64), data.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn deb(members: &[Member]) -> Vec<u8> {
    let mut builder = ar::Builder::new(Vec::new());
    let data = liblzma::encode_all(&tar(members)[..], 0).unwrap();
    for (name, bytes) in [("debian-binary", &b"2.0\n"[..]), ("data.tar.xz", &data)] {
        builder.append(&ar::Header::new(name.into(), bytes.len() as u64), bytes).unwrap();
    }
    builder.into_inner().unwrap()
}

#[test]
fn a_tarball_gives_the_chosen_folders_in_any_compression() {
    let plain = tar(&[
        (Directory, "top/", ""),
        (Regular, "top/keep/bin/a", "a"),
        (Link, "top/keep/b", "top/keep/bin/a"),
        (Symlink, "top/keep/c", "b"),
        (Regular, "top/keeper", "no"),
        (Regular, "top/LICENSE", "terms"),
    ]);
    let xz = liblzma::encode_all(&plain[..], 0).unwrap();
    for bytes in [gzip(&plain), xz, zstd::encode_all(&plain[..], 1).unwrap(), plain] {
        let fixture = Fixture::new();
        let engine = fixture.engine();
        let tarball = fixture.serve("t", &bytes);
        let kept = engine.unpack_source(&tarball, &["keep", "LICENSE"]).unwrap();
        assert_eq!(paths(&kept), ["LICENSE", "keep/b", "keep/bin/a", "keep/c"]);
        assert!(matches!(kept.get("keep/b"), Some(Entry::File { executable: true, .. })));
        assert_eq!(engine.unpack_source(&tarball, &[]).unwrap().len(), 5);
        fails(engine.unpack_source(&tarball, &["kee"]), &["t has no `kee`"]);
    }
}

#[test]
fn an_unpacked_tree_needs_its_archive_only_after_damage() {
    let fixture = Fixture::new();
    let members = [(Regular, "./usr/k/a.co", "a"), (Regular, "./usr/k/b.txt", "b")];
    let package = fixture.serve("p.deb", &deb(&members));
    let unpack = |offline| {
        let engine = fixture.engine_with(|config| config.offline = offline);
        engine.unpack_deb(&package, "/usr/k", "co", |name| name.ends_with(".co"))
    };
    let first = unpack(false).unwrap();
    assert_eq!(paths(&first), ["a.co"]);
    fixture.corrupt(&package.digest);
    assert_eq!(unpack(true).unwrap(), first);
    fs::remove_file(fixture.blob(first.get("a.co").unwrap().digest().unwrap())).unwrap();
    fails(unpack(true), &["offline", "p.deb"]);
    assert_eq!(unpack(false).unwrap().read(fixture.engine().store(), "a.co").unwrap(), b"a");
}

#[test]
fn nothing_escapes_its_folder() {
    let fixture = Fixture::new();
    let outside = fixture.path("outside");
    write(&outside.join("x"), "mine");
    let folder = outside.to_str().unwrap();
    let file = outside.join("x");
    let file = file.to_str().unwrap();
    let cases: [(&[Member], &str); 7] = [
        (&[(Regular, "usr/../../x", "")], "leaves its folder"),
        (&[(Regular, file, "")], "leaves its folder"),
        (&[(Symlink, "usr/l", folder), (Regular, "usr/l/x", "")], "link"),
        (&[(Regular, "usr/l/x", ""), (Symlink, "usr/l", folder)], "link"),
        (&[(Link, "usr/h", file)], "leaves its folder"),
        (&[(Symlink, "usr/l", folder), (Link, "usr/h", "usr/l/x")], "hard link"),
        (&[(Fifo, "usr/f", "")], "a device, a pipe"),
    ];
    let engine = fixture.engine();
    for (members, why) in cases {
        fails(engine.unpack_source(&fixture.serve("t", &tar(members)), &[]), &["unpack t", why]);
        let sysroot = Sysroot::new([Layer::new("base", [fixture.serve("p.deb", &deb(members))])]);
        fails(engine.sysroot_folder(&sysroot), &["cannot unpack", why]);
    }
    assert_eq!(fs::read_to_string(file).unwrap(), "mine");
}

#[test]
fn malformed_and_oversized_archives_are_refused() {
    let fixture = Fixture::new();
    let engine = fixture.engine();
    let whole = tar(&[(Regular, "top/a", &"text".repeat(9999))]);
    let long_name = tar(&[(GNULongName, "././@LongLink", &"n".repeat(2 << 20))]);
    for (bytes, why) in [
        (b"<html>".to_vec(), "not a tar file"),
        (whole[..2000].to_vec(), "malformed"),
        (gzip(&whole)[..100].to_vec(), "malformed"),
        (gzip(header(Regular, "top/a", "", 1 << 30).as_bytes()), "more than its limit"),
        (gzip(&long_name), "a header is longer than the limit"),
        (tar(&[(Regular, "a/x", ""), (Regular, "b/x", "")]), "not in one top folder"),
    ] {
        fails(engine.unpack_source(&fixture.serve("t", &bytes), &[]), &["cannot unpack t", why]);
    }
    fails(
        engine.unpack_deb(&fixture.serve("p", b"!<arch>\n"), "", "", |_| true),
        &["no `data.tar`"],
    );
}

fn layers(fixture: &Fixture) -> [Layer; 2] {
    let tools = deb(&[
        (Directory, "./", ""),
        (Directory, "./bin/", ""),
        (Regular, "./bin/dash", "shell"),
        (Regular, "./usr/share/doc/dash/README", "skipped"),
    ]);
    let data = deb(&[(Regular, "./usr/lib/a", "base"), (Regular, "./usr/lib/b", "base")]);
    let extra = deb(&[(Regular, "./usr/lib/b", "extra")]);
    [
        Layer::new("base", [fixture.serve("tools.deb", &tools), fixture.serve("data.deb", &data)]),
        Layer::new("extra", [fixture.serve("extra.deb", &extra)]),
    ]
}

#[test]
fn layers_are_unpacked_once_and_shared() {
    let fixture = Fixture::new();
    let [base, extra] = layers(&fixture);
    let small = fixture.engine().sysroot_folder(&Sysroot::new([base.clone()])).unwrap();
    fs::remove_dir_all(fixture.path("cache/v1/blobs")).unwrap();
    fs::remove_file(fixture.path("mirror/tools.deb")).unwrap();
    let sysroot = Sysroot::new([base, extra]).link("/lib/c", "a");
    let large = fixture.engine().sysroot_folder(&sysroot).unwrap();

    let read = |path| fs::read_to_string(large.join(path)).unwrap();
    assert_eq!([read("bin/sh"), read("lib/b"), read("usr/lib/c")], ["shell", "extra", "base"]);
    assert!(read("etc/passwd").contains("build:x:1000:") && !large.join("usr/share").exists());
    let stat = |root: &Path, path| fs::metadata(root.join(path)).unwrap();
    assert_eq!(stat(&small, "usr/lib/a").ino(), stat(&large, "usr/lib/a").ino());
    for (path, mode) in [("usr/bin/dash", 0o555), ("usr/lib/a", 0o444), ("usr/lib", 0o755)] {
        let metadata = stat(&large, path);
        assert_eq!((metadata.mode() & 0o7777, metadata.mtime()), (mode, 315_532_800));
    }
}

#[test]
fn a_damaged_sysroot_is_made_again() {
    let fixture = Fixture::new();
    let sysroot = Sysroot::new(layers(&fixture));
    let file = fixture.engine().sysroot_folder(&sysroot).unwrap().join("usr/lib/a");
    let damages: [fn(&Path); 2] =
        [|file| overwrite(file, b"edit"), |file| fs::remove_file(file).unwrap()];
    for damage in damages {
        damage(&file);
        fixture.engine().sysroot_folder(&sysroot).unwrap();
        assert_eq!(fs::read_to_string(&file).unwrap(), "base");
    }
}

#[test]
fn identity_follows_contents_and_links_alone() {
    let sysroot = |name, files: &[(&str, &[u8])]| {
        Sysroot::new([Layer::new(name, files.iter().map(|(path, bytes)| pin(path, bytes)))])
    };
    let first = sysroot("x", &[("a", b"1"), ("b", b"2")]);
    assert_eq!(first.identity(), sysroot("y", &[("c", b"2"), ("d", b"1")]).identity());
    assert_ne!(first.identity(), sysroot("x", &[("a", b"1"), ("b", b"3")]).identity());
    assert_ne!(first.identity(), first.link("usr/a", "b").identity());
}
