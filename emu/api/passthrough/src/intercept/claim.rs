//! Records one command, while it has its allocations to itself. All waiting for the driver is here, under no lock.

use super::enqueue::{Enqueue, HostView};
use super::read_target::ReadTarget;
use super::recording::Recording;
use super::tracker::Tracker;
use crate::api::{Api, Coded, handle};
use crate::memory::Memory;
use crate::surroundings;
use opencl_sys::*;
use std::collections::BTreeMap;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::Arc;
use wavegrind_arguments::Out;
use wavegrind_command::{Command, Mapping, MemoryId, Work};
use wavegrind_trace::{Object, Patch, Step, Touch, Writer, now};

/// An allocation, as a command finds it.
#[derive(Clone, Copy)]
pub struct Root {
    pub object: Object,
    pub memory: Memory,
    /// Whether it still holds whatever the driver found in its memory.
    pub is_fresh: bool,
    /// Whether something that the trace lacks may have changed it.
    pub is_unsure: bool,
}

impl Root {
    /// Puts some of its present bytes in the trace. An image's range is all of it.
    pub fn fetch(&self, api: &Api, queue: cl_command_queue, range: Range<usize>, writer: &Writer) -> Coded<Patch> {
        let mut bytes = vec![0; range.len()];
        match api.read(queue, self.memory, range.start, &mut bytes) {
            Err(CL_INVALID_OPERATION) if !self.memory.is_block => {
                api.read_copy(queue, self.memory, range.start, &mut bytes)
            }
            result => result,
        }?;
        Ok(Patch { memory: self.object.root, offset: range.start, data: writer.store(&bytes), undefined: None })
    }
}

pub struct Claim {
    api: &'static Api,
    writer: Arc<Writer>,
    queue: cl_command_queue,
    step: Step,
    touches: Vec<Touch>,
    roots: BTreeMap<MemoryId, Root>,
    view: Option<HostView>,
}

impl Claim {
    /// `None` if the command uses an object that is not followed.
    pub fn new(tracker: &mut Tracker, enqueue: &Enqueue, work: Work, view: Option<HostView>) -> Option<Self> {
        let api = tracker.api;
        let queue = enqueue.queue;
        let device = handle(info!(api, clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE)))?;
        let command = Command::Run { device: tracker.device_id(device), queue: tracker.queue_id(queue), work };
        let touches = tracker.objects.touched_by(&command).ok()?;
        let root = |touch: &Touch| Some((touch.object.root, tracker.root(touch.object.root, view)?));
        let roots = touches.iter().map(root).collect::<Option<_>>()?;
        let step = Step::new(enqueue.call, command);
        Some(Self { api, writer: tracker.writer.clone(), queue, step, touches, roots, view })
    }

    pub fn roots(&self) -> impl Iterator<Item = MemoryId> {
        self.roots.keys().copied()
    }

    /// Makes the call, waits for its command, and ends the claim. Returns the call's result, or `None` if it was not made.
    pub fn run(
        mut self,
        recording: &Recording,
        enqueue: &Enqueue,
        forward: impl Fn(Option<&Work>, *mut cl_event) -> (cl_int, Option<HostView>),
    ) -> Option<cl_int> {
        let status = self.before().ok().map(|()| self.execute(enqueue.event, forward));
        let has_run = status == Some(CL_SUCCESS);
        let is_whole = has_run && (self.step.status != 0 || self.after().is_ok());
        recording.update(|tracker| {
            for root in self.roots() {
                tracker.claimed.remove(&root);
                tracker.fresh.remove(&root);
            }
            if is_whole {
                tracker.add_step(&self.step, self.roots(), self.view);
            } else if has_run {
                // That its results cannot be read is no failure of the command's.
                tracker.miss(enqueue, "its results could not be read");
            }
        });
        status
    }

    fn before(&mut self) -> Coded<()> {
        for root in self.roots.values() {
            // A driver hands out memory with other data still in it, and the trace would hold what is not overwritten.
            if root.is_fresh {
                self.api.clear(self.queue, root.memory, root.object.size)?;
            }
            if root.is_unsure {
                self.step.host_writes.push(root.fetch(self.api, self.queue, root.object.whole(), &self.writer)?);
            }
        }
        if let Some(&Work::Unmap(mapping @ Mapping { writes: true, .. })) = self.step.work() {
            let written = self.mapped_bytes(&mapping);
            self.step.host_writes.extend(written);
        }
        Ok(())
    }

    fn execute(
        &mut self,
        wanted_event: Out<cl_event>,
        forward: impl Fn(Option<&Work>, *mut cl_event) -> (cl_int, Option<HostView>),
    ) -> cl_int {
        let target = self.view.filter(|_| matches!(self.step.work(), Some(Work::Read { .. }))).map(ReadTarget::new);
        let start = now();
        let mut event = null_mut();
        let (status, mapped) = forward(self.step.work(), &raw mut event);
        if status != CL_SUCCESS {
            return status;
        }
        self.view = self.view.or(mapped);
        match self.api.complete(event) {
            Ok(times) => self.step.device_times = times,
            Err(code) => self.step.status = code,
        }
        self.step.time = start..now();
        if let Some(target) = target.filter(|_| self.step.status == 0) {
            target.store(&self.writer, &mut self.step);
        }
        if wanted_event.is_null() {
            cl!(self.api, clReleaseEvent(event));
        }
        wanted_event.set(event);
        status
    }

    fn after(&mut self) -> Coded<()> {
        let wrote_through_mapping = matches!(self.step.work(), Some(Work::Unmap(mapping)) if mapping.writes);
        match (self.step.work(), self.view) {
            (Some(Work::Write { .. }), Some(view)) => {
                self.step.host_before = Some(self.writer.store_rect(view.bytes(view.rect.span()), view.rect));
            }
            (Some(&Work::Map(mapping)), _) => {
                self.step.effects = if mapping.reads { self.mapped_bytes(&mapping) } else { Vec::new() };
                return Ok(());
            }
            _ => {}
        }
        for touch in self.touches.iter().filter(|touch| touch.writes || wrote_through_mapping) {
            let root = &self.roots[&touch.object.root];
            let range = surroundings(root.object, &touch.range);
            self.step.effects.push(root.fetch(self.api, self.queue, range, &self.writer)?);
        }
        Ok(())
    }

    /// What the host sees through the command's mapping.
    fn mapped_bytes(&self, mapping: &Mapping) -> Vec<Patch> {
        let (Some(Touch { object, .. }), Some(view)) = (self.touches.first(), self.view) else { return Vec::new() };
        let patch = |(inside, outside): (Range<usize>, Range<usize>)| Patch {
            memory: object.root,
            offset: object.offset + inside.start,
            data: self.writer.store(view.bytes(outside)),
            undefined: None,
        };
        mapping.rect.rows().zip(view.rect.rows()).map(patch).collect()
    }
}
