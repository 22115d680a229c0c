//! `SHA256SUMS`, as `sha256sum --check` reads it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rocsmith_diagnostic::Result;
use rocsmith_engine::Digest;
use rocsmith_pipeline::replace_file;

/// Lists `files` in `out`'s checksums, beside those of earlier runs that are still there.
pub(crate) fn add_checksums(out: &Path, files: &[(PathBuf, Digest)]) -> Result<()> {
    let path = out.join("SHA256SUMS");
    let before = fs::read_to_string(&path).unwrap_or_default();
    // A space or a star before the name says how `sha256sum` opened the file.
    let listed = before.lines().filter_map(|line| Some((line.get(66..)?, line.get(..64)?)));
    let kept = listed.filter(|(name, _)| out.join(name).is_file());
    let mut sums = BTreeMap::from_iter(kept.map(|(name, sum)| (name.to_owned(), sum.to_owned())));
    sums.extend(files.iter().map(|(name, digest)| (name.display().to_string(), digest.hex())));
    replace_file(
        &path,
        String::from_iter(sums.iter().map(|(name, sum)| format!("{sum}  {name}\n"))).as_bytes(),
    )
}
