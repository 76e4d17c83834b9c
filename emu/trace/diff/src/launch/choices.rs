//! The choices that the specification leaves to a device, and rewriting a kernel to make each of them otherwise.

use super::rewrite::{compare_with, one, repeat, rewrite, with_int};
use wavegrind_ir::{Binary, Builder, BuiltinCall, Compare, Convert, Inst, Module, Op, Type, Unary, Value, Values};

/// Buffers are aligned to 128 bytes at least, so every object is moved by an odd multiple of that.
const RELOCATION: i64 = 0x1234_5680;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Choice {
    /// Flushes `float` denormals if the emulator keeps them, and else keeps them.
    Denormals,
    /// Has the other of the two wavefront widths.
    Width,
    Addresses,
    /// What comes of a float that its integer type cannot hold.
    Conversion(Overflow),
    /// Multiplies all 32 bits in `mul24` and `mad24`.
    WideFactors,
    /// Gives the second of two equal zeros, and lets a NaN win in `min`, `max` and `clamp`.
    SecondOperand,
    /// Lets a first operand that is a NaN win in `min`, `max` and `clamp`.
    FirstOperand,
}

/// What processors are known to give for a float that is out of an integer's range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Overflow {
    Zero,
    AllOnes,
    /// The top bit of a 32- or 64-bit register.
    RegisterTopBit,
    TopBit,
    /// The low bits of a conversion to `long`.
    Wrapped,
    Clamped,
    /// The low bits of a conversion to a 16-bit type.
    ClampedToShort,
}

impl Choice {
    pub const ALL: [Self; 13] = [
        Self::Denormals,
        Self::Width,
        Self::Addresses,
        Self::WideFactors,
        Self::SecondOperand,
        Self::FirstOperand,
        Self::Conversion(Overflow::RegisterTopBit),
        Self::Conversion(Overflow::Clamped),
        Self::Conversion(Overflow::Wrapped),
        Self::Conversion(Overflow::Zero),
        Self::Conversion(Overflow::AllOnes),
        Self::Conversion(Overflow::TopBit),
        Self::Conversion(Overflow::ClampedToShort),
    ];

    /// What a result depends on, if this choice changes it.
    pub fn subject(self) -> &'static str {
        match self {
            Self::Denormals => "whether denormals are flushed to zero",
            Self::Width => "the sub-group size",
            Self::Addresses => "the addresses of objects",
            Self::Conversion(_) => "a float that is out of range for its conversion",
            Self::WideFactors => "an operand that is out of range for a mul24",
            Self::SecondOperand | Self::FirstOperand => "the minimum or maximum of two zeros, or with a NaN",
        }
    }

    /// Returns whether the kernel could now behave otherwise. For [`Self::Width`], the module has been built anew.
    pub fn apply(self, module: &mut Module, kernel: usize) -> bool {
        match self {
            Self::Denormals => module.target.flush_denormals ^= true,
            Self::Width => {}
            _ => return rewrite(module, kernel, |_, _| move |b: &mut Builder, inst: &Inst| self.replace(b, inst)),
        }
        true
    }

    fn replace(self, b: &mut Builder, inst: &Inst) -> Option<Values> {
        if self == Self::Addresses {
            return relocate(b, inst);
        }
        let call = b.function.builtin_of(inst)?.clone();
        match (self, &inst.op, &*call.name) {
            // These cut the factors down to 24 bits.
            (Self::WideFactors, Op::Binary(Binary::Shl | Binary::AShr | Binary::And), "mul24" | "mad24") => {
                one(inst.args[0])
            }
            (Self::SecondOperand, &Op::Binary(op @ (Binary::FMin | Binary::FMax)), "fmin" | "fmax") => {
                one(b.binary(op, inst.args[1], inst.args[0]))
            }
            (
                Self::SecondOperand | Self::FirstOperand,
                &Op::Binary(op @ (Binary::FMin | Binary::FMax)),
                "min" | "max" | "clamp",
            ) => {
                let [first, second] = [inst.args[0], inst.args[1]];
                let [default, other] = if self == Self::FirstOperand { [first, second] } else { [second, first] };
                let [low, high] = if op == Binary::FMin { [other, default] } else { [default, other] };
                let other_wins = b.compare(Compare::FLt, low, high);
                one(b.select(other_wins, other, default))
            }
            (Self::Conversion(overflow), Op::Convert(Convert::FloatToSigned | Convert::FloatToUnsigned), name)
                if name == BuiltinCall::CAST || name.starts_with("convert_") && !name.contains("_sat") =>
            {
                one(convert(b, inst, &call, overflow))
            }
            _ => None,
        }
    }
}

fn relocate(b: &mut Builder, inst: &Inst) -> Option<Values> {
    match inst.op {
        Op::Convert(Convert::PtrToInt) => {
            let address = repeat(b, inst)[0];
            one(with_int(b, Binary::Add, address, RELOCATION))
        }
        Op::Convert(Convert::IntToPtr) => {
            let address = with_int(b, Binary::Sub, inst.args[0], RELOCATION);
            one(b.convert(Convert::IntToPtr, address, Type::Ptr))
        }
        _ => None,
    }
}

/// The instruction converts to 32 or 64 bits. The call then cuts that down, if its result is narrower.
fn convert(b: &mut Builder, inst: &Inst, call: &BuiltinCall, overflow: Overflow) -> Value {
    let float = inst.args[0];
    let saturated = repeat(b, inst)[0];
    let register = b.ty(saturated);
    let bits = 8 * call.result.size() as u32;
    let is_signed = call.result.is_signed_integer();
    let range = |bits: u32| if is_signed { -(1i128 << (bits - 1))..1 << (bits - 1) } else { 0..1i128 << bits };

    let whole = b.unary(Unary::Trunc, float);
    let least = b.float(b.ty(float), range(bits).start as f64);
    let is_above = b.compare(Compare::FLe, least, whole);
    let is_below = compare_with(b, Compare::FLt, whole, range(bits).end as f64);
    let fits = b.binary(Binary::And, is_above, is_below);

    let clamp = |b: &mut Builder, bits: u32| {
        if bits >= register.bits() {
            return saturated;
        }
        let raised = with_int(b, Binary::SMax, saturated, range(bits).start as i64);
        with_int(b, Binary::SMin, raised, range(bits).end as i64 - 1)
    };
    let otherwise = match overflow {
        Overflow::Zero => b.int(register, 0),
        Overflow::AllOnes => b.int(register, -1),
        Overflow::RegisterTopBit => b.int(register, 1 << (register.bits() - 1)),
        Overflow::TopBit => b.int(register, 1 << (bits - 1)),
        Overflow::Wrapped => {
            let wide = b.convert(Convert::FloatToSigned, float, Type::I64);
            // Beyond the range of `long`, x86 gives that type's top bit.
            let is_within = compare_with(b, Compare::FLt, float, 2f64.powi(63));
            let top_bit = b.int(Type::I64, i64::MIN);
            let wide = b.select(is_within, wide, top_bit);
            b.resize(wide, register, true)
        }
        Overflow::Clamped => clamp(b, bits),
        Overflow::ClampedToShort => clamp(b, bits.max(16)),
    };
    b.select(fits, saturated, otherwise)
}
