//! One connection to a server, and calls on it that block.

use std::time::Duration;

use tokio::runtime::Runtime;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::Channel;
use tonic::{Request, Response, Status};

use crate::capabilities::Capabilities;
use crate::protocol::api::capabilities_client::CapabilitiesClient;
use crate::protocol::{Answer, api};
use crate::retry::{ATTEMPTS, asked_delay, is_transient};
use crate::settings::{Headers, Settings};

/// The size of the largest message that may come back.
pub(crate) const MAX_MESSAGE_BYTES: usize = 256 << 20;

pub(crate) type Service = InterceptedService<Channel, AddHeaders>;

#[derive(Debug, Clone)]
pub(crate) struct AddHeaders(Headers);

impl Interceptor for AddHeaders {
    fn call(&mut self, mut request: Request<()>) -> Answer<Request<()>> {
        for (name, value) in &self.0 {
            request.metadata_mut().append(name, value.clone());
        }
        Ok(request)
    }
}

#[derive(Debug)]
pub(crate) struct Connection {
    pub settings: Settings,
    pub capabilities: Capabilities,
    service: Service,
    runtime: Runtime,
}

impl Connection {
    pub(crate) fn open(settings: Settings) -> Answer<Self> {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let mut endpoint =
            Channel::builder(settings.uri.clone()).connect_timeout(Duration::from_secs(10));
        if let Some(tls) = settings.tls() {
            endpoint =
                endpoint.tls_config(tls).map_err(|error| Status::from_error(error.into()))?;
        }
        let channel = runtime.block_on(async {
            endpoint.tcp_keepalive(Some(Duration::from_secs(30))).connect_lazy()
        });
        let service = InterceptedService::new(channel, AddHeaders(settings.headers.clone()));
        let mut connection =
            Self { settings, capabilities: Capabilities::default(), service, runtime };
        let request = api::GetCapabilitiesRequest { instance_name: connection.instance() };
        let stated = connection.call(async |service| {
            CapabilitiesClient::new(service).get_capabilities(request.clone()).await
        })?;
        connection.capabilities = Capabilities::read(stated, connection.settings.executes)?;
        Ok(connection)
    }

    pub(crate) fn instance(&self) -> String {
        self.settings.instance.clone()
    }

    pub(crate) fn service(&self) -> Service {
        self.service.clone()
    }

    /// Waits for `future`, for the settings' patience and `more`.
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

    /// Makes `attempt` until it succeeds, fails for good, or has been made [`ATTEMPTS`] times.
    pub(crate) fn retry<T>(&self, mut attempt: impl FnMut() -> Answer<T>) -> Answer<T> {
        for failures in 1..ATTEMPTS {
            match attempt() {
                Err(status) if is_transient(&status) => self.pause(failures, &status),
                result => return result,
            }
        }
        attempt()
    }

    /// Waits after the call that failed with `status`. The pause has a random part, so that clients
    /// do not all come back at once.
    pub(crate) fn pause(&self, failures: u32, status: &Status) {
        let usual = self.settings.retry_delay * (1 << (failures - 1));
        let asked = asked_delay(status).unwrap_or_default().min(self.settings.patience);
        std::thread::sleep(usual.mul_f32(0.75 + fastrand::f32() / 2.0).max(asked));
    }
}
