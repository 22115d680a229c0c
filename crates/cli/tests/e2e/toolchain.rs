//! `--toolchain`. The program runs inside a sysroot, as on a machine that has clang installed.

use std::fs;
use std::os::unix::fs::symlink;

use rocsmith_build::TOOLCHAIN;
use rocsmith_engine::Program;

use crate::note::{NOTE, note};
use crate::support::{LIBRARY, ONE_KERNEL, Ran, Workspace, context, stack_named};

/// Runs `line` in `work`, on a machine that is the toolchain of the stack `machine`.
fn run_on(machine: &str, work: &Workspace, line: &str) -> Ran {
    let stack = stack_named(machine, "gfx1100");
    let config = context().config().unwrap();
    let line = ["/rocsmith", "--offline"].into_iter().chain(line.split_whitespace());
    let program = Program::new(&stack.sysroot(TOOLCHAIN).unwrap(), line)
        .bind(env!("CARGO_BIN_EXE_rocsmith"), "/rocsmith")
        .bind_writable(&config.cache, "/cache")
        .bind_writable(work.path(""), "/work")
        .current_dir("/work")
        .env("ROCSMITH_CACHE", "/cache");
    Ran::of(&mut stack.engine().command(&program).unwrap())
}

#[test]
fn check_lists_what_an_upgrade_breaks_rebuilds_and_frees() {
    let work = Workspace::new();
    let line = "check --target gfx1100 --toolchain /usr/lib/llvm-22";
    run_on("experimental", &work, line).succeeds(&[
        "from forky's llvm 21.1.8 to 22.1.8",
        "breaks:\n  device-libs 7.0.2 needs cube and media builtins",
        "rebuilds:\n  device-libs: llvm compiles it; its patches change",
        "patches to add:\n  device-libs/media-features\n  device-libs/no-unify-metadata\n",
    ]);
    let line = "check --target gfx1100 --toolchain /usr/lib/llvm-21/bin --stack experimental";
    run_on("forky", &work, line).succeeds(&[
        "breaks: nothing",
        "the new compiler cannot read llvm 22.1.8's bitcode",
        "patches that can go:\n  device-libs/media-features\n",
    ]);
}

#[test]
fn capabilities_are_probed_and_not_taken_from_the_version() {
    let work = Workspace::new();
    let refuse = r#"case "$*" in *gfx1100*) echo 'error: invalid target ID' >&2; exit 1;; esac"#;
    work.write_program("own/bin/clang", &format!("{refuse}\nexec clang-21 \"$@\""));
    symlink("/usr/bin/opt-21", work.path("own/bin/opt")).unwrap();
    run_on("forky", &work, "check --target gfx1101 --toolchain own")
        .succeeds(&["loses: gfx1100\n"]);
    run_on("forky", &work, "check --target gfx1100 --toolchain own")
        .fails(1, &["support for gfx1100"]);
    run_on("forky", &work, "build --target gfx1101 --toolchain own")
        .fails(1, &["own/bin/ld.lld is missing (lld)"]);
    run_on("forky", &work, "check --target gfx1101 --toolchain own --with llvm=17")
        .fails(2, &["a second compiler"]);
    work.run("check --target gfx1100 --toolchain .").fails(2, &["there is no compiler in ."]);
    work.write_program("own/bin/clang", "echo 'error: no such target' >&2; exit 1");
    work.run("check --target gfx1100 --toolchain own")
        .fails(1, &["cannot compile the simplest kernel", "no such target"]);
}

#[test]
fn a_build_runs_the_installed_compiler_and_runs_again_when_that_changes() {
    let work = Workspace::new();
    work.run("fetch --target gfx1100 --layer sandbox").succeeds(&[]);
    fs::create_dir_all(work.path("llvm/bin")).unwrap();
    for name in ["lib", "bin/clang++", "bin/ld.lld", "bin/llvm-link", "bin/llvm-objdump", "bin/opt"]
    {
        symlink(format!("/usr/lib/llvm-21/{name}"), work.path(&format!("llvm/{name}"))).unwrap();
    }
    work.write(
        "own/recipes/device-libs.toml",
        "format = 1\ndescription = \"A mark\"\n[build]\nsystem = \"cmake\"\nproject = \"recipe\"\n\
         outputs = [\"mark\"]\n[[smoke]]\nname = \"it is there\"\nrun = \"cat prefix/mark\"\nsays = \"MARK\"\n",
    );
    work.write(
        "own/recipes/device-libs/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\n\
         install(CODE \"execute_process(COMMAND ${CMAKE_C_COMPILER} -dM -E -x c /dev/null OUTPUT_FILE mark)\")\n\
         install(FILES ${CMAKE_BINARY_DIR}/mark DESTINATION .)\n",
    );
    for mark in ["first", "second"] {
        work.write_program("llvm/bin/clang", &format!("exec clang-21 -DMARK={mark} \"$@\""));
        let line = "build --target gfx1100 --component device-libs --overlay own --toolchain llvm";
        run_on("forky", &work, line).succeeds(&[]);
        assert!(work.read("dist/device-libs/mark").contains(&format!("MARK {mark}\n")));
    }
}

#[test]
fn a_build_runs_again_when_the_configuration_or_a_header_changes() {
    let work = Workspace::new();
    work.run("fetch --target gfx1100 --layer sandbox").succeeds(&[]);
    let stack = stack_named("forky", "gfx1100");
    let sysroot = stack.engine().sysroot_folder(&stack.sysroot(TOOLCHAIN).unwrap()).unwrap();
    fs::create_dir_all(work.path("llvm/bin")).unwrap();
    // Clang reads the configuration file beside its real program, so that is a copy.
    fs::copy(sysroot.join("usr/lib/llvm-21/bin/clang"), work.path("llvm/bin/clang")).unwrap();
    for name in ["lib", "bin/clang++", "bin/ld.lld", "bin/llvm-link", "bin/llvm-objdump", "bin/opt"]
    {
        symlink(format!("/usr/lib/llvm-21/{name}"), work.path(&format!("llvm/{name}"))).unwrap();
    }
    work.write(
        "own/recipes/mark.toml",
        "format = 2\ndescription = \"A mark\"\nversion = \"1.0.0\"\nper-target = false\n\
         layer = \"toolchain\"\n[build]\nsystem = \"script\"\noutputs = [\"mark\"]\n\
         script = \"mkdir prefix; $CC -E -P -I/work/named recipe/mark.c -o prefix/mark\"\n\
         [[smoke]]\nname = \"it is there\"\nrun = \"cat prefix/mark\"\nsays = \"mark\"\n",
    );
    work.write("own/recipes/mark/mark.c", "#include <a.h>\n#include <b.h>\nmark FLAG MORE\n");
    work.write("llvm/bin/clang.cfg", "-DFLAG=1 -isystem /work/headers @../../more.rsp\n");
    work.write("more.rsp", "-DMORE=1\n");
    work.write("headers/a.h", "a1\n");
    work.write("named/b.h", "b1\n");
    let build = || {
        let line = "build --target gfx1100 --component mark --overlay own --toolchain llvm";
        run_on("forky", &work, line).succeeds(&[]);
        Vec::from_iter(work.read("dist/mark/mark").split_whitespace()).join(" ")
    };
    assert_eq!(build(), "a1 b1 mark 1 1");
    for (file, expected) in [
        ("llvm/bin/clang.cfg", "a1 b1 mark 2 1"),
        ("more.rsp", "a1 b1 mark 2 2"),
        ("headers/a.h", "a2 b1 mark 2 2"),
        ("named/b.h", "a2 b2 mark 2 2"),
    ] {
        work.edit(file, "1", "2");
        assert_eq!(build(), expected, "{file}");
    }
}

#[test]
fn a_packages_build_does_not_see_the_users_files() {
    let work = Workspace::new();
    work.run("fetch --target gfx1100 --layer sandbox").succeeds(&[]);
    work.write("private/key", "");
    let script = "echo hello $(ls $CC) >prefix/share/note\n\
                  echo $(ls /work/private) >prefix/share/seen";
    note(&work, "", script);
    // bubblewrap cannot always run inside itself.
    let own = "--toolchain /usr/lib/llvm-21 --sandbox proot";
    let line = format!("package {NOTE} {own} --format deb --json");
    let packaged = run_on("forky", &work, &line).succeeds(&[]).json();
    let file = packaged["packages"][0]["file"].as_str().unwrap();
    let rebuilt = run_on("forky", &work, &format!("rebuild {file} {own}"))
        .fails(1, &["share/seen: it differs"]);
    assert!(!rebuilt.stderr.contains("share/note:"), "{}", rebuilt.stderr);
}

#[test]
#[ignore = "builds the device libraries once more"]
fn an_installed_compiler_builds_the_same_bytes_as_the_locked_one() {
    let work = Workspace::new();
    work.run("fetch --target gfx1100 --layer sandbox").succeeds(&[]);
    work.build(ONE_KERNEL, "").succeeds(&[]);
    let locked = work.files(LIBRARY);
    let line = format!(
        "build --target gfx1100 --types {ONE_KERNEL} --toolchain /usr/lib/llvm-21 --out host"
    );
    run_on("forky", &work, &line)
        .succeeds(&["toolchain  /usr/lib/llvm-21, which no lock pins", "simulated  passed"]);
    assert!(work.files("host/gfx1100/lib/rocblas/library") == locked);
}
