use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::{Catalog, Files, Lock, MatrixCell, Recipe, Waiver};

thread_local!(static ASKED: RefCell<BTreeSet<String>> = RefCell::default());

/// A reader has asked a table for `key`.
pub(crate) fn note(key: &str) {
    ASKED.with_borrow_mut(|asked| asked.insert(key.to_owned()));
}

fn keys(schema: &Value) -> BTreeSet<String> {
    let own = schema["properties"].as_object().into_iter().flatten();
    let below = own
        .clone()
        .map(|it| it.1)
        .chain(["items", "additionalProperties"].iter().flat_map(|it| schema.get(it)));
    own.map(|it| it.0.clone()).chain(below.flat_map(keys)).collect()
}

fn read(name: &str, files: &mut Files) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(name);
    match fs::read_dir(&path) {
        Ok(entries) => entries
            .for_each(|it| read(&format!("{name}/{}", it.unwrap().file_name().display()), files)),
        Err(_) => drop(files.insert(name.to_owned(), fs::read(path).unwrap())),
    }
}

#[test]
fn the_schemas_have_the_keys_that_the_readers_ask_for() {
    let agree = |names: &[&str]| {
        let schemas = super::schemas().into_iter().filter(|it| names.contains(&it.0));
        let (listed, asked) =
            (BTreeSet::from_iter(schemas.flat_map(|it| keys(&it.1))), ASKED.take());
        assert_eq!(Vec::from_iter(listed.symmetric_difference(&asked)), [""; 0], "{names:?}");
    };
    let mut files = Files::new();
    ["manifests", "recipes", "patches", "ci"].iter().for_each(|it| read(it, &mut files));
    // The probe's files have no schema.
    files.retain(|name, _| !name.starts_with("manifests/probes/"));
    let lift = "\n[[no-longer-requires]]\n";
    let mut more = files.clone();
    more.entry("manifests/components/gemm.toml".into()).or_default().extend(lift.bytes());
    assert!(Catalog::load(&more).is_err());
    let catalog = Catalog::load(&files).unwrap();
    agree(&["component", "stack", "targets"]);
    Lock::load(&files, catalog.stack(None).unwrap()).unwrap();
    agree(&["lock"]);
    MatrixCell::read_all("", &files["ci/matrix.toml"], &catalog).unwrap();
    agree(&["matrix"]);
    assert!(Waiver::read_all("", b"format = 1\n[[waive]]", &[]).is_err());
    agree(&["waivers"]);
    for source in ["tarball", "git"] {
        let text = format!(
            "format = 2\nsource.{source} = 'a'\nbuild.system = 'script'\n[[instances]]\n[[smoke]]"
        );
        assert!(
            Recipe::load(&[("recipes/a.toml".into(), text.into())].into(), &catalog, "a").is_err()
        );
    }
    agree(&["recipe"]);
}
