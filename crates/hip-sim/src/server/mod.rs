//! The other end of the stand-ins.
//!
//! Every process of a program inherits one socket. A message on it either carries a new connection,
//! from a process that has started to use a GPU, or names a call that is not modelled.

mod image;
mod launches;
mod listener;
mod predictions;
mod protocol;
mod session;
mod state;
mod supervisor;
mod trace;

pub(crate) use self::listener::socket_pair;
pub use self::predictions::KernelTimes;
pub use self::state::Activity;
pub(crate) use self::state::Server;
pub(crate) use self::supervisor::{Supervisor, Terms};
pub use self::trace::is_trace;
