//! What the runtime and the hardware set up before a kernel's first instruction.

use std::ops::Range;
use std::sync::Arc;

use rocsmith_formats::code_object::{Kernel, UserSgpr};

use crate::dialect::Dialect;
use crate::fault::{Fault, FaultKind};
use crate::function::Function;
use crate::launch::Launch;
use crate::module::Module;
use crate::registers::{EXEC, TTMP};
use crate::state::{PRIVATE_APERTURE, SCRATCH_RESOURCE, SHARED_APERTURE, Wave};

const MAX_WORKGROUP: u32 = 1024;
/// From gfx12 on, the y and z of a workgroup's id are the two halves of one register.
const MAX_PACKED_WORKGROUPS: u64 = 1 << 16;
const MAX_SCRATCH: u32 = 256 << 10;
const MAX_KERNARG: usize = 1 << 20;
/// What a kernel with recursion or indirect calls gets beyond its own scratch memory.
const STACK_BYTES: u32 = 16 << 10;
/// LDS is handed out in blocks of this size.
const LDS_BLOCK: u32 = 512;
/// The size of HSA's `amd_queue_t`, and where it has the upper halves of the two apertures.
const QUEUE_BYTES: usize = 256;
const QUEUE_APERTURES: usize = 64;
const PACKET_BYTES: usize = 64;
/// Kernels fetch their arguments in pieces of up to this size, which may reach past the last one.
const KERNARG_SLACK: usize = 64;
/// The code that loads the arguments where the hardware does not.
const PRELOAD_BYTES: u64 = 256;

/// A launch that has been checked, with its dispatch packet and arguments in device memory.
pub(crate) struct Dispatch<'a> {
    pub module: &'a Module,
    pub name: &'a str,
    pub kernel: &'a Kernel,
    pub function: Arc<Function>,
    /// The index of the instruction that waves start at.
    pub entry: usize,
    launch: Launch<'a>,
    arguments: Vec<u8>,
    /// The packet's address. The arguments follow it.
    packet: u64,
    /// The queue's address, or 0 if the kernel does not ask for it.
    queue: u64,
}

impl<'a> Dispatch<'a> {
    pub(crate) fn new(
        module: &'a Module,
        name: &'a str,
        launch: &Launch<'a>,
    ) -> Result<Self, Fault> {
        let (kernel, function) = module.executable.kernel(name)?;
        check(kernel, function.dialect, launch)
            .map_err(|(kind, detail)| Fault::before_start(kind, name, detail))?;
        let refused = |error| Fault::before_start(FaultKind::InvalidLaunch, name, error);
        let preloads = !kernel.descriptor.preloaded_words.is_empty();
        let entry = function.index_of(kernel.code.start + if preloads { PRELOAD_BYTES } else { 0 });
        let entry = entry.ok_or_else(|| {
            let detail = "it has no instruction after the code that loads its arguments";
            Fault::before_start(FaultKind::OutOfBounds, name, detail)
        })?;
        let mut dispatch = Self {
            module,
            name,
            kernel,
            function,
            entry,
            launch: *launch,
            arguments: Vec::new(),
            packet: 0,
            queue: 0,
        };
        dispatch.place_in_memory().map_err(refused)?;
        Ok(dispatch)
    }

    fn place_in_memory(&mut self) -> rocsmith_diagnostic::Result<()> {
        let memory = &self.module.memory;
        if self.kernel.descriptor.user_sgprs.contains(&UserSgpr::QueuePointer)
            || self.kernel.metadata.has_argument("hidden_queue_ptr")
        {
            self.queue = memory.alloc(QUEUE_BYTES as u64, "the queue")?;
            memory.write(self.queue, &queue())?;
        }
        self.arguments = arguments(self.kernel, &self.launch, self.queue);
        let size = (PACKET_BYTES + self.arguments.len()) as u64;
        self.packet = memory.alloc(size, "the kernel's arguments")?;
        memory.write(self.packet, &[&self.packet()[..], &self.arguments].concat())
    }

    /// The HSA dispatch packet, with the fields that kernels read.
    fn packet(&self) -> Vec<u8> {
        let Launch { grid, workgroup, .. } = self.launch;
        let mut packet = vec![2, 0, dimensions(&self.launch) as u8, 0];
        packet.extend(workgroup.iter().chain([&0]).flat_map(|size| (*size as u16).to_le_bytes()));
        let sizes =
            [self.scratch_bytes(), self.kernel.descriptor.lds_bytes + self.launch.dynamic_lds];
        packet.extend(grid.iter().chain(&sizes).flat_map(|size| size.to_le_bytes()));
        packet.extend([0, self.kernarg(), 0, 0].iter().flat_map(|word| word.to_le_bytes()));
        packet
    }

    fn kernarg(&self) -> u64 {
        match self.launch.services.arguments {
            0 => self.packet + PACKET_BYTES as u64,
            own => own,
        }
    }

    /// The addresses of the packet and the arguments.
    pub(crate) fn block(&self) -> Range<u64> {
        self.packet..self.packet + (PACKET_BYTES + self.arguments.len()) as u64
    }

    pub(crate) fn lds_bytes(&self) -> u32 {
        (self.kernel.descriptor.lds_bytes + self.launch.dynamic_lds).next_multiple_of(LDS_BLOCK)
    }

    pub(crate) fn scratch_bytes(&self) -> u32 {
        let descriptor = &self.kernel.descriptor;
        match self.launch.services.stack_bytes {
            _ if !descriptor.dynamic_stack => descriptor.scratch_bytes,
            0 => descriptor.scratch_bytes + STACK_BYTES,
            stack => descriptor.scratch_bytes.max(stack),
        }
    }

    pub(crate) fn workgroups(&self) -> u64 {
        counts(&self.launch).into_iter().fold(1, |product, count| count.saturating_mul(product))
    }

    pub(crate) fn has_workgroup(&self, id: [u32; 3]) -> bool {
        id.into_iter().zip(counts(&self.launch)).all(|(id, count)| u64::from(id) < count)
    }

    /// The id of the workgroup with this number; x runs fastest.
    pub(crate) fn workgroup(&self, number: u64) -> [u32; 3] {
        let [x, y, _] = counts(&self.launch);
        [number % x, number / x % y, number / x / y].map(|id| id as u32)
    }

    /// The size of a workgroup, which is smaller at the grid's far edges.
    fn size(&self, id: [u32; 3]) -> [u32; 3] {
        let Launch { grid, workgroup, .. } = self.launch;
        [0, 1, 2].map(|axis| workgroup[axis].min(grid[axis] - id[axis] * workgroup[axis]))
    }

    pub(crate) fn waves(&self, id: [u32; 3]) -> usize {
        self.size(id).iter().product::<u32>().div_ceil(self.kernel.descriptor.wavefront_size)
            as usize
    }

    /// Gives a wave the registers that it starts with.
    pub(crate) fn start(&self, wave: &mut Wave, id: [u32; 3]) {
        wave.reset(&self.kernel.descriptor);
        self.set_user_registers(wave, id);
        self.set_workgroup_id(wave, id);
        self.set_work_items(wave, id);
    }

    /// The scalar registers that the descriptor asks for, and then the preloaded arguments.
    fn set_user_registers(&self, wave: &mut Wave, id: [u32; 3]) {
        let descriptor = &self.kernel.descriptor;
        let mut next = 0;
        for user in &descriptor.user_sgprs {
            let (count, value) = match user {
                UserSgpr::DispatchPointer => (2, self.packet),
                UserSgpr::KernargPointer => (2, self.kernarg()),
                UserSgpr::PrivateSegmentSize => (1, self.scratch_bytes().into()),
                UserSgpr::PrivateSegmentBuffer => (4, self.scratch_address(wave, id)),
                UserSgpr::QueuePointer => (2, self.queue),
                _ => (2, 0),
            };
            wave.set_scalar(next, count > 1, value);
            if count == 4 {
                wave.set_scalar(next + 2, true, u64::from(SCRATCH_RESOURCE) << 32);
            }
            next += count;
        }
        let words = self.arguments.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
        let Range { start, end } = descriptor.preloaded_words;
        for (register, word) in (next..).zip(words.take(end as usize).skip(start as usize)) {
            wave.set_scalar(register, false, word.into());
        }
    }

    /// Where a wave's scratch memory is among global addresses, or 0 if it has no such place.
    fn scratch_address(&self, wave: &Wave, id: [u32; 3]) -> u64 {
        let first = self.launch.services.scratch;
        if first == 0 {
            return 0;
        }
        let [x, y, _] = counts(&self.launch);
        let workgroup = u64::from(id[0]) + x * (u64::from(id[1]) + y * u64::from(id[2]));
        let number = workgroup * self.waves([0; 3]) as u64 + wave.index as u64;
        first + number * wave.lanes() as u64 * u64::from(self.scratch_bytes())
    }

    fn set_workgroup_id(&self, wave: &mut Wave, id: [u32; 3]) {
        let descriptor = &self.kernel.descriptor;
        if wave.dialect.generation >= 12 {
            let words = [id[2] << 16 | id[1], (wave.index as u32) << 25, id[0]];
            wave.sgprs_mut(TTMP + 7, words.len()).copy_from_slice(&words);
        } else {
            let ids = (0..3).filter(|&axis| descriptor.workgroup_id[axis]).map(|axis| id[axis]);
            // The wave's offset in scratch memory follows, where the kernel has to add it.
            let offset = (wave.dialect.generation < 11 && wave.dialect.cdna < 3).then_some(0);
            for (register, id) in (descriptor.user_sgpr_count as u8..).zip(ids.chain(offset)) {
                wave.set_scalar(register, false, id.into());
            }
        }
    }

    /// Turns on a lane for each of the wave's work-items, and gives it that one's id.
    fn set_work_items(&self, wave: &mut Wave, id: [u32; 3]) {
        let [x, y, z] = self.size(id);
        let first = (wave.index * wave.lanes()) as u32;
        let items = first..(first + wave.lanes() as u32).min(x * y * z);
        wave.set_scalar(EXEC, true, u64::MAX >> (64 - items.len()));
        for (lane, item) in items.enumerate() {
            let ids = [item % x, item / x % y, item / x / y];
            let ids = (0..).zip(ids).take(self.kernel.descriptor.workitem_ids as usize);
            if !wave.dialect.packs_ids() {
                for (register, id) in ids {
                    wave.set_lane(register, lane, id);
                }
            } else {
                wave.set_lane(0, lane, ids.map(|(axis, id)| id << (10 * axis)).sum());
            }
        }
    }
}

impl Drop for Dispatch<'_> {
    fn drop(&mut self) {
        for address in [self.packet, self.queue].into_iter().filter(|address| *address != 0) {
            // The only failure is that the program has freed this memory itself.
            let _ = self.module.memory.free(address);
        }
    }
}

fn counts(launch: &Launch<'_>) -> [u64; 3] {
    [0, 1, 2].map(|axis| launch.grid[axis].div_ceil(launch.workgroup[axis]).into())
}

fn dimensions(launch: &Launch<'_>) -> u32 {
    launch.grid.iter().rposition(|size| *size > 1).map_or(1, |axis| axis as u32 + 1)
}

fn check(
    kernel: &Kernel,
    dialect: Dialect,
    launch: &Launch<'_>,
) -> Result<(), (FaultKind, String)> {
    let Kernel { metadata, descriptor, .. } = kernel;
    let Launch { grid, workgroup, .. } = launch;
    if grid.contains(&0) || workgroup.contains(&0) {
        let detail = format!("a grid of {grid:?} in workgroups of {workgroup:?} is empty");
        return Err((FaultKind::InvalidLaunch, detail));
    }
    let items = workgroup.iter().fold(1, |product, size| size.saturating_mul(product));
    let kernarg = launch.kernarg.len().max(metadata.kernarg_bytes as usize);
    let limits = [
        ("work-items a workgroup", items, metadata.max_workgroup_size.min(MAX_WORKGROUP)),
        (
            "bytes of LDS",
            descriptor.lds_bytes.saturating_add(launch.dynamic_lds),
            dialect.lds_bytes(),
        ),
        ("bytes of scratch memory", descriptor.scratch_bytes, MAX_SCRATCH),
        (
            "bytes of stack",
            if descriptor.dynamic_stack { launch.services.stack_bytes } else { 0 },
            MAX_SCRATCH,
        ),
        ("bytes of arguments", kernarg.try_into().unwrap_or(u32::MAX), MAX_KERNARG as u32),
    ];
    if let Some((what, asked, most)) = limits.into_iter().find(|(_, asked, most)| asked > most) {
        return Err((
            FaultKind::InvalidLaunch,
            format!("it asks for {asked} {what}; the most is {most}"),
        ));
    }
    let [_, y, z] = counts(launch);
    for (axis, count) in [("y", y), ("z", z)] {
        if dialect.generation >= 12 && count > MAX_PACKED_WORKGROUPS {
            let detail = format!(
                "it has {count} workgroups in {axis}, and a kernel gets only 16 bits of its {axis}"
            );
            return Err((FaultKind::GridTooLarge, detail));
        }
    }
    let unmodelled = [
        (descriptor.round_32 != 0 || descriptor.round_16_64 != 0, "rounding other than to nearest"),
        (descriptor.fp16_overflow, "saturating f16 overflow"),
        (descriptor.workgroup_info, "the workgroup information register"),
    ];
    match unmodelled.into_iter().find(|(asked, _)| *asked) {
        Some((_, what)) => Err((FaultKind::Unsupported, format!("its descriptor asks for {what}"))),
        None => Ok(()),
    }
}

/// The queue, with the fields that kernels read.
fn queue() -> [u8; QUEUE_BYTES] {
    let apertures =
        [SHARED_APERTURE, PRIVATE_APERTURE].map(|base| ((base >> 32) as u32).to_le_bytes());
    let mut queue = [0; QUEUE_BYTES];
    queue[QUEUE_APERTURES..][..8].copy_from_slice(apertures.as_flattened());
    queue
}

/// The program's arguments, and the hidden ones. Those for which nothing is set up are null.
fn arguments(kernel: &Kernel, launch: &Launch<'_>, queue: u64) -> Vec<u8> {
    let mut block = launch.kernarg.to_vec();
    block.resize(block.len().max(kernel.metadata.kernarg_bytes as usize) + KERNARG_SLACK, 0);
    for argument in &kernel.metadata.args {
        let Some(name) = argument.kind.strip_prefix("hidden_") else { continue };
        let split = name.rsplit_once('_').and_then(|(stem, axis)| Some((stem, "xyz".find(axis)?)));
        let (stem, axis) = split.unwrap_or((name, 0));
        let grid = u64::from(launch.grid[axis]);
        let workgroup = u64::from(launch.workgroup[axis]);
        let value = match stem {
            "block_count" => grid / workgroup,
            "group_size" => workgroup,
            "remainder" => grid % workgroup,
            "grid_dims" => dimensions(launch).into(),
            "dynamic_lds_size" => launch.dynamic_lds.into(),
            "shared_base" => SHARED_APERTURE >> 32,
            "private_base" => PRIVATE_APERTURE >> 32,
            "queue_ptr" => queue,
            "hostcall_buffer" => launch.services.hostcall_buffer,
            "heap_v1" => launch.services.heap,
            "multigrid_sync_arg" => launch.services.grid_sync,
            _ => 0,
        };
        let place = block.iter_mut().skip(argument.offset as usize).take(argument.size as usize);
        for (byte, new) in place.zip(value.to_le_bytes()) {
            *byte = new;
        }
    }
    block
}
