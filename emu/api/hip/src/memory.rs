//! Allocating, registering and freeing memory, and asking about it.

use crate::error::{Status, status};
use crate::state::{self, Card};
use crate::streams::{Stream, StreamHandle};
use crate::types::{PitchedPointer, Size3, check_flags, check_room, give};
use wavegrind_arguments::Out;
use wavegrind_runtime::{BlockInfo, BlockKind, Call, HostPointer, Pointee, Result};

/// Of the rows of a pitched allocation.
pub const PITCH_ALIGNMENT: usize = 256;
/// Marks the block of a `__device__`, `__constant__` or managed variable. The program's own flags have 32 bits.
pub const OF_VARIABLE: u64 = 1 << 32;

const HOST_FLAGS: u32 = 0xe000_0007;
const REGISTER_FLAGS: u32 = 0xf;
const ATTACH_FLAGS: u32 = 3;
/// For the host, in place of a device's ordinal.
const CPU: i32 = -1;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct PointerAttributes {
    /// 0 for the host's memory, and 1 for a device's.
    memory_type: u32,
    device: i32,
    device_pointer: HostPointer,
    host_pointer: HostPointer,
    is_managed: i32,
    flags: u32,
}

fn allocate_on(call: &Call, card: &Card, kind: BlockKind, size: usize, flags: u32) -> Result<HostPointer> {
    let total = card.profile().memory.size;
    match size {
        0 => Ok(HostPointer::NULL),
        // Programs find out how much fits by trying.
        _ if size as u64 > total => Err(error!(hipErrorOutOfMemory, "{size} bytes do not fit {total}").expected()),
        _ => card.context.allocate(call, kind, &card.device, size, flags.into()),
    }
}

fn allocate(call: &Call, result: Out<HostPointer>, kind: BlockKind, size: usize, flags: u32) -> Result<()> {
    give(result, HostPointer::NULL)?;
    give(result, allocate_on(call, state::current(call)?, kind, size, flags)?)
}

fn allocate_pinned(name: &'static str, result: Out<HostPointer>, size: usize, flags: u32) -> Status {
    status(name, |call| {
        check_flags(flags, HOST_FLAGS).and_then(|()| allocate(call, result, BlockKind::Host, size, flags))
    })
}

fn allocate_pitched(call: &Call, [width, height, depth]: [usize; 3]) -> Result<PitchedPointer> {
    let pitch = width.checked_next_multiple_of(PITCH_ALIGNMENT).unwrap_or(usize::MAX);
    let size = pitch.saturating_mul(height).saturating_mul(depth);
    let pointer = allocate_on(call, state::current(call)?, BlockKind::Device, size, 0)?;
    Ok(PitchedPointer { pointer, pitch, width, height })
}

fn allocate_rows(
    name: &'static str,
    result: Out<HostPointer>,
    pitch: Out<usize>,
    width: usize,
    height: usize,
) -> Status {
    status(name, |call| {
        give(result, HostPointer::NULL)?;
        check_room(pitch)?;
        let rows = allocate_pitched(call, [width, height, 1])?;
        pitch.set(rows.pitch);
        give(result, rows.pointer)
    })
}

pub extern "C" fn hipMalloc(result: Out<HostPointer>, size: usize) -> Status {
    status("hipMalloc", |call| allocate(call, result, BlockKind::Device, size, 0))
}

/// The flags choose how it is cached.
pub extern "C" fn hipExtMallocWithFlags(result: Out<HostPointer>, size: usize, flags: u32) -> Status {
    status("hipExtMallocWithFlags", |call| allocate(call, result, BlockKind::Device, size, flags))
}

pub extern "C" fn hipMallocAsync(result: Out<HostPointer>, size: usize, stream: StreamHandle) -> Status {
    status("hipMallocAsync", |call| {
        give(result, HostPointer::NULL)?;
        give(result, allocate_on(call, Stream::get(call, stream)?.card, BlockKind::Device, size, 0)?)
    })
}

pub extern "C" fn hipMallocManaged(result: Out<HostPointer>, size: usize, flags: u32) -> Status {
    status("hipMallocManaged", |call| {
        check_flags(flags, ATTACH_FLAGS)?;
        allocate(call, result, BlockKind::Shared, size, flags)
    })
}

pub extern "C" fn hipHostMalloc(result: Out<HostPointer>, size: usize, flags: u32) -> Status {
    allocate_pinned("hipHostMalloc", result, size, flags)
}

pub extern "C" fn hipHostAlloc(result: Out<HostPointer>, size: usize, flags: u32) -> Status {
    allocate_pinned("hipHostAlloc", result, size, flags)
}

pub extern "C" fn hipMallocHost(result: Out<HostPointer>, size: usize) -> Status {
    allocate_pinned("hipMallocHost", result, size, 0)
}

pub extern "C" fn hipMemAllocHost(result: Out<HostPointer>, size: usize) -> Status {
    allocate_pinned("hipMemAllocHost", result, size, 0)
}

pub extern "C" fn hipMallocPitch(result: Out<HostPointer>, pitch: Out<usize>, width: usize, height: usize) -> Status {
    allocate_rows("hipMallocPitch", result, pitch, width, height)
}

pub extern "C" fn hipMemAllocPitch(
    result: Out<HostPointer>,
    pitch: Out<usize>,
    width: usize,
    height: usize,
    _: u32,
) -> Status {
    allocate_rows("hipMemAllocPitch", result, pitch, width, height)
}

pub extern "C" fn hipMalloc3D(result: Out<PitchedPointer>, extent: Size3) -> Status {
    status("hipMalloc3D", |call| check_room(result).and_then(|()| give(result, allocate_pitched(call, extent.0)?)))
}

/// The block that a pointer leads into or near. `None` for the host's ordinary memory.
pub fn block_at(call: &Call, pointer: HostPointer) -> Result<Option<BlockInfo>> {
    match state::cards(call)?.context.pointee(pointer.address()) {
        Pointee::Block(block) => Ok(Some(block)),
        Pointee::Freed(what) => Err(error!(hipErrorInvalidValue, "a pointer is into {what}").after_release()),
        Pointee::Other => Ok(None),
    }
}

pub fn known_block_at(call: &Call, pointer: HostPointer) -> Result<BlockInfo> {
    let unknown = || error!(hipErrorInvalidValue, "the pointer is into no memory that HIP has allocated or registered");
    block_at(call, pointer)?.ok_or_else(unknown)
}

fn block_starting_at(call: &Call, pointer: HostPointer) -> Result<BlockInfo> {
    let block = known_block_at(call, pointer)?;
    let offset = pointer.address().wrapping_sub(block.start.address()) as isize;
    ensure!(
        offset == 0,
        hipErrorInvalidValue,
        "the pointer is at byte {offset} of an allocation, and not at its start"
    );
    ensure!(block.flags & OF_VARIABLE == 0, hipErrorInvalidValue, "the pointer is to a variable, which is never freed");
    Ok(block)
}

/// As on ROCm, it first waits for each device that may be using the block.
fn release(call: &Call, block: &BlockInfo) -> Result<()> {
    let cards = state::cards(call)?;
    let is_involved =
        |card: &&Card| block.kind != BlockKind::Device || card.owns(block) || !card.peers.lock().is_empty();
    cards.all.iter().filter(is_involved).try_for_each(|card| card.synchronise(call))?;
    cards.context.free(call, block.start)
}

fn free(name: &'static str, pointer: HostPointer, takes_device_memory: bool) -> Status {
    status(name, |call| {
        if pointer.is_null() {
            return state::cards(call).map(drop);
        }
        let block = block_starting_at(call, pointer)?;
        ensure!(!block.is_adopted, hipErrorInvalidValue, "the memory is registered, and is for hipHostUnregister");
        let fits = takes_device_memory || block.kind != BlockKind::Device;
        ensure!(fits, hipErrorInvalidValue, "the memory is on a device, and is for hipFree");
        release(call, &block)
    })
}

pub extern "C" fn hipFree(pointer: HostPointer) -> Status {
    free("hipFree", pointer, true)
}

pub extern "C" fn hipHostFree(pointer: HostPointer) -> Status {
    free("hipHostFree", pointer, false)
}

pub extern "C" fn hipFreeHost(pointer: HostPointer) -> Status {
    free("hipFreeHost", pointer, false)
}

/// It waits for its stream, which a card's would not.
pub extern "C" fn hipFreeAsync(pointer: HostPointer, stream: StreamHandle) -> Status {
    status("hipFreeAsync", |call| {
        let stream = Stream::get(call, stream)?;
        if pointer.is_null() {
            return Ok(());
        }
        let block = block_starting_at(call, pointer)?;
        stream.submit(call, true, |enqueue| enqueue.place_marker())?;
        stream.card.context.free(call, block.start)
    })
}

pub extern "C" fn hipHostRegister(pointer: HostPointer, size: usize, flags: u32) -> Status {
    status("hipHostRegister", |call| {
        check_flags(flags, REGISTER_FLAGS)?;
        ensure!(!pointer.is_null() && size > 0, hipErrorInvalidValue, "the pointer is NULL, or the size is 0");
        let card = state::current(call)?;
        let start = pointer.address();
        let overlaps = |block: &BlockInfo| {
            block.start.address() < start.saturating_add(size) && start < block.start.address() + block.size
        };
        if card.context.blocks().iter().any(overlaps) {
            return Err(error!(hipErrorHostMemoryAlreadyRegistered, "some of the memory is HIP's already").suspicious());
        }
        card.context.adopt(call, pointer, &card.device, size, flags.into())
    })
}

pub extern "C" fn hipHostUnregister(pointer: HostPointer) -> Status {
    status("hipHostUnregister", |call| {
        let block =
            block_at(call, pointer)?.filter(|block| block.is_adopted && block.start.address() == pointer.address());
        release(call, &block.ok_or_else(|| error!(hipErrorHostMemoryNotRegistered, "the pointer is not registered"))?)
    })
}

fn host_block_at(call: &Call, pointer: HostPointer) -> Result<BlockInfo> {
    let block = known_block_at(call, pointer)?;
    ensure!(block.kind != BlockKind::Device, hipErrorInvalidValue, "the pointer is into a device's memory");
    Ok(block)
}

pub extern "C" fn hipHostGetDevicePointer(result: Out<HostPointer>, pointer: HostPointer, _flags: u32) -> Status {
    status("hipHostGetDevicePointer", |call| host_block_at(call, pointer).and_then(|_| give(result, pointer)))
}

pub extern "C" fn hipHostGetFlags(result: Out<u32>, pointer: HostPointer) -> Status {
    status("hipHostGetFlags", |call| give(result, host_block_at(call, pointer)?.flags as u32))
}

/// Programs ask this to learn whether a pointer is HIP's.
pub extern "C" fn hipPointerGetAttributes(result: Out<PointerAttributes>, pointer: HostPointer) -> Status {
    status("hipPointerGetAttributes", |call| {
        let block = known_block_at(call, pointer).map_err(|error| error.expected())?;
        let is_on_device = block.kind == BlockKind::Device;
        let attributes = PointerAttributes {
            memory_type: is_on_device.into(),
            device: state::cards(call)?.owner(&block).ordinal as i32,
            device_pointer: pointer,
            host_pointer: if is_on_device { HostPointer::NULL } else { pointer },
            is_managed: (block.kind == BlockKind::Shared).into(),
            flags: block.flags as u32,
        };
        give(result, attributes)
    })
}

pub extern "C" fn hipMemGetAddressRange(start: Out<HostPointer>, size: Out<usize>, pointer: HostPointer) -> Status {
    status("hipMemGetAddressRange", |call| {
        let block = known_block_at(call, pointer).map_err(|error| error.expected())?;
        start.set(block.start);
        size.set(block.size);
        Ok(())
    })
}

pub extern "C" fn hipMemPtrGetInfo(pointer: HostPointer, size: Out<usize>) -> Status {
    status("hipMemPtrGetInfo", |call| give(size, known_block_at(call, pointer)?.size))
}

pub extern "C" fn hipMemGetInfo(free: Out<usize>, total: Out<usize>) -> Status {
    status("hipMemGetInfo", |call| {
        let card = state::current(call)?;
        free.set(card.device.free_bytes() as usize);
        total.set(card.profile().memory.size as usize);
        Ok(())
    })
}

/// For a call that only says where memory had better be.
fn check_hint(call: &Call, pointer: HostPointer, size: usize, device: i32) -> Result<()> {
    if device != CPU {
        state::card(call, device)?;
    }
    let Some(block) = block_at(call, pointer)? else { return Ok(()) };
    let end = pointer.address().wrapping_sub(block.start.address()).saturating_add(size);
    if end > block.size {
        let error = error!(hipErrorInvalidValue, "{size} bytes pass the end of the {}-byte allocation", block.size);
        return Err(error.out_of_bounds());
    }
    Ok(())
}

pub extern "C" fn hipMemPrefetchAsync(pointer: HostPointer, size: usize, device: i32, stream: StreamHandle) -> Status {
    status("hipMemPrefetchAsync", |call| {
        check_hint(call, pointer, size, device)?;
        Stream::get(call, stream)?.mark(call, None).map(drop)
    })
}

pub extern "C" fn hipMemAdvise(pointer: HostPointer, size: usize, _advice: u32, device: i32) -> Status {
    status("hipMemAdvise", |call| check_hint(call, pointer, size, device.max(CPU)))
}

pub extern "C" fn hipStreamAttachMemAsync(
    stream: StreamHandle,
    pointer: HostPointer,
    size: usize,
    _flags: u32,
) -> Status {
    status("hipStreamAttachMemAsync", |call| {
        check_hint(call, pointer, size, CPU)?;
        Stream::get(call, stream)?.mark(call, None).map(drop)
    })
}
