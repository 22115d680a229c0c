//! A server as the engine's farm.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error as _;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rocsmith_diagnostic::{Cause, Error, Result};
use rocsmith_engine::{Digest, Engine, Farm, FarmResult, Outcome, Task};
use tonic::{Code, Status};

use crate::blobs::Blobs;
use crate::capabilities::RunsNoActions;
use crate::command::Root;
use crate::connection::Connection;
use crate::protocol::{Answer, local_error};
use crate::settings::Settings;

/// How often inputs are sent to a server that keeps saying that it lacks some.
const ROUNDS: usize = 3;

/// A server of the Remote Execution API. It is first called when an action is not in the cache.
#[derive(Debug)]
pub struct Remote {
    settings: Settings,
    connection: OnceLock<Answer<Connection>>,
    roots: Mutex<BTreeMap<Digest, Arc<Root>>>,
    /// The sysroots that the server has been seen to have.
    sent: Mutex<BTreeSet<Digest>>,
    /// Set once it has refused a result. Many servers say that they take results, whoever asks.
    is_read_only: AtomicBool,
}

impl Remote {
    /// Does no I/O.
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            connection: OnceLock::new(),
            roots: Mutex::default(),
            sent: Mutex::default(),
            is_read_only: AtomicBool::new(false),
        }
    }

    fn connection(&self, engine: &Engine) -> Answer<&Connection> {
        let open = || {
            Connection::open(self.settings.clone()).inspect(|connection| {
                if !connection.settings.executes && !connection.capabilities.takes_results {
                    self.only_read(engine);
                }
            })
        };
        self.connection.get_or_init(open).as_ref().map_err(Status::clone)
    }

    fn only_read(&self, engine: &Engine) {
        if !self.is_read_only.swap(true, Ordering::Relaxed) {
            engine
                .progress()
                .message(format!("note: {} takes no results, so it is only read", self.settings));
        }
    }

    fn root(&self, engine: &Engine, task: &Task<'_>) -> Answer<Arc<Root>> {
        let identity = task.sysroot.identity();
        let mut roots = self.roots.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(root) = roots.get(&identity) {
            return Ok(root.clone());
        }
        let _stage = engine.progress().stage("hash the sysroot", 0);
        let root = engine
            .sysroot_folder(task.sysroot)
            .and_then(|folder| Root::read(&folder))
            .map_err(local_error)?;
        Ok(roots.entry(identity).or_insert(root.into()).clone())
    }

    /// Sends what the server lacks of `inputs` and of the sysroot. One thread sends a sysroot while
    /// the others wait, and only once unless it is to be checked `again`.
    fn send(&self, engine: &Engine, task: &Task<'_>, inputs: &Blobs, again: bool) -> Answer<()> {
        let connection = self.connection(engine)?;
        let store = engine.store();
        let root = self.root(engine, task)?;
        let mut sent = self.sent.lock().unwrap_or_else(PoisonError::into_inner);
        if again || !sent.contains(&task.sysroot.identity()) {
            let missing = connection.missing(&root.blobs)?;
            if !missing.is_empty() {
                let bytes = missing.iter().map(Digest::size).sum();
                engine
                    .progress()
                    .message(format!("the farm lacks {} MB of the sysroot", bytes / 1_000_000));
                let stage = engine.progress().byte_stage("upload the sysroot", bytes);
                connection.upload(store, &root.blobs, missing, Some(&stage))?;
            }
            sent.insert(task.sysroot.identity());
        }
        drop(sent);
        connection.upload(store, inputs, connection.missing(inputs)?, None)
    }

    fn look_up_or_execute(&self, engine: &Engine, task: &Task<'_>) -> Answer<Option<FarmResult>> {
        let connection = self.connection(engine)?;
        let store = engine.store();
        let (action, inputs) = self.root(engine, task)?.action(task, connection);
        let known = connection.look_up(&action)?;
        // A failure may have been the worker's, and a result may have outlived its files.
        if let Some(result) = known.as_ref().filter(|result| result.exit_code == 0) {
            match connection.receive(store, task, result, true) {
                Err(status) if status.code() == Code::NotFound => {}
                result => return result.map(Some),
            }
        }
        if !self.settings.executes {
            return Ok(None);
        }
        let mut round = 0;
        loop {
            self.send(engine, task, &inputs, round > 0)?;
            let skip_cache_lookup = known.is_some() || round > 0;
            let result = connection
                .execute(&action, skip_cache_lookup)
                .and_then(|(result, cached)| connection.receive(store, task, &result, cached));
            round += 1;
            let lacks_blobs = |status: &Status| {
                matches!(status.code(), Code::FailedPrecondition | Code::NotFound)
            };
            if round == ROUNDS || !result.as_ref().is_err_and(lacks_blobs) {
                return result.map(Some);
            }
        }
    }

    fn explain(&self, status: &Status) -> Error {
        if let Some(error) = status.source().and_then(|source| source.downcast_ref::<Error>()) {
            return error.clone();
        }
        let cause = std::iter::successors(status.source(), |error| (*error).source()).last();
        let text = cause.map_or_else(|| status.message().to_owned(), ToString::to_string);
        let text = if text.is_empty() {
            status.code().description().to_owned()
        } else {
            text.chars().take(500).collect()
        };
        let error = Error::failed(format!("cannot use the farm {}", self.settings)).reason(&text);
        match status.code() {
            Code::Unauthenticated | Code::PermissionDenied => error.hint(Cause::FarmUnauthorized),
            Code::DataLoss => {
                error.hint("nothing of that was used; the farm's storage may be damaged")
            }
            _ if cause.is_some_and(|cause| cause.is::<RunsNoActions>()) => {
                error.hint(Cause::FarmRunsNoActions)
            }
            _ if is_bad_certificate(status) => {
                error.hint("SSL_CERT_FILE names an authority that the system lacks")
            }
            _ => error,
        }
    }
}

impl Farm for Remote {
    fn obtain(&self, engine: &Engine, task: &Task<'_>) -> Result<Option<FarmResult>> {
        self.look_up_or_execute(engine, task).map_err(|status| self.explain(&status))
    }

    fn share(&self, engine: &Engine, task: &Task<'_>, outcome: &Outcome) -> Result<()> {
        let offer = || {
            let connection = self.connection(engine)?;
            if self.is_read_only.load(Ordering::Relaxed) || !connection.capabilities.takes_results {
                return Ok(());
            }
            let (action, blobs) = self.root(engine, task)?.action(task, connection);
            connection.offer(engine.store(), task, action, blobs, outcome)
        };
        match offer() {
            // It has just been read with the same credentials.
            Err(status)
                if matches!(status.code(), Code::PermissionDenied | Code::Unauthenticated) =>
            {
                self.only_read(engine);
                Ok(())
            }
            result => result.map_err(|status| self.explain(&status)),
        }
    }
}

/// Whether TLS refused the server's certificate.
fn is_bad_certificate(status: &Status) -> bool {
    // An I/O error does not give the error that it wraps as its source.
    let causes = std::iter::successors(status.source(), |error| (*error).source());
    let mut wrapped = causes.filter_map(|error| error.downcast_ref::<io::Error>()?.get_ref());
    wrapped.any(|error| matches!(error.downcast_ref(), Some(rustls::Error::InvalidCertificate(_))))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::capabilities::Capabilities;
    use crate::protocol::api;

    #[test]
    fn the_hint_follows_the_kind_of_failure_and_not_its_words() {
        let remote = Remote::new(Settings::new("grpcs://farm.example", &[]).unwrap());
        let unknown_issuer = rustls::Error::from(rustls::CertificateError::UnknownIssuer);
        for (status, hint) in [
            (Status::from_error(io::Error::other(unknown_issuer).into()), Some("SSL_CERT_FILE")),
            (Status::internal("no worker has certificate.h"), None),
            (
                local_error(Error::failed("the disk is full").hint("free some space")),
                Some("free some space"),
            ),
        ] {
            let error = remote.explain(&status);
            assert_eq!(error.hints().len(), hint.iter().len(), "{error}");
            assert!(
                error.hints().iter().zip(hint).all(|(found, start)| found.starts_with(start)),
                "{error}"
            );
        }
    }

    #[test]
    fn a_refusal_that_the_user_can_mend_has_its_cause() {
        let remote = Remote::new(Settings::new("grpcs://farm.example", &[]).unwrap());
        let error = remote.explain(&Status::unauthenticated("who?"));
        assert!(error.is_caused_by(Cause::FarmUnauthorized));

        let mut only_a_cache = api::ServerCapabilities::default();
        only_a_cache.cache_capabilities.get_or_insert_default().digest_functions =
            vec![api::digest_function::Value::Sha256 as i32];
        let status = Capabilities::read(only_a_cache, true).err().unwrap();
        let error = remote.explain(&status);
        assert_eq!(error.reasons(), ["it runs no actions"]);
        assert!(error.is_caused_by(Cause::FarmRunsNoActions));
    }
}
