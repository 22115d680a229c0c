//! Builds a CMake project in three steps, so that each compilation is cached on its own.
//!
//! 1. One action configures the project, and lists its compilations with the files that each reads.
//! 2. Each compilation is an action that has only those files, so an edit to another leaves it cached.
//! 3. One action builds and installs the project from an empty folder. Its compiler launcher takes
//!    the results of step 2, and compiles whatever has none.

mod reads;

use std::sync::Arc;

use rocsmith_diagnostic::Result;
use rocsmith_engine::{Action, Isolation, Outcome, Tree};

use self::reads::files_read;
use super::actions::PREFIX;
use super::toolchain::BuildTools;
use crate::ninja;
use crate::recipe::job::Job;

/// The build folder.
const WORK: &str = "work";
/// What step 1 writes: `compilations/`, and in `files/` the folders that it may have changed.
const SCANNED: &str = "scanned";
const CHANGEABLE: [&str; 3] = ["source", "recipe", WORK];
/// Where step 3 finds the results of step 2.
const COMPILED: &str = "compiled";
const LAUNCHER: &str = "launcher.sh";

const CONFIGURE: &str = include_str!("configure.sh");
const SCAN: &str = include_str!("scan.sh");
const INSTALL: &str = "build -C work install";
/// Its arguments are the object's folder and the compiler's command.
const COMPILE: &str = r#"mkdir -p "work/$1" && cd work && shift && exec "$@""#;

/// One command of the compiler, as the launcher recorded it.
struct Compilation {
    /// What the launcher knows it by.
    key: String,
    command: Vec<String>,
    inputs: Tree,
}

impl Compilation {
    fn value_of(&self, flag: &str) -> &str {
        let pair = self.command.windows(2).rfind(|pair| pair[0] == flag);
        pair.map_or("", |pair| &pair[1])
    }
}

impl Job<'_> {
    /// The outcome of the last step, and those of the steps before it.
    pub(super) fn build_with_cmake(
        &self,
        tools: &BuildTools,
        mut inputs: Tree,
    ) -> Result<(Outcome, Vec<Outcome>)> {
        let mut options = Vec::new();
        for language in ["C", "CXX", "HIP"] {
            options.push(format!("-DCMAKE_{language}_COMPILER_LAUNCHER=sh;/build/{LAUNCHER}"));
        }
        options.extend_from_slice(&self.recipe.options);
        inputs.insert_bytes(self.engine.store(), LAUNCHER, include_bytes!("launcher.sh"))?;
        let step = |verb: &str, script: &str| -> Result<Action> {
            let line = command_line(tools, &self.recipe.project, &options, script);
            Ok(self.build_action(self.label(verb), tools, line)?.build_folder(WORK))
        };

        let mut earlier = Vec::new();
        // With no sandbox each action has other paths, so no command would be the same twice.
        if self.engine.isolation(&self.sysroot(tools)?)? != Isolation::None {
            let configure = step("configure", SCAN)?.inputs(inputs.clone()).output(SCANNED);
            let configured = self.engine.run(&configure)?;
            let scanned = configured.outputs.subtree(SCANNED);
            let (compiled, outcomes) = self.compile_each(tools, &inputs, &scanned)?;
            inputs.merge(COMPILED, &compiled)?;
            earlier = outcomes;
            earlier.push(configured);
        }
        let built = self.engine.run(&step("build", INSTALL)?.inputs(inputs).output(PREFIX))?;
        Ok((built, earlier))
    }

    /// Step 2. The tree has a folder for each compilation, with what that wrote in the build folder.
    fn compile_each(
        &self,
        tools: &BuildTools,
        inputs: &Tree,
        scanned: &Tree,
    ) -> Result<(Tree, Vec<Outcome>)> {
        let mut files = scanned.subtree("files");
        for (path, entry) in inputs.iter() {
            if !CHANGEABLE.contains(&path.split('/').next().unwrap_or_default()) {
                files.insert(path, entry.clone())?;
            }
        }
        let files = Arc::new(files);
        let mut keys = Vec::new();
        let mut actions = Vec::new();
        for compilation in self.compilations(&files, &scanned.subtree("compilations"))? {
            keys.push(compilation.key.clone());
            // An assembler's `.incbin`, for one, reads a file that no list has.
            actions.push(self.compile_action(tools, compilation)?.fallback_inputs(files.clone()));
        }
        let outcomes = self.engine.run_all(&self.label("compile"), &actions)?;

        let mut compiled = Tree::new();
        for (key, outcome) in keys.iter().zip(&outcomes) {
            for (path, entry) in outcome.outputs.subtree(WORK).iter() {
                if files.get(&format!("{WORK}/{path}")) != Some(entry) {
                    compiled.insert(format!("{key}/{path}"), entry.clone())?;
                }
            }
        }
        Ok((compiled, outcomes))
    }

    /// Those in the launcher's `records` whose inputs are all among `files`. They are in the order
    /// of their keys, which mixes long and short ones, so that an early estimate of the time holds.
    fn compilations(&self, files: &Tree, records: &Tree) -> Result<Vec<Compilation>> {
        let store = self.engine.store();
        // The contents of the files that hold folders open.
        store.put(b"")?;
        let mut compilations = Vec::new();
        for key in records.iter().filter_map(|(path, _)| path.strip_suffix(".command")) {
            let text = |kind: &str| -> Result<Option<String>> {
                Ok(String::from_utf8(records.read(store, &format!("{key}.{kind}"))?).ok())
            };
            if let Some(command) = text("command")?
                && let Some(rules) = text("reads")?
                && let Some(inputs) = files_read(files, &rules)
            {
                let command = command.split_terminator('\0').map(String::from).collect();
                compilations.push(Compilation { key: key.to_owned(), command, inputs });
            }
        }
        Ok(compilations)
    }

    fn compile_action(&self, tools: &BuildTools, compilation: Compilation) -> Result<Action> {
        let source = compilation.value_of("-c");
        let name = source.strip_prefix("/build/").unwrap_or(source);
        let label = self.label(&format!("compile {name} of"));
        let object_folder = compilation.value_of("-o").rsplit_once('/').unwrap_or_default().0;
        let mut line = Vec::from(["sh", "-c", COMPILE, "sh", object_folder].map(String::from));
        line.extend(compilation.command);
        let mut inputs = compilation.inputs;
        inputs.merge("", &tools.inputs)?;
        // It gets none of the build's variables, so one for the host is shared between GPUs.
        let action = Action::new(label, &self.sysroot(tools)?, line).inputs(inputs);
        // All of the folder, as some flags have a compiler write more than its object.
        Ok(action.output(WORK))
    }
}

/// The command that builds and installs a small `project` in one action.
pub(super) fn install_line(tools: &BuildTools, project: &str) -> Vec<String> {
    command_line(tools, project, &[], INSTALL)
}

/// The command that configures `project`, and then runs `script`.
fn command_line(
    tools: &BuildTools,
    project: &str,
    options: &[String],
    script: &str,
) -> Vec<String> {
    let script = [ninja::BUILD, CONFIGURE, script].concat();
    let start = ["sh", "-ec", &script, "sh", project].map(String::from);
    start.into_iter().chain(tools.cmake_arguments(options)).collect()
}
