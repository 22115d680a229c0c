//! Probes a compiler that is installed on this machine.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rocsmith_catalog::Catalog;
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::Progress;

use crate::batch::SCRIPT;
use crate::findings::{self, Findings};

const COMPONENT: &str = "llvm";

/// An installed LLVM, and what it was seen to do.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Toolchain {
    /// The folder of its programs, as an absolute path.
    pub bin: PathBuf,
    /// Its version and capabilities.
    pub findings: Findings,
    /// The catalog with it in the place of each stack's compiler, as by
    /// [`Catalog::with_compiler`].
    pub catalog: Catalog,
}

/// Probes the LLVM whose prefix, or whose program folder, is `folder`.
///
/// It runs on the host, since only there are its libraries sure to be found. Nothing is cached,
/// since those libraries can change while the folder does not.
pub fn probe_toolchain(catalog: &Catalog, folder: &Path, progress: &Progress) -> Result<Toolchain> {
    let bin = program_folder(folder)?;
    let name = folder.display().to_string();
    let _stage = progress.stage(format!("probe {name}"), 0);
    let work = tempfile::tempdir().at("create a folder in", std::env::temp_dir())?;
    for (path, bytes) in findings::batch(findings::suite(catalog, COMPONENT)?).files {
        let path = work.path().join(path);
        fs::create_dir_all(path.parent().unwrap_or(work.path())).at("create", &path)?;
        fs::write(&path, bytes).at("write", &path)?;
    }
    let mut shell = Command::new("/bin/sh");
    shell.arg(SCRIPT).arg(&bin).arg("").current_dir(work.path()).env("LC_ALL", "C");
    let output = shell.stdin(Stdio::null()).output().at("run", "/bin/sh")?;
    if !output.status.success() {
        return Err(Error::failed(format!("the probe of {name} ended with {}", output.status))
            .reason(String::from_utf8_lossy(&output.stderr)));
    }
    let read = &|path: &str| fs::read(work.path().join(path)).ok();
    let findings = Findings::read(catalog, &name, COMPONENT, read).map_err(|error| {
        error.hint("it must run on this machine, and have AMDGPU among its targets")
    })?;
    Ok(Toolchain { bin, catalog: catalog.with_compiler(&findings.compiler), findings })
}

fn program_folder(folder: &Path) -> Result<PathBuf> {
    let refused = |why: String| {
        Error::bad_input(format!("there is no compiler in {}", folder.display()))
            .reason(why)
            .hint("`--toolchain` takes LLVM's prefix, such as /usr/lib/llvm-19 or /opt/rocm/llvm")
    };
    let prefix = folder.canonicalize().map_err(|error| refused(error.to_string()))?;
    let found = [prefix.join("bin"), prefix].into_iter().find(|bin| bin.join("clang").is_file());
    found.ok_or_else(|| refused("it has no `bin/clang`".to_owned()))
}
