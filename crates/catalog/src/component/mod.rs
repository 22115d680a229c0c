//! Components: their versions, and what each version provides and requires.

mod load;
mod vocabulary;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use semver::Version;

pub(crate) use vocabulary::Vocabulary;

use crate::evidence::Evidence;
use crate::version::{Prefix, Range};

/// The code object versions that a manifest can name.
pub(crate) const CODE_OBJECTS: RangeInclusive<u8> = 2..=15;

/// In a requirement, stands for each target that is asked for.
pub(crate) const EACH_TARGET: &str = "$target";

const CODE_OBJECT_PREFIX: &str = "code-object-v";

/// The capability of writing, linking or loading one code object version.
pub(crate) fn code_object_capability(version: u8) -> String {
    format!("{CODE_OBJECT_PREFIX}{version}")
}

#[derive(Debug, Clone)]
pub(crate) struct Component {
    pub(crate) name: String,
    /// Whether its versions are ROCm releases, so that `--with rocm=` sets it.
    pub(crate) follows_rocm: bool,
    /// How many leading numbers of a version name a series of releases that behave alike.
    pub(crate) series: usize,
    /// In ascending order.
    pub(crate) versions: Vec<Version>,
    /// The components that are in every set that this one is in.
    pub(crate) uses: Vec<String>,
    /// The capabilities that it declares, each with the words that messages use for it.
    pub(crate) capabilities: BTreeMap<String, String>,
    pub(crate) claims: BTreeMap<String, Vec<Claim>>,
    pub(crate) requirements: Vec<Requirement>,
}

/// Which versions have something and which lack it. Of the rest, nothing is known.
#[derive(Debug, Clone)]
pub(crate) struct Claim {
    pub(crate) present: Range,
    pub(crate) absent: Range,
    pub(crate) evidence: Evidence,
}

#[derive(Debug, Clone)]
pub(crate) struct Requirement {
    /// The versions that have this requirement.
    pub(crate) versions: Range,
    /// The processors and families that it holds for; all of them, if empty.
    pub(crate) targets: Vec<String>,
    /// The component that must meet it.
    pub(crate) from: String,
    pub(crate) want: Want,
    pub(crate) evidence: Evidence,
    pub(crate) hint: Option<String>,
}

#[derive(Debug, Clone)]
pub(crate) enum Want {
    Capability(String),
    /// A version that is known to work, where no capability says why.
    Version(Vec<Claim>),
}

/// Whether something is so.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Support<'a> {
    Yes(&'a Evidence),
    No,
    Unknown,
}

impl<'a> Support<'a> {
    /// What claims about one thing say of a version. A yes comes with the strongest grounds.
    pub(crate) fn of(claims: &'a [Claim], version: &Version) -> Self {
        if claims.iter().any(|claim| claim.absent.contains(version)) {
            return Self::No;
        }
        let present = claims.iter().filter(|claim| claim.present.contains(version));
        let strongest = present.map(|claim| &claim.evidence).max_by_key(|e| e.strength);
        strongest.map_or(Self::Unknown, Self::Yes)
    }
}

impl Component {
    /// Whether an unpatched version has a capability.
    pub(crate) fn support(&self, version: &Version, capability: &str) -> Support<'_> {
        self.claims.get(capability).map_or(Support::Unknown, |claims| Support::of(claims, version))
    }

    pub(crate) fn series_of(&self, version: &Version) -> Prefix {
        Prefix::of(version, self.series)
    }

    /// The code object versions that its facts speak of.
    pub(crate) fn code_objects(&self) -> impl Iterator<Item = u8> {
        self.claims.keys().filter_map(|name| name.strip_prefix(CODE_OBJECT_PREFIX)?.parse().ok())
    }

    /// One of its capabilities, in words.
    pub(crate) fn describe(&self, capability: &str) -> String {
        match (self.capabilities.get(capability), capability.strip_prefix(CODE_OBJECT_PREFIX)) {
            (Some(words), _) => words.clone(),
            (None, Some(version)) => format!("code object version {version}"),
            (None, None) => format!("support for {capability}"),
        }
    }
}

impl Requirement {
    pub(crate) fn is_for(&self, component: &str, capability: &str) -> bool {
        self.from == component && matches!(&self.want, Want::Capability(name) if name == capability)
    }
}
