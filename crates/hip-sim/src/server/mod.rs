//! The other end of the stand-in.
//!
//! Every process of a program inherits one socket. A message on it either carries a new connection,
//! from a process that has started to use HIP, or names a call that is not modelled.

mod image;
mod protocol;
mod session;
mod trace;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};

use rocsmith_engine::Digest;
use rocsmith_sim::{Checks, Config, Disassembler, Executable, Fault};
use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SocketFlags, SocketType,
};

pub(crate) use self::trace::Trace;
pub use self::trace::is_trace;
use crate::{Gpu, lock};

/// What a program asked of the GPU, over all its processes.
#[derive(Debug, Clone, Default)]
pub struct Activity {
    /// The launches that did not finish: at most one for each process, since a fault is sticky.
    pub faults: Vec<Fault>,
    /// How often each call that is not modelled was made.
    pub unmodelled: BTreeMap<String, u64>,
    /// How often each kernel ran to its end.
    pub launches: BTreeMap<String, u64>,
    /// The wave instructions that those launches executed.
    pub instructions: u64,
}

pub(crate) struct Server {
    pub(crate) gpu: Gpu,
    pub(crate) trace: Option<Trace>,
    dry_run: bool,
    config: Config,
    disassembler: Arc<dyn Disassembler>,
    executables: Mutex<BTreeMap<Digest, Executable>>,
}

/// The server's end and the program's. Messages keep their bounds, so processes can share one end.
pub(crate) fn socket_pair() -> io::Result<(OwnedFd, OwnedFd)> {
    let kind = SocketType::SEQPACKET;
    Ok(rustix::net::socketpair(AddressFamily::UNIX, kind, SocketFlags::CLOEXEC, None)?)
}

impl Server {
    pub(crate) fn new(
        gpu: Gpu,
        mut config: Config,
        disassembler: Arc<dyn Disassembler>,
        trace: Option<File>,
        dry_run: bool,
    ) -> Self {
        config.shared_memory = true;
        let trace = trace.map(Trace::new);
        Self { gpu, trace, dry_run, config, disassembler, executables: Mutex::default() }
    }

    /// Serves a program until all its processes have closed their sockets.
    pub(crate) fn serve(&self, socket: OwnedFd, checks: Checks) -> Activity {
        let activity = Mutex::new(Activity::default());
        std::thread::scope(|scope| {
            while let Some(arrival) = receive(&socket) {
                match arrival {
                    Arrival::Connection(stream) => {
                        // An I/O error means that the process has gone, which its status tells.
                        scope.spawn(|| session::serve(self, stream, checks, &activity));
                    }
                    Arrival::Unmodelled(call) => {
                        *lock(&activity).unmodelled.entry(call).or_default() += 1;
                    }
                }
            }
            drop(socket);
        });
        std::mem::take(&mut lock(&activity))
    }
}

enum Arrival {
    Connection(UnixStream),
    Unmodelled(String),
}

fn receive(socket: &OwnedFd) -> Option<Arrival> {
    let mut text = [0; 256];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let received = rustix::io::retry_on_intr(|| {
        let parts = &mut [IoSliceMut::new(&mut text)];
        rustix::net::recvmsg(socket, parts, &mut control, RecvFlags::CMSG_CLOEXEC)
    });
    let len = received.ok().map(|message| message.bytes).filter(|&len| len > 0)?;
    let connection = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    Some(match connection {
        Some(descriptor) => Arrival::Connection(descriptor.into()),
        None => Arrival::Unmodelled(String::from_utf8_lossy(&text[..len]).into_owned()),
    })
}
