//! Handles, and OpenCL's reference counts.
//!
//! A handle is judged by looking it up, never by reading through it. The ICD loader does read through it, to find
//! the dispatch table, so a handle is the address of a word that is never freed. A dead handle stays in quarantine
//! for a long time before it names another object.

use crate::{Call, Error, Result};
use opencl_sys::cl_int;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::any::Any;
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::sync::{Arc, LazyLock, Weak};
use wavegrind_findings::{Finding, Kind, Severity};
use wavegrind_session::Origin;

/// How many dead handles of each type are remembered.
const QUARANTINE: usize = 1 << 12;

/// What the program knows an object by. Any bits may arrive here.
#[repr(transparent)]
pub struct Handle<T>(usize, PhantomData<fn() -> T>);

/// A callback for when an object is deleted.
pub type Destructor<T> = Box<dyn FnOnce(Handle<T>) + Send>;

/// How long an object's handle is good.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Life {
    /// Until the program's last release.
    Counted,
    /// Also while other objects hold on to it.
    Lingering,
    Permanent,
    /// It has no reference count, and one call frees it.
    UntilFreed,
}

pub struct Class {
    pub name: &'static str,
    /// The error for a handle that names no object of this class.
    pub invalid: (cl_int, &'static str),
    pub life: Life,
}

pub trait Object: Any + Send + Sync + Sized {
    const CLASS: Class;

    fn handle(&self) -> Handle<Self>;
}

/// Makes a type with an `identity` field an [`Object`].
macro_rules! object {
    ($type:ty, $name:literal, $invalid:ident, $life:ident) => {
        impl $crate::Object for $type {
            const CLASS: $crate::handle::Class = $crate::handle::Class {
                name: $name,
                invalid: (opencl_sys::$invalid, stringify!($invalid)),
                life: $crate::handle::Life::$life,
            };

            fn handle(&self) -> $crate::Handle<Self> {
                self.identity.handle()
            }
        }
    };
}
pub(crate) use object;

/// An object's claim on its handle.
pub(crate) struct Identity(usize);

struct Entry {
    class: &'static str,
    life: Life,
    count: u32,
    /// The program's hold on the object, while `count` is not 0.
    held: Option<Arc<dyn Any + Send + Sync>>,
    object: Weak<dyn Any + Send + Sync>,
    serial: u64,
    created: Origin,
    released_by: &'static str,
}

#[derive(Default)]
struct Table {
    /// The word that each handle points at.
    header: usize,
    entries: FxHashMap<usize, Entry>,
    quarantines: FxHashMap<&'static str, VecDeque<usize>>,
    next_serial: u64,
    /// Objects older than this belong to the process that this one was forked from.
    first_own_serial: u64,
}

/// No object may be dropped under this lock, since that takes the lock and calls the program back.
static TABLE: LazyLock<Mutex<Table>> = LazyLock::new(Mutex::default);

pub(crate) fn set_header(header: usize) {
    TABLE.lock().header = header;
}

/// Makes an object, with one reference for the program.
pub(crate) fn create<T: Object>(call: &Call, make: impl FnOnce(Identity) -> T) -> Arc<T> {
    let address = TABLE.lock().vacant_address(T::CLASS.name);
    let object = Arc::new(make(Identity(address)));
    let created = call.origin();
    let held: Arc<dyn Any + Send + Sync> = object.clone();
    let mut table = TABLE.lock();
    table.next_serial += 1;
    let entry = Entry {
        class: T::CLASS.name,
        life: T::CLASS.life,
        count: 1,
        object: Arc::downgrade(&held),
        held: Some(held),
        serial: table.next_serial,
        created,
        released_by: "",
    };
    table.entries.insert(address, entry);
    object
}

impl Table {
    fn vacant_address(&mut self, class: &'static str) -> usize {
        let quarantine = self.quarantines.entry(class).or_default();
        let oldest = if quarantine.len() > QUARANTINE { quarantine.pop_front() } else { None };
        oldest.unwrap_or_else(|| std::ptr::from_ref(Box::leak(Box::new(self.header))).expose_provenance())
    }

    fn entry<T: Object>(&mut self, handle: Handle<T>) -> Result<&mut Entry> {
        let name = T::CLASS.name;
        match self.entries.get_mut(&handle.0) {
            Some(entry) if entry.class == name => Ok(entry),
            Some(entry) => Err(invalid::<T>(format!("a {} was passed where a {name} is needed", entry.class))),
            None if handle.is_null() => Err(invalid::<T>(format!("the {name} is NULL"))),
            None => Err(invalid::<T>(format!("the value passed as a {name} is not a handle of this platform"))),
        }
    }
}

fn invalid<T: Object>(message: String) -> Error {
    Error::new(T::CLASS.invalid.0, T::CLASS.invalid.1, message)
}

impl Entry {
    fn usable<T: Object>(&self) -> Result<Arc<dyn Any + Send + Sync>> {
        let is_usable = self.count > 0 || self.life != Life::Counted;
        is_usable
            .then(|| self.object.upgrade())
            .flatten()
            .ok_or_else(|| self.dead::<T>("is used after its last release"))
    }

    fn dead<T: Object>(&self, what: &str) -> Error {
        invalid::<T>(format!("a {} {what}", self.class))
            .after_release()
            .note(format!("{} made it, and {} took its reference count to 0", self.created.call, self.released_by))
    }
}

impl<T: Object> Handle<T> {
    pub const NULL: Self = Self(0, PhantomData);

    pub(crate) fn from_address(address: usize) -> Self {
        Self(address, PhantomData)
    }

    pub(crate) fn address(self) -> usize {
        self.0
    }

    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    pub fn get(self) -> Result<Arc<T>> {
        let object = TABLE.lock().entry(self)?.usable::<T>()?;
        Ok(object.downcast().expect("a class has one type"))
    }

    /// `None` for NULL.
    pub fn optional(self) -> Result<Option<Arc<T>>> {
        (!self.is_null()).then(|| self.get()).transpose()
    }

    pub fn retain(self) -> Result<()> {
        let mut table = TABLE.lock();
        let entry = table.entry(self)?;
        entry.held = Some(entry.usable::<T>()?);
        entry.count = entry.count.saturating_add(u32::from(entry.life != Life::Permanent));
        Ok(())
    }

    pub fn release(self, call: &Call) -> Result<()> {
        let mut table = TABLE.lock();
        let entry = table.entry(self)?;
        if entry.count == 0 {
            return Err(entry.dead::<T>("is released more often than it was retained"));
        }
        entry.count -= u32::from(entry.life != Life::Permanent);
        if entry.count == 0 {
            entry.released_by = call.name();
            let last_hold = entry.held.take();
            drop(table);
            drop(last_hold);
        }
        Ok(())
    }

    pub(crate) fn reference_count(self) -> u32 {
        TABLE.lock().entry(self).map_or(0, |entry| entry.count)
    }

    /// Keeps it good while the object lives, because we may hand it to the program again.
    pub(crate) fn linger(self) -> Self {
        if let Ok(entry) = TABLE.lock().entry(self) {
            entry.life = Life::Lingering;
        }
        self
    }
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> PartialEq for Handle<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Identity {
    /// For an object that the program never sees.
    pub const NONE: Self = Self(0);

    pub fn handle<T: Object>(&self) -> Handle<T> {
        Handle::from_address(self.0)
    }
}

impl Drop for Identity {
    fn drop(&mut self) {
        if self.0 == 0 {
            return;
        }
        let mut table = TABLE.lock();
        if let Some(entry) = table.entries.get_mut(&self.0) {
            // A weak reference would keep the object's allocation.
            entry.object = Weak::<()>::new();
            entry.created.forget_stack();
            let class = entry.class;
            table.quarantines.entry(class).or_default().push_back(self.0);
        }
    }
}

/// Leaves the objects made so far to the parent process.
pub(crate) fn disown_all() {
    // The lock is held only if a thread that the fork left behind had it.
    if let Some(mut table) = TABLE.try_lock() {
        table.first_own_serial = table.next_serial + 1;
    }
}

/// Warns of the objects that the program still holds, once for each type and place of creation.
pub(crate) fn report_leaks() {
    let mut leaks = FxHashMap::<_, (u64, u64)>::default();
    let Some(table) = TABLE.try_lock_for(std::time::Duration::from_secs(1)) else { return };
    let own = table.entries.values().filter(|entry| entry.serial >= table.first_own_serial);
    for entry in own.filter(|entry| entry.count > 0 && entry.life != Life::Permanent) {
        let (first, count) =
            leaks.entry((entry.class, entry.life == Life::UntilFreed, entry.created.clone())).or_insert((u64::MAX, 0));
        *first = entry.serial.min(*first);
        *count += 1;
    }
    drop(table);
    let mut leaks = Vec::from_iter(leaks);
    leaks.sort_by_key(|&(_, (first, _))| first);
    for ((class, has_no_count, origin), (_, count)) in leaks {
        let (verb, help) = match has_no_count {
            true => ("freed", "free each block before its context is released"),
            false => {
                ("released", "release each object once for its creation, and once for each time that it is retained")
            }
        };
        let message = format!("a {class} made by {} is never {verb}", origin.call);
        let help = Some(help.into());
        origin.report(Finding { count, help, ..Finding::new(Kind::Leak, Severity::Warning, message) }, None);
    }
}
