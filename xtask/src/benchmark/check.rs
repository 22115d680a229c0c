//! How long `check` takes, as a whole process.

use rocsmith_diagnostic::{Error, Result};
use xshell::cmd;

use super::table::{Amount, Goal, Row};
use super::{Bench, cannot_run, median_time};

/// The largest sets, and conflicts whose hints take the most further searches.
const HARD: [&str; 4] = [
    "--target gfx906,gfx908,gfx90a,gfx942,gfx1030,gfx1100,gfx1201 --with llvm=14 --no-patches",
    "--target cdna,rdna1,rdna2,rdna3,rdna4 --with rocm=4.1 --with llvm=22 --no-patches",
    "--target gfx1100 --component hipblas --with rocm=5.2 --with llvm=21 --with tensile=4.45 \
     --with comgr=7.2 --with hsa-runtime=4.1 --with python=3.8 --with cmake=4 --no-patches",
    "--target gfx90a,gfx1100 --with hiptensor=7.1 --with hipblaslt=5.5 --with hipblas=6.0 \
     --with tensile=4.26 --with gcc=11 --with llvm=12 --with bitcode=22 --with comgr=5.0",
];

pub(super) fn measure(bench: &Bench<'_>) -> Result<Vec<Row>> {
    let catalog = bench.context.catalog();
    let compilers = catalog.outline("llvm")?.series;
    let releases = catalog.outline("rocblas")?.series;
    let grid = compilers.iter().flat_map(|llvm| {
        let ask =
            move |rocm| format!("--target {} --with llvm={llvm} --with rocm={rocm}", bench.target);
        releases.iter().map(ask)
    });
    let questions = Vec::from_iter(grid.chain(HARD.map(String::from)));
    let Bench { shell, program, .. } = bench;
    // `--data` spares it asking cargo and git about the checkout, as the installed program does not.
    let root = crate::checkout::root()?;
    let time = |line: &str| {
        median_time(|| {
            let words = line.split_whitespace();
            let command = cmd!(shell, "{program} {words...} --data {root}").ignore_status();
            match command.output().map_err(cannot_run)?.status.code() {
                Some(0 | 1) => Ok(()),
                _ => Err(Error::failed(format!("`{line}` gave no answer"))),
            }
        })
    };
    let mut slowest = 0.0;
    for question in &questions {
        slowest = time(&format!("check {question}"))?.max(slowest);
    }
    let slowest = Amount::new(slowest * 1e3, "ms");
    let plain = Amount::new(time("check --target gfx1100")? * 1e3, "ms");
    let row = Row::new(format!("The slowest of {} checks", questions.len()), slowest);
    Ok(vec![row.beside("one that names no version", plain).goal(Goal::AtMost(50.0))])
}
