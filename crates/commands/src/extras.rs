//! The files that a system has beside the program: completions, man pages and schemas.

use std::collections::BTreeMap;

use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;
use rocsmith_diagnostic::{Error, Result};

const PROGRAM: &str = "rocsmith";
/// Where each shell looks, below `share`.
const COMPLETIONS: [(Shell, &str); 3] = [
    (Shell::Bash, "bash-completion/completions/rocsmith"),
    (Shell::Fish, "fish/vendor_completions.d/rocsmith.fish"),
    (Shell::Zsh, "zsh/site-functions/_rocsmith"),
];

/// Each file's text, by its path below a prefix's `share`.
pub fn extras() -> Result<BTreeMap<String, String>> {
    let mut files =
        BTreeMap::from_iter(COMPLETIONS.map(|(shell, path)| (path.to_owned(), completions(shell))));
    let mut program = crate::definition().disable_help_subcommand(true);
    program.build();
    add_pages(&program, &mut files)?;
    for (name, schema) in rocsmith_catalog::schemas() {
        files.insert(format!("{PROGRAM}/schemas/{name}.schema.json"), format!("{schema:#}\n"));
    }
    Ok(files)
}

pub(crate) fn completions(shell: Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut crate::definition(), PROGRAM, &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

fn add_pages(command: &Command, files: &mut BTreeMap<String, String>) -> Result<()> {
    let source = format!("{PROGRAM} {}", env!("CARGO_PKG_VERSION"));
    let man = Man::new(command.clone()).source(source);
    let mut page = Vec::new();
    man.render(&mut page)
        .map_err(|error| Error::failed("cannot write a man page").reason(error))?;
    files.insert(
        format!("man/man1/{}", man.get_filename()),
        String::from_utf8_lossy(&page).into_owned(),
    );
    for verb in command.get_subcommands() {
        add_pages(verb, files)?;
    }
    Ok(())
}
