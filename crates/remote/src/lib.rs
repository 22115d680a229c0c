//! A client of the Remote Execution API, version 2. `docs/matrix.md` says what it asks of a server.

mod blobs;
mod capabilities;
mod command;
mod connection;
mod execute;
mod farm;
mod folders;
mod protocol;
mod results;
mod retry;
mod settings;
#[cfg(test)]
mod test_server;
mod upload;

pub use crate::farm::Remote;
pub use crate::settings::Settings;
