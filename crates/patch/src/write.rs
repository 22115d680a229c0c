//! Writes a patch again with new hunks, keeping all of its other text.

use flickzeug::Line;

use crate::hunk::lines;
use crate::read::{Change, Parsed};

/// What becomes of one file's part of a patch.
pub(crate) enum Section {
    Keep,
    Drop,
    /// These hunks replace its own.
    Hunks(Vec<u8>),
}

/// The hunks that turn `before` into `after`, as `diff -up` writes them.
pub(crate) fn hunks(before: &[u8], after: &[u8]) -> Vec<u8> {
    let diff = flickzeug::create_patch_bytes(before, after);
    let old = lines(before);
    let mut text = Vec::new();
    for hunk in diff.hunks() {
        text.extend(format!("@@ -{} +{} @@", hunk.old_range(), hunk.new_range()).bytes());
        let above = old.iter().take(hunk.old_range().start().saturating_sub(1));
        let is_heading = |line: &&&[u8]| line[0].is_ascii_alphabetic() || b"_$".contains(&line[0]);
        if let Some(heading) = above.rev().find(is_heading) {
            let heading: String = String::from_utf8_lossy(heading).chars().take(80).collect();
            text.extend(format!(" {}", heading.trim_end()).bytes());
        }
        text.push(b'\n');
        for line in hunk.lines() {
            let (sign, (content, ending)) = match *line {
                Line::Context(line) => (b' ', line),
                Line::Delete(line) => (b'-', line),
                Line::Insert(line) => (b'+', line),
            };
            text.push(sign);
            text.extend(content);
            text.extend(ending.map_or(&b"\n\\ No newline at end of file\n"[..], Into::into));
        }
    }
    text
}

/// `patch` with each of its changes treated as `sections` says.
pub(crate) fn rewritten(patch: &Parsed, sections: &[Section]) -> Vec<u8> {
    let mut parts: Vec<(&Change, &Section)> = patch.changes.iter().zip(sections).collect();
    parts.sort_by_key(|(change, _)| change.head.start);
    let mut text = Vec::new();
    let mut copied = 0;
    for (change, section) in parts {
        text.extend(patch.lines[copied..change.head.start].concat());
        match section {
            Section::Keep => text.extend(patch.lines[change.head.start..change.end].concat()),
            Section::Drop => {}
            Section::Hunks(hunks) => {
                // git's `index` line names contents that the new hunks are not about.
                let is_outdated = |line: &[u8]| {
                    line.starts_with(b"index ")
                        || hunks.is_empty()
                            && (line.starts_with(b"--- ") || line.starts_with(b"+++ "))
                };
                let head = patch.lines[change.head.clone()].iter();
                text.extend(head.filter(|line| !is_outdated(line)).flatten());
                text.extend(hunks);
            }
        }
        copied = change.end;
    }
    text.extend(patch.lines[copied..].concat());
    text
}
