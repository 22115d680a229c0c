//! Reads a suite's cases from rocBLAS's data files.

use std::io::BufRead;

use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Action, Tree};

use super::record;
use crate::exec::Simulator;
use crate::suite::case::Case;
use crate::suite::options::{Cases, Routines, Suite};
use crate::suite::records::layout::{Layout, cut_off};
use crate::suite::records::{read_in_sysroot, read_records};

const DATA_FILE: &str = "/usr/share/librocblas*-tests/data/rocblas_gtest.data";
/// The smoke suite has these functions under names that no test answers to.
const MISSPELT: [(&str, &str); 2] = [
    ("gemm_ex_batched", "gemm_batched_ex"),
    ("gemm_ex_strided_batched", "gemm_strided_batched_ex"),
];

/// The cases of `rocblas-test` that `suite` chooses from.
pub(super) fn suite_cases(
    simulator: &Simulator<'_>,
    source: &Tree,
    layout: &Layout,
    suite: &Suite,
) -> Result<Vec<Case>> {
    let gpu = &simulator.server.gpus[0].processor.name;
    let routines = suite.routines.unwrap_or(Routines::All);
    let mut cases = if suite.cases == Cases::Smoke {
        let data = expand(simulator, source.clone(), "clients/include/rocblas_smoke.yaml")?;
        read(&data[..], layout, routines, gpu)?
    } else {
        read_in_sysroot(simulator, DATA_FILE, |data| read(data, layout, routines, gpu))?
    };
    let limit =
        if routines.counts_multiply_adds() { suite.work_limit } else { Routines::MULTIPLY_ADDS };
    for case in &mut cases {
        case.skip = record::skip_reason(layout, &case.record, gpu, limit);
    }
    Ok(cases)
}

/// The cases of a test list of our own, for `rocblas-bench`.
pub(super) fn own_cases(
    simulator: &Simulator<'_>,
    source: &Tree,
    layout: &Layout,
    yaml: &str,
) -> Result<Vec<Case>> {
    let mut inputs = source.clone();
    inputs.insert_bytes(simulator.engine.store(), "cases.yaml", yaml.as_bytes())?;
    let mut cases =
        read(&expand(simulator, inputs, "cases.yaml")?[..], layout, Routines::Gemm, "")?;
    for case in &mut cases {
        "rocblas-bench".clone_into(&mut case.program);
        case.name = format!("{} {}", case.group, layout.text(&case.record, "name"));
    }
    Ok(cases)
}

/// The data file that rocBLAS's own script makes of a test list in `inputs`.
fn expand(simulator: &Simulator<'_>, inputs: Tree, list: &str) -> Result<Vec<u8>> {
    let script = "clients/common/rocblas_gentest.py";
    let command = ["python3", script, "-I", "clients/include", list, "-o", "cases.data"];
    let action = Action::new(format!("expand {list}"), &simulator.sysroot, command);
    let outcome = simulator.engine.run(&action.inputs(inputs).output("cases.data"))?;
    outcome.outputs.read(simulator.engine.store(), "cases.data")
}

/// The `quick` cases of `routines` that are meant for this GPU.
fn read(
    mut data: impl BufRead,
    layout: &Layout,
    routines: Routines,
    gpu: &str,
) -> Result<Vec<Case>> {
    let mut signature = vec![0; layout.signature.len()];
    data.read_exact(&mut signature).map_err(cut_off)?;
    if signature != layout.signature {
        return Err(Error::failed("its records are not laid out as rocBLAS's source says")
            .hint("the source and the test package must be of the same release"));
    }
    read_records(data, layout, |index, record| {
        let function = layout.text(record, "function");
        let is_wanted = layout.text(record, "category") == "quick"
            && routines.include(function)
            && is_for(layout.text(record, "gpu_arch"), gpu);
        let mut record = is_wanted.then(|| record.to_vec())?;
        if let Some((_, right)) = MISSPELT.iter().find(|(wrong, _)| *wrong == function) {
            layout.set_text(&mut record, "function", right);
        }
        Some(record::case("rocblas-test", layout, index, record))
    })
}

/// A pattern is the start of what follows `gfx`, with `?` for any character.
fn is_for(pattern: &str, gpu: &str) -> bool {
    let mut name = gpu.trim_start_matches("gfx").chars();
    pattern.chars().all(|wanted| name.next().is_some_and(|found| [found, '?'].contains(&wanted)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suite::records::layout::tests::YAML;
    use crate::suite::rocblas::record::tests::record;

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
        let found: Vec<_> = cases.iter().map(|case| (case.index, &*case.group)).collect();
        assert_eq!(found, [(0, "gemm"), (4, "gemm_batched_ex")]);

        assert!(gemm(&data[..data.len() - 1]).unwrap_err().headline().contains("cut off"));
        assert!(gemm(&data[1..]).unwrap_err().headline().contains("not laid out"));
    }
}
