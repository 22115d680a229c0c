//! The DEP-3 header of a patch: `Field: value` lines, continued on indented ones.

use std::collections::BTreeMap;

use rocsmith_diagnostic::decode_text;

use crate::read::{self, FileError};
use crate::suggest;

/// The fields that rocsmith reads. Each may be given once.
const READ_FIELDS: [&str; 16] = [
    "Format",
    "Description",
    "Origin",
    "Strength",
    "Versions",
    "Prerequisites",
    "Provides",
    "Removes",
    "Requires",
    "No-Longer-Requires",
    "Works-With",
    "Repository",
    "Commit",
    "Folder",
    "Pull-Request",
    "Published-At",
];

/// The fields of DEP-3 that are only for people. They may be repeated.
const OTHER_FIELDS: [&str; 8] = [
    "Author",
    "From",
    "Bug",
    "Forwarded",
    "Reviewed-by",
    "Acked-by",
    "Last-Update",
    "Applied-Upstream",
];

struct Field {
    name: String,
    line: usize,
    value: String,
}

/// The text of a patch file before its diff.
pub(super) struct Header<'a> {
    path: &'a str,
    text: String,
    /// By lower-case name: DEP-3 ignores case.
    fields: BTreeMap<String, Field>,
    /// The first line that is no field, or repeats one. It is reported only once the format is
    /// known, because a newer format may allow it.
    malformed: Option<(usize, String)>,
}

impl<'a> Header<'a> {
    /// Splits the patch that messages call `path` into its header and its diff.
    pub(super) fn split(path: &'a str, bytes: &[u8]) -> Result<(Self, Vec<u8>), FileError> {
        // Only the header must be text. A diff has the bytes of the file that it changes, which
        // can be in any encoding.
        let decoded = decode_text(bytes);
        let bytes = decoded.as_ref().map_or(bytes, String::as_bytes);
        let lines: Vec<_> = bytes.split_inclusive(|byte| *byte == b'\n').collect();
        let diff_start = lines.iter().position(|line| starts_diff(line)).unwrap_or(lines.len());
        let (header_lines, diff_lines) = lines.split_at(diff_start);
        let text = read::decode(path, &header_lines.concat())?;

        // CRLF in the header means that an editor converted the whole file. Otherwise a carriage
        // return in the diff belongs to the file that is patched.
        let is_converted = text.contains("\r\n");
        let mut diff = Vec::new();
        for line in diff_lines {
            let mut line = line.strip_suffix(b"\n").unwrap_or(line);
            if is_converted {
                line = line.strip_suffix(b"\r").unwrap_or(line);
            }
            diff.extend(line);
            diff.push(b'\n');
        }
        Ok((Self::parse(path, text), diff))
    }

    fn parse(path: &'a str, text: String) -> Self {
        let mut fields = BTreeMap::<String, Field>::new();
        let mut malformed = None;
        let mut current_key = String::new();
        for (number, line) in (1..).zip(text.lines()) {
            // DEP-3 lets a header be written as comments.
            let line = line.strip_prefix("# ").unwrap_or(line);
            if line.trim_end() == "---" {
                break;
            }
            if line.trim().is_empty() {
                continue;
            }
            if line.starts_with([' ', '\t'])
                && let Some(field) = fields.get_mut(&current_key)
            {
                // DEP-3 writes an empty line inside a field as a dot.
                field.value.extend(["\n", if line.trim() == "." { "" } else { line.trim() }]);
            } else if let Some((name, value)) = line.split_once(':')
                && !name.contains(' ')
            {
                current_key = name.to_ascii_lowercase();
                let field =
                    Field { name: name.to_owned(), line: number, value: value.trim().to_owned() };
                let is_read = READ_FIELDS.iter().any(|read| read.eq_ignore_ascii_case(name));
                if fields.insert(current_key.clone(), field).is_some() && is_read {
                    malformed.get_or_insert((number, format!("`{name}` is given twice")));
                }
            } else {
                let message = "expected `Field: value`, or an indented line";
                malformed.get_or_insert((number, message.to_owned()));
            }
        }
        Self { path, text, fields, malformed }
    }

    /// All of it, with a line feed after each line.
    pub(super) fn text(&self) -> String {
        self.text.lines().flat_map(|line| [line, "\n"]).collect()
    }

    /// Whether it has none of the fields that rocsmith adds to DEP-3.
    pub(super) fn is_plain(&self) -> bool {
        READ_FIELDS.iter().all(|name| ["Description", "Origin"].contains(name) || !self.has(name))
    }

    /// Fails on a line that is no field, and on a field that DEP-3 and rocsmith do not have.
    pub(super) fn check_fields(&self) -> Result<(), FileError> {
        if let Some((line, message)) = &self.malformed {
            return Err(FileError::new(self.path, *line, message));
        }
        let all = || READ_FIELDS.into_iter().chain(OTHER_FIELDS);
        for (key, Field { name, line, .. }) in &self.fields {
            if !key.starts_with("bug-") && !all().any(|known| known.eq_ignore_ascii_case(key)) {
                return Err(FileError::new(
                    self.path,
                    *line,
                    suggest::unknown("field", name, all()),
                ));
            }
        }
        Ok(())
    }

    fn field(&self, name: &str) -> Option<&Field> {
        self.fields.get(&name.to_ascii_lowercase()).filter(|field| !field.value.is_empty())
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.field(name).is_some()
    }

    /// An error on the line of the field `name`.
    pub(super) fn error(&self, name: &str, message: impl Into<String>) -> FileError {
        FileError::new(self.path, self.field(name).map_or(1, |field| field.line), message)
    }

    pub(super) fn error_at_end(&self, message: &str) -> FileError {
        FileError::new(self.path, self.text.lines().count().max(1), message)
    }

    pub(super) fn required<T>(
        &self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<T, FileError> {
        self.optional(name, parse)?.ok_or_else(|| self.error(name, format!("`{name}` is missing")))
    }

    pub(super) fn optional<T>(
        &self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, FileError> {
        let Some(field) = self.field(name) else { return Ok(None) };
        parse(&field.value).map(Some).map_err(|message| self.error(name, message))
    }

    /// An optional field of words, separated by commas or white space.
    pub(super) fn list<T>(
        &self,
        name: &str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Vec<T>, FileError> {
        let value = self.field(name).map_or("", |field| &field.value);
        let words = value.split([',', ' ', '\t', '\n']).filter(|word| !word.is_empty());
        words.map(|word| parse(word).map_err(|message| self.error(name, message))).collect()
    }
}

fn starts_diff(line: &[u8]) -> bool {
    line.starts_with(b"--- ") || line.starts_with(b"diff ") || line.starts_with(b"Index: ")
}
