//! The dates of the indexes that a part of a lock was made from.

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDateTime, Utc};

use crate::field::{Name, string_field};
use crate::read::{Located, Problem};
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

string_field!(Date(DateTime<Utc>) = parse);

pub(super) type DatesTable = Located<BTreeMap<Name, Date>>;

pub(super) fn read(table: &Option<DatesTable>) -> Result<IndexDates, Problem> {
    let Some(table) = table else { return Ok(IndexDates::new()) };
    if table.len() > MAX_SUITES {
        return Err(
            table.problem(format!("`dates` has more than the limit of {MAX_SUITES} suites"))
        );
    }
    Ok(table.iter().map(|(suite, date)| (suite.to_string(), date.0)).collect())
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
