//! Probes a compiler that is installed on this machine.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use rocsmith_build::InstalledCompiler;
use rocsmith_catalog::{Catalog, Host, upstream_version};
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::{Digest, Progress};

use crate::batch::SCRIPT;
use crate::findings::{self, Findings};
use crate::host_files::{files_read, libraries_of, on_host, output};

const COMPONENT: &str = "llvm";

/// An installed LLVM, and what it was seen to do.
#[derive(Debug, Clone)]
pub struct Toolchain {
    /// The folder that has its `bin`, as an absolute path.
    pub prefix: PathBuf,
    /// Its version and capabilities.
    pub findings: Findings,
}

impl Toolchain {
    /// `catalog`, with this compiler and the host's CMake in the place of each stack's.
    pub fn catalog(&self, catalog: &Catalog) -> Catalog {
        let catalog = catalog.with_compiler(&self.findings.compiler);
        let said = output("/usr/bin/cmake".as_ref(), "--version".as_ref());
        match said.split_whitespace().nth(2).map(upstream_version) {
            Some(Ok(version)) => catalog.with_installed("cmake", &version),
            _ => catalog,
        }
    }

    /// The compiler for a build, with a digest of its programs and of the libraries that they load.
    pub fn compiler(&self) -> Result<InstalledCompiler> {
        let mut files = BTreeSet::new();
        for (program, _) in InstalledCompiler::programs(&self.prefix) {
            let mut paths = libraries_of(&program);
            paths.push(program);
            files.extend(paths.iter().filter_map(|path| path.canonicalize().ok()));
        }
        // A wrapper's own bytes say nothing of the compiler behind it.
        let mut all = output(&self.prefix.join("bin/clang"), "--version".as_ref()).into_bytes();
        files.extend(Path::new("/usr/include/hip/hip_version.h").canonicalize());
        for file in files {
            all.extend(Digest::of(&fs::read(&file).at("read", &file)?).sha256());
        }
        InstalledCompiler::new(self.prefix.clone(), Digest::of(&all), files_read(&self.prefix))
    }

    /// The folder of the device libraries that are installed for it, if any are.
    pub fn bitcode(&self) -> Option<PathBuf> {
        let resources = output(&self.prefix.join("bin/clang"), "-print-resource-dir".as_ref());
        find_bitcode(&self.prefix, Path::new(resources.trim()))
    }
}

/// The device libraries of the compiler in `prefix`, whose resource folder is `resources`.
fn find_bitcode(prefix: &Path, resources: &Path) -> Option<PathBuf> {
    let multiarch = format!("lib/{}", Host::current().map_or("", Host::multiarch));
    let tops = [resources, prefix, prefix.parent()?].into_iter().filter(|top| top.is_absolute());
    let mut places = tops.flat_map(|top| {
        ["", "lib", "lib64", &multiarch].map(|lib| top.join(lib).join("amdgcn/bitcode"))
    });
    places.find(|folder| folder.join("ocml.bc").is_file())
}

/// Probes the LLVM whose prefix, or whose program folder, is `folder`.
///
/// It runs on the host, since only there are its libraries sure to be found. Nothing is cached,
/// since those libraries can change while the folder does not.
pub fn probe_toolchain(catalog: &Catalog, folder: &Path, progress: &Progress) -> Result<Toolchain> {
    let prefix = prefix_of(folder)?;
    let name = folder.display().to_string();
    let _stage = progress.stage(format!("probe {name}"), 0);
    let work = tempfile::tempdir().at("create a folder in", std::env::temp_dir())?;
    for (path, bytes) in findings::batch(findings::suite(catalog, COMPONENT)?).files {
        let path = work.path().join(path);
        fs::create_dir_all(path.parent().unwrap_or(work.path())).at("create", &path)?;
        fs::write(&path, bytes).at("write", &path)?;
    }
    let mut shell = on_host("/bin/sh".as_ref());
    shell.arg(SCRIPT).arg(prefix.join("bin")).arg("").current_dir(work.path());
    let output = shell.output().at("run", "/bin/sh")?;
    if !output.status.success() {
        return Err(Error::failed(format!("the probe of {name} ended with {}", output.status))
            .reason(String::from_utf8_lossy(&output.stderr)));
    }
    let read = &|path: &str| fs::read(work.path().join(path)).ok();
    let findings = Findings::read(catalog, &name, COMPONENT, read).map_err(|error| {
        error.hint("it must run on this machine, and have AMDGPU among its targets")
    })?;
    Ok(Toolchain { prefix, findings })
}

fn prefix_of(folder: &Path) -> Result<PathBuf> {
    let refused = |why: String| {
        Error::bad_input(format!("there is no compiler in {}", folder.display())).reason(why).hint(
            "`--toolchain` takes LLVM's prefix, such as /usr, /usr/lib/llvm-19 or /opt/rocm/llvm",
        )
    };
    let whole = folder.canonicalize().map_err(|error| refused(error.to_string()))?;
    // People name `bin`, or clang itself, too.
    let is_inner = whole.is_file() || whole.ends_with("bin");
    let places = whole.ancestors().take(if is_inner { 3 } else { 1 });
    let found = places.clone().find(|place| place.join("bin/clang").is_file()).map(home_of);
    let found = found.or_else(|| places.clone().find_map(newest_below));
    found.ok_or_else(|| refused("it has no `bin/clang`".to_owned()))
}

/// A distro's `/usr/bin` has only links to some of a compiler, which has a prefix of its own.
fn home_of(prefix: &Path) -> PathBuf {
    let is_whole = ["lib", "lib64"].iter().any(|lib| prefix.join(lib).join("cmake/llvm").exists())
        && InstalledCompiler::programs(prefix).iter().all(|(path, _)| path.exists());
    let real =
        || Some(prefix.join("bin/clang").canonicalize().ok()?.ancestors().nth(2)?.to_owned());
    match real() {
        Some(real) if !is_whole && real.join("bin/clang").is_file() => real,
        _ => prefix.to_owned(),
    }
}

/// Debian's `clang-N`, without the package that names one of them `clang`.
fn newest_below(prefix: &Path) -> Option<PathBuf> {
    let entries = fs::read_dir(prefix.join("lib")).ok()?.flatten();
    let numbered = entries.filter_map(|entry| {
        let major: u32 = entry.file_name().to_str()?.strip_prefix("llvm-")?.parse().ok()?;
        entry.path().join("bin/clang").is_file().then(|| (major, entry.path()))
    });
    Some(numbered.max()?.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn device_libraries_are_found_where_fedora_conda_forge_and_amd_put_them() {
        for (prefix, bitcode) in [
            ("usr/lib64/rocm/llvm", "usr/lib64/rocm/llvm/lib/clang/19/amdgcn/bitcode"),
            ("env", "env/lib/clang/19/lib/amdgcn/bitcode"),
            ("opt/rocm/llvm", "opt/rocm/amdgcn/bitcode"),
        ] {
            let top = tempfile::tempdir().unwrap();
            let [prefix, bitcode] = [prefix, bitcode].map(|path| top.path().join(path));
            let find = || find_bitcode(&prefix, &prefix.join("lib/clang/19"));
            fs::create_dir_all(&bitcode).unwrap();
            assert_eq!(find(), None);
            fs::write(bitcode.join("ocml.bc"), "").unwrap();
            assert_eq!(find(), Some(bitcode));
        }
    }

    #[test]
    fn a_compiler_is_found_from_its_prefix_its_program_or_the_folder_above() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        for name in ["lib/llvm-9", "lib/llvm-19"] {
            fs::create_dir_all(top.join(name).join("bin")).unwrap();
            fs::write(top.join(name).join("bin/clang"), "").unwrap();
        }
        for named in ["", "lib/llvm-19", "lib/llvm-19/bin", "lib/llvm-19/bin/clang"] {
            assert_eq!(prefix_of(&top.join(named)).unwrap(), top.join("lib/llvm-19"), "{named}");
        }
        assert_eq!(prefix_of(&top.join("lib")).unwrap_err().exit_code(), 2);
    }
}
