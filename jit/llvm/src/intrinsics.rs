//! LLVM's own functions, and those that stand for an instruction of AMD's cards.

use crate::calls::Call;
use crate::module::Reader;
use crate::synchronisation::Ordering;
use anyhow::Result;
use wavegrind_ir::{AtomicOp, Binary, Compare, Scalar, Space};
use wavegrind_lowlevel::{Id, MemoryAccess, Op, types};

/// OpenCL C calls these the same.
const SAME_NAMES: [&str; 27] = [
    "acos", "asin", "atan", "atan2", "ceil", "copysign", "cos", "cosh", "exp", "exp10", "exp2", "fabs", "floor", "fma",
    "ldexp", "log", "log10", "log2", "pow", "rint", "round", "sin", "sinh", "sqrt", "tan", "tanh", "trunc",
];

/// The instructions whose built-in has an `f` for `float`.
const ON_FLOATS: [&str; 12] =
    ["class", "cos", "exp2", "fmed3", "fract", "frexp_exp", "frexp_mant", "ldexp", "log", "rcp", "rsq", "sin"];

/// A name without the types that it is overloaded for, such as `.f32` and `.p0`.
fn stem(mut name: &str) -> &str {
    let is_type = |part: &str| matches!(part.as_bytes(), [b'i' | b'f' | b'p' | b'v', b'0'..=b'9', ..]);
    while let Some((start, _)) = name.rsplit_once('.').filter(|(_, last)| is_type(last)) {
        name = start;
    }
    name
}

/// OpenCL C's function, how many of the arguments it takes, and whether its integers are signed.
fn renamed(name: &str) -> Option<(&str, usize, bool)> {
    Some(match name {
        _ if SAME_NAMES.contains(&name) => (name, usize::MAX, true),
        "fmuladd" => ("fma", 3, false),
        "nearbyint" | "roundeven" => ("rint", 1, false),
        "minnum" | "minimumnum" => ("fmin", 2, false),
        "maxnum" | "maximumnum" => ("fmax", 2, false),
        "powi" => ("pown", 2, true),
        "ctpop" => ("popcount", 1, false),
        "ctlz" => ("clz", 1, false),
        "cttz" => ("ctz", 1, false),
        "abs" => ("abs", 1, true),
        "smin" | "umin" => ("min", 2, name == "smin"),
        "smax" | "umax" => ("max", 2, name == "smax"),
        "sadd.sat" | "uadd.sat" => ("add_sat", 2, name == "sadd.sat"),
        "ssub.sat" | "usub.sat" => ("sub_sat", 2, name == "ssub.sat"),
        _ => return None,
    })
}

impl Reader<'_, '_> {
    /// `name` lacks its `llvm.`. `None` if it is unknown.
    pub fn intrinsic(&mut self, name: &str, call: &Call) -> Result<Option<Id>> {
        let name = stem(name);
        let ty = call.ty.clone();
        if let Some(instruction) = name.strip_prefix("amdgcn.") {
            return self.amdgcn(&instruction.replace('.', "_"), call).map(Some);
        }
        if let Some((function, count, is_signed)) = renamed(name) {
            let args = Vec::from_iter(
                call.args.iter().take(count).map(|&arg| if is_signed { self.writer.signed(arg) } else { arg }),
            );
            return Ok(Some(self.writer.builtin(function, &args, ty)));
        }
        let access = |index: usize| MemoryAccess {
            align: call.alignments[index],
            is_volatile: call.args.get(3).and_then(|&flag| self.writer.program.known_bits(flag)) == Some(1),
        };
        Ok(Some(match name {
            "assume" | "lifetime.end" | "donothing" | "sideeffect" | "prefetch" => self.nothing(),
            "lifetime.start" => self.writer.effect(Op::StartLifetime, call.args.last().copied().as_slice()),
            "trap" | "debugtrap" | "ubsantrap" => self.writer.effect(Op::Trap("traps".into()), &[]),
            "expect" | "expect.with.probability" | "canonicalize" | "launder.invariant.group" => call.first::<1>()?[0],
            "readcyclecounter" | "readsteadycounter" => self.read_clock(),
            "is.constant" => self.writer.bits(&ty, 0),
            "memcpy" | "memcpy.inline" => {
                let args = call.first::<3>()?;
                self.writer.effect(Op::Copy { target: access(0), source: access(1) }, &args)
            }
            "memset" | "memset.inline" => {
                let args = call.first::<3>()?;
                self.writer.effect(Op::Fill(access(0)), &args)
            }
            "memmove" => self.writer.builtin("__builtin_memmove", &call.first::<3>()?, ty),
            "bitreverse" | "bswap" => {
                self.writer.builtin(&format!("__builtin_{name}{}", 8 * types::scalar(&ty)?.size()), &call.args, ty)
            }
            "lrint" | "llrint" | "lround" | "llround" => {
                let [x] = call.first()?;
                let whole = self.writer.builtin(name.trim_start_matches('l'), &[x], self.writer.ty(x).clone());
                self.writer.emit(Op::Convert { is_signed: true }, &[whole], ty)
            }
            "frexp" | "modf" | "sincos" => self.with_second_result(name, call)?,
            "is.fpclass" => self.amdgcn("class", call)?,
            "fshl" | "fshr" => self.funnel_shift(name == "fshl", call)?,
            _ if let Some(operation) = name.strip_suffix(".with.overflow") => {
                let op = match operation.get(1..) {
                    Some("add") => Binary::Add,
                    Some("sub") => Binary::Sub,
                    _ => Binary::Mul,
                };
                let [a, b] = call.first()?;
                let pair = self.writer.with_overflow(op, operation.starts_with('s'), a, b);
                self.writer.emit(Op::Construct, &pair, ty)
            }
            _ => return Ok(None),
        }))
    }

    /// LLVM returns a pair where OpenCL C stores through a pointer.
    fn with_second_result(&mut self, name: &str, call: &Call) -> Result<Id> {
        let [x] = call.first()?;
        let second = types::part(&call.ty, 1)?.0;
        let stored = types::shaped(types::with_sign(types::scalar(second)?, true), second);
        let place = self.writer.emit(
            Op::Allocate { ty: stored.clone(), align: None },
            &[],
            types::pointer(stored.clone(), Space::Private),
        );
        let first = self.writer.builtin(name, &[x, place], self.writer.ty(x).clone());
        let second = self.writer.emit(Op::Load(MemoryAccess::default()), &[place], stored);
        Ok(self.writer.emit(Op::Construct, &[first, second], call.ty.clone()))
    }

    /// Shifts two values that lie end to end, and keeps the one at the end that they move to.
    fn funnel_shift(&mut self, is_left: bool, call: &Call) -> Result<Id> {
        let [high, low, count] = call.first()?;
        let mask = 8 * types::scalar(&call.ty)?.size() - 1;
        let (kept, other, with, against) =
            if is_left { (high, low, Binary::Shl, Binary::LShr) } else { (low, high, Binary::LShr, Binary::Shl) };
        let writer = &mut *self.writer;
        let count = writer.binary_with(Binary::And, count, mask);
        let moved = writer.binary(with, kept, count);
        // Two steps, as one by the whole width would be none.
        let rest = writer.binary_with(Binary::Xor, count, mask);
        let halfway = writer.binary_with(against, other, 1);
        let entering = writer.binary(against, halfway, rest);
        Ok(writer.binary(Binary::Or, moved, entering))
    }

    /// `name` has underscores, as clang's built-ins do.
    fn amdgcn(&mut self, name: &str, call: &Call) -> Result<Id> {
        let ty = call.ty.clone();
        let args = &call.args;
        let first = args.first().and_then(|&first| types::scalar(self.writer.ty(first)).ok());
        let builtin = match name {
            "atomic_inc" | "atomic_dec" => {
                let op = if name == "atomic_inc" { AtomicOp::IncrementUpTo } else { AtomicOp::DecrementFrom };
                return Ok(self.atomic(op, Ordering::RELAXED, &call.first::<2>()?, ty));
            }
            "ds_fadd" | "flat_atomic_fadd" | "global_atomic_fadd" => {
                return Ok(self.atomic(AtomicOp::FAdd, Ordering::RELAXED, &call.first::<2>()?, ty));
            }
            "wave_barrier" => return Ok(self.barrier_of_lanes()),
            "s_memtime" | "s_memrealtime" | "s_sendmsg_rtn" => return Ok(self.read_clock()),
            // The instruction gives 0 for a lane that is not active, but HIP promises nothing.
            "ds_bpermute" if self.body.is_shuffle => {
                let [address, value] = call.first()?;
                let width = self.writer.builtin("__builtin_amdgcn_wavefrontsize", &[], types::UINT);
                let last_lane = self.writer.binary_with(Binary::Sub, width, 1);
                let index = self.writer.binary_with(Binary::LShr, address, 2);
                let lane = self.writer.binary(Binary::And, index, last_lane);
                return Ok(self.writer.builtin("sub_group_shuffle", &[value, lane], ty));
            }
            "is_shared" | "is_private" => {
                let [pointer] = call.first()?;
                let function = if name == "is_shared" { "to_local" } else { "to_private" };
                let narrowed = self.writer.builtin(function, &[pointer], self.writer.ty(pointer).clone());
                return Ok(self.writer.compare_with(Compare::Ne, narrowed, 0));
            }
            "readfirstlane" | "readlane" | "update_dpp" | "mov_dpp" if first == Some(Scalar::Float) => {
                let as_bits =
                    |&arg: &Id| if *self.writer.ty(arg) == ty { self.writer.reinterpret(arg, types::INT) } else { arg };
                let args = Vec::from_iter(args.iter().map(as_bits));
                let bits = self.writer.builtin(&format!("__builtin_amdgcn_{name}"), &args, types::INT);
                return Ok(self.writer.reinterpret(bits, ty));
            }
            "ballot" => format!("ballot_w{}", 8 * types::size(&ty)?),
            "icmp" => if first == Some(Scalar::ULong) { "uicmpl" } else { "uicmp" }.into(),
            "fcmp" | "sqrt" if first != Some(Scalar::Double) => format!("{name}f"),
            _ if ON_FLOATS.contains(&name) && first != Some(Scalar::Double) => format!("{name}f"),
            _ => name.into(),
        };
        Ok(self.writer.builtin(&format!("__builtin_amdgcn_{builtin}"), args, ty))
    }
}
