//! The records of `rocblas-test`'s data files.
//!
//! A file is a signature, then one C struct for each case. The struct's fields are listed in the
//! source's `rocblas_common.yaml`, and the signature proves that a file has that layout.

use std::collections::BTreeMap;
use std::ops::Range;

use rocsmith_diagnostic::{Error, Result};

#[derive(Debug)]
pub(super) struct Layout {
    fields: BTreeMap<String, Range<usize>>,
    /// What a data file with this layout starts with.
    pub(super) signature: Vec<u8>,
    pub(super) record_len: usize,
}

impl Layout {
    /// Reads the list `Arguments:`, whose items are as in `- M: c_int64` and `- name: c_char*64`.
    pub(super) fn parse(yaml: &str) -> Result<Self> {
        let lines = yaml.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
        let list = lines.filter(|line| !line.is_empty()).skip_while(|&line| line != "Arguments:");
        let items = list.skip(1).map_while(|line| line.strip_prefix("- ")?.split_once(':'));
        let mut fields = BTreeMap::new();
        let mut record = Vec::new();
        let mut mark = 0u8;
        for (name, kind) in items {
            let (element, count) = kind.trim().split_once('*').unwrap_or((kind.trim(), "1"));
            let count: u8 =
                count.parse().map_err(|_| unknown(format!("`{name}` is a `{kind}`")))?;
            let start = record.len().next_multiple_of(size_of_type(element));
            let len = size_of_type(element) * usize::from(count);
            record.resize(start, 0);
            record.extend((0..len).map(|index| mark ^ index as u8));
            mark = mark.wrapping_add(89);
            fields.insert(name.to_owned(), start..start + len);
        }
        let needed = ["function", "category", "M", "N", "K", "batch_count", "a_type"];
        if let Some(name) = needed.iter().find(|&&name| !fields.contains_key(name)) {
            return Err(unknown(format!("`Arguments` has no field `{name}`")));
        }
        record.resize(record.len().next_multiple_of(8), 0);
        let signature = [b"rocBLAS\0", &record[..], b"ROCblas\0"].concat();
        Ok(Self { fields, signature, record_len: record.len() })
    }

    /// A field's bytes; none if this release lacks the field.
    pub(super) fn bytes<'a>(&self, record: &'a [u8], name: &str) -> &'a [u8] {
        self.fields.get(name).map_or(&[], |range| &record[range.clone()])
    }

    pub(super) fn text<'a>(&self, record: &'a [u8], name: &str) -> &'a str {
        let text = self.bytes(record, name).split(|&byte| byte == 0).next().unwrap_or_default();
        std::str::from_utf8(text).unwrap_or_default()
    }

    /// A signed field.
    pub(super) fn number(&self, record: &[u8], name: &str) -> i64 {
        let bytes = self.bytes(record, name);
        let sign = bytes.last().map_or(0, |&byte| -i64::from(byte >> 7));
        bytes.iter().rev().fold(sign, |number, &byte| number << 8 | i64::from(byte))
    }

    /// `text` is cut to fit.
    pub(super) fn set_text(&self, record: &mut [u8], name: &str, text: &str) {
        let field = &mut record[self.fields[name].clone()];
        let len = text.len().min(field.len().saturating_sub(1));
        field.fill(0);
        field[..len].copy_from_slice(&text.as_bytes()[..len]);
    }
}

/// All other types are 32-bit numbers or enumerations; the signature shows if one is not.
fn size_of_type(name: &str) -> usize {
    match name {
        "c_bool" | "c_char" | "c_int8" | "c_uint8" => 1,
        "c_int16" | "c_uint16" => 2,
        "c_double" | "c_int64" | "c_size_t" | "c_uint64" => 8,
        _ => 4,
    }
}

fn unknown(reason: String) -> Error {
    Error::failed("cannot understand rocblas_common.yaml").reason(reason)
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub(in crate::suite) const YAML: &str = "Other:\n  - x: c_char\nArguments:\r\n  - function: c_char*32\n  \
        # a comment\n\n  - category: c_char*16\n  - gpu_arch: c_char*4\n  - M: c_int64\n  - N: c_int64\n  \
        - K: c_int64\n  - batch_count: c_int64\n  - a_type: rocblas_datatype # why\n  - side: c_char\n  \
        - known_bug_platforms: c_char*24\nNext:\n  - y: c_char\n";

    #[test]
    fn fields_are_laid_out_as_c_does() {
        let layout = Layout::parse(YAML).unwrap();
        assert_eq!((&layout.fields["M"], &layout.fields["side"]), (&(56..64), &(92..93)));
        assert_eq!(layout.record_len, 120);
        assert_eq!(layout.signature[8 + 32..][..2], [89, 88]);
        let mut record = vec![0xff; layout.record_len];
        layout.set_text(&mut record, "gpu_arch", "11000");
        assert_eq!(layout.text(&record, "gpu_arch"), "110");
        assert_eq!((layout.number(&record, "a_type"), layout.number(&record, "absent")), (-1, 0));
    }

    #[test]
    fn a_list_that_is_not_understood_is_refused() {
        for (from, to, reason) in [("- K", "- L", "no field `K`"), ("*32", "*many", "`function`")] {
            let error = Layout::parse(&YAML.replace(from, to)).unwrap_err();
            assert!(error.to_string().contains(reason), "{error}");
        }
    }
}
