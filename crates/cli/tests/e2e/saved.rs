//! Each kind of file that users write, saved as people really do.

use crate::note::{NOTE, note};
use crate::support::{ONE_KERNEL, Ran, Workspace};

/// Each way to save `text`, with the words of which a refusal must have one.
fn variants(text: &str) -> Vec<(&'static str, Vec<u8>, &'static [&'static str])> {
    let wide = |order: fn(u16) -> [u8; 2]| {
        Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(order))
    };
    vec![
        ("CRLF", text.replace('\n', "\r\n").into(), &[]),
        ("a BOM", format!("\u{feff}{text}").into(), &[]),
        ("both", format!("\u{feff}{}", text.replace('\n', "\r\n")).into(), &[]),
        ("UTF-16", wide(u16::to_le_bytes), &["UTF-16"]),
        ("UTF-16, big-endian", wide(u16::to_be_bytes), &["UTF-16"]),
        (
            "trailing spaces",
            text.replace('\n', "  \n").into(),
            &["white space", "whitespace", "spaces"],
        ),
        ("no final newline", text.trim_end().into(), &[]),
    ]
}

/// Runs `line` on each variant of the file `name`. `cases` are words in it, in other letter case.
fn survives(
    work: &Workspace,
    name: &str,
    line: &str,
    cases: &[(&str, &str)],
    result: impl Fn(&Ran) -> String,
) {
    let text = work.read(name);
    let mut wrong = Vec::new();
    let clean = result(&work.run(line).succeeds(&[]));
    let mut judge = |how: &str, bytes: &[u8], causes: &[&str]| {
        work.write(name, bytes);
        let ran = work.run(line);
        let names_it =
            causes.iter().any(|cause| ran.stderr.contains(cause) || ran.stdout.contains(cause));
        if !(ran.code == Some(0) && result(&ran) == clean
            || matches!(ran.code, Some(1 | 2)) && names_it)
        {
            wrong.push(format!("{name} with {how}: {:?}\n{}{}", ran.code, ran.stdout, ran.stderr));
        }
    };
    variants(&text).iter().for_each(|(how, bytes, causes)| judge(how, bytes, causes));
    for (word, other) in cases {
        assert!(text.contains(word), "{word}");
        judge(other, text.replacen(word, other, 1).as_bytes(), &[other]);
    }
    work.write(name, text);
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn stdout(ran: &Ran) -> String {
    ran.stdout.clone()
}

#[test]
fn a_manifest_a_recipe_and_a_matrix() {
    let work = Workspace::new();
    let manifest = "format = 1\nsources.ours = 'A backport'\n[[provides]]\ncapabilities = ['dot10-insts']\n\
                    versions = '=16'\nstrength = 'measured'\nsource = 'ours'\n";
    work.write("own/manifests/components/llvm.toml", manifest);
    let line = "check --overlay own --target gfx1030 --with llvm=16 --with device-libs=6.0";
    let cases =
        [("provides", "Provides"), ("measured", "MEASURED"), ("dot10-insts", "DOT10-insts")];
    survives(&work, "own/manifests/components/llvm.toml", line, &cases, stdout);

    note(&work, "", "echo \\\nhello >prefix/share/note");
    let cases = [("build", "Build"), ("MIT", "mit"), ("sandbox", "Sandbox")];
    survives(&work, "own/recipes/note.toml", &format!("build {NOTE}"), &cases, |_| {
        work.read("dist/note/share/note")
    });

    work.write(
        "m.toml",
        "format = 1\nstacks = ['forky']\ncomponents = ['note']\ntargets = ['gfx1100']\n",
    );
    let cases =
        [("forky", "FORKY"), ("note", "Note"), ("gfx1100", "GFX1100"), ("stacks", "Stacks")];
    survives(&work, "m.toml", "matrix run --overlay own --file m.toml", &cases, stdout);
}

#[test]
fn a_series_and_a_patch() {
    let work = Workspace::without_toolchain();
    work.write("source/a.c", "one\ntwo\nthree\n");
    work.write("series", "# Ours\nfirst.patch\nsecond.patch -p1\n");
    let patch = |from: &str, to: &str| {
        format!(
            "Description: Count\n---\n--- a/a.c\n+++ b/a.c\n@@ -1,3 +1,3 @@\n one\n-{from}\n+{to}\n three\n"
        )
    };
    work.write("first.patch", patch("two", "2"));
    work.write("second.patch", patch("2", "II"));
    let line = "patch check --source source --series series";
    survives(&work, "series", line, &[("first.patch", "First.PATCH"), ("-p1", "-P1")], stdout);
    survives(
        &work,
        "first.patch",
        line,
        &[("Description", "DESCRIPTION"), ("b/a.c", "b/A.C")],
        stdout,
    );
}

#[test]
fn a_logic_file_and_a_list_of_sizes() {
    let work = Workspace::new();
    let call = |m| {
        format!(
            "./rocblas-bench -f gemm -r f64_c --transposeA N --transposeB N -m {m} -n 16 -k 8\n"
        )
    };
    work.write("calls.log", call(16) + &call(48));
    let line = "logic retune --target gfx1100 --log calls.log --out mine --force";
    let cases = [("f64_c", "F64_C"), ("gemm", "GEMM"), ("A N", "A n")];
    survives(&work, "calls.log", line, &cases, |_| format!("{:?}", work.files("mine")));

    let name = format!("mine/{}", work.files("mine").into_keys().next().unwrap());
    let line = format!("logic show {name} --target gfx1100 --types {ONE_KERNEL} --size 16x16x8");
    survives(
        &work,
        &name,
        &line,
        &[("gfx1100", "GFX1100"), ("DataType", "datatype"), ("true", "True")],
        stdout,
    );
}
