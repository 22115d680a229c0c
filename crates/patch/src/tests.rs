//! Patches that apply, and each way in which one does not.

use rocsmith_diagnostic::Result;
use rocsmith_engine::{Config, Engine, Entry, Tree};

use crate::{PatchFile, PatchStatus, RefreshStatus, Refreshed, SourceFiles};

const HEADER: &str = "Description: Say it in capitals\n Two lines of it.\nForwarded: no\n---\n";
const EDIT: &str = "--- a/src/f\n+++ b/src/f\n@@ -1,3 +1,3 @@\n one\n-two\n+TWO\n three\n";
const APPEND: &str = "--- a/src/f\n+++ b/src/f\n@@ -3 +3,2 @@\n three\n+four\n";
const CREATE: &str = "--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+fresh\n";
const DELETE: &str = "--- a/old\n+++ /dev/null\n@@ -1 +0,0 @@\n-spent\n";
const TEXT: &str = "one\ntwo\nthree\n";

/// Paths and their texts.
type Files<'a> = &'a [(&'a str, &'a str)];

/// Asserts a failure whose message has every one of `parts`.
#[track_caller]
fn fails<T>(result: Result<T>, parts: &[&str]) {
    let message = result.err().expect("this should have failed").to_string();
    for part in parts {
        assert!(message.contains(part), "no `{part}` in:\n{message}");
    }
}

/// Applies `patch` to `before`, and lists the result as `path=text`, with `*` for a program.
fn apply(before: Files, patch: impl AsRef<[u8]>) -> Result<Vec<String>> {
    let cache = tempfile::tempdir().unwrap();
    let engine = Engine::open(Config::new(cache.path()))?;
    let mut source = Tree::new();
    for (path, text) in before {
        source.insert_bytes(engine.store(), *path, text.as_bytes())?;
    }
    let after = crate::apply(engine.store(), &source, &[PatchFile::new("p", patch.as_ref())])?;
    let show = |(path, entry): (&str, &Entry)| {
        let star = if matches!(entry, Entry::File { executable: true, .. }) { "*" } else { "" };
        let text = after.read(engine.store(), path).unwrap();
        format!("{path}{star}={}", String::from_utf8(text).unwrap())
    };
    Ok(after.iter().map(show).collect())
}

#[test]
fn a_patch_applies_however_it_was_saved() {
    let clean = format!("{HEADER}{CREATE}{DELETE}{EDIT}");
    for patch in [
        clean.clone(),
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{CREATE}{DELETE}{EDIT}"),
        clean.trim_end().to_owned(),
        format!("{clean}-- \n2.47.0\n\n"),
        clean.replace("--- a/src/f", "Index: x/src/f\n=====\n--- x.orig/src/f.orig\t2024-01-01"),
        clean.replace("--- /dev/null", "--- a/new").replace("+++ /dev/null", "+++ b/old"),
    ] {
        let after = apply(&[("src/f", &format!("moved\n{TEXT}")), ("old", "spent\n")], &patch);
        assert_eq!(after.unwrap(), ["new=fresh\n", "src/f=moved\none\nTWO\nthree\n"], "{patch}");
    }
}

#[test]
fn a_files_own_line_endings_are_kept() {
    let patch = "--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n a\r\n-b\r\n+c\r\n";
    assert_eq!(apply(&[("f", "a\r\nb\r\n")], patch).unwrap(), ["f=a\r\nc\r\n"]);
    let patch = "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n\\ No newline at end of file\n";
    assert_eq!(apply(&[("f", "a\n")], patch).unwrap(), ["f=b"]);
}

#[test]
fn git_headers_rename_create_and_change_modes() {
    let patch = format!(
        "diff --git a/d/x b/d/y\nsimilarity index 100%\nrename from d/x\nrename to d/y\n\
         diff --git a/d/empty b/d/empty\nnew file mode 100644\n\
         diff --git a/d/run b/d/run\nold mode 100644\nnew mode 100755\n\
         diff --git a/src/f b/src/g\nrename from src/f\nrename to src/g\n{}",
        EDIT.replace("b/src/f", "b/src/g")
    );
    let after = apply(&[("d/x", "x"), ("d/run", "r"), ("src/f", TEXT)], patch).unwrap();
    assert_eq!(after, ["d/empty=", "d/run*=r", "d/y=x", "src/g=one\nTWO\nthree\n"]);
}

#[test]
fn stale_applied_and_gone_are_told_apart() {
    let second = format!("{EDIT}@@ -7,3 +7,3 @@\n a\n-b\n+c\n d\n");
    let cases: [(Files, &str, &[&str]); 10] = [
        (&[("src/f", "one\ntwo\nthree!\n")], EDIT, &["p is stale", "src/f: hunk 1, at line 1"]),
        (&[("src/f", "one \ntwo\nthree\n")], EDIT, &["is stale"]),
        (&[("src/f", TEXT)], &second, &["is stale", "hunk 2, at line 7"]),
        (&[("new", "other\n")], CREATE, &["is stale", "exists already"]),
        (&[("old", "spent\nmore\n")], DELETE, &["is stale", "other lines"]),
        (&[("src/f", "one\nTWO\nthree\n")], EDIT, &["is already applied"]),
        (&[("src/f", "one\ntwo\nthree\nfour\n")], APPEND, &["is already applied"]),
        (&[("new", "fresh\n")], CREATE, &["is already applied"]),
        (&[], DELETE, &["is already applied"]),
        (&[], EDIT, &["a file that is gone", "src/f: no such file"]),
    ];
    for (before, patch, message) in cases {
        fails(apply(before, patch), message);
    }
    assert_eq!(apply(&[("src/f", TEXT)], APPEND).unwrap(), ["src/f=one\ntwo\nthree\nfour\n"]);
}

#[test]
fn a_patch_that_cannot_be_read_names_the_cause() {
    let utf16 = format!("\u{feff}{EDIT}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases: [(Vec<u8>, &str); 8] = [
        (utf16, "UTF-16"),
        (HEADER.into(), "no unified diff"),
        (EDIT.replace(" three\n", "").into(), "line"),
        (EDIT.replace("src/f", "../f").into(), "leaves its folder"),
        (CREATE.replace("b/new", "/etc/new").into(), "-p1"),
        (CREATE.replace("b/new", "new").into(), "-p1"),
        ("diff --git a/x b/x\nGIT binary patch\n".into(), "binary"),
        (vec![b'x'; 17 << 20], "larger than the limit"),
    ];
    for (patch, why) in cases {
        let result = apply(&[("src/f", TEXT)], patch);
        assert_eq!(result.as_ref().map_err(|error| error.exit_code()), Err(2), "{why}");
        fails(result, &["cannot read the patch p", why]);
    }
}

/// A folder whose `src/f` has these bytes.
fn source(bytes: impl AsRef<[u8]>) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("src")).unwrap();
    std::fs::write(folder.path().join("src/f"), bytes).unwrap();
    folder
}

#[test]
fn a_source_and_its_patch_need_not_be_utf8() {
    let patch = PatchFile::new("p", b"--- a/src/f\n+++ b/src/f\n@@ -1 +1 @@\n-caf\xe9\n+tea\n");
    for (text, status) in [(b"caf\xe9\n", PatchStatus::Applies), (b"caf\xe8\n", PatchStatus::Stale)]
    {
        let reports = SourceFiles::Folder(source(text).path()).check(std::slice::from_ref(&patch));
        assert_eq!(reports.unwrap()[0].status, status);
    }
}

#[test]
fn a_failure_names_the_earlier_patch_that_may_have_caused_it() {
    let patches = [PatchFile::new("first", EDIT), PatchFile::new("second", APPEND)];
    let reports = SourceFiles::Folder(source("other\n").path()).check(&patches).unwrap();
    assert_eq!(reports[1].after, ["first"]);
}

/// Rebases [`EDIT`], with its header, from [`TEXT`] onto `new`. `edited` resolves any conflict.
fn refresh(new: &str, edited: Option<&str>) -> Refreshed {
    let base = source(TEXT);
    let new = source(new);
    let patches = [PatchFile::new("p", format!("{HEADER}{EDIT}"))];
    let base = Some(SourceFiles::Folder(base.path()));
    SourceFiles::Folder(new.path())
        .refresh(base, &patches, |_| edited.map(Into::into))
        .unwrap()
        .remove(0)
}

#[test]
fn a_refresh_says_what_became_of_a_patch() {
    for (new, status) in [
        (TEXT, RefreshStatus::Unchanged),
        ("zero\none\ntwo\nthree\n", RefreshStatus::Moved),
        ("one\nTWO\nthree\n", RefreshStatus::Upstream),
        ("one\n2\nthree\n", RefreshStatus::Conflict),
    ] {
        assert_eq!(refresh(new, None).status, status, "{new}");
    }
}

#[test]
fn with_no_base_a_patch_whose_outer_context_has_changed_is_refitted_for_review() {
    let diff = "--- a/src/f\n+++ b/src/f\n@@ -1,6 +1,7 @@\n a\n b\n c\n+new\n d\n e\n f\n";
    let refresh = |text: &str| {
        let folder = source(text);
        let patches = [PatchFile::new("p", diff)];
        SourceFiles::Folder(folder.path()).refresh(None, &patches, |_| None).unwrap().remove(0)
    };
    let new = "top\nA\nb\nc\nd\ne\nF\n";
    let refreshed = refresh(new);
    assert_eq!((refreshed.status, refreshed.findings[0].fuzz), (RefreshStatus::Merged, Some(1)));
    let patched = new.replace("c\n", "c\nnew\n");
    assert_eq!(apply(&[("src/f", new)], refreshed.bytes).unwrap(), [format!("src/f={patched}")]);
    // A change next to the new line needs a merge, and a line that is there is not added again.
    for text in ["a\nb\nC\nd\ne\nf\n", &format!("{patched}{new}")] {
        assert_eq!(refresh(text).status, RefreshStatus::Conflict, "{text}");
    }
}

#[test]
fn a_resolved_conflict_becomes_the_patch_and_its_header_stays() {
    let new = "one\n2\nthree\n";
    let refreshed = refresh(new, Some("one\nII\nthree\n"));
    assert_eq!(refreshed.status, RefreshStatus::Merged);
    assert!(refreshed.bytes.starts_with(HEADER.as_bytes()));
    assert_eq!(apply(&[("src/f", new)], refreshed.bytes).unwrap(), ["src/f=one\nII\nthree\n"]);
}

#[test]
fn the_subject_is_from_either_kind_of_header() {
    for (header, subject) in [
        (HEADER, "Say it in capitals"),
        ("From: A\nSubject: [PATCH 1/2] Say it\n in capitals\n\nWhy.\n---\n", "Say it in capitals"),
        ("", ""),
    ] {
        assert_eq!(PatchFile::new("p", format!("{header}{EDIT}")).subject().unwrap(), subject);
    }
}
