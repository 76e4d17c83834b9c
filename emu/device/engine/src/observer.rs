//! Lets a tool see a launch's accesses to global, constant and local memory and to images.
//!
//! An observer listens as the checks do, so a launch without one does no extra work.

mod access;
mod probe;
mod relay;

pub use access::{Access, Lanes, Values};
pub use probe::{Instrumented, Probe};
pub(crate) use relay::begin;
pub use wavegrind_passes::Mode as Detail;

use crate::Grid;
use crate::stepping::Inspector;
use std::ops::Range;
use std::sync::Arc;
use wavegrind_findings::Location;
use wavegrind_ir::{CType, GlobalId, Space};
use wavegrind_memory::Storage;
use wavegrind_schedule::Schedule;

/// How to run one launch, where that differs from running all of it unseen.
#[derive(Clone, Default)]
pub struct Control<'a> {
    pub observer: Option<&'a dyn Observer>,
    /// Run only the groups at these positions of the schedule.
    pub groups: Option<Range<u64>>,
    /// Follow the schedule exactly, on the calling thread.
    pub in_order: bool,
    /// In place of that of the settings.
    pub schedule: Option<Schedule>,
    /// With more than the default, sinks see statements too, and the kernel has other sites.
    pub detail: Detail,
    /// In place of the kernel itself, and of `detail`.
    pub code: Option<&'a Instrumented>,
}

pub trait Observer: Sync {
    /// Called once, before any sink is made.
    fn begin(&self, layout: Layout);

    /// Each group in progress has a sink, which goes on to later groups and is dropped at the launch's end.
    fn sink(&self) -> Box<dyn Sink + '_>;
}

pub trait Sink {
    /// Whether it needs the accesses to an object. It may still be shown them, for another observer's sake.
    fn wants(&self, _object: usize) -> bool {
        true
    }

    fn begin_group(&mut self, _group: u64) {}

    /// Called before the access takes effect.
    fn access(&mut self, access: &Access);

    /// Called as some lanes of a wavefront begin a statement, a condition or a loop's step.
    fn statement(&mut self, _site: u32, _wave: usize, _mask: u64) {}

    /// Called just after `statement`, and as a wavefront ends.
    fn inspect(&mut self, _group: &Inspector) {}

    /// Called at each probe of [`Control::code`].
    fn probe(&mut self, _probe: &Probe) {}

    fn end_group(&mut self) {}
}

/// What the numbers in a launch's accesses stand for.
#[derive(Clone, Debug)]
pub struct Layout {
    pub grid: Grid,
    pub wavefront_width: u32,
    /// By site number, for the sites that reach memory or begin a statement. Like launches of a kernel share the table.
    pub sites: Arc<[Option<Location>]>,
    /// By object number. Object 0 stands for every address that lies in no object.
    pub objects: Vec<Object>,
}

/// A buffer, an image or a variable, as one launch reaches it.
#[derive(Clone, Debug)]
pub struct Object {
    /// Empty if the source gives it none.
    pub name: String,
    pub argument: Option<usize>,
    /// Set if it is a variable outside private memory.
    pub variable: Option<GlobalId>,
    /// As it is declared, if it has a name. What a pointer argument leads to is an array of no given length.
    pub ty: Option<CType>,
    pub space: Space,
    pub is_image: bool,
    pub size: u64,
    /// Its device address or, for local memory, its offset in the group's.
    pub address: u64,
    /// The storage that it lies in, with its offset there.
    pub storage: Option<(Arc<Storage>, usize)>,
}
