//! The commands of `cl_amd_bus_addressable_memory`.

use super::Enqueue;
use crate::bus::{self, BusAddress};
use crate::job::{Action, Holds};
use crate::platform::platform;
use crate::queue::Order;
use crate::{Event, Memory, Result};
use opencl_sys::*;
use std::sync::Arc;
use wavegrind_arguments::MemFlags;

const WAIT_SIGNAL: cl_command_type = 0x4080;
const WRITE_SIGNAL: cl_command_type = 0x4081;
const MAKE_BUFFERS_RESIDENT: cl_command_type = 0x4082;

const NOT_ADDRESSABLE: &str = "the buffer was not made with CL_MEM_BUS_ADDRESSABLE_AMD";

impl Enqueue<'_> {
    pub fn make_resident(&self, buffers: Vec<Arc<Memory>>) -> Result<Vec<BusAddress>> {
        for buffer in &buffers {
            self.check_on_bus(buffer)?;
            ensure!(buffer.flags.has(MemFlags::BUS_ADDRESSABLE), CL_INVALID_OPERATION, "{NOT_ADDRESSABLE}");
        }
        let addresses = buffers.iter().map(|buffer| platform().bus.make_resident(buffer)).collect();
        self.submit(MAKE_BUFFERS_RESIDENT, Action::Nothing, Holds::of_memories(buffers))?;
        Ok(addresses)
    }

    /// Holds back the queue until the buffer's marker is at least `value`.
    pub fn wait_signal(&self, buffer: Arc<Memory>, value: u32) -> Result<()> {
        self.check_on_bus(&buffer)?;
        ensure!(buffer.flags.has(MemFlags::BUS_ADDRESSABLE), CL_INVALID_MEM_OBJECT, "{NOT_ADDRESSABLE}");
        let marker = platform().bus.marker(buffer.id).ok_or_else(|| {
            error!(CL_INVALID_VALUE, "the buffer has no marker yet").help("call clEnqueueMakeBuffersResidentAMD first")
        })?;
        let gate = Event::gate(self.queue.context.clone());
        marker.open_at(value, gate.clone());
        let order = Order { after_all: false, before_all: true };
        let wait_list = [&self.wait_list[..], &[gate]].concat();
        self.submit_after(&wait_list, order, WAIT_SIGNAL, Action::Nothing, Holds::of_memories([buffer]))
    }

    pub fn write_signal(&self, buffer: Arc<Memory>, value: u32, offset: u64) -> Result<()> {
        self.check_on_bus(&buffer)?;
        let window = buffer.window();
        let window = window.ok_or_else(|| {
            error!(CL_INVALID_MEM_OBJECT, "the buffer was not made with CL_MEM_EXTERNAL_PHYSICAL_AMD")
        })?;
        ensure!(
            offset == 0,
            CL_INVALID_BUFFER_SIZE,
            "the offset is {offset}, and an emulated card's one marker is at 0"
        );
        let marker =
            window.marker.clone().ok_or_else(|| error!(CL_INVALID_VALUE, "the buffer's marker address is 0"))?;
        self.submit(WRITE_SIGNAL, Action::Host(Box::new(move || marker.write(value))), Holds::of_memories([buffer]))
    }

    fn check_on_bus(&self, buffer: &Memory) -> Result<()> {
        let refusal = || error!(CL_INVALID_OPERATION, "the queue's device has no DirectGMA");
        bus::check_supported([self.queue.device.profile()].into_iter(), refusal)?;
        self.check_memory(buffer)
    }
}
