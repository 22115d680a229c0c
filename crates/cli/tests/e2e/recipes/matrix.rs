//! `matrix run`, on recipes that cost nothing.

use rocsmith_catalog::MatrixCell;

use super::{plain, recipe};
use crate::support::{ONE_KERNEL, ROOT, Ran, Workspace, assert_has, context};

const RUN: &str = "matrix run --overlay own --file m.toml";

fn workspace() -> Workspace {
    let work = Workspace::new();
    plain(&work, "good", "");
    recipe(&work, "bad", "", "", "echo 'error: <b> | broken' >&2; exit 1");
    let text = format!(
        "format = 1\nstacks = [\"Forky\"]\ncomponents = [\"bad\", \"good\", \"gcc\"]\n\
         targets = [\"gfx1100\", \"RX 6800\"]\n\
         [[exclude]]\ncomponents = [\"bad\", \"gcc\"]\ntargets = [\"gfx1030\"]\n\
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
    assert_has(
        &ran.stdout,
        &[
            "passed: good for gfx1030 on forky: compiled",
            "dropped: gcc for gfx1100 on forky: the stack forky does not supply gcc",
            "on forky (Cijk_Ailk_Bljk_ZB): simulated",
            "3 passed, 1 failed, 0 failed as expected, 1 dropped",
        ],
    );
    assert!(work.path("dist/forky/gfx1030/share/good").exists());
    assert!(work.read("dist/matrix.md").contains(r"error: \<b\> \| broken |"));
    let junit = work.read("dist/matrix.xml");
    assert!(junit.contains("failures=\"1\"") && junit.contains("&lt;b&gt;"), "{junit}");

    let cells = |flags: &str| {
        work.run(&format!("{RUN} --json {flags}")).json()["cells"].as_array().unwrap().clone()
    };
    let whole = cells("");
    let parts = [cells("--shard 1/2"), cells("--shard 2/2")].concat();
    assert!(whole.len() == parts.len() && whole.iter().all(|cell| parts.contains(cell)));
    assert!(work.path("dist/matrix-2-of-2.json").exists());
    assert_eq!(work.run(&format!("{RUN} --shard 3/2")).code, Some(2));
}

#[test]
fn a_cell_of_hipblaslt_is_planned_as_build_plans_it() {
    let work = Workspace::without_toolchain();
    let cell = "stacks = ['experimental']\ncomponents = ['hipblaslt']\ntargets = ['gfx1103']";
    work.write("m.toml", format!("format = 1\n{cell}\n"));
    let ran =
        Ran::of(&mut work.with_cache("empty", "matrix run --file m.toml --offline")).fails(1, &[]);
    assert_has(&ran.stdout, &["failed: hipblaslt for gfx1103", "offline"]);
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
    work.edit("m.toml", "[\"gfx1030\"]", "[\"gfx900\"]");
    work.run(RUN).fails(2, &["m.toml:5: this matches no cell"]);
    work.edit("m.toml", "\"good\"", "\"goood\"");
    work.run(RUN).fails(2, &["m.toml:3: unknown component `goood`"]);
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

#[test]
fn what_cells_share_runs_once() {
    let work = Workspace::new();
    let shared = format!("sleep 1; echo hello >prefix/share/good # {}", work.path("").display());
    recipe(&work, "good", "per-target = false", "", &shared);
    work.write(
        "m.toml",
        "format = 1\nstacks = [\"forky\"]\ncomponents = [\"good\"]\ntargets = [\"rdna3\"]\n",
    );
    work.run(&format!("{RUN} -j 4 --timings")).succeeds(&["4 passed"]);
    assert_eq!(work.run("why build --json").json()["actions"].as_array().unwrap().len(), 1);
}

#[test]
fn report_merges_the_shards_of_one_run_and_no_others() {
    let work = workspace();
    let report = "report --target gfx1100 --component gemm --matrix shards --out merged";
    work.run(&format!("{RUN} --shard 1/2 --out shards/1"));
    work.run(report).fails(1, &["shard 2/2 are missing"]);
    work.run(&format!("{RUN} --shard 2/2 --out shards/2"));
    work.run(report).succeeds(&["3 passed, 1 failed"]);
    work.run(RUN);
    for name in ["matrix.json", "matrix.md", "matrix.xml"] {
        assert_eq!(work.read(&format!("merged/{name}")), work.read(&format!("dist/{name}")));
    }
    work.edit("m.toml", "RX 6800", "gfx1030\", \"gfx1101");
    work.run(&format!("{RUN} --shard 2/2 --out shards/2"));
    work.run(report).fails(2, &["from another run"]);
    work.write("shards/2/matrix-2-of-2.json", "{");
    work.run(report).fails(2, &["cannot read the results"]);
}

#[test]
fn only_the_cells_whose_inputs_changed_run() {
    let work = workspace().with_data();
    plain(&work, "bad", "");
    work.commit("");
    let line = format!("{RUN} --data data --changed-since");
    // The cells that run when `name` has `more`.
    let run_with = |name: &str, more: &str| {
        let before = std::fs::read_to_string(work.path(name)).ok();
        work.write(name, before.clone().unwrap_or_default() + more);
        let json = work.run(&format!("{line} HEAD --json")).succeeds(&[]).json();
        match before {
            Some(text) => work.write(name, text),
            None => std::fs::remove_file(work.path(name)).unwrap(),
        }
        let passed =
            json["cells"].as_array().unwrap().iter().filter(|cell| cell["status"] == "passed");
        Vec::from_iter(passed.map(|cell| cell["component"].as_str().unwrap())).join(" ")
    };
    assert_eq!(run_with("README", "words"), "");
    assert_eq!(run_with("data/manifests/stacks/trixie.toml", "#"), "");
    assert_eq!(run_with("own/recipes/good/new.h", "//"), "good good");
    assert_eq!(run_with("data/kernels/gemm.hpp", "//"), "gemm");
    assert_eq!(
        run_with(
            "m.toml",
            "[[include]]\nstacks = ['forky']\ncomponents = ['bad']\ntargets = ['gfx1030']"
        ),
        "bad"
    );
    for name in ["data/manifests/components/llvm.toml", "data/crates/new.rs"] {
        assert_eq!(run_with(name, "#"), "bad good good gemm");
    }
    work.run(&format!("{line} HEAD"))
        .succeeds(&["skipped: good for gfx1100 on forky: its inputs have not changed"]);
    work.run(&format!("{line} nowhere")).fails(2, &["cannot compare with `nowhere`"]);
}

#[test]
fn a_workflow_runs_each_shard_and_takes_only_plain_words() {
    let work = workspace();
    for service in ["github", "GitLab"] {
        let line = format!("matrix export {service} --overlay own --file m.toml --shards 3");
        work.run(&line).succeeds(&[
            "[1, 2, 3]",
            "rocsmith --overlay=own matrix run --file=m.toml --shard \"$SHARD/3\"",
        ]);
        work.run(&format!("{line} --image ${{{{secrets.A}}}}"))
            .fails(2, &["cannot be in a workflow"]);
    }
}

#[test]
#[ignore = "needs actionlint on the path, which Debian does not have"]
fn actionlint_accepts_the_workflow_and_refuses_a_broken_one() {
    let work = workspace();
    work.run("matrix export github --overlay own --file m.toml --out w.yml").succeeds(&[]);
    let lint = || Ran::of(std::process::Command::new("actionlint").arg(work.path("w.yml")));
    lint().succeeds(&[]);
    work.edit("w.yml", "matrix.shard }}", "matrix.shrad }}");
    assert!(lint().stdout.contains("shrad"));
}

/// A matrix of `components` on forky for gfx1100, with `more` below it.
fn write_matrix(work: &Workspace, components: &str, more: &str) {
    let top = "format = 1\nstacks = ['forky']\ntargets = ['gfx1100']";
    work.write("m.toml", format!("{top}\ncomponents = [{components}]\n{more}"));
}

#[test]
fn a_matrix_that_builds_nothing_fails_in_every_shard() {
    let work = workspace();
    write_matrix(&work, "'gcc'", "");
    for flags in ["", "--shard 1/2", "--shard 2/2"] {
        work.run(&format!("{RUN} {flags}")).fails(1, &["the matrix builds nothing"]);
    }
    assert!(work.read("dist/matrix.xml").contains("failures=\"1\""));
    write_matrix(&work, "'good'", "[[exclude]]\nstacks = ['forky']");
    work.run(RUN).fails(1, &["the matrix builds nothing"]);

    // A shard is a part that the user asked for, and may be empty.
    write_matrix(&work, "'good', 'gcc'", "");
    work.run(&format!("{RUN} --shard 2/2")).succeeds(&["0 passed, 0 failed"]);
}

#[test]
fn only_the_resolvers_no_drops_a_cell() {
    let work = workspace();
    // On the stack `gcc-12` the answer for this GPU is no.
    let ruled_out = "[[include]]\nstacks = ['gcc-12']\ncomponents = ['gcc']\ntargets = ['gfx1100']";
    write_matrix(&work, "'good', 'bad'", ruled_out);
    let statuses = |code| {
        let ran = work.run(&format!("{RUN} --json"));
        assert_eq!(ran.code, Some(code), "{}", ran.stderr);
        let cells = ran.json()["cells"].as_array().unwrap().clone();
        Vec::from_iter(cells.iter().map(|cell| cell["status"].as_str().unwrap().to_owned()))
    };

    plain(&work, "bad", "versions = \">=2\"");
    assert_eq!(statuses(1), ["passed", "failed", "dropped"]);
    plain(&work, "bad", "");
    work.edit("own/recipes/bad.toml", "layer = \"hip\"", "layer = \"hop\"");
    assert_eq!(statuses(1), ["passed", "failed", "dropped"]);

    let expect = "[[expect-failure]]\ncomponents = ['bad']\nsays = 'hop'\nreason = 'to come'";
    write_matrix(&work, "'good', 'bad'", expect);
    assert_eq!(statuses(0), ["passed", "expected-failure"]);

    // No manifest says whether any compiler has this capability.
    write_matrix(&work, "'gemm'", "");
    work.write("own/manifests/components/llvm.toml", "format = 1\ncapabilities.new = 'new'\n");
    work.write(
        "own/manifests/components/gemm.toml",
        "format = 1\nsources.us = 'us'\n[[requires]]\nfrom = 'llvm'\ncapabilities = ['new']\n\
         strength = 'inferred'\nsource = 'us'\n",
    );
    assert_eq!(statuses(1), ["failed"]);
    assert!(work.read("dist/matrix.md").contains("it is unknown"));
}

#[test]
fn a_source_that_has_left_its_pin_counts_as_changed() {
    let work = Workspace::new();
    work.write("source/greeting", "hello\n");
    let script = "cp source/greeting prefix/share/it";
    recipe(&work, "it", "", "[source]\nfolder = \"../../source\"", script);
    let unpinned = super::build(&work, "it", "").fails(1, &[]);
    work.edit(
        "own/recipes/it.toml",
        "[source]",
        &format!("[source]\n{}", super::pin_in(&unpinned)),
    );
    write_matrix(&work, "'it'", "");
    work.commit("");
    let line = format!("{RUN} --changed-since HEAD");
    work.run(&line).succeeds(&["1 skipped"]);
    work.write("source/greeting", "goodbye\n");
    assert!(work.run(&line).fails(1, &[]).stdout.contains("is not what the recipe pins"));
}

#[test]
fn a_message_with_characters_that_xml_forbids_gives_valid_xml() {
    let work = workspace();
    recipe(&work, "bad", "", "", r"printf 'error: a\357\277\276b\357\277\277c\n' >&2; exit 1");
    write_matrix(&work, "'bad'", "");
    work.run(RUN).fails(1, &[]);
    let junit = work.read("dist/matrix.xml");
    assert!(junit.contains("a\u{fffd}b\u{fffd}c") && !junit.contains(['\u{fffe}', '\u{ffff}']));
}
