//! Puts an error's hints into words for the verb that is running.

use std::collections::BTreeSet;

use clap::Command;
use rocsmith_diagnostic::{Cause, Error, Hint};

use crate::help::leaves;

/// `error` as the user of `verb`, such as `cache gc`, is to see it: each [`Cause`] is worded, and a
/// hint is dropped if it tells them to pass a flag that `verb` lacks.
///
/// Verbs share code but not flags. For example, `rebuild` and `matrix run` can fail in every way that
/// `build` can, and take neither `--target` nor `--types`.
pub fn word_hints(error: Error, verb: &str) -> Error {
    let program = crate::definition();
    let running = Running { program: &program, flags: flags_of(&program, verb) };
    error.word_hints(|hint| {
        let text = match hint {
            Hint::Text(text) => text,
            Hint::Cause(cause) => running.word(&cause)?,
        };
        running.can_follow(&text).then_some(text)
    })
}

/// The verb that is running.
struct Running<'a> {
    program: &'a Command,
    flags: BTreeSet<&'a str>,
}

impl Running<'_> {
    fn has(&self, flag: &str) -> bool {
        self.flags.contains(flag)
    }

    fn word(&self, cause: &Cause) -> Option<String> {
        let text = match cause {
            Cause::DiskFull if self.has("out") => {
                "the disk is full: free some space, or move the cache (`ROCSMITH_CACHE`) or the \
                 output (`--out`) to another disk; finished work is kept"
            }
            Cause::DiskFull | Cause::CacheDiskFull => {
                "the disk is full: free some space, or move the cache (`ROCSMITH_CACHE`); finished \
                 work is kept"
            }
            Cause::CacheUnusable => "set `ROCSMITH_CACHE` to a folder that you can write to",
            Cause::DamageNotRemovable => "run `cache verify` as a user who may write to the cache",
            Cause::LinkLeavesStagedTree => {
                "remove or correct the link that leads out of `--destdir`"
            }

            Cause::NotFetched => {
                "run `fetch` with the same options while online, or drop `--offline`"
            }
            Cause::NeedsNetwork => "drop `--offline`",
            Cause::NoMirror => {
                "name one with `--mirror URL` or `ROCSMITH_MIRROR`, or set \
                 `ROCSMITH_SNAPSHOT=debian` in place of `none` to use Debian's snapshot archive"
            }
            Cause::MirrorUnreachable => {
                "check the network, the proxy and the mirror's credentials, or add another mirror \
                 with `--mirror URL`; finished downloads are kept"
            }
            Cause::MirrorOverloaded => {
                "the server limits how fast it may be asked: try again later, or name a mirror \
                 with `--mirror URL`; finished downloads are kept"
            }
            Cause::MirrorDiffersFromLock => {
                "the mirror or the lock is wrong: add another mirror with `--mirror URL`, or run \
                 `update` to pin the files anew"
            }
            Cause::DroppedFromMirror => {
                "mirrors drop a file once a newer version replaces it: run `update` to pin the \
                 current versions, or add a mirror that keeps old files with `--mirror URL`"
            }
            Cause::NoDatedMirrorAsked => {
                "Debian's snapshot archive keeps them: add `--mirror snapshot`, and leave \
                 `ROCSMITH_SNAPSHOT` unset"
            }
            Cause::UntrustedIndex { keyring } => &format!(
                "only indexes signed by a key in {keyring} are used: check the mirror, or name a \
                 keyring that is recent enough for the suite with `--keyring`"
            ),
            Cause::NotABundle => "`fetch --bundle FILE` writes one",
            Cause::CommitNotBundled => {
                "pass `--bundle FILE`; the packager writes one with `fetch --bundle FILE` and the \
                 options of the build"
            }

            Cause::UnknownSandbox if self.has("toolchain") => {
                "use `bubblewrap` or `proot`; with `--toolchain`, also `none`"
            }
            Cause::UnknownSandbox => "use `bubblewrap` or `proot`",
            Cause::SandboxRequired if self.has("toolchain") => {
                "name this machine's compiler with `--toolchain`, or drop `--sandbox none`"
            }
            Cause::SandboxRequired => "drop `--sandbox none`",
            Cause::NoSandboxWorks => {
                "bubblewrap needs user namespaces and proot needs `ptrace`: allow one of them, and \
                 keep the cache (`ROCSMITH_CACHE`) on a file system that is not mounted `noexec`"
            }
            Cause::OutOfMemory => {
                "it needs more than was free; finished work is kept, and `-j 1` runs nothing \
                 beside it"
            }
            Cause::RelocationOverflow => {
                "its device code is over the 2 GB that one library can hold: build for fewer \
                 targets, or compress it with clang's `--offload-compress`"
            }
            Cause::ActionFailed { id } => &format!("`shell {id}` opens its sandbox"),

            Cause::FarmFailed => {
                "finished work is kept; with `--remote-fallback` a build goes on here"
            }
            Cause::FarmRunsNoActions => "`--remote-cache` only shares results",
            Cause::FarmUnauthorized => {
                "set ROCSMITH_REMOTE_AUTHORIZATION, as in `Bearer TOKEN`, or ROCSMITH_REMOTE_HEADERS"
            }
            Cause::CredentialsInFarmUrl => {
                "put the header's value in ROCSMITH_REMOTE_AUTHORIZATION"
            }

            Cause::StalePatch => "rebase it with `patch refresh`, or stop applying it",
            Cause::OtherRocblasRelease => "pass the `--stack` that it was built with",
            Cause::UnmergeableLogic => {
                "keep them as files of one folder, which `build --logic` takes whole"
            }
            Cause::GpuFailed if self.has("run") => "to do without the GPU, pass `--run sim`",
            Cause::GpuFailed if self.has("device") => "to do without the GPU, pass `--device sim`",
            Cause::GpuFailed => return None,
        };
        Some(text.to_owned())
    }

    /// Whether each of our flags that `hint` quotes is one of this verb, or of a verb that `hint`
    /// names. It may also quote the flags of other programs, such as clang.
    fn can_follow(&self, hint: &str) -> bool {
        let mut allowed = self.flags.clone();
        let mut quoted_flags = Vec::new();
        for quote in hint.split('`').skip(1).step_by(2) {
            let first_word = quote.trim_start_matches("rocsmith ").split(' ').next().unwrap_or("");
            match first_word.strip_prefix("--") {
                Some(flag) => quoted_flags.push(flag),
                None => allowed.extend(flags_of(self.program, first_word)),
            }
        }
        let is_ours = |flag| {
            let mut verbs = self.program.get_subcommands();
            verbs.any(|verb| flags_of(self.program, verb.get_name()).contains(flag))
        };
        quoted_flags.into_iter().all(|flag| allowed.contains(flag) || !is_ours(flag))
    }
}

/// The long names of the flags that `verb` takes, or that any verb below it does.
fn flags_of<'a>(program: &'a Command, verb: &str) -> BTreeSet<&'a str> {
    let mut arguments = Vec::from_iter(program.get_arguments());
    for (name, leaf) in program.get_subcommands().flat_map(leaves) {
        if name == verb || name.split(' ').next() == Some(verb) {
            arguments.extend(leaf.get_arguments());
        }
    }
    arguments.into_iter().filter_map(|argument| argument.get_long()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(hint: impl Into<Hint>, verb: &str) -> String {
        word_hints(Error::failed("no").hint(hint), verb).hints().concat()
    }

    #[test]
    fn a_cause_is_worded_with_the_flags_that_the_verb_has() {
        assert!(shown(Cause::DiskFull, "build").contains("`--out`"));
        assert!(shown(Cause::DiskFull, "cache gc").ends_with("CACHE`); finished work is kept"));
        assert!(shown(Cause::GpuFailed, "build").ends_with("GPU, pass `--run sim`"));
        assert!(shown(Cause::GpuFailed, "bench").ends_with("GPU, pass `--device sim`"));
        assert_eq!(shown(Cause::SandboxRequired, "matrix run"), "drop `--sandbox none`");
    }

    #[test]
    fn a_hint_is_dropped_only_for_a_flag_that_the_user_cannot_pass() {
        for (hint, verb, is_kept) in [
            ("pass `--target gfx1100`", "build", true),
            ("pass `--target gfx1100`", "matrix run", false),
            ("pass another `--out`, or `--types f32`", "matrix run", false),
            ("pass `--shard 1/2`", "matrix run", true),
            ("pass `--shard 1/2`", "matrix export", false),
            ("drop `--offline`", "update", true),
            ("run `rocsmith update --stack trixie`", "cache gc", true),
            ("name the `--shard` of `matrix run`", "report", true),
            ("use clang's `--offload-compress`", "build", true),
        ] {
            assert_eq!(shown(hint, verb) == hint, is_kept, "{verb}: {hint}");
        }
    }
}
