//! A suite's signed `Release` file, which has its date and the digests of its indexes.

use std::time::SystemTime;

use chrono::{DateTime, Utc};
use deb822_fast::Paragraph;
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Digest, Pinned};

/// A `Release` file whose signature has been checked.
pub(crate) struct Release {
    /// The name that the suite was asked for by.
    pub(crate) suite: String,
    pub(crate) date: DateTime<Utc>,
    fields: Paragraph,
}

impl Release {
    pub(crate) fn parse(suite: &str, text: &str, check_valid_until: bool) -> Result<Self> {
        let fields: Paragraph = text
            .parse()
            .map_err(|error| Error::failed("its Release file is malformed").reason(error))?;

        // Otherwise a mirror could answer with any other suite that the same key has signed.
        let names = Vec::from_iter(["Codename", "Suite"].iter().filter_map(|key| fields.get(key)));
        if !names.is_empty() && !names.contains(&suite) {
            return Err(Error::failed(format!("its Release file is that of {}", names[0])));
        }
        #[expect(clippy::disallowed_methods, reason = "an index expires by the real date")]
        let now = DateTime::<Utc>::from(SystemTime::now());
        if let Some(end) = date(&fields, "Valid-Until")?
            && check_valid_until
            && end < now
        {
            return Err(Error::failed(format!("its Release file is expired, since {end}"))
                .hint("use a mirror that is up to date, or turn off the stack's expiry check"));
        }
        let date = date(&fields, "Date")?;
        let date = date.ok_or_else(|| Error::failed("its Release file has no `Date`"))?;
        Ok(Self { suite: suite.to_owned(), date, fields })
    }

    /// Whether its packages are taken only when they are asked for, as experimental's are.
    pub(crate) fn is_opt_in(&self) -> bool {
        self.fields.get("NotAutomatic") == Some("yes")
    }

    /// Where a mirror may have the index `name`, such as `main/source/Sources.xz`, the best place
    /// first. Empty if the suite has no such index.
    pub(crate) fn places(&self, name: &str) -> Result<Vec<Pinned>> {
        let listed = checksums(self.fields.get("SHA256").unwrap_or_default())?;
        let Some((_, digest)) = listed.into_iter().find(|(listed, _)| *listed == name) else {
            return Ok(Vec::new());
        };
        let mut paths = Vec::new();
        // Under its digest an index stays in place while the mirror moves on to the next.
        if self.fields.get("Acquire-By-Hash") == Some("yes") {
            let (folder, _) = name.rsplit_once('/').unwrap_or_default();
            paths.push(format!("dists/{}/{folder}/by-hash/SHA256/{}", self.suite, digest.hex()));
        }
        paths.push(format!("dists/{}/{name}", self.suite));
        Ok(paths.into_iter().map(|path| Pinned::new(path, digest)).collect())
    }
}

/// The files in a field that has a SHA-256, a size and a name on each line.
pub(crate) fn checksums(field: &str) -> Result<Vec<(&str, Digest)>> {
    let words = Vec::from_iter(field.split_whitespace());
    let mut files = Vec::new();
    for [sha256, size, name] in words.as_chunks().0 {
        files.push((*name, digest(name, sha256, size)?));
    }
    Ok(files)
}

pub(crate) fn digest(name: &str, sha256: &str, size: &str) -> Result<Digest> {
    let size =
        size.parse().map_err(|_| Error::failed(format!("`{size}` is not a size, for {name}")))?;
    Digest::from_hex(sha256, size)
}

fn date(fields: &Paragraph, key: &str) -> Result<Option<DateTime<Utc>>> {
    let Some(text) = fields.get(key) else { return Ok(None) };
    // Debian writes `UTC`, which RFC 2822 does not have.
    match DateTime::parse_from_rfc2822(&text.trim().replace("UTC", "+0000")) {
        Ok(date) => Ok(Some(date.to_utc())),
        Err(_) => {
            Err(Error::failed(format!("the `{key}` of its Release file, {text}, is no date")))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DATED: &str = "Suite: sid\nDate: Mon, 01 Jan 2024 00:00:00 UTC\n";

    #[test]
    fn an_index_is_looked_for_under_its_digest_first_if_the_archive_offers_that() {
        let hex = "ab".repeat(32);
        let paths = |more: &str, name| {
            let text = format!("{DATED}{more}SHA256:\n {hex} 7 main/source/Sources.xz\n");
            let places = Release::parse("sid", &text, true).unwrap().places(name).unwrap();
            Vec::from_iter(places.into_iter().map(|file| file.path))
        };
        let plain = "dists/sid/main/source/Sources.xz";
        let by_hash = format!("dists/sid/main/source/by-hash/SHA256/{hex}");
        assert_eq!(paths("", "main/source/Sources.xz"), [plain]);
        assert_eq!(paths("Acquire-By-Hash: yes\n", "main/source/Sources.xz"), [&by_hash, plain]);
        assert_eq!(paths("", "main/source/Sources.gz"), [""; 0]);
    }

    #[test]
    fn a_release_file_needs_a_date() {
        for (text, why) in [("Suite: sid\n", "has no `Date`"), ("Date: soon\n", "is no date")] {
            assert!(Release::parse("sid", text, true).err().unwrap().headline().contains(why));
        }
    }
}
