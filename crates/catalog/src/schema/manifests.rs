//! The schemas of the files in `manifests/`.

use serde_json::Value;

use super::{Key, file, flag, list, named, number, one_of, table, text, texts};
use crate::read::FORMAT;
use crate::stack::load::FORMATS;

fn strength() -> Key {
    (
        "strength!",
        one_of(["measured", "documented", "inferred", "unverified"]),
        "How well it is known",
    )
}

fn sources() -> Key {
    ("sources", named(text()), "Where the facts are from, each under a key")
}

/// A table that says where it is from.
fn fact(keys: impl IntoIterator<Item = Key>) -> Value {
    table(keys.into_iter().chain([strength(), ("source!", text(), "A key of `sources`")]))
}

pub(super) fn component() -> Value {
    let provides = fact([
        ("capabilities!", texts(), "Its own capabilities, processors and `code-object-vN`"),
        ("versions", text(), "The range that has them, such as `>=5.7, <7`"),
        ("absent", text(), "The range that lacks them"),
    ]);
    let from = || ("from!", text(), "A component in `uses` or `optional`");
    let requires = fact([
        from(),
        ("versions", text(), "The range of this component that it holds for"),
        ("targets", texts(), "The processors and families that it holds for"),
        ("capabilities", texts(), "What `from` must provide. `$target` is each target"),
        ("works-with", text(), "A range of `from` that works"),
        ("fails-with", text(), "A range of `from` that does not"),
        ("same-release", flag(), "Each series works with the same series of `from`"),
        ("hint", text(), "Shown when it is not met"),
    ]);
    let lifts = fact([
        from(),
        ("versions!", text(), "The range that does without them"),
        ("capabilities!", texts(), "Capabilities of `from`"),
    ]);
    file(
        "manifests/components/NAME.toml",
        FORMAT,
        [
            ("description", text(), "What it is. Only an overlay may leave this out"),
            ("license", text(), "An SPDX expression for its source"),
            ("versions", texts(), "Its releases, with three numbers each"),
            (
                "unreviewed-versions",
                texts(),
                "Releases that `update` has met, and nobody has described",
            ),
            ("series", number(), "How many leading numbers name releases that behave alike"),
            ("follows-rocm", flag(), "Its versions are ROCm releases"),
            ("leads", flag(), "Naming it makes it what `check` asks about"),
            ("replaces", text(), "The component whose place it takes when it is named"),
            ("uses", texts(), "Components that are in every set that it is in"),
            ("optional", texts(), "Components that matter only when they are in the set anyway"),
            ("rocm-releases", named(text()), "Its own version in each ROCm release"),
            ("capabilities", named(text()), "Each name, with the words that messages use for it"),
            sources(),
            ("provides", list(provides), "What its versions can do"),
            ("requires", list(requires), "What they need of other components"),
            ("no-longer-requires", list(lifts), "Closes an open range of a requirement"),
        ],
    )
}

pub(super) fn targets() -> Value {
    let simd = table([
        ("waves!", number(), "The most waves at once"),
        ("vgprs!", number(), "Its vector registers, for each lane"),
        ("vgpr-granule!", number(), "The step in which those are handed out"),
        ("sgprs", number(), "Its scalar registers, where they limit the waves"),
    ]);
    let simd = || ("simd", simd.clone(), "What one SIMD holds, for occupancy");
    let architecture = fact([
        ("generation!", number(), "The leading number of its processors' names"),
        ("wave-sizes!", list(number()), "The lanes that a wave can have"),
        ("default-wave-size!", number(), "One of those"),
        ("lds-bytes!", number(), "The LDS that a workgroup can have"),
        ("vgprs!", number(), "The vector registers that a kernel can have"),
        ("agprs", number(), "The accumulation registers"),
        ("sgprs!", number(), "The scalar registers"),
        ("max-workgroup-size!", number(), "The most threads in a workgroup"),
        ("matrix!", one_of(["none", "wmma", "mfma"]), "Its matrix instructions"),
        simd(),
    ]);
    let device = table([
        ("name!", text(), "A product's name"),
        ("compute-units!", number(), "How many that has"),
        ("integrated", flag(), "Whether it is an APU"),
        strength(),
    ]);
    let mut processor = fact([
        (
            "architecture",
            text(),
            "A key of `architectures`. An overlay that only adds products has none",
        ),
        ("elf-machine", number(), "Its EF_AMDGPU_MACH"),
        ("features", list(one_of(["xnack", "sramecc"])), "The settings that a target ID can have"),
        ("device", device, "The GPU that the simulator poses as"),
        ("members", texts(), "The processors that a generic target runs on"),
        ("products", texts(), "The products that have it"),
        ("unverified-products", texts(), "Those that no source confirms"),
        ("logic", texts(), "Its folders of logic files: the general one, then its variants"),
        ("borrow-from", text(), "The relative whose tuning it gets where it has none"),
        ("min-code-object", number(), "The lowest code object version that can name it"),
        ("runs-code-of", text(), "The GPU that HSA_OVERRIDE_GFX_VERSION may be suggested for"),
        simd(),
    ]);
    let needed = processor.as_object_mut().and_then(|it| it.remove("required"));
    processor["dependencies"]["architecture"] = needed.into();
    file(
        "manifests/targets.toml",
        FORMAT,
        [
            sources(),
            ("architectures", named(architecture), "What related processors share"),
            ("processors", named(processor), "Each GPU and generic target, by its gfx name"),
            ("families", named(texts()), "Names for lists of processors"),
        ],
    )
}

pub(super) fn stack() -> Value {
    let source = table([
        ("package!", text(), "The Debian source package"),
        ("tarballs!", texts(), "Which of its tarballs, such as `orig`"),
        ("version", text(), "Its version, if that is not the component's"),
        ("suite", text(), "Its suite, if that is none of the stack's"),
        ("folder", text(), "The component's folder in it"),
        ("logic", text(), "rocBLAS's folder of logic files"),
        ("fallback-logic", text(), "The folder in that for any GPU"),
    ]);
    let defect = table([
        ("processor!", text(), "The GPU"),
        ("solutions!", list(number()), "Their indexes"),
        ("fingerprint", text(), "The SHA-256 of their kernels' names"),
        ("reason!", text(), "What is wrong with them"),
        ("harmless", flag(), "They give right results, and so are run and shipped"),
    ]);
    let extra = table([
        ("capabilities!", texts(), "Capabilities of the component"),
        strength(),
        ("source!", text(), "Where that is from, in words"),
    ]);
    let supply = table([
        ("version!", text(), "One of the component's versions"),
        ("package", text(), "The binary package that must have that version"),
        ("source", source, "Where its source is"),
        ("also-provides", list(extra), "What the package has beyond upstream's release"),
        ("device-code", texts(), "The processors that the package is built for"),
        ("loader", text(), "The release whose way of loading kernels this rocBLAS has"),
        ("loads", list(one_of(FORMATS)), "The layouts that it loads, the default first"),
        ("library-folder", text(), "Where the package has its kernels, below its libdir"),
        ("aliases", named(texts()), "For a processor, the GPUs that rocBLAS takes for it"),
        ("defects", list(defect), "Solutions of the distro's library that fail verification"),
        (
            "fully-simulated",
            named(text()),
            "For a processor, the digest of files that have all run",
        ),
    ]);
    let layer = table([
        ("packages!", texts(), "Each a name, or NAME/SUITE"),
        ("extends", text(), "The layer below it"),
        ("links", named(text()), "The links that maintainer scripts would make"),
    ]);
    file(
        "manifests/stacks/NAME.toml",
        FORMAT,
        [
            ("description!", text(), "What it is"),
            ("priority!", number(), "The lowest that supplies a component is its default"),
            ("suites!", texts(), "The Debian suites that `update` reads"),
            ("check-valid-until", flag(), "`false` accepts expired indexes"),
            ("check-valid-until-reason", text(), "Why it does"),
            ("llvm-prefix!", text(), "Where LLVM is in the sysroot"),
            ("components!", named(supply), "What it supplies"),
            ("layers!", named(layer), "The packages of its sysroots"),
        ],
    )
}

pub(super) fn lock() -> Value {
    let pin = || {
        [
            ("path!", text(), "Relative to any Debian mirror"),
            ("size!", number(), "In bytes"),
            ("sha256!", text(), "Its digest"),
        ]
    };
    let version = || ("version!", text(), "Its Debian version");
    let dates = || ("dates", named(text()), "The `Date` of each suite's index, in UTC");
    let source = table([
        ("package!", text(), "The source package"),
        version(),
        dates(),
        ("files!", list(table(pin())), "Its tarballs"),
    ]);
    let package =
        table([("name!", text(), "The binary package"), version()].into_iter().chain(pin()));
    let layer = table([
        ("suites!", texts(), "The stack's, when it was locked"),
        dates(),
        ("extends", text(), "The layer below it, likewise"),
        ("requested!", texts(), "Its `packages`, likewise"),
        ("packages!", list(package), "Those and what they depend on"),
    ]);
    file(
        "manifests/locks/NAME.toml",
        crate::lock::FORMAT,
        [
            ("sources", named(source), "By component"),
            ("hosts", named(named(layer)), "By architecture, and then by layer"),
        ],
    )
}
