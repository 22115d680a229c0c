//! Programs that are written with GoogleTest.

use std::fs;

use rocsmith_diagnostic::{Error, IoContext, Result};
use serde::Deserialize;

use super::case::{Case, Verdict, excerpt};
use super::harness::{Harness, Process, Test, Workplace};
use crate::exec::Invocation;

const LISTING: &str = "rocsmith-tests.json";
const START: &str = "[ RUN      ] ";
const PASSED: &str = "[       OK ] ";
const SKIPPED: &str = "[  SKIPPED ] ";
const FAILED: &str = "[  FAILED  ] ";

pub(super) struct GoogleTest;

/// A test, as `--gtest_list_tests` describes it.
#[derive(Deserialize)]
pub(super) struct Listed {
    /// As in `instantiation/Suite/0.Test/1`.
    pub(super) name: String,
    /// Its parameter, as the program prints it.
    #[serde(default)]
    pub(super) value_param: String,
}

/// The tests that `invocation` would run.
pub(super) fn list_tests(
    workplace: &Workplace<'_>,
    invocation: &Invocation,
) -> Result<Vec<Listed>> {
    #[derive(Deserialize)]
    struct Listing {
        testsuites: Vec<TestSuite>,
    }
    #[derive(Deserialize)]
    struct TestSuite {
        name: String,
        testsuite: Vec<Listed>,
    }

    // A program with no test leaves the file as it is.
    let file = workplace.folder.join(LISTING);
    fs::write(&file, r#"{"testsuites": []}"#).at("write", &file)?;
    let mut listing = invocation.clone();
    listing.args.push("--gtest_list_tests".into());
    listing.args.push(format!("--gtest_output=json:{LISTING}").into());
    workplace.run_to_list(listing)?;
    let text = fs::read(&file).at("read", &file)?;
    let listing: Listing =
        serde_json::from_str(&String::from_utf8_lossy(&text)).map_err(|error| {
            let program = invocation.args[0].display();
            Error::failed(format!("cannot understand how {program} lists its cases")).reason(error)
        })?;
    let mut tests = Vec::new();
    for suite in listing.testsuites {
        for test in suite.testsuite {
            tests.push(Listed { name: format!("{}.{}", suite.name, test.name), ..test });
        }
    }
    tests.retain(|test| !test.name.split(['/', '.']).any(|part| part.starts_with("DISABLED_")));
    Ok(tests)
}

impl Harness for GoogleTest {
    fn list(&self, workplace: &Workplace<'_>, program: &str) -> Result<Vec<Case>> {
        let tests = list_tests(workplace, &workplace.invocation(&[program]))?;
        let is_one_of_several = workplace.upstream.has_several_programs();
        let case =
            |(index, test): (usize, Listed)| case(program, is_one_of_several, index, &test.name);
        Ok(tests.into_iter().enumerate().map(case).collect())
    }

    fn process(&self, workplace: &Workplace<'_>, cases: &[&Case]) -> Result<Process> {
        let program = &cases[0].program;
        let mut tests = Vec::new();
        for (place, case) in cases.iter().enumerate() {
            let name = case.name.strip_prefix(&format!("{program}/")).unwrap_or(&case.name);
            tests.push(Test { name: name.to_owned(), case: place });
        }
        let filter = Vec::from_iter(tests.iter().map(|test| &*test.name)).join(":");
        let command = [program, "--gtest_color=no", &format!("--gtest_filter={filter}")];
        Ok(Process { invocation: workplace.invocation(&command), tests })
    }

    /// A test's part begins with its `RUN` line. What the program prints before the first is a part too.
    fn test_end(&self, output: &str) -> Option<usize> {
        let skipped = if output.starts_with(START) { START.len() } else { 0 };
        Some(skipped + output[skipped..].find(START)?)
    }

    fn identify(&self, output: &str, tests: &[Test], _finished: usize) -> Option<usize> {
        let name = output.strip_prefix(START)?.lines().next()?;
        tests.iter().position(|test| test.name == name)
    }

    fn judge(&self, output: &str, test: &Test, case: &Case) -> Option<Verdict> {
        let endings = [PASSED, SKIPPED, FAILED].into_iter();
        let place = |ending| Some((output.find(&format!("{ending}{}", test.name))?, ending));
        let (end, ending) = endings.filter_map(place).min()?;
        let said = output[..end].lines().skip(1).filter(|line| !line.is_empty());
        Some(match ending {
            PASSED => Verdict::Passed,
            SKIPPED => {
                let said = said.take_while(|line| *line != "Google Test trace:");
                let reason = excerpt(said.last().or(Some("no reason given")));
                Verdict::Skipped(format!("{} skips it: {reason}", case.program))
            }
            _ => Verdict::Failed(excerpt(said)),
        })
    }

    fn has_failed(&self, output: &str) -> bool {
        output.contains(": Failure\n")
    }
}

/// The numbers in a test's name are those of its type and of its parameter.
fn case(program: &str, is_one_of_several: bool, index: usize, test: &str) -> Case {
    let (suite, method) = test.split_once('.').unwrap_or((test, ""));
    let without_digits = suite.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let suite = without_digits.strip_suffix('/').unwrap_or(suite);
    let method = method.split('/').next().unwrap_or(method);
    let (name, group) = match is_one_of_several {
        true => (format!("{program}/{test}"), program),
        false => (test.to_owned(), suite),
    };
    Case {
        index,
        program: program.to_owned(),
        name,
        group: group.to_owned(),
        kind: format!("{suite}.{method}").into_bytes(),
        ..Case::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_case_is_grouped_without_the_numbers_of_its_type_and_parameter() {
        for (several, test, expected) in [
            (
                false,
                "quick/GETF2.__float/12",
                "quick/GETF2.__float/12 quick/GETF2 quick/GETF2.__float",
            ),
            (true, "Scan/31.Sum", "p/Scan/31.Sum p Scan.Sum"),
        ] {
            let Case { name, group, kind, .. } = case("p", several, 0, test);
            assert_eq!(format!("{name} {group} {}", String::from_utf8_lossy(&kind)), expected);
        }
    }

    #[test]
    fn each_ending_has_its_verdict() {
        let test = Test { name: "a.b".into(), case: 0 };
        let case = Case { program: "p".into(), ..Case::default() };
        for (rest, expected) in [
            ("[       OK ] a.b (1 ms)\n", Some(Verdict::Passed)),
            (
                "1 GPU\n\n[  SKIPPED ] a.b (1 ms)\n",
                Some(Verdict::Skipped("p skips it: 1 GPU".into())),
            ),
            ("1 is not 2\n[  FAILED  ] a.b (1 ms)\n", Some(Verdict::Failed("1 is not 2".into()))),
            ("Aborted\n", None),
        ] {
            assert_eq!(GoogleTest.judge(&format!("{START}a.b\n{rest}"), &test, &case), expected);
        }
    }
}
