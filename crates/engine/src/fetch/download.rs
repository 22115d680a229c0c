//! Downloads one file: mirror after mirror, attempt after attempt.

use std::fs::File;
use std::io::{self, Read};
use std::time::Duration;

use reqwest::blocking::Client;
use reqwest::{Proxy, StatusCode, Url, header};
use rocsmith_diagnostic::{Error, Result};

use super::{Mirror, Pinned, redact};
use crate::store::BlobWriter;
use crate::{Config, Engine, Stage};

/// How often a mirror is asked for a file without getting any further.
const ATTEMPTS: u32 = 5;
/// How many more attempts a file gets for those that did bring more of it.
const RESUMES: u32 = 50;
const MAX_RETRY_AFTER: Duration = Duration::from_secs(60);

/// Why a mirror did not deliver.
enum Miss {
    /// It no longer has the file.
    Dropped(String),
    /// It has other bytes under that name.
    Wrong(String),
    /// It will not serve the file, and asking again would not change that.
    Refused(String),
    /// Worth another attempt, not before the given time has passed.
    Passing(String, Duration),
}

impl Miss {
    fn passing(error: &dyn std::error::Error) -> Self {
        // The outer errors only say that a request failed.
        let causes = std::iter::successors(Some(error), |error| error.source());
        Self::Passing(redact(&causes.last().unwrap_or(error).to_string()), Duration::ZERO)
    }

    fn reason(&self) -> &str {
        let (Self::Dropped(why) | Self::Wrong(why) | Self::Refused(why) | Self::Passing(why, _)) =
            self;
        why
    }
}

/// One mirror's part in one download.
struct Source<'a> {
    mirror: &'a Mirror,
    /// What has arrived so far. Bytes from different mirrors are never mixed.
    partial: Option<BlobWriter<'a>>,
    miss: Option<Miss>,
}

pub(super) struct Downloader<'a> {
    engine: &'a Engine,
    stage: &'a Stage,
    mirrors: &'a [Mirror],
    client: Client,
}

impl<'a> Downloader<'a> {
    pub(super) fn new(engine: &'a Engine, stage: &'a Stage, mirrors: &'a [Mirror]) -> Result<Self> {
        let mut config = engine.config.clone();
        config.mirrors = mirrors.to_vec();
        let client = client(&config).map_err(|error| {
            Error::failed("cannot set up downloads").reason(Miss::passing(&error).reason())
        })?;
        Ok(Self { engine, stage, mirrors, client })
    }

    pub(super) fn get(&self, file: &Pinned) -> Result<()> {
        let config = &self.engine.config;
        let mut sources: Vec<Source> = self
            .mirrors
            .iter()
            .map(|mirror| Source { mirror, partial: None, miss: None })
            .collect();
        let (mut furthest, mut failures) = (0, 0);
        for _ in 0..ATTEMPTS + RESUMES {
            let before = furthest;
            let mut wait = None;
            for source in &mut sources {
                if !matches!(source.miss, None | Some(Miss::Passing(..))) {
                    continue;
                }
                self.stage.note(file.name());
                source.miss = self.attempt(file, source, &mut furthest)?;
                match &source.miss {
                    None => return Ok(()),
                    Some(Miss::Passing(why, asked)) => {
                        self.stage.note(format!("{}: {why}; trying again", file.name()));
                        wait = wait.max(Some(*asked));
                    }
                    Some(_) => {}
                }
            }
            failures = if furthest > before { 1 } else { failures + 1 };
            let Some(asked) = wait.filter(|_| failures < ATTEMPTS) else { break };
            std::thread::sleep(asked.max(config.retry_delay * (1 << (failures - 1))));
        }
        Err(give_up(file, &sources))
    }

    /// Returns no miss once the file is in the store. An error is a fault on this machine.
    fn attempt(
        &self,
        file: &Pinned,
        source: &mut Source<'a>,
        furthest: &mut u64,
    ) -> Result<Option<Miss>> {
        let size = file.digest.size();
        let have = source.partial.as_ref().map_or(0, BlobWriter::size);
        let (body, resumed) = match self.request(source.mirror.locate(&file.path), have, size) {
            Ok(answer) => answer,
            Err(miss) => return Ok(Some(miss)),
        };
        let mut blob = match source.partial.take().filter(|_| resumed) {
            Some(partial) => partial,
            None => self.engine.store.writer()?,
        };
        // One byte too many is enough to tell that a mirror is sending something else.
        let mut body = body.take((size - blob.size()).saturating_add(1));
        let mut buffer = vec![0; 256 << 10];
        let broken = loop {
            match body.read(&mut buffer) {
                Ok(0) => break None,
                Ok(count) => blob.write(&buffer[..count])?,
                Err(error) => break Some(Miss::passing(&error)),
            }
            let arrived = blob.size().min(size);
            self.stage.tick(arrived.saturating_sub(*furthest));
            *furthest = arrived.max(*furthest);
        };
        let found = blob.digest();
        if found == file.digest {
            return blob.commit().map(|_| None);
        }
        Ok(Some(if found.size() < size {
            source.partial = Some(blob);
            let cause = broken.map_or_else(String::new, |miss| format!(": {}", miss.reason()));
            let why = format!("cut off after {} of {size} bytes{cause}", found.size());
            Miss::Passing(why, Duration::ZERO)
        } else if resumed {
            Miss::Passing("the pieces of a resumed download did not fit".into(), Duration::ZERO)
        } else if found.size() > size {
            Miss::Wrong(format!("wrong size: more than {size} bytes"))
        } else {
            Miss::Wrong(format!("wrong SHA-256: {}", found.hex()))
        }))
    }

    /// The body, and whether it continues after the `have` bytes that arrived earlier.
    fn request(&self, url: Url, have: u64, size: u64) -> Result<(Box<dyn Read>, bool), Miss> {
        let check_length = |length: Option<u64>| match length {
            Some(length) if length != size => {
                Err(Miss::Wrong(format!("wrong size: {length} bytes")))
            }
            _ => Ok(()),
        };
        if url.scheme() == "file" {
            let file = File::open(url.to_file_path().unwrap_or_default());
            let file = file.map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => Miss::Dropped("no such file".into()),
                _ => Miss::Refused(error.to_string()),
            })?;
            check_length(file.metadata().ok().map(|metadata| metadata.len()))?;
            return Ok((Box::new(file), false));
        }
        let mut request = self.client.get(url);
        if have > 0 {
            request = request.header(header::RANGE, format!("bytes={have}-"));
        }
        let response = request.send().map_err(|error| Miss::passing(&error.without_url()))?;
        let status = response.status();
        let why = format!("HTTP {status}");
        match status {
            StatusCode::PARTIAL_CONTENT if have > 0 => Ok((Box::new(response), true)),
            StatusCode::OK => {
                check_length(response.content_length())?;
                Ok((Box::new(response), false))
            }
            StatusCode::NOT_FOUND | StatusCode::GONE => Err(Miss::Dropped(why)),
            StatusCode::RANGE_NOT_SATISFIABLE => {
                Err(Miss::Wrong(format!("wrong size: {have} bytes")))
            }
            _ if status.is_server_error() || matches!(status.as_u16(), 408 | 429) => {
                let asked = response.headers().get(header::RETRY_AFTER);
                let seconds = asked.and_then(|value| value.to_str().ok()?.parse().ok());
                let asked = Duration::from_secs(seconds.unwrap_or(0));
                Err(Miss::Passing(why, asked.min(MAX_RETRY_AFTER)))
            }
            _ => Err(Miss::Refused(why)),
        }
    }
}

pub(crate) fn client(config: &Config) -> reqwest::Result<Client> {
    // This fails only if a provider is installed already, which serves as well.
    #[allow(deprecated, reason = "ring has no post-quantum keys, but builds without CMake")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = || {
        // The blocking client applies its timeout to each read, not to the whole transfer.
        let builder = Client::builder()
            .user_agent(concat!("rocsmith/", env!("CARGO_PKG_VERSION")))
            .timeout(config.stall_timeout);
        reqwest::Result::Ok(match &config.http_proxy {
            Some(proxy) => builder.proxy(Proxy::http(proxy.secret_url().clone())?),
            None if config.mirrors.iter().all(Mirror::is_local) => builder.no_proxy(),
            None => builder,
        })
    };
    // A minimal host has no certificates at all. It can still use `http` and `file` mirrors.
    builder()?.build().or_else(|_| builder()?.tls_certs_only([]).build())
}

fn give_up(file: &Pinned, sources: &[Source]) -> Error {
    let misses =
        || sources.iter().filter_map(|source| Some((source.mirror, source.miss.as_ref()?)));
    let any = |test: fn(&Miss) -> bool| misses().any(|(_, miss)| test(miss));
    let error = Error::failed(format!("cannot download {}", file.path));
    let mut error = misses()
        .fold(error, |error, (mirror, miss)| error.reason(format!("{mirror}: {}", miss.reason())));
    if any(|miss| matches!(miss, Miss::Wrong(_))) {
        let (size, sha256) = (file.digest.size(), file.digest.hex());
        error = error.reason(format!("the lock expects {size} bytes with SHA-256 {sha256}")).hint(
            "the mirror or the lock is wrong: add another mirror with `--mirror URL`, or run \
             `update` to pin the files anew",
        );
    } else if any(|miss| matches!(miss, Miss::Dropped(_))) {
        error = error.hint(
            "mirrors drop a file once a newer version replaces it: run `update` to pin the current \
             versions, or add a mirror that keeps old files with `--mirror URL`",
        );
    }
    if any(|miss| matches!(miss, Miss::Refused(_) | Miss::Passing(..))) {
        error = error.hint(
            "check the network, the proxy and the mirror's credentials, or add another mirror with \
             `--mirror URL`; finished downloads are kept",
        );
    }
    error
}
