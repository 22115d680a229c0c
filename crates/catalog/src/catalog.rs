//! All of the manifests and patches, checked against each other.

use std::collections::BTreeMap;

use rocsmith_diagnostic::{Error, Result};

use crate::component::{Component, Vocabulary};
use crate::patch::{self, Patch, PatchFile};
use crate::read::{Document, Problems, words};
use crate::resolve::ROCM;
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
    patches: Vec<Patch>,
    stacks: Vec<Stack>,
}

impl Catalog {
    /// Reads `manifests/` and `patches/`, and reports all of their problems at once.
    ///
    /// Locks are left to [`Lock::load`](crate::Lock::load), so that a bad one stops only what
    /// needs it. Hidden files, and those that are neither `.toml` nor `.patch`, are ignored.
    pub fn load(files: &Files) -> Result<Self> {
        let problems = Problems::default();
        let (mut component_files, mut stack_files, mut patch_files) = (vec![], vec![], vec![]);
        for (path, bytes) in files.iter().filter(|(path, _)| !path.contains("/.")) {
            let stem = |folder, extension| path.strip_prefix(folder)?.strip_suffix(extension);
            let document = |name| {
                words::name(name).map_err(|message| problems.add(path, 1, message)).ok();
                (name, Document::parse(path, bytes, &problems))
            };
            if let Some(name) = stem("manifests/components/", ".toml") {
                if name == ROCM {
                    problems.add(path, 1, "the name `rocm` stands for every ROCm component");
                }
                component_files.push(document(name));
            } else if let Some(name) = stem("manifests/stacks/", ".toml") {
                stack_files.push(document(name));
            } else if let Some(id) = stem("patches/", ".patch") {
                match id.contains('/') {
                    true => patch_files.push(PatchFile { path, id, bytes }),
                    false => problems.add(path, 1, "a patch belongs in `patches/COMPONENT/`"),
                }
            } else if stem("manifests/", ".toml")
                .is_some_and(|rest| path != TARGETS && !rest.starts_with("locks/"))
            {
                problems.add(
                    path,
                    1,
                    "a manifest is `targets.toml`, or is in `components/` or `stacks/`",
                );
            }
        }

        if !files.contains_key(TARGETS) {
            problems.add(TARGETS, 1, "the file is missing");
        }
        let targets =
            files.get(TARGETS).and_then(|bytes| Document::parse(TARGETS, bytes, &problems));
        let targets = targets.as_ref().map(Targets::read);
        let vocabulary = &Vocabulary::new(targets.as_ref(), &component_files);
        let components = &parsed(&component_files)
            .map(|(name, document)| (name.to_owned(), Component::read(name, document, vocabulary)))
            .collect();
        let context =
            patch::Context { files: &patch_files, components, vocabulary, problems: &problems };
        let patches = context.read_all();
        let mut stacks: Vec<_> = parsed(&stack_files)
            .map(|(name, document)| Stack::read(name, document, components, vocabulary))
            .collect();
        stacks.sort_by_key(|stack| stack.priority);

        problems.finish("the manifests")?;
        let targets = targets.expect("a missing or broken file is a problem");
        Ok(Self { targets, components: components.clone(), patches, stacks })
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

fn parsed<'a>(
    files: &'a [(&'a str, Option<Document<'a>>)],
) -> impl Iterator<Item = (&'a str, &'a Document<'a>)> {
    files.iter().filter_map(|(name, document)| Some((*name, document.as_ref()?)))
}
