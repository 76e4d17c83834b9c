//! Lays out a wavefront's frame. Slots are reused along the block order, as lanes only move forwards
//! between back-edges.

use super::lives::{Life, Lives};
use super::{Plan, Reader};
use crate::{Variant, abi};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use wavegrind_ir::*;
use wavegrind_passes::pointer::Object;

/// The most private memory that a work-item may have.
pub const MAX_PRIVATE_BYTES: u64 = 4 << 20;
const LINE: u32 = 64;
pub(super) const SCALAR_BYTES: u32 = 8;
pub(crate) const WIDE_BYTES: u32 = 8 * MAX_LANES as u32;

/// A frame is `2 * shadow` bytes, aligned to 64, and starts zeroed.
#[derive(Default)]
pub struct FrameLayout {
    /// From a value or a private byte to its undefined bits.
    pub shadow: u32,
    /// What the engine must fill in, besides the parameters.
    pub queries: Vec<(Query, crate::Place)>,
    /// Slots whose shadows only the precise variant keeps. Clear them on moving to it.
    pub unshadowed: Vec<Range<u32>>,
    /// A work-item's private memory.
    pub private_bytes: u64,
    /// Where each private array starts. Its words are interleaved: word `w` of lane `l` lies
    /// `4 * (64 * w + l)` bytes in.
    pub private: FxHashMap<Slot, u32>,
    homes: SecondaryMap<Value, Option<u32>>,
    readers: SecondaryMap<Value, Reader>,
    /// A mask for each block, by position, of the lanes that wait there.
    pending: u32,
    /// Lane arrays for calling library functions on uniform values.
    scratch: u32,
}

impl FrameLayout {
    pub(super) fn new(plan: &Plan) -> Result<Self, String> {
        let function = plan.function();
        let mut frame = Self::default();
        let mut slots = Slots { end: abi::HEADER_BYTES, free: FxHashMap::default() };
        frame.pending = slots.reserve(SCALAR_BYTES * plan.prepared.loops.order.len() as u32);

        let mut lives = Lives::new(plan).lives;
        let mut scratch_arrays = 0;
        for inst in plan.prepared.loops.order.iter().flat_map(|&block| &function.blocks[block].insts) {
            match inst.op {
                Op::Query(query) => {
                    let value = inst.results[0];
                    let offset = slots.take(std::mem::take(&mut lives[value]).bytes, false);
                    frame.homes[value] = Some(offset);
                    frame
                        .queries
                        .push((query, crate::Place::in_frame(offset, function.ty(value), plan.is_varying(value))));
                }
                Op::Library(_) if !inst.results.iter().any(|&result| plan.is_varying(result)) => {
                    scratch_arrays = scratch_arrays.max(inst.args.len() + inst.results.len())
                }
                _ => {}
            }
        }
        frame.assign_homes(plan, &lives, &mut slots);
        frame.scratch = slots.reserve(WIDE_BYTES * scratch_arrays as u32);

        for &object in plan.prepared.objects.iter() {
            let Object::Slot(slot) = object else { continue };
            if plan.prepared.read_only.tables.contains_key(&slot) {
                continue;
            }
            let bytes = function.slots[slot].size.next_multiple_of(4);
            frame.private_bytes = frame.private_bytes.saturating_add(bytes);
            if frame.private_bytes > MAX_PRIVATE_BYTES {
                return Err(format!("`{}` needs more than {MAX_PRIVATE_BYTES} bytes of private memory", function.name));
            }
            frame.private.insert(slot, slots.reserve(bytes as u32 * MAX_LANES as u32));
        }
        frame.shadow = slots.end;
        Ok(frame)
    }

    fn assign_homes(&mut self, plan: &Plan, lives: &SecondaryMap<Value, Life>, slots: &mut Slots) {
        let taint = plan.taint(Variant::Optimistic);
        let mut values: Vec<Value> =
            lives.iter().filter(|(_, life)| life.reader != Reader::None).map(|(value, _)| value).collect();
        values.sort_by_key(|&value| lives[value].first);
        let mut held = BinaryHeap::<Reverse<(usize, u32, (u32, bool))>>::new();
        for value in values {
            let life = lives[value];
            while let Some(&Reverse((_, offset, kind))) = held.peek().filter(|Reverse((last, ..))| *last < life.first) {
                slots.free.entry(kind).or_default().push(offset);
                held.pop();
            }
            let shadowed = taint.has(value);
            let offset = slots.take(life.bytes, shadowed);
            held.push(Reverse((life.last, offset, (life.bytes, shadowed))));
            self.homes[value] = Some(offset);
            self.readers[value] = life.reader;
            if !shadowed {
                self.unshadowed.push(offset..offset + life.bytes);
            }
        }
        self.unshadowed.sort_by_key(|range| range.start);
        self.unshadowed.dedup();
    }

    pub(crate) fn home(&self, value: Value) -> Option<u32> {
        self.homes[value]
    }

    pub(crate) fn reader(&self, value: Value) -> Reader {
        self.readers[value]
    }

    /// Where the mask lies of the lanes that wait at the block with this position.
    pub fn pending(&self, position: usize) -> u32 {
        self.pending + SCALAR_BYTES * position as u32
    }

    pub(crate) fn scratch(&self, array: usize) -> u32 {
        self.scratch + WIDE_BYTES * array as u32
    }
}

struct Slots {
    end: u32,
    /// By size, and by whether the optimistic variant keeps their shadows.
    free: FxHashMap<(u32, bool), Vec<u32>>,
}

impl Slots {
    fn reserve(&mut self, bytes: u32) -> u32 {
        let start = self.end;
        self.end += bytes.next_multiple_of(LINE);
        start
    }

    fn take(&mut self, bytes: u32, shadowed: bool) -> u32 {
        if let Some(offset) = self.free.get_mut(&(bytes, shadowed)).and_then(Vec::pop) {
            return offset;
        }
        let start = self.reserve(bytes);
        self.free.entry((bytes, shadowed)).or_default().extend((start + bytes..self.end).step_by(bytes as usize));
        start
    }
}
