//! A temporary folder to run the program in, and its files.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use git2::{IndexAddOption, Repository, Signature, Time};
use rocsmith_build::LockedSource;
use tempfile::TempDir;

use super::{ROOT, Ran, context, data, stack};

const LIBRARY_VERBS: [&str; 5] = ["build", "package", "exec", "test", "bench"];

/// Files' contents, by path.
pub(crate) type Files = BTreeMap<String, Vec<u8>>;

/// A temporary folder that the program runs in.
pub(crate) struct Workspace(TempDir);

impl Workspace {
    /// For commands that need the toolchain.
    pub(crate) fn new() -> Self {
        stack();
        Self::without_toolchain()
    }

    /// For commands that download nothing into the shared cache.
    pub(crate) fn without_toolchain() -> Self {
        Self(TempDir::with_prefix("rocsmith-test-").unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The program, ready to run here. `line` is split at white space.
    ///
    /// A library of some `--types` gets AMD's tables unless `line` has `--tuning`. Tests name types to
    /// get a small library, and for most types AMD's have only a kernel or two.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rocsmith"));
        let mut words = Vec::from_iter(line.split_whitespace());
        let has = |flags: &[&str]| words.iter().any(|word| flags.contains(word));
        let makes_a_library = words.first().is_some_and(|verb| LIBRARY_VERBS.contains(verb))
            || words.starts_with(&["model", "explain"]);
        if makes_a_library
            && !has(&["--tuning", "--library", "--prefix", "hipblaslt"])
            && let Some(position) = words.iter().position(|word| *word == "--types")
        {
            words.splice(position..position, ["--tuning", "amd"]);
        }
        command.args(words).current_dir(self.0.path());
        command
    }

    /// The same with the folder `cache` here in place of the shared cache.
    pub(crate) fn with_cache(&self, cache: &str, line: &str) -> Command {
        let mut command = self.command(line);
        command.env("ROCSMITH_CACHE", self.path(cache));
        command
    }

    pub(crate) fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    /// Runs `build` for gfx1100 and these problem types, with further `flags`.
    pub(crate) fn build(&self, types: &str, flags: &str) -> Ran {
        self.run(&format!("build --target gfx1100 --types {types} {flags}"))
    }

    /// Every file below `folder`, hidden ones too, but for rocsmith's records of what it wrote.
    pub(crate) fn files(&self, folder: &str) -> Files {
        let mut files = Files::new();
        for entry in fs::read_dir(self.path(folder)).unwrap().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
            if name == ".rocsmith" {
                continue;
            }
            if entry.path().is_dir() {
                let inner = self.files(&format!("{folder}/{name}")).into_iter();
                files.extend(inner.map(|(path, bytes)| (format!("{name}/{path}"), bytes)));
            } else {
                files.insert(name, fs::read(entry.path()).unwrap());
            }
        }
        files
    }

    /// Runs a shell script in which `rocsmith` is the program, as root of a user namespace of its
    /// own. There it can mount a small disk.
    pub(crate) fn with_mounts(&self, script: &str) -> Command {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-ec"]);
        command.arg(format!("rocsmith() {{ \"$0\" \"$@\"; }}\n{script}"));
        command.arg(env!("CARGO_BIN_EXE_rocsmith")).current_dir(self.0.path());
        command
    }

    /// Writes a file, and the folders above it.
    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap_or(Path::new("."))).unwrap();
        fs::write(path, bytes).unwrap();
    }

    /// Writes a shell script that can be run.
    pub(crate) fn write_program(&self, name: &str, script: &str) {
        self.write(name, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(self.path(name), Permissions::from_mode(0o755)).unwrap();
    }

    /// Commits all that is in `folder`, which becomes a git repository, and returns the hash.
    pub(crate) fn commit(&self, folder: &str) -> String {
        let repository = Repository::init(self.path(folder)).unwrap();
        let mut index = repository.index().unwrap();
        index.clear().unwrap();
        index.add_all(["*"], IndexAddOption::DEFAULT, None).unwrap();
        let tree = repository.find_tree(index.write_tree().unwrap()).unwrap();
        index.write().unwrap();
        let who = Signature::new("test", "test@example.org", &Time::new(0, 0)).unwrap();
        let parent = repository.head().and_then(|head| head.peel_to_commit()).ok();
        let parents = Vec::from_iter(&parent);
        repository.commit(Some("HEAD"), &who, &who, "Change", &tree, &parents).unwrap().to_string()
    }

    /// Puts a copy of the program here, as `rocsmith`. `cp` writes it, because a child that another
    /// test starts would inherit a file that this process has open, and an open file cannot be run.
    pub(crate) fn copy_program(&self) {
        let program = env!("CARGO_BIN_EXE_rocsmith");
        assert!(
            Command::new("cp").arg(program).arg(self.path("rocsmith")).status().unwrap().success()
        );
    }

    /// If the tests run as root, hands this folder to another user, and has `command` run as them.
    pub(crate) fn drop_root(&self, command: &mut Command) {
        const NOBODY: u32 = 65534;
        // SAFETY: it takes nothing, and cannot fail.
        if unsafe { libc::geteuid() } == 0 {
            chown(self.0.path(), Some(NOBODY), Some(NOBODY)).unwrap();
            command.uid(NOBODY).gid(NOBODY);
        }
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Unpacks the locked source of `component` into `folder`: those folders of it in `keep`, or all.
    pub(crate) fn unpack(&self, stack: &str, component: &str, keep: &[&str], folder: &str) {
        let engine = self::stack().engine();
        let source =
            LockedSource::find(data(), context().catalog(), Some(stack), component).unwrap();
        let tree = engine.unpack_source(&source.tarballs[0], keep).unwrap();
        for (name, _) in tree.iter().filter(|(_, entry)| entry.digest().is_some()) {
            self.write(&format!("{folder}/{name}"), tree.read(engine.store(), name).unwrap());
        }
    }

    /// Goes through a page of the manual. A block with a path above it is written there, and each
    /// line of a shell's block goes to `run`.
    pub(crate) fn follow(&self, page: &str, mut run: impl FnMut(&str)) {
        let page = fs::read_to_string(format!("{ROOT}/docs/{page}")).unwrap();
        for pair in Vec::from_iter(page.split("```")).chunks_exact(2) {
            match pair[1].split_once('\n').unwrap() {
                ("sh", body) => body.lines().for_each(&mut run),
                (_, body) => {
                    self.write(pair[0].trim_end().lines().last().unwrap().trim_matches('`'), body)
                }
            }
        }
    }

    /// Copies the data folders to `data`, to be edited and passed as `--data data`.
    pub(crate) fn with_data(self) -> Self {
        for (name, bytes) in &data().files {
            self.write(&format!("data/{name}"), bytes);
        }
        self
    }

    /// Replaces the first `from` in a file, which must have one.
    #[track_caller]
    pub(crate) fn edit(&self, name: &str, from: &str, to: &str) {
        let text = self.read(name);
        assert!(text.contains(from), "{name} has no `{from}`");
        self.write(name, text.replacen(from, to, 1));
    }
}

/// The paths at which two sets of files differ.
pub(crate) fn differences<'a>(a: &'a Files, b: &'a Files) -> Vec<&'a str> {
    let paths = a.keys().chain(b.keys().filter(|path| !a.contains_key(*path)));
    paths.filter(|path| a.get(*path) != b.get(*path)).map(String::as_str).collect()
}
