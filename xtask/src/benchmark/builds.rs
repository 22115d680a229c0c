//! The figures that come from running `build` as a user would, in a cache of its own.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use rocsmith_build::{
    Kernels, LibraryFolder, LibraryOptions, Resolved, TOOLCHAIN, amd_logic_files,
    build_device_libs, gather_inputs, kernel_compiler, read_target_logic, unverified_library,
};
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::{Engine, Program};
use rocsmith_formats::tensile::Logic;
use rocsmith_gemm::{LibraryPlan, read_logic};
use serde_json::Value;
use tempfile::TempDir;
use xshell::cmd;

use super::table::{Amount, Goal, Row};
use super::{Bench, memory, time};

/// A build that started with nothing in its cache but the downloads.
pub(super) struct FirstBuild<'a> {
    /// On that cache.
    engine: Arc<Engine>,
    resolved: Resolved<'a>,
    folder: TempDir,
    run: Run,
}

/// One run of `build`.
struct Run {
    seconds: f64,
    peak_bytes: u64,
    report: Value,
}

/// A first build that is allowed far more jobs than fit.
pub(super) fn crowded(bench: &Bench<'_>) -> Result<Vec<Row>> {
    let peak = FirstBuild::run_with(bench, &["--jobs=64", "--memory=2G"])?.run.peak_bytes;
    Ok(vec![
        Row::new("Peak memory, -j 64 --memory 2G", Amount::bytes(peak as f64))
            .goal(Goal::AtMost(2000.0)),
    ])
}

impl<'a> FirstBuild<'a> {
    pub(super) fn run(bench: &Bench<'a>) -> Result<Self> {
        Self::run_with(bench, &[])
    }

    fn run_with(bench: &Bench<'a>, flags: &[&str]) -> Result<Self> {
        let engine = &bench.engine;
        let mut config = engine.config().clone();
        // Not in /tmp, which may be in memory.
        let folder = TempDir::with_prefix_in("benchmark-", &config.cache);
        let folder = folder.at("create a folder in", &config.cache)?;
        config.cache = folder.path().join("cache");
        let fresh = Arc::new(Engine::open(config)?);
        let plan = rocsmith_build::Plan::of_library(&bench.resolved, LibraryOptions::default());
        let downloads = Vec::from_iter(gather_inputs(engine, &plan)?.files);
        engine.fetch(&downloads)?;
        for file in downloads {
            fresh.store().put(&engine.store().read(&file.digest)?)?;
        }
        Ok(Self {
            run: Run::with(bench, folder.path(), None, flags)?,
            engine: fresh,
            resolved: bench.resolved.clone(),
            folder,
        })
    }

    pub(super) fn library(&self, bench: &Bench<'_>) -> Result<Vec<Row>> {
        // Whatever no stage accounts for, such as writing the folder, is charged to this step.
        let stages = self.run.report["timings"].as_object().into_iter().flatten();
        let others = stages.filter(|(name, _)| !["logic", "library"].contains(&name.as_str()));
        let step =
            self.run.seconds - others.filter_map(|(_, seconds)| seconds.as_f64()).sum::<f64>();
        let bare = self.bare_compiler(bench)?;
        let kernels = self.run.kernels_compiled()?;
        Ok(vec![
            Row::new("Library step", Amount::seconds(step))
                .beside("the bare compiler", Amount::seconds(bare))
                .ratio(step / bare, "times")
                .goal(Goal::AtMost(1.15)),
            Row::new(format!("The same, for {kernels} kernels"), Amount::seconds(step))
                .goal(Goal::AtMost(150.0)),
        ])
    }

    /// The same command lines in the same order, all in one sandbox, and with nothing linked.
    fn bare_compiler(&self, bench: &Bench<'_>) -> Result<f64> {
        let resolved = &self.resolved;
        let engine = &self.engine;
        let logic = read_target_logic(engine, resolved, &bench.target, &LibraryOptions::default())?;
        let plan = LibraryPlan::new(&bench.target, &logic, &bench.types)?;
        let compiler =
            kernel_compiler(engine, resolved, &build_device_libs(engine, resolved)?.outputs)?;
        let (mut files, lines) = compiler.sources(engine.store(), &plan)?;
        let mut ninja = "rule run\n  command = $line\n".to_owned();
        for (number, line) in lines.iter().enumerate() {
            ninja += &format!("build unit{number}: run\n  line = {}\n", line.join(" "));
        }
        files.insert_bytes(engine.store(), "build.ninja", ninja.as_bytes())?;

        let folder = LibraryFolder::temporary(engine.store(), &files)?;
        let sysroot = resolved.toolchain().sysroot(TOOLCHAIN)?;
        let program = Program::new(&sysroot, ["ninja", &format!("-j{}", engine.config().jobs)]);
        let program = program.bind_writable(folder.path(), "/bare").current_dir("/bare");
        // Choosing a sandbox checks the sysroot, which is no work of the compiler's.
        engine.isolation(&sysroot)?;
        let _stage = engine.progress().stage("running the bare compiler", 0);
        time(|| engine.capture(&program))
    }

    pub(super) fn memory(&self, _: &Bench<'_>) -> Result<Vec<Row>> {
        let peak = Amount::bytes(self.run.peak_bytes as f64);
        Ok(vec![Row::new("Peak memory, all processes", peak).goal(Goal::AtMost(1500.0))])
    }

    pub(super) fn size(&self, bench: &Bench<'_>) -> Result<Vec<Row>> {
        let distro = LibraryOptions { kernels: Kernels::Distro, ..LibraryOptions::default() };
        let files = unverified_library(
            &bench.engine,
            &rocsmith_build::Plan::of_library(&bench.resolved, distro.clone()),
            &bench.target,
        )?;
        let theirs: u64 = files.iter().filter_map(|(_, file)| Some(file.digest()?.size())).sum();
        let row = Row::new("Size of the folder", Amount::bytes(self.run.number("/library/bytes")?));
        Ok(vec![row.beside("Debian's", Amount::bytes(theirs as f64)).goal(Goal::AtMost(12.0))])
    }

    pub(super) fn rebuild(&self, bench: &Bench<'_>) -> Result<Vec<Row>> {
        let first = self.run.seconds;
        let second = Run::new(bench, self.folder.path(), None)?.seconds;
        let row = Row::new("Second build, nothing changed", Amount::seconds(second));
        let row = row.beside("the first", Amount::seconds(first));
        Ok(vec![row.ratio(100.0 * second / first, "%").goal(Goal::AtMost(1.0))])
    }

    pub(super) fn edit(&self, bench: &Bench<'_>) -> Result<Vec<Row>> {
        let engine = &self.engine;
        let tree = amd_logic_files(&self.engine, &self.resolved, &bench.target)?;
        let used = read_logic(engine, &tree)?.into_iter();
        let used = used.filter(|file| bench.types.contains(&file.logic.problem));
        let no_row = || Error::failed("there is no row of a size table to change");
        let file = used.max_by_key(|file| file.logic.sizes.len()).ok_or_else(no_row)?;
        let text = tree.read(engine.store(), &file.name)?;
        let edited = with_first_row_changed(&String::from_utf8_lossy(&text), &file.logic);

        let folder = self.folder.path().join("logic");
        fs::create_dir_all(&folder).at("create", &folder)?;
        fs::write(folder.join("edited.yaml"), &text).at("write", &folder)?;
        let before = Run::new(bench, self.folder.path(), Some(&folder))?;
        fs::write(folder.join("edited.yaml"), edited.ok_or_else(no_row)?).at("write", &folder)?;
        let run = Run::new(bench, self.folder.path(), Some(&folder))?;
        if run.report["library"]["sha256"] == before.report["library"]["sha256"] {
            return Err(Error::failed("the changed row did not reach the library"));
        }
        let kernels = |run: &Run| Ok::<_, Error>(Amount::new(run.kernels_compiled()?, "kernels"));
        let row = Row::new("Compiled after one row changes", kernels(&run)?);
        Ok(vec![row.beside("the first build", kernels(&self.run)?).goal(Goal::AtMost(0.0))])
    }
}

/// The text of `logic`, with the M of its first row one larger.
fn with_first_row_changed(text: &str, logic: &Logic) -> Option<String> {
    let [m, n, _] = logic.sizes.first()?.size;
    let start = |m| format!("- - - [{m}, {n}, ");
    text.contains(&start(m)).then(|| text.replacen(&start(m), &start(m + 1), 1))
}

impl Run {
    fn new(bench: &Bench<'_>, folder: &Path, logic: Option<&Path>) -> Result<Self> {
        Self::with(bench, folder, logic, &[])
    }

    /// `flags` take the place of the job count.
    fn with(
        bench: &Bench<'_>,
        folder: &Path,
        logic: Option<&Path>,
        flags: &[&str],
    ) -> Result<Self> {
        let config = bench.engine.config();
        let Bench { shell, program, .. } = bench;
        let target = bench.target.to_string();
        let mut command = cmd!(
            shell,
            "{program} build --offline --run sim --target {target} --out {folder} {flags...}"
        )
        .env("ROCSMITH_CACHE", folder.join("cache"))
        .args(bench.type_lists.iter().map(|list| format!("--types={list}")));
        if flags.is_empty() {
            command = command.arg(format!("--jobs={}", config.jobs));
        }
        if let Some(kind) = config.isolation {
            command = command.arg(format!("--sandbox={kind}"));
        }
        if let Some(logic) = logic {
            command = command.arg("--logic").arg(logic);
        }

        let memory::Usage { seconds, peak_bytes } = memory::run(command)?;
        let path = folder.join(bench.target.folder_name()).join("report.json");
        let report = serde_json::from_slice(&fs::read(&path).at("read", &path)?);
        let report = report.map_err(|why| Error::failed("cannot read the report").reason(why))?;
        Ok(Self { seconds, peak_bytes, report })
    }

    fn number(&self, pointer: &str) -> Result<f64> {
        let number = self.report.pointer(pointer).and_then(Value::as_f64);
        number.ok_or_else(|| Error::failed(format!("the report has no number at {pointer}")))
    }

    fn kernels_compiled(&self) -> Result<f64> {
        self.number("/library/kernels_compiled_now")
    }
}
