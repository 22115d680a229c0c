//! The API's messages, and conversions between its digests and errors and ours.

pub(crate) use bazel_remote_apis::build::bazel::remote::execution::v2 as api;
use rocsmith_engine::Digest;
use tonic::Status;

/// What a call to the server gives. A fault that is found in its answer is a status too.
pub(crate) type Answer<T> = Result<T, Status>;

/// No file that comes back may be larger.
const MAX_BLOB_BYTES: u64 = 32 << 30;

pub(crate) fn to_api(digest: &Digest) -> api::Digest {
    api::Digest { hash: digest.hex(), size_bytes: digest.size().cast_signed() }
}

pub(crate) fn from_api(digest: Option<&api::Digest>) -> Answer<Digest> {
    let malformed = || bad_answer("a digest that is no SHA-256 of up to 32 GiB");
    let digest = digest.ok_or_else(malformed)?;
    match u64::try_from(digest.size_bytes) {
        Ok(size @ ..=MAX_BLOB_BYTES) => {
            Digest::from_hex(&digest.hash, size).map_err(|_| malformed())
        }
        _ => Err(malformed()),
    }
}

/// The status for an answer that cannot be right. `what` follows "it sent".
pub(crate) fn bad_answer(what: impl std::fmt::Display) -> Status {
    Status::data_loss(format!("it sent {what}"))
}

/// Carries a fault of this machine's through code that deals in statuses, as their source.
pub(crate) fn local_error(error: rocsmith_diagnostic::Error) -> Status {
    let mut status = Status::cancelled(error.headline());
    status.set_source(std::sync::Arc::new(error));
    status
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_from_the_server_must_be_a_sha256_of_a_possible_size() {
        let good = to_api(&Digest::of(b"a"));
        assert_eq!(from_api(Some(&good)).unwrap(), Digest::of(b"a"));
        assert!(from_api(None).is_err());
        for (hash, size_bytes) in
            [(&good.hash[..40], 1), (&good.hash, -1), (&good.hash, (32 << 30) + 1)]
        {
            assert!(from_api(Some(&api::Digest { hash: hash.into(), size_bytes })).is_err());
        }
    }
}
