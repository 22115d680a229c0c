//! A CMake recipe that is built again, after an edit or after a build that did not finish.

use crate::support::{Ran, Workspace};

const PROJECT: &str = "own/recipes/it/CMakeLists.txt";

/// A recipe for the host that installs its build folder's `made`. `project` is its CMake code.
fn workspace(project: &str) -> Workspace {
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
    let work = workspace(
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

#[test]
fn an_unfinished_build_hands_on_its_objects_and_nothing_else() {
    // The last step stands in for a kill: it fails unless an earlier run has got as far.
    let work = workspace(
        "file(WRITE ${CMAKE_BINARY_DIR}/generated.h \"#define VALUE 1\\n\")\n\
         add_library(it STATIC it.c)\ntarget_include_directories(it PRIVATE ${CMAKE_BINARY_DIR})\n\
         set_target_properties(it PROPERTIES C_COMPILER_LAUNCHER \"sh;${CMAKE_SOURCE_DIR}/note.sh\")\n\
         add_custom_target(last ALL COMMAND sh ${CMAKE_SOURCE_DIR}/last.sh DEPENDS it)\n",
    );
    work.write("own/recipes/it/it.c", "#include \"generated.h\"\nint value = VALUE;\n");
    work.write("own/recipes/it/note.sh", "echo compiled >>made/list\nexec \"$@\"\n");
    work.write("own/recipes/it/last.sh", "echo last >>made/list\ntest -d ../earlier\n");
    build(&work).fails(1, &["build it failed"]);

    // After an edit, what the failed run left is not offered.
    work.write("own/recipes/it/unused", "");
    build(&work).fails(1, &["build it failed"]);

    build(&work).succeeds(&[]);
    assert_eq!(work.read("dist/it/made/list"), "configured\nlast\n");
}
