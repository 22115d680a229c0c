//! The actions that a recipe becomes: its instances, its build, and the project that tries it.

use std::time::Duration;

use rocsmith_catalog::Instance;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Action, Outcome, Receipt, Sysroot, Tree};

use super::cmake::install_line;
use super::toolchain::BuildTools;
use crate::recipe::instances::chosen_instances;
use crate::recipe::job::Job;
use crate::source::Sources;

pub(super) const PREFIX: &str = "prefix";
const INSTANCES: &str = "instances";
/// In a recipe's folder, the CMake project that is built against the result.
const SMOKE: &str = "smoke";
/// What the smoke projects of several recipes share.
const SHARED: &str = "recipes/_smoke";

/// What building a recipe took and gave.
pub(super) struct Built {
    pub outcome: Outcome,
    pub instances: Vec<(String, Outcome)>,
    /// Of the actions that a CMake build ran before its last. They leave no receipts, as the list of
    /// compilations has times in it, and the last action's key covers every object.
    steps: Vec<Outcome>,
    /// As it was patched.
    pub source: Tree,
    device_libs: Option<Receipt>,
}

impl Built {
    fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        self.instances.iter().map(|(_, outcome)| outcome).chain([&self.outcome])
    }

    pub(super) fn receipts(&self) -> Vec<Receipt> {
        self.device_libs
            .iter()
            .chain(self.outcomes().map(|outcome| &outcome.receipt))
            .cloned()
            .collect()
    }

    pub(super) fn time(&self) -> Duration {
        self.outcomes().chain(&self.steps).map(|outcome| outcome.wall_time).sum()
    }

    pub(super) fn peak_memory(&self) -> Option<u64> {
        self.outcomes().chain(&self.steps).filter_map(|outcome| outcome.peak_memory).max()
    }
}

impl Job<'_> {
    /// `recipes/NAME/`, as `recipe/`.
    pub(super) fn own_files(&self) -> Result<Tree> {
        let mut files = Tree::new();
        let own = self
            .resolved
            .data
            .tree(self.engine.store(), &format!("recipes/{}", self.recipe.component))?;
        files.merge("recipe", &own)?;
        Ok(files)
    }

    /// `linked` is the prefix of what the recipe depends on.
    pub(super) fn build(&self, linked: &Tree) -> Result<Built> {
        let recipe = self.recipe;
        let tools = self.toolchain()?;
        let mut inputs = tools.inputs.clone();
        let source = Sources::new(self.engine, self.resolved).recipe_source(recipe)?;
        inputs.merge("source", &source)?;
        inputs.merge("deps", linked)?;
        let own = self.own_files()?;
        let instances = self.compile_instances(&tools, &inputs, &own)?;
        for (_, outcome) in &instances {
            inputs.merge("", &outcome.outputs)?;
        }
        let is_for_smoke =
            |path: &str| recipe.per_target && path.starts_with(&format!("recipe/{SMOKE}/"));
        let wanted = own.iter().filter(|(path, _)| !is_for_smoke(path));
        for (path, entry) in wanted {
            inputs.insert(path, entry.clone())?;
        }

        let (outcome, steps) = match &recipe.script {
            Some(script) => {
                let line = Vec::from(["sh", "-ec", script].map(String::from));
                let action = self.build_action(self.label("build"), &tools, line)?;
                (self.engine.run(&action.inputs(inputs).output(PREFIX))?, Vec::new())
            }
            None => {
                let list = format!("{}/CMakeLists.txt", recipe.project);
                if inputs.get(&list).is_none() {
                    return Err(Error::bad_input(format!("{} has no {list}", recipe.component))
                        .hint("set `build.project` to the folder that has one"));
                }
                self.build_with_cmake(&tools, inputs)?
            }
        };
        Ok(Built { outcome, instances, steps, source, device_libs: tools.receipt })
    }

    fn compile_instances(
        &self,
        tools: &BuildTools,
        shared: &Tree,
        own: &Tree,
    ) -> Result<Vec<(String, Outcome)>> {
        let Some(target) = self.target else { return Ok(Vec::new()) };
        let instances =
            chosen_instances(self.recipe, self.target, &self.options.library.problem_types)?;
        let action = |instance: &&Instance| {
            let Instance { name, file, flags, .. } = instance;
            // It sees only its own folder of the recipe's, so an edit elsewhere compiles nothing.
            let mut inputs = shared.clone();
            let folder = file.rsplit_once('/').unwrap_or_default().0;
            inputs.merge(folder, &own.subtree(folder))?;
            let object = format!("{INSTANCES}/{name}.o");
            let script = r#"exec $CXX $CXXFLAGS -x hip -O3 -fPIC -isystem deps/include "$@""#;
            let line =
                ["sh", "-c", script, "sh", &format!("--offload-arch={target}")].map(String::from);
            let end = ["-c", file, "-o", &object].map(String::from);
            let line = line.into_iter().chain(flags.iter().cloned()).chain(end).collect();
            Ok(self
                .action(format!("compile {name} for {target}"), tools, line)?
                .inputs(inputs)
                .output(object))
        };
        let actions = instances.iter().map(action).collect::<Result<Vec<_>>>()?;
        let outcomes = self.engine.run_all(&self.label("compile the instances of"), &actions)?;
        Ok(instances.iter().map(|instance| instance.name.clone()).zip(outcomes).collect())
    }

    /// What the recipe's smoke project installs, if it has one. It is built as anyone's project
    /// would be, against `prefix` in another place than the one that it was installed to.
    pub(super) fn smoke_project(&self, prefix: &Tree) -> Result<Tree> {
        let project = self.own_files()?.subtree(&format!("recipe/{SMOKE}"));
        if self.target.is_none() || project.get("CMakeLists.txt").is_none() {
            return Ok(Tree::new());
        }
        let mut tools = self.toolchain()?;
        tools.variables.insert("CMAKE_MODULE_PATH", "/build/shared".to_owned());
        let mut inputs = tools.inputs.clone();
        inputs.merge("project", &project)?;
        inputs.merge("shared", &self.resolved.data.tree(self.engine.store(), SHARED)?)?;
        inputs.merge("moved/here", prefix)?;
        let action = self.action(
            self.label("link a project with"),
            &tools,
            install_line(&tools, "project"),
        )?;
        let action = action
            .env("PREFIX", format!("/build/{SMOKE}"))
            .env("CMAKE_PREFIX_PATH", "/build/moved/here");
        Ok(self.engine.run(&action.inputs(inputs).output(SMOKE).with_jobs())?.outputs)
    }

    pub(super) fn label(&self, verb: &str) -> String {
        let target = self.target.map(|target| format!(" for {target}")).unwrap_or_default();
        format!("{verb} {}{target}", self.recipe.component)
    }

    pub(super) fn sysroot(&self, tools: &BuildTools) -> Result<Sysroot> {
        self.resolved.toolchain().compiler_sysroot_with(&self.recipe.layer, tools.host_stamp)
    }

    /// An action that runs the recipe's build system.
    pub(super) fn build_action(
        &self,
        label: String,
        tools: &BuildTools,
        line: Vec<String>,
    ) -> Result<Action> {
        let action = self.action(label, tools, line)?.with_jobs();
        Ok(action.env("PREFIX", format!("/build/{PREFIX}")).env("CMAKE_PREFIX_PATH", "/build/deps"))
    }

    fn action(&self, label: String, tools: &BuildTools, line: Vec<String>) -> Result<Action> {
        let action = Action::new(label, &self.sysroot(tools)?, line);
        // With this, two recipes never share a build folder.
        let action = action.env("ROCSMITH_COMPONENT", &self.recipe.component);
        Ok(tools.env.iter().fold(action, |action, (name, value)| action.env(*name, value)))
    }
}
