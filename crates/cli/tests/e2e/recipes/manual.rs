//! Follows the walk-through in docs/recipes.md.

use std::fs;

use super::pin_in;
use crate::support::{ROOT, Workspace};

const RECIPE: &str = "mine/recipes/scale.toml";

/// Writes each block that has a path above it, and returns the commands.
fn follow(work: &Workspace) -> Vec<String> {
    let page = fs::read_to_string(format!("{ROOT}/docs/recipes.md")).unwrap();
    let (parts, mut commands) = (Vec::from_iter(page.split("```")), Vec::new());
    for pair in parts.chunks_exact(2) {
        let (language, body) = pair[1].split_once('\n').unwrap();
        if language == "sh" {
            commands.extend(body.lines().map(|line| line.replacen("rocsmith ", "", 1)));
        } else {
            work.write(pair[0].trim_end().lines().last().unwrap().trim_matches('`'), body);
        }
    }
    commands
}

#[test]
fn the_manuals_recipe_is_built_and_a_wrong_kernel_is_caught() {
    let work = Workspace::new();
    let commands = follow(&work);
    let [build, configure, compile, run] = &commands[..] else { panic!("{commands:?}") };
    let unpinned = work.run(build).fails(1, &["the recipe does not pin"]);
    let pin = pin_in(&unpinned);
    work.edit(RECIPE, "[source]\n", &format!("[source]\n{pin}\n"));
    work.run(build).succeeds(&["passed     it agrees with the CPU (simulated: 1 launches"]);
    for name in ["lib/pkgconfig/scale.pc", "lib/cmake/scale/scaleConfig.cmake", "report.json"] {
        assert!(work.path("dist/gfx1100").join(name).exists(), "{name}");
    }
    work.run(configure).succeeds(&[]);
    work.run(compile).succeeds(&[]);
    work.run(run).succeeds(&["0 wrong"]);
    work.run("inspect dist/gfx1100/lib/libscale.so").succeeds(&["gfx1100", "scaleKernel"]);
    work.run("check --overlay mine --component scale --target gfx1100").succeeds(&["scale"]);
    work.run("check --overlay mine --component scale --target gfx1100 --with llvm=14")
        .fails(1, &[]);
    work.run(&format!("{build} --run none"))
        .succeeds(&["skipped    it agrees with the CPU", "compiled only"]);

    work.edit(RECIPE, "\"scaleKernel", "\"otherKernel");
    work.run(build).fails(1, &["launched no kernel with `otherKernel`"]);
    work.edit(RECIPE, "\"otherKernel", "\"scaleKernel");

    let (before, mut pin) = (work.files("dist"), pin.to_owned());
    for (from, to, said) in [("*=", "+=", "100 wrong"), ("if (i < count) ", "", "a kernel faulted")]
    {
        work.edit("scale/scale.cpp", from, to);
        let changed = work.run(build).fails(1, &["is not what the recipe pins"]);
        work.edit(RECIPE, &pin, pin_in(&changed));
        pin = pin_in(&changed).to_owned();
        work.run(build).fails(1, &["fails the smoke test", said, "the full log is"]);
    }
    assert!(work.files("dist") == before);
}
