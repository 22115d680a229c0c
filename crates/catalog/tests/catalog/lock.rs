//! Writing, reading and using locks.

use rocsmith_catalog::{Files, Host, Lock, LockedFile, LockedPackage, Stack};
use rocsmith_diagnostic::Result;

use crate::{edit, load, project_files};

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

/// A resolver by which everything needs `libc6`.
fn apt(version: &str) -> impl FnMut(&[String]) -> Result<Vec<LockedPackage>> {
    move |names| {
        let names = names.iter().map(String::as_str).chain(["libc6"]);
        names
            .map(|name| {
                LockedPackage::new(
                    name,
                    version,
                    file(&format!("{name}_{version}.deb").replace(':', "")),
                )
            })
            .collect()
    }
}

fn locked(stack: &Stack) -> Lock {
    let mut lock = Lock::default();
    lock.update_host(stack, host("x86_64"), apt("1:21.1.8-13")).unwrap();
    let offered =
        ["r.orig-tensile.tar.gz", "r.orig.tar.gz.asc", "r.orig.tar.gz", "r.debian.tar.xz"];
    lock.update_sources(stack, |_| Ok(("6.4.4-4".to_owned(), offered.map(file).into()))).unwrap();
    lock
}

#[test]
fn a_lock_reads_back_and_keeps_other_hosts() {
    let mut files = files();
    let stack = stack(&files);
    let mut lock = locked(&stack);
    let before = lock.to_string();
    insta::assert_snapshot!(before);
    lock.update_host(&stack, host("arm64"), apt("1:21.1.8-14")).unwrap();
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
    let mut revisions = ["21.1.8-1", "21.1.8-2"].into_iter();
    for (result, expected) in [
        (lock.update_host(&stack, host("amd64"), apt("1:22.1.0-1")), "has moved to llvm 22.1.0"),
        (lock.update_host(&stack, host("amd64"), |_| Ok(Vec::new())), "no package `clang`"),
        (
            lock.update_host(&stack, host("amd64"), |n| apt(revisions.next().unwrap())(n)),
            "needs both",
        ),
        (
            lock.update_sources(&stack, |_| Ok(("7.0.2-1".into(), Vec::new()))),
            "has moved to rocblas",
        ),
        (lock.update_sources(&stack, |_| Ok(("6.4.4-5".into(), Vec::new()))), "no `orig` tarball"),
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
fn a_malformed_lock_reports_every_problem() {
    let mut files = files();
    let stack = stack(&files);
    files.insert(LOCK.to_owned(), locked(&stack).to_string().into());
    for (old, new) in [
        ("pool/r.orig", "../r.orig"),
        ("size = 7", "size = -7"),
        ("sha256 = \"ab", "sha256 = \""),
        ("name = \"dash\"", "name = \"clang\""),
        ("hosts.amd64.base", "hosts.x86_64.base"),
        ("extends", "extend"),
    ] {
        edit(&mut files, LOCK, old, new);
    }
    insta::assert_snapshot!(Lock::load(&files, &stack).unwrap_err());
    edit(&mut files, LOCK, "format = 1", "format = 3");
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
