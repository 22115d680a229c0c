//! Asks one mirror for one file, once.

use std::fs::File;
use std::io::{self, Read};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use reqwest::blocking::Client;
use reqwest::{StatusCode, Url, header};

use super::miss::Miss;
use crate::engine::{Config, Engine};
use crate::http::{Mirror, RateLimit, build_client, parse_retry_after};

/// A mirror, with its connections and its rate limit.
pub(super) struct Server<'a> {
    pub(super) mirror: &'a Mirror,
    pub(super) rate_limit: Arc<RateLimit>,
    config: &'a Config,
    /// Made at the first request, since most downloads never get to their last mirror.
    client: OnceLock<reqwest::Result<Client>>,
}

/// A file, or the rest of one, as it arrives.
pub(super) struct Body {
    pub(super) reader: Box<dyn Read>,
    /// Whether it continues after the bytes that arrived earlier.
    pub(super) is_resumed: bool,
    /// The size of the whole file, if the server gives it.
    pub(super) size: Option<u64>,
}

impl<'a> Server<'a> {
    pub(super) fn new(engine: &'a Engine, mirror: &'a Mirror) -> Self {
        let rate_limit = engine.rate_limits.of(mirror);
        Self { mirror, rate_limit, config: &engine.config, client: OnceLock::new() }
    }

    /// Asks for the file at `path`, of which the first `have` bytes have arrived.
    pub(super) fn request(&self, path: &str, have: u64) -> Result<Body, Miss> {
        let url = self.mirror.locate(path);
        if url.scheme() == "file" {
            return open_file(&url);
        }
        if self.rate_limit.remaining_pause().is_some() {
            return Err(Miss::RateLimited("it has asked for a pause".into()));
        }
        let mut request = self.client()?.get(url);
        if have > 0 {
            request = request.header(header::RANGE, format!("bytes={have}-"));
        }
        let response = request.send().map_err(|error| Miss::transient(&error.without_url()))?;
        let status = response.status();
        let why = format!("HTTP {status}");

        let retry_after = response.headers().get(header::RETRY_AFTER);
        #[expect(clippy::disallowed_methods, reason = "it only sets how long to pause")]
        let retry_after = retry_after
            .and_then(|value| parse_retry_after(value.to_str().ok()?, SystemTime::now()));
        if status == StatusCode::TOO_MANY_REQUESTS
            || status.is_server_error() && retry_after.is_some()
        {
            let asked = retry_after.unwrap_or_default();
            return Err(match self.rate_limit.pause(asked, self.config.retry_delay) {
                Ok(()) => Miss::RateLimited(why),
                Err(cause) => Miss::Overloaded(format!("{why}: {cause}")),
            });
        }
        self.rate_limit.reset();

        match status {
            StatusCode::OK => {
                let size = response.content_length();
                Ok(Body { reader: Box::new(response), is_resumed: false, size })
            }
            StatusCode::PARTIAL_CONTENT if have > 0 => {
                Ok(Body { reader: Box::new(response), is_resumed: true, size: None })
            }
            StatusCode::NOT_FOUND | StatusCode::GONE => Err(Miss::NotFound(why)),
            StatusCode::RANGE_NOT_SATISFIABLE => {
                Err(Miss::Mismatch(format!("wrong size: {have} bytes")))
            }
            StatusCode::REQUEST_TIMEOUT => Err(Miss::Transient(why)),
            _ if status.is_server_error() => Err(Miss::Transient(why)),
            _ => Err(Miss::Refused(why)),
        }
    }

    fn client(&self) -> Result<&Client, Miss> {
        let make =
            || build_client(self.mirror, self.config.proxies.as_ref(), self.config.stall_timeout);
        self.client.get_or_init(make).as_ref().map_err(|error| {
            Miss::Refused(format!("cannot set up downloads: {}", Miss::transient(error).reason()))
        })
    }
}

fn open_file(url: &Url) -> Result<Body, Miss> {
    let file = File::open(url.to_file_path().unwrap_or_default());
    let file = file.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Miss::NotFound("no such file".into()),
        _ => Miss::Refused(error.to_string()),
    })?;
    let size = file.metadata().ok().map(|metadata| metadata.len());
    Ok(Body { reader: Box::new(file), is_resumed: false, size })
}
