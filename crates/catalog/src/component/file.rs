//! Reads `manifests/components/NAME.toml`, and the overlays' files that add to it.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use semver::Version;
use serde::Deserialize;

use super::vocabulary::Vocabulary;
use super::{Claim, Component, LiftedRequirement, Requirement, Want};
use crate::citation::{Sources, Strength};
use crate::field::{ExactVersion, License, Name, NonEmpty, Number, Text, VersionRange};
use crate::read::{FileError, FileKind, Located, Problem, TomlFile, check_each};
use crate::version::{Prefix, Range};

/// A component: its versions, what they provide, and what they require.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
#[schemars(title = "manifests/components/NAME.toml")]
pub(crate) struct ComponentFile {
    /// What it is. Only an overlay may leave this out.
    description: Option<String>,
    /// An SPDX expression for the licence of its source.
    license: Option<License>,
    /// Its releases, with three numbers each. Only an overlay may leave this out.
    #[serde(default)]
    versions: NonEmpty<Located<ExactVersion>>,
    /// Releases that `update` has met, and nobody has described.
    #[serde(default)]
    unreviewed_versions: NonEmpty<Located<ExactVersion>>,
    /// How many leading numbers name releases that behave alike.
    series: Option<Number<usize, 1, 3>>,
    /// Whether its versions are ROCm releases.
    follows_rocm: Option<bool>,
    /// Whether naming it in `--with` makes it what `check` asks about.
    leads: Option<bool>,
    /// The component whose place it takes when it is named.
    replaces: Option<Located<String>>,
    /// The groups that it is in. `--component` takes a group's name for all of its components.
    #[serde(default)]
    groups: Vec<Located<Name>>,
    /// Components that are in every set that it is in.
    #[serde(default)]
    uses: Vec<Located<String>>,
    /// Components that matter only when they are in the set anyway.
    #[serde(default)]
    optional: Vec<Located<String>>,
    /// Its own version in each ROCm release.
    #[serde(default)]
    rocm_releases: BTreeMap<Located<String>, Located<String>>,
    /// Each capability's name, with the words that messages use for it.
    #[serde(default)]
    capabilities: BTreeMap<Located<Name>, Text>,
    /// Where the facts are from, each under a key.
    #[serde(default)]
    sources: Sources,
    /// What its versions can do.
    #[serde(default)]
    provides: Vec<Located<ProvidesTable>>,
    /// What its versions need of other components.
    #[serde(default)]
    requires: Vec<Located<RequiresTable>>,
    /// Versions that do without something that `requires` asks for.
    #[serde(default)]
    no_longer_requires: Vec<NoLongerRequiresTable>,
}

impl FileKind for ComponentFile {}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct ProvidesTable {
    /// Its own capabilities, processors and `code-object-vN`.
    capabilities: NonEmpty<Located<String>>,
    /// The range of versions that has them, such as `>=5.7, <7`.
    versions: Option<VersionRange>,
    /// The range of versions that lacks them.
    absent: Option<VersionRange>,
    /// How well it is known.
    strength: Strength,
    /// A key of `sources`.
    source: Located<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct RequiresTable {
    /// A component in `uses` or `optional`.
    from: Located<String>,
    /// The range of this component's versions that have the requirement.
    versions: Option<Located<VersionRange>>,
    /// The processors and families that it holds for.
    #[serde(default)]
    targets: NonEmpty<Located<String>>,
    /// The components for whose builds it does not hold.
    #[serde(default)]
    except_for: NonEmpty<Located<String>>,
    /// What `from` must provide. `$target` stands for each target.
    #[serde(default)]
    capabilities: NonEmpty<Located<String>>,
    /// A range of versions of `from` that work.
    works_with: Option<VersionRange>,
    /// A range of versions of `from` that do not work.
    fails_with: Option<VersionRange>,
    /// Whether no version of `from` is known to work. With no table at all, every version would.
    #[serde(default)]
    untried: bool,
    /// Whether each series works with the series that `from` has in the same ROCm release.
    #[serde(default)]
    same_release: bool,
    /// Shown when the requirement is not met.
    hint: Option<String>,
    /// How well it is known.
    strength: Strength,
    /// A key of `sources`.
    source: Located<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields, expecting = "a table")]
struct NoLongerRequiresTable {
    /// A component in `uses` or `optional`.
    from: Located<String>,
    /// The range of this component's versions that do without the capabilities.
    versions: VersionRange,
    /// Capabilities of `from`.
    capabilities: NonEmpty<Located<String>>,
    /// How well it is known.
    strength: Strength,
    /// A key of `sources`.
    source: Located<String>,
}

impl ComponentFile {
    /// The capabilities that the files of the component `name` declare. A fork also has those of
    /// its original.
    pub(crate) fn capabilities_of<'a>(
        name: &str,
        all: &'a BTreeMap<&str, Vec<TomlFile<Self>>>,
    ) -> Vec<&'a str> {
        let own = &all[name];
        let originals =
            own.iter().filter_map(|file| all.get(file.content.replaces.as_ref()?.as_str()));
        let files = own.iter().chain(originals.flatten());
        files.flat_map(|file| file.content.capabilities.keys()).map(|name| name.as_str()).collect()
    }
}

impl Component {
    /// Reads all but the facts from a component's files. Each adds to those before it.
    pub(crate) fn without_facts(
        name: &str,
        files: &[TomlFile<ComponentFile>],
        vocabulary: &Vocabulary<'_>,
    ) -> Result<Self, FileError> {
        let mut component = Self::new(name);
        for file in files {
            file.read(|file| component.add_properties(file, vocabulary))?;
        }
        Ok(component)
    }

    /// The same component, with the facts of its files. Those of the first also hold for the
    /// versions that later ones add. `all` are the components, without their facts.
    pub(crate) fn with_facts(
        &self,
        files: &[TomlFile<ComponentFile>],
        vocabulary: &Vocabulary<'_>,
        all: &BTreeMap<String, Self>,
    ) -> Result<Self, FileError> {
        let mut component = self.clone();
        let mut partners = [std::slice::from_ref(&self.name), &self.uses].concat();
        for file in files {
            partners.extend(
                file.read(|file| check_each(&file.optional, |name| vocabulary.component(name)))?,
            );
        }
        for (file_index, file) in files.iter().enumerate() {
            let mut facts = FactReader {
                component: &mut component,
                partners: &partners,
                all,
                vocabulary,
                sources: &file.content.sources,
                file_index,
                stated: BTreeMap::new(),
            };
            file.read(|file| facts.read(file))?;
            if file_index == 0 {
                component.mark_added_versions_unknown();
            }
        }
        Ok(component)
    }

    /// Takes all but the facts from `file`.
    fn add_properties(
        &mut self,
        file: &ComponentFile,
        vocabulary: &Vocabulary<'_>,
    ) -> Result<(), Problem> {
        let is_first = self.versions.is_empty();
        if is_first && file.description.is_none() {
            return Err(Problem::missing("description"));
        }
        if is_first && file.versions.is_empty() {
            return Err(Problem::missing("versions"));
        }
        if let Some(description) = &file.description {
            self.description.clone_from(description);
        }
        if let Some(license) = &file.license {
            self.license = Some(license.to_string());
        }
        self.follows_rocm = file.follows_rocm.unwrap_or(self.follows_rocm);
        self.leads = file.leads.unwrap_or(self.leads);
        self.series = file.series.map_or(self.series, |series| series.0);
        if let Some(original) = &file.replaces {
            if **original == self.name {
                return Err(original.problem("a component cannot replace itself"));
            }
            self.replaces = Some(original.check(|name| vocabulary.component(name))?);
        }
        self.add_versions(file, is_first)?;

        let prefix =
            |text: &String| Prefix::parse(text).map_err(|error| error.headline().to_owned());
        for (release, own) in &file.rocm_releases {
            self.releases.push((release.check(prefix)?, own.check(prefix)?));
        }
        for (name, description) in &file.capabilities {
            if vocabulary.built_in().any(|built_in| built_in == name.as_str()) {
                return Err(
                    name.problem(format!("`{}` is built in, and is not declared", name.as_str()))
                );
            }
            self.capabilities.insert(name.to_string(), description.to_string());
        }
        for group in &file.groups {
            if vocabulary.component(group).is_ok() {
                return Err(group.problem("a group cannot have the name of a component"));
            }
            self.groups.push(group.to_string());
        }
        self.uses.extend(check_each(&file.uses, |name| vocabulary.component(name))?);
        Ok(())
    }

    fn add_versions(&mut self, file: &ComponentFile, is_first: bool) -> Result<(), Problem> {
        let known_series = self.all_series();
        for version in distinct(&file.versions)? {
            if !is_first && !known_series.iter().any(|series| series.matches(&version)) {
                self.added.push(version.clone());
            }
            self.versions.push(version);
        }
        // Even in the first file, these are no better known than those that an overlay adds.
        for version in distinct(&file.unreviewed_versions)? {
            let series = self.series_of(&version);
            let mut described = self.versions.iter().filter(|other| !self.added.contains(other));
            if !described.any(|other| series.matches(other)) {
                self.added.push(version.clone());
            }
            self.versions.push(version);
        }
        self.versions.sort();
        self.versions.dedup();
        Ok(())
    }

    /// If a described version works with only some versions of a partner, an added version next to
    /// it probably does too. Having no requirement would mean that it works with all of them, so it
    /// gets one with no claims, which makes every version of that partner unknown.
    fn mark_added_versions_unknown(&mut self) {
        let mut stated = self.requirements.clone();
        stated.retain(|requirement| matches!(requirement.want, Want::Version(_)));
        let mut described = Vec::from_iter(&self.versions);
        described.retain(|version| !self.added.contains(version));
        for version in &self.added {
            let previous = described.iter().rfind(|other| **other < version);
            let Some(neighbour) = previous.or(described.first()) else { continue };
            for model in stated.iter().filter(|model| model.versions.contains(neighbour)) {
                let is_stated = stated
                    .iter()
                    .any(|other| other.from == model.from && other.versions.contains(version));
                if !is_stated {
                    self.requirements.push(Requirement {
                        versions: Range::exactly([version]),
                        want: Want::Version(Vec::new()),
                        ..model.clone()
                    });
                }
            }
        }
    }

    /// Statements about which versions of the same partner work are joined into one requirement,
    /// in which each keeps its own citation.
    fn add_requirement(&mut self, new: Requirement) {
        for old in &mut self.requirements {
            if (&old.versions, &old.targets, &old.from) == (&new.versions, &new.targets, &new.from)
                && old.except_for == new.except_for
                && old.want.file_index() == new.want.file_index()
                && let (Want::Version(claims), Want::Version(more)) = (&mut old.want, &new.want)
            {
                claims.extend_from_slice(more);
                old.hint = old.hint.take().or(new.hint);
                return;
            }
        }
        self.requirements.push(new);
    }
}

fn distinct(list: &[Located<ExactVersion>]) -> Result<BTreeSet<Version>, Problem> {
    let mut versions = BTreeSet::new();
    for item in list {
        let version = Version::clone(item);
        if !versions.insert(version.clone()) {
            return Err(item.problem(format!("{version} is listed twice")));
        }
    }
    Ok(versions)
}

/// A range that is left out has no versions.
fn range_or_empty(range: &Option<VersionRange>) -> Range {
    range.as_ref().map(|range| range.0.clone()).unwrap_or_default()
}

/// Adds the facts of one file to a component.
struct FactReader<'a> {
    component: &'a mut Component,
    /// The components that it may require something of.
    partners: &'a [String],
    all: &'a BTreeMap<String, Component>,
    vocabulary: &'a Vocabulary<'a>,
    sources: &'a Sources,
    file_index: usize,
    /// For each capability, whether this file has so far said that each listed version has it.
    stated: BTreeMap<String, Vec<Option<bool>>>,
}

impl FactReader<'_> {
    fn read(&mut self, file: &ComponentFile) -> Result<(), Problem> {
        for table in &file.provides {
            self.provides(table)?;
        }
        for table in &file.requires {
            self.requires(table)?;
        }
        for table in &file.no_longer_requires {
            self.no_longer_requires(table)?;
        }
        Ok(())
    }

    fn provides(&mut self, table: &Located<ProvidesTable>) -> Result<(), Problem> {
        if table.versions.is_none() && table.absent.is_none() {
            return Err(table.problem("`versions` or `absent` is missing"));
        }
        let claim = Claim {
            present: range_or_empty(&table.versions),
            absent: range_or_empty(&table.absent),
            citation: self.sources.cite(&table.source, table.strength)?,
            file_index: self.file_index,
        };
        let Component { name, versions, claims, .. } = &mut *self.component;
        for item in table.capabilities.iter() {
            let capability = item.check(|word| self.vocabulary.capability(name, word))?;
            claims.entry(capability.clone()).or_default().push(claim.clone());
            let stated = self.stated.entry(capability.clone()).or_default();
            stated.resize(versions.len(), None);
            for (version, stated) in versions.iter().zip(stated) {
                for (range, has) in [(&claim.present, true), (&claim.absent, false)] {
                    if range.contains(version) && stated.replace(has) == Some(!has) {
                        return Err(item.problem(format!(
                            "{name} {version} is said both to have and to lack `{capability}`"
                        )));
                    }
                }
            }
        }
        Ok(())
    }

    fn requires(&mut self, table: &Located<RequiresTable>) -> Result<(), Problem> {
        let from = self.partner(&table.from)?;
        let citation = self.sources.cite(&table.source, table.strength)?;
        let targets = check_each(&table.targets, |name| self.vocabulary.processor_or_family(name))?;
        let except_for = check_each(&table.except_for, |name| self.vocabulary.component(name))?;
        let versions = match &table.versions {
            Some(range) => range.check(|range| self.own_range(&range.0))?,
            None => Range::any(),
        };
        let by_version = |present, absent| {
            let citation = citation.clone();
            Want::Version(vec![Claim { present, absent, citation, file_index: self.file_index }])
        };

        let mut wants = Vec::new();
        for name in check_each(&table.capabilities, |name| self.vocabulary.requirable(&from, name))?
        {
            wants.push((versions.clone(), Want::Capability(name)));
        }
        if table.untried || table.works_with.is_some() || table.fails_with.is_some() {
            let want =
                by_version(range_or_empty(&table.works_with), range_or_empty(&table.fails_with));
            wants.push((versions.clone(), want));
        }
        if table.same_release {
            let listed =
                self.component.versions.iter().filter(|version| versions.contains(version));
            let mut releases: Vec<_> =
                listed.map(|version| self.component.series_of(version)).collect();
            releases.dedup();
            for own in releases {
                let theirs = match self.all.get(&from) {
                    Some(partner) => partner.released_with(self.component, &own),
                    None => own.range(),
                };
                wants.push((own.range(), by_version(theirs, Range::default())));
            }
        }
        if wants.is_empty() {
            return Err(table.problem("`capabilities`, `works-with` or `fails-with` is missing"));
        }
        for (versions, want) in wants {
            self.component.add_requirement(Requirement {
                versions,
                targets: targets.clone(),
                except_for: except_for.clone(),
                from: from.clone(),
                want,
                citation: citation.clone(),
                hint: table.hint.clone(),
            });
        }
        Ok(())
    }

    fn no_longer_requires(&mut self, table: &NoLongerRequiresTable) -> Result<(), Problem> {
        let from = self.partner(&table.from)?;
        self.sources.cite(&table.source, table.strength)?;
        for capability in
            check_each(&table.capabilities, |name| self.vocabulary.capability(&from, name))?
        {
            let versions = table.versions.0.clone();
            self.component.lifted.push(LiftedRequirement {
                versions,
                from: from.clone(),
                capability,
            });
        }
        Ok(())
    }

    fn partner(&self, from: &Located<String>) -> Result<String, Problem> {
        let name = from.check(|name| self.vocabulary.component(name))?;
        if !self.partners.contains(&name) {
            return Err(from.problem(format!("`{name}` is in neither `uses` nor `optional`")));
        }
        Ok(name)
    }

    /// Accepts a range that has at least one of the component's versions.
    fn own_range(&self, range: &Range) -> Result<Range, String> {
        if !self.component.versions.iter().any(|version| range.contains(version)) {
            return Err(format!("no listed version is in the range `{range}`"));
        }
        Ok(range.clone())
    }
}
