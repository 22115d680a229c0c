//! Writes refreshed patches, their series and their conflicts to a folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use rocsmith_diagnostic::Result;
use rocsmith_engine::{RefreshStatus, Refreshed, Series, SourceFiles};

use crate::replace_file;

/// Rebases `series` from `base` onto `new`, and writes the result below `out`.
///
/// Conflicts go to `out/conflicts`, and one that was edited there is taken as resolved. While any
/// remains, no existing file is replaced, so `out` can be the series' own folder. `headers` has the
/// text to write for a patch that stays as it is, where that is not all of its bytes.
pub fn refresh_into(
    out: &Path,
    series: &Series,
    headers: &BTreeMap<String, String>,
    base: Option<SourceFiles<'_>>,
    new: SourceFiles<'_>,
) -> Result<Vec<Refreshed>> {
    let conflicts = out.join("conflicts");
    let results = new.refresh(base, &series.patches, |name| fs::read(conflicts.join(name)).ok())?;
    let is_clean = results.iter().all(|result| result.status != RefreshStatus::Conflict);
    let write = |path: &Path, bytes: &[u8]| match fs::read(path) {
        Ok(old) if !is_clean || old == bytes => Ok(()),
        _ => replace_file(path, bytes),
    };
    let mut upstream = Vec::new();
    for result in &results {
        for conflict in &result.conflicts {
            write(&conflicts.join(&conflict.name), &conflict.text)?;
        }
        let path = out.join(&result.name);
        match result.status {
            RefreshStatus::Upstream => upstream.push(result.name.as_str()),
            RefreshStatus::Moved | RefreshStatus::Merged => write(&path, &result.bytes)?,
            RefreshStatus::Unchanged | RefreshStatus::Conflict => {
                write(
                    &path,
                    headers.get(&result.name).map_or(&result.bytes[..], |it| it.as_bytes()),
                )?;
            }
        }
    }
    if let Some((name, text)) = series.list_without(&upstream) {
        write(&out.join(name), text.as_bytes())?;
    }
    Ok(results)
}
