//! The engine through its public interface. The real sandboxes need a real toolchain, so they are
//! tested end to end; here a script stands in for bubblewrap.

mod actions;
mod fetch;
mod history;
mod maintenance;
mod output;
mod store;
mod support;
mod unpack;
