//! The shapes that entry points come in.

use opencl_sys::*;
use std::sync::Arc;
use wavegrind_arguments::{In, Notify, Out, UserData};
use wavegrind_runtime::{Call, Destructor, Enqueue, Error, Event, Handle, Info, Object, Queue, Result, ensure, error};

/// The room, value and size arguments of a `clGet*Info`.
pub type Reply = (usize, Out<u8>, Out<usize>);

/// The count, wait list and event arguments of a `clEnqueue*`.
pub type Events = (cl_uint, In<Handle<Event>>, Out<Handle<Event>>);

/// A call that returns its status.
pub fn status(name: &'static str, body: impl FnOnce(&Call) -> Result<()>) -> cl_int {
    Call::run(name, body).err().unwrap_or(CL_SUCCESS)
}

/// A call that returns a new object.
pub fn create<T: Object>(
    name: &'static str,
    code: Out<cl_int>,
    body: impl FnOnce(&Call) -> Result<Arc<T>>,
) -> Handle<T> {
    let result = Call::run(name, |call| Ok(body(call)?.handle()));
    code.set(result.err().unwrap_or(CL_SUCCESS));
    result.unwrap_or(Handle::NULL)
}

/// A `clGet*Info`. Programs probe with these, so only a dead handle is a finding.
pub fn query(name: &'static str, reply: Reply, body: impl FnOnce() -> Result<Info>) -> cl_int {
    query_in_call(name, reply, |_| body())
}

pub fn query_in_call(
    name: &'static str,
    (room, value, size): Reply,
    body: impl FnOnce(&Call) -> Result<Info>,
) -> cl_int {
    let answer = |call: &Call| {
        let Info(bytes) = body(call)?;
        ensure!(value.is_null() || bytes.len() <= room, CL_INVALID_VALUE, "the answer has {} bytes", bytes.len());
        value.set_all(&bytes);
        size.set(bytes.len());
        Ok(())
    };
    status(name, |call| answer(call).map_err(Error::expected))
}

/// Hands out as much of a list as there is room for, and its whole length.
pub fn list<T: Copy>(items: &[T], room: cl_uint, values: Out<T>, count: Out<cl_uint>) -> Result<()> {
    ensure!(room > 0 || values.is_null(), CL_INVALID_VALUE, "num_entries is 0, and the list is not NULL");
    values.set_all(&items[..items.len().min(room as usize)]);
    count.set(items.len() as cl_uint);
    Ok(())
}

pub fn enqueue(
    name: &'static str,
    queue: Handle<Queue>,
    (count, wait_list, event): Events,
    body: impl FnOnce(&Enqueue) -> Result<()>,
) -> cl_int {
    status(name, |call| {
        let queue = queue.get()?;
        let wait_list = objects(wait_list, count, "event_wait_list");
        let wait_list = wait_list.map_err(|error| error.within(error!(CL_INVALID_EVENT_WAIT_LIST, "in the wait list")));
        let command = Enqueue::new(call, queue, wait_list?, !event.is_null())?;
        body(&command)?;
        event.set(command.event());
        Ok(())
    })
}

/// The objects of a list of handles. `name` is the argument's.
pub fn objects<T: Object>(handles: In<Handle<T>>, count: cl_uint, name: &str) -> Result<Vec<Arc<T>>> {
    handles.list(count, name)?.into_iter().map(Handle::get).collect()
}

pub fn retain<T: Object>(name: &'static str, handle: Handle<T>) -> cl_int {
    status(name, |_| handle.retain())
}

pub fn release<T: Object>(name: &'static str, handle: Handle<T>) -> cl_int {
    status(name, |call| handle.release(call))
}

pub fn required<F>(callback: Option<F>) -> Result<F> {
    callback.ok_or_else(|| error!(CL_INVALID_VALUE, "the callback is NULL"))
}

pub fn destructor<T: Object>(function: Notify, data: UserData) -> Result<Destructor<T>> {
    let function = required(function)?;
    Ok(Box::new(wavegrind_threads::callback(move |handle| function.call(handle, data))))
}

pub fn check_user_data(has_callback: bool, data: UserData) -> Result<()> {
    ensure!(has_callback || data.is_null(), CL_INVALID_VALUE, "user_data is given, but no callback");
    Ok(())
}
