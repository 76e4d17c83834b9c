//! Image reads, writes and queries.
#![allow(unsafe_code)]

use crate::Error;
use crate::access::lane::Attempt;
use crate::access::{Event, Mode};
use crate::allocation::Allocation;
use crate::checks::{bounds, race, uninitialized};
use crate::faults::{Blame, Story};
use crate::group::Group;
use crate::observer;
use crate::site::Call;
use wavegrind_codegen::abi;
use wavegrind_findings::{Kind, Severity};
use wavegrind_image::{Coordinates, ImageLayout};
use wavegrind_ir::{ImageQuery, MAX_LANES, Op, Service, Texel, Type};

const MAX_TEXEL_BYTES: usize = 16;

fn image<'a>(group: &Group<'a>, pointer: u64) -> Option<(usize, &'a ImageLayout)> {
    let allocation = abi::split_pointer(pointer).0;
    Some((allocation, group.run.descriptions.get(allocation)?.image.as_ref()?))
}

pub fn query(group: &Group, pointer: u64, query: ImageQuery) -> u64 {
    image(group, pointer).map_or(0, |(_, layout)| layout.query(query).into())
}

/// A lane's image, once any fault in using it this way has been reported.
fn usable_image<'a>(group: &mut Group<'a>, call: Call, lane: usize, mode: Mode) -> Option<(usize, &'a ImageLayout)> {
    let pointer = call.arg(0, lane);
    let found = image(group, pointer);
    let limit = |allocation: &Allocation| if mode.writes() { allocation.writable } else { allocation.readable };
    if found.is_none_or(|(allocation, _)| limit(&group.allocations[allocation]) == 0) {
        bounds::judge(group, call.site.origin, Attempt { lane, pointer, bytes: 1, align: 1, skew: 0, mode });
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

/// Returns whether the wavefront must stop.
pub fn read(group: &mut Group, call: Call) -> bool {
    uninitialized::operands(group, call, &call.site.args[1..], "an image coordinate");
    check_texel_type(group, call);
    let is_float = group.run.kernel.plan.function().ty(call.site.args[2].value) == Type::F32;
    let (mut undefined, mut images) = (0u64, [0; MAX_LANES]);
    for lane in abi::lanes(call.mask) {
        let mut channels = [0; 4];
        if let Some((allocation, layout)) = usable_image(group, call, lane, Mode::Load) {
            let bits = [2, 3, 4].map(|arg| call.arg(arg, lane) as u32);
            let at = if is_float {
                Coordinates::Float(bits.map(f32::from_bits))
            } else {
                Coordinates::Integer(bits.map(u32::cast_signed))
            };
            let (Allocation { start, shadow, polarity, .. }, size) =
                (group.allocations[allocation], group.run.descriptions[allocation].size);
            // Filtering also fetches texels that get no weight, so only all of them together count.
            let (mut fetched, mut defined) = (false, false);
            let fetch = |offset: usize, texel: &mut [u8]| {
                show(group, call, lane, Ok(offset), None);
                if (offset + texel.len()) as u64 <= size {
                    // SAFETY: the texel is inside the allocation, and a shadow is as large as that.
                    unsafe {
                        start.add(offset).copy_to_nonoverlapping(texel.as_mut_ptr(), texel.len());
                        defined |= shadow.is_null() || *shadow.add(offset) == polarity;
                    }
                    fetched = true;
                }
            };
            channels = layout.read(call.arg(1, lane) as u32, at, fetch).unwrap_or_else(|outside| {
                show(group, call, lane, Err(outside.texel), None);
                report_outside(group, call, lane, allocation, outside.texel, Mode::Load);
                outside.value
            });
            (undefined, images[lane]) = (undefined | u64::from(fetched && !defined) << lane, allocation);
        }
        call.site
            .results
            .iter()
            .zip(channels)
            .for_each(|(result, channel)| call.frame.set(result.place, lane, channel.into()));
    }
    if undefined == 0 {
        call.site.results.iter().for_each(|result| call.frame.set_all(result.shadow, 0));
        return false;
    }
    uninitialized::loaded(
        group,
        call,
        |lane, _| if undefined >> lane & 1 != 0 { u32::MAX.into() } else { 0 },
        |lane| (images[lane], 0),
    )
}

pub fn write(group: &mut Group, call: Call) -> Result<(), Error> {
    uninitialized::operands(group, call, &call.site.args[1..4], "an image coordinate");
    if let Some((allocation, layout)) = image(group, call.arg(0, call.first_lane())) {
        let kept = (0..4).filter(|channel| layout.format.order().channels().contains(channel));
        uninitialized::texel(group, call, allocation, kept.map(|channel| call.site.args[4 + channel]));
    }
    check_texel_type(group, call);
    for lane in abi::lanes(call.mask) {
        let Some((allocation, layout)) = usable_image(group, call, lane, Mode::Store) else { continue };
        let at = [1, 2, 3].map(|arg| call.arg(arg, lane) as i32);
        let mut texel = [0; MAX_TEXEL_BYTES];
        let texel = &mut texel[..layout.format.bytes()];
        layout.format.pack([4, 5, 6, 7].map(|arg| call.arg(arg, lane) as u32), texel);
        show(group, call, lane, layout.locate(at).ok_or(at), Some(texel));
        let Some(offset) = layout.locate(at) else {
            report_outside(group, call, lane, allocation, at, Mode::Store);
            continue;
        };
        race::observe_texel(group, call, &Event::of_lane(allocation, offset as i64, lane), texel);
        for (piece, offset) in texel.chunks(8).zip((offset as i64..).step_by(8)) {
            let Some(cell) = group.cell(allocation, offset, piece.len(), lane, Mode::Store) else { continue };
            group.write(cell, piece.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)), 0)?;
        }
    }
    Ok(())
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
        let axes = layout.map_or(3, |layout| layout.dimensions() + usize::from(layout.is_array()));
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
