//! Asks the server about blobs, and downloads them: small ones in batches, and large ones as streams.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::PathBuf;
use std::time::Duration;

use bazel_remote_apis::google::bytestream::ReadRequest;
use bazel_remote_apis::google::bytestream::byte_stream_client::ByteStreamClient;
use prost::Message;
use rocsmith_diagnostic::Error;
use rocsmith_engine::{Digest, Store};

use crate::connection::{Connection, MAX_MESSAGE_BYTES};
use crate::protocol::api::content_addressable_storage_client::ContentAddressableStorageClient as Client;
use crate::protocol::{Answer, api, bad_answer, from_api, local_error, to_api};
use crate::retry::check_status;

/// What a blob's digest and framing add to a message, at most.
const OVERHEAD_BYTES: u64 = 128;

/// Where a blob's bytes are.
#[derive(Debug, Clone)]
pub(crate) enum Source {
    Bytes(Vec<u8>),
    File(PathBuf),
    Store,
}

/// Blobs that the server may need.
#[derive(Debug, Clone, Default)]
pub(crate) struct Blobs(pub BTreeMap<Digest, Source>);

impl Blobs {
    pub(crate) fn add(&mut self, message: &impl Message) -> Digest {
        let bytes = message.encode_to_vec();
        let digest = Digest::of(&bytes);
        self.0.insert(digest, Source::Bytes(bytes));
        digest
    }

    pub(crate) fn open(&self, store: &Store, digest: &Digest) -> Answer<Box<dyn Read + Send>> {
        Ok(match &self.0[digest] {
            Source::Bytes(bytes) => Box::new(Cursor::new(bytes.clone())),
            Source::File(path) => Box::new(
                File::open(path).map_err(|error| local_error(Error::io("read", path, &error)))?,
            ),
            Source::Store => Box::new(Cursor::new(store.read(digest).map_err(local_error)?)),
        })
    }
}

impl Connection {
    /// Divides `digests` into batches, and the blobs that are too large for one.
    pub(crate) fn divide(
        &self,
        digests: impl IntoIterator<Item = Digest>,
    ) -> (Vec<Vec<Digest>>, Vec<Digest>) {
        let limit = self.capabilities.batch_bytes;
        let mut batches = Vec::<Vec<_>>::new();
        let mut large = Vec::new();
        let mut room = 0;
        for digest in digests {
            let size = digest.size() + OVERHEAD_BYTES;
            match batches.last_mut() {
                _ if size > limit => large.push(digest),
                Some(batch) if size <= room => {
                    batch.push(digest);
                    room -= size;
                }
                _ => {
                    batches.push(vec![digest]);
                    room = limit - size;
                }
            }
        }
        (batches, large)
    }

    /// Those of `blobs` that the server lacks.
    pub(crate) fn missing(&self, blobs: &Blobs) -> Answer<BTreeSet<Digest>> {
        let all = Vec::from_iter(blobs.0.keys().filter(|digest| !digest.is_empty()).map(to_api));
        let mut missing = BTreeSet::new();
        for part in all.chunks((self.capabilities.batch_bytes / OVERHEAD_BYTES).max(1) as usize) {
            let request = api::FindMissingBlobsRequest {
                instance_name: self.instance(),
                blob_digests: part.to_vec(),
                ..Default::default()
            };
            let answer = self.call(async |service| {
                Client::new(service).find_missing_blobs(request.clone()).await
            })?;
            for digest in &answer.missing_blob_digests {
                let digest = from_api(Some(digest))?;
                if blobs.0.contains_key(&digest) {
                    missing.insert(digest);
                }
            }
        }
        Ok(missing)
    }

    pub(crate) fn resource(&self, rest: &str) -> String {
        format!("{}/{rest}", self.settings.instance).trim_start_matches('/').to_owned()
    }

    /// Brings `digests` into the store, and checks each.
    pub(crate) fn download(
        &self,
        store: &Store,
        digests: impl IntoIterator<Item = Digest>,
    ) -> Answer<()> {
        let lacking = BTreeSet::from_iter(
            digests.into_iter().filter(|digest| !digest.is_empty() && !store.contains(digest)),
        );
        let (batches, large) = self.divide(lacking);
        // The empty blob is never asked for, so it is stored here.
        store.put(b"").map_err(local_error)?;
        for batch in batches {
            let request = api::BatchReadBlobsRequest {
                instance_name: self.instance(),
                digests: batch.iter().map(to_api).collect(),
                ..Default::default()
            };
            self.retry(|| {
                let mut client =
                    Client::new(self.service()).max_decoding_message_size(MAX_MESSAGE_BYTES);
                let answer = self.wait(Duration::ZERO, client.batch_read_blobs(request.clone()))?;
                for blob in answer.into_inner().responses {
                    check_status(blob.status.as_ref())?;
                    store_checked(store, &from_api(blob.digest.as_ref())?, &blob.data)?;
                }
                match batch.iter().find(|digest| !store.contains(digest)) {
                    Some(digest) => Err(bad_answer(format!("nothing for {digest}"))),
                    None => Ok(()),
                }
            })?;
        }
        for digest in &large {
            self.retry(|| self.read(store, digest))?;
        }
        Ok(())
    }

    fn read(&self, store: &Store, digest: &Digest) -> Answer<()> {
        let request = ReadRequest {
            resource_name: self.resource(&format!("blobs/{digest}")),
            ..Default::default()
        };
        let mut client =
            ByteStreamClient::new(self.service()).max_decoding_message_size(MAX_MESSAGE_BYTES);
        let mut stream = self.wait(Duration::ZERO, client.read(request))?.into_inner();
        let mut failure = None;
        let next = || match self.wait(Duration::ZERO, stream.message()) {
            Ok(message) => message.map(|chunk| chunk.data),
            Err(status) => {
                failure = Some(status);
                None
            }
        };
        // One byte too many is enough to show that it is another blob.
        let bytes = Chunks { next, rest: Cursor::default() }.take(digest.size() + 1);
        let stored = store.put_stream(bytes).map_err(local_error)?;
        failure.map_or_else(|| same(digest, &stored), Err)
    }
}

/// Stores `bytes`, which must be those of `digest`.
pub(crate) fn store_checked(store: &Store, digest: &Digest, bytes: &[u8]) -> Answer<()> {
    same(digest, &Digest::of(bytes))?;
    store.put(bytes).map(drop).map_err(local_error)
}

fn same(wanted: &Digest, found: &Digest) -> Answer<()> {
    if wanted == found { Ok(()) } else { Err(bad_answer(format!("other bytes for {wanted}"))) }
}

/// Reads what `next` gives, until that is `None`.
struct Chunks<F> {
    next: F,
    rest: Cursor<Vec<u8>>,
}

impl<F: FnMut() -> Option<Vec<u8>>> Read for Chunks<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.rest.position() == self.rest.get_ref().len() as u64 {
            let Some(chunk) = (self.next)() else { return Ok(0) };
            self.rest = Cursor::new(chunk);
        }
        self.rest.read(buffer)
    }
}
