//! Versions as people write them, and ranges as manifests do.

use std::fmt;

use rocsmith_diagnostic::{Error, Result};
use semver::{Op, Version, VersionReq};

use crate::suggest::shown;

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
        let tags = ["rocm-", "llvmorg-", "v"];
        let text = tags.iter().find_map(|tag| text.strip_prefix(tag)).unwrap_or(text);
        let numbers = text.split(['-', '+', '~']).next().unwrap_or_default();
        let numbers = numbers.strip_suffix("git").unwrap_or(numbers);
        match numbers.split('.').map(str::parse).collect::<Result<Vec<u64>, _>>() {
            Ok(parts) if parts.len() <= 3 => Ok(Self(parts)),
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
        self.0.iter().zip([version.major, version.minor, version.patch]).all(|(a, b)| *a == b)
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
    let version = Version::parse(text).ok().filter(|v| v.pre.is_empty() && v.build.is_empty());
    version
        .ok_or_else(|| format!("`{}` is not a version of three numbers, like `7.0.2`", shown(text)))
}

/// A range in a manifest: one or more `semver` requirements, joined by `||`.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Range(Vec<VersionReq>);

impl Range {
    pub(crate) fn any() -> Self {
        Self(vec![VersionReq::STAR])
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
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(VersionReq::to_string).collect::<Vec<_>>().join(" || "))
    }
}
