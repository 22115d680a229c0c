//! Reads the reports in a prefix. Each has a digest of its component's files, so it vouches for
//! them where there is no record: in an older rocsmith's output, or in a copy of the visible files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rocsmith_catalog::Catalog;
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Digest, Entry, OutputFolder, Tree};
use rocsmith_formats::tensile::ProblemType;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::names::{LICENSES, REPORT_OWNER, basic_labels, label, library_files, owner};
use crate::folder::LIBRARY;
use crate::locked::GEMM;
use crate::options::Kernels;
use crate::part::is_licence_file;
use crate::release::may_open;
use crate::report::{REPORT, REPORTS};

/// What a report says of its component's place in the prefix.
pub(super) struct StoredReport {
    /// Where it is in the prefix.
    pub path: String,
    pub component: String,
    pub target: Option<String>,
    pub stack: String,
    /// Of the names and digests of the component's files.
    pub sha256: String,
    pub contents: Contents,
}

pub(super) enum Contents {
    Library {
        kernels: Kernels,
        /// Those that it was compiled for. A distro's library has none.
        types: BTreeSet<String>,
    },
    Recipe {
        paths: Vec<String>,
        instances: BTreeSet<String>,
        /// Whose kernels it has, if it is hipBLASLt's folder. `instances` are then its problem types.
        kernels: Option<Kernels>,
    },
}

#[derive(Deserialize)]
struct LibraryReport {
    schema: u32,
    target: String,
    stack: Named,
    library: Library,
    tuning: Tuning,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
struct Library {
    kernels: Kernels,
    sha256: String,
}

#[derive(Deserialize)]
struct Tuning {
    problem_types: BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
struct RecipeReport {
    schema: u32,
    component: String,
    target: Option<String>,
    stack: String,
    instances: BTreeSet<String>,
    sha256: String,
    paths: Vec<String>,
    kernels: Option<Kernels>,
}

impl StoredReport {
    /// One for each component. A prefix with no GEMM library has one recipe's report twice.
    pub(super) fn all(folder: &OutputFolder) -> Vec<Self> {
        let mut all = Vec::<Self>::new();
        for name in folder.names_in(REPORTS) {
            let report = Self::read(folder, &format!("{REPORTS}/{name}"));
            // One under another name is a copy that the user made.
            all.extend(report.filter(|report| name == format!("{}.json", report.component)));
        }
        if let Some(main) = Self::read(folder, REPORT)
            && all.iter().all(|known| known.component != main.component)
        {
            all.push(main);
        }
        all
    }

    /// `None` unless the file at `path` is one of rocsmith's reports.
    pub(super) fn read(folder: &OutputFolder, path: &str) -> Option<Self> {
        let bytes = folder.read_start(path)?;
        let path = path.to_owned();
        let (schema, report) = if let Ok(report) = serde_json::from_slice::<RecipeReport>(&bytes) {
            let RecipeReport {
                schema,
                component,
                target,
                stack,
                instances,
                sha256,
                paths,
                kernels,
            } = report;
            let contents = Contents::Recipe { paths, instances, kernels };
            (schema, Self { path, component, target, stack, sha256, contents })
        } else {
            let LibraryReport { schema, target, stack, library, tuning } =
                serde_json::from_slice(&bytes).ok()?;
            let types = tuning.problem_types.into_keys().collect();
            let contents = Contents::Library { kernels: library.kernels, types };
            let component = GEMM.to_owned();
            let target = Some(target);
            let stack = stack.name;
            let sha256 = library.sha256;
            (schema, Self { path, component, target, stack, sha256, contents })
        };
        // The owner becomes the name of a file.
        (schema == 1 && !report.owner().contains(['/', '\0'])).then_some(report)
    }

    pub(super) fn owner(&self) -> String {
        owner(&self.component, self.target.as_deref())
    }

    /// The folder that [`Self::sha256`] names the files from.
    pub(super) fn base(&self) -> &'static str {
        match self.contents {
            Contents::Library { .. } => LIBRARY,
            Contents::Recipe { .. } => "",
        }
    }

    /// Whether the files at `paths` in `prefix` are exactly those that the report is of.
    fn vouches_for(&self, prefix: &Path, paths: &[String]) -> bool {
        let mut tree = Tree::new();
        for path in paths {
            let entry = entry_at(&prefix.join(path));
            if entry.is_none_or(|entry| tree.insert(path, entry).is_err()) {
                return false;
            }
        }
        tree.subtree(self.base()).digest().hex() == self.sha256
    }

    /// The paths of the component's files, and whether they are as they were built.
    fn find_files(&self, folder: &OutputFolder, catalog: &Catalog) -> (Vec<String>, bool) {
        if let Contents::Recipe { paths, .. } = &self.contents {
            return (paths.clone(), self.vouches_for(folder.path(), paths));
        }
        // A library's report has no list of its files, so they are found by their names.
        let in_library =
            |names: &[String]| Vec::from_iter(names.iter().map(|name| format!("{LIBRARY}/{name}")));
        let mut names = library_files(folder);
        if self.vouches_for(folder.path(), &in_library(&names)) {
            return (in_library(&names), true);
        }
        let target = self.target.as_deref().and_then(|text| catalog.targets().parse_one(text).ok());
        if let Some(target) = target {
            names.retain(|name| may_open(catalog, &target, &target.processor().name, name));
        }
        (in_library(&names), self.vouches_for(folder.path(), &in_library(&names)))
    }

    fn adopt(&self, folder: &mut OutputFolder, catalog: &Catalog) -> Result<()> {
        let owner = self.owner();
        let (paths, is_intact) = self.find_files(folder, catalog);
        for path in &paths {
            if is_intact {
                folder.adopt(&owner, path)?;
            } else {
                // The one digest cannot say which of the files has changed, so none is replaced.
                folder.adopted(&owner).add_unverified(path)?;
            }
        }
        if self.path != REPORT {
            folder.adopt(&owner, &self.path)?;
        }
        let licences = format!("{LICENSES}/{}", self.component);
        for part in folder.names_in(&licences) {
            let names = folder.names_in(&format!("{licences}/{part}"));
            for name in names.iter().filter(|name| is_licence_file(name)) {
                folder.adopt(&owner, &format!("{licences}/{part}/{name}"))?;
            }
        }

        let record = folder.adopted(&owner);
        record.add_folders_from("");
        record.labels = basic_labels(&self.component, &self.stack);
        let (name, words) = match &self.contents {
            Contents::Library { kernels: Kernels::Native, types } => (label::TYPES, types.clone()),
            Contents::Library { kernels: Kernels::Distro, .. } => {
                (label::TYPES, ProblemType::all().iter().map(ToString::to_string).collect())
            }
            Contents::Recipe { instances, .. } => (label::INSTANCES, instances.clone()),
        };
        record.labels.insert(name.to_owned(), words);
        Ok(())
    }
}

/// Gives a record to each component in `folder` that has only a report.
pub(super) fn adopt_unrecorded(folder: &mut OutputFolder, catalog: &Catalog) -> Result<()> {
    for report in StoredReport::all(folder) {
        if folder.record(&report.owner()).is_none() {
            report.adopt(folder, catalog)?;
        }
    }
    if StoredReport::read(folder, REPORT).is_some() {
        folder.adopt(REPORT_OWNER, REPORT)?;
    }
    Ok(())
}

/// The file or link at `path`, as a tree has it.
fn entry_at(path: &Path) -> Option<Entry> {
    let metadata = path.symlink_metadata().ok()?;
    if metadata.is_symlink() {
        return Some(Entry::Symlink(fs::read_link(path).ok()?.to_str()?.to_owned()));
    }
    if !metadata.is_file() {
        return None;
    }
    let digest = File::open(path).and_then(Digest::of_stream).ok()?;
    Some(Entry::File { digest, executable: metadata.mode() & 0o100 != 0 })
}
