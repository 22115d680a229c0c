//! `manifests/distros.toml`: what the distributions that have no stack ship.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::component::{Component, HIP};
use crate::files::DataFiles;
use crate::read::{FileError, FileKind, Located, Problem, TomlFile};
use crate::suggest::among;
use crate::version::Prefix;

pub(crate) const DISTROS: &str = "manifests/distros.toml";

/// The ROCm of one distribution, and its compiler.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ShippedSet {
    /// The distribution's name, with its release or branch.
    pub distro: String,
    /// The release of ROCm, such as `7.2`.
    pub rocm: String,
    /// The component that compiles it.
    pub compiler: String,
    /// That component's series, such as `22`.
    pub compiler_version: String,
    /// Where this can be checked.
    pub source: String,
}

/// What the distributions that have no stack ship.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
#[schemars(title = "Other distributions")]
pub(crate) struct DistrosFile {
    /// One table for each distribution.
    #[serde(default)]
    distros: Vec<DistroTable>,
}

impl FileKind for DistrosFile {}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct DistroTable {
    /// With its release or branch.
    name: String,
    /// The release of ROCm that it ships, such as `7.2`.
    rocm: Located<String>,
    /// The component that compiles it: `llvm` or `amd-llvm`.
    compiler: Located<String>,
    /// That component's series, such as `22`.
    compiler_version: Located<String>,
    /// Where this can be checked.
    source: String,
}

impl ShippedSet {
    /// Those in the topmost file, if there is one.
    pub(crate) fn read_all(
        files: &DataFiles<'_>,
        components: &BTreeMap<String, Component>,
    ) -> Result<Vec<Self>, FileError> {
        let Some(file) = files.top(DISTROS) else { return Ok(Vec::new()) };
        TomlFile::<DistrosFile>::parse(&file.path, file.bytes)?
            .read(|file| file.distros.iter().map(|table| table.to_set(components)).collect())
    }
}

impl DistroTable {
    fn to_set(&self, components: &BTreeMap<String, Component>) -> Result<ShippedSet, Problem> {
        let series_of = |name: &str, series: &Located<String>| {
            let all = components.get(name).map(Component::all_series).unwrap_or_default();
            let all = Vec::from_iter(all.iter().map(Prefix::to_string));
            series.check(|series| among("release", series, all.iter().map(String::as_str)))
        };
        let names = components.keys().map(String::as_str);
        let compiler = self.compiler.check(|name| among("component", name, names))?;
        Ok(ShippedSet {
            distro: self.name.clone(),
            rocm: series_of(HIP, &self.rocm)?,
            compiler_version: series_of(&compiler, &self.compiler_version)?,
            compiler,
            source: self.source.clone(),
        })
    }
}
