//! No solution takes an ordinary call whose workgroups the GPU cannot number.

use super::inventory::Inventory;
use crate::view::View;

pub(super) fn check(library: &View<'_>, inventory: &mut Inventory) {
    let generation = library.target.processor().generation;
    for shard in library.folder.shards() {
        let mut limits = Vec::new();
        for solution in shard.reachable() {
            limits.extend(solution.unstated_limit_on_n(generation));
            inventory.has_tensile_kernels |= solution.is_from_tensile();
        }
        if let Some(least) = limits.iter().min() {
            let message = format!(
                "{} solutions take any N, and give wrong results past 65,536 workgroups in y: \
                 the first when N is over {least}",
                limits.len()
            );
            inventory.report("grid-overflow", &shard.file_name(), message);
        }
    }
}
