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
        let root = checkout::root()?;
        let page = reference::page(rocsmith_commands::definition());
        let mut files = Vec::new();
        if let Some(path) = self.page {
            files.push((path, page));
        } else {
            for (name, schema) in rocsmith_catalog::schemas() {
                files.push((
                    root.join(format!("schemas/{name}.schema.json")),
                    format!("{schema:#}\n"),
                ));
            }
            files.push((root.join(PAGE), page));
            files.push((root.join(CRATES), crates::list(&root)?));
            files.push(support::readme(&root)?);
        }
        for (path, text) in &files {
            if fs::read(path).is_ok_and(|bytes| bytes == text.as_bytes()) {
                continue;
            }
            if self.check {
                let error = Error::failed(format!("{} is stale", path.display()));
                return Err(error.hint("run `cargo xtask docs`"));
            }
            edit_file(path, text.as_bytes())?;
        }
        Ok(())
    }
}
