//! What each value depends on, through branches and through private and local memory too.

use crate::pointer_uses;
use cranelift_entity::{EntitySet, SecondaryMap};
use wavegrind_ir::{Space, Terminator, Value};
use wavegrind_passes::{Prepared, Roots};

/// Whether two pointers may start from the same root.
pub fn overlap(a: &Roots, b: &Roots) -> bool {
    a.unknown || b.unknown || a.known.iter().any(|root| b.known.contains(root))
}

/// The values that each value is made from.
pub struct Flow<'a> {
    inputs: SecondaryMap<Value, Vec<Value>>,
    /// Where the values that are loaded from private or local memory come from, and what is stored there.
    loaded: SecondaryMap<Value, Option<&'a Roots>>,
    stored: Vec<(&'a Roots, &'a [Value])>,
}

impl<'a> Flow<'a> {
    pub fn new(kernel: &'a Prepared) -> Self {
        let blocks = &kernel.function.blocks;
        let mut flow = Self { inputs: SecondaryMap::new(), loaded: SecondaryMap::new(), stored: Vec::new() };
        for (.., inst) in kernel.instructions() {
            inst.results.iter().for_each(|&result| flow.inputs[result] = inst.args.to_vec());
            let passes_through = matches!(inst.op.accessed_space(), Some(Space::Private | Space::Local));
            for (pointer, usage) in pointer_uses(inst).filter(|_| passes_through) {
                let roots = kernel.provenance.roots(pointer);
                inst.results.iter().for_each(|&result| flow.loaded[result] = Some(roots));
                flow.stored.extend(usage.writes.then_some((roots, &inst.args[1..])));
            }
        }
        for &block in &kernel.loops.order {
            // A block's parameters also depend on the branch that chose the way to it.
            let choice = kernel.cfg.dominator(block).and_then(|above| match blocks[above].terminator {
                Terminator::Branch(condition, _) => Some(condition),
                _ => None,
            });
            for (index, &param) in blocks[block].params.iter().enumerate() {
                let passed = kernel.cfg.incoming(&kernel.function, block).map(|edge| edge.args[index]);
                flow.inputs[param] = passed.chain(choice).collect();
            }
        }
        flow
    }

    /// Some values, and all that they are made from.
    pub fn sources(&self, values: impl Iterator<Item = Value>) -> EntitySet<Value> {
        let mut found = EntitySet::new();
        let mut stack = Vec::from_iter(values);
        let mut stored = self.stored.clone();
        while let Some(value) = stack.pop() {
            if found.insert(value) {
                stack.extend(&self.inputs[value]);
                if let Some(from) = self.loaded[value] {
                    stack.extend(stored.extract_if(.., |(to, _)| overlap(from, to)).flat_map(|(_, values)| values));
                }
            }
        }
        found
    }
}
