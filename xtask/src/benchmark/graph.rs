//! Planning and a no-op run of large graphs, beside ninja on the same ones.
//!
//! Nine of ten actions compile a source with a shared header, and the tenth links nine objects.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::Args;
use rayon::prelude::*;
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::{
    Action, Config, Delivery, Engine, Farm, Outcome, Program, Sysroot, Task, Tree,
};
use rocsmith_pipeline::TOOLCHAIN;
use tempfile::TempDir;

use super::table::{Amount, Goal, Row};
use super::{Bench, JOBS, median_time};

const SIZES: [usize; 3] = [1_000, 10_000, 100_000];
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
        let mut config = Config::new(self.folder.join("cache"));
        config.jobs = JOBS;
        let engine = Engine::open(config)?;
        let planning =
            build(&engine, &sysroot.map_err(|it| Error::failed(it.to_string()))?, self.actions)?;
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
    let (links, start, mut header) = (actions / (OBJECTS_A_LINK + 1), Instant::now(), Tree::new());
    header.insert_bytes(engine.store(), "shared.h", b"")?;
    let compile = |index| {
        let ([source, object], mut inputs) =
            (["c", "o"].map(|end| format!("{index}.{end}")), header.clone());
        inputs.insert_bytes(engine.store(), &source, source.as_bytes())?;
        Ok(Action::new(format!("compile {source}"), sysroot, ["cp", &source, &object])
            .inputs(inputs)
            .output(object))
    };
    let compiles =
        (0..links * OBJECTS_A_LINK).into_par_iter().map(compile).collect::<Result<Vec<_>>>()?;
    let planned = start.elapsed();
    let (objects, start) = (engine.run_all("compile", &compiles)?, Instant::now());
    let link = |index| {
        let (mut inputs, name) = (Tree::new(), format!("{index}.so"));
        objects[objects_of(index)].iter().try_for_each(|it| inputs.merge("", &it.outputs))?;
        Ok(Action::new(format!("link {name}"), sysroot, ["sh", "-c", "cat *.o >$0", &name])
            .inputs(inputs)
            .output(name))
    };
    let links = (0..links).into_par_iter().map(link).collect::<Result<Vec<_>>>()?;
    let planned = planned + start.elapsed();
    engine.run_all("link", &links).map(|_| planned)
}

/// Fills the cache in seconds, where a sandbox for each action would take half an hour.
#[derive(Debug)]
struct Seed;

impl Farm for Seed {
    fn obtain(&self, engine: &Engine, task: &Task<'_>) -> Result<Option<Delivery>> {
        let (mut outputs, stdout) = (Tree::new(), engine.store().put(b"")?);
        task.outputs
            .iter()
            .try_for_each(|path| outputs.insert_bytes(engine.store(), path, path.as_bytes()))?;
        Ok(Some(Delivery {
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
    let (mut config, sysroot) =
        (bench.stack.engine().config().clone(), bench.stack.sysroot("sandbox")?);
    let home = TempDir::with_prefix_in("benchmark-", &config.cache)
        .at("create a folder in", &config.cache)?;
    let (folder, mut rows) = (home.path(), Vec::new());
    fs::write(folder.join(SYSROOT), serde_json::json!(sysroot).to_string()).at("write", SYSROOT)?;
    (config.cache, config.farm) = (folder.join("cache"), Some(Arc::new(Seed) as _));
    for size in SIZES {
        build(&Engine::open(config.clone())?, &sysroot, size)?;
        let theirs = ninja(bench, &folder.join("ninja"), size)?;
        let mut said = Vec::new();
        let ours = median_time(|| {
            let mut child = Command::new(std::env::current_exe().at("find", "this program")?);
            let output = child
                .arg("no-op")
                .arg(folder)
                .arg(size.to_string())
                .output()
                .at("run", "the no-op")?;
            said = String::from_utf8_lossy(&output.stdout)
                .split_whitespace()
                .flat_map(str::parse::<f64>)
                .collect();
            output
                .status
                .success()
                .then_some(())
                .ok_or_else(|| Error::failed(String::from_utf8_lossy(&output.stderr)))
        })?;
        let [planning, kibibytes] = said[..] else {
            return Err(Error::failed("the no-op gave no figures"));
        };
        let no_op = Row::new(format!("No-op of {size} actions"), Amount::seconds(ours));
        rows.extend([
            no_op
                .beside("ninja", Amount::seconds(theirs))
                .ratio(ours / theirs, "times")
                .goal(Goal::AtMost(2.0)),
            Row::new("Of that, planning", Amount::seconds(planning)),
            Row::new("Its peak memory", Amount::bytes(kibibytes * 1024.0)),
        ]);
    }
    Ok(rows)
}

/// Its seconds for a no-op, less those of starting the sandbox.
fn ninja(bench: &Bench<'_>, folder: &Path, actions: usize) -> Result<f64> {
    let (engine, sysroot) = (bench.stack.engine(), bench.stack.sysroot(TOOLCHAIN)?);
    let _stage = engine.progress().stage(format!("ninja on {actions} actions"), 0);
    let write = |name: &str, text: &str| match folder.join(name) {
        path if path.exists() && name != "build.ninja" => Ok(()),
        path => fs::write(&path, text).at("write", path),
    };
    fs::create_dir_all(folder).at("create", folder)?;
    let mut text = "rule make\n  command = : $in >$out\n".to_owned();
    for link in 0..actions / (OBJECTS_A_LINK + 1) {
        for index in objects_of(link) {
            write(&format!("{index}.c"), "")?;
            text += &format!("build {index}.o: make {index}.c | shared.h\n");
        }
        text += &format!(
            "build {link}.so: make{}\n",
            String::from_iter(objects_of(link).map(|it| format!(" {it}.o")))
        );
    }
    write("shared.h", "").and_then(|()| write("build.ninja", &text))?;
    let run = |line: &[&str]| {
        engine.capture(
            &Program::new(&sysroot, line).bind_writable(folder, "/graph").current_dir("/graph"),
        )
    };
    run(&["ninja", "--quiet"])?;
    Ok(median_time(|| run(&["ninja"]))? - median_time(|| run(&["true"]))?)
}
