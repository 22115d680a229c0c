//! All of the manifests and patches, checked against each other.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_diagnostic::{Error, Result};
use semver::Version;

use crate::component::file::ComponentFile;
use crate::component::vocabulary::Vocabulary;
use crate::component::{Component, ROCM};
use crate::device::{Device, Devices};
use crate::files::{DataFile, DataFiles, Files, Overlay};
use crate::lock::Lock;
use crate::lock::new_version::NewVersion;
use crate::patch::{self, Patch};
use crate::probe::{ProbedCompiler, Probes};
use crate::read::{self, FORMAT, FileError, FileKind, RECIPE_FORMAT, TomlFile};
use crate::shipped::{DISTROS, ShippedSet};
use crate::stack::Stack;
use crate::suite::UpstreamSuite;
use crate::target::Targets;
use crate::unlisted::{self, Unlisted};
use crate::version::Prefix;
use crate::{suggest, words};

const TARGETS: &str = "manifests/targets.toml";
const DEVICES: &str = "manifests/devices.toml";

/// Targets, devices, components, patches and stacks.
#[derive(Debug, Clone)]
pub struct Catalog {
    targets: Targets,
    devices: Devices,
    pub(crate) components: BTreeMap<String, Component>,
    pub(crate) patches: Vec<Patch>,
    pub(crate) stacks: Vec<Stack>,
    pub(crate) probes: Probes,
    pub(crate) suites: Vec<UpstreamSuite>,
    shipped_sets: Vec<ShippedSet>,
}

impl Catalog {
    /// Reads `manifests/` and `patches/`. An error names the first problem, with its file and line.
    ///
    /// Locks are left to [`Lock::load`], so that a bad one stops only what needs it. Hidden files,
    /// and those that are neither `.toml`, `.patch` nor `.diff`, are ignored.
    pub fn load(files: &Files) -> Result<Self> {
        Self::load_with(files, &[])
    }

    /// The same, with each of `overlays` laid over what comes before it. `targets.toml`,
    /// `devices.toml`, a component's file and a stack with no `suites` add to the one below; any
    /// other stack, or a patch, takes its place.
    pub fn load_with(files: &Files, overlays: &[Overlay]) -> Result<Self> {
        let files = DataFiles::new(files, overlays);
        // A file for a newer rocsmith can be the cause of a problem in any other file.
        Self::read(&files)
            .map_err(|error| newer_format(&files).unwrap_or(error).while_loading("the manifests"))
    }

    fn read(files: &DataFiles<'_>) -> Result<Self, FileError> {
        check_file_names(files)?;
        let target_files = parse_all(files.all(TARGETS))?;
        if target_files.is_empty() {
            return Err(FileError::new(TARGETS, 1, "the file is missing"));
        }
        let targets = Targets::read(&target_files)?;
        let devices = Devices::read(&parse_all(files.all(DEVICES))?, &target_files, &targets)?;

        let mut component_files = BTreeMap::<_, Vec<TomlFile<ComponentFile>>>::new();
        for (name, _) in files.matching("manifests/components/", ".toml") {
            component_files.insert(name, parse_all(files.all(&Component::path(name)))?);
        }
        let unlisted = Unlisted::read_all(files)?;
        let mut vocabulary = Vocabulary::new(&targets);
        for recipe in &unlisted {
            vocabulary.declare(recipe.name, Vec::new());
        }
        for name in component_files.keys() {
            vocabulary.declare(name, ComponentFile::capabilities_of(name, &component_files));
        }

        let mut bare = BTreeMap::new();
        for (name, files) in &component_files {
            bare.insert((*name).to_owned(), Component::without_facts(name, files, &vocabulary)?);
        }
        let mut components = BTreeMap::new();
        for (name, component) in &bare {
            let files = &component_files[name.as_str()];
            components.insert(name.clone(), component.with_facts(files, &vocabulary, &bare)?);
        }
        for recipe in &unlisted {
            components.insert(recipe.name.to_owned(), recipe.component(&vocabulary)?);
        }
        inherit_capabilities(&mut components);
        let patches = patch::file::read_all(files, &components, &vocabulary)?;

        let mut stacks = Vec::new();
        for (name, file) in files.matching("manifests/stacks/", ".toml") {
            let all = files.all(&format!("manifests/stacks/{name}.toml"));
            let mut stack = Stack::read(name, all, &components, &vocabulary)?;
            let lock_overlay = files.top(&Lock::path(&stack)).and_then(|lock| lock.overlay);
            stack.overlay = lock_overlay.or(file.overlay).map(Into::into);
            unlisted::add_to_stack(&unlisted, &mut stack);
            stacks.push(stack);
        }
        stacks.sort_by_key(|stack| stack.priority);
        let probes = Probes::read(files, &targets)?;
        let suites = UpstreamSuite::read_all(files)?;
        let shipped_sets = ShippedSet::read_all(files, &components)?;
        Ok(Self { targets, devices, components, patches, stacks, probes, suites, shipped_sets })
    }

    /// What the distributions that have no stack ship.
    pub fn shipped_sets(&self) -> &[ShippedSet] {
        &self.shipped_sets
    }

    /// The GPUs.
    pub fn targets(&self) -> &Targets {
        &self.targets
    }

    /// The devices of the processor called `target`, with the default first.
    pub fn devices_of(&self, target: &str) -> &[Device] {
        self.devices.of(target)
    }

    /// The device for one value of `--target`: the product's if `text` names one, and otherwise
    /// the target's default. A product with no figures is an error; it never gets the default's.
    pub fn device(&self, text: &str) -> Result<&Device> {
        self.devices.named(&self.targets, text)
    }

    /// The stacks, the most preferred first.
    pub fn stacks(&self) -> &[Stack] {
        &self.stacks
    }

    /// The stacks that supply `component`, with its default first.
    pub(crate) fn suppliers(&self, component: &str) -> Vec<&Stack> {
        let mut stacks = Vec::from_iter(&self.stacks);
        stacks.retain(|stack| stack.components.contains_key(component));
        stacks.sort_by_key(|stack| stack.components[component].second_choice);
        stacks
    }

    /// The stack that `--stack` names, or else the most preferred one.
    pub fn stack(&self, name: Option<&str>) -> Result<&Stack> {
        let found = self.stacks.iter().find(|stack| name.is_none_or(|name| stack.name == name));
        found.ok_or_else(|| match name {
            Some(name) => Error::bad_input(suggest::unknown(
                "stack",
                name,
                self.stacks.iter().map(|stack| &*stack.name),
            )),
            None => Error::bad_input("there is no stack in manifests/stacks/"),
        })
    }

    /// The SPDX expression for the licence of `component`, if its manifest has one.
    pub fn license(&self, component: &str) -> Option<&str> {
        self.components.get(component)?.license.as_deref()
    }

    /// The components of each group.
    pub fn groups(&self) -> BTreeMap<&str, Vec<&str>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for component in self.components.values() {
            for group in BTreeSet::from_iter(&component.groups) {
                groups.entry(group.as_str()).or_default().push(component.name.as_str());
            }
        }
        groups
    }

    /// Every patch, each after its prerequisites.
    pub fn patches(&self) -> &[Patch] {
        &self.patches
    }

    /// The patch `COMPONENT/NAME`.
    pub fn patch(&self, id: &str) -> Result<&Patch> {
        self.patches.iter().find(|patch| patch.id == id).ok_or_else(|| {
            // If the ID starts with a component's name, no other's patch can have been meant.
            let component = id.split_once('/').map(|(name, _)| name);
            let component = component.filter(|name| self.components.contains_key(*name));
            let is_candidate =
                |patch: &&Patch| component.is_none_or(|name| patch.component == name);
            let ids = self.patches.iter().filter(is_candidate).map(|patch| &*patch.id);
            Error::bad_input(suggest::unknown("patch", id, ids))
        })
    }

    /// The patches of `component`, each after its prerequisites. With a `version`, as people write
    /// it, only those for that version.
    pub fn patches_of(&self, component: &str, version: Option<&str>) -> Result<Vec<&Patch>> {
        let component = self.component(component)?;
        let mut patches = Vec::from_iter(&self.patches);
        patches.retain(|patch| patch.component == component.name);
        if let Some(version) = version {
            // `16` stands for the newest 16.x that is listed.
            let prefix = Prefix::parse(version)?;
            let listed = component.versions.iter().rfind(|version| prefix.matches(version));
            let version = listed.cloned().unwrap_or_else(|| prefix.padded());
            patches.retain(|patch| patch.is_for(&version));
        }
        Ok(patches)
    }

    /// The same, less the records of distros' patches, which have nothing to apply.
    pub fn patches_to_try(&self, component: &str, version: Option<&str>) -> Result<Vec<&Patch>> {
        let mut patches = self.patches_of(component, version)?;
        patches.retain(|patch| !patch.is_record());
        Ok(patches)
    }

    /// The compilers to probe, their tests, and the recorded results.
    pub fn probes(&self) -> &Probes {
        &self.probes
    }

    /// As [`Catalog::stack`], and also finds the stacks of the compilers that are probed.
    pub fn lockable(&self, name: Option<&str>) -> Result<&Stack> {
        match self.probes.stacks.iter().find(|stack| Some(&*stack.name) == name) {
            Some(stack) => Ok(stack),
            None => self.stack(name),
        }
    }

    /// The probe's results for this version of `llvm` or `gcc`, or else for another in its series.
    /// `None` if no such compiler was probed.
    pub fn probed(&self, component: &str, version: &Version) -> Option<&ProbedCompiler> {
        let series = self.components.get(component)?.series_of(version);
        let in_series = self.probes.results.iter().filter(|compiler| {
            compiler.component == component && series.matches(&compiler.version)
        });
        in_series.max_by_key(|compiler| compiler.version == *version)
    }

    /// The component called `name`, in any letter case.
    pub(crate) fn component(&self, name: &str) -> Result<&Component> {
        self.components.get(&name.trim().to_ascii_lowercase()).ok_or_else(|| {
            let names = self.components.keys().map(String::as_str);
            Error::bad_input(suggest::unknown("component", name, names))
        })
    }

    /// A component, and all that it uses, directly or not.
    pub(crate) fn used_by<'a>(&'a self, name: &'a str) -> BTreeSet<&'a str> {
        let mut used = BTreeSet::new();
        let mut queue = vec![name];
        while let Some(name) = queue.pop() {
            if used.insert(name) {
                queue.extend(self.components[name].uses.iter().map(String::as_str));
            }
        }
        used
    }
}

impl NewVersion {
    /// Whether the component's manifests in `catalog` have this version already.
    pub fn is_listed(&self, catalog: &Catalog) -> bool {
        let component = catalog.components.get(&self.component);
        component.is_some_and(|component| component.versions.contains(&self.to))
    }
}

fn parse_all<T: FileKind>(files: &[DataFile<'_>]) -> Result<Vec<TomlFile<T>>, FileError> {
    files.iter().map(|file| TomlFile::parse(&file.path, file.bytes)).collect()
}

/// Refuses a manifest that would be passed over, or whose name no other file could use.
fn check_file_names(files: &DataFiles<'_>) -> Result<(), FileError> {
    for (stem, file) in files.matching("manifests/", ".toml") {
        let refusal = |message: &str| FileError::new(&file.path, 1, message);
        let path = format!("manifests/{stem}.toml");
        match stem.split_once('/') {
            Some(("components", ROCM)) => {
                return Err(refusal("the name `rocm` stands for every ROCm component"));
            }
            Some(("components" | "stacks" | "suites", name)) => {
                words::name(name).map_err(|message| refusal(&message))?;
            }
            Some(("locks", _)) => {}
            _ if [TARGETS, DEVICES, DISTROS].contains(&&*path)
                || Probes::FILES.contains(&&*path) => {}
            _ => {
                return Err(refusal(
                    "a manifest is `targets.toml`, `devices.toml` or `distros.toml`, or is in \
                     `components/`, `stacks/` or `suites/`",
                ));
            }
        }
    }
    Ok(())
}

/// The refusal of the first file that needs a newer rocsmith, if there is one.
fn newer_format(files: &DataFiles<'_>) -> Option<FileError> {
    let mut refusals = Vec::new();
    for (stem, _) in files.matching("manifests/", ".toml") {
        if !stem.starts_with("locks/") {
            for file in files.all(&format!("manifests/{stem}.toml")) {
                refusals.extend(read::newer_format(&file.path, file.bytes, FORMAT));
            }
        }
    }
    for (_, file) in unlisted::recipes_without_manifest(files) {
        refusals.extend(read::newer_format(&file.path, file.bytes, RECIPE_FORMAT));
    }
    for (_, file) in files.matching("patches/", ".patch") {
        refusals.extend(patch::file::newer_format(file));
    }
    refusals.into_iter().next()
}

/// Gives each fork the capabilities that its original declares, with their descriptions.
fn inherit_capabilities(components: &mut BTreeMap<String, Component>) {
    let mut merged = BTreeMap::new();
    for fork in components.values() {
        if let Some(original) = &fork.replaces {
            let mut capabilities = components[original].capabilities.clone();
            capabilities.extend(fork.capabilities.clone());
            merged.insert(fork.name.clone(), capabilities);
        }
    }
    for (name, capabilities) in merged {
        components.entry(name).and_modify(|fork| fork.capabilities = capabilities);
    }
}
