//! Reading data files so that every problem is reported at once, each with its file and line.
//!
//! Serde stops at the first problem, so manifests are read from the parser's own tree. A value
//! that is missing or wrong is recorded in [`Problems`] and read as a placeholder. Placeholders
//! never leave the crate, because a load with any problem fails.

mod node;
pub(crate) mod words;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use rocsmith_diagnostic::{Error, Result};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

pub(crate) use node::{Node, Table};

/// The version of the manifest, patch header and lock formats.
pub(crate) const FORMAT: u32 = 1;

/// The size of the largest manifest, lock or patch header.
const MAX_BYTES: usize = 4 << 20;

/// The length of the longest list of problems that is shown.
const MAX_SHOWN: usize = 100;

/// The problems found so far: file, line and message.
#[derive(Default)]
pub(crate) struct Problems(RefCell<BTreeSet<(String, usize, String)>>);

impl Problems {
    pub(crate) fn add(&self, path: &str, line: usize, message: impl Into<String>) {
        self.0.borrow_mut().insert((path.to_owned(), line, message.into()));
    }

    pub(crate) fn has_any_in(&self, path: &str) -> bool {
        self.0.borrow().iter().any(|(file, ..)| file == path)
    }

    /// Fails if there are any. `what` names the files, as in "the manifests".
    pub(crate) fn finish(&self, what: &str) -> Result<()> {
        let problems = self.0.borrow();
        let mut error = Error::bad_input(match problems.len() {
            0 => return Ok(()),
            1 => format!("1 problem in {what}"),
            count => format!("{count} problems in {what}"),
        });
        for (path, line, message) in problems.iter().take(MAX_SHOWN) {
            error = error.reason(format!("{path}:{line}: {message}"));
        }
        if problems.len() > MAX_SHOWN {
            error = error.reason(format!("and {} more", problems.len() - MAX_SHOWN));
        }
        Err(error)
    }

    /// The text of a file, without its byte order mark.
    pub(crate) fn decode<'a>(&self, path: &str, bytes: &'a [u8]) -> Option<&'a str> {
        let (line, message) = match bytes {
            _ if bytes.len() > MAX_BYTES => {
                (1, format!("the file is larger than the limit of {} MiB", MAX_BYTES >> 20))
            }
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [_, 0, _, 0, ..] | [0, _, 0, _, ..] => {
                (1, "the file is UTF-16; save it as UTF-8".to_owned())
            }
            _ if bytes.contains(&b'\r') && !bytes.contains(&b'\n') => {
                (1, "its lines end in a carriage return alone; save it with LF or CRLF".to_owned())
            }
            _ => match std::str::from_utf8(bytes) {
                Ok(text) => return Some(text.strip_prefix('\u{feff}').unwrap_or(text)),
                Err(error) => (
                    1 + bytes[..error.valid_up_to()].iter().filter(|byte| **byte == b'\n').count(),
                    "this line is not UTF-8; save the file as UTF-8".to_owned(),
                ),
            },
        };
        self.add(path, line, message);
        None
    }
}

/// Accepts only the format version that this program reads.
pub(crate) fn check_format(format: u32) -> Result<(), String> {
    check_format_up_to(FORMAT, format)
}

fn check_format_up_to(newest: u32, format: u32) -> Result<(), String> {
    match format {
        0 => Err(format!("there is no format 0; the current one is {newest}")),
        _ if format <= newest => Ok(()),
        _ => Err(format!(
            "format {format} is newer than this rocsmith, which reads format {newest}; upgrade \
             rocsmith"
        )),
    }
}

/// Pasting from a web page brings spaces and quotes that look right, and are not TOML's.
fn lookalike(line: &str) -> Option<String> {
    let is_odd = |c: &char| !c.is_ascii() && c.is_whitespace() || "\u{200b}‘’“”".contains(*c);
    let code = u32::from(line.chars().find(is_odd)?);
    Some(format!("; the line has U+{code:04X}, which is not a plain space or quote"))
}

/// Whether `line` is a `key = value` that is wrong whatever the lines around it are.
fn is_broken_pair(line: &str) -> bool {
    let Some((key, value)) = line.split_once('=') else { return false };
    let is_key = DeTable::parse(&format!("{key} = 0")).is_ok();
    let goes_on_below = ["[", "\"\"\"", "'''"].iter().any(|start| value.contains(start));
    is_key && !goes_on_below && DeTable::parse(line).is_err()
}

/// A TOML file of the right format version, free of syntax errors.
pub(crate) struct Document<'a> {
    path: &'a str,
    /// The offset of each line feed.
    line_ends: Vec<usize>,
    problems: &'a Problems,
    root: Spanned<DeValue<'a>>,
}

impl<'a> Document<'a> {
    pub(crate) fn parse(path: &'a str, bytes: &'a [u8], problems: &'a Problems) -> Option<Self> {
        Self::parse_up_to(FORMAT, path, bytes, problems)
    }

    /// For a kind of file whose `newest` format is not that of the manifests.
    pub(crate) fn parse_up_to(
        newest: u32,
        path: &'a str,
        bytes: &'a [u8],
        problems: &'a Problems,
    ) -> Option<Self> {
        let text = problems.decode(path, bytes)?;
        let (table, errors) = DeTable::parse_recoverable(text);
        let this = Self {
            path,
            line_ends: text.match_indices('\n').map(|(offset, _)| offset).collect(),
            problems,
            root: Spanned::new(0..0, DeValue::Table(table.into_inner())),
        };
        let mut by_line = BTreeMap::new();
        for error in &errors {
            let line = this.line(error.span().map_or(0, |span| span.start));
            by_line.entry(line).or_insert(error.message());
        }
        // After one slip, such as an unclosed quote, the parser may trip on many sound lines.
        let texts: Vec<_> = text.lines().collect();
        let text_of = |line: usize| texts.get(line - 1).copied().unwrap_or_default();
        let are_separate = by_line.keys().all(|line| is_broken_pair(text_of(*line)));
        for (line, message) in by_line.into_iter().take(if are_separate { usize::MAX } else { 1 }) {
            let lookalike = lookalike(text_of(line)).unwrap_or_default();
            problems.add(path, line, format!("{message}{lookalike}"));
        }
        // Another format may have any keys at all, so nothing more is said about such a file.
        (errors.is_empty() && this.has_known_format(newest)).then_some(this)
    }

    fn has_known_format(&self, newest: u32) -> bool {
        let node = self.peek("format");
        if !node.exists() {
            node.error(format!("`format` is missing; begin the file with `format = {newest}`"));
        }
        let format = node.number_in(0..=u32::MAX);
        let check = |format| check_format_up_to(newest, format).map_err(|why| node.error(why));
        format.is_some_and(|format| check(format).is_ok())
    }

    fn line(&self, offset: usize) -> usize {
        1 + self.line_ends.partition_point(|end| *end < offset)
    }

    /// One top-level value, with no check of the other keys.
    pub(crate) fn peek(&self, key: &'static str) -> Node<'_> {
        Node::new(self, "", Some(&self.root), 0).child(key)
    }

    pub(crate) fn root(&self) -> Table<'_> {
        let root = Node::new(self, "", Some(&self.root), 0).table();
        root.get("format");
        root
    }
}
