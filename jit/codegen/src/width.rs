//! The vectors that the wide emitter has, and the operations that it lacks. A plan is made to suit them.

use wavegrind_ir::{Binary, Convert, Op, Type};
use wavegrind_simd::InstructionSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Avx2,
    Avx512,
}

impl Width {
    pub fn of(set: InstructionSet) -> Option<Self> {
        match set {
            InstructionSet::Baseline => None,
            InstructionSet::Avx2 => Some(Self::Avx2),
            InstructionSet::Avx512 => Some(Self::Avx512),
        }
    }

    pub fn choose<T>(self, avx2: T, avx512: T) -> T {
        if self == Self::Avx2 { avx2 } else { avx512 }
    }

    pub fn bytes(self) -> i32 {
        self.choose(32, 64)
    }

    /// Of 32 bits, in one vector.
    pub fn lanes(self) -> i32 {
        self.bytes() / 4
    }
}

/// Whether an operation with this type of result is left to Cranelift, which does it lane by lane.
pub fn lacks(op: &Op, to: Type) -> bool {
    use Binary::*;
    use Convert::*;
    to == Type::I64
        && matches!(
            op,
            Op::Binary(UMulHigh | SMulHigh | UDiv | SDiv | URem | SRem) | Op::Convert(FloatToSigned | FloatToUnsigned)
        )
}
