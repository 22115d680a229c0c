//! Which server, and how it is used.

use std::collections::BTreeMap;
use std::fmt;
use std::net::IpAddr;
use std::time::Duration;

use rocsmith_diagnostic::{Cause, Error, Result};
use rocsmith_engine::redact;
use tonic::metadata::{AsciiMetadataKey, AsciiMetadataValue};
use tonic::transport::{ClientTlsConfig, Endpoint, Identity, Uri};

/// A server, and how it is used.
#[derive(Debug, Clone)]
pub struct Settings {
    /// Whether it runs actions, and does not only keep their results.
    pub executes: bool,
    /// What its workers are chosen by.
    pub platform: BTreeMap<String, String>,
    /// How long it may say nothing before a call is made again.
    pub patience: Duration,
    /// The pause before a call's second attempt. It doubles with each further one.
    pub retry_delay: Duration,
    /// How long an action may run. With none, the server's own limit holds.
    pub action_timeout: Option<Duration>,
    pub(crate) uri: Uri,
    pub(crate) instance: String,
    pub(crate) headers: Headers,
    client_certificate: Option<ClientCertificate>,
}

/// Those that every call has.
pub(crate) type Headers = Vec<(AsciiMetadataKey, AsciiMetadataValue)>;

#[derive(Clone)]
struct ClientCertificate(Identity);

impl fmt::Debug for ClientCertificate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a certificate and its secret key")
    }
}

impl Settings {
    /// `url` is `grpc://HOST:PORT` or `grpcs://HOST:PORT`, with the name of an instance as its path.
    /// Each of `headers` is a name and a value, which is kept as a secret.
    pub fn new(url: &str, headers: &[(&str, &str)]) -> Result<Self> {
        let refused = |why: &str| {
            Error::bad_input(format!("cannot use {} as a farm", redact(url))).reason(why)
        };
        let malformed = || refused("it is not grpc://HOST:PORT or grpcs://HOST:PORT");
        let (scheme, rest) = match url.trim().split_once("://") {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("grpc") => ("http", rest),
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("grpcs") => ("https", rest),
            _ => return Err(malformed()),
        };
        if rest.contains('@') {
            return Err(refused("it has credentials").hint(Cause::CredentialsInFarmUrl));
        }
        let (address, instance) = rest.split_once('/').unwrap_or((rest, ""));
        let uri: Uri = format!("{scheme}://{address}").parse().map_err(|_| malformed())?;
        let host = uri
            .host()
            .filter(|host| !host.is_empty())
            .ok_or_else(malformed)?
            .trim_matches(['[', ']']);
        if uri.port_u16().is_none()
            && (scheme == "http" || !address.ends_with([']']) && address.contains(':'))
        {
            return Err(malformed());
        }
        let is_here =
            host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
        if !headers.is_empty() && scheme == "http" && !is_here {
            return Err(refused(
                "the headers, such as the authorization, would cross the network in the clear",
            )
            .hint("use grpcs://"));
        }
        let header = |(name, value): &(&str, &str)| {
            let bad_name =
                |_| refused("a header's name has other characters than letters, digits and `-`");
            let name = AsciiMetadataKey::from_bytes(name.trim().as_bytes()).map_err(bad_name)?;
            let bad_value = |_| refused(&format!("the header {name} is not one line of ASCII"));
            let mut value: AsciiMetadataValue = value.trim().parse().map_err(bad_value)?;
            value.set_sensitive(true);
            Ok((name, value))
        };
        Ok(Self {
            executes: true,
            platform: BTreeMap::new(),
            patience: Duration::from_secs(120),
            retry_delay: Duration::from_millis(500),
            action_timeout: None,
            headers: headers.iter().map(header).collect::<Result<_>>()?,
            client_certificate: None,
            instance: instance.trim_end_matches('/').to_owned(),
            uri,
        })
    }

    /// Has the client prove who it is. Both are PEM.
    pub fn set_client_certificate(&mut self, certificate: &[u8], key: &[u8]) -> Result<()> {
        let refused = |why| Error::bad_input("cannot use the client's certificate").reason(why);
        if !self.has_tls() {
            return Err(refused(format!("{self} has no TLS")).hint("use grpcs://"));
        }
        let identity = Identity::from_pem(certificate, key);
        let tried = Endpoint::from(self.uri.clone())
            .tls_config(ClientTlsConfig::new().identity(identity.clone()));
        if let Err(error) = tried {
            let why = std::error::Error::source(&error)
                .map_or_else(|| error.to_string(), ToString::to_string);
            return Err(refused(why)
                .hint("it takes a certificate and its own key, in PEM and with no passphrase"));
        }
        self.client_certificate = Some(ClientCertificate(identity));
        Ok(())
    }

    pub(crate) fn tls(&self) -> Option<ClientTlsConfig> {
        let config = self.has_tls().then(|| ClientTlsConfig::new().with_native_roots())?;
        Some(match &self.client_certificate {
            Some(ClientCertificate(identity)) => config.identity(identity.clone()),
            None => config,
        })
    }

    fn has_tls(&self) -> bool {
        self.uri.scheme_str() == Some("https")
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let address = self.uri.authority().map_or("", |authority| authority.as_str());
        write!(f, "grpc{}://{address}", if self.has_tls() { "s" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_read_and_no_secret_is_shown_or_sent_in_the_clear() {
        let settings =
            Settings::new("GRPCS://farm.example/a/b/", &[("Authorization", "Bearer secret\n")])
                .unwrap();
        assert_eq!(
            (settings.to_string(), &*settings.instance),
            ("grpcs://farm.example".into(), "a/b")
        );
        assert!(!format!("{settings:?}").contains("secret"));
        assert!(Settings::new("grpc://[::1]:1", &[("x-key", "secret")]).is_ok());
        for (url, says) in [
            ("farm.example:1", "is not grpc://"),
            ("grpc://farm.example", "is not grpc://"),
            ("grpcs://farm.example:port", "is not grpc://"),
            ("grpc://me:secret@farm.example:1", "has credentials"),
            ("grpc://farm.example:1", "in the clear"),
        ] {
            let error = Settings::new(url, &[("x-key", "secret")]).unwrap_err().to_string();
            assert!(error.contains(says) && !error.contains("secret"), "{error}");
        }
        for header in [("Bearer secret", ""), ("x-key", "secret\nmore")] {
            let error = Settings::new("grpcs://farm.example", &[header]).unwrap_err().to_string();
            assert!(error.contains("header") && !error.contains("secret"), "{error}");
        }
    }
}
