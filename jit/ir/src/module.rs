//! A linked program: functions, kernels and variables outside private memory.

use crate::{
    CType, Function, Inst, Op, Origin, Qualifiers, Reach, SourceMap, Space, Span, Target, Value, Variable, Vocabulary,
};
use cranelift_entity::{PrimaryMap, entity_impl};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FuncId(u32);
entity_impl!(FuncId, "fn");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "g");

/// A pointer inside a global's initial bytes.
#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub at: u64,
    pub target: GlobalId,
    pub addend: i64,
}

/// A variable in local, constant or global memory, or a string literal.
#[derive(Clone, Debug)]
pub struct Global {
    pub variable: Variable,
    pub space: Space,
    pub size: u64,
    pub align: u64,
    /// The first bytes; the rest are zero. Local memory has none and starts undefined.
    pub initial: Vec<u8>,
    pub relocations: Vec<Relocation>,
    /// Where its initialiser converts a float to an integer type that cannot hold it.
    pub overflow: Option<Span>,
}

#[derive(Clone, Debug)]
pub struct KernelParam {
    pub name: String,
    pub ty: CType,
    /// As `CL_KERNEL_ARG_TYPE_NAME` spells it.
    pub type_name: String,
    /// Those of the pointee, for a pointer.
    pub qualifiers: Qualifiers,
    pub is_restrict: bool,
    pub span: Span,
}

/// A kernel. Its function has these parameters for each of the source's: one for a scalar (a pointer,
/// image or sampler too), one per component for a vector, and for a record a `Ptr` to its bytes, in
/// constant memory, which the function copies.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// What a launch calls it.
    pub name: String,
    /// What a linker calls it.
    pub symbol: String,
    pub function: FuncId,
    pub params: Vec<KernelParam>,
    pub required_group_size: Option<[u32; 3]>,
    /// The most work-items that `amdgpu_flat_work_group_size` allows a group.
    pub max_group_size: Option<u32>,
    /// As `CL_KERNEL_ATTRIBUTES` spells them.
    pub attributes: String,
    /// Whether the global size must be a multiple of the local size.
    pub uniform_groups: bool,
    /// Whether its language has atomics with orders and scopes, as OpenCL C has since 2.0.
    pub has_memory_model: bool,
    /// What its last parameters stand for, if the source does not list them.
    pub implicit: Vec<Implicit>,
    pub vocabulary: &'static Vocabulary,
}

/// A pointer that a launch must pass, where the source names a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Implicit {
    /// To the buffer that holds the [host variable](Module::host_variables) with this symbol.
    Variable(String),
    /// To local memory whose size each launch chooses.
    DynamicLocal,
}

impl KernelParam {
    /// The space of what it points at. A record's bytes are constant, and an image's global.
    pub fn space(&self) -> Space {
        match &self.ty {
            CType::Pointer(to) => to.space,
            CType::Image(..) => Space::Global,
            _ => Space::Constant,
        }
    }
}

impl Kernel {
    /// Each parameter with the values that stand for it in the kernel's function.
    pub fn param_values<'a>(&'a self, function: &'a Function) -> impl Iterator<Item = (&'a KernelParam, &'a [Value])> {
        self.params.iter().scan(function.params(), |rest, param| {
            let count = if let CType::Vector(_, count) = param.ty { count.into() } else { 1 };
            Some((param, rest.split_off(..count)?))
        })
    }
}

/// Every function that a kernel reaches is defined, and none is recursive.
#[derive(Clone, Debug, Default)]
pub struct Module {
    pub target: Target,
    pub sources: SourceMap,
    pub functions: PrimaryMap<FuncId, Function>,
    pub globals: PrimaryMap<GlobalId, Global>,
    pub kernels: Vec<Kernel>,
    /// Variables that the host can reach too, by their symbols. It keeps each in a buffer.
    pub host_variables: Vec<(String, Global)>,
    /// Whether it has guards for what is only suspect, such as signed overflow.
    pub guards_suspects: bool,
    /// By number. There are none unless coverage is wanted.
    pub marks: Vec<Mark>,
    pub departures: Vec<Departure>,
}

/// Something in a program or its options that builds here, and does not build so with AMD's own driver.
#[derive(Clone, Debug)]
pub struct Departure {
    pub kind: DepartureKind,
    /// The first place with this reason. An option has none.
    pub span: Span,
    pub reason: String,
    pub help: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DepartureKind {
    /// The driver refuses it.
    Refused,
    /// The driver refuses it, but our device lists it, so the program may use it only because it asked.
    Advertised,
    /// The driver would compile other lines of the source.
    OtherCode,
}

/// A block of the source whose running is noted.
#[derive(Clone, Debug)]
pub struct Mark {
    /// Set if it is this function's first block.
    pub enters: Option<FuncId>,
    pub statements: Vec<Span>,
}

impl Module {
    /// Whether any function has an [`Op::Guard`].
    pub fn has_guards(&self) -> bool {
        let mut blocks = self.functions.values().flat_map(|function| function.blocks.values());
        blocks.any(|block| block.insts.iter().any(|inst| matches!(inst.op, Op::Guard(_))))
    }

    /// Puts an [`Op::Reach`] into each function's first block, and into each other that has a statement.
    pub fn mark_blocks(&mut self) {
        for (id, function) in &mut self.functions {
            // A constant condition has cut some off, and their lines must count as missed.
            for block in function.blocks.keys() {
                let enters = (block == function.entry).then_some(id);
                let insts = &mut function.blocks[block].insts;
                let statements = insts.iter().filter(|inst| matches!(inst.op, Op::Statement(_)));
                let statements = Vec::from_iter(statements.map(|inst| inst.origin.span));
                if enters.is_some() || !statements.is_empty() {
                    let op = Op::Reach(Reach { mark: self.marks.len() as u32, wanted: Vec::new() });
                    insts.insert(0, Inst::new(op, &[], &[], Origin::default()));
                    self.marks.push(Mark { enters, statements });
                }
            }
        }
    }

    /// For a run that checks nothing.
    pub fn remove_guards(&mut self) {
        for block in self.functions.values_mut().flat_map(|function| function.blocks.values_mut()) {
            block.insts.retain(|inst| !matches!(inst.op, Op::Guard(_)));
        }
    }
}
