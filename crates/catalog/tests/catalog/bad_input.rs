//! Malformed manifests and patch headers, and files as editors save them.

use rocsmith_catalog::{Catalog, Files, Overlay};

use crate::{edit, load, patch, project_files};

const STACK: &str = "manifests/stacks/forky.toml";
const PATCH: &str = "patches/device-libs/cmake-4-policy.patch";

fn refusal(files: &Files) -> String {
    let error = Catalog::load(files).unwrap_err();
    assert_eq!(error.exit_code(), 2);
    error.to_string()
}

fn with_files(extra: impl IntoIterator<Item = (&'static str, Vec<u8>)>) -> Files {
    let mut files = project_files();
    files.extend(extra.into_iter().map(|(path, bytes)| (path.to_owned(), bytes)));
    files
}

#[test]
fn every_problem_is_reported_with_its_line() {
    let component = r#"format = 1
description = 3
versions = ["1.0", "2.0.0", "2.0.0"]
uses = ["lvm", "llvm"]
serie = 1
capabilities = { fast = "speed" }
sources = { notes = "release notes" }

[[provides]]
capabilities = ["fast", "gfx110O"]
versions = ">=2"
absent = "=2.0"
strength = "mesured"
source = "note"

[[requires]]
versions = "5.7"
from = "llvm"
capabilities = ["dot10-inst", "$targets"]
targets = ["rdna33"]
source = "notes"

[[requires]]
versions = ">=3"
from = "cmake"
strength = "measured"
source = "notes"
"#;
    let stack = r#"format = 1
description = "test"
priority = 0
suites = []
check-valid-until = false
llvm-prefix = "/usr/../.."
components.llvm.version = "21.1.9"
components.rocblass.version = "6.4.4"
layers.a = { extends = "b", packages = ["--force-yes"] }
layers.b = { extends = "a", packages = ["dash"], links = { "usr/x" = "../../etc", "/y" = "z" } }
"#;
    let files = with_files([
        ("manifests/components/test.toml", component.into()),
        ("manifests/components/syntax.toml", "format = 1\na = \nb = 1\nc = 'x\n".into()),
        ("manifests/components/empty.toml", Vec::new()),
        ("manifests/components/future.toml", "format = 2\nnew-key = 1\n".into()),
        ("manifests/stack/misplaced.toml", Vec::new()),
        ("manifests/stacks/test.toml", stack.into()),
        (
            "patches/llvm/a.patch",
            patch("Versions: =16\nPrerequisites: b\nProvides: dot10\nRemove: x"),
        ),
        (
            "patches/llvm/b.patch",
            patch("Versions: =16\nPrerequisites: a\nRequires: cmake\nstray text"),
        ),
        ("patches/llvm/c.patch", patch("Versions: =11\nNo-Longer-Requires: cmake/cmp0053-old")),
        ("patches/llvm/d.patch", "Description: Only a subject\n".into()),
        ("patches/lvm/future.patch", "Format: 2\nNew: 1\n--- a/f\n".into()),
    ]);
    insta::assert_snapshot!(refusal(&files));
}

#[test]
fn targets_are_checked_against_each_other() {
    for (old, new, expected) in [
        ("elf-machine = 0x41", "elf-machine = 0x46", "gfx1100 has the same `elf-machine`"),
        ("elf-machine = 0x41", "elf-machine = 0x141", "must be from 1 to 255"),
        ("\"Radeon 660M\"", "\"rx 6700 xt\"", "already a product of gfx1031"),
        ("borrow-from = \"gfx900\"", "borrow-from = \"gfx90c\"", "gfx90c has no `logic`"),
        ("default-wave-size = 64", "default-wave-size = 32", "not one of `wave-sizes`"),
        ("cdna1 = [\"gfx908\"]", "cdna1 = [\"gfx980\"]", "`gfx908`"),
        ("[families]", "[families", "1 problem"),
    ] {
        let mut files = project_files();
        edit(&mut files, "manifests/targets.toml", old, new);
        let text = refusal(&files);
        assert!(text.contains("manifests/targets.toml:") && text.contains(expected), "{text}");
    }
    assert!(refusal(&Files::new()).contains("targets.toml:1: the file is missing"));
}

#[test]
fn a_byte_order_mark_crlf_and_no_final_newline_read_the_same() {
    let clean = project_files();
    let saved = clean.iter().map(|(path, bytes)| {
        let text = str::from_utf8(bytes).unwrap().strip_suffix('\n').unwrap().replace('\n', "\r\n");
        (path.clone(), format!("\u{feff}{text}").into_bytes())
    });
    let mut saved: Files = saved.collect();
    for litter in ["manifests/stacks/.#forky.toml", "manifests/stacks/forky.toml~"] {
        saved.insert(litter.to_owned(), vec![0xff]);
    }
    assert!(format!("{:?}", load(&saved)) == format!("{:?}", load(&clean)));
}

#[test]
fn a_carriage_return_in_the_diff_alone_is_kept() {
    let mut files = project_files();
    edit(&mut files, PATCH, "-cmake_policy(SET CMP0053 OLD)\n", "-x\r\n");
    let catalog = load(&files);
    assert!(catalog.patch("device-libs/cmake-4-policy").unwrap().diff.contains(&b'\r'));
}

#[test]
fn other_encodings_and_oversized_files_are_named() {
    let utf16 = |path: &str, mark: &str| -> Vec<u8> {
        let text = mark.to_owned() + str::from_utf8(&project_files()[path]).unwrap();
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    for (path, bytes, expected) in [
        (STACK, utf16(STACK, "\u{feff}"), ":1: the file is UTF-16"),
        (STACK, utf16(STACK, ""), ":1: the file is UTF-16"),
        (PATCH, utf16(PATCH, "\u{feff}"), ":1: the file is UTF-16"),
        (STACK, b"format = 1\n# caf\xe9\n".to_vec(), ":2: this line is not UTF-8"),
        (PATCH, b"Format: 1\r--- a/f\r".to_vec(), ":1: its lines end in a carriage return"),
        (STACK, vec![b'#'; 5 << 20], ":1: the file is larger than the limit"),
        (STACK, format!("a = {}", "[".repeat(100_000)).into(), ":1: "),
    ] {
        let text = refusal(&with_files([(path, bytes)]));
        assert!(
            text.starts_with("1 problem") && text.contains(&format!("{path}{expected}")),
            "{text}"
        );
    }
}

#[test]
fn a_pasted_space_or_quote_is_named() {
    for (new, expected) in [("priority =\u{a0}10", "U+00A0"), ("priority = “10”", "U+201C")] {
        let mut files = project_files();
        edit(&mut files, STACK, "priority = 10", new);
        let text = refusal(&files);
        assert!(text.contains(&format!("{STACK}:3: ")) && text.contains(expected), "{text}");
    }
}

#[test]
fn too_many_patches_for_one_version_are_refused() {
    let mut files = project_files();
    files.extend((0..13).map(|n| (format!("patches/llvm/p{n}.patch"), patch("Versions: =12"))));
    assert!(refusal(&files).contains("llvm 12.0.1 has more than the limit of 12 patches"));
}

#[test]
fn a_file_with_any_line_missing_loads_or_is_refused() {
    let clean = project_files();
    for path in [STACK, PATCH, "manifests/components/gemm.toml"] {
        let lines: Vec<_> = clean[path].split_inclusive(|byte| *byte == b'\n').collect();
        for gone in 0..lines.len() {
            let mut files = clean.clone();
            files.insert(path.to_owned(), [&lines[..gone], &lines[gone + 1..]].concat().concat());
            match Catalog::load(&files) {
                Ok(catalog) => {
                    assert!(catalog.resolve(&crate::request(&catalog, "gfx1100")).is_ok())
                }
                Err(error) => {
                    assert!(error.reasons().iter().any(|r| r.starts_with(path)), "{error}")
                }
            }
        }
    }
}

#[test]
fn a_syntax_error_in_any_file_of_an_overlay_is_one_problem() {
    let clean = project_files();
    let is_read = |path: &&String| path.ends_with(".toml") && !path.starts_with("manifests/locks/");
    for path in clean.keys().filter(is_read) {
        let broken = Files::from([(path.clone(), b"format = 1\nversions = [\"1.0.0\n".to_vec())]);
        let error = Catalog::load_with(&clean, &[Overlay::new("own", broken)]).unwrap_err();
        assert_eq!(error.reasons().len(), 1, "{error}");
        assert!(error.reasons()[0].starts_with(&format!("own/{path}:2: ")), "{error}");
    }

    let depends = "format = 2\nversion = '1.0.0'\ndepends = ['broken']\n";
    let files = with_files([
        ("recipes/broken.toml", "format = 2\nversion = '1.0.0\n".into()),
        ("recipes/other.toml", depends.into()),
        ("patches/broken/a.patch", patch("Versions: =1.0.0")),
    ]);
    assert!(refusal(&files).starts_with("1 problem"), "{}", refusal(&files));
}

#[test]
fn one_missing_quote_or_bracket_is_one_problem() {
    let clean = project_files();
    for path in ["manifests/components/llvm.toml", STACK] {
        let text = &clean[path];
        // Only this file is parsed, which is all that a syntax error can concern.
        for gone in (0..text.len()).filter(|at| b"\"[]{}=".contains(&text[*at])) {
            let slip = [&text[..gone], &text[gone + 1..]].concat();
            if toml::de::DeTable::parse(str::from_utf8(&slip).unwrap()).is_ok() {
                continue;
            }
            let error = Catalog::load(&Files::from([(path.to_owned(), slip)])).unwrap_err();
            let own = error.reasons().iter().filter(|reason| reason.starts_with(path));
            assert_eq!(own.count(), 1, "without byte {gone}: {error}");
        }
    }
}
