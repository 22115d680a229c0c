//! Components that have a recipe and no manifest. The resolver must know them all the same, so
//! each gets a component that is derived from its recipe, and a place in the stacks.

use schemars::JsonSchema;
use semver::Version;
use serde::Deserialize;

use crate::citation::{Citation, Strength};
use crate::component::vocabulary::Vocabulary;
use crate::component::{Component, EACH_TARGET, Requirement, Want};
use crate::field::ExactVersion;
use crate::files::{DataFile, DataFiles};
use crate::read::{self, FileError, FileKind, RECIPE_FORMAT, TomlFile};
use crate::stack::{Stack, Supply};
use crate::version::Range;
use crate::words;

/// The keys of a recipe that the resolver needs. The others are checked when the recipe is built,
/// so that a mistake in one recipe does not stop every command.
#[derive(Deserialize, JsonSchema)]
struct RecipeSummary {
    version: Option<ExactVersion>,
    layer: Option<String>,
    #[serde(default)]
    depends: Vec<String>,
    build: Option<BuildSummary>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "a table")]
struct BuildSummary {
    toolchain: Option<String>,
}

impl FileKind for RecipeSummary {
    const NEWEST_FORMAT: u32 = RECIPE_FORMAT;
}

/// What the resolver must know of a recipe that has a `version` and no manifest.
pub(crate) struct Unlisted<'a> {
    pub(crate) name: &'a str,
    /// What messages call the recipe.
    path: &'a str,
    version: Version,
    layer: String,
    /// The components that a stack must supply for it.
    uses: Vec<String>,
    /// Those that must support each target that it is built for.
    must_know_targets: &'static [&'static str],
}

/// Each such recipe, with its component's name.
pub(crate) fn recipes_without_manifest<'a>(
    files: &'a DataFiles<'a>,
) -> Vec<(&'a str, &'a DataFile<'a>)> {
    let mut recipes = files.matching("recipes/", ".toml");
    recipes.retain(|(name, _)| !name.contains('/') && files.top(&Component::path(name)).is_none());
    recipes
}

impl<'a> Unlisted<'a> {
    pub(crate) fn read_all(files: &'a DataFiles<'a>) -> Result<Vec<Self>, FileError> {
        let mut all = Vec::new();
        for (name, file) in recipes_without_manifest(files) {
            // A recipe in format 1 is ignored until a manifest describes its component.
            if read::format_of(&file.path, file.bytes, RECIPE_FORMAT)? > 1 {
                all.push(Self::read(name, file, files)?);
            }
        }
        Ok(all)
    }

    fn read(
        name: &'a str,
        file: &'a DataFile<'a>,
        files: &DataFiles<'_>,
    ) -> Result<Self, FileError> {
        let path = &file.path;
        words::name(name).map_err(|message| FileError::new(path, 1, message))?;
        let recipe = TomlFile::<RecipeSummary>::parse(path, file.bytes)?.content;
        let Some(ExactVersion(version)) = recipe.version else {
            let message = format!("`version` is missing, and no manifest describes {name}");
            return Err(FileError::new(path, 1, message));
        };
        let is_gcc = recipe.build.is_some_and(|build| build.toolchain.as_deref() == Some("gcc"));
        let toolchain: &[&str] = if is_gcc { &["gcc"] } else { &["llvm", "device-libs", "hip"] };
        let mut uses: Vec<_> = toolchain.iter().map(ToString::to_string).collect();
        for dependency in recipe.depends {
            let is_known = files.top(&Component::path(&dependency)).is_some()
                || files.top(&format!("recipes/{dependency}.toml")).is_some();
            if is_known && dependency != name {
                uses.push(dependency);
            }
        }
        Ok(Self {
            name,
            path,
            version,
            layer: recipe.layer.unwrap_or_else(|| "math".to_owned()),
            uses,
            must_know_targets: if is_gcc { &[] } else { &["llvm", "device-libs"] },
        })
    }

    /// The component that stands in for a manifest.
    pub(crate) fn component(&self, vocabulary: &Vocabulary<'_>) -> Result<Component, FileError> {
        let name = self.name;
        for used in &self.uses {
            vocabulary.component(used).map_err(|message| FileError::new(self.path, 1, message))?;
        }
        let requirements = self.must_know_targets.iter().map(|from| Requirement {
            versions: Range::any(),
            targets: Vec::new(),
            except_for: Vec::new(),
            from: (*from).to_owned(),
            want: Want::Capability(EACH_TARGET.to_owned()),
            citation: Citation {
                strength: Strength::Inferred,
                source: format!("recipes/{name}.toml compiles it for each target"),
            },
            hint: None,
        });
        Ok(Component {
            description: format!("What recipes/{name}.toml builds"),
            versions: vec![self.version.clone()],
            uses: self.uses.clone(),
            requirements: requirements.collect(),
            ..Component::new(name)
        })
    }
}

/// Has `stack` supply each of `recipes` whose layer and dependencies it has.
pub(crate) fn add_to_stack(recipes: &[Unlisted<'_>], stack: &mut Stack) {
    let mut buildable = Vec::from_iter(recipes);
    buildable.retain(|recipe| stack.layers.iter().any(|layer| layer.name == recipe.layer));
    // Dropping one recipe can take away another's dependency, so repeat until none is dropped.
    loop {
        let names = Vec::from_iter(buildable.iter().map(|recipe| recipe.name));
        let is_supplied =
            |name: &String| stack.components.contains_key(name) || names.contains(&name.as_str());
        buildable.retain(|recipe| recipe.uses.iter().all(is_supplied));
        if buildable.len() == names.len() {
            break;
        }
    }
    for recipe in buildable {
        let supply = Supply::unpackaged(recipe.version.clone());
        stack.components.entry(recipe.name.to_owned()).or_insert(supply);
    }
}
