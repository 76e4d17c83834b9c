//! Functions: blocks of instructions over values and slots.

use crate::{BuiltinCall, CType, FloatOptions, GlobalId, Op, Span, Type};
use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "b");

/// A piece of each work-item's private memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot(u32);
entity_impl!(Slot, "slot");

/// The set of variables that are visible at some point of a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Scope(u32);
entity_impl!(Scope, "scope");

/// A call that has been inlined.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InlinedCall(u32);
entity_impl!(InlinedCall, "call");

pub type Values = SmallVec<[Value; 4]>;

/// A value that no instruction defines, and that every block may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// Zero-extended. The only such pointer is null, 0.
    Bits(u64),
    /// The content of a slot that was never written: zero, but undefined.
    Undefined(Slot),
    SlotAddress(Slot),
    GlobalAddress(GlobalId),
}

#[derive(Clone, Copy, Debug)]
pub struct ValueData {
    pub ty: Type,
    pub constant: Option<Constant>,
}

/// Where an instruction came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Origin {
    pub span: Span,
    pub inlined: Option<InlinedCall>,
}

#[derive(Clone, Debug)]
pub struct InlinedCallData {
    pub callee: String,
    pub call: Origin,
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub args: Values,
    pub results: Values,
    pub origin: Origin,
}

impl Inst {
    pub fn new(op: Op, args: &[Value], results: &[Value], origin: Origin) -> Self {
        Self { op, args: args.into(), results: results.into(), origin }
    }
}

/// A jump, with values for the target's parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub to: Block,
    pub args: Values,
}

impl From<Block> for Edge {
    fn from(to: Block) -> Self {
        Self { to, args: Values::new() }
    }
}

#[derive(Clone, Debug)]
pub enum Terminator {
    Jump(Edge),
    /// Takes the first edge if the `Bool` holds, else the second.
    Branch(Value, [Edge; 2]),
    Return(Values),
}

impl Terminator {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch(_, edges) => edges,
            Self::Return(_) => &[],
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_mut(edge),
            Self::Branch(_, edges) => edges,
            Self::Return(_) => &mut [],
        }
    }

    /// Every value that it uses, edge arguments included.
    pub fn uses(&self) -> impl Iterator<Item = Value> + '_ {
        let own = match self {
            Self::Jump(_) => &[][..],
            Self::Branch(condition, _) => std::slice::from_ref(condition),
            Self::Return(values) => values,
        };
        own.iter().chain(self.edges().iter().flat_map(|edge| &edge.args)).copied()
    }

    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        match self {
            Self::Jump(_) => {}
            Self::Branch(condition, _) => *condition = map(*condition),
            Self::Return(values) => values.iter_mut().for_each(|value| *value = map(*value)),
        }
        self.edges_mut().iter_mut().flat_map(|edge| &mut edge.args).for_each(|value| *value = map(*value));
    }
}

#[derive(Clone, Debug)]
pub struct BlockData {
    pub params: Vec<Value>,
    pub insts: Vec<Inst>,
    pub terminator: Terminator,
    /// The terminator's origin: for a branch, its condition.
    pub end: Origin,
}

impl BlockData {
    /// Its instructions, less the marks for coverage, which must not sway a decision by size.
    pub fn size(&self) -> usize {
        self.insts.iter().filter(|inst| !matches!(inst.op, Op::Reach(_))).count()
    }
}

impl Default for BlockData {
    fn default() -> Self {
        let terminator = Terminator::Return(Values::new());
        Self { params: Vec::new(), insts: Vec::new(), terminator, end: Origin::default() }
    }
}

/// A variable, as the source declares it.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Empty for a temporary or a literal.
    pub name: String,
    pub ty: CType,
    pub span: Span,
}

/// What decides whether a compiler inlines the calls of a plain `inline` function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlainInline {
    /// Its size does.
    Optional,
    /// It has the attribute `noinline` or `optnone`.
    Forbidden,
    /// Its unit is built with optimisation off.
    Unoptimised,
}

#[derive(Clone, Debug)]
pub struct SlotData {
    pub variable: Variable,
    pub size: u64,
    pub align: u64,
}

/// One declaration, and the scope that was visible before it.
#[derive(Clone, Debug)]
pub struct ScopeData {
    pub parent: Option<Scope>,
    /// A slot's or a global's address, or `None` in a function's outermost scope.
    pub declares: Option<Constant>,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub span: Span,
    pub results: Vec<Type>,
    /// Nothing jumps to the entry block, and its parameters are the function's.
    pub entry: Block,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub values: PrimaryMap<Value, ValueData>,
    pub slots: PrimaryMap<Slot, SlotData>,
    pub scopes: PrimaryMap<Scope, ScopeData>,
    pub inlined: PrimaryMap<InlinedCall, InlinedCallData>,
    /// In the order of their values.
    pub builtins: Vec<BuiltinCall>,
    /// Those of the unit that defines it.
    pub float_options: FloatOptions,
    /// Set if it is a plain `inline` function, which by C99's rules defines no symbol.
    pub plain_inline: Option<PlainInline>,
    constants: FxHashMap<(Type, Constant), Value>,
}

impl Function {
    /// A function whose entry block is empty.
    pub fn new(name: String, span: Span, params: &[Type], results: &[Type]) -> Self {
        let mut blocks = PrimaryMap::new();
        let entry = blocks.push(BlockData::default());
        let mut function = Self {
            name,
            span,
            results: results.to_vec(),
            entry,
            blocks,
            values: PrimaryMap::new(),
            slots: PrimaryMap::new(),
            scopes: PrimaryMap::new(),
            inlined: PrimaryMap::new(),
            builtins: Vec::new(),
            float_options: FloatOptions::default(),
            plain_inline: None,
            constants: FxHashMap::default(),
        };
        for &ty in params {
            function.add_param(entry, ty);
        }
        function
    }

    pub fn params(&self) -> &[Value] {
        &self.blocks[self.entry].params
    }

    pub fn new_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    pub fn new_value(&mut self, ty: Type) -> Value {
        self.values.push(ValueData { ty, constant: None })
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let value = self.new_value(ty);
        self.blocks[block].params.push(value);
        value
    }

    /// Adds an instruction with one result to the end of a block, and returns that result.
    pub fn append(&mut self, block: Block, op: Op, args: &[Value], ty: Type, origin: Origin) -> Value {
        let result = self.new_value(ty);
        self.blocks[block].insts.push(Inst::new(op, args, &[result], origin));
        result
    }

    /// Equal constants are one value.
    pub fn constant(&mut self, ty: Type, constant: Constant) -> Value {
        let values = &mut self.values;
        *self.constants.entry((ty, constant)).or_insert_with(|| values.push(ValueData { ty, constant: Some(constant) }))
    }

    /// A constant, cut down to the type's width.
    pub fn bits(&mut self, ty: Type, bits: u64) -> Value {
        self.constant(ty, Constant::Bits(bits & ty.mask()))
    }

    pub fn ty(&self, value: Value) -> Type {
        self.values[value].ty
    }

    pub fn known_bits(&self, value: Value) -> Option<u64> {
        match self.values[value].constant {
            Some(Constant::Bits(bits)) => Some(bits),
            _ => None,
        }
    }
}
