//! Talks to the program in `client/`, which documents the protocol.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::FileExt;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use rocsmith_diagnostic::{Error, IoContext, Result};
use rocsmith_engine::{Action, Sysroot, Tree};

/// No reply is longer than the largest matrix.
const MAX_REPLY: u64 = 1 << 31;
/// How much of the end of the runtime's messages an error shows.
const SHOWN_BYTES: u64 = 2048;

#[derive(Clone, Copy)]
pub(super) enum Request {
    List,
    Open,
    Alloc,
    Write,
    Read,
    FreeAll,
    Load,
    Launch,
}

/// The action that builds the program `gpu-client` from `source`, the content of `client/`, in a
/// sysroot that has HIP.
pub fn client_action(sysroot: &Sysroot, llvm_bin: &str, source: &Tree) -> Action {
    let flags = "-std=c++17 -O1 -Wall -Wextra -D__HIP_PLATFORM_AMD__ -fuse-ld=lld gpu_client.cpp \
        -lamdhip64 -o gpu-client";
    let line =
        [format!("{llvm_bin}/clang++")].into_iter().chain(flags.split(' ').map(String::from));
    Action::new("compile the GPU client", sysroot, line).inputs(source.clone()).output("gpu-client")
}

/// A running client.
pub(super) struct Client {
    child: Child,
    requests: Option<ChildStdin>,
    replies: BufReader<ChildStdout>,
    /// What the runtime has printed. A status alone seldom says why a call failed.
    messages: File,
}

impl Client {
    pub(super) fn start(mut command: Command) -> Result<Self> {
        let messages = tempfile::tempfile().at("create", "a file for the runtime's messages")?;
        let stderr = messages.try_clone().at("share", "the file for the runtime's messages")?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr);
        let mut child = command.spawn().at("start", "the GPU client")?;
        let replies = BufReader::new(child.stdout.take().expect("stdout is piped"));
        let requests = child.stdin.take();
        Ok(Self { child, requests, replies, messages })
    }

    /// The number and the bytes of the reply.
    pub(super) fn ask(
        &mut self,
        request: Request,
        numbers: &[u64],
        bytes: &[u8],
    ) -> Result<(u64, Vec<u8>)> {
        let error = match self.exchange(request, numbers, bytes) {
            Ok((0, number, bytes)) => return Ok((number, bytes)),
            Ok((_, _, message)) => Error::failed(String::from_utf8_lossy(&message)),
            // The runtime ends the process at a fault on the GPU.
            Err(error) => Error::failed("the GPU client stopped answering").reason(error),
        };
        Err(self.with_messages(error))
    }

    /// Adds the last of what the runtime has printed.
    pub(super) fn with_messages(&self, error: Error) -> Error {
        let length = self.messages.metadata().map_or(0, |metadata| metadata.len());
        let mut end = vec![0; length.min(SHOWN_BYTES) as usize];
        if let Err(unread) =
            self.messages.read_exact_at(&mut end, length.saturating_sub(SHOWN_BYTES))
        {
            return error.reason(format!("the runtime's messages cannot be read: {unread}"));
        }
        String::from_utf8_lossy(&end).lines().fold(error, Error::reason)
    }

    fn exchange(
        &mut self,
        request: Request,
        numbers: &[u64],
        bytes: &[u8],
    ) -> io::Result<(u64, u64, Vec<u8>)> {
        let mut header = [0; 10];
        header[0] = request as u64;
        header[1] = bytes.len() as u64;
        header[2..][..numbers.len()].copy_from_slice(numbers);
        let requests = self.requests.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        requests.write_all(header.map(u64::to_ne_bytes).as_flattened())?;
        requests.write_all(bytes)?;

        let mut header = [[0; 8]; 3];
        self.replies.read_exact(header.as_flattened_mut())?;
        let [failed, number, length] = header.map(u64::from_ne_bytes);
        if length > MAX_REPLY {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let mut bytes = vec![0; length as usize];
        self.replies.read_exact(&mut bytes)?;
        Ok((failed, number, bytes))
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // The client ends when its input does.
        self.requests = None;
        let _ = self.child.wait();
    }
}
