//! Any bytes as a sequence of API calls, with live, dead, foreign and wrong-type handles and with any sizes.
//!
//! The one promise that it keeps is that a pointer has the bytes that its call describes, unless those lie far
//! beyond all memory. It reaches the driver through its dispatch table, as a loader does.
#![allow(unsafe_code)]

/// Calls an entry point.
macro_rules! cl {
    ($host:expr, $name:ident($($argument:expr),* $(,)?)) => {{
        let function = $host.table.$name.unwrap();
        // SAFETY: the driver takes any bits as a handle, and pointers are NULL, locals, or the start of the arena.
        unsafe { function($($argument),*) }
    }};
}

mod commands;
mod objects;

use arbitrary::{Arbitrary, Unstructured};
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::LazyLock;
use wavegrind_icd as _;

const MAX_CALLS: usize = 200;
/// More than any rectangle of ordinary numbers spans.
const ARENA_BYTES: usize = 8 << 20;
const HUGE: [usize; 6] = [1 << 40, (1 << 48) - 128, 1 << 62, 1 << 63, usize::MAX - 127, usize::MAX];

type Handle = *mut c_void;

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Device,
    Context,
    Queue,
    Memory,
    Image,
    Sampler,
    Program,
    Kernel,
    Event,
}

struct Host<'a> {
    input: Unstructured<'a>,
    table: &'static cl_icd_dispatch,
    /// Every handle so far, dead or alive.
    handles: Vec<(Class, Handle)>,
    unset_events: Vec<Handle>,
    /// Each SVM block's context, start and size.
    blocks: Vec<(Handle, Handle, usize)>,
    mapped: Vec<(Handle, Handle)>,
}

unsafe extern "C" {
    fn clIcdGetPlatformIDsKHR(room: cl_uint, platforms: *mut Handle, count: *mut cl_uint) -> cl_int;
}

pub fn check(input: &[u8]) {
    let mut platform = null_mut();
    // SAFETY: there is room for one platform, and a handle points at the address of a table that is never freed.
    let table = unsafe {
        assert_eq!(clIcdGetPlatformIDsKHR(1, &raw mut platform, null_mut()), CL_SUCCESS);
        *platform.cast::<&cl_icd_dispatch>()
    };
    let (handles, unset_events, blocks, mapped) = Default::default();
    let mut host = Host { input: Unstructured::new(input), table, handles, unset_events, blocks, mapped };
    host.set_up(platform);
    for _ in 0..MAX_CALLS {
        match host.byte() {
            _ if host.input.is_empty() => break,
            call @ ..0x80 => host.object_call(call),
            call => host.enqueue(call - 0x80),
        }
    }
    host.tear_down();
}

fn arena() -> Handle {
    static ARENA: LazyLock<usize> = LazyLock::new(|| vec![0u8; ARENA_BYTES].leak().as_mut_ptr().expose_provenance());
    std::ptr::with_exposed_provenance_mut(*ARENA)
}

fn or_null<T>(list: &[T]) -> *const T {
    if list.is_empty() { std::ptr::null() } else { list.as_ptr() }
}

impl<'a> Host<'a> {
    /// Zero once the input has run out. Each choice below takes zero for its most ordinary value.
    fn any<T: Arbitrary<'a>>(&mut self) -> T {
        self.input.arbitrary().unwrap()
    }

    fn byte(&mut self) -> u8 {
        self.any()
    }

    fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[usize::from(self.byte()) % choices.len()]
    }

    /// A coordinate or an extent, which is mostly `usual` or a little more.
    fn small(&mut self, usual: usize) -> usize {
        match usize::from(self.byte()) {
            ..0xA0 => usual,
            byte @ ..0xF8 => byte % 16,
            byte => HUGE[byte % HUGE.len()],
        }
    }

    /// A size, an offset or a pitch.
    fn size(&mut self, usual: usize) -> usize {
        match usize::from(self.byte()) {
            byte @ 0xD0.. => (byte - 0xD0) * 128,
            0x80.. => self.small(usual),
            _ => usual,
        }
    }

    fn triple(&mut self, usual: usize) -> [usize; 3] {
        [(); 3].map(|()| self.small(usual))
    }

    /// Up to three bits, of the low ones that `cl_*_flags` use.
    fn flags(&mut self) -> u64 {
        (0..self.byte() % 4).fold(0, |flags, _| flags | 1 << (self.byte() % 13))
    }

    fn pointer(&mut self) -> Handle {
        if self.byte() == u8::MAX { null_mut() } else { arena() }
    }

    /// Mostly a recent one of the class.
    fn handle(&mut self, class: Class) -> Handle {
        let choice = usize::from(self.byte());
        let fits = |&&(own, _): &&(Class, Handle)| own == class || choice >= 0xF0;
        match choice {
            0xFE => arena(),
            0xFF => null_mut(),
            _ => self.handles.iter().rev().filter(fits).cycle().nth(choice % 16).map_or(null_mut(), |found| found.1),
        }
    }

    fn list(&mut self, class: Class) -> Vec<Handle> {
        (0..self.one_of(&[0, 0, 0, 1, 1, 3])).map(|_| self.handle(class)).collect()
    }

    fn keep(&mut self, class: Class, handle: Handle) {
        self.handles.extend((!handle.is_null()).then_some((class, handle)));
    }

    fn all(&self, class: Class) -> Vec<Handle> {
        self.handles.iter().filter(|(own, _)| *own == class).map(|(_, handle)| *handle).collect()
    }

    /// Comes before anything that waits, which would otherwise be a true deadlock.
    fn set_user_events(&mut self) {
        for event in std::mem::take(&mut self.unset_events) {
            cl!(self, clSetUserEventStatus(event, self.one_of(&[CL_COMPLETE, CL_COMPLETE, -1])));
        }
    }

    fn finish_all(&mut self) {
        self.set_user_events();
        for queue in self.all(Class::Queue) {
            cl!(self, clFinish(queue));
        }
    }

    fn tear_down(mut self) {
        self.finish_all();
        for (context, start, _) in std::mem::take(&mut self.blocks) {
            cl!(self, clSVMFree(context, start));
        }
        for (class, handle) in std::mem::take(&mut self.handles).into_iter().rev() {
            while class != Class::Device && self.release(class, handle) == CL_SUCCESS {}
        }
    }
}
