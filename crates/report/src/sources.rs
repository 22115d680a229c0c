//! Finds and reads the builds and the users' results that a report draws on.

use std::collections::BTreeSet;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::{Path, PathBuf};
use std::{fs, io};

use rocsmith_catalog::Catalog;
use rocsmith_diagnostic::{Error, Result};

use crate::build_report::Build;
use crate::hardware::Run;
use crate::input;
use crate::library::Library;
use crate::recipes::{RecipeBuild, SuiteRun};
use crate::speed::Speed;
use crate::test_level::TestLevel;

const BUILD_REPORT: &str = "report.json";
const RECIPES_REPORTS: &str = "reports";

/// What has been built, and what has run on hardware.
#[derive(Debug, Clone, Default)]
pub struct Sources {
    libraries: Vec<Library>,
    runs: Vec<Run>,
    speeds: Vec<Speed>,
    pub(crate) recipes: BTreeSet<RecipeBuild>,
    pub(crate) suites: BTreeSet<SuiteRun>,
}

impl Sources {
    /// Adds the builds in the output folder `folder` and in those just below it, and returns how
    /// many there are. A folder that is not there has none.
    pub fn find_builds(&mut self, catalog: &Catalog, folder: &Path) -> Result<usize> {
        let mut places = entries(folder)?;
        for path in places.clone() {
            places.extend(entries(&path)?);
        }
        let mut count = 0;
        for target in places.iter().filter(|path| name(path).starts_with("gfx")) {
            if entries(target)?.contains(&target.join(BUILD_REPORT)) {
                self.add_prefix(catalog, target)?;
                count += 1;
            }
        }
        Ok(count)
    }

    /// Adds a `report.json`, one target's folder, or an output folder. There must be a build.
    pub fn add_builds(&mut self, catalog: &Catalog, path: &Path) -> Result<()> {
        if !path.is_dir() {
            self.add_build(catalog, path)
        } else if path.join(BUILD_REPORT).is_file() {
            self.add_prefix(catalog, path)
        } else if self.find_builds(catalog, path)? == 0 {
            Err(Error::bad_input(format!("{} holds no build", path.display()))
                .hint("name a folder that `build --out` wrote, which has gfxNNN/report.json"))
        } else {
            Ok(())
        }
    }

    fn add_prefix(&mut self, catalog: &Catalog, prefix: &Path) -> Result<()> {
        self.add_build(catalog, &prefix.join(BUILD_REPORT))?;
        for file in entries(&prefix.join(RECIPES_REPORTS))?.iter().filter(|file| is_json(file)) {
            self.add_build(catalog, file)?;
        }
        Ok(())
    }

    fn add_build(&mut self, catalog: &Catalog, file: &Path) -> Result<()> {
        let added = input::read(file, input::MAX_BYTES).and_then(|document| {
            if RecipeBuild::is_in(&document) {
                self.recipes.insert(RecipeBuild::read(catalog, document)?);
                return Ok(());
            }
            for (library, run) in input::convert::<Build>(document)?.libraries(catalog)? {
                self.libraries.push(library);
                self.runs.extend(run);
            }
            Ok(())
        });
        added.map_err(|error| {
            error.context(format!("cannot read {} as a build's report", file.display()))
        })
    }

    /// Adds the output of `verify --run gpu`, `bench` or `test` in JSON, or every `.json` file in a folder.
    pub fn add_results(&mut self, catalog: &Catalog, path: &Path) -> Result<()> {
        let files = match path.is_dir() {
            true => entries(path)?.into_iter().filter(|file| is_json(file)).collect(),
            false => vec![path.to_owned()],
        };
        if files.is_empty() {
            return Err(Error::bad_input(format!("{} holds no .json file", path.display())));
        }
        for file in files {
            self.add_result(catalog, &file).map_err(|error| {
                // A stranger chose the file's name too.
                let name = file.to_string_lossy().escape_debug().to_string();
                error
                    .context(format!("cannot take {name} as results"))
                    .hint("they are what `rocsmith verify FOLDER --run gpu --json` prints, or `rocsmith bench --against distro --json`, or `rocsmith test --json`")
            })?;
        }
        Ok(())
    }

    fn add_result(&mut self, catalog: &Catalog, file: &Path) -> Result<()> {
        let document = input::read(file, input::MAX_BYTES)?;
        if Speed::is_in(&document) {
            self.speeds.extend(Speed::all(catalog, document)?);
        } else if SuiteRun::is_in(&document) {
            self.suites.insert(SuiteRun::read(catalog, document)?);
        } else {
            self.runs.extend(Run::all(catalog, document)?);
        }
        Ok(())
    }

    /// Each speed once.
    pub(crate) fn speeds(&self) -> Vec<Speed> {
        let mut speeds = self.speeds.clone();
        Speed::merge(&mut speeds);
        speeds
    }

    /// Each library once, with what the runs say of it, and each run once.
    pub(crate) fn joined(self) -> (Vec<Library>, Vec<Run>) {
        let Self { mut libraries, mut runs, .. } = self;
        Run::merge(&mut runs);
        let key =
            |library: &Library| (library.name(), library.sha256.clone(), library.versions.clone());
        libraries.sort_by_cached_key(|library| {
            (key(library), std::cmp::Reverse(library.evidence), library.simulated.clone())
        });
        libraries.dedup_by_key(|library| key(library));
        for library in &mut libraries {
            let own = Vec::from_iter(runs.iter().filter(|run| run.is_of(library)));
            library.disputed = own.iter().any(|run| !run.passed);
            // A run under another HIP runtime is of another set.
            if !library.disputed && own.iter().any(|run| run.runtime == library.runtime()) {
                library.evidence = TestLevel::Hardware;
            }
        }
        (libraries, runs)
    }
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn is_json(path: &Path) -> bool {
    name(path).ends_with(".json") && !path.is_dir()
}

/// Sorted, and without hidden ones, such as a build's unfinished output. What is no folder has none.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed: io::Result<Vec<PathBuf>> =
        fs::read_dir(folder).and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
    let mut paths = match listed {
        Ok(paths) => paths,
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Vec::new(),
        Err(error) => {
            return Err(Error::io("list", folder, &error)
                .hint("make it readable, or name other folders with `--builds` and `--results`"));
        }
    };
    paths.retain(|path| !name(path).starts_with('.'));
    paths.sort();
    Ok(paths)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The evidence for a simulated library, and whether it is disputed, after these runs on GPUs.
    /// Each run is its HIP version, and whether it passed.
    fn after(runs: &[(&str, bool)]) -> (TestLevel, bool) {
        let library: Library = serde_json::from_value(serde_json::json!({
            "gpu": "gfx1100", "target": "gfx1100", "stack": "forky", "versions": { "hip": "6.4.0" },
            "code_object_version": 5, "patches": [], "compiled": true, "sha256": "00", "bytes": 1,
            "coverage": [1, 1], "tuning": "", "origins": {}, "evidence": "simulated",
            "disputed": false, "checked": "", "simulated": "", "warnings": [], "command": "",
        }))
        .unwrap();
        let runs = runs.iter().map(|&(runtime, passed)| Run {
            gpu: "gfx1100".into(),
            sha256: "00".into(),
            device: "Radeon".into(),
            driver: "amdgpu".into(),
            runtime: runtime.into(),
            passed,
            kernels_run: 1,
            outcome: String::new(),
        });
        let sources = Sources {
            libraries: vec![library.clone(), library],
            runs: runs.collect(),
            ..Sources::default()
        };
        let (libraries, _) = sources.joined();
        assert_eq!(libraries.len(), 1);
        (libraries[0].evidence, libraries[0].disputed)
    }

    #[test]
    fn a_pass_counts_only_under_the_librarys_own_runtime() {
        assert_eq!(after(&[("6.4.0", true)]), (TestLevel::Hardware, false));
        assert_eq!(after(&[("7.2.0", true)]), (TestLevel::Simulated, false));
    }

    #[test]
    fn a_failure_under_any_runtime_disputes_the_library() {
        assert_eq!(after(&[("6.4.0", true), ("7.2.0", false)]), (TestLevel::Simulated, true));
    }
}
