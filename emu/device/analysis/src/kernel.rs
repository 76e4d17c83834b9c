//! The facts about one kernel that hold for all its launches.

use crate::sharing::unrepeated_local_roots;
use crate::{Dataflow, Root, RootSet, Shortcuts, Usage, pointer_uses, reads_latest_value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::{Arc, OnceLock};
use wavegrind_ir::{self as ir, AtomicOp, Inst, Module, Op, Space, Type, Value};
use wavegrind_passes::pointer::Object;
use wavegrind_passes::{Mode, Prepared};

pub struct Analysis {
    pub module: Arc<Module>,
    pub prepared: Arc<Prepared>,
    pub shortcuts: Shortcuts,
    /// Whether a loop reads an atomic or volatile value, and so may be waiting for another work-item.
    pub polls: bool,
    /// Whether such a loop may be waiting for another group.
    pub polls_global_memory: bool,
    /// Whether it makes pointers from memory or integers. Otherwise it reaches only its arguments and its own objects.
    pub makes_pointers: bool,
    /// Among the module's kernels.
    index: usize,
    /// Each parameter's number, by the first of its values.
    params: FxHashMap<Value, usize>,
    usage: FxHashMap<Root, Usage>,
    /// What it does through pointers of unknown origin, by their space.
    unknown_usage: FxHashMap<Space, Usage>,
    dataflow: OnceLock<Dataflow>,
    unrepeated_local_roots: OnceLock<RootSet>,
}

impl Analysis {
    /// Fails if the kernel is too large.
    pub fn new(module: &Arc<Module>, index: usize, mode: Mode, shortcuts: Shortcuts) -> Result<Self, String> {
        let source = &module.kernels[index];
        let prepared = Arc::new(wavegrind_passes::prepare(module, source, mode)?);
        let params = source.param_values(&prepared.function).enumerate();
        let mut analysis = Self {
            module: Arc::clone(module),
            prepared: Arc::clone(&prepared),
            shortcuts,
            polls: false,
            polls_global_memory: false,
            makes_pointers: false,
            index,
            params: params.map(|(number, (_, values))| (values[0], number)).collect(),
            usage: FxHashMap::default(),
            unknown_usage: FxHashMap::default(),
            dataflow: OnceLock::new(),
            unrepeated_local_roots: OnceLock::new(),
        };
        for (block, _, inst) in prepared.instructions() {
            analysis.note_usage(inst);
            if reads_latest_value(inst) && prepared.loops.innermost(block).is_some() {
                analysis.polls = true;
                analysis.polls_global_memory |= may_be_global(inst);
            }
        }
        let mut site_results = prepared.sites.iter().flat_map(|site| &site.inst).flat_map(|inst| &inst.results);
        analysis.makes_pointers |= site_results.any(|&result| prepared.function.ty(result) == Type::Ptr);
        Ok(analysis)
    }

    fn note_usage(&mut self, inst: &Inst) {
        for (pointer, usage) in pointer_uses(inst) {
            let roots = self.prepared.provenance.roots(pointer);
            for &root in &roots.known {
                *self.usage.entry(self.root(root)).or_default() |= usage;
            }
            if roots.unknown {
                *self.unknown_usage.entry(inst.op.accessed_space().unwrap_or(Space::Generic)).or_default() |= usage;
                self.makes_pointers = true;
            }
        }
    }

    pub fn source(&self) -> &ir::Kernel {
        &self.module.kernels[self.index]
    }

    /// What one of provenance's roots stands for.
    pub(crate) fn root(&self, value: Value) -> Root {
        match self.prepared.function.values[value].constant.and_then(Object::at) {
            Some(object) => Root::Object(object),
            None => Root::Param(self.params[&value]),
        }
    }

    /// Where a pointer can have started.
    pub fn roots_of(&self, pointer: Value) -> RootSet {
        let roots = self.prepared.provenance.roots(pointer);
        if roots.unknown { RootSet::ALL } else { roots.known.iter().map(|&root| self.root(root)).collect() }
    }

    /// What it does through the pointers that are known to start at a root.
    pub(crate) fn direct_usage(&self, root: Root) -> Usage {
        self.usage.get(&root).copied().unwrap_or_default()
    }

    /// What the kernel may do with the memory at a root, which lies in this space.
    pub fn usage(&self, root: Root, space: Space) -> Usage {
        let mut usage = self.direct_usage(root);
        for space in [space, Space::Generic] {
            usage |= self.unknown_usage.get(&space).copied().unwrap_or_default();
        }
        usage
    }

    /// The size of its own local variables, without local arguments.
    pub fn local_bytes(&self) -> u64 {
        let globals = self.prepared.objects.iter().filter_map(|object| match *object {
            Object::Global(id) => Some(&self.module.globals[id]),
            Object::Slot(_) => None,
        });
        let local = globals.filter(|global| global.space == Space::Local);
        local.fold(0, |end, global| end.next_multiple_of(global.align) + global.size)
    }

    /// Whether, even with no race, the order of its groups can show in its results.
    ///
    /// Atomics on global memory hide their order only if they commute and nothing uses their results.
    pub fn depends_on_order(&self) -> bool {
        self.shows_order(may_be_global)
    }

    /// The same for the order in which a group's wavefronts take turns.
    pub fn depends_on_turns(&self) -> bool {
        self.shows_order(|_| true)
    }

    fn shows_order(&self, is_shared: fn(&ir::Inst) -> bool) -> bool {
        let blocks = || self.prepared.function.blocks.values();
        let insts = || blocks().flat_map(|block| &block.insts);
        let mut results = FxHashSet::default();
        let mut only_op = None;
        for inst in insts().filter(|inst| reads_latest_value(inst) && is_shared(inst)) {
            let op = if let Op::Atomic(atomic) = inst.op { atomic.op } else { AtomicOp::Load };
            let op = match op {
                AtomicOp::Store | AtomicOp::Exchange | AtomicOp::CompareExchange => return true,
                // A sum of floats is rounded at each step, and a counter that wraps forgets.
                AtomicOp::FAdd | AtomicOp::IncrementUpTo | AtomicOp::DecrementFrom => return true,
                AtomicOp::Sub => AtomicOp::Add,
                op => op,
            };
            if *only_op.get_or_insert(op) != op {
                return true;
            }
            results.extend(inst.results.iter().copied());
        }
        let by_terminators = blocks().flat_map(|block| block.terminator.uses());
        insts().flat_map(|inst| inst.args.iter().copied()).chain(by_terminators).any(|value| results.contains(&value))
    }

    /// Whether groups of one size all make the same accesses to a local array, between the same barriers.
    pub fn groups_use_alike(&self, array: Root) -> bool {
        // Through such a value, wavefronts may take turns in another order in each group, with no race.
        let may_hand_over = self.prepared.instructions().any(|(.., inst)| reads_latest_value(inst));
        let unrepeated = || self.unrepeated_local_roots.get_or_init(|| unrepeated_local_roots(self));
        !may_hand_over && !unrepeated().intersects(RootSet::of(array))
    }

    /// It is worked out when it is first needed, which for most kernels is never.
    pub fn dataflow(&self) -> &Dataflow {
        self.dataflow.get_or_init(|| Dataflow::new(&self.prepared))
    }
}

fn may_be_global(access: &Inst) -> bool {
    matches!(access.op.accessed_space(), Some(Space::Global | Space::Generic))
}
