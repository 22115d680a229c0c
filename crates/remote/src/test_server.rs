//! A server on loopback, for tests that stand in for one of its services.

use std::time::Duration;

use tokio::runtime::Runtime;
use tonic::service::Routes;
use tonic::transport::server::{Server, TcpIncoming};
use tonic::{Request, Response};

use crate::connection::Connection;
use crate::protocol::api::capabilities_server::{Capabilities, CapabilitiesServer};
use crate::protocol::{Answer, api};
use crate::settings::Settings;

struct Stated(api::ServerCapabilities);

#[tonic::async_trait]
impl Capabilities for Stated {
    async fn get_capabilities(
        &self,
        _: Request<api::GetCapabilitiesRequest>,
    ) -> Answer<Response<api::ServerCapabilities>> {
        Ok(Response::new(self.0.clone()))
    }
}

/// The server runs until its runtime is dropped.
pub(crate) fn connect(stated: api::ServerCapabilities, services: Routes) -> (Connection, Runtime) {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let incoming =
        runtime.block_on(async { TcpIncoming::bind(([127, 0, 0, 1], 0).into()) }).unwrap();
    let url = format!("grpc://{}", incoming.local_addr().unwrap());
    let services = services.add_service(CapabilitiesServer::new(Stated(stated)));
    runtime.spawn(Server::builder().add_routes(services).serve_with_incoming(incoming));
    let mut settings = Settings::new(&url, &[]).unwrap();
    settings.retry_delay = Duration::from_millis(1);
    (Connection::open(settings).unwrap(), runtime)
}
