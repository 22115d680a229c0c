//! `exec --install`, with small packages of Debian's and of the test's own.

use crate::support::{Ran, Workspace};

const EXEC: &str = "exec --target gfx1100 --layer hip";

/// Packs the folder `name` as `name.deb`. `fields` follow the `Package` line of its control file.
pub(super) fn pack(work: &Workspace, name: &str, fields: &str) {
    let control = format!("Package: {name}\nMaintainer: none\nDescription: it\n{fields}\n");
    work.write(&format!("{name}/DEBIAN/control"), control);
    let line =
        format!("{EXEC} --install dpkg,tar -- dpkg-deb -Znone --root-owner-group --build {name}");
    work.run(&line).succeeds(&[]);
}

fn exec(work: &Workspace, flags: &str) -> Ran {
    work.run(&format!("{EXEC} {flags}"))
}

#[test]
fn packages_and_files_come_with_their_dependencies_and_can_be_pinned() {
    let work = Workspace::new();
    work.write_program("mine/usr/libexec/a/b/mine", "hello | awk '{ print $2 }'");
    pack(&work, "mine", "Version: 1\nArchitecture: all\nDepends: hello, libc6 (>= 2)");
    let install = "--install mine.deb,mawk";

    let ran = exec(&work, &format!("{install} --write-lock pinned -- mine")).succeeds(&["world!"]);
    for said in ["installed 3 packages", "mine 1, from mine.deb", "  hello 2.", "index of forky"] {
        assert!(ran.stderr.contains(said), "{}", ran.stderr);
    }
    exec(&work, &format!("{install} --offline -- mine")).succeeds(&["world!"]);
    assert_ne!(exec(&work, "-- hello").code, Some(0));

    // With the lock no index is needed, and this mirror has none.
    let empty = format!("--mirror file://{}", work.path("mine").display());
    exec(&work, &format!("{install} {empty} -- mine")).fails(1, &["has no suite forky"]);
    exec(&work, &format!("{install} {empty} --overlay pinned -- mine")).succeeds(&["world!"]);
    work.run("exec --target gfx1100 --overlay pinned --layer installed -- hello")
        .succeeds(&["Hello"]);
    work.run("update --overlay pinned --stack forky --layer installed --dry-run").succeeds(&[]);

    work.write("pinned/manifests/stacks/forky.toml", "# edited\n");
    let ran = exec(&work, &format!("{install} --write-lock pinned -- mine"));
    assert_ne!(ran.code, Some(0));
    assert_eq!(work.read("pinned/manifests/stacks/forky.toml"), "# edited\n");
}

#[test]
fn what_cannot_be_installed_is_explained() {
    let work = Workspace::new();
    pack(&work, "foreign", "Version: 1\nArchitecture: s390x");
    pack(&work, "needy", "Version: 1\nArchitecture: all\nDepends: libc6 (>= 99)");
    pack(&work, "hostile", "Version: 1\nArchitecture: all\nConflicts: libc6");
    work.write("text.deb", "no archive");
    for (flags, code, why) in [
        ("helo", 1, "the index has hello"),
        ("hello/sid", 2, "a suite that the stack does not use"),
        ("foreign.deb", 2, "it is for s390x"),
        ("needy.deb", 1, "needy needs libc6 (>= 99)"),
        ("hostile.deb", 1, "conflicts with the installed libc6"),
        ("text.deb", 2, "cannot install text.deb"),
        ("absent.deb", 2, "no such file"),
        ("never-chosen --offline", 1, "drop `--offline`"),
    ] {
        exec(&work, &format!("--install {flags} -- true")).fails(code, &[why]);
    }
}
