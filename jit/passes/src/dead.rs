//! Removes values that nothing needs. Accesses stay, since they may be faulty.

use crate::flow::retain_params;
use cranelift_entity::SecondaryMap;
use wavegrind_ir::*;

#[derive(Clone, Copy, Default)]
enum Source {
    #[default]
    None,
    Param(Block, usize),
    Inst(Block, usize),
}

pub fn remove(function: &mut Function) {
    let cfg = Cfg::new(function);
    let live = needed_values(function, &cfg, |op| !op.is_pure());
    for &block in &cfg.order {
        let needed = |inst: &Inst| !inst.op.is_pure() || inst.results.iter().any(|&result| live[result]);
        function.blocks[block].insts.retain(needed);
        retain_params(function, &cfg, block, |param| live[param]);
    }
}

/// The values that control flow needs, and the operations that have an effect.
pub fn needed_values(function: &Function, cfg: &Cfg, has_effect: impl Fn(&Op) -> bool) -> SecondaryMap<Value, bool> {
    let mut sources = SecondaryMap::<Value, Source>::with_capacity(function.values.len());
    let mut wanted = function.params().to_vec();
    for &block in &cfg.order {
        let data = &function.blocks[block];
        data.params.iter().enumerate().for_each(|(index, &param)| sources[param] = Source::Param(block, index));
        for (index, inst) in data.insts.iter().enumerate() {
            inst.results.iter().for_each(|&result| sources[result] = Source::Inst(block, index));
            if has_effect(&inst.op) {
                wanted.extend(&inst.args);
            }
        }
        match &data.terminator {
            Terminator::Jump(_) => {}
            Terminator::Branch(condition, _) => wanted.push(*condition),
            Terminator::Return(values) => wanted.extend(values),
        }
    }

    let mut live = SecondaryMap::<Value, bool>::with_capacity(function.values.len());
    while let Some(value) = wanted.pop() {
        if std::mem::replace(&mut live[value], true) {
            continue;
        }
        match sources[value] {
            Source::None => {}
            Source::Inst(block, index) => wanted.extend(&function.blocks[block].insts[index].args),
            Source::Param(block, index) => wanted.extend(cfg.incoming(function, block).map(|edge| edge.args[index])),
        }
    }
    live
}
