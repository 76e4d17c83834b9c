//! The calls that make, query and release objects.

use super::{Class, Class::*, Handle, Host, arena, or_null};
use opencl_sys::*;
use std::ffi::CStr;
use std::ptr::{null, null_mut};

const SOURCES: [&CStr; 3] = [
    c"kernel void a(global int *p) { p[get_global_id(0)] += 1; }
      kernel void b(constant int *p, local int *q, int n) { q[n] = p[n]; barrier(CLK_LOCAL_MEM_FENCE); }
      kernel void c(read_only image2d_t i, sampler_t s, write_only image2d_t o) {
          write_imagef(o, (int2)get_global_id(0), read_imagef(i, s, (float2)0.5f));
      }",
    c"int f(void); kernel void a(global long *p) { *p = f(); }",
    c"int f(void) { return X; }",
];
const OPTIONS: [&CStr; 5] = [c"", c"-DX=1", c"-cl-std=CL3.0", c"-create-library", c"-unknown"];
const ANSWER_BYTES: usize = 1 << 12;

unsafe extern "C" fn on_event(_: cl_event, _: cl_int, _: Handle) {}
unsafe extern "C" fn on_destroy(_: cl_mem, _: Handle) {}

impl Host<'_> {
    /// Makes one object of each class, so that short inputs get far.
    pub(super) fn set_up(&mut self, platform: Handle) {
        let mut devices = [null_mut(); 2];
        let mut count = 0;
        cl!(self, clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, devices.as_mut_ptr(), &raw mut count));
        devices.into_iter().rev().for_each(|device| self.keep(Device, device));
        let input = std::mem::replace(&mut self.input, arbitrary::Unstructured::new(&[]));
        [Context, Queue, Memory, Image, Sampler, Program].into_iter().for_each(|class| self.create(class));
        self.build();
        self.create(Kernel);
        self.set_argument();
        self.input = input;
    }

    pub(super) fn object_call(&mut self, call: u8) {
        let class = self.one_of(&[Memory, Image, Kernel, Event, Program, Queue, Sampler, Context, Device]);
        match call % 16 {
            0..4 => self.create(class),
            4 => self.create_sub_buffer(),
            5 => self.build(),
            6 => self.compile_and_link(),
            7 => self.reload_binary(),
            8 | 9 => self.set_argument(),
            10 => self.query(class),
            11 => self.retain(class),
            12 => {
                let handle = self.handle(class);
                // A user event that is released before it is set can never be set.
                if class == Event || class == Queue {
                    self.finish_all();
                }
                self.release(class, handle);
            }
            13 => self.allocate_or_free_svm(),
            14 => self.set_callbacks(),
            _ => self.synchronise(),
        }
    }

    fn create(&mut self, class: Class) {
        let context = self.handle(Context);
        let code = null_mut();
        let handle = match class {
            Device => return,
            Image => return self.create_image(),
            Context => {
                let devices = [vec![self.handle(Device)], self.list(Device)].concat();
                cl!(self, clCreateContext(null(), devices.len() as u32, devices.as_ptr(), None, null_mut(), code))
            }
            Queue => cl!(self, clCreateCommandQueue(context, self.handle(Device), self.one_of(&[0, 1, 2, 3, 4]), code)),
            Memory => {
                let (flags, host) = self.memory_flags();
                cl!(self, clCreateBuffer(context, flags, self.size(4096), host, code))
            }
            Sampler => {
                let [normalized, addressing, filter] = [3, 6, 3].map(|choices| u32::from(self.byte() % choices));
                let addressing = CL_ADDRESS_NONE + addressing;
                let filter = CL_FILTER_NEAREST + filter;
                cl!(self, clCreateSampler(context, normalized, addressing, filter, code))
            }
            Program => {
                let mut source = self.one_of(&SOURCES).as_ptr();
                cl!(self, clCreateProgramWithSource(context, 1, &raw mut source, null(), code))
            }
            Kernel => match self.one_of(&[Some(c"a"), Some(c"b"), Some(c"c"), Some(c"d"), None]) {
                Some(name) => cl!(self, clCreateKernel(self.handle(Program), name.as_ptr(), code)),
                None => cl!(self, clCloneKernel(self.handle(Kernel), code)),
            },
            Event => {
                let event = cl!(self, clCreateUserEvent(context, code));
                self.unset_events.push(event);
                event
            }
        };
        self.keep(class, handle);
    }

    fn memory_flags(&mut self) -> (cl_mem_flags, Handle) {
        let flags = self.flags();
        let has_pointer = flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) != 0;
        (flags, if has_pointer != (self.byte() == u8::MAX) { arena() } else { null_mut() })
    }

    fn create_image(&mut self) {
        let (context, (flags, host)) = (self.handle(Context), self.memory_flags());
        let format = cl_image_format {
            image_channel_order: CL_R + u32::from(self.byte() ^ 5) % 20,
            image_channel_data_type: CL_SNORM_INT8 + u32::from(self.byte() ^ 2) % 18,
        };
        let [image_width, image_height, image_depth] = self.triple(8);
        let description = cl_image_desc {
            image_type: CL_MEM_OBJECT_IMAGE2D + u32::from(self.byte() % 7),
            image_width,
            image_height,
            image_depth,
            image_array_size: self.small(2),
            image_row_pitch: self.size(0),
            image_slice_pitch: self.size(0),
            num_mip_levels: 0,
            num_samples: 0,
            buffer: self.list(Memory).pop().unwrap_or_default(),
        };
        let image = cl!(self, clCreateImage(context, flags, &format, &description, host, null_mut()));
        self.keep(Image, image);
    }

    fn create_sub_buffer(&mut self) {
        let parent = self.handle(Memory);
        let flags = self.flags();
        let region = [self.size(256), self.size(512)];
        let region = region.as_ptr().cast();
        let buffer = cl!(self, clCreateSubBuffer(parent, flags, CL_BUFFER_CREATE_TYPE_REGION, region, null_mut()));
        self.keep(Memory, buffer);
    }

    fn build(&mut self) {
        let program = self.handle(Program);
        let devices = self.list(Device);
        let options = self.one_of(&OPTIONS).as_ptr();
        cl!(self, clBuildProgram(program, devices.len() as u32, or_null(&devices), options, None, null_mut()));
    }

    fn compile_and_link(&mut self) {
        let programs = [vec![self.handle(Program)], self.list(Program)].concat();
        let devices = self.list(Device);
        let count = devices.len() as u32;
        let devices = or_null(&devices);
        let none = null_mut();
        for &program in &programs {
            let options = self.one_of(&OPTIONS).as_ptr();
            cl!(self, clCompileProgram(program, count, devices, options, 0, null(), null_mut(), None, none));
        }
        let context = self.handle(Context);
        let options = self.one_of(&OPTIONS).as_ptr();
        let inputs = programs.len() as u32;
        let programs = programs.as_ptr();
        let linked =
            cl!(self, clLinkProgram(context, count, devices, options, inputs, programs, None, none, null_mut()));
        self.keep(Program, linked);
    }

    fn reload_binary(&mut self) {
        const MAX_DEVICES: usize = 4;
        let program = self.handle(Program);
        let mut sizes = [0usize; MAX_DEVICES];
        let room = size_of_val(&sizes);
        cl!(self, clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, room, sizes.as_mut_ptr().cast(), null_mut()));
        let mut binaries = sizes.map(|size| vec![0u8; size]);
        let mut starts = binaries.each_mut().map(|binary| binary.as_mut_ptr());
        cl!(self, clGetProgramInfo(program, CL_PROGRAM_BINARIES, room, starts.as_mut_ptr().cast(), null_mut()));
        let context = self.handle(Context);
        let device = self.handle(Device);
        let starts = starts.as_mut_ptr().cast();
        let none = null_mut();
        let loaded = cl!(self, clCreateProgramWithBinary(context, 1, &device, sizes.as_ptr(), starts, none, none));
        self.keep(Program, loaded);
    }

    fn set_argument(&mut self) {
        let kernel = self.handle(Kernel);
        let index = u32::from(self.byte() % 4);
        let class = self.one_of(&[Memory, Image, Sampler]);
        let handle = self.handle(class);
        let number = self.any::<i32>();
        match self.byte() % 4 {
            0 => cl!(self, clSetKernelArg(kernel, index, self.small(8), [handle; 2].as_ptr().cast())),
            1 => cl!(self, clSetKernelArg(kernel, index, size_of_val(&number), (&raw const number).cast())),
            2 => cl!(self, clSetKernelArg(kernel, index, self.size(64), null())),
            _ => cl!(self, clSetKernelArgSVMPointer(kernel, index, self.svm_pointer())),
        };
    }

    fn query(&mut self, class: Class) {
        let handle = self.handle(class);
        let device = self.handle(Device);
        let mut answer = [0u8; ANSWER_BYTES];
        let room = self.size(ANSWER_BYTES).min(ANSWER_BYTES);
        let value = answer.as_mut_ptr().cast();
        let size = null_mut();
        let name = u32::from(self.byte());
        let index = u32::from(self.byte() % 4);
        let low = name % 16;
        let is_second = name & 16 != 0;
        match class {
            Device => cl!(self, clGetDeviceInfo(handle, CL_DEVICE_TYPE + name, room, value, size)),
            Context => cl!(self, clGetContextInfo(handle, CL_CONTEXT_REFERENCE_COUNT + low, room, value, size)),
            Queue => cl!(self, clGetCommandQueueInfo(handle, CL_QUEUE_CONTEXT + low, room, value, size)),
            Image if is_second => cl!(self, clGetImageInfo(handle, CL_IMAGE_FORMAT + low, room, value, size)),
            Memory | Image => cl!(self, clGetMemObjectInfo(handle, CL_MEM_TYPE + low, room, value, size)),
            Sampler => cl!(self, clGetSamplerInfo(handle, CL_SAMPLER_REFERENCE_COUNT + low, room, value, size)),
            Program if is_second => {
                cl!(self, clGetProgramBuildInfo(handle, device, CL_PROGRAM_BUILD_STATUS + low, room, value, size))
            }
            // The answer's zeros are NULL pointers to `CL_PROGRAM_BINARIES`.
            Program => cl!(self, clGetProgramInfo(handle, CL_PROGRAM_REFERENCE_COUNT + low, room, value, size)),
            Kernel if is_second => {
                cl!(self, clGetKernelWorkGroupInfo(handle, device, CL_KERNEL_WORK_GROUP_SIZE + low, room, value, size))
            }
            Kernel if index > 0 => {
                cl!(self, clGetKernelArgInfo(handle, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER + low, room, value, size))
            }
            Kernel => cl!(self, clGetKernelInfo(handle, CL_KERNEL_FUNCTION_NAME + low, room, value, size)),
            Event if is_second => {
                cl!(self, clGetEventProfilingInfo(handle, CL_PROFILING_COMMAND_QUEUED + low, room, value, size))
            }
            Event => cl!(self, clGetEventInfo(handle, CL_EVENT_COMMAND_QUEUE + low, room, value, size)),
        };
    }

    fn retain(&mut self, class: Class) {
        let handle = self.handle(class);
        match class {
            Device => cl!(self, clRetainDevice(handle)),
            Context => cl!(self, clRetainContext(handle)),
            Queue => cl!(self, clRetainCommandQueue(handle)),
            Memory | Image => cl!(self, clRetainMemObject(handle)),
            Sampler => cl!(self, clRetainSampler(handle)),
            Program => cl!(self, clRetainProgram(handle)),
            Kernel => cl!(self, clRetainKernel(handle)),
            Event => cl!(self, clRetainEvent(handle)),
        };
    }

    pub(super) fn release(&self, class: Class, handle: Handle) -> cl_int {
        match class {
            Device => cl!(self, clReleaseDevice(handle)),
            Context => cl!(self, clReleaseContext(handle)),
            Queue => cl!(self, clReleaseCommandQueue(handle)),
            Memory | Image => cl!(self, clReleaseMemObject(handle)),
            Sampler => cl!(self, clReleaseSampler(handle)),
            Program => cl!(self, clReleaseProgram(handle)),
            Kernel => cl!(self, clReleaseKernel(handle)),
            Event => cl!(self, clReleaseEvent(handle)),
        }
    }

    fn allocate_or_free_svm(&mut self) {
        if let Some((context, start, _)) = self.any::<bool>().then(|| self.blocks.pop()).flatten() {
            // Another context's commands take it for the program's own memory.
            self.finish_all();
            return cl!(self, clSVMFree(context, start));
        }
        let context = self.handle(Context);
        let size = self.size(1024);
        let start = cl!(self, clSVMAlloc(context, self.flags(), size, self.small(0) as u32));
        self.blocks.extend((!start.is_null()).then_some((context, start, size)));
    }

    fn set_callbacks(&mut self) {
        cl!(self, clSetEventCallback(self.handle(Event), self.small(0) as i32, Some(on_event), null_mut()));
        cl!(self, clSetMemObjectDestructorCallback(self.handle(Memory), Some(on_destroy), null_mut()));
    }

    fn synchronise(&mut self) {
        cl!(self, clFlush(self.handle(Queue)));
        cl!(self, clSetUserEventStatus(self.handle(Event), -1));
        self.set_user_events();
        let events = self.list(Event);
        cl!(self, clWaitForEvents(events.len() as u32, or_null(&events)));
        cl!(self, clSetCommandQueueProperty(self.handle(Queue), self.small(0) as u64, self.byte().into(), null_mut()));
    }
}
