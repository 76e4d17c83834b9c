//! A kernel with a probe wherever a journal needs one, and what each probe stands for.

use crate::probes::{Definitions, Gap, probe, rebuilt};
use crate::runner::Runner;
use anyhow::Result;
use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use std::sync::Arc;
use wavegrind_engine::observer::{Detail, Instrumented};
use wavegrind_engine::stepping::Symbols;
use wavegrind_ir::{
    Block, Cfg, FuncId, Function, Inst, Module, Op, Service, Space, Span, Terminator, Type, Value, Values,
};

pub struct Plan {
    /// Without the probes.
    pub module: Arc<Module>,
    /// The kernel's function, and its number among the kernels.
    pub kernel: FuncId,
    kernel_number: usize,
    pub code: Instrumented,
    pub symbols: Symbols,
    /// By the probes' numbers.
    pub sites: Vec<Site>,
    pub shapes: PrimaryMap<FuncId, Shape>,
    /// Whether a group may find what earlier ones have added up, even if it makes no use of that.
    pub has_global_atomics: bool,
    /// The numbers of the probes that follow instructions.
    numbers: FxHashMap<(FuncId, Block, usize), u32>,
}

pub struct Shape {
    pub cfg: Cfg,
    pub definitions: Definitions,
    /// A library's functions have none, nor has a module that was built with no lines.
    pub has_statements: bool,
}

impl Shape {
    fn new(function: &Function) -> Self {
        let mut insts = function.blocks.values().flat_map(|block| &block.insts);
        let has_statements = insts.any(|inst| matches!(inst.op, Op::Statement(_)));
        Self { cfg: Cfg::new(function), definitions: Definitions::new(function), has_statements }
    }
}

pub struct Site {
    pub function: FuncId,
    pub block: Block,
    pub kind: SiteKind,
    /// What its probe shows: any operands, and then any results.
    pub values: Values,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SiteKind {
    /// It shows the kernel's arguments, first of all.
    Start,
    /// It follows the instruction with this index.
    After(usize),
    /// It precedes the call with this index.
    Call(usize),
    Terminator,
}

/// Whether an instruction is, or is part of, a function such as `get_global_id`.
pub fn is_query(function: &Function, inst: &Inst) -> bool {
    matches!(inst.op, Op::Query(_) | Op::Service(Service::ImageQuery(_)))
        || function.builtin_of(inst).is_some_and(|call| call.name.starts_with("get_"))
}

/// What the probe after an instruction shows, if it has one. Plain integer arithmetic is only passed through.
fn shown(function: &Function, inst: &Inst) -> Option<Values> {
    let with_operands = || Some(inst.args.iter().chain(&inst.results).copied().collect());
    let is_float = |&result: &Value| function.ty(result).is_float();
    match &inst.op {
        Op::Load(_) | Op::Store(_) | Op::Atomic(_) | Op::Declare => with_operands(),
        op if op.crosses_lanes() => with_operands(),
        Op::Select => Some([inst.args[0], inst.results[0]][..].into()),
        Op::Statement(_) | Op::Call(_) => Some(inst.results.clone()),
        Op::Service(Service::ImageRead(_) | Service::ImageWrite(_) | Service::AsyncCopy { .. }) => {
            Some(inst.results.clone())
        }
        _ => (is_query(function, inst) || inst.results.iter().any(is_float)).then(|| inst.results.clone()),
    }
}

fn shown_at_end(function: &Function, block: Block) -> Option<Values> {
    match &function.blocks[block].terminator {
        Terminator::Jump(edge) => (!edge.args.is_empty()).then(Values::new),
        &Terminator::Branch(condition, _) => Some([condition][..].into()),
        Terminator::Return(_) => Some(Values::new()),
    }
}

impl Plan {
    pub fn new(runner: &Runner) -> Result<Self> {
        let module = runner.program.module().clone();
        let kernel = module.kernels[runner.kernel].function;
        let mut probed = Module::clone(&module);
        let mut sites = Vec::new();
        let mut numbers = FxHashMap::default();
        for (id, function) in &module.functions {
            probed.functions[id] = rebuilt(function, module.target, |builder, block, gap| {
                let (kind, values) = match gap {
                    Gap::Start => (SiteKind::Start, (id == kernel).then(|| function.params().into())),
                    Gap::Before(index, inst) => {
                        (SiteKind::Call(index), matches!(inst.op, Op::Call(_)).then(Values::new))
                    }
                    Gap::After(index, inst) => (SiteKind::After(index), shown(function, inst)),
                    Gap::BeforeTerminator => (SiteKind::Terminator, shown_at_end(function, block)),
                };
                let Some(values) = values else { return };
                let number = sites.len() as u32;
                if let SiteKind::After(index) = kind {
                    numbers.insert((id, block, index), number);
                }
                probe(builder, number, &values);
                sites.push(Site { function: id, block, kind, values });
            });
        }
        let code = runner.program.instrumented(probed, runner.kernel, Detail::Debug)?;
        let blocks = module.functions.values().flat_map(|function| function.blocks.values());
        let mut insts = blocks.flat_map(|block| &block.insts);
        Ok(Self {
            has_global_atomics: insts.any(|inst| matches!(inst.op, Op::Atomic(atomic) if atomic.space != Space::Local)),
            kernel,
            kernel_number: runner.kernel,
            symbols: code.symbols(),
            shapes: module.functions.values().map(Shape::new).collect(),
            module: module.clone(),
            code,
            sites,
            numbers,
        })
    }

    pub fn function(&self, site: &Site) -> &Function {
        &self.module.functions[site.function]
    }

    /// The instruction that a probe follows.
    pub fn inst(&self, site: &Site) -> Option<&Inst> {
        let SiteKind::After(index) = site.kind else { return None };
        Some(&self.function(site).blocks[site.block].insts[index])
    }

    /// The call that a probe precedes, if it is one of this function.
    pub fn call_of(&self, site: &Site, callee: FuncId) -> Option<&Inst> {
        let SiteKind::Call(index) = site.kind else { return None };
        Some(&self.function(site).blocks[site.block].insts[index]).filter(|call| call.op == Op::Call(callee))
    }

    pub fn terminator(&self, site: &Site) -> Option<&Terminator> {
        (site.kind == SiteKind::Terminator).then(|| &self.function(site).blocks[site.block].terminator)
    }

    pub fn is_statement(&self, site: &Site) -> bool {
        self.inst(site).is_some_and(|inst| matches!(inst.op, Op::Statement(_)))
    }

    pub fn span(&self, site: &Site) -> Span {
        let block = &self.function(site).blocks[site.block];
        match site.kind {
            SiteKind::After(index) | SiteKind::Call(index) => block.insts[index].origin.span,
            SiteKind::Terminator => block.end.span,
            SiteKind::Start => self.function(site).span,
        }
    }

    /// The number of the probe after the instruction that gives a value.
    pub fn probe_of(&self, function: FuncId, value: Value) -> Option<u32> {
        let (block, index) = self.shapes[function].definitions.place(value)?;
        self.numbers.get(&(function, block, index)).copied()
    }

    /// For one of the parameters of the kernel's function.
    pub fn argument_name(&self, function: FuncId, value: Value) -> Option<&str> {
        let mut params = self.module.kernels[self.kernel_number].param_values(&self.module.functions[self.kernel]);
        params.find(|(_, values)| function == self.kernel && values.contains(&value)).map(|(param, _)| &*param.name)
    }

    /// The size of a value in memory.
    pub fn size_of(&self, ty: Type) -> u64 {
        if ty == Type::Ptr { self.module.target.pointer_bytes() } else { ty.bits().div_ceil(8).into() }
    }

    /// Some source text on one line, if the program came with its source.
    pub fn spelling(&self, span: Span) -> Option<String> {
        let text = String::from_utf8_lossy(self.module.sources.spelling(span)?);
        Some(Vec::from_iter(text.split_whitespace()).join(" ")).filter(|text| !text.is_empty())
    }
}
