//! Accepts the connections of a program's processes.

use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::Mutex;

use rocsmith_sim::Checks;
use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SocketFlags, SocketType,
};

use super::session;
use super::state::{Activity, Server};
use super::supervisor::Supervisor;
use crate::sync::lock;

/// The server's end and the program's. Messages keep their bounds, so processes can share one end.
pub(crate) fn socket_pair() -> io::Result<(OwnedFd, OwnedFd)> {
    let kind = SocketType::SEQPACKET;
    Ok(rustix::net::socketpair(AddressFamily::UNIX, kind, SocketFlags::CLOEXEC, None)?)
}

impl Server {
    /// Serves a program until all its processes have closed their sockets.
    pub(crate) fn serve(
        &self,
        socket: OwnedFd,
        checks: Checks,
        supervisor: Option<&dyn Supervisor>,
    ) -> Activity {
        let activity = Mutex::new(Activity::default());
        std::thread::scope(|scope| {
            while let Some(arrival) = receive(&socket) {
                match arrival {
                    Arrival::Connection(stream) => {
                        // An I/O error means that the process has gone, which its status tells.
                        scope.spawn(|| session::serve(self, stream, checks, supervisor, &activity));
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
