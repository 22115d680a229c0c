//! What an action can see and do, in the real bubblewrap and the real proot.

use std::io::ErrorKind;
use std::net::TcpListener;

use rocsmith_build::TOOLCHAIN;
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Action, Engine, Isolation, Outcome, Tree};

use crate::support::{ONE_KERNEL, Workspace, context, plan, stack, stdout};

const BOTH: [Isolation; 2] = [Isolation::Bubblewrap, Isolation::Proot];

fn action(args: impl IntoIterator<Item: Into<String>>) -> Action {
    Action::new("a test", &stack().sysroot(TOOLCHAIN).unwrap(), args).uncached()
}

fn run(isolation: Isolation, action: &Action) -> Result<Outcome> {
    let mut config = context().config()?;
    config.isolation = Some(isolation);
    Engine::open(config)?.run(action).inspect(|outcome| assert_eq!(outcome.isolation, isolation))
}

/// Expects the same output from a shell script in both sandboxes.
#[track_caller]
fn prints(script: &str, expected: &str) {
    for isolation in BOTH {
        let outcome = run(isolation, &action(["sh", "-ec", script])).unwrap();
        assert_eq!(stdout(&outcome), expected, "in {isolation}");
    }
}

#[test]
fn the_environment_and_identity_are_fixed() {
    prints(
        "env -u PWD | sort; id; uname -n; umask; pwd",
        "HOME=/tmp\nLC_ALL=C.UTF-8\nPATH=/usr/bin:/usr/sbin\nSOURCE_DATE_EPOCH=315532800\nTZ=UTC\n\
         uid=1000(build) gid=1000(build) groups=1000(build)\nrocsmith\n0022\n/build\n",
    );
}

#[test]
fn the_hosts_files_are_not_there() {
    let work = Workspace::new();
    work.write("secret", "");
    let file = work.path("secret");
    let program = env!("CARGO_BIN_EXE_rocsmith");
    let script = format!("ls -d /usr '{}' '{program}' || ls -A /tmp /build", file.display());
    prints(&script, "/usr\n/build:\n\n/tmp:\n");
}

#[test]
fn only_the_working_and_temporary_folders_can_be_written() {
    prints(
        "for file in /usr/new /etc/hosts /tmp/new /build/new; do
           if true >>$file; then echo $file; fi
         done",
        "/tmp/new\n/build/new\n",
    );
}

#[test]
fn a_server_on_the_host_cannot_be_reached() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let port = server.local_addr().unwrap().port();
    let script = format!(
        "import socket
try: socket.create_connection(('127.0.0.1', {port}), 5)
except OSError: print('refused')"
    );
    prints(&format!("python3 -c \"{script}\""), "refused\n");
    assert_eq!(server.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn both_compile_a_kernel_to_the_same_bytes() {
    let compiler = stack().compiler(&stack().device_libs().unwrap().outputs).unwrap();
    let (inputs, lines) = compiler.sources(stack().engine().store(), &plan(ONE_KERNEL)).unwrap();
    let object = lines[0].iter().find_map(|word| word.strip_prefix("-o")).unwrap();
    let compile = action(&lines[0]).inputs(inputs).output(object);
    let [strong, weak]: [Tree; 2] = BOTH.map(|kind| run(kind, &compile).unwrap().outputs);
    assert!(object.contains("portable"), "{object}");
    assert_eq!(strong.digest(), weak.digest());
}
