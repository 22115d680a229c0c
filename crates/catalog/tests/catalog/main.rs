//! Tests of the catalog through its public interface, on the project's own data.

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
            "--stack" => request.stack = words.next().map(str::to_owned),
            _ => request.with.push(word.to_owned()),
        }
    }
    request
}

#[test]
fn forky_builds_gfx1100_with_the_cmake_patch() {
    let catalog = load(&project_files());
    let set = catalog.resolve(&request(&catalog, "gfx1100")).unwrap().into_result().unwrap();
    assert!(set.supplied_by_stack);
    assert_eq!(set.code_object_version, Some(6));
    let [patch] = &set.patches[..] else { panic!("{set}") };
    assert!(catalog.patch(&patch.id).unwrap().diff.starts_with(b"--- a/cmake/OCL.cmake\n"));
}
