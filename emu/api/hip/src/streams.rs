//! Streams, each of which is a queue, and the order that the null stream gives them.
//!
//! A command in the null stream waits for all earlier ones in its device's blocking streams, and theirs wait for it.

use crate::error::{Status, hipSuccess, status};
use crate::handles::Handles;
use crate::state::{self, Card};
use crate::types::{check_flags, check_room, give};
use parking_lot::Mutex;
use std::sync::Arc;
use wavegrind_arguments::Out;
use wavegrind_runtime::{Call, Enqueue, Event, Queue, Result};

/// A `hipStream_t`.
pub type StreamHandle = usize;

pub const NULL_STREAM: StreamHandle = 0;
const LEGACY_STREAM: StreamHandle = 1;
const PER_THREAD_STREAM: StreamHandle = 2;
const NON_BLOCKING: u32 = 1;
const HIGHEST_PRIORITY: i32 = -1;
const LOWEST_PRIORITY: i32 = 1;

static STREAMS: Handles<Stream> = Handles::new("hipStream_t", 0x5_0000_0000);

pub struct Stream {
    pub card: &'static Card,
    pub queue: Arc<Queue>,
    role: Role,
    priority: i32,
    /// It changes only under the lock of its card's streams.
    last: Mutex<Option<Arc<Event>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Null,
    Blocking,
    NonBlocking,
    /// The blocking stream that `hipStreamPerThread` stands for.
    OfThread(std::thread::ThreadId),
}

/// Those of one card.
#[derive(Default)]
pub struct Streams(Vec<Arc<Stream>>);

impl Streams {
    fn add(&mut self, card: &'static Card, role: Role, priority: i32) -> Arc<Stream> {
        let queue = Queue::unlisted(card.context.clone(), card.device.clone());
        self.0.push_mut(Arc::new(Stream { card, queue, role, priority, last: Mutex::default() })).clone()
    }

    /// The latest commands of other streams that a new one in this stream must wait for.
    fn predecessors(&self, stream: &Stream) -> Vec<Arc<Event>> {
        let orders = |other: &&Arc<Stream>| match (stream.role, other.role) {
            (Role::NonBlocking, _) | (_, Role::NonBlocking) => false,
            (own, others) => (own == Role::Null) != (others == Role::Null),
        };
        self.0.iter().filter(orders).filter_map(|other| other.last()).collect()
    }
}

impl Card {
    /// One that the program need not create.
    fn implicit_stream(&'static self, role: Role) -> Arc<Stream> {
        let mut streams = self.streams.lock();
        let known = streams.0.iter().find(|stream| stream.role == role).cloned();
        known.unwrap_or_else(|| streams.add(self, role, 0))
    }

    pub fn null_stream(&'static self) -> Arc<Stream> {
        self.implicit_stream(Role::Null)
    }

    pub fn synchronise(&self, call: &Call) -> Result<()> {
        let latest = Vec::from_iter(self.streams.lock().0.iter().filter_map(|stream| stream.last()));
        wait_for(call, &latest)
    }

    pub fn destroy_streams(&self) {
        STREAMS.remove_where(|stream| stream.card.ordinal == self.ordinal);
        let gone = std::mem::take(&mut *self.streams.lock());
        drop(gone);
    }
}

pub fn wait_for(call: &Call, events: &[Arc<Event>]) -> Result<()> {
    events.iter().for_each(|event| event.wait(call));
    if events.iter().any(|event| event.has_failed()) {
        return Err(error!(hipErrorLaunchFailure, "a command has failed").expected());
    }
    Ok(())
}

/// Fails unless all have ended.
pub fn query(call: &Call, events: &[Arc<Event>]) -> Result<()> {
    match events.iter().all(|event| event.poll(call)) {
        true => Ok(()),
        false => Err(error!(hipErrorNotReady, "a command has not ended").expected()),
    }
}

impl Stream {
    pub fn get(call: &Call, handle: StreamHandle) -> Result<Arc<Self>> {
        match handle {
            NULL_STREAM | LEGACY_STREAM => Ok(state::current(call)?.null_stream()),
            PER_THREAD_STREAM => Ok(state::current(call)?.implicit_stream(Role::OfThread(std::thread::current().id()))),
            _ => STREAMS.get(handle),
        }
    }

    fn last(&self) -> Option<Arc<Event>> {
        self.last.lock().clone()
    }

    /// All that must end before the stream is idle.
    fn latest_commands(&self) -> Vec<Arc<Event>> {
        let streams = self.card.streams.lock();
        let others = if self.role == Role::Null { streams.predecessors(self) } else { Vec::new() };
        others.into_iter().chain(self.last()).collect()
    }

    pub fn synchronise(&self, call: &Call) -> Result<()> {
        wait_for(call, &self.latest_commands())
    }

    /// Adds a command, which also waits for `after`.
    fn place(
        &self,
        call: &Call,
        after: Option<Arc<Event>>,
        command: impl FnOnce(&Enqueue) -> Result<Arc<Event>>,
    ) -> Result<Arc<Event>> {
        let streams = self.card.streams.lock();
        let mut wait_list = streams.predecessors(self);
        wait_list.extend(after);
        let event = command(&Enqueue::new(call, self.queue.clone(), wait_list, false)?)?;
        *self.last.lock() = Some(event.clone());
        Ok(event)
    }

    pub fn submit(
        &self,
        call: &Call,
        blocks: bool,
        command: impl FnOnce(&Enqueue) -> Result<Arc<Event>>,
    ) -> Result<()> {
        let event = self.place(call, None, |enqueue| command(enqueue.blocking(blocks.into())))?;
        if blocks { wait_for(call, &[event]) } else { Ok(()) }
    }

    pub fn mark(&self, call: &Call, after: Option<Arc<Event>>) -> Result<Arc<Event>> {
        self.place(call, after, |enqueue| enqueue.place_marker())
    }

    /// Whether a new command would start at once.
    pub fn is_idle(&self) -> bool {
        let streams = self.card.streams.lock();
        streams.predecessors(self).into_iter().chain(self.last()).all(|event| event.has_ended())
    }
}

fn create(name: &'static str, result: Out<StreamHandle>, flags: u32, priority: i32) -> Status {
    status(name, |call| {
        check_room(result)?;
        check_flags(flags, NON_BLOCKING)?;
        let card = state::current(call)?;
        let role = if flags == NON_BLOCKING { Role::NonBlocking } else { Role::Blocking };
        let stream = card.streams.lock().add(card, role, priority.clamp(HIGHEST_PRIORITY, LOWEST_PRIORITY));
        give(result, STREAMS.add(stream))
    })
}

pub extern "C" fn hipStreamCreate(result: Out<StreamHandle>) -> Status {
    create("hipStreamCreate", result, 0, 0)
}

pub extern "C" fn hipStreamCreateWithFlags(result: Out<StreamHandle>, flags: u32) -> Status {
    create("hipStreamCreateWithFlags", result, flags, 0)
}

pub extern "C" fn hipStreamCreateWithPriority(result: Out<StreamHandle>, flags: u32, priority: i32) -> Status {
    create("hipStreamCreateWithPriority", result, flags, priority)
}

pub extern "C" fn hipDeviceGetStreamPriorityRange(lowest: Out<i32>, highest: Out<i32>) -> Status {
    lowest.set(LOWEST_PRIORITY);
    highest.set(HIGHEST_PRIORITY);
    hipSuccess
}

/// As on ROCm, it waits for the stream's commands.
pub extern "C" fn hipStreamDestroy(handle: StreamHandle) -> Status {
    status("hipStreamDestroy", |call| {
        let stream = STREAMS.remove(handle)?;
        let outcome = stream.synchronise(call);
        stream.card.streams.lock().0.retain(|other| !Arc::ptr_eq(other, &stream));
        outcome
    })
}

pub extern "C" fn hipStreamSynchronize(handle: StreamHandle) -> Status {
    status("hipStreamSynchronize", |call| Stream::get(call, handle)?.synchronise(call))
}

pub extern "C" fn hipStreamQuery(handle: StreamHandle) -> Status {
    status("hipStreamQuery", |call| query(call, &Stream::get(call, handle)?.latest_commands()))
}

pub extern "C" fn hipStreamGetFlags(handle: StreamHandle, result: Out<u32>) -> Status {
    status("hipStreamGetFlags", |call| give(result, (Stream::get(call, handle)?.role == Role::NonBlocking).into()))
}

pub extern "C" fn hipStreamGetPriority(handle: StreamHandle, result: Out<i32>) -> Status {
    status("hipStreamGetPriority", |call| give(result, Stream::get(call, handle)?.priority))
}

/// No stream can be made to capture.
pub extern "C" fn hipStreamIsCapturing(handle: StreamHandle, result: Out<u32>) -> Status {
    status("hipStreamIsCapturing", |call| Stream::get(call, handle).and_then(|_| give(result, 0)))
}

fn call_back(name: &'static str, handle: StreamHandle, function: Option<impl FnOnce(()) + Send + 'static>) -> Status {
    status(name, |call| {
        let function = function.ok_or_else(|| error!(hipErrorInvalidValue, "the callback is NULL"))?;
        let function = wavegrind_threads::callback(function);
        Stream::get(call, handle)?.submit(call, false, |enqueue| enqueue.place_callback(move || function(())))
    })
}

pub extern "C" fn hipStreamAddCallback(
    handle: StreamHandle,
    function: Option<extern "C" fn(StreamHandle, Status, usize)>,
    data: usize,
    _flags: u32,
) -> Status {
    call_back("hipStreamAddCallback", handle, function.map(|function| move |()| function(handle, hipSuccess, data)))
}

pub extern "C" fn hipLaunchHostFunc(
    handle: StreamHandle,
    function: Option<extern "C" fn(usize)>,
    data: usize,
) -> Status {
    call_back("hipLaunchHostFunc", handle, function.map(|function| move |()| function(data)))
}
