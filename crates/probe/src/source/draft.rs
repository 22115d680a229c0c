//! Writes what a tree says of itself as an overlay's manifests.

use std::collections::BTreeSet;

use rocsmith_catalog::{Catalog, Files, toml_list};
use rocsmith_diagnostic::Result;

use super::SourceTree;
use super::facts::{Facts, Need};

const HEAD: &str = "# Drafted by `rocsmith probe --source`, which reads the source and builds nothing.\nformat = 1\n";

pub(super) fn files(catalog: &Catalog, tree: &SourceTree) -> Result<Files> {
    let SourceTree { component, version, facts, .. } = tree;
    let Facts { provides, lacks, needs, does_without, least_cmake, tensile, .. } = facts;
    let is_listed = catalog.outline(component)?.versions.contains(version);
    let mut text = HEAD.to_owned();
    if !is_listed {
        text += &format!("versions = [\"{version}\"]\n");
    }
    text += &format!("\n[sources]\ntree = \"The source of {component} {version}\"\n");
    let mut add = |table: &str, range: &str, keys: String, strength: &str| {
        text += &format!(
            "\n[[{table}]]\n{range} = \"={version}\"\n{keys}strength = \"{strength}\"\nsource = \"tree\"\n"
        );
    };
    for (range, names) in [("versions", provides), ("absent", lacks)] {
        if !names.is_empty() {
            add("provides", range, toml_list("capabilities", names), "measured");
        }
    }
    // An open range in the manifest below can give a new release a need that it no longer has.
    let inherited = catalog.needs(component, version);
    let mut lifted = does_without.clone();
    lifted.retain(|(from, name)| inherited.contains(&(from.as_str(), name.as_str())));
    for (table, all) in [("requires", needs), ("no-longer-requires", &lifted)] {
        for from in BTreeSet::from_iter(all.iter().map(|(from, _)| from)) {
            let names = toml_list("capabilities", of(all, from));
            add(table, "versions", format!("from = \"{from}\"\n{names}"), "inferred");
        }
    }
    let pair = |from, works: String, fails: String| {
        format!("from = \"{from}\"\nworks-with = \"{works}\"\nfails-with = \"{fails}\"\n")
    };
    let cmake =
        least_cmake.as_ref().map(|least| pair("cmake", format!(">={least}"), format!("<{least}")));
    let tensile = tensile
        .as_ref()
        .map(|exact| pair("tensile", format!("={exact}"), format!("<{exact} || >{exact}")));
    for keys in cmake.into_iter().chain(tensile) {
        add("requires", "versions", keys, "documented");
    }
    if !is_listed && *component == "device-libs" {
        text += &format!(
            "\n# Which LLVM it works with is unknown until this says so.\n# [[requires]]\n\
             # versions = \"={version}\"\n# from = \"llvm\"\n# works-with = \"=N\"\n\
             # strength = \"unverified\"\n# source = \"tree\"\n"
        );
    }

    let file =
        |name: &str, text: String| (format!("manifests/components/{name}.toml"), text.into());
    let known = catalog.outline("llvm")?.capabilities;
    let new = of(needs, "llvm").filter(|name| !known.contains(*name));
    let new =
        String::from_iter(new.map(|name| format!("{name} = \"the compiler feature `{name}`\"\n")));
    let features =
        (!new.is_empty()).then(|| file("llvm", format!("{HEAD}\n[capabilities]\n{new}")));
    Ok(features.into_iter().chain([file(component, text)]).collect())
}

fn of<'a>(all: &'a BTreeSet<Need>, component: &'a str) -> impl Iterator<Item = &'a String> {
    all.iter().filter(move |(from, _)| from == component).map(|(_, name)| name)
}
