//! GoogleTest programs that take their cases from a data file, as those of rocBLAS, rocSPARSE and
//! hipBLASLt do.
//!
//! Such a program reads its whole file once for each kind of test, and so takes minutes just to
//! start. The cases are records of a fixed size, so each process gets a file with only its own.

pub(super) mod layout;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, BufRead, BufReader};
use std::sync::Mutex;

use rocsmith_catalog::{RecordFile, UpstreamSuite};
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::Program;

use self::layout::Layout;
use super::case::{Case, Verdict};
use super::googletest::{GoogleTest, Listed, list_tests};
use super::harness::{Harness, Process, Test, Workplace};
use crate::exec::Simulator;
use crate::sync::lock;

/// The data file of a process, in its current folder.
pub(super) const DATA_FILE: &str = "cases.data";
/// A field of each record is set to this and its index, which comes back in the list of tests.
const TAG: &str = "case";

pub(super) struct Records {
    pub(super) layout: Layout,
    /// The text field that takes the tag.
    pub(super) tagged: &'static str,
    /// Whether some cases may be for other GPUs, which only the program can tell.
    pub(super) has_foreign_cases: bool,
    pub(super) cases: Mutex<Vec<Case>>,
}

impl Records {
    /// Reads the data file that the suite's manifest describes.
    pub(super) fn packaged(simulator: &Simulator<'_>, upstream: &UpstreamSuite) -> Result<Self> {
        let file = upstream.records.as_ref();
        let file = file.ok_or_else(|| Error::bad_input("the suite has no `[records]`"))?;
        let (layout, cases) = read_in_sysroot(simulator, &file.path, |mut data| {
            let layout = Layout::read(&mut data, file)?;
            let cases = read_records(data, &layout, |index, record| {
                let category = layout.text(record, "category");
                let is_wanted = file.categories.iter().any(|wanted| wanted == category);
                is_wanted.then(|| case(&upstream.program, file, &layout, index, record))
            })?;
            Ok((layout, cases))
        })?;
        Ok(Self { layout, tagged: "name", has_foreign_cases: true, cases: cases.into() })
    }
}

fn case(program: &str, file: &RecordFile, layout: &Layout, index: usize, record: &[u8]) -> Case {
    let function = layout.text(record, "function");
    let mut name = format!("{TAG}{index} {function} {}", layout.text(record, "name"));
    for field in file.numbers.keys() {
        name += &format!(" {field}={}", layout.number(record, field));
    }
    Case {
        index,
        program: program.to_owned(),
        name,
        group: function.to_owned(),
        kind: layout.joined(record, &file.kind),
        skip: None,
        record: record.to_vec(),
    }
}

impl Harness for Records {
    fn list(&self, workplace: &Workplace<'_>, _program: &str) -> Result<Vec<Case>> {
        let mut cases = std::mem::take(&mut *lock(&self.cases));
        if self.has_foreign_cases && !cases.is_empty() {
            let kind = |case: &Case| (case.group.clone(), case.kind.clone());
            let one_of_each = BTreeMap::from_iter(cases.iter().map(|case| (kind(case), case)));
            let probes = Vec::from_iter(one_of_each.into_values());
            let tests = self.process(workplace, &probes)?.tests;
            let known = BTreeSet::from_iter(tests.iter().map(|test| kind(probes[test.case])));
            cases.retain(|case| known.contains(&kind(case)));
        }
        Ok(cases)
    }

    fn process(&self, workplace: &Workplace<'_>, cases: &[&Case]) -> Result<Process> {
        let mut data = self.layout.signature.clone();
        for case in cases {
            let mut record = case.record.clone();
            let tag = format!("{TAG}{}_{}", case.index, self.layout.text(&record, self.tagged));
            self.layout.set_text(&mut record, self.tagged, &tag);
            data.extend(record);
        }
        let file = workplace.folder.join(DATA_FILE);
        fs::write(&file, data).at("write", &file)?;
        // With no filter, `rocblas-test` leaves out each test that has "stress" in its name.
        let command =
            [&cases[0].program, "--data", DATA_FILE, "--gtest_color=no", "--gtest_filter=*"];
        let mut invocation = workplace.invocation(&command);

        let places =
            BTreeMap::from_iter(cases.iter().enumerate().map(|(place, case)| (case.index, place)));
        let mut tests = Vec::new();
        let mut others = Vec::new();
        for listed in list_tests(workplace, &invocation)? {
            match tag_of(&listed).and_then(|index| places.get(&index)) {
                Some(place) => tests.push(Test { name: listed.name, case: *place }),
                None => others.push(listed.name),
            }
        }
        // The program can also have tests that come from no record.
        invocation.args.push(format!("--gtest_filter=*-{}", others.join(":")).into());
        Ok(Process { invocation, tests })
    }

    fn test_end(&self, output: &str) -> Option<usize> {
        GoogleTest.test_end(output)
    }

    fn identify(&self, output: &str, tests: &[Test], finished: usize) -> Option<usize> {
        GoogleTest.identify(output, tests, finished)
    }

    /// Only the program's own name for a case spells out its types and options.
    fn judge(&self, output: &str, test: &Test, case: &Case) -> Option<Verdict> {
        Some(match GoogleTest.judge(output, test, case)? {
            Verdict::Failed(failure) => Verdict::Failed(format!("{failure}\nin {}", test.name)),
            other => other,
        })
    }

    fn has_failed(&self, output: &str) -> bool {
        GoogleTest.has_failed(output)
    }
}

/// The index in a test's tag, as in `_/gemm.blas3/case12_quick_f32_r_NN`.
fn tag_of(test: &Listed) -> Option<usize> {
    let after_tags = [&test.name, &test.value_param].map(|text| text.split(TAG).skip(1));
    after_tags.into_iter().flatten().find_map(|rest| rest.split_once('_')?.0.parse().ok())
}

/// Gives `read` the file in the sysroot that the shell's pattern `path` names.
pub(super) fn read_in_sysroot<T>(
    simulator: &Simulator<'_>,
    path: &str,
    read: impl FnOnce(&mut dyn BufRead) -> Result<T>,
) -> Result<T> {
    let _stage = simulator.engine.progress().stage("read the cases", 0);
    // The sysroot is reachable only from inside.
    let cat = Program::new(&simulator.sysroot, ["sh", "-c", "cat -- $1", "sh", path]);
    let mut command = simulator.engine.unattended_command(&cat)?;
    let (reader, writer) = io::pipe().at("read", path)?;
    let mut child = command.stdout(writer).spawn().at("read", path)?;
    drop(command);
    let result = read(&mut BufReader::with_capacity(1 << 16, reader));
    let status = child.wait().at("read", path)?;
    let value = result.map_err(|error| error.context(format!("cannot use {path}")))?;
    if !status.success() {
        return Err(Error::failed(format!("cannot read {path}")).reason(status));
    }
    Ok(value)
}

/// The cases that `to_case` makes of the records that follow a file's signature.
pub(super) fn read_records(
    mut data: impl BufRead,
    layout: &Layout,
    to_case: impl Fn(usize, &[u8]) -> Option<Case>,
) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    let mut record = vec![0; layout.record_len];
    let mut index = 0;
    while !data.fill_buf().map_err(layout::cut_off)?.is_empty() {
        data.read_exact(&mut record).map_err(layout::cut_off)?;
        cases.extend(to_case(index, &record));
        index += 1;
    }
    Ok(cases)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_is_found_in_a_tests_name_or_in_its_parameter() {
        for (name, value_param, expected) in [
            ("_/gemm.blas3/case12_quick_f32_r", "", Some(12)),
            ("quick/axpyi.level1/f32_r", "{ function: staircase_a, name: case7_axpyi }", Some(7)),
            ("other.test_case_3", "", None),
        ] {
            let test = Listed { name: name.into(), value_param: value_param.into() };
            assert_eq!(tag_of(&test), expected);
        }
    }
}
