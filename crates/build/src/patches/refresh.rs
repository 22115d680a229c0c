//! Writes refreshed patches, their series and their conflicts to a folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rocsmith_diagnostic::{Result, decode_text};
use rocsmith_engine::{Content, FolderKind, Output, OutputFolder};
use rocsmith_patch::{RefreshStatus, Refreshed, Series, SourceFiles};

const CONFLICTS: &str = "conflicts";

/// Rebases `series` from `base` onto `new`, and writes the result below `out`.
///
/// Conflicts go to `out/conflicts`, and one that was edited there is taken as resolved. While any
/// remains, no existing file is replaced, so `out` can be the series' own folder. `headers` has the
/// text to write for a patch that stays as it is, where that is not all of its bytes.
///
/// Besides an earlier result, of which `cache` has the record, only a file that has the very text
/// that was refreshed is replaced.
pub fn refresh_into(
    out: &Path,
    cache: Option<PathBuf>,
    series: &Series,
    headers: &BTreeMap<String, String>,
    base: Option<SourceFiles<'_>>,
    new: SourceFiles<'_>,
) -> Result<Vec<Refreshed>> {
    let resolved = |name: &str| fs::read(out.join(CONFLICTS).join(name)).ok();
    let results = new.refresh(base, &series.patches, resolved)?;
    let is_clean = results.iter().all(|result| result.status != RefreshStatus::Conflict);

    // The text that each file was refreshed from, and the text that it gets.
    let mut originals = BTreeMap::new();
    for patch in &series.patches {
        let header = headers.get(&patch.name).map(|header| header.clone().into_bytes());
        originals.insert(patch.name.clone(), header.unwrap_or_else(|| patch.bytes.clone()));
    }
    let mut texts = BTreeMap::new();
    let mut upstream = Vec::new();
    for result in &results {
        for conflict in &result.conflicts {
            texts.insert(format!("{CONFLICTS}/{}", conflict.name), conflict.text.clone());
        }
        let text = match (result.status, headers.get(&result.name)) {
            (RefreshStatus::Upstream, _) => {
                upstream.push(result.name.as_str());
                continue;
            }
            (RefreshStatus::Unchanged | RefreshStatus::Conflict, Some(header)) => header.as_bytes(),
            _ => &result.bytes,
        };
        texts.insert(result.name.clone(), text.to_vec());
    }
    if let Some((name, text)) = series.list_without(&upstream) {
        texts.insert(name.to_owned(), text.into_bytes());
    }
    if let Some((name, text)) = series.list_without(&[]) {
        originals.insert(name.to_owned(), text.into_bytes());
    }

    let mut folder = OutputFolder::create(out, FolderKind::Shared { cache }, "the refresh")?;
    let mut output = Output::adding("patch-refresh");
    for (name, text) in texts {
        if let Some(existing) = folder.read_start(&name) {
            if !is_clean || existing == text {
                continue;
            }
            let is_original = |original: &Vec<u8>| is_same_text(original, &existing);
            if originals.get(&name).is_some_and(is_original) {
                folder.allow_edit(&name);
            }
        }
        output.files.insert(name, Content::bytes(text));
    }
    folder.write(&[output])?;
    Ok(results)
}

/// A series is read as text, so its file may differ from it in encoding alone.
fn is_same_text(one: &[u8], other: &[u8]) -> bool {
    one == other
        || matches!((decode_text(one), decode_text(other)), (Ok(one), Ok(other)) if one == other)
}
