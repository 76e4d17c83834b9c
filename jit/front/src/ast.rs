//! The checked program: every expression has a type, and every conversion is a node.

use smallvec::SmallVec;
use wavegrind_builtins::Overload;
use wavegrind_ir::{CType, Departure, FloatOptions, KernelParam, Qualifiers, Space, Span, Variable};

/// An index into [`Program::functions`].
pub(crate) type FunctionIndex = usize;
/// An index into [`Program::statics`].
pub(crate) type StaticIndex = usize;
/// A place to jump to, numbered within its function.
pub(crate) type Label = usize;
/// Each component of a constant, zero-extended.
pub(crate) type Bits = SmallVec<[u64; 2]>;
/// Indices of a vector's components.
pub(crate) type Components = SmallVec<[u8; 16]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Object {
    /// An index into [`Body::locals`].
    Local(usize),
    Static(StaticIndex),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

/// What is known of the memory that an lvalue names.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lvalue {
    pub space: Space,
    pub qualifiers: Qualifiers,
    pub align: u64,
}

#[derive(Debug)]
pub(crate) struct Expr {
    pub kind: ExprKind,
    pub ty: CType,
    pub span: Span,
    pub lvalue: Option<Lvalue>,
    /// The depth of the tree, which is bounded so that walking it cannot overflow the stack.
    pub height: u32,
}

#[derive(Debug)]
pub(crate) enum ExprKind {
    Constant(Bits),
    /// A constant whose computation has a hazard, such as `(int)INFINITY`. It is computed again, for its guards.
    Hazardous(Bits, Box<Expr>),
    /// A variable, with its value if that is constant.
    Object(Object, Option<Bits>),
    /// A compound literal in a function.
    Literal(Object, Initializer),
    Dereference(Box<Expr>),
    /// A record's member at an offset.
    Member(Box<Expr>, u64),
    /// Components of a vector, or a scalar repeated.
    Swizzle(Box<Expr>, Components),
    /// A component of a vector that is not in memory, by an index that is not constant.
    Extract(Box<[Expr; 2]>),
    Load(Box<Expr>),
    AddressOf(Box<Expr>),
    /// Converts each component, or discards the value.
    Convert(Box<Expr>),
    /// The operands' components, one after the other.
    Concatenate(Vec<Expr>),
    Negate(Box<Expr>),
    /// Flips every bit; also `!` on a `bool`.
    Not(Box<Expr>),
    /// The operands have the result's type.
    Arithmetic(Arithmetic, Box<[Expr; 2]>),
    MultiplyAdd(Box<[Expr; 3]>),
    /// Gives a `bool`, or a vector of 0 and -1.
    Compare(Comparison, Box<[Expr; 2]>),
    /// A pointer plus an index times a number of bytes.
    Offset(Box<[Expr; 2]>, i64),
    /// The difference of two pointers, in elements of a number of bytes.
    Distance(Box<[Expr; 2]>, i64),
    /// `?:` with a `bool` condition; also `&&` and `||`.
    Conditional(Box<[Expr; 3]>),
    /// `?:` with a vector condition.
    Select(Box<[Expr; 3]>),
    Comma(Box<[Expr; 2]>),
    Assign(Box<[Expr; 2]>),
    /// Stores the second operand, which reads the first through [`ExprKind::Current`], in the first.
    Update {
        operands: Box<[Expr; 2]>,
        yields_old: bool,
    },
    Current,
    Call(FunctionIndex, Vec<Expr>),
    Builtin(Box<Overload>, Vec<Expr>),
    Printf(Vec<u8>, Vec<Expr>),
    /// A statement expression, with the last statement apart if it gives a value.
    Statements(Vec<Statement>, Option<Box<Expr>>),
}

impl ExprKind {
    /// The expressions directly below, leaving out those within statements and initialisers.
    pub fn operands(&self) -> &[Expr] {
        use ExprKind::*;
        match self {
            Constant(_) | Hazardous(..) | Object(..) | Literal(..) | Current | Statements(..) => &[],
            Dereference(one)
            | Member(one, _)
            | Swizzle(one, _)
            | Load(one)
            | AddressOf(one)
            | Convert(one)
            | Negate(one)
            | Not(one) => std::slice::from_ref(one),
            Extract(two)
            | Arithmetic(_, two)
            | Compare(_, two)
            | Offset(two, _)
            | Distance(two, _)
            | Comma(two)
            | Assign(two)
            | Update { operands: two, .. } => &two[..],
            MultiplyAdd(three) | Conditional(three) | Select(three) => &three[..],
            Concatenate(many) | Call(_, many) | Builtin(_, many) | Printf(_, many) => many,
        }
    }
}

impl Expr {
    pub fn constant(bits: Bits, ty: CType, span: Span) -> Self {
        Self { kind: ExprKind::Constant(bits), ty, span, lvalue: None, height: 0 }
    }

    pub fn bits(&self) -> Option<&Bits> {
        if let ExprKind::Constant(bits) | ExprKind::Hazardous(bits, _) = &self.kind { Some(bits) } else { None }
    }

    /// Where a constant's computation converts a float to an integer type that cannot hold it.
    pub fn overflowing_conversion(&self) -> Option<Span> {
        let ExprKind::Hazardous(_, unfolded) = &self.kind else { return None };
        match &unfolded.kind {
            ExprKind::Convert(from) if !matches!(from.kind, ExprKind::Hazardous(..)) => Some(unfolded.span),
            ExprKind::Conditional(_) | ExprKind::Select(_) => None,
            other => other.operands().iter().find_map(Self::overflowing_conversion),
        }
    }

    /// The value of an integer constant.
    pub fn integer(&self) -> Option<i128> {
        match self.ty {
            CType::Scalar(scalar) if !scalar.is_float() => Some(scalar.to_integer(self.bits()?[0])),
            _ => None,
        }
    }
}

/// Values to store at offsets in an object, in order.
#[derive(Debug, Default)]
pub(crate) struct Initializer {
    pub entries: Vec<(u64, Expr)>,
    /// Whether the entries may leave out part of the object, which is then zero.
    pub is_partial: bool,
}

#[derive(Debug)]
pub(crate) struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) struct Loop {
    pub condition: Option<Expr>,
    pub step: Option<Expr>,
    pub body: Statement,
    /// False for `do`.
    pub tests_first: bool,
    pub next: Label,
    pub exit: Label,
}

/// The values from `low` to `high` lead to a label.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Case {
    pub low: i128,
    pub high: i128,
    pub label: Label,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) struct Switch {
    pub value: Expr,
    /// In ascending order.
    pub cases: Vec<Case>,
    pub default: Label,
    pub body: Statement,
    pub exit: Label,
}

#[derive(Debug)]
pub(crate) enum StatementKind {
    Expression(Expr),
    Declare(Object, Option<Initializer>),
    Block(Vec<Statement>),
    /// `if`, each `else if`, and `else`.
    If(Vec<(Expr, Statement)>, Option<Box<Statement>>),
    Loop(Box<Loop>),
    Switch(Box<Switch>),
    Label(Label),
    /// Also `break` and `continue`.
    Goto(Label),
    Return(Option<Expr>),
}

#[derive(Debug)]
pub(crate) struct Local {
    pub variable: Variable,
    pub align: u64,
}

#[derive(Debug)]
pub(crate) struct Body {
    /// The parameters come first.
    pub locals: Vec<Local>,
    pub statements: Vec<Statement>,
    pub label_count: usize,
    /// The closing brace.
    pub end: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Linkage {
    Internal,
    /// Several units may define it, and each uses its own.
    Inline,
    External,
}

/// What a function's declarations say of inlining it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Inlining {
    /// Whether each is `inline`, and neither `static` nor `extern`.
    pub is_plain: bool,
    pub is_forced: bool,
    pub is_forbidden: bool,
    pub is_unoptimised: bool,
}

impl Inlining {
    pub fn merge(&mut self, other: Self) {
        self.is_plain &= other.is_plain;
        self.is_forced |= other.is_forced;
        self.is_forbidden |= other.is_forbidden;
    }
}

/// What the attributes and options say of a kernel.
#[derive(Debug, Default)]
pub(crate) struct KernelProperties {
    pub required_group_size: Option<[u32; 3]>,
    pub max_group_size: Option<u32>,
    pub attributes: Vec<String>,
    pub uniform_groups: bool,
    pub has_memory_model: bool,
}

#[derive(Debug)]
pub(crate) struct Function {
    pub name: String,
    pub span: Span,
    pub linkage: Linkage,
    pub inlining: Inlining,
    pub is_overloadable: bool,
    pub params: Vec<KernelParam>,
    pub result: CType,
    pub kernel: Option<KernelProperties>,
    pub float_options: FloatOptions,
    pub body: Option<Body>,
}

/// The initial content of a variable outside private memory.
#[derive(Debug, Default)]
pub(crate) struct InitialBytes {
    /// The rest are zero.
    pub bytes: Vec<u8>,
    /// Where a pointer lies, what it points into, and how far.
    pub pointers: Vec<(u64, StaticIndex, i64)>,
    /// Its first [`Expr::overflowing_conversion`].
    pub overflow: Option<Span>,
}

/// A variable in local, constant or global memory, or a string literal.
#[derive(Debug)]
pub(crate) struct Static {
    pub variable: Variable,
    pub space: Space,
    pub align: u64,
    pub linkage: Linkage,
    /// False while it is only declared `extern`.
    pub is_defined: bool,
    pub initial: Option<InitialBytes>,
}

/// What all units declare. Each unit has its own entry for a name that it shares with others.
#[derive(Debug, Default)]
pub(crate) struct Program {
    pub functions: Vec<Function>,
    pub statics: Vec<Static>,
    pub departures: Vec<Departure>,
}
