//! Installing rocsmith itself. Each test compiles all of it, from the last commit.

use std::fs;
use std::process::Command;

use crate::mirror::{Serves, mirror};
use crate::support::{ONE_KERNEL, ROOT, Ran, Workspace};

/// `script` leaves the program in `prefix/bin`. That then builds, with all else gone.
fn installs(script: &str) {
    let work = Workspace::new();
    let home = Workspace::without_toolchain();
    let mut shell = Command::new("sh");
    shell
        .args(["-ec", script])
        .current_dir(work.path(""))
        .env("CHECKOUT", fs::canonicalize(ROOT).unwrap());
    Ran::of(&mut shell).succeeds(&[]);
    fs::copy(work.path("prefix/bin/rocsmith"), home.path("rocsmith")).unwrap();
    drop(work);

    let mut command = Command::new(home.path("rocsmith"));
    command.args([
        "build",
        "--target",
        "gfx1100",
        "--types",
        ONE_KERNEL,
        "--mirror",
        &mirror(Serves::Whole),
    ]);
    command.current_dir(home.path("")).env_clear().env("HOME", home.path(""));
    home.drop_root(&mut command);
    Ran::of(&mut command).succeeds(&["simulated  passed"]);
}

#[test]
#[ignore = "compiles rocsmith"]
fn from_git() {
    installs(r#"cargo install --locked --git "file://$CHECKOUT" rocsmith --root prefix"#);
}

/// The crates stand in a folder that takes the registry's place, beside the vendored ones.
#[test]
#[ignore = "compiles rocsmith"]
fn offline_from_its_packaged_and_vendored_crates() {
    installs(
        r#"git clone -q "$CHECKOUT" clone; cd clone
        cargo package --locked --workspace --exclude xtask --no-verify --target-dir ../made
        mkdir ../.cargo; cargo vendor --locked "${PWD%/*}/vendor" >../vendored.toml
        cd ..; rm -rf clone; mv vendored.toml .cargo/config.toml
        for file in made/package/*.crate; do
            tar -xf "$file" -C vendor; sum=$(sha256sum <"$file" | cut -c-64)
            echo "{\"files\": {}, \"package\": \"$sum\"}" >"vendor/$(basename "$file" .crate)/.cargo-checksum.json"
        done
        CARGO_HOME=$PWD/.cargo cargo install --locked --offline rocsmith --root prefix"#,
    );
}
