//! Merges logic files, or whole folders of them.

use std::fmt;
use std::path::{Path, PathBuf};

use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Engine;
use rocsmith_formats::tensile::{Contribution, Document, MergeOptions};
use rocsmith_gemm::{LogicFile, read_users_logic};
use serde::Serialize;

use crate::output::{LogicOutput, is_one_file, real_paths};

/// One file that a merge wrote.
#[derive(Debug, Clone, Serialize)]
pub struct Merged {
    file: String,
    solutions: usize,
    rows: usize,
    modelled: bool,
    inputs: Vec<Contribution>,
}

/// Merges the files `inputs` into the file `out`. If any input is a folder, so is `out`, and it gets
/// a file for each problem type and variant, named as the first that has it.
pub fn merge(
    engine: &Engine,
    inputs: &[PathBuf],
    out: &Path,
    options: MergeOptions,
) -> Result<Vec<Merged>> {
    let by_folder = inputs.iter().any(|input| input.is_dir());
    let mut groups: Vec<(PathBuf, Vec<LogicFile>)> = Vec::new();
    for input in inputs {
        for mut file in read_users_logic(engine, input)? {
            let path =
                if by_folder || !is_one_file(out) { out.join(&file.name) } else { out.into() };
            let own = if input.is_dir() { input.join(&file.name) } else { input.clone() };
            file.name = own.display().to_string();
            let key =
                |it: &LogicFile| (it.logic.problem, it.logic.variant, it.logic.processor.is_some());
            // Files of one name are merged too, so that one that does not fit is refused.
            let joins = |(place, files): &&mut (PathBuf, Vec<LogicFile>)| {
                !by_folder || key(&files[0]) == key(&file) || *place == path
            };
            match groups.iter_mut().find(joins) {
                Some((_, files)) => files.push(file),
                None => groups.push((path, vec![file])),
            }
        }
    }

    let mut output =
        if by_folder { LogicOutput::new(engine, out) } else { LogicOutput::for_flag(engine, out)? };
    let (store, mut all) = (engine.store(), Vec::new());
    for (path, files) in &groups {
        let texts =
            files.iter().map(|file| store.read(&file.digest)).collect::<Result<Vec<_>>>()?;
        let mut documents =
            files.iter().zip(&texts).map(|(file, text)| Document::parse(&file.name, text));
        let first =
            documents.next().ok_or_else(|| Error::bad_input("there is nothing to merge"))?;
        let (document, inputs) = first?.merge(documents.collect::<Result<_>>()?, options)?;
        let logic = output.add(path, &document, &Vec::from_iter(files))?;
        all.push(Merged {
            file: path.display().to_string(),
            solutions: logic.tunings.len(),
            rows: logic.sizes.len(),
            modelled: logic.modelled,
            inputs,
        });
    }
    // An input loses nothing by being replaced with what was merged from it.
    let inputs = real_paths(groups.iter().flat_map(|(_, files)| files));
    let is_input = |path: &Path| path.canonicalize().is_ok_and(|real| inputs.contains(&real));
    output.write("`logic merge`", is_input)?;
    Ok(all)
}

impl fmt::Display for Merged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, solutions, rows, modelled, inputs } = self;
        let dropped = inputs.iter().map(|input| input.solutions).sum::<usize>() - solutions;
        writeln!(
            f,
            "{file}: {rows} rows and {solutions} solutions; {dropped} repeated or unused were dropped"
        )?;
        for Contribution { file, rows, rows_kept, .. } in inputs {
            writeln!(f, "  {rows_kept} of the {rows} rows of {file}")?;
        }
        if *modelled {
            writeln!(
                f,
                "  some rows are modelled, so a build uses the file only with `--modelled`"
            )?;
        }
        Ok(())
    }
}
