//! Builds and launches.

use super::{Executor, Failure};
use crate::api::{Coded, check, text, words};
use crate::binary::Binary;
use crate::sources::Includes;
use opencl_sys::*;
use std::ffi::{CString, c_void};
use std::ptr::{null, null_mut};
use wavegrind_command::{Argument, Launch, ProgramId, Recipe, Source};
use wavegrind_spirv::is_module;

/// A driver may count this many bytes of its own in what a kernel needs.
const LOCAL_PADDING: usize = 256;

impl Executor {
    pub(super) fn build(&self, recipe: &Recipe) -> Result<cl_program, Failure> {
        let units = recipe.sources.iter().map(|source| self.translate(recipe, source));
        let units = units.collect::<Result<Vec<_>, _>>()?;
        if let [program] = units[..] {
            return Ok(program);
        }
        let options = c"".as_ptr();
        let count = units.len() as u32;
        let device = &raw const self.device;
        let linked =
            create!(self.api, clLinkProgram(self.context, 1, device, options, count, units.as_ptr(), None, null_mut()));
        units.into_iter().try_for_each(|unit| check(cl!(self.api, clReleaseProgram(unit))))?;
        Ok(linked?)
    }

    /// Builds a recipe's only source, or compiles one of several.
    fn translate(&self, recipe: &Recipe, source: &Source) -> Result<cl_program, Failure> {
        let includes = (!is_module(&source.text)).then(|| Includes::new(recipe, source)).transpose();
        let includes = includes.map_err(|error| Failure {
            detail: format!("cannot write its headers: {error}"),
            ..CL_OUT_OF_HOST_MEMORY.into()
        })?;
        let (program, options) = match &includes {
            Some(includes) => (self.api.program_with_source(self.context, &source.text)?, includes.options(source)),
            None => (self.api.program_with_il(self.context, &source.text)?, source.options.clone()),
        };
        let options = CString::new(options).map_err(|_| CL_INVALID_BUILD_OPTIONS)?;
        let device = &raw const self.device;
        let options = options.as_ptr();
        let status = match recipe.sources.len() {
            1 => cl!(self.api, clBuildProgram(program, 1, device, options, None, null_mut())),
            _ => cl!(self.api, clCompileProgram(program, 1, device, options, 0, null(), null_mut(), None, null_mut())),
        };
        check(status).map(|()| program).map_err(|code| {
            let log = info!(self.api, clGetProgramBuildInfo(program, self.device, CL_PROGRAM_BUILD_LOG));
            Failure { detail: text(&log.unwrap_or_default()), ..code.into() }
        })
    }

    pub(super) fn takes_spirv(&self) -> bool {
        let languages = info!(self.api, clGetDeviceInfo(self.device, CL_DEVICE_IL_VERSION));
        text(&languages.unwrap_or_default()).contains("SPIR-V")
    }

    /// Builds a program that came with no source.
    pub fn load(&mut self, id: ProgramId, binary: &Binary) -> Result<(), Failure> {
        let options = CString::new(&*binary.options).map_err(|_| CL_INVALID_BUILD_OPTIONS)?;
        let program = binary.create(self.api, self.context, self.device)?;
        check(cl!(self.api, clBuildProgram(program, 1, &raw const self.device, options.as_ptr(), None, null_mut())))?;
        self.programs.insert(id, program);
        Ok(())
    }

    /// The note for a build's step that tells how this compiler defines the macros that the recipe tests.
    pub fn macros_note(&mut self, recipe: &Recipe) -> Option<(String, String)> {
        self.macros.note(self.api, self.context, self.device, recipe)
    }

    /// A local size that this device takes for a launch's global size.
    pub fn choose_local(&self, launch: &Launch) -> Option<[u32; 3]> {
        let kernel = self.kernel(launch).ok()?;
        let local = self.api.choose_local(kernel, self.device, launch.grid.global);
        cl!(self.api, clReleaseKernel(kernel));
        Some(local?.map(|size| size as u32))
    }

    fn kernel(&self, launch: &Launch) -> Coded<cl_kernel> {
        let program = *self.programs.get(&launch.program).ok_or(CL_INVALID_PROGRAM)?;
        let name = CString::new(&*launch.kernel).map_err(|_| CL_INVALID_KERNEL_NAME)?;
        create!(self.api, clCreateKernel(program, name.as_ptr()))
    }

    /// Some drivers abort, where others refuse, a launch that needs more local memory than there is.
    fn check_local_memory(&self, kernel: cl_kernel) -> Coded<()> {
        let needed = words(info!(self.api, clGetKernelWorkGroupInfo(kernel, self.device, CL_KERNEL_LOCAL_MEM_SIZE)));
        let limit = words(info!(self.api, clGetDeviceInfo(self.device, CL_DEVICE_LOCAL_MEM_SIZE)));
        match (&needed[..], &limit[..]) {
            (&[needed], &[limit]) if needed.saturating_sub(LOCAL_PADDING) > limit => Err(CL_OUT_OF_RESOURCES),
            _ => Ok(()),
        }
    }

    pub(super) fn launch(&self, launch: &Launch, event: *mut cl_event) -> Coded<()> {
        let kernel = self.kernel(launch)?;
        let mut samplers = Vec::new();
        let grid = &launch.grid;
        let sizes = [grid.offset, grid.global, grid.local.map(u64::from)].map(|sizes| sizes.map(|size| size as usize));
        let [offset, global, local] = sizes.each_ref().map(|sizes| sizes.as_ptr());
        let axes = grid.dimensions.min(3);
        let set =
            (0..).zip(&launch.arguments).try_for_each(|(index, value)| self.set(kernel, index, value, &mut samplers));
        let result = set.and_then(|()| {
            self.declare_svm(kernel, &launch.indirect)?;
            self.check_local_memory(kernel)?;
            check(cl!(
                self.api,
                clEnqueueNDRangeKernel(self.queue, kernel, axes, offset, global, local, 0, null(), event)
            ))
        });
        // The event tells how it ended.
        cl!(self.api, clFinish(self.queue));
        cl!(self.api, clReleaseKernel(kernel));
        samplers.into_iter().try_for_each(|sampler| check(cl!(self.api, clReleaseSampler(sampler)))).and(result)
    }

    fn set(&self, kernel: cl_kernel, index: u32, argument: &Argument, samplers: &mut Vec<cl_sampler>) -> Coded<()> {
        let set = |size, value: *const c_void| check(cl!(self.api, clSetKernelArg(kernel, index, size, value)));
        let handle = match *argument {
            Argument::Bytes(ref bytes) => return set(bytes.len(), bytes.as_ptr().cast()),
            Argument::Local(size) => return set(size as usize, null()),
            Argument::Null => null_mut(),
            Argument::Memory { memory, offset } if let Ok(pointer) = self.svm_pointer(memory, offset) => {
                return check(cl!(self.api, clSetKernelArgSVMPointer(kernel, index, pointer)));
            }
            Argument::Memory { memory, offset: 0 } => self.memory(memory)?.handle,
            Argument::Memory { .. } | Argument::Stray(_) => return Err(CL_INVALID_ARG_VALUE),
            Argument::Sampler(bits) => {
                let [normalized, addressing, filter] = wavegrind_image::sampler::modes(bits).map(|mode| mode.api_value);
                *samplers.push_mut(create!(self.api, clCreateSampler(self.context, normalized, addressing, filter))?)
            }
        };
        set(size_of::<cl_mem>(), (&raw const handle).cast())
    }
}
