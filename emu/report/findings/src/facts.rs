//! What a finding in a kernel is about, as fields. Its prose is made from these, and nothing needs to read that.

use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Which way of going wrong it is, where its kind has several. Reports give these names, so they must never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    // `out-of-bounds`
    PastEnd,
    BeforeStart,
    NullPointer,
    StrayPointer,
    OutsideRow,
    OutsideMember,
    OutsideImage,
    // `access-mode`
    ReadOnly,
    WriteOnly,
    TexelType,
    Sampler,
    // `uninitialized`
    UndefinedCondition,
    UndefinedAddress,
    UndefinedOperand,
    UndefinedStore,
    UndefinedUpdate,
    // `data-race`
    BetweenGroups,
    BetweenWavefronts,
    LostUpdate,
    OneInstruction,
    NarrowScope,
    OwnImageWrite,
    // `async-copy`. `barrier-divergence` has `ArgumentsDiffer` too
    NotReached,
    ArgumentsDiffer,
    UsedBeforeWait,
    NeverWaitedFor,
    // `hang`
    LoopBudget,
    Deadlock,
    Lockstep,
    TooManyGroups,
    StartOrder,
    // `order-dependence`
    WrongResult,
    Rounding,
    ItemOrder,
    CommandOrder,
    // `sub-group`, with `NotReached` and `ArgumentsDiffer`
    InactiveLane,
    ArgumentRange,
    NarrowMask,
    // `overflow`
    Conversion,
    WideFactor,
    SignedOverflow,
    WideShift,
    // `argument-mismatch`
    IntegerForFloat,
    FloatForInteger,
    PrintfFormat,
    // `aliasing`
    Restrict,
    ImageInPlace,
    TypePunning,
    // `portability`
    PlainInline,
    /// One that a later release has added.
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Read,
    Write,
    /// Both, atomically.
    Update,
}

impl Action {
    pub fn verb(self) -> &'static str {
        match self {
            Self::Read => "reads",
            Self::Write => "writes",
            Self::Update => "updates",
        }
    }
}

/// Who does what at one of a finding's locations, as far as that applies.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Party {
    /// Its global id.
    pub work_item: Option<[u64; 3]>,
    pub action: Option<Action>,
    /// The kernel's name for the buffer, image or variable.
    pub object: Option<String>,
    /// Counted from the object's start.
    pub bytes: Option<Range<i64>>,
    /// An expression for what holds the first of those, such as `tile[3][1].x`.
    pub element: Option<String>,
}
