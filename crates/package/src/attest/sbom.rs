//! An SPDX 2.3 document of a package's sources, patches and tools.

use std::collections::BTreeMap;

use rocsmith_build::{Part, PartOrigin};
use rocsmith_diagnostic::Result;
use serde_json::{Value, json};

use super::subject::{Subject, debian_purl};
use crate::formats::UNKNOWN_LICENCE;
use crate::to_json;

/// The crates that rocsmith is linked with: name, version, SHA-256 and licence, between tabs.
/// `cargo xtask docs` writes it.
const CRATES: &str = include_str!("crates.tsv");
const PACKAGE: &str = "SPDXRef-0";
const NONE: &str = "NOASSERTION";
const DEBIAN: &str = "Organization: Debian";
const ROCSMITH: &str = "Organization: The rocsmith project";

#[derive(Default)]
struct Document {
    packages: Vec<Value>,
    relationships: Vec<Value>,
}

/// An element of a document. Only its name is needed.
#[derive(Default)]
struct Element<'a> {
    name: &'a str,
    version: Option<&'a str>,
    supplier: Option<&'a str>,
    license: Option<&'a str>,
    sha256: Option<&'a str>,
    file: Option<&'a str>,
    purl: Option<String>,
    url: Option<String>,
    comment: Option<String>,
    /// `primaryPackagePurpose`.
    purpose: &'a str,
}

impl Document {
    /// Returns the element's ID.
    fn add(&mut self, element: Element<'_>) -> String {
        let Element { name, version, supplier, license, sha256, file, purl, url, comment, purpose } =
            element;
        let id = format!("SPDXRef-{}", self.packages.len());
        let reference = |purl| json!([{ "referenceCategory": "PACKAGE-MANAGER", "referenceType": "purl", "referenceLocator": purl }]);
        let mut fields = json!({
            "SPDXID": id,
            "name": name,
            "versionInfo": version,
            "supplier": supplier.unwrap_or(NONE),
            "packageFileName": file,
            "downloadLocation": url.as_deref().unwrap_or(NONE),
            "filesAnalyzed": false,
            "licenseDeclared": license.unwrap_or(NONE),
            "checksums": sha256.map(|sha256| json!([{ "algorithm": "SHA256", "checksumValue": sha256 }])),
            "externalRefs": purl.map(reference),
            "comment": comment,
            "primaryPackagePurpose": purpose,
        });
        if let Some(map) = fields.as_object_mut() {
            map.retain(|_, value| !value.is_null());
        }
        self.packages.push(fields);
        id
    }

    fn relate(&mut self, from: &str, kind: &str, to: &str) {
        self.relationships.push(
            json!({ "spdxElementId": from, "relationshipType": kind, "relatedSpdxElement": to }),
        );
    }

    fn add_part(&mut self, part: &Part) -> String {
        let version = part.version.as_deref();
        let license = part.license.as_deref();
        let source =
            Element { name: &part.name, version, license, purpose: "SOURCE", ..Element::default() };
        match &part.origin {
            PartOrigin::Debian { package, version, files } if let Some(first) = files.first() => {
                let is_binary = first.path.ends_with(".deb");
                let comment = is_binary.then(|| {
                    format!("A binary package, which Debian built from {package} {version}.")
                });
                let (name, version) = if is_binary {
                    (source.name, source.version.unwrap_or(version))
                } else {
                    (&**package, &**version)
                };
                let purl = Some(debian_purl(name, version, &first.path));
                let sha256 = first.digest.hex();
                let purpose = if is_binary { "INSTALL" } else { "SOURCE" };
                self.add(Element {
                    sha256: Some(&sha256),
                    file: Some(&first.path),
                    supplier: Some(DEBIAN),
                    purl,
                    comment,
                    purpose,
                    ..source
                })
            }
            PartOrigin::Files { url, sha256 } => {
                let comment = url.is_none().then(|| "From the packager's machine. A folder's digest is of the list of its files.".into());
                self.add(Element {
                    sha256: Some(sha256),
                    url: url.clone().filter(|url| is_public(url)),
                    comment,
                    ..source
                })
            }
            PartOrigin::Git { url, commit } => {
                let url = url
                    .as_ref()
                    .filter(|url| is_public(url))
                    .map(|url| format!("git+{url}@{commit}"));
                self.add(Element { url, comment: Some(format!("The commit {commit}.")), ..source })
            }
            origin => {
                let supplier = (*origin == PartOrigin::Rocsmith).then_some(ROCSMITH);
                self.add(Element { supplier, purpose: "APPLICATION", ..source })
            }
        }
    }

    fn add_crates(&mut self, rocsmith: &str) {
        for line in CRATES.lines() {
            let [name, version, sha256, license] = Vec::from_iter(line.split('\t'))[..] else {
                continue;
            };
            let purl = Some(format!("pkg:cargo/{name}@{}", version.replace('+', "%2B")));
            let [version, sha256, license] = [version, sha256, license]
                .map(|column| Some(column).filter(|column| *column != "-"));
            let id = self.add(Element {
                name,
                version,
                sha256,
                license,
                purl,
                purpose: "LIBRARY",
                ..Element::default()
            });
            self.relate(rocsmith, "DEPENDS_ON", &id);
        }
    }
}

/// SPDX takes only a URL whose host is a name in a domain.
fn is_public(url: &str) -> bool {
    let host = url.split(['/', ':']).nth(3).unwrap_or_default();
    host.rsplit_once('.').is_some_and(|(_, end)| {
        (2..=5).contains(&end.len()) && end.chars().all(|character| character.is_ascii_alphabetic())
    })
}

pub(crate) fn sbom(subject: &Subject<'_>) -> Result<Vec<u8>> {
    let package_file = subject.package_file;
    let mut document = Document::default();
    let record = package_file.record;
    let sha256 = subject.digest.hex();
    let license = package_file.license();
    // SPDX has an address in round brackets.
    let packager =
        format!("Organization: {}", record.label.maintainer.replace('<', "(").replace('>', ")"));
    document.add(Element {
        name: &record.package,
        supplier: Some(&packager),
        version: Some(&format!("{}-{}", package_file.version, record.label.revision)),
        license: Some(&license),
        sha256: Some(&sha256),
        file: Some(subject.file),
        comment: Some(package_file.package.description.lines.join("\n")),
        purpose: if record.kind.is_archive() { "ARCHIVE" } else { "INSTALL" },
        ..Element::default()
    });
    document.relate("SPDXRef-DOCUMENT", "DESCRIBES", PACKAGE);

    let mut ids = BTreeMap::new();
    let mut custom = BTreeMap::new();
    for part in &package_file.parts {
        let id = document.add_part(part);
        document.relate(PACKAGE, "GENERATED_FROM", &id);
        if part.origin == PartOrigin::Rocsmith {
            document.relate(&id, "BUILD_TOOL_OF", PACKAGE);
            document.add_crates(&id);
        }
        let words = part.license.as_deref().unwrap_or(UNKNOWN_LICENCE).split([' ', '(', ')']);
        for name in words.filter(|word| word.starts_with("LicenseRef-")) {
            let texts =
                part.texts.iter().map(|(file, _)| part.texts.read(package_file.store, file));
            let text = texts.collect::<Result<Vec<_>>>()?.join(&b'\n');
            let text = if text.is_empty() {
                "No licence is stated.".into()
            } else {
                String::from_utf8_lossy(&text)
            };
            custom.insert(name, json!({ "licenseId": name, "extractedText": text }));
        }
        ids.insert(part.name.as_str(), id);
    }
    for (name, digest) in subject.patches() {
        let comment = Some("The digest is of its diff, without its header.".into());
        let id = document.add(Element {
            name: &name,
            sha256: Some(&digest.hex()),
            comment,
            purpose: "SOURCE",
            ..Element::default()
        });
        let patched = name.split('/').next().and_then(|component| ids.get(component));
        document.relate(&id, "PATCH_APPLIED", patched.map_or(PACKAGE, |id| id));
    }
    for (name, digest) in subject.logic() {
        let id = document.add(Element {
            name: &name,
            sha256: Some(&digest.hex()),
            purpose: "SOURCE",
            ..Element::default()
        });
        document.relate(PACKAGE, "GENERATED_FROM", &id);
    }
    let tools = subject.tools();
    let locked = tools.iter().map(|tool| Element {
        name: &tool.name,
        version: Some(&tool.version),
        sha256: Some(&tool.file.sha256),
        file: Some(&tool.file.path),
        supplier: Some(DEBIAN),
        purl: Some(debian_purl(&tool.name, &tool.version, &tool.file.path)),
        purpose: "INSTALL",
        ..Element::default()
    });
    let installed = record.toolchain.as_deref().map(|sha256| Element {
        name: "installed-compiler",
        sha256: Some(sha256),
        comment: Some(
            "The packager's own. The digest is of its programs and their libraries.".into(),
        ),
        purpose: "APPLICATION",
        ..Element::default()
    });
    for tool in locked.chain(installed) {
        let id = document.add(tool);
        document.relate(&id, "BUILD_TOOL_OF", PACKAGE);
    }
    Ok(to_json(&json!({
        "spdxVersion": "SPDX-2.3",
        "dataLicense": "CC0-1.0",
        "SPDXID": "SPDXRef-DOCUMENT",
        "name": subject.file,
        "documentNamespace": format!("urn:rocsmith:sbom:{sha256}"),
        "creationInfo": {
            "created": record.label.date().format("%FT%TZ").to_string(),
            "creators": [format!("Tool: rocsmith-{}", record.rocsmith), packager],
            "comment": "rocsmith's crates are those of its Cargo.lock.",
        },
        "packages": document.packages,
        "relationships": document.relationships,
        "hasExtractedLicensingInfos": Vec::from_iter(custom.into_values()),
    })))
}
