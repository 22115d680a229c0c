//! Finds what to pin, by asking apt about signed indexes. Only `update` needs this.

mod host;
mod state;

use std::path::PathBuf;

use deb822_fast::{Deb822, Paragraph};
use rocsmith_diagnostic::{Error, Result};

pub use self::host::HostSources;
use self::state::State;
use crate::{Digest, Engine, Mirror, Pinned, files};

/// Which indexes to read.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct AptRequest {
    /// The archive.
    pub mirror: Mirror,
    /// Suites, such as `forky`.
    pub suites: Vec<String>,
    /// Archive areas. `main` by default.
    pub components: Vec<String>,
    /// A Debian architecture, such as `amd64`.
    pub architecture: String,
    /// The keys that may have signed the indexes. Debian's by default.
    pub keyring: PathBuf,
    /// Whether to refuse an index that is past its `Valid-Until` date.
    pub check_valid_until: bool,
}

impl AptRequest {
    /// A request for Debian's `main`, signed with Debian's keys.
    pub fn new(
        mirror: Mirror,
        suites: impl IntoIterator<Item: Into<String>>,
        architecture: impl Into<String>,
        check_valid_until: bool,
    ) -> Self {
        Self {
            mirror,
            suites: suites.into_iter().map(Into::into).collect(),
            components: vec!["main".into()],
            architecture: architecture.into(),
            keyring: "/usr/share/keyrings/debian-archive-keyring.gpg".into(),
            check_valid_until,
        }
    }
}

/// A binary package in an index.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct BinaryPackage {
    /// Its name.
    pub name: String,
    /// Its Debian version.
    pub version: String,
    /// Its `.deb`.
    pub file: Pinned,
}

/// A source package in an index.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourcePackage {
    /// Its name.
    pub name: String,
    /// Its Debian version.
    pub version: String,
    /// Its `.dsc` and tarballs, sorted by path.
    pub files: Vec<Pinned>,
}

/// Indexes whose signatures apt has checked, in a private folder that goes when this is dropped.
#[derive(Debug)]
pub struct AptIndex<'a> {
    state: State<'a>,
}

impl Engine {
    /// Downloads and checks the indexes. Needs `apt-get`, but neither root nor apt's own settings.
    pub fn apt_update(&self, request: &AptRequest) -> Result<AptIndex<'_>> {
        let what = format!("the indexes of {} from {}", request.suites.join(", "), request.mirror);
        if self.config.offline {
            return Err(
                Error::failed(format!("cannot read {what} offline")).hint("drop `--offline`")
            );
        }
        let _stage = self.progress().stage(format!("read {what}"), 0);
        let state = State::create(self, request)?;
        state.run("apt-get", &["update"]).map_err(|error| {
            let said = error.to_string();
            let error = error.context(format!("cannot read {what}"));
            if said.contains("is expired") {
                error.hint("use a mirror that is up to date, or turn off the stack's expiry check")
            } else if said.contains("not signed") || said.contains("signature") {
                error.hint(format!(
                    "only indexes signed by a key in {} are used: check the mirror, and that the \
                     keyring is recent enough for the suite",
                    request.keyring.display()
                ))
            } else {
                error
            }
        })?;
        Ok(AptIndex { state })
    }
}

impl AptIndex<'_> {
    /// The named packages and all that they depend on, sorted by name.
    ///
    /// A name may ask for a version or a suite, as `NAME=VERSION` or `NAME/SUITE`. Recommended
    /// packages are left out, and so are essential ones that nothing depends on by name.
    pub fn resolve(&self, names: &[impl AsRef<str>]) -> Result<Vec<BinaryPackage>> {
        let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
        names.iter().try_for_each(|name| state::check_word("package", name))?;
        let plan = self.state.run("apt-get", &[&["--simulate", "install"], &names[..]].concat());
        let plan =
            plan.map_err(|error| error.context(format!("cannot resolve {}", names.join(", "))))?;
        let chosen: Vec<String> = plan
            .lines()
            .filter_map(|line| {
                let (name, rest) = line.strip_prefix("Inst ")?.split_once(" (")?;
                Some(format!("{name}={}", rest.split(' ').next()?))
            })
            .collect();
        if chosen.is_empty() {
            return Ok(Vec::new());
        }
        let show: Vec<&str> =
            ["show"].into_iter().chain(chosen.iter().map(String::as_str)).collect();
        let stanzas = self.stanzas(&show)?;
        let mut packages = stanzas.iter().map(binary_package).collect::<Result<Vec<_>>>()?;
        packages.sort_by(|a, b| a.name.cmp(&b.name));
        // A version that is in two suites is shown once for each.
        packages.dedup_by(|a, b| a.name == b.name);
        Ok(packages)
    }

    /// `NAME/SUITE` as `NAME=VERSION`; any other name is kept. Asked for by suite, a package
    /// would have apt take from there even such dependencies as the other suites satisfy.
    pub fn pin(&self, name: &str) -> Result<String> {
        let Some((package, suite)) = name.split_once('/') else { return Ok(name.to_owned()) };
        state::check_word("package", name)?;
        let missing = || Error::failed(format!("the suite {suite} has no package `{package}`"));
        let stanzas = self.stanzas(&["show", name])?;
        Ok(format!("{package}={}", field(stanzas.iter().next().ok_or_else(missing)?, "Version")?))
    }

    /// Every version of a source package that the indexes list, in no particular order.
    ///
    /// A suite often holds several, for as long as some binary package was built from them.
    pub fn sources(&self, name: &str) -> Result<Vec<SourcePackage>> {
        state::check_word("package", name)?;
        let stanzas = self.stanzas(&["showsrc", "--only-source", name])?;
        if stanzas.is_empty() {
            return Err(Error::failed(format!("the indexes have no source package `{name}`")));
        }
        stanzas.iter().map(source_package).collect()
    }

    fn stanzas(&self, args: &[&str]) -> Result<Deb822> {
        let text = self.state.run("apt-cache", args)?;
        text.parse().map_err(|error| Error::failed("cannot read apt-cache's answer").reason(error))
    }
}

fn field<'a>(stanza: &'a Paragraph, name: &str) -> Result<&'a str> {
    stanza.get(name).ok_or_else(|| {
        let package = stanza.get("Package").unwrap_or("a package");
        Error::failed(format!("the index gives no `{name}` for {package}"))
    })
}

fn pinned(path: String, sha256: &str, size: &str) -> Result<Pinned> {
    let path = path.trim_start_matches("./").to_owned();
    files::check_relative(&path)?;
    let size =
        size.parse().map_err(|_| Error::failed(format!("`{size}` is not a size, for {path}")))?;
    Ok(Pinned::new(path, Digest::from_hex(sha256, size)?))
}

fn binary_package(stanza: &Paragraph) -> Result<BinaryPackage> {
    let get = |name| field(stanza, name);
    Ok(BinaryPackage {
        name: get("Package")?.into(),
        version: get("Version")?.into(),
        file: pinned(get("Filename")?.into(), get("SHA256")?, get("Size")?)?,
    })
}

fn source_package(stanza: &Paragraph) -> Result<SourcePackage> {
    let get = |name| field(stanza, name);
    let folder = get("Directory")?;
    let words: Vec<&str> = get("Checksums-Sha256")?.split_whitespace().collect();
    let mut files = (words.as_chunks().0.iter())
        .map(|[sha256, size, name]| pinned(format!("{folder}/{name}"), sha256, size))
        .collect::<Result<Vec<_>>>()?;
    files.sort();
    Ok(SourcePackage { name: get("Package")?.into(), version: get("Version")?.into(), files })
}
