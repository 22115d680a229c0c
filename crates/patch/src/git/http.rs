//! Carries git's protocol over the engine's HTTP client. libgit2's own would need OpenSSL.

use std::cell::RefCell;
use std::io::{self, Read, Write};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use git2::transport::{Service, SmartSubtransport, SmartSubtransportStream, Transport};
use reqwest::Url;
use reqwest::blocking::{Client, Response};
use rocsmith_diagnostic::{Error, Result};
use rocsmith_engine::{Engine, Mirror};

thread_local! {
    /// libgit2 keeps one list of transports for the process, and makes one on the fetching thread.
    static CURRENT: RefCell<Option<Server>> = const { RefCell::new(None) };
}

/// Runs `fetch`, in which libgit2 reaches `server` through our client.
pub(super) fn with_client<T>(server: &Server, fetch: impl FnOnce() -> T) -> Result<T> {
    static REGISTERED: LazyLock<Result<(), git2::Error>> = LazyLock::new(|| {
        let make = |remote: &git2::Remote<'_>| {
            let server = CURRENT.with_borrow(Clone::clone);
            let server = server.ok_or_else(|| git2::Error::from_str("no HTTP client is set"))?;
            Transport::smart(remote, true, server)
        };
        for scheme in ["http", "https"] {
            // SAFETY: it must not run while a transport is made. Only `fetch` makes one, and every
            // thread waits for this first.
            unsafe { git2::transport::register(scheme, make) }?;
        }
        Ok(())
    });
    REGISTERED.as_ref().map_err(unready)?;
    CURRENT.set(Some(server.clone()));
    let result = fetch();
    CURRENT.set(None);
    Ok(result)
}

fn unready(why: impl std::fmt::Display) -> Error {
    Error::failed("cannot set up git").reason(why)
}

/// Of git's protocol. libgit2 speaks only the first.
#[derive(Clone, Copy)]
pub(super) enum Version {
    Zero = 0,
    Two = 2,
}

#[derive(Clone)]
pub(super) struct Server {
    client: Client,
    /// The repository's, which the first answer can redirect.
    url: Arc<Mutex<Url>>,
}

impl Server {
    pub(super) fn new(engine: &Engine, url: &Mirror) -> Result<Self> {
        let client = engine.http_client(url).map_err(unready)?;
        Ok(Self { client, url: Arc::new(Mutex::new(url.secret_url().clone())) })
    }

    /// With no `request`, it asks what the server has.
    pub(super) fn send(&self, version: Version, request: Option<Vec<u8>>) -> io::Result<Response> {
        let mut url = self.url.lock().unwrap_or_else(PoisonError::into_inner);
        let base = url.as_str().trim_end_matches('/');
        let (builder, kind) = match request {
            None => (
                self.client.get(format!("{base}/info/refs?service=git-upload-pack")),
                "advertisement",
            ),
            Some(body) => {
                let post = self.client.post(format!("{base}/git-upload-pack")).body(body);
                (post.header("Content-Type", "application/x-git-upload-pack-request"), "result")
            }
        };
        let builder = builder.header("Git-Protocol", format!("version={}", version as u8));
        let response = builder.send().and_then(Response::error_for_status).map_err(|error| {
            let first: &dyn std::error::Error = &error.without_url();
            let causes = std::iter::successors(Some(first), |error| error.source());
            io::Error::other(causes.last().unwrap_or(first).to_string())
        })?;
        let expected = format!("application/x-git-upload-pack-{kind}");
        if response.headers().get("Content-Type").is_none_or(|found| *found != expected) {
            return Err(io::Error::other("the server does not answer as a git repository"));
        }
        if let Some(path) = response.url().path().strip_suffix("/info/refs") {
            // A password is for the host that it was written for.
            if response.url().origin() != url.origin() {
                url.clone_from(response.url());
                url.set_query(None);
            }
            url.set_path(path);
        }
        Ok(response)
    }
}

impl SmartSubtransport for Server {
    fn action(
        &self,
        _: &str,
        service: Service,
    ) -> Result<Box<dyn SmartSubtransportStream>, git2::Error> {
        let request = (service == Service::UploadPack).then(Vec::new);
        Ok(Box::new(Exchange { server: self.clone(), request, response: None }))
    }

    fn close(&self) -> Result<(), git2::Error> {
        Ok(())
    }
}

/// One request, which is sent at the first read, and its answer.
struct Exchange {
    server: Server,
    /// None asks for the list of references.
    request: Option<Vec<u8>>,
    response: Option<Response>,
}

impl Read for Exchange {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.response {
            Some(response) => response.read(buffer),
            None => self
                .response
                .insert(self.server.send(Version::Zero, self.request.take())?)
                .read(buffer),
        }
    }
}

impl Write for Exchange {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.request.get_or_insert_default().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
