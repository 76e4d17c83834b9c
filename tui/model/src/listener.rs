//! The short way to observe a launch: one object hears of all its groups.

use parking_lot::Mutex;
use wavegrind_engine::observer::{Access, Layout, Observer, Probe, Sink};
use wavegrind_engine::stepping::Inspector;

/// As a [`Sink`], but each event comes with its group's number.
pub trait Listener: Send {
    fn begin(&mut self, _layout: Layout) {}

    fn wants(&self, _object: usize) -> bool {
        false
    }

    fn access(&mut self, _group: u64, _access: &Access) {}

    fn probe(&mut self, _group: u64, _probe: &Probe) {}

    fn stop(&mut self, _group: u64, _inspector: &Inspector) {}
}

pub struct Listening<'a>(Mutex<&'a mut dyn Listener>);

impl<'a> Listening<'a> {
    pub fn new(listener: &'a mut dyn Listener) -> Self {
        Self(Mutex::new(listener))
    }
}

impl Observer for Listening<'_> {
    fn begin(&self, layout: Layout) {
        self.0.lock().begin(layout);
    }

    fn sink(&self) -> Box<dyn Sink + '_> {
        Box::new(Relay { listener: &self.0, group: 0 })
    }
}

struct Relay<'l, 'a> {
    listener: &'l Mutex<&'a mut dyn Listener>,
    group: u64,
}

impl Sink for Relay<'_, '_> {
    fn wants(&self, object: usize) -> bool {
        self.listener.lock().wants(object)
    }

    fn begin_group(&mut self, group: u64) {
        self.group = group;
    }

    fn access(&mut self, access: &Access) {
        self.listener.lock().access(self.group, access);
    }

    fn probe(&mut self, probe: &Probe) {
        self.listener.lock().probe(self.group, probe);
    }

    fn inspect(&mut self, inspector: &Inspector) {
        self.listener.lock().stop(self.group, inspector);
    }
}
