//! How a recipe's build is told of its compiler, its target and the device libraries.

use std::collections::{BTreeMap, BTreeSet};

use rocsmith_catalog::{Recipe, TargetId};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Digest, Receipt, Tree, stamp_host_files};

use crate::device_libs::device_bitcode;
use crate::hardware::gpus_of;
use crate::locked::{DEVICE_LIBS, GCC};
use crate::options::Run;
use crate::recipe::instances::types_of;
use crate::recipe::job::Job;
use crate::release::can_build;
use crate::toolchain::{InstalledCompiler, LLVM};

/// clang does not warn of a configuration file's flags that a compilation has no use for.
const CLANG_CONFIGURATION: &str = "hip.cfg";

/// What every action of one job is given.
#[derive(Default)]
pub(super) struct BuildTools {
    pub inputs: Tree,
    /// For a script, and for CMake's first look at the compilers.
    pub env: BTreeMap<&'static str, String>,
    /// CMake's variables.
    pub variables: BTreeMap<&'static str, String>,
    /// Of the build of the device libraries.
    pub receipt: Option<Receipt>,
    /// With an installed compiler, the stamp of the host's files that the recipe names.
    pub host_stamp: Option<Digest>,
}

impl BuildTools {
    /// CMake's arguments. A recipe's `options` win, but add to the compilers' flags.
    pub(super) fn cmake_arguments(&self, options: &[String]) -> Vec<String> {
        let own = self.variables.iter().map(|(name, value)| format!("-D{name}={value}"));
        let theirs = options.iter().map(|option| {
            let flags = option
                .strip_prefix("-D")
                .and_then(|setting| setting.split_once('='))
                .and_then(|(name, value)| {
                    let name = name.split(':').next().filter(|name| name.ends_with("_FLAGS"))?;
                    Some(format!("-D{name}={} {value}", self.variables.get(name)?))
                });
            flags.unwrap_or_else(|| option.clone())
        });
        own.chain(theirs).collect()
    }

    fn set(&mut self, env: &'static str, variable: &'static str, value: impl Into<String>) {
        let value = value.into();
        self.env.insert(env, value.clone());
        self.variables.insert(variable, value);
    }
}

impl Job<'_> {
    /// Whether it makes HIP programs.
    pub(super) fn is_hip(&self) -> bool {
        self.target.is_some() && self.recipe.toolchain != GCC
    }

    /// Refuses what cannot be built or tested for the target.
    pub(crate) fn check(&self) -> Result<()> {
        if let Some(target) = self.target
            && !self.is_hip()
        {
            self.gcc(target)?;
        }
        if let Some(target) = self.target
            && self.options.verify.run == Run::Simulator
            && !can_build(gpus_of(self.engine, self.resolved, target)[0].processor())
        {
            return Err(Error::failed(format!(
                "cannot run the smoke tests of {}",
                self.recipe.component
            ))
            .reason(format!("the simulator does not model {target}"))
            .hint("pass `--run none` to build it untested, or `--run gpu`"));
        }

        for test in &self.recipe.smoke {
            types_of(self.recipe, &test.scope)?;
        }
        Ok(())
    }

    pub(super) fn toolchain(&self) -> Result<BuildTools> {
        Ok(BuildTools { host_stamp: self.stamp_named_files()?, ..self.compilers()? })
    }

    /// With an installed compiler a build sees all of the host, and may read whatever the recipe
    /// or one of its own files names by an absolute path.
    fn stamp_named_files(&self) -> Result<Option<Digest>> {
        let Some(compiler) = self.resolved.installed else { return Ok(None) };
        let Recipe { component, script, options, instances, .. } = self.recipe;
        let flags = instances.iter().flat_map(|instance| &instance.flags);
        let mut paths = BTreeSet::new();
        for text in script.iter().chain(options).chain(flags) {
            paths.extend(InstalledCompiler::paths_in(text));
        }
        let folder = format!("recipes/{component}");
        for (_, bytes) in self.resolved.data.within(&folder) {
            paths.extend(InstalledCompiler::paths_in(&String::from_utf8_lossy(bytes)));
        }
        // A package may name no path on this machine, and its build is not shown any.
        paths.retain(|path| !self.resolved.data.detached && !compiler.reads(path));
        stamp_host_files(&Vec::from_iter(paths)).map(Some)
    }

    fn compilers(&self) -> Result<BuildTools> {
        let mut tools = match self.target {
            None => return Ok(self.clang()),
            Some(target) if self.is_hip() => self.hip(target)?,
            Some(target) => self.gcc(target)?,
        };
        // No tool that a release may look for is asked about this machine or a repository.
        for (name, value) in [
            ("CMAKE_INSTALL_LIBDIR", "lib"),
            ("CMAKE_INSTALL_RPATH", "$ORIGIN/../lib"),
            ("CMAKE_CXX_SCAN_FOR_MODULES", "OFF"),
            ("GIT_EXECUTABLE", "/usr/bin/false"),
        ] {
            tools.variables.insert(name, value.to_owned());
        }
        tools.env.extend(self.target_env());
        Ok(tools)
    }

    /// What builds and smoke tests alike are told.
    pub(super) fn target_env(&self) -> Vec<(&'static str, String)> {
        let each = |target: &TargetId| {
            let units =
                self.resolved.catalog.targets().members(target)[0].processor().multiprocessors();
            [
                ("ROCSMITH_TARGET", target.to_string()),
                ("ROCSMITH_MULTIPROCESSORS", units.to_string()),
            ]
        };
        self.target.into_iter().flat_map(each).collect()
    }

    fn clang(&self) -> BuildTools {
        let mut tools = BuildTools::default();
        let llvm = self.resolved.toolchain().llvm_prefix();
        tools.set("CC", "CMAKE_C_COMPILER", format!("{llvm}/bin/clang"));
        tools.set("CXX", "CMAKE_CXX_COMPILER", format!("{llvm}/bin/clang++"));
        tools.set("LLVM_PREFIX", "LLVM_PREFIX", llvm);
        tools
    }

    /// From version 21 clang puts two 16-bit values in a register of gfx11, and at times takes the low
    /// one for the high one. rocPRIM's smoke test `sort` shows it. No later version is known to be right.
    fn miscompiles_16_bit_registers(&self, target: &TargetId) -> bool {
        let llvm = self.resolved.resolution.versions.get(LLVM);
        target.processor().generation == 11 && llvm.is_some_and(|version| version.major >= 21)
    }

    fn hip(&self, target: &TargetId) -> Result<BuildTools> {
        let mut tools = self.clang();
        let version = self.resolved.code_object_version()?;
        // The file's own folder is `/build`, unless there is no sandbox. clang writes a slash after it.
        let mut flags = format!(
            "-mcode-object-version={version}\n--rocm-device-lib-path=<CFGDIR>/{DEVICE_LIBS}\n\
             -ffile-prefix-map=<CFGDIR>=/build/\n"
        );
        if self.miscompiles_16_bit_registers(target) {
            // The driver cannot keep this from the host's compilation, which says that it ignores it.
            flags += "-Xclang -target-feature -Xclang -real-true16\n";
        }
        if self.recipe.debug_symbols {
            // Nothing can take debugging data out of the code objects that a library embeds.
            flags += "-g1\n-Xarch_device -g0\n";
        }
        tools.inputs.insert_bytes(self.engine.store(), CLANG_CONFIGURATION, flags.as_bytes())?;
        let (bitcode, built) = device_bitcode(self.engine, self.resolved)?;
        tools.inputs.merge(DEVICE_LIBS, &bitcode)?;
        tools.receipt = built.map(|outcome| outcome.receipt);
        // With this, builds with other device libraries never share a build folder.
        tools.env.insert("ROCSMITH_TOOLCHAIN", tools.inputs.digest().hex());

        let flags = format!("--config=/build/{CLANG_CONFIGURATION}");
        tools.set("CXXFLAGS", "CMAKE_CXX_FLAGS", &flags);
        tools.set("HIPFLAGS", "CMAKE_HIP_FLAGS", flags);
        tools.set("HIPCXX", "CMAKE_HIP_COMPILER", tools.env["CXX"].clone());
        tools.set("HIP_PLATFORM", "HIP_PLATFORM", "amd");
        // ROCm's projects read the first up to 6.2 and the second since, and CMake's own HIP
        // language the third.
        for name in ["AMDGPU_TARGETS", "GPU_TARGETS", "CMAKE_HIP_ARCHITECTURES"] {
            tools.variables.insert(name, target.to_string());
        }
        Ok(tools)
    }

    fn gcc(&self, target: &TargetId) -> Result<BuildTools> {
        let component = &self.recipe.component;
        let version = self.resolved.resolution.versions.get(GCC).ok_or_else(|| {
            Error::bad_input(format!(
                "{component} is built with GCC, which its manifest does not use"
            ))
            .hint(format!("add \"gcc\" to `uses` in manifests/components/{component}.toml"))
        })?;
        let processor = target.processor().name.as_str();
        if target.to_string() != processor {
            return Err(Error::failed(format!("cannot build for {target} with GCC"))
                .reason("Debian's GCC has its libraries for one setting of xnack and sramecc")
                .hint(format!("pass `--target {processor}`")));
        }
        let machine = if processor == "gfx803" { "fiji" } else { processor };
        let mut tools = BuildTools::default();
        tools.set("CC", "CMAKE_C_COMPILER", format!("/usr/bin/gcc-{}", version.major));
        let flags =
            format!("-foffload=amdgcn-amdhsa -foffload-options=amdgcn-amdhsa=-march={machine}");
        tools.set("CFLAGS", "CMAKE_C_FLAGS", flags);
        Ok(tools)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recipes_flags_add_to_the_compilers_and_its_other_options_come_last() {
        let mut tools = BuildTools::default();
        tools.set("CXXFLAGS", "CMAKE_CXX_FLAGS", "--config=a");
        let options = ["-DCMAKE_CXX_FLAGS:STRING=-O1", "-DOTHER_FLAGS=b"].map(String::from);
        assert_eq!(
            tools.cmake_arguments(&options),
            ["-DCMAKE_CXX_FLAGS=--config=a", "-DCMAKE_CXX_FLAGS=--config=a -O1", "-DOTHER_FLAGS=b"]
        );
    }
}
