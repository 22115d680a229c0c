//! The engine through its public interface. The real sandboxes need a real toolchain, so they are
//! tested end to end; here a script stands in for bubblewrap.

mod actions;
mod apt;
mod fetch;
mod patch;
mod publish;
mod store;
mod support;
mod unpack;
