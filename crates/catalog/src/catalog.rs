//! All of the manifests and patches, checked against each other.

use std::collections::BTreeMap;

use rocsmith_diagnostic::{Error, Result};
use semver::Version;

use crate::component::{Component, Vocabulary};
use crate::lock::Lock;
use crate::overlay::{self, Layer, Overlay};
use crate::patch::{self, Patch, PatchFile};
use crate::probe::Probes;
use crate::read::{Document, Problems, words};
use crate::recipe::Unlisted;
use crate::resolve::{ROCM, Verdict};
use crate::stack::Stack;
use crate::suggest;
use crate::target::Targets;

/// The data folders: each file's bytes under its path, such as `manifests/targets.toml`.
pub type Files = BTreeMap<String, Vec<u8>>;

const TARGETS: &str = "manifests/targets.toml";

/// Targets, components, patches and stacks.
#[derive(Debug, Clone)]
pub struct Catalog {
    targets: Targets,
    pub(crate) components: BTreeMap<String, Component>,
    pub(crate) patches: Vec<Patch>,
    pub(crate) stacks: Vec<Stack>,
    pub(crate) probes: Probes,
}

impl Catalog {
    /// Reads `manifests/` and `patches/`, and reports all of their problems at once.
    ///
    /// Locks are left to [`Lock::load`](crate::Lock::load), so that a bad one stops only what
    /// needs it. Hidden files, and those that are neither `.toml` nor `.patch`, are ignored.
    pub fn load(files: &Files) -> Result<Self> {
        Self::load_with(files, &[])
    }

    /// The same, with each of `overlays` laid over what comes before it. `targets.toml` and a
    /// component's file add to the one below; a stack or a patch takes its place.
    pub fn load_with(files: &Files, overlays: &[Overlay]) -> Result<Self> {
        let (problems, layers) = (Problems::default(), overlay::layers(files, overlays));
        let unlisted = Unlisted::all(&layers, &problems);
        let (mut component_files, mut stack_files, mut patch_files) = (vec![], vec![], vec![]);
        for Unlisted { name, path, manifest, .. } in &unlisted {
            let document = Document::parse(path, manifest.as_bytes(), &problems);
            component_files.push((*name, document.map(|it| vec![it])));
        }
        for (file, versions) in &layers {
            let Some(top @ Layer { path, bytes, .. }) = versions.last() else { continue };
            let stem = |folder, extension| file.strip_prefix(folder)?.strip_suffix(extension);
            let check = |name| words::name(name).map_err(|why| problems.add(path, 1, why)).ok();
            if let Some(name) = stem("manifests/components/", ".toml") {
                check(name);
                if name == ROCM {
                    problems.add(path, 1, "the name `rocm` stands for every ROCm component");
                }
                component_files.push((name, documents(versions, &problems)));
            } else if let Some(name) = stem("recipes/", ".toml") {
                // A recipe that could not be read still names a component for other files to use.
                let is_known = component_files.iter().any(|(known, _)| *known == name);
                if problems.has_any_in(path) && !is_known {
                    component_files.push((name, None));
                }
            } else if let Some(name) = stem("manifests/stacks/", ".toml") {
                check(name);
                stack_files
                    .extend(Document::parse(path, bytes, &problems).map(|it| (name, top, it)));
            } else if let Some(id) = stem("patches/", ".patch") {
                match id.contains('/') {
                    true => patch_files.push(PatchFile { path, id, bytes }),
                    false => problems.add(path, 1, "a patch belongs in `patches/COMPONENT/`"),
                }
            } else if stem("manifests/", ".toml")
                .is_some_and(|rest| *file != TARGETS && !rest.starts_with("locks/"))
                && !Probes::FILES.contains(file)
            {
                problems.add(
                    path,
                    1,
                    "a manifest is `targets.toml`, or is in `components/` or `stacks/`",
                );
            }
        }

        if !layers.contains_key(TARGETS) {
            problems.add(TARGETS, 1, "the file is missing");
        }
        let targets = layers.get(TARGETS).and_then(|versions| documents(versions, &problems));
        let targets = targets.as_deref().map(Targets::read);
        let vocabulary = &Vocabulary::new(targets.as_ref(), &component_files);
        let components = &read_components(&component_files, vocabulary);
        let context =
            patch::Context { files: &patch_files, components, vocabulary, problems: &problems };
        let patches = context.read_all();
        let stacks = stack_files.iter().map(|(name, file, document)| {
            let mut stack = Stack::read(name, document, components, vocabulary);
            let lock = layers.get(&*Lock::path(&stack)).and_then(|versions| versions.last());
            stack.overlay = lock.and_then(|lock| lock.folder).or(file.folder).map(Into::into);
            Unlisted::join(&unlisted, &mut stack);
            stack
        });
        let mut stacks: Vec<_> = stacks.collect();
        stacks.sort_by_key(|stack| stack.priority);
        let probes = Probes::read(&layers, targets.as_ref(), &problems);

        problems.finish("the manifests")?;
        let targets = targets.expect("a missing or broken file is a problem");
        Ok(Self { targets, components: components.clone(), patches, stacks, probes })
    }

    /// The GPUs.
    pub fn targets(&self) -> &Targets {
        &self.targets
    }

    /// The stacks, the most preferred first.
    pub fn stacks(&self) -> &[Stack] {
        &self.stacks
    }

    /// The stack that `--stack` names, or else the most preferred one.
    pub fn stack(&self, name: Option<&str>) -> Result<&Stack> {
        let found = self.stacks.iter().find(|stack| name.is_none_or(|name| stack.name == name));
        found.ok_or_else(|| match name {
            Some(name) => Error::bad_input(suggest::unknown(
                "stack",
                name,
                self.stacks.iter().map(|s| &*s.name),
            )),
            None => Error::bad_input("there is no stack in manifests/stacks/"),
        })
    }

    /// Whether an unpatched `version` of `component` has `capability`.
    pub fn provides(&self, component: &str, version: &Version, capability: &str) -> Verdict {
        match self.has(component, version, capability) {
            Some(true) => Verdict::Yes,
            Some(false) => Verdict::No,
            None => Verdict::Unknown,
        }
    }

    /// The SPDX expression for the licence of `component`, if its manifest has one.
    pub fn license(&self, component: &str) -> Option<&str> {
        self.components.get(component)?.license.as_deref()
    }

    /// Every patch, each after its prerequisites.
    pub fn patches(&self) -> &[Patch] {
        &self.patches
    }

    /// The patch `COMPONENT/NAME`.
    pub fn patch(&self, id: &str) -> Result<&Patch> {
        self.patches.iter().find(|patch| patch.id == id).ok_or_else(|| {
            Error::bad_input(suggest::unknown("patch", id, self.patches.iter().map(|p| &*p.id)))
        })
    }
}

/// `None` if any of them cannot be parsed.
fn documents<'a>(versions: &'a [Layer<'a>], problems: &'a Problems) -> Option<Vec<Document<'a>>> {
    let parsed: Vec<_> =
        versions.iter().map(|it| Document::parse(&it.path, it.bytes, problems)).collect();
    parsed.into_iter().collect()
}

fn read_components(
    files: &[(&str, Option<Vec<Document<'_>>>)],
    vocabulary: &Vocabulary<'_>,
) -> BTreeMap<String, Component> {
    let read = files.iter().filter_map(|(name, documents)| {
        Some(((*name).to_owned(), Component::read(name, documents.as_ref()?, vocabulary)))
    });
    let mut components: BTreeMap<_, _> = read.collect();
    // A fork's capabilities go by its original's words.
    let forks = components.iter().filter_map(|(name, fork)| {
        Some((name.clone(), components.get(fork.replaces.as_ref()?)?.capabilities.clone()))
    });
    for (name, mut inherited) in forks.collect::<Vec<_>>() {
        components.entry(name).and_modify(|fork| {
            inherited.append(&mut fork.capabilities);
            fork.capabilities = inherited;
        });
    }
    components
}
