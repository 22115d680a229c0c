//! Follows docs/guide.md, as it is written.

use std::process::Command;

use crate::support::{Ran, Workspace, assert_has};

#[test]
#[ignore = "builds a whole GEMM library twice"]
fn every_command_of_the_guide_works() {
    let work = Workspace::new();
    let mut said = String::new();
    work.follow("guide.md", |line| {
        let mut shell = Command::new("sh");
        shell.args([
            "-c",
            &format!("rocsmith() {{ \"$0\" \"$@\"; }}; {line}"),
            env!("CARGO_BIN_EXE_rocsmith"),
        ]);
        said += &Ran::of(shell.current_dir(work.path(""))).succeeds(&[]).stdout;
    });
    assert_has(
        &said,
        &[
            "gfx1100: sound",
            "gave the same bytes",
            "device-libs/gfx1251",
            "device-libs 7.3",
            "modelled",
        ],
    );
}
