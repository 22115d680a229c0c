//! Kills, damage and rivals: the next run goes on, gives the same bytes, and leaves no process.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::mirror::{Serves, mirror};
use crate::note::{NOTE, note};
use crate::processes::{processes, until};
use crate::relay::with_tls;
use crate::support::{Files, Ran, Workspace, assert_has, differences};

/// Three actions on a toolchain that is unpacked, and an output folder of 41 files.
fn workspace() -> Workspace {
    let work = Workspace::new();
    let script = format!(
        "echo hello >prefix/share/note; for n in $(seq 40); do seq $n | (cat >prefix/share/$n); done # {}",
        work.path("").display()
    );
    note(&work, "", &script);
    let second =
        "[[smoke]]\nname = \"all is there\"\nrun = \"cat prefix/share/40\"\nsays = \"40\"\n";
    work.write("own/recipes/note.toml", work.read("own/recipes/note.toml") + second);
    work.run(&format!("fetch {NOTE} --bundle inputs.tar")).succeeds(&[]);
    work
}

fn rocsmith(work: &Workspace, line: &str) -> Command {
    work.with_cache("cache", line)
}

fn build(work: &Workspace) -> Command {
    rocsmith(work, &format!("build {NOTE} --bundle inputs.tar --offline"))
}

fn built(work: &Workspace) -> Files {
    Ran::of(&mut build(work)).succeeds(&[]);
    work.files("dist/note/share")
}

/// Sends `signal` once `wait` returns, and tells whether that cut the run short.
/// `SIGKILL` goes to the program alone, and Ctrl-C's signal to its whole group.
fn interrupt(mut command: Command, signal: i32, wait: impl FnOnce()) -> bool {
    // A shell's background job ignores Ctrl-C, and so would its children.
    // SAFETY: `signal` may be called between fork and exec, and takes no pointer.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            Ok(())
        })
    };
    let mut child =
        command.process_group(0).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait();
    let id = child.id().cast_signed();
    // SAFETY: it takes no pointer, and the ID is that of a child that has not been waited for.
    unsafe { libc::kill(if signal == libc::SIGINT { -id } else { id }, signal) };
    !child.wait().unwrap().success()
}

#[test]
fn a_hundred_seeded_kills() {
    let work = workspace();
    let mut random = fastrand::Rng::with_seed(9);
    let timed_build = || {
        let start = Instant::now();
        let files = built(&work);
        (files, start.elapsed())
    };
    let forget = |areas: &[&str]| {
        for area in areas {
            let _ = fs::remove_dir_all(work.path(&format!("cache/v1/{area}")));
        }
    };
    // The two times only spread the kills over a whole run.
    let (expected, cold) = timed_build();
    forget(&["records"]);
    let (_, warm) = timed_build();

    let mut kills = 0;
    for round in 0.. {
        // One round in five starts from nothing, and the others from a toolchain.
        let is_cold = round % 5 == 0;
        forget(if is_cold { &["blobs", "layers", "records", "sysroots"] } else { &["records"] });
        let delay = (if is_cold { cold } else { warm }).mul_f64(random.f64());
        let signal = if round % 7 == 6 { libc::SIGINT } else { libc::SIGKILL };
        let was_caught = interrupt(build(&work), signal, || std::thread::sleep(delay));
        kills += usize::from(was_caught && signal == libc::SIGKILL);
        until(|| processes(&work).is_empty());
        assert_eq!(
            differences(&work.files("dist/note/share"), &expected),
            [""; 0],
            "round {round}"
        );
        assert_eq!(differences(&built(&work), &expected), [""; 0], "round {round}");
        assert_eq!(fs::read_dir(work.path("cache/v1/tmp")).unwrap().count(), 0, "round {round}");
        if kills == 100 {
            break;
        }
        assert!(round < 2000, "only {kills} runs were caught");
    }
    Ran::of(&mut rocsmith(&work, "cache verify")).succeeds(&["0 damaged"]);
    assert_eq!(fs::read_dir(work.path("dist")).unwrap().count(), 1);
}

#[test]
fn an_action_that_would_never_end_dies_with_the_program_in_either_sandbox() {
    let work = workspace();
    let marker = work.path("sleeper").display().to_string();
    note(&work, "", &format!("sh -c 'sleep 200; :' {marker}-$((1 + 1)) & wait"));
    for (sandbox, signal) in [
        ("bubblewrap", libc::SIGKILL),
        ("bubblewrap", libc::SIGINT),
        ("proot", libc::SIGKILL),
        ("proot", libc::SIGINT),
    ] {
        let mut command = build(&work);
        command.args(["--sandbox", sandbox]);
        // Only the process that the script starts has the sum in its command line.
        let is_asleep = || processes(&work).concat().contains("sleeper-2");
        assert!(interrupt(command, signal, || until(is_asleep)));
        until(|| processes(&work).is_empty());
    }
}

#[test]
fn builds_share_a_cache_with_each_other_and_with_its_collector() {
    let work = workspace();
    let expected = built(&work);
    Ran::of(&mut rocsmith(&work, "cache gc --max-size 0")).succeeds(&["the cache has 0.0 MB"]);
    std::thread::scope(|scope| {
        let builds =
            [(); 2].map(|()| scope.spawn(|| assert!((0..3).all(|_| built(&work) == expected))));
        while !builds.iter().all(|build| build.is_finished()) {
            Ran::of(&mut rocsmith(&work, "cache gc --max-size 0")).succeeds(&[]);
        }
    });
    Ran::of(&mut rocsmith(&work, "cache gc --max-size lots")).fails(2, &["expected a size"]);
}

#[test]
fn a_corrupt_blob_is_made_again_by_a_build_and_found_by_verify() {
    let work = workspace();
    let expected = built(&work);
    let hex = rocsmith_engine::Digest::of(b"hello\n").hex();
    // Other bytes, with the same size and time.
    let script = format!(
        "cd cache/v1/blobs/{}; cp -p {hex} ../time; rm -f {hex}; echo jello >{hex}; touch -r ../time {hex}; rm -f ../time",
        &hex[..2]
    );
    let corrupt = || {
        Ran::of(Command::new("sh").args(["-ec", &script]).current_dir(work.path(""))).succeeds(&[])
    };
    corrupt();
    assert!(built(&work) == expected);
    corrupt();
    let found = Ran::of(&mut rocsmith(&work, "cache verify")).fails(1, &["had damage"]);
    assert_has(&found.stdout, &[&hex]);
    Ran::of(&mut rocsmith(&work, "cache verify")).succeeds(&["0 damaged"]);
    Ran::of(&mut rocsmith(&work, "cache size")).succeeds(&["sysroots"]);
}

#[test]
fn a_build_goes_on_when_a_full_disk_has_room_again() {
    let work = workspace();
    let expected = built(&work);
    let script = format!(
        "mkdir small; mount -t tmpfs none small; export ROCSMITH_CACHE=small
        for size in 4 8 16 24 32 48 200; do
            mount -o remount,size=${{size}}m small
            rocsmith build {NOTE} --bundle inputs.tar --offline --out again 2>log || grep 'the disk is full' log
            if grep panicked log; then exit 9; fi
        done; rocsmith cache verify"
    );
    Ran::of(&mut work.with_mounts(&script)).succeeds(&["the disk is full", "0 damaged"]);
    assert!(work.files("again/note/share") == expected);
}

#[test]
fn https_takes_the_systems_certificates_and_a_proxy_and_no_file_gets_the_password() {
    let work = workspace();
    let plain = mirror(Serves::Whole);
    let (port, certificate) = with_tls(plain["http://".len()..].parse().unwrap(), "http/1.1", None);
    work.write("ca.pem", certificate);
    let line = |url: &str| format!("package {NOTE} --format tar.gz --mirror {url}");
    let secure = line(&format!("https://me:sesame@localhost:{port}"));
    let refused = Ran::of(&mut rocsmith(&work, &secure)).fails(1, &["certificate"]);
    let ran = Ran::of(rocsmith(&work, &secure).env("SSL_CERT_FILE", "ca.pem")).succeeds(&[]);
    let kept = [work.files("dist"), work.files("cache/v1/logs"), work.files("cache/v1/records")]
        .into_iter()
        .flatten();
    let said = [refused.stderr, ran.stderr, ran.stdout].map(String::into_bytes);
    assert!(
        kept.map(|(_, bytes)| bytes)
            .chain(said)
            .all(|bytes| !bytes.windows(6).any(|window| window == b"sesame"))
    );

    // No host has that name, so only the proxy can have answered.
    fs::remove_dir_all(work.path("cache/v1/blobs")).unwrap();
    let mut command = rocsmith(&work, &format!("fetch {NOTE} --mirror http://mirror.invalid"));
    Ran::of(command.env("http_proxy", &plain).env("HTTP_PROXY", &plain))
        .succeeds(&["were downloaded now"]);
}
