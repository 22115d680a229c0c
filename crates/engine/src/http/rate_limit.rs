//! Keeps to a server's rate limit. The limit is on the client's address, so once the server has
//! turned one download away, all of them pause.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use chrono::DateTime;

use super::mirror::Mirror;

/// How many times in a row a server may ask for a pause.
const MAX_PAUSES: u32 = 10;
/// The longest pause that a server may ask for.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(300);
/// The longest pause that the server did not ask for, as a multiple of the first.
const MAX_BACKOFF: u32 = 60;

/// The rate limit of each mirror that has been used, by its URL.
#[derive(Debug, Default)]
pub(crate) struct RateLimits(Mutex<BTreeMap<String, Arc<RateLimit>>>);

impl RateLimits {
    pub(crate) fn of(&self, mirror: &Mirror) -> Arc<RateLimit> {
        lock(&self.0).entry(mirror.to_string()).or_default().clone()
    }
}

#[derive(Debug, Default)]
pub(crate) struct RateLimit {
    /// Held during a download from a server that is asked for one file at a time. It has whether
    /// there has been such a download.
    turn: Mutex<bool>,
    pause: Mutex<Pause>,
}

#[derive(Debug, Default)]
struct Pause {
    end: Option<Instant>,
    /// How many there have been since the server last gave another answer.
    count: u32,
}

impl RateLimit {
    /// Waits until no other download holds the turn. `on_first` is called for the first to take it.
    pub(crate) fn take_turn(&self, on_first: impl FnOnce()) -> MutexGuard<'_, bool> {
        let mut was_taken = lock(&self.turn);
        if !*was_taken {
            *was_taken = true;
            on_first();
        }
        was_taken
    }

    /// How much longer the server must be left alone, if at all.
    pub(crate) fn remaining_pause(&self) -> Option<Duration> {
        lock(&self.pause).end?.checked_duration_since(Instant::now())
    }

    /// Notes that the server has answered without asking for a pause.
    pub(crate) fn reset(&self) {
        lock(&self.pause).count = 0;
    }

    /// Starts a pause of at least `asked`. Pauses double from `first_pause`, however little the
    /// server asks for. The error says why there is no use in waiting.
    pub(crate) fn pause(&self, asked: Duration, first_pause: Duration) -> Result<(), String> {
        if asked > MAX_RETRY_AFTER {
            return Err(format!("it asks to be left alone for {} s", asked.as_secs()));
        }
        let now = Instant::now();
        let mut pause = lock(&self.pause);
        // Requests that were sent together are turned away together, and count once.
        if pause.end.is_none_or(|end| end <= now) {
            pause.count += 1;
        }
        if pause.count >= MAX_PAUSES {
            return Err(format!("it has asked for a pause {MAX_PAUSES} times in a row"));
        }
        let backoff = first_pause * 2_u32.pow(pause.count.saturating_sub(1)).min(MAX_BACKOFF);
        // Builders behind one address should not all come back at the same moment.
        let jitter = backoff.mul_f64(fastrand::f64() / 2.0);
        pause.end = pause.end.max(Some(now + asked.max(backoff) + jitter));
        Ok(())
    }
}

/// The wait that a `Retry-After` header asks for, as a number of seconds or as a date.
pub(crate) fn parse_retry_after(value: &str, now: SystemTime) -> Option<Duration> {
    if let Ok(seconds) = value.trim().parse() {
        return Some(Duration::from_secs(seconds));
    }
    let end = SystemTime::from(DateTime::parse_from_rfc2822(value.trim()).ok()?);
    Some(end.duration_since(now).unwrap_or_default())
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(60);
        let seconds = |value| parse_retry_after(value, now).map(|wait| wait.as_secs());
        assert_eq!(seconds("5"), Some(5));
        assert_eq!(seconds("Thu, 01 Jan 1970 00:02:30 GMT"), Some(90));
        assert_eq!(seconds("Thu, 01 Jan 1970 00:00:30 GMT"), Some(0));
        assert_eq!([seconds("soon"), seconds("-1")], [None, None]);
    }

    #[test]
    fn a_pause_holds_for_every_download_from_that_mirror_and_no_other() {
        let limits = RateLimits::default();
        let limit = |url: &str| limits.of(&url.parse().unwrap());
        let asked = Duration::from_secs(200);
        let start = Instant::now();
        for _ in 0..2 * MAX_PAUSES {
            limit("http://a.example.org").pause(asked, Duration::ZERO).unwrap();
        }
        let end = lock(&limit("http://a.example.org").pause).end.unwrap();
        assert!(end >= start + asked);
        assert_eq!(limit("http://b.example.org").remaining_pause(), None);
    }
}
