//! Buffer objects. Their bytes go through a buffer of ours, as an immutable one may allow no other access.
#![allow(unsafe_code)]

use crate::gl::Binding;
use crate::{Error, Gl, Result};

/// `GL_COPY_READ_BUFFER` holds the program's buffer, and `GL_COPY_WRITE_BUFFER` ours.
const THEIRS: Binding = Binding { target: 0x8F36, query: 0x8F36 };
const OURS: Binding = Binding { target: 0x8F37, query: 0x8F37 };

const GL_BUFFER_SIZE: u32 = 0x8764;
const GL_BUFFER_MAPPED: u32 = 0x88BC;
const GL_BUFFER_ACCESS_FLAGS: u32 = 0x911F;
const GL_MAP_READ_BIT: u32 = 0x1;
const GL_MAP_PERSISTENT_BIT: i64 = 0x40;
const GL_STREAM_READ: u32 = 0x88E1;
const GL_STREAM_DRAW: u32 = 0x88E0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    pub name: u32,
    size: isize,
}

fn parameter(gl: &Gl, name: u32) -> i64 {
    let mut value = 0;
    (gl.GetBufferParameteri64v)(THEIRS.target, name, &mut value);
    value
}

impl Buffer {
    pub fn find(gl: &Gl, name: u32) -> Result<Self> {
        let refuse = |why| Err(Error::Object(format!("OpenGL buffer {name} {why}")));
        if (gl.IsBuffer)(name) == 0 {
            return refuse("does not exist, or has never been bound");
        }
        let _bound = gl.bind(gl.BindBuffer, THEIRS, name);
        let is_persistent = parameter(gl, GL_BUFFER_ACCESS_FLAGS) & GL_MAP_PERSISTENT_BIT != 0;
        if parameter(gl, GL_BUFFER_MAPPED) != 0 && !is_persistent {
            return refuse("is mapped: call glUnmapBuffer first");
        }
        match parameter(gl, GL_BUFFER_SIZE) {
            ..=0 => refuse("has no storage: call glBufferData first"),
            size => Ok(Self { name, size: size as isize }),
        }
    }

    pub(crate) fn size(&self) -> usize {
        self.size as usize
    }

    pub(crate) fn read(&self, gl: &Gl) -> Result<Vec<u8>> {
        self.beside_our_own(gl, || {
            // SAFETY: with NULL it reads nothing.
            unsafe { (gl.BufferData)(OURS.target, self.size, std::ptr::null(), GL_STREAM_READ) };
            (gl.CopyBufferSubData)(THEIRS.target, OURS.target, 0, 0, self.size);
            let mapped = (gl.MapBufferRange)(OURS.target, 0, self.size, GL_MAP_READ_BIT);
            if mapped.is_null() {
                return Err(Error::Object(format!("OpenGL has no memory for a copy of buffer {}", self.name)));
            }
            // SAFETY: this many bytes stay mapped until our buffer is deleted.
            Ok(unsafe { std::slice::from_raw_parts(mapped, self.size()) }.to_vec())
        })
    }

    pub(crate) fn write(&self, gl: &Gl, bytes: &[u8]) -> Result<()> {
        assert_eq!(bytes.len(), self.size());
        self.beside_our_own(gl, || {
            // SAFETY: the slice has this many bytes.
            unsafe { (gl.BufferData)(OURS.target, self.size, bytes.as_ptr(), GL_STREAM_DRAW) };
            (gl.CopyBufferSubData)(OURS.target, THEIRS.target, 0, 0, self.size);
            Ok(())
        })
    }

    /// Does some work with this buffer and a new one bound.
    fn beside_our_own<T>(&self, gl: &Gl, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let now = Self::find(gl, self.name)?;
        if now != *self {
            let Self { name, size } = self;
            let message = format!("OpenGL buffer {name} had {size} bytes when it was shared, and now has {}", now.size);
            return Err(Error::Object(message));
        }
        let own = Gl::temporary(gl.GenBuffers, gl.DeleteBuffers);
        let _ours = gl.bind(gl.BindBuffer, OURS, *own);
        let _theirs = gl.bind(gl.BindBuffer, THEIRS, self.name);
        work()
    }
}
