//! Image reads and writes.
#![allow(unsafe_code)]

use crate::bounds::Batch;
use crate::group::Next;
use crate::request::{AccessRequest, Payload};
use crate::view::View;
use crate::{AccessKind, Call, Dispatch, Group, PointerTarget, Problem, lanes_where};
use wavegrind_image::{Coordinates, ImageLayout, MAX_TEXEL_BYTES, Offset, Quad, Texels, texel_bytes};
use wavegrind_ir::{MAX_LANES, Type, lanes_of};
use wavegrind_simd::widest_safe;

impl Dispatch<'_> {
    /// The allocation that an image operand names, and its layout.
    pub fn image(&self, operand: u64) -> Option<(usize, &ImageLayout)> {
        let allocation = self.target_of(operand).allocation;
        Some((allocation, self.allocations()[allocation].image.as_ref()?))
    }
}

/// The image that some lanes share. Any fault in using it this way is announced.
fn check_image<'a>(group: &Group<'a>, call: Call, lanes: u64, kind: AccessKind) -> Option<(usize, &'a ImageLayout)> {
    let dispatch = group.dispatch();
    let operand = call.arg(0).get(lanes.trailing_zeros() as usize);
    let image = dispatch.image(operand);
    let PointerTarget { allocation, offset } = dispatch.target_of(operand);
    let problem = match image {
        None => Problem::NoAllocation,
        Some(_) if !dispatch.allocations()[allocation].allows(kind) => Problem::Forbidden,
        Some(_) => return image,
    };
    let request = AccessRequest::of_service(kind, 1, Payload::Bytes { bytes: &[0], stride: 0 });
    Batch { call, request, allocation, offsets: &[offset; MAX_LANES] }.announce_problem(group, lanes, problem);
    image
}

/// Announces that a lane's texel lies outside an image. Its offset is where it would be in an endless one.
fn announce_outside(group: &Group, batch: Batch, layout: &ImageLayout, lane: usize, texel: [i32; 3]) {
    const FARTHEST: i128 = 1 << 38;
    let along = |axis: usize| i128::from(texel[axis]) * layout.strides()[axis] as i128;
    let offset = (along(0) + along(1) + along(2)).clamp(-FARTHEST, FARTHEST) as i64;
    Batch { offsets: &[offset; MAX_LANES], ..batch }.announce_problem(group, 1 << lane, Problem::OutsideImage(texel));
}

/// One image's memory, for some lanes of one call.
struct Reader<'a, 'g> {
    group: &'a Group<'g>,
    call: Call<'a>,
    allocation: usize,
    layout: &'a ImageLayout,
    /// Filtering also fetches texels that get no weight. So a lane's result is undefined only if all that it fetched are.
    fetching_lanes: u64,
    defined_lanes: u64,
    outside_lanes: u64,
}

impl Reader<'_, '_> {
    fn size(&self) -> usize {
        self.group.dispatch().allocations()[self.allocation].size as usize
    }

    fn batch<'a>(&'a self, offsets: &'a [i64; MAX_LANES]) -> Batch<'a> {
        let request = AccessRequest::of_service(AccessKind::Load, self.layout.format.bytes(), Payload::NONE);
        Batch { call: self.call, request, allocation: self.allocation, offsets }
    }

    #[inline(always)]
    fn fetch_as<T: Copy + Into<u32>, const WORDS: usize>(
        &self,
        offsets: &[Offset; MAX_LANES],
        words: &mut Quad<MAX_LANES>,
    ) {
        let start = self.group.views[self.allocation].start;
        let Some(last) = self.size().checked_sub(size_of::<[T; WORDS]>()) else { return };
        for (lane, offset) in offsets.iter().enumerate() {
            // SAFETY: the texel is inside the allocation.
            let texel = unsafe { start.add(offset.get().unwrap_or(0).min(last)).cast::<[T; WORDS]>().read_unaligned() };
            for (word, bits) in words.iter_mut().zip(texel) {
                word[lane] = bits.into();
            }
        }
    }

    fn announce(&self, offsets: &[Offset; MAX_LANES]) {
        let lanes = lanes_where(u64::MAX, |lane| offsets[lane].get().is_some());
        self.batch(&offsets.map(|offset| offset.get().unwrap_or(0) as i64)).announce_events(self.group, lanes);
    }

    fn note_definedness(&mut self, offsets: &[Offset; MAX_LANES]) {
        let View { shadow, polarity, .. } = self.group.views[self.allocation];
        for (lane, offset) in offsets.iter().enumerate().filter_map(|(lane, offset)| Some((lane, offset.get()?))) {
            // SAFETY: the caller has found a shadow, which is as large as its allocation.
            let is_defined = offset >= self.size() || unsafe { *shadow.add(offset) } == polarity;
            self.fetching_lanes |= 1 << lane;
            self.defined_lanes |= u64::from(is_defined) << lane;
        }
    }

    /// Gives some lanes their results.
    #[inline(always)]
    fn sample(&mut self, lanes: u64) {
        let call = self.call;
        let first_lane = lanes.trailing_zeros() as usize;
        let mut wanted = [false; MAX_LANES];
        for (lane, wanted) in wanted.iter_mut().enumerate() {
            *wanted = lanes >> lane & 1 != 0;
        }
        let bits = [call.arg(2).bits().words(), call.arg(3).bits().words(), call.arg(4).bits().words()];
        // SAFETY: any bits are a valid number. `map` is not always inlined, and would lose the vector instructions.
        let coordinates = unsafe {
            use std::mem::transmute;
            match self.group.dispatch().analysis().prepared.function.ty(call.arg(2).value()) {
                Type::F32 => Coordinates::Float(transmute::<[[u32; MAX_LANES]; 3], [[f32; MAX_LANES]; 3]>(bits)),
                _ => Coordinates::Integer(transmute::<[[u32; MAX_LANES]; 3], [[i32; MAX_LANES]; 3]>(bits)),
            }
        };
        let sampler = call.arg(1).get(first_lane) as u32;
        let colour = self.layout.read(sampler, &coordinates, &wanted, self);
        for (result, channel) in call.results().zip(&colour) {
            if lanes == call.mask() {
                result.bits().set_words(channel, first_lane);
            } else {
                lanes_of(lanes).for_each(|lane| result.bits().set(lane, channel[lane].into()));
            }
        }
    }
}

impl Texels<MAX_LANES> for Reader<'_, '_> {
    #[inline(always)]
    fn fetch(&mut self, offsets: &[Offset; MAX_LANES], words: &mut Quad<MAX_LANES>) {
        if self.group.is_watched(self.call, self.allocation) {
            self.announce(offsets);
        }
        match self.layout.format.bytes() {
            1 => self.fetch_as::<u8, 1>(offsets, words),
            2 => self.fetch_as::<u16, 1>(offsets, words),
            4 => self.fetch_as::<u32, 1>(offsets, words),
            8 => self.fetch_as::<u32, 2>(offsets, words),
            _ => self.fetch_as::<u32, 4>(offsets, words),
        }
        if !self.group.views[self.allocation].shadow.is_null() {
            self.note_definedness(offsets);
        }
    }

    fn outside(&mut self, lane: usize, texel: [i32; 3]) {
        if self.outside_lanes >> lane & 1 == 0 {
            self.outside_lanes |= 1 << lane;
            announce_outside(self.group, self.batch(&[0; MAX_LANES]), self.layout, lane, texel);
        }
    }
}

/// The operands are the image, the sampler and three coordinates.
pub fn read(group: &Group, call: Call) -> Next {
    let sample = widest_safe!(|reader: &mut Reader, lanes: u64| { reader.sample(lanes) });
    let mut undefined_lanes = 0;
    for lanes in call.sets_of_like_lanes(2) {
        let Some((allocation, layout)) = check_image(group, call, lanes, AccessKind::Load) else {
            call.results().for_each(|result| lanes_of(lanes).for_each(|lane| result.bits().set(lane, 0)));
            continue;
        };
        let mut reader =
            Reader { group, call, allocation, layout, fetching_lanes: 0, defined_lanes: 0, outside_lanes: 0 };
        sample(&mut reader, lanes);
        undefined_lanes |= reader.fetching_lanes & !reader.defined_lanes;
    }
    if undefined_lanes == 0 {
        call.define_results();
        return Next::Continue;
    }
    let bits = |lane: usize, _| if undefined_lanes >> lane & 1 != 0 { u32::MAX.into() } else { 0 };
    group.load_undefined(call, bits, |lane| group.dispatch().target_of(call.arg(0).get(lane)))
}

/// The operands are the image, three coordinates and four channels.
pub fn write(group: &mut Group, call: Call) {
    let pack = widest_safe!(|layout: &ImageLayout, colour: &mut Quad<MAX_LANES>| {
        *colour = layout.format.pack_lanes(colour)
    });
    let coordinates = [1, 2, 3].map(|arg| call.arg(arg).bits().words());
    for lanes in call.sets_of_like_lanes(1) {
        let Some((allocation, layout)) = check_image(group, call, lanes, AccessKind::Store) else { continue };
        let mut words = [4, 5, 6, 7].map(|arg| call.arg(arg).bits().words());
        pack(layout, &mut words);
        let mut texels = [[0; MAX_TEXEL_BYTES]; MAX_LANES];
        lanes_of(lanes).for_each(|lane| texels[lane] = texel_bytes(&words, lane));

        let bytes = layout.format.bytes();
        let payload = Payload::Bytes { bytes: texels.as_flattened(), stride: MAX_TEXEL_BYTES };
        let batch = Batch {
            call,
            request: AccessRequest::of_service(AccessKind::Store, bytes, payload),
            allocation,
            offsets: &[0; MAX_LANES],
        };
        let mut offsets = [0; MAX_LANES];
        let mut inside = 0;
        for lane in lanes_of(lanes) {
            let texel = [0, 1, 2].map(|axis| coordinates[axis][lane] as i32);
            match layout.locate(texel) {
                Some(offset) => {
                    offsets[lane] = offset as i64;
                    inside |= 1 << lane;
                }
                None => announce_outside(group, batch, layout, lane, texel),
            }
        }
        Batch { offsets: &offsets, ..batch }.announce_events(group, inside);
        lanes_of(inside)
            .for_each(|lane| write_texel(group, allocation, offsets[lane] as usize, &texels[lane][..bytes]));
    }
}

#[inline(always)]
fn write_texel(group: &mut Group, allocation: usize, offset: usize, texel: &[u8]) {
    let View { start, shadow, polarity, drops_writes, .. } = group.views[allocation];
    if (offset + texel.len()) as u64 > group.dispatch().allocations()[allocation].size || drops_writes {
        return;
    }
    group.changes += 1;
    // SAFETY: the texel is inside the allocation, and a shadow is as large as that.
    unsafe {
        start.add(offset).copy_from_nonoverlapping(texel.as_ptr(), texel.len());
        if !shadow.is_null() {
            shadow.add(offset).write_bytes(polarity, texel.len());
        }
    }
}
