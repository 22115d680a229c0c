//! Writes a `.conda`: a zip file with a tar file of what is installed, and one about that.

use std::collections::BTreeSet;
use std::io::{Cursor, Write};

use chrono::{Datelike, Timelike};
use rocsmith_catalog::Version;
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Entry, Tree};
use serde_json::{Value, json};
use zip::write::SimpleFileOptions;

use super::PackageFile;
use crate::archive::unwritten;
use crate::split::Role;
use crate::{archive, to_json};

/// How sonames start, and conda-forge's packages for them. Any other is left to the system.
const LIBRARIES: [(&str, &str); 5] = [
    ("libgcc_s.", "libgcc"),
    ("libgomp.", "libgomp"),
    ("libsqlite3.", "libsqlite >=3,<4.0a0"),
    ("libz.", "libzlib >=1.2,<2.0a0"),
    ("libzstd.", "zstd >=1.5,<2.0a0"),
];
/// The same for those of ROCm, each with the component whose release the package must be of.
const ROCM_LIBRARIES: [(&str, &str, &str); 3] = [
    ("libamdhip64.", "hip-runtime-amd", "hip"),
    ("libhiprtc.", "hip-runtime-amd", "hip"),
    ("librocblas.", "rocblas", "rocblas"),
];
/// The last number of each of libstdc++'s recent symbol versions, and the GCC that brought it.
const GLIBCXX: [(u32, &str); 7] =
    [(29, "11"), (30, "12"), (31, "13.1"), (32, "13.2"), (33, "14"), (34, "15"), (35, "16")];

/// The dependency that provides `soname` with these symbol `versions`, if conda has one.
fn provider(
    soname: &str,
    versions: &BTreeSet<String>,
    release_of: impl Fn(&str) -> Option<Version>,
) -> Option<String> {
    let newest = |start: &str| -> Option<Vec<u32>> {
        let numbers = |symbol: &String| {
            symbol.strip_prefix(start)?.split('.').map(|number| number.parse().ok()).collect()
        };
        versions.iter().filter_map(numbers).max()
    };
    if soname.starts_with("libc.") {
        let [major, minor, ..] = newest("GLIBC_")?[..] else { return None };
        return Some(format!("__glibc >={major}.{minor}"));
    }
    if soname.starts_with("libstdc++.") {
        let needed = newest("GLIBCXX_3.4.").and_then(|numbers| numbers.first().copied());
        let gcc = GLIBCXX.iter().rfind(|(number, _)| Some(*number) <= needed);
        return Some(gcc.map_or("libstdcxx".into(), |(_, gcc)| format!("libstdcxx >={gcc}")));
    }
    if let Some((_, name, component)) =
        ROCM_LIBRARIES.iter().find(|each| soname.starts_with(each.0))
    {
        // A soname lasts for a major release.
        let range = |Version { major, minor, .. }| format!(" >={major}.{minor},<{}.0a0", major + 1);
        return Some(format!("{name}{}", release_of(component).map(range).unwrap_or_default()));
    }
    LIBRARIES.iter().find(|(start, _)| soname.starts_with(start)).map(|(_, name)| (*name).into())
}

/// What conda calls the build string, which is part of a package's name.
pub(super) fn build_string(label: &crate::Label) -> String {
    format!("rocsmith_{}", label.revision.replace('+', "_"))
}

impl PackageFile<'_> {
    fn conda_build(&self) -> String {
        build_string(&self.record.label)
    }

    pub(super) fn conda_stem(&self) -> String {
        format!("{}-{}-{}", self.package.name, self.version, self.conda_build())
    }

    pub(super) fn conda(&self) -> Result<Vec<u8>> {
        let store = self.store;
        let label = &self.record.label;
        let description = &self.package.description;
        let mut files = self.licences(&format!("share/licenses/{}", self.package.name))?;
        files.merge("", &self.files)?;
        let paths = files.iter().map(|(path, entry)| match entry {
            Entry::Symlink(_) => json!({ "_path": path, "path_type": "softlink" }),
            Entry::File { digest, .. } => {
                json!({ "_path": path, "path_type": "hardlink", "sha256": digest.hex(), "size_in_bytes": digest.size() })
            }
        });
        let mut about = json!({
            "summary": description.summary,
            "description": description.lines.join("\n"),
            "license": self.license(),
        });
        if let Some(url) = &label.homepage {
            about["home"] = json!(url);
        }
        let mut info = self.licences("info/licenses")?;
        for (name, bytes) in [
            ("index.json", to_json(&self.index())),
            ("about.json", to_json(&about)),
            ("paths.json", to_json(&json!({ "paths": Vec::from_iter(paths), "paths_version": 1 }))),
            (
                "files",
                String::from_iter(files.iter().map(|(path, _)| format!("{path}\n"))).into_bytes(),
            ),
        ] {
            info.insert_bytes(store, format!("info/{name}"), &bytes)?;
        }

        // conda takes a folder in a tar file for a file that the package installs.
        let packed = |tree: &Tree| {
            let members = tree.iter().map(|(path, entry)| (path.to_owned(), Some(entry)));
            let tar = archive::write(store, members, label.epoch, Vec::new())?;
            zstd::bulk::compress(&tar, archive::zstd_level(tree)).map_err(unwritten)
        };
        let date = label.date();
        let stem = self.conda_stem();
        let [month, day, hour, minute, second] =
            [date.month(), date.day(), date.hour(), date.minute(), date.second()]
                .map(|field| field as u8);
        // A zip file has no date before 1980, which is then the default.
        let time =
            zip::DateTime::from_date_and_time(date.year() as u16, month, day, hour, minute, second);
        let options =
            SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        let options = options.last_modified_time(time.unwrap_or(zip::DateTime::DEFAULT));
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (name, bytes) in [
            ("metadata.json".to_owned(), br#"{"conda_pkg_format_version": 2}"#.to_vec()),
            (format!("pkg-{stem}.tar.zst"), packed(&files)?),
            (format!("info-{stem}.tar.zst"), packed(&info)?),
        ] {
            zip.start_file(name, options).map_err(unwritten)?;
            zip.write_all(&bytes).map_err(unwritten)?;
        }
        Ok(zip.finish().map_err(unwritten)?.into_inner())
    }

    fn index(&self) -> Value {
        let package = self.package;
        let label = &self.record.label;
        let build = self.conda_build();
        let mut depends = BTreeSet::from_iter(
            package.siblings.iter().map(|(name, version)| format!("{name} {version} {build}")),
        );
        let release_of = |name: &str| Some(self.stack.components.get(name)?.version.clone());
        for (soname, versions) in &self.linked {
            depends.extend(provider(soname, versions, release_of));
        }
        // conda has no virtual packages to conflict on, so the usual rivals are ruled out by name.
        let mut constrains =
            Vec::from_iter(package.rivals().iter().map(|rival| format!("{rival} <0a0")));
        // The loader may as well come from the system, with a variable that names the kernels.
        constrains.extend(
            package
                .loader
                .iter()
                .map(|(loader, version)| format!("{loader} {}.{}.*", version.major, version.minor)),
        );
        let digits = label.revision.split(|character: char| !character.is_ascii_digit()).next();
        let machine = if self.machine() == "x86_64" { "64" } else { self.machine() };
        let mut index = json!({
            "name": package.name,
            "version": self.version,
            "build": build,
            "build_number": digits.and_then(|digits| digits.parse::<u32>().ok()).unwrap_or_default(),
            "depends": depends,
            "constrains": constrains,
            "license": self.license(),
            "platform": "linux",
            "subdir": format!("linux-{machine}"),
            "timestamp": u64::from(label.epoch) * 1000,
        });
        if package.role == Role::Headers {
            index["noarch"] = "generic".into();
            index["subdir"] = "noarch".into();
            index["platform"] = Value::Null;
        }
        index
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dependency_has_the_versions_that_provide_what_is_linked() {
        for (soname, symbols, expected) in [
            ("libamdhip64.so.6", "hip_4.2", Some("hip-runtime-amd >=6.4,<7.0a0")),
            ("libc.so.6", "GLIBC_2.4 GLIBC_2.38 GLIBC_PRIVATE", Some("__glibc >=2.38")),
            ("libstdc++.so.6", "GLIBCXX_3.4.9 GLIBCXX_3.4.32 CXXABI_1.3", Some("libstdcxx >=13.2")),
            ("libstdc++.so.6", "GLIBCXX_3.4", Some("libstdcxx")),
            ("libm.so.6", "GLIBC_2.29", None),
        ] {
            let symbols = symbols.split(' ').map(String::from).collect();
            let found = provider(soname, &symbols, |_| Some(Version::new(6, 4, 3)));
            assert_eq!(found.as_deref(), expected);
        }
    }
}
