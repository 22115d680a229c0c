//! The chores that guard the checkout, on it and on files that are broken on purpose.

use std::fs;
use std::path::Path;
use std::process::Command;

/// The exit code and standard error.
fn xtask(args: &[&str], path: Option<&Path>) -> (Option<i32>, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_xtask")).args(args).args(path).output().unwrap();
    (output.status.code(), String::from_utf8_lossy(&output.stderr).into_owned())
}

#[test]
fn the_command_reference_is_current() {
    let (code, errors) = xtask(&["docs", "--check"], None);
    assert_eq!(code, Some(0), "{errors}");
}

#[test]
fn a_stale_reference_is_noticed() {
    let page = tempfile::NamedTempFile::new().unwrap();
    assert_eq!(xtask(&["docs", "--page"], Some(page.path())).0, Some(0));
    let text = fs::read_to_string(&page).unwrap();
    fs::write(&page, text.replace("--no-patches", "--unpatched")).unwrap();
    let (code, errors) = xtask(&["docs", "--check", "--page"], Some(page.path()));
    assert!(code == Some(1) && errors.contains("is stale"), "{errors}");
}

#[test]
fn each_linter_finds_its_fault() {
    let root = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(root.path().join(name), text).unwrap();
    fs::create_dir(root.path().join("client")).unwrap();
    write(".clang-format", include_str!("../../.clang-format"));
    write(".clang-tidy", include_str!("../../.clang-tidy"));
    write("client/a.cpp", "#include \"a.hpp\"\nint main( ) { return none() ? 1 : 0; }\n");
    write("client/a.hpp", "inline int* none() { return 0; }\n");
    write("script", "#!/bin/sh\nls $1\n");
    write(".eslintrc.json", include_str!("../../.eslintrc.json"));
    write("jsconfig.json", include_str!("../../jsconfig.json"));
    write("page.js", "export var size = document.title.size;\n");
    let (code, errors) = xtask(&["lint", "--root"], Some(root.path()));
    assert_eq!(code, Some(1), "{errors}");
    for finding in
        ["clang-format-violations", "modernize-use-nullptr", "SC2086", "no-var", "TS2339"]
    {
        assert!(errors.contains(finding), "{finding} is not in {errors}");
    }

    write("client/a.hpp", "inline int* none() { return nullptr; }\n");
    write("script", "#!/bin/sh\nls \"$1\"\n");
    write("page.js", "export const size = document.title.length;\n");
    let (code, errors) = xtask(&["lint", "--fix", "--root"], Some(root.path()));
    assert_eq!(code, Some(0), "{errors}");
}
