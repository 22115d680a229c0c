//! The compiler of a build: the stack's own, another stack's, or one on the host.

use std::path::{Path, PathBuf};

use rocsmith_catalog::{LockedPackage, Stack as Manifest};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Digest, Sysroot, stamp_host_files};

use crate::locked::{LockedStack, TOOLCHAIN};

pub(crate) const LLVM: &str = "llvm";
/// A layer with bubblewrap and proot and no compiler, which is all that the host's needs.
pub(crate) const SANDBOX: &str = "sandbox";

/// What a build runs, with the packages that have them.
const LLVM_TOOLS: [(&str, &str); 4] =
    [("clang", "clang"), ("clang++", "clang"), ("ld.lld", "lld"), ("llvm-objdump", "llvm")];
/// What only the build of the device libraries runs.
const BITCODE_TOOLS: [(&str, &str); 2] = [("llvm-link", "llvm"), ("opt", "llvm")];
const HOST_TOOLS: [(&str, &str); 2] = [("cmake", "cmake"), ("ninja", "ninja-build")];

/// An LLVM on the host.
#[derive(Debug, Clone)]
pub struct InstalledCompiler {
    /// The folder that has its `bin`.
    pub prefix: PathBuf,
    /// Of its programs, and of the libraries that they load. Reports and packages state it.
    pub identity: Digest,
    /// The files and folders of the host that a build with it may read.
    pub files: Vec<PathBuf>,
    /// Changes with any of those.
    stamp: Digest,
    /// Whether the device libraries are built with it, which takes more of its tools.
    pub builds_device_libs: bool,
    /// The folder of the device libraries that came with it, if those are to be used.
    pub bitcode: Option<PathBuf>,
}

impl InstalledCompiler {
    /// Results are cached for as long as nothing changes in or below `files`.
    pub fn new(prefix: PathBuf, identity: Digest, files: Vec<PathBuf>) -> Result<Self> {
        let stamp = stamp_host_files(&files)?;
        Ok(Self { prefix, identity, files, stamp, builds_device_libs: true, bitcode: None })
    }

    /// The absolute paths in a script, a command line or a compiler's configuration file.
    pub fn paths_in(text: &str) -> Vec<PathBuf> {
        const QUOTES: [char; 2] = ['"', '\''];
        let is_separator = |c: char| c.is_whitespace() || "\"'`=:;,@()<>|".contains(c);
        // A path with a space in it is between quotes.
        let quoted = text.lines().flat_map(|line| line.split(QUOTES).skip(1).step_by(2));
        let mut paths = Vec::new();
        for word in text.split(is_separator).chain(quoted) {
            let Some(start) = word.find('/') else { continue };
            let (before, path) = word.split_at(start);
            let is_absolute = before.is_empty() || before.starts_with('-') || before == "#!";
            // `//` starts a comment, or follows a URL's scheme.
            if is_absolute && !path.starts_with("//") && path != "/" {
                paths.push(PathBuf::from(path));
            }
        }
        paths
    }

    /// Whether `path` is among its [`files`](Self::files), or below one.
    pub(crate) fn reads(&self, path: &Path) -> bool {
        self.files.iter().any(|file| path.starts_with(file))
    }

    /// The host as a sysroot. `sandbox` has the programs to use if the host has no sandbox.
    pub(crate) fn sysroot(&self, sandbox: Sysroot, further_stamp: Option<Digest>) -> Sysroot {
        let stamp = match further_stamp {
            Some(further) => Digest::of(&[*self.stamp.sha256(), *further.sha256()].concat()),
            None => self.stamp,
        };
        sandbox.on_host(&self.prefix, self.identity, stamp)
    }

    /// The programs that a build with the LLVM in `prefix` runs, whether or not they are there.
    pub fn programs(prefix: &Path) -> Vec<(PathBuf, &'static str)> {
        let own = LLVM_TOOLS.into_iter().chain(BITCODE_TOOLS);
        let own = own.map(|(name, package)| (prefix.join("bin").join(name), package));
        own.chain(HOST_TOOLS.map(|(name, package)| (Path::new("/usr/bin").join(name), package)))
            .collect()
    }

    fn cmake_package(&self) -> PathBuf {
        let [usual, other] = ["lib", "lib64"].map(|lib| self.prefix.join(lib).join("cmake/llvm"));
        if other.exists() && !usual.exists() { other } else { usual }
    }

    pub(crate) fn require_whole(&self) -> Result<()> {
        let mut wanted = Self::programs(&self.prefix);
        wanted.push((self.cmake_package().join("LLVMConfig.cmake"), "llvm-dev or llvm-devel"));
        if !self.builds_device_libs {
            wanted.truncate(LLVM_TOOLS.len());
        }
        wanted.retain(|(path, _)| !path.exists());
        if wanted.is_empty() {
            return Ok(());
        }
        let error = Error::failed(format!("cannot build with {}", self.prefix.display()));
        let lack =
            |(path, package): &(PathBuf, _)| format!("{} is missing ({package})", path.display());
        Err(wanted.iter().map(lack).fold(error, Error::reason).hint("install those packages"))
    }
}

/// The smallest layer of a stack that has bubblewrap and proot.
pub(crate) fn sandbox_layer(manifest: &Manifest) -> &'static str {
    if manifest.layer_chain(SANDBOX).is_ok() { SANDBOX } else { TOOLCHAIN }
}

/// The compiler of a resolved set, and the sysroots that programs are built and run in.
#[derive(Clone, Copy)]
pub struct Toolchain<'a> {
    /// The stack with the HIP runtime and rocBLAS.
    pub(crate) stack: &'a LockedStack<'a>,
    /// The stack with the compiler, which `--with llvm=VERSION` can make another.
    pub(crate) compiler: &'a LockedStack<'a>,
    pub(crate) installed: Option<&'a InstalledCompiler>,
}

impl<'a> Toolchain<'a> {
    pub(crate) fn llvm_prefix(&self) -> String {
        let packaged = || self.compiler.manifest.llvm_prefix.clone();
        self.installed.map_or_else(packaged, |compiler| compiler.prefix.display().to_string())
    }

    /// The compiler's program folder, in the sysroot of the toolchain.
    pub fn llvm_bin(&self) -> String {
        format!("{}/bin", self.llvm_prefix())
    }

    pub(crate) fn llvm_cmake_package(&self) -> String {
        let packaged = || format!("{}/lib/cmake/llvm", self.llvm_prefix());
        self.installed
            .map_or_else(packaged, |compiler| compiler.cmake_package().display().to_string())
    }

    /// A layer of the stack that has the compiler. The host stands in for each.
    pub(crate) fn compiler_sysroot(&self, layer: &str) -> Result<Sysroot> {
        self.compiler_sysroot_with(layer, None)
    }

    /// The same for an action that may read further files of the host, which have `host_stamp`.
    pub(crate) fn compiler_sysroot_with(
        &self,
        layer: &str,
        host_stamp: Option<Digest>,
    ) -> Result<Sysroot> {
        let Some(installed) = self.installed else { return self.compiler.sysroot(layer) };
        let sandbox = self.compiler.sysroot(sandbox_layer(self.compiler.manifest))?;
        Ok(installed.sysroot(sandbox, host_stamp))
    }

    /// The sysroot that HIP programs are built and run in, and LLVM's program folder there.
    /// With an installed compiler that is the host, which then must have HIP too.
    pub(crate) fn runtime(&self, layer: &str) -> Result<(Sysroot, String)> {
        match self.installed {
            Some(_) => Ok((self.compiler_sysroot(layer)?, self.llvm_bin())),
            None => Ok((self.sysroot(layer)?, self.runtime_llvm_bin())),
        }
    }

    pub(crate) fn installed_bitcode(&self) -> Option<&'a Path> {
        self.installed?.bitcode.as_deref()
    }

    pub(crate) fn tools(&self, layer: &str) -> Result<Vec<LockedPackage>> {
        match self.installed {
            Some(_) => Ok(Vec::new()),
            None => self.compiler.packages_of(layer),
        }
    }

    /// LLVM's program folder in the sysroots of the HIP runtime and of rocBLAS.
    pub(crate) fn runtime_llvm_bin(&self) -> String {
        format!("{}/bin", self.stack.manifest.llvm_prefix)
    }

    /// The sysroot that has `layer` and those below it.
    pub fn sysroot(&self, layer: &str) -> Result<Sysroot> {
        match layer {
            TOOLCHAIN => self.compiler_sysroot(layer),
            _ => self.stack.sysroot(layer),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn absolute_paths_are_found_among_other_words() {
        let cases: [(&str, &[&str]); 6] = [
            ("#!/bin/sh\nexec /a/clang -I/b \"$@\"", &["/bin/sh", "/a/clang", "/b"]),
            ("-DROOT=/a -Wl,-rpath,/b:/c @/d.cfg", &["/a", "/b", "/c", "/d.cfg"]),
            ("include(/a.cmake)", &["/a.cmake"]),
            ("'/my llvm/include'", &["/my", "/my llvm/include"]),
            ("$ORIGIN/../lib ${A}/b source/c", &[]),
            ("a / b // see https://example.org/c", &[]),
        ];
        for (text, expected) in cases {
            let expected = Vec::from_iter(expected.iter().map(PathBuf::from));
            assert_eq!(InstalledCompiler::paths_in(text), expected, "{text}");
        }
    }
}
