//! Straight-line vector code for one vector of lanes, before it has registers.

use super::opcodes::Opcode;
use super::window::Window;
use crate::width::Width;
use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(u32);
entity_impl!(Id);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Constant {
    /// In every 64 bits.
    Repeated(u64),
    /// Each lane's number.
    Iota,
    /// Each lane's bit of a mask.
    LaneBits,
    /// Puts in order the words that a shuffle has picked from two vectors.
    Unshuffle,
}

impl Constant {
    pub fn word(self, lane: u32, width: Width) -> u32 {
        let half = width.lanes() as u32 / 2;
        match self {
            Self::Repeated(bits) => (bits >> (lane % 2 * 32)) as u32,
            Self::Iota => lane,
            Self::LaneBits => 1 << lane,
            Self::Unshuffle => lane % half / 2 * 4 + lane / half * 2 + lane % 2,
        }
    }
}

/// The running lanes' part of a lane array in the frame. That of a wide array is two vectors, the *halves*.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Array {
    pub home: u32,
    pub half: Option<u8>,
}

/// A vector that lies in memory throughout the loop, so it need never be spilled.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Source {
    Constant(Constant),
    Array(Array),
    /// A uniform value in the frame, for every lane.
    Scalar {
        home: u32,
        is_wide: bool,
    },
    /// The same for a word at this offset of the stack.
    Stacked(i32),
}

/// Where the lanes of a load lie, apart from its displacement.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Pointer {
    pub window: usize,
    pub is_shadow: bool,
}

/// How a vector is filled from memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Fill {
    /// With lanes of this many bytes that lie side by side. Narrow ones are zero-extended.
    Row(i32),
    /// With copies of this many bytes.
    Copies(i32),
    /// Each 128 bits with up to four pieces of this size: those of four neighbouring lanes, from the `first` on.
    /// Narrow ones are zero-extended.
    Pieces { bytes: i32, first: i32 },
}

/// In a gathered window, its first input has each lane's place. If it has a second, that is 0 where the lanes are a row.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Load {
    pub pointer: Pointer,
    pub displacement: i32,
    pub fill: Fill,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Source(Source),
    /// The running lanes' bits of a mask in the frame, or of the loop's own. AVX-512 gives them as `Bool`s, and AVX2 gives
    /// all of them to each lane.
    Mask(Option<u32>),
    /// With its immediate.
    Compute(Opcode, Option<u8>),
    Load(Load),
    Effect(Effect),
}

/// What is done with a node's one input.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Effect {
    StoreArray(Array),
    StoreMask {
        home: u32,
    },
    /// The first lane goes to a uniform value's home.
    StoreScalar {
        home: u32,
        widening: Widening,
    },
    /// Unless all its bits are 0.
    GiveUp,
}

/// How a lane becomes the 64 bits of a scalar.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Widening {
    None,
    Zeros,
    Sign,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Node {
    pub kind: Kind,
    pub inputs: SmallVec<[Id; 3]>,
    /// Whether it is the same for every vector of lanes, so that it is computed before the loop.
    pub is_invariant: bool,
}

pub struct Program {
    pub width: Width,
    /// Inputs come before their users.
    pub nodes: PrimaryMap<Id, Node>,
    known: FxHashMap<Node, Id>,
    /// Whether it lacks an operation that it was asked for.
    pub is_incomplete: bool,
}

/// What one function does: it tests its windows, and then runs a loop for each program.
pub struct Routine {
    pub windows: Vec<Window>,
    pub programs: Vec<Program>,
    /// What must become of memory that has a shadow.
    pub shadows: Shadows,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shadows {
    /// The variant's memory has none.
    Absent,
    Refused,
    Tested,
}

impl Program {
    pub fn new(width: Width) -> Self {
        Self { width, nodes: PrimaryMap::new(), known: FxHashMap::default(), is_incomplete: false }
    }

    /// An earlier node that does the same stands for it.
    pub fn add(&mut self, node: Node) -> Id {
        *self.known.entry(node).or_insert_with_key(|node| self.nodes.push(node.clone()))
    }

    pub fn source(&mut self, source: Source) -> Id {
        let is_invariant = !matches!(source, Source::Array(_));
        self.add(Node { kind: Kind::Source(source), inputs: SmallVec::new(), is_invariant })
    }

    pub fn table(&mut self, constant: Constant) -> Id {
        self.source(Source::Constant(constant))
    }

    pub fn compute(&mut self, opcode: Opcode, inputs: &[Id]) -> Id {
        self.compute_with(opcode, inputs, None)
    }

    pub fn compute_with(&mut self, opcode: Opcode, inputs: &[Id], immediate: impl Into<Option<u8>>) -> Id {
        let is_invariant = inputs.iter().all(|&input| self.nodes[input].is_invariant);
        self.add(Node { kind: Kind::Compute(opcode, immediate.into()), inputs: inputs.into(), is_invariant })
    }

    pub fn effect(&mut self, effect: Effect, input: Id) {
        let is_invariant = matches!(effect, Effect::StoreScalar { .. });
        self.is_incomplete |= is_invariant && !self.nodes[input].is_invariant;
        self.nodes.push(Node { kind: Kind::Effect(effect), inputs: [input][..].into(), is_invariant });
    }

    /// The bits in every 64 of a constant vector.
    pub fn repeated_bits(&self, id: Id) -> Option<u64> {
        match self.nodes[id].kind {
            Kind::Source(Source::Constant(Constant::Repeated(bits))) => Some(bits),
            _ => None,
        }
    }

    /// The nodes that its effects need, in order. Sources are left out, as their users fetch them.
    pub fn needed(&self) -> Vec<Id> {
        let mut is_needed = cranelift_entity::EntitySet::with_capacity(self.nodes.len());
        let mut needed = Vec::new();
        for (id, node) in self.nodes.iter().rev() {
            if matches!(node.kind, Kind::Effect(_)) || is_needed.contains(id) {
                is_needed.extend(node.inputs.iter().copied());
                needed.extend((!matches!(node.kind, Kind::Source(_))).then_some(id));
            }
        }
        needed.reverse();
        needed
    }
}
