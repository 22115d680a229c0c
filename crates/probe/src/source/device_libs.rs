//! What the device libraries' source provides and needs.

use std::collections::BTreeSet;
use std::path::Path;

use rocsmith_catalog::Catalog;
use rocsmith_diagnostic::Result;

use super::facts::Facts;
use super::tree;

/// Choices rather than features: every compiler has them.
const WAVE_SIZES: [&str; 2] = ["wavefrontsize32", "wavefrontsize64"];

pub(super) fn read(catalog: &Catalog, folder: &Path) -> Result<Facts> {
    let mut files = tree::files(folder)?;
    files.retain(|path| !path.starts_with(folder.join("test")));
    let opencl = tree::code(&files, &[".cl", ".h"], "//")?;
    let cmake = tree::code(&files, &["CMakeLists.txt", ".cmake"], "#")?;
    if opencl.is_empty() || cmake.is_empty() {
        return Err(tree::incomplete(folder, "it must have OpenCL sources and CMake files"));
    }
    let mut facts = Facts { least_cmake: tree::least_cmake(&cmake), ..Facts::default() };

    let numbered = |start| {
        files
            .iter()
            .filter_map(move |path| tree::name(path).strip_prefix(start)?.strip_suffix(".cl"))
    };
    let targets =
        BTreeSet::from_iter(numbered("isa_version_").map(|number| format!("gfx{number}")));
    for processor in catalog.targets().processors() {
        let list =
            if targets.contains(&processor.name) { &mut facts.provides } else { &mut facts.lacks };
        list.insert(processor.name.clone());
    }
    // Of the generations before, few processors have ever had a rocBLAS.
    let is_new = |name: &&String| name.starts_with("gfx9") || name.starts_with("gfx1");
    let new = targets.difference(&facts.provides).filter(is_new);
    facts
        .notes
        .extend(new.map(|name| format!("it has {name}, which manifests/targets.toml lacks")));
    let versions =
        numbered("abi_version_").filter_map(|number| number.strip_suffix("00")?.parse::<u8>().ok());
    let versions = BTreeSet::from_iter(versions.filter(|version| (2..=15).contains(version)));
    // Releases that have none of these files serve version 4 without being told.
    if !versions.is_empty() {
        for version in (4..=6).chain(versions.clone()) {
            let list =
                if versions.contains(&version) { &mut facts.provides } else { &mut facts.lacks };
            list.insert(format!("code-object-v{version}"));
        }
    }

    // Each piece starts with the features of a function, and goes on to the next that has any.
    let pieces =
        Vec::from_iter(opencl.split("target(\"").skip(1).filter_map(|piece| piece.split_once('"')));
    let features = pieces.iter().flat_map(|(list, _)| list.split(',').map(str::trim));
    let is_name = |word: &&str| {
        !word.is_empty()
            && word
                .bytes()
                .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
    };
    let features =
        BTreeSet::from_iter(features.filter(is_name).filter(|word| !WAVE_SIZES.contains(word)));
    let asks_for = |feature| features.contains(feature) || cmake.contains(feature);
    let fdot2 = pieces.iter().find(|(_, code)| code.contains("__builtin_amdgcn_fdot2("));
    let policy =
        Vec::from_iter(tree::words(&cmake)).windows(2).any(|pair| pair == ["CMP0053", "OLD"]);
    let searched = [
        ("llvm", "fdot2-on-dot7", fdot2.is_some_and(|(list, _)| list.contains("dot7-insts"))),
        ("llvm", "denormal-fp-math-dynamic", cmake.contains("-fdenormal-fp-math=dynamic")),
        ("llvm", "math-builtins", opencl.contains("__builtin_isfpclass")),
        ("llvm", "unify-metadata-pass", cmake.contains("amdgpu-unify-metadata")),
        (
            "llvm",
            "ungated-media-builtins",
            opencl.contains("__builtin_amdgcn_cubeid") && !asks_for("cube-insts"),
        ),
        ("cmake", "cmp0053-old", policy),
    ];
    let known = catalog.outline("llvm")?.capabilities;
    let unused =
        known.iter().filter(|name| name.ends_with("-insts") && !features.contains(name.as_str()));
    let all = features.iter().map(|name| ("llvm", *name, true)).chain(searched);
    for (from, name, is_needed) in all.chain(unused.map(|name| ("llvm", name.as_str(), false))) {
        let list = if is_needed { &mut facts.needs } else { &mut facts.does_without };
        list.insert((from.to_owned(), name.to_owned()));
    }
    Ok(facts)
}
