//! Reading the logic files, on one thread, beside the loader that Tensile uses.

use std::fs;

use rocsmith_build::{LibraryFolder, TOOLCHAIN, amd_logic_files};
use rocsmith_diagnostic::{IoContext, Result};
use rocsmith_engine::Program;
use rocsmith_formats::tensile::Logic;
use rocsmith_gemm::read_logic;

use super::table::{Amount, Row};
use super::{Bench, median_time, time};

const PYYAML: &str =
    "import sys, yaml\nfor path in sys.argv[1:]: yaml.load(open(path, 'rb'), yaml.CSafeLoader)";

pub(super) fn measure(bench: &Bench<'_>) -> Result<Vec<Row>> {
    let resolved = &bench.resolved;
    let engine = &bench.engine;
    let tree = amd_logic_files(engine, resolved, &bench.target)?;
    let mut files = read_logic(engine, &tree)?;
    files.retain(|file| bench.types.contains(&file.logic.problem));
    let names: Vec<_> = files.iter().map(|file| file.name.as_str()).collect();
    let folder = LibraryFolder::temporary(engine.store(), &tree)?;

    let mut bytes = 0;
    let ours = median_time(|| {
        bytes = 0;
        for name in &names {
            let text = fs::read(folder.path().join(name)).at("read", name)?;
            bytes += text.len();
            Logic::parse(name, &text)?;
        }
        Ok(())
    })?;

    let sysroot = resolved.toolchain().sysroot(TOOLCHAIN)?;
    let python = |names: &[&str]| {
        let program = Program::new(&sysroot, ["python3", "-c", PYYAML].iter().chain(names));
        engine.capture(&program.bind(folder.path(), "/logic").current_dir("/logic"))
    };
    let start_up = median_time(|| python(&[]))?;
    let _stage = engine.progress().stage("reading the logic files with PyYAML", 0);
    let theirs = time(|| python(&names))? - start_up;

    let what = format!("Reading {} logic files, {:.0} MB", names.len(), bytes as f64 / 1e6);
    let row = Row::new(what, Amount::seconds(ours));
    let row = row.beside("PyYAML's C loader", Amount::seconds(theirs));
    Ok(vec![row.ratio(theirs / ours, "times faster")])
}
