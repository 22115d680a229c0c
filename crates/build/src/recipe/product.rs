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
        let mut parts = Vec::from_iter(self.source_part(&built.source)?);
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
        if self.is_hip() {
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
            prebuilt: false,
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

    fn source_part(&self, source: &Tree) -> Result<Option<Part>> {
        let Self { recipe, .. } = *self;
        let license = recipe.source_license.clone();
        let texts = licence_files(source)?;
        let url = |text: &String| text.starts_with("http").then(|| redact(text));
        let is_local = self.resolved.local_sources.contains_key(&recipe.component);
        let origin = match &recipe.origin {
            Origin::Stack => {
                return Ok(Some(Part {
                    license,
                    ..Sources::new(self.engine, self.resolved).source_part(
                        &recipe.component,
                        texts,
                        source,
                    )?
                }));
            }
            Origin::Package(name) if !is_local => {
                return Sources::new(self.engine, self.resolved)
                    .package_part(name, license, texts)
                    .map(Some);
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
            _ if source.is_empty() => return Ok(None),
            _ => PartOrigin::of_files(source),
        };
        Ok(Some(Part {
            name: recipe.component.clone(),
            version: Some(recipe.version_in(self.resolved.stack.manifest)?.to_string()),
            license,
            texts,
            origin: if is_local { PartOrigin::of_files(source) } else { origin },
        }))
    }
}
