//! Generates the files of the checkout that follow from its code.

mod crates;
mod reference;
mod support;

use std::fs;
use std::path::PathBuf;

use clap::Args;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::edit_file;

use crate::checkout;

const PAGE: &str = "docs/commands.md";
const CRATES: &str = "crates/package/src/attest/crates.tsv";

#[derive(Args)]
pub(crate) struct Flags {
    /// Write nothing, and fail if a file is stale
    #[arg(long)]
    check: bool,
    /// Only the reference, in this file
    #[arg(long, value_name = "FILE")]
    page: Option<PathBuf>,
}

impl Flags {
    pub(crate) fn run(self) -> Result<()> {
        let (root, page) = (checkout::root()?, reference::page(rocsmith_commands::definition()));
        let files = match self.page {
            Some(path) => vec![(path, page)],
            None => {
                let schemas = rocsmith_catalog::schemas().into_iter();
                let schemas = schemas.map(|(name, it)| {
                    (root.join(format!("schemas/{name}.schema.json")), format!("{it:#}\n"))
                });
                schemas
                    .chain([
                        (root.join(PAGE), page),
                        (root.join(CRATES), crates::list(&root)?),
                        support::readme(&root)?,
                    ])
                    .collect()
            }
        };
        for (path, text) in files
            .iter()
            .filter(|(path, text)| fs::read(path).ok().as_deref() != Some(text.as_bytes()))
        {
            if self.check {
                let error = Error::failed(format!("{} is stale", path.display()));
                return Err(error.hint("run `cargo xtask docs`"));
            }
            edit_file(path, text.as_bytes())?;
        }
        Ok(())
    }
}
