//! Reads `manifests/stacks/NAME.toml`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use semver::Version;
use serde::Deserialize;

use super::{Defect, Layer, MULTIARCH, Source, Stack, Supply};
use crate::citation::{Citation, Strength};
use crate::component::Component;
use crate::component::vocabulary::Vocabulary;
use crate::field::{
    AbsolutePath, Count, ExactVersion, Name, NonEmpty, PackageRequest, RelativePath, Sha256, Text,
    strings,
};
use crate::files::DataFile;
use crate::host::Host;
use crate::read::{FileError, FileKind, Located, Problem, TomlFile, check_each};
use crate::suggest::{among, shown};
use crate::words;

/// What `loads` may list.
const LIBRARY_FORMATS: [&str; 6] =
    ["msgpack", "yaml", "lazy", "single-file", "compressed-v2", "compressed-v3"];

/// A stack: the component versions that some Debian suites supply, and the packages that hold them.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
#[schemars(title = "manifests/stacks/NAME.toml")]
pub(crate) struct StackFile {
    /// What it is. A file with `suites` needs this.
    description: Option<Text>,
    /// Of the stacks that supply a component, the one with the lowest number is its default. A file
    /// with `suites` needs this.
    priority: Option<Count>,
    /// The Debian suites that `update` reads. An overlay's file without this adds to the one below.
    #[serde(default)]
    suites: NonEmpty<Name>,
    /// `false` accepts expired indexes.
    check_valid_until: Option<Located<bool>>,
    /// Why expired indexes are accepted.
    check_valid_until_reason: Option<String>,
    /// Where LLVM is in the sysroot. A file with `suites` needs this.
    llvm_prefix: Option<AbsolutePath>,
    /// What it supplies, by component.
    #[serde(default)]
    components: BTreeMap<Located<String>, SupplyTable>,
    /// The packages of its sysroots, by layer.
    #[serde(default)]
    layers: BTreeMap<Located<Name>, LayerTable>,
}

impl FileKind for StackFile {}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct SupplyTable {
    /// One of the component's versions.
    version: Located<ExactVersion>,
    /// The binary package that must have that version.
    package: Option<Name>,
    /// Whether this stack is the component's default only if no other supplies it.
    #[serde(default)]
    second_choice: bool,
    /// Where its source is.
    source: Option<SourceTable>,
    /// What the package has beyond upstream's release.
    #[serde(default)]
    also_provides: Vec<AlsoProvidesTable>,
    /// The processors that the package is built for.
    #[serde(default)]
    device_code: NonEmpty<Name>,
    /// The release whose way of loading kernels this rocBLAS has.
    loader: Option<String>,
    /// The layouts of GEMM library that this rocBLAS loads, the default first.
    #[serde(default)]
    #[schemars(extend("items" = { "enum": LIBRARY_FORMATS }))]
    loads: NonEmpty<Located<String>>,
    /// Where the package has its kernels, below its libdir.
    library_folder: Option<RelativePath>,
    /// For a processor, the GPUs that rocBLAS takes for it.
    #[serde(default)]
    aliases: BTreeMap<String, NonEmpty<Name>>,
    /// Solutions of the distro's library that fail verification.
    #[serde(default)]
    defects: Vec<DefectTable>,
    /// For a processor, the SHA-256 of library files whose kernels have all run on the simulator.
    #[serde(default)]
    fully_simulated: BTreeMap<String, Sha256>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct SourceTable {
    /// The Debian source package.
    package: Name,
    /// Which of its tarballs, such as `orig`.
    tarballs: NonEmpty<Name>,
    /// Its version, if that is not the component's.
    version: Option<Located<ExactVersion>>,
    /// Its suite, if that is none of the stack's.
    suite: Option<Name>,
    /// The component's folder in it.
    folder: Option<RelativePath>,
    /// rocBLAS's folder of logic files.
    logic: Option<RelativePath>,
    /// The folder in `logic` that serves any GPU.
    fallback_logic: Option<RelativePath>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct AlsoProvidesTable {
    /// Capabilities of the component.
    capabilities: NonEmpty<Located<String>>,
    /// How well it is known.
    strength: Strength,
    /// Where that is known from, in words.
    source: Text,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct DefectTable {
    /// The GPU whose library has the solutions.
    processor: Name,
    /// The solutions' indexes.
    solutions: NonEmpty<u32>,
    /// The SHA-256 of their kernels' names.
    fingerprint: Option<Sha256>,
    /// What is wrong with them.
    reason: Text,
    /// Whether they give right results all the same, and so are run and shipped.
    #[serde(default)]
    harmless: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct LayerTable {
    /// Each is a package's name, or `NAME/SUITE`.
    packages: NonEmpty<PackageRequest>,
    /// The layer below it.
    extends: Option<Located<String>>,
    /// The suites that its packages come from. By default, the stack's.
    #[serde(default)]
    suites: NonEmpty<Name>,
    /// The only host architectures that have it. By default, those of the layer below it.
    #[serde(default)]
    hosts: NonEmpty<Located<String>>,
    /// The links that maintainer scripts would make: each link's path, with its target.
    #[serde(default)]
    links: BTreeMap<Located<String>, Located<String>>,
}

impl Stack {
    /// Reads the last of a stack's `files` that is whole, and adds those after it.
    pub(crate) fn read(
        name: &str,
        files: &[DataFile<'_>],
        components: &BTreeMap<String, Component>,
        vocabulary: &Vocabulary<'_>,
    ) -> Result<Self, FileError> {
        let mut used = Vec::new();
        for file in files.iter().rev() {
            let file = TomlFile::<StackFile>::parse(&file.path, file.bytes)?;
            let is_whole = !file.content.suites.is_empty();
            used.insert(0, file);
            if is_whole {
                break;
            }
        }
        let mut stack = used[0].read(|file| file.to_empty_stack(name))?;
        for file in &used {
            file.read(|file| file.add_to(&mut stack, components, vocabulary))?;
        }
        Ok(stack)
    }
}

impl StackFile {
    /// A stack with no components and no layers yet.
    fn to_empty_stack(&self, name: &str) -> Result<Stack, Problem> {
        if self.suites.is_empty() {
            let why = format!("`suites` is missing, and there is no stack {name} to add to");
            return Err(Problem::with_whole_file(why));
        }
        let missing = |key| move || Problem::missing(key);
        Ok(Stack {
            name: name.to_owned(),
            description: self.description.as_ref().ok_or_else(missing("description"))?.to_string(),
            priority: self.priority.as_ref().ok_or_else(missing("priority"))?.0,
            suites: strings(&self.suites),
            allow_expired_indexes: None,
            llvm_prefix: self.llvm_prefix.as_ref().ok_or_else(missing("llvm-prefix"))?.to_string(),
            components: BTreeMap::new(),
            layers: Vec::new(),
            overlay: None,
            path: format!("manifests/stacks/{name}.toml"),
        })
    }

    /// A setting or a component takes the place of the stack's. A layer gains packages and links.
    fn add_to(
        &self,
        stack: &mut Stack,
        components: &BTreeMap<String, Component>,
        vocabulary: &Vocabulary<'_>,
    ) -> Result<(), Problem> {
        if let Some(description) = &self.description {
            stack.description = description.to_string();
        }
        if let Some(prefix) = &self.llvm_prefix {
            stack.llvm_prefix = prefix.to_string();
        }
        stack.priority = self.priority.as_ref().map_or(stack.priority, |priority| priority.0);
        if self.check_valid_until.is_some() {
            stack.allow_expired_indexes =
                allow_expired_indexes(&self.check_valid_until, &self.check_valid_until_reason)?;
        }
        for (component, table) in &self.components {
            let component = component.check(|name| vocabulary.component(name))?;
            let supply = table.to_supply(&components[&component], vocabulary)?;
            stack.components.insert(component, supply);
        }
        let mut layers = BTreeMap::new();
        for layer in std::mem::take(&mut stack.layers) {
            layers.insert(layer.name.clone(), layer);
        }
        for name in self.layers.keys() {
            let empty = Layer::new(name, None, &[], &stack.suites);
            layers.entry(name.to_string()).or_insert(empty);
        }
        let names = Vec::from_iter(layers.keys().cloned());
        for (name, table) in &self.layers {
            if let Some(layer) = layers.get_mut(name.as_str()) {
                table.add_to(layer, &names)?;
            }
        }
        stack.layers = self.in_order(layers.into_values().collect())?;
        Ok(())
    }

    /// Each layer comes after the one that it extends, and otherwise keeps its place.
    fn in_order(&self, mut waiting: Vec<Layer>) -> Result<Vec<Layer>, Problem> {
        let mut ordered = Vec::<Layer>::new();
        while !waiting.is_empty() {
            let is_placed = |name: &String| ordered.iter().any(|layer| layer.name == *name);
            let ready =
                waiting.iter().position(|layer| layer.extends.as_ref().is_none_or(is_placed));
            let Some(ready) = ready else {
                // The stack had no cycle before this file, so one of these is in it.
                let is_waiting =
                    |name: &&Located<Name>| waiting.iter().any(|layer| layer.name == name.as_str());
                let why = "`extends` leads into a cycle";
                let first = self.layers.keys().find(is_waiting).map(|name| name.problem(why));
                return Err(first.unwrap_or_else(|| Problem::with_whole_file(why.to_owned())));
            };
            let mut layer = waiting.remove(ready);
            let below = ordered.iter().find(|below| Some(&below.name) == layer.extends.as_ref());
            if let Some(below) = below.filter(|_| layer.hosts.is_empty()) {
                layer.hosts.clone_from(&below.hosts);
            }
            ordered.push(layer);
        }
        Ok(ordered)
    }
}

impl LayerTable {
    /// `names` has all of the stack's layers.
    fn add_to(&self, layer: &mut Layer, names: &[String]) -> Result<(), Problem> {
        layer.add_packages(&self.packages);
        if let Some(base) = &self.extends {
            let names = || names.iter().map(String::as_str);
            layer.extends = Some(base.check(|base| among("layer", base, names()))?);
        }
        if !self.suites.is_empty() {
            layer.suites = strings(&self.suites);
        }
        if !self.hosts.is_empty() {
            layer.hosts.clear();
        }
        for host in self.hosts.iter() {
            layer.hosts.push(Host::parse(host).map_err(|error| host.problem(error.headline()))?);
        }
        for (path, target) in &self.links {
            path.check(|path| check_link_path(path))?;
            target.check(|target| check_link_target(path, target))?;
            layer.links.insert(path.to_string(), target.to_string());
        }
        Ok(())
    }
}

impl SupplyTable {
    fn to_supply(
        &self,
        component: &Component,
        vocabulary: &Vocabulary<'_>,
    ) -> Result<Supply, Problem> {
        let version = listed_version(&self.version, component)?;
        let source = match &self.source {
            Some(table) => Some(table.to_source(&self.version, component)?),
            None => None,
        };
        let mut extras = BTreeMap::new();
        for table in &self.also_provides {
            let citation = Citation { strength: table.strength, source: table.source.to_string() };
            for name in check_each(&table.capabilities, |name| {
                vocabulary.capability(&component.name, name)
            })? {
                extras.insert(name, citation.clone());
            }
        }
        let mut aliases = BTreeMap::new();
        for (processor, gpus) in &self.aliases {
            aliases.extend(gpus.iter().map(|gpu| (gpu.to_string(), processor.clone())));
        }
        let fully_simulated = self
            .fully_simulated
            .iter()
            .map(|(processor, digest)| (processor.clone(), digest.to_string()));
        Ok(Supply {
            version,
            package: self.package.as_deref().cloned(),
            second_choice: self.second_choice,
            device_code: strings(&self.device_code),
            source,
            defects: self.defects.iter().map(DefectTable::to_defect).collect(),
            fully_simulated: fully_simulated.collect(),
            loader: self.loader.clone(),
            loads: check_each(&self.loads, |name| {
                among("format", name, LIBRARY_FORMATS.into_iter())
            })?,
            library_folder: self.library_folder.as_deref().cloned(),
            aliases,
            extras,
        })
    }
}

impl SourceTable {
    fn to_source(
        &self,
        default_version: &Located<ExactVersion>,
        component: &Component,
    ) -> Result<Source, Problem> {
        Ok(Source {
            package: self.package.to_string(),
            suite: self.suite.as_deref().cloned(),
            version: listed_version(self.version.as_ref().unwrap_or(default_version), component)?,
            folder: self.folder.as_deref().cloned().unwrap_or_default(),
            logic: self.logic.as_deref().cloned(),
            fallback_logic: self.fallback_logic.as_deref().cloned(),
            tarballs: strings(&self.tarballs),
        })
    }
}

impl DefectTable {
    fn to_defect(&self) -> Defect {
        Defect {
            processor: self.processor.to_string(),
            solutions: self.solutions.to_vec(),
            fingerprint: self.fingerprint.as_deref().cloned(),
            reason: self.reason.to_string(),
            harmless: self.harmless,
        }
    }
}

impl Stack {
    /// A stack that supplies no component, and only has packages to lock. `path` is its file.
    pub(crate) fn of_suite(name: &str, suite: &str, path: &str, base: Layer) -> Self {
        Self {
            name: name.to_owned(),
            description: format!("Packages of Debian {suite}"),
            priority: u32::MAX,
            suites: vec![suite.to_owned()],
            allow_expired_indexes: None,
            llvm_prefix: String::new(),
            components: BTreeMap::new(),
            layers: vec![base],
            overlay: None,
            path: path.to_owned(),
        }
    }
}

impl Layer {
    /// A layer with no links.
    pub(crate) fn new(
        name: &str,
        extends: Option<&str>,
        packages: &[PackageRequest],
        suites: &[String],
    ) -> Self {
        let mut layer = Self {
            name: name.to_owned(),
            extends: extends.map(str::to_owned),
            packages: Vec::new(),
            suites: suites.to_vec(),
            hosts: Vec::new(),
            links: BTreeMap::new(),
        };
        layer.add_packages(packages);
        layer
    }

    fn add_packages(&mut self, packages: &[PackageRequest]) {
        self.packages.extend(strings(packages));
        self.packages.sort();
        self.packages.dedup();
    }
}

/// The reason to accept expired indexes, from `check-valid-until` and `check-valid-until-reason`.
pub(crate) fn allow_expired_indexes(
    check: &Option<Located<bool>>,
    reason: &Option<String>,
) -> Result<Option<String>, Problem> {
    let Some(check) = check else { return Ok(None) };
    match reason {
        _ if **check => Ok(None),
        Some(reason) if !reason.trim().is_empty() => Ok(Some(reason.clone())),
        _ => {
            Err(check.problem("say in `check-valid-until-reason` why expired indexes are accepted"))
        }
    }
}

fn listed_version(
    written: &Located<ExactVersion>,
    component: &Component,
) -> Result<Version, Problem> {
    let version = Version::clone(written);
    if !component.versions.contains(&version) {
        let manifest = Component::path(&component.name);
        return Err(written.problem(format!("{version} is not listed in {manifest}")));
    }
    Ok(version)
}

fn check_link_path(path: &str) -> Result<(), String> {
    words::relative_path(&path.replace(MULTIARCH, "multiarch"))?;
    Ok(())
}

fn check_link_target(path: &str, target: &str) -> Result<(), String> {
    let downward = target.trim_start_matches("../");
    let steps_up = (target.len() - downward.len()) / "../".len();
    if steps_up > path.matches('/').count() {
        return Err(format!("the link to `{}` leaves the sysroot", shown(target)));
    }
    check_link_path(downward)
}
