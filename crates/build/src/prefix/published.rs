//! Reads back the components that builds have published in an output folder.

use std::path::Path;

use rocsmith_catalog::Catalog;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{FolderKind, OutputFolder, Store, Tree};
use rocsmith_formats::tensile::ProblemType;

use super::names::{LICENSES, label};
use super::stored_report::{Contents, StoredReport, adopt_unrecorded};
use super::{WRITER, is_present};
use crate::folder::{LIBRARY, files_below};
use crate::options::Kernels;
use crate::report::{REPORT, REPORTS};

/// How many damaged files an error names.
const LISTED: usize = 5;

/// A component in an output folder, whose files are those that its build verified.
#[derive(Debug, Clone)]
pub struct Published {
    /// Its name.
    pub component: String,
    /// The target ID that it was built for. `None` for a program for the host.
    pub target: Option<String>,
    /// The stack that it was built on.
    pub stack: String,
    /// Whether it was cut out of a binary package.
    pub prebuilt: bool,
    /// The problem types that its GEMM kernels were compiled for, if they were.
    pub problem_types: Vec<ProblemType>,
    /// What it installs, as a prefix.
    pub files: Tree,
    /// The licence files of its parts.
    pub licences: Tree,
}

impl Published {
    /// All that is in one target's folder. Empty if no build has written there.
    pub fn read(store: &Store, catalog: &Catalog, path: &Path) -> Result<Vec<Self>> {
        if ![REPORT, REPORTS, LICENSES].iter().any(|name| path.join(name).exists()) {
            return Ok(Vec::new());
        }
        let mut folder = OutputFolder::inspect(path, FolderKind::Prefix, WRITER)?;
        adopt_unrecorded(&mut folder, catalog)?;
        if folder.has(REPORT) && StoredReport::read(&folder, REPORT).is_none() {
            let report = path.join(REPORT);
            let headline =
                format!("{} is not a report that this rocsmith can read", report.display());
            return Err(Error::bad_input(headline).hint("delete it, and run `build` again"));
        }
        let reports = StoredReport::all(&folder);
        for (owner, record) in folder.records() {
            let is_component = record.label(label::COMPONENT).next().is_some();
            let has_report = reports.iter().any(|report| report.owner() == owner);
            if is_component && !has_report && is_present(&folder, record) {
                return Err(Error::failed(format!("the build in {} is damaged", path.display()))
                    .reason(format!("{owner} has no report that can be read"))
                    .hint("run `build` again"));
            }
        }
        reports.into_iter().map(|report| Self::of_report(store, &folder, report)).collect()
    }

    fn of_report(store: &Store, folder: &OutputFolder, report: StoredReport) -> Result<Self> {
        let files = verified_files(store, folder, &report)?;
        let licence_folder = folder.path().join(LICENSES).join(&report.component);
        let mut licences = Tree::new();
        if licence_folder.is_dir() {
            let names = files_below(&licence_folder, |_| true)?;
            licences = Tree::from_files(store, &licence_folder, &names)?;
        }
        let mut problem_types = Vec::new();
        let mut prebuilt = false;
        if let Contents::Library { kernels, types }
        | Contents::Recipe { kernels: Some(kernels), instances: types, .. } = &report.contents
        {
            prebuilt = *kernels == Kernels::Distro;
            problem_types = ProblemType::all();
            problem_types.retain(|problem| types.contains(&problem.to_string()));
        }
        let StoredReport { component, target, stack, .. } = report;
        Ok(Self { component, target, stack, prebuilt, problem_types, files, licences })
    }
}

/// The component's files, which must have the digest that its report gives.
fn verified_files(store: &Store, folder: &OutputFolder, report: &StoredReport) -> Result<Tree> {
    let owner = report.owner();
    let paths = match &report.contents {
        Contents::Recipe { paths, .. } => paths.clone(),
        Contents::Library { .. } => {
            let recorded = folder.record(&owner).into_iter().flat_map(|record| record.paths());
            recorded.filter(|path| path.starts_with(LIBRARY)).map(str::to_owned).collect()
        }
    };
    let (present, missing): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| folder.has(path));
    let files = Tree::from_files(store, folder.path(), &present)?;
    if files.subtree(report.base()).digest().hex() == report.sha256 {
        return Ok(files);
    }

    let mut faults = Vec::from_iter(missing.iter().map(|path| format!("{path} is missing")));
    let changed = folder.changed_files(&owner)?;
    // With no record every file counts as changed, and naming them would mislead.
    if !present.iter().all(|path| changed.contains(&path.as_str())) {
        faults.extend(changed.iter().map(|path| format!("{path} has changed")));
    }
    let error = Error::failed(format!("the build in {} is damaged", folder.path().display()))
        .reason(format!("the files of {} are not those that were verified", report.component));
    let error = faults.into_iter().take(LISTED).fold(error, Error::reason);
    Err(error.hint("delete the files that have changed, and run `build` again"))
}
