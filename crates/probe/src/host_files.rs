//! Finds the files of this machine that a build with an installed compiler may read.
//!
//! A cached result must not outlive any of them, so the list errs on the side of too many.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rocsmith_build::InstalledCompiler;

/// Where compilers, linkers and CMake look without being told.
const SYSTEM_PREFIXES: [&str; 4] = ["/", "/usr", "/usr/local", "/opt/rocm"];
/// What a prefix has for a build. Its other folders, such as `/usr/src`, hold people's own work.
const PREFIX_FOLDERS: [&str; 9] =
    ["amdgcn", "bin", "include", "lib", "lib32", "lib64", "libexec", "sbin", "share"];
const SYSTEM_SETTINGS: [&str; 3] = ["/etc/clang", "/etc/ld.so.cache", "/etc/ld.so.preload"];

/// With `-v -###`, clang answers each of these with its configuration files, the programs that it
/// would run and their search paths. An input of no known kind makes it link.
const QUESTIONS: [&str; 4] = [
    "-E -x c /dev/null",
    "-E -x c++ /dev/null",
    "-E -x hip --cuda-host-only -nogpulib /dev/null",
    "/dev/null",
];
const DEVICE_QUESTION: &str = "-E -x cl --target=amdgcn-amd-amdhsa -nogpulib /dev/null";

/// The most that is read of a script or a configuration file.
const MAX_TEXT_BYTES: u64 = 1 << 20;

/// The files and folders that the LLVM in `prefix`, and the tools that run it, may read.
/// They need not all exist.
pub(crate) fn files_read(prefix: &Path) -> Vec<PathBuf> {
    let mut files = BTreeSet::from(SYSTEM_SETTINGS.map(PathBuf::from));
    let mut prefixes = BTreeSet::from(SYSTEM_PREFIXES.map(PathBuf::from));
    prefixes.insert(prefix.to_owned());

    let mut pending = Vec::new();
    pending.extend(InstalledCompiler::programs(prefix).into_iter().map(|(path, _)| path));
    for driver in ["bin/clang", "bin/clang++"] {
        for question in QUESTIONS.into_iter().chain([DEVICE_QUESTION]) {
            pending.extend(paths_named_by(&prefix.join(driver), question));
        }
    }
    // A program can be a link or a script that leads to another LLVM, and a configuration file can
    // include another.
    while let Some(path) = pending.pop() {
        if !files.insert(path.clone()) || !path.is_file() {
            continue;
        }
        let Ok(real) = path.canonicalize() else { continue };
        let folder = real.parent().unwrap_or(&real);
        if folder.ends_with("bin") {
            prefixes.extend(folder.parent().map(Path::to_owned));
            files.extend(libraries_of(&real));
        }
        pending.extend(paths_named_in(&real));
        files.insert(real);
    }

    for prefix in prefixes {
        files.extend(PREFIX_FOLDERS.map(|folder| prefix.join(folder)));
    }
    files.retain(|path| !is_too_wide(path));
    Vec::from_iter(files)
}

/// Clang names the prefixes that it searches. Of those, only [`PREFIX_FOLDERS`] count.
fn is_too_wide(path: &Path) -> bool {
    let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    SYSTEM_PREFIXES.iter().any(|prefix| real == Path::new(prefix))
}

fn paths_named_by(driver: &Path, question: &str) -> Vec<PathBuf> {
    let mut command = on_host(driver);
    command.args(["-v", "-###"]).args(question.split(' ')).current_dir("/");
    // A driver that is missing is reported when a build needs it.
    let Ok(answer) = command.output() else { return Vec::new() };
    let answer = String::from_utf8_lossy(&answer.stderr);
    let mut paths = InstalledCompiler::paths_in(&answer);
    // Such a line has no quotes around a path with a space in it.
    let configurations =
        answer.lines().filter_map(|line| line.strip_prefix("Configuration file: "));
    paths.extend(configurations.map(PathBuf::from));
    paths
}

/// The paths in a script or in one of clang's configuration files. Other files name none.
fn paths_named_in(file: &Path) -> Vec<PathBuf> {
    let mut bytes = Vec::new();
    let read =
        File::open(file).and_then(|opened| opened.take(MAX_TEXT_BYTES).read_to_end(&mut bytes));
    if read.is_err() || bytes.contains(&0) {
        return Vec::new();
    }
    let text = String::from_utf8_lossy(&bytes);
    if text.starts_with("#!") {
        return InstalledCompiler::paths_in(&text);
    }
    if !text.trim_start().starts_with(['-', '@', '#']) || is_header(file) {
        return Vec::new();
    }
    // What a configuration file includes is relative to its own folder.
    let folder = file.parent().unwrap_or(file);
    let mut paths =
        InstalledCompiler::paths_in(&text.replace("<CFGDIR>", &folder.to_string_lossy()));
    let included = text.split_whitespace().filter_map(|word| word.strip_prefix('@'));
    paths.extend(included.map(|name| folder.join(name)));
    paths
}

fn is_header(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "h" || extension == "hpp")
}

/// The shared libraries that `program` loads.
pub(crate) fn libraries_of(program: &Path) -> Vec<PathBuf> {
    let listing = output("ldd".as_ref(), program.as_ref());
    let found = listing.lines().filter_map(|line| line.split_once("=> ")?.1.rsplit_once(" (0x"));
    found.map(|(path, _)| PathBuf::from(path)).collect()
}

/// What a program of the host prints in a build's environment. Nothing, if it cannot be run.
pub(crate) fn output(program: &Path, argument: &OsStr) -> String {
    let ran = on_host(program).arg(argument).output();
    ran.map(|ran| String::from_utf8_lossy(&ran.stdout).into_owned()).unwrap_or_default()
}

/// A command with the environment of a build.
pub(crate) fn on_host(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs([("PATH", "/usr/bin:/bin"), ("LC_ALL", "C")]).stdin(Stdio::null());
    command
}
