//! Which failed calls are made again, and when.

use std::error::Error as _;

use bazel_remote_apis::google::rpc;
use tonic::{Code, Status};

use crate::Answer;
use crate::connection::Connection;

pub(crate) const ATTEMPTS: u32 = 5;

/// Whether the same call may succeed later.
pub(crate) fn is_transient(status: &Status) -> bool {
    use Code::{Aborted, DeadlineExceeded, Internal, ResourceExhausted, Unavailable, Unknown};
    match status.code() {
        Aborted | DeadlineExceeded | Internal | ResourceExhausted | Unavailable | Unknown => true,
        // A connection that is cut shows as a cancelled call, and so does a fault of this machine's.
        Code::Cancelled => !status.source().is_some_and(|it| it.is::<rocsmith_diagnostic::Error>()),
        _ => false,
    }
}

/// The status that is in a message, which is `Ok` if there is none.
pub(crate) fn checked(status: Option<&rpc::Status>) -> Answer<()> {
    match status {
        Some(it) if it.code != 0 => Err(Status::new(it.code.into(), &it.message)),
        _ => Ok(()),
    }
}

impl Connection {
    pub(crate) fn retry<T>(&self, mut attempt: impl FnMut() -> Answer<T>) -> Answer<T> {
        for failures in 1..ATTEMPTS {
            match attempt() {
                Err(status) if is_transient(&status) => self.pause(failures),
                result => return result,
            }
        }
        attempt()
    }

    /// With a random part, so that clients do not all come back at once.
    pub(crate) fn pause(&self, failures: u32) {
        let usual = self.settings.retry_delay * (1 << (failures - 1));
        std::thread::sleep(usual.mul_f32(0.75 + fastrand::f32() / 2.0));
    }
}
