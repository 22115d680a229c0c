//! Malformed manifests and patch headers, and files as editors save them.

use super::{
    GEMM, LLVM, STACK, TARGETS, assert_refused, edit, files_of, load, patch, project_files,
    request, small_files,
};
use crate::{Catalog, Files, Overlay};

const PATCH: &str = "patches/llvm/a.patch";

fn with_file(path: &str, bytes: impl Into<Vec<u8>>) -> Files {
    let mut files = small_files();
    files.insert(path.to_owned(), bytes.into());
    files
}

/// Each case replaces some text in the file `path`, and gives the line and message of the refusal.
#[track_caller]
fn check(path: &str, cases: &[(&str, &str, &str)]) {
    for (old, new, expected) in cases {
        let mut files = with_file(PATCH, patch("Versions: =1"));
        edit(&mut files, path, old, new);
        assert_refused(Catalog::load(&files), &format!("{path}:{expected}"));
    }
}

#[test]
fn the_format_must_be_given_and_known() {
    check(
        LLVM,
        &[
            ("format = 1", "", "1: `format` is missing; begin the file with `format = 1`"),
            ("format = 1", "format = 0", "1: there is no format 0"),
            ("format = 1", "format = '1'", "1: invalid type: string"),
            ("format = 1", "new = 1\nformat = 2", "2: format 2 is newer than this rocsmith"),
        ],
    );
    check(
        PATCH,
        &[
            ("Format: 1\n", "", "1: `Format` is missing"),
            ("Format: 1", "stray text\nFormat: 2", "2: format 2 is newer than this rocsmith"),
        ],
    );
}

#[test]
fn a_newer_format_is_reported_before_a_problem_in_another_file() {
    for (path, text) in
        [(STACK, "format = 2"), ("recipes/new.toml", "format = 3"), (PATCH, "Format: 2")]
    {
        let mut files = with_file(path, text);
        edit(&mut files, TARGETS, "vgprs", "registers");
        assert_refused(Catalog::load(&files), &format!("{path}:1: format"));
    }
}

#[test]
fn an_unknown_key_is_refused_with_the_nearest_known_one() {
    check(
        STACK,
        &[
            ("priority", "priorty", "3: unknown key `priorty`; did you mean `priority`?"),
            (
                "llvm.version",
                "llvm.source.pakage",
                "6: unknown key `pakage`; did you mean `package`?",
            ),
        ],
    );
    check(
        LLVM,
        &[
            ("[[provides]]", "[[Provides]]", "7: unknown key `Provides`; did you mean `provides`?"),
            ("absent = '<3'", "absnt = '<3'", "21: unknown key `absnt`; did you mean `absent`?"),
        ],
    );
    check(
        TARGETS,
        &[("name = 'Two'", "zzz = 'Two'", "25: unknown key `zzz`; expected `compute-units`")],
    );
}

#[test]
fn a_value_of_the_wrong_kind_is_refused() {
    check(
        LLVM,
        &[
            ("'A compiler'", "3", "2: invalid type: integer `3`, expected a string"),
            ("series = 1", "series = 4", "4: the number must be from 1 to 3, not 4"),
            ("'documented'", "'MEASURED'", "11: unknown variant `MEASURED`, expected one of"),
            ("strength = 'documented'", "", "7: missing field `strength`"),
            ("['fast']", "[]", "8: the list is empty"),
        ],
    );
    check(
        STACK,
        &[("llvm.version = '2.0.0'", "llvm = 2", "6: invalid type: integer `2`, expected a table")],
    );
}

#[test]
fn a_components_versions_and_ranges_are_checked() {
    check(
        LLVM,
        &[
            ("'2.0.0'", "\n'2.0'", "4: `2.0` is not a version of three numbers"),
            ("'2.0.0'", "'1.0.0'", "3: 1.0.0 is listed twice"),
            ("description", "#", "1: `description` is missing"),
            ("versions = [", "#", "1: `versions` is missing"),
            ("'=3'", "'3.0'", "20: the range `3.0` needs `=`, `<`"),
            ("'<2'", "'<3'", "8: llvm 2.0.0 is said both to have and to lack `fast`"),
            ("versions = '<4'", "", "13: `versions` or `absent` is missing"),
        ],
    );
}

#[test]
fn a_components_names_are_checked_against_the_other_files() {
    check(
        LLVM,
        &[
            ("['gfx1']", "['fas']", "14: unknown llvm capability `fas`; did you mean `fast`?"),
            ("source = 's'", "source = 't'", "12: unknown source `t`"),
            ("{ fast", "{ gfx1 = '', fast", "5: `gfx1` is built in"),
            ("series = 1", "replaces = 'llvm'", "4: a component cannot replace itself"),
        ],
    );
    check(GEMM, &[("['llvm']", "['lvm']", "4: unknown component `lvm`; did you mean `llvm`?")]);
}

#[test]
fn requirements_are_checked() {
    check(
        GEMM,
        &[
            ("uses = ['llvm']", "", "7: `llvm` is in neither `uses` nor `optional`"),
            ("$target", "$targets", "8: unknown placeholder `$targets`; did you mean `$target`?"),
            ("capabilities", "#", "6: `capabilities`, `works-with` or `fails-with` is missing"),
            ("from =", "versions = '>=3'\nfrom =", "7: no listed version is in the range `>=3`"),
            ("from =", "targets = ['al']\nfrom =", "7: unknown processor or family `al`"),
        ],
    );
}

#[test]
fn stacks_are_checked() {
    check(
        STACK,
        &[
            ("priority = 1", "priority = 0", "3: the number must be from 1 to 4294967295"),
            ("'/usr'", "'/usr/../..'", "5: `usr/../..` is not a relative path"),
            ("'/usr'", "'usr'", "5: `usr` must start with `/`"),
            ("'2.0.0'", "'2.0.1'", "6: 2.0.1 is not listed in manifests/components/llvm.toml"),
            ("components.gemm", "components.gem", "7: unknown component `gem`"),
            ("suites", "check-valid-until = false\nsuites", "4: say in `check-valid-until-reason`"),
            ("layers", "components.gemm.loads = ['json']\nlayers", "8: unknown format `json`"),
        ],
    );
}

#[test]
fn layers_are_checked() {
    let math = "layers.math.packages = ['dash']";
    let with = |keys: &str| format!("layers.math = {{ packages = ['dash'], {keys} }}");
    check(
        STACK,
        &[
            ("'dash'", "'--force-yes'", "8: `--force-yes` is not a name"),
            ("layers.math", "layers.Math", "8: `Math` is not a name"),
            (math, &with("extends = 'math'"), "8: `extends` leads into a cycle"),
            (math, &with("extends = 'base'"), "8: unknown layer `base`"),
            (math, &with("links.'/y' = 'z'"), "8: `/y` is not a relative path"),
            (
                math,
                &with("links.'usr/x' = '../../etc'"),
                "8: the link to `../../etc` leaves the sysroot",
            ),
        ],
    );
}

#[test]
fn targets_are_checked_against_each_other() {
    let second = "elf-machine = 2";
    check(
        TARGETS,
        &[
            (second, "elf-machine = 1", "22: gfx1 has the same `elf-machine`"),
            (second, "elf-machine = 0x141", "24: the number must be from 1 to 255"),
            (second, "", "22: `elf-machine` is missing"),
            (
                second,
                "elf-machine = 2\nproducts = ['AMD one']",
                "22: `AMD one` is already a product of gfx1",
            ),
            (second, "elf-machine = 2\nborrow-from = 'gfx1'", "22: gfx1 has no `logic` to borrow"),
            (second, "elf-machine = 2\nmembers = ['gfx1']", "22: a generic target has no `device`"),
            ("default-wave-size = 64", "default-wave-size = 32", "7: the default is not one of"),
            ("[64]", "[16]", "6: a wave size is 32 or 64"),
            ("'gfx2']", "'gfx3']", "3: unknown processor `gfx3`"),
            ("families.all", "families.gfx1", "3: `gfx1` is already a processor"),
        ],
    );
    assert_refused(Catalog::load(&Files::new()), "targets.toml:1: the file is missing");
}

#[test]
fn patch_headers_are_checked() {
    for (fields, expected) in [
        ("Versions: =9", "6: no listed version of llvm is in this range"),
        ("", "1: `Versions` is missing"),
        ("Versions: =1\nRemove: x", "7: unknown field `Remove`; did you mean `Removes`?"),
        ("Versions: =1\nVersions: =2", "7: `Versions` is given twice"),
        ("Versions: =1\nstray text", "7: expected `Field: value`"),
        ("Versions: =1\nProvides: fas", "7: unknown llvm capability `fas`"),
        ("Versions: =1\nRequires: gemm", "7: write `gemm` as `COMPONENT/CAPABILITY`"),
        ("Versions: =1\nPrerequisites: a", "7: these prerequisites lead into a cycle"),
        ("Versions: =1\nPrerequisites: b", "7: unknown llvm patch `b`"),
        (
            "Versions: =1\nNo-Longer-Requires: llvm/fast",
            "7: no version of llvm requires `llvm/fast`",
        ),
        ("Versions: =1\nCommit: abc", "7: `Commit` needs `Repository`"),
        ("Versions: =1\nCommit: abc\nRepository: /r", "7: `abc` is not a full hash"),
        ("Versions: =1\nRepository: https://me@example.org", "7: `Repository` is published"),
    ] {
        assert_refused(
            Catalog::load(&with_file(PATCH, patch(fields))),
            &format!("{PATCH}:{expected}"),
        );
    }
    check(
        PATCH,
        &[
            (" For a test.\n", "", "2: give the reason for the patch"),
            ("--- a/f", "---", "11: there is no diff after the header"),
        ],
    );
}

#[test]
fn a_file_in_the_wrong_place_is_refused() {
    for (path, expected) in [
        (
            "manifests/stack/a.toml",
            "a manifest is `targets.toml`, `devices.toml` or `distros.toml`, or is in",
        ),
        ("manifests/stacks/Big.toml", "`Big` is not a name"),
        ("manifests/components/rocm.toml", "the name `rocm` stands for"),
        ("patches/a.patch", "a patch belongs in `patches/COMPONENT/`"),
        ("patches/lvm/a.patch", "unknown component `lvm`"),
    ] {
        assert_refused(Catalog::load(&with_file(path, "")), &format!("{path}:1: {expected}"));
    }
}

#[test]
fn a_byte_order_mark_crlf_and_utf16_read_as_the_clean_file() {
    let clean = project_files();
    let expected = format!("{:?}", load(&clean));
    let encodings: [fn(String) -> Vec<u8>; 3] = [
        String::into_bytes,
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for encode in encodings {
        let mut saved = Files::new();
        for (path, bytes) in clean.iter().filter(|(path, _)| !path.contains("/locks/")) {
            let text = str::from_utf8(bytes).unwrap().strip_suffix('\n').unwrap();
            saved.insert(path.clone(), encode(format!("\u{feff}{}", text.replace('\n', "\r\n"))));
        }
        for litter in ["manifests/stacks/.#forky.toml", "manifests/stacks/forky.toml~"] {
            saved.insert(litter.to_owned(), vec![0xff]);
        }
        assert!(format!("{:?}", load(&saved)) == expected);
    }
}

#[test]
fn a_diff_keeps_its_carriage_returns_and_bytes_that_are_not_text() {
    let catalog =
        load(&with_file(PATCH, [patch("Versions: =1"), b"+caf\xe9\r\n".to_vec()].concat()));
    assert!(catalog.patch("llvm/a").unwrap().diff.ends_with(b"+b\n+caf\xe9\r\n"));
}

#[test]
fn other_encodings_and_oversized_files_are_named() {
    for (path, bytes, expected) in [
        (STACK, b"f\0o\0r\0".to_vec(), ":1: it is not UTF-8 text"),
        (STACK, b"format = 1\n# caf\xe9\n".to_vec(), ":2: it is not UTF-8 text"),
        (PATCH, b"Format: 1\nAuthor: Ren\xe9\n".to_vec(), ":2: it is not UTF-8 text"),
        (PATCH, b"Format: 1\r--- a/f\r".to_vec(), ":1: its lines end in a carriage return"),
        (STACK, vec![b'#'; 5 << 20], ":1: the file is larger than the limit of 4 MiB"),
        (STACK, format!("a = {}", "[".repeat(100_000)).into(), ":1: "),
    ] {
        assert_refused(Catalog::load(&with_file(path, bytes)), &format!("{path}{expected}"));
    }
}

#[test]
fn a_pasted_space_or_quote_is_named() {
    for (new, expected) in [("priority =\u{a0}1", "U+00A0"), ("priority = “1”", "U+201C")] {
        let mut files = small_files();
        edit(&mut files, STACK, "priority = 1", new);
        assert_refused(Catalog::load(&files), &format!("{STACK}:3: "));
        assert_refused(Catalog::load(&files), expected);
    }
}

#[test]
fn too_many_patches_for_one_version_are_refused() {
    let mut files = small_files();
    files.extend(
        (0..12).map(|index| (format!("patches/llvm/p{index}.patch"), patch("Versions: =1"))),
    );
    load(&files);
    files.insert(PATCH.to_owned(), patch("Versions: =1"));
    assert_refused(Catalog::load(&files), "llvm 1.0.0 has more than the limit of 12 patches");
}

#[test]
fn a_file_with_any_line_missing_loads_or_is_refused() {
    let clean = with_file(PATCH, patch("Versions: =1"));
    for path in [STACK, PATCH, GEMM] {
        let lines: Vec<_> = clean[path].split_inclusive(|byte| *byte == b'\n').collect();
        for gone in 0..lines.len() {
            let mut files = clean.clone();
            files.insert(path.to_owned(), [&lines[..gone], &lines[gone + 1..]].concat().concat());
            match Catalog::load(&files) {
                Ok(catalog) => assert!(catalog.resolve(&request(&catalog, "gfx1")).is_ok()),
                refused => assert_refused(refused, path),
            }
        }
    }
}

#[test]
fn a_syntax_error_in_an_overlay_names_the_overlays_file() {
    let probes =
        ["manifests/probes/compilers.toml", "manifests/probes/tests.toml", crate::Probes::RESULTS];
    for path in [TARGETS, LLVM, STACK, "recipes/a.toml"].into_iter().chain(probes) {
        let broken = files_of(&[(path, "format = 1\nversions = [\"1.0.0\n")]);
        let result = Catalog::load_with(&small_files(), &[Overlay::new("own", broken)]);
        assert_refused(result, &format!("own/{path}:2: "));
    }
}

#[test]
fn the_probes_files_are_checked() {
    let suite = "suites.one.packages = ['dash']\n[[compilers]]\nname = 'cc'\ncomponent = 'llvm'\nbin = '/bin'";
    let test = "file = 'a.c', text = '', run = ['cc a.c']";
    let result = "[[compilers]]\nname = 'cc'\ncomponent = 'llvm'\nversion = '1.0.0'";
    let tests = |control: &str, first: &str| {
        format!("[components.llvm]\ncontrol = {{ {test}{control} }}\ntests = [{{ {test}{first} }}]")
    };
    for (name, text, expected) in [
        (
            "compilers",
            format!("{suite}\nsuite = 'one'\npackages = ['ld']"),
            "3: `name` must be one of",
        ),
        (
            "compilers",
            format!("{suite}\nsuite = 'two'\npackages = ['cc']"),
            "7: unknown suite `two`",
        ),
        ("tests", tests("", ""), "4: `capabilities`, `values`, `code-objects` or `each-target`"),
        ("tests", tests("", ", capabilities = ['a', 'a']"), "4: `a` has another test"),
        (
            "tests",
            tests(", each-target = true", ", each-target = true"),
            "3: only a table in `tests`",
        ),
        ("results", format!("{result}\nhas = ['a']\nlacks = ['a']"), "7: `a` is listed twice"),
    ] {
        let path = format!("manifests/probes/{name}.toml");
        let files = with_file(&path, format!("format = 1\n{text}"));
        assert_refused(Catalog::load(&files), &format!("{path}:{expected}"));
    }
}

#[test]
fn a_distro_ships_a_release_that_is_listed() {
    let mut files = project_files();
    let text = "format = 1\n[[distros]]\nname = 'A'\nrocm = '9.9'\ncompiler = 'llvm'\n\
                compiler-version = '22'\nsource = 's'";
    files.insert("manifests/distros.toml".into(), text.into());
    assert_refused(Catalog::load(&files), "distros.toml:4: unknown release `9.9`");
}
