//! The one test that shows a whole wavefront's access to be in order.

use super::{Event, Geometry, Mode, lane};
use crate::allocation::{Backing, watch};
use crate::checks::bounds;
use crate::group::Group;
use crate::site::Call;
use wavegrind_codegen::{Summary, abi};

/// The uniform parts of an address.
#[derive(Clone, Copy)]
pub struct Uniform {
    pub base: u64,
    pub addend: u32,
}

/// The event, if one test shows that every lane of `index` is in order. `limit` is given the allocation's number.
#[inline(always)]
pub fn locate<'a>(
    group: &Group,
    call: Call,
    index: &'a Summary,
    uniform: Uniform,
    limit: impl Fn(usize) -> u64,
) -> Option<Event<'a>> {
    locate_as(call.site.access.geometry, group, call.mask, index, uniform, limit)
}

#[inline(always)]
pub fn locate_as<'a>(
    site: Geometry,
    group: &Group,
    mask: u64,
    index: &'a Summary,
    uniform: Uniform,
    limit: impl Fn(usize) -> u64,
) -> Option<Event<'a>> {
    let (scale, addend) = (i64::from(site.scale), uniform.addend as i32);
    let least = index.min.checked_add(addend).filter(|&least| least >= site.floor && !index.scattered)?;
    let most = index.max.checked_add(addend)?;
    let (allocation, offset) = abi::split_pointer(uniform.base.wrapping_add_signed(index.base.wrapping_mul(scale)));
    let (found, first) = (group.allocations.get(allocation)?, offset + i64::from(least) * scale);
    let inside = first >= 0 && offset + i64::from(most) * scale + i64::from(site.bytes) <= limit(allocation) as i64;
    let spacing = (i64::from(index.spacing) * scale) as u64;
    let aligned =
        (found.address.wrapping_add_signed(first - i64::from(site.skew)) | spacing) & u64::from(site.align - 1) == 0;
    (inside && aligned && site.reach.meets(found.root)).then_some(Event {
        allocation,
        mask,
        origin: offset + i64::from(addend) * scale,
        scale,
        index,
    })
}

/// The event, if the flags of its buffer are all that is wrong with it; reports those. Cards do not enforce
/// the flags, so programs break them over whole buffers, which would take too long lane by lane.
#[cold]
pub fn locate_forbidden<'a>(group: &mut Group, call: Call, index: &'a Summary, uniform: Uniform) -> Option<Event<'a>> {
    let site = &call.site.access;
    // The others may still go lane by lane, and would be counted twice.
    let stays_fast = site.mode == Mode::Load || (site.mode == Mode::Store && !site.stores_undefined(call));
    let event = locate(group, call, index, uniform, |number| {
        let description = &group.run.descriptions[number];
        let is_eligible = stays_fast && !site.private && group.allocations[number].watch & watch::OBSERVER == 0;
        match description.backing {
            Backing::Storage(..) if is_eligible && !description.drops(site.mode) => description.size,
            _ => 0,
        }
    })?;
    let attempt = lane::attempt(group.run, call, uniform, call.mask.trailing_zeros() as usize);
    group.guarded(call, |group| {
        bounds::judge_mode(group, call.site.origin, attempt, call.mask);
        Ok(false)
    });
    Some(event)
}
