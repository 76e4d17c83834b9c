//! The calls that build programs. Each ends before it returns, and only then calls the program back.

use super::modules::Module;
use super::recording::Recording;
use super::{record, recording, vendor};
use crate::api::{handle, handles};
use crate::binary::Binary;
use opencl_sys::*;
use rustc_hash::FxHashMap;
use std::ffi::{c_char, c_void};
use std::ptr::null_mut;
use std::sync::Arc;
use wavegrind_arguments::{In, Notify, Out, ToC, UserData, build_notifies};
use wavegrind_command::{Command, ProgramId, Recipe, Source};
use wavegrind_engine::{Program, Shortcuts};
use wavegrind_ir::Kernel;
use wavegrind_machine::Profile;
use wavegrind_machine::compiler::{self, Includes};
use wavegrind_session::{SOURCE_NAME, current};
use wavegrind_trace::{Step, now};

/// An entry stays after its program is released, until another program at that address replaces it.
#[derive(Default)]
pub struct Programs {
    compiled: FxHashMap<cl_program, Vec<Source>>,
    pub built: FxHashMap<(cl_program, cl_device_id), Built>,
    /// What those with no source were made from.
    pub loaded: FxHashMap<(cl_program, cl_device_id), Binary>,
    pub modules: FxHashMap<cl_program, Module>,
    /// What each binary that the driver has handed out was built from.
    origins: FxHashMap<Vec<u8>, Arc<Recipe>>,
}

impl Programs {
    /// A program that came from a binary has none.
    fn source(&self, program: cl_program, options: In<c_char>) -> Option<Source> {
        let text = text_of(program).or_else(|| self.modules.get(&program).map(Module::specialised))?;
        Some(Source {
            name: SOURCE_NAME.into(),
            text,
            options: options.text().unwrap_or_default(),
            headers: Vec::new(),
        })
    }

    pub fn note_binary_of(&mut self, program: cl_program, device: cl_device_id, bytes: &[u8]) {
        if let Some(built) = self.built.get(&(program, device)).filter(|built| !built.recipe.sources.is_empty()) {
            self.origins.insert(bytes.into(), built.recipe.clone());
        }
    }
}

/// A program, as built for one device.
pub struct Built {
    pub id: ProgramId,
    recipe: Arc<Recipe>,
    /// Our own reading of its source.
    program: Option<Program>,
}

impl Built {
    pub fn declaration(&self, kernel: &str) -> Option<&Kernel> {
        self.program.as_ref()?.module().kernels.iter().find(|own| own.name == kernel)
    }

    /// Whether a kernel may reach SVM blocks that are not its arguments.
    pub fn may_make_pointers(&self, kernel: &str) -> bool {
        let info = |program: &Program| {
            program.kernel_info(program.module().kernels.iter().position(|own| own.name == kernel)?).ok()
        };
        self.program.as_ref().and_then(info).is_none_or(|info| info.makes_pointers)
    }
}

/// A callback, and the pointer that it is to be given.
struct Callback(Notify, UserData);

impl Callback {
    /// The pointer to give the driver, which is an error only where the program's was.
    fn stray_data(&self) -> *mut c_void {
        if self.0.is_some() { null_mut() } else { self.1.to_c() }
    }

    fn call(self, program: cl_program, status: cl_int) {
        if let Some(notify) = self.0.filter(|_| build_notifies(status)) {
            notify.call(program, self.1);
        }
    }
}

/// NULL gives none.
pub fn listed<T: Copy>(list: In<T>, count: cl_uint) -> Vec<T> {
    list.values(count as usize).unwrap_or_default()
}

/// `None` unless the program was made from text.
fn text_of(program: cl_program) -> Option<Vec<u8>> {
    let mut text = info!(vendor(), clGetProgramInfo(program, CL_PROGRAM_SOURCE)).ok()?;
    text.pop();
    Some(text).filter(|text| !text.is_empty())
}

/// A call that has made a program ready to run.
struct Build<'a> {
    call: &'a str,
    start: u64,
    program: cl_program,
    sources: Vec<Source>,
    options: In<c_char>,
}

impl Build<'_> {
    /// Writes a step for each device: those given, or else all of the program's.
    fn record(&self, recording: &Recording, given: &[cl_device_id]) {
        let all = handles(info!(vendor(), clGetProgramInfo(self.program, CL_PROGRAM_DEVICES)));
        for &device in if given.is_empty() { &all[..] } else { given } {
            let (mut recipe, mut notes) = self.origin(&recording.lock().programs, device);
            let profile = Profile::find(&current().config().devices[0]).ok();
            let module = profile.and_then(|profile| compiler::build(&profile, &mut recipe, Includes::Disk).result);
            let program = module.and_then(|module| Program::new(module, Shortcuts::NONE).ok());
            notes.extend(self.macros_note(recording, device, &recipe));

            let recipe = Arc::new(recipe);
            let mut tracker = recording.lock();
            let id = ProgramId(tracker.new_id());
            let built = Built { id, recipe: recipe.clone(), program };
            if let Some(old) = tracker.programs.built.insert((self.program, device), built) {
                let unload = Step::new("clReleaseProgram", Command::Unload(old.id));
                tracker.writer.step(&Step { time: self.start..self.start, ..unload });
            }
            let command = Command::Build { program: id, device: tracker.device_id(device), recipe };
            tracker.writer.step(&Step { time: self.start..now(), notes, ..Step::new(self.call, command) });
        }
    }

    /// The program's source, or else the notes that hold its binary.
    fn origin(&self, programs: &Programs, device: cl_device_id) -> (Recipe, Vec<(String, String)>) {
        if !self.sources.is_empty() {
            return (Recipe { sources: self.sources.clone(), ..Recipe::default() }, Vec::new());
        }
        let binary = programs.loaded.get(&(self.program, device)).filter(|_| self.call == "clBuildProgram");
        if let Some(recipe) = binary.and_then(|binary| programs.origins.get(&binary.bytes)) {
            return (Recipe::clone(recipe), Vec::new());
        }
        current().note("warning: a program has no source, so the emulator cannot run its kernels from this trace");
        let options = self.options.text().unwrap_or_default();
        let notes = binary.map(|binary| Binary { options, ..binary.clone() }.notes());
        (Recipe::default(), notes.into_iter().flatten().collect())
    }

    fn macros_note(&self, recording: &Recording, device: cl_device_id, recipe: &Recipe) -> Option<(String, String)> {
        let context = handle(info!(vendor(), clGetProgramInfo(self.program, CL_PROGRAM_CONTEXT)))?;
        let mut macros = recording.macros.lock().remove(&device.addr()).unwrap_or_default();
        let note = macros.note(vendor(), context, device, recipe);
        recording.macros.lock().insert(device.addr(), macros);
        note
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
    recording(|recording| {
        let call = "clBuildProgram";
        recording.lock().writer.call(call, status, start);
        let sources =
            (status == CL_SUCCESS).then(|| Vec::from_iter(recording.lock().programs.source(program, options)))?;
        Build { call, start, program, sources, options }.record(recording, &listed(devices, count));
        Some(())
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
    record(|tracker| {
        tracker.writer.call("clCompileProgram", status, start);
        tracker.programs.compiled.remove(&program);
        let own = tracker.programs.source(program, options).filter(|_| status == CL_SUCCESS)?;
        let header = |(name, header): (In<c_char>, _)| Some((name.text().unwrap_or_default(), text_of(header)?));
        let headers = listed(names, header_count).into_iter().zip(listed(headers, header_count));
        let own = Source { headers: headers.filter_map(header).collect(), ..own };
        tracker.programs.compiled.insert(program, vec![own])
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
    recording(|recording| {
        let call = "clLinkProgram";
        recording.lock().writer.call(call, status, start);
        let inputs = (status == CL_SUCCESS).then(|| listed(inputs, input_count))?;
        let sources_of = |input| recording.lock().programs.compiled.get(input).filter(|own| !own.is_empty()).cloned();
        let sources = inputs.iter().map(sources_of).collect::<Option<Vec<_>>>().unwrap_or_default().concat();
        if !options.text().unwrap_or_default().contains("-create-library") {
            Build { call, start, program, sources: sources.clone(), options }
                .record(recording, &listed(devices, count));
        }
        recording.lock().programs.compiled.insert(program, sources)
    });
    callback.call(program, status);
    error.set(status);
    program
}
