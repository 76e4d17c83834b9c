//! Preloaded into every process of a run, it notes the size of each heap block and forwards to the next allocator.
//! It also tells the driver when the program is about to abort, or to manage its memory, and follows the order
//! between its threads.
//!
//! It takes notes only in front of glibc's allocator. Others, sanitizers among them, free blocks through entry points
//! of their own, which would leave stale notes. For those each function is a bare jump, and adds no stack frame.
#![no_std]

mod handover;
// It knows these processors' system calls. Elsewhere the driver does without decoys.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod management;
mod order;
mod table;

use core::ffi::{CStr, c_char, c_int, c_void};
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicU8};
use table::{Block, Table};

type Pointer = *mut c_void;
/// Told that a watched block is being freed. It answers whether the block must stay allocated.
type FreeHook = extern "C" fn(start: usize, size: usize) -> bool;

/// Told that the program is about to end without running its exit handlers.
type EndingHook = extern "C" fn();

const RTLD_NEXT: Pointer = usize::MAX as Pointer;
const ENOMEM: c_int = 12;

unsafe extern "C" {
    fn dlsym(handle: Pointer, name: *const c_char) -> Pointer;
    fn dladdr(address: Pointer, info: *mut [*const c_char; 4]) -> c_int;
}

const UNRESOLVED: u8 = 0;
const RESOLVING: u8 = 1;
const FORWARDING: u8 = 2;
const NOTING: u8 = 3;

static MODE: AtomicU8 = AtomicU8::new(UNRESOLVED);
static BLOCKS: Table = Table::new();
static FREE_HOOK: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
static ENDING_HOOK: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

/// Defines each function of the allocator: how it behaves in front of glibc's, and its result if `dlsym` calls it while
/// we resolve. The functions that end the program call their hook in front of any allocator.
macro_rules! interpose {
    (
        allocator { $(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty, else $early:expr, $noting:block)* }
        endings { $(fn $ending:ident($($detail:ident: $detail_type:ty),*);)* }
    ) => {
        next_functions! {
            $(fn $name($($argument: $type),*) -> $result;)*
            $(fn $ending($($detail: $detail_type),*) -> !;)*
        }

        $(
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name($($argument: $type),*) -> $result {
                // SAFETY: the caller keeps the contract of the function that this stands in for.
                unsafe {
                    match mode() {
                        NOTING => $noting,
                        FORWARDING => next::$name($($argument),*),
                        _ => $early,
                    }
                }
            }
        )*

        $(
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $ending($($detail: $detail_type),*) -> ! {
                mode();
                announce_ending();
                // SAFETY: as above.
                unsafe { next::$ending($($detail),*) }
            }
        )*
    };
}

/// Defines the module `next`, with the functions that ours stand in front of.
macro_rules! next_functions {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        mod next {
            use super::*;
            $(
                pub mod $name {
                    pub static ADDRESS: super::AtomicPtr<super::c_void> = super::AtomicPtr::new(super::null_mut());
                }

                #[inline(always)]
                pub unsafe fn $name($($argument: $type),*) -> $result {
                    // SAFETY: `resolve` has stored the function of this name, and the caller keeps its contract.
                    unsafe {
                        let next: unsafe extern "C" fn($($type),*) -> $result =
                            core::mem::transmute($name::ADDRESS.load(Relaxed));
                        next($($argument),*)
                    }
                }
            )*

            pub fn resolve() {
                // SAFETY: each name ends in a zero.
                $($name::ADDRESS.store(unsafe { dlsym(RTLD_NEXT, concat!(stringify!($name), "\0").as_ptr().cast()) }, Relaxed);)*
            }
        }
    };
}

interpose! {
    allocator {
        fn malloc(size: usize) -> Pointer, else null_mut(), { note(next::malloc(size), size) }

        fn calloc(count: usize, size: usize) -> Pointer, else null_mut(), {
            note(next::calloc(count, size), count.wrapping_mul(size))
        }

        fn memalign(align: usize, size: usize) -> Pointer, else null_mut(), { note(next::memalign(align, size), size) }

        fn aligned_alloc(align: usize, size: usize) -> Pointer, else null_mut(), {
            note(next::aligned_alloc(align, size), size)
        }

        fn posix_memalign(block: *mut Pointer, align: usize, size: usize) -> c_int, else ENOMEM, {
            let status = next::posix_memalign(block, align, size);
            if status == 0 {
                note(*block, size);
            }
            status
        }

        fn realloc(old: Pointer, size: usize) -> Pointer, else null_mut(), {
            match forget(old) {
                None => note(next::realloc(old, size), size),
                Some(kept) => {
                    let new = note(next::malloc(size), size);
                    if !new.is_null() {
                        new.copy_from_nonoverlapping(old, size.min(kept.size));
                    }
                    new
                }
            }
        }

        fn free(block: Pointer) -> (), else (), {
            if forget(block).is_none() {
                next::free(block);
            }
        }

        // A program that asks may use all that it is told of.
        fn malloc_usable_size(block: Pointer) -> usize, else 0, {
            let size = next::malloc_usable_size(block);
            if let Some(block) = BLOCKS.remove(block.addr()) {
                BLOCKS.insert(Block { size, ..block });
            }
            size
        }
    }

    endings {
        fn abort();
        fn __assert_fail(assertion: *const c_char, file: *const c_char, line: u32, function: *const c_char);
        fn _exit(status: c_int);
        fn _Exit(status: c_int);
    }
}

#[inline(always)]
fn mode() -> u8 {
    match MODE.load(Acquire) {
        UNRESOLVED => start(),
        mode => mode,
    }
}

/// Only one thread can get here, since starting a second one allocates.
#[cold]
fn start() -> u8 {
    MODE.store(RESOLVING, Relaxed);
    next::resolve();
    let is_glibc = [&next::malloc::ADDRESS, &next::free::ADDRESS].into_iter().all(|function| {
        let mut info = [core::ptr::null(); 4];
        // SAFETY: `Dl_info` is four pointers, and on success the first is the name of the library's file.
        unsafe {
            dladdr(function.load(Relaxed), &mut info) != 0
                && CStr::from_ptr(info[0]).to_bytes().ends_with(b"/libc.so.6")
        }
    });
    let mode = if is_glibc { NOTING } else { FORWARDING };
    MODE.store(mode, Release);
    mode
}

fn note(block: Pointer, size: usize) -> Pointer {
    BLOCKS.insert(Block { start: block.addr(), size, is_watched: false });
    block
}

/// Returns the block if a command still needs it.
fn forget(block: Pointer) -> Option<Block> {
    if block.is_null() {
        return None;
    }
    let block = BLOCKS.remove(block.addr()).filter(|block| block.is_watched)?;
    // SAFETY: only `wavegrind_heap_watch` stores to it, and what it stores is a hook.
    let hook: Option<FreeHook> = unsafe { core::mem::transmute(FREE_HOOK.load(Acquire)) };
    hook?(block.start, block.size).then_some(block)
}

fn announce_ending() {
    // SAFETY: only `wavegrind_watch_ending` stores to it, and what it stores is a hook.
    if let Some(hook) = unsafe { core::mem::transmute::<Pointer, Option<EndingHook>>(ENDING_HOOK.load(Acquire)) } {
        hook();
    }
}

#[unsafe(no_mangle)]
extern "C" fn wavegrind_watch_ending(hook: EndingHook) {
    ENDING_HOOK.store(hook as Pointer, Release);
}

/// Gives the start and the end of the block that holds an address, if that is known.
#[unsafe(no_mangle)]
extern "C" fn wavegrind_heap_find(address: usize, bounds: &mut [usize; 2]) -> bool {
    BLOCKS.find(address).map(|block| *bounds = [block.start, block.start + block.size]).is_some()
}

/// Has the hook called when the block that holds an address is freed.
#[unsafe(no_mangle)]
extern "C" fn wavegrind_heap_watch(address: usize, hook: FreeHook) {
    FREE_HOOK.store(hook as Pointer, Release);
    if let Some(block) = BLOCKS.find(address) {
        BLOCKS.insert(Block { is_watched: true, ..block });
    }
}

/// AddressSanitizer insists on coming first, so as to see every allocation. Behind this library it still does.
#[unsafe(no_mangle)]
extern "C" fn __asan_default_options() -> *const c_char {
    c"verify_asan_link_order=0".as_ptr()
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: it has no preconditions.
    unsafe { abort() }
}
