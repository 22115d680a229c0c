//! The reference of the command line, from its definition.

use std::collections::BTreeMap;

use clap::{Arg, Command};
use rocsmith_commands::help;

const TABLE_HEAD: &str = "| Argument | Meaning |\n|---|---|\n";

pub(super) fn page(program: Command) -> String {
    let mut program = program.disable_help_subcommand(true);
    program.build();
    let mut text = format!(
        "# Commands\n\n<!-- Written by `cargo xtask docs`. -->\n\n\
         `cargo xtask VERB` in a checkout and `rocsmith VERB` when installed are the same program.\n\
         Answers go to stdout, and progress and errors to stderr.\n\n{}\n\n\
         | Job | Verbs |\n|---|---|\n",
        program.get_after_help().unwrap_or_default()
    );
    let mut sections = String::new();
    let mut described = BTreeMap::new();
    for (job, verbs) in help::by_job(&program) {
        let mut links = Vec::new();
        for (name, verb) in verbs.into_iter().flat_map(help::leaves) {
            links.push(link(&name));
            sections += &section(&name, verb, &mut described);
        }
        text += &format!("| {job} | {} |\n", links.join(", "));
    }
    text += "\n## Shared options\n\n";
    text += "Every verb accepts these, before or after its name. Its `--help` shows those that it uses.\n\n";
    text += TABLE_HEAD;
    text.extend(program.get_arguments().filter(|arg| arg.is_global_set()).map(row));
    text + &sections
}

fn link(verb: &str) -> String {
    format!("[`{verb}`](#{})", verb.replace(' ', "-"))
}

/// `described` has the rows that earlier sections have, each with its verb. They are not repeated.
fn section(name: &str, verb: &Command, described: &mut BTreeMap<String, String>) -> String {
    let mut text = format!("\n## {name}\n\n{}.\n", verb.get_about().unwrap_or_default());
    if let Some(example) = help::example(name) {
        text += &format!("\n    {example}\n");
    }
    let mut rows = String::new();
    let mut repeated = BTreeMap::<String, Vec<String>>::new();
    for arg in verb.get_arguments() {
        if arg.is_global_set() || arg.is_hide_set() || arg.get_id() == "help" {
            continue;
        }
        let row = row(arg);
        if let (Some(earlier), Some(long)) = (described.get(&row), arg.get_long()) {
            repeated.entry(earlier.clone()).or_default().push(format!("`--{long}`"));
        } else {
            rows += &row;
            described.insert(row, name.to_owned());
        }
    }
    if !rows.is_empty() {
        text += &format!("\n{TABLE_HEAD}{rows}");
    }
    for (earlier, flags) in repeated {
        text += &format!("\nAs for {}: {}.\n", link(&earlier), flags.join(", "));
    }
    text
}

fn row(arg: &Arg) -> String {
    let short = arg.get_short().map_or(String::new(), |letter| format!("-{letter}, "));
    let mut meaning = arg.get_help().unwrap_or_default().to_string();
    if arg.is_required_set() {
        meaning += " (required)";
    }
    if arg.get_action().takes_values() {
        for value in arg.get_possible_values() {
            meaning += &format!("<br>`{}`", value.get_name());
            if let Some(help) = value.get_help() {
                meaning += &format!(": {help}");
            }
        }
        for value in arg.get_default_values() {
            meaning += &format!("<br>Default: `{}`", value.display());
        }
    }
    format!("| `{short}{arg}` | {} |\n", meaning.replace('|', "\\|").replace('*', "\\*"))
}
