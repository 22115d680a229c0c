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
}
