//! Has the server run an action, and follows that through lost connections.

use std::sync::Arc;
use std::time::Duration;

use bazel_remote_apis::google::longrunning::operation;
use prost::Message;
use rocsmith_diagnostic::Error;
use rocsmith_engine::Digest;
use tonic::{Code, Status};

use crate::connection::{Connection, MAX_MESSAGE_BYTES};
use crate::protocol::api::execution_client::ExecutionClient;
use crate::protocol::{Answer, api, bad_answer, to_api};
use crate::retry::{ATTEMPTS, check_status, is_transient};

impl Connection {
    /// The result, and whether it is from the server's cache after all.
    pub(crate) fn execute(
        &self,
        action: &Digest,
        skip_cache_lookup: bool,
    ) -> Answer<(api::ActionResult, bool)> {
        let request = api::ExecuteRequest {
            instance_name: self.instance(),
            action_digest: Some(to_api(action)),
            skip_cache_lookup,
            ..Default::default()
        };
        let mut name = None;
        let mut failures = 0;
        loop {
            let mut was_heard = false;
            let status = match self.follow(&request, &mut name, &mut was_heard) {
                Ok(response) => match check_status(response.status.as_ref()) {
                    Ok(()) => {
                        let result = response.result.ok_or_else(|| bad_answer("no result"))?;
                        return Ok((result, response.cached_result));
                    }
                    // It ran into its limit on time, and would again.
                    Err(status) if status.code() == Code::DeadlineExceeded => {
                        return Err(out_of_time(status));
                    }
                    Err(status) => status,
                },
                Err(status) => status,
            };
            // A server that has started anew has forgotten the operation.
            let is_forgotten = status.code() == Code::NotFound && name.take().is_some();
            // While it answers about an operation that still runs, there is no end to asking.
            failures = if was_heard && name.is_some() { failures.max(1) } else { failures + 1 };
            if failures == ATTEMPTS || !is_forgotten && !is_transient(&status) {
                return Err(status);
            }
            self.pause(failures, &status);
        }
    }

    /// Follows the operation `name` to its end, or starts one if there is none. `name` is set for
    /// as long as the operation runs, and `was_heard` once the server has said anything of it.
    fn follow(
        &self,
        request: &api::ExecuteRequest,
        name: &mut Option<String>,
        was_heard: &mut bool,
    ) -> Answer<api::ExecuteResponse> {
        let mut client =
            ExecutionClient::new(self.service()).max_decoding_message_size(MAX_MESSAGE_BYTES);
        let stream = match name.clone() {
            Some(name) => {
                self.wait(Duration::ZERO, client.wait_execution(api::WaitExecutionRequest { name }))
            }
            None => self.wait(Duration::ZERO, client.execute(request.clone())),
        };
        let mut stream = stream?.into_inner();
        while let Some(operation) = self.wait(Duration::ZERO, stream.message())? {
            *was_heard = true;
            *name = Some(operation.name).filter(|name| !name.is_empty() && !operation.done);
            if !operation.done {
                continue;
            }
            match operation.result {
                Some(operation::Result::Error(status)) => check_status(Some(&status))?,
                Some(operation::Result::Response(any)) => {
                    return api::ExecuteResponse::decode(&*any.value)
                        .map_err(|_| bad_answer("a malformed response"));
                }
                None => {}
            }
        }
        Err(Status::unavailable("it hung up before the action had ended"))
    }
}

fn out_of_time(mut status: Status) -> Status {
    let error = Error::failed("the farm stopped an action that ran out of time")
        .hint("ask for more with `--remote-timeout`, up to the farm's own limit");
    status.set_source(Arc::new(error));
    status
}

#[cfg(test)]
mod tests;
