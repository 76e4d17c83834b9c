//! Command queues: which commands must wait for which.

use crate::handle::{self, Identity, object};
use crate::platform::platform;
use crate::{Call, Context, Device, Event, Handle, Info, Object, Properties, Result, info, unflushed};
use bitflags::bitflags;
use opencl_sys::*;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::Arc;
use wavegrind_command::QueueId;
use wavegrind_host_checks::{QueuePlace, Timeline};
use wavegrind_machine::profile::Family;

// Properties of ROCm's. Each gives a number of compute units to reserve.
const REAL_TIME_UNITS_AMD: u32 = 0x404F;
const MEDIUM_PRIORITY_AMD: u32 = 0x4050;

bitflags! {
    /// The properties that are supported.
    #[derive(Clone, Copy, Default)]
    pub(crate) struct QueueFlags: cl_command_queue_properties {
        const OUT_OF_ORDER = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        const PROFILING = CL_QUEUE_PROFILING_ENABLE;
    }
}

pub struct Queue {
    identity: Identity,
    pub(crate) id: QueueId,
    pub(crate) context: Arc<Context>,
    pub(crate) device: Arc<Device>,
    properties: Properties,
    state: Mutex<State>,
    pub(crate) timeline: Option<Arc<Timeline>>,
}

object!(Queue, "cl_command_queue", CL_INVALID_COMMAND_QUEUE, Counted);

#[derive(Default)]
struct State {
    flags: QueueFlags,
    /// Unfinished commands, oldest first.
    pending: VecDeque<(Arc<Event>, Order)>,
    /// Whether the device has failed a command since the last `finish`.
    has_failed: bool,
}

/// A command's place in an out-of-order queue. In an in-order queue, both hold for every command.
#[derive(Clone, Copy, Default)]
pub(crate) struct Order {
    pub after_all: bool,
    pub before_all: bool,
}

impl Queue {
    pub fn new(
        call: &Call,
        context: Arc<Context>,
        device: Arc<Device>,
        flags: cl_command_queue_properties,
    ) -> Result<Arc<Self>> {
        Self::create(call, context, device, flags, None)
    }

    pub fn with_properties(
        call: &Call,
        context: Arc<Context>,
        device: Arc<Device>,
        properties: Properties,
    ) -> Result<Arc<Self>> {
        let profile = device.profile();
        let mut flags = 0;
        for &[name, value] in properties.iter().flatten() {
            match u32::try_from(name) {
                Ok(CL_QUEUE_PROPERTIES) => flags = value,
                // These only say how a card shares its time between queues.
                Ok(name @ (REAL_TIME_UNITS_AMD | MEDIUM_PRIORITY_AMD)) if profile.driver.family == Family::Rocm => {
                    let units = u64::from(name == REAL_TIME_UNITS_AMD)..=profile.compute.units.into();
                    ensure!(units.contains(&value), CL_INVALID_VALUE, "a queue cannot reserve {value} compute units");
                }
                Ok(CL_QUEUE_SIZE) => return Err(no_device_queues()),
                _ => return Err(error!(CL_INVALID_VALUE, "{name:#x} is not a queue property")),
            }
        }
        Self::create(call, context, device, flags, properties)
    }

    fn create(
        call: &Call,
        context: Arc<Context>,
        device: Arc<Device>,
        flags: cl_command_queue_properties,
        properties: Properties,
    ) -> Result<Arc<Self>> {
        context.check_has(&device)?;
        let flags = parse_flags(flags)?;
        let id = QueueId(platform().new_id());
        let state = Mutex::new(State { flags, ..State::default() });
        Ok(handle::create(call, |identity| Self {
            identity,
            id,
            context,
            device,
            properties,
            state,
            timeline: Timeline::new(id),
        }))
    }

    /// One with no handle, that is in order and notes its commands' times.
    pub fn unlisted(context: Arc<Context>, device: Arc<Device>) -> Arc<Self> {
        let id = QueueId(platform().new_id());
        let state = Mutex::new(State { flags: QueueFlags::PROFILING, ..State::default() });
        Arc::new(Self {
            identity: Identity::NONE,
            id,
            context,
            device,
            properties: None,
            state,
            timeline: Timeline::new(id),
        })
    }

    /// Turns flags on or off, and returns the old ones.
    pub fn set_flags(
        &self,
        call: &Call,
        flags: cl_command_queue_properties,
        on: bool,
    ) -> Result<cl_command_queue_properties> {
        let flags = parse_flags(flags)?;
        if flags.contains(QueueFlags::OUT_OF_ORDER) {
            self.finish(call)?;
        }
        let mut state = self.state.lock();
        let old = state.flags;
        state.flags.set(flags, on);
        Ok(old.bits())
    }

    pub fn info(&self, name: cl_command_queue_info) -> Result<Info> {
        Ok(match name {
            CL_QUEUE_CONTEXT => self.context.handle().into(),
            CL_QUEUE_DEVICE => self.device.handle().into(),
            CL_QUEUE_REFERENCE_COUNT => self.handle().reference_count().into(),
            CL_QUEUE_PROPERTIES => self.state.lock().flags.bits().into(),
            CL_QUEUE_PROPERTIES_ARRAY => (&self.properties).into(),
            CL_QUEUE_DEVICE_DEFAULT => Handle::<Self>::NULL.into(),
            CL_QUEUE_SIZE => return Err(error!(CL_INVALID_COMMAND_QUEUE, "only a queue on the device has a size")),
            _ => return Err(info::unknown(name)),
        })
    }

    pub fn flush(&self) {
        unflushed::flush(self.id);
        platform().scheduler.flush_for_program();
    }

    pub fn finish(&self, call: &Call) -> Result<()> {
        let pending = self.state.lock().predecessors(true);
        pending.iter().for_each(|event| event.wait(call));
        if pending.is_empty() {
            // Commands that have just ended may have callbacks on their way.
            platform().scheduler.wait(None, || true, |_| ());
        }
        self.timeline.iter().for_each(|timeline| timeline.observe());
        self.context.clocks().inspect(|clocks| clocks.observe_finish(self.device.id));
        if std::mem::take(&mut self.state.lock().has_failed) {
            return Err(error!(CL_OUT_OF_RESOURCES, "a command has failed").expected());
        }
        Ok(())
    }

    pub(crate) fn is_profiling(&self) -> bool {
        self.state.lock().flags.contains(QueueFlags::PROFILING)
    }

    /// Where a new command stands, if the checks want to know.
    pub(crate) fn place(&self, Order { after_all, before_all }: Order, wait_list: &[Arc<Event>]) -> Option<QueuePlace> {
        let timeline = self.timeline.clone()?;
        let wait_list = wait_list.iter().filter_map(|event| event.progress.clone()).collect();
        Some(QueuePlace { timeline, wait_list, is_in_order: self.state.lock().is_in_order(), after_all, before_all })
    }

    /// Adds a command, and returns the earlier ones that it must wait for.
    pub(crate) fn push(&self, event: Arc<Event>, order: Order) -> Vec<Arc<Event>> {
        let mut state = self.state.lock();
        let in_order = state.is_in_order();
        if !in_order {
            wavegrind_session::current().count(wavegrind_session::Counter::OutOfOrderCommands);
        }
        let predecessors = state.predecessors(order.after_all);
        state.pending.push_back((event, Order { before_all: in_order || order.before_all, ..order }));
        predecessors
    }

    /// Forgets a command that has ended.
    pub(crate) fn remove(&self, event: &Event) {
        let mut state = self.state.lock();
        if let Some(at) = state.pending.iter().position(|(pending, _)| std::ptr::eq(&**pending, event)) {
            state.pending.remove(at);
        }
    }

    pub(crate) fn note_failure(&self) {
        self.state.lock().has_failed = true;
    }
}

impl State {
    fn is_in_order(&self) -> bool {
        !self.flags.contains(QueueFlags::OUT_OF_ORDER)
    }

    fn predecessors(&self, all: bool) -> Vec<Arc<Event>> {
        let newest_first = self.pending.iter().rev();
        if all && !self.is_in_order() {
            // One that waits for all before it stands for those.
            let count = newest_first.clone().position(|(_, order)| order.after_all).map_or(usize::MAX, |at| at + 1);
            return newest_first.take(count).map(|(event, _)| event.clone()).collect();
        }
        newest_first.filter(|(_, order)| order.before_all).take(1).map(|(event, _)| event.clone()).collect()
    }
}

fn parse_flags(bits: cl_command_queue_properties) -> Result<QueueFlags> {
    let on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT;
    let unknown = bits & !(QueueFlags::all().bits() | on_device);
    ensure!(unknown == 0, CL_INVALID_VALUE, "{unknown:#x} is not a queue property");
    QueueFlags::from_bits(bits).ok_or_else(no_device_queues)
}

fn no_device_queues() -> crate::Error {
    error!(CL_INVALID_QUEUE_PROPERTIES, "queues on the device are not supported")
}
