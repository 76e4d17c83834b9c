//! Reaching `__device__` and `__constant__` variables from the host.

use crate::copies::{ANY_DIRECTION, DEVICE_TO_DEVICE, DEVICE_TO_HOST, Direction, HOST_TO_DEVICE, Timing, copy_bytes};
use crate::error::{Status, status};
use crate::programs::Variable;
use crate::state;
use crate::streams::{Stream, StreamHandle};
use crate::types::give;
use wavegrind_arguments::Out;
use wavegrind_runtime::{Call, HostPointer, Result};

/// Some bytes of a variable.
struct Part {
    symbol: usize,
    offset: usize,
    size: usize,
}

impl Part {
    fn start(&self, call: &Call, timing: Timing) -> Result<HostPointer> {
        let &Self { symbol, offset, size } = self;
        let variable = Variable::find(call, Stream::get(call, timing.stream)?.card, symbol)?;
        if offset.saturating_add(size) > variable.size {
            let error = error!(
                hipErrorInvalidValue,
                "{size} bytes at {offset} pass the end of the {}-byte variable", variable.size
            );
            return Err(error.out_of_bounds());
        }
        Ok(variable.start.plus(offset))
    }
}

fn check_direction(direction: Direction, with_host: Direction) -> Result<()> {
    let is_possible = [with_host, DEVICE_TO_DEVICE, ANY_DIRECTION].contains(&direction);
    ensure!(is_possible, hipErrorInvalidMemcpyDirection, "the hipMemcpyKind puts the variable on the host");
    Ok(())
}

fn write(name: &'static str, part: Part, source: HostPointer, direction: Direction, timing: Timing) -> Status {
    status(name, |call| {
        check_direction(direction, HOST_TO_DEVICE)?;
        copy_bytes(call, part.start(call, timing)?, source, part.size, ANY_DIRECTION, timing)
    })
}

fn read(name: &'static str, target: HostPointer, part: Part, direction: Direction, timing: Timing) -> Status {
    status(name, |call| {
        check_direction(direction, DEVICE_TO_HOST)?;
        copy_bytes(call, target, part.start(call, timing)?, part.size, ANY_DIRECTION, timing)
    })
}

pub extern "C" fn hipMemcpyToSymbol(
    symbol: usize,
    source: HostPointer,
    size: usize,
    offset: usize,
    direction: Direction,
) -> Status {
    write("hipMemcpyToSymbol", Part { symbol, offset, size }, source, direction, Timing::SYNCHRONOUS)
}

pub extern "C" fn hipMemcpyToSymbolAsync(
    symbol: usize,
    source: HostPointer,
    size: usize,
    offset: usize,
    direction: Direction,
    stream: StreamHandle,
) -> Status {
    write("hipMemcpyToSymbolAsync", Part { symbol, offset, size }, source, direction, Timing::in_stream(stream))
}

pub extern "C" fn hipMemcpyFromSymbol(
    target: HostPointer,
    symbol: usize,
    size: usize,
    offset: usize,
    direction: Direction,
) -> Status {
    read("hipMemcpyFromSymbol", target, Part { symbol, offset, size }, direction, Timing::SYNCHRONOUS)
}

pub extern "C" fn hipMemcpyFromSymbolAsync(
    target: HostPointer,
    symbol: usize,
    size: usize,
    offset: usize,
    direction: Direction,
    stream: StreamHandle,
) -> Status {
    read("hipMemcpyFromSymbolAsync", target, Part { symbol, offset, size }, direction, Timing::in_stream(stream))
}

pub extern "C" fn hipGetSymbolAddress(result: Out<HostPointer>, symbol: usize) -> Status {
    status("hipGetSymbolAddress", |call| give(result, Variable::find(call, state::current(call)?, symbol)?.start))
}

pub extern "C" fn hipGetSymbolSize(result: Out<usize>, symbol: usize) -> Status {
    status("hipGetSymbolSize", |call| give(result, Variable::find(call, state::current(call)?, symbol)?.size))
}
