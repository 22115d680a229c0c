//! Recipes that are wrong, and builds that fail.

use super::{build, plain, recipe};
use crate::support::{Ran, Workspace};

#[test]
fn a_problem_in_a_recipe_is_reported_with_its_line() {
    let work = Workspace::without_toolchain();
    recipe(&work, "it", "depends = [\"rocfftt\"]", "", "");
    build(&work, "it", "").fails(2, &["it.toml:5: unknown component `rocfftt`"]);
    let many =
        format!("[{}]", Vec::from_iter((0..70).map(|number| format!("\"v{number}\""))).join(","));
    let tables =
        format!("[[instances]]\nfile = \"recipe/a.cpp\"\neach = {{ A = {many}, B = {many} }}");
    recipe(&work, "it", "", &tables, "");
    build(&work, "it", "").fails(2, &["up to 4096 instances"]);
    work.edit("own/recipes/it.toml", "version = \"1.0.0\"\n", "");
    build(&work, "it", "").fails(2, &["`version` is missing"]);
    work.edit("own/recipes/it.toml", "format = 2", "format = 3");
    build(&work, "it", "").fails(2, &["format 3 is newer than this rocsmith"]);
}

#[test]
fn dependencies_that_cannot_be_built_are_refused() {
    let work = Workspace::without_toolchain();
    plain(&work, "a", "depends = [\"b\"]");
    plain(&work, "b", "depends = [\"a\"]");
    build(&work, "a", "").fails(2, &["a -> b -> a"]);
    plain(&work, "b", "depends = [\"hip\"]");
    build(&work, "a", "").fails(2, &["cannot build hip, which b depends on", "it has no recipe"]);
    plain(&work, "b", "depends = [\"rocfft\", \"gcc\"]");
    build(&work, "a", "--dry-run").fails(1, &["no stack can build a"]);
}

#[test]
fn a_recipe_saved_on_windows_builds_the_same() {
    let work = Workspace::new();
    plain(&work, "it", "");
    let digest =
        || build(&work, "it", "--json").succeeds(&[]).json()["reports"][0]["sha256"].clone();
    let clean = digest();
    let text = work.read("own/recipes/it.toml");
    work.write("own/recipes/it.toml", format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n")));
    assert_eq!(digest(), clean);
}

#[test]
fn a_failure_shows_the_first_error_and_shell_opens_its_sandbox() {
    let work = Workspace::new();
    plain(&work, "it", "");
    work.edit("own/recipes/it.toml", "system = \"script\"", "system = \"cmake\"");
    work.edit(
        "own/recipes/it.toml",
        "script = '''\nmkdir -p prefix/share\necho hello >prefix/share/it\n'''",
        "",
    );
    build(&work, "it", "").fails(2, &["has no recipe/CMakeLists.txt"]);
    work.write(
        "own/recipes/it/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(it C)\nadd_library(it it.c)\ninstall(TARGETS it)\n",
    );
    // A file whose headers cannot be listed is compiled in the build's last step.
    for (line, action, cause, made) in [
        ("int a = missing;", "compile recipe/it.c of it", "undeclared identifier", "\nit.c.o\n"),
        ("#include <missing>", "build it", "file not found", "\nlibit.a\n"),
    ] {
        work.write("own/recipes/it/it.c", format!("#warning \"error: not the cause\"\n{line}\n"));
        let heading = format!("error: {action} for gfx1100 failed");
        let failed = build(&work, "it", "").fails(1, &[&heading, "the full log is"]);
        let error = &failed.stderr[failed.stderr.find(&heading).unwrap()..];
        assert!(error.lines().nth(1).unwrap().contains(cause), "{error}");
        let id = error.split("`shell ").nth(1).unwrap().split('`').next().unwrap();

        let inside =
            |script: &str| Ran::of(work.command(&format!("shell {id} -- sh -c")).arg(script));
        assert!(inside("sh .command 2>&1").stdout.contains(cause));
        inside("echo 'int a;' >recipe/it.c && sh .command && ls -R").succeeds(&[made]);
        assert_eq!(inside("exit 7").code, Some(7));
        // The object that was made in there must not pass for this source's.
        build(&work, "it", "").fails(1, &[cause]);
    }
    work.run("shell 0123456789abcdef").fails(1, &["does not have the failed action"]);
    work.run("shell ../records").fails(2, &["names no action"]);
}

#[test]
fn a_prefix_that_cannot_be_moved_is_refused() {
    let work = Workspace::new();
    for (script, said) in [
        ("echo $PREFIX >prefix/share/it", "share/it names /build/prefix"),
        ("ln -s /usr/bin/env prefix/share/it", "links to /usr/bin/env"),
        ("echo /build/deps/lib >prefix/share/it.pc", "names /build/deps"),
    ] {
        recipe(&work, "it", "", "", script);
        build(&work, "it", "").fails(1, &["cannot be moved", said]);
    }
}

#[test]
fn only_the_instances_that_are_asked_for_or_have_changed_are_compiled() {
    let work = Workspace::new();
    let tables = "[[instances]]\nfile = \"recipe/kernels/k.cpp\"\nflags = [\"-nogpuinc\"]\ntypes = [\"f32\"]\n\
                  each = { T = [\"float\"], N = [\"1\", \"2\"] }\n\
                  [[instances]]\nfile = \"recipe/kernels/k.cpp\"\nflags = [\"-nogpuinc\"]\ntypes = [\"f64\"]\n\
                  each = { T = [\"double\"], N = [\"1\"] }\n\
                  [[instances]]\nfile = \"recipe/kernels/k.cpp\"\ntargets = [\"cdna\"]\neach = { T = [\"void\"] }";
    recipe(&work, "it", "", tables, "(echo hello; ls instances) >prefix/share/it");
    work.write("own/recipes/it/kernels/k.cpp", format!("// {:?}\nT a = N;\n", work.path("")));
    build(&work, "it", "--types f32").succeeds(&["instances  2, of which 2 were compiled now"]);
    work.write("own/recipes/it/README", "is no input of an instance");
    build(&work, "it", "").succeeds(&["instances  3, of which 1 were compiled now"]);
    assert_eq!(
        work.read("dist/gfx1100/share/it"),
        "hello\nk-1-double.o\nk-1-float.o\nk-2-float.o\n"
    );
    build(&work, "it", "--types int8").fails(1, &["has no instance to build", "it has f32, f64"]);
}

#[test]
fn smoke_tests_that_were_asked_for_and_cannot_run_fail_the_build() {
    let work = Workspace::new();
    plain(&work, "it", "");
    for (component, versions) in [("llvm", ">=21"), ("device-libs", ">=7")] {
        let backport = format!(
            "format = 1\nsources.us = 'us'\n[[provides]]\ncapabilities = ['gfx1250']\n\
             versions = '{versions}'\nstrength = 'inferred'\nsource = 'us'\n"
        );
        work.write(&format!("own/manifests/components/{component}.toml"), backport);
    }
    work.run("build --overlay own --component it --target gfx1250 --run sim")
        .fails(1, &["cannot run the smoke tests of it", "does not model gfx1250"]);
}
