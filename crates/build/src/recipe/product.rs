//! Says what a recipe's result is made of.

use rocsmith_catalog::Origin;
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Tree, redact};

use super::Job;
use super::actions::Built;
use crate::part::licence_files;
use crate::{Part, Pedigree, Product};

impl Job<'_> {
    pub(super) fn product(&self, built: &Built, files: Tree, evidence: &str) -> Result<Product> {
        let Self { stack, recipe, target, .. } = *self;
        let version = recipe.version_in(stack.manifest)?.clone();
        let mut parts = Vec::from_iter(self.source_part(&built.source)?);
        let own = self.own_files()?;
        let texts = licence_files(&own)?;
        if parts.is_empty() || !texts.is_empty() {
            parts.push(Part {
                name: format!("{}-recipe", recipe.component),
                version: Some(version.to_string()),
                license: recipe.license.clone(),
                texts,
                pedigree: Pedigree::of_files(&own),
            });
        }
        if self.is_hip() {
            parts.push(stack.device_libs_part()?);
        }
        let chosen = stack.resolution.patches.iter().map(|patch| patch.id.clone());
        Ok(Product {
            component: recipe.component.clone(),
            version,
            description: recipe.description.clone(),
            caveats: Vec::new(),
            target: target.cloned(),
            files,
            depends: recipe.depends.clone(),
            prebuilt: false,
            evidence: evidence.to_owned(),
            patches: stack
                .digests_of(stack.patches_for(recipe).into_iter().chain(chosen), &parts)?,
            parts,
            tools: stack.tools(&recipe.layer)?,
            receipts: built.receipts(),
        })
    }

    fn source_part(&self, source: &Tree) -> Result<Option<Part>> {
        let Self { stack, recipe, .. } = *self;
        let (license, texts) = (recipe.source_license.clone(), licence_files(source)?);
        let url = |text: &String| text.starts_with("http").then(|| redact(text));
        let is_local = stack.local_sources.contains_key(&recipe.component);
        let pedigree = match &recipe.origin {
            Origin::Stack => {
                return Ok(Some(Part {
                    license,
                    ..stack.source_part(&recipe.component, texts, source)?
                }));
            }
            Origin::Package(name) if !is_local => {
                return stack.package_part(name, license, texts).map(Some);
            }
            Origin::Tarball { location, sha256, .. } => {
                Pedigree::Files { url: url(location), sha256: sha256.clone() }
            }
            Origin::Git { repository, commit } => {
                Pedigree::Git { url: url(repository), commit: commit.clone() }
            }
            Origin::Folder { sha256: Some(sha256), .. } => {
                Pedigree::Files { url: None, sha256: sha256.clone() }
            }
            _ if source.is_empty() => return Ok(None),
            _ => Pedigree::of_files(source),
        };
        Ok(Some(Part {
            name: recipe.component.clone(),
            version: Some(recipe.version_in(stack.manifest)?.to_string()),
            license,
            texts,
            pedigree: if is_local { Pedigree::of_files(source) } else { pedigree },
        }))
    }
}
