//! `rebuild` and `build --check-reproducible`.

use super::builder::on_builder;
use super::{NAME, NOTE, file_of, note, offline, package};
use crate::support::{ONE_KERNEL, Workspace};

#[test]
fn each_format_rebuilds_with_nothing_but_the_package() {
    let work = Workspace::new();
    note(&work, "", "echo hello >prefix/share/note");
    let ran = work
        .run(&format!("package {NOTE} --format tar,deb,rpm,conda --revision 7 --json"))
        .succeeds(&[]);
    std::fs::remove_dir_all(work.path("own")).unwrap();
    for format in ["tar.zst", "tar.gz", "deb", "rpm", "conda"] {
        let file = file_of(&ran, "rocsmith-note", format);
        work.run(&format!("rebuild {file} --out again")).succeeds(&["gave the same bytes"]);
        work.write("cut", &work.files("dist")[&file["dist/".len()..]][..3000]);
        work.run("rebuild cut").fails(2, &["cannot read how cut was built"]);
    }
    assert!(work.files("again").iter().all(|(name, bytes)| work.files("dist")[name] == *bytes));
    let file = file_of(&ran, "rocsmith-note", "deb");
    work.run(&format!("rebuild {file} --out dist")).fails(2, &["would replace the original"]);
    work.run("rebuild own").fails(2, &["is no file"]);
}

#[test]
fn no_cached_result_is_used_and_the_first_action_that_differs_is_named() {
    let work = Workspace::new();
    note(&work, "", "echo hello >prefix/share/note; date +%N >>prefix/share/note");
    let ran = work.run(&format!("package {NOTE} --format deb --json")).succeeds(&[]);
    work.run(&format!("rebuild {}", file_of(&ran, "rocsmith-note", "deb"))).fails(
        1,
        &[
            "share/note: it differs from line 2",
            "the first action that differs is \"build note",
            "from the same inputs it made other outputs",
        ],
    );
}

/// With the installed compiler and bitcode, an empty cache costs seconds.
#[test]
fn a_changed_kernel_is_named_with_its_file_and_section() {
    let work = Workspace::new();
    work.unpack("forky", "rocblas", &super::distro::SOURCE, "source");
    let script = format!(
        r#"own="--offline --sandbox proot --toolchain /usr --source rocblas=source"
        rocsmith package $own --format deb --target gfx1100 --types {ONE_KERNEL} --tuning amd --run none
        rocsmith rebuild $own dist/*gfx1100*.deb
        rocsmith rebuild dist/*gfx1100*.deb 2>&1 && exit 9
        dpkg-deb -R dist/*gfx1100*.deb deb; file=$(find deb -name '*.co')
        text=$(llvm-readelf -S $file | sed -n 's/.* .text *PROGBITS *[0-9a-f]* \([0-9a-f]*\) .*/\1/p')
        printf x | dd of=$file bs=1 seek=$((0x$text + 8)) conv=notrunc status=none
        dpkg-deb --root-owner-group -b deb changed.deb
        rocsmith rebuild $own changed.deb"#
    );
    let ran = on_builder(&work, &script).fails(
        1,
        &["fallback_gfx1100.co: it differs from byte", "section .text", "kernel Cijk_Ailk_Bljk_ZB"],
    );
    assert!(
        ran.stdout.contains("gave the same bytes")
            && ran.stdout.contains("an installed compiler built it")
    );
}

#[test]
#[ignore = "unpacks a toolchain and builds the device libraries, twice"]
fn the_gemm_library_rebuilds_from_a_bundle_and_passes_the_check() {
    let work = Workspace::new();
    let ran = package(&work, "--format deb --target gfx1100 --json").succeeds(&[]);
    let file = file_of(&ran, &format!("{NAME}-gfx1100"), "deb");
    work.run(&format!("fetch --package {file} --bundle inputs.tar")).succeeds(&[]);
    offline(&work, "empty", &format!("rebuild {file} --bundle inputs.tar"))
        .succeeds(&["gave the same bytes"]);
    work.build(ONE_KERNEL, "--check-reproducible")
        .succeeds(&["reproducible: a second build gave the same"]);
}

#[test]
fn the_check_varies_the_clock_the_user_and_the_job_count() {
    let work = Workspace::new();
    let check = |what: &str| {
        note(&work, "", &format!("echo hello {what} >prefix/share/note"));
        work.run(&format!("build {NOTE} --check-reproducible -j 2"))
    };
    check("$SOURCE_DATE_EPOCH")
        .succeeds(&["reproducible: a second build", "paths, clock, job count, user"]);
    for what in ["$(date +%Y)", "$(id -un)", "$ROCSMITH_JOBS"] {
        check(what).fails(
            1,
            &["two builds gave different bytes", "note/share/note: it differs from line 1"],
        );
    }
}
