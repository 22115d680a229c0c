//! `--remote` and `--remote-cache`, against a real server.

mod read_only;
mod server;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc;

use self::read_only::read_only;
use self::server::{Server, Worker};
use crate::note::{NOTE, note};
use crate::processes::{processes, until};
use crate::recipes::again::cmake_workspace;
use crate::relay::{listen, relay, with_tls};
use crate::support::{LIBRARY, ONE_KERNEL, Ran, Workspace};

/// It makes a link, a program, folders, and a file that is too large for a batch.
const SCRIPT: &str =
    "cd prefix/share; echo hello $PWD $HOME $(umask) >note; mkdir -p a/b; ln -s ../note a/link
    seq 1000000 >a/b/large; cp note a/tool; chmod +x a/tool; test $ROCSMITH_JOBS -gt 0";

fn workspace(script: &str) -> Workspace {
    let work = Workspace::new();
    note(&work, "", script);
    work.run(&format!("fetch {NOTE} --bundle inputs.tar")).succeeds(&[]);
    work
}

/// A build by the client `name`, which has a cache and an output folder of its own.
fn client(work: &Workspace, name: &str, flags: &str) -> std::process::Command {
    let line = format!("build {NOTE} --bundle inputs.tar --offline --out {name}/out {flags}");
    work.with_cache(name, &line)
}

fn build(work: &Workspace, name: &str, flags: &str) -> Ran {
    Ran::of(&mut client(work, name, flags))
}

fn why(work: &Workspace, name: &str) -> Ran {
    Ran::of(&mut work.with_cache(name, "why"))
}

#[test]
fn either_kind_of_worker_gives_the_local_bytes_and_the_sysroot_is_sent_once() {
    let work = workspace(SCRIPT);
    build(&work, "local", "").succeeds(&[]);
    for (worker, first, second) in [(Worker::Chroot, "a", "b"), (Worker::Plain, "c", "d")] {
        let server = Server::start(worker);
        let (port, traffic) = relay(server.address, |_| false);
        let remote = format!("--remote grpc://127.0.0.1:{port}");
        note(&work, "", SCRIPT);
        build(&work, first, &remote).succeeds(&["sandbox    remote"]);
        why(&work, first).succeeds(&["\"build note\" ran on the farm because"]);
        assert!(traffic.sent.swap(0, Ordering::Relaxed) > 10_000_000);
        build(&work, second, &remote).succeeds(&[]);
        why(&work, second).succeeds(&["\"build note\" was taken from the farm's cache"]);
        for name in [first, second] {
            let share = format!("{name}/out/note/share");
            assert!(work.files(&share) == work.files("local/out/note/share"));
            let tool = fs::metadata(work.path(&format!("{share}/a/tool"))).unwrap();
            assert_eq!(tool.permissions().mode() & 0o111, 0o111);
        }
        note(&work, "", "echo 'a.c:1: error: no' >&2; exit 3");
        build(&work, second, &remote)
            .fails(1, &["build note failed with exit code 3", "a.c:1: error: no", "`shell "]);
        assert!(traffic.sent.load(Ordering::Relaxed) < 500_000);
    }
}

#[test]
fn a_worker_may_link_its_input_folders() {
    let work = workspace("");
    note(
        &work,
        "",
        "cat recipe/word >prefix/share/note; readlink /bin >>prefix/share/note; test ! -L recipe",
    );
    work.write("own/recipes/note/word", "hello\n");
    let server = Server::start(Worker::Linking);
    build(&work, "a", &format!("--remote {}", server.url())).succeeds(&["sandbox    remote"]);
    assert_eq!(work.read("a/out/note/share/note"), "hello\nusr/bin\n");
}

#[test]
fn a_cache_that_refuses_writes_is_still_read() {
    let work = workspace(SCRIPT);
    let server = Server::start(Worker::Chroot);
    build(&work, "a", &format!("--remote-cache {}", server.url())).succeeds(&[]);
    let reader = format!("--remote-cache grpc://127.0.0.1:{}", read_only(server.address));
    build(&work, "b", &reader).succeeds(&["sandbox    remote"]);
    note(&work, "", "echo hello again >prefix/share/note");
    let ran = build(&work, "b", &reader).succeeds(&["sandbox    bubblewrap"]);
    assert_eq!(ran.stderr.matches("so it is only read").count(), 1, "{}", ran.stderr);
}

#[test]
fn a_server_may_ask_for_the_clients_certificate() {
    let work = workspace("echo hello >prefix/share/note");
    let server = Server::start(Worker::Chroot);
    let made = rcgen::generate_simple_self_signed(["client".to_owned()]).unwrap();
    let (port, authority) = with_tls(server.address, "h2", Some(made.cert.der().clone()));
    work.write("ca.pem", authority);
    work.write("me.pem", made.cert.pem());
    work.write("me.key", made.signing_key.serialize_pem());
    let build = |flags: &str| {
        let flags = format!("--remote-cache grpcs://localhost:{port} {flags}");
        Ran::of(client(&work, "a", &flags).env("SSL_CERT_FILE", "ca.pem"))
    };
    build("").fails(1, &["cannot use the farm"]);
    build("--remote-certificate me.pem").fails(2, &["and its own key"]);
    build("--remote-certificate me.pem --remote-key me.key").succeeds(&[]);
}

#[test]
fn a_cache_only_shares_and_what_it_sends_is_checked() {
    let work = workspace(SCRIPT);
    let server = Server::start(Worker::Chroot);
    let cache = format!("--remote-cache {}", server.url());
    build(&work, "a", &cache).succeeds(&["sandbox    bubblewrap"]);
    build(&work, "b", &cache).succeeds(&["sandbox    remote"]);
    let made = work.files("a/out/note/share");
    assert!(work.files("b/out/note/share") == made);

    // One comes in a batch, and one as a stream.
    for name in ["note", "a/b/large"] {
        let path = server.blob(&made[name]);
        let right = &made[name];
        fs::set_permissions(&path, Permissions::from_mode(0o644)).unwrap();
        fs::write(&path, vec![b'?'; right.len()]).unwrap();
        build(&work, "c", &cache)
            .fails(1, &["it sent other bytes for", "nothing of that was used"]);
        fs::write(&path, right).unwrap();
    }
    fs::remove_file(server.blob(&made["a/b/large"])).unwrap();
    build(&work, "c", &cache).succeeds(&["sandbox    bubblewrap"]);
}

#[test]
#[ignore = "unpacks the compiler into two new caches"]
fn a_second_client_compiles_only_the_file_that_it_has_changed() {
    let work = cmake_workspace("add_executable(sum main.c a.c)\n");
    work.write("own/recipes/it/main.c", "extern int a;\nint main() { return a; }\n");
    let server = Server::start(Worker::Chroot);
    let line = "--overlay own --component it --target gfx1100";
    work.run(&format!("fetch {line} --bundle inputs.tar")).succeeds(&[]);
    for (name, main) in [("first", "ran because"), ("second", "was taken from the farm's cache")] {
        work.write("own/recipes/it/a.c", format!("int a = sizeof \"{name}\";\n"));
        let flags = format!("--bundle inputs.tar --offline --remote-cache {}", server.url());
        Ran::of(&mut work.with_cache(name, &format!("build {line} {flags}"))).succeeds(&[]);
        Ran::of(&mut work.with_cache(name, "why compile")).succeeds(&[
            "\"compile recipe/a.c of it\" ran because",
            &format!("\"compile recipe/main.c of it\" {main}"),
        ]);
    }
}

#[test]
fn a_limit_on_time_is_part_of_the_action() {
    let work = workspace("echo hello >prefix/share/note");
    let server = Server::start(Worker::Chroot);
    for (name, seconds, place) in
        [("a", 600, "ran on the farm"), ("b", 600, "farm's cache"), ("c", 900, "ran on the farm")]
    {
        build(&work, name, &format!("--remote {} --remote-timeout {seconds}", server.url()))
            .succeeds(&[]);
        why(&work, name).succeeds(&[place]);
    }
}

#[test]
fn a_cut_connection_is_taken_up_again() {
    let work = workspace("echo hello >prefix/share/note; sleep 2");
    let server = Server::start(Worker::Chroot);
    let answers = AtomicU64::new(0);
    let results = AtomicU64::new(0);
    // Once in the upload, and once when the result is about to come.
    let (port, traffic) = relay(server.address, move |bytes| {
        let is_result = String::from_utf8_lossy(bytes).contains("ExecuteResponse");
        answers.fetch_add(1, Ordering::Relaxed) == 12
            || is_result && results.fetch_add(1, Ordering::Relaxed) == 0
    });
    build(&work, "a", &format!("--remote grpc://127.0.0.1:{port}"))
        .succeeds(&["sandbox    remote"]);
    assert_eq!(traffic.cuts.load(Ordering::Relaxed), 2);
}

#[test]
fn a_server_that_dies_is_an_error_or_a_local_build() {
    let work = workspace("");
    let mut server = Server::start(Worker::Chroot);
    note(
        &work,
        "",
        &format!("echo hello >prefix/share/note; sleep 2 # {}", work.path("asleep").display()),
    );
    let remote = format!("--remote {}", server.url());
    let ran = std::thread::scope(|scope| {
        let build = scope.spawn(|| build(&work, "a", &remote));
        until(|| processes(&work).concat().contains("asleep"));
        server.kill();
        build.join().unwrap()
    });
    ran.fails(1, &["cannot use the farm grpc://127.0.0.1:", "--remote-fallback"]);
    let ran = build(&work, "a", &format!("--remote {} --remote-fallback", server.url()))
        .succeeds(&["sandbox    bubblewrap"]);
    assert!(ran.stderr.contains("going on without it"));
}

#[test]
fn tls_takes_the_systems_certificates_and_the_authorization_is_sent_and_never_shown() {
    let work = workspace("echo hello >prefix/share/note");
    let server = Server::start(Worker::Chroot);
    let (port, certificate) = with_tls(server.address, "h2", None);
    work.write("ca.pem", certificate);
    let remote = format!("--remote grpcs://localhost:{port}");
    build(&work, "a", &remote).fails(1, &["certificate"]);
    Ran::of(client(&work, "a", &remote).env("SSL_CERT_FILE", "ca.pem"))
        .succeeds(&["sandbox    remote"]);

    // This reads a call's headers, and answers with HTTP's own refusal.
    let (seen, headers) = mpsc::channel();
    let port = listen(move |stream| {
        let seen = seen.clone();
        async move {
            let mut connection = h2::server::handshake(stream).await.unwrap();
            while let Some(Ok((request, mut respond))) = connection.accept().await {
                let value = |name| request.headers()[name].to_str().unwrap().to_owned();
                seen.send(["authorization", "x-api-key", "x-team"].map(value)).unwrap();
                respond
                    .send_response(http::Response::builder().status(401).body(()).unwrap(), true)
                    .unwrap();
            }
        }
    });
    let mut command = client(&work, "b", &format!("--remote grpc://127.0.0.1:{port}"));
    command.env("ROCSMITH_REMOTE_HEADERS", "x-api-key=secret==\r\n\nX-Team: math\n");
    let ran = Ran::of(command.env("ROCSMITH_REMOTE_AUTHORIZATION", "Bearer secret"))
        .fails(1, &["ROCSMITH_REMOTE_AUTHORIZATION"]);
    assert_eq!(headers.recv().unwrap(), ["Bearer secret", "secret==", "math"]);
    assert!(!ran.stderr.contains("secret"));
}

#[test]
#[ignore = "sends a whole toolchain, and builds the device libraries with it"]
fn a_remote_gemm_library_is_the_local_one_and_a_second_client_compiles_nothing() {
    let work = Workspace::new();
    let server = Server::start(Worker::Chroot);
    work.build(ONE_KERNEL, "").succeeds(&[]);
    work.run("fetch --target gfx1100 --bundle inputs.tar").succeeds(&[]);
    for (name, compiled) in [("a", 1), ("b", 0)] {
        let line = format!(
            "build --target gfx1100 --types {ONE_KERNEL} --bundle inputs.tar --remote {} --out {name}/dist",
            server.url()
        );
        let ran = Ran::of(&mut work.with_cache(name, &line));
        let ran = ran
            .succeeds(&[&format!("{compiled} kernels compiled in this run"), "simulated  passed"]);
        assert_eq!(ran.stderr.contains("of the sysroot"), compiled == 1);
        assert!(work.files(&format!("{name}/{LIBRARY}")) == work.files(LIBRARY));
    }
    assert!(!why(&work, "b").succeeds(&["farm's cache"]).stdout.contains(" ran "));
}
