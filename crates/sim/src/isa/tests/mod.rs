//! Instructions, written as `llvm-objdump` prints them, against the host's arithmetic or against
//! values worked out from their definitions in the instruction set guides.

mod compare;
mod conversion;
mod cross_lane;
mod direct;
mod float;
mod harness;
mod integer;
mod matrix;
mod memory;
mod packed;
mod relative;
mod scalar;
mod waits;
