//! Looks up what the program or its libraries export.
#![allow(unsafe_code)]

use std::ffi::CStr;

/// A function that the program or one of its libraries may have.
///
/// # Safety
/// `F` must be the type of the function of this name.
pub unsafe fn program_function<F>(name: &CStr) -> Option<F> {
    // SAFETY: the name is a C string, and the caller vouches for the type.
    unsafe {
        let address = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        // The program must not find an error of ours there.
        libc::dlerror();
        (!address.is_null()).then(|| std::mem::transmute_copy(&address))
    }
}
