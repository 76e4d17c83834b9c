//! Finds the part of each memory that a launch touches.

use crate::{Case, Trial};
use parking_lot::Mutex;
use std::ops::Range;
use std::sync::OnceLock;
use wavegrind_engine::observer::{Access, Layout, Observer, Sink};
use wavegrind_ir::lanes_of;
use wavegrind_replay::Result;

/// For each memory, from the first byte that is touched to the last. It covers all of one that is overrun or has views.
pub fn reaches(case: &Case) -> Result<Vec<Range<usize>>> {
    let watcher = Watcher::default();
    Trial::observe(case.clone(), Some(&watcher))?;
    let mut reaches = vec![UNTOUCHED; case.memories.len()];
    for (object, touched) in
        watcher.layout.get().into_iter().flat_map(|layout| &layout.objects).zip(watcher.touched.into_inner())
    {
        if let Some(memory) = object.argument.and_then(|argument| case.memory_of(argument)) {
            widen(&mut reaches[memory.0 as usize], touched);
        }
    }
    let inside = case.memories.iter().zip(reaches).map(|(memory, reach)| match memory.element_bytes {
        Some(_) if reach.is_empty() => 0..0,
        Some(_) if reach.start >= 0 && reach.end <= memory.bytes.len() as i64 => {
            reach.start as usize..reach.end as usize
        }
        _ => 0..memory.bytes.len(),
    });
    Ok(inside.collect())
}

const UNTOUCHED: Range<i64> = Range { start: i64::MAX, end: i64::MIN };

fn widen(reach: &mut Range<i64>, more: Range<i64>) {
    *reach = reach.start.min(more.start)..reach.end.max(more.end);
}

#[derive(Default)]
struct Watcher {
    layout: OnceLock<Layout>,
    /// By object.
    touched: Mutex<Vec<Range<i64>>>,
}

impl Observer for Watcher {
    fn begin(&self, layout: Layout) {
        *self.touched.lock() = vec![UNTOUCHED; layout.objects.len()];
        self.layout.get_or_init(|| layout);
    }

    fn sink(&self) -> Box<dyn Sink + '_> {
        Box::new(self)
    }
}

impl Sink for &Watcher {
    fn access(&mut self, access: &Access) {
        let reach = &mut self.touched.lock()[access.object];
        for offset in lanes_of(access.mask).map(|lane| access.lanes.offset(lane)) {
            widen(reach, offset..offset + i64::from(access.bytes));
        }
    }
}
