//! Contexts that were made with EGL.
#![allow(unsafe_code)]

use crate::library::{self, functions};
use crate::{Error, Gl, Result};
use scopeguard::{defer, guard};
use std::ffi::{c_char, c_void};

const EGL_NONE: i32 = 0x3038;
const EGL_DRAW: i32 = 0x3059;
const EGL_READ: i32 = 0x305A;
const EGL_CONFIG_ID: i32 = 0x3028;
const EGL_CONTEXT_CLIENT_TYPE: i32 = 0x3097;
const EGL_CONTEXT_CLIENT_VERSION: i32 = 0x3098;
const EGL_OPENGL_ES_API: i32 = 0x30A0;

/// A display, context, surface or configuration. EGL validates each one that it is given.
type Handle = usize;
const NONE: Handle = 0;

functions! {
    struct Functions, "egl" {
        GetProcAddress: unsafe extern "C" fn(*const c_char) -> *const c_void,
        GetCurrentContext: extern "C" fn() -> Handle,
        GetCurrentDisplay: extern "C" fn() -> Handle,
        GetCurrentSurface: extern "C" fn(i32) -> Handle,
        QueryAPI: extern "C" fn() -> i32,
        BindAPI: extern "C" fn(i32) -> u32,
        QueryContext: extern "C" fn(Handle, Handle, i32, &mut i32) -> u32,
        ChooseConfig: unsafe extern "C" fn(Handle, *const i32, &mut Handle, i32, &mut i32) -> u32,
        CreateContext: unsafe extern "C" fn(Handle, Handle, Handle, *const i32) -> Handle,
        DestroyContext: extern "C" fn(Handle, Handle) -> u32,
        MakeCurrent: extern "C" fn(Handle, Handle, Handle, Handle) -> u32,
    }
}

pub struct EglContext {
    egl: Functions,
    display: Handle,
    context: Handle,
}

impl EglContext {
    pub fn new(display: Handle, context: Handle) -> Result<Self> {
        // SAFETY: these are the library's own functions.
        let egl = unsafe { Functions::load(library::loaded(&["libEGL.so.1"])?) }?;
        let found = Self { egl, display, context };
        found.query(EGL_CONTEXT_CLIENT_TYPE).map(|_| found)
    }

    pub(crate) fn enter<T>(&self, work: impl FnOnce(Gl) -> Result<T>) -> Result<T> {
        // SAFETY: both callers have made a context current.
        let run = || work(unsafe { Gl::current(|name| (self.egl.GetProcAddress)(name.as_ptr())) }?);
        if (self.egl.GetCurrentContext)() == self.context { run() } else { self.in_sharing_context(run) }
    }

    fn query(&self, name: i32) -> Result<i32> {
        let mut value = 0;
        match (self.egl.QueryContext)(self.display, self.context, name, &mut value) {
            0 => Err(Error::Context(format!("the EGL display has no context {:#x}", self.context))),
            _ => Ok(value),
        }
    }

    fn configuration(&self) -> Result<Handle> {
        let id = self.query(EGL_CONFIG_ID)?;
        let mut configuration = NONE;
        if id != 0 {
            let wanted = [EGL_CONFIG_ID, id, EGL_NONE];
            // SAFETY: the list is ended, and there is room for one configuration.
            unsafe { (self.egl.ChooseConfig)(self.display, wanted.as_ptr(), &mut configuration, 1, &mut 0) };
        }
        Ok(configuration)
    }

    fn in_sharing_context<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let Self { ref egl, display, context } = *self;
        let api = self.query(EGL_CONTEXT_CLIENT_TYPE)?;
        let old_api = (egl.QueryAPI)();
        (egl.BindAPI)(api);
        defer! { (egl.BindAPI)(old_api); }

        let version = if api == EGL_OPENGL_ES_API { 3 } else { 1 };
        let attributes = [EGL_CONTEXT_CLIENT_VERSION, version, EGL_NONE];
        // SAFETY: the list is ended.
        let own = unsafe { (egl.CreateContext)(display, self.configuration()?, context, attributes.as_ptr()) };
        let refusal =
            || Error::Context("the OpenGL context is not current, and EGL gives none that shares with it".into());
        let own = guard(Some(own).filter(|&own| own != NONE).ok_or_else(refusal)?, |own| {
            (egl.DestroyContext)(display, own);
        });

        let old = (egl.GetCurrentContext)();
        let old_display = if old == NONE { display } else { (egl.GetCurrentDisplay)() };
        let [draw, read] = [EGL_DRAW, EGL_READ].map(|which| (egl.GetCurrentSurface)(which));
        if (egl.MakeCurrent)(display, NONE, NONE, *own) == 0 {
            return Err(refusal());
        }
        defer! { (egl.MakeCurrent)(old_display, draw, read, old); }
        work()
    }
}
