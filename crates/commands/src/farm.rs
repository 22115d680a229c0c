//! The flags that name a build farm.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::Config;
use rocsmith_remote::{Remote, Settings};

#[derive(Args, Debug, Clone, Default)]
pub(crate) struct FarmFlags {
    /// Run actions on this server of the Remote Execution API: grpc://HOST:PORT or grpcs://HOST:PORT
    #[arg(long, global = true, value_name = "URL")]
    remote: Option<String>,
    /// Only share results through such a server
    #[arg(long, global = true, value_name = "URL")]
    remote_cache: Option<String>,
    /// A platform property, which the server picks workers by; repeatable
    #[arg(long, global = true, value_name = "NAME=VALUE")]
    remote_property: Vec<String>,
    /// How long an action may run on the server [default: the server's own limit]
    #[arg(long, global = true, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    remote_timeout: Option<u32>,
    /// The client's certificate, in PEM, for a server that asks for one
    #[arg(long, global = true, value_name = "FILE")]
    remote_certificate: Option<PathBuf>,
    /// That certificate's key [default: in the certificate's file]
    #[arg(long, global = true, value_name = "FILE")]
    remote_key: Option<PathBuf>,
    /// Go on here if the server fails
    #[arg(long, global = true)]
    remote_fallback: bool,
}

impl FarmFlags {
    /// Gives `config` the farm, if one is named. `headers` has a line `NAME=VALUE` for each.
    pub(crate) fn apply(
        &self,
        config: &mut Config,
        authorization: &str,
        headers: &str,
    ) -> Result<()> {
        let Self { remote, remote_cache, remote_property, remote_fallback, .. } = self;
        let needs_farm = !remote_property.is_empty()
            || *remote_fallback
            || self.remote_timeout.is_some()
            || self.remote_certificate.is_some()
            || self.remote_key.is_some();
        let url = match (remote, remote_cache) {
            (None, None) if !needs_farm => return Ok(()),
            (Some(url), None) | (None, Some(url)) => url,
            _ => {
                return Err(Error::bad_input(
                    "name one farm, with `--remote` or with `--remote-cache`",
                ));
            }
        };
        if config.isolation.is_some() {
            return Err(Error::bad_input("a farm's results cannot be held to a `--sandbox`")
                .hint("drop one of the two"));
        }
        let mut settings = Settings::new(url, &parse_headers(authorization, headers)?)?;
        settings.action_timeout =
            self.remote_timeout.map(|seconds| Duration::from_secs(seconds.into()));
        if let Some(key) = self.remote_key.as_ref().or(self.remote_certificate.as_ref()) {
            let alone = || Error::bad_input("`--remote-key` needs `--remote-certificate`");
            let certificate = self.remote_certificate.as_ref().ok_or_else(alone)?;
            let [certificate, key] = [certificate, key].map(|path| fs::read(path).at("read", path));
            settings.set_client_certificate(&certificate?, &key?)?;
        }
        settings.executes = remote.is_some();
        for property in remote_property {
            let malformed =
                || Error::bad_input(format!("`--remote-property {property}` is not NAME=VALUE"));
            let (name, value) = property.split_once('=').ok_or_else(malformed)?;
            settings.platform.insert(name.into(), value.into());
        }
        config.farm = Some(Arc::new(Remote::new(settings)));
        config.farm_is_optional = *remote_fallback;
        Ok(())
    }
}

fn parse_headers<'a>(authorization: &'a str, lines: &'a str) -> Result<Vec<(&'a str, &'a str)>> {
    let mut headers =
        Vec::from_iter((!authorization.is_empty()).then_some(("authorization", authorization)));
    for (line, number) in lines.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        // The line is not quoted, since it may be a secret.
        let malformed = || {
            Error::bad_input(format!("line {number} of ROCSMITH_REMOTE_HEADERS is not NAME=VALUE"))
        };
        headers.push(line.split_once(['=', ':']).ok_or_else(malformed)?);
    }
    Ok(headers)
}
