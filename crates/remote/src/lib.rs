//! A client of the Remote Execution API, version 2. `docs/matrix.md` says what it asks of a server.

mod blobs;
mod capabilities;
mod command;
mod connection;
mod execute;
mod farm;
mod folders;
mod results;
mod retry;
mod settings;

use bazel_remote_apis::build::bazel::remote::execution::v2 as api;
use rocsmith_engine::Digest;
use tonic::Status;

pub use crate::farm::Remote;
pub use crate::settings::Settings;

/// What a call to the server gives. A fault that is found in its answer is a status too.
type Answer<T> = Result<T, Status>;

/// No file that comes back may be larger.
const MAX_BLOB_BYTES: u64 = 32 << 30;

fn to_api(digest: &Digest) -> api::Digest {
    api::Digest { hash: digest.hex(), size_bytes: digest.size().cast_signed() }
}

fn from_api(digest: Option<&api::Digest>) -> Answer<Digest> {
    let size =
        digest.and_then(|it| u64::try_from(it.size_bytes).ok()).filter(|it| *it <= MAX_BLOB_BYTES);
    let digest = digest.zip(size).and_then(|(it, size)| Digest::from_hex(&it.hash, size).ok());
    digest.ok_or_else(|| unsound("a digest that is no SHA-256 of up to 32 GiB"))
}

fn unsound(what: impl std::fmt::Display) -> Status {
    Status::data_loss(format!("it sent {what}"))
}

/// A fault of this machine's, on its way through code that deals in statuses.
fn local(error: rocsmith_diagnostic::Error) -> Status {
    let mut status = Status::cancelled(error.headline());
    status.set_source(std::sync::Arc::new(error));
    status
}
