//! Reads a suite's cases from rocBLAS's data files.

use std::io::{self, BufRead, BufReader};
use std::process::Stdio;

use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::{Action, Program, Tree};

use super::case::Case;
use super::layout::Layout;
use super::options::{Cases, Routines, Suite};
use super::sample;
use crate::exec::Simulator;

const DATA_FILE: &str = "/usr/share/librocblas*-tests/data/rocblas_gtest.data";
/// The smoke suite has these functions under names that no test answers to.
const MISSPELT: [(&str, &str); 2] = [
    ("gemm_ex_batched", "gemm_batched_ex"),
    ("gemm_ex_strided_batched", "gemm_strided_batched_ex"),
];

impl Simulator<'_> {
    pub(super) fn cases(&self, suite: &Suite, source: &Tree, layout: &Layout) -> Result<Vec<Case>> {
        let gpu = &self.server.gpus[0].processor.name;
        match suite.cases {
            Cases::Smoke => {
                let data = self.expand(source.clone(), "clients/include/rocblas_smoke.yaml")?;
                read(&data[..], layout, suite.routines, gpu)
            }
            Cases::Quick { count, seed } => {
                // The sysroot is reachable only from inside.
                let cat = Program::new(&self.sysroot, ["sh", "-c", &format!("cat {DATA_FILE}")]);
                let mut command = self.engine.unattended_command(&cat)?;
                command.stdout(Stdio::piped());
                let mut child = command.spawn().at("read", DATA_FILE)?;
                let data = child.stdout.take().map(|data| BufReader::with_capacity(1 << 16, data));
                let all =
                    data.map_or(Ok(Vec::new()), |data| read(data, layout, suite.routines, gpu));
                let status = child.wait().at("read", DATA_FILE)?;
                let all = all.map_err(|error| error.context(format!("cannot use {DATA_FILE}")))?;
                if !status.success() {
                    return Err(Error::failed(format!("cannot read {DATA_FILE}")).reason(status));
                }
                Ok(sample::draw(all, layout, count, seed))
            }
        }
    }

    /// The cases of a test list of our own.
    pub(super) fn cases_in(&self, yaml: &str, source: &Tree, layout: &Layout) -> Result<Vec<Case>> {
        let mut inputs = source.clone();
        inputs.insert_bytes(self.engine.store(), "cases.yaml", yaml.as_bytes())?;
        read(&self.expand(inputs, "cases.yaml")?[..], layout, Routines::Gemm, "")
    }

    /// The data file that rocBLAS's own script makes of a test list in `inputs`.
    fn expand(&self, inputs: Tree, list: &str) -> Result<Vec<u8>> {
        let script = "clients/common/rocblas_gentest.py";
        let command = ["python3", script, "-I", "clients/include", list, "-o", "cases.data"];
        let action = Action::new(format!("expand {list}"), &self.sysroot, command);
        let outcome = self.engine.run(&action.inputs(inputs).output("cases.data"))?;
        outcome.outputs.read(self.engine.store(), "cases.data")
    }
}

/// The `quick` cases of `routines` that are meant for this GPU.
fn read(
    mut data: impl BufRead,
    layout: &Layout,
    routines: Routines,
    gpu: &str,
) -> Result<Vec<Case>> {
    let unreadable = |error: io::Error| Error::failed("the data file is cut off").reason(error);
    let mut signature = vec![0; layout.signature.len()];
    data.read_exact(&mut signature).map_err(unreadable)?;
    if signature != layout.signature {
        return Err(Error::failed("its records are not laid out as rocBLAS's source says")
            .hint("the source and the test package must be of the same release"));
    }
    let mut cases = Vec::new();
    let mut record = vec![0; layout.record_len];
    for index in 0.. {
        if data.fill_buf().map_err(unreadable)?.is_empty() {
            break;
        }
        data.read_exact(&mut record).map_err(unreadable)?;
        let function = layout.text(&record, "function");
        if routines.include(function)
            && layout.text(&record, "category") == "quick"
            && is_for(layout.text(&record, "gpu_arch"), gpu)
        {
            if let Some((_, right)) = MISSPELT.iter().find(|(wrong, _)| *wrong == function) {
                layout.set_text(&mut record, "function", right);
            }
            cases.push(Case { index, record: record.clone() });
        }
    }
    Ok(cases)
}

/// A pattern is the start of what follows `gfx`, with `?` for any character.
fn is_for(pattern: &str, gpu: &str) -> bool {
    let mut name = gpu.trim_start_matches("gfx").chars();
    pattern.chars().all(|wanted| name.next().is_some_and(|found| [found, '?'].contains(&wanted)))
}

#[cfg(test)]
mod tests {
    use super::super::layout::tests::YAML;
    use super::*;
    use crate::suite::case::tests::record;

    #[test]
    fn only_quick_cases_of_the_routines_for_this_gpu_are_read() {
        let layout = Layout::parse(YAML).unwrap();
        let records = [
            &[("function", "gemm")][..],
            &[("function", "gemmt")],
            &[("function", "gemm"), ("category", "nightly")],
            &[("function", "gemm_ex3"), ("gpu_arch", "94?")],
            &[("function", "gemm_ex_batched"), ("gpu_arch", "1?0")],
        ];
        let data = [layout.signature.clone(), records.map(|texts| record(texts, [1; 4])).concat()]
            .concat();
        let gemm = |data: &[u8]| read(data, &layout, Routines::Gemm, "gfx1100");
        let cases = gemm(&data).unwrap();
        let found: Vec<_> = cases.iter().map(|case| (case.index, case.function(&layout))).collect();
        assert_eq!(found, [(0, "gemm"), (4, "gemm_batched_ex")]);

        assert!(gemm(&data[..data.len() - 1]).unwrap_err().headline().contains("cut off"));
        assert!(gemm(&data[1..]).unwrap_err().headline().contains("not laid out"));
    }
}
