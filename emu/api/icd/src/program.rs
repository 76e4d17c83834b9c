//! Programs.

use crate::entry::{check_user_data, create, objects, query, release, retain, status};
use opencl_sys::*;
use std::ffi::c_char;
use wavegrind_arguments::{In, Notify, Out, UserData, build_notifies};
use wavegrind_runtime::{Context, Device, Error, Handle, HostPointer, Object, Program, Result, ensure, error};

pub fn clCreateProgramWithSource(
    context: Handle<Context>,
    count: cl_uint,
    strings: In<In<c_char>>,
    lengths: In<usize>,
    code: Out<cl_int>,
) -> Handle<Program> {
    create("clCreateProgramWithSource", code, |call| {
        let context = context.get()?;
        let strings = strings.list(count, "strings")?;
        ensure!(count > 0, CL_INVALID_VALUE, "the list of strings is empty");
        let mut source = Vec::new();
        for (index, string) in strings.into_iter().enumerate() {
            let bytes = string.bytes(lengths.get(index).filter(|&length| length > 0));
            let bytes = bytes.ok_or_else(|| error!(CL_INVALID_VALUE, "string {index} is NULL"))?;
            // Many programs count the final zero into a length.
            let end = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
            source.extend_from_slice(&bytes[..end]);
        }
        Ok(Program::with_source(call, context, source))
    })
}

pub fn clCreateProgramWithBinary(
    context: Handle<Context>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    lengths: In<usize>,
    binaries: In<In<c_char>>,
    statuses: Out<cl_int>,
    code: Out<cl_int>,
) -> Handle<Program> {
    create("clCreateProgramWithBinary", code, |call| {
        let context = context.get()?;
        let devices = objects(devices, count, "device_list")?;
        let pointers = binaries.list(count, "binaries")?;
        let binaries = pointers.iter().zip(lengths.list(count, "lengths")?);
        let binaries = binaries.map(|(binary, length)| binary.bytes(Some(length)).unwrap_or_default());
        let binaries = devices.into_iter().zip(binaries).collect();
        Program::with_binaries(call, context, binaries, |index, status| statuses.set_at(index, status))
    })
}

pub fn clCreateProgramWithIL(
    context: Handle<Context>,
    module: HostPointer,
    length: usize,
    code: Out<cl_int>,
) -> Handle<Program> {
    create("clCreateProgramWithIL", code, |call| Program::with_il(call, context.get()?, module, length))
}

pub fn clSetProgramSpecializationConstant(
    program: Handle<Program>,
    id: cl_uint,
    size: usize,
    value: HostPointer,
) -> cl_int {
    status("clSetProgramSpecializationConstant", |_| program.get()?.set_constant(id, size, value))
}

pub fn clRetainProgram(program: Handle<Program>) -> cl_int {
    retain("clRetainProgram", program)
}

pub fn clReleaseProgram(program: Handle<Program>) -> cl_int {
    release("clReleaseProgram", program)
}

/// A build ends before its call returns, so the callback runs at once.
fn notify(result: Result<()>, program: Handle<Program>, callback: Notify, data: UserData) -> Result<()> {
    let code = result.as_ref().map_or_else(Error::code, |()| CL_SUCCESS);
    if let Some(callback) = callback.filter(|_| build_notifies(code)) {
        wavegrind_threads::callback(|program: Handle<Program>| callback.call(program, data))(program);
    }
    result
}

pub fn clBuildProgram(
    handle: Handle<Program>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    options: In<c_char>,
    callback: Notify,
    data: UserData,
) -> cl_int {
    status("clBuildProgram", |call| {
        let program = handle.get()?;
        let devices = objects(devices, count, "device_list")?;
        check_user_data(callback.is_some(), data)?;
        notify(program.build(call, &devices, &options.text().unwrap_or_default()), handle, callback, data)
    })
}

pub fn clCompileProgram(
    handle: Handle<Program>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    options: In<c_char>,
    header_count: cl_uint,
    headers: In<Handle<Program>>,
    header_names: In<In<c_char>>,
    callback: Notify,
    data: UserData,
) -> cl_int {
    status("clCompileProgram", |_| {
        let program = handle.get()?;
        let devices = objects(devices, count, "device_list")?;
        check_user_data(callback.is_some(), data)?;
        let names = header_names.list(header_count, "header_include_names")?.into_iter().map(In::text);
        let names =
            names.collect::<Option<Vec<_>>>().ok_or_else(|| error!(CL_INVALID_VALUE, "a header's name is NULL"))?;
        let headers = names.into_iter().zip(objects(headers, header_count, "input_headers")?).collect();
        notify(program.compile(&devices, &options.text().unwrap_or_default(), headers), handle, callback, data)
    })
}

pub fn clLinkProgram(
    context: Handle<Context>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    options: In<c_char>,
    input_count: cl_uint,
    inputs: In<Handle<Program>>,
    callback: Notify,
    data: UserData,
    code: Out<cl_int>,
) -> Handle<Program> {
    let mut linked = Handle::NULL;
    code.set(status("clLinkProgram", |call| {
        let context = context.get()?;
        let devices = objects(devices, count, "device_list")?;
        check_user_data(callback.is_some(), data)?;
        let inputs = objects(inputs, input_count, "input_programs")?;
        let (program, result) = Program::link(call, context, &devices, &options.text().unwrap_or_default(), &inputs)?;
        linked = program.handle();
        notify(result, linked, callback, data)
    }));
    linked
}

pub fn clGetProgramInfo(
    program: Handle<Program>,
    name: cl_uint,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    if name != CL_PROGRAM_BINARIES {
        return query("clGetProgramInfo", (room, value, size), || program.get()?.info(name));
    }
    status("clGetProgramInfo", |_| write_binaries(program, room, value, size).map_err(Error::expected))
}

/// The value is an array of the program's own pointers, each with room for one binary.
fn write_binaries(program: Handle<Program>, room: usize, value: Out<u8>, size: Out<usize>) -> Result<()> {
    let binaries = program.get()?.binaries();
    let needed = binaries.len() * size_of::<usize>();
    ensure!(value.is_null() || needed <= room, CL_INVALID_VALUE, "the answer has {needed} bytes");
    for (target, binary) in value.as_pointers().values(binaries.len()).into_iter().flatten().zip(&binaries) {
        target.set_all(binary);
    }
    size.set(needed);
    Ok(())
}

pub fn clGetProgramBuildInfo(
    program: Handle<Program>,
    device: Handle<Device>,
    name: cl_uint,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    query("clGetProgramBuildInfo", (room, value, size), || program.get()?.build_info(&*device.get()?, name))
}
