//! Components: their versions, and what each version provides and requires.

pub(crate) mod file;
pub(crate) mod vocabulary;

use std::collections::BTreeMap;

use semver::Version;

use crate::citation::Citation;
use crate::code_object;
use crate::version::{Prefix, Range};

/// In a requirement, stands for each target that is asked for.
pub(crate) const EACH_TARGET: &str = "$target";

/// In `--with`, stands for every component that follows ROCm's releases.
pub(crate) const ROCM: &str = "rocm";

pub(crate) const HIP: &str = "hip";

/// A compiler, a runtime or a library: the file `manifests/components/NAME.toml` and its overlays.
#[derive(Debug, Clone, Default)]
pub(crate) struct Component {
    pub(crate) name: String,
    pub(crate) description: String,
    /// An SPDX expression.
    pub(crate) license: Option<String>,
    /// Whether its versions are ROCm releases, so that `--with rocm=` sets it.
    pub(crate) follows_rocm: bool,
    /// Whether naming it in `--with` makes it what is to be built.
    pub(crate) leads: bool,
    /// The component whose place it takes when it is named, as a fork does.
    pub(crate) replaces: Option<String>,
    /// How many leading numbers of a version name a series of releases that behave alike.
    pub(crate) series: usize,
    /// In ascending order.
    pub(crate) versions: Vec<Version>,
    /// The versions that an overlay or `update` adds, in a series that was not listed.
    pub(crate) added: Vec<Version>,
    /// ROCm releases, each with the version that the component has in it by its own count.
    pub(crate) releases: Vec<(Prefix, Prefix)>,
    /// The names that stand for it, among others, in `--component`.
    pub(crate) groups: Vec<String>,
    /// The components that are in every set that this one is in.
    pub(crate) uses: Vec<String>,
    /// The capabilities that it declares, each with the words that messages use for it.
    pub(crate) capabilities: BTreeMap<String, String>,
    /// Which versions have each capability, by its name.
    pub(crate) claims: BTreeMap<String, Vec<Claim>>,
    pub(crate) requirements: Vec<Requirement>,
    /// Exceptions to `requirements`.
    pub(crate) lifted: Vec<LiftedRequirement>,
}

/// Versions that do without a capability of the component `from`.
#[derive(Debug, Clone)]
pub(crate) struct LiftedRequirement {
    versions: Range,
    from: String,
    capability: String,
}

/// Which versions have something and which lack it. Of the rest, nothing is known.
#[derive(Debug, Clone)]
pub(crate) struct Claim {
    pub(crate) present: Range,
    pub(crate) absent: Range,
    pub(crate) citation: Citation,
    /// Which of the component's files makes the claim. A later file overrules an earlier one.
    pub(crate) file_index: usize,
}

#[derive(Debug, Clone)]
pub(crate) struct Requirement {
    /// The versions that have this requirement.
    pub(crate) versions: Range,
    /// The processors and families that it holds for; all of them, if empty.
    pub(crate) targets: Vec<String>,
    /// The components for whose builds it does not hold.
    pub(crate) except_for: Vec<String>,
    /// The component that must meet it.
    pub(crate) from: String,
    pub(crate) want: Want,
    pub(crate) citation: Citation,
    pub(crate) hint: Option<String>,
}

#[derive(Debug, Clone)]
pub(crate) enum Want {
    Capability(String),
    /// A version that is known to work, where no capability says why.
    Version(Vec<Claim>),
}

impl Want {
    /// The first of the component's files that says which versions work.
    pub(crate) fn file_index(&self) -> usize {
        match self {
            Self::Capability(_) => 0,
            Self::Version(claims) => claims.first().map_or(0, |claim| claim.file_index),
        }
    }
}

/// Whether a version has a capability, or works with another component.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Support<'a> {
    Yes(&'a Citation),
    No,
    Unknown,
}

impl<'a> Support<'a> {
    /// What claims about one thing say of a version. A yes comes with the strongest grounds.
    pub(crate) fn of(claims: &'a [Claim], version: &Version) -> Self {
        let relevant = claims.iter().filter_map(|claim| {
            let lacks = claim.absent.contains(version);
            (lacks || claim.present.contains(version)).then_some((claim, lacks))
        });
        match relevant
            .max_by_key(|(claim, lacks)| (claim.file_index, *lacks, claim.citation.strength))
        {
            Some((_, true)) => Self::No,
            Some((claim, false)) => Self::Yes(&claim.citation),
            None => Self::Unknown,
        }
    }
}

impl Component {
    /// A component of which nothing is known yet.
    pub(crate) fn new(name: &str) -> Self {
        Self { name: name.to_owned(), series: 3, ..Self::default() }
    }

    /// The path of the manifest of the component `name`.
    pub(crate) fn path(name: &str) -> String {
        format!("manifests/components/{name}.toml")
    }

    /// Whether an unpatched version has a capability.
    pub(crate) fn support(&self, version: &Version, capability: &str) -> Support<'_> {
        self.claims.get(capability).map_or(Support::Unknown, |claims| Support::of(claims, version))
    }

    /// The requirements of an unpatched version.
    pub(crate) fn requirements_of(&self, version: &Version) -> Vec<&Requirement> {
        let mut requirements = Vec::from_iter(&self.requirements);
        requirements.retain(|requirement| requirement.versions.contains(version));
        for lifted in self.lifted.iter().filter(|lifted| lifted.versions.contains(version)) {
            requirements
                .retain(|requirement| !requirement.is_for(&lifted.from, &lifted.capability));
        }
        requirements
    }

    /// Whether it must meet what is required of `name`: it is that component, or a fork of it.
    pub(crate) fn answers_for(&self, name: &str) -> bool {
        self.name == name || self.replaces.as_deref() == Some(name)
    }

    pub(crate) fn series_of(&self, version: &Version) -> Prefix {
        Prefix::of(version, self.series)
    }

    /// Its versions that are in the same ROCm releases as the series `series` of `other`.
    fn released_with(&self, other: &Self, series: &Prefix) -> Range {
        let mut releases = vec![series];
        if other.has_own_numbers() {
            let pairs = other.releases.iter().filter(|(_, own)| own == series);
            releases = pairs.map(|(release, _)| release).collect();
        }
        if self.has_own_numbers() {
            let pairs = self.releases.iter().filter(|(release, _)| releases.contains(&release));
            releases = pairs.map(|(_, own)| own).collect();
        }
        Range::of_prefixes(releases)
    }

    /// Whether it is released with ROCm, under whichever numbers.
    pub(crate) fn is_in_rocm(&self) -> bool {
        self.follows_rocm || self.has_own_numbers()
    }

    /// Whether it is released with ROCm, but listed under version numbers of its own.
    fn has_own_numbers(&self) -> bool {
        !self.follows_rocm && !self.releases.is_empty()
    }

    /// Its series, in ascending order.
    pub(crate) fn all_series(&self) -> Vec<Prefix> {
        let mut all: Vec<_> = self.versions.iter().map(|version| self.series_of(version)).collect();
        all.dedup();
        all
    }

    /// The code object versions that its facts speak of.
    pub(crate) fn code_objects(&self) -> impl Iterator<Item = u8> {
        self.claims.keys().filter_map(|name| code_object::version_of(name))
    }

    /// One of its capabilities, in words.
    pub(crate) fn describe(&self, capability: &str) -> String {
        match (self.capabilities.get(capability), code_object::version_of(capability)) {
            (Some(words), _) => words.clone(),
            (None, Some(version)) => format!("code object version {version}"),
            (None, None) => format!("support for {capability}"),
        }
    }
}

impl Requirement {
    /// Whether it is for each target that is asked for.
    pub(crate) fn is_for_targets(&self) -> bool {
        self.is_for(&self.from, EACH_TARGET)
    }

    pub(crate) fn is_for(&self, component: &str, capability: &str) -> bool {
        self.from == component && matches!(&self.want, Want::Capability(name) if name == capability)
    }
}
