//! What the preloaded library, or AddressSanitizer, knows of the program's memory.
#![allow(unsafe_code)]

use crate::memory::{self, Area, PAGE};
use std::ops::Range;
use std::sync::LazyLock;
use wavegrind_threads::program_function;

/// Told that a watched block is being freed. It answers whether the block must stay allocated.
pub type FreeHook = extern "C" fn(start: usize, size: usize) -> bool;
/// Told that the program is about to end without running its exit handlers.
pub type EndingHook = extern "C" fn();

/// Told of the calls that may manage memory.
#[repr(C)]
pub struct ManagementHooks {
    /// Takes a system call's number and its first arguments. It answers whether `after` must be called.
    pub before: extern "C" fn(usize, usize, usize, usize, usize) -> bool,
    pub after: extern "C" fn(),
}

struct Queries {
    find: Option<extern "C" fn(usize, &mut [usize; 2]) -> bool>,
    watch: Option<extern "C" fn(usize, FreeHook)>,
    watch_ending: Option<extern "C" fn(EndingHook)>,
    watch_management: Option<extern "C" fn(&'static ManagementHooks)>,
    first_poisoned: Option<extern "C" fn(usize, usize) -> usize>,
    check_leaks: Option<extern "C" fn()>,
}

// SAFETY: these are the functions' types where they are defined.
static QUERIES: LazyLock<Queries> = LazyLock::new(|| unsafe {
    Queries {
        find: program_function(c"wavegrind_heap_find"),
        watch: program_function(c"wavegrind_heap_watch"),
        watch_ending: program_function(c"wavegrind_watch_ending"),
        watch_management: program_function(c"wavegrind_watch_management"),
        first_poisoned: program_function(c"__asan_region_is_poisoned"),
        check_leaks: program_function(c"__lsan_do_leak_check"),
    }
});

pub fn block(address: usize) -> Option<Range<usize>> {
    let mut bounds = [0; 2];
    QUERIES.find?(address, &mut bounds).then_some(bounds[0]..bounds[1])
}

/// Whether glibc's own header agrees with a block's note.
///
/// A note outlives its block if a library frees or resizes that behind our back, as one that is loaded with
/// `RTLD_DEEPBIND` does. Trusting it would then cut a correct transfer short.
pub fn confirm(block: &Range<usize>) -> bool {
    const FLAG_BITS: usize = 7;
    const IS_MAPPED: usize = 2;
    /// The header, rounding, and a remainder that is too small to split off.
    const MAX_OVERHEAD: usize = 80;
    let header = block.start - size_of::<usize>();
    if !memory::areas(&(header..block.start)).is_some_and(|areas| areas.iter().any(Area::is_readable)) {
        return false;
    }
    // SAFETY: the word is readable and aligned.
    let word = unsafe { std::ptr::with_exposed_provenance::<usize>(header).read_volatile() };
    let overhead = (word & !FLAG_BITS).checked_sub(block.len());
    // A block with a mapping of its own also has the rest of that, which its alignment may make large.
    let alignment = 1 << block.start.trailing_zeros();
    let allowed = if word & IS_MAPPED == 0 { MAX_OVERHEAD } else { 2 * *PAGE + alignment };
    overhead.is_some_and(|overhead| overhead <= allowed)
}

pub fn watch(address: usize, hook: FreeHook) {
    if let Some(watch) = QUERIES.watch {
        watch(address, hook);
    }
}

pub fn watch_ending(hook: EndingHook) {
    if let Some(watch) = QUERIES.watch_ending {
        watch(hook);
    }
}

/// False if the library is not loaded.
pub fn watch_management(hooks: &'static ManagementHooks) -> bool {
    QUERIES.watch_management.map(|watch| watch(hooks)).is_some()
}

/// AddressSanitizer includes it.
pub fn has_leak_sanitizer() -> bool {
    QUERIES.check_leaks.is_some()
}

/// The first byte that AddressSanitizer would not let the program touch.
pub fn first_poisoned(bytes: &Range<usize>) -> Option<usize> {
    Some(QUERIES.first_poisoned?(bytes.start, bytes.len())).filter(|&address| address != 0)
}
