//! Lets generated code load from an allocation by itself, where no check needs to see those loads.
#![allow(unsafe_code)]

use super::AccessSite;
use crate::group::Group;
use crate::site::Site;
use std::ffi::c_void;
use wavegrind_codegen::abi::{self, Window};

pub unsafe extern "C" fn open(group: *mut c_void, site: *const c_void, pointer: u64, window: *mut Window) {
    // SAFETY: generated code passes the running group, the binding's site and room for the answer.
    unsafe { *window = around(&*group.cast(), &(*site.cast::<Site>()).access, pointer).unwrap_or(Window::REFUSED) }
}

fn around(group: &Group, site: &AccessSite, pointer: u64) -> Option<Window> {
    let (number, geometry) = (abi::split_pointer(pointer).0, site.geometry);
    let allocation = group.allocations.get(number)?;
    let first = u64::from(geometry.skew).wrapping_sub(allocation.address) & u64::from(geometry.align - 1);
    let last = allocation.readable.checked_sub(first + u64::from(geometry.bytes))?;
    (allocation.watch & site.watch == 0 && allocation.shadow.is_null()).then(|| Window {
        first: abi::pointer(number, first as i64),
        count: (last >> geometry.align.trailing_zeros()) + 1,
        start: allocation.start.wrapping_add(first as usize),
    })
}
