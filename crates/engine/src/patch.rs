//! Applies unified diffs to trees, with exact context.

use flickzeug::{ApplyConfig, Diff, FileChangeKind, FuzzyConfig, ParserConfig};
use rocsmith_diagnostic::{Error, Result};

use crate::{Entry, Store, Tree, files};

const MAX_PATCH_BYTES: usize = 16 << 20;

/// The change that a patch makes to one file.
struct Change<'a> {
    /// The file before, unless it is new.
    from: Option<String>,
    /// The file after, unless it is deleted.
    to: Option<String>,
    diff: Diff<'a, [u8]>,
}

impl Tree {
    /// The tree with a patch applied, as by `patch -p1 --fuzz=0`. `name` is for messages.
    ///
    /// The patch may be in quilt's or git's style, below a DEP-3 or mail header. The error's
    /// headline ends in `is stale`, `is already applied` or `changes a file that is gone`.
    pub fn patched(&self, store: &Store, name: &str, patch: &[u8]) -> Result<Tree> {
        let unreadable = |error: Error| error.context(format!("cannot read the patch {name}"));
        let text = normalise(patch).map_err(unreadable)?;
        let changes = parse(&text).map_err(unreadable)?;
        let mut tree = self.clone();
        let mut faults = Vec::new();
        for change in &changes {
            faults.extend(change.apply(store, &mut tree)?);
        }
        if faults.is_empty() {
            return Ok(tree);
        }
        let mut undone = self.clone();
        let mut reverses = true;
        for change in changes.iter().rev() {
            reverses &= change.reversed().apply(store, &mut undone)?.is_none();
        }
        if reverses {
            return Err(Error::failed(format!("the patch {name} is already applied"))
                .hint("this version of the source has the change: stop applying the patch to it"));
        }
        let verdict = if faults.iter().any(|fault| matches!(fault, Fault::Gone(_))) {
            "changes a file that is gone"
        } else {
            "is stale"
        };
        let error = Error::failed(format!("the patch {name} {verdict}"))
            .hint("refresh the patch against this version of the source, or stop applying it");
        Err(faults
            .iter()
            .fold(error, |error, (Fault::Gone(why) | Fault::Stale(why))| error.reason(why)))
    }
}

enum Fault {
    Gone(String),
    Stale(String),
}

/// Undoes what editors and checkouts do to a patch: a byte-order mark, CRLF, no final newline.
fn normalise(patch: &[u8]) -> Result<Vec<u8>> {
    if patch.len() > MAX_PATCH_BYTES {
        return Err(Error::bad_input(format!(
            "it is larger than the limit of {MAX_PATCH_BYTES} bytes"
        )));
    }
    if patch.iter().take(4).any(|&byte| byte == 0) {
        return Err(Error::bad_input("it is UTF-16, or not text").hint("save it as UTF-8"));
    }
    let patch = patch.strip_prefix(b"\xef\xbb\xbf").unwrap_or(patch);
    let lines = || patch.split_inclusive(|&byte| byte == b'\n');
    if lines()
        .any(|line| line.starts_with(b"GIT binary patch") || line.starts_with(b"Binary files "))
    {
        return Err(Error::bad_input("it changes a binary file, which is not supported"));
    }
    if lines().any(|line| line.starts_with(b"copy from "))
        && lines().any(|line| line.starts_with(b"copy to "))
    {
        return Err(
            Error::bad_input("it copies a file").hint("make it again without `--find-copies`")
        );
    }
    // A patch to a file with CRLF has them in its hunks alone. In a header, they were added later.
    let converted = lines().any(|line| line.starts_with(b"+++ ") && line.ends_with(b"\r\n"));
    let mut text = Vec::with_capacity(patch.len() + 1);
    for line in lines() {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        text.extend(line.strip_suffix(b"\r").filter(|_| converted).unwrap_or(line));
        text.push(b'\n');
    }
    Ok(text)
}

fn parse(text: &[u8]) -> Result<Vec<Change<'_>>> {
    let config = ParserConfig { strip_ab_prefix: false, ..ParserConfig::default() };
    let patch = flickzeug::patch_from_bytes_with_config(text, config)
        .map_err(|error| Error::bad_input(error.to_string()))?;
    let changes = patch.into_diffs().into_iter().map(Change::new).collect::<Result<Vec<_>>>()?;
    if changes.is_empty() {
        return Err(
            Error::bad_input("it holds no unified diff").hint("make it with `diff -u` or git")
        );
    }
    Ok(changes)
}

impl<'a> Change<'a> {
    fn new(diff: Diff<'a, [u8]>) -> Result<Self> {
        let kind = diff.metadata().kind;
        let path = |name: Option<&[u8]>| {
            let name =
                name.ok_or_else(|| Error::bad_input("a hunk has no `---` and `+++` lines"))?;
            let name = String::from_utf8_lossy(name);
            // git's `rename` lines, which are all that a pure rename has, carry no prefix.
            let bare = kind == FileChangeKind::Rename && diff.hunks().is_empty();
            let path = if bare { Some(&*name) } else { name.split_once('/').map(|(_, rest)| rest) };
            let path = path.filter(|_| !name.starts_with('/')).ok_or_else(|| {
                Error::bad_input(format!("`{name}` does not start with a folder such as `a/`"))
                    .hint("patches are applied as by `patch -p1`")
            })?;
            files::check_relative(path).map(|()| Some(path.to_owned()))
        };
        // `diff -N` marks a new file only by a hunk that starts at line 0.
        let from_nothing = matches!(diff.hunks(), [hunk] if hunk.old_range().end() == 0);
        let (from, to) = match kind {
            FileChangeKind::Delete => (path(diff.original())?, None),
            FileChangeKind::Rename => (path(diff.original())?, path(diff.modified())?),
            FileChangeKind::Create => (None, path(diff.modified())?),
            FileChangeKind::Modify if from_nothing => (None, path(diff.modified())?),
            FileChangeKind::Modify if diff.hunks().is_empty() => {
                if diff.metadata().new_mode.is_none() {
                    return Err(Error::bad_input("a file's header is followed by no hunk"));
                }
                (path(diff.original())?, path(diff.original())?)
            }
            // The old name may be that of a backup, such as `file.orig`.
            FileChangeKind::Modify => (path(diff.modified())?, path(diff.modified())?),
        };
        if diff.metadata().new_mode.is_some_and(|mode| mode & 0o170_000 != 0o100_000) {
            return Err(Error::bad_input("it makes a link or a submodule, which is not supported"));
        }
        Ok(Self { from, to, diff })
    }

    fn reversed(&self) -> Change<'_> {
        Change { from: self.to.clone(), to: self.from.clone(), diff: self.diff.reverse() }
    }

    /// Changes `tree`, or leaves it alone and says why.
    fn apply(&self, store: &Store, tree: &mut Tree) -> Result<Option<Fault>> {
        let name = self.from.as_ref().or(self.to.as_ref()).map_or("", String::as_str);
        let stale = |why: &str| Ok(Some(Fault::Stale(format!("{name}: {why}"))));
        let (before, executable) = match self.from.as_ref().map(|path| tree.get(path)) {
            None => (Vec::new(), false),
            Some(None) => return Ok(Some(Fault::Gone(format!("{name}: no such file")))),
            Some(Some(Entry::Symlink(_))) => return stale("it is a symbolic link"),
            Some(Some(Entry::File { digest, executable })) => (store.read(digest)?, *executable),
        };
        let occupant =
            self.to.as_ref().filter(|_| self.to != self.from).and_then(|to| tree.get(to));
        if occupant.is_some_and(|entry| entry.digest().is_none_or(|digest| digest.size() > 0)) {
            return stale("the file that the patch creates exists already");
        }
        let exact =
            FuzzyConfig { max_fuzz: 0, similarity_threshold: 1.0, ..FuzzyConfig::default() };
        let config = ApplyConfig { fuzzy_config: exact, ..ApplyConfig::default() };
        let after = match flickzeug::apply_bytes_with_config(&before, &self.diff, &config) {
            Ok((after, _)) => after,
            Err(error) => {
                let number = error.hunk_index();
                let line =
                    self.diff.hunks().get(number - 1).map_or(0, |hunk| hunk.old_range().start());
                return stale(&format!("hunk {number}, at line {line}, does not match"));
            }
        };
        if self.to.is_none() && !after.is_empty() {
            return stale("the file that the patch deletes has other lines too");
        }
        if let Some(from) = &self.from {
            tree.remove(from);
        }
        if let Some(to) = &self.to {
            let mode = self.diff.metadata().new_mode;
            let executable = mode.map_or(executable, |mode| mode & 0o100 != 0);
            tree.insert(to, Entry::File { digest: store.put(&after)?, executable })?;
        }
        Ok(None)
    }
}
