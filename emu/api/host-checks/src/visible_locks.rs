//! Whether an order between two threads that the preloaded library has not seen is likely not to exist.

use crate::debug_info;
use wavegrind_session::{HostStack, Origin};
use wavegrind_threads::sees_order;

/// Libraries that order the threads which they run, in ways that we cannot see.
const THREAD_POOLS: [&str; 6] = ["libgomp", "libomp", "libiomp", "libtbb", "libjvm", "libQt"];

/// Whether the code that has made a call can only order threads through the C library.
pub fn has_only_visible_locks(origin: &Origin) -> bool {
    let is_pool =
        |path: &str| THREAD_POOLS.iter().any(|name| path.rsplit('/').next().is_some_and(|file| file.starts_with(name)));
    if !sees_order() || HostStack::loaded_modules().iter().any(|path| is_pool(path)) {
        return false;
    }
    let units = debug_info::units_of(&origin.frames());
    !units.is_empty() && units.iter().all(|unit| unit.is_c_family && !unit.has_atomics)
}
