//! The state of a thread that our code depends on, or would disturb.
#![allow(unsafe_code)]

use crate::float_mode::FloatMode;
use crate::sanitizer;
use std::cell::Cell;
use std::ffi::c_int;

const PTHREAD_CANCEL_DISABLE: c_int = 1;

unsafe extern "C" {
    safe fn pthread_setcancelstate(state: c_int, earlier: &mut c_int) -> c_int;
}

thread_local! {
    static IS_IN_DRIVER: Cell<bool> = const { Cell::new(false) };
}

#[derive(Clone, Copy)]
pub(crate) struct ThreadState {
    float_mode: FloatMode,
    errno: c_int,
    cancel_state: c_int,
    is_in_driver: bool,
}

impl ThreadState {
    /// A `pthread_cancel` must wait until the thread is back in the program: our frames cannot be unwound by force.
    pub const DRIVER: Self =
        Self { float_mode: FloatMode::DEFAULT, errno: 0, cancel_state: PTHREAD_CANCEL_DISABLE, is_in_driver: true };
    /// For the program's code on one of our threads.
    pub const GUEST: Self = Self { is_in_driver: false, ..Self::DRIVER };

    /// Returns the earlier one.
    pub fn install(self) -> Self {
        // SAFETY: the pointer is to this thread's own `errno`.
        let errno = unsafe { libc::__errno_location().read() };
        let mut cancel_state = 0;
        pthread_setcancelstate(self.cancel_state, &mut cancel_state);
        let is_in_driver = IS_IN_DRIVER.replace(self.is_in_driver);
        match (is_in_driver, self.is_in_driver) {
            (false, true) => sanitizer::enter_driver(),
            (true, false) => sanitizer::leave_driver(),
            _ => {}
        }
        // SAFETY: as above.
        unsafe { libc::__errno_location().write(self.errno) };
        Self { float_mode: self.float_mode.install(), errno, cancel_state, is_in_driver }
    }
}
