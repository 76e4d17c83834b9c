//! The one test that shows a wavefront's access to be aligned and in bounds.

use super::Geometry;
use crate::bounds::Batch;
use crate::group::Next;
use crate::request::AccessRequest;
use crate::{AccessKind, Backing, Call, Footprint, Group, Problem};
use wavegrind_codegen::Summary;
use wavegrind_passes::pointer;

/// The parts of an address that are the same for all lanes.
#[derive(Clone, Copy)]
pub struct UniformAddress {
    pub base: u64,
    /// It is added to each lane's index.
    pub addend: u32,
}

/// The footprint, if every lane of `index` is aligned and lies within the `limit` of one allocation.
#[inline(always)]
pub fn locate<'a>(
    site: Geometry,
    group: &Group,
    mask: u64,
    index: &'a Summary,
    uniform: UniformAddress,
    limit: impl Fn(usize) -> u64,
) -> Option<Footprint<'a>> {
    let scale = i64::from(site.scale);
    let addend = uniform.addend as i32;
    let least = index.min.checked_add(addend).filter(|&least| least >= site.least_index && !index.scattered)?;
    let most = index.max.checked_add(addend)?;
    let (allocation, offset) = pointer::split(uniform.base.wrapping_add_signed(index.base.wrapping_mul(scale)));
    let view = group.views.get(allocation)?;

    let start = offset + i64::from(least) * scale;
    let end = offset + i64::from(most) * scale + i64::from(site.bytes);
    let is_inside = start >= 0 && end <= limit(allocation) as i64;

    let first_address = view.address.wrapping_add_signed(start - i64::from(site.skew));
    let spacing = (i64::from(index.spacing) * scale) as u64;
    let is_aligned = (first_address | spacing) & u64::from(site.align - 1) == 0;

    let footprint = Footprint { allocation, mask, origin: offset + i64::from(addend) * scale, scale, index };
    (is_inside && is_aligned && site.roots.intersects(view.root)).then_some(footprint)
}

/// The footprint, if the flags of its buffer are all that is wrong with it; announces that. Cards do not enforce
/// the flags, so programs break them over whole buffers, which would take too long lane by lane.
#[cold]
pub fn locate_forbidden<'a>(
    group: &mut Group,
    call: Call,
    index: &'a Summary,
    uniform: UniformAddress,
) -> Option<Footprint<'a>> {
    let site = &call.site().access;
    // These may still go lane by lane, and would be announced twice.
    if matches!(site.kind, AccessKind::Atomic(_)) || site.is_private {
        return None;
    }
    let footprint = locate(site.geometry, group, call.mask(), index, uniform, |number| {
        let allocation = &group.dispatch().allocations()[number];
        let is_dropped = site.kind.writes() && allocation.drops_writes();
        if matches!(allocation.backing, Backing::Storage(..)) && !is_dropped { allocation.size } else { 0 }
    })?;
    group.guarded(call, |group| {
        let offsets = &std::array::from_fn(|lane| footprint.offset(lane) as i64);
        let batch = Batch { call, request: AccessRequest::of_site(call), allocation: footprint.allocation, offsets };
        batch.announce_problem(group, call.mask(), Problem::Forbidden);
        Ok(Next::Continue)
    });
    Some(footprint)
}
