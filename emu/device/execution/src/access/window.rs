//! Lets generated code load from an allocation by itself, where nobody watches those loads.
#![allow(unsafe_code)]

use super::{Geometry, indirect};
use crate::Group;
use crate::site::Site;
use std::ffi::c_void;
use wavegrind_codegen::abi::{Places, Window};
use wavegrind_passes::pointer;

pub unsafe extern "C" fn open(
    group: *mut c_void,
    site: *const c_void,
    pointer: u64,
    kind: Places,
    window: *mut Window,
) {
    // SAFETY: generated code passes the running group, the binding's site and room for the answer.
    let (group, site, window) = unsafe { (&*group.cast(), &*site.cast::<Site>(), &mut *window) };
    *window = around(group, site, pointer, kind).unwrap_or(Window::REFUSED);
    if kind == Places::Indices {
        // SAFETY: the window has just been opened on this site's indices.
        unsafe { indirect::look_ahead(group, &site.access, window) }
    }
}

fn around(group: &Group, site: &Site, pointer: u64, kind: Places) -> Option<Window> {
    let (number, offset) = pointer::split(pointer);
    let Geometry { scale, bytes, align, skew, .. } = site.access.geometry;
    let own = group.views.get(number).filter(|found| site.access.geometry.roots.intersects(found.root));
    let view = own.filter(|found| (found.watchers.get() & site.watchers).is_empty() && found.shadow.is_null())?;
    let last = view.readable_bytes.checked_sub(bytes.into())? as i64;
    let first_aligned = (u64::from(skew).wrapping_sub(view.address) % u64::from(align)) as i64;
    let (first, count, start) = match kind {
        Places::Pointers => {
            (pointer::join(number, first_aligned), (last - first_aligned).div_euclid(align.into()) + 1, first_aligned)
        }
        Places::Indices if offset < 0 || scale % align != 0 || (offset - first_aligned) % i64::from(align) != 0 => {
            return None;
        }
        Places::Indices => (0, (last - offset).div_euclid(scale.into()).min(i32::MAX.into()) + 1, offset),
    };
    (count > 0).then(|| Window { first, count: count as u64, start: view.start.wrapping_add(start as usize) })
}
