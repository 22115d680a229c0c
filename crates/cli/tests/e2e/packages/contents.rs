//! What is in the packages and beside them.

use rocsmith_engine::Digest;
use serde_json::Value;

use super::builder::on_builder;
use super::{NAME, NOTE, VERSION, file_of, note, package};
use crate::support::{ONE_KERNEL, Ran, Workspace, differences};

const ALL: &str = "--format tar,deb,rpm,conda";

#[test]
fn the_linters_and_the_spdx_validator_accept_them_and_refuse_broken_ones() {
    let work = Workspace::new();
    package(&work, &format!("{ALL} --target gfx1100"))
        .succeeds(&["evidence   simulated", "tuning     the default"]);
    let script = format!(
        r#"cd dist; sha256sum --check --quiet SHA256SUMS
        lintian --fail-on error *.deb; rpmlint -r /checkout/packaging/rpmlintrc *.rpm
        for file in {NAME}_*.spdx.json *gfx1100*.deb.spdx.json; do pyspdxtools -i $file; done
        dpkg-deb -f *gfx1100*.deb; dpkg-deb -R *gfx1100*.deb ../deb; cat ../deb/usr/share/doc/*/copyright
        sed 's/NCSA/No such licence/' *gfx1100*.deb.spdx.json >../bad.spdx.json
        pyspdxtools -i ../bad.spdx.json && exit 9
        rm -r ../deb/usr/share/lintian; dpkg-deb --root-owner-group -b ../deb ../bare.deb
        lintian --fail-on error ../bare.deb && exit 9
        echo >>{NAME}_{VERSION}-1_all.deb; ! sha256sum --check --quiet SHA256SUMS"#
    );
    on_builder(&work, &script).succeeds(&[
        " 0 errors",
        "Static-Built-Using: rocblas (= 6.4.4-4), rocm-llvm (= ",
        "Description: GEMM kernels for gfx1100, loaded only on request",
        "Advanced Micro Devices, Inc.",
        "E: rocblas-override-kernels-gfx1100: binary-from-other-architecture",
    ]);
}

#[test]
fn the_sbom_and_the_provenance_name_the_package_and_all_that_made_it() {
    let work = Workspace::new();
    let ran =
        package(&work, "--format rpm --target gfx1100 --stack experimental --json").succeeds(&[]);
    let file = file_of(&ran, &format!("{NAME}-gfx1100"), "rpm");
    let sha256 = Digest::of(&std::fs::read(work.path(&file)).unwrap()).hex();
    let [sbom, provenance]: [Value; 2] =
        ["spdx", "intoto"].map(|kind| work.read(&format!("{file}.{kind}.json")).parse().unwrap());
    assert_eq!(sbom["packages"][0]["checksums"][0]["checksumValue"], *sha256);
    assert_eq!(provenance["subject"][0]["digest"]["sha256"], *sha256);
    for name in [
        "rocblas",
        "device-libs",
        "device-libs/media-features",
        "clang-22",
        "rocsmith",
        "serde",
        "rpm",
    ] {
        assert!(
            sbom["packages"].as_array().unwrap().iter().any(|package| package["name"] == name),
            "{name}"
        );
    }
    let inputs = provenance["predicate"]["buildDefinition"]["resolvedDependencies"].to_string();
    for name in ["rocblas_6.4.4.orig.tar.gz", "media-features.patch", "pkg:deb/debian/clang-22@"] {
        assert!(inputs.contains(name), "{name}");
    }
    work.run(&format!("verify {file} --types {ONE_KERNEL} --target gfx1100 --stack experimental"))
        .succeeds(&["sound"]);
}

#[test]
fn they_are_the_same_bytes_each_time_and_have_the_time_that_is_asked_for() {
    let work = Workspace::new();
    // The time zone differs with the length of the flags.
    let at = |epoch: &str, flags: &str| {
        let line = format!("package --types {ONE_KERNEL} {ALL} {flags}");
        Ran::of(
            work.command(&line)
                .env("SOURCE_DATE_EPOCH", epoch)
                .env("TZ", format!("X-{}", flags.len() % 9)),
        )
    };
    // A time that has not come yet, which some writers would take the clock's for.
    at("4000000000", "--target gfx1100 --out a -j 1").succeeds(&[]);
    at("4000000000", "--target gfx1103,gfx1100 --out b -j 3").succeeds(&[]);
    let [mut a, mut b] = ["a", "b"].map(|folder| work.files(folder));
    [&mut a, &mut b].into_iter().for_each(|files| files.retain(|name, _| name.contains("gfx1100")));
    assert_eq!((a.len(), differences(&a, &b)), (15, vec![]));
    let script = r#"cd a; rpm -q --qf '%{BUILDTIME} [%{FILEMTIMES}\n]' *gfx1100*.rpm
        dpkg-deb -c *gfx1100*.deb; tar -tvf *.tar.gz; python3 -m zipfile -l *gfx1100*.conda"#;
    let listed = on_builder(&work, script).succeeds(&["4000000000 4000000000"]).stdout;
    let undated =
        listed.lines().filter(|line| !line.contains("2096-10-02") && !line.contains("4000000000"));
    // That line is the heading of the zip file's listing.
    assert_eq!(undated.count(), 1, "{listed}");
    at("yesterday", "--target gfx1100").fails(2, &["SOURCE_DATE_EPOCH"]);
}

#[test]
fn a_description_stays_text_and_a_name_or_version_that_would_not_is_refused() {
    const TEXT: &str = "It's \"100%\" %{name} %(touch /work/ran) $(touch ran)\nDepends: evil\n\n.\n%files\r\nPackage: x";
    let work = Workspace::new();
    let with = |flag: &str, text: &str| {
        Ran::of(
            work.command(&format!("package --types {ONE_KERNEL} {ALL} --target gfx1100"))
                .args([flag, text]),
        )
    };
    for flag in ["--name", "--package-version", "--revision", "--maintainer", "--homepage"] {
        with(flag, TEXT).fails(2, &["cannot be a package's"]);
    }
    assert!(!work.path("dist").exists());
    with("--description", TEXT).succeeds(&[]);
    let script = r#"cd dist; echo "[$(dpkg-deb -f *gfx1100*.deb Package)] [$(dpkg-deb -f *gfx1100*.deb Depends)]"
        dpkg-deb -f *gfx1100*.deb Description; rpm -q --qf '<%{DESCRIPTION}>' *gfx1100*.rpm; test ! -e /work/ran"#;
    on_builder(&work, script).succeeds(&[
        &format!("[{NAME}-gfx1100] [librocblas4 (>= 6.4.4), librocblas4 (<< 6.4.5~)]"),
        "\n Depends: evil\n .\n  .\n %files\n Package: x\n",
        &format!("<{}", TEXT.replace('\r', "")),
    ]);
}

#[test]
fn the_settings_of_xnack_share_a_folder_and_a_common_package() {
    let work = Workspace::new();
    package(&work, "--format deb --target gfx90a:xnack+,gfx90a:xnack-")
        .succeeds(&["gfx90a-common_", "gfx90a-xnack-on_"]);
    let script = format!(
        "unshare -r dpkg --root=root --force-bad-path --log=/dev/null -i dist/*.deb
        rocsmith verify root/usr --types {ONE_KERNEL} --target gfx90a:xnack+,gfx90a:xnack-"
    );
    on_builder(&work, &script).succeeds(&["gfx90a:xnack+: sound", "gfx90a:xnack-: sound"]);
}

#[test]
fn the_distros_kernels_are_marked_as_not_built_from_source() {
    let work = Workspace::new();
    let ran = package(&work, "--format tar.zst --target gfx803 --kernels distro --run none --json")
        .succeeds(&[]);
    assert_eq!(ran.json()["packages"][0]["built_from_source"], false);
    let file = file_of(&ran, "rocblas-override-prebuilt-gfx803", "tar.zst");
    let sbom = work.read(&format!("{file}.spdx.json"));
    assert!(sbom.contains("Not built from source: the kernels are cut out of"), "{sbom}");
    assert!(sbom.contains("Solutions with known defects were removed"), "{sbom}");
    assert!(work.read(&format!("{file}.intoto.json")).contains("\"builtFromSource\": false"));
}

#[test]
fn a_recipe_is_packaged_with_what_it_depends_on_and_its_shared_files_once() {
    let work = Workspace::new();
    let flags = "--format deb,rpm,tar.gz --component hipblas --stack trixie --target gfx1100,gfx1030 --run none";
    package(&work, flags)
        .succeeds(&["rocsmith-hipblas-common-dev_", "rocblas-override-kernels-gfx1030_5.5.1"]);
    let script = r#"cd dist; dpkg-deb -f rocsmith-hipblas-gfx1100_*.deb Depends; lintian --fail-on error rocsmith-*-{common,gfx1100}*.deb
        cat /checkout/packaging/*rpmlintrc >../filters; rpmlint -r ../filters rocsmith-*gfx1100*.rpm
        unshare -r dpkg --root=../root --force-bad-path --force-depends --log=/dev/null -i *.deb
        realpath -e ../root/usr/lib/*/rocsmith/gfx1030/include/hipblas/hipblas.h; tar -tf *gfx1100*.tar.gz"#;
    on_builder(&work, script).succeeds(&[
        "rocblas-override-kernels-gfx1100 (= 5.5.1",
        "librocblas0",
        "/usr/share/rocsmith-hipblas-common/include/hipblas/hipblas.h",
        "lib/rocblas/library/",
        "hipblas/LICENSE.md",
    ]);
}

#[test]
fn a_recipe_with_no_licence_is_warned_of() {
    let work = Workspace::new();
    note(&work, "", "echo hello >prefix/share/note");
    let line = format!("package {NOTE} --format conda");
    assert!(!work.run(&line).succeeds(&["rocsmith-note-1.0.0"]).stdout.contains("warning"));
    work.edit("own/recipes/note.toml", "license = \"MIT\"", "");
    work.run(&line).succeeds(&["no licence is stated"]);
    work.edit("own/recipes/note.toml", "version", "license = \"free\"\nversion");
    work.run(&line).fails(2, &["note.toml:4", "not an SPDX licence expression"]);
}
