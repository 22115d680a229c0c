//! Libraries whose device code is in kernel packs. The packs are built from the format's source.

use serde_json::json;

use super::{finds, made_with_hip, prefix, says, verify};
use crate::support::Workspace;

const TARGETS: [&str; 2] = ["gfx1100", "gfx1103"];

/// A pack in which each of `libraries` has `code` for `target`.
fn pack(target: &str, libraries: &[&str], code: &[u8], is_compressed: bool) -> Vec<u8> {
    const HEADER: usize = 64;
    let entry = json!({ target: { "type": "hsaco", "ordinal": 0, "original_size": code.len() } });
    let keys = libraries.iter().map(|name| (format!("stage/lib/{name}#0"), entry.clone()));
    let mut table = json!({ "gfx_arches": [target], "toc": serde_json::Map::from_iter(keys) });
    let mut blobs = code.to_vec();
    if is_compressed {
        let frame = zstd::encode_all(code, 3).unwrap();
        blobs = [&1u32.to_le_bytes()[..], &(frame.len() as u32).to_le_bytes(), &frame].concat();
        table["compression_scheme"] = json!("zstd-per-kernel");
        table["zstd_offset"] = json!(HEADER);
    } else {
        table["blobs"] = json!([{ "offset": HEADER, "size": code.len() }]);
    }
    let table_offset = ((HEADER + blobs.len()) as u64).to_le_bytes();
    let mut header = [b"KPAK\x01\0\0\0", &table_offset[..]].concat();
    header.resize(HEADER, 0);
    [header, blobs, rmp_serde::to_vec(&table).unwrap()].concat()
}

/// The shell's commands that make `out/NAME`, a library that says where its packs are.
fn split_library(name: &str) -> String {
    let marker = json!({
        "kernel_name": format!("stage/lib/{name}"),
        "kpack_search_paths": ["../.kpack/blas_lib_@GFXARCH@.kpack"],
    });
    let bytes = rmp_serde::to_vec(&marker).unwrap();
    let octal = String::from_iter(bytes.iter().map(|byte| format!("\\{byte:03o}")));
    format!(
        "printf '{octal}' >marker; clang -shared -x c /dev/null -o host
        llvm-objcopy --add-section .rocm_kpack_ref=marker host out/{name}\n"
    )
}

/// rocBLAS has code for both GPUs, and rocSPARSE for the first.
fn split_prefix() -> Workspace {
    let work = prefix(&TARGETS.join(","), "");
    let libraries = ["librocblas.so.4.4", "librocsparse.so.1"];
    let mut script = libraries.map(split_library).concat();
    for target in TARGETS {
        script += &format!(
            "$HIP -DN=1 --offload-arch={target} --offload-device-only --no-gpu-bundle-output -o out/{target}\n"
        );
    }
    let made = made_with_hip(&script);
    for name in libraries {
        work.write(&format!("usr/lib64/{name}"), &made[name]);
    }
    for (target, count, is_compressed) in [(TARGETS[0], 2, true), (TARGETS[1], 1, false)] {
        let bytes = pack(target, &libraries[..count], &made[target], is_compressed);
        work.write(&format!("usr/.kpack/blas_lib_{target}.kpack"), bytes);
    }
    work
}

#[test]
fn a_library_has_the_gpus_for_which_a_pack_has_its_code() {
    let work = split_prefix();
    verify(&work, "usr").succeeds(&[
        "librocblas.so.4.4 has device code for gfx1100, gfx1103\n",
        "librocsparse.so.1 has device code for gfx1100\n",
    ]);
    says(&finds(&work, "usr --target gfx1103", "missing-device-code"), &["librocsparse.so.1"]);
    for target in TARGETS {
        let line = format!("inspect usr/.kpack/blas_lib_{target}.kpack");
        work.run(&line).succeeds(&["kernel pack", target, "reverse1"]);
    }
    let sparse = work.run("inspect usr/lib64/librocsparse.so.1").succeeds(&["gfx1100", "reverse1"]);
    assert!(!sparse.stdout.contains("gfx1103"));

    let name = "usr/.kpack/blas_lib_gfx1103.kpack";
    let whole = std::fs::read(work.path(name)).unwrap();
    for length in [3, 12, 100, whole.len() - 1] {
        work.write(name, &whole[..length]);
        says(&finds(&work, "usr", "unreadable-host-library"), &["blas_lib_gfx1103.kpack"]);
    }
    std::fs::remove_file(work.path(name)).unwrap();
    says(&finds(&work, "usr", "host-library-mismatch"), &["gfx1103"]);
}
