//! What is known of the program's objects and of its commands in flight. No method here waits for the driver.

use super::blocks::Block;
use super::claim::Root;
use super::enqueue::{Enqueue, HostView, WaitList};
use super::launches::Given;
use super::programs::Programs;
use crate::api::Api;
use crate::memory::Memory;
use opencl_sys::*;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::Arc;
use wavegrind_command::{Command, DeviceId, Mapping, MemoryId, QueueId, Work};
use wavegrind_session::current;
use wavegrind_trace::{Object, Objects, Step, Writer, now};

/// The driver may destroy an object on any thread, also on one that holds the tracker.
static DESTROYED: Mutex<Vec<MemoryId>> = Mutex::new(Vec::new());

pub struct Tracker {
    pub api: &'static Api,
    pub writer: Arc<Writer>,
    devices: Vec<cl_device_id>,
    next_id: u64,
    pub objects: Objects,
    ids: FxHashMap<cl_mem, MemoryId>,
    /// A memory object's handle, or an SVM block's start.
    pub handles: FxHashMap<MemoryId, *mut c_void>,
    /// By address.
    pub blocks: BTreeMap<usize, Block>,
    queues: FxHashMap<cl_command_queue, QueueId>,
    pub samplers: FxHashSet<cl_sampler>,
    pub programs: Programs,
    /// By kernel and index. A new kernel at an old address has all of its own set before it runs.
    pub arguments: FxHashMap<cl_kernel, BTreeMap<u32, Given>>,
    pub mappings: Vec<(Mapping, HostView)>,
    /// Those whose status is not set yet.
    pub user_events: FxHashSet<cl_event>,
    /// Whether a command may be waiting for one of them.
    pub is_gated: bool,
    /// Markers, retained, behind the commands that wait for a signal or a semaphore.
    pub signal_waits: Vec<cl_event>,
    /// The allocations of the commands that are being recorded.
    pub claimed: FxHashSet<MemoryId>,
    /// How many threads are handing over a command that is not recorded, or waiting for such commands.
    pub unrecorded_in_progress: usize,
    /// Whether there has been such a command.
    pub has_missed: bool,
    /// The queues, retained, that hold such commands.
    pub unfinished: FxHashSet<cl_command_queue>,
    /// The allocations that such commands may have changed.
    pub unsure: FxHashSet<MemoryId>,
    /// The allocations that still hold whatever the driver found in its memory.
    pub fresh: FxHashSet<MemoryId>,
}

#[allow(unsafe_code)]
// SAFETY: OpenCL lets any thread use a handle or a mapping.
unsafe impl Send for Tracker {}

extern "C" fn note_destroyed(_: cl_mem, id: *mut c_void) {
    DESTROYED.lock().push(MemoryId(id.addr() as u64));
}

impl Tracker {
    pub fn new(api: &'static Api, writer: Writer, devices: Vec<cl_device_id>) -> Self {
        Self {
            api,
            writer: Arc::new(writer),
            devices,
            next_id: 0,
            objects: Objects::default(),
            ids: FxHashMap::default(),
            handles: FxHashMap::default(),
            blocks: BTreeMap::new(),
            queues: FxHashMap::default(),
            samplers: FxHashSet::default(),
            programs: Programs::default(),
            arguments: FxHashMap::default(),
            mappings: Vec::new(),
            user_events: FxHashSet::default(),
            is_gated: false,
            signal_waits: Vec::new(),
            claimed: FxHashSet::default(),
            unrecorded_in_progress: 0,
            has_missed: false,
            unfinished: FxHashSet::default(),
            unsure: FxHashSet::default(),
            fresh: FxHashSet::default(),
        }
    }

    pub fn new_id(&mut self) -> u64 {
        self.next_id += 1;
        self.next_id - 1
    }

    /// A sub-device counts as the first device.
    pub fn device_id(&self, device: cl_device_id) -> DeviceId {
        DeviceId(self.devices.iter().position(|&known| known == device).unwrap_or(0))
    }

    pub fn queue_id(&mut self, queue: cl_command_queue) -> QueueId {
        let id = self.queues.get(&queue).copied().unwrap_or_else(|| QueueId(self.new_id()));
        *self.queues.entry(queue).or_insert(id)
    }

    pub fn object(&self, handle: cl_mem) -> Option<(MemoryId, Object)> {
        let memory = *self.ids.get(&handle)?;
        Some((memory, self.objects.get(memory).ok()?))
    }

    /// An allocation, for a command with this host's side. If that is a mapping, the command is about to close it.
    pub fn root(&self, id: MemoryId, view: Option<HostView>) -> Option<Root> {
        let object = self.objects.get(id).ok()?;
        let handle = *self.handles.get(&id)?;
        let block = self.blocks.get(&handle.addr()).filter(|block| block.memory == id);
        let stays_open = |(mapping, other): &(Mapping, HostView)| {
            let lies_in_root = self.objects.get(mapping.memory).is_ok_and(|own| own.root == id);
            mapping.writes && lies_in_root && view.is_none_or(|view| view.start.address() != other.start.address())
        };
        Some(Root {
            object,
            memory: block.map_or(Memory::object(handle, object.image), |block| block.on_device),
            is_fresh: self.fresh.contains(&id),
            is_unsure: object.is_host_memory() || self.unsure.contains(&id) || self.mappings.iter().any(stays_open),
        })
    }

    /// Follows the object that a command has made. `None` if it lies in one that is not followed.
    pub fn adopt(&mut self, handle: cl_mem, memory: MemoryId, command: &Command) -> Option<()> {
        self.objects.apply(command).ok()?;
        self.ids.insert(handle, memory);
        self.handles.insert(memory, handle);
        let id = std::ptr::without_provenance_mut(memory.0 as usize);
        cl!(self.api, clSetMemObjectDestructorCallback(handle, Some(note_destroyed), id));
        Some(())
    }

    pub fn forget_destroyed(&mut self) {
        let destroyed = std::mem::take(&mut *DESTROYED.lock());
        destroyed.into_iter().for_each(|memory| self.forget("clReleaseMemObject", memory));
    }

    pub fn forget(&mut self, call: &str, memory: MemoryId) {
        if let Some(handle) = self.handles.remove(&memory).filter(|handle| self.ids.get(handle) == Some(&memory)) {
            self.ids.remove(&handle);
        }
        self.unsure.remove(&memory);
        self.fresh.remove(&memory);
        self.mappings.retain(|(mapping, _)| mapping.memory != memory);
        let step = Step { time: now()..now(), ..Step::new(call, Command::Free(memory)) };
        if self.objects.follow(&step).is_ok() {
            self.writer.step(&step);
        }
    }

    /// Writes the step of a command that has ended, with the allocations that it used and its host's side.
    pub fn add_step(&mut self, step: &Step, roots: impl Iterator<Item = MemoryId>, view: Option<HostView>) {
        roots.for_each(|root| _ = self.unsure.remove(&root));
        match (step.work(), view) {
            (Some(&Work::Map(mapping)), Some(view)) if step.status == 0 => self.mappings.push((mapping, view)),
            (Some(Work::Unmap(mapping)), Some(view)) => {
                let is_it = |(own, other): &(Mapping, HostView)| {
                    own == mapping && other.start.address() == view.start.address()
                };
                self.mappings.iter().rposition(is_it).map(|place| self.mappings.remove(place));
            }
            _ => {}
        }
        self.writer.step(step);
    }

    /// Why a command that is about to go to the driver is not recorded.
    pub fn cause_of_miss(&self, enqueue: &Enqueue) -> &'static str {
        match enqueue.waits {
            WaitList::Given(..) if self.is_gated => "a user event is not set yet",
            WaitList::Given(..) if !self.signal_waits.is_empty() => "an earlier command still waits for its signal",
            _ => "it is a command, or uses an object, of a kind that a trace cannot hold",
        }
    }

    /// Takes account of a command that has gone to the driver unrecorded.
    pub fn miss(&mut self, enqueue: &Enqueue, cause: &str) {
        current().note(&format!("warning: the trace lacks a call to {}: {cause}", enqueue.call));
        self.finish_before_next(enqueue.queue);
        self.has_missed = true;
        self.fresh.clear();
        self.unsure.extend(self.handles.keys());
    }

    /// Has the next recorded command wait for all that a queue holds.
    pub fn finish_before_next(&mut self, queue: cl_command_queue) {
        if self.unfinished.insert(queue) {
            cl!(self.api, clRetainCommandQueue(queue));
        }
    }

    /// Whether a command with this list may have to wait until the program sets a user event.
    pub fn may_wait_for_program(&self, list: WaitList) -> bool {
        let is_pending = |event| self.api.execution_status(event) > CL_COMPLETE;
        match list {
            _ if self.user_events.is_empty() || self.is_gated => false,
            WaitList::Given(count, events) => events.values(count as usize).into_iter().flatten().any(is_pending),
            WaitList::Unknown => true,
        }
    }

    /// Whether an earlier command may be waiting for a later call of the program's. To wait for it might never end.
    pub fn is_held_up(&mut self) -> bool {
        let api = self.api;
        for ended in self.signal_waits.extract_if(.., |marker| api.execution_status(*marker) <= CL_COMPLETE) {
            cl!(api, clReleaseEvent(ended));
        }
        self.is_gated || !self.signal_waits.is_empty()
    }
}
