//! Says what a recipe's result is made of.

use rocsmith_catalog::Origin;
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Tree, redact};

use super::actions::Built;
use crate::device_libs::device_libs_part;
use crate::part::{Part, PartOrigin, licence_files};
use crate::product::Product;
use crate::recipe::job::Job;
use crate::report::Report;
use crate::source::Sources;

impl Job<'_> {
    pub(super) fn product(&self, built: &Built, files: Tree, report: Report) -> Result<Product> {
        let Self { recipe, target, .. } = *self;
        let version = recipe.version_in(self.resolved.stack.manifest)?.clone();
        let mut parts = self.source_parts(&built.source)?;
        let own = self.own_files()?;
        let texts = licence_files(&own)?;
        if parts.is_empty() || !texts.is_empty() {
            parts.push(Part {
                name: format!("{}-recipe", recipe.component),
                version: Some(version.to_string()),
                license: recipe.license.clone(),
                texts,
                origin: PartOrigin::of_files(&own),
            });
        }
        if self.is_hip() && !recipe.prebuilt && !recipe.headers_only {
            parts.push(device_libs_part(self.engine, self.resolved)?);
        }
        let chosen = self.resolved.resolution.patches.iter().map(|patch| patch.id.clone());
        Ok(Product {
            component: recipe.component.clone(),
            version,
            description: recipe.description.clone(),
            caveats: Vec::new(),
            target: target.cloned(),
            files,
            depends: recipe.depends.clone(),
            prebuilt: recipe.prebuilt,
            headers_only: recipe.headers_only,
            report,
            patches: Sources::new(self.engine, self.resolved).patch_digests(
                self.resolved.patches_for(recipe).into_iter().chain(chosen),
                &parts,
            )?,
            parts,
            tools: self.resolved.toolchain().tools(&recipe.layer)?,
            receipts: built.receipts(),
        })
    }

    fn source_parts(&self, source: &Tree) -> Result<Vec<Part>> {
        let Self { recipe, .. } = *self;
        let sources = Sources::new(self.engine, self.resolved);
        let license = recipe.source_license.clone();
        let texts = licence_files(source)?;
        let url = |text: &String| text.starts_with("http").then(|| redact(text));
        let is_local = self.resolved.local_sources.contains_key(&recipe.component);
        let origin = match &recipe.origin {
            Origin::Stack => {
                let part = sources.source_part(&recipe.component, texts, source)?;
                return Ok(vec![Part { license, ..part }]);
            }
            Origin::Packages(names) if !is_local => {
                let part = |name: &String| {
                    let texts = package_licences(source, name)?.unwrap_or_else(|| texts.clone());
                    sources.package_part(name, license.clone(), texts)
                };
                return names.iter().map(part).collect();
            }
            Origin::Tarball { location, sha256, .. } => {
                PartOrigin::Files { url: url(location), sha256: sha256.clone() }
            }
            Origin::Git { repository, commit } => {
                PartOrigin::Git { url: url(repository), commit: commit.clone() }
            }
            Origin::Folder { sha256: Some(sha256), .. } => {
                PartOrigin::Files { url: None, sha256: sha256.clone() }
            }
            _ if source.is_empty() => return Ok(Vec::new()),
            _ => PartOrigin::of_files(source),
        };
        Ok(vec![Part {
            name: recipe.component.clone(),
            version: Some(recipe.version_in(self.resolved.stack.manifest)?.to_string()),
            license,
            texts,
            origin: if is_local { PartOrigin::of_files(source) } else { origin },
        }])
    }
}

/// The licence files of the package `name`, if `source` has its folder of documents.
fn package_licences(source: &Tree, name: &str) -> Result<Option<Tree>> {
    let copyright = format!("doc/{name}/copyright");
    let Some((path, _)) = source.iter().find(|(path, _)| path.ends_with(&copyright)) else {
        return Ok(None);
    };
    licence_files(&source.subtree(path.trim_end_matches("copyright"))).map(Some)
}
