//! End-to-end tests: the real program, the real toolchain and AMD's real files.
//!
//! They share the user's cache (`$ROCSMITH_CACHE`, else the XDG one), and fetch what it lacks.

mod audit;
mod backports;
mod bad_input;
mod build;
mod device_libs;
mod exec;
mod farm;
mod faults;
mod guide;
mod hardware;
mod kernels;
mod launches;
mod layouts;
mod library;
mod limits;
mod members;
mod mirror;
mod note;
mod overlays;
mod packages;
mod patches;
mod probe;
mod processes;
mod programs;
mod recipes;
mod relay;
mod report;
mod reproducible;
mod resolve;
mod rocblas;
mod rocblas_bench;
mod sandbox;
mod saved;
mod scheduling;
mod simulator;
mod snapshot;
mod stacks;
mod static_checks;
mod support;
mod targets;
mod toolchain;
mod tuning;
mod unread;
mod update;
