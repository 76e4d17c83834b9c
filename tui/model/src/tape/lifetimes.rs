//! Follows which lanes of a wavefront have passed each variable's declaration. In the others it holds a stale value.

use rustc_hash::{FxHashMap, FxHashSet};
use wavegrind_engine::observer::Object;
use wavegrind_engine::stepping::Symbols;
use wavegrind_ir::Space;

const MASK_BYTES: usize = size_of::<u64>();

/// Whether a lane has skipped an object's declaration, by one wavefront's [`Lifetimes::plane`].
pub fn has_skipped(plane: &[u8], object: usize, lane: usize) -> bool {
    plane[object * MASK_BYTES + lane / 8] >> (lane % 8) & 1 != 0
}

#[derive(Clone)]
struct Wave {
    /// Each lane is in one of these masks, with the site of its latest statement.
    lanes: Vec<(Option<u32>, u64)>,
    /// By object, the mask of the lanes that did not enter its scope when others last did.
    skipped: Vec<u8>,
    has_been_entered: Vec<bool>,
    /// The lanes of the kernel's own latest statement.
    outermost: u64,
}

impl Wave {
    fn enter(&mut self, object: usize, lanes: u64) {
        self.skipped[object * MASK_BYTES..][..MASK_BYTES].copy_from_slice(&(!lanes).to_le_bytes());
        self.has_been_entered[object] = true;
    }
}

pub struct Lifetimes<'a> {
    symbols: &'a Symbols,
    waves: Vec<Wave>,
    /// The objects that come into scope from one statement to another.
    entering: FxHashMap<(Option<u32>, u32), Vec<usize>>,
}

/// The private variables that are in scope at a statement or in any call that leads to it.
fn live(symbols: &Symbols, site: Option<u32>) -> impl Iterator<Item = usize> {
    let statement = site.and_then(|site| symbols.statements[site as usize]);
    let variables = statement.into_iter().flat_map(|at| symbols.stack(at.point)).flat_map(|at| symbols.variables(at));
    variables.filter(|variable| variable.space == Space::Private).filter_map(|variable| variable.object)
}

impl<'a> Lifetimes<'a> {
    pub fn new(symbols: &'a Symbols) -> Self {
        Self { symbols, waves: Vec::new(), entering: FxHashMap::default() }
    }

    pub fn begin(&mut self, waves: usize, objects: usize) {
        let skipped = vec![0; objects * MASK_BYTES];
        let wave = Wave {
            lanes: vec![(None, u64::MAX)],
            skipped,
            has_been_entered: vec![false; objects],
            outermost: u64::MAX,
        };
        self.waves = vec![wave; waves];
    }

    pub fn plane(&self, wave: usize) -> &[u8] {
        &self.waves[wave].skipped
    }

    /// Some lanes begin a statement. Returns whether the wavefront's plane may have changed.
    pub fn begin_statement(&mut self, wave: usize, site: u32, mask: u64) -> bool {
        let symbols = self.symbols;
        let wave = &mut self.waves[wave];
        let mut entered = FxHashMap::<usize, u64>::default();
        for (from, lanes) in wave.lanes.iter_mut().filter(|(_, lanes)| lanes & mask != 0) {
            let objects = self.entering.entry((*from, site)).or_insert_with(|| {
                let old = FxHashSet::from_iter(live(symbols, *from));
                live(symbols, Some(site)).filter(|object| !old.contains(object)).collect()
            });
            objects.iter().for_each(|&object| *entered.entry(object).or_default() |= *lanes & mask);
            *lanes &= !mask;
        }
        wave.lanes.retain(|&(_, lanes)| lanes != 0);
        wave.lanes.push((Some(site), mask));
        if symbols.statements[site as usize].is_some_and(|statement| statement.point.origin.inlined.is_none()) {
            wave.outermost = mask;
        }
        entered.iter().for_each(|(&object, &lanes)| wave.enter(object, lanes));
        !entered.is_empty()
    }

    /// What the kernel's last statement declares comes into scope only now.
    pub fn end(&mut self, wave: usize, objects: &[Object]) {
        let wave = &mut self.waves[wave];
        for (number, object) in objects.iter().enumerate() {
            if !wave.has_been_entered[number] && !object.name.is_empty() {
                wave.enter(number, wave.outermost);
            }
        }
    }
}
