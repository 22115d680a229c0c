//! One file for each verb.

mod bench;
mod build;
mod cache;
mod check;
mod completions;
mod doctor;
mod env;
mod exec;
mod extras;
mod fetch;
mod inspect;
mod install;
mod list;
mod logic;
mod matrix;
mod model;
mod package;
mod patch;
mod probe;
mod rebuild;
mod report;
mod shell;
mod targets;
mod test;
mod tune;
mod update;
mod verify;
mod why;

use clap::Subcommand;
use rocsmith_diagnostic::Result;

use crate::Context;
use crate::output::Reply;

#[derive(Subcommand)]
pub(crate) enum Verb {
    /// Build and verify the GEMM library, or another component, for some GPUs
    Build(build::Flags),
    /// Build, and write packages with their SBOM and provenance
    Package(package::Flags),
    /// Build a package again from the record inside it, and compare the bytes
    Rebuild(rebuild::Flags),
    /// Copy what `build` wrote to where a system has it, for a distro's own packaging
    Install(install::Flags),
    /// Print the shell commands that make programs and builds use a prefix
    Env(env::Flags),
    /// Say what made each action of the last build run
    Why(why::Flags),
    /// Open the sandbox of an action that has failed
    Shell(shell::Flags),
    /// Say whether a set of versions is compatible, and with which patches
    Check(check::Flags),
    /// List GPUs and the products that have them
    Targets(targets::Flags),
    /// List the components that can be built, or the stacks that they are built on
    #[command(subcommand)]
    List(list::Verb),
    /// Refresh a stack's lock from signed indexes
    Update(update::Flags),
    /// Download all that an offline build needs
    Fetch(fetch::Flags),
    /// Check, list and refresh patches
    #[command(subcommand)]
    Patch(patch::Verb),
    /// Test the manifests against real compilers, or draft a manifest for a source tree
    Probe(probe::Flags),
    /// Check a library folder, a prefix or a package, and run its kernels if asked
    Verify(verify::Flags),
    /// List the targets, kernels and resources in a file, or compare two
    Inspect(inspect::Flags),
    /// Say whether the installed ROCm serves this machine's GPUs, and how to mend it
    Doctor(doctor::Flags),
    /// Run a HIP program in the stack's sysroot
    Exec(exec::Flags),
    /// Run a library's own test suite on the simulator
    Test(test::Flags),
    /// Check and measure the kernels that rocBLAS picks for a size, or predict their times
    Bench(bench::Flags),
    /// Search for the fastest kernels, and write them as logic files
    Tune(tune::Flags),
    /// Explain, check and fit the timing model
    #[command(subcommand)]
    Model(model::Verb),
    /// Show, merge and retune logic files
    #[command(subcommand)]
    Logic(logic::Verb),
    /// Run a matrix of builds, or write a workflow that does
    #[command(subcommand)]
    Matrix(matrix::Verb),
    /// Write the compatibility report: a page, JSON and Markdown
    Report(report::Flags),
    /// Look after the cache
    #[command(subcommand)]
    Cache(cache::Verb),
    /// Print the script that completes this command line in a shell
    Completions(completions::Flags),
    /// Write the man pages, shell completions and JSON schemas
    Extras(extras::Flags),
}

impl Verb {
    pub(crate) fn run(self, context: &Context) -> Result<Reply> {
        match self {
            Self::Build(flags) => flags.run(context),
            Self::Package(flags) => flags.run(context),
            Self::Rebuild(flags) => flags.run(context),
            Self::Install(flags) => flags.run(context),
            Self::Env(flags) => flags.run(),
            Self::Why(flags) => flags.run(context),
            Self::Cache(verb) => verb.run(context),
            Self::Shell(flags) => flags.run(context),
            Self::Check(flags) => flags.run(context),
            Self::Targets(flags) => flags.run(context),
            Self::Update(flags) => flags.run(context),
            Self::Fetch(flags) => flags.run(context),
            Self::Patch(verb) => verb.run(context),
            Self::Probe(flags) => flags.run(context),
            Self::Verify(flags) => flags.run(context),
            Self::Inspect(flags) => flags.run(context),
            Self::Doctor(flags) => flags.run(context),
            Self::Exec(flags) => flags.run(context),
            Self::Test(flags) => flags.run(context),
            Self::Bench(flags) => flags.run(context),
            Self::Tune(flags) => flags.run(context),
            Self::List(verb) => verb.run(context),
            Self::Logic(verb) => verb.run(context),
            Self::Model(verb) => verb.run(context),
            Self::Matrix(verb) => verb.run(context),
            Self::Report(flags) => flags.run(context),
            Self::Completions(flags) => Ok(flags.run()),
            Self::Extras(flags) => flags.run(context),
        }
    }
}
