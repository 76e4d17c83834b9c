//! The general handlers for one 4-byte component, with checks watching or undefined bits to follow.
#![allow(unsafe_code)]

use super::quick::{load, store};
use super::{Event, Path, Uniform, observe, shared};
use crate::allocation::Allocation;
use crate::group::Group;
use crate::site::Call;
use wavegrind_codegen::{CHUNK, abi};
use wavegrind_ir::MAX_LANES;
use wavegrind_simd::{Chunk, Cpu};

pub struct Load;
pub struct Store;

/// Defined words of a shadow, by its polarity.
static DEFINED: [[u32; MAX_LANES]; 2] = [[0; MAX_LANES], [u32::MAX; MAX_LANES]];

impl Path for Load {
    #[inline(always)]
    fn limit(allocation: &Allocation) -> u64 {
        allocation.readable
    }

    #[inline(always)]
    fn access<C: Cpu>(group: &mut Group, call: Call, event: &Event, _: Uniform) -> u32 {
        observe(group, call, event);
        let (allocation, out) = (&group.allocations[event.allocation], call.frame.at(call.site.access.home));
        let mut defined = u64::MAX;
        // SAFETY: an event lies inside its allocation, a shadow is as large as that, and the home is a lane array.
        unsafe {
            if !allocation.shadow.is_null() {
                load::<C, u32>(allocation.shadow, 0, event, out);
                let expected = C::splat(allocation.polarity.cast_signed().into());
                for chunk in 0..MAX_LANES / CHUNK {
                    let differing = !C::new(*out.cast::<Chunk>().add(chunk)).equal(expected);
                    defined ^= u64::from(differing) << (chunk * CHUNK);
                }
            }
            load::<C, u32>(allocation.start, allocation.look_ahead(event.index), event, out);
        }
        shared::pass_definedness::<u32>(group, call, event, event.mask & !defined == 0)
    }
}

impl Path for Store {
    #[inline(always)]
    fn limit(allocation: &Allocation) -> u64 {
        allocation.writable
    }

    #[inline(always)]
    fn access<C: Cpu>(group: &mut Group, call: Call, event: &Event, uniform: Uniform) -> u32 {
        if call.site.access.stores_undefined(call) {
            return super::lane::access(group, call, uniform);
        }
        observe(group, call, event);
        group.changes += 1;
        let allocation = &group.allocations[event.allocation];
        let ahead = allocation.look_ahead(event.index);
        // SAFETY: as for a load.
        unsafe {
            store::<C, u32>(allocation.start, ahead, event, call.frame.at(call.site.access.home));
            if !allocation.shadow.is_null() {
                store::<C, u32>(
                    allocation.shadow,
                    ahead,
                    event,
                    DEFINED[usize::from(allocation.polarity != 0)].as_ptr(),
                );
            }
        }
        abi::CONTINUE
    }
}
