//! Caching, scheduling and failures. The stand-in for bubblewrap runs the host's shell.

use std::collections::BTreeSet;
use std::fs;
use std::net::TcpListener;
use std::time::Duration;

use rocsmith_diagnostic::Cause;
use rocsmith_engine::{Action, Digest, Isolation, Layer, Program, Sysroot};

use super::support::*;

#[test]
fn the_key_covers_what_can_change_the_outputs_and_no_more() {
    let fixture = Fixture::new();
    let engine = fixture.engine();
    let other = Sysroot::new([Layer::new("l", [pin("a", b"a")])]);
    let different = [
        shell("a"),
        shell("b"),
        shell("a").env("TZ", "x"),
        shell("a").output("o"),
        shell("a").inputs(tree(&engine, &[("i", "1")])),
        shell("a").inputs(tree(&engine, &[("i", "2")])),
        shell("a").inputs(tree(&engine, &[("j", "2")])),
        Action::new("the step", &other, ["sh", "-ec", "a"]),
    ];
    assert_eq!(different.iter().map(Action::key).collect::<BTreeSet<_>>().len(), different.len());
    let same = Action::new("renamed", &Sysroot::new([]), ["sh", "-ec", "a"]).cost(9).with_jobs();
    assert_eq!(same.key(), shell("a").key());
}

#[test]
fn a_result_is_cached_until_a_blob_of_it_is_lost() {
    let fixture = Fixture::new();
    let engine = fixture.engine();
    let inputs = tree(&engine, &[("in", "text")]);
    let script = "cp in a/b; mkdir -p c/d; ln -s x c/d/e; echo spoilt >in; echo out; echo err >&2";
    let action = shell(script).inputs(inputs.clone()).output("a/b").output("c");
    let first = engine.run(&action).unwrap();
    assert_eq!(paths(&first.outputs), ["a/b", "c/d/e"]);
    assert_eq!([first.stdout, first.stderr], [Digest::of(b"out\n"), Digest::of(b"err\n")]);
    assert_eq!(inputs.read(engine.store(), "in").unwrap(), b"text");

    let without_sandbox = fixture.engine_with(|config| config.host_bwrap = fixture.path("none"));
    let second = without_sandbox.run(&action).unwrap();
    assert_eq!((first.cached, second.cached), (false, true));
    assert_eq!((second.outputs, second.isolation), (first.outputs, Isolation::Bubblewrap));
    assert!(!engine.run(&action.clone().uncached()).unwrap().cached);
    fs::remove_file(fixture.blob(&first.stderr)).unwrap();
    assert!(!engine.run(&action).unwrap().cached);
}

#[test]
fn damage_that_shows_late_is_repaired() {
    let fixture = Fixture::new();
    let engine = fixture.engine();
    let build = || {
        let made = engine.run(&shell("echo made >a").output("a"))?.outputs;
        made.read(engine.store(), "a")
    };
    build().unwrap();
    fixture.corrupt(&Digest::of(b"made\n"));
    assert_eq!(engine.with_repair(build).unwrap(), b"made\n");
    fails(engine.with_repair(|| engine.store().read(&Digest::of(b"never"))), &["missing"]);
}

#[test]
fn the_environment_is_fixed() {
    let fixture = Fixture::new();
    let engine = fixture.engine_with(|config| {
        config.jobs = 3.try_into().unwrap();
        config.memory = Some(1 << 40);
    });
    let action = Action::new("env", &Sysroot::new([]), ["env"]).env("A", "b c").with_jobs();
    let printed = engine.store().read(&engine.run(&action).unwrap().stdout).unwrap();
    assert_eq!(
        // Whether it gets one depends on the host's make.
        String::from_utf8(printed)
            .unwrap()
            .replace("MAKEFLAGS=-j --jobserver-auth=fifo:/rocsmith-jobs\n", ""),
        "A=b c\nHOME=/tmp\nLC_ALL=C.UTF-8\nPATH=/usr/bin:/usr/sbin\nROCSMITH_JOBS=3\n\
         SOURCE_DATE_EPOCH=315532800\nTZ=UTC\n"
    );
}

#[test]
fn the_costliest_start_first_and_none_after_a_failure() {
    let fixture = Fixture::new();
    let engine = with_jobs(&fixture, 1);
    let log = fixture.path("order");
    let step = |name: &str, cost| {
        let script = format!("printf {name} >>\"$LOG\"; printf {name}; test {name} != F");
        shell(&script).env("LOG", log.to_str().unwrap()).cost(cost)
    };
    let actions = [step("a", 1), step("b", 3), step("a", 1), step("c", 2)];
    let outcomes = engine.run_all("all", &actions).unwrap();
    let printed: Vec<Digest> = outcomes.iter().map(|outcome| outcome.stdout).collect();
    assert_eq!(printed, [b"a", b"b", b"a", b"c"].map(|name| Digest::of(name)));
    for _ in 0..2 {
        fails(engine.run_all("all", &[step("d", 1), step("F", 2), step("e", 3)]), &["failed"]);
    }
    assert_eq!(fs::read_to_string(&log).unwrap(), "bcaeFF");
}

#[test]
fn actions_run_side_by_side() {
    let fixture = Fixture::new();
    // Each waits for the other, so one at a time they would time out.
    let meet = |me: &str, other: &str| {
        let script = format!(
            "cd \"$AT\"; touch {me}; timeout 60 sh -c 'until test -e {other}; do sleep 0.01; done'"
        );
        shell(&script).env("AT", fixture.path("").to_str().unwrap())
    };
    let outcomes = with_jobs(&fixture, 2).run_all("both", &[meet("a", "b"), meet("b", "a")]);
    assert_eq!(outcomes.unwrap().len(), 2);
}

#[test]
fn engines_that_want_one_action_at_once_run_it_once() {
    let fixture = Fixture::new();
    let action =
        shell("echo ran >>\"$LOG\"; sleep 0.3").env("LOG", fixture.path("log").to_str().unwrap());
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| fixture.engine().run(&action).unwrap());
        }
    });
    assert_eq!(fs::read_to_string(fixture.path("log")).unwrap(), "ran\n");
}

#[test]
fn a_failure_shows_its_first_error_and_keeps_the_log() {
    let fixture = Fixture::new();
    let script = "seq 100; echo 'a.c:1: error: no' >&2; seq 200 300 >&2; exit 3";
    let message = fails(
        fixture.engine().run(&shell(script)),
        &["the step failed with exit code 3\n  a.c:1: error: no\n  200\n"],
    );
    let path = message.lines().find_map(|line| line.split_once("the full log is ")).unwrap().1;
    let log = fs::read_to_string(path).unwrap();
    assert!(log.contains("\n50\n") && log.contains("\n300\n") && !message.contains("\n  300"));
}

#[test]
fn each_kind_of_failure_is_named() {
    let fixture = Fixture::new();
    let engine = fixture.engine();
    for (action, why) in [
        (shell("kill -KILL $$"), "probably for lack of memory"),
        (shell("echo 'clang: error: unable to execute command: Killed'; exit 1"), "memory"),
        (shell("kill -USR1 $$"), "crashed with signal 10"),
        (shell(":").output("a"), "did not write it"),
        (shell(":").output("../a"), "leaves its folder"),
        (shell("mkdir e; touch e/b; rmdir a; ln -s e a").output("a/b"), "no longer a folder"),
        (shell("mkfifo a").output("a"), "not a file, folder or link"),
        (Action::new("x", &Sysroot::new([]), ["nonesuch"]), "nonesuch"),
        (Action::new("x", &Sysroot::new([]), [""; 0]), "must start with a program"),
    ] {
        fails(engine.run(&action), &[why]);
    }
    fails_for(engine.run(&shell("env echo x >/dev/full")), Cause::CacheDiskFull, &[]);
    let link = shell("echo 'ld.lld: error: relocation R_X86_64_PC32 out of range'; exit 1");
    fails_for(engine.run(&link), Cause::RelocationOverflow, &[]);
    fails_for(engine.run(&shell("kill -KILL $$")), Cause::OutOfMemory, &[]);
}

#[test]
fn a_wrapper_that_warns_and_succeeds_does_not_stop_the_build() {
    let fixture = Fixture::new();
    let action =
        shell("echo 'wrapper: warning: error: Killed, it says' >&2; echo code >a.o").output("a.o");
    assert_eq!(paths(&fixture.engine().run(&action).unwrap().outputs), ["a.o"]);
}

#[test]
fn with_no_sandbox_each_attempt_is_listed() {
    let fixture = Fixture::new();
    let broken = fixture.engine_with(|config| config.host_bwrap = "/bin/false".into());
    let attempts = ["no sandbox works", "the host's bwrap", "the sysroot's bwrap", "proot"];
    fails(broken.run(&shell(":")), &attempts);
    let forced = fixture.engine_with(|config| config.isolation = Some("PRoot".parse().unwrap()));
    assert!(!fails(forced.run(&shell(":")), &["proot: there is none"]).contains("bwrap"));
}

#[test]
fn a_program_is_captured_or_run_with_a_descriptor() {
    use std::os::fd::AsRawFd;

    let fixture = Fixture::new();
    let engine = fixture.engine();
    let program = |script: &str| Program::new(&Sysroot::new([]), ["sh", "-c", script]);
    assert_eq!(engine.capture(&program("echo $A").env("A", "b")).unwrap(), b"b\n");
    fails(engine.capture(&program("echo why >&2; exit 4")), &["exit code 4", "why"]);
    fails(engine.capture(&program(":").bind(fixture.path("none"), "/x")), &["cannot find"]);

    let file = fs::File::create(fixture.path("passed")).unwrap();
    let probe = program(&format!("test -e /dev/fd/{}", file.as_raw_fd()));
    let is_open = |program| engine.command(&program).unwrap().status().unwrap().success();
    assert_eq!([is_open(probe.clone()), is_open(probe.inherit(file.as_raw_fd()))], [false, true]);
}

/// The stand-in never dies with its parent, as bubblewrap does not in its first milliseconds.
#[test]
fn a_sandbox_that_misses_the_kill_is_ended_all_the_same() {
    const KINDS: [&str; 3] = ["action", "capture", "unattended"];
    if let Some((engine, fixture)) = child_engine() {
        let [action, capture, unattended] = KINDS.map(|kind| {
            let file = fixture.join(kind).to_str().unwrap().to_owned();
            ["sh".into(), "-c".into(), r#"echo $$ >"$0"; exec sleep 100"#.into(), file]
        });
        let sysroot = Sysroot::new([]);
        return std::thread::scope(|scope| {
            scope.spawn(|| engine.run(&Action::new("sleep", &sysroot, action)));
            scope.spawn(|| engine.capture(&Program::new(&sysroot, capture)));
            let command = engine.unattended_command(&Program::new(&sysroot, unattended));
            command.unwrap().status().unwrap();
        });
    }
    let soon = |is_so: &dyn Fn() -> bool| {
        (0..3000).map(|_| std::thread::sleep(Duration::from_millis(10))).any(|()| is_so())
    };
    let fixture = Fixture::new();
    let sleeps = |kind: &str| {
        let id = fs::read_to_string(fixture.path(kind)).unwrap_or_default();
        fs::read(format!("/proc/{}/cmdline", id.trim()))
            .is_ok_and(|line| line.starts_with(b"sleep"))
    };
    let mut child = fixture.child(":").spawn().unwrap();
    let have_started = soon(&|| KINDS.into_iter().all(sleeps));
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(have_started);
    for kind in KINDS {
        assert!(soon(&|| !sleeps(kind)), "{kind}");
    }
}

#[test]
fn a_result_on_the_host_lasts_as_long_as_its_stamp_and_its_receipt_has_none() {
    let fixture = Fixture::new();
    let engine = fixture.engine();
    let run = |stamp: &[u8]| {
        let host = Sysroot::new([]).on_host("/usr", Digest::of(b"compiler"), Digest::of(stamp));
        engine.run(&Action::new("the step", &host, ["true"])).unwrap()
    };
    let outcomes = [run(b"1"), run(b"1"), run(b"2")];
    assert_eq!(outcomes.each_ref().map(|outcome| outcome.cached), [false, true, false]);
    assert_eq!(outcomes[0].receipt, outcomes[2].receipt);
}

#[test]
fn what_was_made_with_no_sandbox_is_not_served_where_there_is_one() {
    let fixture = Fixture::new();
    let host = Sysroot::new([]).on_host("/usr", Digest::of(b"compiler"), Digest::of(b"stamp"));
    let action = Action::new("the step", &host, ["pwd"]);
    let bare = fixture.engine_with(|config| config.isolation = Some(Isolation::None));
    assert!(!bare.run(&action).unwrap().cached);
    assert!(bare.run(&action).unwrap().cached);
    let sandboxed = fixture.engine().run(&action).unwrap();
    assert_eq!((sandboxed.cached, sandboxed.isolation), (false, Isolation::Bubblewrap));
}

#[test]
fn a_contained_engine_never_looks_for_a_sandbox_program_of_its_own() {
    let fixture = Fixture::new();
    let trusting = fixture.engine();
    let containment = trusting.containment(Isolation::Bubblewrap, &Sysroot::new([]), &[]).unwrap();
    let engine_with = |containment| {
        fixture.engine_with(|config| {
            config.host_bwrap = fixture.path("none");
            config.containment = containment;
        })
    };
    let action = shell(":").uncached();
    fails(engine_with(None).run(&action), &["the sysroot's bwrap"]);
    assert_eq!(
        engine_with(Some(containment)).run(&action).unwrap().isolation,
        Isolation::Bubblewrap
    );
}

#[test]
fn a_host_that_forbids_user_namespaces_is_told_the_cause_and_the_remedy() {
    let fixture = Fixture::new();
    let engine = fixture.engine_with(|config| {
        config.host_bwrap = fixture.path("absent");
        config.kernel_settings = fixture.path("sys");
    });
    assert!(!fails(engine.run(&shell("true")), &["no sandbox works"]).contains("AppArmor"));
    write(&fixture.path("sys/kernel/apparmor_restrict_unprivileged_userns"), "1\n");
    fails(engine.run(&shell("true")), &["AppArmor allows", "bwrap-userns-restrict"]);
}

#[test]
fn a_killed_compiler_is_tried_again_with_fewer_beside_it() {
    let fixture = Fixture::new();
    let engine = fixture.engine_with(|config| {
        config.jobs = 128.try_into().unwrap();
        config.memory = Some(1 << 40);
    });
    let others = fixture.path("others").display().to_string();
    let victim = format!(
        "cd '{others}'; test -e ../tried || until test -e here; do sleep 0.01; done; touch ../tried; test ! -e here || kill -KILL $$"
    );
    let other = format!(
        "cd '{others}'; touch here; until test -e ../tried; do sleep 0.01; done; sleep 0.5; rm here"
    );
    fs::create_dir(&others).unwrap();
    engine.run_all("all", &[shell(&victim), shell(&other)]).unwrap();
    let reasons =
        Vec::from_iter(engine.journal().actions.into_iter().map(|run| (run.failed, run.reason)));
    assert!(
        reasons.len() == 3 && reasons[0].0 && reasons[2].1.contains("probably for lack of memory"),
        "{reasons:?}"
    );
    fails(
        engine.run_all("all", &[shell("kill -KILL $$"), shell("sleep 0.2")]),
        &["probably for lack of memory"],
    );
}

#[test]
fn a_sysroot_that_is_on_its_way_holds_up_no_other() {
    let fixture = Fixture::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mirror = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
    let engine = fixture.engine_with(|config| config.mirrors = vec![mirror]);
    let slow = Sysroot::new([Layer::new("slow", [pin("slow.deb", b"never sent")])]);
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| engine.run(&Action::new("wait", &slow, ["true"])));
        let download = listener.accept().unwrap();
        engine.run(&shell("true")).unwrap();
        assert!(!waiting.is_finished());
        drop((download, listener));
        fails(waiting.join().unwrap(), &["cannot download slow.deb"]);
    });
}

#[test]
fn an_action_that_fails_runs_again_with_its_fallback_inputs() {
    let fixture = Fixture::new();
    let engine = with_jobs(&fixture, 1);
    let reading = |name: &str, all: &[(&str, &str)]| {
        let action = shell(&format!("cat {name} >out")).inputs(tree(&engine, &[("listed", "1")]));
        action.output("out").fallback_inputs(tree(&engine, all).into())
    };
    for text in ["2", "3"] {
        let all = [("listed", "1"), ("unlisted", text)];
        let outcomes =
            engine.run_all("both", &[reading("unlisted", &all), reading("listed", &all)]);
        let read = |outcome: &crate::Outcome| outcome.outputs.read(engine.store(), "out").unwrap();
        assert_eq!(Vec::from_iter(outcomes.unwrap().iter().map(read)), [text.as_bytes(), b"1"]);
    }
    fails(engine.run(&reading("absent", &[("listed", "1"), ("other", "")])), &["absent"]);
}
