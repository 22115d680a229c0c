//! Compiles and links a plan's kernels.

use std::collections::BTreeMap;

use rocsmith_catalog::{Matrix, TargetId};
use rocsmith_diagnostic::Result;
use rocsmith_engine::{
    Action, Digest, Engine, Entry, Isolation, Outcome, Receipt, Store, Sysroot, Tree,
};
use rocsmith_formats::tensile::{Loader, single_code_object_name};

use crate::kernel::definition::Definition;
use crate::plan::LibraryPlan;
use crate::units::{Content, Unit, units};

/// What kernels are built with.
#[derive(Debug, Clone)]
pub struct Compiler {
    sysroot: Sysroot,
    bin: String,
    code_object_version: u8,
    /// The templates under `kernels/`, and the device libraries under `bitcode/`.
    inputs: Tree,
    loader: Loader,
    lazy: bool,
    /// For custom kernels in HIP.
    with_headers: Option<Sysroot>,
    /// Which of [`NEWER_FLAGS`] it does not take.
    lacks: Vec<&'static str>,
}

const EMIT_RELOCATABLE: &str = "hip-emit-relocatable";
const BREAK_LARGE_PHIS: &str = "break-large-phis";
/// The capabilities of LLVM that stand for flags which kernels can do without.
const NEWER_FLAGS: [&str; 2] = [EMIT_RELOCATABLE, BREAK_LARGE_PHIS];

/// A finished library folder.
#[derive(Debug, Clone)]
pub struct Built {
    /// Its files.
    pub files: Tree,
    /// How many kernels were compiled now, and not taken from the cache.
    pub compiled_kernels: usize,
    /// The weakest sandbox that any part was built in.
    pub isolation: Option<Isolation>,
    /// Of each compilation, and then of each link.
    pub receipts: Vec<Receipt>,
}

impl Compiler {
    /// `bin` is LLVM's program folder in `sysroot`, `templates` is the content of `kernels/`, and
    /// `bitcode` is the device libraries.
    pub fn new(
        sysroot: &Sysroot,
        bin: &str,
        code_object_version: u8,
        templates: &Tree,
        bitcode: &Tree,
    ) -> Result<Self> {
        let mut inputs = Tree::new();
        inputs.merge("kernels", templates)?;
        inputs.merge("bitcode", bitcode)?;
        let sysroot = sysroot.clone();
        let bin = bin.to_owned();
        Ok(Self {
            sysroot,
            bin,
            code_object_version,
            inputs,
            loader: Loader::V6_4,
            lazy: true,
            with_headers: None,
            lacks: Vec::new(),
        })
    }

    /// Leaves out the flags that an older clang does not take. `lacks` is given the name of each
    /// one's capability.
    #[must_use]
    pub fn lacking(self, lacks: impl Fn(&str) -> bool) -> Self {
        Self { lacks: NEWER_FLAGS.into_iter().filter(|name| lacks(name)).collect(), ..self }
    }

    /// Makes kernels that take the arguments which `loader` passes, and not rocBLAS 6.4's.
    #[must_use]
    pub fn called_by(self, loader: Loader) -> Self {
        Self { loader, ..self }
    }

    /// Unless `lazy`, links every GEMM kernel into one code object.
    #[must_use]
    pub fn lazy(self, lazy: bool) -> Self {
        Self { lazy, ..self }
    }

    /// Compiles custom kernels in `sysroot`, which has HIP's headers too.
    #[must_use]
    pub fn with_hip(self, sysroot: Sysroot) -> Self {
        Self { with_headers: Some(sysroot), ..self }
    }

    /// A digest that changes with anything but the plan that can change a kernel.
    pub fn identity(&self) -> Digest {
        let Self { sysroot, bin, code_object_version, inputs, loader, lacks, .. } = self;
        let [sysroot, inputs] = [sysroot.identity(), inputs.digest()];
        let text = format!("{sysroot} {inputs} {bin} {code_object_version} {loader} {lacks:?}");
        Digest::of(text.as_bytes())
    }

    /// Builds the folder that rocBLAS loads.
    pub fn build(&self, engine: &Engine, plan: &LibraryPlan) -> Result<Built> {
        let mut built = self.build_units(engine, &plan.target, &units(plan, self.loader)?)?;
        for (name, table) in plan.tables() {
            built.files.insert_bytes(engine.store(), name, &table.to_bytes())?;
        }
        Ok(built)
    }

    /// Builds `code_objects`, by their names. Each source file starts with `prelude`.
    pub fn build_code_objects(
        &self,
        engine: &Engine,
        target: &TargetId,
        prelude: &str,
        code_objects: &BTreeMap<String, Vec<Definition>>,
    ) -> Result<Built> {
        let mut units = Vec::new();
        for (name, kernels) in code_objects {
            units.extend(Unit::all_of(target, name, Content::divided(prelude, kernels)));
        }
        self.build_units(engine, target, &units)
    }

    fn build_units(&self, engine: &Engine, target: &TargetId, units: &[Unit]) -> Result<Built> {
        let store = engine.store();
        let compiles = units.iter().map(|unit| self.compile(store, unit));
        let compiles = compiles.collect::<Result<Vec<_>>>()?;
        let objects = engine.run_all(&format!("compiling kernels for {target}"), &compiles)?;

        let compiled: Vec<_> = units.iter().zip(&objects).collect();
        let mut links = Vec::new();
        for parts in
            compiled.chunk_by(|(unit, _), (next, _)| self.file_of(unit) == self.file_of(next))
        {
            links.push(self.link(&self.file_of(parts[0].0), parts)?);
        }
        let linked = engine.run_all(&format!("linking kernels for {target}"), &links)?;

        let mut files = Tree::new();
        // The linker marks them as programs, which no host can run and packaging tools object to.
        for (name, entry) in linked.iter().flat_map(|outcome| outcome.outputs.iter()) {
            files.insert(name, entry.digest().copied().map_or(entry.clone(), Entry::file))?;
        }
        let fresh = compiled.iter().filter(|(_, outcome)| !outcome.cached);
        Ok(Built {
            files,
            compiled_kernels: fresh.map(|(unit, _)| unit.kernels()).sum(),
            isolation: objects.iter().chain(&linked).map(|outcome| outcome.isolation).min(),
            receipts: objects
                .iter()
                .chain(&linked)
                .map(|outcome| outcome.receipt.clone())
                .collect(),
        })
    }

    /// The files that the compiler sees for `plan`, and the command line for each source file
    /// among them. The benchmark runs these without the engine.
    pub fn sources(&self, store: &Store, plan: &LibraryPlan) -> Result<(Tree, Vec<Vec<String>>)> {
        let mut files = self.inputs.clone();
        let mut units = units(plan, self.loader)?;
        units.sort_by_key(|unit| std::cmp::Reverse(unit.cost()));
        for unit in &units {
            unit.write(store, &mut files)?;
        }
        Ok((files, units.iter().map(|unit| self.command_line(unit)).collect()))
    }

    /// The code object that `unit` is linked into.
    fn file_of(&self, unit: &Unit) -> String {
        if !self.lazy && unit.code_object.ends_with(".co") {
            single_code_object_name(&unit.target.processor().name)
        } else {
            unit.code_object.clone()
        }
    }

    fn command_line(&self, unit: &Unit) -> Vec<String> {
        let mut line = vec![format!("{}/clang", self.bin)];
        match unit.content {
            Content::Custom(source) if source.is_assembly() => {
                let flags = "-x assembler --target=amdgcn-amd-amdhsa -Icustom -c";
                line.extend(flags.split(' ').map(String::from));
                line.push(format!("-mcpu={}", unit.target));
            }
            _ => line.extend(self.hip_flags(unit)),
        }
        let version = format!("-mcode-object-version={}", self.code_object_version);
        line.extend([version, format!("-o{}", unit.object), unit.source()]);
        line
    }

    fn hip_flags(&self, unit: &Unit) -> Vec<String> {
        let [relocatable, last_step] = if self.lacks.contains(&EMIT_RELOCATABLE) {
            // `-c` would link too. Stopping before the assembler, the compiler can write the object.
            ["-Xclang -emit-obj", "-S"]
        } else {
            ["-fhip-emit-relocatable", "-c"]
        };
        let flags = format!(
            "-x hip -std=c++17 -O2 --offload-device-only --no-gpu-bundle-output {relocatable} \
             -Ikernels --rocm-device-lib-path=bitcode {last_step}"
        );
        let mut line = Vec::from_iter(flags.split(' ').map(String::from));
        if let Content::Templates(..) = unit.content {
            line.push("-nogpuinc".into());
            // Otherwise branches that all lanes take alike become flags, which are set and tested again.
            line.extend(["-mllvm", "-structurizecfg-skip-uniform-regions"].map(String::from));
            // Either pass takes blocks of sums apart, and the copies cost waves or spill.
            if unit.target.processor().matrix == Matrix::Mfma {
                line.push("-fno-slp-vectorize".into());
                if !self.lacks.contains(&BREAK_LARGE_PHIS) {
                    let flag = "-amdgpu-codegenprepare-break-large-phis=0";
                    line.extend(["-mllvm", flag].map(String::from));
                }
            }
        }
        // With 16-bit registers, clang 21 miscompiles a shuffle of f16s, and does arithmetic on one
        // half of a register while a load fills the other, which gfx11 can get wrong.
        if unit.target.processor().generation == 11 {
            line.extend(
                ["-Xclang", "-target-feature", "-Xclang", "-real-true16"].map(String::from),
            );
        }
        if self.loader == Loader::V5_5 {
            line.push("-DROCSMITH_ROCBLAS_5".into());
        }
        line.extend([
            format!("--offload-arch={}", unit.target),
            // clang defines a symbol after this ID, so units that are linked together must differ.
            format!("-cuid={}", unit.object),
        ]);
        line
    }

    fn compile(&self, store: &Store, unit: &Unit) -> Result<Action> {
        let mut inputs = self.inputs.clone();
        unit.write(store, &mut inputs)?;
        let label = format!("compile {}", unit.source());
        let sysroot = match (&unit.content, &self.with_headers) {
            (Content::Custom(_), Some(with_headers)) => with_headers,
            _ => &self.sysroot,
        };
        let action = Action::new(label, sysroot, self.command_line(unit));
        Ok(action.inputs(inputs).output(&unit.object).cost(unit.cost()))
    }

    fn link(&self, name: &str, parts: &[(&Unit, &Outcome)]) -> Result<Action> {
        let mut line = vec![format!("{}/ld.lld", self.bin)];
        line.extend(["-shared", "--no-undefined", "--threads=1", "-o", name].map(String::from));
        // The compiler leaves eight local symbols for each kernel, which are an eighth of the file.
        // A file with no designed kernel keeps them, as packages of it must rebuild to the same bytes.
        if parts.iter().any(|(unit, _)| unit.has_designed_kernel()) {
            line.push("--discard-all".into());
        }
        let mut inputs = Tree::new();
        for (unit, outcome) in parts {
            line.push(unit.object.clone());
            inputs.merge("", &outcome.outputs)?;
        }
        Ok(Action::new(format!("link {name}"), &self.sysroot, line).inputs(inputs).output(name))
    }
}
