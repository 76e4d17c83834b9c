//! The `hipMemset` family. As on ROCm, a fill from the start of a device's allocation does not block.

use crate::copies::Timing;
use crate::error::{Status, status};
use crate::memory::known_block_at;
use crate::streams::{Stream, StreamHandle};
use crate::types::{PitchedPointer, Size3};
use wavegrind_command::Rect;
use wavegrind_runtime::{BlockKind, Call, HostPointer, PointerRect, Result};

fn fill(call: &Call, target: PointerRect, pattern: &[u8], timing: Timing) -> Result<()> {
    let block = known_block_at(call, target.pointer)?;
    let is_at_start = block.start.address() == target.pointer.address();
    let blocks = timing.is_synchronous && !(block.kind == BlockKind::Device && is_at_start);
    Stream::get(call, timing.stream)?.submit(call, blocks, |enqueue| enqueue.place_fill(target, pattern.into()))
}

fn fill_elements(name: &'static str, pointer: HostPointer, pattern: &[u8], count: usize, timing: Timing) -> Status {
    status(name, |call| match count.saturating_mul(pattern.len()) {
        0 => Ok(()),
        size => fill(call, PointerRect { pointer, rect: Rect::linear(0, size)? }, pattern, timing),
    })
}

fn fill_box(name: &'static str, rows: PitchedPointer, byte: i32, extent: [usize; 3], timing: Timing) -> Status {
    status(name, |call| match extent.contains(&0) {
        true => Ok(()),
        false => fill(call, rows.part([0; 3], extent, "destination")?, &[byte as u8], timing),
    })
}

/// Defines a function and its twin with a stream, which take a value of one type and store it as another.
macro_rules! linear {
    ($($Given:ty as $Stored:ty: $synchronous:ident, $asynchronous:ident;)*) => {$(
        pub extern "C" fn $synchronous(pointer: HostPointer, value: $Given, count: usize) -> Status {
            let pattern = (value as $Stored).to_le_bytes();
            fill_elements(stringify!($synchronous), pointer, &pattern, count, Timing::SYNCHRONOUS)
        }

        pub extern "C" fn $asynchronous(pointer: HostPointer, value: $Given, count: usize, stream: StreamHandle) -> Status {
            let pattern = (value as $Stored).to_le_bytes();
            fill_elements(stringify!($asynchronous), pointer, &pattern, count, Timing::in_stream(stream))
        }
    )*};
}

linear! {
    i32 as u8: hipMemset, hipMemsetAsync;
    u8 as u8: hipMemsetD8, hipMemsetD8Async;
    u16 as u16: hipMemsetD16, hipMemsetD16Async;
    i32 as u32: hipMemsetD32, hipMemsetD32Async;
}

pub extern "C" fn hipMemset2D(pointer: HostPointer, pitch: usize, byte: i32, width: usize, height: usize) -> Status {
    let rows = PitchedPointer::rows(pointer, pitch, height);
    fill_box("hipMemset2D", rows, byte, [width, height, 1], Timing::SYNCHRONOUS)
}

pub extern "C" fn hipMemset2DAsync(
    pointer: HostPointer,
    pitch: usize,
    byte: i32,
    width: usize,
    height: usize,
    stream: StreamHandle,
) -> Status {
    let rows = PitchedPointer::rows(pointer, pitch, height);
    fill_box("hipMemset2DAsync", rows, byte, [width, height, 1], Timing::in_stream(stream))
}

pub extern "C" fn hipMemset3D(rows: PitchedPointer, byte: i32, extent: Size3) -> Status {
    fill_box("hipMemset3D", rows, byte, extent.0, Timing::SYNCHRONOUS)
}

pub extern "C" fn hipMemset3DAsync(rows: PitchedPointer, byte: i32, extent: Size3, stream: StreamHandle) -> Status {
    fill_box("hipMemset3DAsync", rows, byte, extent.0, Timing::in_stream(stream))
}
