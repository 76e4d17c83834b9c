//! The commands of the dispatch table that get no step.
//!
//! Those that may change memory leave their calls in the trace, so that the gap shows. The others matter only for what
//! they wait for.

use super::enqueue::Enqueue;
use super::{record, recording, vendor};
use opencl_sys::*;
use std::ffi::c_void;
use wavegrind_arguments::{In, Out, ToC};

/// Each entry gives the method that runs the call, and the call's own arguments.
macro_rules! hooks {
    ($($run:ident $name:ident($($argument:ident: $ty:ty),* $(,)?);)*) => {$(
        pub fn $name(
            queue: cl_command_queue,
            $($argument: $ty,)*
            waits: cl_uint,
            events: In<cl_event>,
            event: Out<cl_event>,
        ) -> cl_int {
            Enqueue::new(stringify!($name), queue, waits, events, event)
                .$run(|event| cl!(vendor(), $name(queue, $($argument,)* waits, events.to_c(), event)))
        }
    )*};
}

hooks! {
    run_unrecorded clEnqueueNativeKernel(
        function: Option<unsafe extern "C" fn(*mut c_void)>, arguments: *mut c_void, size: usize,
        count: cl_uint, memories: *const cl_mem, places: *mut *const c_void,
    );
    run_unrecorded clEnqueueAcquireGLObjects(count: cl_uint, memories: *const cl_mem);
    run_unrecorded clEnqueueReleaseGLObjects(count: cl_uint, memories: *const cl_mem);
    run_unrecorded clEnqueueAcquireEGLObjectsKHR(count: cl_uint, memories: *const cl_mem);
    run_unrecorded clEnqueueReleaseEGLObjectsKHR(count: cl_uint, memories: *const cl_mem);
    run_without_effect clEnqueueMarkerWithWaitList();
    run_without_effect clEnqueueBarrierWithWaitList();
    // A block is read before each command that uses it, so what this discards is seen.
    run_without_effect clEnqueueSVMMigrateMem(
        count: cl_uint, pointers: *mut *const c_void, sizes: *const usize, flags: cl_mem_migration_flags,
    );
}

pub fn clEnqueueWaitForEvents(queue: cl_command_queue, count: cl_uint, events: In<cl_event>) -> cl_int {
    recording(|recording| {
        recording.note_waits(super::enqueue::WaitList::Given(count, events));
        Some(())
    });
    cl!(vendor(), clEnqueueWaitForEvents(queue, count, events.to_c()))
}

pub fn clEnqueueMigrateMemObjects(
    queue: cl_command_queue,
    count: cl_uint,
    memories: In<cl_mem>,
    flags: cl_mem_migration_flags,
    waits: cl_uint,
    events: In<cl_event>,
    event: Out<cl_event>,
) -> cl_int {
    let status = Enqueue::new("clEnqueueMigrateMemObjects", queue, waits, events, event).run_without_effect(|event| {
        cl!(vendor(), clEnqueueMigrateMemObjects(queue, count, memories.to_c(), flags, waits, events.to_c(), event))
    });
    if status == CL_SUCCESS && flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED != 0 {
        record(|tracker| {
            for memory in memories.values(count as usize)? {
                tracker.unsure.extend(tracker.object(memory).map(|(_, object)| object.root));
            }
            tracker.finish_before_next(queue);
            Some(())
        });
    }
    status
}
