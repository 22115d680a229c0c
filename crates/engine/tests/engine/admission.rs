//! Slots and memory. Each test that holds memory runs in a process of its own, as that counts too.

use std::fs;
use std::net::TcpListener;
use std::time::Duration;

use rocsmith_engine::{Action, Engine, Layer, Sysroot};

use crate::support::*;

/// Notes `+` and `-` in the log around `script`.
fn logged(world: &World, name: &str, script: &str) -> Action {
    let script = format!("printf + >>\"$LOG\"; trap 'printf - >>\"$LOG\"' EXIT; {script}");
    Action::new(name, &Sysroot::new([]), ["sh", "-ec", &script, name])
        .env("LOG", world.path("log").to_str().unwrap())
}

/// The most that ran at once since this was last asked.
fn most_at_once(world: &World) -> i32 {
    let log = fs::read_to_string(world.path("log")).unwrap();
    fs::remove_file(world.path("log")).unwrap();
    let running = log.chars().scan(0, |count, sign| {
        *count += if sign == '+' { 1 } else { -1 };
        Some(*count)
    });
    running.max().unwrap()
}

/// Holds this many mebibytes for a while.
fn holding(mebibytes: u32, seconds: f32) -> String {
    format!("dd if=/dev/zero bs={mebibytes}M count=1 iflag=fullblock status=none | sleep {seconds}")
}

fn limited(world: &World, mebibytes: u64) -> Engine {
    world.engine_with(|config| {
        (config.jobs, config.memory) = (128.try_into().unwrap(), Some(mebibytes << 20))
    })
}

fn alone(test: fn(&World)) {
    let world = World::new();
    if child_engine().is_some() { test(&world) } else { world.run_child(":") }
}

#[test]
fn many_cores_with_little_memory_run_what_fits() {
    alone(|world| {
        let steps = |round| {
            Vec::from_iter((0..6).map(|it| {
                logged(world, &format!("step {it}"), &holding(100, 1.0)).env("ROUND", round)
            }))
        };
        let outcomes = limited(world, 400).run_all("all", &steps("1")).unwrap();
        assert!(
            outcomes.iter().all(|it| (100 << 20..130 << 20).contains(&it.peak_memory.unwrap()))
        );
        assert_eq!(most_at_once(world), 2);
        // By the guess for an unknown job, only one would fit.
        limited(world, 1000).run_all("another stage", &steps("2")).unwrap();
        assert!(most_at_once(world) > 2);
    });
}

#[test]
fn jobs_that_outgrow_the_limit_are_stopped_and_run_again_in_turn() {
    alone(|world| {
        let steps = |script: &str| ["a", "b"].map(|name| logged(world, name, script));
        limited(world, 300).run_all("all", &steps("sleep 0.5")).unwrap();
        let engine = limited(world, 300);
        engine.run_all("all", &steps(&holding(160, 3.0))).unwrap();
        let ran = engine.journal().actions;
        assert_eq!((ran.len(), &*ran[2].reason), (3, "it was stopped, to keep within `--memory`"));
        // One that is alone is left to try.
        limited(world, 120).run(&logged(world, "large", &holding(160, 0.5))).unwrap();
    });
}

#[test]
fn a_killed_compiler_is_tried_again_with_fewer_beside_it() {
    let world = World::new();
    let engine = limited(&world, 1 << 20);
    let others = world.path("others").display().to_string();
    let victim = format!(
        "cd '{others}'; test -e ../tried || until test -e here; do sleep 0.01; done; touch ../tried; test ! -e here || kill -KILL $$"
    );
    let other = format!(
        "cd '{others}'; touch here; until test -e ../tried; do sleep 0.01; done; sleep 0.5; rm here"
    );
    fs::create_dir(&others).unwrap();
    engine.run_all("all", &[shell(&victim), shell(&other)]).unwrap();
    let reasons =
        Vec::from_iter(engine.journal().actions.into_iter().map(|it| (it.failed, it.reason)));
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
fn threads_share_the_slots_and_the_longest_chain_goes_first() {
    let world = World::new();
    let (engine, order, go) = (with_jobs(&world, 1), world.path("order"), world.path("go"));
    let step = |name: &str, script: &str| {
        logged(&world, name, &format!("{script}; printf {name} >>'{}'", order.display()))
    };
    std::thread::scope(|scope| {
        scope.spawn(|| {
            engine
                .run(&step("0", &format!("until test -e '{}'; do sleep 0.01; done", go.display())))
                .unwrap()
        });
        while !world.path("log").exists() {
            std::thread::yield_now();
        }
        for (name, minutes) in [("c", 1), ("a", 9), ("b", 5)] {
            let (engine, action) = (&engine, step(name, ":"));
            scope.spawn(move || {
                engine
                    .chain(name, Duration::from_secs(60 * minutes), || engine.run(&action).unwrap())
            });
        }
        // Nothing shows from outside that all three are waiting.
        std::thread::sleep(Duration::from_secs(2));
        write(&go, "");
    });
    assert_eq!((&*fs::read_to_string(order).unwrap(), most_at_once(&world)), ("0abc", 1));
    assert!(engine.chain_time("a").is_some());
}

#[test]
fn a_sysroot_that_is_on_its_way_holds_up_no_other() {
    let (world, listener) = (World::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let mirror = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
    let engine = world.engine_with(|config| config.mirrors = vec![mirror]);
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
