//! Reads a quilt series and the patches that it lists.

use std::fs;
use std::io::Read;
use std::path::Path;

use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Store, Tree, check_relative, list_folder, path_as_text};

use crate::PatchFile;
use crate::read::MAX_PATCH_BYTES;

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
            load(names.iter().map(|name| (0, Ok(PatchFile::new(name, [])))), read).map(Self::from)
        } else {
            let single = PatchFile::new(own_name()?, read_file(path)?);
            match is_patch(path) || single.parse().is_ok() {
                true => Ok(vec![single].into()),
                false => Self::listed(&single.name, &single.bytes, read),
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
        let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        let text = text.ok_or_else(|| {
            Error::bad_input("it is UTF-16, or not UTF-8 text").hint("save it as UTF-8")
        })?;
        let text = text.trim_start_matches('\u{feff}');
        // Neither quilt nor dpkg ends a line at these, so a comment would hide all that follows it.
        let mut lines = (1..).zip(text.lines());
        if let Some((number, _)) = lines.find(|(_, line)| line.trim_end().contains(OTHER_LINE_ENDS))
        {
            return Err(Error::bad_input(format!(
                "line {number} has a carriage return alone, or another line end that is not LF or CRLF"
            ))
            .hint("save it with LF or CRLF"));
        }
        let entries = (1..).zip(text.lines()).filter_map(|(at, line)| Some((at, entry(line)?)));
        let patches = load(entries, read)?;
        Ok(Self { patches, list: Some((name.to_owned(), text.to_owned())) })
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
        let level =
            word.strip_prefix("-p").and_then(|n| if n.is_empty() { words.next() } else { Some(n) });
        match level.map(str::parse) {
            Some(Ok(strip)) => patch.strip = strip,
            None if word == "-R" => patch.reverse = true,
            _ => {
                return Some(Err(Error::bad_input(format!("{word:?} is neither `-pN` nor `-R`"))));
            }
        }
    }
    Some(check_relative(&patch.name).map(|()| patch))
}

/// Fills in each patch's bytes, and reports all problems at once. An entry comes with its line.
fn load(
    entries: impl Iterator<Item = (usize, Result<PatchFile>)>,
    read: impl Fn(&str) -> Result<Vec<u8>>,
) -> Result<Vec<PatchFile>> {
    let (mut patches, mut problems, mut total) = (Vec::<PatchFile>::new(), Vec::new(), 0);
    for (count, (line, entry)) in (1..).zip(entries) {
        let patch = entry.and_then(|patch| match patches.iter().any(|it| it.name == patch.name) {
            true => Err(Error::bad_input(format!("{} is listed twice", patch.name))),
            false => Ok(PatchFile { bytes: read(&patch.name)?, ..patch }),
        });
        total += patch.as_ref().map_or(0, |patch| patch.bytes.len());
        match patch {
            Ok(patch) => patches.push(patch),
            Err(error) if line == 0 => problems.push(error.to_string()),
            Err(error) => problems.push(format!("line {line}: {error}")),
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
    match bytes.len() > MAX_PATCH_BYTES {
        true => Err(refused(format!("it is larger than the limit of {MAX_PATCH_BYTES} bytes"))),
        false => Ok(bytes),
    }
}
