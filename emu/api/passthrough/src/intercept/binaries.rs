//! The calls that hand out programs' binaries, and that make programs from them.

use super::programs::listed;
use super::{record, vendor};
use crate::api::{handles, words};
use crate::binary::Binary;
use opencl_sys::*;
use wavegrind_arguments::{In, Out, ToC};

/// A program that later loads one of these binaries is recorded with the source that it came from.
pub fn clGetProgramInfo(
    program: cl_program,
    name: cl_program_info,
    room: usize,
    value: In<In<u8>>,
    size: *mut usize,
) -> cl_int {
    let status = cl!(vendor(), clGetProgramInfo(program, name, room, value.to_c(), size));
    if status == CL_SUCCESS && name == CL_PROGRAM_BINARIES && !value.is_null() {
        let devices = handles(info!(vendor(), clGetProgramInfo(program, CL_PROGRAM_DEVICES)));
        let lengths = words(info!(vendor(), clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES)));
        record(|tracker| {
            let binaries = value.values(devices.len().min(room / size_of::<usize>()))?;
            for ((device, length), binary) in devices.into_iter().zip(lengths).zip(binaries) {
                tracker.programs.note_binary_of(program, device, binary.slice(0..length));
            }
            Some(())
        });
    }
    status
}

pub fn clCreateProgramWithBinary(
    context: cl_context,
    count: cl_uint,
    devices: In<cl_device_id>,
    lengths: In<usize>,
    binaries: In<In<u8>>,
    statuses: *mut cl_int,
    error: Out<cl_int>,
) -> cl_program {
    let program = cl!(
        vendor(),
        clCreateProgramWithBinary(
            context,
            count,
            devices.to_c(),
            lengths.to_c(),
            binaries.to_c(),
            statuses,
            error.to_c()
        )
    );
    if !program.is_null() {
        let given = listed(binaries, count).into_iter().zip(listed(lengths, count));
        for (device, (binary, length)) in listed(devices, count).into_iter().zip(given) {
            keep(program, device, binary.slice(0..length), false);
        }
    }
    program
}

pub fn keep(program: cl_program, device: cl_device_id, bytes: &[u8], is_intermediate: bool) {
    record(|tracker| {
        let binary = Binary { bytes: bytes.into(), is_intermediate, options: String::new() };
        tracker.programs.modules.remove(&program);
        tracker.programs.loaded.insert((program, device), binary)
    });
}
