//! Acquiring and releasing OpenGL's objects.
//!
//! OpenGL can be called only on the program's threads. So an acquisition takes OpenGL's bytes when it is enqueued, by
//! when the program must have finished with them, and a release blocks.

use super::Enqueue;
use crate::job::{Action, Holds, OwnBytes};
use crate::opengl::{self, Shared};
use crate::queue::Order;
use crate::{Event, Memory, Result};
use opencl_sys::*;
use std::sync::Arc;
use wavegrind_command::Work;
use wavegrind_opengl as gl;

impl Enqueue<'_> {
    pub fn acquire_gl_objects(&self, memories: &[Arc<Memory>]) -> Result<()> {
        let command_type = CL_COMMAND_ACQUIRE_GL_OBJECTS;
        let objects = self.check_shared(memories)?;
        let contents = self.read_from_gl(&objects)?;
        let mut parts = Vec::new();
        for ((memory, shared), bytes) in memories.iter().zip(objects).zip(contents) {
            if shared.acquire(self.call.origin(), &bytes) {
                let work = Work::Write { target: memory.id, transfer: shared.transfer()? };
                parts.push(self.submit_part(command_type, work, Arc::new(bytes.into()), memory)?);
            }
        }
        self.submit_whole(command_type, parts)
    }

    pub fn release_gl_objects(&self, memories: &[Arc<Memory>]) -> Result<()> {
        let command_type = CL_COMMAND_RELEASE_GL_OBJECTS;
        let objects = self.check_shared(memories)?;
        let contents = self.read_from_gl(&objects)?;
        let origin = self.call.origin();
        let mut parts = Vec::new();
        let mut results = Vec::new();
        for ((memory, shared), bytes) in memories.iter().zip(objects).zip(contents) {
            let Some(acquisition) = shared.release(&origin) else { continue };
            shared.check_unchanged(&origin, &acquisition, &bytes);
            let room: OwnBytes = Arc::new(bytes.into());
            let work = Work::Read { source: memory.id, transfer: shared.transfer()? };
            parts.push(self.submit_part(command_type, work, room.clone(), memory)?);
            results.push((shared.object, room));
        }
        for part in &parts {
            part.wait(self.call);
        }
        if parts.iter().all(|part| !part.has_failed()) {
            let write_all =
                |gl: &gl::Gl| results.iter().try_for_each(|(object, bytes)| object.write(gl, &bytes.lock()));
            self.queue.context.opengl()?.enter(write_all)?;
        }
        self.submit_whole(command_type, parts)
    }

    fn check_shared<'a>(&self, memories: &'a [Arc<Memory>]) -> Result<Vec<&'a Shared>> {
        self.queue.context.opengl()?;
        opengl::check_supported(&self.queue.device)?;
        memories.iter().map(|memory| self.check_memory(memory).and_then(|()| memory.require_shared())).collect()
    }

    fn read_from_gl(&self, objects: &[&Shared]) -> Result<Vec<Vec<u8>>> {
        Ok(self.queue.context.opengl()?.enter(|gl| objects.iter().map(|shared| shared.object.read(gl)).collect())?)
    }

    /// Submits the transfer of one object, as a command that the program never sees.
    fn submit_part(
        &self,
        command_type: cl_command_type,
        work: Work,
        bytes: OwnBytes,
        memory: &Arc<Memory>,
    ) -> Result<Arc<Event>> {
        let part = Enqueue::new(self.call, self.queue.clone(), self.wait_list.clone(), false)?;
        let action = Action::Staged(work, bytes);
        part.place_command(
            &self.wait_list,
            Order::default(),
            command_type,
            action,
            Holds::of_memories([memory.clone()]),
        )
    }

    /// Submits the command that the program does see, which ends when its parts have.
    fn submit_whole(&self, command_type: cl_command_type, mut parts: Vec<Arc<Event>>) -> Result<()> {
        parts.extend_from_slice(&self.wait_list);
        self.submit_after(&parts, Order::default(), command_type, Action::Nothing, Holds::default())
    }
}
