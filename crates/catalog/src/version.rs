//! Versions as people write them, and ranges as manifests do.

use std::fmt;

use rocsmith_diagnostic::{Error, Result};
use semver::{Comparator, Op, Version, VersionReq};

use crate::suggest::shown;

/// What comes before the `-` in the names of tags and of versioned packages.
const TAGS: [&str; 7] = ["rocm", "therock", "llvmorg", "llvm", "clang", "gcc", "releases/gcc"];

/// What marks a snapshot, a release candidate, a nightly wheel or a repacked source.
const SUFFIXES: [&str; 6] = ["git", "rc", "a20", ".dev", ".dfsg", ".ds"];

/// The component version in a package's: 21.1.8 in `1:21.1.8-13`, 7.0.2 in `7.0.2+dfsg-3`.
pub fn upstream_version(package_version: &str) -> Result<Version> {
    Ok(Prefix::parse(package_version)?.padded())
}

/// The first one to three numbers of a version: `5.7` stands for every 5.7.x.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Prefix(Vec<u64>);

impl Prefix {
    /// Drops a package's epoch and revision, and a tag's prefix.
    pub(crate) fn parse(written: &str) -> Result<Self> {
        let lower = written.trim().to_ascii_lowercase();
        let text = match lower.split_once(':') {
            Some((epoch, rest)) if epoch.parse::<u32>().is_ok() => rest,
            _ => &lower,
        };
        let text = match text.split_once('-') {
            Some((tag, rest)) if TAGS.contains(&tag) => rest,
            _ => text.strip_prefix('v').unwrap_or(text),
        };
        let numbers = text.split(['-', '+', '~', '_', '^']).next().unwrap_or_default();
        let suffix = SUFFIXES.iter().filter_map(|suffix| numbers.find(suffix)).min();
        let numbers = suffix.map_or(numbers, |start| &numbers[..start]);
        let numbers = numbers.trim_end_matches(".x").trim_end_matches(".*");
        match numbers.split('.').map(str::parse).collect::<Result<Vec<u64>, _>>() {
            Ok(parts) if parts.len() <= 3 => Ok(Self(parts)),
            // AMD's packages repeat the release as a fourth number: `6.4.4.60404`.
            Ok(parts) if parts.len() == 4 && parts[3] >= 10_000 => Ok(Self(parts[..3].to_vec())),
            _ => Err(Error::bad_input(format!("`{}` is not a version", shown(written)))
                .hint("write it like `16`, `5.7`, `rocm-5.7.1` or `1:16.0.6-15`")),
        }
    }

    /// The first `length` numbers of `version`.
    pub(crate) fn of(version: &Version, length: usize) -> Self {
        Self([version.major, version.minor, version.patch].into_iter().take(length).collect())
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn matches(&self, version: &Version) -> bool {
        [version.major, version.minor, version.patch].starts_with(&self.0)
    }

    /// Whether every version that `other` matches is one of its own.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        other.0.starts_with(&self.0)
    }

    /// Every version that matches.
    pub(crate) fn range(&self) -> Range {
        Range::parse(&format!("={self}")).expect("one to three numbers make a range")
    }

    /// The lowest version that matches.
    pub(crate) fn padded(&self) -> Version {
        let part = |index: usize| self.0.get(index).copied().unwrap_or(0);
        Version::new(part(0), part(1), part(2))
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(u64::to_string).collect::<Vec<_>>().join("."))
    }
}

/// A version in a manifest: three numbers.
pub(crate) fn parse_exact(text: &str) -> Result<Version, String> {
    match Version::parse(text) {
        Ok(version) if version.pre.is_empty() && version.build.is_empty() => Ok(version),
        _ => Err(format!("`{}` is not a version of three numbers, like `7.0.2`", shown(text))),
    }
}

/// A range in a manifest: one or more `semver` requirements, joined by `||`.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Range(Vec<VersionReq>);

impl Range {
    pub(crate) fn any() -> Self {
        Self(vec![VersionReq::STAR])
    }

    /// These versions and no others.
    pub(crate) fn exactly<'a>(versions: impl IntoIterator<Item = &'a Version>) -> Self {
        Self(versions.into_iter().flat_map(|version| Prefix::of(version, 3).range().0).collect())
    }

    /// Every version that one of `prefixes` matches.
    pub(crate) fn of_prefixes<'a>(prefixes: impl IntoIterator<Item = &'a Prefix>) -> Self {
        Self(prefixes.into_iter().flat_map(|prefix| prefix.range().0).collect())
    }

    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let part = |part: &str| match VersionReq::parse(part) {
            // To `semver` a bare `5.7` reaches up to 6, which nobody would mean here.
            Ok(range) if range.comparators.iter().any(|part| part.op == Op::Caret) => Err(format!(
                "the range `{}` needs `=`, `<`, `<=`, `>` or `>=` before each version",
                shown(text)
            )),
            Ok(range) => Ok(range),
            Err(error) => {
                Err(format!("`{}` is not a range like `>=5.7, <7`: {error}", shown(text)))
            }
        };
        text.split("||").map(part).collect::<Result<_, _>>().map(Self)
    }

    pub(crate) fn contains(&self, version: &Version) -> bool {
        self.0.iter().any(|range| range.matches(version))
    }

    /// Each of its parts, such as `20 to 21` or `13.0.1 or later`.
    pub(crate) fn in_words(&self) -> impl Iterator<Item = String> {
        let number = |bound: &Comparator| {
            Prefix([Some(bound.major), bound.minor, bound.patch].into_iter().flatten().collect())
        };
        self.0.iter().map(move |range| match &range.comparators[..] {
            [only] if only.op == Op::Exact => number(only).to_string(),
            [only] if only.op == Op::GreaterEq => format!("{} or later", number(only)),
            [from, to] if (from.op, to.op) == (Op::GreaterEq, Op::LessEq) => {
                format!("{} to {}", number(from), number(to))
            }
            _ => range.to_string(),
        })
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(VersionReq::to_string).collect::<Vec<_>>().join(" || "))
    }
}
