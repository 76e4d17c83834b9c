//! The calling thread's stack frames, by their unwind tables.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};

const CONTINUE: c_int = 0;
const STOP: c_int = 4;

unsafe extern "C" {
    fn _Unwind_Backtrace(visit: extern "C" fn(*mut c_void, &mut Search) -> c_int, search: &mut Search) -> c_int;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
}

#[repr(C)]
struct Search {
    address: usize,
    /// The last border between two frames that was seen.
    border: usize,
}

/// No variable reaches from one frame into the next.
pub fn end_of_frame(address: usize) -> Option<usize> {
    extern "C" fn visit(context: *mut c_void, search: &mut Search) -> c_int {
        // SAFETY: the unwinder has handed us its context.
        search.border = unsafe { _Unwind_GetCFA(context) };
        if search.border > search.address { STOP } else { CONTINUE }
    }
    let mut search = Search { address, border: 0 };
    // SAFETY: `visit` has the callback's signature, and the search outlives the call.
    unsafe { _Unwind_Backtrace(visit, &mut search) };
    (search.border > address).then_some(search.border)
}
