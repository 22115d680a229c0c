//! The dates of the indexes that a part of a lock was made from.

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDateTime, Utc};

use crate::read::{Node, words};
use crate::suggest::shown;

/// The `Date` of each suite's index. It is empty for what was locked in format 1.
pub type IndexDates = BTreeMap<String, DateTime<Utc>>;

/// Each date costs the snapshot archive requests for every file that it lacks.
const MAX_SUITES: usize = 16;

const DATE_FORMAT: &str = "%Y-%m-%dT%H:%M:%SZ";

/// Format 1 has no dates. The locks that rocsmith shipped in it, of which packages carry copies,
/// were made from these indexes: forky's and experimental's, trixie's and bookworm's.
const FORMAT_1_DATES: [&str; 3] =
    ["2026-10-30T08:08:01Z", "2026-11-21T09:15:44Z", "2026-07-11T10:16:37Z"];

pub(super) fn read(table: Node<'_>) -> IndexDates {
    let mut dates = IndexDates::new();
    for (suite, node) in table.entries() {
        dates.extend(node.check_key(|_| words::name(suite)).zip(node.parse(parse)));
    }
    if dates.len() > MAX_SUITES {
        table.error(format!("`dates` has more than the limit of {MAX_SUITES} suites"));
    }
    dates
}

fn parse(text: &str) -> Result<DateTime<Utc>, String> {
    match NaiveDateTime::parse_from_str(text, DATE_FORMAT) {
        Ok(date) => Ok(date.and_utc()),
        Err(_) => Err(format!("`{}` is not a date like `2026-01-31T08:00:00Z`", shown(text))),
    }
}

pub(super) fn text(date: &DateTime<Utc>) -> String {
    date.format(DATE_FORMAT).to_string()
}

/// The dates at which to look for a file that was locked from indexes of `dates`.
pub(super) fn for_file(dates: &IndexDates) -> Vec<DateTime<Utc>> {
    if dates.is_empty() {
        return FORMAT_1_DATES.into_iter().flat_map(parse).collect();
    }
    dates.values().copied().collect()
}
