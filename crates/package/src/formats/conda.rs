//! Writes a `.conda`: a zip file with a tar file of what is installed, and one about that.

use std::collections::BTreeSet;
use std::io::{Cursor, Write};

use chrono::{Datelike, Timelike};
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Entry, Tree};
use serde_json::{Value, json};
use zip::write::SimpleFileOptions;

use super::PackageFile;
use crate::archive::unwritten;
use crate::split::Role;
use crate::{archive, to_json};

/// How sonames start, and conda-forge's packages for them. Any other is left to the system.
const LIBRARIES: [(&str, &str); 9] = [
    ("libamdhip64.", "hip-runtime-amd"),
    ("libgcc_s.", "libgcc"),
    ("libgomp.", "libgomp"),
    ("libhiprtc.", "hip-runtime-amd"),
    ("librocblas.", "rocblas"),
    ("libsqlite3.", "libsqlite"),
    ("libstdc++.", "libstdcxx"),
    ("libz.", "libzlib"),
    ("libzstd.", "zstd"),
];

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
        for (soname, versions) in &self.linked {
            depends.extend(
                LIBRARIES
                    .iter()
                    .filter(|library| soname.starts_with(library.0))
                    .map(|library| library.1.to_owned()),
            );
            let numbers = |symbol: &String| {
                symbol
                    .strip_prefix("GLIBC_")?
                    .split('.')
                    .map(|number| number.parse().ok())
                    .collect()
            };
            let newest: Option<Vec<u32>> = versions.iter().filter_map(numbers).max();
            if let Some([major, minor, ..]) =
                newest.as_deref().filter(|_| soname.starts_with("libc."))
            {
                depends.insert(format!("__glibc >={major}.{minor}"));
            }
        }
        // conda has no virtual packages to conflict on, so the usual rivals are ruled out by name.
        let rivals = package.claimed().flat_map(|(start, gpu)| {
            let bases = ["kernels", "prebuilt"].map(|whose| format!("{start}-{whose}"));
            bases
                .into_iter()
                .flat_map(move |base| [format!("{base}-{gpu}"), format!("{base}-{gpu}-common")])
        });
        let mut constrains = Vec::from_iter(
            rivals.filter(|rival| *rival != package.name).map(|rival| format!("{rival} <0a0")),
        );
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
