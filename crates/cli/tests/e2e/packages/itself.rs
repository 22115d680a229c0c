//! Installing rocsmith itself. Each test compiles all of it, from the last commit.

use std::fs;
use std::process::Command;

use super::builder::on_builder;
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

/// The builder has no Rust of its own, so it is lent this machine's. Nothing is optimised, to save time.
/// It also lacks elfutils, with which rpm splits debug symbols off.
#[test]
#[ignore = "compiles rocsmith twice"]
fn as_a_deb_and_an_rpm_with_no_network() {
    let work = Workspace::new();
    let prepare = r#""$0/packaging/rocsmith/make-sources" sources
        mkdir rust; cp -R "$(rustc --print sysroot)/bin" "$(rustc --print sysroot)/lib" rust"#;
    Ran::of(Command::new("sh").args(["-ec", prepare, ROOT]).current_dir(work.path("")))
        .succeeds(&[]);
    // A real builder's dpkg knows which package has each library.
    work.write(
        "shlibs.local",
        "libc 6 libc6\nlibm 6 libc6\nld-linux-x86-64 2 libc6\nlibgcc_s 1 libgcc-s1\nlibz 1 zlib1g\n",
    );
    let script = "cp shlibs.local sources/rocsmith-*/debian
        export PATH=/work/rust/bin:$PATH CARGO_PROFILE_RELEASE_OPT_LEVEL=0; cd sources
        (cd rocsmith-*/; DEB_BUILD_OPTIONS=\"nocheck parallel=$(nproc)\" dpkg-buildpackage -d -us -uc -tc 2>&1)
        lintian --fail-on error *.deb; dpkg-deb -x rocsmith_*.deb deb
        rpmbuild -ba --nodeps --without check -D '_topdir /work/rpm' -D '_sourcedir /work/sources' \\
            -D '_tmppath /tmp' -D 'debug_package %{nil}' rocsmith.spec 2>&1
        mkdir rpm; rpm2archive <../rpm/RPMS/*/rocsmith-[0-9]*.rpm | tar -xzC rpm
        for root in deb rpm; do
            $root/usr/bin/rocsmith check --target gfx1100
            ls $root/usr/share/man/man1/rocsmith-build.1*; find $root -path '*crates/serde-*/LICENSE-MIT'
        done";
    on_builder(&work, script).succeeds(&[
        "deb/usr/share/doc/rocsmith/crates/serde-",
        concat!("rpm/usr/share/licenses/rocsmith-", env!("CARGO_PKG_VERSION"), "/crates/serde-"),
    ]);
}
