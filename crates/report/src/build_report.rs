//! Reads a build's `report.json`, of this release or an earlier one.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_build::{HardwareResult, Step};
use rocsmith_catalog::{Catalog, TargetId, Version};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_formats::tensile::{Loader, ProblemType};
use rocsmith_kernel_check::SmokeResult;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::hardware::{Run, agreement};
use crate::input;
use crate::library::Library;
use crate::test_level::TestLevel;

/// The fields of `report.json` that are read.
#[derive(Deserialize)]
pub(crate) struct Build {
    target: String,
    stack: Stack,
    patches: Vec<Patch>,
    library: Contents,
    host_library: Option<HostLibrary>,
    tuning: Tuning,
    verification: Verification,
    #[serde(default)]
    members: BTreeMap<String, Verification>,
}

#[derive(Deserialize)]
struct Stack {
    name: String,
    versions: BTreeMap<String, Version>,
    loader: Option<String>,
    code_object_version: u8,
}

#[derive(Deserialize)]
struct Patch {
    id: String,
}

#[derive(Deserialize)]
struct Contents {
    kernels: String,
    bytes: u64,
    sha256: String,
    loadable: Option<bool>,
}

#[derive(Deserialize)]
struct HostLibrary {
    package: String,
    has_device_code: bool,
    lacks: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Tuning {
    summary: String,
    #[serde(default)]
    problem_types: BTreeMap<String, String>,
    /// A report from before tables were compared has none.
    basis: Option<BTreeMap<String, String>>,
}

impl Tuning {
    /// For each problem type, the most that the report says of its tuning.
    fn kinds(&self) -> &BTreeMap<String, String> {
        self.basis.as_ref().unwrap_or(&self.problem_types)
    }

    fn summary(&self) -> String {
        let caveat = "; that build did not tell measured tables from copies and placeholders";
        let names_tables = ["AMD's for", "borrowed"].iter().any(|word| self.summary.contains(word));
        self.summary.clone() + if self.basis.is_none() && names_tables { caveat } else { "" }
    }
}

#[derive(Deserialize)]
struct Verification {
    #[serde(rename = "static")]
    checks: Step<Inventory>,
    simulated: Step<SmokeResult>,
    hardware: Step<SmokeResult>,
    gpu: Option<String>,
    driver: Option<String>,
    sha256: Option<String>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Inventory {
    problem_types: usize,
    kernels: usize,
    rows: usize,
    known_defects: Vec<IgnoredAny>,
    /// Only the reports of releases that could not read 8-bit floats have it.
    #[serde(default)]
    unchecked_files: Vec<IgnoredAny>,
}

impl Build {
    /// A library for each GPU that was verified, with the build's own run on that GPU.
    pub(crate) fn libraries(&self, catalog: &Catalog) -> Result<Vec<(Library, Option<Run>)>> {
        // The name goes into a command that readers paste.
        let is_plain =
            |character: char| character.is_ascii_alphanumeric() || "-_.+".contains(character);
        if self.stack.name.is_empty() || !self.stack.name.chars().all(is_plain) {
            return Err(Error::bad_input(format!("`{}` is no name of a stack", self.stack.name)));
        }
        let target = catalog.targets().parse_one(&self.target)?;
        let mut libraries = Vec::new();
        for gpu in catalog.targets().members(&target) {
            let own = (gpu == target).then_some(&self.verification);
            let Some(verification) = own.or(self.members.get(&gpu.to_string())) else { continue };
            let library = self.library(&target, &gpu, verification)?;
            let run = match self.result(&library, verification) {
                Some(result) => Some(Run::new(catalog, &result)?),
                None => None,
            };
            libraries.push((library, run));
        }
        Ok(libraries)
    }

    fn library(&self, target: &TargetId, gpu: &TargetId, done: &Verification) -> Result<Library> {
        let Step::Passed(inventory) = &done.checks else {
            return Err(Error::bad_input(
                "it has not passed the static checks, as every build does",
            ));
        };
        if let Step::Failed { reason } = &done.hardware {
            return Err(failed_step("on a GPU", reason));
        }
        let loader = self.stack.loader.as_deref().and_then(Loader::named).unwrap_or_default();
        let all = loader.problem_types(&ProblemType::all());
        let mut origins = BTreeMap::<_, BTreeMap<_, _>>::new();
        for problem in &all {
            if let Some(origin) = self.tuning.kinds().get(&problem.to_string()) {
                let counts = origins.entry(problem.types.to_string()).or_default();
                *counts.entry(origin.clone()).or_default() += 1;
            }
        }
        let (evidence, simulated) = match &done.simulated {
            Step::Passed(smoke) if smoke.kernels_run > 0 => {
                (TestLevel::Simulated, agreement(smoke))
            }
            Step::Passed(_) => (TestLevel::Built, "no kernel was run".to_owned()),
            Step::Skipped { reason } => (TestLevel::Built, format!("skipped: {reason}")),
            Step::Failed { reason } => return Err(failed_step("on the simulator", reason)),
        };
        let folder = target.folder_name();
        let stack = &self.stack.name;
        let types = self.types_flag();
        Ok(Library {
            gpu: gpu.processor().name.clone(),
            target: target.to_string(),
            stack: stack.clone(),
            versions: self.stack.versions.clone(),
            code_object_version: self.stack.code_object_version,
            patches: self.patches.iter().map(|patch| patch.id.clone()).collect(),
            compiled: self.library.kernels == "native",
            sha256: input::digest(done.sha256.as_ref().unwrap_or(&self.library.sha256))?,
            bytes: self.library.bytes,
            coverage: [inventory.problem_types, all.len()],
            tuning: self.tuning.summary(),
            origins,
            evidence,
            disputed: false,
            checked: format!("{} kernels and {} table rows", inventory.kernels, inventory.rows),
            simulated,
            warnings: self.warnings(&gpu.processor().name, inventory, done),
            command: format!(
                "rocsmith verify dist/{folder} --target {gpu} --stack {stack}{types} \
                 --run gpu --sample all --json > result.json"
            ),
        })
    }

    /// `verify` must be told if the library serves only some problem types.
    fn types_flag(&self) -> String {
        let is_served =
            |problem: &ProblemType| self.tuning.problem_types.contains_key(&problem.to_string());
        let (served, lacking): (Vec<_>, Vec<_>) =
            ProblemType::all().into_iter().partition(is_served);
        if served.is_empty() || lacking.is_empty() {
            return String::new();
        }
        let name = |problem: &ProblemType| match lacking
            .iter()
            .any(|other| other.types == problem.types)
        {
            true => problem.to_string(),
            false => problem.types.to_string(),
        };
        let names = BTreeSet::from_iter(served.iter().map(name));
        format!(" --types {}", Vec::from_iter(names).join(","))
    }

    fn warnings(&self, gpu: &String, inventory: &Inventory, done: &Verification) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.library.loadable == Some(false) {
            warnings.push("the stack's own rocBLAS cannot load this layout".to_owned());
        }
        if let Some(HostLibrary { package, has_device_code: false, lacks }) = &self.host_library
            && lacks.as_ref().is_none_or(|lacks| lacks.contains(gpu))
        {
            warnings.push(format!(
                "{package} has no device code for {gpu}, so only GEMM works with that package"
            ));
        }
        if !inventory.known_defects.is_empty() {
            warnings.push("some solutions have defects that the stack's manifest lists".to_owned());
        }
        if !inventory.unchecked_files.is_empty() {
            warnings.push("solutions in 8-bit floats or xf32 are not checked".to_owned());
        }
        if let Step::Passed(smoke) = &done.simulated {
            if let count @ 1.. = smoke.half_hazards.len() {
                warnings.push(format!("{count} kernels have a hazard that gfx11 can get wrong"));
            }
            warnings.extend(smoke.unconfirmed_instructions.iter().map(|name| {
                format!("no code of AMD's has checked the simulator's lane layout for {name}")
            }));
        }
        warnings
    }

    fn result(&self, library: &Library, done: &Verification) -> Option<HardwareResult> {
        let Step::Passed(smoke) = &done.hardware else { return None };
        Some(HardwareResult {
            sha256: library.sha256.clone(),
            target: library.gpu.clone(),
            device: done.gpu.clone().unwrap_or_default(),
            driver: done.driver.clone().unwrap_or_else(|| "not recorded".to_owned()),
            runtime: library.runtime(),
            passed: Some(smoke.clone()),
            ..HardwareResult::default()
        })
    }
}

/// A build stops at a step that fails, so none writes a report that has one.
fn failed_step(place: &str, reason: &str) -> Error {
    Error::bad_input(format!("it has failed {place}, so no build wrote it")).reason(reason)
}
