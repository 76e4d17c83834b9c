//! Narrows the accesses of vectors to the components that the source names.
//!
//! Clang makes `v.x` a load of all of `v`, and `v.x = 1` a load and a store of all of it. It moves a vector of three as
//! one of four. Taken literally, those would race with the other components' users, and overrun.

use crate::Id;
use rustc_hash::{FxHashMap, FxHashSet};
use wavegrind_builtins::operators;
use wavegrind_ir::{Access, Builder, Constant, Function, Inst, Op, Scalar, Span, Type, Value, Values};

#[derive(Default)]
pub(super) struct Narrowing {
    /// Whether the function is as it was written. Then the two halves of an update have one place.
    is_unoptimised: bool,
    /// Set while nothing can have changed memory since.
    latest: Option<VectorLoad>,
    /// One into that vector.
    insertion: Option<Insertion>,
    /// Each load of a vector, by its first result, and whether a narrower access has taken its place.
    loads: FxHashMap<Value, bool>,
    /// The components that insertions gave, where a store of one component has taken their place.
    superseded: FxHashSet<Value>,
}

pub(super) struct VectorLoad {
    pub pointer: Value,
    pub access: Access,
    pub components: Values,
    pub span: Span,
}

/// Of a component, at an index that varies.
#[derive(Clone, Copy)]
struct Insertion {
    result: Id,
    component: Value,
    index: Value,
}

impl Narrowing {
    pub fn new(is_unoptimised: bool) -> Self {
        Self { is_unoptimised, ..Self::default() }
    }

    pub fn forget(&mut self) {
        self.latest = None;
        self.insertion = None;
    }

    pub fn note_load(&mut self, load: VectorLoad) {
        self.forget();
        self.loads.insert(load.components[0], false);
        self.latest = Some(load);
    }

    pub fn note_insertion(&mut self, result: Id, vector: &Values, component: Value, index: Value) {
        if self.latest.as_ref().is_some_and(|load| load.components == *vector) {
            self.insertion = Some(Insertion { result, component, index });
        }
    }

    /// Loads just one component of a vector that has just been loaded. An optimiser may take one that does not exist.
    pub fn load_component(&mut self, builder: &mut Builder, vector: &Values, index: Value) -> Option<Values> {
        let load = self.latest.as_ref().filter(|load| self.is_unoptimised && load.components == *vector)?;
        self.loads.insert(vector[0], true);
        let ty = builder.ty(vector[0]);
        let (access, pointer) = component_at(builder, load.access, load.pointer, ty, index);
        Some(builder.load(access, pointer, ty, 1))
    }

    /// Stores the components of `vector` that are defined, and have not just come from the same place.
    pub fn store(&mut self, builder: &mut Builder, pointer: Value, access: Access, vector: Id, components: &[Value]) {
        let is_update =
            |load: &VectorLoad| load.pointer == pointer && (load.span == builder.span || !self.is_unoptimised);
        let loaded = self.latest.take().filter(is_update).map(|load| load.components).unwrap_or_default();
        let ty = builder.ty(components[0]);
        let bytes = ty.bits() / 8;
        if let Some(insertion) = self.insertion.filter(|own| own.result == vector && !loaded.is_empty()) {
            self.loads.insert(loaded[0], true);
            self.superseded.extend(components);
            let (access, pointer) = component_at(builder, access, pointer, ty, insertion.index);
            return builder.store(access, pointer, &[insertion.component]);
        }
        let is_unchanged = |index: usize| loaded.get(index) == Some(&components[index]);
        let is_filler =
            |index: usize| matches!(builder.function.values[components[index]].constant, Some(Constant::Undefined(_)));
        let is_needed = Vec::from_iter((0..components.len()).map(|index| !is_unchanged(index) && !is_filler(index)));
        if (0..components.len()).any(is_unchanged) {
            self.loads.insert(loaded[0], true);
        }
        for (first, count) in stretches(&is_needed) {
            let (access, pointer) = part(builder, access, pointer, first as u32 * bytes);
            builder.store(access, pointer, &components[first..first + count]);
        }
    }

    /// Cuts each load of a vector down to the components that the finished function uses.
    pub fn narrow_loads(&self, builder: &mut Builder) {
        if self.loads.is_empty() {
            return;
        }
        if !self.superseded.is_empty() {
            let used = used_values(&builder.function);
            let is_needless = |result: &Value| self.superseded.contains(result) && !used.contains(result);
            for block in builder.function.blocks.values_mut() {
                block.insts.retain(|inst| !inst.results.iter().any(is_needless));
            }
        }
        let used = used_values(&builder.function);
        for block in builder.function.blocks.keys() {
            builder.block = block;
            for inst in std::mem::take(&mut builder.function.blocks[block].insts) {
                let is_needed = Vec::from_iter(inst.results.iter().map(|result| used.contains(result)));
                match (&inst.op, inst.results.first().and_then(|first| self.loads.get(first))) {
                    // A load whose value is dropped whole is still an access.
                    (&Op::Load(access), Some(&is_replaced)) if is_replaced || is_needed.contains(&true) => {
                        emit_parts(builder, &inst, access, &is_needed)
                    }
                    _ => builder.function.blocks[block].insts.push(inst),
                }
            }
        }
    }
}

fn used_values(function: &Function) -> FxHashSet<Value> {
    let args = function.blocks.values().flat_map(|block| &block.insts).flat_map(|inst| inst.args.iter().copied());
    args.chain(function.blocks.values().flat_map(|block| block.terminator.uses())).collect()
}

fn emit_parts(builder: &mut Builder, load: &Inst, access: Access, is_needed: &[bool]) {
    builder.span = load.origin.span;
    builder.inlined = load.origin.inlined;
    let bytes = builder.ty(load.results[0]).bits() / 8;
    for (first, count) in stretches(is_needed) {
        let (access, pointer) = part(builder, access, load.args[0], first as u32 * bytes);
        let inst = Inst::new(Op::Load(access), &[pointer], &load.results[first..first + count], load.origin);
        builder.function.blocks[builder.block].insts.push(inst);
    }
}

/// The start and the length of each stretch that is needed.
fn stretches(is_needed: &[bool]) -> impl Iterator<Item = (usize, usize)> {
    let all = is_needed.chunk_by(|a, b| a == b).scan(0, |next, stretch| {
        *next += stretch.len();
        Some((*next - stretch.len(), stretch.len()))
    });
    all.filter(|&(first, _)| is_needed[first])
}

fn component_at(builder: &mut Builder, access: Access, pointer: Value, ty: Type, index: Value) -> (Access, Value) {
    let bytes = ty.bits() / 8;
    let pointer = operators::offset(builder, pointer, index, Scalar::Int, bytes.into());
    (Access { align: access.align.min(bytes), ..access }, pointer)
}

/// Components ask for the alignment of their whole vector.
fn part(builder: &mut Builder, access: Access, pointer: Value, offset: u32) -> (Access, Value) {
    (Access { skew: offset % access.align, ..access }, builder.displaced(pointer, offset.into()))
}
