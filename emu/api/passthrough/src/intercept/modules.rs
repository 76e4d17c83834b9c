//! The calls that make programs from SPIR-V. Such a module is recorded as its program's source.

use super::binaries::keep;
use super::{record, vendor};
use crate::api::handles;
use opencl_sys::*;
use std::collections::BTreeMap;
use wavegrind_arguments::{In, Out, ToC};
use wavegrind_spirv::{Words, specialise};

pub struct Module {
    words: Words,
    /// Those that the program has given its specialisation constants.
    values: BTreeMap<u32, Vec<u8>>,
}

impl Module {
    pub fn specialised(&self) -> Vec<u8> {
        specialise(&self.words, &self.values)
    }
}

pub fn clCreateProgramWithIL(context: cl_context, module: In<u8>, length: usize, error: Out<cl_int>) -> cl_program {
    let program = cl!(vendor(), clCreateProgramWithIL(context, module.to_c(), length, error.to_c()));
    follow(program, context, module, length)
}

pub fn clCreateProgramWithILKHR(context: cl_context, module: In<u8>, length: usize, error: Out<cl_int>) -> cl_program {
    let program = extension!(
        vendor(),
        clCreateProgramWithILKHR as clCreateProgramWithILKHR_t,
        (context, module.to_c(), length, error.to_c())
    );
    follow(program, context, module, length)
}

/// A module that we cannot read counts as a binary.
fn follow(program: cl_program, context: cl_context, module: In<u8>, length: usize) -> cl_program {
    if program.is_null() {
        return program;
    }
    let bytes = module.slice(0..length);
    for device in handles(info!(vendor(), clGetContextInfo(context, CL_CONTEXT_DEVICES))) {
        keep(program, device, bytes, true);
    }
    record(|tracker| {
        let module = Module { words: Words::new(bytes).ok()?, values: BTreeMap::new() };
        tracker.programs.modules.insert(program, module)
    });
    program
}

pub fn clSetProgramSpecializationConstant(program: cl_program, id: cl_uint, size: usize, value: In<u8>) -> cl_int {
    let status = cl!(vendor(), clSetProgramSpecializationConstant(program, id, size, value.to_c()));
    if status == CL_SUCCESS {
        record(|tracker| tracker.programs.modules.get_mut(&program)?.values.insert(id, value.slice(0..size).into()));
    }
    status
}
