//! The HTTP client, and the proxies that it uses.

use std::fmt;
use std::time::Duration;

use reqwest::blocking::{Client, ClientBuilder};
use reqwest::{NoProxy, Proxy};

use super::mirror::Mirror;

/// The proxies to use in place of those that the environment names.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Proxies {
    /// The URL of the proxy for `http`.
    pub http: Option<String>,
    /// The URL of the proxy for `https`.
    pub https: Option<String>,
    /// The hosts that are reached directly, written as in `no_proxy`.
    pub exceptions: String,
}

/// A proxy's URL may have a password.
impl fmt::Debug for Proxies {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Proxies").field("exceptions", &self.exceptions).finish_non_exhaustive()
    }
}

/// A client for `server`. With no `proxies` it uses those of the environment.
pub(crate) fn build_client(
    server: &Mirror,
    proxies: Option<&Proxies>,
    stall_timeout: Duration,
) -> reqwest::Result<Client> {
    // This fails only if a provider is installed already, which serves as well.
    #[allow(deprecated, reason = "ring has no post-quantum keys, but builds without CMake")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = || {
        // The blocking client applies its timeout to each read, not to the whole transfer.
        let builder = Client::builder()
            .user_agent(concat!("rocsmith/", env!("CARGO_PKG_VERSION")))
            .timeout(stall_timeout);
        match proxies {
            Some(proxies) => with_proxies(builder, proxies),
            None if server.is_local() => Ok(builder.no_proxy()),
            None => Ok(builder),
        }
    };
    // A minimal host has no certificates at all. It can still use `http` and `file` mirrors.
    builder()?.build().or_else(|_| builder()?.tls_certs_only([]).build())
}

/// Giving the client any proxy makes it ignore all that the environment names.
fn with_proxies(builder: ClientBuilder, proxies: &Proxies) -> reqwest::Result<ClientBuilder> {
    let exceptions = NoProxy::from_string(&proxies.exceptions);
    let mut builder = builder.no_proxy();
    if let Some(url) = &proxies.http {
        builder = builder.proxy(Proxy::http(url)?.no_proxy(exceptions.clone()));
    }
    if let Some(url) = &proxies.https {
        builder = builder.proxy(Proxy::https(url)?.no_proxy(exceptions));
    }
    Ok(builder)
}
