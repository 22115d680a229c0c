//! The reference of the command line, from its definition.

use clap::{Arg, Command};

pub(super) fn page(program: Command) -> String {
    let mut program = program.disable_help_subcommand(true);
    program.build();
    let mut text = format!(
        "# Commands\n\n<!-- Written by `cargo xtask docs`. -->\n\n\
         `cargo xtask VERB` in a checkout and `rocsmith VERB` when installed are the same program.\n\
         Answers go to stdout, and progress and errors to stderr.\n\n{}\n\n\
         | Verb | Does |\n|---|---|\n",
        program.get_after_help().unwrap_or_default()
    );
    for (name, verb) in verbs(&program) {
        let (anchor, about) = (name.replace(' ', "-"), verb.get_about().unwrap_or_default());
        text += &format!("| [`{name}`](#{anchor}) | {about} |\n");
    }
    text += &format!("\n## Options of every verb\n\n{}", table(&program, true));
    for (name, verb) in verbs(&program) {
        let usage = verb.clone().render_usage().to_string().replace("Usage: ", "");
        let about = verb.get_about().unwrap_or_default();
        text += &format!("\n## {name}\n\n{about}.\n\n    {usage}\n\n{}", table(verb, false));
    }
    text
}

/// Each verb below `command`, with the words that lead to it.
fn verbs(command: &Command) -> Vec<(String, &Command)> {
    let mut all = Vec::new();
    for verb in command.get_subcommands() {
        let name = verb.get_name();
        all.extend((!verb.has_subcommands()).then(|| (name.to_owned(), verb)));
        all.extend(verbs(verb).into_iter().map(|(rest, inner)| (format!("{name} {rest}"), inner)));
    }
    all
}

fn table(command: &Command, global: bool) -> String {
    let listed =
        |arg: &&Arg| arg.is_global_set() == global && !arg.is_hide_set() && arg.get_id() != "help";
    let rows = command.get_arguments().filter(listed).map(row);
    format!("| Argument | Meaning |\n|---|---|\n{}", rows.collect::<String>())
}

fn row(arg: &Arg) -> String {
    let short = arg.get_short().map_or(String::new(), |letter| format!("-{letter}, "));
    let mut meaning = arg.get_help().unwrap_or_default().to_string();
    if arg.get_action().takes_values() {
        for value in arg.get_possible_values() {
            let help = value.get_help().unwrap_or_default();
            meaning += &format!("<br>`{}`: {help}", value.get_name());
        }
        for value in arg.get_default_values() {
            meaning += &format!("<br>Default: `{}`", value.display());
        }
    }
    format!("| `{short}{arg}` | {} |\n", meaning.replace('|', "\\|").replace('*', "\\*"))
}
