//! Reads and writes buffers, textures and renderbuffers through the program's own OpenGL.
//!
//! Nothing here is linked against OpenGL, or loads it: the functions come from the libraries that the program has
//! loaded. All work is done on the calling thread, and nothing of ours outlives a call, since a program may close its
//! display before it releases its OpenCL objects. Bindings and pixel-store settings are put back afterwards, and
//! no call is made that would set OpenGL's error flag.

mod buffer;
mod egl;
mod formats;
mod gl;
mod glx;
mod library;
mod pixel_store;
mod renderbuffer;
mod texture;

pub use buffer::Buffer;
pub use egl::EglContext;
pub use gl::Gl;
pub use glx::GlxContext;
pub use renderbuffer::Renderbuffer;
pub use texture::Texture;

use wavegrind_image::ImageLayout;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The program's OpenGL context cannot be used.
    #[error("{0}")]
    Context(String),
    #[error("{0}")]
    Object(String),
    #[error("{0}")]
    Target(String),
    #[error("{0}")]
    Level(String),
    #[error("{0}")]
    Format(String),
    #[error("{0}")]
    Unsupported(String),
}

pub type Result<T> = std::result::Result<T, Error>;

/// One of the program's OpenGL contexts.
pub enum Context {
    Egl(EglContext),
    Glx(GlxContext),
}

impl Context {
    /// Does some work on the context's objects.
    ///
    /// If the context is not current on this thread, one that shares its objects is current meanwhile.
    pub fn enter<T>(&self, work: impl FnOnce(&Gl) -> Result<T>) -> Result<T> {
        let finishing = |gl: Gl| {
            let result = work(&gl);
            // Only then do other contexts see the changes.
            (gl.Finish)();
            result
        };
        match self {
            Self::Egl(context) => context.enter(finishing),
            Self::Glx(context) => context.enter(finishing),
        }
    }
}

/// An OpenGL object, as it was when the program shared it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Object {
    Buffer(Buffer),
    Texture(Texture),
    Renderbuffer(Renderbuffer),
}

impl Object {
    pub fn name(&self) -> u32 {
        match self {
            Self::Buffer(buffer) => buffer.name,
            Self::Texture(texture) => texture.name,
            Self::Renderbuffer(renderbuffer) => renderbuffer.name,
        }
    }

    /// Of its contents, with a texture's rows packed.
    pub fn size(&self) -> usize {
        match self {
            Self::Buffer(buffer) => buffer.size(),
            Self::Texture(texture) => texture.layout().bytes(),
            Self::Renderbuffer(renderbuffer) => renderbuffer.layout().bytes(),
        }
    }

    /// `None` for a buffer.
    pub fn layout(&self) -> Option<ImageLayout> {
        match self {
            Self::Buffer(_) => None,
            Self::Texture(texture) => Some(texture.layout()),
            Self::Renderbuffer(renderbuffer) => Some(renderbuffer.layout()),
        }
    }

    pub fn read(&self, gl: &Gl) -> Result<Vec<u8>> {
        match self {
            Self::Buffer(buffer) => buffer.read(gl),
            Self::Texture(texture) => texture.read(gl),
            Self::Renderbuffer(renderbuffer) => renderbuffer.read(gl),
        }
    }

    pub fn write(&self, gl: &Gl, bytes: &[u8]) -> Result<()> {
        match self {
            Self::Buffer(buffer) => buffer.write(gl, bytes),
            Self::Texture(texture) => texture.write(gl, bytes),
            Self::Renderbuffer(renderbuffer) => renderbuffer.write(gl, bytes),
        }
    }
}

impl std::fmt::Display for Object {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let kind = match self {
            Self::Buffer(_) => "buffer",
            Self::Texture(_) => "texture",
            Self::Renderbuffer(_) => "renderbuffer",
        };
        write!(f, "OpenGL {kind} {}", self.name())
    }
}
