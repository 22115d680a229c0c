//! Against a stand-in for a server of version 2.0, which answers from a script.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use bazel_remote_apis::google::longrunning::{Operation, operation};
use bazel_remote_apis::google::{protobuf, rpc};
use prost::Message;
use rocsmith_engine::Digest;
use tonic::codegen::tokio_stream;
use tonic::service::Routes;
use tonic::{Code, Request, Response, Status};

use crate::capabilities::tests::stated;
use crate::protocol::api::execution_server::{Execution, ExecutionServer};
use crate::protocol::{Answer, api};
use crate::test_server::connect;

type Stream = tokio_stream::Once<Answer<Operation>>;

struct Script {
    /// One for each call, after which the server hangs up.
    answers: Mutex<VecDeque<Answer<Operation>>>,
    calls: Mutex<Vec<&'static str>>,
}

impl Script {
    fn answer(&self, call: &'static str) -> Answer<Response<Stream>> {
        self.calls.lock().unwrap().push(call);
        let next = self.answers.lock().unwrap().pop_front();
        let operation = next.ok_or_else(|| Status::out_of_range("the script has ended"))??;
        Ok(Response::new(tokio_stream::once(Ok(operation))))
    }
}

#[tonic::async_trait]
impl Execution for Script {
    type ExecuteStream = Stream;
    type WaitExecutionStream = Stream;

    async fn execute(&self, _: Request<api::ExecuteRequest>) -> Answer<Response<Stream>> {
        self.answer("execute")
    }

    async fn wait_execution(
        &self,
        _: Request<api::WaitExecutionRequest>,
    ) -> Answer<Response<Stream>> {
        self.answer("wait")
    }
}

fn running() -> Answer<Operation> {
    Ok(Operation { name: "it".into(), ..Default::default() })
}

fn ended(code: Code) -> Answer<Operation> {
    let response = api::ExecuteResponse {
        result: Some(api::ActionResult::default()),
        status: Some(rpc::Status { code: code as i32, ..Default::default() }),
        ..Default::default()
    };
    let any = protobuf::Any { value: response.encode_to_vec(), ..Default::default() };
    Ok(Operation { done: true, result: Some(operation::Result::Response(any)), ..running()? })
}

/// With these `answers`, an action must end with `code` after these `calls`.
#[track_caller]
fn check(answers: Vec<Answer<Operation>>, code: Code, calls: &[&str]) {
    let script = Arc::new(Script { answers: Mutex::new(answers.into()), calls: Mutex::default() });
    let (connection, _server) =
        connect(stated(2, 0), Routes::new(ExecutionServer::from_arc(script.clone())));
    let result = connection.execute(&Digest::of(b"action"), false);
    assert_eq!(result.map_or_else(|status| status.code(), |_| Code::Ok), code);
    assert_eq!(*script.calls.lock().unwrap(), calls);
}

#[test]
fn a_running_action_is_waited_for_and_a_forgotten_one_starts_anew() {
    let answers = vec![running(), running(), Err(Status::not_found("")), ended(Code::Ok)];
    check(answers, Code::Ok, &["execute", "wait", "wait", "execute"]);
}

#[test]
fn an_action_whose_worker_fails_is_tried_five_times() {
    check(vec![ended(Code::Internal); 9], Code::Internal, &["execute"; 5]);
}

#[test]
fn an_action_that_runs_out_of_time_is_not_tried_again() {
    check(vec![ended(Code::DeadlineExceeded); 9], Code::DeadlineExceeded, &["execute"]);
}
