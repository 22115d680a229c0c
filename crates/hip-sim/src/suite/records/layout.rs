//! The records of a test program's data file.
//!
//! A file is a signature, then one C struct for each case. The signature is a word, a record in
//! which the bytes of each field count up from a mark, and the word again in another case. So it
//! proves where the fields are.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read};
use std::ops::Range;

use rocsmith_catalog::RecordFile;
use rocsmith_diagnostic::{Error, Result};

/// The longest word of a signature.
const MAX_WORD: u64 = 32;

#[derive(Debug)]
pub(in crate::suite) struct Layout {
    fields: BTreeMap<String, Range<usize>>,
    /// What a data file with this layout starts with.
    pub(in crate::suite) signature: Vec<u8>,
    pub(in crate::suite) record_len: usize,
}

impl Layout {
    /// Reads the list `Arguments:` of `rocblas_common.yaml`, whose items are as in `- M: c_int64` and `- name: c_char*64`.
    pub(in crate::suite) fn parse(yaml: &str) -> Result<Self> {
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

    /// Reads the signature of a file, and checks that it has the fields where `file` says.
    pub(in crate::suite) fn read(data: &mut impl BufRead, file: &RecordFile) -> Result<Self> {
        let mut signature = Vec::new();
        let word = data.take(MAX_WORD).read_until(0, &mut signature).map_err(cut_off)?;
        let record_len = usize::from(file.bytes);
        signature.resize(word + record_len + word, 0);
        data.read_exact(&mut signature[word..]).map_err(cut_off)?;

        let (header, rest) = signature.split_at(word);
        let (record, trailer) = rest.split_at(record_len);
        let mut fields = BTreeMap::new();
        for (name, [offset, size]) in file.texts.iter().chain(&file.numbers) {
            fields.insert(name.clone(), usize::from(*offset)..usize::from(offset + size));
        }
        let counts_up = |range: &Range<usize>| {
            let field = &record[range.clone()];
            field.iter().enumerate().all(|(index, byte)| *byte == field[0] ^ index as u8)
        };
        if !header.eq_ignore_ascii_case(trailer) || !fields.values().all(counts_up) {
            return Err(Error::failed("its records are not laid out as the suite's manifest says")
                .hint("correct `[records]` in manifests/suites/ for this release"));
        }
        Ok(Self { fields, signature, record_len })
    }

    /// The bytes of several fields.
    pub(in crate::suite) fn joined(&self, record: &[u8], names: &[impl AsRef<str>]) -> Vec<u8> {
        Vec::from_iter(names.iter().map(|name| self.bytes(record, name.as_ref()))).concat()
    }

    /// A field's bytes; none if this release lacks the field.
    pub(in crate::suite) fn bytes<'a>(&self, record: &'a [u8], name: &str) -> &'a [u8] {
        self.fields.get(name).map_or(&[], |range| &record[range.clone()])
    }

    pub(in crate::suite) fn text<'a>(&self, record: &'a [u8], name: &str) -> &'a str {
        let text = self.bytes(record, name).split(|&byte| byte == 0).next().unwrap_or_default();
        std::str::from_utf8(text).unwrap_or_default()
    }

    /// A signed field.
    pub(in crate::suite) fn number(&self, record: &[u8], name: &str) -> i64 {
        let bytes = self.bytes(record, name);
        let sign = bytes.last().map_or(0, |&byte| -i64::from(byte >> 7));
        bytes.iter().rev().fold(sign, |number, &byte| number << 8 | i64::from(byte))
    }

    /// `text` is cut to fit.
    pub(in crate::suite) fn set_text(&self, record: &mut [u8], name: &str, text: &str) {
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

pub(in crate::suite) fn cut_off(error: io::Error) -> Error {
    Error::failed("the data file is cut off").reason(error)
}

fn unknown(reason: String) -> Error {
    Error::failed("cannot understand rocblas_common.yaml").reason(reason)
}

#[cfg(test)]
pub(in crate::suite) mod tests {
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
    fn a_manifests_fields_must_be_where_the_signature_has_them() {
        let signature = Layout::parse(YAML).unwrap().signature;
        let read = |bytes, category| {
            let file = RecordFile {
                path: String::new(),
                bytes,
                categories: Vec::new(),
                texts: [("category".to_owned(), category)].into(),
                numbers: BTreeMap::new(),
                kind: Vec::new(),
            };
            Layout::read(&mut &signature[..], &file).map(|layout| layout.signature)
        };
        assert_eq!(read(120, [32, 16]).unwrap(), signature);
        assert!(read(120, [28, 16]).is_err() && read(112, [32, 16]).is_err());
        assert!(read(128, [32, 16]).unwrap_err().headline().contains("cut off"));
    }

    #[test]
    fn a_list_that_is_not_understood_is_refused() {
        for (from, to, reason) in [("- K", "- L", "no field `K`"), ("*32", "*many", "`function`")] {
            let error = Layout::parse(&YAML.replace(from, to)).unwrap_err();
            assert!(error.to_string().contains(reason), "{error}");
        }
    }
}
