//! Fetches single objects, with the filters of version 2 of git's protocol, which libgit2 lacks.
//!
//! The messages are those of gitprotocol-v2(5).

use std::collections::BTreeSet;
use std::io::{self, Read, Write};

use git2::{Oid, Repository};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::Stage;

use super::changes::Changes;
use super::http::{Server, Version};
use super::repository::{MAX_FETCH_BYTES, git_error, too_large};

/// The lengths that stand for the end of a message, and of one of its parts.
const FLUSH: &str = "0000";
const DELIMITER: &str = "0001";
/// The first byte of a line that has a piece of the pack, and of one that has an error.
const PACK_BAND: u8 = 1;
const ERROR_BAND: u8 = 3;

/// Whether `server` can leave objects out.
fn can_filter(server: &Server) -> Result<bool> {
    let mut answer = server.send(Version::Two, None).map_err(transfer_error)?;
    while let Some(line) = read_line(&mut answer).map_err(transfer_error)? {
        let line = String::from_utf8_lossy(&line);
        if let Some(features) = line.strip_prefix("fetch=") {
            let has = |feature| features.split_whitespace().any(|each| each == feature);
            return Ok(has("filter") && has("shallow"));
        }
    }
    Ok(false)
}

/// Puts into `repository` what the diff of the commit `id` reads, and nothing else. Returns whether
/// `server` agreed to that: one that filters may still refuse this filter.
pub(super) fn fetch_changes(
    server: &Server,
    repository: &Repository,
    id: Oid,
    stage: &Stage,
) -> Result<bool> {
    let mut fetcher = Fetcher { server, repository, stage, received: 0 };
    if !can_filter(server)? || fetcher.fetch(&BTreeSet::from([id]), &["deepen 2"]).is_err() {
        return Ok(false);
    }
    Changes::of(repository, id, |wanted| fetcher.fetch(wanted, &[]))?;
    Ok(true)
}

struct Fetcher<'a> {
    server: &'a Server,
    repository: &'a Repository,
    stage: &'a Stage,
    received: usize,
}

impl Fetcher<'_> {
    /// Fetches the `wanted` objects, without any folder or file that they name.
    fn fetch(&mut self, wanted: &BTreeSet<Oid>, further: &[&str]) -> Result<()> {
        if wanted.is_empty() {
            return Ok(());
        }
        let mut request = line("command=fetch") + DELIMITER;
        request.extend(wanted.iter().map(|id| line(&format!("want {id}"))));
        request.extend(
            further.iter().chain(&["filter tree:0", "no-progress", "done"]).map(|text| line(text)),
        );
        request += FLUSH;
        let mut answer =
            self.server.send(Version::Two, Some(request.into_bytes())).map_err(transfer_error)?;

        let objects = self.repository.odb().map_err(git_error)?;
        let mut pack = objects.packwriter().map_err(git_error)?;
        while let Some(line) = read_line(&mut answer).map_err(transfer_error)? {
            self.received += line.len();
            self.stage.tick(line.len() as u64);
            match &line[..] {
                _ if self.received > MAX_FETCH_BYTES => return Err(too_large()),
                [PACK_BAND, piece @ ..] => pack.write_all(piece).map_err(transfer_error)?,
                [ERROR_BAND, why @ ..] | [b'E', b'R', b'R', b' ', why @ ..] => {
                    let why = String::from_utf8_lossy(why);
                    return Err(Error::failed(format!("the server says: {:.200}", why.trim())));
                }
                _ => {}
            }
        }
        pack.commit().map(drop).map_err(git_error)
    }
}

/// `text` after its length, which counts itself.
fn line(text: &str) -> String {
    format!("{:04x}{text}\n", text.len() + 5)
}

/// The next line of an answer, which is empty for a mark between its parts.
fn read_line(answer: &mut impl Read) -> io::Result<Option<Vec<u8>>> {
    let mut digits = String::new();
    if answer.take(4).read_to_string(&mut digits)? == 0 {
        return Ok(None);
    }
    let length = usize::from_str_radix(&digits, 16)
        .map_err(|_| io::Error::other("the server does not answer as a git repository"))?;
    let mut line = vec![0; length.saturating_sub(4)];
    answer.read_exact(&mut line)?;
    Ok(Some(line))
}

fn transfer_error(error: io::Error) -> Error {
    Error::failed(error.to_string())
}
