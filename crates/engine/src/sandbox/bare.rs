//! The command line for a program of the host's, where no sandbox works. Nothing here does I/O.
//!
//! Nothing can be mounted there, so each of the sandbox's paths in the arguments and the
//! environment is replaced by the host folder that it stands for.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use super::program::{HOME, Program, WORK_DIR};
use super::root::RunFolders;

/// Runs its arguments. When it is told to end, it takes their whole process group with it.
const GROUP_KILLER: &str = r#"trap 'kill -KILL 0' TERM; "$@" & wait $!"#;

/// The arguments that follow the name of `env`.
pub(super) fn arguments(folders: &RunFolders, program: &Program) -> Vec<OsString> {
    let mut places = vec![(Path::new(WORK_DIR), &*folders.build), (Path::new(HOME), &*folders.tmp)];
    places.extend(program.binds.iter().map(|bind| (&*bind.inside, &*bind.host)));
    // The longest wins, and of two that are equal the later, as it would be mounted on top.
    places.sort_by_key(|(inside, _)| inside.as_os_str().len());
    let moved = |text: &OsStr| translate(text.as_bytes(), &places);

    let mut line = vec!["-C".into(), moved(program.current_dir.as_ref())];
    if program.batch {
        line.extend(["/bin/sh", "-c", GROUP_KILLER, "sh"].map(OsString::from));
    }
    line.extend(["/usr/bin/env", "-i"].map(OsString::from));
    let env = program.env.iter().map(|(name, value)| (&**name, &**value));
    for (name, value) in [(OsStr::new("TMPDIR"), OsStr::new(HOME))].into_iter().chain(env) {
        line.push([name, &moved(value)].join(OsStr::new("=")));
    }
    line.extend(program.args.iter().map(|arg| moved(arg)));
    line
}

fn translate(text: &[u8], places: &[(&Path, &Path)]) -> OsString {
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"._-+~".contains(byte);
    let mut moved = Vec::new();
    let mut at = 0;
    while at < text.len() {
        let starts_path = match &text[..at] {
            [] | [b'-', b'I' | b'L'] | [.., b' ', b'-', b'I' | b'L'] => true,
            [.., before] => b" \t\n=:,;(@".contains(before),
        };
        let is_here = |(inside, _): &&(&Path, &Path)| {
            let rest = text[at..].strip_prefix(inside.as_os_str().as_bytes());
            starts_path && rest.is_some_and(|rest| !rest.first().is_some_and(is_in_name))
        };
        let (skipped, bytes) = match places.iter().rfind(is_here) {
            Some((inside, host)) => (inside.as_os_str().len(), host.as_os_str().as_bytes()),
            None => (1, &text[at..=at]),
        };
        moved.extend_from_slice(bytes);
        at += skipped;
    }
    OsString::from_vec(moved)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_paths_move_and_each_only_once() {
        let places = [("/tmp", "/build/t"), ("/build", "/tmp/b"), ("/build/own", "/build/own")];
        let places = places.map(|(inside, host)| (Path::new(inside), Path::new(host)));
        for (text, moved) in [
            ("/build", "/tmp/b"),
            ("--config=/build/a.cfg -I/build/i", "--config=/tmp/b/a.cfg -I/tmp/b/i"),
            ("/tmp:/build/lib", "/build/t:/tmp/b/lib"),
            ("/build/own/bin /build/owner", "/build/own/bin /tmp/b/owner"),
            (
                r#"/builder source/build "$PWD"/build ${A}/tmp"#,
                r#"/builder source/build "$PWD"/build ${A}/tmp"#,
            ),
        ] {
            assert_eq!(translate(text.as_bytes(), &places), moved);
        }
    }
}
