//! Events, markers and barriers.

use crate::entry::{create, enqueue, objects, query, query_in_call, release, required, retain, status};
use opencl_sys::*;
use wavegrind_arguments::{EventNotify, In, Out, UserData};
use wavegrind_runtime::{Context, Enqueue, Event, Handle, Queue, ensure};

pub fn clCreateUserEvent(context: Handle<Context>, code: Out<cl_int>) -> Handle<Event> {
    create("clCreateUserEvent", code, |call| Ok(Event::user(call, context.get()?)))
}

pub fn clSetUserEventStatus(event: Handle<Event>, new_status: cl_int) -> cl_int {
    status("clSetUserEventStatus", |_| event.get()?.set_user_status(new_status))
}

pub fn clRetainEvent(event: Handle<Event>) -> cl_int {
    retain("clRetainEvent", event)
}

pub fn clReleaseEvent(event: Handle<Event>) -> cl_int {
    release("clReleaseEvent", event)
}

pub fn clWaitForEvents(count: cl_uint, events: In<Handle<Event>>) -> cl_int {
    status("clWaitForEvents", |call| Event::wait_for_all(call, &objects(events, count, "event_list")?))
}

pub fn clGetEventInfo(event: Handle<Event>, name: cl_uint, room: usize, value: Out<u8>, size: Out<usize>) -> cl_int {
    query_in_call("clGetEventInfo", (room, value, size), |call| event.get()?.info(call, name))
}

pub fn clGetEventProfilingInfo(
    event: Handle<Event>,
    name: cl_uint,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    query("clGetEventProfilingInfo", (room, value, size), || event.get()?.profiling_info(name))
}

pub fn clSetEventCallback(event: Handle<Event>, trigger: cl_int, callback: EventNotify, data: UserData) -> cl_int {
    status("clSetEventCallback", |_| {
        let event = event.get()?;
        let callback = required(callback)?;
        let notify = wavegrind_threads::callback(move |(event, reached): (Handle<Event>, cl_int)| {
            callback.call(event, reached, data)
        });
        event.on_status(trigger, Box::new(move |event, reached| notify((event, reached))))
    })
}

pub fn clEnqueueMarkerWithWaitList(
    queue: Handle<Queue>,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueMarkerWithWaitList", queue, (count, wait_list, event), |command| command.marker())
}

pub fn clEnqueueBarrierWithWaitList(
    queue: Handle<Queue>,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueBarrierWithWaitList", queue, (count, wait_list, event), |command| command.barrier())
}

pub fn clEnqueueMarker(queue: Handle<Queue>, event: Out<Handle<Event>>) -> cl_int {
    status("clEnqueueMarker", |call| {
        let command = Enqueue::new(call, queue.get()?, Vec::new(), true)?;
        ensure!(!event.is_null(), CL_INVALID_VALUE, "event is NULL");
        command.marker().map(|()| event.set(command.event()))
    })
}

pub fn clEnqueueBarrier(queue: Handle<Queue>) -> cl_int {
    status("clEnqueueBarrier", |call| Enqueue::new(call, queue.get()?, Vec::new(), false)?.barrier())
}

pub fn clEnqueueWaitForEvents(queue: Handle<Queue>, count: cl_uint, events: In<Handle<Event>>) -> cl_int {
    status("clEnqueueWaitForEvents", |call| {
        let command = Enqueue::new(call, queue.get()?, objects(events, count, "event_list")?, false)?;
        ensure!(count > 0, CL_INVALID_VALUE, "the list of events is empty");
        command.barrier()
    })
}
