//! Checks that IR is well formed: types agree and definitions dominate their uses.

use crate::*;
use cranelift_entity::SecondaryMap;

/// The first fault in any function.
pub fn verify(module: &Module) -> Result<(), String> {
    module.functions.values().try_for_each(|function| verify_function(module, function))
}

/// The first fault in one function, which need not be stored in the module.
pub fn verify_function(module: &Module, function: &Function) -> Result<(), String> {
    let cfg = Cfg::new(function);
    let mut defined = SecondaryMap::<Value, Option<Block>>::new();
    let types = |values: &[Value]| values.iter().map(|&value| function.ty(value)).collect::<Vec<_>>();
    for &block in &cfg.order {
        let data = &function.blocks[block];
        let fault = |what: String| Err(format!("in {}, {block}: {what}", function.name));
        let available = |defined: &SecondaryMap<_, _>, value: Value| {
            function.values[value].constant.is_some() || matches!(defined[value], Some(at) if cfg.dominates(at, block))
        };
        data.params.iter().for_each(|&param| defined[param] = Some(block));
        for inst in &data.insts {
            if let Some(value) = inst.args.iter().find(|&&value| !available(&defined, value)) {
                return fault(format!("{value} is not defined at `{}`", function.display_inst(inst)));
            }
            let args = types(&inst.args);
            if !is_well_typed(module, &inst.op, &args, &types(&inst.results)) {
                return fault(format!("`{}` cannot take {args:?}", function.display_inst(inst)));
            }
            inst.results.iter().for_each(|&result| defined[result] = Some(block));
        }
        if let Some(value) = data.terminator.uses().find(|&value| !available(&defined, value)) {
            return fault(format!("{value} is not defined at the terminator"));
        }
        let fits =
            |edge: &Edge| edge.to != function.entry && types(&edge.args) == types(&function.blocks[edge.to].params);
        let own_fits = match &data.terminator {
            Terminator::Jump(_) => true,
            Terminator::Branch(condition, _) => function.ty(*condition) == Type::Bool,
            Terminator::Return(values) => types(values) == function.results,
        };
        if !own_fits || !data.terminator.edges().iter().all(fits) {
            return fault(format!("the types of {:?} do not fit", data.terminator));
        }
    }
    Ok(())
}

fn is_integer(ty: Type) -> bool {
    matches!(ty, Type::I8 | Type::I16 | Type::I32 | Type::I64)
}

fn is_well_typed(module: &Module, op: &Op, args: &[Type], results: &[Type]) -> bool {
    use Type::*;
    let components =
        |types: &[Type]| (1..=16).contains(&types.len()) && types.iter().all(|&ty| ty == types[0] && ty != Bool);
    match (op, args, results) {
        (Op::Unary(op), &[a], &[result]) => {
            a == result
                && match op {
                    Unary::Not => is_integer(a) || a == Bool,
                    Unary::LeadingZeros | Unary::TrailingZeros | Unary::Popcount => is_integer(a),
                    _ => a.is_float(),
                }
        }
        (Op::Binary(op), &[a, b], &[result]) => {
            use Binary::*;
            (a, b) == (result, result)
                && match op {
                    And | Or | Xor => is_integer(a) || a == Bool,
                    FAdd | FSub | FMul | FDiv | FMin | FMax => a.is_float(),
                    _ => is_integer(a),
                }
        }
        (Op::Compare(op), &[a, b], [Bool]) => {
            use Compare::*;
            a == b
                && match op {
                    Eq | Ne => !a.is_float(),
                    ULt | ULe => is_integer(a) || a == Ptr,
                    SLt | SLe => is_integer(a),
                    FEq | FNe | FLt | FLe => a.is_float(),
                }
        }
        (Op::Convert(op), &[from], &[to]) => converts(*op, from, to, module.target),
        (Op::Fma, &[a, b, c], &[result]) => a.is_float() && [a, b, c] == [result; 3],
        (Op::Select, &[Bool, a, b], &[result]) => [a, b] == [result; 2],
        (Op::PtrAdd, [Ptr, I64], [Ptr]) | (Op::PtrDiff, [Ptr, Ptr], [I64]) | (Op::PtrIn(_), [Ptr], [Bool]) => true,
        (Op::Query(query), [], &[result]) => query.result_type() == result,
        (Op::Library(function), ..) => {
            let held = |ty: &Type| if *ty == Bool { I32 } else { *ty };
            let same = |a: &[Type], b: &[Type]| a.iter().map(held).eq(b.iter().map(held));
            same(function.params, args) && same(function.results, results)
        }
        (Op::Load(_), [Ptr], _) => components(results),
        (Op::Store(_), [Ptr, values @ ..], []) => components(values),
        (Op::Atomic(atomic), [Ptr, operands @ ..], _) => {
            let counts = match atomic.op {
                AtomicOp::Load => (0, 1),
                AtomicOp::Store => (1, 0),
                AtomicOp::CompareExchange => (2, 1),
                _ => (1, 1),
            };
            let all = |ty| operands.iter().chain(results).all(|&other| other == ty);
            (operands.len(), results.len()) == counts && (all(I32) || all(I64))
        }
        (Op::Service(service), ..) => serves(service, args, results),
        (Op::Call(callee), ..) => module.functions.get(*callee).is_some_and(|callee| {
            callee.results == results && callee.params().iter().map(|&param| callee.ty(param)).eq(args.iter().copied())
        }),
        (Op::CheckDivisor, &[a], []) => is_integer(a),
        (Op::Declare, [Ptr], []) | (Op::Statement(_) | Op::Exit, [], []) | (Op::Decide, [Bool], []) => true,
        (Op::Guard(_), [Bool, ..], []) => true,
        (Op::Reach(reach), args, []) => args.len() == reach.wanted.len() && args.iter().all(|&arg| arg == Bool),
        (Op::LanesLess, [I32, I32, I32, I32] | [I32, I64, I32, I64], [Bool]) => true,
        (Op::CanonicalNan, [a] | [a, Bool], [result]) => a.is_float() && a == result,
        (Op::Spread | Op::Summarize, [a], [result]) => a == result,
        (Op::Address { .. }, [Ptr, I32 | I64, I32, _] | [I64, Ptr, I32, Ptr], [Ptr]) => true,
        _ => false,
    }
}

fn converts(op: Convert, from: Type, to: Type, target: Target) -> bool {
    let is_word = |ty| matches!(ty, Type::I32 | Type::I64);
    match op {
        Convert::ZeroExtend | Convert::SignExtend => {
            (is_integer(from) || from == Type::Bool) && is_integer(to) && from.bits() < to.bits()
        }
        Convert::Truncate => is_integer(from) && is_integer(to) && from.bits() > to.bits(),
        Convert::Bitcast => from != to && from.as_integer() == to.as_integer(),
        Convert::SignedToFloat | Convert::UnsignedToFloat => is_word(from) && to.is_float(),
        Convert::FloatToSigned | Convert::FloatToUnsigned => from.is_float() && is_word(to),
        Convert::FloatToFloat => from != to && from.is_float() && to.is_float(),
        Convert::PtrToInt => (from, to) == (Type::Ptr, target.size_type()),
        Convert::IntToPtr => (to, from) == (Type::Ptr, target.size_type()),
    }
}

fn serves(service: &Service, args: &[Type], results: &[Type]) -> bool {
    use Type::*;
    match (service, args, results) {
        (Service::Barrier(_) | Service::SubGroupBarrier(_) | Service::Fence(..) | Service::WaitEvent, [I32], []) => {
            true
        }
        (Service::Barrier(_), [I32, I32], []) => true,
        (Service::AsyncCopy { .. }, [Ptr, Ptr, I64, I64, I64, I32], [I32]) => true,
        (Service::Collective(Collective::Broadcast, _), [a, I32], [result]) => a == result,
        (Service::Collective(..), [a], [result]) => a == result,
        (Service::Printf(_), _, [I32]) | (Service::ImageQuery(_), [Ptr], [I32]) => true,
        (Service::ImageRead(_), [Ptr, I32, F32, F32, F32] | [Ptr, I32, I32, I32, I32], [_, _, _, _]) => true,
        (Service::ImageWrite(_), [Ptr, I32, I32, I32, _, _, _, _], []) => true,
        _ => false,
    }
}
