//! The launches around a kernel that splits K.

use super::block::{Block, C, D, KernelLaunch};
use crate::tensile::call::Call;
use crate::tensile::data_type::DataType;
use crate::tensile::library::SizeMapping;
use crate::tensile::loader::Loader;
use crate::tensile::problem::Batching;

/// `globalAccumulation` for split-K whose parts are added atomically to one buffer of sums.
const SINGLE_BUFFER: u32 = 1;
/// The same with one buffer of sums for each part.
pub(super) const MULTIPLE_BUFFER: u32 = 2;
const HELPER_THREADS: u32 = 256;

/// Beta times C, into D or the workspace. The parts of a split K are then added to it atomically.
pub(super) fn beta_only(loader: Loader, mapping: &SizeMapping, call: &Call) -> KernelLaunch {
    let [m, n, _] = call.size;
    let to_workspace = mapping.global_accumulation == SINGLE_BUFFER;
    let mut block = Block::new(loader, call);
    let mut strides =
        [D, C].map(|matrix| [call.matrices[matrix].leading, call.matrices[matrix].batch_stride]);
    if to_workspace {
        block.longs([call.workspace]);
        strides[0] = [m, m.wrapping_mul(n)];
    } else {
        block.addresses([D]);
    }
    block.addresses([C]);
    block.offsets([D, C]);
    for [leading, batch_stride] in strides {
        let unless_single = |count, stride| if count == 1 { 0 } else { stride };
        block.words([unless_single(n, leading), unless_single(call.batches, batch_stride)]);
    }
    block.words([m, n, call.batches]);
    block.scalar(1);
    helper(block, if to_workspace { "_GA" } else { "" }, elements(call))
}

/// Makes D from the workspace. With a buffer for each part, it adds them up and applies alpha and
/// beta; a single buffer is only converted.
pub(super) fn reduction(
    loader: Loader,
    mapping: &SizeMapping,
    call: &Call,
    compute_units: u32,
) -> KernelLaunch {
    let [m, n, _] = call.size;
    let single = mapping.global_accumulation == SINGLE_BUFFER;
    let parts = if single { 1 } else { mapping.global_split_u };
    let mut block = Block::new(loader, call);
    block.addresses([D]);
    block.longs([call.workspace]);
    block.addresses([C]);
    block.offsets([D, C]);
    if single {
        block.bytes(&call.unit(false));
        block.bytes(&vec![0; call.scalars[1].len()]);
    } else {
        block.scalar(0);
        block.scalar(1);
    }
    block.strides([D]);
    block.words([m, m.wrapping_mul(n)]);
    block.strides([C]);
    block.words([m, n, call.batches, parts]);

    let mut suffix = "_PostGSU".to_owned();
    let compute = call.problem.types.compute();
    if loader == Loader::V5_5 || !matches!(compute, DataType::Float | DataType::Double) {
        return helper(block, &suffix, elements(call));
    }
    // A large D gets two elements to a thread, and a small one several threads to an element.
    let resident = u128::from(compute_units) * u128::from(HELPER_THREADS);
    let width = if elements(call) > 2 * resident && m % 2 == 0 { 2 } else { 1 };
    let threads = |sharing: u32| elements(call) * u128::from(sharing) / width;
    let shares = |&sharing: &u32| parts >= 32 * sharing && threads(sharing) <= resident;
    let choices: &[u32] = if compute == DataType::Float { &[4] } else { &[4, 2] };
    let sharing = if parts.is_power_of_two() { choices.iter().copied().find(shares) } else { None };
    if !single {
        let unroll = 16 * sharing.unwrap_or(1);
        suffix += &((parts - 1) % unroll + 1).to_string();
        if parts > unroll {
            suffix += &format!("_mod{unroll}");
        }
    }
    if width > 1 {
        suffix += "_VW2";
    }
    if let Some(sharing) = sharing {
        suffix += &format!("_R{sharing}");
    }
    helper(block, &suffix, threads(sharing.unwrap_or(1)))
}

fn elements(call: &Call) -> u128 {
    [call.size[0], call.size[1], call.batches].into_iter().map(u128::from).product()
}

fn helper(block: Block<'_>, suffix: &str, threads: u128) -> KernelLaunch {
    let problem = block.call.problem;
    let batching = if problem.batching == Batching::Pointers { "_GB" } else { "" };
    KernelLaunch {
        kernel: format!("Cijk_{}{batching}{suffix}", problem.types.output.letters()),
        helper: true,
        groups: [threads.div_ceil(HELPER_THREADS.into()).try_into().unwrap_or(u32::MAX), 1, 1],
        threads: HELPER_THREADS,
        arguments: block.bytes,
    }
}
