//! Reads `recipes/NAME.toml`.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Allowance, Instance, Origin, Recipe, RemoteFile, Scope, SmokeTest};
use crate::catalog::Catalog;
use crate::field::{
    ExactVersion, License, Name, NonEmpty, Number, RelativePath, Text, VersionRange, string_field,
    strings,
};
use crate::files::Files;
use crate::read::{FileKind, Located, Problem, RECIPE_FORMAT, TomlFile, check_each};
use crate::suggest::{among, shown};
use crate::target::Targets;
use crate::version::Range;
use crate::words;

const MAX_INSTANCES: usize = 4096;
const MAX_TARBALL_BYTES: i64 = 32 << 30;

/// A recipe: how a component is built from its source, and how the result is tested.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
#[schemars(title = "recipes/NAME.toml")]
pub(crate) struct RecipeFile {
    /// What it makes.
    description: Text,
    /// An SPDX expression for its own files, and by default for its source.
    license: Option<License>,
    /// Its own version. Without one, the version and the source are the stack's.
    version: Option<ExactVersion>,
    /// The range of the stack's versions that it is for.
    versions: Option<VersionRange>,
    /// Whether it is built for each GPU. `false` is for a program for the host.
    per_target: Option<bool>,
    /// Whether it installs no compiled code, and the same files for every GPU and host.
    #[serde(default)]
    headers_only: bool,
    /// The stack's layer that it runs in.
    layer: Option<Name>,
    /// Other recipes, and `gemm`.
    depends: Option<Located<Vec<Located<String>>>>,
    /// Features that the set must have.
    #[serde(default)]
    need: Vec<Text>,
    /// What it builds.
    source: Option<Located<SourceTable>>,
    /// How it is built.
    build: Located<BuildTable>,
    /// Compilations that are cached one by one.
    instances: Option<Located<Vec<Located<InstancesTable>>>>,
    /// The tests that it must pass.
    smoke: NonEmpty<SmokeTable>,
    /// How it is built from versions that `versions` leaves out.
    #[serde(default)]
    variants: Vec<VariantTable>,
}

/// Each key takes the place of the recipe's own, for some other versions.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct VariantTable {
    /// The range of the stack's versions that it is for.
    versions: VersionRange,
    /// What it makes.
    description: Option<Text>,
    /// The stack's layer that it runs in.
    layer: Option<Name>,
    /// Other recipes, and `gemm`.
    depends: Option<Located<Vec<Located<String>>>>,
    /// What it builds.
    source: Option<Located<SourceTable>>,
    /// How it is built.
    build: Option<Located<BuildTable>>,
    /// The tests that it must pass.
    smoke: Option<NonEmpty<SmokeTable>>,
}

impl FileKind for RecipeFile {
    const NEWEST_FORMAT: u32 = RECIPE_FORMAT;
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct SourceTable {
    /// The path or URL of an archive with one top folder.
    tarball: Option<Located<Text>>,
    /// The path or URL of a repository.
    git: Option<Located<Text>>,
    /// A path, relative to this file.
    folder: Option<Located<Text>>,
    /// A binary package in one of the stack's layers.
    package: Option<Located<Text>>,
    /// More such packages, which are unpacked together with `package`.
    further_packages: Option<Located<NonEmpty<Name>>>,
    /// Whether the build takes the packages' compiled files as they are. Reports then say so.
    prebuilt: Option<Located<bool>>,
    /// The URL of a folder on a server, which has the `files`.
    url: Option<Located<Text>>,
    /// The files to download from `url`, by name.
    files: Option<Located<BTreeMap<RelativePath, FileTable>>>,
    /// The SHA-256 of the tarball or the folder.
    sha256: Option<Located<Digest>>,
    /// The size of the tarball in bytes. One at a URL needs it.
    size: Option<Located<Number<u64, 1, MAX_TARBALL_BYTES>>>,
    /// The full hash of a commit in the repository.
    commit: Option<Located<Commit>>,
    /// An SPDX expression for the source.
    license: Option<License>,
    /// The folder in it that is the source.
    subfolder: Option<RelativePath>,
    /// The only files and folders that the build sees.
    #[serde(default)]
    keep: NonEmpty<RelativePath>,
    /// Files and folders that the build does not see.
    #[serde(default)]
    omit: NonEmpty<RelativePath>,
    /// Patches that are applied whether or not the resolver asks for them.
    #[serde(default)]
    patches: Vec<Located<String>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct FileTable {
    /// Its SHA-256.
    sha256: Digest,
    /// Its size in bytes.
    size: Number<u64, 1, MAX_TARBALL_BYTES>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct BuildTable {
    /// What builds it.
    system: BuildSystem,
    /// Shell commands, for the system `script`.
    script: Option<Located<Script>>,
    /// The compiler.
    toolchain: Option<Toolchain>,
    /// The folder of the top CMakeLists.txt, in `source` or `recipe`.
    project: Option<InputPath>,
    /// Further arguments for CMake.
    #[serde(default)]
    options: Vec<Text>,
    /// Whether HIP's host code gets line tables, which packages then have as debug symbols.
    #[serde(default)]
    debug_symbols: bool,
    /// Files that the prefix must have.
    outputs: NonEmpty<RelativePath>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum BuildSystem {
    Cmake,
    Script,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Toolchain {
    Llvm,
    Gcc,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct InstancesTable {
    /// A HIP file in `source` or `recipe`.
    file: InputPath,
    /// The compiler's arguments.
    #[serde(default)]
    flags: Vec<Text>,
    /// Macros and their values. Every combination is an instance.
    #[serde(default)]
    each: BTreeMap<Identifier, NonEmpty<Identifier>>,
    /// Compiled only if `--types` has one of these.
    #[serde(default)]
    types: NonEmpty<Text>,
    /// Compiled only for these processors and families.
    #[serde(default)]
    targets: NonEmpty<Located<String>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct SmokeTable {
    /// What it shows.
    name: Text,
    /// A shell script.
    run: Script,
    /// Text that it must print.
    says: SearchText,
    /// Whether it must exit with an error.
    #[serde(default)]
    fails: bool,
    /// Text in the name of a kernel that it must launch.
    launches: Option<SearchText>,
    /// What its kernels may do on the simulator without a fault.
    #[serde(default)]
    allow: Vec<Allowance>,
    /// Run only if `--types` has all of these.
    #[serde(default)]
    types: NonEmpty<Text>,
    /// Run only for these processors and families.
    #[serde(default)]
    targets: NonEmpty<Located<String>>,
}

string_field!(Script(String) = script);
string_field!(InputPath(String) = input_path);
string_field!(Identifier(String) = identifier);
string_field!(SearchText(String) = search_text);
string_field!(Digest(String) = digest);
string_field!(Commit(String) = commit);

/// A backslash continues a line even if an editor has left spaces after it.
fn script(text: &str) -> Result<String, String> {
    let text = text.replace("\r\n", "\n");
    let lines = text
        .split('\n')
        .map(|line| if line.trim_end().ends_with('\\') { line.trim_end() } else { line });
    Ok(Vec::from_iter(lines).join("\n"))
}

fn input_path(text: &str) -> Result<String, String> {
    match text.split('/').next() {
        Some("source" | "recipe") => words::relative_path(text),
        _ => Err(format!("`{}` is not `source`, `recipe`, or a path in one of them", shown(text))),
    }
}

fn identifier(text: &str) -> Result<String, String> {
    if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return Err(format!("`{}` is not made of letters, digits and `_`", shown(text)));
    }
    Ok(text.to_owned())
}

fn search_text(text: &str) -> Result<String, String> {
    if text.trim().is_empty() {
        return Err("the text is empty, so it would match anything".to_owned());
    }
    Ok(text.to_owned())
}

/// People paste digests, so letter case and white space around it do not matter.
fn digest(text: &str) -> Result<String, String> {
    words::sha256(&text.trim().to_ascii_lowercase())
}

fn commit(text: &str) -> Result<String, String> {
    if !words::is_commit_hash(text) {
        return Err(format!(
            "`{}` is not a full hash; a tag or a branch can move, so it pins nothing",
            shown(text)
        ));
    }
    Ok(text.to_ascii_lowercase())
}

impl Recipe {
    /// Reads the recipe of `component`, if it has one.
    pub fn load(
        files: &Files,
        catalog: &Catalog,
        component: &str,
    ) -> rocsmith_diagnostic::Result<Option<Self>> {
        let path = format!("recipes/{component}.toml");
        let Some(bytes) = files.get(&path) else { return Ok(None) };
        let recipe = TomlFile::<RecipeFile>::parse(&path, bytes).and_then(|file| {
            file.read(|recipe| recipe.to_recipes(component, file.format, catalog))
        });
        recipe.map(Some).map_err(|error| error.while_loading("the recipe"))
    }
}

impl RecipeFile {
    /// The recipe, with its variants.
    fn to_recipes(
        &self,
        component: &str,
        format: u32,
        catalog: &Catalog,
    ) -> Result<Recipe, Problem> {
        let mut recipe = self.to_recipe(None, component, format, catalog)?;
        for variant in &self.variants {
            recipe.variants.push(self.to_recipe(Some(variant), component, format, catalog)?);
        }
        Ok(recipe)
    }

    fn to_recipe(
        &self,
        variant: Option<&VariantTable>,
        component: &str,
        format: u32,
        catalog: &Catalog,
    ) -> Result<Recipe, Problem> {
        let versions = variant.map(|variant| &variant.versions).or(self.versions.as_ref());
        let description = variant.and_then(|variant| variant.description.as_ref());
        let layer = variant.and_then(|variant| variant.layer.as_deref()).or(self.layer.as_deref());
        let names = variant.and_then(|variant| variant.depends.as_ref()).or(self.depends.as_ref());
        let source = variant.and_then(|variant| variant.source.as_ref()).or(self.source.as_ref());
        let build = variant.and_then(|variant| variant.build.as_ref()).unwrap_or(&self.build);
        let smoke = variant.and_then(|variant| variant.smoke.as_ref()).unwrap_or(&self.smoke);

        const ONLY_PER_TARGET: &str = "only a recipe with `per-target = true` can have this";
        let per_target = self.per_target.unwrap_or(format > 1);
        let mut depends = Vec::new();
        if let Some(names) = names {
            if !per_target {
                return Err(names.problem(ONLY_PER_TARGET));
            }
            let components = || catalog.components.keys().map(String::as_str);
            depends = check_each(names, |name| among("component", name, components()))?;
        }
        let mut instances = Vec::new();
        if let Some(tables) = &self.instances {
            if !per_target {
                return Err(tables.problem(ONLY_PER_TARGET));
            }
            instances = all_instances(tables, catalog.targets())?;
        }

        let origin = self.origin(source)?;
        let no_source = SourceTable::default();
        let source = source.map_or(&no_source, |source| source);
        let patch_ids = || {
            let own = catalog.patches().iter().filter(|patch| patch.component == component);
            own.map(|patch| patch.id.as_str())
        };
        let patches = check_each(&source.patches, |name| {
            among("patch", &format!("{component}/{name}"), patch_ids())
        })?;
        let license = self.license.as_deref().cloned();
        let source_license = source
            .license
            .as_deref()
            .map(String::as_str)
            .or(catalog.license(component))
            .or(license.as_deref());

        let script = match (&build.system, &build.script) {
            (BuildSystem::Script, script) => Some(build.needs("script", script)?.to_string()),
            (BuildSystem::Cmake, None) => None,
            (BuildSystem::Cmake, Some(script)) => {
                return Err(script.problem("`script` is only for `system = \"script\"`"));
            }
        };
        let toolchain = match build.toolchain {
            Some(Toolchain::Llvm) | None => "llvm",
            Some(Toolchain::Gcc) => "gcc",
        };
        let default_layer = if per_target { "math" } else { "toolchain" };
        let default_project = if origin == Origin::Recipe { "recipe" } else { "source" };
        let smoke = smoke.iter().map(|table| table.to_smoke_test(catalog.targets()));
        Ok(Recipe {
            component: component.to_owned(),
            description: description.unwrap_or(&self.description).to_string(),
            version: self.version.as_deref().cloned(),
            versions: versions.map_or_else(Range::any, |range| range.0.clone()),
            source_license: source_license.map(str::to_owned),
            license,
            per_target,
            headers_only: self.headers_only,
            layer: layer.map_or(default_layer, String::as_str).to_owned(),
            depends,
            need: strings(&self.need),
            origin,
            prebuilt: source.prebuilt.as_deref() == Some(&true),
            subfolder: source.subfolder.as_deref().cloned().unwrap_or_default(),
            patches,
            keep: strings(&source.keep),
            omit: strings(&source.omit),
            toolchain: toolchain.to_owned(),
            script,
            project: build.project.as_deref().map_or(default_project, String::as_str).to_owned(),
            options: strings(&build.options),
            debug_symbols: build.debug_symbols,
            instances,
            outputs: strings(&build.outputs),
            smoke: smoke.collect::<Result<_, _>>()?,
            variants: Vec::new(),
        })
    }

    fn origin(&self, source: Option<&Located<SourceTable>>) -> Result<Origin, Problem> {
        let has_version = self.version.is_some();
        let default = if has_version { Origin::Recipe } else { Origin::Stack };
        let Some(source) = source else { return Ok(default) };
        let named = source.named_origin()?;
        source.check_unused_keys()?;
        let Some((key, value)) = named else { return Ok(default) };
        let location = value.trim().to_owned();
        if location.is_empty() {
            return Err(value.problem(format!("`{key}` is empty")));
        }
        if source.package.is_some() {
            let mut names = vec![value.check(|name| words::name(name))?];
            names.extend(source.further_packages.iter().flat_map(|names| strings(names)));
            return Ok(Origin::Packages(names));
        }
        if !has_version {
            return Err(value.problem(
                "a recipe with a source of its own needs a `version`, such as \"1.0.0\"",
            ));
        }
        if source.tarball.is_some() {
            let sha256 = source.needs("sha256", &source.sha256)?.to_string();
            if location.contains("://") {
                source.needs("size", &source.size)?;
            }
            Ok(Origin::Tarball {
                location,
                sha256,
                size: source.size.as_deref().map(|size| size.0),
            })
        } else if source.url.is_some() {
            let folder = location.trim_end_matches('/');
            let file = |(name, table): (&RelativePath, &FileTable)| RemoteFile {
                name: name.to_string(),
                url: format!("{folder}/{}", name.as_str()),
                sha256: table.sha256.to_string(),
                size: table.size.0,
            };
            Ok(Origin::Files(source.needs("files", &source.files)?.iter().map(file).collect()))
        } else if source.git.is_some() {
            let commit = source.needs("commit", &source.commit)?.to_string();
            Ok(Origin::Git { repository: location, commit })
        } else {
            let sha256 = source.sha256.as_ref().map(|digest| digest.to_string());
            Ok(Origin::Folder { path: location, sha256 })
        }
    }
}

impl SourceTable {
    /// The one key that says where the source is, with its value.
    fn named_origin(&self) -> Result<Option<(&'static str, &Located<Text>)>, Problem> {
        let keys = [
            ("tarball", &self.tarball),
            ("git", &self.git),
            ("folder", &self.folder),
            ("package", &self.package),
            ("url", &self.url),
        ];
        let mut named = keys.into_iter().filter_map(|(key, value)| Some((key, value.as_ref()?)));
        match (named.next(), named.next()) {
            (Some((first, _)), Some((second, value))) => {
                Err(value.problem(format!("a source is a `{first}` or a `{second}`, not both")))
            }
            (only, _) => Ok(only),
        }
    }

    /// Refuses a key that means nothing for this kind of source, such as a digest that nothing
    /// would be checked against.
    fn check_unused_keys(&self) -> Result<(), Problem> {
        if self.package.is_none() {
            if let Some(names) = &self.further_packages {
                return Err(names.problem("`further-packages` is only for a `package`"));
            }
            if let Some(prebuilt) = &self.prebuilt {
                return Err(prebuilt.problem("`prebuilt` is only for a `package`"));
            }
        }
        if let Some(sha256) = &self.sha256
            && self.tarball.is_none()
            && self.folder.is_none()
        {
            return Err(sha256.problem("`sha256` is only for a `tarball` or a `folder`"));
        }
        if let Some(size) = &self.size
            && self.tarball.is_none()
        {
            return Err(size.problem("`size` is only for a `tarball`"));
        }
        if let Some(files) = &self.files
            && self.url.is_none()
        {
            return Err(files.problem("`files` is only for a `url`"));
        }
        if let Some(commit) = &self.commit
            && self.git.is_none()
        {
            return Err(commit.problem("`commit` is only for `git`"));
        }
        Ok(())
    }
}

fn all_instances(
    tables: &[Located<InstancesTable>],
    targets: &Targets,
) -> Result<Vec<Instance>, Problem> {
    let mut all = Vec::new();
    let mut names = BTreeSet::new();
    for table in tables {
        let count = table.each.values().map(|values| values.len()).fold(1, usize::saturating_mul);
        if count > MAX_INSTANCES - all.len() {
            return Err(table.problem(format!("a recipe may have up to {MAX_INSTANCES} instances")));
        }
        for instance in table.to_instances(targets)? {
            if !names.insert(instance.name.clone()) {
                return Err(table.problem(format!("two instances are named {}", instance.name)));
            }
            all.push(instance);
        }
    }
    Ok(all)
}

impl InstancesTable {
    /// One instance for each way to choose a value of every macro in `each`.
    fn to_instances(&self, targets: &Targets) -> Result<Vec<Instance>, Problem> {
        let file_name = self.file.rsplit('/').next().unwrap_or_default();
        let mut instances = vec![Instance {
            name: file_name.split('.').next().unwrap_or_default().to_owned(),
            file: self.file.to_string(),
            flags: strings(&self.flags),
            scope: scope(&self.types, &self.targets, targets)?,
        }];
        for (Identifier(name), values) in &self.each {
            for base in std::mem::take(&mut instances) {
                for Identifier(value) in values.iter() {
                    let mut instance = base.clone();
                    instance.name += &format!("-{value}");
                    instance.flags.push(format!("-D{name}={value}"));
                    instances.push(instance);
                }
            }
        }
        Ok(instances)
    }
}

impl SmokeTable {
    fn to_smoke_test(&self, targets: &Targets) -> Result<SmokeTest, Problem> {
        Ok(SmokeTest {
            name: self.name.to_string(),
            run: self.run.to_string(),
            fails: self.fails,
            says: self.says.to_string(),
            launches: self.launches.as_deref().cloned(),
            allow: self.allow.clone(),
            scope: scope(&self.types, &self.targets, targets)?,
        })
    }
}

fn scope(types: &[Text], names: &[Located<String>], known: &Targets) -> Result<Scope, Problem> {
    let targets = check_each(names, |name| known.processor_or_family(name))?;
    Ok(Scope { types: strings(types), targets })
}
