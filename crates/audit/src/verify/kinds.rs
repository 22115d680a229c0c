//! Each kind of finding: its ID, what a user would meet, and what mends it.

pub(crate) const NOT_SERVED: &str = "not-served";
pub(super) const MISPLACED_LIBRARY: &str = "misplaced-library";
pub(super) const UNREADABLE_FOLDER: &str = "unreadable-folder";
pub(super) const UNKNOWN_GPU: &str = "unknown-gpu";
pub(super) const COMPRESSED_TABLE: &str = "compressed-table";
pub(super) const WRONG_FORMAT: &str = "wrong-format";
pub(super) const WRONG_RELEASE: &str = "wrong-release";
pub(super) const UNLOADABLE_LAYOUT: &str = "unloadable-layout";
pub(super) const UNREADABLE_TABLE: &str = "unreadable-table";
pub(super) const MISPLACED_PLACEHOLDER: &str = "misplaced-placeholder";
pub(super) const MISSING_FILE: &str = "missing-file";
pub(super) const UNSERVED_PROBLEM: &str = "unserved-problem";
pub(super) const WRONG_TARGET: &str = "wrong-target";
pub(super) const TOO_NEW: &str = "code-object-too-new";
pub(crate) const HOST_MISMATCH: &str = "host-library-mismatch";
pub(crate) const UNREADABLE_HOST: &str = "unreadable-host-library";
pub(crate) const MISSING_DEVICE_CODE: &str = "missing-device-code";
pub(super) const FAILED_RUN: &str = "failed-run";
pub(super) const INCONCLUSIVE_RUN: &str = "inconclusive-run";

const NO_START: &str = "rocBLAS aborts at its first GEMM, with \"Cannot read TensileLibrary.dat\"";
const NO_TABLE: &str = "the GEMMs of that file fail, as rocBLAS cannot load their solutions";
const NO_MODULE: &str = "the runtime refuses the code: \"no kernel image is available\"";
const NO_LAUNCH: &str = "a GEMM that selects the kernel fails to launch";
const UNCHECKED: &str = "the solution cannot be checked; it may well work";
const TRY_IT: &str = "test it on a GPU, then waive this finding";
const REBUILD: &str = "build the library again, as with `BUILD`";
const REINSTALL: &str = "reinstall the package that has the file, or run `BUILD`";
const DROP_SOLUTION: &str = "drop the solution from its logic file and build again, or run `BUILD`";

/// In a remedy, `BUILD` stands for the command that builds the GPU's library.
const KINDS: &[[&str; 3]] = &[
    [NOT_SERVED, NO_START, "run `BUILD`"],
    [
        MISPLACED_LIBRARY,
        "rocBLAS loads another library in its place, or aborts at its first GEMM",
        "move it to where rocBLAS looks, or remove the folder that is in its way; if it is meant \
         for ROCBLAS_TENSILE_LIBPATH, verify the folder which that will name",
    ],
    [
        UNREADABLE_FOLDER,
        "no library in it has been checked, and rocBLAS may not be able to read one either",
        "make it readable, or name the prefix or the library folder that is to be checked",
    ],
    [
        UNKNOWN_GPU,
        "its files have not been checked",
        "add the GPU to the manifests with an overlay, or name the GPUs to check with `--target`",
    ],
    [
        COMPRESSED_TABLE,
        "rocBLAS aborts or crashes when it opens the file",
        "decompress it under its plain name; if it is for a rocBLAS that is patched to read it, \
         pass `--any-layout`",
    ],
    [
        WRONG_FORMAT,
        NO_START,
        "build Tensile's library and librocblas with the same `Tensile_LIBRARY_FORMAT`, or run \
         `BUILD`; if it is for a rocBLAS that is built otherwise, pass `--any-layout`",
    ],
    [
        WRONG_RELEASE,
        NO_TABLE,
        "install the library of the same release as librocblas, or run `BUILD`; if it is for \
         another rocBLAS, pass the `--stack` that it was built with",
    ],
    [
        UNLOADABLE_LAYOUT,
        NO_MODULE,
        "build it uncompressed, or upgrade the runtime; if it is for one that is built otherwise, \
         pass `--any-layout`",
    ],
    [UNREADABLE_TABLE, NO_TABLE, REINSTALL],
    [MISPLACED_PLACEHOLDER, "rocBLAS loads files without end, or from outside the folder", REBUILD],
    [
        "duplicate-index",
        "rocBLAS takes one solution for another, and may launch the wrong kernel",
        "never copy one Tensile build's `*_fallback.dat` over another's: build all targets at \
         once, give each a folder `library/<gfx>`, or run `BUILD`, whose outputs merge",
    ],
    ["dangling-row", NO_TABLE, REBUILD],
    ["malformed-row", NO_TABLE, REBUILD],
    [
        UNSERVED_PROBLEM,
        "a GEMM of that type returns `rocblas_status_not_implemented`",
        "build with the fallback logic, or run `BUILD`; if it is meant to serve fewer problem \
         types, pass `--types`",
    ],
    [
        "impossible-solution",
        "a GEMM that selects it crashes, fails to launch, or gives a wrong result",
        REBUILD,
    ],
    ["unknown-convention", UNCHECKED, TRY_IT],
    [MISSING_FILE, "the GEMMs that need the file fail", REINSTALL],
    ["unreadable-code-object", NO_MODULE, REINSTALL],
    [
        "stripped-code-object",
        "the runtime fails with \"null sections(STRTAB)\"",
        "leave `.co` and `.hsaco` files out of the package's strip step, as with \
         `dh_strip -X.co -X.hsaco`",
    ],
    [WRONG_TARGET, NO_MODULE, REBUILD],
    [TOO_NEW, NO_MODULE, "build with a lower `-mcode-object-version`, or upgrade the runtime"],
    ["undefined-symbol", NO_MODULE, "link it with the device libraries, or run `BUILD`"],
    [
        "missing-kernel",
        NO_LAUNCH,
        "take the tables and the code objects from one build, or run `BUILD`",
    ],
    ["wrong-wave-size", NO_LAUNCH, DROP_SOLUTION],
    ["too-much-lds", NO_LAUNCH, DROP_SOLUTION],
    ["too-many-registers", NO_LAUNCH, DROP_SOLUTION],
    ["workgroup-too-large", NO_LAUNCH, DROP_SOLUTION],
    ["too-few-arguments", "the kernel reads past its arguments, and may fault", DROP_SOLUTION],
    [
        HOST_MISMATCH,
        "with no device code in librocblas, all but GEMM fails with \"no kernel image is \
         available\"; with no library files, GEMM aborts",
        "build librocblas and its library for the same `GPU_TARGETS`; `BUILD` makes the library",
    ],
    [UNREADABLE_HOST, "programs that use it may not start", "reinstall that library"],
    [
        MISSING_DEVICE_CODE,
        "a program that calls the library fails with \"no kernel image is available\"",
        "add the GPU to the library's `GPU_TARGETS`; or, if `rocsmith list components` has the \
         library, run `BUILD`",
    ],
    [
        "known-defect",
        "the calls that it names fault, fail or give wrong results",
        "ship the output of `BUILD --kernels distro`, which leaves those solutions out, or of `BUILD`",
    ],
    [
        "grid-overflow",
        "a GEMM with a larger N returns success, and leaves part of D wrong",
        "ship the output of `BUILD`, or of `BUILD --kernels distro`, which adds the missing condition",
    ],
    [FAILED_RUN, "a GEMM that selects the kernel faults, or gives a wrong result", DROP_SOLUTION],
    [INCONCLUSIVE_RUN, UNCHECKED, TRY_IT],
];

/// The ID of every kind of finding. None changes between releases.
pub fn finding_ids() -> Vec<&'static str> {
    KINDS.iter().map(|[id, ..]| *id).collect()
}

/// The consequence and the remedy of a finding, given the command that builds its GPU's library.
pub(super) fn explain(id: &str, build: &str) -> (&'static str, String) {
    let [_, consequence, remedy] =
        KINDS.iter().find(|kind| kind[0] == id).unwrap_or(&["", "rocBLAS may fail", REBUILD]);
    (consequence, remedy.replace("BUILD", build))
}

/// The same for a finding in hipBLASLt's folder, which rocsmith cannot build.
pub(super) fn explain_for_hipblaslt(id: &str, target: &str) -> (&'static str, String) {
    let (consequence, remedy) = match id {
        NOT_SERVED => (
            "hipBLASLt prints \"Cannot read\", and has no solution for any GEMM",
            "add TARGET_ID to hipBLASLt's `GPU_TARGETS`, or have programs use rocBLAS",
        ),
        FAILED_RUN => (
            "a GEMM that selects the kernel faults, or gives a wrong result",
            "drop the solution from its logic file, and build hipBLASLt again",
        ),
        INCONCLUSIVE_RUN | "stripped-code-object" | TOO_NEW => return explain(id, ""),
        _ => (
            "the calls that need the file fail, or find no solution",
            "reinstall the package that has the file, or build hipBLASLt again for TARGET_ID",
        ),
    };
    (consequence, remedy.replace("TARGET_ID", target))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_kinds_share_an_id() {
        assert_eq!(std::collections::BTreeSet::from_iter(finding_ids()).len(), KINDS.len());
    }

    #[test]
    fn a_remedy_has_the_gpus_build_command() {
        assert_eq!(explain(NOT_SERVED, "make it"), (NO_START, "run `make it`".into()));
    }
}
