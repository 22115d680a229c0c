//! Joins the results of a matrix's shards.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::ErrorKind::NotFound;
use std::io::Read;
use std::path::{Path, PathBuf};

use rocsmith_diagnostic::{Error, Result};
use walkdir::WalkDir;

use crate::results::Status;
use crate::{Results, Shard};

const MAX_BYTES: u64 = 64 << 20;
/// CI services put each job's files in a folder of its own.
const MAX_DEPTH: usize = 2;

impl Results {
    /// Joins the files in `paths`, and those that `matrix run` wrote in the folders among them.
    /// Each shard must be there.
    pub fn merge(paths: &[PathBuf]) -> Result<Self> {
        let mut files = Vec::new();
        for path in paths {
            files.extend(if path.is_dir() { find(path)? } else { vec![path.clone()] });
        }
        // Beside the shards' files, a whole one is from an earlier merge.
        if files.iter().any(|file| is_shard_file(file)) {
            files.retain(|file| is_shard_file(file) || paths.contains(file));
        }
        let all = files.iter().map(|path| Self::read(path)).collect::<Result<Vec<_>>>()?;
        let first = all.first().ok_or_else(|| {
            Error::bad_input("there are no results of a matrix there")
                .hint("name the `--out` of `matrix run`, or its matrix-I-of-N.json")
        })?;
        let mut shards = BTreeMap::new();
        for (path, results) in files.iter().zip(&all) {
            let earlier = shards.insert(results.shard.index, &results.cells);
            let is_twin =
                |cells| serde_json::to_vec(cells).ok() == serde_json::to_vec(&results.cells).ok();
            if (results.shard.count, &results.matrix) != (first.shard.count, &first.matrix)
                || !earlier.is_none_or(is_twin)
            {
                return Err(Error::bad_input(format!(
                    "{} is from another run than the others",
                    path.display()
                ))
                .hint("name the shards of one run, and delete older results"));
            }
        }
        if let Some(index) = (1..=first.shard.count).find(|index| !shards.contains_key(index)) {
            return Err(Error::failed(format!(
                "the results of shard {index}/{} are missing",
                first.shard.count
            ))
            .hint("its job may have died; run that shard again"));
        }
        let mut cells = Vec::from_iter(shards.into_values().flatten().cloned());
        cells.sort_by_key(|cell| cell.position);
        Ok(Self {
            schema: Self::SCHEMA,
            shard: Shard::WHOLE,
            matrix: first.matrix.clone(),
            builds_nothing: cells.iter().all(|cell| cell.status == Status::Dropped),
            cells,
        })
    }

    fn read(path: &Path) -> Result<Self> {
        let refused = || Error::bad_input(format!("cannot read the results {}", path.display()));
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes))
            .map_err(|why| refused().reason(why))?;
        let results: Self = serde_json::from_slice(&bytes).map_err(|why| {
            refused().reason(why).hint("name the JSON that `matrix run` wrote, of up to 64 MiB")
        })?;
        match results.shard {
            _ if results.schema > Self::SCHEMA => {
                Err(refused().reason("its schema is newer than this rocsmith"))
            }
            Shard { index, count } if !(1..=count).contains(&index) => {
                Err(refused().reason(format!("there is no shard {index}/{count}")))
            }
            _ => Ok(results),
        }
    }
}

fn is_shard_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with("matrix-") && name.contains("-of-") && name.ends_with(".json")
}

/// The results in `folder`, and in those just below it.
fn find(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in
        WalkDir::new(folder).max_depth(MAX_DEPTH + 1).follow_links(true).sort_by_file_name()
    {
        let path = match entry {
            Ok(entry) => entry.into_path(),
            // A build's prefix may have links that lead nowhere.
            Err(error) if error.io_error().is_some_and(|cause| cause.kind() == NotFound) => {
                continue;
            }
            Err(error) => {
                let headline = format!("cannot look for results in {}", folder.display());
                return Err(Error::bad_input(headline).reason(error));
            }
        };
        if is_shard_file(&path) || path.ends_with("matrix.json") {
            files.push(path);
        }
    }
    Ok(files)
}
