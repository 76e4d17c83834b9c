//! Rebuilds a function instruction by instruction, folding and sharing pure ones on the way.

use crate::{Loops, Uniformity, fold};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use wavegrind_ir::*;

/// For each value that has been replaced, its replacement.
#[derive(Default)]
pub struct Substitution {
    map: SecondaryMap<Value, Option<Value>>,
    any: bool,
}

impl Substitution {
    pub fn set(&mut self, old: Value, new: Value) {
        debug_assert_ne!(old, self.get(new));
        self.map[old] = Some(self.get(new));
        self.any = true;
    }

    pub fn get(&self, mut value: Value) -> Value {
        while let Some(next) = self.map[value] {
            value = next;
        }
        value
    }

    /// Returns whether anything was substituted.
    pub fn apply(&self, function: &mut Function, blocks: &[Block]) -> bool {
        for &block in blocks.iter().filter(|_| self.any) {
            let data = &mut function.blocks[block];
            data.insts.iter_mut().flat_map(|inst| &mut inst.args).for_each(|arg| *arg = self.get(*arg));
            data.terminator.map_uses(|value| self.get(value));
        }
        self.any
    }
}

/// A pure instruction with one result.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Expr {
    pub op: Op,
    pub args: Values,
    pub ty: Type,
}

pub struct Rewriter<'a> {
    pub function: &'a mut Function,
    cfg: &'a Cfg,
    wavefront: Option<(&'a Loops, &'a mut Uniformity)>,
    definitions: SecondaryMap<Value, Option<Expr>>,
    shared: FxHashMap<Expr, (Value, Block)>,
    /// The latest block to have each guard or mark.
    announced: FxHashMap<(Op, Values, Origin), Block>,
    substitution: Substitution,
    block: Block,
    origin: Origin,
    out: Vec<Inst>,
}

impl<'a> Rewriter<'a> {
    pub fn new(function: &'a mut Function, cfg: &'a Cfg) -> Self {
        Self {
            block: function.entry,
            definitions: SecondaryMap::with_capacity(function.values.len()),
            function,
            cfg,
            wavefront: None,
            shared: FxHashMap::default(),
            announced: FxHashMap::default(),
            substitution: Substitution::default(),
            origin: Origin::default(),
            out: Vec::new(),
        }
    }

    /// For passes after uniformity analysis: new values are classified, and none is reused outside its loop.
    pub fn within(self, loops: &'a Loops, uniformity: &'a mut Uniformity) -> Self {
        Self { wavefront: Some((loops, uniformity)), ..self }
    }

    /// Hands each instruction to `visit`, which pushes whatever is to stand in its place.
    pub fn run(mut self, mut visit: impl FnMut(&mut Self, Inst)) {
        for block in self.cfg.dominator_preorder() {
            self.block = block;
            let insts = std::mem::take(&mut self.function.blocks[block].insts);
            self.out.reserve(insts.len());
            for mut inst in insts {
                inst.args.iter_mut().for_each(|arg| *arg = self.substitution.get(*arg));
                self.origin = inst.origin;
                visit(&mut self, inst);
            }
            let data = &mut self.function.blocks[block];
            data.insts = std::mem::take(&mut self.out);
            data.terminator.map_uses(|value| self.substitution.get(value));
        }
    }

    pub fn push(&mut self, inst: Inst) {
        match (&inst.op, &inst.results[..]) {
            (op, &[result]) if op.is_pure() => match fold::fold(self, op, &inst.args, self.ty(result)) {
                Some(folded) => self.replace(result, folded),
                None => self.push_unfolded(inst),
            },
            (Op::Decide, _) if self.bits(inst.args[0]).is_some() => {}
            (Op::Guard(_), _) if self.bits(inst.args[0]) == Some(0) => {}
            // Each subscript in the source has a finding of its own, which may be the only one that is not suppressed.
            (Op::Guard(Hazard::LeavesArray { .. }), _) => self.push_once(inst.origin, inst),
            (Op::Reach(_), _) => self.push_once(Origin::default(), inst),
            _ => self.push_unfolded(inst),
        }
    }

    /// Drops a guard or a mark if the same one, for the same origin, dominates it.
    fn push_once(&mut self, origin: Origin, inst: Inst) {
        let key = (inst.op.clone(), inst.args.clone(), origin);
        if !self.announced.get(&key).is_some_and(|&block| self.is_in_scope(block)) {
            self.announced.insert(key, self.block);
            self.out.push(inst);
        }
    }

    pub fn push_unfolded(&mut self, inst: Inst) {
        if inst.op.is_pure() {
            if let [result] = inst.results[..] {
                let expr = Expr { op: inst.op.clone(), args: inst.args.clone(), ty: self.ty(result) };
                if let Some(existing) = self.available(&expr) {
                    return self.replace(result, existing);
                }
                self.shared.insert(expr.clone(), (result, self.block));
                self.definitions[result] = Some(expr);
            }
            if let Some((_, uniformity)) = &mut self.wavefront {
                uniformity.classify(&inst);
            }
        }
        self.out.push(inst);
    }

    fn available(&self, expr: &Expr) -> Option<Value> {
        let &(value, block) = self.shared.get(expr)?;
        self.is_in_scope(block).then_some(value)
    }

    /// Whether what a block has computed still holds in the present one.
    fn is_in_scope(&self, block: Block) -> bool {
        let is_in_loop =
            self.wavefront.as_ref().is_none_or(|(loops, _)| loops.encloses(loops.innermost(block), self.block));
        is_in_loop && self.cfg.dominates(block, self.block)
    }

    pub fn replace(&mut self, old: Value, new: Value) {
        self.substitution.set(old, new);
    }

    /// A value's replacement, or the value itself if it has none.
    pub fn current(&self, value: Value) -> Value {
        self.substitution.get(value)
    }

    /// Emits a pure operation, unless it folds or is there already.
    pub fn make(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let result = self.function.new_value(ty);
        self.push(Inst::new(op, args, &[result], self.origin));
        self.substitution.get(result)
    }

    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.make(Op::Unary(op), &[a], self.ty(a))
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.make(Op::Binary(op), &[a, b], self.ty(a))
    }

    /// A binary operation whose second operand is a constant.
    pub fn binary_with(&mut self, op: Binary, a: Value, bits: u64) -> Value {
        let b = self.constant(self.ty(a), bits);
        self.binary(op, a, b)
    }

    pub fn compare(&mut self, op: Compare, a: Value, b: Value) -> Value {
        self.make(Op::Compare(op), &[a, b], Type::Bool)
    }

    pub fn convert(&mut self, op: Convert, a: Value, to: Type) -> Value {
        if self.ty(a) == to { a } else { self.make(Op::Convert(op), &[a], to) }
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.make(Op::Select, &[condition, then, otherwise], self.ty(then))
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.function.bits(ty, bits)
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    pub fn bits(&self, value: Value) -> Option<u64> {
        self.function.known_bits(value)
    }

    /// The operation that gives a value, with up to three operands (the last is repeated).
    pub fn definition(&self, value: Value) -> Option<(Op, [Value; 3])> {
        let expr = self.definitions[value].as_ref()?;
        let last = *expr.args.last()?;
        Some((expr.op.clone(), std::array::from_fn(|index| expr.args.get(index).copied().unwrap_or(last))))
    }

    pub fn is_local_id(&self, value: Value) -> bool {
        matches!(self.definitions[value], Some(Expr { op: Op::Query(Query::LocalId(_)), .. }))
    }

    pub fn is_varying(&self, value: Value) -> bool {
        self.wavefront.as_ref().is_some_and(|(_, uniformity)| uniformity.is_varying(value))
    }
}
