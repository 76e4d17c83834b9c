//! What the preloaded library, or AddressSanitizer, knows of the program's memory.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::ops::Range;
use std::sync::LazyLock;

/// Told that a watched block is being freed. It answers whether the block must stay allocated.
pub type FreeHook = extern "C" fn(start: usize, size: usize) -> bool;
/// Told of bytes that the program is about to write to a file.
pub type OutputHook = extern "C" fn(start: usize, size: usize);

struct Queries {
    find: Option<extern "C" fn(usize, &mut [usize; 2]) -> bool>,
    watch: Option<extern "C" fn(usize, FreeHook)>,
    watch_output: Option<extern "C" fn(OutputHook)>,
    first_poisoned: Option<extern "C" fn(usize, usize) -> usize>,
}

// SAFETY: these are the functions' types where they are defined.
static QUERIES: LazyLock<Queries> = LazyLock::new(|| unsafe {
    Queries {
        find: function(c"wavegrind_heap_find"),
        watch: function(c"wavegrind_heap_watch"),
        watch_output: function(c"wavegrind_watch_output"),
        first_poisoned: function(c"__asan_region_is_poisoned"),
    }
});

/// # Safety
/// `F` must be the type of the function of this name.
unsafe fn function<F>(name: &CStr) -> Option<F> {
    // SAFETY: the name is a C string, and the caller vouches for the type.
    unsafe {
        let address: *mut c_void = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        // The program must not find an error of ours there.
        libc::dlerror();
        (!address.is_null()).then(|| std::mem::transmute_copy(&address))
    }
}

pub fn block(address: usize) -> Option<Range<usize>> {
    let mut bounds = [0; 2];
    QUERIES.find?(address, &mut bounds).then_some(bounds[0]..bounds[1])
}

pub fn watch(address: usize, hook: FreeHook) {
    if let Some(watch) = QUERIES.watch {
        watch(address, hook);
    }
}

pub fn watch_output(hook: OutputHook) {
    if let Some(watch) = QUERIES.watch_output {
        watch(hook);
    }
}

pub fn is_sanitized() -> bool {
    QUERIES.first_poisoned.is_some()
}

/// The first byte that AddressSanitizer would not let the program touch.
pub fn first_poisoned(bytes: &Range<usize>) -> Option<usize> {
    Some(QUERIES.first_poisoned?(bytes.start, bytes.len())).filter(|&address| address != 0)
}
