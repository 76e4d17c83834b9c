//! What each work-item wrote in one run.

use super::schedule::{Item, Order};
use crate::Result;
use crate::elements::Leaf;
use crate::launch::explain::Explainer;
use crate::launch::stores::{Store, StoreWatch};
use crate::launch::variant::Variant;
use crate::window::Window;
use wavegrind_engine::AccessKind;
use wavegrind_ir::{AtomicOp, little_endian};

/// A run's later writes are not kept. That only weakens the search.
const MOST_WRITES: usize = 1 << 23;

/// One element of a window, as a store or an exchange left it.
#[derive(Clone, Copy)]
pub struct Write {
    pub item: Item,
    /// How many atomics the work-item had begun.
    pub turn: u32,
    pub site: u32,
    /// Its offset in what was stored.
    pub part: u16,
    pub window: u16,
    pub leaf: Leaf,
    pub bits: u64,
    pub is_atomic: bool,
}

pub struct Log {
    pub order: Order,
    /// What the run left in each window.
    pub results: Vec<Vec<u8>>,
    /// In the order in which they happened. Atomics that combine values, such as sums, are left out.
    pub writes: Vec<Write>,
    /// The value that each exchange left, in any object.
    pub exchanges: Vec<(Item, u64)>,
    /// For each work-item, how many of its atomics could change memory.
    pub turns: Vec<u32>,
}

impl Log {
    /// `None` if the run does not end.
    pub fn of(explainer: &Explainer, order: Order, all_win: bool) -> Result<Option<Self>> {
        let mut log = Self {
            turns: vec![0; order.item_count()],
            order: order.clone(),
            results: Vec::new(),
            writes: Vec::new(),
            exchanges: Vec::new(),
        };
        let Explainer { runner, windows, .. } = *explainer;
        let watch = StoreWatch::new(runner.stage, runner.regions, |store| log.add(windows, &store, all_win))?;
        let results = runner.run(Variant { order: Some(&order), all_win, ..Variant::default() }, Some(&watch))?;
        drop(watch);
        Ok(results.map(|results| Self { results, ..log }))
    }

    fn add(&mut self, windows: &[Window], store: &Store, all_win: bool) {
        let item = self.order.item(store.group, store.index);
        let op = if let AccessKind::Atomic(op) = store.access.mode { Some(op) } else { None };
        // When all win, an atomic store only undoes an exchange.
        if op == Some(AtomicOp::Load) || all_win && op == Some(AtomicOp::Store) {
            return;
        }
        let turn = &mut self.turns[item as usize];
        *turn = turn.saturating_add(op.is_some().into());
        let is_exchange = matches!(op, Some(AtomicOp::Store | AtomicOp::Exchange | AtomicOp::CompareExchange));
        let is_wanted = is_exchange || op.is_none() && store.place.is_some();
        if !is_wanted || self.writes.len() + self.exchanges.len() >= MOST_WRITES {
            return;
        }
        let values = store.access.values(store.lane);
        if op == Some(AtomicOp::CompareExchange) && values.before == values.after {
            return;
        }
        if is_exchange {
            self.exchanges.push((item, little_endian(&values.after)));
        }
        let Some((window, start)) = store.place else { return };
        for part in 0..values.after.len() {
            let leaf = windows[window].elements.leaf(start + part).filter(|leaf| leaf.offset == start + part);
            if let Some(leaf) = leaf
                && let Some(bytes) = values.after.get(part..part + leaf.size())
            {
                self.writes.push(Write {
                    item,
                    turn: *turn,
                    site: store.access.site,
                    part: part as u16,
                    window: window as u16,
                    leaf,
                    bits: little_endian(bytes),
                    is_atomic: is_exchange,
                });
            }
        }
    }
}
