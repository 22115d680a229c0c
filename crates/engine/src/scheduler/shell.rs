//! Keeps what a failed action was, and opens its sandbox again.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;

use rocsmith_diagnostic::{Cause, Error, Result};
use serde::{Deserialize, Serialize};

use crate::action::Action;
use crate::engine::Engine;
use crate::files;
use crate::sandbox::WORK_DIR;
use crate::store::{Digest, Tree};
use crate::sysroot::Sysroot;

/// In `logs/`, the file with the name of the latest failure.
const LATEST: &str = "latest";
/// In `/build`, a script with the action's command.
const COMMAND: &str = ".command";
const ID_DIGITS: usize = 16;

/// An action as it is kept beside its log.
#[derive(Serialize, Deserialize)]
struct FailedAction {
    label: String,
    sysroot: Sysroot,
    args: Vec<String>,
    env: Arc<BTreeMap<String, String>>,
    inputs: Digest,
    outputs: Vec<String>,
    told_jobs: bool,
    /// Its build folder, if that is kept.
    #[serde(rename = "resumed")]
    build_folder: Option<String>,
}

/// `text` as one word of a POSIX shell, in which nothing is expanded.
pub fn shell_word(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

impl Engine {
    /// Writes the `output` of an action that has failed to a log, and keeps the action for
    /// [`Self::failed_action`]. Returns `error` with hints that lead to both.
    pub fn keep_failure(&self, action: &Action, output: &[u8], error: Error) -> Error {
        let logs = self.store.area("logs");
        let id = &action.key().hex()[..ID_DIGITS];
        let log = logs.join(format!("{id}.log"));
        let head = format!("{}\ncommand: {:?}\n\n", error.headline(), action.args);
        if let Err(unwritten) = self.store.write_file(&log, &[head.as_bytes(), output].concat()) {
            return error.reason(unwritten);
        }
        let error = error.hint(format!("the full log is {}", log.display()));
        let keep = || {
            let Action { label, sysroot, args, env, outputs, told_jobs, build_folder, .. } =
                action.clone();
            let inputs = action.inputs.save(&self.store)?;
            let kept = FailedAction {
                label,
                sysroot,
                args,
                env,
                inputs,
                outputs,
                told_jobs,
                build_folder,
            };
            let json =
                serde_json::to_vec(&kept).map_err(|error| Error::failed(error.to_string()))?;
            self.store.write_file(&logs.join(format!("{id}.json")), &json)?;
            self.store.write_file(&logs.join(LATEST), id.as_bytes())
        };
        match keep() {
            Ok(()) => error.hint(Cause::ActionFailed { id: id.to_owned() }),
            Err(_) => error,
        }
    }

    /// The failed action that an error called `id`, or else the one that failed last.
    pub fn failed_action(&self, id: Option<&str>) -> Result<Action> {
        let logs = self.store.area("logs");
        let id = match id {
            Some(id) => id.trim().to_ascii_lowercase(),
            None => fs::read_to_string(logs.join(LATEST))
                .map_err(|_| Error::failed("no action has failed in this cache"))?,
        };
        if id.len() != ID_DIGITS || !id.chars().all(|digit| digit.is_ascii_hexdigit()) {
            return Err(Error::bad_input(format!("{id:?} names no action")).hint(format!(
                "pass the {ID_DIGITS} digits that the error gave, or none for the latest"
            )));
        }
        let gone = || {
            Error::failed(format!("the cache does not have the failed action {id}"))
                .hint("run the build again")
        };
        let json = fs::read(logs.join(format!("{id}.json"))).map_err(|_| gone())?;
        let FailedAction { label, sysroot, args, env, inputs, outputs, told_jobs, build_folder } =
            serde_json::from_slice(&json).map_err(|_| gone())?;
        let inputs = Tree::load(&self.store, &inputs).ok_or_else(gone)?;
        Ok(Action {
            env,
            inputs,
            outputs,
            told_jobs,
            build_folder,
            ..Action::new(label, &sysroot, args)
        })
    }

    /// Runs `args` on this terminal as `action` ran, and returns the exit code. `/build` has copies
    /// of the inputs and of the build folder, so nothing that is done there reaches a later build.
    /// `sh .command` runs the action's own command.
    pub fn shell(&self, action: &Action, args: &[String]) -> Result<u8> {
        let quoted = action.args.iter().map(|arg| shell_word(arg));
        let script = format!("cd {WORK_DIR} && exec {}\n", Vec::from_iter(quoted).join(" "));
        let mut inputs = action.inputs.clone();
        inputs.insert_bytes(&self.store, COMMAND, script.as_bytes())?;

        let run = self.store.scratch_folder()?;
        let work_dir = run.path().join("shell");
        let build_folder = action.build_folder.as_ref();
        for path in action.outputs.iter().chain(build_folder) {
            files::check_relative(path)?;
        }
        inputs.materialise_with(
            &self.store,
            &work_dir,
            action.outputs.iter().map(String::as_str),
        )?;
        if let Some(name) = build_folder {
            self.copy_build_folder(action, &work_dir.join(name))?;
        }
        self.attach(
            &self.program(action, args, self.config.jobs.get()).bind_writable(&work_dir, WORK_DIR),
        )
    }
}
