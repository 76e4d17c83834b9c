//! How undefined bits pass between memory and values.
//!
//! Every bit of memory and of every value has a shadow bit. A kernel starts in a variant that only tests what it loads,
//! and moves to one that follows every bit when it first loads an undefined one.

use crate::group::Next;
use crate::{Call, Group, Target};
use wavegrind_codegen::Variant;
use wavegrind_ir::{AtomicOp, lanes_of};

/// How a site has met undefined bits.
#[derive(Clone, Copy)]
pub enum UndefinedBits {
    /// These lanes have them in their address.
    InAddress { lanes: u64 },
    /// One of its results has them. The first lane that got some read there.
    Loaded { component: usize, from: Target },
    /// These lanes are about to store them in one allocation. `to` is where the first of them does.
    Stored { lanes: u64, component: usize, to: Target },
    /// A lane's atomic has computed a word from them. They were in the word, or else in an operand.
    Combined { lane: usize, word: Target, were_in_word: bool },
    /// An async copy is about to move them.
    Copied { from: Target, to: Target, bytes: usize },
}

/// What becomes of undefined bits that go to memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Afterwards {
    StayUndefined,
    /// The listener has dealt with them, and need not hear of them again.
    CountAsDefined,
}

impl Group<'_> {
    /// Gives a load's results the undefined bits that `bits` reads by lane and component. `target` says where a lane read.
    pub(crate) fn load_undefined(
        &self,
        call: Call,
        bits: impl Fn(usize, usize) -> u64,
        target: impl Fn(usize) -> Target,
    ) -> Next {
        let mut has_any = false;
        for component in 0..call.results().len() {
            if let Some(lane) = lanes_of(call.mask()).find(|&lane| bits(lane, component) != 0) {
                let from = target(lane).plus(component * call.element_bytes() as usize);
                self.announce_undefined(call, UndefinedBits::Loaded { component, from });
                has_any = true;
            }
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

    /// The undefined bits that memory is to keep of those that are about to go there.
    pub(crate) fn undefined_bits_to_keep(&self, call: Call, bits: u64, how: UndefinedBits) -> u64 {
        if bits == 0 || self.announce_undefined(call, how) == Afterwards::CountAsDefined { 0 } else { bits }
    }

    /// Announces the undefined bits of some lanes' store to one allocation. `target` says where a lane's first component
    /// goes. Returns a bit for each component whose undefined bits memory is to keep.
    pub(crate) fn announce_undefined_store(&self, call: Call, mask: u64, target: impl Fn(usize) -> Target) -> u32 {
        let mut kept = 0;
        for (component, value) in call.args().enumerate() {
            if let lanes @ 1.. = value.undefined_lanes() & mask {
                let to = target(lanes.trailing_zeros() as usize).plus(component * call.element_bytes() as usize);
                let afterwards = self.announce_undefined(call, UndefinedBits::Stored { lanes, component, to });
                kept |= u32::from(afterwards == Afterwards::StayUndefined) << component;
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
        word: Target,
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
        match self.announce_undefined(call, UndefinedBits::Combined { lane, word, were_in_word: before != 0 }) {
            Afterwards::StayUndefined => AtomicShadows { word: after, result: before },
            Afterwards::CountAsDefined => AtomicShadows::default(),
        }
    }
}

/// The undefined bits that an atomic leaves in its word, and those of its result.
#[derive(Default)]
pub struct AtomicShadows {
    pub word: u64,
    pub result: u64,
}
