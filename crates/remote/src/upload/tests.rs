//! Against a stand-in for a server that takes compressed streams, and holds each to the API's rules.

use std::collections::BTreeMap;
use std::sync::Arc;

use bazel_remote_apis::google::bytestream::byte_stream_server::{ByteStream, ByteStreamServer};
use bazel_remote_apis::google::bytestream::{
    QueryWriteStatusRequest, QueryWriteStatusResponse, ReadRequest, ReadResponse, WriteResponse,
};
use tokio::sync::Barrier;
use tonic::service::Routes;
use tonic::{Request, Response, Streaming};

use super::*;
use crate::blobs::Source;
use crate::capabilities::tests::stated;
use crate::test_server::connect;

struct Cache {
    /// No stream is answered until all have come, so they must be sent at once.
    all_have_come: Barrier,
    /// The bytes on the wire, by the end of their name.
    received: Mutex<BTreeMap<String, Vec<u8>>>,
}

#[tonic::async_trait]
impl ByteStream for Cache {
    type ReadStream = tokio_stream::Empty<Answer<ReadResponse>>;

    async fn write(
        &self,
        request: Request<Streaming<WriteRequest>>,
    ) -> Answer<Response<WriteResponse>> {
        let mut stream = request.into_inner();
        let (mut name, mut bytes, mut is_finished) = (String::new(), Vec::new(), false);
        while let Some(message) = stream.message().await? {
            assert!(!is_finished && message.write_offset == bytes.len() as i64);
            name += &message.resource_name;
            bytes.extend(message.data);
            is_finished = message.finish_write;
        }
        assert!(is_finished);
        let committed_size = bytes.len() as i64;
        self.received.lock().unwrap().insert(name.splitn(3, '/').last().unwrap().into(), bytes);
        self.all_have_come.wait().await;
        Ok(Response::new(WriteResponse { committed_size }))
    }

    async fn read(&self, _: Request<ReadRequest>) -> Answer<Response<Self::ReadStream>> {
        Err(Status::unimplemented(""))
    }

    async fn query_write_status(
        &self,
        _: Request<QueryWriteStatusRequest>,
    ) -> Answer<Response<QueryWriteStatusResponse>> {
        Err(Status::unimplemented(""))
    }
}

#[test]
fn streams_go_at_once_and_are_compressed_if_the_server_offers_that() {
    let mut noise = vec![0; 5 << 19];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    // The first fills its last message exactly.
    let contents = [vec![7; 2 * CHUNK_BYTES as usize], vec![8; 5000], noise];
    let blobs = contents.iter().map(|bytes| (Digest::of(bytes), Source::Bytes(bytes.clone())));
    let blobs = Blobs(blobs.collect());
    let folder = tempfile::tempdir().unwrap();
    let engine =
        rocsmith_engine::Engine::open(rocsmith_engine::Config::new(folder.path())).unwrap();

    for compressors in [vec![], vec![Zstd as i32]] {
        let mut capabilities = stated(2, 3);
        let offers = capabilities.cache_capabilities.as_mut().unwrap();
        offers.max_batch_total_size_bytes = 1000;
        offers.supported_compressors = compressors.clone();
        let all_have_come = Barrier::new(contents.len());
        let cache = Arc::new(Cache { all_have_come, received: Mutex::default() });
        let (connection, _server) =
            connect(capabilities, Routes::new(ByteStreamServer::from_arc(cache.clone())));
        connection.upload(engine.store(), &blobs, blobs.0.keys().copied().collect(), None).unwrap();

        let received = cache.received.lock().unwrap();
        for bytes in &contents {
            let digest = Digest::of(bytes);
            if compressors.is_empty() {
                assert!(received[&format!("blobs/{digest}")] == *bytes);
            } else {
                let compressed = &received[&format!("compressed-blobs/zstd/{digest}")];
                assert!(zstd::decode_all(&compressed[..]).unwrap() == *bytes);
            }
        }
    }
}
