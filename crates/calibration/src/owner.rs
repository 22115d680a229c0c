//! The hardware results of a GPU's owner: the JSON that `bench --device gpu` prints.

use rocsmith_diagnostic::{Error, Result, decode_text};
use rocsmith_formats::tensile::{Call, MAX_SIZE, ProblemType, Shard, Solution};
use rocsmith_kernel_check::{Library, PLAUSIBLE_MICROSECONDS, Recorder};
use rocsmith_timing::Gpu;
use serde::Deserialize;
use serde_json::Value;

use crate::row::{Row, Speed};

const SCHEMA: u64 = 1;

/// One run of `bench` on a GPU.
#[derive(Debug, Clone)]
pub struct Measured {
    /// The file's name.
    pub name: String,
    /// Where it ran.
    pub origin: Origin,
    timings: Vec<Timing>,
}

/// Where a run was made. The first release wrote only `target` and `gpu`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Origin {
    /// The target ID.
    pub target: String,
    /// What the runtime calls the GPU.
    pub gpu: Option<String>,
    /// How many multiprocessors the runtime reports.
    pub multiprocessors: Option<u32>,
    /// The stack that gave the compiler and AMD's kernels.
    pub stack: Option<String>,
    /// The versions that `--with` asked for.
    #[serde(default)]
    pub with: Vec<String>,
}

/// Which library has a kernel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Whose {
    /// The one that rocsmith builds, or that the user named.
    Ours,
    /// The distro's.
    Distro,
}

#[derive(Debug, Clone)]
struct Timing {
    whose: Whose,
    problem: ProblemType,
    size: [u32; 3],
    kernel: String,
    microseconds: f64,
}

#[derive(Deserialize)]
struct Document {
    #[serde(flatten)]
    origin: Origin,
    /// Whether `ours` are the distro's kernels too.
    #[serde(default)]
    distro_kernels: bool,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    problem_type: String,
    size: [u32; 3],
    ours: Side,
    theirs: Option<Side>,
}

#[derive(Deserialize)]
struct Side {
    kernel: String,
    microseconds: Option<f64>,
}

impl Measured {
    /// Reads the file called `name`. Fails unless its times are from hardware.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let unusable = |reason: String| {
            Error::bad_input(format!("cannot take hardware results from {name}"))
                .reason(reason)
                .hint("save what `rocsmith bench --device gpu --json` prints, one run in a file")
        };
        let text = decode_text(bytes)
            .map_err(|error| unusable(format!("line {}: {error}", error.line)))?;
        let document = Document::parse(&text).map_err(unusable)?;
        let timings = document.timings().map_err(unusable)?;
        Ok(Self { name: name.to_owned(), origin: document.origin, timings })
    }

    /// The problem type of each time that is of a kernel in that library.
    pub fn problem_types(&self, whose: Whose) -> impl Iterator<Item = ProblemType> {
        self.timings.iter().filter(move |timing| timing.whose == whose).map(|timing| timing.problem)
    }

    /// A row for each time. A row's library is its index in `libraries`.
    pub(crate) fn rows<'a>(
        &self,
        gpu: &Gpu,
        libraries: &[(Whose, &'a Library<'a>)],
    ) -> Result<Vec<Row<'a>>> {
        let mut rows = Vec::new();
        for timing in &self.timings {
            let library = libraries.iter().position(|(whose, _)| *whose == timing.whose);
            let found =
                library.and_then(|index| Some((index, timing.find(gpu, libraries[index].1)?)));
            let (library, (shard, solution)) = found.ok_or_else(|| timing.missing(&self.name))?;
            let call = Recorder::measured_call(timing.problem, solution, timing.size);
            let speed = Speed::Gigaflops(call.operations() / timing.microseconds / 1000.0);
            rows.push(Row { library, shard, solution, call, speed });
        }
        Ok(rows)
    }
}

impl Document {
    fn parse(text: &str) -> Result<Self, String> {
        let json: Value =
            serde_json::from_str(text).map_err(|error| format!("it is not JSON: {error}"))?;
        if let Some(schema) = json["schema"].as_u64().filter(|schema| *schema != SCHEMA) {
            return Err(format!("it has schema {schema}, and this release reads {SCHEMA}"));
        }
        match (json["evidence"].as_str(), json["error"]["headline"].as_str()) {
            (Some("hardware"), _) => serde_json::from_str(text).map_err(|error| error.to_string()),
            (Some("simulated"), _) => {
                Err("that run was simulated, and the simulator measures no time".to_owned())
            }
            (Some("predicted" | "extrapolated"), _) => {
                Err("its times were predicted by the model itself, and not measured".to_owned())
            }
            (_, Some(headline)) => Err(format!("that run failed: {headline}")),
            _ => Err("it is not from `bench` on a GPU, whose `evidence` is `hardware`".to_owned()),
        }
    }

    fn timings(&self) -> Result<Vec<Timing>, String> {
        if self.cases.is_empty() {
            return Err("it has no cases".to_owned());
        }
        let problems = ProblemType::all();
        let first = if self.distro_kernels { Whose::Distro } else { Whose::Ours };
        let mut timings = Vec::new();
        for (number, Case { problem_type, size, ours, theirs }) in (1..).zip(&self.cases) {
            let problem = problems.iter().find(|problem| problem.to_string() == *problem_type);
            let &problem = problem
                .ok_or_else(|| format!("case {number}: `{problem_type}` is no problem type"))?;
            if !size.iter().all(|side| (1..=MAX_SIZE).contains(side)) {
                return Err(format!(
                    "case {number}: each side of its size must be 1 to {MAX_SIZE}"
                ));
            }
            let sides = [("ours", first, Some(ours)), ("theirs", Whose::Distro, theirs.as_ref())];
            for (key, whose, side) in sides {
                let Some(Side { kernel, microseconds }) = side else { continue };
                let microseconds = microseconds
                    .ok_or_else(|| format!("case {number}: `{key}` has no `microseconds`"))?;
                if !PLAUSIBLE_MICROSECONDS.contains(&microseconds) {
                    return Err(format!("case {number}: `{key}` cannot take {microseconds:?} µs"));
                }
                let kernel = kernel.clone();
                timings.push(Timing { whose, problem, size: *size, kernel, microseconds });
            }
        }
        Ok(timings)
    }
}

impl Timing {
    /// Solutions can share a kernel and launch it differently, so the one that rocBLAS picks comes first.
    fn find<'a>(&self, gpu: &Gpu, library: &'a Library<'a>) -> Option<(&'a Shard, &'a Solution)> {
        let folder = library.folder();
        let call = Call::new(self.problem, self.size, 1);
        let picked = folder.select_on(&call, gpu.units(), gpu.processor.device.integrated);
        let is_usable = |solution: &Solution| {
            solution.name == self.kernel
                && solution.problem() == Some(self.problem)
                && solution.problem_predicate.holds(&call, folder.processor())
        };
        picked.filter(|(_, solution)| solution.name == self.kernel).or_else(|| {
            folder.shards().find_map(|shard| {
                Some((shard, shard.file.solutions.iter().find(|solution| is_usable(solution))?))
            })
        })
    }

    fn missing(&self, file: &str) -> Error {
        let Self { problem, size: [m, n, k], kernel, .. } = self;
        let (library, hint) = match self.whose {
            Whose::Ours => ("the library", "pass the library that was measured, as `--library`"),
            Whose::Distro => {
                ("the distro's library", "pass the stack that was measured, as `--stack`")
            }
        };
        Error::failed(format!("{file} has a time for a kernel that {library} lacks"))
            .reason(format!("it is {kernel}, for {problem} at {m}x{n}x{k}"))
            .hint(hint)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As the first release wrote it, less the kernels' resources.
    const RELEASED: &str = r#"{
        "schema": 1, "target": "gfx1100", "evidence": "hardware", "gpu": "AMD Radeon RX 7900 XT",
        "cases": [{
            "problem_type": "Cijk_Ailk_Bljk_SB", "size": [64, 32, 16],
            "ours": {"kernel": "a", "instructions": null, "microseconds": 12.5},
            "theirs": {"kernel": "b", "instructions": null, "microseconds": 10}
        }],
        "summary": null
    }"#;

    #[test]
    fn a_released_file_is_read_however_it_was_saved() {
        let utf16 =
            format!("\u{feff}{RELEASED}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let windows = format!("\u{feff}{}", RELEASED.replace('\n', "\r\n")).into_bytes();
        for bytes in [RELEASED.as_bytes().to_vec(), windows, utf16] {
            let measured = Measured::parse("a.json", &bytes).unwrap();
            let times = measured.timings.iter().map(|timing| (timing.whose, timing.microseconds));
            assert_eq!(Vec::from_iter(times), [(Whose::Ours, 12.5), (Whose::Distro, 10.0)]);
            assert_eq!(measured.origin.stack, None);
        }
    }

    #[test]
    fn a_file_without_hardware_times_is_refused_with_the_reason() {
        for (from, to, reason) in [
            ("hardware", "simulated", "was simulated"),
            ("hardware", "predicted", "predicted by the model"),
            ("\"schema\": 1", "\"schema\": 2", "schema 2"),
            ("12.5", "null", "case 1: `ours` has no `microseconds`"),
            ("12.5", "0", "cannot take 0.0 µs"),
            ("12.5", "\"12,5\"", "line 5"),
            ("64,", "0,", "each side"),
            ("_SB", "_XB", "`Cijk_Ailk_Bljk_XB` is no problem type"),
            ("\"target\"", "\"gfx\"", "missing field `target`"),
            (RELEASED, "", "not JSON"),
            (RELEASED, "[]", "not from `bench`"),
            (RELEASED, r#"{"error": {"headline": "no GPU"}}"#, "that run failed: no GPU"),
        ] {
            let error =
                Measured::parse("a.json", RELEASED.replace(from, to).as_bytes()).unwrap_err();
            assert!(error.is_bad_input() && error.to_string().contains(reason), "{error}");
        }
    }
}
