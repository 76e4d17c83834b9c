//! The OpenGL functions that we call, and changes of state that undo themselves.
#![allow(unsafe_code)]

use crate::library::functions;
use crate::{Error, Result};
use scopeguard::guard;
use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;
use std::ops::Deref;

const GL_VERSION: u32 = 0x1F02;

functions! {
    /// Those that are not `unsafe` touch no memory but one number, and OpenGL validates their arguments.
    pub struct Functions, "gl" {
        Finish: extern "C" fn(),
        GetError: extern "C" fn() -> u32,
        GetString: extern "C" fn(u32) -> *const c_char,
        GetIntegerv: unsafe extern "C" fn(u32, &mut i32),
        PixelStorei: extern "C" fn(u32, i32),
        IsBuffer: extern "C" fn(u32) -> u8,
        GenBuffers: unsafe extern "C" fn(i32, &mut u32),
        DeleteBuffers: unsafe extern "C" fn(i32, &u32),
        BindBuffer: extern "C" fn(u32, u32),
        GetBufferParameteri64v: extern "C" fn(u32, u32, &mut i64),
        BufferData: unsafe extern "C" fn(u32, isize, *const u8, u32),
        CopyBufferSubData: extern "C" fn(u32, u32, isize, isize, isize),
        MapBufferRange: extern "C" fn(u32, isize, isize, u32) -> *const u8,
        IsTexture: extern "C" fn(u32) -> u8,
        GenTextures: unsafe extern "C" fn(i32, &mut u32),
        DeleteTextures: unsafe extern "C" fn(i32, &u32),
        TexParameteri: extern "C" fn(u32, u32, i32),
        TexImage2D: unsafe extern "C" fn(u32, i32, i32, i32, i32, i32, u32, u32, *const u8),
        BindTexture: extern "C" fn(u32, u32),
        GetTexLevelParameteriv: extern "C" fn(u32, i32, u32, &mut i32),
        GetTexImage: unsafe extern "C" fn(u32, i32, u32, u32, *mut u8),
        TexSubImage1D: unsafe extern "C" fn(u32, i32, i32, i32, u32, u32, *const u8),
        TexSubImage2D: unsafe extern "C" fn(u32, i32, i32, i32, i32, i32, u32, u32, *const u8),
        TexSubImage3D: unsafe extern "C" fn(u32, i32, i32, i32, i32, i32, i32, i32, u32, u32, *const u8),
        IsRenderbuffer: extern "C" fn(u32) -> u8,
        BindRenderbuffer: extern "C" fn(u32, u32),
        GetRenderbufferParameteriv: extern "C" fn(u32, u32, &mut i32),
        CopyImageSubData: extern "C" fn(u32, u32, i32, i32, i32, i32, u32, u32, i32, i32, i32, i32, i32, i32, i32),
        GenFramebuffers: unsafe extern "C" fn(i32, &mut u32),
        DeleteFramebuffers: unsafe extern "C" fn(i32, &u32),
        BindFramebuffer: extern "C" fn(u32, u32),
        FramebufferTexture2D: extern "C" fn(u32, u32, u32, u32, i32),
        CheckFramebufferStatus: extern "C" fn(u32) -> u32,
        ReadPixels: unsafe extern "C" fn(i32, i32, i32, i32, u32, u32, *mut u8),
    }
}

/// The OpenGL context that is current on this thread.
pub struct Gl {
    functions: Functions,
    pub(crate) is_es: bool,
    /// From its number on.
    version: String,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl Deref for Gl {
    type Target = Functions;

    fn deref(&self) -> &Functions {
        &self.functions
    }
}

/// A place where an object is bound, and the name of the query for that object.
#[derive(Clone, Copy)]
pub(crate) struct Binding {
    pub target: u32,
    pub query: u32,
}

impl Gl {
    /// # Safety
    /// `find` must be the window system's `GetProcAddress`, and a context must be current while this lives.
    pub(crate) unsafe fn current(find: impl Fn(&CStr) -> *const c_void) -> Result<Self> {
        // SAFETY: the caller vouches for `find`.
        let functions = unsafe { Functions::load(find) }?;
        let version = Some((functions.GetString)(GL_VERSION)).filter(|text| !text.is_null());
        // SAFETY: OpenGL has returned a C string.
        let version = version.map(|text| unsafe { CStr::from_ptr(text) }).unwrap_or_default().to_string_lossy();
        let number = version.strip_prefix("OpenGL ES ");
        let is_es = number.is_some();
        let version = number.unwrap_or(&version).into();
        let gl = Self { functions, is_es, version, stays_on_its_thread: PhantomData };
        gl.require("sharing", "3.2", "3.1").map(|()| gl)
    }

    pub(crate) fn require_4_3(&self, object: &str) -> Result<()> {
        self.require(&format!("sharing {object}"), "4.3", "3.2")
    }

    fn require(&self, what: &str, desktop: &str, es: &str) -> Result<()> {
        let version = self.version.as_str();
        // Both parts of every version have one digit, so they compare as text.
        if version.starts_with(|first: char| first.is_ascii_digit()) && version >= if self.is_es { es } else { desktop }
        {
            return Ok(());
        }
        Err(Error::Unsupported(format!(
            "{what} needs OpenGL {desktop} or OpenGL ES {es}, and the context has `{version}`"
        )))
    }

    /// State that is a single number.
    pub(crate) fn integer(&self, name: u32) -> i32 {
        let mut value = 0;
        // SAFETY: this crate asks only for single numbers.
        unsafe { (self.GetIntegerv)(name, &mut value) };
        value
    }

    /// Binds an object with one of the `Bind` functions, until the result is dropped.
    #[must_use]
    pub(crate) fn bind(&self, bind: extern "C" fn(u32, u32), binding: Binding, name: u32) -> impl Sized + use<> {
        let old = self.integer(binding.query) as u32;
        bind(binding.target, name);
        guard(old, move |old| bind(binding.target, old))
    }

    /// Changes a pixel-store setting, until the result is dropped.
    #[must_use]
    pub(crate) fn pixel_store(&self, name: u32, value: i32) -> impl Sized + use<> {
        let set = self.PixelStorei;
        let old = self.integer(name);
        set(name, value);
        guard(old, move |old| set(name, old))
    }

    /// The name of a new object, which is deleted when the result is dropped.
    pub(crate) fn temporary(
        generate: unsafe extern "C" fn(i32, &mut u32),
        delete: unsafe extern "C" fn(i32, &u32),
    ) -> impl Deref<Target = u32> {
        let mut name = 0;
        // SAFETY: it writes one name.
        unsafe { generate(1, &mut name) };
        // SAFETY: it reads one name.
        guard(name, move |name| unsafe { delete(1, &name) })
    }
}
