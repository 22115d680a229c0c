//! A CMake recipe that is built again, after an edit or after a build that failed.

use crate::kernel_library::{DEVICE_HEADER, TWICE, kernel_library};
use crate::support::{Ran, Workspace};

const PROJECT: &str = "own/recipes/it/CMakeLists.txt";

/// A recipe for the host that installs its build folder's `made`. `project` is its CMake code.
pub(crate) fn cmake_workspace(project: &str) -> Workspace {
    let work = Workspace::new();
    // The option gives each test a build folder and results of its own in the shared cache.
    let unique = work.path("").file_name().unwrap().display().to_string();
    let recipe = format!(
        "format = 2\ndescription = \"Files\"\nversion = \"1.0.0\"\nper-target = false\n\
         [build]\nsystem = \"cmake\"\noptions = [\"-DUNIQUE={unique}\"]\noutputs = [\"made/list\"]\n\
         [[smoke]]\nname = \"it is there\"\nrun = \"cat prefix/made/list\"\nsays = \"configured\"\n"
    );
    work.write("own/recipes/it.toml", recipe);
    let start = "cmake_minimum_required(VERSION 3.21)\nproject(it C)\n\
                 file(APPEND ${CMAKE_BINARY_DIR}/made/list \"configured\\n\")\n\
                 install(DIRECTORY ${CMAKE_BINARY_DIR}/made DESTINATION .)\n";
    work.write(PROJECT, [start, project].concat());
    work
}

fn build(work: &Workspace) -> Ran {
    work.run("build --overlay own --component it --target gfx1100")
}

#[test]
fn nothing_of_a_removed_file_or_a_dropped_option_stays() {
    let work = cmake_workspace(
        "file(GLOB notes *.note)\nfile(COPY ${notes} DESTINATION made)\n\
         set(EXTRA ON)\nif(EXTRA)\nfile(WRITE ${CMAKE_BINARY_DIR}/made/extra \"\")\nendif()\n",
    );
    work.write("own/recipes/it/kept.note", "");
    work.write("own/recipes/it/removed.note", "");
    build(&work).succeeds(&[]);
    assert_eq!(work.files("dist/it/made").len(), 4);

    std::fs::remove_file(work.path("own/recipes/it/removed.note")).unwrap();
    work.edit(PROJECT, "EXTRA ON", "EXTRA OFF");
    build(&work).succeeds(&[]);
    assert_eq!(Vec::from_iter(work.files("dist/it/made").into_keys()), ["kept.note", "list"]);
    assert_eq!(work.read("dist/it/made/list"), "configured\n");
}

/// The files that the last build compiled on their own, by name.
fn compiled(work: &Workspace) -> Vec<String> {
    let why = work.run("why compile").succeeds(&[]).stdout;
    let names =
        why.lines().filter_map(|line| line.split_once("\"compile recipe/")?.1.split_once(' '));
    let mut names = Vec::from_iter(names.map(|(name, _)| name.to_owned()));
    names.sort();
    names
}

#[test]
fn only_what_reads_an_edited_file_is_compiled_again() {
    let work = cmake_workspace(
        "add_custom_command(OUTPUT made.h COMMAND cp ${CMAKE_SOURCE_DIR}/made.in made.h)\n\
         add_executable(sum main.c a.c b.c c.c made.h)\n\
         target_compile_definitions(sum PRIVATE \"UNIQUE=\\\"${UNIQUE}\\\"\")\n\
         target_include_directories(sum PRIVATE ${CMAKE_BINARY_DIR})\n\
         add_custom_command(TARGET sum POST_BUILD COMMAND sum >made/sum)\n",
    );
    let write = |name: &str, text: &str| work.write(&format!("own/recipes/it/{name}"), text);
    let gives = |sum: &str, names: &[&str]| {
        build(&work).succeeds(&[]);
        assert_eq!(work.read("dist/it/made/sum"), sum);
        assert_eq!(compiled(&work), names);
    };
    write(
        "main.c",
        "#include <stdio.h>\nextern int a, b, c;\nint main() { printf(\"%d\", a + b + c); }\n",
    );
    write("a.c", "#include \"empty/../a b.h\"\nint a = A;\n");
    write("empty/unread", "");
    write("a b.h", "#define A 1\n");
    write("b.c", "#include \"made.h\"\nint b = B;\n");
    write("made.in", "#define B 20\n");
    write("c.c", "#if __has_include(\"later.h\")\nint c = 400;\n#else\nint c = 300;\n#endif\n");
    gives("321", &["a.c", "b.c", "c.c", "main.c"]);
    write("a b.h", "#define A 2\n");
    gives("322", &["a.c"]);
    write("made.in", "#define B 30\n");
    gives("332", &["b.c"]);
    write("later.h", "");
    gives("432", &["c.c"]);

    // No list of a compilation's files has the one that the assembler reads.
    write("b.c", "__asm__(\".data\\n.globl b\\nb: .incbin \\\"../recipe/b.bin\\\"\");\n");
    for (bytes, sum) in [("\x05\0\0\0", "407"), ("\x06\0\0\0", "408")] {
        write("b.bin", bytes);
        build(&work).succeeds(&[]);
        assert_eq!(work.read("dist/it/made/sum"), sum);
    }

    write("a.c", "int a = ;\n");
    build(&work).fails(1, &["compile recipe/a.c of it failed", "expected expression"]);
    write("a.c", "#include \"absent.h\"\n");
    build(&work).fails(1, &["build it failed", "'absent.h' file not found"]);
    write("a.c", "int a = 3;\n");
    build(&work).succeeds(&[]);
    assert!(!compiled(&work).contains(&"main.c".to_owned()));
}

#[test]
fn a_header_that_only_the_gpus_side_reads_counts_too() {
    let work = kernel_library();
    let line = format!("build {TWICE} --target gfx1103");
    work.run(&line).succeeds(&["passed     it doubles"]);
    work.write(DEVICE_HEADER, "#define OFFSET 1\n");
    work.run(&line).fails(1, &["it did not print `42`", "43"]);
}
