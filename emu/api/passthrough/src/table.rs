//! How much of a driver's dispatch table exists. Nothing states its length.
//!
//! The platform's version gives the least. Mesa's Clover reports 1.1 and has the functions of 1.2, which programs
//! then call. So a later version's slots count too if they are plainly a table's: each is empty or points at code.
#![allow(unsafe_code)]

use opencl_sys::cl_icd::cl_icd_dispatch;
use std::mem::offset_of;
use std::ops::Range;
use wavegrind_host_checks::{Protection, areas};

const SLOT: usize = size_of::<usize>();

/// The bytes of OpenCL 1.0's slots, which every driver has.
pub const OLDEST: usize = offset_of!(cl_icd_dispatch, clSetEventCallback);

macro_rules! slots {
    ($first:ident..$end:ident) => {
        offset_of!(cl_icd_dispatch, $first)..offset_of!(cl_icd_dispatch, $end)
    };
}

/// The bytes that hold the core functions of each later version. Extensions' slots lie between them.
const VERSIONS: [(&str, Range<usize>); 5] = [
    ("1.1", slots!(clSetEventCallback..clCreateSubDevicesEXT)),
    ("1.2", slots!(clCreateSubDevices..clCreateFromGLTexture)),
    ("2.0", slots!(clCreateCommandQueueWithProperties..clGetKernelSubGroupInfoKHR)),
    ("2.1", slots!(clCloneKernel..clSetProgramReleaseCallback)),
    ("3.0", slots!(clCreateBufferWithProperties..clGetKernelSuggestedLocalWorkSize)),
];

/// The bytes of a table whose platform reports this version, such as `1.2`.
pub fn length(table: *const cl_icd_dispatch, version: &str) -> usize {
    let mut length = OLDEST;
    for (since, core) in VERSIONS {
        if version < since && !holds_functions(table, length..core.end, core.start) {
            break;
        }
        length = core.end;
    }
    length
}

/// Whether these bytes hold only functions and NULLs, and mostly functions from `core_start` on.
fn holds_functions(table: *const cl_icd_dispatch, bytes: Range<usize>, core_start: usize) -> bool {
    if !allows(table.addr() + bytes.start..table.addr() + bytes.end, Protection::READ) {
        return false;
    }
    // SAFETY: the system has just said that the bytes can be read.
    let slot = |offset| unsafe { table.byte_add(offset).cast::<usize>().read_unaligned() };
    let slots = Vec::from_iter(bytes.clone().step_by(SLOT).map(slot));
    let core = &slots[(core_start - bytes.start) / SLOT..];
    let is_function = |&address: &usize| allows(address..address.saturating_add(1), Protection::EXECUTE);
    let filled = core.iter().filter(|&&address| address != 0).count();
    2 * filled > core.len() && slots.iter().filter(|&&address| address != 0).all(is_function)
}

fn allows(bytes: Range<usize>, wanted: Protection) -> bool {
    let allowing = areas(&bytes).unwrap_or_default().into_iter().filter(|area| area.protection.contains(wanted));
    !bytes.is_empty() && allowing.map(|area| area.bytes.len()).sum::<usize>() == bytes.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_functions_extend_a_table_past_its_version() {
        let [of_1_1, of_1_2] = [0, 1].map(|version| VERSIONS[version].1.end);
        let function = length as fn(_, _) -> _ as usize;
        let mut table = vec![0; size_of::<cl_icd_dispatch>() / SLOT];
        assert_eq!(length(table.as_ptr().cast(), "1.1"), of_1_1);
        table[..of_1_2 / SLOT].fill(function);
        assert_eq!(length(table.as_ptr().cast(), "1.1"), of_1_2);
        table[of_1_2 / SLOT - 2] = table.as_ptr().addr();
        assert_eq!(length(table.as_ptr().cast(), "1.1"), of_1_1);
        assert_eq!(length(table.as_ptr().cast(), "1.2"), of_1_2);
    }
}
