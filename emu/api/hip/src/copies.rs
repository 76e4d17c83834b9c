//! The `hipMemcpy` family.
//!
//! As on ROCm, the pointers decide the direction. A copy within a device never blocks. One with the host's pageable memory
//! always does, but for a small upload in a stream, whose bytes are taken at once.

use crate::error::{Status, status};
use crate::memory::block_at;
use crate::state;
use crate::streams::{NULL_STREAM, Stream, StreamHandle};
use crate::types::{PitchedPointer, Size3};
use wavegrind_arguments::In;
use wavegrind_command::{Form, Rect, RectError};
use wavegrind_findings::{Finding, Kind, Severity};
use wavegrind_runtime::{BlockInfo, BlockKind, Call, HostPointer, PointerRect, Result};

/// A `hipMemcpyKind`. Its low bit says that the destination is on a device, and the next that the source is.
pub type Direction = u32;

pub const HOST_TO_DEVICE: Direction = 1;
pub const DEVICE_TO_HOST: Direction = 2;
pub const DEVICE_TO_DEVICE: Direction = 3;
pub const ANY_DIRECTION: Direction = 4;
const DIRECTIONS: [&str; 4] =
    ["hipMemcpyHostToHost", "hipMemcpyHostToDevice", "hipMemcpyDeviceToHost", "hipMemcpyDeviceToDevice"];

/// Where a command goes, and whether the call is one of those that wait.
#[derive(Clone, Copy)]
pub struct Timing {
    pub stream: StreamHandle,
    pub is_synchronous: bool,
}

impl Timing {
    pub const SYNCHRONOUS: Self = Self { stream: NULL_STREAM, is_synchronous: true };

    pub fn in_stream(stream: StreamHandle) -> Self {
        Self { stream, is_synchronous: false }
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Copy3d {
    source: Side3d,
    target: Side3d,
    extent: Size3,
    direction: Direction,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Side3d {
    array: usize,
    position: Size3,
    rows: PitchedPointer,
}

impl PitchedPointer {
    /// The rows of a two-dimensional call.
    pub fn rows(pointer: HostPointer, pitch: usize, height: usize) -> Self {
        Self { pointer, pitch, width: pitch, height }
    }

    /// `name` says which side of the call it is.
    pub fn part(self, origin: [usize; 3], extent: [usize; 3], name: &str) -> Result<PointerRect> {
        let Self { pointer, pitch, .. } = self;
        let width = origin[0].saturating_add(extent[0]);
        ensure!(
            width <= pitch,
            hipErrorInvalidPitchValue,
            "the {name}'s pitch is {pitch}, and a row ends at byte {width}"
        );
        let has_slices = origin[2] > 0 || extent[2] > 1;
        let slice_pitch = if has_slices { pitch.saturating_mul(self.height.max(1)) } else { 0 };
        let refusal = |error: RectError| error!(hipErrorInvalidValue, "in the {name}, {error}");
        Ok(PointerRect { pointer, rect: Rect::new(origin, extent, [pitch, slice_pitch]).map_err(refusal)? })
    }
}

fn copy(
    call: &Call,
    target: PointerRect,
    source: PointerRect,
    form: Form,
    direction: Direction,
    timing: Timing,
) -> Result<()> {
    let stream = Stream::get(call, timing.stream)?;
    ensure!(direction <= ANY_DIRECTION, hipErrorInvalidMemcpyDirection, "{direction} is not a hipMemcpyKind");
    ensure!(!target.pointer.is_null(), hipErrorInvalidValue, "the destination is NULL");
    ensure!(!source.pointer.is_null(), hipErrorInvalidValue, "the source is NULL");
    let from = block_at(call, source.pointer)?;
    let to = block_at(call, target.pointer)?;
    check_direction(call, direction, &from, &to);
    let source_bytes = source.rect.shifted(source.pointer.address())?;
    let target_bytes = target.rect.shifted(target.pointer.address())?;
    if source_bytes == target_bytes {
        return Ok(());
    }
    check_apart(source_bytes, target_bytes)?;
    let is_on_own_card = |block: &Option<BlockInfo>| {
        block.as_ref().is_some_and(|block| block.kind == BlockKind::Device && stream.card.owns(block))
    };
    let stays_on_card = is_on_own_card(&from) && is_on_own_card(&to);
    let is_small = form == Form::Linear && source.rect.volume() <= stream.card.profile().dma.staged_up_to;
    if from.is_none() && is_on_own_card(&to) && is_small && !timing.is_synchronous {
        return stream.submit(call, false, |enqueue| enqueue.place_staged_copy(target, source.pointer));
    }
    let blocks = from.is_none() || to.is_none() || timing.is_synchronous && !stays_on_card;
    stream.submit(call, blocks, |enqueue| enqueue.place_copy(target, source, form))
}

fn check_apart(source: Rect, target: Rect) -> Result<()> {
    let may_meet = source.span().start < target.span().end && target.span().start < source.span().end;
    let overlap = may_meet.then(|| source.first_overlap(&target)).flatten();
    ensure!(overlap.is_none(), hipErrorInvalidValue, "the source and the destination overlap");
    Ok(())
}

/// Pinned and managed memory count as either side's.
fn check_direction(call: &Call, direction: Direction, from: &Option<BlockInfo>, to: &Option<BlockInfo>) {
    let Some(stated) = DIRECTIONS.get(direction as usize) else { return };
    let sides =
        [("source", from, direction & DEVICE_TO_HOST != 0), ("destination", to, direction & HOST_TO_DEVICE != 0)];
    let complaint = sides.into_iter().find_map(|(name, block, is_said_on_device)| {
        match (block.as_ref().map(|block| block.kind), is_said_on_device) {
            (Some(BlockKind::Device), false) => Some(format!("the {name} is on a device")),
            (None, true) => Some(format!("the {name} is the host's ordinary memory")),
            _ => None,
        }
    });
    let Some(complaint) = complaint else { return };
    call.report(Finding {
        notes: vec!["HIP leaves the result undefined; here the pointers decide".into()],
        help: Some("check the order of the pointers, the destination first, or say hipMemcpyDefault".into()),
        ..Finding::new(Kind::ApiError, Severity::Warning, format!("the copy is {stated}, but {complaint}"))
    });
}

pub fn copy_bytes(
    call: &Call,
    target: HostPointer,
    source: HostPointer,
    size: usize,
    direction: Direction,
    timing: Timing,
) -> Result<()> {
    if size == 0 {
        return Ok(());
    }
    let rect = Rect::linear(0, size)?;
    copy(
        call,
        PointerRect { pointer: target, rect },
        PointerRect { pointer: source, rect },
        Form::Linear,
        direction,
        timing,
    )
}

fn copy_box(call: &Call, copy_3d: Copy3d, timing: Timing) -> Result<()> {
    let Copy3d { source, target, extent: Size3(extent), direction } = copy_3d;
    if source.array != 0 || target.array != 0 {
        return Err(error!(hipErrorNotSupported, "a copy of a hipArray is not supported").unsupported());
    }
    if extent.contains(&0) {
        return Ok(());
    }
    let source = source.rows.part(source.position.0, extent, "source")?;
    let target = target.rows.part(target.position.0, extent, "destination")?;
    copy(call, target, source, Form::Rect, direction, timing)
}

fn copy_rows(
    name: &'static str,
    [target, source]: [(HostPointer, usize); 2],
    [width, height]: [usize; 2],
    direction: Direction,
    timing: Timing,
) -> Status {
    let side = |(pointer, pitch)| Side3d {
        array: 0,
        position: Size3([0; 3]),
        rows: PitchedPointer::rows(pointer, pitch, height),
    };
    let copy_3d = Copy3d { source: side(source), target: side(target), extent: Size3([width, height, 1]), direction };
    status(name, |call| copy_box(call, copy_3d, timing))
}

pub extern "C" fn hipMemcpy(target: HostPointer, source: HostPointer, size: usize, direction: Direction) -> Status {
    status("hipMemcpy", |call| copy_bytes(call, target, source, size, direction, Timing::SYNCHRONOUS))
}

pub extern "C" fn hipMemcpyAsync(
    target: HostPointer,
    source: HostPointer,
    size: usize,
    direction: Direction,
    stream: StreamHandle,
) -> Status {
    status("hipMemcpyAsync", |call| copy_bytes(call, target, source, size, direction, Timing::in_stream(stream)))
}

pub extern "C" fn hipMemcpyWithStream(
    target: HostPointer,
    source: HostPointer,
    size: usize,
    direction: Direction,
    stream: StreamHandle,
) -> Status {
    let timing = Timing { stream, is_synchronous: true };
    status("hipMemcpyWithStream", |call| copy_bytes(call, target, source, size, direction, timing))
}

/// Defines a function whose name gives the direction, and its twin with a stream.
macro_rules! directed {
    ($($direction:ident: $synchronous:ident, $asynchronous:ident;)*) => {$(
        pub extern "C" fn $synchronous(target: HostPointer, source: HostPointer, size: usize) -> Status {
            status(stringify!($synchronous), |call| {
                copy_bytes(call, target, source, size, $direction, Timing::SYNCHRONOUS)
            })
        }

        pub extern "C" fn $asynchronous(to: HostPointer, from: HostPointer, size: usize, stream: StreamHandle) -> Status {
            status(stringify!($asynchronous), |call| {
                copy_bytes(call, to, from, size, $direction, Timing::in_stream(stream))
            })
        }
    )*};
}

directed! {
    HOST_TO_DEVICE: hipMemcpyHtoD, hipMemcpyHtoDAsync;
    DEVICE_TO_HOST: hipMemcpyDtoH, hipMemcpyDtoHAsync;
    DEVICE_TO_DEVICE: hipMemcpyDtoD, hipMemcpyDtoDAsync;
}

/// It comes after the work of both devices.
pub extern "C" fn hipMemcpyPeer(
    target: HostPointer,
    target_device: i32,
    source: HostPointer,
    source_device: i32,
    size: usize,
) -> Status {
    status("hipMemcpyPeer", |call| {
        state::card(call, target_device)?.null_stream().synchronise(call)?;
        state::card(call, source_device)?.null_stream().synchronise(call)?;
        copy_bytes(call, target, source, size, DEVICE_TO_DEVICE, Timing::SYNCHRONOUS)?;
        Stream::get(call, NULL_STREAM)?.synchronise(call)
    })
}

pub extern "C" fn hipMemcpyPeerAsync(
    target: HostPointer,
    target_device: i32,
    source: HostPointer,
    source_device: i32,
    size: usize,
    stream: StreamHandle,
) -> Status {
    status("hipMemcpyPeerAsync", |call| {
        state::card(call, target_device)?;
        state::card(call, source_device)?;
        copy_bytes(call, target, source, size, DEVICE_TO_DEVICE, Timing::in_stream(stream))
    })
}

pub extern "C" fn hipMemcpy2D(
    target: HostPointer,
    target_pitch: usize,
    source: HostPointer,
    source_pitch: usize,
    width: usize,
    height: usize,
    direction: Direction,
) -> Status {
    let sides = [(target, target_pitch), (source, source_pitch)];
    copy_rows("hipMemcpy2D", sides, [width, height], direction, Timing::SYNCHRONOUS)
}

pub extern "C" fn hipMemcpy2DAsync(
    target: HostPointer,
    target_pitch: usize,
    source: HostPointer,
    source_pitch: usize,
    width: usize,
    height: usize,
    direction: Direction,
    stream: StreamHandle,
) -> Status {
    let sides = [(target, target_pitch), (source, source_pitch)];
    copy_rows("hipMemcpy2DAsync", sides, [width, height], direction, Timing::in_stream(stream))
}

pub extern "C" fn hipMemcpy3D(parameters: In<Copy3d>) -> Status {
    status("hipMemcpy3D", |call| {
        copy_box(call, parameters.value("the pointer to the parameters")?, Timing::SYNCHRONOUS)
    })
}

pub extern "C" fn hipMemcpy3DAsync(parameters: In<Copy3d>, stream: StreamHandle) -> Status {
    let timing = Timing::in_stream(stream);
    status("hipMemcpy3DAsync", |call| copy_box(call, parameters.value("the pointer to the parameters")?, timing))
}
