//! A static `verify` of Debian's whole install, as a whole process.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rocsmith_diagnostic::{Error, IoContext, Result};

use super::table::{Amount, Goal, Row};
use super::{Bench, median_time, memory};
use crate::checkout;

/// The install is checked so many times over, to see how the time grows.
const COPIES: usize = 4;

pub(super) fn measure(bench: &Bench<'_>) -> Result<Vec<Row>> {
    let engine = bench.stack.engine();
    let prefix = engine.sysroot_folder(&bench.stack.sysroot("rocblas")?)?.join("usr");
    let lib = prefix.join("lib").join(rocsmith_catalog::Host::current()?.multiarch());
    let mut files = Vec::new();
    collect(&lib.join("rocblas"), &mut files)?;
    let host = lib.join("librocblas.so");
    files.push(host.canonicalize().at("find", &host)?);
    let bytes: u64 = files.iter().filter_map(|it| Some(it.metadata().ok()?.len())).sum();

    let (program, root) = (std::env::current_exe().at("find", "this program")?, checkout::root()?);
    let mut peak = 0;
    let mut verify = |path: &Path| {
        let mut command = Command::new(&program);
        command.arg("verify").arg(path).arg("--data").arg(&root);
        command.arg(format!("--jobs={}", engine.config().jobs));
        median_time(|| run(&mut command).map(|bytes| peak = bytes.max(peak)))
    };
    let hashing = median_time(|| run(Command::new("sha256sum").args(&files)))?;
    let once = verify(&prefix)?;
    let many = engine.store().temporary_folder().join("copies");
    for copy in 0..COPIES {
        for file in &files {
            let link = many.join(copy.to_string()).join(file.strip_prefix(&lib).unwrap_or(file));
            let folder = link.parent().unwrap_or(&many);
            fs::create_dir_all(folder).and_then(|()| symlink(file, &link)).at("create", &link)?;
        }
    }
    let often = verify(&many)?;

    let what = format!("`verify` of {} files, {:.1} GB", files.len(), bytes as f64 / 1e9);
    Ok(vec![
        (Row::new(what, Amount::seconds(once)).beside("sha256sum", Amount::seconds(hashing)))
            .ratio(once / hashing, "times")
            .goal(Goal::AtMost(1.0)),
        Row::new(format!("The same, {COPIES} times over"), Amount::seconds(often))
            .beside("once", Amount::seconds(once))
            .ratio(often / once, "times"),
        Row::new("Peak memory of either", Amount::bytes(peak as f64)).goal(Goal::AtMost(1000.0)),
    ])
}

fn collect(folder: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    for entry in fs::read_dir(folder).at("list", folder)? {
        let path = entry.at("list", folder)?.path();
        if path.is_dir() { collect(&path, files)? } else { files.push(path) }
    }
    Ok(())
}

/// Gives its peak memory.
fn run(command: &mut Command) -> Result<u64> {
    let name = PathBuf::from(command.get_program());
    let mut child = command.stdout(Stdio::null()).spawn().at("run", &name)?;
    let (status, peak) = memory::peak_during(child.id(), || child.wait());
    let failed = || Error::failed(format!("{} failed", name.display()));
    status.at("wait for", &name)?.success().then_some(peak).ok_or_else(failed)
}
