//! Reads back the components that builds have published in an output folder.

use std::fs;
use std::path::Path;

use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::{Store, Tree};
use serde_json::Value;

use crate::folder::files_below;
use crate::prefix::{LICENSES, RECORDS, REPORT};
use crate::{GEMM, LIBRARY};

/// A component in an output folder.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Published {
    /// Its name.
    pub component: String,
    /// The target ID that it was built for. `None` for a program for the host.
    pub target: Option<String>,
    /// The stack that it was built on.
    pub stack: String,
    /// Whether it was cut out of a binary package.
    pub prebuilt: bool,
    /// What it installs, as a prefix.
    pub files: Tree,
    /// The licence files of its parts.
    pub licences: Tree,
}

impl Published {
    /// All that is in one target's `folder`. Empty if no build has written there.
    pub fn read(store: &Store, folder: &Path) -> Result<Vec<Self>> {
        let below = |name: &str| match folder.join(name).is_dir() {
            true => Ok(Vec::from_iter(
                files_below(&folder.join(name), |_| true)?.iter().map(|it| format!("{name}/{it}")),
            )),
            false => Ok::<_, Error>(Vec::new()),
        };
        let mut reports = below(RECORDS)?;
        reports.extend(folder.join(REPORT).is_file().then(|| REPORT.to_owned()));
        let mut all = Vec::<Self>::new();
        for path in reports.iter().filter(|it| it.ends_with(".json")).map(|it| folder.join(it)) {
            let unusable = || {
                Error::bad_input(format!(
                    "{} is not a report that this rocsmith can read",
                    path.display()
                ))
                .hint("run `build` again")
            };
            let report: Value = serde_json::from_slice(&fs::read(&path).at("read", &path)?)
                .map_err(|_| unusable())?;
            let text =
                |pointer: &str| report.pointer(pointer).and_then(Value::as_str).map(str::to_owned);
            let component = text("/component").unwrap_or(GEMM.to_owned());
            let stack = text("/stack").or(text("/stack/name")).filter(|_| report["schema"] == 1);
            let paths = match component == GEMM {
                true => below(LIBRARY)?,
                false => serde_json::from_value(report["paths"].clone()).map_err(|_| unusable())?,
            };
            // A prefix with no GEMM library has one recipe's report twice.
            if all.iter().all(|known| known.component != component) {
                let licences = format!("{LICENSES}/{component}");
                all.push(Self {
                    target: text("/target"),
                    stack: stack.ok_or_else(unusable)?,
                    prebuilt: text("/library/kernels").as_deref() == Some("distro"),
                    files: Tree::from_files(store, folder, &paths)?,
                    licences: Tree::from_files(store, folder, &below(&licences)?)?
                        .subtree(&licences),
                    component,
                });
            }
        }
        Ok(all)
    }
}
