//! Finding functions in the libraries that the program has loaded.
#![allow(unsafe_code)]

use crate::{Error, Result};
use libloading::os::unix::Library;
use std::ffi::{CStr, c_void};

/// The first of these libraries that is loaded already. It then stays loaded.
pub fn loaded(names: &[&str]) -> Result<impl Fn(&CStr) -> *const c_void> {
    // SAFETY: a library that is loaded already runs no code when it is opened again.
    let open = |name: &&str| unsafe { Library::open(Some(*name), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }.ok();
    let missing = || Error::Context(format!("the program has not loaded {}", names.join(" or ")));
    let library = names.iter().find_map(open).ok_or_else(missing)?.into_raw();
    // SAFETY: the handle is never closed.
    Ok(move |name: &CStr| unsafe { libc::dlsym(library, name.as_ptr()) }.cast_const())
}

/// Declares a table of C functions. Their names are those of its fields, after a prefix.
macro_rules! functions {
    ($(#[$meta:meta])* $visibility:vis struct $Table:ident, $prefix:literal { $($name:ident: $type:ty,)* }) => {
        $(#[$meta])*
        #[allow(non_snake_case)]
        $visibility struct $Table {
            $(pub(crate) $name: $type,)*
        }

        impl $Table {
            /// # Safety
            /// `find` must give NULL, or the function of that name.
            pub(crate) unsafe fn load(find: impl Fn(&std::ffi::CStr) -> *const std::ffi::c_void) -> $crate::Result<Self> {
                Ok(Self {$(
                    $name: {
                        let address = $crate::library::required(&find, concat!($prefix, stringify!($name), "\0"))?;
                        // SAFETY: the table gives each function the type that its specification does.
                        unsafe { std::mem::transmute::<*const std::ffi::c_void, $type>(address) }
                    },
                )*})
            }
        }
    };
}
pub(crate) use functions;

/// `name` ends in a zero byte.
pub fn required(find: impl Fn(&CStr) -> *const c_void, name: &str) -> Result<*const c_void> {
    let name = CStr::from_bytes_until_nul(name.as_bytes()).unwrap_or_default();
    let address = Some(find(name)).filter(|address| !address.is_null());
    address.ok_or_else(|| Error::Context(format!("the program's OpenGL has no {}", name.to_string_lossy())))
}
