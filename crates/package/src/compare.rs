//! Says where two builds differ: in which files, in which of their parts, and from which action on.

use std::collections::{BTreeMap, BTreeSet};

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Digest, Entry, Receipt, Store, Tree};
use rocsmith_formats::code_object::CodeObject;
use rocsmith_formats::embedded::device_code;
use serde::Serialize;

/// How many files, and names in each, a message lists.
const SHOWN: usize = 5;

/// One of two builds.
pub(crate) struct Side<'a> {
    pub store: &'a Store,
    pub files: &'a Tree,
    pub receipts: &'a [Receipt],
}

/// How a second build differs from the first.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Differences {
    files: Vec<FileDifference>,
    first_action: Option<ActionDifference>,
}

#[derive(Debug, Clone, Default, Serialize)]
struct FileDifference {
    path: String,
    how: String,
    sections: Vec<String>,
    kernels: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
struct ActionDifference {
    label: String,
    how: &'static str,
}

impl Differences {
    pub(crate) fn between([first, second]: [Side<'_>; 2]) -> Result<Self> {
        let paths = BTreeSet::from_iter(
            [&first, &second].iter().flat_map(|side| side.files.iter().map(|file| file.0)),
        );
        let mut files = Vec::new();
        for path in paths {
            let plain = |how: &str| FileDifference {
                path: path.into(),
                how: how.into(),
                ..Default::default()
            };
            files.push(match [&first, &second].map(|side| side.files.get(path)) {
                [one, other] if one == other => continue,
                [None, _] => plain("only the second build has it"),
                [_, None] => plain("the second build lacks it"),
                [
                    Some(Entry::File { digest: one, .. }),
                    Some(Entry::File { digest: other, .. }),
                ] if one != other => {
                    within(path, [&first.store.read(one)?, &second.store.read(other)?])
                }
                _ => plain("its mode, or what it links to, differs"),
            });
        }
        Ok(Self { files, first_action: first_action(first.receipts, second.receipts) })
    }

    /// Whether every file is the same.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// Leaves out the files that are `derived` from the others, unless no other differs.
    pub(crate) fn without(mut self, derived: impl Fn(&str) -> bool) -> Self {
        if self.files.iter().any(|file| !derived(&file.path)) {
            self.files.retain(|file| !derived(&file.path));
        }
        self
    }

    /// `error`, with these as its reasons.
    pub fn explain(&self, mut error: Error) -> Error {
        for FileDifference { path, how, sections, kernels } in self.files.iter().take(SHOWN) {
            error = error.reason(format!("{path}: {how}"));
            for (kind, names) in [("section", sections), ("kernel", kernels)] {
                error = names
                    .iter()
                    .take(SHOWN)
                    .fold(error, |error, name| error.reason(format!("  {kind} {name}")));
                if let more @ 1.. = names.len().saturating_sub(SHOWN) {
                    error = error.reason(format!("  and {more} more"));
                }
            }
        }
        if let more @ 1.. = self.files.len().saturating_sub(SHOWN) {
            error = error.reason(format!("and {more} more files; `--json` lists all"));
        }
        match &self.first_action {
            Some(ActionDifference { label, how }) => error.reason(format!("the first action that differs is \"{label}\": {how}")),
            None => error.reason("no action differs, so the cause comes after them: in rocsmith, or in a later change to the files"),
        }
    }
}

/// Inputs that differ to no effect are not the cause, so only outputs count.
fn first_action(first: &[Receipt], second: &[Receipt]) -> Option<ActionDifference> {
    (0..first.len().max(second.len())).find_map(|index| {
        let (receipt, how) = match (first.get(index), second.get(index)) {
            (Some(one), Some(other)) if one.outputs == other.outputs => return None,
            (Some(one), Some(other)) if one.key == other.key => {
                (one, "from the same inputs it made other outputs")
            }
            (Some(one), Some(other)) if one.label == other.label => {
                (one, "it was given other inputs, or another toolchain")
            }
            (Some(one), _) => (one, "the second build did not run it at that point"),
            (None, other) => (other?, "only the second build ran it"),
        };
        Some(ActionDifference { label: receipt.label.clone(), how })
    })
}

fn within(path: &str, both @ [one, other]: [&[u8]; 2]) -> FileDifference {
    let at = one.iter().zip(other).take_while(|(a, b)| a == b).count();
    let mut how =
        match both.iter().all(|bytes| !bytes.contains(&0) && str::from_utf8(bytes).is_ok()) {
            true => format!(
                "it differs from line {}",
                1 + one[..at].iter().filter(|byte| **byte == b'\n').count()
            ),
            false => format!("it differs from byte {at}"),
        };
    if one.len() != other.len() {
        how += &format!(", and has {} bytes in place of {}", other.len(), one.len());
    }
    FileDifference {
        path: path.into(),
        how,
        sections: differing(both.map(sections)),
        kernels: differing(both.map(kernels)),
    }
}

/// Digests by name, in the order in which a file has that name.
type Pieces = BTreeMap<String, Vec<Digest>>;

fn differing([one, other]: [Pieces; 2]) -> Vec<String> {
    let names = BTreeSet::from_iter(one.keys().chain(other.keys()));
    names.into_iter().filter(|name| one.get(*name) != other.get(*name)).cloned().collect()
}

/// None, if it is no ELF file.
fn sections(bytes: &[u8]) -> Pieces {
    let mut pieces = Pieces::new();
    let Ok(file) = ElfFile64::<Endianness>::parse(bytes) else { return pieces };
    for section in file.sections() {
        let digest = Digest::of(section.data().unwrap_or_default());
        pieces.entry(section.name().unwrap_or_default().to_owned()).or_default().push(digest);
    }
    pieces
}

/// The code and the resources of each, wherever the file has device code.
fn kernels(bytes: &[u8]) -> Pieces {
    let objects = device_code(bytes, |_, bytes| {
        let Ok(object) = CodeObject::parse(bytes) else { return Ok(Vec::new()) };
        let each = object.kernels.iter().map(|(name, kernel)| {
            let segment =
                object.segments.iter().find(|segment| segment.memory.contains(&kernel.code.start));
            let code = segment.and_then(|segment| {
                let [start, end] = [kernel.code.start, kernel.code.end]
                    .map(|at| (at - segment.memory.start) as usize);
                bytes.get(segment.file.clone())?.get(start..end)
            });
            let digests = [code.unwrap_or_default(), format!("{:?}", kernel.metadata).as_bytes()]
                .map(Digest::of);
            (name.clone(), digests)
        });
        Ok(each.collect())
    });
    let mut pieces = Pieces::new();
    for (name, digests) in objects.unwrap_or_default().into_iter().flatten() {
        pieces.entry(name).or_default().extend(digests);
    }
    pieces
}
