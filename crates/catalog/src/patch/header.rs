//! The DEP-3 header of a patch: `Field: value` lines, continued on indented ones.

use std::collections::BTreeMap;

use crate::read::Problems;
use crate::suggest;

/// The fields that rocsmith reads. Each may be given once.
const READ_FIELDS: [&str; 14] = [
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
    "Repository",
    "Commit",
    "Folder",
    "Pull-Request",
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

struct Field<'a> {
    name: &'a str,
    line: usize,
    value: String,
}

pub(super) struct Header<'a> {
    path: &'a str,
    text: &'a str,
    /// By lower-case name: DEP-3 ignores case.
    fields: BTreeMap<String, Field<'a>>,
    problems: &'a Problems,
}

impl<'a> Header<'a> {
    /// Splits a patch into its header and its diff.
    pub(super) fn split(
        path: &'a str,
        bytes: &'a [u8],
        problems: &'a Problems,
    ) -> Option<(Self, Vec<u8>)> {
        let lines: Vec<_> = bytes.split_inclusive(|byte| *byte == b'\n').collect();
        let starts_diff =
            |line: &&[u8]| [&b"--- "[..], b"diff ", b"Index: "].iter().any(|s| line.starts_with(s));
        let (head, body) =
            lines.split_at(lines.iter().position(starts_diff).unwrap_or(lines.len()));
        let text = problems.decode(path, &bytes[..head.iter().map(|line| line.len()).sum()])?;
        // CRLF in the header means that an editor converted the whole file. Otherwise a carriage
        // return in the diff belongs to the file that is patched.
        let converted = text.contains("\r\n");
        let mut diff = Vec::new();
        for line in body {
            let line = line.strip_suffix(b"\n").unwrap_or(line);
            diff.extend(line.strip_suffix(b"\r").filter(|_| converted).unwrap_or(line));
            diff.push(b'\n');
        }
        let mut header = Self { path, text, fields: BTreeMap::new(), problems };
        header.read_fields(text);
        if body.is_empty() && !header.has("Commit") && !header.has("Pull-Request") {
            problems.add(path, head.len().max(1), "there is no diff after the header");
        }
        Some((header, diff))
    }

    /// All of it, with a line feed after each line.
    pub(super) fn text(&self) -> String {
        self.text.lines().flat_map(|line| [line, "\n"]).collect()
    }

    fn read_fields(&mut self, text: &'a str) {
        let mut current = String::new();
        for (line, text) in (1..).zip(text.lines()).take_while(|(_, text)| text.trim_end() != "---")
        {
            if text.trim().is_empty() {
                continue;
            }
            let open = self.fields.get_mut(&current).filter(|_| text.starts_with([' ', '\t']));
            if let Some(field) = open {
                field.value.extend(["\n", if text.trim() == "." { "" } else { text.trim() }]);
            } else if let Some((name, value)) =
                text.split_once(':').filter(|(n, _)| !n.contains(' '))
            {
                current = name.to_ascii_lowercase();
                let field = Field { name, line, value: value.trim().to_owned() };
                let is_read = READ_FIELDS.iter().any(|read| read.eq_ignore_ascii_case(name));
                if self.fields.insert(current.clone(), field).is_some() && is_read {
                    self.problems.add(self.path, line, format!("`{name}` is given twice"));
                }
            } else {
                self.problems.add(self.path, line, "expected `Field: value`, or an indented line");
            }
        }
    }

    pub(super) fn check_field_names(&self) {
        let all = || READ_FIELDS.into_iter().chain(OTHER_FIELDS);
        for (key, Field { name, line, .. }) in &self.fields {
            if !key.starts_with("bug-") && !all().any(|known| known.eq_ignore_ascii_case(key)) {
                self.problems.add(self.path, *line, suggest::unknown("field", name, all()));
            }
        }
    }

    fn field(&self, name: &str) -> Option<&Field<'a>> {
        self.fields.get(&name.to_ascii_lowercase()).filter(|field| !field.value.is_empty())
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.field(name).is_some()
    }

    pub(super) fn error(&self, name: &str, message: impl Into<String>) {
        self.problems.add(self.path, self.field(name).map_or(1, |field| field.line), message);
    }

    pub(super) fn need<T>(
        &self,
        name: &str,
        parser: impl FnOnce(&str) -> Result<T, String>,
    ) -> Option<T> {
        let field = self.field(name).ok_or_else(|| format!("`{name}` is missing"));
        field
            .and_then(|field| parser(&field.value))
            .map_err(|message| self.error(name, message))
            .ok()
    }

    /// An optional field.
    pub(super) fn get<T>(
        &self,
        name: &str,
        parser: impl FnOnce(&str) -> Result<T, String>,
    ) -> Option<T> {
        self.field(name).and_then(|_| self.need(name, parser))
    }

    /// An optional field of words, separated by commas or white space.
    pub(super) fn list<T>(&self, name: &str, parser: impl Fn(&str) -> Result<T, String>) -> Vec<T> {
        let value = self.field(name).map_or("", |field| &field.value);
        let words = value.split([',', ' ', '\t', '\n']).filter(|word| !word.is_empty());
        words
            .filter_map(|word| parser(word).map_err(|message| self.error(name, message)).ok())
            .collect()
    }
}
