//! Stands between the program and a server on the loopback interface: it adds TLS, or cuts in.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

/// Runs `serve` for each connection to a new port, on a thread that lasts as long as the tests do.
pub(crate) fn listen<F: Future<Output: Send> + Send + 'static>(
    serve: impl Fn(TcpStream) -> F + Send + 'static,
) -> u16 {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    listener.set_nonblocking(true).unwrap();
    std::thread::spawn(move || {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(
            async {
                let listener = TcpListener::from_std(listener).unwrap();
                while let Ok((stream, _)) = listener.accept().await {
                    stream.set_nodelay(true).unwrap();
                    tokio::spawn(serve(stream));
                }
            },
        );
    });
    port
}

/// What has passed through a relay.
#[derive(Default)]
pub(crate) struct Traffic {
    /// Bytes from the program.
    pub sent: AtomicU64,
    /// How many connections have been cut.
    pub cuts: AtomicU64,
}

/// A port that leads to `to`. A connection is cut each time that `cut` says so of the bytes that
/// the server is about to send.
pub(crate) fn relay(
    to: SocketAddr,
    cut: impl Fn(&[u8]) -> bool + Send + Sync + 'static,
) -> (u16, Arc<Traffic>) {
    let traffic = Arc::<Traffic>::default();
    let cut = Arc::new(cut);
    let counted = traffic.clone();
    let port = listen(move |client| {
        let traffic = counted.clone();
        let cut = cut.clone();
        async move { join(client, to, &traffic, &*cut).await }
    });
    (port, traffic)
}

/// The same with TLS for `localhost`, and the certificate that a client must trust. If `client` is
/// given, a client must show that certificate.
pub(crate) fn with_tls(
    to: SocketAddr,
    protocol: &str,
    client: Option<CertificateDer<'static>>,
) -> (u16, String) {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    #[allow(deprecated, reason = "ring has no post-quantum keys, but builds without CMake")]
    let config = rustls::ServerConfig::builder();
    let config = match client {
        None => config.with_no_client_auth(),
        Some(certificate) => {
            let mut trusted = rustls::RootCertStore::empty();
            trusted.add(certificate).unwrap();
            let provider = config.crypto_provider().clone();
            let verifier = WebPkiClientVerifier::builder_with_provider(trusted.into(), provider);
            config.with_client_cert_verifier(verifier.build().unwrap())
        }
    };
    let mut config = config.with_single_cert(vec![made.cert.der().clone()], key).unwrap();
    config.alpn_protocols = vec![protocol.into()];
    let acceptor = TlsAcceptor::from(Arc::new(config));
    let port = listen(move |client| {
        let accepting = acceptor.accept(client);
        async move { join(accepting.await?, to, &Traffic::default(), &|_| false).await }
    });
    (port, made.cert.pem())
}

async fn join(
    mut client: impl AsyncRead + AsyncWrite + Unpin,
    to: SocketAddr,
    traffic: &Traffic,
    cut: &(impl Fn(&[u8]) -> bool + Sync),
) -> std::io::Result<()> {
    let mut server = TcpStream::connect(to).await?;
    let mut up = vec![0; 1 << 16];
    let mut down = vec![0; 1 << 16];
    server.set_nodelay(true)?;
    loop {
        tokio::select! {
            count = client.read(&mut up) => match count? {
                0 => return Ok(()),
                count => {
                    traffic.sent.fetch_add(count as u64, Ordering::Relaxed);
                    server.write_all(&up[..count]).await?;
                }
            },
            count = server.read(&mut down) => match &down[..count?] {
                [] => return client.shutdown().await,
                bytes if cut(bytes) => {
                    traffic.cuts.fetch_add(1, Ordering::Relaxed);
                    return Ok(());
                }
                bytes => client.write_all(bytes).await.and(client.flush().await)?,
            },
        }
    }
}
