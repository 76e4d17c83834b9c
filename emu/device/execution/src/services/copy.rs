//! `async_work_group_copy` and its strided form. The copy happens at once, when the whole group has reached it.

use crate::request::{AccessRequest, Payload};
use crate::{AccessKind, Call, Error, Group, PointerTarget, UndefinedBits, bounds};
use wavegrind_ir::Origin;

/// The elements on one side of an async copy.
#[derive(Clone, Copy)]
pub struct Strided {
    pub first: PointerTarget,
    /// In bytes.
    pub stride: u64,
}

#[derive(Clone, Copy)]
pub struct AsyncCopy {
    pub origin: Origin,
    /// The number of the event that it returns.
    pub event: u32,
    /// How many elements were copied.
    pub count: u64,
    pub element_bytes: u64,
    pub to: Strided,
    pub from: Strided,
}

/// That of a `double16`.
const MAX_ELEMENT_BYTES: usize = 128;
/// Elements are moved in pieces of at most this size.
const PIECE_BYTES: usize = 8;

/// Copies as the first work-item that has arrived asks.
pub fn copy(group: &mut Group, leader: Call, element_bytes: usize) -> Result<(), Error> {
    let [to, from, count, to_stride, from_stride, event] = std::array::from_fn(|arg| leader.first_arg(arg));
    let event = if event == 0 { new_event(group) } else { event as u32 };
    for (_, call, lane) in group.gathered_at(leader.site_number()) {
        call.result(0).bits().set(lane, event.into());
    }

    let dispatch = group.dispatch();
    let elements = |arg: usize, start: u64, stride: u64| {
        let roots = dispatch.analysis().roots_of(leader.arg(arg).value());
        move |element: u64| {
            dispatch.target_of(dispatch.resolve(roots, start.wrapping_add(element.wrapping_mul(stride))))
        }
    };
    let [to_stride, from_stride] = [to_stride, from_stride].map(|stride| stride.wrapping_mul(element_bytes as u64));
    let destination = elements(0, to, to_stride);
    let source = elements(1, from, from_stride);

    // The first element that lies outside ends the copy, so a wild count cannot take for ever.
    let mut copied = 0;
    while copied < count && copy_element(group, leader, destination(copied), source(copied), element_bytes)? {
        copied += 1;
    }
    let copy = AsyncCopy {
        origin: leader.origin(),
        event,
        count: copied,
        element_bytes: element_bytes as u64,
        to: Strided { first: destination(0), stride: to_stride },
        from: Strided { first: source(0), stride: from_stride },
    };
    group.announce_copy(leader, &copy);
    Ok(())
}

/// 0 stands for no event.
fn new_event(group: &mut Group) -> u32 {
    group.last_event = group.last_event.checked_add(1).unwrap_or(1);
    group.last_event
}

/// Returns whether both sides lie inside their allocations.
fn copy_element(
    group: &mut Group,
    leader: Call,
    to: PointerTarget,
    from: PointerTarget,
    bytes: usize,
) -> Result<bool, Error> {
    let lane = leader.first_lane();
    let piece = bytes.min(PIECE_BYTES);
    let source = |group: &Group, at: usize| group.scalar(from.plus(at), piece, lane, AccessKind::Load);

    let mut element = [0; MAX_ELEMENT_BYTES];
    for at in (0..bytes).step_by(piece) {
        let bits = source(group, at).map_or(0, |scalar| group.read(scalar));
        element[at..][..PIECE_BYTES].copy_from_slice(&bits.to_le_bytes());
    }
    let payload = Payload::Bytes { bytes: &element, stride: 0 };
    let check =
        |kind, target| bounds::check_one(group, leader, AccessRequest::of_service(kind, bytes, payload), lane, target);
    if !(check(AccessKind::Load, from) & check(AccessKind::Store, to)) {
        return Ok(false);
    }

    for at in (0..bytes).step_by(piece) {
        if let Some(source) = source(group, at)
            && let Some(destination) = group.scalar(to.plus(at), piece, lane, AccessKind::Store)
        {
            let how = UndefinedBits::Copied { from, to, bytes };
            let undefined = group.undefined_bits_to_keep(leader, group.undefined_bits(source), how, to.plus(at), piece);
            group.write(destination, wavegrind_ir::little_endian(&element[at..][..piece]), undefined)?;
        }
    }
    Ok(true)
}
