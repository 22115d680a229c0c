//! Turns a logic file's solution into a kernel: its shape, its fit to a processor, and its C++.

pub(crate) mod definition;
mod design;
mod fit;
mod instance;
mod matrix_unit;
mod shape;
#[cfg(test)]
mod tests;
mod tiling;

pub use self::design::Design;
pub use self::fit::Needs;
pub(crate) use self::instance::Kernel;
pub(crate) use self::shape::check_workgroup;
pub use self::tiling::Tiling;
