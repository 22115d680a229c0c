use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use rocsmith_catalog::MatrixCell;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_matrix::{Matrix, Shard};
use serde_json::json;

use crate::Context;
use crate::output::Reply;

/// More than a matrix may have, so that its reader can say so.
const MAX_BYTES: u64 = 8 << 20;

#[derive(Subcommand)]
pub(crate) enum Verb {
    /// Build each cell that the resolver allows, and write JUnit, JSON and Markdown
    Run(Flags),
}

#[derive(Args)]
pub(crate) struct Flags {
    /// The matrix [default: ci/matrix.toml in the checkout, or in the current folder]
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// Run only this part of the cells
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// The folder that gets the results, and a folder for each stack
    #[arg(long, value_name = "DIR", default_value = "dist")]
    out: PathBuf,
}

impl Verb {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let Self::Run(Flags { file, shard, out }) = self;
        let usual =
            || context.data.folder.as_deref().unwrap_or(Path::new("")).join("ci/matrix.toml");
        let (path, mut bytes) = (file.unwrap_or_else(usual), Vec::new());
        File::open(&path).and_then(|it| it.take(MAX_BYTES).read_to_end(&mut bytes)).map_err(
            |why| {
                Error::bad_input(format!("cannot read {}", path.display()))
                    .reason(why)
                    .hint("name a matrix with `--file`")
            },
        )?;
        let cells = MatrixCell::read_all(&path.display().to_string(), &bytes, &context.catalog)?;
        let matrix = Matrix::resolve(&context.data, &context.catalog, cells)?;
        let results = matrix.run(&context.engine()?.into(), shard.unwrap_or(Shard::WHOLE), &out);
        let failure = results.write(&out).err().or(results.failure());
        Ok(Reply::new(results.to_string(), json!(results)).failing(failure))
    }
}
