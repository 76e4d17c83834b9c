//! Contexts that were made with GLX.
#![allow(unsafe_code)]

use crate::library::{self, functions};
use crate::{Error, Gl, Result};
use scopeguard::defer;
use std::ffi::{c_char, c_void};

const GLX_SCREEN: i32 = 0x800C;
const GLX_DRAWABLE_TYPE: i32 = 0x8010;
const GLX_PBUFFER_BIT: i32 = 0x4;
const GLX_RGBA_TYPE: i32 = 0x8014;
const GLX_PBUFFER_HEIGHT: i32 = 0x8040;
const GLX_PBUFFER_WIDTH: i32 = 0x8041;

/// The address of a display, a context or a configuration, or the id of a drawable.
type Handle = usize;
const NONE: Handle = 0;

type ErrorHandler = Option<unsafe extern "C" fn(Handle, *const c_void) -> i32>;

functions! {
    struct Glx, "glX" {
        GetProcAddressARB: unsafe extern "C" fn(*const c_char) -> *const c_void,
        GetCurrentContext: extern "C" fn() -> Handle,
        GetCurrentDisplay: extern "C" fn() -> Handle,
        GetCurrentDrawable: extern "C" fn() -> Handle,
        GetCurrentReadDrawable: extern "C" fn() -> Handle,
        QueryContext: unsafe extern "C" fn(Handle, Handle, i32, &mut i32) -> i32,
        ChooseFBConfig: unsafe extern "C" fn(Handle, i32, *const i32, &mut i32) -> *mut Handle,
        CreateNewContext: unsafe extern "C" fn(Handle, Handle, i32, Handle, i32) -> Handle,
        DestroyContext: unsafe extern "C" fn(Handle, Handle),
        CreatePbuffer: unsafe extern "C" fn(Handle, Handle, *const i32) -> Handle,
        DestroyPbuffer: unsafe extern "C" fn(Handle, Handle),
        MakeContextCurrent: unsafe extern "C" fn(Handle, Handle, Handle, Handle) -> i32,
    }
}

functions! {
    struct Xlib, "X" {
        Free: unsafe extern "C" fn(*mut Handle) -> i32,
        Sync: unsafe extern "C" fn(Handle, i32) -> i32,
        SetErrorHandler: extern "C" fn(ErrorHandler) -> ErrorHandler,
    }
}

/// The program vouches for its display, while it uses OpenGL's objects.
pub struct GlxContext {
    glx: Glx,
    xlib: Xlib,
    display: Handle,
    context: Handle,
}

impl GlxContext {
    /// `display` must be the one that the program has passed for its context.
    pub fn new(display: Handle, context: Handle) -> Result<Self> {
        let find = library::loaded(&["libGLX.so.0", "libGL.so.1"])?;
        // SAFETY: these are the library's own functions.
        let glx = unsafe { Glx::load(&find) }?;
        // SAFETY: these are those of Xlib, which it depends on.
        let xlib = unsafe { Xlib::load(&find) }?;
        let found = Self { glx, xlib, display, context };
        if !found.is_current() {
            found.ignoring_x_errors(|| found.screen())?;
        }
        Ok(found)
    }

    pub(crate) fn enter<T>(&self, work: impl FnOnce(Gl) -> Result<T>) -> Result<T> {
        // SAFETY: both callers have made a context current.
        let run = || work(unsafe { Gl::current(|name| (self.glx.GetProcAddressARB)(name.as_ptr())) }?);
        if self.is_current() { run() } else { self.ignoring_x_errors(|| self.in_sharing_context(run)) }
    }

    fn is_current(&self) -> bool {
        (self.glx.GetCurrentContext)() == self.context
    }

    /// By default, Xlib ends the process when a request fails.
    fn ignoring_x_errors<T>(&self, work: impl FnOnce() -> T) -> T {
        extern "C" fn ignore(_: Handle, _: *const c_void) -> i32 {
            0
        }
        // SAFETY: the program vouches for the display.
        let await_replies = || unsafe { (self.xlib.Sync)(self.display, 0) };
        await_replies();
        let handler = (self.xlib.SetErrorHandler)(Some(ignore));
        defer! {
            await_replies();
            (self.xlib.SetErrorHandler)(handler);
        }
        work()
    }

    fn screen(&self) -> Result<i32> {
        let mut screen = 0;
        // SAFETY: the program vouches for the display and the context.
        match unsafe { (self.glx.QueryContext)(self.display, self.context, GLX_SCREEN, &mut screen) } {
            0 => Ok(screen),
            _ => Err(Error::Context(format!("the X display has no GLX context {:#x}", self.context))),
        }
    }

    /// Any of the screen's configurations can share with the context.
    fn configuration(&self, screen: i32) -> Option<Handle> {
        let wanted = [GLX_DRAWABLE_TYPE, GLX_PBUFFER_BIT, 0];
        let mut count = 0;
        // SAFETY: the list of attributes is ended. The result is NULL, or `count` configurations for us to free.
        unsafe {
            let found = (self.glx.ChooseFBConfig)(self.display, screen, wanted.as_ptr(), &mut count).as_mut()?;
            let first = (count > 0).then_some(*found);
            (self.xlib.Free)(found);
            first
        }
    }

    fn in_sharing_context<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let Self { ref glx, display, context, .. } = *self;
        let refusal =
            || Error::Context("the OpenGL context is not current, and GLX gives none that shares with it".into());
        let made = |handle| Some(handle).filter(|&handle| handle != NONE).ok_or_else(refusal);
        let configuration = self.configuration(self.screen()?).ok_or_else(refusal)?;
        let size = [GLX_PBUFFER_WIDTH, 1, GLX_PBUFFER_HEIGHT, 1, 0];

        let old = (glx.GetCurrentContext)();
        let old_display = if old == NONE { display } else { (glx.GetCurrentDisplay)() };
        let draw = (glx.GetCurrentDrawable)();
        let read = (glx.GetCurrentReadDrawable)();
        // SAFETY: each handle is the program's or has just been made, and the list of attributes is ended.
        unsafe {
            let own = made((glx.CreateNewContext)(display, configuration, GLX_RGBA_TYPE, context, 1))?;
            defer! { (glx.DestroyContext)(display, own); }
            let surface = made((glx.CreatePbuffer)(display, configuration, size.as_ptr()))?;
            defer! { (glx.DestroyPbuffer)(display, surface); }
            defer! { (glx.MakeContextCurrent)(old_display, draw, read, old); }
            if (glx.MakeContextCurrent)(display, surface, surface, own) == 0 { Err(refusal()) } else { work() }
        }
    }
}
