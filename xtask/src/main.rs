//! `cargo xtask`: rocsmith on this checkout's data, and the project's chores.

mod checkout;

use std::process::ExitCode;

fn main() -> ExitCode {
    rocsmith_commands::main(checkout::data)
}
