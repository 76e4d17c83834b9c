//! The state of a thread that our code depends on, or would disturb.
#![allow(unsafe_code)]

use crate::float_mode::FloatMode;
use std::ffi::c_int;

const PTHREAD_CANCEL_DISABLE: c_int = 1;

unsafe extern "C" {
    safe fn pthread_setcancelstate(state: c_int, earlier: &mut c_int) -> c_int;
}

#[derive(Clone, Copy)]
pub(crate) struct ThreadState {
    float_mode: FloatMode,
    errno: c_int,
    cancel_state: c_int,
}

impl ThreadState {
    /// A `pthread_cancel` must wait until the thread is back in the program: our frames cannot be unwound by force.
    pub const DRIVER: Self = Self { float_mode: FloatMode::DEFAULT, errno: 0, cancel_state: PTHREAD_CANCEL_DISABLE };

    /// Returns the earlier one.
    pub fn install(self) -> Self {
        let mut cancel_state = 0;
        pthread_setcancelstate(self.cancel_state, &mut cancel_state);
        // SAFETY: the pointer is to this thread's own `errno`.
        let errno = unsafe { libc::__errno_location().replace(self.errno) };
        Self { float_mode: self.float_mode.install(), errno, cancel_state }
    }
}
