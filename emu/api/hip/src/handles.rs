//! The handles of streams and events. They are numbers that are never used twice, so a dead one is always known.

use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use wavegrind_runtime::Result;

/// Handles look like aligned pointers, and no two tables have the same.
const STEP: usize = 16;

pub struct Handles<T> {
    noun: &'static str,
    first: usize,
    next: AtomicUsize,
    live: Mutex<BTreeMap<usize, Arc<T>>>,
}

impl<T> Handles<T> {
    pub const fn new(noun: &'static str, first: usize) -> Self {
        Self { noun, first, next: AtomicUsize::new(first), live: Mutex::new(BTreeMap::new()) }
    }

    pub fn add(&self, object: Arc<T>) -> usize {
        let handle = self.next.fetch_add(STEP, Relaxed);
        self.live.lock().insert(handle, object);
        handle
    }

    pub fn get(&self, handle: usize) -> Result<Arc<T>> {
        let noun = self.noun;
        let has_lived = (self.first..self.next.load(Relaxed)).contains(&handle) && handle.is_multiple_of(STEP);
        self.live.lock().get(&handle).cloned().ok_or_else(|| match has_lived {
            true => error!(hipErrorInvalidHandle, "a {noun} is used after it has been destroyed").after_release(),
            false if handle == 0 => error!(hipErrorInvalidHandle, "the {noun} is NULL"),
            false => error!(hipErrorInvalidHandle, "the value passed as a {noun} has not been created as one"),
        })
    }

    pub fn remove(&self, handle: usize) -> Result<Arc<T>> {
        let object = self.get(handle)?;
        self.live.lock().remove(&handle);
        Ok(object)
    }

    pub fn remove_where(&self, is_gone: impl Fn(&T) -> bool) {
        self.live.lock().retain(|_, object| !is_gone(object));
    }
}
