//! Picks a local size for a launch that leaves it to the driver, since no driver tells its own choice.

use crate::api::{Api, words};
use opencl_sys::*;
use wavegrind_machine::limits::largest_divisors;

/// The largest group that is chosen, as on AMD's cards.
const CHOSEN_GROUP_LIMIT: usize = 256;

/// A size for each of three axes.
pub fn padded(sizes: &[usize], unused: u64) -> [u64; 3] {
    std::array::from_fn(|axis| sizes.get(axis).map_or(unused, |&size| size as u64))
}

impl Api {
    /// One that divides the global size, and that the device allows this kernel.
    pub fn choose_local(&self, kernel: cl_kernel, device: cl_device_id, global: [u64; 3]) -> Option<[u64; 3]> {
        let ask = |name| words(info!(self, clGetKernelWorkGroupInfo(kernel, device, name)));
        if let required @ [(1..), ..] = &ask(CL_KERNEL_COMPILE_WORK_GROUP_SIZE)[..] {
            return Some(padded(required, 1));
        }
        let budget = CHOSEN_GROUP_LIMIT.min(*ask(CL_KERNEL_WORK_GROUP_SIZE).first()?);
        let wanted = largest_divisors(global, budget as u64);
        let limits = padded(&words(info!(self, clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_ITEM_SIZES))), 1);
        Some(std::array::from_fn(|axis| if wanted[axis] <= limits[axis] { wanted[axis] } else { 1 }))
    }
}
