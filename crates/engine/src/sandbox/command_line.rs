//! The sandboxes' command lines. Nothing here does I/O.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::bare;
use super::isolation::Isolation;
use super::program::{Access, HOSTNAME, Program, WORK_DIR};
use super::root::{Root, RunFolders};

/// The devices that every program gets. bubblewrap's `--dev` has the same.
pub(super) const DEVICES: [&str; 6] =
    ["/dev/full", "/dev/null", "/dev/random", "/dev/tty", "/dev/urandom", "/dev/zero"];

#[derive(Default)]
struct Line(Vec<OsString>);

impl Line {
    fn words(&mut self, words: &str) {
        self.0.extend(words.split(' ').map(Into::into));
    }

    fn option(&mut self, name: &str, values: &[&Path]) {
        self.0.push(name.into());
        self.0.extend(values.iter().map(Into::into));
    }

    fn joined(&mut self, first: impl AsRef<OsStr>, separator: &str, second: impl AsRef<OsStr>) {
        self.0.push([first.as_ref(), second.as_ref()].join(OsStr::new(separator)));
    }
}

/// The arguments that follow the name of `bwrap`, `proot` or `env`.
pub(super) fn arguments(
    isolation: Isolation,
    root: &Root,
    folders: &RunFolders,
    program: &Program,
) -> Vec<OsString> {
    let mut line = Line::default();
    match isolation {
        Isolation::Bubblewrap => bubblewrap(&mut line, root, folders, program),
        Isolation::Proot => proot(&mut line, root, folders, program),
        Isolation::None | Isolation::Remote => return bare::arguments(folders, program),
    }
    if program.batch {
        // The shell stays as the parent. It reaps orphans as process 1 must, and turns a signal
        // into an exit code in the same way under both sandboxes.
        line.words("/bin/sh -c");
        line.0.extend([r#""$@"; exit"#.into(), "sh".into()]);
    }
    // Set last of all, so that `LD_PRELOAD` and its kin act on nothing but the program.
    line.words("/usr/bin/env -i");
    for (name, value) in &program.env {
        line.joined(name, "=", value);
    }
    line.0.extend(program.args.iter().cloned());
    line.0
}

fn bubblewrap(line: &mut Line, root: &Root, folders: &RunFolders, program: &Program) {
    line.words("--unshare-all --unshare-user --die-with-parent --cap-drop ALL");
    line.words(&format!("--hostname {HOSTNAME} --uid {0} --gid {0}", program.user));
    if program.batch {
        // bubblewrap does not wait for a process 1 of its own, so its resource usage would be lost.
        line.words("--new-session --as-pid-1");
    }
    // Entry by entry rather than as a whole, which leaves room to create mount points.
    for (name, link) in &root.top {
        let inside = Path::new("/").join(name);
        match link {
            Some(target) => line.option("--symlink", &[target, &inside]),
            None => line.option("--ro-bind", &[&root.folder.join(name), &inside]),
        }
    }
    line.words("--proc /proc --dev /dev");
    line.option("--bind", &[&folders.tmp, "/tmp".as_ref()]);
    line.option("--bind", &[&folders.build, WORK_DIR.as_ref()]);
    for bind in &program.binds {
        let option = match bind.access {
            Access::Read => "--ro-bind",
            Access::Write => "--bind",
            Access::Device => "--dev-bind",
        };
        line.option(option, &[&bind.host, &bind.inside]);
    }
    line.words("--remount-ro /");
    line.option("--chdir", &[&program.current_dir]);
    line.words("--");
}

fn proot(line: &mut Line, root: &Root, folders: &RunFolders, program: &Program) {
    line.words(&format!("--kill-on-exit -i {0}:{0}", program.user));
    if program.batch {
        // The host name comes only with a whole `uname`, and costs the fast clock of the vDSO.
        let machine = std::env::consts::ARCH;
        line.words(&format!(r"-k \Linux\{HOSTNAME}\6.1.0\#1\{machine}\(none)\-1\"));
    }
    line.option("-r", &[&folders.top]);
    for (name, _) in root.top.iter().filter(|(_, link)| link.is_none()) {
        line.words("-b");
        line.joined(root.folder.join(name), ":/", name);
    }
    for path in DEVICES.iter().chain(&["/proc"]) {
        line.option("-b", &[path.as_ref()]);
    }
    let fixed = [(&folders.tmp, "/tmp"), (&folders.tmp, "/dev/shm"), (&folders.build, WORK_DIR)];
    let fixed = fixed.map(|(host, inside)| (host, Path::new(inside)));
    let chosen = program.binds.iter().map(|bind| (&bind.host, &*bind.inside));
    for (host, inside) in fixed.into_iter().chain(chosen) {
        line.words("-b");
        line.joined(host, ":", inside);
    }
    line.option("-w", &[&program.current_dir]);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sysroot::Sysroot;

    #[test]
    fn command_lines() {
        let top = vec![("bin".into(), Some("usr/bin".into())), ("usr".into(), None)];
        let root = Root { folder: "/R".into(), top };
        let folders = RunFolders { build: "/B".into(), tmp: "/T".into(), top: "/P".into() };
        let mut plain = Program::new(&Sysroot::new([]), ["cc", "a.c"]);
        plain.env = [("A".into(), "b".into())].into();
        let batch = Program { batch: true, ..plain.clone() };
        let bound = plain.bind("/h", "/r").bind_writable("/i", "/w").bind_device("/dev/x");
        let bound = bound.current_dir("/w");

        let bwrap = "--unshare-all --unshare-user --die-with-parent --cap-drop ALL \
                     --hostname rocsmith --uid 1000 --gid 1000";
        let mounts = "--symlink usr/bin /bin --ro-bind /R/usr /usr --proc /proc --dev /dev \
                      --bind /T /tmp --bind /B /build";
        let proot = "--kill-on-exit -i 1000:1000";
        let binds = "-r /P -b /R/usr:/usr -b /dev/full -b /dev/null -b /dev/random -b /dev/tty \
                     -b /dev/urandom -b /dev/zero -b /proc -b /T:/tmp -b /T:/dev/shm -b /B:/build";
        let uname = format!(r"-k \Linux\rocsmith\6.1.0\#1\{}\(none)\-1\", std::env::consts::ARCH);
        let shell = r#"/bin/sh -c "$@"; exit sh"#;
        let chosen = "--ro-bind /h /r --bind /i /w --dev-bind /dev/x /dev/x";
        let session = "--new-session --as-pid-1";
        let cases: [(_, _, &[&str]); 4] = [
            (
                Isolation::Bubblewrap,
                &batch,
                &[bwrap, session, mounts, "--remount-ro / --chdir /build --", shell],
            ),
            (
                Isolation::Bubblewrap,
                &bound,
                &[bwrap, mounts, chosen, "--remount-ro / --chdir /w --"],
            ),
            (Isolation::Proot, &batch, &[proot, &uname, binds, "-w /build", shell]),
            (Isolation::Proot, &bound, &[proot, binds, "-b /h:/r -b /i:/w -b /dev/x:/dev/x -w /w"]),
        ];
        for (isolation, program, expected) in cases {
            let line = arguments(isolation, &root, &folders, program).join(" ".as_ref());
            assert_eq!(line, *format!("{} /usr/bin/env -i A=b cc a.c", expected.join(" ")));
        }
    }
}
