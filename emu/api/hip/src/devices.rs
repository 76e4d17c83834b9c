//! Counting, choosing, asking about and resetting devices.

use crate::attributes::attribute;
use crate::error::{Status, status};
use crate::programs::forget_variables;
use crate::properties::Properties;
use crate::state::{self, card, cards, current};
use crate::types::{check_flags, give};
use std::sync::atomic::Ordering::Relaxed;
use wavegrind_arguments::Out;
use wavegrind_runtime::{BlockInfo, BlockKind, Result};

/// That of the oldest headers that are supported: 5.2.0.
const VERSION: i32 = 50_200_000;
const DEVICE_FLAGS: u32 = 0x1f;
const FOUR_BYTE_BANKS: u32 = 1;
const LIMIT_OF_PRINTF: u32 = 1;
const PRINTF_BYTES: usize = 4 << 20;

pub extern "C" fn hipInit(flags: u32) -> Status {
    status("hipInit", |call| check_flags(flags, 0).and_then(|()| cards(call).map(drop)))
}

pub extern "C" fn hipDriverGetVersion(result: Out<i32>) -> Status {
    status("hipDriverGetVersion", |_| give(result, VERSION))
}

pub extern "C" fn hipRuntimeGetVersion(result: Out<i32>) -> Status {
    status("hipRuntimeGetVersion", |_| give(result, VERSION))
}

pub extern "C" fn hipGetDeviceCount(result: Out<i32>) -> Status {
    status("hipGetDeviceCount", |call| {
        give(result, 0)?;
        give(result, cards(call)?.all.len() as i32)
    })
}

pub extern "C" fn hipGetDevice(result: Out<i32>) -> Status {
    status("hipGetDevice", |call| give(result, current(call)?.ordinal as i32))
}

pub extern "C" fn hipSetDevice(ordinal: i32) -> Status {
    status("hipSetDevice", |call| card(call, ordinal).map(state::Card::choose))
}

pub extern "C" fn hipDeviceGet(result: Out<i32>, ordinal: i32) -> Status {
    status("hipDeviceGet", |call| card(call, ordinal).and_then(|_| give(result, ordinal)))
}

pub extern "C" fn hipGetDeviceProperties(result: Out<Properties>, ordinal: i32) -> Status {
    status("hipGetDeviceProperties", |call| give(result, Properties::of(card(call, ordinal)?)))
}

pub extern "C" fn hipDeviceGetAttribute(result: Out<i32>, number: u32, ordinal: i32) -> Status {
    status("hipDeviceGetAttribute", |call| {
        let unknown = || error!(hipErrorInvalidValue, "there is no attribute {number}").expected();
        give(result, attribute(&Properties::of(card(call, ordinal)?), number).ok_or_else(unknown)?)
    })
}

/// Stores as much of a text as there is room for, with a final zero.
fn give_text(result: Out<u8>, room: i32, text: &str) -> Result<()> {
    ensure!(!result.is_null() && room > 0, hipErrorInvalidValue, "there is no room for the result");
    let length = text.len().min(room as usize - 1);
    result.set_all(&text.as_bytes()[..length]);
    result.set_at(length, 0);
    Ok(())
}

pub extern "C" fn hipDeviceGetName(result: Out<u8>, room: i32, ordinal: i32) -> Status {
    status("hipDeviceGetName", |call| give_text(result, room, &card(call, ordinal)?.profile().board))
}

pub extern "C" fn hipDeviceGetPCIBusId(result: Out<u8>, room: i32, ordinal: i32) -> Status {
    status("hipDeviceGetPCIBusId", |call| {
        give_text(result, room, &format!("0000:{:02x}:00.0", Properties::of(card(call, ordinal)?).pci_bus))
    })
}

pub extern "C" fn hipDeviceTotalMem(result: Out<usize>, ordinal: i32) -> Status {
    status("hipDeviceTotalMem", |call| give(result, card(call, ordinal)?.profile().memory.size as usize))
}

pub extern "C" fn hipDeviceComputeCapability(major: Out<u32>, minor: Out<u32>, ordinal: i32) -> Status {
    status("hipDeviceComputeCapability", |call| {
        let version = card(call, ordinal)?.profile().gfxip;
        give(major, version[0]).and(give(minor, version[1]))
    })
}

pub extern "C" fn hipDeviceGetLimit(result: Out<usize>, limit: u32) -> Status {
    status("hipDeviceGetLimit", |_| match limit {
        LIMIT_OF_PRINTF => give(result, PRINTF_BYTES),
        _ => Err(error!(hipErrorUnsupportedLimit, "there is no limit {limit}").expected()),
    })
}

pub extern "C" fn hipDeviceSynchronize() -> Status {
    status("hipDeviceSynchronize", |call| current(call)?.synchronise(call))
}

/// Memory that the host can reach stays.
pub extern "C" fn hipDeviceReset() -> Status {
    status("hipDeviceReset", |call| {
        let own = current(call)?;
        cards(call)?.all.iter().try_for_each(|card| card.synchronise(call))?;
        own.destroy_streams();
        own.peers.lock().clear();
        forget_variables(own);
        let is_gone = |block: &&BlockInfo| own.owns(block) && block.kind == BlockKind::Device;
        own.context.blocks().iter().filter(is_gone).try_for_each(|block| own.context.free(call, block.start))
    })
}

/// They say how the host waits.
pub extern "C" fn hipSetDeviceFlags(flags: u32) -> Status {
    status("hipSetDeviceFlags", |call| {
        check_flags(flags, DEVICE_FLAGS)?;
        current(call)?.flags.store(flags, Relaxed);
        Ok(())
    })
}

pub extern "C" fn hipGetDeviceFlags(result: Out<u32>) -> Status {
    status("hipGetDeviceFlags", |call| give(result, current(call)?.flags.load(Relaxed)))
}

pub extern "C" fn hipDeviceGetCacheConfig(result: Out<u32>) -> Status {
    status("hipDeviceGetCacheConfig", |_| give(result, 0))
}

pub extern "C" fn hipDeviceGetSharedMemConfig(result: Out<u32>) -> Status {
    status("hipDeviceGetSharedMemConfig", |_| give(result, FOUR_BYTE_BANKS))
}

/// Defines functions that change no result on AMD's cards.
macro_rules! hints {
    ($($name:ident),*) => {$(
        pub extern "C" fn $name() -> Status {
            status(stringify!($name), |call| cards(call).map(drop))
        }
    )*};
}

hints!(hipDeviceSetCacheConfig, hipDeviceSetSharedMemConfig, hipProfilerStart, hipProfilerStop);

pub extern "C" fn hipDeviceCanAccessPeer(result: Out<i32>, ordinal: i32, peer: i32) -> Status {
    status("hipDeviceCanAccessPeer", |call| {
        give(result, (card(call, ordinal)?.ordinal != card(call, peer)?.ordinal).into())
    })
}

pub extern "C" fn hipDeviceEnablePeerAccess(peer: i32, flags: u32) -> Status {
    status("hipDeviceEnablePeerAccess", |call| {
        check_flags(flags, 0)?;
        let own = current(call)?;
        let peer = card(call, peer)?.ordinal;
        ensure!(peer != own.ordinal, hipErrorInvalidDevice, "a device is not its own peer");
        match own.peers.lock().insert(peer) {
            true => Ok(()),
            false => Err(error!(hipErrorPeerAccessAlreadyEnabled, "device {peer} is a peer already").expected()),
        }
    })
}

pub extern "C" fn hipDeviceDisablePeerAccess(peer: i32) -> Status {
    status("hipDeviceDisablePeerAccess", |call| match current(call)?.peers.lock().remove(&card(call, peer)?.ordinal) {
        true => Ok(()),
        false => Err(error!(hipErrorPeerAccessNotEnabled, "device {peer} is no peer").expected()),
    })
}
