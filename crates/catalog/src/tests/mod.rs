//! Tests that load a whole catalog: the project's own, or a small one that is written here.

mod bad_input;
mod brute_force;
mod builds;
mod cases;
mod devices;
mod installed;
mod lock;
mod overlays;
mod resolver;
mod scenarios;
mod suites;
mod targets;
mod upgrades;

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use rocsmith_diagnostic::Result;
use walkdir::WalkDir;

use crate::{Catalog, Files, Request};

/// The project's own catalog.
static PROJECT: LazyLock<Catalog> = LazyLock::new(|| load(&project_files()));

/// The files in some of the repository's folders.
fn read_folders(folders: &[&str]) -> Files {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let mut files = Files::new();
    for entry in folders.iter().flat_map(|folder| WalkDir::new(root.join(folder))) {
        let path = entry.unwrap().into_path();
        if path.is_file() {
            let name = path.strip_prefix(&root).unwrap().display().to_string();
            files.insert(name, fs::read(&path).unwrap());
        }
    }
    files
}

/// The project's manifests and patches.
fn project_files() -> Files {
    read_folders(&["manifests", "patches"])
}

const TARGETS: &str = "manifests/targets.toml";
const LLVM: &str = "manifests/components/llvm.toml";
const GEMM: &str = "manifests/components/gemm.toml";
const STACK: &str = "manifests/stacks/old.toml";

/// A catalog small enough to hold in one's head. `gemm` needs a compiler that has `fast` and the
/// target. llvm 1 has only gfx1, llvm 2 adds `fast`, and llvm 3 adds gfx2. Nothing is known of 4.
fn small_files() -> Files {
    let targets = "format = 1
sources.s = 'A manual'
families.all = ['gfx1', 'gfx2']
[architectures.a]
generation = 1
wave-sizes = [64]
default-wave-size = 64
lds-bytes = 65536
vgprs = 256
sgprs = 102
max-workgroup-size = 1024
matrix = 'none'
strength = 'documented'
source = 's'
[processors.gfx1]
architecture = 'a'
elf-machine = 1
device = { name = 'One', compute-units = 8, strength = 'documented' }
products = ['One']
strength = 'documented'
source = 's'
[processors.gfx2]
architecture = 'a'
elf-machine = 2
device = { name = 'Two', compute-units = 8, strength = 'documented' }
strength = 'documented'
source = 's'
";
    let llvm = "format = 1
description = 'A compiler'
versions = ['1.0.0', '2.0.0', '3.0.0', '4.0.0']
series = 1
capabilities = { fast = 'fast math' }
sources.s = 'A manual'
[[provides]]
capabilities = ['fast']
versions = '>=2, <4'
absent = '<2'
strength = 'documented'
source = 's'
[[provides]]
capabilities = ['gfx1']
versions = '<4'
strength = 'measured'
source = 's'
[[provides]]
capabilities = ['gfx2']
versions = '=3'
absent = '<3'
strength = 'measured'
source = 's'
";
    let gemm = "format = 1
description = 'A library'
versions = ['1.0.0']
uses = ['llvm']
sources.s = 'A manual'
[[requires]]
from = 'llvm'
capabilities = ['fast', '$target']
strength = 'measured'
source = 's'
";
    let stack = "format = 1
description = 'A stack'
priority = 1
suites = ['one']
llvm-prefix = '/usr'
components.llvm.version = '2.0.0'
components.gemm.version = '1.0.0'
layers.math.packages = ['dash']
";
    files_of(&[(TARGETS, targets), (LLVM, llvm), (GEMM, gemm), (STACK, stack)])
}

fn files_of(texts: &[(&str, &str)]) -> Files {
    texts.iter().map(|(path, text)| ((*path).to_owned(), text.as_bytes().to_vec())).collect()
}

/// Expects bad input with one reason, which has `expected` in it.
#[track_caller]
fn assert_refused<T>(result: Result<T>, expected: &str) {
    let Err(error) = result else { panic!("it was accepted, and not refused with {expected}") };
    assert_eq!(error.exit_code(), 2, "{error}");
    assert!(
        matches!(error.reasons(), [only] if only.contains(expected)),
        "no {expected} in {error}"
    );
}

fn load(files: &Files) -> Catalog {
    Catalog::load(files).unwrap_or_else(|error| panic!("{error}"))
}

/// Reads the arguments of `check`, with `C=V` for `--with C=V`.
fn request(catalog: &Catalog, arguments: &str) -> Request {
    let mut words = arguments.split(' ');
    let mut request = Request::new(catalog.targets().parse_list(&[words.next().unwrap()]).unwrap());
    while let Some(word) = words.next() {
        match word {
            "--no-patches" => request.no_patches = true,
            "--keep-stack" => request.keep_stack = true,
            "--component" => request.component = words.next().map(str::to_owned),
            "--need" => request.need.extend(words.next().map(str::to_owned)),
            "--stack" => request.stack = words.next().map(str::to_owned),
            _ => request.with.push(word.to_owned()),
        }
    }
    request
}

/// Replaces the first `old` in a file.
fn edit(files: &mut Files, path: &str, old: &str, new: &str) {
    let text = String::from_utf8(files[path].clone()).unwrap();
    assert!(text.contains(old), "{path} has no {old}");
    files.insert(path.to_owned(), text.replacen(old, new, 1).into_bytes());
}

/// A patch file with these fields in its header.
fn patch(fields: &str) -> Vec<u8> {
    let header = "Format: 1\nDescription: A test\n For a test.\nOrigin: test\nStrength: inferred";
    format!("{header}\n{fields}\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n").into_bytes()
}
