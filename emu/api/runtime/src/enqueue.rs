//! The `clEnqueue*` calls: each validates its arguments and submits one job.

mod buffer;
mod bus;
mod direct;
mod image;
mod launch;
mod map;
mod opengl;
mod pointers;
mod svm;
mod usm;

pub use direct::{LaunchArgument, PointerRect};
pub use image::ImageArea;
pub use map::MappedImage;

use crate::job::{Action, Holds, Job};
use crate::process::Issuer;
use crate::queue::Order;
use crate::unchecked::PendingLaunch;
use crate::{Call, Event, Handle, Memory, Object, Queue, Result, checks};
use opencl_sys::*;
use std::cell::Cell;
use std::sync::Arc;
use wavegrind_arguments::MigrationFlags;
use wavegrind_command::{MemoryId, Work};
use wavegrind_host_checks::{BlockFamily, Ticket, check_aliasing};

/// The arguments that all these calls have.
pub struct Enqueue<'a> {
    call: &'a Call,
    queue: Arc<Queue>,
    wait_list: Vec<Arc<Event>>,
    wants_event: bool,
    is_blocking: Cell<bool>,
    event: Cell<Handle<Event>>,
}

impl<'a> Enqueue<'a> {
    pub fn new(call: &'a Call, queue: Arc<Queue>, wait_list: Vec<Arc<Event>>, wants_event: bool) -> Result<Self> {
        for event in &wait_list {
            queue.context.check_same(&event.context, "the queue and an event of the wait list")?;
        }
        Ok(Self { call, queue, wait_list, wants_event, is_blocking: Cell::new(false), event: Cell::new(Handle::NULL) })
    }

    pub fn blocking(&self, is_blocking: cl_bool) -> &Self {
        self.is_blocking.set(is_blocking != CL_FALSE);
        self
    }

    /// The submitted command's event, if it was asked for.
    pub fn event(&self) -> Handle<Event> {
        self.event.get()
    }

    pub fn marker(&self) -> Result<()> {
        self.order_only(CL_COMMAND_MARKER, false)
    }

    pub fn barrier(&self) -> Result<()> {
        self.order_only(CL_COMMAND_BARRIER, true)
    }

    pub fn migrate(&self, memories: Vec<Arc<Memory>>, flags: cl_mem_migration_flags) -> Result<()> {
        ensure!(!memories.is_empty(), CL_INVALID_VALUE, "the list of memory objects is empty");
        memories.iter().try_for_each(|memory| self.check_memory(memory))?;
        let work = migration(memories.iter().map(|memory| memory.id).collect(), flags)?;
        self.submit(CL_COMMAND_MIGRATE_MEM_OBJECTS, work, Holds::of_memories(memories))
    }

    fn check_memory(&self, memory: &Memory) -> Result<()> {
        self.queue.context.check_same(&memory.context, "the queue and the memory object")?;
        memory.check_usable_on(&self.queue.device)
    }

    fn order_only(&self, command_type: cl_command_type, before_all: bool) -> Result<()> {
        let order = Order { after_all: self.wait_list.is_empty(), before_all };
        self.submit_after(&self.wait_list, order, command_type, Action::Nothing, Holds::default())
    }

    fn submit(&self, command_type: cl_command_type, action: impl Into<Action>, holds: Holds) -> Result<()> {
        self.submit_after(&self.wait_list, Order::default(), command_type, action.into(), holds)
    }

    fn submit_after(
        &self,
        wait_list: &[Arc<Event>],
        order: Order,
        command_type: cl_command_type,
        action: Action,
        holds: Holds,
    ) -> Result<()> {
        let event = self.place_command(wait_list, order, command_type, action, holds)?;
        if self.is_blocking.get() {
            event.wait(self.call);
            if event.has_failed() {
                if self.wants_event {
                    event.handle().release(self.call)?;
                }
                return Err(error!(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "the command failed").expected());
            }
        }
        self.event.set(event.handle());
        Ok(())
    }

    /// Puts a command in the queue.
    fn place_command(
        &self,
        wait_list: &[Arc<Event>],
        order: Order,
        command_type: cl_command_type,
        action: Action,
        holds: Holds,
    ) -> Result<Arc<Event>> {
        let origin = self.call.origin();
        crate::opengl::check_acquired(&origin, &action, &holds.memories);
        let host_limit = checks::host_limit(&origin, &action);
        let ticket = self.announce(wait_list, order, &action, &holds, host_limit.is_some())?;
        let launch = match &action {
            Action::Device(Work::Launch(launch), _) => Some(PendingLaunch::new(launch.kernel.clone(), origin.clone())),
            _ => None,
        };
        let stamps = || wait_list.iter().filter_map(|event| event.stamp.clone()).collect();
        let position = self.queue.context.clocks().map(|clocks| clocks.enqueue(stamps()));
        let blocks = holds.used_blocks().chain(&holds.permitted);
        let blocks = Vec::from_iter(blocks.filter(|block| block.kind.family() == BlockFamily::Usm).cloned());
        let job = Job {
            ticket,
            position,
            host_limit,
            origin: origin.clone(),
            action,
            holds,
            launch,
            issuer: Issuer::current(),
        };
        // An exit would lose such a command, and all behind it.
        let is_urgent = job.needs_program_data() && !self.is_blocking.get();
        let event = Event::command(self.wants_event.then_some(self.call), &self.queue, command_type, job);
        blocks.into_iter().for_each(|block| block.note_command(&event));
        event.enqueue(wait_list, order, origin);
        if is_urgent {
            crate::platform::platform().scheduler.hasten();
        }
        Ok(event)
    }

    /// Describes a command to the host's checks. `None` if those that follow commands are off.
    fn announce(
        &self,
        wait_list: &[Arc<Event>],
        order: Order,
        action: &Action,
        holds: &Holds,
        overruns: bool,
    ) -> Result<Option<Ticket>> {
        let place = self.queue.place(order, wait_list);
        if place.is_none() && holds.memories.iter().all(|memory| memory.array.is_none()) {
            return Ok(None);
        }
        let plan = checks::plan(&self.call.origin(), action, holds, self.is_blocking.get(), overruns)?;
        check_aliasing(&plan);
        let Some(place) = place else { return Ok(None) };
        let ticket = Ticket::new(plan, place);
        holds.used_blocks().for_each(|block| block.users.add(&ticket));
        holds.memories.iter().for_each(|memory| memory.note_user(&ticket));
        Ok(Some(ticket))
    }
}

fn migration(memories: Vec<MemoryId>, flags: cl_mem_migration_flags) -> Result<Work> {
    let unknown = flags & !MigrationFlags::all().bits();
    ensure!(unknown == 0, CL_INVALID_VALUE, "{unknown:#x} is not a migration flag");
    Ok(MigrationFlags::from_bits_retain(flags).work(memories))
}
