//! Which failed calls are made again, and when.

use std::error::Error as _;
use std::time::Duration;

use bazel_remote_apis::google::{protobuf, rpc};
use prost::Message;
use tonic::{Code, Status};

use crate::protocol::Answer;

pub(crate) const ATTEMPTS: u32 = 5;

/// `google.rpc.RetryInfo`, a detail of an error that the API's crate lacks.
#[derive(Clone, PartialEq, Message)]
struct RetryInfo {
    #[prost(message, optional, tag = "1")]
    retry_delay: Option<protobuf::Duration>,
}

/// Whether the same call may succeed later.
pub(crate) fn is_transient(status: &Status) -> bool {
    use Code::{Aborted, DeadlineExceeded, Internal, ResourceExhausted, Unavailable, Unknown};
    match status.code() {
        Aborted | DeadlineExceeded | Internal | ResourceExhausted | Unavailable | Unknown => true,
        // A connection that is cut shows as a cancelled call, and so does a fault of this machine's.
        Code::Cancelled => {
            !status.source().is_some_and(|source| source.is::<rocsmith_diagnostic::Error>())
        }
        _ => false,
    }
}

/// The status that is in a message, which is `Ok` if there is none.
pub(crate) fn check_status(status: Option<&rpc::Status>) -> Answer<()> {
    match status {
        Some(status) if status.code != 0 => Err(Status::with_details(
            status.code.into(),
            &status.message,
            status.encode_to_vec().into(),
        )),
        _ => Ok(()),
    }
}

/// How long the server asks to be left alone, if it does.
pub(crate) fn asked_delay(status: &Status) -> Option<Duration> {
    let details = rpc::Status::decode(status.details()).ok()?.details;
    let info = details.iter().find(|detail| detail.type_url.ends_with("/google.rpc.RetryInfo"))?;
    let delay = RetryInfo::decode(&*info.value).ok()?.retry_delay?;
    Duration::try_from_secs_f64(delay.seconds as f64 + f64::from(delay.nanos) / 1e9).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delay_that_the_server_asks_for_is_read_if_it_is_one() {
        let asked = |seconds| {
            let info = RetryInfo { retry_delay: Some(protobuf::Duration { seconds, nanos: 0 }) };
            let details = vec![protobuf::Any {
                type_url: "type.googleapis.com/google.rpc.RetryInfo".into(),
                value: info.encode_to_vec(),
            }];
            let busy =
                rpc::Status { code: Code::Unavailable as i32, message: "busy".into(), details };
            asked_delay(&check_status(Some(&busy)).unwrap_err())
        };
        assert_eq!(asked(7), Some(Duration::from_secs(7)));
        assert_eq!(asked(-1), None);
        assert_eq!(asked_delay(&Status::unavailable("busy")), None);
    }
}
