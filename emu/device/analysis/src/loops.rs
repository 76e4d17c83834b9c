//! Finds loops by the sites of their back-edges.

use wavegrind_ir::Origin;
use wavegrind_passes::{LoopId, Prepared};

fn back_edge(kernel: &Prepared, id: LoopId) -> usize {
    let latch = kernel.loops.latch(id);
    kernel.sites.number(latch, kernel.function.blocks[latch].insts.len())
}

/// The loop whose back-edge is this site.
pub fn loop_at(kernel: &Prepared, site: u32) -> Option<LoopId> {
    kernel.loops.all.keys().find(|&id| back_edge(kernel, id) == site as usize)
}

/// Where the loops that enclose one are, from the inside out.
pub fn origins_around(kernel: &Prepared, id: LoopId) -> impl Iterator<Item = Origin> {
    let loops = &kernel.loops;
    loops.around(loops.latch(id)).skip(1).map(|outer| kernel.sites[back_edge(kernel, outer)].origin)
}
