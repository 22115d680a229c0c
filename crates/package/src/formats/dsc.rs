//! Writes a Debian source package, from which `dpkg-buildpackage` makes the same binary packages with
//! the distro's own compiler and no network.

use std::collections::{BTreeMap, BTreeSet};

use md5::{Digest as _, Md5};
use rocsmith_build::ShippedSource;
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Digest, Entry, Tree, shell_word};
use sha1::Sha1;

use super::PackageFile;
use super::deb::folded;
use crate::archive;
use crate::record::{DATA, LOGIC, OVERLAYS};
use crate::split::Role;

const STANDARDS_VERSION: &str = "4.7.4";
const RULES: &str = include_str!("../../source-package/rules");
const COLLECT: &str = include_str!("../../source-package/collect");

/// The source of some binary packages.
pub(crate) struct SourcePackage<'a> {
    /// The first has files of the component itself, and gives the name and the version.
    pub binaries: &'a [PackageFile<'a>],
    /// rocsmith's data for all their targets.
    pub enclosures: &'a Tree,
    /// The arguments of `rocsmith package` that say what to build.
    pub arguments: Vec<String>,
    pub sources: &'a BTreeMap<String, ShippedSource>,
    pub build_dependencies: &'a BTreeSet<String>,
}

impl SourcePackage<'_> {
    /// Its files, in the store. The `.dsc` is first.
    pub(crate) fn encode(&self) -> Result<Vec<(String, Digest)>> {
        let main = &self.binaries[0];
        let store = main.store;
        let start = format!("{}_{}", main.base, main.version);
        let packed = |top: &str, files: &Tree| {
            let mut below_top = Tree::new();
            below_top.merge(top, files)?;
            store.put(&archive::xz(store, &below_top, main.record.label.epoch)?)
        };
        let mut files =
            vec![(format!("{start}.orig.tar.xz"), packed(&main.base, self.enclosures)?)];
        for (component, source) in self.sources {
            let name = format!("{start}.orig-{}.tar", folder_of(component));
            match source {
                ShippedSource::Tarball(tarball) => {
                    let compression = tarball.name().rsplit('.').next().unwrap_or_default();
                    files.push((format!("{name}.{compression}"), tarball.digest));
                }
                ShippedSource::Files(tree) => {
                    files.push((format!("{name}.xz"), packed(component, tree)?));
                }
                ShippedSource::Packages(_) => {}
            }
        }
        let start = format!("{start}-{}", main.record.label.revision);
        files.push((format!("{start}.debian.tar.xz"), packed("debian", &self.debian_folder()?)?));
        let description = store.put(self.dsc(&files)?.as_bytes())?;
        files.insert(0, (format!("{start}.dsc"), description));
        Ok(files)
    }

    /// Debug symbols are never listed in a source package.
    fn listed(&self) -> impl Iterator<Item = &PackageFile<'_>> {
        self.binaries.iter().filter(|binary| binary.package.role != Role::DebugSymbols)
    }

    /// The fields that `debian/control` and the `.dsc` have in common.
    fn shared_fields(&self) -> String {
        let main = &self.binaries[0];
        let label = &main.record.label;
        let mut needed = Vec::from_iter(self.build_dependencies.iter().cloned());
        needed.push(format!("rocsmith (>= {})", main.record.rocsmith.replace('-', "~")));
        let homepage = label.homepage.as_ref().map(|url| format!("Homepage: {url}\n"));
        format!(
            "Source: {}\nMaintainer: {}\n{}Standards-Version: {STANDARDS_VERSION}\nBuild-Depends: {}\n",
            main.base,
            label.maintainer,
            homepage.unwrap_or_default(),
            needed.join(", ")
        )
    }

    fn dsc(&self, files: &[(String, Digest)]) -> Result<String> {
        let main = &self.binaries[0];
        let names = Vec::from_iter(self.listed().map(|binary| binary.package.name.as_str()));
        let architectures =
            BTreeSet::from_iter(self.listed().map(PackageFile::debian_architecture));
        let mut text = format!(
            "Format: 3.0 (quilt)\n{}Binary: {}\nArchitecture: {}\nVersion: {}-{}\nPackage-List:\n",
            self.shared_fields(),
            names.join(", "),
            Vec::from_iter(architectures).join(" "),
            main.version,
            main.record.label.revision,
        );
        for binary in self.listed() {
            let package = binary.package;
            let section = package.debian_section();
            text += &format!(
                " {} deb {section} optional arch={}\n",
                package.name,
                binary.debian_architecture()
            );
        }
        let (mut sha1, mut sha256, mut md5) = (String::new(), String::new(), String::new());
        for (name, digest) in files {
            let bytes = main.store.read(digest)?;
            let size = digest.size();
            sha1 += &format!(" {:x} {size} {name}\n", Sha1::digest(&bytes));
            sha256 += &format!(" {} {size} {name}\n", digest.hex());
            md5 += &format!(" {:x} {size} {name}\n", Md5::digest(&bytes));
        }
        Ok(format!("{text}Checksums-Sha1:\n{sha1}Checksums-Sha256:\n{sha256}Files:\n{md5}"))
    }

    fn debian_folder(&self) -> Result<Tree> {
        let main = &self.binaries[0];
        let mut control = self.shared_fields() + "Section: libs\nRules-Requires-Root: no\n";
        for binary in self.listed() {
            let package = binary.package;
            control += &format!(
                "\nPackage: {}\nArchitecture: {}\nSection: {}\nDescription: {}\n{}",
                package.name,
                binary.debian_architecture(),
                package.debian_section(),
                package.description.summary,
                folded(package.description.lines.iter().map(String::as_str)),
            );
        }
        let mut folder = Tree::new();
        for (name, text, executable) in [
            ("changelog", main.changelog(), false),
            ("control", control, false),
            ("copyright", main.copyright()?, false),
            ("source/format", "3.0 (quilt)\n".to_owned(), false),
            ("rules", RULES.to_owned(), true),
            ("collect", COLLECT.to_owned(), true),
            ("build-packages", self.build_script(), true),
        ] {
            let digest = main.store.put(text.as_bytes())?;
            folder.insert(name, Entry::File { digest, executable })?;
        }
        Ok(folder)
    }

    /// The script that runs rocsmith. The version and the maintainer are the changelog's.
    fn build_script(&self) -> String {
        let main = &self.binaries[0];
        let label = &main.record.label;
        let mut text =
            "#!/bin/sh\n# Builds, tests and packages, into debian/build/packages.\nset -e\n"
                .to_owned();
        let mut arguments = self.arguments.clone();
        arguments.push(format!("--toolchain={}", main.stack.llvm_prefix));
        arguments.push(format!("--data={DATA}"));
        let overlays = (1..).map(|number| format!("{OVERLAYS}/{number}"));
        for folder in overlays.take_while(|folder| !self.enclosures.subtree(folder).is_empty()) {
            arguments.push(format!("--overlay={folder}"));
        }
        if !self.enclosures.subtree(LOGIC).is_empty() {
            arguments.push(format!("--logic={LOGIC}"));
        }
        for (component, source) in self.sources {
            let mut folder = folder_of(component);
            if let ShippedSource::Packages(names) = source {
                folder = format!("debian/build/{folder}");
                text += &format!(
                    "mkdir -p {folder}\n\
                     dpkg-query -L {} | grep ^/usr/ | tar -c --no-recursion --ignore-failed-read -T - | tar -xC {folder}\n",
                    names.join(" ")
                );
            }
            arguments.push(format!("--source={component}={folder}"));
        }
        arguments.push(format!("--name={}", main.base));
        arguments.extend(label.description.iter().map(|text| format!("--description={text}")));
        arguments.extend(label.homepage.iter().map(|url| format!("--homepage={url}")));
        text += "version=$(dpkg-parsechangelog -S Version)\n\
                 ROCSMITH_CACHE=$PWD/debian/build/cache exec rocsmith package --offline --format deb \\\n    \
                 --out debian/build/packages --package-version \"${version%-*}\" --revision \"${version##*-}\" \\\n    \
                 --maintainer \"$(dpkg-parsechangelog -S Maintainer)\" \\\n";
        for argument in arguments {
            text += &format!("    {} \\\n", shell_word(&argument));
        }
        text + "    \"$@\"\n"
    }
}

/// The folder that `dpkg-source` unpacks a component's tarball into. It allows few characters.
fn folder_of(component: &str) -> String {
    format!("source-{}", component.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-"))
}
