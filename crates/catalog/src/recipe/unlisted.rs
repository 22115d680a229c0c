//! Components that only a recipe speaks of. They get a manifest, and a place in the stacks.

use std::collections::BTreeMap;

use semver::Version;

use super::FORMAT;
use crate::overlay::Layer;
use crate::read::{Document, Problems, words};
use crate::stack::{Stack, Supply};
use crate::version::parse_exact;

/// What the resolver must know of a recipe that has a `version` and no manifest.
pub(crate) struct Unlisted<'a> {
    pub name: &'a str,
    /// Of the recipe.
    pub path: &'a str,
    /// The text of the manifest that stands in.
    pub manifest: String,
    version: Version,
    layer: String,
    /// What a stack must supply for it.
    uses: Vec<String>,
}

impl<'a> Unlisted<'a> {
    /// All that `files` has. What else is wrong with a recipe is said when it is built.
    pub(crate) fn all(
        files: &'a BTreeMap<&'a str, Vec<Layer<'a>>>,
        problems: &Problems,
    ) -> Vec<Self> {
        let has_manifest =
            |name: &str| files.contains_key(&*format!("manifests/components/{name}.toml"));
        let is_known =
            |name: &str| has_manifest(name) || files.contains_key(&*format!("recipes/{name}.toml"));
        let recipes = files.iter().filter_map(|(file, versions)| {
            let name = file.strip_prefix("recipes/")?.strip_suffix(".toml")?;
            let top = versions.last().filter(|_| !name.contains('/') && !has_manifest(name))?;
            let document = Document::parse_up_to(FORMAT, &top.path, top.bytes, problems)?;
            // In format 1 such a recipe is idle until its component is described.
            document.peek("format").number_in(0..=FORMAT).filter(|format| *format > 1)?;
            words::name(name).map_err(|why| problems.add(&top.path, 1, why)).ok()?;
            Self::read(name, &top.path, &document, is_known)
        });
        recipes.collect()
    }

    fn read(
        name: &'a str,
        path: &'a str,
        document: &Document<'_>,
        is_known: impl Fn(&str) -> bool,
    ) -> Option<Self> {
        let version = document.peek("version");
        if !version.exists() {
            version.error(format!("`version` is missing, and no manifest describes {name}"));
        }
        let version = version.parse(parse_exact)?;
        let (own, compilers): (&[&str], &[&str]) =
            match document.peek("build").child("toolchain").str() {
                Some("gcc") => (&["gcc"], &[]),
                _ => (&["llvm", "device-libs", "hip"], &["llvm", "device-libs"]),
            };
        let depends = document.peek("depends").items().filter_map(|it| it.str());
        let uses = own.iter().copied().chain(depends.filter(|it| *it != name && is_known(it)));
        let uses = Vec::from_iter(uses.map(str::to_owned));
        let mut manifest = format!(
            "format = 1\ndescription = \"What recipes/{name}.toml builds\"\n\
             versions = [\"{version}\"]\nuses = {uses:?}\n\
             sources.recipe = \"recipes/{name}.toml compiles it for each target\"\n"
        );
        for compiler in compilers {
            manifest += &format!(
                "[[requires]]\nfrom = \"{compiler}\"\ncapabilities = [\"$target\"]\n\
                 strength = \"inferred\"\nsource = \"recipe\"\n"
            );
        }
        let layer = document.peek("layer").str().unwrap_or("math").to_owned();
        Some(Self { name, path, manifest, version, layer, uses })
    }

    /// Has `stack` supply each of `all` whose layer and dependencies it has.
    pub(crate) fn join(all: &[Self], stack: &mut Stack) {
        let has_layer = |it: &&Self| stack.layers.iter().any(|layer| layer.name == it.layer);
        let mut able = Vec::from_iter(all.iter().filter(has_layer));
        loop {
            let names = Vec::from_iter(able.iter().map(|it| it.name));
            let has =
                |name: &String| stack.components.contains_key(name) || names.contains(&&**name);
            able.retain(|it| it.uses.iter().all(has));
            if able.len() == names.len() {
                break;
            }
        }
        for it in able {
            stack.components.entry(it.name.to_owned()).or_insert(Supply::of(it.version.clone()));
        }
    }
}
