//! The runtime without OpenCL's handles and rules, for an API that has its own, as HIP does.
//!
//! That API validates its calls and words its errors. What it makes here gets no handle, and so is never a leak.

use crate::heap::{Block, BlockKind, BlockRequest};
use crate::kernel::BuiltKernel;
use crate::platform::platform;
use crate::program::Executable;
use crate::{Call, Context, Device, HostPointer, Queue, Result};
use std::sync::Arc;
use wavegrind_arguments::linear;
use wavegrind_command::{Access, Command, Form, Recipe, Transfer, Work};
use wavegrind_ir::{self as ir, Module};
use wavegrind_machine::{Host, KernelInfo};

/// What is known of the block that a pointer leads into or near.
pub struct BlockInfo {
    pub start: HostPointer,
    pub size: usize,
    pub kind: BlockKind,
    pub device: Option<Arc<Device>>,
    pub flags: u64,
    /// Whether it is the program's own memory.
    pub is_adopted: bool,
}

impl BlockInfo {
    fn of(block: &Block) -> Self {
        Self {
            start: HostPointer::of_block(block),
            size: block.size,
            kind: block.kind,
            device: block.device.clone(),
            flags: block.flags,
            is_adopted: !block.has_margins(),
        }
    }
}

pub enum Pointee {
    Block(BlockInfo),
    /// With its description.
    Freed(String),
    /// The host's ordinary memory, or nothing.
    Other,
}

impl Context {
    pub fn allocate(
        &self,
        call: &Call,
        kind: BlockKind,
        device: &Arc<Device>,
        size: usize,
        flags: u64,
    ) -> Result<HostPointer> {
        let start = self.heap.allocate(call, self.request(kind, device, size, flags))?;
        let (block, _) = self.heap.find(start.addr()).expect("the program does not know of it yet");
        Ok(HostPointer::of_block(&block))
    }

    /// Lets kernels reach some of the program's own memory, unless that is not all there.
    pub fn adopt(&self, call: &Call, start: HostPointer, device: &Arc<Device>, size: usize, flags: u64) -> Result<()> {
        if start.check_bounds(&call.origin(), linear(0, size)?, wavegrind_host_checks::Direction::Reads).is_some() {
            return Err(error!(CL_INVALID_VALUE, "the memory is too small").expected());
        }
        self.heap.adopt(call, start, self.request(BlockKind::Host, device, size, flags))
    }

    fn request(&self, kind: BlockKind, device: &Arc<Device>, size: usize, flags: u64) -> BlockRequest {
        let devices = if kind == BlockKind::Device { std::slice::from_ref(device) } else { &self.devices };
        if kind != BlockKind::Device {
            platform().scheduler.note_watcher();
        }
        BlockRequest {
            kind,
            size,
            access: Access::ReadWrite,
            devices: devices.iter().map(|device| device.id).collect(),
            device: Some(device.clone()),
            flags,
            must_be_freed: false,
        }
    }

    pub fn pointee(&self, address: usize) -> Pointee {
        match self.heap.find(address).filter(|(block, _)| block.has_margins() || block.contains(address)) {
            Some((block, _)) => Pointee::Block(BlockInfo::of(&block)),
            None => self.heap.find_freed(address).map_or(Pointee::Other, |freed| Pointee::Freed(freed.describe())),
        }
    }

    pub fn blocks(&self) -> Vec<BlockInfo> {
        self.heap.all().iter().map(|block| BlockInfo::of(block)).collect()
    }

    /// It does not wait for the commands that use the block.
    pub fn free(&self, call: &Call, start: HostPointer) -> Result<()> {
        self.usm_free(call, start, false)
    }
}

impl Queue {
    /// Gives a block that no command knows of yet its first bytes. The rest become zeros.
    pub fn initialise(&self, call: &Call, start: HostPointer, bytes: &[u8]) -> Result<()> {
        let Some((block, _)) = self.context.heap.find(start.address()) else { return Ok(()) };
        let run = |work, host| {
            platform().execute_in(call, &Command::Run { device: self.device.id, queue: self.id, work }, host)
        };
        if bytes.len() < block.size {
            run(
                Work::Fill { target: block.id, rect: linear(0, block.size)?, pattern: vec![0], color: None },
                Host::None,
            )?;
        }
        if let Ok(rect) = linear(0, bytes.len()) {
            run(
                Work::Write { target: block.id, transfer: Transfer::new(Form::Linear, rect, rect) },
                Host::Source(bytes),
            )?;
        }
        Ok(())
    }
}

/// A program that is loaded on one device.
pub struct LoadedProgram {
    executable: Arc<Executable>,
    pub kernels: Vec<LoadedKernel>,
}

pub struct LoadedKernel(pub(crate) BuiltKernel);

impl LoadedProgram {
    /// The error is the build log.
    pub fn build(call: &Call, device: &Device, recipe: Recipe) -> std::result::Result<Self, String> {
        let executable = Executable::build(call, device, recipe)?;
        let numbers = 0..executable.module.kernels.len();
        let kernels = numbers.map(|number| LoadedKernel(BuiltKernel::new(executable.clone(), number))).collect();
        Ok(Self { executable, kernels })
    }

    pub fn module(&self) -> &Module {
        &self.executable.module
    }
}

impl LoadedKernel {
    pub fn declaration(&self) -> &ir::Kernel {
        self.0.declaration()
    }

    pub fn info(&self) -> Result<&KernelInfo> {
        self.0.info()
    }
}
