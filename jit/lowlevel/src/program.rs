//! A program as a reader leaves it: all its units, not yet linked, and not known to be well typed.

use crate::{CallId, DebugScope, DebugVariable, Files, Location, ScopeId};
use cranelift_entity::{PrimaryMap, entity_impl};
use smallvec::SmallVec;
use std::sync::Arc;
use wavegrind_ir::{AtomicOp, Binary, CType, Compare, Hazard, Space, Vocabulary};

/// The size of the largest module that a reader takes, in either format.
pub const MAX_MODULE_BYTES: usize = 256 << 20;

/// A value of any type. Constants belong to the whole program, and other values to one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Id(u32);
entity_impl!(Id);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(u32);
entity_impl!(FunctionId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VariableId(u32);
entity_impl!(VariableId);

/// A function's first block is its entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label(u32);
entity_impl!(Label);

pub type Ids = SmallVec<[Id; 3]>;

pub struct Program<'a> {
    pub values: PrimaryMap<Id, ValueData>,
    pub functions: PrimaryMap<FunctionId, Function>,
    pub variables: PrimaryMap<VariableId, Variable>,
    pub kernels: Vec<Kernel>,
    pub files: Files<'a>,
    pub scopes: PrimaryMap<ScopeId, DebugScope>,
    /// The places of the calls that the compiler has inlined.
    pub inlined_calls: PrimaryMap<CallId, Location>,
}

pub struct ValueData {
    /// An integer's sign counts only in a call of a built-in, and a pointer's pointee is only a hint.
    pub ty: CType,
    pub constant: Option<Constant>,
}

/// A constant is made of earlier ones only.
#[derive(Clone, Debug)]
pub enum Constant {
    Bits(u64),
    /// Of any type.
    Zero,
    Undefined,
    /// An array of bytes.
    Bytes(Vec<u8>),
    Composite(Vec<Id>),
    Address(VariableId),
    Expression(Op, Ids),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Linkage {
    Internal,
    /// Any number of units may define it.
    Weak,
    External,
}

pub struct Function {
    pub symbol: String,
    pub linkage: Linkage,
    pub params: Vec<Param>,
    pub result: CType,
    /// There are none if it is only declared.
    pub blocks: PrimaryMap<Label, Block>,
    /// The line that declares it, in its own scope.
    pub location: Option<Location>,
    /// Only then does each instruction stand for something that the source does.
    pub is_unoptimised: bool,
}

impl Function {
    pub fn declaration(symbol: String, linkage: Linkage, result: CType) -> Self {
        let blocks = PrimaryMap::new();
        Self { symbol, linkage, params: Vec::new(), result, blocks, location: None, is_unoptimised: false }
    }
}

#[derive(Clone)]
pub struct Param {
    pub id: Id,
    /// Empty if it is unknown.
    pub name: String,
    pub passing: Passing,
    pub is_restrict: bool,
    pub is_const: bool,
}

#[derive(Clone)]
pub enum Passing {
    Direct,
    /// A pointer to an object that the function gets its own copy of.
    Copied(CType),
    /// A pointer to the bytes of a kernel's argument.
    InPlace(CType),
}

pub struct Kernel {
    pub name: String,
    pub symbol: String,
    pub function: FunctionId,
    pub required_group_size: Option<[u32; 3]>,
    pub max_group_size: Option<u32>,
    pub attributes: Vec<String>,
    pub uniform_groups: bool,
    pub has_memory_model: bool,
    pub vocabulary: &'static Vocabulary,
}

/// A variable outside private memory.
pub struct Variable {
    pub symbol: String,
    pub linkage: Linkage,
    pub ty: CType,
    pub space: Space,
    pub align: Option<u64>,
    pub is_constant: bool,
    pub home: Home,
    /// Without one, it is zero, or undefined in local memory.
    pub initial: Option<Id>,
    pub debug: Option<DebugVariable>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    Program,
    /// Another unit defines it.
    Elsewhere,
    /// The host keeps it, and passes it to each kernel that uses it.
    Host,
    /// The start of the local memory whose size a launch chooses.
    DynamicLocal,
}

pub struct Block {
    pub instructions: Vec<Instruction>,
    pub terminator: Option<Terminator>,
    pub end: Option<Location>,
}

#[derive(Clone, Debug)]
pub enum Terminator {
    Jump(Label),
    Branch(Id, [Label; 2]),
    Switch { value: Id, cases: Vec<(u64, Label)>, default: Label },
    Return(Option<Id>),
    Unreachable,
}

impl Terminator {
    pub fn operand(&self) -> Option<Id> {
        match *self {
            Self::Branch(value, _) | Self::Switch { value, .. } => Some(value),
            Self::Return(value) => value,
            Self::Jump(_) | Self::Unreachable => None,
        }
    }

    /// One for each edge.
    pub fn targets(&self) -> Vec<Label> {
        match self {
            Self::Jump(target) => vec![*target],
            Self::Branch(_, targets) => targets.to_vec(),
            Self::Switch { cases, default, .. } => cases.iter().map(|case| case.1).chain([*default]).collect(),
            Self::Return(_) | Self::Unreachable => Vec::new(),
        }
    }
}

pub struct Instruction {
    pub op: Op,
    pub args: Ids,
    /// Of type `void` if there is none.
    pub result: Id,
    pub at: Option<Location>,
}

/// The outcomes of comparing two floats. A comparison holds for a set of them.
pub mod outcome {
    pub const EQUAL: u8 = 1;
    pub const GREATER: u8 = 2;
    pub const LESS: u8 = 4;
    pub const UNORDERED: u8 = 8;
}

/// Each comment gives the operands. Arithmetic works on each component of a vector.
#[derive(Clone, Debug)]
pub enum Op {
    /// `a, b`
    Binary(Binary),
    /// `a, b`: one whose signed result is promised to fit.
    SignedBinary(Binary),
    /// `a`
    Negate,
    Not,
    /// `a, b`: of integers or pointers.
    Compare(Compare),
    /// `a, b`: with these [outcomes](outcome).
    CompareFloats(u8),
    /// `a`: between numbers, as a cast in C, or between a pointer and an integer. An integer that becomes a `bool` is cut.
    Convert {
        is_signed: bool,
    },
    /// `a`: the same bits, or the same parts, as another type.
    Reinterpret,
    /// `condition, a, b`
    Select,

    /// `parts`. For a vector they may be vectors.
    Construct,
    /// `composite`: the part at this path.
    Extract(Vec<u32>),
    /// `composite, part`
    Insert(Vec<u32>),
    /// `vector, index`
    ExtractAt,
    /// `vector, component, index`
    InsertAt,
    /// `a, b`: components of the two vectors, counted together. `None` is undefined.
    Shuffle(Vec<Option<u32>>),

    /// The address of a new private variable.
    Allocate {
        ty: CType,
        align: Option<u64>,
    },
    /// `pointer, indices`: the first steps over objects of this type, and the rest choose parts.
    Offset(CType),
    /// `pointer`
    Load(MemoryAccess),
    /// `pointer, value`
    Store(MemoryAccess),
    /// `target, source, bytes`: the two are apart, or the same.
    Copy {
        target: MemoryAccess,
        source: MemoryAccess,
    },
    /// `target, byte, bytes`
    Fill(MemoryAccess),
    /// `pointer`: the private variable is undefined again.
    StartLifetime,
    /// `order, order on failure, scope, pointer, operands`, numbered as in [`wavegrind_ir::memory_order`] and its kin.
    Atomic {
        op: AtomicOp,
        is_legacy: bool,
    },

    /// `arguments`
    Call(FunctionId),
    /// `arguments`: one of OpenCL C's functions. If it takes only scalars, it is called for each component.
    Builtin(Arc<str>),
    /// `format, arguments`
    Printf,
    /// `strings`: the work-item ends. The first string that is a constant follows the text, which completes "work-item 5 ...".
    Trap(Arc<str>),
    /// `condition, operands`
    Guard(Hazard),

    /// A value for each of these predecessors.
    Phi(Vec<Label>),
    /// `address`, or nothing if the variable has none.
    Declare(Box<DebugVariable>),
    /// It is an error, with this message, if a kernel reaches this.
    Refusal(String),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct MemoryAccess {
    /// Without one, that of the type is promised.
    pub align: Option<u64>,
    pub is_volatile: bool,
}
