//! What each action was when it last ran, which says what it will need, and why it runs again.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::{Action, Outcome};
use crate::store::Hasher;
use crate::{Digest, Engine, Tree};

const SHOWN: usize = 3;

thread_local! {
    /// The milliseconds of the chain that this thread works on, if it is in one.
    static CHAIN: Cell<Option<u64>> = const { Cell::new(None) };
}

pub(crate) fn chain() -> Option<u64> {
    CHAIN.get()
}

/// The last run under a label.
#[derive(Serialize, Deserialize)]
pub(super) struct Past {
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

/// Of its last run in the same sysroot, and in any. Stacks have actions of the same names.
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
        let (known, start) = (self.chain_time(name), Instant::now());
        let outer = CHAIN.replace(Some(known.unwrap_or(guess).as_millis() as u64));
        let result = work();
        CHAIN.set(outer);
        // A run from the cache says nothing of the next that is not.
        let _ = self
            .store
            .put_record(&key("chain", name), &start.elapsed().max(known.unwrap_or_default()));
        result
    }

    pub(super) fn past(&self, action: &Action) -> Option<Past> {
        keys_of(action).iter().find_map(|key| self.store.record(key))
    }

    /// Nothing depends on this, so a failure to write it is none.
    pub(super) fn add_to_history(
        &self,
        action: &Action,
        outcome: Option<&Outcome>,
        before: Option<&Past>,
    ) {
        let Ok(inputs) = action.inputs.save(&self.store) else { return };
        let past = Past {
            sysroot: action.sysroot.identity(),
            args: action.args.clone(),
            env: action.env.clone(),
            inputs,
            outputs: action.outputs.clone(),
            failed: outcome.is_none(),
            wall_time: outcome.map(|it| it.wall_time).or(before.and_then(|it| it.wall_time)),
            memory: outcome.and_then(|it| it.peak_memory).or(before.and_then(|it| it.memory)),
        };
        let _ = keys_of(action).iter().try_for_each(|key| self.store.put_record(key, &past));
    }

    /// The end of a sentence that starts with "it ran because".
    pub(super) fn reason_for(&self, action: &Action, past: Option<&Past>) -> String {
        let Some(past) = past else { return "this cache has no earlier run of it".into() };
        let mut changes = Vec::new();
        changes.extend(
            (past.sysroot != action.sysroot.identity()).then(|| "its toolchain changed".to_owned()),
        );
        changes.extend((past.args != action.args).then(|| other_command(&past.args, &action.args)));
        let names = BTreeSet::from_iter(past.env.keys().chain(action.env.keys()));
        let names = names.into_iter().filter(|name| past.env.get(*name) != action.env.get(*name));
        changes.extend(listed("variable", names.map(String::as_str), "changed"));
        if past.inputs != action.inputs.digest() {
            match Tree::listing(&self.store, &past.inputs) {
                Some(old) => changes.extend(between(&old, &action.inputs)),
                None => changes.push("its inputs changed".into()),
            }
        }
        changes.extend((past.outputs != action.outputs).then(|| "it has other outputs".to_owned()));
        if !changes.is_empty() {
            changes.join(", and ")
        } else if past.failed {
            "it failed the last time".into()
        } else if !action.cached {
            "its result is never kept".into()
        } else {
            "its result was dropped from the cache, damaged, or made in a weaker sandbox".into()
        }
    }
}

/// Quotes the first argument that differs, unless that is a script.
fn other_command(old: &[String], new: &[String]) -> String {
    let same = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let first = [old.get(same), new.get(same)];
    if first.iter().flatten().any(|arg| arg.contains('\n') || arg.len() > 200) {
        return "its script changed".into();
    }
    let [old, new] = first.map(|arg| arg.map_or("nothing".into(), |arg| format!("`{arg}`")));
    format!("its command has {new} where it had {old}")
}

fn between(old: &Tree, new: &Tree) -> Vec<String> {
    let changed = new.iter().filter(|(path, entry)| old.get(path).is_some_and(|it| it != *entry));
    let only = |one: &Tree, other: &Tree, verb| {
        listed("input", one.iter().map(|it| it.0).filter(|path| other.get(path).is_none()), verb)
    };
    let all = [
        listed("input", changed.map(|it| it.0), "changed"),
        only(new, old, "came"),
        only(old, new, "went"),
    ];
    all.into_iter().flatten().collect()
}

fn listed<'a>(noun: &str, names: impl Iterator<Item = &'a str>, verb: &str) -> Option<String> {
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
