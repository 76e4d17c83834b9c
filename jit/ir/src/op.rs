//! Value types and operations, with their meaning.

use crate::{FuncId, Hazard, LaneFunction, Lanes, Scope, Service, Space};

/// The type of a value. Integers have no sign; operations do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    /// Never loaded or stored: a `bool` in memory is an `I8`.
    Bool,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    /// An allocation and an offset into it. In memory it is a device address of the target's width.
    Ptr,
}

impl Type {
    #[inline]
    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::I8 => 8,
            Self::I16 => 16,
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 | Self::Ptr => 64,
        }
    }

    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether a lane of this type takes 8 bytes rather than 4.
    #[inline]
    pub fn is_wide(self) -> bool {
        self.bits() == 64
    }

    /// Every bit of the type set.
    #[inline]
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// Reads a value's bits as a signed number.
    #[inline]
    pub fn sign_extend(self, bits: u64) -> i64 {
        let unused = 64 - self.bits();
        (bits << unused) as i64 >> unused
    }

    /// The one NaN that arithmetic on this float type gives: positive and quiet, with no payload.
    #[inline]
    pub fn canonical_nan(self) -> u64 {
        if self.is_wide() { 0x7ff8 << 48 } else { 0x7fc0 << 16 }
    }

    /// The integer type of the same width.
    pub fn as_integer(self) -> Self {
        match self {
            Self::F32 => Self::I32,
            Self::F64 | Self::Ptr => Self::I64,
            other => other,
        }
    }

    /// The integer type of 1, 2, 4 or 8 bytes.
    #[inline]
    pub fn integer(bytes: u64) -> Self {
        match bytes {
            1 => Self::I8,
            2 => Self::I16,
            4 => Self::I32,
            _ => Self::I64,
        }
    }
}

/// The result has the operand's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// Also for `Bool`.
    Not,
    /// The type's width for 0.
    LeadingZeros,
    /// The type's width for 0.
    TrailingZeros,
    Popcount,
    FNeg,
    FAbs,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    /// Takes an `F32` denormal to the zero of its sign. It is only for devices that flush.
    FlushDenormal,
}

/// Both operands and the result have one type. Integers wrap, and nothing traps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    UMulHigh,
    SMulHigh,
    /// By zero, the four divisions give what an AMD card gives; see [`Op::CheckDivisor`].
    UDiv,
    SDiv,
    URem,
    SRem,
    /// The three bitwise operations also take `Bool`.
    And,
    Or,
    Xor,
    /// Shifts and rotations take the count modulo the type's width.
    Shl,
    LShr,
    AShr,
    RotateLeft,
    UMin,
    UMax,
    SMin,
    SMax,
    FAdd,
    FSub,
    FMul,
    FDiv,
    /// `b < a || isnan(a) ? b : a`: a NaN loses, as in `fmin`.
    FMin,
    /// `a < b || isnan(a) ? b : a`.
    FMax,
}

/// `Eq` to `ULe` also compare pointers. Of the float comparisons only `FNe` holds for a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compare {
    Eq,
    Ne,
    ULt,
    ULe,
    SLt,
    SLe,
    FEq,
    FNe,
    FLt,
    FLe,
}

/// A conversion to the result's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Convert {
    /// To a wider integer; `Bool` gives 0 or 1.
    ZeroExtend,
    /// To a wider integer; `Bool` gives 0 or -1.
    SignExtend,
    /// To a narrower integer, but not to `Bool`.
    Truncate,
    /// Between an integer and the float of its width.
    Bitcast,
    /// From `I32` or `I64`, to nearest even.
    SignedToFloat,
    UnsignedToFloat,
    /// To `I32` or `I64`, towards zero and saturating; a NaN gives 0.
    FloatToSigned,
    FloatToUnsigned,
    /// Between `F32` and `F64`, to nearest even.
    FloatToFloat,
    /// To the device address, of the target's `size_t` type.
    PtrToInt,
    /// From a device address, of the target's `size_t` type.
    IntToPtr,
}

/// What a work-item can ask about its launch. The axis is 0, 1 or 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    /// The first five are `I32`.
    WorkDim,
    /// The work-item's index in its wavefront.
    Lane,
    /// The wavefront's index in its group.
    Wavefront,
    LocalId(u8),
    /// This group's size, which is smaller in the last of non-uniform groups.
    LocalSize(u8),
    /// `I32`, like the five above. The rest are `I64`.
    EnqueuedLocalSize(u8),
    GroupId(u8),
    NumGroups(u8),
    GlobalSize(u8),
    GlobalOffset(u8),
    /// The global id of the group's first work-item: add `LocalId` for the work-item's own.
    GroupStart(u8),
}

impl Query {
    pub fn result_type(self) -> Type {
        use Query::*;
        match self {
            WorkDim | Lane | Wavefront | LocalId(_) | LocalSize(_) | EnqueuedLocalSize(_) => Type::I32,
            GroupId(_) | NumGroups(_) | GlobalSize(_) | GlobalOffset(_) | GroupStart(_) => Type::I64,
        }
    }
}

/// How a load or store was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub space: Space,
    /// The alignment that the source promises, in bytes.
    pub align: u32,
    /// How many bytes the access lies past the aligned address, as a later component of a vector does.
    pub skew: u32,
    pub volatile: bool,
    /// Part of copying a struct, union or array, where undefined bytes are no fault.
    pub aggregate: bool,
}

impl Access {
    pub fn new(space: Space, align: u64) -> Self {
        Self { space, align: align as u32, skew: 0, volatile: false, aggregate: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    /// Takes no operand.
    Load,
    /// Has no result.
    Store,
    Exchange,
    /// Takes the expected value, then the new one.
    CompareExchange,
    Add,
    Sub,
    And,
    Or,
    Xor,
    SMin,
    SMax,
    UMin,
    UMax,
    /// `old >= operand ? 0 : old + 1`
    IncrementUpTo,
    /// `old == 0 || old > operand ? operand : old - 1`
    DecrementFrom,
    /// These three take the word and the operand as floats.
    FAdd,
    FMin,
    FMax,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryOrder {
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    SequentiallyConsistent,
}

impl MemoryOrder {
    pub fn acquires(self) -> bool {
        !matches!(self, Self::Relaxed | Self::Release)
    }

    pub fn releases(self) -> bool {
        !matches!(self, Self::Relaxed | Self::Acquire)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum MemoryScope {
    WorkItem,
    SubGroup,
    WorkGroup,
    Device,
}

/// An atomic access to an `I32` or `I64`. OpenCL 1.2's are relaxed, with device scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Atomic {
    pub op: AtomicOp,
    pub space: Space,
    pub order: MemoryOrder,
    /// That of a compare-and-swap which fails, and so only reads.
    pub failure_order: MemoryOrder,
    pub scope: MemoryScope,
    /// Whether it is one of OpenCL 1.2's.
    pub is_legacy: bool,
}

/// A block counts as run once an active lane has the wanted value in each operand.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reach {
    /// The block's number, from [`Module::mark_blocks`](crate::Module::mark_blocks).
    pub mark: u32,
    /// One for each operand. The passes add them as they move the mark out from under a branch.
    pub wanted: Vec<bool>,
}

/// An operation. Each comment gives `operands -> results`.
///
/// A NaN that an operation computes is [`Type::canonical_nan`]. Those that only move a float or change its sign keep
/// its payload.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Unary(Unary),
    Binary(Binary),
    /// `a, b -> Bool`
    Compare(Compare),
    Convert(Convert),
    /// `a, b, c -> a * b + c`, rounded once.
    Fma,
    /// `Bool, a, b -> a or b`
    Select,
    /// `Ptr, I64 bytes -> Ptr`, which wraps as a 64-bit integer does.
    PtrAdd,
    /// `Ptr, Ptr -> I64 bytes`
    PtrDiff,
    /// `Ptr -> Bool`: whether a generic pointer points into this space. False for null.
    PtrIn(Space),
    Query(Query),
    /// A function of the built-in library.
    Library(&'static LaneFunction),
    /// `Ptr -> components`: 1 to 16 of one type, which lie next to each other.
    Load(Access),
    /// `Ptr, components ->`
    Store(Access),
    /// `Ptr, operands -> the old value`
    Atomic(Atomic),
    /// Something that the device does for the work-item.
    Service(Service),
    /// `arguments -> results`
    Call(FuncId),
    /// `integer ->`: the source divides by this value here.
    CheckDivisor,
    /// `Bool, operands ->`: where the condition holds, the checks hear of a hazard. It changes no result.
    Guard(Hazard),
    /// `Ptr to a slot ->`: its declaration is reached with no initialiser, so it is undefined again.
    Declare,
    /// The work-item ends here, however deep in calls it is. The passes make a return of it.
    Exit,
    /// A statement starts here, seeing this scope's variables. Only the debugger keeps these.
    Statement(Scope),
    /// `Bools ->`: for coverage, notes that a block of the source has run. It changes no result.
    Reach(Reach),

    // The passes make the rest.
    /// `Bool ->`: the source branches on this value, though the branch has become a select.
    Decide,
    /// `float -> the same, or the canonical NaN for any NaN`. With a `Bool` as a second operand, only where that holds.
    CanonicalNan,
    /// `value -> the same`, held once for each lane.
    Spread,
    /// `a, x, b, y -> a + x < b + y`, signed and in the type of `x` and `y`, which are uniform. `a` and `b` are `I32`s
    /// that vary or are 0. Either may be an [`Op::Summarize`], which often answers for all lanes at once.
    LanesLess,
    /// `I32, I64 or Ptr -> the same`, held with its range and shape across the lanes.
    Summarize,
    /// `Ptr base, summary, I32 addend, index -> base + scale * extend(index + addend)`, where only
    /// the index varies by lane and `summary` is its [`Op::Summarize`]. Only accesses use the result.
    /// A wide index has no addend, and if it is a pointer then `base` is an `I64`.
    Address {
        scale: u32,
        signed: bool,
    },
}

impl Op {
    /// Whether the results depend on the operands alone, so that it may be moved, shared or dropped.
    pub fn is_pure(&self) -> bool {
        use Op::*;
        match self {
            Library(function) => function.lanes == Lanes::Independent,
            Load(_) | Store(_) | Atomic(_) | Service(_) | Call(_) => false,
            CheckDivisor | Guard(_) | Declare | Exit | Statement(_) | Reach(_) | Decide => false,
            _ => true,
        }
    }

    /// Whether a lane's results are made from other lanes' operands.
    pub fn crosses_lanes(&self) -> bool {
        match self {
            Self::Library(function) => function.lanes != Lanes::Independent,
            op => matches!(op, Self::Service(Service::Collective(..))),
        }
    }

    /// Whether it takes and gives floats as numbers, rather than moving their bits.
    pub fn is_arithmetic(&self) -> bool {
        match self {
            Self::Unary(op) => !matches!(op, Unary::FNeg | Unary::FAbs),
            Self::Library(function) => function.lanes == Lanes::Independent,
            Self::Binary(_) | Self::Compare(_) | Self::Fma | Self::Convert(Convert::FloatToFloat) => true,
            _ => false,
        }
    }

    /// The address space of a load, store or atomic, whose first operand is its pointer.
    pub fn accessed_space(&self) -> Option<Space> {
        match self {
            Self::Load(access) | Self::Store(access) => Some(access.space),
            Self::Atomic(atomic) => Some(atomic.space),
            _ => None,
        }
    }
}
