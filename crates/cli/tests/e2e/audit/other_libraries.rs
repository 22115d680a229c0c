//! The device code of ROCm's libraries other than rocBLAS.

use std::os::unix::fs::symlink;

use super::doctor::{doctor, ids, with_gpus};
use super::{finds, made_with_hip, prefix, says, verify, with_host_library};
use crate::support::Workspace;

/// A prefix whose rocBLAS serves gfx1100 and gfx1103, and whose rocSPARSE only the first.
fn with_other_libraries() -> Workspace {
    let work = prefix("gfx1100,gfx1103", "");
    let made = made_with_hip(
        "$HIP -DN=1 --offload-arch=gfx1100 --offload-compress -shared -o out/one
        $HIP -DN=1 --offload-arch=gfx11-generic -mcode-object-version=6 -shared -o out/generic
        clang -shared -x c /dev/null -o out/host",
    );
    work.write("usr/lib64/librocsparse.so.1.0", &made["one"]);
    symlink("librocsparse.so.1.0", work.path("usr/lib64/librocsparse.so.1")).unwrap();
    work.write("usr/lib64/ggml/backends0/libggml-hip.so", &made["generic"]);
    work.write("usr/lib64/libhipsparse.so.1", &made["host"]);
    work.write("mine/lib/librocsparse.so.1", &made["generic"]);
    work
}

#[test]
fn verify_lists_their_gpus_and_finds_one_that_is_asked_for_and_missing() {
    let work = with_other_libraries();
    let listed = verify(&work, "usr").succeeds(&[
        "librocsparse.so.1.0 has device code for gfx1100\n",
        "libggml-hip.so has device code for gfx11-generic\n",
    ]);
    assert!(!listed.stdout.contains("libhipsparse"));
    verify(&work, "usr --target gfx1100").succeeds(&[]);
    let finding = finds(&work, "usr --target gfx1103", "missing-device-code");
    says(&finding, &["librocsparse.so.1", "--target gfx1103 --component rocsparse"]);
    verify(&work, "usr --target gfx1103 --junit -").fails(1, &["missing-device-code"]);
    // An install need not have rocBLAS.
    verify(&work, "mine --target gfx1103").succeeds(&["gfx11-generic"]);
    finds(&work, "mine --target gfx1030", "missing-device-code");
    let whole = std::fs::read(work.path("mine/lib/librocsparse.so.1")).unwrap();
    work.write("mine/lib/librocsparse.so.1", &whole[..whole.len() / 2]);
    finds(&work, "mine", "unreadable-host-library");
}

#[test]
fn doctor_judges_the_copy_that_programs_load() {
    let work = with_other_libraries();
    with_gpus(&work, &[110000, 110003]);
    let answer = doctor(&work, &[]);
    assert_eq!(ids(&answer), ["missing-device-code"]);
    assert_eq!(answer["gpus"][0]["missing"], serde_json::json!([]));
    assert_eq!(answer["gpus"][1]["missing"], serde_json::json!(["librocsparse.so.1"]));
    assert_eq!(ids(&doctor(&work, &[("LD_LIBRARY_PATH", "/nowhere:/mine/lib")])), [""; 0]);
    work.write("etc/ld.so.conf.d/000_rocsmith.conf", "/mine/lib\n");
    assert_eq!(ids(&doctor(&work, &[])), [""; 0]);

    // The same goes for rocBLAS.
    with_host_library(&work, "gfx1100,gfx1103");
    for (path, bytes) in work.files("usr/lib64").iter().filter(|(path, _)| path.contains("rocblas"))
    {
        work.write(&format!("mine/lib/{path}"), bytes);
    }
    with_host_library(&work, "gfx1100");
    assert_eq!(ids(&doctor(&work, &[])), [""; 0]);
    work.write("etc/ld.so.conf.d/000_rocsmith.conf", "");
    assert_eq!(ids(&doctor(&work, &[])), ["missing-device-code", "host-library-mismatch"]);
}
