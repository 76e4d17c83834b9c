//! Rewrites a kernel so that it rounds as another correct device might.

mod bounds;
mod contraction;
mod images;
mod nudger;

pub use images::other_packings;
pub use nudger::Errors;

use super::rewrite::{add_table, instructions, one, repeat, rewrite};
use bounds::{Bound, Operation};
use contraction::Addends;
use nudger::Nudger;
use rustc_hash::FxHashSet;
use wavegrind_ir::{
    Binary, Builder, BuiltinCall, Function, Inst, Module, Op, Scalar, Service, Texel, Type, Value, Values,
};
use wavegrind_maths::half::HALF_TO_FLOAT;

/// No `half` function may be further off than this.
const MOST_HALF_ULPS: f64 = 4.0;
/// For each term of a sum over a group, which a device may add up in any order.
const GROUP_SUM_ULPS: f64 = 4.0;

/// Lets a table of [`Errors`], which it adds to the module, move every result that is not exact by the specification.
/// Returns whether the kernel has any.
pub fn allow_errors(module: &mut Module, kernel: usize) -> bool {
    let addends = &Addends::of(module, kernel);
    let table = add_table(module, Errors::WORDS);
    let original = &module.functions.clone();
    rewrite(module, kernel, |id, b| {
        let function = &original[id];
        let mut rounder = Rounder { function, halves: widened_halves(function), nudger: Nudger::new(b, id, table) };
        move |b: &mut Builder, inst: &Inst| {
            let is_addend = inst.results.first().is_some_and(|&result| addends.contains(id, result));
            rounder.replace(b, inst, is_addend)
        }
    })
}

/// The `float` values that a function makes of `half` ones.
fn widened_halves(function: &Function) -> FxHashSet<Value> {
    let widenings = instructions(function).filter(|inst| inst.op == Op::Library(&HALF_TO_FLOAT));
    widenings.map(|inst| inst.results[0]).collect()
}

/// How many ULPs of the type that computes a `half` make one of its own.
fn ulps_per_half_ulp(ty: Type) -> f64 {
    2f64.powi(if ty == Type::F32 { 23 - 10 } else { 52 - 10 })
}

struct Rounder<'a> {
    function: &'a Function,
    halves: FxHashSet<Value>,
    nudger: Nudger,
}

impl Rounder<'_> {
    fn replace(&mut self, b: &mut Builder, inst: &Inst, is_addend: bool) -> Option<Values> {
        match inst.op {
            Op::Service(Service::ImageRead(texel)) if texel == Texel::Float || b.ty(inst.args[2]) == Type::F32 => {
                return Some(images::read(&mut self.nudger, b, inst));
            }
            Op::Service(Service::ImageWrite(Texel::Float)) => return Some(images::write(&mut self.nudger, b, inst)),
            _ => {}
        }
        let ty = Some(b.ty(*inst.results.first()?)).filter(|ty| ty.is_float())?;
        let call = self.function.builtin_of(inst);
        if call.is_some_and(|call| is_group_sum(call, inst)) {
            return Some(self.moved(b, inst, Bound { argument_ulps: GROUP_SUM_ULPS, ..Bound::ulps(GROUP_SUM_ULPS) }));
        }
        let builtin = call.map(|call| &*call.name);
        let is_half = match call {
            Some(call) => call.result == Scalar::Half,
            None => inst.args.iter().all(|arg| self.halves.contains(arg)),
        };
        let unit = if is_half { ulps_per_half_ulp(ty) } else { 1.0 };
        let bound =
            Operation { op: &inst.op, ty, builtin, options: self.function.float_options }.bound().map(|bound| {
                if is_half { Bound { ulps: bound.ulps.min(MOST_HALF_ULPS) * unit, ..bound } } else { bound }
            });
        let has_bound = bound.is_some_and(|bound| bound.ulps > 0.0);
        let result = match (&inst.op, builtin) {
            // Only `fma` promises one rounding.
            (Op::Fma, _) if builtin != Some("fma") || has_bound => {
                let product = self.nudger.product(b, inst.args[0], inst.args[1], unit);
                b.binary(Binary::FAdd, product, inst.args[2])
            }
            (Op::Binary(Binary::FMul), None) if is_addend && !has_bound => {
                self.nudger.product(b, inst.args[0], inst.args[1], unit)
            }
            _ => return Some(self.moved(b, inst, bound?)),
        };
        one(bound.map_or(result, |bound| self.nudger.within(b, result, bound)))
    }

    /// The instruction again, with each float that it gives moved within a bound.
    fn moved(&mut self, b: &mut Builder, inst: &Inst, bound: Bound) -> Values {
        let mut inst = inst.clone();
        if bound.argument_ulps > 0.0 {
            inst.args[0] = self.nudger.within(b, inst.args[0], Bound::ulps(bound.argument_ulps));
        }
        let mut results = repeat(b, &inst);
        for result in &mut results {
            if b.ty(*result).is_float() {
                *result = self.nudger.within(b, *result, bound);
            }
        }
        results
    }
}

/// Whether it is the instruction that adds or multiplies across the work-items of a group or a sub-group.
fn is_group_sum(call: &BuiltinCall, inst: &Inst) -> bool {
    let crosses_items = match inst.op {
        Op::Library(function) => function.lanes != wavegrind_ir::Lanes::Independent,
        ref op => matches!(op, Op::Service(Service::Collective(..))),
    };
    crosses_items && (call.name.ends_with("_add") || call.name.ends_with("_mul"))
}
