//! A target's output folder, which the builds of several components add to.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::Tree;
use serde::Deserialize;

use crate::Stack;
use crate::build::LIBRARY;
use crate::folder::files_below;
use crate::recipe::GEMM;

/// The GEMM library's report or, in a prefix without one, that of the component last built.
pub(crate) const REPORT: &str = "report.json";
/// The folder with the report of each recipe.
pub(crate) const RECORDS: &str = "reports";
/// The folder with a folder of licence files for each component.
pub(crate) const LICENSES: &str = "licenses";

/// What a recipe's report says of its place in the prefix.
#[derive(Deserialize)]
struct Record {
    stack: String,
    depends: Vec<String>,
    paths: BTreeSet<String>,
}

/// One build's change to a prefix.
pub(crate) struct Prefix<'a> {
    stack: &'a Stack<'a>,
    target: &'a TargetId,
    folder: PathBuf,
    /// The components that it builds.
    built: &'a [&'a str],
}

impl<'a> Prefix<'a> {
    pub(crate) fn new(
        stack: &'a Stack<'a>,
        out: &Path,
        target: &'a TargetId,
        built: &'a [&'a str],
    ) -> Self {
        Self { stack, target, folder: out.join(target.folder_name()), built }
    }

    pub(crate) fn record_of(component: &str) -> String {
        format!("{RECORDS}/{component}.json")
    }

    /// Fails if writing `paths` would lose or break anything.
    pub(crate) fn admit(&self, paths: &[&str]) -> Result<()> {
        self.kept(&self.records(), paths).map(drop)
    }

    /// Puts `tree` in place of what the same components were, and keeps the others.
    /// `report` is for a prefix that then has no GEMM library.
    pub(crate) fn publish(&self, tree: &Tree, report: Option<&str>) -> Result<()> {
        let engine = &self.stack.engine;
        let _turn = engine.wait_for_folder(&self.folder);
        let (records, paths) = (self.records(), Vec::from_iter(tree.iter().map(|(path, _)| path)));
        let mut all =
            Tree::from_files(engine.store(), &self.folder, &self.kept(&records, &paths)?)?;
        all.merge("", tree).map_err(|error| {
            error
                .context(format!("cannot add to {}", self.folder.display()))
                .hint("pass another `--out`")
        })?;
        if let Some(report) = report.filter(|_| all.subtree(LIBRARY).is_empty()) {
            all.insert_bytes(engine.store(), REPORT, report.as_bytes())?;
        }
        engine.publish(&all, &self.folder)?;

        // Publishing leaves alone a top-level folder that nothing is installed in any more.
        let tops = BTreeSet::from_iter(all.iter().map(|(path, _)| top(path)));
        let old = records.iter().filter(|(name, _)| self.built.contains(&name.as_str()));
        let old = BTreeSet::from_iter(
            old.flat_map(|(_, it)| &it.paths).filter(|it| !tops.contains(top(it))),
        );
        let stale = self.files(&old.iter().map(|path| top(path)).collect())?;
        let mut stale =
            stale.iter().filter(|path| old.contains(path)).map(|it| self.folder.join(it));
        stale.try_for_each(|path| fs::remove_file(&path).at("remove", &path))
    }

    /// By component. The files of one that cannot be read count as a stranger's, and so are safe.
    fn records(&self) -> BTreeMap<String, Record> {
        let read = |path: PathBuf| {
            let name = path.file_name()?.to_str()?.strip_suffix(".json")?.to_owned();
            let bytes = path.is_file().then(|| fs::read(&path).ok())??;
            let mut record: Record = serde_json::from_slice(&bytes).ok()?;
            record.paths.insert(Self::record_of(&name));
            Some((name, record))
        };
        let entries = fs::read_dir(self.folder.join(RECORDS)).into_iter().flatten().flatten();
        entries.filter_map(|entry| read(entry.path())).collect()
    }

    /// The files and links in the top-level folders `tops`.
    fn files(&self, tops: &BTreeSet<&str>) -> Result<Vec<String>> {
        match self.folder.is_dir() && !tops.is_empty() {
            true => files_below(&self.folder, |path| tops.contains(top(path))),
            false => Ok(Vec::new()),
        }
    }

    /// The files of other components that are in the same top-level folders as `paths`.
    fn kept(&self, records: &BTreeMap<String, Record>, paths: &[&str]) -> Result<Vec<String>> {
        self.require_one_stack(records)?;
        let mut tops = BTreeSet::from_iter(paths.iter().map(|path| top(path)).chain(["lib"]));
        tops.remove(REPORT);
        let mut kept = Vec::new();
        for path in self.files(&tops)? {
            let owners = records.iter().filter(|(_, it)| it.paths.contains(&path));
            let mut owners = Vec::from_iter(owners.map(|(name, _)| name.as_str()));
            let in_library =
                Path::new(&path).strip_prefix(LIBRARY).ok().and_then(|it| it.iter().next());
            let is_ours =
                |name: &str| !self.built.contains(&GEMM) || self.stack.may_open(self.target, name);
            owners.extend(
                in_library.and_then(|it| it.to_str()).filter(|it| is_ours(it)).map(|_| GEMM),
            );
            owners.extend(
                path.split('/').nth(1).filter(|_| top(&path) == LICENSES && owners.is_empty()),
            );
            if owners.iter().any(|owner| !self.built.contains(owner)) {
                kept.push(path);
            } else if owners.is_empty() && path != "lib" {
                let [file, folder] = [&*path, top(&path)].map(|it| self.folder.join(it));
                return Err(Error::bad_input(format!("a build would delete {}", file.display()))
                    .reason(format!("it replaces {} as a whole", folder.display()))
                    .hint(
                        "move that away, or pass another `--out` and copy the library from there",
                    ));
            }
        }
        Ok(kept)
    }

    /// A component that stays must not have what it depends on replaced by another stack's.
    fn require_one_stack(&self, records: &BTreeMap<String, Record>) -> Result<()> {
        let stack = &self.stack.manifest.name;
        let staying = records.iter().filter(|(name, _)| !self.built.contains(&name.as_str()));
        for (name, record) in staying.filter(|(_, record)| record.stack != *stack) {
            if let Some(needed) = record.depends.iter().find(|it| self.built.contains(&it.as_str()))
            {
                return Err(Error::bad_input(format!(
                    "a build would break {name} in {}",
                    self.folder.display()
                ))
                .reason(format!(
                    "that needs {}'s {needed}, and this build has {stack}'s",
                    record.stack
                ))
                .hint("pass another `--out`, or remove that folder"));
            }
        }
        Ok(())
    }
}

fn top(path: &str) -> &str {
    path.split('/').next().unwrap_or(path)
}
