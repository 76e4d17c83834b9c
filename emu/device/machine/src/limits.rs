//! AMD's rules for the shape of a launch.

use crate::profile::Family;
use crate::{KernelInfo, Profile};
use wavegrind_command::{Argument, Grid, Launch};
use wavegrind_ir::{CType, ImageAccess, Kernel};

/// The most work-items along one axis of a launch.
pub(crate) const MAX_GLOBAL_SIZE: u64 = u32::MAX as u64;

/// The rule that a launch breaks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LimitError {
    #[error("the global size on axis {axis} is {size}, and the most is {MAX_GLOBAL_SIZE}")]
    GlobalSize { axis: usize, size: u64 },
    #[error("on axis {axis}, the offset {offset} plus the global size {size} does not fit the device's size_t")]
    Offset { axis: usize, offset: u64, size: u64 },
    #[error("the local size on axis {axis} is {size}, and CL_DEVICE_MAX_WORK_ITEM_SIZES allows {limit}")]
    ItemSize { axis: usize, size: u64, limit: u32 },
    #[error("the local size on axis {axis} is 0")]
    EmptyGroup { axis: usize },
    #[error("the local size {local:?} makes {items} work-items, and the kernel's CL_KERNEL_WORK_GROUP_SIZE is {limit}")]
    GroupSize { local: [u64; 3], items: u64, limit: u32 },
    #[error("the local size is {local:?}, and the kernel's reqd_work_group_size is {required:?}")]
    NotAsRequired { local: [u64; 3], required: [u32; 3] },
    #[error("on axis {axis}, the global size {global} is not a multiple of the local size {local}")]
    Uneven { axis: usize, global: u64, local: u64 },
    #[error("the kernel needs {needed} bytes of local memory, and CL_DEVICE_LOCAL_MEM_SIZE is {limit}")]
    LocalMemory { needed: u64, limit: u64 },
}

/// An index space as the program asks for it. Unused axes have size 1.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    /// `None` leaves it to the driver.
    pub local: Option<[u64; 3]>,
}

impl From<Grid> for Request {
    fn from(Grid { dimensions, offset, global, local, .. }: Grid) -> Self {
        Self { dimensions, offset, global, local: Some(local.map(u64::from)) }
    }
}

/// `CL_KERNEL_WORK_GROUP_SIZE`: only an attribute moves it from the preferred size.
pub fn group_limit(profile: &Profile, kernel: &Kernel) -> u32 {
    let required = kernel.required_group_size.map(|size| size.into_iter().fold(1, u32::saturating_mul));
    let limit = required.into_iter().chain(kernel.max_group_size).min();
    limit.map_or(profile.compute.preferred_group_size, |items| items.min(profile.compute.max_group_size))
}

/// The local memory of one group, given the sizes of the kernel's local arguments.
pub fn local_bytes(info: &KernelInfo, arguments: impl IntoIterator<Item = u64>) -> u64 {
    arguments.into_iter().fold(info.local_bytes, u64::saturating_add)
}

pub fn check_local_bytes(profile: &Profile, needed: u64) -> Result<(), LimitError> {
    let limit = profile.lds.per_group;
    if needed > limit { Err(LimitError::LocalMemory { needed, limit }) } else { Ok(()) }
}

/// The local memory of one group of a launch, if the card has that much.
pub fn checked_local_bytes(profile: &Profile, info: &KernelInfo, arguments: &[Argument]) -> Result<u64, LimitError> {
    let needed = local_bytes(info, arguments.iter().filter_map(Argument::local_bytes));
    check_local_bytes(profile, needed).map(|()| needed)
}

/// Whether a card would take a launch, with the local size that another card ran it at.
pub fn check_launch(profile: &Profile, kernel: &Kernel, info: &KernelInfo, launch: &Launch) -> Result<(), LimitError> {
    grid(profile, kernel, launch.grid.into())?;
    checked_local_bytes(profile, info, &launch.arguments).map(drop)
}

/// Checks a request, and settles its local size.
pub fn grid(profile: &Profile, kernel: &Kernel, request: Request) -> Result<Grid, LimitError> {
    let Request { dimensions, offset, global, .. } = request;
    let largest_id = u64::MAX >> (64 - profile.memory.address_bits);
    for (axis, (offset, size)) in offset.into_iter().zip(global).enumerate() {
        if size > MAX_GLOBAL_SIZE {
            return Err(LimitError::GlobalSize { axis, size });
        }
        if offset > largest_id - size {
            return Err(LimitError::Offset { axis, offset, size });
        }
    }
    let required = kernel.required_group_size.map(|size| size.map(u64::from));
    let local = request.local.or(required).unwrap_or_else(|| choose_local(profile, kernel, &request));
    let is_drivers = request.local.or(required).is_none();
    check_local(profile, kernel, local)?;
    if let Some(axis) =
        (0..3).find(|&axis| kernel.uniform_groups && !is_drivers && !global[axis].is_multiple_of(local[axis]))
    {
        return Err(LimitError::Uneven { axis, global: global[axis], local: local[axis] });
    }
    let local = local.map(|size| size as u32);
    Ok(Grid { dimensions, offset, global, local, local_was_chosen: request.local.is_none() })
}

fn check_local(profile: &Profile, kernel: &Kernel, local: [u64; 3]) -> Result<(), LimitError> {
    if let Some(required) = kernel.required_group_size.filter(|required| required.map(u64::from) != local) {
        return Err(LimitError::NotAsRequired { local, required });
    }
    for (axis, size) in local.into_iter().enumerate() {
        let limit = profile.compute.max_group_size;
        if size == 0 {
            return Err(LimitError::EmptyGroup { axis });
        }
        if size > limit.into() {
            return Err(LimitError::ItemSize { axis, size, limit });
        }
    }
    let items = local.iter().product();
    let limit = group_limit(profile, kernel);
    if items > u64::from(limit) {
        return Err(LimitError::GroupSize { local, items, limit });
    }
    Ok(())
}

/// What AMD's runtime picks for a NULL local size.
fn choose_local(profile: &Profile, kernel: &Kernel, request: &Request) -> [u64; 3] {
    let global = request.global.map(|size| size.max(1));
    let budget = u64::from(group_limit(profile, kernel));
    let fits_tiles = request.dimensions > 1 && global[..2].iter().all(|size| size.is_multiple_of(16));
    if let Some(side) = image_tile_side(kernel).filter(|side| fits_tiles && side * side <= budget) {
        return [side, side, 1];
    }
    let local = largest_divisors(global, budget);
    let line_words = u64::from(profile.memory.cache_line / 4);
    let fills_wavefronts = local.iter().product::<u64>().is_multiple_of(profile.compute.wavefront_width.into());
    // Catalyst leaves a partial last group on GCN, whatever the version of OpenCL C.
    let may_be_uneven = !kernel.uniform_groups || profile.driver.family == Family::Catalyst && profile.gfxip[0] >= 6;
    if !may_be_uneven || fills_wavefronts && local[0] >= line_words {
        return local;
    }
    along_longest_axis(global, budget, line_words)
}

fn image_tile_side(kernel: &Kernel) -> Option<u64> {
    let side = |ty: &CType| match ty {
        CType::Image(_, ImageAccess::ReadOnly) => Some(16),
        CType::Image(..) => Some(8),
        _ => None,
    };
    kernel.params.iter().filter_map(|param| side(&param.ty)).min()
}

pub fn largest_divisors(global: [u64; 3], mut budget: u64) -> [u64; 3] {
    global.map(|size| {
        let divisor = (1..=budget.min(size)).rfind(|&divisor| size.is_multiple_of(divisor)).unwrap_or(1);
        budget /= divisor;
        divisor
    })
}

/// Spends the budget on the longest axis, but keeps a cache line of words along x.
fn along_longest_axis(global: [u64; 3], budget: u64, line_words: u64) -> [u64; 3] {
    let longest = (0..3).rev().max_by_key(|&axis| global[axis]).unwrap_or(0);
    let mut local = [1; 3];
    if longest != 0 && global[0] >= line_words / 2 {
        local[0] = line_words.clamp(1, budget);
    }
    local[longest] = (budget / local[0]).min(global[longest]);
    local
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_null_local_size_takes_the_largest_divisors() {
        assert_eq!(largest_divisors([1000, 1, 1], 256), [250, 1, 1]);
        assert_eq!(largest_divisors([1920, 1080, 1], 256), [240, 1, 1]);
        assert_eq!(largest_divisors([257, 1, 1], 256), [1, 1, 1]);
        assert_eq!(largest_divisors([8, 12, 100], 256), [8, 12, 2]);
    }

    #[test]
    fn uneven_groups_follow_the_longest_axis() {
        assert_eq!(along_longest_axis([1000, 1, 1], 256, 16), [256, 1, 1]);
        assert_eq!(along_longest_axis([9, 1001, 1], 256, 16), [16, 16, 1]);
        assert_eq!(along_longest_axis([3, 1001, 1], 256, 16), [1, 256, 1]);
    }
}
