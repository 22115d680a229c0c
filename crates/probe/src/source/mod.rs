//! Reads a new release's source for what it provides and needs, and holds that against a stack.

mod device_libs;
mod draft;
mod rocblas;
mod tree;

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use rocsmith_catalog::{Catalog, Files, Patch, Stack, Version, upstream_version};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{PatchFile, PatchReport, PatchStatus, SourceFiles};
use serde::Serialize;

/// A component, and one of its capabilities.
type Need = (String, String);

/// What a tree says of itself.
#[derive(Debug, Clone, Default)]
struct Facts {
    provides: BTreeSet<String>,
    lacks: BTreeSet<String>,
    needs: BTreeSet<Need>,
    /// What it was searched for, and does not need.
    does_without: BTreeSet<Need>,
    /// What only some targets need.
    needs_for_targets: BTreeSet<Need>,
    least_cmake: Option<Version>,
    tensile: Option<Version>,
    notes: Vec<String>,
}

/// A source tree of device-libs or rocBLAS.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SourceTree {
    /// Which of them it is.
    pub component: &'static str,
    /// The ROCm release that it is of.
    pub version: Version,
    /// The component's folder, in which patches apply.
    pub folder: PathBuf,
    facts: Facts,
}

/// How a tree fares on a stack. It is displayed as `probe --source` prints it.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct SourceReport {
    component: &'static str,
    version: Version,
    stack: String,
    provides: BTreeSet<String>,
    unmet_needs: Vec<Unmet>,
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
    /// Reads the tree in `folder`, or in its place in one of ROCm's joint repositories. Without a
    /// `release`, the folder's name must end in one, as `rocBLAS-rocm-6.4.4` does.
    pub fn read(catalog: &Catalog, folder: &Path, release: Option<&str>) -> Result<Self> {
        let found = |places: [&str; 2], mark| {
            places.into_iter().map(|it| folder.join(it)).find(|it| it.join(mark).is_dir())
        };
        let (component, inner, facts) =
            if let Some(inner) = found(["", "amd/device-libs"], "oclc/src") {
                let facts = device_libs::read(catalog, &inner)?;
                ("device-libs", inner, facts)
            } else if let Some(inner) = found(["", "projects/rocblas"], "library/src/blas3") {
                let facts = rocblas::read(catalog, &inner)?;
                ("rocblas", inner, facts)
            } else {
                return Err(Error::bad_input(format!(
                    "{} is the source of neither device-libs nor rocBLAS",
                    folder.display()
                ))
                .reason("it is no folder with `oclc/src` or `library/src/blas3`")
                .hint("unpack the release, and name its top folder"));
            };
        let version = release.map_or_else(|| release_in_name(folder), upstream_version)?;
        Ok(Self { component, version, folder: inner, facts })
    }

    /// The patches for this release, and for the last one before it that has any.
    pub fn candidate_patches<'a>(&self, catalog: &'a Catalog) -> Result<Vec<&'a Patch>> {
        let mut all = catalog.patches_of(self.component, None)?;
        let listed = catalog.outline(self.component)?.versions;
        let is_patched = |it: &&Version| **it <= self.version && all.iter().any(|p| p.is_for(it));
        let last = listed.iter().rfind(is_patched).unwrap_or(&self.version);
        all.retain(|patch| patch.is_for(&self.version) || patch.is_for(last));
        Ok(all)
    }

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
            applying.filter_map(|it| catalog.patch(it.name.strip_suffix(".patch")?).ok());
        let supplied = |name: &str| Some(stack.components.get(name)?.version.clone());

        let needs = facts.needs.iter().chain(&facts.needs_for_targets);
        let mut unmet_needs = Vec::from_iter(needs.filter_map(|(from, need)| {
            let version = supplied(from)?;
            let has = catalog.has(from, &version, need);
            let mended_by =
                applying.clone().find(|it| it.lifts(from, need)).map(|it| it.id.clone());
            let (component, need, is_known) = (from.clone(), format!("`{need}`"), has.is_some());
            (has != Some(true)).then_some(Unmet { component, version, need, is_known, mended_by })
        }));
        if let Some((least, version)) = facts.least_cmake.as_ref().zip(supplied("cmake"))
            && version < *least
        {
            let (component, need) = ("cmake".to_owned(), format!("what came with version {least}"));
            unmet_needs.push(Unmet { component, version, need, is_known: true, mended_by: None });
        }
        let mut notes = facts.notes.clone();
        notes.extend((applying.filter(|patch| !patch.is_for(version))).map(|patch| {
            format!("{} still applies: add {version} to its `Versions` to use it", patch.id)
        }));
        let (version, stack, provides) =
            (version.clone(), stack.name.clone(), facts.provides.clone());
        Ok(SourceReport { component, version, stack, provides, unmet_needs, patches, notes })
    }

    /// The files of an overlay that describes the tree.
    pub fn draft(&self, catalog: &Catalog) -> Result<Files> {
        draft::files(catalog, self)
    }
}

fn release_in_name(folder: &Path) -> Result<Version> {
    let whole = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let name = whole.file_name().unwrap_or_default().to_string_lossy();
    let starts = name.match_indices(['-', '_']).map(|(at, _)| &name[at + 1..]);
    let mut releases =
        starts.filter(|rest| rest.contains('.')).filter_map(|it| upstream_version(it).ok());
    releases.next().ok_or_else(|| {
        Error::bad_input(format!("the name of {} has no ROCm release in it", folder.display()))
            .hint("pass one, as in `--release 7.3`")
    })
}

impl SourceReport {
    /// Why the release cannot be built as things are, if it cannot.
    pub fn error(&self) -> Option<Error> {
        let needs = self.unmet_needs.iter().filter(|it| it.mended_by.is_none()).count();
        let is_stale =
            |it: &&PatchReport| matches!(it.status, PatchStatus::Stale | PatchStatus::Gone);
        let stale = self.patches.iter().filter(is_stale).count();
        let Self { component, version, stack, .. } = self;
        let mut error = Error::failed(format!("{component} {version} is not ready for {stack}"));
        if needs > 0 {
            error = error.reason(format!("needs that no patch mends: {needs}"));
        }
        if stale > 0 {
            error = error
                .reason(format!("stale patches: {stale}"))
                .hint("`patch refresh` rebases patches");
        }
        (needs + stale > 0).then_some(error)
    }
}

impl fmt::Display for SourceReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { component, version, stack, provides, unmet_needs, patches, notes } = self;
        let none = |is_empty| if is_empty { " none" } else { "" };
        let provides = Vec::from_iter(provides.iter().map(String::as_str)).join(", ");
        writeln!(f, "{component} {version}, as read and not built\nprovides: {provides}")?;
        writeln!(f, "unmet needs on {stack}:{}", none(unmet_needs.is_empty()))?;
        for Unmet { component, version, need, is_known, mended_by } in unmet_needs {
            let verb = if *is_known { "lacks" } else { "is not known to have" };
            let mended =
                mended_by.as_ref().map(|id| format!("; {id} mends that")).unwrap_or_default();
            writeln!(f, "  {component} {version} {verb} {need}{mended}")?;
        }
        writeln!(f, "patches:{}", none(patches.is_empty()))?;
        for PatchReport { name, status, findings, .. } in patches {
            writeln!(f, "  {status:<21} {name}")?;
            let mut faults = findings.iter().filter(|_| !status.applies());
            faults.try_for_each(|finding| writeln!(f, "      {finding}"))?;
        }
        notes.iter().try_for_each(|note| writeln!(f, "note: {note}"))
    }
}
