//! Accepts the connections of a program's processes.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::Mutex;

use rocsmith_sim::Checks;
use rustix::net::{AddressFamily, SocketFlags, SocketType};

use super::protocol::receive_with_descriptor;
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
    let received = receive_with_descriptor(socket, &mut text).ok();
    let (len, connection) = received.filter(|(len, _)| *len > 0)?;
    Some(match connection {
        Some(descriptor) => Arrival::Connection(descriptor.into()),
        None => Arrival::Unmodelled(String::from_utf8_lossy(&text[..len]).into_owned()),
    })
}
