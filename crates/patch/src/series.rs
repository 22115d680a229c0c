//! Reads a quilt series and the patches that it lists.

use std::fs;
use std::io::Read;
use std::path::Path;

use rocsmith_diagnostic::{Error, Result, decode_text};
use rocsmith_engine::{Store, Tree, check_relative, list_folder, path_as_text};

use crate::read::{MAX_PATCH_BYTES, PatchFile};

const MAX_PATCHES: usize = 4096;
const MAX_TOTAL_BYTES: usize = 256 << 20;
const OTHER_LINE_ENDS: [char; 4] = ['\r', '\u{85}', '\u{2028}', '\u{2029}'];

/// Patches in the order in which they are applied.
#[derive(Debug, Clone, Default)]
pub struct Series {
    /// The patches, each named by its path from the series' folder.
    pub patches: Vec<PatchFile>,
    /// The name and the text of the file that lists them, if one does.
    list: Option<(String, String)>,
}

impl From<Vec<PatchFile>> for Series {
    fn from(patches: Vec<PatchFile>) -> Self {
        Self { patches, list: None }
    }
}

impl Series {
    /// Reads a series file, or a single patch. Of a folder it reads the file `series`, or else
    /// every `.patch` and `.diff` in order of name, as `git format-patch` leaves them.
    pub fn read(path: &Path) -> Result<Self> {
        let folder = match (path.is_dir(), path.parent()) {
            (false, Some(parent)) if parent != "" => parent,
            (false, _) => Path::new("."),
            (true, _) => path,
        };
        let read = |name: &str| read_file(&folder.join(name));
        let own_name = || path_as_text(path.file_name().unwrap_or_default().as_ref());
        let series = if path.join("series").exists() {
            Self::listed("series", &read("series")?, read)
        } else if path.is_dir() {
            let names = list_folder(path)?.into_iter().filter(|name| is_patch(name));
            let names = names.map(|name| Ok(path_as_text(&name)?.to_owned()));
            let names = names.collect::<Result<Vec<_>>>()?;
            if names.is_empty() {
                return Err(Error::bad_input(format!(
                    "{} has no `series` and no `.patch` or `.diff` file",
                    path.display()
                )));
            }
            load(names.iter().map(|name| (None, Ok(PatchFile::new(name, [])))), read)
                .map(Self::from)
        } else {
            let single = PatchFile::new(own_name()?, read_file(path)?);
            // Patches need no extension. One in UTF-16 is refused as a patch, and not read as a series.
            let has_diff = decode_text(&single.bytes).is_ok_and(|text| text.contains("\n+++ "));
            if is_patch(path) || has_diff || single.parse().is_ok() {
                Ok(vec![single].into())
            } else {
                Self::listed(&single.name, &single.bytes, read)
            }
        };
        series.map_err(|error| error.context(format!("cannot read the series {}", path.display())))
    }

    /// Reads the file `series` at the top of `tree`.
    pub fn in_tree(store: &Store, tree: &Tree) -> Result<Self> {
        let read = |name: &str| tree.read(store, name);
        Self::listed("series", &read("series")?, read)
    }

    fn listed(name: &str, bytes: &[u8], read: impl Fn(&str) -> Result<Vec<u8>>) -> Result<Self> {
        let text = decode_text(bytes)
            .map_err(|error| Error::bad_input(error.to_string()).hint("save it as UTF-8"))?;
        // Neither quilt nor dpkg ends a line at these, so a comment would hide all that follows it.
        let mut lines = (1..).zip(text.lines());
        if let Some((number, _)) = lines.find(|(_, line)| line.trim_end().contains(OTHER_LINE_ENDS))
        {
            return Err(Error::bad_input(format!(
                "line {number} has a carriage return alone, or another line end that is not LF or CRLF"
            ))
            .hint("save it with LF or CRLF"));
        }
        let entries =
            (1..).zip(text.lines()).filter_map(|(number, line)| Some((Some(number), entry(line)?)));
        let patches = load(entries, read)?;
        Ok(Self { patches, list: Some((name.to_owned(), text)) })
    }

    /// The name and the text of the series file, with the patches in `upstream` commented out.
    pub fn list_without(&self, upstream: &[&str]) -> Option<(&str, String)> {
        let (name, text) = self.list.as_ref()?;
        let rewrite = |line: &str| match entry(line) {
            Some(Ok(patch)) if upstream.contains(&&*patch.name) => format!("# upstream: {line}"),
            _ => line.to_owned(),
        };
        Some((name, text.split_inclusive('\n').map(rewrite).collect()))
    }
}

fn is_patch(name: &Path) -> bool {
    let extension = name.extension().unwrap_or_default();
    extension.eq_ignore_ascii_case("patch") || extension.eq_ignore_ascii_case("diff")
}

/// The patch that a line names, still without its bytes. None for a blank line or a comment.
fn entry(line: &str) -> Option<Result<PatchFile>> {
    let mut words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
    let mut patch = PatchFile::new(words.next()?.trim_start_matches("./"), []);
    while let Some(word) = words.next() {
        let level = match word.strip_prefix("-p") {
            Some("") => words.next(),
            level => level,
        };
        match level.map(str::parse) {
            Some(Ok(strip)) => patch.strip = strip,
            None if word == "-R" => patch.reverse = true,
            _ => {
                return Some(Err(Error::bad_input(format!("{word:?} is neither `-pN` nor `-R`"))));
            }
        }
    }
    Some(check_relative(&patch.name).and(Ok(patch)))
}

/// Fills in each patch's bytes, and reports all problems at once. An entry comes with its line
/// in the series file, if there is one.
fn load(
    entries: impl Iterator<Item = (Option<usize>, Result<PatchFile>)>,
    read: impl Fn(&str) -> Result<Vec<u8>>,
) -> Result<Vec<PatchFile>> {
    let mut patches = Vec::<PatchFile>::new();
    let mut problems = Vec::new();
    let mut total = 0;
    for (count, (line, entry)) in (1..).zip(entries) {
        let loaded = entry.and_then(|patch| {
            if patches.iter().any(|earlier| earlier.name == patch.name) {
                return Err(Error::bad_input(format!("{} is listed twice", patch.name)));
            }
            Ok(PatchFile { bytes: read(&patch.name)?, ..patch })
        });
        match (loaded, line) {
            (Ok(patch), _) => {
                total += patch.bytes.len();
                patches.push(patch);
            }
            (Err(error), Some(line)) => problems.push(format!("line {line}: {error}")),
            (Err(error), None) => problems.push(error.to_string()),
        }
        if count > MAX_PATCHES || total > MAX_TOTAL_BYTES {
            return Err(Error::bad_input(format!(
                "it is over the limit of {MAX_PATCHES} patches or {} MiB",
                MAX_TOTAL_BYTES >> 20
            )));
        }
    }
    match problems.split_first() {
        None => Ok(patches),
        Some((first, rest)) => Err(rest.iter().fold(Error::bad_input(first), Error::reason)),
    }
}

fn read_file(path: &Path) -> Result<Vec<u8>> {
    let refused = |why: String| Error::bad_input(format!("cannot read {}: {why}", path.display()));
    let mut bytes = Vec::new();
    fs::File::open(path)
        .and_then(|file| file.take(MAX_PATCH_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| refused(error.to_string()))?;
    if bytes.len() > MAX_PATCH_BYTES {
        return Err(refused(format!("it is larger than the limit of {MAX_PATCH_BYTES} bytes")));
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(list: &[u8]) -> Result<Series> {
        Series::listed("series", list, |name| Ok(name.into()))
    }

    #[test]
    fn a_series_reads_the_same_however_it_was_saved() {
        let clean = "# Ours\na.patch\n./b -p 0 -R # why\n";
        let expected = [
            PatchFile::new("a.patch", "a.patch"),
            PatchFile { strip: 0, reverse: true, ..PatchFile::new("b", "b") },
        ];
        let marked = format!("\u{feff}{clean}");
        let utf16 = Vec::from_iter(marked.encode_utf16().flat_map(u16::to_le_bytes));
        for list in [clean.into(), clean.replace('\n', "\r\n").into(), marked.into(), utf16] {
            assert_eq!(read(&list).unwrap().patches, expected);
        }
    }

    #[test]
    fn a_bad_series_names_the_line_and_the_cause() {
        for (list, why) in [
            (&b"a\na\n"[..], "line 2: a is listed twice"),
            (b"a --fuzz=3\n", "neither `-pN` nor `-R`"),
            (b"../a\n", "leaves its folder"),
            (b"# why\ra\r", "carriage return alone"),
            (b"caf\xe9\n", "not UTF-8"),
        ] {
            let error = read(list).unwrap_err();
            assert!(error.is_bad_input() && error.to_string().contains(why), "{error}");
        }
    }

    #[test]
    fn a_patch_that_is_upstream_is_commented_out_and_all_else_is_kept() {
        let series = read(b"# Ours\na -p0\r\nb\n").unwrap();
        assert_eq!(series.list_without(&["a"]).unwrap().1, "# Ours\n# upstream: a -p0\r\nb\n");
    }
}
