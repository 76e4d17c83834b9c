//! Where this thread's stack lies.
#![allow(unsafe_code)]

use std::cell::OnceCell;
use std::mem::MaybeUninit;
use std::ops::Range;

/// Empty if the system does not tell. A coroutine runs outside it.
pub fn this_stack() -> Range<usize> {
    thread_local! {
        static STACK: OnceCell<Range<usize>> = const { OnceCell::new() };
    }
    STACK.with(|cell| cell.get_or_init(|| ask().unwrap_or(0..0)).clone())
}

fn ask() -> Option<Range<usize>> {
    let mut attributes = MaybeUninit::uninit();
    let mut start = std::ptr::null_mut();
    let mut size = 0;
    // SAFETY: the attributes are used only between their making and their destruction.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return None;
        }
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    Some(start.addr()..start.addr() + size)
}
