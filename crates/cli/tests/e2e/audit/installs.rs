//! Faults that packagers have reported in installed libraries.

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;

use rocsmith_formats::tensile::{Library, LibraryFile};

use super::places::with_host_code;
use super::{FOLDER, finds, made_by, prefix, remove, says, shard, verify, with_host_library};
use crate::support::{ONE_KERNEL, Workspace, assert_has, stack, tree};

fn change_table(work: &Workspace, name: &str, change: impl FnOnce(&mut LibraryFile)) {
    let mut file = LibraryFile::parse(name, &work.files(FOLDER)[name]).unwrap();
    change(&mut file);
    work.write(&format!("{FOLDER}/{name}"), file.to_bytes());
}

#[test]
fn a_gpu_that_is_not_served_gets_its_file_and_its_command() {
    let work = prefix("gfx1030,gfx1100,gfx1101,gfx1102", "");
    let finding = finds(&work, "usr --target gfx1103", "not-served");
    assert_eq!(finding["file"], "TensileLibrary_lazy_gfx1103.dat");
    says(
        &finding,
        &["gfx1100, gfx1101, gfx1102", "rocsmith build --target gfx1103", "Cannot read"],
    );
    says(
        &finds(&work, "usr --target gfx1031", "not-served"),
        &["HSA_OVERRIDE_GFX_VERSION=10.3.0", "unofficial"],
    );
    for other_set in ["gfx1010", "gfx1103", "gfx1151", "gfx1201"] {
        let ran = verify(&work, &format!("usr --target {other_set}")).fails(1, &["[not-served]"]);
        assert!(!ran.stdout.contains("HSA_OVERRIDE"), "{}", ran.stdout);
    }
    // Tensile has been known to write all of a GPU's files but this one, and succeed.
    remove(&work, "TensileLibrary_lazy_gfx1101.dat");
    assert_eq!(finds(&work, "usr", "not-served")["target"], "gfx1101");
}

#[test]
fn the_host_library_and_the_folder_must_agree() {
    let work = prefix("gfx1030,gfx1100", "");
    verify(&work, "usr").succeeds(&["skipped    the host library's targets"]);
    with_host_library(&work, "gfx1030,gfx11-generic");
    verify(&work, "usr")
        .succeeds(&["librocblas.so.4.4 has device code for gfx1030, gfx11-generic"]);

    with_host_library(&work, "gfx1100,gfx906");
    let sides = "librocblas.so.4.4 has gfx1100, gfx906, and the folder has gfx1030, gfx1100";
    says(&finds(&work, "usr", "host-library-mismatch"), &["gfx906, which the folder lacks", sides]);
    says(
        &finds(&work, &format!("{FOLDER} --target gfx1030"), "host-library-mismatch"),
        &["no device code for gfx1030", sides],
    );
    verify(&work, "usr --target gfx1100").succeeds(&[]);

    // The bundle says gfx1100, and the code object in it is for gfx1101.
    let path = "usr/lib64/librocblas.so.4.4";
    let mut bytes = fs::read(work.path(path)).unwrap();
    let is_it = |header: &[u8]| header.starts_with(b"\x7fELF") && header[48] == 0x41;
    let at = bytes.windows(64).position(is_it).unwrap();
    bytes[at + 48] = 0x46;
    work.write(path, &bytes);
    finds(&work, "usr --target gfx1100", "wrong-target");
    work.write(path, &bytes[..at]);
    finds(&work, "usr --target gfx1100", "unreadable-host-library");
}

#[test]
fn a_fallback_from_another_build_is_a_fault_and_our_outputs_merge() {
    let work = prefix("gfx1030,gfx1100", "--types Cijk_Ailk_Bljk_DB");
    verify(&work, "usr").succeeds(&["gfx1030: sound", "gfx1100: sound"]);
    // Each Tensile build numbers its solutions from the same start.
    let other = shard("gfx1100").replace("ZZ", "DD") + ".dat";
    let index = LibraryFile::parse(&other, &work.files(FOLDER)[&other]).unwrap().solutions[0].index;
    change_table(&work, &(shard("gfx1100") + ".dat"), |file| {
        file.solutions[0].index = index;
        file.library = Library::Single { index };
    });
    says(&finds(&work, "usr", "duplicate-index"), &[&other, "_fallback.dat"]);
}

#[test]
fn a_stripped_code_object_is_a_fault() {
    let work = prefix("gfx1100", "");
    let name = "Kernels.so-000-gfx1100.hsaco";
    let script = "llvm-strip --strip-debug a -o out/debug;
        llvm-strip a -o out/all; llvm-objcopy --strip-sections a out/sections";
    let stripped = made_by(stack(), "toolchain", script, tree(&[("a", &work.files(FOLDER)[name])]));
    let with = |how: &str| work.write(&format!("{FOLDER}/{name}"), &stripped[how]);
    with("debug");
    verify(&work, "usr").succeeds(&[]);
    with("all");
    says(&finds(&work, "usr", "stripped-code-object"), &[name, "dh_strip"]);
    with("sections");
    finds(&work, "usr", "unreadable-code-object");
}

#[test]
fn code_must_suit_the_runtime_beside_it() {
    let work = prefix("gfx1100", "");
    with_host_library(&work, "gfx1100");
    verify(&work, "usr").succeeds(&["skipped    whether the runtime loads its code"]);
    work.write("usr/lib64/libamdhip64.so.6.2.41134", "");
    symlink("libamdhip64.so.6.2.41134", work.path("usr/lib64/libamdhip64.so")).unwrap();
    says(
        &finds(&work, "usr", "code-object-too-new"),
        &["code object v6; the runtime loads up to v5"],
    );
    verify(&work, "usr").fails(1, &["and 1 more [code-object-too-new]"]);
    verify(&work, "usr --with hip=6.3").succeeds(&["HIP 6.3, going by `--with`"]);

    verify(&work, "usr --with rocblas=7.2").succeeds(&["going by the stack experimental"]);

    let generic = prefix("gfx12-generic", "");
    says(&finds(&generic, "usr --with hip=6.3.3", "code-object-too-new"), &["generic code"]);
    let compressed = prefix("gfx1100", "--stack experimental --compress");
    verify(&compressed, "usr --with rocm=7.2").succeeds(&["rocBLAS 7.2, going by its files"]);
    verify(&compressed, "usr --with rocm=7.0")
        .succeeds(&["skipped    whether HIP 7.0 loads compressed"]);
    says(
        &finds(&compressed, "usr --with rocm=6.4", "unloadable-layout"),
        &["bundles of version 3"],
    );
}

#[test]
fn yaml_files_are_in_the_wrong_format_and_not_missing() {
    let work = prefix("gfx1100", "--library-format yaml --any-layout");
    let finding = finds(&work, "usr --target gfx1100", "wrong-format");
    assert!(!finding.to_string().contains("missing"), "{finding}");
    // A librocblas that reads YAML has the names of LLVM's reader among its constants.
    with_host_library(&work, "gfx1100");
    let library = fs::read(work.path("usr/lib64/librocblas.so.4.4")).unwrap();
    let script = "echo 'const char *name = \"N4llvm4yaml5InputE\";' > n.c
        clang -fPIC -shared n.c -o n.so; llvm-objcopy --dump-section .hip_fatbin=code lib
        llvm-objcopy --add-section .hip_fatbin=code n.so out/lib";
    let made = made_by(stack(), "toolchain", script, tree(&[("lib", &library)]));
    work.write("usr/lib64/librocblas.so.4.4", &made["lib"]);
    verify(&work, "usr").succeeds(&["YAML, lazy"]);
    let packed = prefix("gfx1100", "");
    packed.write("usr/lib64/librocblas.so.4.4", &made["lib"]);
    says(&finds(&packed, "usr", "wrong-format"), &["not built to read msgpack"]);
}

#[test]
fn a_library_for_another_release_than_its_host_library_is_a_fault() {
    let work = prefix("gfx1100", "");
    with_host_library(&work, "gfx1100");
    fs::rename(work.path("usr/lib64/librocblas.so.4.4"), work.path("usr/lib64/librocblas.so.0.1"))
        .unwrap();
    says(&finds(&work, "usr", "wrong-release"), &["rocBLAS 6 or later", "--stack trixie"]);
    let ran = verify(&work, "usr --run sim").fails(1, &["[wrong-release]"]);
    assert_has(&ran.stdout, &["skipped    running"]);

    // 5.6 and 5.7 have files like 5.5's.
    let old = prefix("gfx1100", "--stack trixie");
    old.write(
        "usr/lib64/librocblas.so.3.1",
        fs::read(work.path("usr/lib64/librocblas.so.0.1")).unwrap(),
    );
    verify(&old, "usr").succeeds(&["skipped    how librocblas.so.3.1 launches its kernels"]);
}

#[test]
fn compressed_tables_are_only_for_a_rocblas_that_is_patched_to_read_them() {
    let work = prefix("gfx1030,gfx1100", "");
    for (name, bytes) in work.files(FOLDER).into_iter().filter(|(name, _)| name.ends_with(".dat")) {
        remove(&work, &name);
        let mut zlib = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
        zlib.write_all(&bytes).unwrap();
        let (bytes, suffix) = match name.contains("gfx1030") {
            true => (zlib.finish().unwrap(), ".zlib"),
            false => (zstd::encode_all(&*bytes, 3).unwrap(), ".zst"),
        };
        let suffix = if name.contains("lazy") { "" } else { suffix };
        work.write(&format!("{FOLDER}/{name}{suffix}"), bytes);
    }
    says(&finds(&work, "usr", "compressed-table"), &["not patched", "--any-layout"]);
    verify(&work, "usr --run sim --any-layout").succeeds(&[
        "gfx1030: sound",
        "gfx1100: sound",
        "1 of 1 kernels",
    ]);
    let cut = "--kernels distro --from usr --out slim";
    work.build(ONE_KERNEL, cut).fails(1, &["does not read compressed tables", "--any-layout"]);
    work.build(ONE_KERNEL, &format!("{cut} --any-layout"))
        .succeeds(&["cut out of usr", "cannot load it"]);
    verify(&work, "slim --any-layout").succeeds(&["gfx1100: sound"]);

    with_host_library(&work, "gfx1100");
    says(&finds(&work, "usr --target gfx1100", "compressed-table"), &["librocblas.so.4.4 cannot"]);
    with_host_code(&work, "int ZSTD_decompress(); int read_table() { return ZSTD_decompress(); }");
    verify(&work, "usr --target gfx1100").succeeds(&["gfx1100: sound"]);
    finds(&work, "usr --target gfx1100 --stack forky", "compressed-table");
}

#[test]
fn a_gzipped_table_is_a_fault_under_either_name() {
    let name = shard("gfx1100") + ".dat";
    for suffix in ["", ".gz"] {
        let work = prefix("gfx1100", "");
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
        gzip.write_all(&work.files(FOLDER)[&name]).unwrap();
        remove(&work, &name);
        work.write(&format!("{FOLDER}/{name}{suffix}"), gzip.finish().unwrap());
        let finding = finds(&work, "usr --stack forky", "compressed-table");
        assert_eq!(finding["file"], format!("{name}{suffix}"));
    }
}

#[test]
fn files_that_name_each_other_or_leave_the_folder_are_faults() {
    let entry = "TensileLibrary_lazy_gfx1100";
    let own = shard("gfx1100");
    for (file, named) in [(&*own, &*own), (&own, entry), (entry, entry), (entry, "../outside")] {
        let work = prefix("gfx1100", "");
        change_table(&work, &format!("{file}.dat"), |table| {
            table.library = Library::Placeholder { value: named.into() }
        });
        verify(&work, "usr").fails(1, &["[misplaced-placeholder]"]);
    }
}

#[test]
fn libraries_are_found_wherever_distros_put_them() {
    let work = prefix("gfx1100", "");
    let files = work.files(FOLDER);
    let bitcode =
        stack().device_libs().unwrap().outputs.read(stack().engine().store(), "ocml.bc").unwrap();
    for (number, (library, device_libs)) in [
        ("lib/x86_64-linux-gnu/rocblas/4.4.1/library", "lib/llvm-21/lib/clang/21/amdgcn/bitcode"),
        ("lib64/rocblas/library/gfx1100", "lib64/amdgcn/bitcode"),
        ("lib64/rocm/gfx11/lib/rocblas/library", "lib/clang/19/amdgcn/bitcode"),
        ("opt/rocm-6.4.4/lib/rocblas/library", "opt/rocm-6.4.4/amdgcn/bitcode"),
        (
            "lib/python3.13/site-packages/torch/lib/rocblas/library",
            "lib64/rocm/llvm/lib/clang/19/lib/amdgcn/bitcode",
        ),
    ]
    .into_iter()
    .enumerate()
    {
        files
            .iter()
            .for_each(|(name, bytes)| work.write(&format!("{number}/{library}/{name}"), bytes));
        work.write(&format!("{number}/{device_libs}/ocml.bc"), &bitcode);
        work.write(
            &format!("{number}/lib/hipblaslt/library/TensileLibrary_lazy_gfx942.dat"),
            "other",
        );
        verify(&work, &number.to_string())
            .succeeds(&["gfx1100: sound", &format!("/{device_libs}\n")]);
    }
    verify(&work, "1/lib").fails(1, &["nothing was checked", "hipBLASLt 1.2"]);
    verify(&work, "nowhere").fails(2, &["cannot open nowhere", "hint: name a library folder"]);
}

#[test]
fn a_target_is_cut_out_of_an_install() {
    let work = prefix("gfx1030,gfx1100", "");
    let types = ONE_KERNEL;
    let cut = "--kernels distro --from usr --out slim";
    let built = work.build(types, &format!("{cut} --json")).succeeds(&[]).json();
    assert_eq!(built["reports"][0]["library"]["from"], "usr");
    assert_eq!(built["reports"][0]["verification"]["simulated"]["kernels_run"], 1);
    assert_eq!(work.files("slim/gfx1100/lib"), work.files("dist/gfx1100/lib"));

    work.build(types, &format!("{cut} --target gfx906"))
        .fails(1, &["usr has no kernels for gfx906", "it has gfx1030, gfx1100"]);
    work.build(types, "--from usr").fails(2, &["add `--kernels distro`"]);
    remove(&work, &(shard("gfx1100") + ".co"));
    work.build(types, cut).fails(1, &["[missing-file]"]);
    assert_eq!(work.files("slim/gfx1100/lib"), work.files("dist/gfx1100/lib"));
}
