//! How undefined bits pass between memory and values.
//!
//! Every bit of memory and of every value has a shadow bit. A kernel starts in a variant that only tests what it loads,
//! and moves to one that follows every bit when it first loads an undefined one.

use crate::group::Next;
use crate::{Allocation, Backing, Call, Group, PointerTarget};
use std::ops::Range;
use wavegrind_codegen::Variant;
use wavegrind_ir::{AtomicOp, lanes_of};
use wavegrind_memory::Stain;

/// How a site has met undefined bits.
#[derive(Clone, Copy)]
pub enum UndefinedBits {
    /// These lanes have them in their address.
    InAddress { lanes: u64 },
    /// One of its results has them. The first lane that got some read there.
    Loaded { component: usize, from: PointerTarget, stains: LoadedStains },
    /// These lanes are about to store them in one allocation. `to` is where the first of them does.
    Stored { lanes: u64, component: usize, to: PointerTarget },
    /// A lane's atomic has computed a word from them. They were in the word, or else in an operand.
    Combined { lane: usize, word: PointerTarget, were_in_word: bool },
    /// An async copy is about to move them.
    Copied { from: PointerTarget, to: PointerTarget, bytes: usize },
}

/// The stains of some undefined bytes.
#[derive(Clone, Copy, Default)]
pub struct LoadedStains {
    /// One of them, and a computed one if there is any.
    pub stain: Option<Stain>,
    pub has_unstained: bool,
}

/// What becomes of undefined bits that go to memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StoredBits {
    StayUndefined,
    /// The listener has dealt with them, and need not hear of them again.
    CountAsDefined,
    /// They stay undefined, and whatever uses them later can tell where they came from.
    Stained(Stain),
}

impl Group<'_> {
    /// Gives a load's results the undefined bits that `bits` reads by lane and component. `target` says where a lane read.
    pub(crate) fn load_undefined(
        &self,
        call: Call,
        bits: impl Fn(usize, usize) -> u64,
        target: impl Fn(usize) -> PointerTarget,
    ) -> Next {
        let mut has_any = false;
        for component in 0..call.results().len() {
            let bytes = call.element_bytes() as usize;
            let undefined = lanes_of(call.mask()).filter(|&lane| bits(lane, component) != 0);
            let mut targets = undefined.map(|lane| target(lane).plus(component * bytes)).peekable();
            if let Some(&from) = targets.peek() {
                let stains = self.stains_at(targets, bytes);
                self.announce_undefined(call, UndefinedBits::Loaded { component, from, stains });
                has_any = true;
            }
        }
        if has_any {
            self.shadows.note_unclean_group();
        }
        let wavefront = self.running_wavefront();
        let must_move = has_any && wavefront.code().variant == Variant::Optimistic;
        if must_move {
            wavefront.clear_unkept_shadows();
        }
        for (component, result) in call.results().enumerate() {
            let shadow = if has_any { result.precise_shadow() } else { result.shadow() };
            lanes_of(call.mask()).for_each(|lane| shadow.set(lane, bits(lane, component)));
        }
        if must_move { Next::BecomePrecise } else { Next::Continue }
    }

    /// For some places that each have undefined bits.
    pub fn stains_at(&self, targets: impl IntoIterator<Item = PointerTarget>, bytes: usize) -> LoadedStains {
        let mut found = LoadedStains::default();
        let mut targets = targets.into_iter().peekable();
        while let Some(&PointerTarget { allocation: number, .. }) = targets.peek() {
            let allocation = &self.dispatch().allocations()[number];
            let own = std::iter::from_fn(|| targets.next_if(|target| target.allocation == number));
            let Backing::Storage(storage, _) = &allocation.backing else {
                return LoadedStains { has_unstained: true, ..found };
            };
            let Some(stains) = storage.stains() else { return LoadedStains { has_unstained: true, ..found } };
            for run in runs_in(allocation, own, bytes) {
                let mut next = run.start;
                for (stain, stained) in stains.runs(run.clone()) {
                    found.has_unstained |= stained.start - next >= bytes;
                    found.stain = found.stain.filter(|known| known.is_computed).or(Some(stain));
                    next = stained.end;
                }
                found.has_unstained |= run.end - next >= bytes;
            }
        }
        LoadedStains { has_unstained: found.has_unstained || found.stain.is_none(), ..found }
    }

    /// The undefined bits that memory is to keep of those that are about to go there.
    pub(crate) fn undefined_bits_to_keep(
        &self,
        call: Call,
        bits: u64,
        how: UndefinedBits,
        to: PointerTarget,
        bytes: usize,
    ) -> u64 {
        if bits != 0 && self.keeps(self.announce_undefined(call, how), [to], bytes) { bits } else { 0 }
    }

    /// Whether memory is to keep undefined bits that go to some places in one allocation. If so, those get their stain, or
    /// lose an old one.
    fn keeps(&self, stored_bits: StoredBits, targets: impl IntoIterator<Item = PointerTarget>, bytes: usize) -> bool {
        let mut targets = targets.into_iter().peekable();
        let allocation = targets.peek().map(|first| &self.dispatch().allocations()[first.allocation]);
        if let Some(allocation) = allocation
            && let Backing::Storage(storage, _) = &allocation.backing
        {
            let runs = runs_in(allocation, targets, bytes);
            match (stored_bits, storage.stains()) {
                (StoredBits::Stained(stain), _) => match storage.require_stains() {
                    Ok(stains) => stains.add(stain, runs),
                    Err(error) => self.fail(error.into()),
                },
                (StoredBits::StayUndefined, Some(stains)) => runs.for_each(|run| stains.clear(run)),
                _ => {}
            }
        }
        stored_bits != StoredBits::CountAsDefined
    }

    /// Announces the undefined bits of some lanes' store to one allocation. `target` says where a lane's first component
    /// goes. Returns a bit for each component whose undefined bits memory is to keep.
    pub(crate) fn announce_undefined_store(
        &self,
        call: Call,
        mask: u64,
        target: impl Fn(usize) -> PointerTarget,
    ) -> u32 {
        let mut kept = 0;
        for (component, value) in call.args().enumerate() {
            if let lanes @ 1.. = value.undefined_lanes() & mask {
                let bytes = call.element_bytes() as usize;
                let targets = lanes_of(lanes).map(|lane| target(lane).plus(component * bytes));
                let to = target(lanes.trailing_zeros() as usize).plus(component * bytes);
                let stored_bits = self.announce_undefined(call, UndefinedBits::Stored { lanes, component, to });
                kept |= u32::from(self.keeps(stored_bits, targets, bytes)) << component;
            }
        }
        kept
    }

    /// Follows one lane's atomic on a word that had the undefined bits `before`.
    pub(crate) fn combine_undefined(
        &self,
        call: Call,
        op: AtomicOp,
        lane: usize,
        word: PointerTarget,
        before: u64,
    ) -> AtomicShadows {
        let given = call.args().fold(0, |bits, arg| bits | arg.undefined_bits(lane));
        let operand = || call.arg(0).get(lane);
        let after = match op {
            AtomicOp::Load => return AtomicShadows { word: before, result: before },
            AtomicOp::Store | AtomicOp::Exchange => return AtomicShadows { word: given, result: before },
            AtomicOp::And => return AtomicShadows { word: given | (before & operand()), result: before },
            _ if before | given == 0 => return AtomicShadows::default(),
            AtomicOp::Or => given | (before & !operand()),
            AtomicOp::Xor => given | before,
            _ => u64::MAX >> (64 - 8 * call.element_bytes()),
        };
        let stored_bits =
            self.announce_undefined(call, UndefinedBits::Combined { lane, word, were_in_word: before != 0 });
        match self.keeps(stored_bits, [word], call.element_bytes() as usize) {
            true => AtomicShadows { word: after, result: before },
            false => AtomicShadows::default(),
        }
    }
}

/// The bytes in an allocation's storage of those places that lie inside it. Places that follow each other make one run.
fn runs_in(
    allocation: &Allocation,
    targets: impl Iterator<Item = PointerTarget>,
    bytes: usize,
) -> impl Iterator<Item = Range<usize>> {
    let inside = targets.filter(move |to| to.offset >= 0 && to.offset as u64 + bytes as u64 <= allocation.size);
    let mut runs = inside.map(|to| allocation.start() + to.offset as usize).map(move |at| at..at + bytes).peekable();
    std::iter::from_fn(move || {
        let mut run = runs.next()?;
        while let Some(next) = runs.next_if(|next| next.start == run.end) {
            run.end = next.end;
        }
        Some(run)
    })
}

/// The undefined bits that an atomic leaves in its word, and those of its result.
#[derive(Default)]
pub struct AtomicShadows {
    pub word: u64,
    pub result: u64,
}
