//! Building, compiling and linking.

use super::binary::{Binary, Stage};
use super::{Build, Input, Program};
use crate::fault::contain;
use crate::platform::platform;
use crate::{Call, Context, Device, Error, Result};
use opencl_sys::*;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use std::sync::{Arc, OnceLock};
use wavegrind_command::{Command, DeviceId, ProgramId, Recipe, Source};
use wavegrind_findings::{Finding, digest};
use wavegrind_front::Options;
use wavegrind_ir::{Module, Space};
use wavegrind_machine::compiler::{self, Built, Includes};
use wavegrind_machine::{Host, readable_text};
use wavegrind_session::coverage::{FailedBuild, News};
use wavegrind_session::{Api, SOURCE_NAME, SourceText, current};

/// A program that is loaded on a device.
pub(crate) struct Executable {
    pub id: ProgramId,
    pub device: DeviceId,
    pub module: Arc<Module>,
    recipe: Arc<Recipe>,
    /// Of its sources, once it has a finding.
    texts: OnceLock<Vec<SourceText>>,
    pub compared_structs: Mutex<FxHashSet<ComparedStruct>>,
}

/// The kernel, the parameter and the size of an argument whose struct has been compared with the host's, and the test.
type ComparedStruct = (usize, usize, usize, Option<Arc<str>>);

impl Executable {
    /// The error is the build log.
    pub fn build(call: &Call, device: &Device, recipe: Recipe) -> std::result::Result<Arc<Self>, String> {
        let build = Build::executable(call, device, recipe, Includes::Disk);
        build.note_failure(None);
        build.executable.ok_or(build.log)
    }

    /// The source string that a finding lies in. Linked sources all have one name, so its line's text decides.
    pub fn source_of(&self, finding: &Finding) -> Option<&SourceText> {
        let read = || self.recipe.sources.iter().filter_map(readable_text).map(SourceText::new).collect();
        let line = finding.locations.first().map_or("", |location| &location.text);
        match &self.texts.get_or_init(read)[..] {
            [only] => Some(only),
            all => all.iter().find(|source| source.text.contains(line)).or(all.first()),
        }
    }

    pub(super) fn global_bytes(&self) -> usize {
        let globals = self.module.globals.values().filter(|global| global.space == Space::Global);
        globals.map(|global| global.size as usize).sum()
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        platform().discard("clReleaseProgram", &Command::Unload(self.id));
    }
}

impl Build {
    fn failed(log: String) -> Self {
        Self { status: CL_BUILD_ERROR, log, ..Self::NONE }
    }

    /// What the log says first, if the build failed.
    fn first_error(&self) -> Option<String> {
        let error = || self.log.lines().find_map(|line| line.split_once("error: ")).map_or("", |(_, error)| error);
        (self.status == CL_BUILD_ERROR).then(|| error().into())
    }

    /// Tells the run's coverage, if it has failed.
    fn note_failure(&self, source: Option<&[u8]>) {
        if let Some(error) = self.first_error() {
            let digest = digest([source.unwrap_or_default(), self.log.as_bytes()]);
            current().cover(News::BuildFailed(FailedBuild { error, digest }));
        }
    }

    fn unlinked(stage: Stage, recipe: Recipe, log: String) -> Self {
        Self { status: CL_BUILD_SUCCESS, log, binary: Some(Binary { stage, recipe: Arc::new(recipe) }), ..Self::NONE }
    }

    fn executable(call: &Call, device: &Device, mut recipe: Recipe, includes: Includes) -> Self {
        let Built { log, result } = compiler::build(device.profile(), &mut recipe, includes);
        let Some(module) = result else { return Self::failed(log) };
        let id = ProgramId(platform().new_id());
        let device = device.id;
        let recipe = Arc::new(recipe);
        let command = Command::Build { program: id, device, recipe: recipe.clone() };
        // Traces have one name for all of OpenCL's ways to build.
        let builder = if *call.api == Api::OPENCL { "clBuildProgram" } else { call.name() };
        let findings = match platform().execute(builder, &command, Host::Compiled(module.clone())) {
            Ok(outcome) => outcome.findings,
            Err(error) => return Self::failed(format!("{log}error: {}\n", error.message())),
        };
        let binary = Some(Binary { stage: Stage::Executable, recipe: recipe.clone() });
        let executable = Arc::new(Executable {
            id,
            device,
            module,
            recipe,
            texts: OnceLock::new(),
            compared_structs: Mutex::default(),
        });
        for finding in findings {
            let source = executable.source_of(&finding).filter(|_| !finding.locations.is_empty());
            call.origin().report_from_command(finding, source);
        }
        Self { status: CL_BUILD_SUCCESS, log, binary, executable: Some(executable), ..Self::NONE }
    }

    fn linked(call: &Call, device: &Device, parts: &[Binary], as_library: bool) -> Self {
        let mut recipe = Recipe::default();
        for part in parts {
            recipe.sources.extend(part.recipe.sources.iter().cloned());
            for (path, text) in &part.recipe.files {
                if recipe.files.insert(path.clone(), text.clone()).is_some_and(|other| other != *text) {
                    return Self::failed(format!("error: the programs include different versions of '{path}'\n"));
                }
            }
        }
        if as_library {
            return Self::unlinked(Stage::Library, recipe, String::new());
        }
        Self::executable(call, device, recipe, Includes::Recorded)
    }
}

/// `invalid` has the code for bad options to this call.
fn parse_options(text: &str, for_link: bool, invalid: Error) -> Result<Options> {
    let problem = match Options::parse(text) {
        Ok(options) if options.create_library && !for_link => "-create-library is only for clLinkProgram".into(),
        Ok(options) if options.enable_link_options && !options.create_library => {
            "-enable-link-options needs -create-library".into()
        }
        Ok(options) => return Ok(options),
        Err(error) => error.to_string(),
    };
    Err(error!(CL_INVALID_VALUE, "{problem}").within(invalid))
}

fn source(text: &[u8], options: &str, headers: Vec<(String, Vec<u8>)>) -> Source {
    Source { name: SOURCE_NAME.into(), text: text.into(), options: options.into(), headers }
}

impl Program {
    /// With no devices listed, it builds for all of the program's.
    pub fn build(&self, call: &Call, devices: &[Arc<Device>], options: &str) -> Result<()> {
        ensure!(!matches!(self.made_from, Input::Link), CL_INVALID_OPERATION, "a linked program cannot be built again");
        let checked = parse_options(options, false, error!(CL_INVALID_BUILD_OPTIONS, "invalid build options"));
        let unit = self.unit();
        let failure = self.rebuild(devices, options, checked, |device, old| match (unit.as_deref(), old.binary) {
            (None, Some(binary)) => {
                let new = Build::executable(call, device, Recipe::clone(&binary.recipe), Includes::Recorded);
                Build { binary: new.binary.or(Some(binary)), ..new }
            }
            (text, _) => {
                let source = source(text.unwrap_or_default(), options, Vec::new());
                Build::executable(call, device, source.into(), Includes::Disk)
            }
        })?;
        failure.map_or(Ok(()), |cause| Err(error!(CL_BUILD_PROGRAM_FAILURE, "{cause}").expected()))
    }

    pub fn compile(&self, devices: &[Arc<Device>], options: &str, headers: Vec<(String, Arc<Self>)>) -> Result<()> {
        let no_source = |what: &str| error!(CL_INVALID_OPERATION, "{what} was not made from source");
        let unit = self.unit().ok_or_else(|| no_source("the program"))?;
        // The specification has a module ignore them.
        let headers = if self.source().is_some() { headers } else { Vec::new() };
        let headers = headers.into_iter().map(|(name, header)| {
            let text = header.source().ok_or_else(|| no_source(&format!("the header '{name}'")))?;
            Ok((name, text.to_vec()))
        });
        let source = source(&unit, options, headers.collect::<Result<_>>()?);
        let checked = parse_options(options, false, error!(CL_INVALID_COMPILER_OPTIONS, "invalid compiler options"));
        let failure = self.rebuild(devices, options, checked, |device, _| {
            match compiler::compile(device.profile(), source.clone()) {
                Built { log, result: Some(recipe) } => Build::unlinked(Stage::Object, recipe, log),
                Built { log, result: None } => Build::failed(log),
            }
        })?;
        failure.map_or(Ok(()), |cause| Err(error!(CL_COMPILE_PROGRAM_FAILURE, "{cause}").expected()))
    }

    /// The new program, and whether linking succeeded. One that failed is there for its log.
    pub fn link(
        call: &Call,
        context: Arc<Context>,
        devices: &[Arc<Device>],
        options: &str,
        inputs: &[Arc<Self>],
    ) -> Result<(Arc<Self>, Result<()>)> {
        ensure!(!inputs.is_empty(), CL_INVALID_VALUE, "the list of programs is empty");
        devices.iter().try_for_each(|device| context.check_has(device))?;
        let parsed = parse_options(options, true, error!(CL_INVALID_LINKER_OPTIONS, "invalid linker options"))?;
        let devices = if devices.is_empty() { context.devices.clone() } else { devices.to_vec() };
        let mut builds = Vec::new();
        for device in &devices {
            let parts: Vec<_> = inputs.iter().filter_map(|input| input.linkable(device)).collect();
            ensure!(
                parts.is_empty() || parts.len() == inputs.len(),
                CL_INVALID_OPERATION,
                "only {} of the {} programs are compiled objects or libraries for {}",
                parts.len(),
                inputs.len(),
                device.profile().id
            );
            let build =
                if parts.is_empty() { Build::NONE } else { Build::linked(call, device, &parts, parsed.create_library) };
            call.report_all(platform().machine.check_link_options(device.id, options));
            builds.push(Build { options: options.into(), ..build });
        }
        let has_linked = builds.iter().any(|build| build.status != CL_BUILD_NONE);
        ensure!(has_linked, CL_INVALID_OPERATION, "none of the programs is a compiled object or a library");
        builds.iter().for_each(|build| build.note_failure(None));
        let failure = builds.iter().find_map(Build::first_error);
        let result = failure.map_or(Ok(()), |cause| Err(error!(CL_LINK_PROGRAM_FAILURE, "{cause}").expected()));
        Ok((Self::create(call, context, devices, Input::Link, builds), result))
    }

    fn linkable(&self, device: &Device) -> Option<Binary> {
        let binary = self.state.lock().builds[self.index_of(device).ok()?].binary.clone();
        binary.filter(|binary| binary.stage != Stage::Executable)
    }

    /// Replaces the devices' builds, and gives the first error if any fails. Bad options go into the log too.
    fn rebuild(
        &self,
        devices: &[Arc<Device>],
        options: &str,
        checked: Result<Options>,
        make: impl Fn(&Device, Build) -> Build,
    ) -> Result<Option<String>> {
        let devices = if devices.is_empty() { &self.devices } else { devices };
        let indices = devices.iter().map(|device| self.index_of(device)).collect::<Result<Vec<_>>>()?;
        let mut failure = None;
        for (index, old) in indices.iter().copied().zip(self.begin_builds(&indices)?) {
            let binary = old.binary.clone().filter(|_| matches!(self.made_from, Input::Binaries));
            let failed = |error: &Error| Build { binary, ..Build::failed(format!("error: {}\n", error.message())) };
            let new = match &checked {
                Ok(_) if let Some(log) = self.refusal(&self.devices[index]) => Build::failed(log),
                Ok(_) => {
                    contain("a build", || Ok(make(&self.devices[index], old))).unwrap_or_else(|error| failed(&error))
                }
                Err(error) => failed(error),
            };
            new.note_failure(self.source());
            failure = failure.or(new.first_error());
            self.state.lock().builds[index] = Build { options: options.into(), ..new };
        }
        // Programs try options to learn which of them a driver has.
        checked.map(|_| failure).map_err(Error::expected)
    }

    /// Marks builds as in progress, and returns the old ones.
    fn begin_builds(&self, indices: &[usize]) -> Result<Vec<Build>> {
        let mut state = self.state.lock();
        let kernels = state.kernel_objects;
        ensure!(kernels == 0, CL_INVALID_OPERATION, "the program still has {kernels} kernel objects");
        let is_free = indices.iter().all(|&index| state.builds[index].status != CL_BUILD_IN_PROGRESS);
        ensure!(is_free, CL_INVALID_OPERATION, "another thread is building the program");
        let old = indices.iter().map(|&index| state.builds[index].clone()).collect();
        for &index in indices {
            state.builds[index].status = CL_BUILD_IN_PROGRESS;
            state.builds[index].executable = None;
        }
        Ok(old)
    }
}
