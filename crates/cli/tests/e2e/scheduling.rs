//! The jobserver, `why` and `--timings`.

use std::collections::BTreeMap;

use rocsmith_engine::{Action, Engine};
use serde_json::Value;

use crate::note::{NOTE, note};
use crate::support::{Ran, Workspace, context, stack, tree};

/// Each job adds to `counts` how many were running as it ended.
const JOB: &str = "touch run.$1; sleep 0.7; ls run.* | wc -l >>counts; rm run.$1";

#[test]
fn make_and_ninja_take_their_slots_from_the_engine() {
    let make = "all: a b c d e f\na b c d e f:\n\tsh job $@\n";
    let ninja = "rule job\n  command = sh job $out\n".to_owned()
        + &String::from_iter("abcdef".chars().map(|name| format!("build {name}: job\n")));
    let files = tree(&[
        ("job", JOB.as_bytes()),
        ("Makefile", make.as_bytes()),
        ("build.ninja", ninja.as_bytes()),
    ]);
    let sysroot = stack().sysroot("packaging").unwrap();
    for (tool, jobs, beside, most) in
        [("make", 3, 0, "3"), ("ninja", 3, 0, "3"), ("ninja", 3, 1, "2"), ("ninja", 1, 0, "1")]
    {
        let mut config = context().config().unwrap();
        config.jobs = usize::try_into(jobs).unwrap();
        config.memory = Some(1 << 40);
        let engine = Engine::open(config).unwrap();
        let build = Action::new(
            "the build",
            &sysroot,
            ["sh", "-ec", &format!("sleep 0.5; {tool} >&2; head -n 2 counts | sort | tail -n 1")],
        );
        let mut actions = vec![build.inputs(files.clone()).with_jobs().uncached()];
        actions.extend(
            (0..beside)
                .map(|_| Action::new("another", &sysroot, ["sleep", "4"]).uncached().cost(1)),
        );
        let said =
            engine.store().read(&engine.run_all("all", &actions).unwrap()[0].stdout).unwrap();
        assert_eq!(
            String::from_utf8_lossy(&said).trim(),
            most,
            "{tool}, {jobs} jobs, {beside} beside it"
        );
    }
}

#[test]
fn why_and_the_timeline_tell_of_the_last_build_even_one_that_failed() {
    let work = Workspace::new();
    work.run("why").fails(1, &["nothing has been built"]);
    note(&work, "", &format!("echo hello >prefix/share/note # {}", work.path("").display()));
    work.edit("own/recipes/note.toml", "it is there", "<b> is there");
    let run = |line: &str| Ran::of(&mut work.with_cache("cache", line));
    work.run(&format!("fetch {NOTE} --bundle inputs.tar")).succeeds(&[]);
    let line = format!("build {NOTE} --bundle inputs.tar --timings");
    run(&line).succeeds(&[]);
    work.write("own/recipes/note/extra.h", "");
    run(&line).succeeds(&[]);
    run("why").succeeds(&[
        "\"build note\" ran because the input recipe/extra.h came.\n",
        "2 were not in the cache",
    ]);

    let page = work.read("dist/timings.html");
    assert!(
        page.contains("recipe/extra.h came")
            && page.contains("&lt;b> is there")
            && !page.contains("<b>")
    );
    let trace: Value = work.read("dist/timings.trace.json").parse().unwrap();
    let mut ends = BTreeMap::new();
    for event in trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X")
    {
        let [thread, start, length] = ["tid", "ts", "dur"].map(|key| event[key].as_u64().unwrap());
        assert!(ends.insert(thread, start + length).is_none_or(|end| end <= start), "{event}");
    }
    assert!(trace.to_string().contains("\"name\":\"build note\""));

    work.edit("own/recipes/note.toml", "echo hello", "false");
    run(&line).fails(1, &[]);
    run("why NOTE").succeeds(&["\"build note\" ran, and failed, because its script changed."]);
    assert!(work.read("dist/timings.html").contains("class=\"failed\""));
    run(&format!("{line} --memory 2048")).fails(2, &["a number with no unit is bytes"]);
}
