//! A proxy that lets a client read a server, as a farm does with a key that may not write.

use std::net::SocketAddr;

use bytes::Bytes;
use h2::server::SendResponse;
use h2::{RecvStream, SendStream};
use tokio::net::TcpStream;

use crate::relay::listen;

const PERMISSION_DENIED: u32 = 7;

/// Returns its port.
pub(super) fn read_only(server: SocketAddr) -> u16 {
    listen(move |client| async move {
        let mut calls = h2::server::handshake(client).await.unwrap();
        while let Some(Ok((request, respond))) = calls.accept().await {
            tokio::spawn(answer(server, request, respond));
        }
    })
}

async fn answer(
    server: SocketAddr,
    request: http::Request<RecvStream>,
    mut respond: SendResponse<Bytes>,
) -> Result<(), h2::Error> {
    if ["Update", "Write"].iter().any(|word| request.uri().path().contains(word)) {
        let refusal = http::Response::builder()
            .header("content-type", "application/grpc")
            .header("grpc-status", PERMISSION_DENIED);
        return respond.send_response(refusal.body(()).unwrap(), true).map(drop);
    }
    let (sender, connection) =
        h2::client::handshake(TcpStream::connect(server).await.unwrap()).await?;
    tokio::spawn(connection);
    let (head, body) = request.into_parts();
    let (response, onward) =
        sender.ready().await?.send_request(http::Request::from_parts(head, ()), false)?;
    copy(body, onward).await?;
    let (head, body) = response.await?.into_parts();
    let has_ended = body.is_end_stream();
    let back = respond.send_response(http::Response::from_parts(head, ()), has_ended)?;
    if has_ended { Ok(()) } else { copy(body, back).await }
}

async fn copy(mut from: RecvStream, mut to: SendStream<Bytes>) -> Result<(), h2::Error> {
    while let Some(bytes) = from.data().await.transpose()? {
        from.flow_control().release_capacity(bytes.len())?;
        to.send_data(bytes, false)?;
    }
    match from.trailers().await? {
        Some(trailers) => to.send_trailers(trailers),
        None => to.send_data(Bytes::new(), true),
    }
}
