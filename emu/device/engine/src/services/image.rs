//! Image reads, writes and queries.
#![allow(unsafe_code)]

use crate::access::lane::Attempt;
use crate::access::{Event, Mode};
use crate::allocation::Allocation;
use crate::checks::{bounds, race, uninitialized};
use crate::faults::{Blame, Story};
use crate::group::Group;
use crate::observer;
use crate::site::Call;
use std::mem::transmute;
use wavegrind_codegen::{Place, abi};
use wavegrind_findings::{Kind, Severity};
use wavegrind_image::{Coordinates, ImageLayout, Offset, Quad, Texels, texel_bytes};
use wavegrind_ir::{ImageQuery, MAX_LANES, Op, Service, Texel, Type, lanes_of};
use wavegrind_simd::widest;

fn image<'a>(group: &Group<'a>, pointer: u64) -> Option<(usize, &'a ImageLayout)> {
    let allocation = abi::split_pointer(pointer).0;
    Some((allocation, group.run.descriptions.get(allocation)?.image.as_ref()?))
}

pub fn query(group: &Group, pointer: u64, query: ImageQuery) -> u64 {
    image(group, pointer).map_or(0, |(_, layout)| layout.query(query).into())
}

/// The first of `lanes`, with those whose first `count` operands are the same.
fn alike(call: Call, lanes: u64, count: usize) -> u64 {
    let first = lanes.trailing_zeros() as usize;
    let varying = (0..count).filter(|&arg| matches!(call.site.args[arg].place, Place::Narrow(_) | Place::Wide(_)));
    varying.fold(lanes, |lanes, arg| {
        let same = lanes_of(lanes).filter(|&lane| call.arg(arg, lane) == call.arg(arg, first));
        same.fold(0, |mask, lane| mask | 1 << lane)
    })
}

/// The image that some lanes share, once any fault in using it this way has been reported.
fn usable_image<'a>(group: &mut Group<'a>, call: Call, lanes: u64, mode: Mode) -> Option<(usize, &'a ImageLayout)> {
    let pointer = call.arg(0, lanes.trailing_zeros() as usize);
    let found = image(group, pointer);
    let limit = |allocation: &Allocation| if mode.writes() { allocation.writable } else { allocation.readable };
    if found.is_none_or(|(allocation, _)| limit(&group.allocations[allocation]) == 0) {
        for lane in lanes_of(lanes) {
            bounds::judge(group, call.site.origin, Attempt { lane, pointer, bytes: 1, align: 1, skew: 0, mode });
        }
    }
    found
}

/// The function must suit the image's format. Cards pass the bits on as they are, which some programs rely on.
fn check_texel_type(group: &mut Group, call: Call) {
    let Some(Op::Service(Service::ImageRead(used) | Service::ImageWrite(used))) = call.site.op else { return };
    let Some((allocation, layout)) = image(group, call.arg(0, call.first_lane())) else { return };
    let held = layout.format.texel();
    if held == used {
        return;
    }
    let words = |texel| match texel {
        Texel::Float => ("floats", "f"),
        Texel::Signed => ("signed integers", "i"),
        Texel::Unsigned => ("unsigned integers", "ui"),
    };
    let ((used, _), (held, suffix)) = (words(used), words(held));
    let blame = Blame { severity: Severity::Warning, ..group.blame(Kind::AccessMode, call.site.origin, call.mask) };
    group.report(blame, |group| Story {
        message: format!("the image {} is accessed as {used}, but its format gives {held}", group.run.name(allocation)),
        label: "the values are undefined".into(),
        help: Some(format!("use read_image{suffix} and write_image{suffix}, or change the channel data type")),
        ..Story::default()
    });
}

/// One image's memory, for the lanes of one call.
struct Reader<'a, 'g> {
    group: &'a mut Group<'g>,
    call: Call<'a>,
    allocation: usize,
    texel_bytes: usize,
    /// Lanes. Filtering also fetches texels that get no weight, so only all of them together count as undefined.
    fetched: u64,
    defined: u64,
    outside: u64,
}

impl Reader<'_, '_> {
    #[inline(always)]
    fn fetch_as<T: Copy + Into<u32>, const WORDS: usize>(
        &mut self,
        offsets: &[Offset; MAX_LANES],
        words: &mut Quad<MAX_LANES>,
    ) {
        let (start, size) =
            (self.group.allocations[self.allocation].start, self.group.run.descriptions[self.allocation].size);
        let Some(last) = (size as usize).checked_sub(size_of::<[T; WORDS]>()) else { return };
        for (lane, offset) in offsets.iter().enumerate() {
            // SAFETY: the texel is inside the allocation.
            let texel = unsafe { start.add(offset.get().unwrap_or(0).min(last)).cast::<[T; WORDS]>().read_unaligned() };
            for (word, bits) in words.iter_mut().zip(texel) {
                word[lane] = bits.into();
            }
        }
    }
}

impl Texels<MAX_LANES> for Reader<'_, '_> {
    #[inline(always)]
    fn fetch(&mut self, offsets: &[Offset; MAX_LANES], words: &mut Quad<MAX_LANES>) {
        match self.texel_bytes {
            1 => self.fetch_as::<u8, 1>(offsets, words),
            2 => self.fetch_as::<u16, 1>(offsets, words),
            4 => self.fetch_as::<u32, 1>(offsets, words),
            8 => self.fetch_as::<u32, 2>(offsets, words),
            _ => self.fetch_as::<u32, 4>(offsets, words),
        }
        let Allocation { shadow, polarity, .. } = self.group.allocations[self.allocation];
        if shadow.is_null() && self.group.sink.is_none() {
            return;
        }
        let size = self.group.run.descriptions[self.allocation].size as usize;
        for (lane, offset) in offsets.iter().enumerate().filter_map(|(lane, offset)| Some((lane, offset.get()?))) {
            show(self.group, self.call, lane, Ok(offset), None);
            self.fetched |= 1 << lane;
            // SAFETY: a shadow is as large as its allocation.
            let is_defined = shadow.is_null() || offset >= size || unsafe { *shadow.add(offset) } == polarity;
            self.defined |= u64::from(is_defined) << lane;
        }
    }

    fn outside(&mut self, lane: usize, texel: [i32; 3]) {
        if self.outside >> lane & 1 == 0 {
            self.outside |= 1 << lane;
            show(self.group, self.call, lane, Err(texel), None);
            report_outside(self.group, self.call, lane, self.allocation, texel, Mode::Load);
        }
    }
}

/// Gives some lanes their results.
#[inline(always)]
fn sample(reader: &mut Reader, layout: &ImageLayout, lanes: u64) {
    let (call, mut wanted) = (reader.call, [false; MAX_LANES]);
    for (lane, wanted) in wanted.iter_mut().enumerate() {
        *wanted = lanes >> lane & 1 != 0;
    }
    let bits = [call.words(2), call.words(3), call.words(4)];
    // SAFETY: any bits are a valid number.
    let at = unsafe {
        match reader.group.run.kernel.plan.function().ty(call.site.args[2].value) {
            Type::F32 => Coordinates::Float(transmute::<[[u32; MAX_LANES]; 3], [[f32; MAX_LANES]; 3]>(bits)),
            _ => Coordinates::Integer(transmute::<[[u32; MAX_LANES]; 3], [[i32; MAX_LANES]; 3]>(bits)),
        }
    };
    let colour = layout.read(call.arg(1, lanes.trailing_zeros() as usize) as u32, &at, &wanted, reader);
    for (result, channel) in call.site.results.iter().zip(&colour) {
        match result.place {
            // SAFETY: it is a lane array, whose inactive lanes may be overwritten.
            Place::Narrow(home) if lanes == call.mask => unsafe { *call.frame.at(home) = *channel },
            place => lanes_of(lanes).for_each(|lane| call.frame.set(place, lane, channel[lane].into())),
        }
    }
}

/// Returns whether the wavefront must stop.
pub fn read(group: &mut Group, call: Call) -> bool {
    uninitialized::operands(group, call, &call.site.args[1..], "an image coordinate");
    check_texel_type(group, call);
    let sample = widest!(|reader: &mut Reader, layout: &ImageLayout, lanes: u64| { sample(reader, layout, lanes) });
    let (mut rest, mut undefined) = (call.mask, 0);
    while rest != 0 {
        let lanes = alike(call, rest, 2);
        rest &= !lanes;
        let Some((allocation, layout)) = usable_image(group, call, lanes, Mode::Load) else {
            let results = call.site.results.iter();
            results.for_each(|result| lanes_of(lanes).for_each(|lane| call.frame.set(result.place, lane, 0)));
            continue;
        };
        let texel_bytes = layout.format.bytes();
        let mut reader = Reader { group, call, allocation, texel_bytes, fetched: 0, defined: 0, outside: 0 };
        // SAFETY: `widest` chose code that this processor can run.
        unsafe { sample(&mut reader, layout, lanes) }
        undefined |= reader.fetched & !reader.defined;
    }
    if undefined == 0 {
        call.site.results.iter().for_each(|result| call.frame.set_all(result.shadow, 0));
        return false;
    }
    uninitialized::loaded(
        group,
        call,
        |lane, _| if undefined >> lane & 1 != 0 { u32::MAX.into() } else { 0 },
        |lane| (abi::split_pointer(call.arg(0, lane)).0, 0),
    )
}

pub fn write(group: &mut Group, call: Call) {
    uninitialized::operands(group, call, &call.site.args[1..4], "an image coordinate");
    if let Some((allocation, layout)) = image(group, call.arg(0, call.first_lane())) {
        let kept = (0..4).filter(|channel| layout.format.order().channels().contains(channel));
        uninitialized::texel(group, call, allocation, kept.map(|channel| call.site.args[4 + channel]));
    }
    check_texel_type(group, call);
    let pack =
        widest!(|layout: &ImageLayout, colour: &mut Quad<MAX_LANES>| { *colour = layout.format.pack_lanes(colour) });
    let (mut rest, at) = (call.mask, [1, 2, 3].map(|arg| call.words(arg)));
    while rest != 0 {
        let lanes = alike(call, rest, 1);
        rest &= !lanes;
        let Some((allocation, layout)) = usable_image(group, call, lanes, Mode::Store) else { continue };
        let (mut words, bytes) = ([4, 5, 6, 7].map(|arg| call.words(arg)), layout.format.bytes());
        // SAFETY: `widest` chose code that this processor can run.
        unsafe { pack(layout, &mut words) }
        for lane in lanes_of(lanes) {
            let (at, texel) = ([at[0][lane] as i32, at[1][lane] as i32, at[2][lane] as i32], texel_bytes(&words, lane));
            let offset = layout.locate(at);
            show(group, call, lane, offset.ok_or(at), Some(&texel[..bytes]));
            match offset {
                Some(offset) => {
                    write_texel(group, call, &Event::of_lane(allocation, offset as i64, lane), &texel[..bytes])
                }
                None => report_outside(group, call, lane, allocation, at, Mode::Store),
            }
        }
    }
}

#[inline(always)]
fn write_texel(group: &mut Group, call: Call, event: &Event, texel: &[u8]) {
    race::observe_texel(group, call, event, texel);
    let (description, offset) = (&group.run.descriptions[event.allocation], event.origin as usize);
    if (offset + texel.len()) as u64 > description.size || description.drops(Mode::Store) {
        return;
    }
    let Allocation { start, shadow, polarity, .. } = group.allocations[event.allocation];
    group.changes += 1;
    // SAFETY: the texel is inside the allocation, and a shadow is as large as that.
    unsafe {
        start.add(offset).copy_from_nonoverlapping(texel.as_ptr(), texel.len());
        if !shadow.is_null() {
            shadow.add(offset).write_bytes(polarity, texel.len());
        }
    }
}

/// Shows an observer the texel at an offset, or at coordinates that lie outside the image.
#[inline]
fn show(group: &Group, call: Call, lane: usize, at: Result<usize, [i32; 3]>, written: Option<&[u8]>) {
    let Some((allocation, layout)) = group.sink.as_ref().and_then(|_| image(group, call.arg(0, lane))) else { return };
    let beyond = |texel: [i32; 3]| {
        let along = |axis: usize| i128::from(texel[axis]) * layout.strides()[axis] as i128;
        let farthest = 1 << (abi::OFFSET_BITS - 2);
        (along(0) + along(1) + along(2)).clamp(-farthest, farthest) as i64
    };
    let pointer = abi::pointer(allocation, at.map_or_else(beyond, |offset| offset as i64));
    let mode = if written.is_some() { Mode::Store } else { Mode::Load };
    let attempt = Attempt { lane, pointer, bytes: layout.format.bytes() as u64, align: 1, skew: 0, mode };
    observer::show_one(group, call, attempt, at.is_err(), written.unwrap_or_default());
}

fn report_outside(group: &mut Group, call: Call, lane: usize, allocation: usize, texel: [i32; 3], mode: Mode) {
    group.report(group.blame(Kind::OutOfBounds, call.site.origin, 1 << lane), |group| {
        let (run, layout) = (group.run, group.run.descriptions[allocation].image);
        let axes = layout.map_or(3, |layout| layout.axes());
        let at = texel[..axes].iter().map(i32::to_string).collect::<Vec<_>>().join(", ");
        let size =
            layout.iter().flat_map(|layout| &layout.size[..axes]).map(usize::to_string).collect::<Vec<_>>().join(" × ");
        let (who, name) = (run.work_item(group.index, group.item(lane)), run.name(allocation));
        let help = if mode.writes() {
            "test the coordinates first"
        } else {
            "use a sampler with CLK_ADDRESS_CLAMP_TO_EDGE or CLK_ADDRESS_CLAMP, or test the coordinates first"
        };
        Story {
            message: format!("{who} {} texel ({at}), outside the image {name}", mode.verb()),
            label: "out of range".into(),
            notes: vec![format!("{name} has {size} texels")],
            help: Some(help.into()),
            ..Story::default()
        }
    });
}
