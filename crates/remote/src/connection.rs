//! One connection to a server: what it can do, and calls that are made again when they fail.

use std::time::Duration;

use tokio::runtime::Runtime;
use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Channel, ClientTlsConfig};
use tonic::{Code, Request, Response, Status};

use crate::api::capabilities_client::CapabilitiesClient;
use crate::api::digest_function::Value::Sha256;
use crate::{Answer, Settings, api};

pub(crate) const ATTEMPTS: u32 = 5;
/// gRPC's usual limit on a message is 4 MiB, whatever a server says of batches.
const MAX_BATCH_BYTES: u64 = 3 << 20;
/// Of a message that comes back.
pub(crate) const MAX_MESSAGE_BYTES: usize = 256 << 20;

pub(crate) type Service = InterceptedService<Channel, Authorize>;

#[derive(Debug, Clone)]
pub(crate) struct Authorize(Option<AsciiMetadataValue>);

impl Interceptor for Authorize {
    fn call(&mut self, mut request: Request<()>) -> Answer<Request<()>> {
        if let Some(value) = &self.0 {
            request.metadata_mut().insert("authorization", value.clone());
        }
        Ok(request)
    }
}

#[derive(Debug)]
pub(crate) struct Connection {
    pub settings: Settings,
    /// The most that the blobs of one batch may add up to.
    pub batch_bytes: u64,
    /// Whether this client may add to the action cache.
    pub takes_results: bool,
    /// Before version 2.1 a command names its output files and folders apart.
    pub is_old: bool,
    service: Service,
    runtime: Runtime,
}

/// Whether the same call may succeed later.
pub(crate) fn may_pass(status: &Status) -> bool {
    use Code::{Aborted, DeadlineExceeded, Internal, ResourceExhausted, Unavailable, Unknown};
    // A connection that is cut shows as a cancelled call.
    let is_cut = status.code() == Code::Cancelled
        && !std::error::Error::source(status)
            .is_some_and(|it| it.is::<rocsmith_diagnostic::Error>());
    is_cut
        || matches!(
            status.code(),
            Aborted | DeadlineExceeded | Internal | ResourceExhausted | Unavailable | Unknown
        )
}

impl Connection {
    pub(crate) fn open(settings: Settings) -> Answer<Self> {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let mut endpoint =
            Channel::builder(settings.uri.clone()).connect_timeout(Duration::from_secs(10));
        if settings.has_tls() {
            let tls = endpoint.tls_config(ClientTlsConfig::new().with_native_roots());
            endpoint = tls.map_err(|error| Status::from_error(error.into()))?;
        }
        let channel = runtime.block_on(async {
            endpoint.tcp_keepalive(Some(Duration::from_secs(30))).connect_lazy()
        });
        let service = InterceptedService::new(channel, Authorize(settings.authorization.clone()));
        Self {
            settings,
            batch_bytes: MAX_BATCH_BYTES,
            takes_results: false,
            is_old: false,
            service,
            runtime,
        }
        .with_capabilities()
    }

    fn with_capabilities(mut self) -> Answer<Self> {
        let request = api::GetCapabilitiesRequest { instance_name: self.instance() };
        let all = self.call(async |service| {
            CapabilitiesClient::new(service).get_capabilities(request.clone()).await
        })?;
        let [low, high] = [&all.low_api_version, &all.high_api_version]
            .map(|it| it.as_ref().map(|it| (it.major, it.minor)));
        let (cache, execution) = (
            all.cache_capabilities.unwrap_or_default(),
            all.execution_capabilities.unwrap_or_default(),
        );
        let runs_sha256 = execution.digest_function == Sha256 as i32
            || execution.digest_functions.contains(&(Sha256 as i32));
        let lack = match () {
            () if low.is_some_and(|it| it.0 > 2) || high.is_some_and(|it| it.0 < 2) => {
                "it does not speak version 2 of the API"
            }
            () if !cache.digest_functions.contains(&(Sha256 as i32)) => {
                "its cache does not take SHA-256"
            }
            () if self.settings.executes && !execution.exec_enabled => {
                "it runs no actions; `--remote-cache` only shares results"
            }
            () if self.settings.executes && !runs_sha256 => "its workers do not take SHA-256",
            () => {
                let stated =
                    u64::try_from(cache.max_batch_total_size_bytes).ok().filter(|it| *it > 0);
                self.batch_bytes = self.batch_bytes.min(stated.unwrap_or(u64::MAX));
                self.takes_results =
                    cache.action_cache_update_capabilities.is_some_and(|it| it.update_enabled);
                self.is_old = high == Some((2, 0));
                return Ok(self);
            }
        };
        Err(Status::unimplemented(lack))
    }

    pub(crate) fn instance(&self) -> String {
        self.settings.instance.clone()
    }

    pub(crate) fn service(&self) -> Service {
        self.service.clone()
    }

    /// Waits for `future`, for `more` than the usual time.
    pub(crate) fn wait<T>(
        &self,
        more: Duration,
        future: impl Future<Output = Answer<T>>,
    ) -> Answer<T> {
        let limit = self.settings.patience + more;
        let result = self.runtime.block_on(async { tokio::time::timeout(limit, future).await });
        result.unwrap_or_else(|_| {
            Err(Status::deadline_exceeded(format!("it said nothing for {} s", limit.as_secs())))
        })
    }

    /// A call with one answer.
    pub(crate) fn call<T>(&self, call: impl AsyncFn(Service) -> Answer<Response<T>>) -> Answer<T> {
        self.retry(|| self.wait(Duration::ZERO, call(self.service())).map(Response::into_inner))
    }

    pub(crate) fn retry<T>(&self, mut attempt: impl FnMut() -> Answer<T>) -> Answer<T> {
        for failures in 1..ATTEMPTS {
            match attempt() {
                Err(status) if may_pass(&status) => self.pause(failures),
                result => return result,
            }
        }
        attempt()
    }

    /// With a random part, so that clients do not all come back at once.
    pub(crate) fn pause(&self, failures: u32) {
        std::thread::sleep(
            (self.settings.retry_delay * (1 << (failures - 1)))
                .mul_f32(0.75 + fastrand::f32() / 2.0),
        );
    }
}

/// The status that is in a message, which is `Ok` if there is none.
pub(crate) fn checked(status: Option<&bazel_remote_apis::google::rpc::Status>) -> Answer<()> {
    status
        .filter(|it| it.code != 0)
        .map_or(Ok(()), |it| Err(Status::new(it.code.into(), &it.message)))
}
