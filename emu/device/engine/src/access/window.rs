//! Lets generated code load from an allocation by itself, where no check needs to see those loads.
#![allow(unsafe_code)]

use super::{AccessSite, Geometry, indirect};
use crate::group::Group;
use crate::site::Site;
use std::ffi::c_void;
use wavegrind_codegen::abi::{self, Places, Window};

pub unsafe extern "C" fn open(
    group: *mut c_void,
    site: *const c_void,
    pointer: u64,
    kind: Places,
    window: *mut Window,
) {
    // SAFETY: generated code passes the running group, the binding's site and room for the answer.
    let (group, site, window) = unsafe { (&*group.cast(), &(*site.cast::<Site>()).access, &mut *window) };
    *window = around(group, site, pointer, kind).unwrap_or(Window::REFUSED);
    if kind == Places::Indices {
        indirect::look_ahead(group, site, window);
    }
}

fn around(group: &Group, site: &AccessSite, pointer: u64, kind: Places) -> Option<Window> {
    let ((number, offset), Geometry { scale, bytes, align, skew, .. }) = (abi::split_pointer(pointer), site.geometry);
    let own = group.allocations.get(number).filter(|found| site.geometry.reach.meets(found.root));
    let allocation = own.filter(|found| found.watch & site.watch == 0 && found.shadow.is_null())?;
    let last = allocation.readable.checked_sub(bytes.into())? as i64;
    let first_aligned = (u64::from(skew).wrapping_sub(allocation.address) % u64::from(align)) as i64;
    let (first, count, start) = match kind {
        Places::Pointers => {
            (abi::pointer(number, first_aligned), (last - first_aligned).div_euclid(align.into()) + 1, first_aligned)
        }
        Places::Indices if offset < 0 || scale % align != 0 || (offset - first_aligned) % i64::from(align) != 0 => {
            return None;
        }
        Places::Indices => (0, (last - offset).div_euclid(scale.into()).min(i32::MAX.into()) + 1, offset),
    };
    (count > 0).then(|| Window { first, count: count as u64, start: allocation.start.wrapping_add(start as usize) })
}
