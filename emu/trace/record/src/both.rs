//! Shows one launch to two observers.

use wavegrind_engine::observer::{Access, Layout, Observer, Sink};

pub struct Both<T>(pub [T; 2]);

impl Observer for Both<&dyn Observer> {
    fn begin(&self, layout: Layout) {
        self.0.iter().for_each(|observer| observer.begin(layout.clone()));
    }

    fn sink(&self) -> Box<dyn Sink + '_> {
        Box::new(Both(self.0.map(Observer::sink)))
    }
}

impl Sink for Both<Box<dyn Sink + '_>> {
    fn wants(&self, object: usize) -> bool {
        self.0.iter().any(|sink| sink.wants(object))
    }

    fn begin_group(&mut self, group: u64) {
        self.0.iter_mut().for_each(|sink| sink.begin_group(group));
    }

    fn access(&mut self, access: &Access) {
        self.0.iter_mut().for_each(|sink| sink.access(access));
    }

    fn end_group(&mut self) {
        self.0.iter_mut().for_each(|sink| sink.end_group());
    }
}
