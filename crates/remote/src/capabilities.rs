//! What a server says that it can do.

use tonic::Status;

use crate::protocol::api::compressor::Value::Zstd;
use crate::protocol::api::digest_function::Value::Sha256;
use crate::protocol::{Answer, api};

/// gRPC's usual limit on a message is 4 MiB, whatever a server says of batches.
const MAX_BATCH_BYTES: u64 = 3 << 20;

#[derive(Debug, Default)]
pub(crate) struct Capabilities {
    /// The most that the blobs of one batch may add up to.
    pub batch_bytes: u64,
    /// Whether this client may add to the action cache.
    pub takes_results: bool,
    /// Before version 2.1 a command names its output files and folders apart.
    pub is_version_2_0: bool,
    /// Whether a blob may be compressed with zstd in a batch.
    pub takes_zstd_batches: bool,
    /// The same in a stream.
    pub takes_zstd_streams: bool,
}

/// The server is only a cache, and was asked to run actions.
#[derive(Debug, thiserror::Error)]
#[error("it runs no actions")]
pub(crate) struct RunsNoActions;

impl Capabilities {
    /// Refuses a server that lacks what this client needs. One that `executes` must run actions.
    pub(crate) fn read(stated: api::ServerCapabilities, executes: bool) -> Answer<Self> {
        let low = stated.low_api_version.map(|version| (version.major, version.minor));
        let high = stated.high_api_version.map(|version| (version.major, version.minor));
        let cache = stated.cache_capabilities.unwrap_or_default();
        let execution = stated.execution_capabilities.unwrap_or_default();
        let sha256 = Sha256 as i32;
        let runs_sha256 =
            execution.digest_function == sha256 || execution.digest_functions.contains(&sha256);

        let refuse = |why| Err(Status::unimplemented(why));
        if low.is_some_and(|(major, _)| major > 2) || high.is_some_and(|(major, _)| major < 2) {
            return refuse("it does not speak version 2 of the API");
        }
        if !cache.digest_functions.contains(&sha256) {
            return refuse("its cache does not take SHA-256");
        }
        if executes && !execution.exec_enabled {
            let mut status = Status::unimplemented(RunsNoActions.to_string());
            status.set_source(std::sync::Arc::new(RunsNoActions));
            return Err(status);
        }
        if executes && !runs_sha256 {
            return refuse("its workers do not take SHA-256");
        }
        let limit = u64::try_from(cache.max_batch_total_size_bytes).ok().filter(|bytes| *bytes > 0);
        let updates = cache.action_cache_update_capabilities;
        Ok(Self {
            batch_bytes: limit.map_or(MAX_BATCH_BYTES, |bytes| bytes.min(MAX_BATCH_BYTES)),
            takes_results: updates.is_some_and(|updates| updates.update_enabled),
            is_version_2_0: high == Some((2, 0)),
            takes_zstd_batches: cache.supported_batch_update_compressors.contains(&(Zstd as i32)),
            takes_zstd_streams: cache.supported_compressors.contains(&(Zstd as i32)),
        })
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use bazel_remote_apis::build::bazel::semver::SemVer;

    use super::*;

    /// What a server says that has only this version, and all that the client needs.
    pub(crate) fn stated(major: i32, minor: i32) -> api::ServerCapabilities {
        let version = Some(SemVer { major, minor, ..Default::default() });
        api::ServerCapabilities {
            low_api_version: version.clone(),
            high_api_version: version,
            cache_capabilities: Some(api::CacheCapabilities {
                digest_functions: vec![Sha256 as i32],
                ..Default::default()
            }),
            execution_capabilities: Some(api::ExecutionCapabilities {
                digest_function: Sha256 as i32,
                exec_enabled: true,
                ..Default::default()
            }),
            ..Default::default()
        }
    }

    #[test]
    fn any_version_2_is_taken_and_the_first_is_told_apart() {
        let read = |major, minor| Capabilities::read(stated(major, minor), true);
        assert!(read(2, 0).unwrap().is_version_2_0);
        assert!(!read(2, 1).unwrap().is_version_2_0);
        for major in [1, 3] {
            assert!(read(major, 0).unwrap_err().message().contains("version 2"));
        }
    }

    #[test]
    fn a_cache_need_not_run_actions_and_its_limit_is_kept_to() {
        for (limit, kept) in [(0, MAX_BATCH_BYTES), (1000, 1000), (1 << 30, MAX_BATCH_BYTES)] {
            let mut cache =
                api::ServerCapabilities { execution_capabilities: None, ..stated(2, 3) };
            cache.cache_capabilities.as_mut().unwrap().max_batch_total_size_bytes = limit;
            assert_eq!(Capabilities::read(cache.clone(), false).unwrap().batch_bytes, kept);
            assert!(Capabilities::read(cache, true).unwrap_err().message().contains("no actions"));
        }
    }
}
