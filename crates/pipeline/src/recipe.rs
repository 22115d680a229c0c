//! Builds a component by its recipe, and tries the result.

use std::fmt;
use std::path::Path;

use rocsmith_catalog::{Recipe, SmokeTest, Version};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Action, Isolation, Outcome, Tree};
use serde::Serialize;

use crate::Stack;

const PREFIX: &str = "prefix";

/// Its arguments are LLVM's prefix, the project's folder and the recipe's options.
const CMAKE: &str = r#"llvm=$1 project=$2; shift 2
cmake -G Ninja -S "$project" -B work -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX="$PWD/prefix" \
  -DCMAKE_C_COMPILER="$llvm/bin/clang" -DCMAKE_CXX_COMPILER="$llvm/bin/clang++" \
  -DLLVM_PREFIX="$llvm" --no-warn-unused-cli "$@"
ninja -C work -j "$ROCSMITH_JOBS" install
"#;

/// Runs its argument, and ends the output with a line that has the exit code.
const TRY: &str = r#"code=0; sh -ec "$1" 2>&1 || code=$?; printf '\n%s' "$code""#;

/// How much of a failed smoke test's output is shown.
const SHOWN_LINES: usize = 12;

/// What a recipe built, from what, and what was tried. It is the prefix's `report.json`.
#[derive(Debug, Clone, Serialize)]
pub struct RecipeReport {
    schema: u32,
    component: String,
    description: String,
    version: Version,
    stack: String,
    patches: Vec<String>,
    files: usize,
    bytes: u64,
    /// Of the list of the files' names and digests.
    sha256: String,
    smoke_tests_passed: Vec<String>,
    isolation: Isolation,
    cached: bool,
    /// Of the run that finished the build, without those that it resumed.
    seconds: u64,
    /// Of that run's largest process.
    peak_memory_bytes: Option<u64>,
}

impl Stack<'_> {
    /// The source that `recipe` builds, with its patches and the resolver's applied.
    pub fn recipe_source(&self, recipe: &Recipe) -> Result<Tree> {
        recipe.admit(self.manifest)?;
        let keep = Vec::from_iter(recipe.keep.iter().map(String::as_str));
        self.patched(self.unpatched(&recipe.component, &keep)?, &self.patches_for(recipe))
    }

    /// In the catalog's order, which has each after its prerequisites.
    fn patches_for(&self, recipe: &Recipe) -> Vec<String> {
        let wanted = [self.patches_of(&recipe.component), recipe.patches.clone()].concat();
        let all = self.catalog.patches().iter().map(|patch| patch.id.clone());
        all.filter(|id| wanted.contains(id)).collect()
    }

    /// Builds by `recipe`. Only once its smoke tests have passed does it replace `folder`.
    pub fn build_recipe(&self, recipe: &Recipe, folder: &Path) -> Result<RecipeReport> {
        self.engine.with_repair(|| {
            let built = self.run_recipe(recipe)?;
            let mut files = built.outputs.subtree(PREFIX);
            if let Some(name) = recipe.outputs.iter().find(|name| files.get(name).is_none()) {
                let component = &recipe.component;
                return Err(Error::failed(format!("building {component} installed no `{name}`"))
                    .reason(format!("recipes/{component}.toml lists it under `outputs`")));
            }
            recipe.smoke.iter().try_for_each(|test| self.smoke_test(recipe, test, &files))?;
            let report = RecipeReport {
                schema: 1,
                component: recipe.component.clone(),
                description: recipe.description.clone(),
                version: self.manifest.source(&recipe.component)?.version.clone(),
                stack: self.manifest.name.clone(),
                patches: self.patches_for(recipe),
                files: files.len(),
                bytes: files.iter().filter_map(|(_, entry)| Some(entry.digest()?.size())).sum(),
                sha256: files.digest().hex(),
                smoke_tests_passed: recipe.smoke.iter().map(|test| test.name.clone()).collect(),
                isolation: built.isolation,
                cached: built.cached,
                seconds: built.wall_time.as_secs(),
                peak_memory_bytes: built.peak_memory,
            };
            let json = serde_json::to_string_pretty(&report).expect("every key is a string") + "\n";
            files.insert_bytes(self.engine.store(), "report.json", json.as_bytes())?;
            self.engine.publish(&files, folder).map(|()| report)
        })
    }

    fn recipe_files(&self, recipe: &Recipe) -> Result<Tree> {
        let own = self.data.tree(self.engine.store(), &format!("recipes/{}", recipe.component))?;
        let mut files = Tree::new();
        files.merge("recipe", &own).map(|()| files)
    }

    fn run_recipe(&self, recipe: &Recipe) -> Result<Outcome> {
        let mut inputs = self.recipe_files(recipe)?;
        inputs.merge("source", &self.recipe_source(recipe)?)?;
        let line = ["sh", "-ec", CMAKE, "sh", &self.llvm_prefix(), &recipe.project];
        let line = line.into_iter().chain(recipe.options.iter().map(String::as_str));
        let label = format!("build {}", recipe.component);
        let action =
            Action::new(label, &self.compiler_sysroot(&recipe.layer)?, line).inputs(inputs);
        self.engine.run(&action.output(PREFIX).with_jobs().resuming("work"))
    }

    /// Runs one of `recipe`'s smoke tests on the installed files in `prefix`.
    pub fn smoke_test(&self, recipe: &Recipe, test: &SmokeTest, prefix: &Tree) -> Result<()> {
        let mut inputs = self.recipe_files(recipe)?;
        inputs.merge(PREFIX, prefix)?;
        let (label, line) =
            (format!("test that {}", test.name), ["sh", "-c", TRY, "sh", &test.run]);
        let action =
            Action::new(label, &self.compiler_sysroot(&recipe.layer)?, line).inputs(inputs);
        let output = self.engine.store().read(&self.engine.run(&action.uncached())?.stdout)?;
        let output = String::from_utf8_lossy(&output);
        let (said, code) = output.rsplit_once('\n').unwrap_or_default();
        let why = match (code != "0", test.fails) {
            (true, false) => format!("it ended with exit code {code}"),
            (false, true) => "it succeeded, and was to fail".to_owned(),
            _ if !said.contains(&test.says) => format!("it did not print `{}`", test.says),
            _ => return Ok(()),
        };
        let error = format!("{} fails the smoke test \"{}\"", recipe.component, test.name);
        let lines = said.lines().filter(|line| !line.trim().is_empty()).take(SHOWN_LINES);
        Err(lines.fold(Error::failed(error).reason(why), Error::reason))
    }
}

impl fmt::Display for RecipeReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "  recipe     {}", self.description)?;
        writeln!(f, "  stack      {}: {} {}", self.stack, self.component, self.version)?;
        self.patches.iter().try_for_each(|id| writeln!(f, "  patch      {id}"))?;
        writeln!(f, "  prefix     {} files, {:.1} MB", self.files, self.bytes as f64 / 1e6)?;
        write!(f, "  build      {} s", self.seconds)?;
        if let Some(bytes) = self.peak_memory_bytes {
            write!(f, ", {} MB in its largest process", bytes / 1_000_000)?;
        }
        writeln!(f, "{}", if self.cached { "; taken from the cache" } else { "" })?;
        writeln!(f, "  sandbox    {}", self.isolation)?;
        self.smoke_tests_passed.iter().try_for_each(|name| writeln!(f, "  passed     {name}"))
    }
}
