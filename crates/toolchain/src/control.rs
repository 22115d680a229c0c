//! The control data of a binary package.

use deb822_fast::Paragraph;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Engine, Pinned, Tree};

use crate::packages::{BinaryPackage, Entry};
use crate::relation;

/// The files of a `.deb` that are for dpkg, such as `control` and `shlibs`.
pub fn control_files(engine: &Engine, package: &Pinned) -> Result<Tree> {
    engine.unpack_inner_tarball(package, "control")
}

/// A `.deb` that comes from no index.
#[derive(Debug)]
pub struct PackageFile(pub(crate) Entry);

impl PackageFile {
    /// Reads the control file of `file`, which must be a package for `architecture`.
    pub fn read(engine: &Engine, file: Pinned, architecture: &str) -> Result<Self> {
        let control = control_files(engine, &file)?.read(engine.store(), "control")?;
        Self::parse(&String::from_utf8_lossy(&control), file, architecture)
    }

    pub(crate) fn parse(control: &str, file: Pinned, architecture: &str) -> Result<Self> {
        let stanza: Paragraph = control
            .parse()
            .map_err(|error| Error::bad_input("its control file is malformed").reason(error))?;
        let field = |name| {
            let value = stanza.get(name).filter(|value| !value.is_empty() && value.is_ascii());
            value.ok_or_else(|| Error::bad_input(format!("its control file has no valid `{name}`")))
        };
        let built_for = field("Architecture")?;
        if built_for != architecture && built_for != "all" {
            let why = format!("it is for {built_for}, and this machine is {architecture}");
            return Err(Error::bad_input(why));
        }
        let name = field("Package")?.to_owned();
        let version = field("Version")?.to_owned();
        let entry = Entry::new(BinaryPackage { name, version, file }, &stanza);
        for relations in [&entry.depends, &entry.conflicts, &entry.provides] {
            relation::parse(relations, architecture)?;
        }
        Ok(Self(entry))
    }

    /// Its name, version and file.
    pub fn package(&self) -> &BinaryPackage {
        &self.0.package
    }

    /// All that decides which other packages it needs and allows, as one text.
    pub fn relations(&self) -> String {
        let Entry { package, depends, conflicts, provides, .. } = &self.0;
        [&package.name, &package.version, depends, conflicts, provides]
            .map(String::as_str)
            .join(";")
    }
}

#[cfg(test)]
mod tests {
    use rocsmith_engine::Digest;

    use super::*;

    #[test]
    fn a_file_needs_a_sound_control_file_for_this_architecture() {
        let parse = |control: &str| {
            let file = Pinned::new("a.deb", Digest::of(b""));
            PackageFile::parse(control, file, "amd64").map_err(|error| error.to_string())
        };
        assert!(parse("Package: a\nVersion: 1\nArchitecture: all\n").is_ok());
        for (control, why) in [
            ("Package: a\nVersion: 1\nArchitecture: arm64\n", "it is for arm64"),
            ("Package: a\nArchitecture: amd64\n", "no valid `Version`"),
            ("Package: a\nVersion: 1\nArchitecture: all\nDepends: b (1)\n", "is not a relation"),
        ] {
            assert!(parse(control).unwrap_err().contains(why), "{control}");
        }
    }
}
