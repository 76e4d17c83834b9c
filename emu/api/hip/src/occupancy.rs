//! What a kernel needs of a card. Registers are not modelled, so they limit nothing.

use crate::error::{Status, status};
use crate::launches::block_limit;
use crate::programs::Kernel;
use crate::properties::resident_wavefronts;
use crate::state::{self, Card};
use crate::types::give;
use wavegrind_arguments::Out;
use wavegrind_runtime::{Call, Result};

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct FunctionAttributes {
    binary_version: i32,
    cache_mode: i32,
    constant_bytes: usize,
    private_bytes: usize,
    max_dynamic_shared_bytes: i32,
    max_threads: i32,
    registers: i32,
    preferred_carveout: i32,
    ptx_version: i32,
    shared_bytes: usize,
}

impl Kernel {
    /// How many blocks one compute unit holds at once.
    pub fn resident_blocks(&self, card: &Card, threads: u32, dynamic_bytes: usize) -> Result<u32> {
        let profile = card.profile();
        let bytes = self.loaded().info()?.local_bytes.saturating_add(dynamic_bytes as u64);
        if !(1..=block_limit(card, self.loaded().declaration())).contains(&threads) || bytes > profile.lds.per_group {
            return Ok(0);
        }
        let wavefronts = threads.div_ceil(profile.compute.wavefront_width);
        let stated = profile.capacity().groups_per_unit(wavefronts, bytes.next_multiple_of(profile.lds.granule));
        Ok(stated.map_or(resident_wavefronts(profile) / wavefronts, |(blocks, _)| blocks as u32).max(1))
    }
}

fn current_kernel(call: &Call, function: usize) -> Result<(&'static Card, Kernel)> {
    let card = state::current(call)?;
    Ok((card, Kernel::find(call, card, function)?))
}

fn active_blocks(name: &'static str, result: Out<i32>, function: usize, threads: i32, dynamic_bytes: usize) -> Status {
    status(name, |call| {
        ensure!(threads > 0, hipErrorInvalidValue, "the size of a block is {threads}");
        let (card, kernel) = current_kernel(call, function)?;
        give(result, kernel.resident_blocks(card, threads as u32, dynamic_bytes)? as i32)
    })
}

pub extern "C" fn hipOccupancyMaxActiveBlocksPerMultiprocessor(
    result: Out<i32>,
    function: usize,
    threads: i32,
    dynamic_bytes: usize,
) -> Status {
    active_blocks("hipOccupancyMaxActiveBlocksPerMultiprocessor", result, function, threads, dynamic_bytes)
}

pub extern "C" fn hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    result: Out<i32>,
    function: usize,
    threads: i32,
    dynamic_bytes: usize,
    _flags: u32,
) -> Status {
    active_blocks("hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags", result, function, threads, dynamic_bytes)
}

/// As ROCm does, it gives the largest block that is allowed.
pub extern "C" fn hipOccupancyMaxPotentialBlockSize(
    blocks: Out<i32>,
    threads: Out<i32>,
    function: usize,
    dynamic_bytes: usize,
    limit: i32,
) -> Status {
    status("hipOccupancyMaxPotentialBlockSize", |call| {
        let (card, kernel) = current_kernel(call, function)?;
        let most = block_limit(card, kernel.loaded().declaration());
        let best = if limit > 0 { most.min(limit as u32) } else { most };
        give(threads, best as i32)?;
        give(blocks, (kernel.resident_blocks(card, best, dynamic_bytes)? * card.profile().compute.units) as i32)
    })
}

pub extern "C" fn hipFuncGetAttributes(result: Out<FunctionAttributes>, function: usize) -> Status {
    status("hipFuncGetAttributes", |call| {
        let (card, kernel) = current_kernel(call, function)?;
        let info = kernel.loaded().info()?;
        let attributes = FunctionAttributes {
            private_bytes: info.private_bytes as usize,
            max_dynamic_shared_bytes: card.profile().lds.per_group.saturating_sub(info.local_bytes) as i32,
            max_threads: block_limit(card, kernel.loaded().declaration()) as i32,
            shared_bytes: info.local_bytes as usize,
            ..FunctionAttributes::default()
        };
        give(result, attributes)
    })
}

/// Defines functions that tune caches which AMD's cards do not let a program tune.
macro_rules! hints {
    ($($name:ident),*) => {$(
        pub extern "C" fn $name(function: usize) -> Status {
            status(stringify!($name), |call| current_kernel(call, function).map(drop))
        }
    )*};
}

hints!(hipFuncSetAttribute, hipFuncSetCacheConfig, hipFuncSetSharedMemConfig);
