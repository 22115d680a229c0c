//! The part of the data that one build reads, for a package to carry.

use std::collections::BTreeSet;

use rocsmith_catalog::{Files, Lock, Origin, Overlay, Recipe};
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Digest, Tree, redact};

use crate::compiler::SANDBOX;
use crate::data::is_stray;
use crate::recipe::Node;
use crate::stack::HIP;
use crate::{Data, Kernels, LibraryOptions, Stack, TOOLCHAIN};

impl Stack<'_> {
    /// The data from which `recipe`, or the GEMM library, builds to the same bytes.
    ///
    /// It has no path of this machine and no credentials, and none of the recipes, patches and
    /// layers that the build does without.
    pub fn snapshot(&self, recipe: Option<&Recipe>, library: &LibraryOptions) -> Result<Data> {
        let nodes = self.nodes(recipe)?;
        let is_built = |name: &str| nodes.iter().any(|it| it.recipe.is_some() && it.name() == name);
        let is_in_set =
            |name: &str| nodes.iter().any(|it| it.stack.resolution.versions.contains_key(name));
        let is_read = |path: &str| match path.split_once('/').unwrap_or_default() {
            _ if path.split('/').any(is_stray) => false,
            ("manifests", rest) => !rest.starts_with("locks/"),
            ("kernels", _) => nodes.iter().any(|it| it.recipe.is_none()),
            ("patches", rest) => rest.split('/').next().is_some_and(is_in_set),
            ("recipes", rest) => match rest.split_once('/') {
                Some((folder, _)) => is_built(folder) || folder == "_smoke" && recipe.is_some(),
                None => rest.strip_suffix(".toml").is_some_and(is_built),
            },
            _ => false,
        };
        let pick = |files: &Files| -> Files {
            let read = files.iter().filter(|(path, _)| is_read(path));
            read.map(|(path, bytes)| (path.clone(), without_credentials(path, bytes))).collect()
        };
        let mut data = Data::new(pick(&self.data.files));
        for Overlay { files, .. } in &self.data.overlays {
            // `data.files` has the overlays' recipes already.
            let mut files = pick(files);
            files.retain(|path, _| !path.starts_with(Data::RECIPES));
            let name = format!("overlay-{}", data.overlays.len() + 1);
            data.overlays.extend((!files.is_empty()).then(|| Overlay::new(name, files)));
        }
        let layers = self.layers_used(&nodes, library)?;
        for Node { stack, .. } in &nodes {
            let lenders = stack.lenders.values().map(|(manifest, lock)| (*manifest, lock));
            for (manifest, lock) in lenders.chain([(stack.manifest, &stack.lock)]) {
                let chains =
                    Vec::from_iter(layers.iter().flat_map(|it| manifest.layer_chain(it)).flatten());
                let lock = lock.narrowed(self.host, |name| chains.iter().any(|it| it.name == name));
                data.files.insert(Lock::path(manifest), lock.to_string().into_bytes());
            }
        }
        data.detached = true;
        Ok(data)
    }

    /// A digest that changes with any data that can change how that build ends.
    pub fn fingerprint(&self, recipe: Option<&Recipe>, library: &LibraryOptions) -> Result<Digest> {
        let (data, mut named) = (self.snapshot(recipe, library)?, BTreeSet::new());
        for Node { stack, recipe, .. } in self.nodes(recipe)? {
            let (set, lenders) = (&stack.resolution, stack.lenders.values().map(|it| it.0));
            named.extend(set.versions.keys().map(|it| format!("manifests/components/{it}.toml")));
            named.extend(
                lenders
                    .chain([stack.manifest])
                    .map(|it| format!("manifests/stacks/{}.toml", it.name)),
            );
            let patches = recipe.iter().flat_map(|it| stack.patches_for(it));
            named.extend(
                patches
                    .chain(set.patches.iter().map(|it| it.id.clone()))
                    .map(|id| format!("patches/{id}.patch")),
            );
        }
        let only_if_named =
            ["manifests/components/", "manifests/stacks/", "manifests/probes/", "patches/"];
        let matters = |path: &str| {
            named.contains(path) || !only_if_named.iter().any(|it| path.starts_with(it))
        };
        let built = data
            .files
            .iter()
            .chain(data.overlays.iter().flat_map(|it| &it.files))
            .filter(|it| matters(it.0));
        // These only verify, so no package carries them.
        let verifier = if recipe.is_some() { "runtime/" } else { "client/" };
        let all = built.chain(self.data.files.iter().filter(|it| it.0.starts_with(verifier)));
        Ok(Digest::of(
            String::from_iter(all.map(|(path, bytes)| format!("{path}\0{}\0", Digest::of(bytes))))
                .as_bytes(),
        ))
    }

    fn layers_used(
        &self,
        nodes: &[Node<'_>],
        library: &LibraryOptions,
    ) -> Result<BTreeSet<String>> {
        let mut layers = BTreeSet::from([TOOLCHAIN, SANDBOX, HIP]);
        for Node { stack, recipe, .. } in nodes {
            let package = match recipe.as_ref().map(|recipe| &recipe.origin) {
                Some(Origin::Package(name)) => Some(name.as_str()),
                None if library.kernels == Kernels::Distro => Some(stack.rocblas_package_name()?),
                _ => None,
            };
            layers.extend(package.map(|name| stack.find_package(name)).transpose()?.map(|it| it.0));
            layers.extend(recipe.as_ref().map(|recipe| recipe.layer.as_str()));
        }
        Ok(layers.into_iter().map(str::to_owned).collect())
    }

    /// The user's logic files and custom kernels, as a folder that `--logic` reads alike.
    pub fn logic_snapshot(&self, library: &LibraryOptions) -> Result<Tree> {
        let (Some(path), mut tree) = (&library.logic, Tree::new()) else { return Ok(Tree::new()) };
        for file in self.users_logic(library)? {
            let place = if path.is_dir() { path.join(&file.name) } else { path.clone() };
            tree.merge("", &self.store_files(&[(file.name.clone(), place)].into())?)?;
            let folder = file.name.rsplit_once('/').unwrap_or_default().0;
            file.custom_sources
                .values()
                .try_for_each(|source| tree.merge(folder, &source.files))?;
        }
        Ok(tree)
    }
}

/// Only the lines that say where something is fetched from change, as no output depends on those.
fn without_credentials(path: &str, bytes: &[u8]) -> Vec<u8> {
    let is_recipe = path.starts_with(Data::RECIPES) && path.matches('/').count() == 1;
    let clean = |line: &[u8]| {
        let text = String::from_utf8_lossy(line);
        let key = text.split(['=', ':']).next().unwrap_or_default().trim_end().to_ascii_lowercase();
        let is_address = match is_recipe {
            true => ["git", "tarball", "source"]
                .iter()
                .any(|it| key.trim_end_matches('"').ends_with(it)),
            false => path.starts_with("patches/") && key == "repository",
        };
        if is_address { redact(&text).into_bytes() } else { line.to_vec() }
    };
    bytes.split_inclusive(|byte| *byte == b'\n').flat_map(clean).collect()
}
