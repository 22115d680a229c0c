//! Why an action runs again.

use std::fs;

use rocsmith_engine::{Action, Digest, Sysroot};

use super::support::*;

#[test]
fn each_cause_is_named() {
    let fixture = Fixture::new();
    let step = |flag: &str, files: &[(&str, &str)]| {
        let line = ["sh", "-c", "test ! -e bad && echo made >out", flag];
        Action::new("compile", &Sysroot::new([]), line)
            .inputs(tree(&fixture.engine(), files))
            .output("out")
    };
    let why = |action: &Action| {
        let engine = fixture.engine();
        let _ = engine.run(action);
        engine.keep_journal("/here".as_ref()).unwrap();
        String::from_iter(
            fixture
                .engine()
                .last_journal("/here".as_ref())
                .unwrap()
                .actions
                .into_iter()
                .map(|run| run.reason),
        )
    };
    let last = step("-O3", &[("a.h", "2"), ("c", "")]).env("CC", "gcc");
    let linked = Action::new("compile", &Sysroot::new([]).link("x", "y"), ["true"]);
    for (action, reason) in [
        (step("-O2", &[("a.h", "1"), ("b", "")]), "this cache has no earlier run of it"),
        (step("-O2", &[("a.h", "1"), ("b", "")]), ""),
        (step("-O3", &[("a.h", "1"), ("b", "")]), "its command has `-O3` where it had `-O2`"),
        (
            step("-O3", &[("a.h", "2"), ("c", "")]),
            "the input a.h changed, and the input c came, and the input b went",
        ),
        (last.clone(), "the variable CC changed"),
        (last.clone().uncached(), "its result is never kept"),
    ] {
        assert_eq!(why(&action), reason);
    }
    fs::remove_file(fixture.blob(&Digest::of(b"made\n"))).unwrap();
    assert!(why(&last).starts_with("its result was dropped from the cache"));
    assert!(why(&linked).starts_with("its toolchain changed"));
    // That run, in another sysroot, is not the one to compare with.
    assert_eq!(why(&last.env("CC", "clang")), "the variable CC changed");
    let failing = step("", &[("bad", "")]);
    why(&failing);
    assert_eq!(why(&failing), "it failed the last time");
    assert!(fixture.engine().last_journal("/elsewhere".as_ref()).is_none());
}
