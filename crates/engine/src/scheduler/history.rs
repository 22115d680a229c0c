//! What each action was when it last ran, which says what it will need, and why it runs again.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::action::{Action, Outcome};
use crate::engine::Engine;
use crate::store::{Digest, Hasher, Tree};

/// How many names a reason lists before it counts the rest.
const SHOWN: usize = 3;

thread_local! {
    /// The milliseconds of the chain that this thread works on, if it is in one.
    static CHAIN: Cell<Option<u64>> = const { Cell::new(None) };
}

/// How many milliseconds the chain that this thread works on takes, if it is in one.
pub(crate) fn current_chain() -> Option<u64> {
    CHAIN.get()
}

/// The last run of an action with some label.
#[derive(Serialize, Deserialize)]
pub(super) struct PreviousRun {
    sysroot: Digest,
    args: Vec<String>,
    env: Arc<BTreeMap<String, String>>,
    inputs: Digest,
    outputs: Vec<String>,
    failed: bool,
    pub wall_time: Option<Duration>,
    pub memory: Option<u64>,
}

fn key(kind: &str, name: &str) -> Digest {
    Hasher::key("history").part(kind).part(name).digest()
}

/// The keys of its last run in the same sysroot, and in any: stacks have actions of the same names.
fn keys_of(action: &Action) -> [Digest; 2] {
    [&action.sysroot.identity().hex(), "action"].map(|kind| key(kind, &action.label))
}

impl Engine {
    /// The longest that the chain called `name` has taken on this cache.
    pub fn chain_time(&self, name: &str) -> Option<Duration> {
        self.store.record(&key("chain", name))
    }

    /// Runs `work`, whose steps follow one another. Where threads do so at once, the actions of
    /// the longest chain start first. `guess` serves until it has been timed.
    pub fn chain<T>(&self, name: &str, guess: Duration, work: impl FnOnce() -> T) -> T {
        let known = self.chain_time(name);
        let start = Instant::now();
        let outer = CHAIN.replace(Some(known.unwrap_or(guess).as_millis() as u64));
        let result = work();
        CHAIN.set(outer);
        // A run from the cache says nothing of the next that is not.
        let _ = self
            .store
            .put_record(&key("chain", name), &start.elapsed().max(known.unwrap_or_default()));
        result
    }

    pub(super) fn previous_run(&self, action: &Action) -> Option<PreviousRun> {
        keys_of(action).iter().find_map(|key| self.store.record(key))
    }

    /// No result depends on the history, so a failure to write it is ignored.
    pub(super) fn add_to_history(
        &self,
        action: &Action,
        outcome: Option<&Outcome>,
        before: Option<&PreviousRun>,
    ) {
        let Ok(inputs) = action.inputs.save(&self.store) else { return };
        let previous = PreviousRun {
            sysroot: action.sysroot.identity(),
            args: action.args.clone(),
            env: action.env.clone(),
            inputs,
            outputs: action.outputs.clone(),
            failed: outcome.is_none(),
            wall_time: outcome
                .map(|outcome| outcome.wall_time)
                .or(before.and_then(|run| run.wall_time)),
            memory: outcome
                .and_then(|outcome| outcome.peak_memory)
                .or(before.and_then(|run| run.memory)),
        };
        for key in keys_of(action) {
            let _ = self.store.put_record(&key, &previous);
        }
    }

    /// The end of a sentence that starts with "it ran because".
    pub(super) fn reason_for(&self, action: &Action, previous: Option<&PreviousRun>) -> String {
        let Some(previous) = previous else { return "this cache has no earlier run of it".into() };
        let mut changes = Vec::new();
        if previous.sysroot != action.sysroot.identity() {
            changes.push("its toolchain changed".to_owned());
        }
        if previous.args != action.args {
            changes.push(command_change(&previous.args, &action.args));
        }
        let names = BTreeSet::from_iter(previous.env.keys().chain(action.env.keys()));
        let names =
            names.into_iter().filter(|name| previous.env.get(*name) != action.env.get(*name));
        changes.extend(listed("variable", names.map(String::as_str), "changed"));
        if previous.inputs != action.inputs.digest() {
            match Tree::listing(&self.store, &previous.inputs) {
                Some(old) => changes.extend(input_changes(&old, &action.inputs)),
                None => changes.push("its inputs changed".into()),
            }
        }
        if previous.outputs != action.outputs {
            changes.push("it has other outputs".to_owned());
        }
        if !changes.is_empty() {
            changes.join(", and ")
        } else if previous.failed {
            "it failed the last time".into()
        } else if !action.cached {
            "its result is never kept".into()
        } else {
            "its result was dropped from the cache, damaged, or made in a weaker sandbox".into()
        }
    }
}

/// Quotes the first argument that differs, unless that is a script.
fn command_change(old: &[String], new: &[String]) -> String {
    let same = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let first = [old.get(same), new.get(same)];
    if first.iter().flatten().any(|arg| arg.contains('\n') || arg.len() > 200) {
        return "its script changed".into();
    }
    let [old, new] = first.map(|arg| arg.map_or("nothing".into(), |arg| format!("`{arg}`")));
    format!("its command has {new} where it had {old}")
}

fn input_changes(old: &Tree, new: &Tree) -> Vec<String> {
    let mut changed = Vec::new();
    let mut added = Vec::new();
    for (path, entry) in new.iter() {
        match old.get(path) {
            Some(before) if before != entry => changed.push(path),
            Some(_) => {}
            None => added.push(path),
        }
    }
    let removed = old.iter().map(|(path, _)| path).filter(|path| new.get(path).is_none());
    let mut changes = Vec::new();
    changes.extend(listed("input", changed, "changed"));
    changes.extend(listed("input", added, "came"));
    changes.extend(listed("input", removed, "went"));
    changes
}

fn listed<'a>(noun: &str, names: impl IntoIterator<Item = &'a str>, verb: &str) -> Option<String> {
    let names = Vec::from_iter(names);
    Some(match names.len() {
        0 => return None,
        1 => format!("the {noun} {} {verb}", names[0]),
        2..=SHOWN => format!("the {noun}s {} {verb}", names.join(", ")),
        count => {
            format!("the {noun}s {} and {} more {verb}", names[..SHOWN].join(", "), count - SHOWN)
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_of_names_is_cut_short() {
        let inputs = |count: usize| {
            listed("input", ["a", "b", "c", "d", "e"].into_iter().take(count), "came")
        };
        assert_eq!(inputs(0), None);
        assert_eq!(inputs(1).unwrap(), "the input a came");
        assert_eq!(inputs(3).unwrap(), "the inputs a, b, c came");
        assert_eq!(inputs(5).unwrap(), "the inputs a, b, c and 2 more came");
    }

    #[test]
    fn a_changed_argument_is_quoted_unless_it_is_a_script() {
        let args = |line: &str| Vec::from_iter(line.split(' ').map(str::to_owned));
        for (old, new, change) in [
            ("cc a.c", "cc a.c -g", "its command has `-g` where it had nothing"),
            ("cc a.c -g", "cc a.c", "its command has nothing where it had `-g`"),
            ("sh -c a\nb", "sh -c c", "its script changed"),
        ] {
            assert_eq!(command_change(&args(old), &args(new)), change);
        }
    }
}
