//! Holds a tree's needs against a stack, and tries patches on it.

use std::collections::BTreeSet;
use std::fmt;

use rocsmith_catalog::{Catalog, Stack, Version};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_patch::{PatchFile, PatchReport, PatchStatus, SourceFiles};
use serde::Serialize;

use super::SourceTree;

/// How a tree fares on a stack. It is displayed as `probe --source` prints it.
#[derive(Debug, Clone, Serialize)]
pub struct SourceReport {
    component: &'static str,
    version: Version,
    stack: String,
    provides: BTreeSet<String>,
    unmet_needs: Vec<Unmet>,
    /// The components that the tree needs something of, and that the stack does not have at all.
    unsupplied: BTreeSet<String>,
    patches: Vec<PatchReport>,
    notes: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
struct Unmet {
    component: String,
    version: Version,
    need: String,
    /// Otherwise the manifests do not say whether it is met.
    is_known: bool,
    /// A patch that applies to the tree, and does away with the need.
    mended_by: Option<String>,
}

impl SourceTree {
    /// Tries `patches` on the tree, and its needs on what `stack` supplies.
    pub fn report(
        &self,
        catalog: &Catalog,
        stack: &Stack,
        patches: &[PatchFile],
    ) -> Result<SourceReport> {
        let Self { component, version, facts, .. } = self;
        let patches = SourceFiles::Folder(&self.folder).check(patches)?;
        let applying = patches.iter().filter(|report| report.status.applies());
        let applying =
            applying.filter_map(|report| catalog.patch(report.name.strip_suffix(".patch")?).ok());
        let mended_by = |from: &str, need: &str| {
            applying.clone().find(|patch| patch.lifts(from, need)).map(|patch| patch.id.clone())
        };

        let mut unmet_needs = Vec::new();
        let mut unsupplied = BTreeSet::new();
        for (from, need) in facts.needs.iter().chain(&facts.needs_for_targets) {
            let Some(supply) = stack.components.get(from) else {
                unsupplied.insert(from.clone());
                continue;
            };
            let has = catalog.has(from, &supply.version, need);
            if has != Some(true) && !supply.also_provides(need) {
                unmet_needs.push(Unmet {
                    component: from.clone(),
                    version: supply.version.clone(),
                    need: format!("`{need}`"),
                    is_known: has.is_some(),
                    mended_by: mended_by(from, need),
                });
            }
        }
        match (&facts.least_cmake, stack.components.get("cmake")) {
            (Some(_), None) => {
                unsupplied.insert("cmake".to_owned());
            }
            (Some(least), Some(cmake)) if cmake.version < *least => unmet_needs.push(Unmet {
                component: "cmake".to_owned(),
                version: cmake.version.clone(),
                need: format!("what came with version {least}"),
                is_known: true,
                mended_by: None,
            }),
            _ => {}
        }
        let mut notes = facts.notes.clone();
        notes.extend((applying.filter(|patch| !patch.is_for(version))).map(|patch| {
            format!("{} still applies: add {version} to its `Versions` to use it", patch.id)
        }));
        Ok(SourceReport {
            component,
            version: version.clone(),
            stack: stack.name.clone(),
            provides: facts.provides.clone(),
            unmet_needs,
            unsupplied,
            patches,
            notes,
        })
    }
}

impl SourceReport {
    /// Why the release cannot be built as things are, if it cannot.
    pub fn error(&self) -> Option<Error> {
        let needs = self.unmet_needs.iter().filter(|need| need.mended_by.is_none()).count();
        let is_stale =
            |report: &&PatchReport| matches!(report.status, PatchStatus::Stale | PatchStatus::Gone);
        let stale = self.patches.iter().filter(is_stale).count();
        let Self { component, version, stack, .. } = self;
        let mut error = Error::failed(format!("{component} {version} is not ready for {stack}"));
        if needs > 0 {
            error = error.reason(format!("needs that no patch mends: {needs}"));
        }
        for name in &self.unsupplied {
            error = error.reason(format!("the stack does not supply {name}"));
        }
        if stale > 0 {
            error = error
                .reason(format!("stale patches: {stale}"))
                .hint("`patch refresh` rebases patches");
        }
        (needs + stale + self.unsupplied.len() > 0).then_some(error)
    }
}

impl fmt::Display for SourceReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { component, version, stack, provides, unmet_needs, unsupplied, patches, notes } =
            self;
        let none = |is_empty| if is_empty { " none" } else { "" };
        let provides = Vec::from_iter(provides.iter().map(String::as_str)).join(", ");
        writeln!(f, "{component} {version}, as read and not built\nprovides: {provides}")?;
        writeln!(
            f,
            "unmet needs on {stack}:{}",
            none(unmet_needs.is_empty() && unsupplied.is_empty())
        )?;
        for name in unsupplied {
            writeln!(f, "  it does not supply {name}")?;
        }
        for Unmet { component, version, need, is_known, mended_by } in unmet_needs {
            let verb = if *is_known { "lacks" } else { "is not known to have" };
            let mended =
                mended_by.as_ref().map(|id| format!("; {id} mends that")).unwrap_or_default();
            writeln!(f, "  {component} {version} {verb} {need}{mended}")?;
        }
        writeln!(f, "patches:{}", none(patches.is_empty()))?;
        for PatchReport { name, status, findings, .. } in patches {
            writeln!(f, "  {status:<21} {name}")?;
            if !status.applies() {
                for finding in findings {
                    writeln!(f, "      {finding}")?;
                }
            }
        }
        for note in notes {
            writeln!(f, "note: {note}")?;
        }
        Ok(())
    }
}
