//! What rocBLAS's source provides and needs.

use std::collections::BTreeSet;
use std::path::Path;

use rocsmith_catalog::Catalog;
use rocsmith_diagnostic::Result;

use super::facts::Facts;
use super::tree;

const LOGIC: &str = "library/src/blas3/Tensile/Logic/asm_full";
/// A logic file names its processor in its third item.
const HEAD_BYTES: u64 = 512;

pub(super) fn read(catalog: &Catalog, folder: &Path) -> Result<Facts> {
    let files = [vec![folder.join("CMakeLists.txt")], tree::files(&folder.join("cmake"))?].concat();
    let cmake = tree::code(&files, &["CMakeLists.txt", ".cmake"], "#")?;
    let mut facts = Facts {
        least_cmake: tree::least_cmake(&cmake),
        tensile: tree::version_after(&cmake, ["set", "TENSILE_VERSION"]),
        ..Facts::default()
    };
    let processors =
        |text| tree::words(text).filter(|word| word.starts_with("gfx") && word.len() > 5);

    // There is a list for each release of the platform, the newest last, and a shorter one for
    // the address sanitizer.
    let mut lists =
        cmake.lines().map(|line| BTreeSet::from_iter(processors(line).map(str::to_owned)));
    let newest = lists.rfind(|list| list.iter().any(|name| name.starts_with("gfx10")));
    let mut targets =
        newest.ok_or_else(|| tree::incomplete(folder, "its CMake files list no GPU targets"))?;
    for name in targets.iter().filter(|name| catalog.targets().processor(name).is_some()) {
        let needs = ["llvm", "device-libs"].map(|from| (from.to_owned(), name.clone()));
        facts.needs_for_targets.extend(needs);
    }

    let logic = folder.join(LOGIC);
    let mut folders = BTreeSet::new();
    for file in tree::files(&logic)?.iter().filter(|file| tree::name(file).ends_with(".yaml")) {
        let below =
            file.parent().and_then(|parent| parent.strip_prefix(&logic).ok()).unwrap_or(file);
        let top = below.iter().next().unwrap_or_default().to_string_lossy().into_owned();
        let head = tree::head(file, HEAD_BYTES)?;
        let Some(name) = tree::words(&head).find(|word| word.starts_with("gfx")) else { continue };
        let named = catalog.targets().processors().flat_map(|processor| &processor.tuning.logic);
        if folders.insert(top.clone())
            && !named.into_iter().any(|path| path.split('/').next() == Some(&top))
        {
            let top = top.escape_debug();
            facts.notes.push(format!(
                "manifests/targets.toml gives no GPU the logic folder {top}, for {name}"
            ));
        }
        targets.insert(name.to_owned());
    }

    for name in targets {
        match catalog.targets().processor(&name) {
            Some(_) => {
                facts.provides.insert(name);
            }
            None => facts.notes.push(format!("it has {name}, which manifests/targets.toml lacks")),
        }
    }
    for (name, has) in [
        ("logic-files", !folders.is_empty()),
        ("lazy-loading", cmake.contains("LAZY_LIBRARY_LOADING")),
    ] {
        (if has { &mut facts.provides } else { &mut facts.lacks }).insert(name.to_owned());
    }
    if let Some(version) = &facts.tensile
        && !catalog.outline("tensile")?.versions.contains(version)
    {
        facts.notes.push(format!("it needs Tensile {version}, which the manifests lack"));
    }
    Ok(facts)
}
