//! The calls that build programs. Each ends before it returns, and only then calls the program back.

use super::recorder::Recorder;
use super::{record, vendor};
use crate::api::handles;
use opencl_sys::*;
use std::ffi::{c_char, c_void};
use std::ptr::null_mut;
use std::sync::Arc;
use wavegrind_arguments::{In, Notify, Out, ToC, UserData};
use wavegrind_command::{Command, ProgramId, Recipe, Source};
use wavegrind_ir::Module;
use wavegrind_machine::Profile;
use wavegrind_machine::compiler::{self, Includes};
use wavegrind_session::{SOURCE_NAME, current};
use wavegrind_trace::{Step, now};

/// A program, as built for one device.
pub struct Built {
    pub id: ProgramId,
    /// Our own reading of its source, which tells the kernels' parameters.
    pub module: Option<Arc<Module>>,
}

/// A callback, and the pointer that it is to be given.
struct Callback(Notify, UserData);

impl Callback {
    /// The pointer to give the driver, which is an error only where the program's was.
    fn stray_data(&self) -> *mut c_void {
        if self.0.is_some() { null_mut() } else { self.1.to_c() }
    }

    fn call(self, program: cl_program, status: cl_int) {
        let has_run = [CL_SUCCESS, CL_BUILD_PROGRAM_FAILURE, CL_COMPILE_PROGRAM_FAILURE, CL_LINK_PROGRAM_FAILURE];
        if let Some(notify) = self.0.filter(|_| has_run.contains(&status)) {
            notify.call(program, self.1);
        }
    }
}

/// NULL gives none.
fn listed<T: Copy>(list: In<T>, count: cl_uint) -> Vec<T> {
    list.values(count as usize).unwrap_or_default()
}

impl Recorder {
    /// A program that came from a binary has none.
    fn source(&self, program: cl_program, options: In<c_char>) -> Option<Source> {
        let mut text = info!(self.api, clGetProgramInfo(program, CL_PROGRAM_SOURCE)).ok()?;
        text.pop();
        let source =
            Source { name: SOURCE_NAME.into(), text, options: options.text().unwrap_or_default(), headers: Vec::new() };
        Some(source).filter(|source| !source.text.is_empty())
    }

    /// Writes a step for each device: those given, or else all of the program's.
    fn build(&mut self, call: &str, start: u64, program: cl_program, given: &[cl_device_id], sources: Vec<Source>) {
        if sources.is_empty() {
            current().note("warning: a program has no source, so the trace cannot run its kernels again");
        }
        let mut recipe = Recipe { sources, ..Recipe::default() };
        let profile = Profile::find(&current().config().devices[0]).ok();
        let module = profile.and_then(|profile| compiler::build(&profile, &mut recipe, Includes::Disk).result);
        let recipe = Arc::new(recipe);
        let all = handles(info!(self.api, clGetProgramInfo(program, CL_PROGRAM_DEVICES)));
        for &device in if given.is_empty() { &all[..] } else { given } {
            let id = ProgramId(self.new_id());
            if let Some(old) = self.built.insert((program, device), Built { id, module: module.clone() }) {
                self.writer
                    .step(&Step { time: start..start, ..Step::new("clReleaseProgram", Command::Unload(old.id)) });
            }
            let command = Command::Build { program: id, device: self.device_id(device), recipe: recipe.clone() };
            self.writer.step(&Step { time: start..now(), ..Step::new(call, command) });
        }
    }
}

pub fn clBuildProgram(
    program: cl_program,
    count: cl_uint,
    devices: In<cl_device_id>,
    options: In<c_char>,
    notify: Notify,
    data: UserData,
) -> cl_int {
    let start = now();
    let callback = Callback(notify, data);
    let status =
        cl!(vendor(), clBuildProgram(program, count, devices.to_c(), options.to_c(), None, callback.stray_data()));
    record(|recorder| {
        recorder.writer.call("clBuildProgram", status, start);
        let sources = Vec::from_iter(recorder.source(program, options));
        (status == CL_SUCCESS)
            .then(|| recorder.build("clBuildProgram", start, program, &listed(devices, count), sources))
    });
    callback.call(program, status);
    status
}

pub fn clCompileProgram(
    program: cl_program,
    count: cl_uint,
    devices: In<cl_device_id>,
    options: In<c_char>,
    header_count: cl_uint,
    headers: In<cl_program>,
    names: In<In<c_char>>,
    notify: Notify,
    data: UserData,
) -> cl_int {
    let start = now();
    let callback = Callback(notify, data);
    let status = cl!(
        vendor(),
        clCompileProgram(
            program,
            count,
            devices.to_c(),
            options.to_c(),
            header_count,
            headers.to_c(),
            names.to_c(),
            None,
            callback.stray_data()
        )
    );
    record(|recorder| {
        recorder.writer.call("clCompileProgram", status, start);
        recorder.compiled.remove(&program);
        let source = recorder.source(program, options).filter(|_| status == CL_SUCCESS)?;
        let header = |(name, header): (In<c_char>, _)| {
            Some((name.text().unwrap_or_default(), recorder.source(header, In::NULL)?.text))
        };
        let headers = listed(names, header_count).into_iter().zip(listed(headers, header_count));
        let source = Source { headers: headers.filter_map(header).collect(), ..source };
        recorder.compiled.insert(program, vec![source])
    });
    callback.call(program, status);
    status
}

pub fn clLinkProgram(
    context: cl_context,
    count: cl_uint,
    devices: In<cl_device_id>,
    options: In<c_char>,
    input_count: cl_uint,
    inputs: In<cl_program>,
    notify: Notify,
    data: UserData,
    error: Out<cl_int>,
) -> cl_program {
    let start = now();
    let callback = Callback(notify, data);
    let mut status = CL_INVALID_OPERATION;
    let stray = callback.stray_data();
    let program = cl!(
        vendor(),
        clLinkProgram(
            context,
            count,
            devices.to_c(),
            options.to_c(),
            input_count,
            inputs.to_c(),
            None,
            stray,
            &raw mut status
        )
    );
    record(|recorder| {
        recorder.writer.call("clLinkProgram", status, start);
        let inputs = (status == CL_SUCCESS).then(|| listed(inputs, input_count))?;
        let sources = inputs.iter().map(|input| recorder.compiled.get(input).cloned()).collect::<Option<Vec<_>>>();
        let sources = sources.unwrap_or_default().concat();
        if !options.text().unwrap_or_default().contains("-create-library") {
            recorder.build("clLinkProgram", start, program, &listed(devices, count), sources.clone());
        }
        recorder.compiled.insert(program, sources)
    });
    callback.call(program, status);
    error.set(status);
    program
}
