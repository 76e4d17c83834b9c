//! A `libOpenCL.so.1` with one platform. Each function is a jump to the driver's function of that name.
//!
//! It is linked to no version of glibc, so it loads wherever the driver does.
#![no_std]
#![no_main]

use core::ffi::{CStr, c_char, c_int, c_void};
use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};

/// A link to the driver's file, which lies beside this library.
const DRIVER: &CStr = c"libwavegrind.so";
const RTLD_NOW: c_int = 2;

type Lookup = unsafe extern "C" fn(name: *const c_char) -> *mut c_void;

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> Option<Lookup>;
}

/// What every function does if the driver cannot be loaded.
extern "C" fn no_platform() -> c_int {
    const CL_PLATFORM_NOT_FOUND_KHR: c_int = -1001;
    CL_PLATFORM_NOT_FOUND_KHR
}

#[cfg(target_arch = "x86_64")]
macro_rules! jump {
    () => {
        "jmp qword ptr [rip + {target}]"
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! jump {
    () => {
        "adrp x16, {target}\nldr x16, [x16, :lo12:{target}]\nbr x16"
    };
}

macro_rules! functions {
    ($($name:ident)*) => {
        $(
            #[allow(non_snake_case)]
            mod $name {
                pub static TARGET: super::AtomicPtr<super::c_void> = super::AtomicPtr::new(super::no_platform as _);

                core::arch::global_asm!(
                    ".text",
                    concat!(".globl ", stringify!($name)),
                    concat!(".type ", stringify!($name), ", %function"),
                    concat!(stringify!($name), ":"),
                    jump!(),
                    target = sym TARGET,
                );
            }
        )*

        static TARGETS: &[(&str, &AtomicPtr<c_void>)] = &[$((concat!(stringify!($name), "\0"), &$name::TARGET)),*];
    };
}

// The build script lists the names of `exports.map` there.
include!(env!("FUNCTIONS"));

#[used]
#[unsafe(link_section = ".init_array")]
static START: unsafe extern "C" fn() = start;

unsafe extern "C" fn start() {
    // SAFETY: each name ends in a zero, and both of the driver's functions have the type `Lookup`.
    unsafe {
        let driver = dlopen(DRIVER.as_ptr(), RTLD_NOW);
        if driver.is_null() {
            return;
        }
        let Some(extension) = dlsym(driver, c"clGetExtensionFunctionAddress".as_ptr()) else { return };
        let function = core::mem::transmute::<*mut c_void, Option<Lookup>>(extension(c"wavegrindFunction".as_ptr()));
        let Some(function) = function else { return };
        for (name, target) in TARGETS {
            let address = function(name.as_ptr().cast());
            if !address.is_null() {
                target.store(address, Relaxed);
            }
        }
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
