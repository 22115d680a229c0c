//! The known GPUs, and lists of them as people and build systems write them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rocsmith_diagnostic::{Error, Result};

use super::id::TargetId;
use super::names::{Entry, SEE_TARGETS, product_key};
use super::processor::Processor;
use crate::suggest::{self, shown};

/// Every known processor, and the names that people call them by.
#[derive(Debug, Clone)]
pub struct Targets {
    pub(super) processors: Vec<Arc<Processor>>,
    pub(super) families: BTreeMap<String, Vec<String>>,
    /// The processor's index for each product, under [`product_key`].
    pub(super) products: BTreeMap<String, usize>,
    /// The same for each chip's code name. A brand is not dropped from those, as `Radeon Vega 10`
    /// is not the chip Vega 10.
    pub(super) chips: BTreeMap<String, usize>,
    pub(super) retail_words: BTreeSet<String>,
}

impl Targets {
    /// Every processor, oldest generation first, and then the generic targets.
    pub fn processors(&self) -> impl Iterator<Item = &Processor> + Clone {
        self.processors.iter().map(Arc::as_ref)
    }

    /// The same as targets, with no settings.
    pub fn all(&self) -> impl Iterator<Item = TargetId> {
        self.processors.iter().map(TargetId::new)
    }

    /// The processor with exactly this name.
    pub fn processor(&self, name: &str) -> Option<&Processor> {
        self.shared(name).map(Arc::as_ref)
    }

    /// The words that are passed over in a product's name, in lower case.
    pub fn retail_words(&self) -> &BTreeSet<String> {
        &self.retail_words
    }

    /// The [`Processor::gpus`] of `target`, with its settings.
    pub fn members(&self, target: &TargetId) -> Vec<TargetId> {
        let gpus = target.processor().gpus().filter_map(|name| self.shared(name));
        gpus.map(|processor| target.moved_to(processor)).collect()
    }

    pub(super) fn shared(&self, name: &str) -> Option<&Arc<Processor>> {
        self.processors.iter().find(|processor| processor.name == name)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.processors().map(|processor| processor.name.as_str())
    }

    /// Returns `name` if it is a processor or a family, or else a message that says it is not.
    pub(crate) fn processor_or_family(&self, name: &str) -> Result<String, String> {
        let names = self.names().chain(self.families.keys().map(String::as_str));
        suggest::among("processor or family", name, names)
    }

    /// Reads the values of `--target`: target IDs, families, chips and products in any letter case,
    /// separated by `,`, `;`, `_` or white space, or lines of `lspci`. The order is kept, and repeats
    /// are dropped.
    pub fn parse_list(&self, lists: &[impl AsRef<str>]) -> Result<Vec<TargetId>> {
        let mut targets = Vec::new();
        for list in lists {
            for Entry { target, .. } in self.entries(list.as_ref())? {
                if !targets.contains(&target) {
                    check_features_agree(&targets, &target)?;
                    targets.push(target);
                }
            }
        }
        if targets.is_empty() {
            return Err(Error::bad_input("no target is named").hint(SEE_TARGETS));
        }
        Ok(targets)
    }

    /// Reads text that must name exactly one target.
    pub fn parse_one(&self, text: &str) -> Result<TargetId> {
        let mut all = self.parse_list(&[text])?;
        if all.len() > 1 {
            let names: Vec<_> = all.iter().map(TargetId::to_string).collect();
            let message = format!("`{}` names {} targets, not one", shown(text), all.len());
            return Err(
                Error::bad_input(message).hint(format!("choose {}", suggest::either(&names)))
            );
        }
        Ok(all.remove(0))
    }

    /// The [`product_key`] of each product that `list` names.
    pub(crate) fn products_in(&self, list: &str) -> Result<BTreeSet<String>> {
        Ok(self.entries(list)?.into_iter().filter_map(|entry| entry.product).collect())
    }

    /// The processors that `query` names, or else those with a name or product that contains it.
    /// An empty query gives them all.
    pub fn query(&self, query: &str) -> Result<Vec<&Processor>> {
        if query.trim().is_empty() {
            return Ok(self.processors().collect());
        }
        let error = match self.entries(query) {
            Ok(named) if !named.is_empty() => {
                let is_named = |processor: &&Processor| {
                    named.iter().any(|entry| entry.target.processor().name == processor.name)
                };
                return Ok(self.processors().filter(is_named).collect());
            }
            Ok(_) => self.unknown(query),
            Err(error) => error,
        };
        let key = product_key(query);
        let lower = query.trim().to_lowercase();
        let contains = |name: &String| {
            name.to_lowercase().contains(&lower)
                || (!key.is_empty() && product_key(name).contains(&key))
        };
        let found: Vec<_> = self
            .processors()
            .filter(|processor| {
                contains(&processor.name)
                    || processor.products.iter().any(|product| contains(&product.name))
                    || processor.code_names.iter().any(contains)
            })
            .collect();
        if found.is_empty() { Err(error) } else { Ok(found) }
    }
}

/// A device would match both `gfx900` and `gfx900:xnack-`, so the compiler refuses the pair.
fn check_features_agree(earlier: &[TargetId], target: &TargetId) -> Result<()> {
    let name = &target.processor().name;
    for other in earlier.iter().filter(|other| other.processor().name == *name) {
        for ((feature, ours), (_, theirs)) in target.settings().into_iter().zip(other.settings()) {
            if ours.is_some() != theirs.is_some() {
                return Err(Error::bad_input(format!(
                    "`{other}` and `{target}` cannot go together"
                ))
                .reason("a feature is set on all entries for a processor, or on none")
                .hint(format!("set `{feature}` on both, or keep only one of them")));
            }
        }
    }
    Ok(())
}
