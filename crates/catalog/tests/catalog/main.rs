//! Tests of the catalog through its public interface, on the project's own data.

mod bad_input;
mod brute_force;
mod cases;
mod installed;
mod lock;
mod scenarios;
mod targets;

use std::fs;
use std::path::Path;

use rocsmith_catalog::{Catalog, Files, Request};

/// The project's manifests and patches.
fn project_files() -> Files {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let (mut files, mut queue) = (Files::new(), vec!["manifests".to_owned(), "patches".to_owned()]);
    while let Some(path) = queue.pop() {
        match fs::read_dir(root.join(&path)) {
            Ok(entries) => queue
                .extend(entries.map(|e| format!("{path}/{}", e.unwrap().file_name().display()))),
            Err(_) => drop(files.insert(path.clone(), fs::read(root.join(&path)).unwrap())),
        }
    }
    files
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
