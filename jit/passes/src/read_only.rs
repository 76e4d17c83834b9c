//! Takes memory that never changes out of the work-items' way: private tables, and structs that are passed by value.
//!
//! Only accesses that cannot be faulty are removed.

use crate::rewrite::Substitution;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use wavegrind_ir::*;

/// Each field is written to every frame, so the loads of a larger struct stay.
const MAX_FIELDS: usize = 256;

/// Some bytes of a struct argument, which the function now takes as one more parameter.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub value: Value,
    /// By the source's numbering.
    pub param: usize,
    pub offset: usize,
    pub bytes: usize,
}

/// The bytes of the private arrays that all work-items fill alike, and then only read. One copy serves them all.
pub type Tables = FxHashMap<Slot, Vec<u8>>;

#[derive(Default)]
pub struct ReadOnly {
    pub tables: Tables,
    pub fields: Vec<Field>,
}

pub fn run(function: &mut Function, cfg: &Cfg, target: Target, kernel: &Kernel) -> ReadOnly {
    ReadOnly { tables: share_tables(function, cfg), fields: unpack_structs(function, cfg, target, kernel) }
}

/// A load or a store, by its block and its index there, with its offset if that is a constant.
type Use = (Block, usize, Option<u64>);

/// The accesses through each of some pointers. One that is used in any other way is left out.
fn accesses(function: &Function, cfg: &Cfg, roots: impl Iterator<Item = Value>) -> FxHashMap<Value, Vec<Use>> {
    let mut uses = FxHashMap::from_iter(roots.map(|root| (root, Vec::new())));
    if uses.is_empty() {
        return uses;
    }
    let mut places = SecondaryMap::<Value, Option<(Value, Option<u64>)>>::new();
    uses.keys().for_each(|&root| places[root] = Some((root, Some(0))));
    for &block in &cfg.order {
        let data = &function.blocks[block];
        for (index, inst) in data.insts.iter().enumerate() {
            let followed = match (&inst.op, inst.args.first().and_then(|&pointer| places[pointer])) {
                (Op::PtrAdd, Some((root, offset))) => {
                    let sum =
                        offset.zip(function.known_bits(inst.args[1])).map(|(offset, more)| offset.wrapping_add(more));
                    places[inst.results[0]] = Some((root, sum));
                    1
                }
                (Op::Load(access) | Op::Store(access), Some((root, offset))) if !access.volatile => {
                    uses.get_mut(&root).into_iter().for_each(|uses| uses.push((block, index, offset)));
                    1
                }
                _ => 0,
            };
            inst.args[followed..].iter().filter_map(|&arg| places[arg]).for_each(|(root, _)| _ = uses.remove(&root));
        }
        data.terminator.uses().filter_map(|arg| places[arg]).for_each(|(root, _)| _ = uses.remove(&root));
    }
    uses
}

/// Where each component of an access lies, if all are aligned and inside this many bytes.
fn components(function: &Function, inst: &Inst, offset: Option<u64>, size: u64) -> Option<Vec<(Value, usize, usize)>> {
    let (Op::Load(access) | Op::Store(access)) = inst.op else { return None };
    let values = if inst.results.is_empty() { &inst.args[1..] } else { &inst.results[..] };
    let bytes = u64::from(function.ty(values[0]).bits() / 8);
    let offset =
        offset.filter(|offset| offset.checked_add(bytes * values.len() as u64).is_some_and(|end| end <= size))?;
    let is_aligned = offset.wrapping_sub(access.skew.into()).is_multiple_of(access.align.max(1).into());
    let place = |(&value, number): (&Value, u64)| (value, (offset + number * bytes) as usize, bytes as usize);
    is_aligned.then(|| values.iter().zip(0..).map(place).collect())
}

fn remove(function: &mut Function, mut removed: Vec<(Block, usize)>) {
    removed.sort_unstable();
    for own in removed.chunk_by(|a, b| a.0 == b.0) {
        let mut indices = 0..;
        function.blocks[own[0].0]
            .insts
            .retain(|_| indices.next().is_some_and(|index| own.binary_search(&(own[0].0, index)).is_err()));
    }
}

/// Removes the stores that fill tables, and lets their loads read constant memory.
fn share_tables(function: &mut Function, cfg: &Cfg) -> Tables {
    let slot_at = |value| match function.values[value].constant {
        Some(Constant::SlotAddress(slot)) => Some(slot),
        _ => None,
    };
    let slots = FxHashMap::from_iter(function.values.keys().filter_map(|value| Some((value, slot_at(value)?))));
    let mut tables = Tables::default();
    let mut removed = Vec::new();
    for (root, uses) in accesses(function, cfg, slots.keys().copied()) {
        let is_store = |&(block, index, _): &Use| matches!(function.blocks[block].insts[index].op, Op::Store(_));
        let (stores, loads): (Vec<Use>, Vec<Use>) = uses.into_iter().partition(is_store);
        let Some(&(filled_in, last, _)) = stores.last() else { continue };
        let follows =
            |&(block, index, _): &Use| if block == filled_in { index > last } else { cfg.dominates(filled_in, block) };
        if !stores.iter().all(|&(block, ..)| block == filled_in) || !loads.iter().all(follows) {
            continue;
        }
        let Some(bytes) = contents(function, &function.slots[slots[&root]], &stores) else { continue };
        tables.insert(slots[&root], bytes);
        removed.extend(stores.iter().map(|&(block, index, _)| (block, index)));
        for (block, index, _) in loads {
            if let Op::Load(access) = &mut function.blocks[block].insts[index].op {
                access.space = Space::Constant;
            }
        }
    }
    remove(function, removed);
    tables
}

/// What some stores leave in a slot, if they fill all of it with constants.
fn contents(function: &Function, slot: &SlotData, stores: &[Use]) -> Option<Vec<u8>> {
    const MOST_BYTES_IN_STORE: u64 = 128;
    let size = Some(slot.size).filter(|&size| size <= MOST_BYTES_IN_STORE * stores.len() as u64)?;
    let mut bytes = vec![None; size as usize];
    for &(block, index, offset) in stores {
        let store = &function.blocks[block].insts[index];
        if matches!(store.op, Op::Store(access) if u64::from(access.align) > slot.align) {
            return None;
        }
        for (value, offset, count) in components(function, store, offset, size)? {
            let Some(Constant::Bits(bits)) = function.values[value].constant else { return None };
            bytes[offset..][..count].copy_from_slice(&bits.to_le_bytes().map(Some)[..count]);
        }
    }
    bytes.into_iter().collect()
}

/// Turns the loads from struct arguments into parameters, so that what is made of them is worked out once a launch.
fn unpack_structs(function: &mut Function, cfg: &Cfg, target: Target, kernel: &Kernel) -> Vec<Field> {
    let params =
        kernel.param_values(function).enumerate().filter(|(_, (param, _))| matches!(param.ty, CType::Record(_)));
    let structs = Vec::from_iter(params.map(|(number, (param, values))| (number, param.ty.clone(), values[0])));
    let mut uses = accesses(function, cfg, structs.iter().map(|&(.., root)| root));
    let mut fields = Vec::new();
    let mut removed = Vec::new();
    let mut substitution = Substitution::default();
    for (param, ty, root) in structs {
        for (block, index, offset) in uses.remove(&root).filter(|uses| uses.len() <= MAX_FIELDS).unwrap_or_default() {
            let load = &function.blocks[block].insts[index];
            let is_plain = matches!(load.op, Op::Load(access) if u64::from(access.align) <= ty.align(target));
            let found = ty.size(target).and_then(|size| components(function, load, offset, size));
            let Some(found) = found.filter(|_| is_plain) else { continue };
            removed.push((block, index));
            for (loaded, offset, bytes) in found {
                let value = function.new_value(function.ty(loaded));
                substitution.set(loaded, value);
                fields.push(Field { value, param, offset, bytes });
            }
        }
    }
    remove(function, removed);
    substitution.apply(function, &cfg.order);
    let entry = function.entry;
    function.blocks[entry].params.extend(fields.iter().map(|field| field.value));
    fields
}
