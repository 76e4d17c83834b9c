//! What is known of the program's objects, and the trace that their commands go to.

use super::enqueue::HostView;
use super::launches::Given;
use super::programs::Built;
use crate::RealDevice;
use crate::api::{Api, Coded};
use crate::memory::Memory;
use opencl_sys::*;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ops::Range;
use wavegrind_command::{Command, DeviceId, Mapping, MemoryId, QueueId, Source};
use wavegrind_session::{Counter, current};
use wavegrind_trace::{Object, Objects, Patch, Process, Step, Writer, now};

/// The driver may destroy an object on any thread, while the recorder is busy.
static DESTROYED: Mutex<Vec<MemoryId>> = Mutex::new(Vec::new());

pub struct Recorder {
    pub api: &'static Api,
    pub writer: Writer,
    devices: Vec<cl_device_id>,
    next_id: u64,
    pub objects: Objects,
    ids: FxHashMap<cl_mem, MemoryId>,
    handles: FxHashMap<MemoryId, cl_mem>,
    queues: FxHashMap<cl_command_queue, QueueId>,
    pub compiled: FxHashMap<cl_program, Vec<Source>>,
    pub built: FxHashMap<(cl_program, cl_device_id), Built>,
    /// By kernel and index. A new kernel at an old address has all of its own set before it runs.
    pub arguments: FxHashMap<cl_kernel, BTreeMap<u32, Given>>,
    pub mappings: Vec<(Mapping, HostView)>,
    /// Those whose status is not set yet.
    pub user_events: FxHashSet<cl_event>,
    /// The queues, retained, that hold commands which were not recorded.
    pub unfinished: FxHashSet<cl_command_queue>,
    /// The allocations that such commands may have changed.
    pub unsure: FxHashSet<MemoryId>,
    /// The allocations that still hold whatever the driver found in its memory.
    pub fresh: FxHashSet<MemoryId>,
}

#[allow(unsafe_code)]
// SAFETY: OpenCL lets any thread use a handle or a mapping.
unsafe impl Send for Recorder {}

extern "C" fn note_destroyed(_: cl_mem, id: *mut c_void) {
    DESTROYED.lock().push(MemoryId(id.addr() as u64));
}

impl Recorder {
    /// `None` unless the run asks for a trace.
    pub fn start(api: &'static Api, devices: Vec<RealDevice>) -> Option<Self> {
        let path = current().config().trace.as_ref()?.path.clone();
        let (devices, records) = devices.into_iter().map(|device| (device.id, device.record)).unzip();
        let writer = Writer::join(path, Process::current(records), |error| {
            current().count(Counter::LostTraces);
            current().note(&format!("cannot write the trace: {error}; the program goes on unrecorded"));
        });
        let (objects, ids, handles, queues, compiled, built) = Default::default();
        let (arguments, mappings, user_events, unfinished, unsure) = Default::default();
        Some(Self {
            api,
            writer,
            devices,
            next_id: 0,
            objects,
            ids,
            handles,
            queues,
            compiled,
            built,
            arguments,
            mappings,
            user_events,
            unfinished,
            unsure,
            fresh: FxHashSet::default(),
        })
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
        for memory in destroyed {
            if let Some(handle) = self.handles.remove(&memory).filter(|handle| self.ids.get(handle) == Some(&memory)) {
                self.ids.remove(&handle);
            }
            self.unsure.remove(&memory);
            self.fresh.remove(&memory);
            self.mappings.retain(|(mapping, _)| mapping.memory != memory);
            let step = Step { time: now()..now(), ..Step::new("clReleaseMemObject", Command::Free(memory)) };
            if self.objects.follow(&step).is_ok() {
                self.writer.step(&step);
            }
        }
    }

    /// Zeroes an allocation before its first use. A driver hands out memory with other data still in it, of this
    /// process or another, and the trace would hold what the program does not overwrite.
    pub fn clear_if_fresh(&mut self, queue: cl_command_queue, root: Object) -> Coded<()> {
        if !self.fresh.remove(&root.root) {
            return Ok(());
        }
        let handle = *self.handles.get(&root.root).ok_or(CL_INVALID_MEM_OBJECT)?;
        self.api.clear(queue, Memory { handle, image: root.image }, root.size)
    }

    /// Puts some of an allocation's present bytes in the trace. An image's range is all of it.
    pub fn fetch(&self, queue: cl_command_queue, root: Object, range: Range<usize>) -> Coded<Patch> {
        let handle = *self.handles.get(&root.root).ok_or(CL_INVALID_MEM_OBJECT)?;
        let memory = Memory { handle, image: root.image };
        let mut bytes = vec![0; range.len()];
        match self.api.read(queue, memory, range.start, &mut bytes) {
            Err(CL_INVALID_OPERATION) => self.api.read_copy(queue, memory, range.start, &mut bytes),
            result => result,
        }?;
        Ok(Patch { memory: root.root, offset: range.start, data: self.writer.store(&bytes), undefined: None })
    }
}
