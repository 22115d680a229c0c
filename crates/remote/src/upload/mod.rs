//! Sends blobs to the server, several calls at a time: small ones in batches, and large ones as streams.

use std::collections::BTreeSet;
use std::io::Read;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use bazel_remote_apis::google::bytestream::WriteRequest;
use bazel_remote_apis::google::bytestream::byte_stream_client::ByteStreamClient;
use rocsmith_engine::{Digest, Stage, Store};
use tonic::Status;
use tonic::codegen::tokio_stream;

use crate::blobs::Blobs;
use crate::connection::Connection;
use crate::protocol::api::compressor::Value::{Identity, Zstd};
use crate::protocol::api::content_addressable_storage_client::ContentAddressableStorageClient;
use crate::protocol::{Answer, api, to_api};
use crate::retry::check_status;

/// Enough to hide the round trips to a distant server.
const CALLS_AT_ONCE: usize = 8;
const CHUNK_BYTES: u64 = 1 << 20;
/// An upload that is slower than this many bytes a second has stalled.
const SLOWEST: u64 = 100_000 / CALLS_AT_ONCE as u64;
const ZSTD_LEVEL: i32 = 1;

enum Call {
    Batch(Vec<Digest>),
    Stream(Digest),
}

impl Connection {
    /// Sends those of `blobs` that are `missing`.
    pub(crate) fn upload(
        &self,
        store: &Store,
        blobs: &Blobs,
        missing: BTreeSet<Digest>,
        stage: Option<&Stage>,
    ) -> Answer<()> {
        let (batches, large) = self.divide(missing);
        let mut calls = Vec::from_iter(batches.into_iter().map(Call::Batch));
        calls.extend(large.into_iter().map(Call::Stream));
        let threads = calls.len().min(CALLS_AT_ONCE);
        let calls = Mutex::new(calls);
        let waiting = || calls.lock().unwrap_or_else(PoisonError::into_inner);
        let next = || waiting().pop();
        let make_calls = || {
            while let Some(call) = next() {
                let bytes = self.make(store, blobs, &call).inspect_err(|_| waiting().clear())?;
                stage.inspect(|stage| stage.tick(bytes));
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let threads = Vec::from_iter((0..threads).map(|_| scope.spawn(make_calls)));
            threads.into_iter().try_for_each(|thread| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })
    }

    /// Returns the size of its blobs.
    fn make(&self, store: &Store, blobs: &Blobs, call: &Call) -> Answer<u64> {
        match call {
            Call::Batch(digests) => {
                self.write_batch(store, blobs, digests)?;
                Ok(digests.iter().map(Digest::size).sum())
            }
            Call::Stream(digest) => {
                self.retry(|| self.write_stream(digest, blobs.open(store, digest)?))?;
                Ok(digest.size())
            }
        }
    }

    fn write_batch(&self, store: &Store, blobs: &Blobs, digests: &[Digest]) -> Answer<()> {
        let mut request =
            api::BatchUpdateBlobsRequest { instance_name: self.instance(), ..Default::default() };
        for digest in digests {
            let mut data = Vec::new();
            blobs.open(store, digest)?.read_to_end(&mut data)?;
            let mut compressor = Identity;
            if self.capabilities.takes_zstd_batches {
                let compressed = zstd::bulk::compress(&data, ZSTD_LEVEL)?;
                // A blob that grew could take the batch past the server's limit.
                if compressed.len() < data.len() {
                    (data, compressor) = (compressed, Zstd);
                }
            }
            request.requests.push(api::batch_update_blobs_request::Request {
                digest: Some(to_api(digest)),
                data,
                compressor: compressor as i32,
            });
        }
        self.retry(|| {
            let mut client = ContentAddressableStorageClient::new(self.service());
            let time = Duration::from_secs(self.capabilities.batch_bytes / SLOWEST);
            let answer = self.wait(time, client.batch_update_blobs(request.clone()))?;
            answer
                .get_ref()
                .responses
                .iter()
                .try_for_each(|blob| check_status(blob.status.as_ref()))
        })
    }

    /// Each attempt is an upload of its own, from the start.
    fn write_stream(&self, digest: &Digest, mut from: Box<dyn Read + Send>) -> Answer<()> {
        let is_compressed = self.capabilities.takes_zstd_streams;
        let mut kind = "blobs";
        if is_compressed {
            kind = "compressed-blobs/zstd";
            from = Box::new(zstd::stream::read::Encoder::new(from, ZSTD_LEVEL)?);
        }
        let id = uuid::Builder::from_random_bytes(fastrand::u128(..).to_le_bytes()).into_uuid();
        let chunks = requests(self.resource(&format!("uploads/{id}/{kind}/{digest}")), from);
        let mut client = ByteStreamClient::new(self.service());
        let time = Duration::from_secs(digest.size() / SLOWEST);
        let answer = self.wait(time, client.write(tokio_stream::iter(chunks)))?;
        // A server that has the blob already may say so at once, with its size. For a compressed one
        // it says -1 or a count of compressed bytes, and must itself refuse a blob that is not whole.
        match answer.get_ref().committed_size {
            committed if is_compressed || committed == digest.size().cast_signed() => Ok(()),
            committed => Err(Status::aborted(format!("it kept {committed} bytes of {digest}"))),
        }
    }
}

/// The messages of one stream. If `from` fails they end unfinished, which the server refuses.
fn requests(name: String, mut from: impl Read) -> impl Iterator<Item = WriteRequest> {
    let mut next = Some(WriteRequest { resource_name: name, ..Default::default() });
    std::iter::from_fn(move || {
        let mut request = next.take()?;
        let length = from.by_ref().take(CHUNK_BYTES).read_to_end(&mut request.data).ok()? as u64;
        request.finish_write = length < CHUNK_BYTES;
        if !request.finish_write {
            let write_offset = request.write_offset + length.cast_signed();
            next = Some(WriteRequest { write_offset, ..Default::default() });
        }
        Some(request)
    })
}

#[cfg(test)]
mod tests;
