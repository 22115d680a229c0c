//! Writing, reading and using locks.

use crate::{Files, Host, IndexDates, Lock, LockedFile, LockedPackage, Stack, Unresolved};
use rocsmith_diagnostic::Result;

use super::{assert_refused, edit, load, project_files};

const STACK: &str = "manifests/stacks/small.toml";
const LOCK: &str = "manifests/locks/small.toml";

fn files() -> Files {
    let stack = r#"format = 1
description = "test"
priority = 99
suites = ["one"]
llvm-prefix = "/usr/lib/llvm-21"
components.llvm = { version = "21.1.8", package = "clang" }
components.rocblas = { version = "6.4.4", source = { package = "rocblas", tarballs = ["orig"] } }
layers.base.packages = ["dash", "clang"]
layers."c++" = { extends = "base", packages = ["g++"], links = { "lib/{multiarch}/a" = "../b" } }
"#;
    let mut files = project_files();
    files.insert(STACK.to_owned(), stack.into());
    files
}

fn stack(files: &Files) -> Stack {
    load(files).stack(Some("small")).unwrap().clone()
}

fn host(name: &str) -> Host {
    Host::parse(name).unwrap()
}

fn file(name: &str) -> LockedFile {
    LockedFile::new(&format!("pool/{name}"), 7, &"ab".repeat(32)).unwrap()
}

/// An index of that day of January 2026.
fn dates(day: u32) -> IndexDates {
    [("one".to_owned(), format!("2026-01-{day:02}T08:00:00Z").parse().unwrap())].into()
}

/// A resolver by which everything needs `libc6`, and all packages have one version.
fn resolver(version: &str) -> impl Fn(&Unresolved<'_>) -> Result<Vec<LockedPackage>> {
    move |layer| {
        let libc = layer.below.is_empty().then_some("libc6");
        let names = layer.requested.iter().map(String::as_str).chain(libc);
        let deb = |name| file(&format!("{name}_{version}.deb").replace(':', ""));
        names.map(|name| LockedPackage::new(name, version, deb(name))).collect()
    }
}

fn locked(stack: &Stack) -> Lock {
    let mut lock = Lock::default();
    lock.update_layers(stack, host("x86_64"), &[], &dates(1), resolver("1:21.1.8-13")).unwrap();
    let offered =
        ["r.orig-tensile.tar.gz", "r.orig.tar.gz.asc", "r.orig.tar.gz", "r.debian.tar.xz"];
    lock.update_source(stack, "rocblas", "6.4.4-4", &offered.map(file), dates(1)).unwrap();
    lock
}

#[test]
fn one_layer_is_refreshed_with_only_what_must_follow_it() {
    let stack = stack(&files());
    let refresh = |mut lock: Lock, layer: &str, version: &str| {
        let named = [layer.to_owned()];
        let layers =
            lock.update_layers(&stack, host("amd64"), &named, &dates(2), resolver(version));
        (layers.unwrap().join(" "), lock)
    };
    let (layers, lock) = refresh(locked(&stack), "c++", "1:21.1.8-14");
    assert_eq!(layers, "c++");
    for (layer, day) in [("base", 1), ("c++", 2)] {
        let package = &lock.packages(&stack, host("amd64"), layer).unwrap()[0];
        assert_eq!(package.file.index_dates, [dates(day)["one"]]);
    }
    assert_eq!(refresh(locked(&stack), "base", "1:21.1.8-13").0, "base");
    assert_eq!(refresh(locked(&stack), "base", "1:21.1.8-14").0, "base c++");
    assert_eq!(refresh(Lock::default(), "c++", "1:21.1.8-13").0, "base c++");
    assert_eq!(refresh(Lock::default(), "base", "1:21.1.8-13").0, "base");
}

#[test]
fn a_lock_reads_back_and_keeps_other_hosts() {
    let mut files = files();
    let stack = stack(&files);
    let mut lock = locked(&stack);
    let before = lock.to_string();
    insta::assert_snapshot!(before);
    lock.update_layers(&stack, host("arm64"), &[], &dates(2), resolver("1:21.1.8-14")).unwrap();
    assert!(lock.to_string().starts_with(&before));
    for text in [lock.to_string(), format!("\u{feff}{lock}").replace('\n', "\r\n")] {
        files.insert(Lock::path(&stack), text.into());
        assert_eq!(Lock::load(&files, &stack).unwrap(), lock);
    }
    assert_eq!(lock.packages(&stack, host("arm64"), "c++").unwrap().len(), 1);
    assert_eq!(lock.source(&stack, "rocblas").unwrap(), [file("r.orig.tar.gz")]);
    assert_eq!(
        stack.layers[1].links(host("arm64")),
        [("lib/aarch64-linux-gnu/a".into(), "../b".into())]
    );
}

#[test]
fn a_host_with_no_lock_is_refused() {
    let stack = stack(&files());
    insta::assert_snapshot!(locked(&stack).packages(&stack, host("riscv64"), "base").unwrap_err(), @r"
    the stack small has no lock for riscv64 hosts
      manifests/locks/small.toml covers amd64
    hint: run `rocsmith update --stack small --host riscv64` to add it
    ");
    let missing = Lock::load(&files(), &stack).unwrap();
    assert!(
        missing.packages(&stack, host("amd64"), "base").unwrap_err().reasons()[0]
            .contains("is missing")
    );
}

#[test]
fn a_lock_that_is_behind_its_stack_is_noticed() {
    let lock = locked(&stack(&files()));
    for (old, new, expected) in [
        ("\"dash\"", "\"dash\", \"sed\"", "now asks for `sed`"),
        ("\"dash\", ", "", "no longer asks for `dash`"),
        ("\"one\"", "\"two\"", "the suites were one"),
        ("extends = \"base\", ", "", "`extends` has changed"),
        ("21.1.8", "22.1.2", "clang is locked at 1:21.1.8-13"),
        ("6.4.4", "7.0.2", "rocblas is locked at 6.4.4-4"),
        ("\"orig\"", "\"orig\", \"debian\"", "other source files"),
    ] {
        let mut files = files();
        edit(&mut files, STACK, old, new);
        let stack = stack(&files);
        let error = lock
            .packages(&stack, host("amd64"), "c++")
            .and(lock.source(&stack, "rocblas"))
            .unwrap_err();
        assert!(
            error.reasons()[0].contains(expected) && error.hints()[0].contains("update"),
            "{error}"
        );
    }
}

#[test]
fn a_failed_update_changes_nothing() {
    let stack = stack(&files());
    let mut lock = locked(&stack);
    let failing = |layer: &Unresolved<'_>| match layer.below[..] {
        [] => resolver("1:21.1.8-14")(layer),
        _ => Err(rocsmith_diagnostic::Error::failed("no such package")),
    };
    let layers = lock.update_layers(&stack, host("amd64"), &[], &dates(2), failing);
    for (result, expected) in [
        (layers.map(drop), "cannot lock the layer `c++`"),
        (
            lock.update_source(&stack, "rocblas", "6.0.2-1", &[], dates(2)),
            "the index has rocblas 6.0.2",
        ),
        (lock.update_source(&stack, "rocblas", "6.4.4-5", &[], dates(2)), "no `orig` tarball"),
    ] {
        let text = result.unwrap_err().to_string();
        assert!(text.contains(expected), "{text}");
    }
    assert_eq!(lock, locked(&stack));
    for path in ["../x", "/x", "a//b", "http://example.org/x", "a/%2e%2e/b", "a\\b", ""] {
        assert!(LockedFile::new(path, 1, &"0".repeat(64)).is_err(), "{path}");
    }
}

#[test]
fn a_malformed_lock_is_refused_with_its_line() {
    let mut files = files();
    let stack = stack(&files);
    files.insert(LOCK.to_owned(), locked(&stack).to_string().into());
    let many_dates =
        String::from_iter((0..16).map(|suite| format!("s{suite} = '2026-01-01T08:00:00Z', ")));
    for (old, new, expected) in [
        ("pool/r.orig", "../r.orig", "9: `../r.orig.tar.gz` is not a relative path"),
        ("size = 7", "size = -7", "9: the number must be from 0 to 1099511627776, not -7"),
        ("sha256 = \"abab", "sha256 = \"", "9: `abababab"),
        ("name = \"dash\"", "name = \"clang\"", "18: `clang` is listed twice"),
        ("name = \"dash\", ", "", "18: missing field `name`"),
        ("hosts.amd64.base", "hosts.x86_64.base", "12: Debian calls this architecture `amd64`"),
        ("extends", "extend", "25: unknown key `extend`; did you mean `extends`?"),
        ("2026-01-01", "2026-02-30", "7: `2026-02-30T08:00:00Z` is not a date"),
        ("one = ", &format!("{many_dates}one = "), "7: `dates` has more than the limit of 16"),
    ] {
        let mut files = files.clone();
        edit(&mut files, LOCK, old, new);
        assert_refused(Lock::load(&files, &stack), &format!("{LOCK}:{expected}"));
    }
    edit(&mut files, LOCK, "format = 2", "format = 3");
    let error = Lock::load(&files, &stack).unwrap_err();
    assert!(matches!(error.reasons(), [only] if only.contains("format 3 is newer")), "{error}");
    // Nothing but the commands that need the lock are stopped by it.
    load(&files);
}

#[test]
fn every_committed_lock_has_dates_and_is_written_as_it_is_read() {
    let files = project_files();
    let catalog = load(&files);
    let texts = files.iter().filter_map(|(path, bytes)| {
        Some((path.strip_prefix("manifests/locks/")?.strip_suffix(".toml")?, bytes))
    });
    for (name, bytes) in texts {
        let stack = catalog.lockable(Some(name)).unwrap();
        let text = String::from_utf8_lossy(bytes);
        assert_eq!(text.matches("\ndates = ").count(), text.matches("\n[").count(), "{name}");

        // A package carries its lock, so one in format 1 must come out as it went in.
        let undated = text.split_inclusive('\n').filter(|line| !line.starts_with("dates = "));
        let format_1 = String::from_iter(undated).replace("format = 2", "format = 1");
        for text in [&*text, &format_1] {
            let files = Files::from([(Lock::path(stack), text.into())]);
            assert!(Lock::load(&files, stack).unwrap().to_string() == text, "{name}");
        }
    }
}

#[test]
fn changes_name_each_package_that_differs() {
    let stack = stack(&files());
    let old = locked(&stack);
    let mut new = old.clone();
    new.update_layers(&stack, host("amd64"), &["c++".to_owned()], &dates(2), resolver("15-1"))
        .unwrap();
    let expected = crate::PackageChange {
        layer: Some("c++".to_owned()),
        package: "g++".to_owned(),
        from: Some("1:21.1.8-13".to_owned()),
        to: Some("15-1".to_owned()),
    };
    assert_eq!(new.changes_since(&old, host("amd64")), [expected]);
}
