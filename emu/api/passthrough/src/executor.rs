//! Issues commands to a real device, one at a time.

mod programs;
mod svm;
mod transfers;

use crate::api::{Api, Coded, check, flush_c_streams};
use crate::macros::PredefinedMacros;
use crate::memory::Memory;
use crate::{RealDevice, images};
use opencl_sys::*;
use rustc_hash::FxHashMap;
use std::ffi::c_void;
use std::ptr::null_mut;
use wavegrind_arguments::MemFlags;
use wavegrind_arguments::image::whole_rect;
use wavegrind_command::{Allocation, Argument, Command, MemoryId, ProgramId, Rect, Residence, View, Work};
use wavegrind_trace::host_rect;

const PAGE: usize = 4096;

/// Why a device did not carry a command out.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("error {code}. {detail}")]
pub struct Failure {
    pub code: i32,
    /// Such as a build log. It may be empty.
    pub detail: String,
    /// Whether the driver had accepted the command. The device is then of no further use.
    pub while_running: bool,
}

impl From<cl_int> for Failure {
    fn from(code: cl_int) -> Self {
        Self { code, detail: String::new(), while_running: false }
    }
}

/// A context with one queue, which stands for all the devices and queues that commands name.
///
/// It is for a process that ends with it, and releases only what commands free.
pub struct Executor {
    api: &'static Api,
    device: cl_device_id,
    context: cl_context,
    queue: cl_command_queue,
    memories: FxHashMap<MemoryId, Memory>,
    /// What `CL_MEM_USE_HOST_PTR` objects live in.
    lent: FxHashMap<MemoryId, Vec<u8>>,
    programs: FxHashMap<ProgramId, cl_program>,
    macros: PredefinedMacros,
}

impl Executor {
    pub fn new(&RealDevice { api, id: device, .. }: &RealDevice) -> Result<Self, Failure> {
        let properties = [CL_CONTEXT_PLATFORM, api.platform.expose_provenance() as cl_context_properties, 0];
        let context = create!(api, clCreateContext(properties.as_ptr(), 1, &raw const device, None, null_mut()))?;
        let queue = create!(api, clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE))?;
        Ok(Self {
            api,
            device,
            context,
            queue,
            memories: FxHashMap::default(),
            lent: FxHashMap::default(),
            programs: FxHashMap::default(),
            macros: PredefinedMacros::default(),
        })
    }

    /// Why the driver cannot be given a command, if it lacks something for that.
    pub fn obstacle(&self, command: &Command) -> Option<&'static str> {
        if matches!(command, Command::Allocate(new) if new.residence.is_addressed()) {
            let has_svm = self.api.table.clSVMAlloc.is_some() && self.svm_capabilities() != 0;
            return (!has_svm).then_some("it needs SVM, and the device has none");
        }
        if let Command::Run { work: Work::Launch(launch), .. } = command
            && launch.arguments.iter().any(|argument| matches!(argument, Argument::Stray(_)))
        {
            return Some("an argument points into no block");
        }
        if let Command::Run { work: Work::Copy { source, target, .. }, .. } = *command
            && self.svm_address(source).is_some() != self.svm_address(target).is_some()
        {
            return Some("it copies between a memory object and a USM block");
        }
        if let Command::Build { recipe, .. } = command
            && recipe.sources.iter().any(|source| wavegrind_spirv::is_module(&source.text))
            && !self.takes_spirv()
        {
            return Some("the program is in SPIR-V, and the device takes none");
        }
        let is_of_1_2 = match command {
            Command::Allocate(Allocation { image, .. }) | Command::View(View { image, .. }) => image.is_some(),
            Command::Build { recipe, .. } => recipe.sources.len() > 1,
            Command::Run { work, .. } => matches!(work, Work::Fill { .. }),
            Command::Free(_) | Command::Unload(_) => false,
        };
        (is_of_1_2 && self.api.table.clEnqueueFillBuffer.is_none())
            .then_some("it needs OpenCL 1.2, and the driver is older")
    }

    /// Runs a command to its end, and returns the device's times for it.
    ///
    /// `host` starts at the program's pointer. For a map or an unmap it stands for the mapping's span: the object is
    /// mapped, its bytes are copied out or in, and it is unmapped at once.
    pub fn execute(&mut self, command: &Command, host: &mut [u8]) -> Result<Option<[u64; 4]>, Failure> {
        if host_rect(command).is_some_and(|rect| rect.span().end > host.len()) {
            return Err(CL_INVALID_VALUE.into());
        }
        match command {
            Command::Allocate(allocation) => self.allocate(allocation, host)?,
            Command::View(view) => self.view(view)?,
            Command::Free(memory) => {
                match self.memory(*memory)? {
                    Memory { handle, is_block: true, .. } => cl!(self.api, clSVMFree(self.context, handle)),
                    Memory { handle, .. } => check(cl!(self.api, clReleaseMemObject(handle)))?,
                }
                check(cl!(self.api, clFinish(self.queue)))?;
                self.memories.remove(memory);
                self.lent.remove(memory);
            }
            Command::Build { program, recipe, .. } => drop(self.programs.insert(*program, self.build(recipe)?)),
            Command::Unload(program) => {
                let program = self.programs.remove(program).ok_or(CL_INVALID_PROGRAM)?;
                check(cl!(self.api, clReleaseProgram(program)))?;
            }
            Command::Run { work, .. } => return self.run(work, host),
        }
        Ok(None)
    }

    /// Some of an allocation's bytes, or all of an image's.
    pub fn read(&self, memory: MemoryId, offset: usize, into: &mut [u8]) -> Result<(), Failure> {
        Ok(self.api.read(self.queue, self.memory(memory)?, offset, into)?)
    }

    /// Sets some of an allocation's bytes, or all of an image's.
    pub fn write(&self, memory: MemoryId, offset: usize, bytes: &[u8]) -> Result<(), Failure> {
        Ok(self.api.write(self.queue, self.memory(memory)?, offset, bytes)?)
    }

    fn memory(&self, memory: MemoryId) -> Coded<Memory> {
        self.memories.get(&memory).copied().ok_or(CL_INVALID_MEM_OBJECT)
    }

    fn run(&self, work: &Work, host: &mut [u8]) -> Result<Option<[u64; 4]>, Failure> {
        let mut event = null_mut();
        match work {
            Work::Launch(launch) => self.launch(launch, &raw mut event)?,
            _ if self.is_on_svm(work) => self.svm_transfer(work, host, &raw mut event)?,
            _ => self.transfer(work, host, &raw mut event)?,
        }
        if event.is_null() {
            return Ok(None);
        }
        let times = self.api.complete(event);
        cl!(self.api, clReleaseEvent(event));
        flush_c_streams();
        times.map_err(|code| Failure { while_running: true, ..code.into() })
    }

    fn allocate(&mut self, allocation: &Allocation, host: &mut [u8]) -> Coded<()> {
        let Allocation { memory, size, image, residence, contents, .. } = *allocation;
        let mut flags = MemFlags::from(allocation.access).bits();
        if residence.is_addressed() {
            let block = self.allocate_svm(size, flags, residence == Residence::Shared { fine_grain: true })?;
            self.memories.insert(memory, block);
            return Ok(());
        }
        let mut start: *mut c_void = null_mut();
        let mut source: Option<Rect> = None;
        if let Residence::Host { page_offset } = residence {
            let lent = self.lent.entry(memory).insert_entry(vec![0; size + 2 * PAGE]).into_mut();
            let skipped = lent.as_ptr().align_offset(PAGE) + page_offset % PAGE;
            flags |= CL_MEM_USE_HOST_PTR;
            start = lent[skipped..].as_mut_ptr().cast();
            source = image.and_then(|layout| whole_rect(&layout).ok());
        } else if let Some(contents) = contents {
            if image.is_none() && host.len() < size {
                return Err(CL_INVALID_VALUE);
            }
            flags |= CL_MEM_COPY_HOST_PTR;
            start = host.as_mut_ptr().cast();
            source = Some(contents.source);
        }
        if residence == Residence::Pinned {
            flags |= CL_MEM_ALLOC_HOST_PTR;
        }
        let handle = match &image {
            None => create!(self.api, clCreateBuffer(self.context, flags, size, start)),
            Some(layout) => {
                let pitches = source.map_or([0, 0], |rect| images::host_pitches(layout, &rect));
                let (format, description) = images::describe(layout, pitches, null_mut());
                create!(self.api, clCreateImage(self.context, flags, &raw const format, &raw const description, start))
            }
        }?;
        self.memories.insert(memory, Memory::object(handle, image));
        Ok(())
    }

    fn view(&mut self, view: &View) -> Coded<()> {
        let parent = self.memory(view.parent)?.handle;
        let flags = MemFlags::from(view.access).bits();
        let handle = match &view.image {
            None if let Ok(start) = self.svm_pointer(view.parent, view.offset) => {
                create!(self.api, clCreateBuffer(self.context, flags | CL_MEM_USE_HOST_PTR, view.size, start))
            }
            None => {
                let region = cl_buffer_region { origin: view.offset, size: view.size };
                let region = (&raw const region).cast();
                create!(self.api, clCreateSubBuffer(parent, flags, CL_BUFFER_CREATE_TYPE_REGION, region))
            }
            Some(layout) => {
                let row_pitch = if layout.dimensions() > 1 { layout.row_pitch } else { 0 };
                let (format, description) = images::describe(layout, [row_pitch, 0], parent);
                let format = &raw const format;
                let description = &raw const description;
                create!(self.api, clCreateImage(self.context, flags, format, description, null_mut()))
            }
        }?;
        self.memories.insert(view.memory, Memory::object(handle, view.image));
        Ok(())
    }
}
