//! Where kernels run: the simulator, or a GPU through the HIP runtime.

mod client;
mod device;
mod hardware;
mod machine;
mod pci;
mod runner;
mod settings;
mod simulated;
mod topology;

pub use self::client::client_action;
pub(crate) use self::device::{Cost, Gpu, Purpose, SparseGpu};
pub use self::hardware::Hardware;
pub use self::machine::{GpuError, HostGpu, Machine, Visibility};
pub use self::runner::Runner;
pub(crate) use self::runner::Session;
pub use self::settings::{OVERRIDE_VARIABLE, Override, RuntimeSettings};
pub use self::simulated::launch_shape;
