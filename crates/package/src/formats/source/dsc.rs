//! Writes a Debian source package.

use std::collections::BTreeSet;

use md5::{Digest as _, Md5};
use rocsmith_build::ShippedSource;
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Entry, Tree, shell_word};
use sha1::Sha1;

use super::{SourceFile, SourcePackage, folder_of};
use crate::formats::PackageFile;
use crate::formats::deb::folded;
use crate::split::Role;

const STANDARDS_VERSION: &str = "4.7.4";
const RULES: &str = include_str!("../../../source-package/rules");
const COLLECT: &str = include_str!("../../../source-package/collect-debs");

impl SourcePackage<'_> {
    pub(super) fn debian_files(&self) -> Result<Vec<SourceFile>> {
        let main = self.main();
        let mut files = vec![self.data_tarball()?];
        for (component, source) in self.sources {
            // A Debian builder installs those packages.
            if !matches!(source, ShippedSource::Packages { .. }) {
                files.push(self.source_tarball(component, source)?);
            }
        }
        let start = format!("{}_{}-{}", main.base, main.version, main.record.label.revision);
        let packaging = self.packed("debian", &self.debian_folder()?)?;
        files.push((format!("{start}.debian.tar.xz"), packaging));
        let description = main.store.put(self.dsc(&files)?.as_bytes())?;
        files.insert(0, (format!("{start}.dsc"), description));
        Ok(files)
    }

    /// Debug symbols are never listed in a source package.
    fn listed(&self) -> impl Iterator<Item = &PackageFile<'_>> {
        self.binaries.iter().filter(|binary| binary.package.role != Role::DebugSymbols)
    }

    /// The fields that `debian/control` and the `.dsc` have in common.
    fn shared_fields(&self) -> String {
        let main = self.main();
        let label = &main.record.label;
        let mut needed = Vec::from_iter(self.build_dependencies.iter().cloned());
        needed.push(format!("rocsmith (>= {})", self.rocsmith_version()));
        let homepage = label.homepage.as_ref().map(|url| format!("Homepage: {url}\n"));
        format!(
            "Source: {}\nMaintainer: {}\n{}Standards-Version: {STANDARDS_VERSION}\nBuild-Depends: {}\n",
            main.base,
            label.maintainer,
            homepage.unwrap_or_default(),
            needed.join(", ")
        )
    }

    fn dsc(&self, files: &[SourceFile]) -> Result<String> {
        let main = self.main();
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
        let main = self.main();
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
        let folder = |component: &str, source: &ShippedSource| match source {
            ShippedSource::Packages { .. } => format!("debian/build/{}", folder_of(component)),
            _ => folder_of(component),
        };
        let mut text =
            "#!/bin/sh\n# Builds, tests and packages, into debian/build/packages.\nset -e\n"
                .to_owned();
        for (component, source) in self.sources {
            if let ShippedSource::Packages { names, .. } = source {
                let folder = folder(component, source);
                text += &format!(
                    "mkdir -p {folder}\n\
                     dpkg-query -L {} | grep ^/usr/ | tar -c --no-recursion --ignore-failed-read -T - | tar -xC {folder}\n",
                    names.join(" ")
                );
            }
        }
        text += &format!(
            "version=$(dpkg-parsechangelog -S Version)\n\
             set -- --out debian/build/packages --package-version \"${{version%-*}}\" --revision \"${{version##*-}}\" \\\n    \
             --maintainer \"$(dpkg-parsechangelog -S Maintainer)\" --toolchain {} \"$@\"\n\
             export ROCSMITH_CACHE=\"$PWD/debian/build/cache\"\n",
            shell_word(&self.main().stack.llvm_prefix)
        );
        text + &self.build_command(folder)
    }
}
