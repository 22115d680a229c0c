//! Runs a recipe's smoke tests: on the simulator, on a GPU, or on the host alone.

use std::collections::BTreeMap;
use std::sync::Arc;

use rocsmith_catalog::{Allowance, Recipe, SmokeTest, TargetId};
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::{Action, Engine, Tree};
use rocsmith_hip_sim::{Invocation, Simulator};
use rocsmith_kernel_check::GpuError;

use super::actions::PREFIX;
use crate::exec::hip_setup;
use crate::folder::LibraryFolder;
use crate::hardware::{find_gpu, give_gpus, gpus_of};
use crate::options::{BuildOptions, Run};
use crate::recipe::instances::types_of;
use crate::recipe::job::Job;
use crate::release::can_build;
use crate::report::recipe::{Place, Tried};
use crate::resolved::Resolved;

/// Runs its argument, and ends the output with a line that has the exit code.
const TRY: &str = r#"code=0; sh -ec "$1" 2>&1 || code=$?; printf '\n%s' "$code""#;
/// Goes before that for a target's prefix.
const FIND_PREFIX: &str = r#"export PATH="$PWD/smoke/bin:$PWD/prefix/bin:$PATH"
export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$PWD/prefix/lib"
"#;

/// How much of a failed test's output is shown, and how much of a passed one's is reported.
const SHOWN_LINES: usize = 12;
const REPORTED_LINES: usize = 200;

/// What a test printed, with [`TRY`]'s last line, and what the simulator saw of it.
#[derive(Default)]
struct Ran {
    output: Vec<u8>,
    launches: BTreeMap<String, u64>,
    fault: Option<String>,
}

impl Job<'_> {
    /// Tries `prefix`, with the GEMM library in `gemm` added.
    pub(super) fn smoke_tests(&self, prefix: &Tree, gemm: &Tree) -> Result<Vec<Tried>> {
        let mut inputs = self.smoke_project(prefix)?;
        inputs.merge("", &self.own_files()?)?;
        for files in [prefix, gemm] {
            inputs.merge(PREFIX, files)?;
        }
        let mut tried = Vec::new();
        for test in &self.recipe.smoke {
            match self.places(test)? {
                Ok(places) => {
                    for place in places {
                        tried.push(self.try_one(test, &inputs, place)?);
                    }
                }
                Err(reason) => tried.push(Tried::Skipped { name: test.name.clone(), reason }),
            }
        }
        Ok(tried)
    }

    /// Why the tests did not run on this machine's GPU for the target, though it has one.
    pub(super) fn why_not_on_hardware(&self) -> Option<String> {
        if self.options.verify.run != Run::Available {
            return None;
        }
        let gpu = self.gpu()?;
        match find_gpu(self.engine.config(), &gpu) {
            Err(GpuError::Unusable(error)) => Some(error.headline().to_owned()),
            _ => None,
        }
    }

    /// The GPU that stands for the target.
    fn gpu(&self) -> Option<TargetId> {
        Some(gpus_of(self.engine, self.resolved, self.target?).swap_remove(0))
    }

    /// Where `test` is to run, or why nowhere.
    fn places(&self, test: &SmokeTest) -> Result<Result<Vec<Place>, String>> {
        let wanted = &self.options.library.problem_types;
        if let Some(target) = self.target.filter(|target| !test.scope.covers(target.processor())) {
            return Ok(Err(format!("it is not for {target}")));
        }
        if types_of(self.recipe, &test.scope)?
            .is_some_and(|all| all.iter().any(|problem| !wanted.contains(problem)))
        {
            return Ok(Err(format!("it needs `--types {}`", test.scope.types.join(","))));
        }
        let Some(gpu) = self.gpu() else { return Ok(Ok(vec![Place::Host])) };
        let run = self.options.verify.run;
        let simulated =
            matches!(run, Run::Simulator | Run::Available) && can_build(gpu.processor());
        let real = run == Run::Gpu
            || run == Run::Available && find_gpu(self.engine.config(), &gpu).is_ok();
        let places = [(simulated, Place::Simulated), (real, Place::Hardware)];
        let places =
            Vec::from_iter(places.into_iter().filter_map(|(on, place)| on.then_some(place)));
        Ok(match run {
            _ if !places.is_empty() => Ok(places),
            Run::None => Err("`--run none` was passed".to_owned()),
            _ => Err(format!("the simulator does not model {gpu}")),
        })
    }

    fn try_one(&self, test: &SmokeTest, inputs: &Tree, place: Place) -> Result<Tried> {
        let engine = self.engine;
        let recipe = self.recipe;
        let script = [if recipe.per_target { FIND_PREFIX } else { "" }, TRY].concat();
        let label = format!("test that {}", test.name);
        let line = ["sh", "-c", &script, "sh", &test.run];
        let action =
            Action::new(&label, &self.resolved.toolchain().compiler_sysroot(&recipe.layer)?, line);
        let action = self
            .target_env()
            .into_iter()
            .fold(action, |action, (name, value)| action.env(name, value));
        let action = action.inputs(inputs.clone()).uncached();
        let ran = match self.gpu() {
            Some(gpu) if place != Place::Host => {
                self.run_on(&gpu, place, &label, invocation(line, &test.allow), inputs)?
            }
            _ => {
                Ran { output: engine.store().read(&engine.run(&action)?.stdout)?, ..Ran::default() }
            }
        };

        let output = String::from_utf8_lossy(&ran.output);
        let (said, code) = output.rsplit_once('\n').unwrap_or_default();
        let lines = Vec::from_iter(said.lines().filter(|line| !line.trim().is_empty()));
        let unlaunched = test.launches.as_ref().filter(|text| {
            place != Place::Hardware && !ran.launches.keys().any(|kernel| kernel.contains(*text))
        });
        let why = match (code != "0", test.fails, ran.fault, unlaunched) {
            (_, false, Some(fault), _) => format!("a kernel faulted: {fault}"),
            (true, false, ..) => format!("it ended with exit code {code}"),
            (false, true, ..) => "it succeeded, and was to fail".to_owned(),
            _ if !said.contains(&test.says) => format!("it did not print `{}`", test.says),
            (.., Some(text)) => format!("it launched no kernel with `{text}` in its name"),
            _ => {
                let launches = ran.launches.values().sum();
                // A real GPU's launches are not seen, so there the recipe is taken at its word.
                let used_gpu = launches > 0 || place == Place::Hardware && test.launches.is_some();
                let reported = &lines[lines.len().saturating_sub(REPORTED_LINES)..];
                return Ok(Tried::Passed {
                    name: test.name.clone(),
                    evidence: if used_gpu { place } else { Place::Host },
                    launches,
                    kernels: ran.launches.len(),
                    output: reported.iter().map(|line| (*line).to_owned()).collect(),
                });
            }
        };
        let error =
            Error::failed(format!("{} fails the smoke test \"{}\"", recipe.component, test.name));
        let shown = &lines[lines.len().saturating_sub(SHOWN_LINES)..];
        Err(engine.keep_failure(
            &action,
            said.as_bytes(),
            shown.iter().fold(error.reason(why), Error::reason),
        ))
    }

    fn run_on(
        &self,
        gpu: &TargetId,
        place: Place,
        label: &str,
        mut invocation: Invocation,
        inputs: &Tree,
    ) -> Result<Ran> {
        let layer = &self.recipe.layer;
        let folder = LibraryFolder::temporary(self.engine.store(), inputs)?;
        invocation.current_dir = Some(folder.path().to_owned());
        invocation
            .env
            .extend(self.target_env().into_iter().map(|(name, value)| (name.into(), value.into())));
        invocation.capture = true;
        if place == Place::Hardware {
            let program = invocation.program(&self.resolved.toolchain().runtime(layer)?.0, &[]);
            let program = give_gpus(self.engine.config(), program, gpu, &invocation.env)?;
            let mut command = self.engine.unattended_command(&program)?;
            let _stage = self.engine.progress().stage(label, 0);
            let output = command.output().at("run", "the sandbox")?;
            return Ok(Ran { output: output.stdout, ..Ran::default() });
        }
        let mut setup = hip_setup(self.engine, self.resolved, gpu, layer, None)?;
        setup.device.threads = self.engine.config().jobs.get();
        let simulator = Simulator::new(self.engine, setup)?;
        let _stage = self.engine.progress().stage(label, 0);
        let outcome = simulator.exec(&invocation)?;
        let fault = outcome.activity.faults.first().map(ToString::to_string);
        Ok(Ran { output: outcome.output, launches: outcome.activity.launches, fault })
    }
}

fn invocation(line: [&str; 5], allowed: &[Allowance]) -> Invocation {
    let mut invocation = Invocation::new(line);
    invocation.checks = rocsmith_hip_sim::checks_allowing(allowed);
    invocation
}

/// Runs one of `recipe`'s smoke tests on the installed files in `prefix`, with no GPU.
pub fn run_smoke_test(
    engine: &Arc<Engine>,
    resolved: &Resolved<'_>,
    recipe: &Recipe,
    test: &SmokeTest,
    prefix: &Tree,
) -> Result<()> {
    let job = Job { engine, resolved, recipe, target: None, options: &BuildOptions::default() };
    let mut inputs = job.own_files()?;
    inputs.merge(PREFIX, prefix)?;
    job.try_one(test, &inputs, Place::Host).map(drop)
}
