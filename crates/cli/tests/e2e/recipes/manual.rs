//! Follows the walk-through in docs/recipes.md.

use super::pin_in;
use crate::support::Workspace;

const RECIPE: &str = "mine/recipes/scale.toml";

#[test]
fn the_manuals_recipe_is_built_and_a_wrong_kernel_is_caught() {
    let work = Workspace::new();
    let mut commands = Vec::new();
    work.follow("recipes.md", |line| commands.push(line.replacen("rocsmith ", "", 1)));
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

    let before = work.files("dist");
    let mut pin = pin.to_owned();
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
