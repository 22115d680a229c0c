//! Completions, man pages and schemas, each read by the tool that it is for.

use super::builder::on_builder;
use crate::support::Workspace;

const VALIDATE: &str = r#"
import glob, json, tomllib, jsonschema
kinds = {"component": "manifests/components/*", "stack": "manifests/stacks/*", "lock": "manifests/locks/*",
         "targets": "manifests/targets", "devices": "manifests/devices", "distros": "manifests/distros", "recipe": "recipes/*", "matrix": "ci/matrix"}
for kind, pattern in kinds.items():
    schema = json.load(open(f"share/rocsmith/schemas/{kind}.schema.json"))
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    files = [tomllib.load(open(path, "rb")) for path in glob.glob(f"/checkout/{pattern}.toml")]
    for file in files:
        validator.validate(file)
    assert not validator.is_valid(files[0] | {"formt": 1}) and not validator.is_valid(files[0] | {"format": 9})
    print(kind, "is valid")
"#;

#[test]
fn the_shells_mandoc_and_a_validator_read_them() {
    let work = Workspace::new();
    work.run("extras --out share").succeeds(&[]);
    work.run("completions BASH")
        .succeeds(&[&work.read("share/bash-completion/completions/rocsmith")]);
    work.write("validate.py", VALIDATE);
    let script = r#"python3 validate.py; zsh -n share/zsh/site-functions/_rocsmith
        mandoc -T lint -W error share/man/man1/*
        mandoc -T ascii share/man/man1/rocsmith-logic-show.1 share/man/man1/rocsmith-package.1 | sed 's/.\x08//g'
        set +u; . share/bash-completion/completions/rocsmith
        COMP_WORDS=(rocsmith package --format c); COMP_CWORD=3; _rocsmith rocsmith c --format; echo "<${COMPREPLY[*]}>""#;
    on_builder(&work, script).succeeds(&[
        "matrix is valid",
        "rocsmith logic show",
        "--package-version",
        "<conda>",
    ]);
}
