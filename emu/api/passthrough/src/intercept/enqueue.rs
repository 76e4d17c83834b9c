//! What every enqueue has in common. While a trace is written, each command ends before its call returns.

use super::recording;
use super::tracker::Tracker;
use opencl_sys::*;
use std::ops::Range;
use wavegrind_arguments::{In, Out, ToC};
use wavegrind_command::{Rect, Work};
use wavegrind_session::{Counter, current};
use wavegrind_trace::now;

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

/// The events that a command waits for.
#[derive(Clone, Copy)]
pub enum WaitList {
    Given(cl_uint, In<cl_event>),
    /// Those of an extension's function whose arguments we do not know.
    Unknown,
}

/// A call that enqueues a command.
pub struct Enqueue<'a> {
    pub call: &'a str,
    pub queue: cl_command_queue,
    pub waits: WaitList,
    /// Where the program wants the event, or NULL.
    pub event: Out<cl_event>,
}

impl<'a> Enqueue<'a> {
    /// From the arguments that nearly all such calls start and end with.
    pub fn new(
        call: &'a str,
        queue: cl_command_queue,
        waits: cl_uint,
        events: In<cl_event>,
        event: Out<cl_event>,
    ) -> Self {
        Self { call, queue, waits: WaitList::Given(waits, events), event }
    }

    /// `forward` makes the call with the place for its event.
    pub fn run(self, describe: impl Fn(&Tracker) -> Described, forward: impl Fn(*mut cl_event) -> cl_int) -> cl_int {
        self.run_mapping(describe, |_, event| (forward(event), None))
    }

    /// For a command that a trace cannot hold.
    pub fn run_unrecorded(self, forward: impl Fn(*mut cl_event) -> cl_int) -> cl_int {
        self.run(|_| None, forward)
    }

    /// For a command that changes no memory of the device's, and so is not missed.
    pub fn run_without_effect(self, forward: impl Fn(*mut cl_event) -> cl_int) -> cl_int {
        recording(|recording| {
            recording.note_waits(self.waits);
            Some(())
        });
        forward(self.event.to_c())
    }

    /// Here `forward` is also given the command, if it is being recorded, and returns what it has mapped.
    pub fn run_mapping(
        self,
        describe: impl Fn(&Tracker) -> Described,
        forward: impl Fn(Option<&Work>, *mut cl_event) -> (cl_int, Option<HostView>),
    ) -> cl_int {
        let start = now();
        let unrecorded = || forward(None, self.event.to_c()).0;
        let followed = recording(|recording| {
            let recorded = recording.claim(&self, describe).and_then(|claim| claim.run(recording, &self, &forward));
            let status = recorded.unwrap_or_else(|| recording.pass(&self, unrecorded));
            let tracker = recording.lock();
            tracker.writer.call(self.call, status, start);
            // A call with no step is all that shows a gap, and nothing more may be written.
            if tracker.has_missed {
                tracker.writer.flush();
            }
            Some(status)
        });
        let status = followed.unwrap_or_else(unrecorded);
        match self.call {
            _ if status != CL_SUCCESS => {}
            "clEnqueueNDRangeKernel" | "clEnqueueTask" | "clEnqueueNativeKernel" => current().count(Counter::Launches),
            "clEnqueueUnmapMemObject" | "clEnqueueSVMUnmap" => {}
            _ => current().count(Counter::Transfers),
        }
        status
    }
}
