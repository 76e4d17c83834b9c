//! Launching kernels.

use super::Enqueue;
use crate::job::{Action, Holds};
use crate::{Error, Kernel, Queue, Result};
use opencl_sys::*;
use wavegrind_command::{Launch, Work};
use wavegrind_machine::limits::{self, LimitError, Request};
use wavegrind_machine::profile::Version;

impl Enqueue<'_> {
    pub fn launch(&self, kernel: &Kernel, request: Request) -> Result<()> {
        self.launch_as(CL_COMMAND_NDRANGE_KERNEL, kernel, request)
    }

    pub fn task(&self, kernel: &Kernel) -> Result<()> {
        let request = Request { dimensions: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };
        self.launch_as(CL_COMMAND_TASK, kernel, request)
    }

    fn launch_as(&self, command_type: cl_command_type, kernel: &Kernel, request: Request) -> Result<()> {
        let context = &self.queue.context;
        let device = &self.queue.device;
        context.check_same(kernel.context(), "the queue and the kernel")?;
        let built = kernel.built_for(device)?;
        let profile = device.profile();
        let mut holds = Holds { executable: Some(built.executable.clone()), ..Holds::default() };
        let arguments = kernel.arguments_for_launch(self.call, device, &mut holds)?;
        if request.global.contains(&0) {
            let allows_empty = profile.opencl >= Version::V3_0;
            ensure!(
                allows_empty,
                CL_INVALID_GLOBAL_WORK_SIZE,
                "the global size is NULL or has a 0, which needs OpenCL 2.1"
            );
            return self.submit(command_type, Action::Nothing, holds);
        }
        let refuse = |error| refusal(&kernel.name, error);
        let grid = limits::grid(profile, built.declaration(), request).map_err(refuse)?;
        limits::check_local_bytes(profile, kernel.local_bytes(built)?).map_err(refuse)?;
        let indirect = kernel.indirect_blocks(built, &arguments, &mut holds)?;
        kernel.check_structs(self.call, built, &arguments);
        let launch = Launch { program: built.executable.id, kernel: kernel.name.clone(), grid, arguments, indirect };
        self.submit(command_type, Work::Launch(launch), holds)
    }
}

impl Queue {
    /// The local size that a launch with none would get.
    pub fn suggest_local_size(&self, kernel: &Kernel, request: Request) -> Result<[usize; 3]> {
        self.context.check_same(kernel.context(), "the queue and the kernel")?;
        let built = kernel.built_for(&self.device)?;
        kernel.resolve_arguments(&self.device, &mut Holds::default())?;
        ensure!(!request.global.contains(&0), CL_INVALID_GLOBAL_WORK_SIZE, "the global size is NULL or has a 0");
        let grid = limits::grid(self.device.profile(), built.declaration(), request);
        Ok(grid.map_err(|error| refusal(&kernel.name, error))?.local.map(|size| size as usize))
    }
}

fn refusal(kernel: &str, error: LimitError) -> Error {
    let message = format!("cannot launch `{kernel}`: {error}");
    match error {
        LimitError::GlobalSize { .. } => error!(CL_INVALID_GLOBAL_WORK_SIZE, "{message}"),
        LimitError::Offset { .. } => error!(CL_INVALID_GLOBAL_OFFSET, "{message}"),
        LimitError::ItemSize { .. } => error!(CL_INVALID_WORK_ITEM_SIZE, "{message}"),
        LimitError::LocalMemory { .. } => error!(CL_OUT_OF_RESOURCES, "{message}"),
        LimitError::Uneven { global, local, .. } => error!(CL_INVALID_WORK_GROUP_SIZE, "{message}").help(format!(
            "round the global size up to {}, and have the extra work-items do nothing",
            global.next_multiple_of(local)
        )),
        LimitError::GroupSize { .. } | LimitError::EmptyGroup { .. } | LimitError::NotAsRequired { .. } => {
            error!(CL_INVALID_WORK_GROUP_SIZE, "{message}")
        }
    }
}
