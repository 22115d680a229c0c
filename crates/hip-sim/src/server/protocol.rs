//! The messages of one connection. `runtime/common/transport.hpp` lists what each request holds.
//!
//! A message is three 64-bit words (a code, a count of words, a count of bytes), then the words,
//! then the bytes. A request's code says what is wanted; a reply's is a `hipError_t`.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};

pub(super) const VERSION: u64 = 2;
/// The most bytes in one message, and so in one launch's arguments.
pub(super) const MAX_BYTES: u64 = 4 << 20;
const MAX_WORDS: u64 = 16;

pub(super) const DESCRIBE: u64 = 1;
pub(super) const ALLOCATE: u64 = 2;
pub(super) const FREE: u64 = 3;
pub(super) const FORGET: u64 = 4;
pub(super) const USED: u64 = 5;
pub(super) const ACCESS: u64 = 6;
pub(super) const COPY: u64 = 7;
pub(super) const LOAD: u64 = 8;
pub(super) const UNLOAD: u64 = 9;
pub(super) const KERNEL: u64 = 10;
pub(super) const VARIABLE: u64 = 11;
pub(super) const LAUNCH: u64 = 12;
pub(super) const AWAIT: u64 = 13;
pub(super) const ALIAS: u64 = 14;
pub(super) const PEER: u64 = 15;
pub(super) const SYMBOLS: u64 = 16;
pub(super) const LOAD_FILE: u64 = 17;
/// Sent in place of a reply, to ask for bytes of the process's own memory.
pub(super) const WANTS_BYTES: u64 = 1 << 32;
/// Sent in place of a reply, to ask for the descriptor of the file that a request is about.
pub(super) const WANTS_FILE: u64 = WANTS_BYTES + 1;

/// The values of `hipError_t` that the server gives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    InvalidValue = 1,
    OutOfMemory = 2,
    NoDevice = 100,
    InvalidImage = 200,
    NoBinaryForGpu = 209,
    InvalidHandle = 400,
    NotFound = 500,
    IllegalAddress = 700,
    LaunchTimeOut = 702,
    LaunchFailure = 719,
}

impl Status {
    /// A refusal whose reason the stand-in prints.
    pub(super) fn because(self, reason: impl Display) -> Message {
        Message { code: self as u64, words: Vec::new(), bytes: reason.to_string().into_bytes() }
    }

    /// A refusal that programs provoke as a matter of course.
    pub(super) fn quietly(self) -> Message {
        self.because("")
    }
}

#[derive(Debug, Default)]
pub(super) struct Message {
    pub(super) code: u64,
    pub(super) words: Vec<u64>,
    pub(super) bytes: Vec<u8>,
}

impl Message {
    pub(super) fn success(words: Vec<u64>) -> Self {
        Self { words, ..Self::default() }
    }
}

/// The words of a successful reply, or the whole of a refusal.
pub(super) type Reply = Result<Vec<u64>, Message>;

/// The refusal of a request that no stand-in makes.
pub(super) fn garbled() -> Message {
    Status::InvalidValue.because("the simulator cannot understand the request")
}

pub(super) struct Connection(BufReader<UnixStream>);

impl Connection {
    pub(super) fn new(stream: UnixStream) -> Self {
        Self(BufReader::new(stream))
    }

    pub(super) fn receive(&mut self) -> io::Result<Message> {
        let code = self.word()?;
        let word_count = self.word()?;
        let byte_count = self.word()?;
        if word_count > MAX_WORDS || byte_count > MAX_BYTES {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let words = (0..word_count).map(|_| self.word()).collect::<io::Result<_>>()?;
        let mut bytes = vec![0; byte_count as usize];
        self.0.read_exact(&mut bytes)?;
        Ok(Message { code, words, bytes })
    }

    pub(super) fn send(&mut self, Message { code, words, bytes }: &Message) -> io::Result<()> {
        let header = [*code, words.len() as u64, bytes.len() as u64];
        let numbers = header.iter().chain(words).flat_map(|word| word.to_ne_bytes());
        self.0.get_mut().write_all(&numbers.chain(bytes.iter().copied()).collect::<Vec<_>>())
    }

    /// Sends one byte that carries a file descriptor.
    pub(super) fn send_descriptor(&self, descriptor: BorrowedFd) -> io::Result<()> {
        let descriptors = [descriptor];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&descriptors));
        let byte = [IoSlice::new(&[0])];
        rustix::net::sendmsg(self.0.get_ref(), &byte, &mut control, SendFlags::NOSIGNAL)?;
        Ok(())
    }

    /// Asks the process for a file.
    pub(super) fn receive_file(&mut self) -> io::Result<File> {
        self.send(&Message { code: WANTS_FILE, ..Message::default() })?;
        // The process sent nothing after its request, so the buffer cannot hold this byte.
        let (_, descriptor) = receive_with_descriptor(self.0.get_ref(), &mut [0])?;
        descriptor.map(File::from).ok_or_else(|| io::ErrorKind::InvalidData.into())
    }

    fn word(&mut self) -> io::Result<u64> {
        let mut word = [0; 8];
        self.0.read_exact(&mut word)?;
        Ok(u64::from_ne_bytes(word))
    }
}

/// Receives into `bytes`. Returns their count, and the descriptor that came with them, if any did.
pub(super) fn receive_with_descriptor(
    socket: impl AsFd,
    bytes: &mut [u8],
) -> io::Result<(usize, Option<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let received = rustix::io::retry_on_intr(|| {
        let parts = &mut [IoSliceMut::new(bytes)];
        rustix::net::recvmsg(&socket, parts, &mut control, RecvFlags::CMSG_CLOEXEC)
    })?;
    let descriptor = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    Ok((received.bytes, descriptor))
}
