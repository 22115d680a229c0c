//! Writes an RPM spec with its sources, as a distro's package repository has them.

use std::collections::BTreeSet;

use rocsmith_diagnostic::Result;

use super::{SourceFile, SourcePackage, folder_of};
use crate::Label;
use crate::formats::PackageFile;

const COLLECT: &str = include_str!("../../../source-package/collect-rpms");

/// Fedora's names for the Debian packages that recipes build with, less LLVM's version.
const FEDORA_NAMES: [(&str, &str); 19] = [
    ("clang", "rocm-clang"),
    ("clang-tools", "rocm-clang"),
    ("cmake", "cmake"),
    ("libamdhip64-dev", "rocm-hip-devel"),
    ("libclang-rt-dev", "rocm-clang-runtime-devel"),
    ("libfmt-dev", "fmt-devel"),
    ("libgtest-dev", "gtest-devel"),
    ("librocblas-dev", "rocblas-devel"),
    ("libroctx-dev", "roctracer-devel"),
    ("libsqlite3-dev", "sqlite-devel"),
    ("libzstd-dev", "libzstd-devel"),
    ("lld", "rocm-lld"),
    ("llvm", "rocm-llvm"),
    ("llvm-dev", "rocm-llvm-devel"),
    ("ninja-build", "ninja-build"),
    ("nlohmann-json3-dev", "json-devel"),
    ("pkgconf", "pkgconf"),
    ("python3-minimal", "python3"),
    ("rocm-cmake", "rocm-cmake"),
];

const SETTINGS: &str = "\
# The folder of the compiler's programs. On Fedora, rocm-compilersupport-macros names ROCm's own.
%{!?rocmllvm_bindir:%global rocmllvm_bindir %{_bindir}}
# rocsmith has stripped the files and then tested them, so nothing may change them.
%global debug_package %{nil}
%global __os_install_post %{nil}
%global _build_id_links none
%bcond check 1
";

/// The start of `%prep`. Each component's tarball has one top folder, of any name.
const UNPACK: &str = "\
%setup -q -c -T
tar -xf %{SOURCE0} --strip-components=2
unpack() { mkdir top; tar -xf \"$1\" -C top; mv -T top/* \"$2\"; rmdir top; }
";

/// rpmbuild refuses a changelog entry from before 1990, and a package's default date is earlier.
const EARLIEST_ENTRY: u32 = 631_152_000;

impl SourcePackage<'_> {
    pub(super) fn rpm_files(&self) -> Result<Vec<SourceFile>> {
        let PackageFile { base, store, .. } = self.main();
        let command = self.build_command(|component, _| folder_of(component));
        let build = format!("#!/bin/sh\n# Builds, tests and packages.\n{command}");
        let mut files = vec![
            self.data_tarball()?,
            (format!("{base}-build.sh"), store.put(build.as_bytes())?),
            (format!("{base}-collect.sh"), store.put(COLLECT.as_bytes())?),
        ];
        let mut unpack = UNPACK.to_owned();
        for (component, source) in self.sources {
            unpack += &format!("unpack %{{SOURCE{}}} {}\n", files.len(), folder_of(component));
            files.push(self.source_tarball(component, source)?);
        }
        let spec = store.put(self.spec(&files, &unpack).as_bytes())?;
        files.insert(0, (format!("{base}.spec"), spec));
        Ok(files)
    }

    fn spec(&self, files: &[SourceFile], unpack: &str) -> String {
        let main = self.main();
        let names = Vec::from_iter(self.binaries.iter().map(|binary| binary.package.name.as_str()));
        let mut text = format!("{SETTINGS}{}\n{}", self.own_library_filter(), self.preamble(files));
        // rpm takes the relations and the description of the package that is named like the
        // source from the top of the spec. A library of headers has no such package.
        match self.binaries.iter().find(|binary| binary.package.name == main.base) {
            Some(binary) => text += &self.package_fields(binary),
            None => text += &format!("{}\n%description\n{}", summary(main), description(main)),
        }
        for binary in self.binaries.iter().filter(|binary| binary.package.name != main.base) {
            text += &format!("\n%package -n {}\n", binary.package.name);
            if binary.is_portable() {
                text += "BuildArch: noarch\n";
            }
            text += &self.package_fields(binary);
        }
        text += &format!(
            "\n%prep\n{unpack}\n\
             %build\n\
             export ROCSMITH_CACHE=\"$PWD/cache\"\n\
             sh %{{SOURCE1}} --toolchain %{{rocmllvm_bindir}}/.. --jobs %{{_smp_build_ncpus}} --out packages \\\n    \
             --package-version %{{version}} --revision %{{release}} %{{!?with_check:--run none}}\n\n\
             %install\n\
             sh %{{SOURCE2}} %{{buildroot}} {}\n\n",
            names.join(" ")
        );
        for name in names {
            text += &format!("%files -n {name} -f {name}.files\n");
        }
        let (author, change) = main.rpm_changelog_entry();
        let epoch = main.record.label.epoch.max(EARLIEST_ENTRY);
        let date = Label { epoch, ..Label::default() }.date().format("%a %b %d %Y");
        text + &format!("\n%changelog\n* {date} {}\n{change}\n", literal(&author))
    }

    /// Our libraries are in a private prefix, so their packages provide no sonames. This keeps rpm
    /// from requiring those, which would bring in the system's libraries of the same names.
    fn own_library_filter(&self) -> String {
        let stems = self.own_libraries.iter().filter_map(|name| Some(name.split_once(".so")?.0));
        let patterns = stems.map(|stem| {
            stem.replace(|letter: char| !letter.is_ascii_alphanumeric(), ".") + "[.]so"
        });
        let mut patterns = BTreeSet::from_iter(patterns);
        patterns.extend(["cmake[(]", "pkgconfig[(]"].map(String::from));
        format!(
            "# Packages require what is in the private prefix by the name of its package.\n\
             %global __requires_exclude ^({})\n",
            Vec::from_iter(patterns).join("|")
        )
    }

    fn preamble(&self, files: &[SourceFile]) -> String {
        let main = self.main();
        let label = &main.record.label;
        let mut text = format!(
            "Name: {}\nVersion: {}\nRelease: {}%{{?dist}}\nLicense: {}\n",
            main.base,
            main.version,
            label.revision,
            literal(&main.license())
        );
        text.extend(label.homepage.iter().map(|url| format!("URL: {}\n", literal(url))));
        for (number, (name, _)) in files.iter().enumerate() {
            text += &format!("Source{number}: {name}\n");
        }
        text += &format!("BuildRequires: rocsmith >= {}\n", self.rocsmith_version());
        text += "BuildRequires: rocm-compilersupport-macros\n";
        let lines = self.build_dependencies.iter().map(|debian| match fedora_name(debian) {
            Some(name) => format!("BuildRequires: {name}\n"),
            None => format!("# On Debian the build also has {}.\n", literal(debian)),
        });
        text.extend(BTreeSet::from_iter(lines));
        text
    }

    /// From a package's summary to its description. rpm finds the system's libraries by itself.
    fn package_fields(&self, binary: &PackageFile<'_>) -> String {
        let main = self.main();
        let mut text = summary(binary) + "AutoProv: no\n";
        let relations = binary.rpm_relations("%{release}");
        for (tag, dependencies) in [
            ("Requires", relations.requires),
            ("Provides", relations.provides),
            ("Conflicts", relations.conflicts),
        ] {
            for mut dependency in dependencies {
                let is_from_this_spec =
                    self.binaries.iter().any(|other| other.package.name == dependency.name);
                if is_from_this_spec || tag == "Provides" {
                    dependency.version = dependency.version.replace(&main.version, "%{version}");
                }
                text += &format!("{tag}: {dependency}\n");
            }
        }
        text + &format!("\n%description -n {}\n{}", binary.package.name, description(binary))
    }
}

fn fedora_name(debian: &str) -> Option<&'static str> {
    let words = debian.split('-').filter(|word| word.parse::<u32>().is_err());
    let unversioned = Vec::from_iter(words).join("-");
    FEDORA_NAMES.iter().find(|(name, _)| *name == unversioned).map(|(_, fedora)| *fedora)
}

fn summary(binary: &PackageFile<'_>) -> String {
    format!("Summary: {}\n", literal(&binary.package.description.summary))
}

fn description(binary: &PackageFile<'_>) -> String {
    let lines = binary.package.description.lines.iter();
    lines.map(|line| format!("{}\n", literal(line))).collect()
}

/// A line of text, in which rpm finds no macro. rpm looks for sections, conditions and comments
/// after it has expanded macros, so a no-break space goes before a line that starts like one.
fn literal(line: &str) -> String {
    let guard = if line.trim_start().starts_with(['%', '#']) { "\u{a0}" } else { "" };
    format!("{guard}{}", line.replace('%', "%%"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn debians_names_lose_llvms_version_and_an_unknown_one_is_not_guessed() {
        assert_eq!(fedora_name("libclang-rt-21-dev"), Some("rocm-clang-runtime-devel"));
        assert_eq!(fedora_name("nlohmann-json3-dev"), Some("json-devel"));
        assert_eq!(fedora_name("libeigen3-dev"), None);
    }
}
