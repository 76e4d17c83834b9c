//! Events, markers and barriers.

use crate::entry::{create, enqueue, query, release, required, retain, status};
use crate::raw::{In, Out, UserData};
use opencl_sys::*;
use wavegrind_runtime::{Context, Enqueue, Event, Handle, Queue, ensure};

pub extern "C" fn clCreateUserEvent(context: Handle<Context>, code: Out<cl_int>) -> Handle<Event> {
    create("clCreateUserEvent", code, |call| Ok(Event::user(call, context.get()?)))
}

pub extern "C" fn clSetUserEventStatus(event: Handle<Event>, new_status: cl_int) -> cl_int {
    status("clSetUserEventStatus", |_| event.get()?.set_user_status(new_status))
}

pub extern "C" fn clRetainEvent(event: Handle<Event>) -> cl_int {
    retain("clRetainEvent", event)
}

pub extern "C" fn clReleaseEvent(event: Handle<Event>) -> cl_int {
    release("clReleaseEvent", event)
}

pub extern "C" fn clWaitForEvents(count: cl_uint, events: In<Handle<Event>>) -> cl_int {
    status("clWaitForEvents", |call| Event::wait_for_all(call, &events.objects(count, "event_list")?))
}

pub extern "C" fn clGetEventInfo(
    event: Handle<Event>,
    name: cl_uint,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    query("clGetEventInfo", (room, value, size), || event.get()?.info(name))
}

pub extern "C" fn clGetEventProfilingInfo(
    event: Handle<Event>,
    name: cl_uint,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    query("clGetEventProfilingInfo", (room, value, size), || event.get()?.profiling_info(name))
}

pub extern "C" fn clSetEventCallback(
    event: Handle<Event>,
    trigger: cl_int,
    callback: Option<extern "C" fn(Handle<Event>, cl_int, UserData)>,
    data: UserData,
) -> cl_int {
    status("clSetEventCallback", |_| {
        let (event, callback) = (event.get()?, required(callback)?);
        let notify = wavegrind_threads::callback(move |(event, reached)| callback(event, reached, data));
        event.on_status(trigger, Box::new(move |event, reached| notify((event, reached))))
    })
}

pub extern "C" fn clEnqueueMarkerWithWaitList(
    queue: Handle<Queue>,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueMarkerWithWaitList", queue, (count, wait_list, event), |command| command.marker())
}

pub extern "C" fn clEnqueueBarrierWithWaitList(
    queue: Handle<Queue>,
    count: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
) -> cl_int {
    enqueue("clEnqueueBarrierWithWaitList", queue, (count, wait_list, event), |command| command.barrier())
}

pub extern "C" fn clEnqueueMarker(queue: Handle<Queue>, event: Out<Handle<Event>>) -> cl_int {
    status("clEnqueueMarker", |call| {
        let command = Enqueue::new(call, queue.get()?, Vec::new(), true)?;
        ensure!(!event.is_null(), CL_INVALID_VALUE, "event is NULL");
        command.marker().map(|()| event.set(command.event()))
    })
}

pub extern "C" fn clEnqueueBarrier(queue: Handle<Queue>) -> cl_int {
    status("clEnqueueBarrier", |call| Enqueue::new(call, queue.get()?, Vec::new(), false)?.barrier())
}

pub extern "C" fn clEnqueueWaitForEvents(queue: Handle<Queue>, count: cl_uint, events: In<Handle<Event>>) -> cl_int {
    status("clEnqueueWaitForEvents", |call| {
        let command = Enqueue::new(call, queue.get()?, events.objects(count, "event_list")?, false)?;
        ensure!(count > 0, CL_INVALID_VALUE, "the list of events is empty");
        command.barrier()
    })
}
