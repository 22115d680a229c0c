//! The cache's size, limit and health.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rocsmith_engine::{Action, Digest, Engine, Sysroot};

use super::support::*;

/// Writes a mebibyte that only it does.
fn large(name: &str) -> Action {
    shell(&format!("yes {name} | head -c 1M >out")).output("out")
}

fn bytes(engine: &Engine) -> u64 {
    engine.cache_size().values().map(|area| area.bytes).sum()
}

#[test]
fn the_oldest_go_first_and_what_a_build_has_in_hand_stays() {
    let fixture = Fixture::new();
    for name in ["a", "b", "c"] {
        fixture.engine().run(&large(name)).unwrap();
        // File systems' clocks are coarse.
        std::thread::sleep(Duration::from_millis(30));
    }
    let running = fixture.engine();
    let held = running.run(&large("a")).unwrap().outputs;
    let collected = fixture.engine().collect_garbage(bytes(&running) - (1 << 19)).unwrap();
    assert!(collected.freed >= 1 << 20 && collected.bytes == bytes(&running), "{collected:?}");
    assert_eq!(
        ["b", "c"].map(|name| fixture.engine().run(&large(name)).unwrap().cached),
        [false, true]
    );

    assert!(fixture.engine().collect_garbage(0).unwrap().bytes < 2 << 20);
    assert_eq!(held.read(running.store(), "out").unwrap().len(), 1 << 20);
    assert_eq!(running.cache_size()["sysroots"].entries, 0);
    drop(running);
    assert_eq!(fixture.engine().collect_garbage(0).unwrap().bytes, 0);
}

#[test]
fn builds_are_whole_beside_a_collector_that_wants_everything() {
    let fixture = Fixture::new();
    let done = AtomicBool::new(false);
    let build = |round: usize| {
        let engine = fixture.engine();
        let inputs = tree(&engine, &[("in", "text"), ("round", &(round % 3).to_string())]);
        let first = engine.run(&shell("cat in round >a").inputs(inputs).output("a"))?.outputs;
        engine
            .run(&shell("cat a a >b").inputs(first).output("b"))?
            .outputs
            .read(engine.store(), "b")
    };
    std::thread::scope(|scope| {
        let collector = scope.spawn(|| {
            let each =
                std::iter::repeat_with(|| fixture.engine().collect_garbage(0).unwrap().dropped);
            each.take_while(|_| !done.load(Ordering::Relaxed)).sum::<usize>()
        });
        let results = Vec::from_iter((0..60).map(build));
        done.store(true, Ordering::Relaxed);
        for (round, result) in results.into_iter().enumerate() {
            assert_eq!(result, Ok(format!("text{}", round % 3).repeat(2).into_bytes()));
        }
        assert!(collector.join().unwrap() > 0);
    });
}

#[test]
fn damage_that_keeps_sizes_and_times_is_found_and_dropped() {
    let fixture = Fixture::new();
    let action = shell("echo made >out").output("out");
    fixture.engine().run(&action).unwrap();
    let root = fixture.engine().sysroot_folder(&Sysroot::new([])).unwrap();
    assert_eq!(fixture.engine().verify_cache().unwrap().damaged.len(), 0);

    let key = action.key().hex();
    let record = fixture.path("cache/v1/records").join(&key[..2]).join(key);
    let mut expected =
        [fixture.blob(&Digest::of(b"made\n")), record, root.parent().unwrap().into()];
    for path in [&expected[0], &expected[1], &root.join("etc/passwd")] {
        corrupt(path);
    }
    expected.sort();
    assert_eq!(fixture.engine().verify_cache().unwrap().damaged, expected);
    assert_eq!(fixture.engine().verify_cache().unwrap().damaged.len(), 0);
    assert!(!fixture.engine().run(&action).unwrap().cached);
    assert!(fs::read_to_string(root.join("etc/passwd")).unwrap().starts_with("root:"));
}

#[test]
fn what_cannot_be_listed_or_dropped_is_not_passed_over() {
    let fixture = Fixture::new();
    let engine = fixture.engine();
    // Modes do not stop root, so a link to itself stands in for a folder that cannot be entered.
    let shard = fixture.path("cache/v1/records/00");
    fs::create_dir_all(shard.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink("00", &shard).unwrap();
    fails(engine.verify_cache(), &["cannot check", "records/00"]);
    fs::remove_file(shard).unwrap();

    fs::create_dir_all(fixture.blob(&Digest::of(b"no file"))).unwrap();
    fails(engine.verify_cache(), &["damage that cannot be dropped"]);
}
