//! What a kernel is launched with.

/// The shape and arguments of one launch.
#[derive(Debug, Clone, Copy)]
pub struct Launch<'a> {
    /// The grid, in work-items. The last workgroup in each direction may be partial.
    pub grid: [u32; 3],
    /// The workgroup, in work-items.
    pub workgroup: [u32; 3],
    /// LDS bytes beyond the kernel's own.
    pub dynamic_lds: u32,
    /// The explicit arguments, packed. The simulator adds the hidden ones.
    pub kernarg: &'a [u8],
    /// What a runtime provides beyond those. Most kernels need none of it.
    pub services: Services,
}

/// What a runtime has set up for a kernel. Each address is in device memory, or 0 for none.
#[derive(Debug, Clone, Copy, Default)]
pub struct Services {
    /// The address of the buffer through which `printf`, `assert` and `malloc` call the host.
    pub hostcall_buffer: u64,
    /// The address of `malloc`'s bookkeeping.
    pub heap: u64,
    /// The address of the state of a cooperative launch's barrier.
    pub grid_sync: u64,
    /// The address of an argument block that the program has made itself, as HSA's programs do.
    /// The kernel then reads that one, and the simulator adds nothing to it.
    pub arguments: u64,
    /// The address of each wave's scratch memory, one after another, for code that reaches it by
    /// global address. GCC 12 keeps its stacks there.
    pub scratch: u64,
    /// The scratch bytes of each work-item, in a kernel with recursion or indirect calls. With 0,
    /// it gets 16 KiB beyond what it declares.
    pub stack_bytes: u32,
}
