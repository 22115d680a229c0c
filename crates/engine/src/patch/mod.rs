//! Applies unified diffs to trees, with exact context.

mod read;

use flickzeug::{ApplyConfig, Diff, FuzzyConfig, Hunk, Line};
use rocsmith_diagnostic::{Error, Result};

use self::read::{Change, normalise, parse};
use crate::{Entry, Store, Tree};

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

impl Change<'_> {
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
        let after = match apply_hunks(&before, &self.diff) {
            Ok(after) => after,
            Err(index) => {
                let line = self.diff.hunks()[index].old_range().start();
                return stale(&format!("hunk {}, at line {line}, does not match", index + 1));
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

/// The patched text, or the index of the first hunk that does not match.
fn apply_hunks(before: &[u8], diff: &Diff<[u8]>) -> Result<Vec<u8>, usize> {
    let exact = FuzzyConfig { max_fuzz: 0, similarity_threshold: 1.0, ..FuzzyConfig::default() };
    let config = ApplyConfig { fuzzy_config: exact, ..ApplyConfig::default() };
    let (after, _) = flickzeug::apply_bytes_with_config(before, diff, &config)
        .map_err(|error| error.hunk_index() - 1)?;
    diff.hunks().iter().position(|hunk| !is_anchored(before, hunk)).map_or(Ok(after), Err)
}

/// Context that is shorter on one side ran into an end of the file, and must still be there.
/// Otherwise a patch that appends lines would apply a second time.
fn is_anchored(before: &[u8], hunk: &Hunk<[u8]>) -> bool {
    let is_context = |line: &&Line<[u8]>| matches!(line, Line::Context(_));
    let leading = hunk.lines().iter().take_while(is_context).count();
    let trailing = hunk.lines().iter().rev().take_while(is_context).count();
    let expected = hunk.lines().iter().filter_map(|line| match line {
        Line::Context((text, _)) | Line::Delete((text, _)) => Some(text.trim_ascii_end()),
        Line::Insert(_) => None,
    });
    let found = before.split_inclusive(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end);
    if trailing < leading {
        expected.rev().zip(found.rev()).all(|(expected, found)| expected == found)
    } else if leading < trailing && hunk.old_range().start() <= 1 {
        expected.zip(found).all(|(expected, found)| expected == found)
    } else {
        true
    }
}
