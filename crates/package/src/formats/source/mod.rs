//! Source packages, from which a distro's builder makes the same binary packages with its own
//! compiler and no network.

mod dsc;
mod spec;

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_build::ShippedSource;
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Digest, Tree, shell_word};

use super::PackageFile;
use crate::record::{DATA, LOGIC, OVERLAYS};
use crate::{Format, archive};

/// The source of some binary packages, which are all `deb` or all `rpm`.
pub(crate) struct SourcePackage<'a> {
    /// The first has files of the component itself, and gives the name and the version.
    pub binaries: &'a [PackageFile<'a>],
    /// rocsmith's data for all their targets.
    pub enclosures: &'a Tree,
    /// The arguments of `rocsmith package` that say what to build.
    pub arguments: Vec<String>,
    pub sources: &'a BTreeMap<String, ShippedSource>,
    /// By Debian's names.
    pub build_dependencies: &'a BTreeSet<String>,
    /// The file names of the shared libraries that are in our own packages.
    pub own_libraries: BTreeSet<&'a str>,
}

/// A file of a source package, in the store.
type SourceFile = (String, Digest);

impl SourcePackage<'_> {
    /// Its files. The `.dsc` or the `.spec` is first.
    pub(crate) fn encode(&self) -> Result<Vec<SourceFile>> {
        match self.main().record.kind {
            Format::Deb => self.debian_files(),
            _ => self.rpm_files(),
        }
    }

    fn main(&self) -> &PackageFile<'_> {
        &self.binaries[0]
    }

    /// A `.tar.xz` that has `files` in the folder `top`.
    fn packed(&self, top: &str, files: &Tree) -> Result<Digest> {
        let PackageFile { store, record, .. } = self.main();
        let mut below_top = Tree::new();
        below_top.merge(top, files)?;
        store.put(&archive::xz(store, &below_top, record.label.epoch)?)
    }

    /// The tarball of rocsmith's data. Both formats name their tarballs as Debian requires, so an
    /// output folder has each one once.
    fn data_tarball(&self) -> Result<SourceFile> {
        let PackageFile { base, version, .. } = self.main();
        Ok((format!("{base}_{version}.orig.tar.xz"), self.packed(base, self.enclosures)?))
    }

    fn source_tarball(&self, component: &str, source: &ShippedSource) -> Result<SourceFile> {
        let PackageFile { base, version, .. } = self.main();
        let name = format!("{base}_{version}.orig-{}.tar", folder_of(component));
        match source {
            ShippedSource::Tarball(tarball) => {
                let compression = tarball.name().rsplit('.').next().unwrap_or_default();
                Ok((format!("{name}.{compression}"), tarball.digest))
            }
            ShippedSource::Files(files) | ShippedSource::Packages { files, .. } => {
                Ok((format!("{name}.xz"), self.packed(component, files)?))
            }
        }
    }

    /// The shell command that builds the packages in an unpacked source, with the script's own
    /// arguments last. `source_folder` gives the folder of a component's source.
    fn build_command(&self, source_folder: impl Fn(&str, &ShippedSource) -> String) -> String {
        let main = self.main();
        let label = &main.record.label;
        let mut arguments = self.arguments.clone();
        arguments.push(format!("--format={}", main.record.kind));
        arguments.push(format!("--data={DATA}"));
        let overlays = (1..).map(|number| format!("{OVERLAYS}/{number}"));
        for folder in overlays.take_while(|folder| !self.enclosures.subtree(folder).is_empty()) {
            arguments.push(format!("--overlay={folder}"));
        }
        if !self.enclosures.subtree(LOGIC).is_empty() {
            arguments.push(format!("--logic={LOGIC}"));
        }
        for (component, source) in self.sources {
            arguments.push(format!("--source={component}={}", source_folder(component, source)));
        }
        arguments.push(format!("--name={}", main.base));
        arguments.extend(label.description.iter().map(|text| format!("--description={text}")));
        arguments.extend(label.homepage.iter().map(|url| format!("--homepage={url}")));

        let mut command = "exec rocsmith package --offline \\\n".to_owned();
        for argument in arguments {
            command += &format!("    {} \\\n", shell_word(&argument));
        }
        command + "    \"$@\"\n"
    }

    /// The least version of rocsmith that builds it, as packages write versions.
    fn rocsmith_version(&self) -> String {
        self.main().record.rocsmith.replace('-', "~")
    }
}

/// The folder that a component's tarball is unpacked into. `dpkg-source` allows few characters.
fn folder_of(component: &str) -> String {
    format!("source-{}", component.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-"))
}
