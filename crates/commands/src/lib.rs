//! The verbs of the rocsmith command line. Each parses its flags, calls down, and prints.

mod context;
mod extras;
mod flags;
mod output;
mod verbs;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use rocsmith_diagnostic::Result;
use rocsmith_pipeline::Data;

pub use crate::context::{Context, Globals};
pub use crate::extras::extras;
use crate::verbs::Verb;

/// Reproducible builds of the ROCm math stack, verified with or without a GPU.
#[derive(Parser)]
#[command(name = "rocsmith", version, max_term_width = 100)]
#[command(after_help = "Exit codes: 0 done, compatible or sound; 1 the answer is no; \
    2 the input cannot be understood.")]
struct Cli {
    #[command(subcommand)]
    verb: Verb,
    #[command(flatten)]
    globals: Globals,
}

/// The definition of the command line, for generating its reference.
pub fn definition() -> clap::Command {
    Cli::command()
}

/// Runs this process's command line. `data` is used unless `--data` names other data.
pub fn main(data: impl FnOnce() -> Result<Data>) -> ExitCode {
    let Cli { verb, globals } = Cli::parse();
    let json = globals.json;
    let reply = Context::new(globals, data)
        .inspect(Context::limit_threads)
        .and_then(|context| verb.run(&context));
    output::finish(reply, json)
}
