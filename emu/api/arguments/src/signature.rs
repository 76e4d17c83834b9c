//! Makes a C function of a Rust function, and has the compiler check one's signature against the other's.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr::NonNull;

/// An argument that C passes as a `C`.
pub trait FromC<C> {
    /// # Safety
    /// A pointer must be valid as OpenCL demands of the argument that it is.
    unsafe fn from_c(value: C) -> Self;
}

/// A value that C takes as a `C`.
pub trait ToC<C> {
    fn to_c(self) -> C;
}

impl<T> FromC<T> for T {
    unsafe fn from_c(value: T) -> Self {
        value
    }
}

impl<T> ToC<T> for T {
    fn to_c(self) -> T {
        self
    }
}

impl ToC<*mut c_void> for *mut u8 {
    fn to_c(self) -> *mut c_void {
        self.cast()
    }
}

/// An argument of any type, which is never looked at.
pub struct Ignored;

impl<C: Copy> FromC<C> for Ignored {
    unsafe fn from_c(_: C) -> Self {
        Self
    }
}

/// A Rust function, of the type `Signature`, that can stand behind a pointer to a C function, of the type `Pointer`.
pub trait EntryPoint<Signature, Pointer> {
    fn pointer(self) -> Pointer;
}

/// What a slot of a dispatch table holds for a function. It does not compile unless each argument and the result convert.
pub fn entry_point<Signature, Pointer>(function: impl EntryPoint<Signature, Pointer>) -> Option<Pointer> {
    Some(function.pointer())
}

/// The address that a program is given for a function, which must fit this type of a C function.
#[macro_export]
macro_rules! address {
    ($function:path as $type:ty) => {{
        let pointer: $type = $crate::entry_point($function);
        pointer.map_or(std::ptr::null_mut(), |pointer| pointer as *mut std::ffi::c_void)
    }};
}

/// A function item has no bytes, so its type is enough to call it. A C function has nowhere to keep anything more.
///
/// # Safety
/// A value of the type must have existed.
unsafe fn function_of_type<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0, "an entry point must be a plain function") };
    // SAFETY: reading no bytes needs only an aligned pointer, and the result is a copy of the value that existed.
    unsafe { NonNull::dangling().read() }
}

/// Each entry names an argument, its Rust type and its C type. Every shorter list is covered too.
macro_rules! entry_points {
    (@one $($argument:ident $Rust:ident $C:ident)*) => {
        impl<F, R, CR, $($Rust, $C),*> EntryPoint<fn($($Rust),*) -> R, unsafe extern "C" fn($($C),*) -> CR> for F
        where
            F: Fn($($Rust),*) -> R + Copy + Send + Sync + 'static,
            R: ToC<CR>,
            $($Rust: FromC<$C>,)*
        {
            fn pointer(self) -> unsafe extern "C" fn($($C),*) -> CR {
                unsafe extern "C" fn call<F, R, CR, $($Rust, $C),*>($($argument: $C),*) -> CR
                where
                    F: Fn($($Rust),*) -> R + Copy,
                    R: ToC<CR>,
                    $($Rust: FromC<$C>,)*
                {
                    // SAFETY: `pointer` was given the function, and the C caller vouches for the arguments.
                    unsafe { function_of_type::<F>()($($Rust::from_c($argument)),*).to_c() }
                }
                call::<F, R, CR, $($Rust, $C),*>
            }
        }
    };
    () => { entry_points!(@one); };
    ($argument:ident $Rust:ident $C:ident, $($rest:ident $RestRust:ident $RestC:ident,)*) => {
        entry_points!(@one $argument $Rust $C $($rest $RestRust $RestC)*);
        entry_points!($($rest $RestRust $RestC,)*);
    };
}

// The rectangular transfers have the most.
entry_points! {
    a1 A1 C1, a2 A2 C2, a3 A3 C3, a4 A4 C4, a5 A5 C5, a6 A6 C6, a7 A7 C7,
    a8 A8 C8, a9 A9 C9, a10 A10 C10, a11 A11 C11, a12 A12 C12, a13 A13 C13, a14 A14 C14,
}
