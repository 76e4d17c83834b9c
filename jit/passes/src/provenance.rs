//! Which allocations each pointer may point into.

use crate::rewrite::Rewriter;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use wavegrind_ir::*;

/// Where a pointer may have come from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Roots {
    /// Kernel parameters and the addresses of slots and globals, sorted.
    pub known: SmallVec<[Value; 2]>,
    /// It may have been loaded from memory or made from an integer.
    pub unknown: bool,
}

impl Roots {
    /// Returns whether anything was added.
    fn absorb(&mut self, other: &Roots) -> bool {
        let before = (self.known.len(), self.unknown);
        self.known.extend_from_slice(&other.known);
        self.known.sort_unstable();
        self.known.dedup();
        self.unknown |= other.unknown;
        before != (self.known.len(), self.unknown)
    }

    pub fn only(&self) -> Option<Value> {
        (self.known.len() == 1 && !self.unknown).then(|| self.known[0])
    }
}

pub struct Provenance(SecondaryMap<Value, Roots>);

impl Provenance {
    pub fn new(function: &Function, cfg: &Cfg) -> Self {
        Self::with_more_roots(function, cfg, &FxHashSet::default())
    }

    /// Takes some results as roots too, whose origins would be unknown.
    pub fn with_more_roots(function: &Function, cfg: &Cfg, more: &FxHashSet<Value>) -> Self {
        let mut roots = SecondaryMap::<Value, Roots>::new();
        let is_address =
            |data: &ValueData| matches!(data.constant, Some(Constant::SlotAddress(_) | Constant::GlobalAddress(_)));
        let addresses = function.values.iter().filter(|(_, data)| is_address(data)).map(|(value, _)| value);
        let is_pointer = |value: &Value| function.ty(*value) == Type::Ptr;
        addresses
            .chain(function.params().iter().copied().filter(is_pointer))
            .chain(more.iter().copied())
            .for_each(|root| roots[root].known.push(root));

        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &cfg.order {
                let data = &function.blocks[block];
                for inst in &data.insts {
                    for result in
                        inst.results.iter().copied().filter(|result| is_pointer(result) && !more.contains(result))
                    {
                        let unknown = !inst.op.is_pure() || matches!(inst.op, Op::Convert(_));
                        let mut found = Roots { unknown, ..Roots::default() };
                        inst.args.iter().filter(|_| !unknown).for_each(|&arg| _ = found.absorb(&roots[arg]));
                        roots[result] = found;
                    }
                }
                for edge in data.terminator.edges() {
                    for (&arg, &param) in
                        edge.args.iter().zip(&function.blocks[edge.to].params).filter(|(arg, _)| is_pointer(arg))
                    {
                        let passed = roots[arg].clone();
                        changed |= roots[param].absorb(&passed) && cfg.rank(edge.to) <= cfg.rank(block);
                    }
                }
            }
        }
        Self(roots)
    }

    pub fn roots(&self, pointer: Value) -> &Roots {
        &self.0[pointer]
    }
}

/// Narrows generic accesses to one space where it is known, and spells out where pointers become
/// device addresses: in memory, and when pointers that may lie in different allocations are compared.
pub fn resolve_pointers(function: &mut Function, module: &Module, kernel: &Kernel) {
    let cfg = Cfg::new(function);
    let provenance = Provenance::new(function, &cfg);
    let spaces = spaces_of_roots(function, module, kernel);
    let address = module.target.size_type();
    let space_of = |pointer| {
        let roots = provenance.roots(pointer);
        let space = spaces[*roots.known.first()?];
        space.filter(|_| !roots.unknown && roots.known.iter().all(|&root| spaces[root] == space))
    };

    Rewriter::new(function, &cfg).run(|r, mut inst| {
        if let Op::Load(Access { space, .. }) | Op::Store(Access { space, .. }) | Op::Atomic(Atomic { space, .. }) =
            &mut inst.op
        {
            *space = space_of(inst.args[0]).unwrap_or(*space);
        }
        let is_pointer = |r: &Rewriter, value: Option<&Value>| value.is_some_and(|&value| r.ty(value) == Type::Ptr);
        match inst.op {
            Op::Load(_) if is_pointer(r, inst.results.first()) => load_pointers(r, inst, address),
            Op::Store(_) if is_pointer(r, inst.args.last()) => {
                inst.args[1..].iter_mut().for_each(|arg| *arg = r.convert(Convert::PtrToInt, *arg, address));
                r.push(inst);
            }
            Op::Compare(_) | Op::PtrDiff if is_pointer(r, inst.args.first()) => {
                let [a, b] = [0, 1].map(|side| provenance.roots(inst.args[side]).only());
                let comparable = (a.is_some() && a == b) || inst.args.iter().any(|&arg| r.bits(arg).is_some());
                if comparable { r.push(inst) } else { relate_addresses(r, inst, address) }
            }
            _ => r.push(inst),
        }
    });
}

fn spaces_of_roots(function: &Function, module: &Module, kernel: &Kernel) -> SecondaryMap<Value, Option<Space>> {
    let mut spaces = SecondaryMap::new();
    for (param, values) in kernel.param_values(function) {
        spaces[values[0]] = Some(param.space());
    }
    for (value, data) in &function.values {
        match data.constant {
            Some(Constant::SlotAddress(_)) => spaces[value] = Some(Space::Private),
            Some(Constant::GlobalAddress(global)) => spaces[value] = Some(module.globals[global].space),
            _ => {}
        }
    }
    spaces
}

/// Loads device addresses, of the type `address`, and makes pointers of them.
fn load_pointers(r: &mut Rewriter, mut load: Inst, address: Type) {
    let pointers = std::mem::take(&mut load.results);
    load.results = pointers.iter().map(|_| r.function.new_value(address)).collect();
    r.push(load.clone());
    for (pointer, loaded) in pointers.into_iter().zip(load.results) {
        let converted = r.convert(Convert::IntToPtr, loaded, Type::Ptr);
        r.replace(pointer, converted);
    }
}

/// Compares or subtracts two pointers by their device addresses.
fn relate_addresses(r: &mut Rewriter, inst: Inst, address: Type) {
    let [a, b] = [0, 1].map(|side| r.convert(Convert::PtrToInt, inst.args[side], address));
    if inst.op != Op::PtrDiff {
        return r.push(Inst::new(inst.op, &[a, b], &inst.results, inst.origin));
    }
    let difference = r.binary(Binary::Sub, a, b);
    let difference = r.convert(Convert::SignExtend, difference, Type::I64);
    r.replace(inst.results[0], difference);
}
