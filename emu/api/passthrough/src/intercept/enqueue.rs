//! What every enqueue has in common. While a trace is written, each command ends before its call returns.

use super::read_target::ReadTarget;
use super::record;
use super::recorder::Recorder;
use crate::api::{Coded, check, handles};
use crate::surroundings;
use opencl_sys::*;
use std::ops::Range;
use std::ptr::null_mut;
use wavegrind_arguments::{In, Out, ToC};
use wavegrind_command::{Command, Mapping, Rect, Work};
use wavegrind_session::{Counter, current};
use wavegrind_trace::{Patch, Step, Touch, now};

/// The host's side of a transfer or a mapping.
#[derive(Clone, Copy)]
pub struct HostView {
    pub start: In<u8>,
    pub rect: Rect,
}

impl HostView {
    pub fn bytes(&self, range: Range<usize>) -> &[u8] {
        self.start.slice(range)
    }
}

/// A call as a command. `None` if it is invalid, or uses something that a trace cannot hold.
pub type Described = Option<(Work, Option<HostView>)>;

/// A call that enqueues a command.
pub struct Enqueue {
    pub call: &'static str,
    pub queue: cl_command_queue,
    /// Where the program wants the event, or NULL.
    pub event: Out<cl_event>,
}

impl Enqueue {
    /// `forward` makes the call with the place for its event.
    pub fn run(
        self,
        describe: impl FnOnce(&Recorder) -> Described,
        forward: impl Fn(*mut cl_event) -> cl_int,
    ) -> cl_int {
        self.run_mapping(describe, |_, event| (forward(event), None))
    }

    /// For a command that a trace cannot hold.
    pub fn run_unrecorded(self, forward: impl Fn(*mut cl_event) -> cl_int) -> cl_int {
        self.run(|_| None, forward)
    }

    /// Here `forward` is also given the command, if it is being recorded, and returns what it has mapped.
    pub fn run_mapping(
        self,
        describe: impl FnOnce(&Recorder) -> Described,
        forward: impl Fn(Option<&Work>, *mut cl_event) -> (cl_int, Option<HostView>),
    ) -> cl_int {
        let start = now();
        let recorded = record(|recorder| {
            // Waiting for a command that waits for a user event would never end.
            let described = describe(recorder).filter(|_| recorder.user_events.is_empty())?;
            recorder.follow(&self, described, &forward)
        });
        let status = recorded.unwrap_or_else(|| forward(None, self.event.to_c()).0);
        record(|recorder| {
            recorder.writer.call(self.call, status, start);
            (recorded.is_none() && status == CL_SUCCESS).then(|| recorder.miss(&self))
        });
        match self.call {
            _ if status != CL_SUCCESS => {}
            "clEnqueueNDRangeKernel" | "clEnqueueTask" | "clEnqueueNativeKernel" => current().count(Counter::Launches),
            "clEnqueueUnmapMemObject" => {}
            _ => current().count(Counter::Transfers),
        }
        status
    }
}

impl Recorder {
    /// Takes account of a command that has gone to the driver unrecorded.
    fn miss(&mut self, enqueue: &Enqueue) {
        let cause = match self.user_events.is_empty() {
            true => "it is a command, or uses an object, of a kind that a trace cannot hold, such as SVM",
            false => "a user event is not set yet",
        };
        current().note(&format!("warning: the trace lacks a call to {}: {cause}", enqueue.call));
        if self.unfinished.insert(enqueue.queue) {
            cl!(self.api, clRetainCommandQueue(enqueue.queue));
        }
        self.fresh.clear();
        self.unsure.extend(self.objects.all().into_iter().map(|(_, object)| object.root));
    }

    /// Makes the call, and returns its result. `None` if it was not made.
    fn follow(
        &mut self,
        enqueue: &Enqueue,
        (work, view): (Work, Option<HostView>),
        forward: impl Fn(Option<&Work>, *mut cl_event) -> (cl_int, Option<HostView>),
    ) -> Option<cl_int> {
        let api = self.api;
        let queue = enqueue.queue;
        let device = handles(info!(api, clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE))).pop()?;
        let command = Command::Run { device: self.device_id(device), queue: self.queue_id(queue), work };
        let mut step = Step::new(enqueue.call, command);
        let touches = self.objects.touched_by(&step.command).ok()?;
        self.before(queue, &mut step, &touches, view).ok()?;
        let target = view.filter(|_| matches!(step.work(), Some(Work::Read { .. }))).map(ReadTarget::new);

        let start = now();
        let mut event = null_mut();
        let (status, mapped) = forward(step.work(), &raw mut event);
        if status != CL_SUCCESS {
            return Some(status);
        }
        let completed = api.complete(event).map(|times| step.device_times = times);
        step.time = start..now();
        step.status =
            completed.and_then(|()| self.after(queue, &mut step, &touches, view.or(mapped))).err().unwrap_or(0);
        if let Some(target) = target.filter(|_| step.status == 0) {
            target.store(&self.writer, &mut step);
        }
        touches.iter().for_each(|touch| _ = self.unsure.remove(&touch.object.root));
        self.writer.step(&step);
        if enqueue.event.is_null() {
            cl!(api, clReleaseEvent(event));
        }
        enqueue.event.set(event);
        Some(status)
    }

    fn before(
        &mut self,
        queue: cl_command_queue,
        step: &mut Step,
        touches: &[Touch],
        view: Option<HostView>,
    ) -> Coded<()> {
        for other in std::mem::take(&mut self.unfinished) {
            check(cl!(self.api, clFinish(other))).and(check(cl!(self.api, clReleaseCommandQueue(other))))?;
        }
        let is_unmapped = |other: &HostView| view.is_some_and(|view| view.start.address() == other.start.address());
        for &Touch { object, .. } in touches {
            let root = self.objects.get(object.root).map_err(|_| CL_INVALID_MEM_OBJECT)?;
            self.clear_if_fresh(queue, root)?;
            let lies_in_root =
                |mapping: &Mapping| self.objects.get(mapping.memory).is_ok_and(|own| own.root == root.root);
            let is_open = self.mappings.iter().any(|(own, view)| own.writes && lies_in_root(own) && !is_unmapped(view));
            if is_open || root.is_host_memory() || self.unsure.contains(&root.root) {
                step.host_writes.push(self.fetch(queue, root, root.whole())?);
            }
        }
        if let (Some(&Work::Unmap(mapping @ Mapping { writes: true, .. })), Some(view)) = (step.work(), view) {
            step.host_writes.extend(self.mapped_bytes(&mapping, view));
        }
        Ok(())
    }

    fn after(
        &mut self,
        queue: cl_command_queue,
        step: &mut Step,
        touches: &[Touch],
        view: Option<HostView>,
    ) -> Coded<()> {
        let mut wrote_through_mapping = false;
        match (step.work(), view) {
            (Some(Work::Write { .. }), Some(view)) => {
                step.host_before = Some(self.writer.store_rect(view.bytes(view.rect.span()), view.rect));
            }
            (Some(&Work::Map(mapping)), Some(view)) => {
                step.effects = if mapping.reads { self.mapped_bytes(&mapping, view) } else { Vec::new() };
                self.mappings.push((mapping, view));
                return Ok(());
            }
            (Some(&Work::Unmap(mapping)), Some(view)) => {
                wrote_through_mapping = mapping.writes;
                let place = self
                    .mappings
                    .iter()
                    .rposition(|(own, other)| *own == mapping && other.start.address() == view.start.address());
                place.map(|place| self.mappings.remove(place));
            }
            _ => {}
        }
        for touch in touches.iter().filter(|touch| touch.writes || wrote_through_mapping) {
            let root = self.objects.get(touch.object.root).map_err(|_| CL_INVALID_MEM_OBJECT)?;
            step.effects.push(self.fetch(queue, root, surroundings(root, &touch.range))?);
        }
        Ok(())
    }

    /// What the host sees through a mapping.
    fn mapped_bytes(&self, mapping: &Mapping, view: HostView) -> Vec<Patch> {
        let Ok(object) = self.objects.get(mapping.memory) else { return Vec::new() };
        let patch = |(inside, outside): (Range<usize>, Range<usize>)| Patch {
            memory: object.root,
            offset: object.offset + inside.start,
            data: self.writer.store(view.bytes(outside)),
            undefined: None,
        };
        mapping.rect.rows().zip(view.rect.rows()).map(patch).collect()
    }
}
