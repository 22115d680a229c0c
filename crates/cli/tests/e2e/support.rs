//! Runs the program in a temporary folder, and tools in the stack's sysroot.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex};

use rocsmith_catalog::{Request, TargetId};
use rocsmith_commands::{Context, Globals};
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Action, Outcome, Tree};
use rocsmith_gemm::{Plan, read_logic};
use rocsmith_pipeline::{Data, LockedSource, Stack, TOOLCHAIN, problem_types};
use serde_json::Value;
use tempfile::TempDir;

/// The checkout.
pub(crate) const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// A problem type with one kernel, from a fallback file.
pub(crate) const ONE_KERNEL: &str = "Cijk_Ailk_Bljk_ZB";

/// The library folder of a build for gfx1100.
pub(crate) const LIBRARY: &str = "dist/gfx1100/lib/rocblas/library";

/// Files' contents, by path.
pub(crate) type Files = BTreeMap<String, Vec<u8>>;

/// The checkout's data, and the cache and mirrors that the program would use.
pub(crate) fn context() -> &'static Context {
    static CONTEXT: LazyLock<Context> =
        LazyLock::new(|| Context::new(Globals::default(), || Data::read(ROOT.as_ref())).unwrap());
    &CONTEXT
}

/// The target that the tests build for.
pub(crate) fn gfx1100() -> TargetId {
    context().catalog().targets().parse_one("gfx1100").unwrap()
}

/// The stack for gfx1100, with its sources and toolchain unpacked and its device libraries built.
/// Tests that start together on an empty cache wait here for the first.
pub(crate) fn stack() -> &'static Stack<'static> {
    static STACK: LazyLock<Stack<'_>> = LazyLock::new(|| {
        let stack = context().stack(&Request::new(vec![gfx1100()])).unwrap();
        stack.logic_files(&gfx1100()).unwrap();
        stack.engine().sysroot_folder(&stack.sysroot(TOOLCHAIN).unwrap()).unwrap();
        stack.device_libs().unwrap();
        stack
    });
    &STACK
}

/// The stack called `name`, for `target`, as ready as [`stack`] is.
pub(crate) fn stack_named(name: &str, target: &str) -> Stack<'static> {
    static FIRST: Mutex<()> = Mutex::new(());
    let mut request = Request::new(vec![context().catalog().targets().parse_one(target).unwrap()]);
    request.stack = Some(name.to_owned());
    let stack = context().stack(&request).unwrap();
    let _turn = FIRST.lock();
    stack.device_libs().unwrap();
    stack
}

/// The plan that `build --types` makes for gfx1100.
pub(crate) fn plan(types: &str) -> Plan {
    let logic = read_logic(stack().engine(), &stack().logic_files(&gfx1100()).unwrap()).unwrap();
    Plan::new(&gfx1100(), &logic, &problem_types(&[types.into()]).unwrap()).unwrap()
}

/// A tree of files, given by name and content.
pub(crate) fn tree(files: &[(&str, &[u8])]) -> Tree {
    let mut tree = Tree::new();
    for (name, bytes) in files {
        tree.insert_bytes(stack().engine().store(), *name, bytes).unwrap();
    }
    tree
}

/// Runs one of LLVM's programs in the toolchain's sysroot, as a cached action. `line` is split at
/// white space, as in `llvm-mc -o a.o a.s`.
pub(crate) fn llvm(line: &str, inputs: Tree, outputs: &[&str]) -> Result<Outcome> {
    let (path, sysroot) = (format!("{}/{line}", stack().llvm_bin()), stack().sysroot(TOOLCHAIN)?);
    let action = Action::new(line, &sysroot, path.split_whitespace()).inputs(inputs);
    stack().engine().run(&outputs.iter().fold(action, |action, path| action.output(*path)))
}

/// What an action printed.
pub(crate) fn stdout(outcome: &Outcome) -> String {
    String::from_utf8(stack().engine().store().read(&outcome.stdout).unwrap()).unwrap()
}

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
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rocsmith"));
        command.args(line.split_whitespace()).current_dir(self.0.path());
        command
    }

    pub(crate) fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    /// Runs `build` for gfx1100 and these problem types, with further `flags`.
    pub(crate) fn build(&self, types: &str, flags: &str) -> Ran {
        self.run(&format!("build --target gfx1100 --types {types} {flags}"))
    }

    /// Every file below `folder`, hidden ones too.
    pub(crate) fn files(&self, folder: &str) -> Files {
        let mut files = Files::new();
        for entry in fs::read_dir(self.path(folder)).unwrap().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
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

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Unpacks the locked source of `component` into `folder`: those folders of it in `keep`, or all.
    pub(crate) fn unpack(&self, stack: &str, component: &str, keep: &[&str], folder: &str) {
        let (data, engine) = (Data::read(ROOT.as_ref()).unwrap(), self::stack().engine());
        let source =
            LockedSource::find(&data, context().catalog(), Some(stack), component).unwrap();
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
        for (name, bytes) in &Data::read(ROOT.as_ref()).unwrap().files {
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

/// What a finished command gave.
pub(crate) struct Ran {
    /// `None` after a signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        Self { code: output.status.code(), stdout, stderr }
    }

    /// Asserts exit code 0, and that stdout has each of `parts`.
    #[track_caller]
    pub(crate) fn succeeds(self, parts: &[&str]) -> Self {
        self.expect(0, &self.stdout, parts);
        self
    }

    /// Asserts the exit code, and that the error on stderr has each of `parts`.
    #[track_caller]
    pub(crate) fn fails(self, code: i32, parts: &[&str]) -> Self {
        self.expect(code, self.stderr.find("error: ").map_or("", |at| &self.stderr[at..]), parts);
        self
    }

    #[track_caller]
    fn expect(&self, code: i32, text: &str, parts: &[&str]) {
        let all = format!("--- stdout\n{}--- stderr\n{}", self.stdout, self.stderr);
        assert_eq!(self.code, Some(code), "\n{all}");
        for part in parts {
            assert!(text.contains(part), "`{part}` is missing\n{all}");
        }
    }

    /// Stdout, which must be one JSON document.
    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
