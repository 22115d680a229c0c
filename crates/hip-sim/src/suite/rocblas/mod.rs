//! rocBLAS's two programs. Its source describes their records, and has a smoke suite.

mod bench;
mod bench_output;
mod data_file;
mod record;

use rocsmith_diagnostic::{Error, Result, decode_text};
use rocsmith_formats::tensile::{Folder, ProblemType};

use self::bench_output::Bench;
use super::harness::Harness;
use super::options::Suite;
use super::records::Records;
use super::records::layout::Layout;
use super::run::Programs;
use crate::exec::Simulator;

/// The folders of rocBLAS's source that its suite needs.
pub const SOURCE_FOLDERS: [&str; 2] = ["clients/common", "clients/include"];

/// Has `rocblas-bench` check each GEMM function in each of `problems` against its CPU reference,
/// and one solution of `library` for each calling convention.
pub struct BenchCases<'a> {
    /// The library that rocBLAS will load.
    pub library: &'a Folder,
    /// The problem types to check.
    pub problems: &'a [ProblemType],
    /// Whether the source is of another release than the program, and cannot make its data files.
    /// Each case then gets a command line and a process, which is slower.
    pub by_flags: bool,
}

/// The sysroot needs Python with PyYAML, or for the packaged suite the test data.
pub(super) fn harness(
    simulator: &Simulator<'_>,
    programs: &Programs<'_>,
    suite: &Suite,
) -> Result<Box<dyn Harness>> {
    let source = &programs.rocblas_source;
    let path = "clients/include/rocblas_common.yaml";
    let yaml = decode_text(&source.read(simulator.engine.store(), path)?)
        .map_err(|error| Error::failed(format!("cannot read {path}")).reason(error))?;
    let layout = Layout::parse(&yaml)?;
    let Some(bench) = &programs.bench else {
        let cases = data_file::suite_cases(simulator, source, &layout, suite)?.into();
        return Ok(Box::new(Records {
            layout,
            tagged: "category",
            has_foreign_cases: false,
            cases,
        }));
    };

    let wanted = bench::cases(bench.library, bench.problems);
    let cases = data_file::own_cases(simulator, source, &layout, &bench::yaml(&wanted))?;
    if cases.len() != wanted.len() {
        let counts = format!("{} cases became {}", wanted.len(), cases.len());
        return Err(
            Error::failed("rocBLAS's script does not keep the list of cases").reason(counts)
        );
    }
    let lines = bench.by_flags.then(|| wanted.iter().map(bench::command_line).collect());
    Ok(Box::new(Bench { layout, cases, lines }))
}
