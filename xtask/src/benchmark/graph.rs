//! Planning and a no-op run of large graphs, beside ninja on the same ones.
//!
//! Nine of ten actions compile a source with a shared header, and the tenth links nine objects.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::Args;
use rayon::prelude::*;
use rocsmith_build::TOOLCHAIN;
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::{
    Action, Config, Engine, Farm, FarmResult, Outcome, Program, Sysroot, Task, Tree,
};
use tempfile::TempDir;
use xshell::cmd;

use super::table::{Amount, Goal, Row};
use super::{Bench, JOBS, cannot_run, median, time};

/// The actions of each graph, and how often it is timed. The smallest takes milliseconds.
const SIZES: [(usize, usize); 3] = [(1_000, 101), (10_000, 31), (100_000, 7)];
const OBJECTS_A_LINK: usize = 9;
const SYSROOT: &str = "sysroot.json";

/// The process that is measured. It prints its seconds of planning, and its peak memory.
#[derive(Args)]
pub(crate) struct NoOp {
    folder: PathBuf,
    actions: usize,
}

impl NoOp {
    pub(crate) fn run(self) -> Result<()> {
        let path = self.folder.join(SYSROOT);
        let sysroot = serde_json::from_slice(&fs::read(&path).at("read", &path)?);
        let config = Config { jobs: JOBS, ..Config::new(self.folder.join("cache")) };
        let engine = Engine::open(config)?;
        let planning = build(
            &engine,
            &sysroot.map_err(|error| Error::failed(error.to_string()))?,
            self.actions,
        )?;
        if engine.journal().cached != self.actions {
            return Err(Error::failed("the run that was to do nothing did something"));
        }
        let status = fs::read_to_string("/proc/self/status").at("read", "this process's status")?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or_default();
        println!("{} {peak}", planning.as_secs_f64());
        Ok(())
    }
}

fn objects_of(link: usize) -> Range<usize> {
    link * OBJECTS_A_LINK..(link + 1) * OBJECTS_A_LINK
}

/// Gives the time that went into making the actions.
fn build(engine: &Engine, sysroot: &Sysroot, actions: usize) -> Result<Duration> {
    let links = actions / (OBJECTS_A_LINK + 1);
    let start = Instant::now();
    let mut header = Tree::new();
    header.insert_bytes(engine.store(), "shared.h", b"")?;
    let compile = |index| {
        let source = format!("{index}.c");
        let object = format!("{index}.o");
        let mut inputs = header.clone();
        inputs.insert_bytes(engine.store(), &source, source.as_bytes())?;
        Ok(Action::new(format!("compile {source}"), sysroot, ["cp", &source, &object])
            .inputs(inputs)
            .output(object))
    };
    let compiles =
        (0..links * OBJECTS_A_LINK).into_par_iter().map(compile).collect::<Result<Vec<_>>>()?;
    let planned = start.elapsed();
    let objects = engine.run_all("compile", &compiles)?;
    let start = Instant::now();
    let link = |index| {
        let name = format!("{index}.so");
        let mut inputs = Tree::new();
        for object in &objects[objects_of(index)] {
            inputs.merge("", &object.outputs)?;
        }
        Ok(Action::new(format!("link {name}"), sysroot, ["sh", "-c", "cat *.o >$0", &name])
            .inputs(inputs)
            .output(name))
    };
    let links = (0..links).into_par_iter().map(link).collect::<Result<Vec<_>>>()?;
    let planned = planned + start.elapsed();
    engine.run_all("link", &links)?;
    Ok(planned)
}

/// Fills the cache in seconds, where a sandbox for each action would take half an hour.
#[derive(Debug)]
struct Seed;

impl Farm for Seed {
    fn obtain(&self, engine: &Engine, task: &Task<'_>) -> Result<Option<FarmResult>> {
        let stdout = engine.store().put(b"")?;
        let mut outputs = Tree::new();
        for path in task.outputs.iter() {
            outputs.insert_bytes(engine.store(), path, path.as_bytes())?;
        }
        Ok(Some(FarmResult {
            exit_code: 0,
            outputs,
            stdout,
            stderr: stdout,
            wall_time: Duration::ZERO,
            cached: false,
        }))
    }

    fn share(&self, _: &Engine, _: &Task<'_>, _: &Outcome) -> Result<()> {
        Ok(())
    }
}

pub(super) fn measure(bench: &Bench<'_>) -> Result<Vec<Row>> {
    let engine = &bench.engine;
    let toolchain = bench.resolved.toolchain().sysroot(TOOLCHAIN)?;
    let sysroot = bench.resolved.toolchain().sysroot("sandbox")?;
    let mut config = engine.config().clone();
    let home = TempDir::with_prefix_in("benchmark-", &config.cache)
        .at("create a folder in", &config.cache)?;
    let folder = home.path();
    let for_ninja = folder.join("ninja");
    fs::write(folder.join(SYSROOT), serde_json::json!(sysroot).to_string()).at("write", SYSROOT)?;
    config.cache = folder.join("cache");
    config.farm = Some(Arc::new(Seed));
    let run = |line: &[&str]| {
        let program = Program::new(&toolchain, line);
        engine.capture(&program.bind_writable(&for_ninja, "/graph").current_dir("/graph"))
    };

    let mut rows = Vec::new();
    for (size, runs) in SIZES {
        let _stage = engine.progress().stage(format!("a graph of {size} actions"), 0);
        build(&Engine::open(config.clone())?, &sysroot, size)?;
        write_for_ninja(&for_ninja, size)?;
        run(&["ninja", "--quiet"])?;
        // In turns, so that a slow spell of the machine falls on both.
        let mut ours = Vec::new();
        let mut ninja = Vec::new();
        let mut sandbox = Vec::new();
        for _ in 0..runs {
            ours.push(Sample::take(bench, folder, size)?);
            ninja.push(time(|| run(&["ninja"]))?);
            sandbox.push(time(|| run(&["true"]))?);
        }
        let of = |figure: fn(&Sample) -> f64| median(ours.iter().map(figure));
        let seconds = of(|sample| sample.seconds);
        let theirs = median(ninja) - median(sandbox);
        rows.extend([
            Row::new(format!("No-op of {size} actions"), Amount::seconds(seconds))
                .beside("ninja", Amount::seconds(theirs))
                .ratio(seconds / theirs, "times")
                .goal(Goal::AtMost(2.0)),
            Row::new("Of that, planning", Amount::seconds(of(|sample| sample.planning))),
            Row::new("Its peak memory", Amount::bytes(of(|sample| sample.peak_bytes))),
        ]);
    }
    Ok(rows)
}

/// One run of [`NoOp`].
struct Sample {
    seconds: f64,
    planning: f64,
    peak_bytes: f64,
}

impl Sample {
    fn take(bench: &Bench<'_>, folder: &Path, actions: usize) -> Result<Self> {
        let Bench { shell, program, .. } = bench;
        let actions = actions.to_string();
        let command = cmd!(shell, "{program} no-op {folder} {actions}").ignore_status();
        let start = Instant::now();
        let output = command.output().map_err(cannot_run)?;
        let seconds = start.elapsed().as_secs_f64();
        let said = String::from_utf8_lossy(&output.stdout);
        match Vec::from_iter(said.split_whitespace().flat_map(str::parse::<f64>))[..] {
            [planning, kibibytes] if output.status.success() => {
                Ok(Self { seconds, planning, peak_bytes: kibibytes * 1024.0 })
            }
            _ => Err(Error::failed("the no-op gave no figures")
                .reason(String::from_utf8_lossy(&output.stderr))),
        }
    }
}

/// The same graph as [`build`] makes. Sources that are there keep their times.
fn write_for_ninja(folder: &Path, actions: usize) -> Result<()> {
    let source = |name: &str| match folder.join(name) {
        path if path.exists() => Ok(()),
        path => fs::write(&path, "").at("write", path),
    };
    fs::create_dir_all(folder).at("create", folder)?;
    source("shared.h")?;
    let mut text = "rule make\n  command = : $in >$out\n".to_owned();
    for link in 0..actions / (OBJECTS_A_LINK + 1) {
        for index in objects_of(link) {
            source(&format!("{index}.c"))?;
            text += &format!("build {index}.o: make {index}.c | shared.h\n");
        }
        let objects = String::from_iter(objects_of(link).map(|index| format!(" {index}.o")));
        text += &format!("build {link}.so: make{objects}\n");
    }
    fs::write(folder.join("build.ninja"), text).at("write", folder)
}
