//! What `--help` says beyond the flags' own comments: each verb's job, an example of it, and which
//! of the shared options it uses.
//!
//! A new verb needs an entry in the table `JOBS` below. A unit test fails until it has one.

use std::fmt::Write;

use clap::{Arg, Command};

/// A set of the options in [`crate::Globals`], by their long names.
type Options = &'static [&'static str];

/// Every verb uses these.
const OUTPUT: Options = &["json"];
const MANIFESTS: Options = &["data", "overlay"];
const THREADS: Options = &["jobs"];
const MIRROR: Options = &["mirror"];
const DOWNLOADS: Options = &["mirror", "offline"];
const SANDBOX: Options = &["sandbox"];
/// For running compilers and other build tools, here or on a farm.
const ACTIONS: Options = &[
    "jobs",
    "memory",
    "sandbox",
    "remote",
    "remote-cache",
    "remote-property",
    "remote-timeout",
    "remote-certificate",
    "remote-key",
    "remote-fallback",
];
/// For reading this machine's GPUs, as `--target native` does.
const GPUS: Options = &["root"];
const BUILDING: &[Options] = &[MANIFESTS, DOWNLOADS, ACTIONS, GPUS];

/// Flags that a verb accepts, so that scripts keep working, but has no use for. Its help omits them.
const UNUSED_FLAGS: &[(&str, Options)] =
    &[("build", &["locked"]), ("package", &["locked"]), ("verify", &["component", "no-patches"])];

const SHARED_HEADING: &str = "Shared options";

/// One verb: its words, the arguments of an example, and the shared options that have an effect.
struct Verb(&'static str, &'static str, &'static [Options]);

/// The verbs by job, in the order in which `--help` lists them.
#[rustfmt::skip]
const JOBS: &[(&str, &[Verb])] = &[
    ("Find out what can be built", &[
        Verb("list components", "", &[MANIFESTS]),
        Verb("list stacks", "", &[MANIFESTS]),
        Verb("targets", "rdna3", &[MANIFESTS]),
        Verb("check", "--target gfx1030 --with llvm=16 --with device-libs=6.0", &[MANIFESTS, GPUS]),
        Verb("report", "--out site", &[MANIFESTS, THREADS, GPUS]),
    ]),
    ("Build and package", &[
        Verb("build", "--target gfx1100", BUILDING),
        Verb("env", "--prefix dist/gfx1103", &[]),
        Verb("package", "--target gfx1100 --format deb,rpm", BUILDING),
        Verb("install", "--destdir staged --prefix /usr --libdir lib64", &[MANIFESTS, THREADS, GPUS]),
        Verb("fetch", "--target gfx1100 --bundle inputs.tar", &[MANIFESTS, DOWNLOADS, THREADS, GPUS]),
        Verb("rebuild", "dist/rocblas-override-kernels-gfx1100_*.deb", &[MANIFESTS, DOWNLOADS, ACTIONS]),
        Verb("matrix run", "--shard 2/4", &[MANIFESTS, DOWNLOADS, ACTIONS]),
        Verb("matrix export", "github --out .github/workflows/matrix.yml", &[MANIFESTS]),
    ]),
    ("Check a library or a machine", &[
        Verb("verify", "dist/gfx1100 --run sim", BUILDING),
        Verb("inspect", "old.deb --diff new.deb", &[MANIFESTS, DOWNLOADS, SANDBOX, THREADS, GPUS]),
        Verb("doctor", "--types f32", &[MANIFESTS, THREADS, GPUS]),
        Verb("test", "--target gfx1100 --library dist/gfx1100", BUILDING),
        Verb("exec", "--target gfx1100 --layer hip -- ./my-program", BUILDING),
    ]),
    ("Measure and tune", &[
        Verb("bench", "--target gfx1100 --against distro --types f32", BUILDING),
        Verb("tune", "--target gfx1103 --types f16 --size 4096x1x4096", BUILDING),
        Verb("model explain", "--target gfx1100 --types f16 --size 4096x4096x4096", BUILDING),
        Verb("model check", "--target gfx1100 --plot errors.svg", BUILDING),
        Verb("model fit", "--target gfx1100 --out constants.toml", BUILDING),
        Verb("logic show", "--target gfx1100 --types f32 --size 512x512x512", &[MANIFESTS, DOWNLOADS, THREADS, GPUS]),
        Verb("logic merge", "old.yaml new.yaml --out merged.yaml", &[THREADS]),
        Verb("logic retune", "--target gfx1100 --types f32 --size 512x512x512 --out tuned", BUILDING),
    ]),
    ("Move to a new release", &[
        Verb("update", "--stack trixie --dry-run", &[MANIFESTS, MIRROR, THREADS]),
        Verb("probe", "--toolchain /opt/rocm/llvm", &[MANIFESTS, DOWNLOADS, ACTIONS]),
        Verb("patch check", "--source rocBLAS --series debian/patches/series", &[MANIFESTS, DOWNLOADS]),
        Verb("patch list", "--component device-libs", &[MANIFESTS, DOWNLOADS]),
        Verb("patch refresh", "--base old --source new --series debian/patches/series", &[MANIFESTS, DOWNLOADS]),
    ]),
    ("Debug a build", &[
        Verb("why", "compile", &[]),
        Verb("shell", "-- ls", &[DOWNLOADS, SANDBOX]),
    ]),
    ("Look after rocsmith", &[
        Verb("cache gc", "--max-size 5G", &[]),
        Verb("cache size", "", &[]),
        Verb("cache verify", "", &[THREADS]),
        Verb("completions", "bash", &[]),
        Verb("extras", "--out ~/.local/share", &[]),
    ]),
];

impl Verb {
    /// Whether this is the verb `name`, or one below it, as `cache gc` is below `cache`.
    fn is_under(&self, name: &str) -> bool {
        self.0.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
    }

    fn example(&self) -> String {
        let Self(words, arguments, _) = self;
        format!("rocsmith {words} {arguments}").trim_end().to_owned()
    }

    fn uses(&self, option: &str) -> bool {
        let Self(_, _, sets) = self;
        OUTPUT.contains(&option) || sets.iter().any(|set| set.contains(&option))
    }
}

fn entries(name: &str) -> impl Iterator<Item = &'static Verb> {
    JOBS.iter().flat_map(|(_, verbs)| *verbs).filter(move |verb| verb.is_under(name))
}

/// A command line that uses the verb `name`, such as `build` or `cache gc`.
pub fn example(name: &str) -> Option<String> {
    entries(name).next().map(Verb::example)
}

/// The verbs of `program` by job. Those with no job, such as xtask's chores, come last.
pub fn by_job(program: &Command) -> Vec<(&'static str, Vec<&Command>)> {
    let mut remaining =
        Vec::from_iter(program.get_subcommands().filter(|verb| !verb.is_hide_set()));
    let mut jobs = Vec::new();
    for (job, entries) in JOBS {
        let mut verbs = Vec::new();
        for entry in *entries {
            verbs.extend(remaining.extract_if(.., |verb| entry.is_under(verb.get_name())));
        }
        jobs.push((*job, verbs));
    }
    jobs.push(("Other", remaining));
    jobs.retain(|(_, verbs)| !verbs.is_empty());
    jobs
}

/// `verb` itself or, if it has verbs below it, those. Each comes with the words that lead to it.
pub fn leaves(verb: &Command) -> Vec<(String, &Command)> {
    let name = verb.get_name();
    if !verb.has_subcommands() {
        return vec![(name.to_owned(), verb)];
    }
    let below = verb.get_subcommands().flat_map(leaves);
    below.map(|(rest, leaf)| (format!("{name} {rest}"), leaf)).collect()
}

/// Has the program's `--help` list its verbs by job, each with an example.
pub fn with_verb_list(program: Command) -> Command {
    let heading = program.get_styles().get_header();
    let literal = program.get_styles().get_literal();
    let mut template = String::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (job, verbs) in by_job(&program) {
        let _ = writeln!(template, "\n{heading}{job}:{heading:#}");
        for verb in verbs {
            let name = verb.get_name();
            let about = verb.get_about().unwrap_or_default();
            let _ = writeln!(template, "  {literal}{name:<12}{literal:#} {about}");
            if let Some(example) = example(name) {
                let _ = writeln!(template, "{:15}$ {example}", "");
            }
        }
    }
    let _ = write!(
        template,
        "\n{heading}{SHARED_HEADING}:{heading:#} `rocsmith VERB --help` shows those that a verb uses\n\
         {{options}}{{after-help}}"
    );
    program.help_template(template)
}

/// Adds all of this module's help to the definition of the command line.
pub(crate) fn describe(program: Command) -> Command {
    let program = program.mut_args(|option| option.help_heading(SHARED_HEADING));
    let shared = Vec::from_iter(program.get_arguments().filter(|arg| arg.is_global_set()).cloned());
    with_verb_list(program.mut_subcommands(|verb| describe_verb(verb, "", &shared)))
}

/// `parents` are the words before the verb's own, each followed by a space.
fn describe_verb(mut verb: Command, parents: &str, shared: &[Arg]) -> Command {
    let name = format!("{parents}{}", verb.get_name());
    let entries = Vec::from_iter(entries(&name));
    if entries.is_empty() {
        return verb;
    }
    // clap copies a global option to each verb that lacks it. A hidden copy in its place still
    // parses, so scripts may pass the same options to every verb.
    for option in shared {
        if verb.get_arguments().all(|own| own.get_id() != option.get_id()) {
            let long = option.get_long().unwrap_or_default();
            let is_used = entries.iter().any(|entry| entry.uses(long));
            verb = verb.arg(option.clone().hide(!is_used));
        }
    }
    if let Some((_, unused)) = UNUSED_FLAGS.iter().find(|(words, _)| *words == name) {
        verb = verb.mut_args(|flag| match flag.get_long() {
            Some(long) if unused.contains(&long) => flag.hide(true),
            _ => flag,
        });
    }
    let mut examples = String::from(if entries.len() == 1 { "Example:" } else { "Examples:" });
    for entry in entries {
        examples += &format!("\n  {}", entry.example());
    }
    verb.after_help(examples)
        .mut_subcommands(|inner| describe_verb(inner, &format!("{name} "), shared))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::definition;

    /// What `rocsmith LINE` prints, for a line that asks for help.
    fn help(line: &str) -> String {
        let words = ["rocsmith"].into_iter().chain(line.split(' '));
        definition().try_get_matches_from(words).unwrap_err().to_string()
    }

    fn verb_names() -> Vec<String> {
        definition().get_subcommands().flat_map(leaves).map(|(name, _)| name).collect()
    }

    #[test]
    fn the_definition_is_consistent() {
        definition().debug_assert();
    }

    #[test]
    fn every_verb_has_a_job_and_an_example_that_parses() {
        for name in verb_names() {
            let example =
                example(&name).unwrap_or_else(|| panic!("add `{name}` to JOBS in help.rs"));
            if let Err(error) = definition().try_get_matches_from(example.split(' ')) {
                panic!("{example}: {error}");
            }
            assert!(help(&format!("{name} --help")).contains(&example), "{name}");
        }
    }

    #[test]
    fn every_entry_is_of_a_verb_that_exists() {
        let names = verb_names();
        for Verb(words, ..) in JOBS.iter().flat_map(|(_, verbs)| *verbs) {
            assert!(names.iter().any(|name| name == words), "{words}");
        }
    }

    #[test]
    fn the_programs_help_lists_each_verb_under_its_job() {
        let text = help("--help");
        assert!(text.contains("Build and package:\n  build "), "{text}");
        assert!(text.contains("$ rocsmith build --target gfx1100\n"), "{text}");
        assert!(text.contains("--offline") && text.contains("Exit codes"), "{text}");
        assert!(!text.contains("Other:"), "{text}");
    }

    #[test]
    fn a_verb_shows_only_the_shared_options_that_it_uses() {
        for (verb, shown, hidden) in [
            ("targets", "--overlay", "--jobs"),
            ("doctor", "--root", "--mirror"),
            ("matrix export", "--data", "--remote"),
            ("cache gc", "--json", "--sandbox"),
        ] {
            let text = help(&format!("{verb} --help"));
            assert!(text.contains(shown) && !text.contains(hidden), "{text}");
        }
    }

    #[test]
    fn an_unused_flag_is_accepted_and_not_shown() {
        let program = definition();
        for (verb, flags) in UNUSED_FLAGS {
            let accepted = program.find_subcommand(verb).unwrap();
            for &flag in *flags {
                assert!(accepted.get_arguments().any(|own| own.get_long() == Some(flag)), "{flag}");
                assert!(!help(&format!("{verb} --help")).contains(&format!("--{flag}")), "{flag}");
            }
        }
    }

    #[test]
    fn build_shows_every_shared_option() {
        let text = help("build --help");
        for option in definition().get_arguments() {
            let flag = format!("--{}", option.get_long().unwrap());
            assert!(text.contains(&flag), "{flag}");
        }
    }

    #[test]
    fn a_hidden_option_still_parses_wherever_it_stands() {
        for line in ["--offline cache size", "cache --offline size", "cache size --offline"] {
            let words = ["rocsmith"].into_iter().chain(line.split(' '));
            assert!(
                definition().try_get_matches_from(words).unwrap().get_flag("offline"),
                "{line}"
            );
        }
    }
}
