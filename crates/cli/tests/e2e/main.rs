//! End-to-end tests: the real program, the real toolchain and AMD's real files.
//!
//! They share the user's cache (`$ROCSMITH_CACHE`, else the XDG one), and fetch what it lacks.

mod resolve;
mod support;
