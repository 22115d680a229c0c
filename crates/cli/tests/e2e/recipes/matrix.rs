//! `matrix run`, on recipes that cost nothing.

use rocsmith_catalog::MatrixCell;

use super::{plain, recipe};
use crate::support::{ONE_KERNEL, ROOT, Workspace, context};

const RUN: &str = "matrix run --overlay own --file m.toml";

fn workspace() -> Workspace {
    let work = Workspace::new();
    plain(&work, "good", "");
    recipe(&work, "bad", "", "", "echo 'error: <b> | broken' >&2; exit 1");
    let text = format!(
        "format = 1\nstacks = [\"Forky\"]\ncomponents = [\"bad\", \"good\", \"hiptensor\"]\n\
         targets = [\"gfx1100\", \"RX 6800\"]\n\
         [[exclude]]\ncomponents = [\"bad\", \"hiptensor\"]\ntargets = [\"gfx1030\"]\n\
         [[include]]\nstacks = [\"forky\"]\ncomponents = [\"gemm\"]\ntargets = [\"gfx1100\"]\n\
         types = [\"{ONE_KERNEL}\"]\n"
    );
    work.write("m.toml", text);
    work
}

#[test]
fn a_matrix_drops_what_is_ruled_out_and_goes_on_after_a_failure() {
    let work = workspace();
    let ran =
        work.run(RUN).fails(1, &["1 of the matrix's cells failed", "bad for gfx1100 on forky"]);
    for line in [
        "passed: good for gfx1030 on forky: compiled",
        "dropped: hiptensor for gfx1100 on forky: the stack forky does not supply hiptensor",
        "on forky (Cijk_Ailk_Bljk_ZB): simulated",
        "3 passed, 1 failed, 0 failed as expected, 1 dropped",
    ] {
        assert!(ran.stdout.contains(line), "{line}\n{}", ran.stdout);
    }
    assert!(work.path("dist/forky/gfx1030/share/good").exists());
    assert!(work.read("dist/matrix.md").contains(r"error: \<b\> \| broken |"));
    let junit = work.read("dist/matrix.xml");
    assert!(junit.contains("failures=\"1\"") && junit.contains("&lt;b&gt;"), "{junit}");

    let cells = |flags: &str| {
        work.run(&format!("{RUN} --json {flags}")).json()["cells"].as_array().unwrap().clone()
    };
    let (whole, parts) = (cells(""), [cells("--shard 1/2"), cells("--shard 2/2")].concat());
    assert!(whole.len() == parts.len() && whole.iter().all(|cell| parts.contains(cell)));
    assert!(work.path("dist/matrix-2-of-2.json").exists());
    assert_eq!(work.run(&format!("{RUN} --shard 3/2")).code, Some(2));
}

#[test]
fn an_expected_failure_must_happen_as_it_is_described() {
    let work = workspace();
    let expect = "[[expect-failure]]\ncomponents = [\"bad\"]\nsays = \"broken\"\nreason = \"a known fault\"\n";
    work.write("m.toml", work.read("m.toml") + expect);
    work.run(RUN).succeeds(&["failed as expected: bad for gfx1100 on forky: a known fault"]);
    recipe(&work, "bad", "", "", "exit 1");
    work.run(RUN).fails(1, &["bad for gfx1100"]);
    plain(&work, "bad", "");
    assert!(work.run(RUN).fails(1, &[]).stdout.contains("it passed, and was to fail"));
}

#[test]
fn a_wrong_matrix_is_refused_before_anything_is_built() {
    let work = workspace();
    work.edit("m.toml", ONE_KERNEL, "f8");
    work.run(RUN).fails(2, &["`f8` names no problem type"]);
    work.edit("m.toml", "\"good\"", "\"goood\"");
    work.edit("m.toml", "[\"gfx1030\"]", "[\"gfx900\"]");
    work.run(RUN)
        .fails(2, &["m.toml:3: unknown component `goood`", "m.toml:5: this matches no cell"]);
    work.run("matrix run").fails(2, &["ci/matrix.toml", "--file"]);
    assert!(!work.path("dist").exists());
}

#[test]
fn the_projects_matrix_has_every_recipe_for_a_gpu() {
    let bytes = std::fs::read(format!("{ROOT}/ci/matrix.toml")).unwrap();
    let cells = MatrixCell::read_all("ci/matrix.toml", &bytes, context().catalog()).unwrap();
    for entry in std::fs::read_dir(format!("{ROOT}/recipes")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if let Some(name) = name.strip_suffix(".toml").filter(|name| *name != "llvm") {
            assert!(cells.iter().any(|cell| cell.component == name), "{name}");
        }
    }
}
