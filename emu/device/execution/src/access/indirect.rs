//! Prefetches for loops such as `for (k = first[i]; k < first[i + 1]; k++) sum += x[list[k]];`.
//!
//! A lane that runs alone has few of its cache misses in flight at once. But the lists of a wavefront's
//! lanes mostly lie end to end, so all that they name can be asked for in one short loop.
#![allow(unsafe_code)]

use super::AccessSite;
use crate::Group;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavegrind_codegen::abi::Window;
use wavegrind_codegen::{Place, Plan, Summary};
use wavegrind_ir::{Op, Type, Value};
use wavegrind_passes::pointer;
use wavegrind_simd::prefetch_for_later;

/// Lists that start further apart than this, on average, are not taken to lie end to end.
const LONGEST_LIST: u64 = 64;

/// A load whose index comes from a list.
#[derive(Clone, Copy, PartialEq)]
pub struct IndirectLoad {
    base: Place,
    scale: u32,
}

pub type IndirectLoads = SmallVec<[IndirectLoad; 1]>;

/// By the value that is their index.
pub fn indirect_loads(plan: &Plan) -> FxHashMap<Value, IndirectLoads> {
    let loops = &plan.prepared.loops;
    let mut all = FxHashMap::<Value, IndirectLoads>::default();
    let in_loops = loops.order.iter().filter(|&&block| loops.innermost(block).is_some());
    let insts = in_loops.flat_map(|&block| &plan.function().blocks[block].insts);
    let loads = insts.filter(|inst| matches!(inst.op, Op::Load(_)));
    for parts in loads.filter_map(|load| plan.prepared.indexing(load.args[0])) {
        let Some(base) = plan.place(parts.base).filter(|_| plan.function().ty(parts.index) == Type::I32) else {
            continue;
        };
        let known = all.entry(parts.index).or_default();
        let indirect_load = IndirectLoad { base, scale: parts.scale };
        if !known.contains(&indirect_load) {
            known.push(indirect_load);
        }
    }
    all
}

/// # Safety
/// `window` is open on the indices of a site that loads lists, for the running wavefront.
pub unsafe fn look_ahead(group: &Group, site: &AccessSite, window: &Window) {
    let frame = group.running_wavefront().frame();
    for indirect_load in &site.indirect_loads {
        // SAFETY: an indirect load's place is from the plan.
        let (number, offset) = pointer::split(unsafe { frame.register(indirect_load.base) }.get(0));
        let Some(target) = group.views.get(number).filter(|target| target.is_streamed) else { continue };
        // SAFETY: a site with indices has a summary there, and any bits are valid for these two fields.
        let [least, most] = unsafe {
            let summary = frame.at::<Summary>(site.summary);
            [(*summary).min, (*summary).max].map(|index| u64::from(index as u32))
        };
        if most.wrapping_sub(least) > LONGEST_LIST * group.dispatch().width() as u64 {
            return;
        }
        let origin = target.start.wrapping_offset(offset as isize);
        for place in least..(most + 1).min(window.count) {
            // SAFETY: each of a window's places holds one of the site's values, which is a word.
            let index = unsafe {
                window.start.add(place as usize * site.geometry.scale as usize).cast::<i32>().read_unaligned()
            };
            prefetch_for_later(origin.wrapping_offset(index as isize * indirect_load.scale as isize));
        }
    }
}
