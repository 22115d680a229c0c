//! Writes a `.deb`.

use std::collections::{BTreeMap, BTreeSet};

use md5::{Digest, Md5};
use object::Object;
use rocsmith_build::{Part, PartOrigin};
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Entry, Tree};

use super::{PackageFile, is_library};
use crate::archive;
use crate::archive::unwritten;
use crate::layout::folders_of;
use crate::prefix::{BUILD_IDS, SYSTEM_NAME};
use crate::split::{Package, Role};

/// What lintian would say of code objects, which are ELF files for a GPU.
const KERNEL_OVERRIDES: &str = include_str!("../../lintian/kernels");
const PROGRAM_OVERRIDES: &str = include_str!("../../lintian/programs");
const SYSTEM_OVERRIDES: &str = include_str!("../../lintian/system");
const LOADER_OVERRIDES: &str = include_str!("../../lintian/loader");

/// Whether `bytes` are an ELF file that has not been stripped.
fn has_symbols(bytes: &[u8]) -> bool {
    object::File::parse(bytes).is_ok_and(|file| file.section_by_name(".symtab").is_some())
}

/// `lines` as the continuation of a field, so that none can start a field or end the paragraph.
pub(super) fn folded<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    let line = |line: &str| match line.replace(char::is_control, " ").trim_end() {
        "" => " .\n".to_owned(),
        // A dot after one space is the format's own.
        text if text.starts_with('.') => format!("  {text}\n"),
        text => format!(" {text}\n"),
    };
    lines.into_iter().map(line).collect()
}

impl Package<'_> {
    pub(super) fn debian_section(&self) -> &'static str {
        match self.role {
            Role::Runtime if self.products.is_empty() => "metapackages",
            Role::Runtime | Role::System => "libs",
            Role::Development | Role::Headers => "libdevel",
            Role::DebugSymbols => "debug",
        }
    }
}

impl PackageFile<'_> {
    pub(super) fn debian_architecture(&self) -> &str {
        if self.is_portable() { "all" } else { self.host.name() }
    }

    pub(super) fn deb(&self) -> Result<Vec<u8>> {
        let store = self.store;
        let epoch = self.record.label.epoch;
        let (data, sums) = self.data_and_md5sums()?;
        let mut control = Tree::new();
        control.insert_bytes(store, "control", self.control(&data)?.as_bytes())?;
        control.insert_bytes(store, "md5sums", sums.as_bytes())?;
        if self.changes_loader_cache() {
            control.insert_bytes(store, "triggers", b"activate-noawait ldconfig\n")?;
        }

        let mut package = ar::Builder::new(Vec::new());
        for (name, bytes) in [
            ("debian-binary", b"2.0\n".to_vec()),
            ("control.tar.xz", archive::xz(store, &control, epoch)?),
            ("data.tar.xz", archive::xz(store, &data, epoch)?),
        ] {
            let mut header = ar::Header::new(name.into(), bytes.len() as u64);
            header.set_mtime(epoch.into());
            header.set_mode(0o100_644);
            package.append(&header, &*bytes).map_err(unwritten)?;
        }
        package.into_inner().map_err(unwritten)
    }

    /// The files that it installs, and the text of their `md5sums`.
    fn data_and_md5sums(&self) -> Result<(Tree, String)> {
        let mut data = self.files.clone();
        let mut sums = BTreeMap::new();
        let mut overrides = BTreeSet::new();
        for (path, entry) in self.files.iter() {
            let Some(digest) = entry.digest() else { continue };
            let bytes = self.store.read(digest)?;
            sums.insert(path.to_owned(), Md5::digest(&bytes));
            if path.ends_with(".co") || path.ends_with(".hsaco") {
                overrides.insert(KERNEL_OVERRIDES);
            } else if has_symbols(&bytes) && self.package.role == Role::Runtime {
                overrides.insert(PROGRAM_OVERRIDES);
            }
            // Debian's shared libraries are not executable.
            if is_library(path) {
                data.insert(path, Entry::file(*digest))?;
            }
        }
        if self.changes_loader_cache() {
            overrides.insert(LOADER_OVERRIDES);
        }
        if self.package.role == Role::System {
            overrides.insert(SYSTEM_OVERRIDES);
        }
        let mut add = |path: String, bytes: &[u8]| {
            sums.insert(path.clone(), Md5::digest(bytes));
            data.insert_bytes(self.store, path, bytes)
        };
        let name = &self.package.name;
        if self.package.role != Role::DebugSymbols {
            let changelog = archive::gzip(self.changelog().as_bytes())?;
            add(format!("usr/share/doc/{name}/copyright"), self.copyright()?.as_bytes())?;
            add(format!("usr/share/doc/{name}/changelog.Debian.gz"), &changelog)?;
        }
        if !overrides.is_empty() {
            let text = String::from_iter(overrides);
            add(format!("usr/share/lintian/overrides/{name}"), text.as_bytes())?;
        }
        // Such a package may have no documents but a link to those of the one that it is for.
        if self.package.role == Role::DebugSymbols {
            let runtime = Entry::Symlink(self.package.siblings[0].0.clone());
            data.insert(format!("usr/share/doc/{name}"), runtime)?;
        }
        Ok((data, sums.iter().map(|(path, sum)| format!("{sum:x}  {path}\n")).collect()))
    }

    fn control(&self, data: &Tree) -> Result<String> {
        let package = self.package;
        let label = &self.record.label;
        let siblings = package.siblings.iter();
        let mut depends = Vec::from_iter(
            siblings.map(|(name, version)| format!("{name} (= {version}-{})", label.revision)),
        );
        // Debian's rocBLAS has its own version in the path that it loads from.
        if let Some((loader, version)) = &package.loader
            && let Some(supply) = self.stack.components.get(*loader)
            && let Some(name) = &supply.package
        {
            let next = format!("{}.{}.{}", version.major, version.minor, version.patch + 1);
            depends.extend([format!("{name} (>= {version})"), format!("{name} (<< {next}~)")]);
            // Debian's idiom for one source version, with any rebuilds of it.
            depends.extend(
                package.newest_rocblas.iter().map(|newest| format!("{name} (<< {newest}.1~)")),
            );
        }
        depends.extend(self.shlibs_depends()?);
        let mut claims =
            Vec::from_iter(package.claimed().map(|(start, gpu)| format!("{start}-{gpu}")));
        claims.extend((package.role == Role::System).then(|| SYSTEM_NAME.to_owned()));
        // A program with no device code has one build ID for all GPUs, and dpkg lets no two packages
        // hold the file that is named after it.
        let is_debug = package.role == Role::DebugSymbols;
        claims.extend(is_debug.then(|| format!("{}-debug-symbols", self.base)));
        let claims = claims.join(", ");
        let older = |name| format!("{name} (<< {}-{})", self.version, label.revision);
        let replaces = package.split_from.as_ref().map(older).unwrap_or_default();
        let sources = |is_listed: fn(&Part) -> bool| {
            let parts = self.parts.iter().filter(|part| is_listed(part));
            let named = parts.filter_map(|part| match &part.origin {
                PartOrigin::Debian { package, version, .. } => {
                    Some(format!("{package} (= {version})"))
                }
                _ => None,
            });
            Vec::from_iter(BTreeSet::from_iter(named)).join(", ")
        };
        // Debian's policy, 7.8, keeps `Built-Using` for licences that oblige the archive to keep the source.
        let may_need_source =
            |part: &Part| part.license.as_ref().is_none_or(|license| license.contains("GPL"));
        // As dpkg-gencontrol counts: whole kibibytes, and one for each folder and link.
        let sizes = data
            .iter()
            .map(|(_, entry)| entry.digest().map_or(1, |digest| digest.size().div_ceil(1024)));
        let size = sizes.sum::<u64>() + folders_of(data).len() as u64;
        let fields = [
            ("Package", package.name.clone()),
            ("Source", if self.base == package.name { String::new() } else { self.base.clone() }),
            ("Version", format!("{}-{}", self.version, label.revision)),
            ("Architecture", self.debian_architecture().into()),
            ("Maintainer", label.maintainer.clone()),
            ("Installed-Size", size.to_string()),
            ("Depends", depends.join(", ")),
            ("Breaks", replaces.clone()),
            ("Replaces", replaces),
            ("Conflicts", claims.clone()),
            ("Provides", claims),
            ("Built-Using", sources(may_need_source)),
            ("Static-Built-Using", sources(|_| true)),
            ("Multi-Arch", if package.role == Role::Headers { "foreign" } else { "" }.into()),
            ("Auto-Built-Package", if is_debug { "debug-symbols" } else { "" }.into()),
            ("Build-Ids", self.build_ids().join(" ")),
            ("Section", package.debian_section().into()),
            ("Priority", "optional".into()),
            ("Homepage", label.homepage.clone().unwrap_or_default()),
            ("Description", package.description.summary.clone()),
        ];
        let fields = fields.iter().filter(|(_, value)| !value.is_empty());
        let text = String::from_iter(fields.map(|(name, value)| format!("{name}: {value}\n")));
        Ok(text + &folded(package.description.lines.iter().map(String::as_str)))
    }

    fn build_ids(&self) -> Vec<String> {
        let files = self.package.files.subtree(BUILD_IDS);
        files.iter().map(|(path, _)| path.trim_end_matches(".debug").replace('/', "")).collect()
    }

    pub(super) fn changelog(&self) -> String {
        let label = &self.record.label;
        let stack = &self.stack.name;
        format!(
            "{} ({}-{}) unstable; urgency=medium\n\n  * Built by rocsmith {} on the stack {stack}.\n\n -- {}  {}\n",
            self.base,
            self.version,
            label.revision,
            self.record.rocsmith,
            label.maintainer,
            label.date().format("%a, %d %b %Y %T +0000"),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// That folder is copied out of the checkout, and this crate is published without it.
    #[test]
    fn the_worked_example_has_the_same_overrides() {
        assert_eq!(include_str!("../../../../packaging/debian/kernels.lintian"), KERNEL_OVERRIDES);
    }
}
