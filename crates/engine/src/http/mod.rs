//! Mirrors and the HTTP client: addresses, proxies, rate limits and Debian's snapshot archive.

mod client;
mod mirror;
mod rate_limit;
mod snapshot;

pub use self::client::Proxies;
pub(crate) use self::client::build_client;
pub use self::mirror::{Mirror, redact};
pub(crate) use self::rate_limit::{RateLimit, RateLimits, parse_retry_after};
pub(crate) use self::snapshot::snapshot_paths;
