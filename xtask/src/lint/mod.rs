//! Lints the C and C++, the shell scripts and the JavaScript, with the stack's own tools.

mod folders;

use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;
use rayon::prelude::*;
use rocsmith_catalog::Request;
use rocsmith_commands::Context;
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::{Action, Program, Store, Tree};
use walkdir::{DirEntry, WalkDir};

use crate::{TARGET, checkout};

const LAYER: &str = "lint";
const JS_LAYER: &str = "lint-js";
const SETTINGS: [&str; 4] = [".clang-format", ".clang-tidy", ".eslintrc.json", "jsconfig.json"];

#[derive(Args)]
pub(crate) struct Flags {
    /// Reformat the C++ first
    #[arg(long)]
    fix: bool,
    /// Lint this folder [default: the checkout]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
}

impl Flags {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let root = self.root.map_or_else(checkout::root, Ok)?;
        let target = context.catalog().targets().parse_one(TARGET)?;
        if !root.is_dir() {
            return Err(
                Error::failed(format!("cannot list {}", root.display())).reason("it is no folder")
            );
        }
        let resolved = context.resolve(&Request::new(vec![target]))?;
        let engine = &context.engine()?;
        let sysroot = resolved.toolchain().sysroot(LAYER)?;
        let bin = resolved.toolchain().llvm_bin();
        let all = list(&root)?;
        let cxx = Vec::from_iter(all.iter().filter(|path| is_source(path) || is_header(path)));
        let scripts = Vec::from_iter(all.iter().filter(|path| is_script(&root.join(path))));
        let line = |start: &str, files: &[&String]| -> Vec<String> {
            start.split(' ').chain(files.iter().map(|path| path.as_str())).map(Into::into).collect()
        };
        if self.fix {
            let program = Program::new(&sysroot, line(&format!("{bin}/clang-format -i"), &cxx));
            engine.capture(&program.bind_writable(&root, "/checkout").current_dir("/checkout"))?;
        }

        // As actions, they run again only for the files that have changed.
        let is_setting = |path: &&String| SETTINGS.iter().any(|name| path.ends_with(name));
        let settings = Vec::from_iter(all.iter().filter(is_setting));
        let action_in = |sysroot, label: String, line: Vec<String>, files: &[&String]| {
            let inputs = read(engine.store(), &root, &[&settings, files].concat())?;
            Ok(Action::new(label, sysroot, line).inputs(inputs))
        };
        let action = |label, line, files: &[&String]| action_in(&sysroot, label, line, files);
        let format = line(&format!("{bin}/clang-format --dry-run -Werror"), &cxx);
        let mut actions: Vec<Result<Action>> = vec![
            action("clang-format".into(), format, &cxx),
            action("shellcheck".into(), line("shellcheck", &scripts), &scripts),
        ];
        for &source in cxx.iter().filter(|path| is_source(path)) {
            let included = |path: &&String| {
                *path == source || is_header(path) && folders::may_include(source, path)
            };
            let files = Vec::from_iter(cxx.iter().copied().filter(included));
            let mut inputs = read(engine.store(), &root, &[&settings[..], &files].concat())?;
            folders::add_headers(context, source, &mut inputs)?;
            let flags = folders::flags(source)?;
            let tidy = format!("{bin}/clang-tidy --quiet \"$0\" -- -Wall -Wextra {flags}");
            let label = format!("clang-tidy on {source}");
            actions
                .push(Ok(Action::new(label, &sysroot, ["sh", "-c", &tidy, source]).inputs(inputs)));
        }
        let js = Vec::from_iter(all.iter().filter(|path| path.ends_with(".js")));
        let node = resolved.toolchain().sysroot(JS_LAYER)?;
        if !js.is_empty() {
            engine.sysroot_folder(&node)?;
            actions.push(action_in(&node, "eslint".into(), line("eslint --format unix", &js), &js));
            actions.push(action_in(&node, "tsc".into(), line("tsc -p jsconfig.json", &[]), &js));
        }

        engine.sysroot_folder(&sysroot)?;
        let stage = engine.progress().stage("linting", actions.len() as u64);
        let run = |action: Result<Action>| {
            let failure = action.and_then(|action| engine.run(&action)).err();
            stage.tick(1);
            failure
        };
        let failures: Vec<_> = actions.into_par_iter().with_max_len(1).filter_map(run).collect();
        if failures.is_empty() {
            let [cxx, scripts, js] = [cxx, scripts, js].map(|files| files.len());
            println!(
                "{cxx} C++ files, {scripts} shell scripts and {js} JavaScript files are clean"
            );
            return Ok(());
        }
        let error = Error::failed(format!("{} runs of the linters failed", failures.len()));
        Err(failures.iter().fold(error, Error::reason).hint("`--fix` mends the formatting"))
    }
}

fn is_source(path: &str) -> bool {
    [".c", ".cpp", ".hip"].iter().any(|end| path.ends_with(end))
}

fn is_header(path: &str) -> bool {
    path.ends_with(".h") || path.ends_with(".hpp")
}

fn is_script(path: &Path) -> bool {
    let first_line = |text: String| text.lines().next().map(String::from);
    let line = fs::read_to_string(path).ok().and_then(first_line).unwrap_or_default();
    line.starts_with("#!") && line.split(' ').any(|word| word.ends_with("sh"))
}

/// The sorted paths of the files below `root`, without those that git or a build wrote.
fn list(root: &Path) -> Result<Vec<String>> {
    let is_generated = |entry: &DirEntry| {
        entry.depth() == 1
            && [".git", "dist", "target"].iter().any(|name| entry.file_name() == *name)
    };
    let mut files = Vec::new();
    for entry in
        WalkDir::new(root).min_depth(1).into_iter().filter_entry(|entry| !is_generated(entry))
    {
        let entry = entry.map_err(|error| {
            Error::failed(format!("cannot list {}", root.display())).reason(error)
        })?;
        if !entry.file_type().is_dir() {
            files.push(
                entry.path().strip_prefix(root).unwrap_or(entry.path()).display().to_string(),
            );
        }
    }
    files.sort();
    Ok(files)
}

fn read(store: &Store, root: &Path, paths: &[&String]) -> Result<Tree> {
    let mut tree = Tree::new();
    for &path in paths {
        tree.insert_bytes(store, path, &fs::read(root.join(path)).at("read", path)?)?;
    }
    Ok(tree)
}
