//! The blocks that a kernel reaches through pointers that it loads, and what `clSetKernelExecInfo` says of them.

use super::{BuiltKernel, Kernel};
use crate::heap::{Block, BlockKind, Heap};
use crate::job::Holds;
use crate::{Call, HostPointer, Result};
use opencl_sys::*;
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use std::sync::Arc;
use wavegrind_command::{Argument, MemoryId};
use wavegrind_engine::PointerMember;
use wavegrind_machine::KernelInfo;

const POINTER_BYTES: usize = size_of::<usize>();

/// The start and the id of each block.
type BlockList = Vec<(usize, MemoryId)>;

/// What the program has declared.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Declared {
    svm: BlockList,
    usm: BlockList,
    /// The kinds of which the kernel may reach every block.
    kinds: Vec<BlockKind>,
}

impl Declared {
    fn permit(&mut self, kind: BlockKind, is_on: bool) {
        if is_on != self.kinds.contains(&kind) {
            self.kinds.retain(|&known| known != kind);
            self.kinds.extend(is_on.then_some(kind));
        }
    }
}

fn values(size: usize, unit: usize, value: HostPointer) -> Result<&'static [u8]> {
    ensure!(size.is_multiple_of(unit), CL_INVALID_VALUE, "the size is {size}, and one value has {unit} bytes");
    ensure!(!value.is_null() || size == 0, CL_INVALID_VALUE, "the value is NULL");
    Ok(if size == 0 { &[] } else { value.bytes(size) })
}

fn flag(size: usize, value: HostPointer) -> Result<bool> {
    let unit = size_of::<cl_bool>();
    let bytes = values(size, unit, value)?;
    ensure!(size == unit, CL_INVALID_VALUE, "the size is {size}, and a cl_bool has {unit} bytes");
    Ok(bytes.iter().any(|&byte| byte != 0))
}

impl Kernel {
    /// A list of pointers replaces the one before.
    pub fn set_execution_info(
        &self,
        call: &Call,
        name: cl_kernel_exec_info,
        size: usize,
        value: HostPointer,
    ) -> Result<()> {
        self.check_svm()?;
        let permit = |kind| {
            self.context().check_usm()?;
            flag(size, value).map(|is_on| self.declare(call, |declared| declared.permit(kind, is_on)))
        };
        match name {
            CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => {
                ensure!(!flag(size, value)?, CL_INVALID_OPERATION, "fine-grain system SVM is not supported");
                Ok(())
            }
            CL_KERNEL_EXEC_INFO_SVM_PTRS => {
                self.block_list(size, value).map(|list| self.declare(call, |declared| declared.svm = list))
            }
            CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => {
                self.context().check_usm()?;
                self.block_list(size, value).map(|list| self.declare(call, |declared| declared.usm = list))
            }
            CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL => permit(BlockKind::Host),
            CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL => permit(BlockKind::Device),
            CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => permit(BlockKind::Shared),
            _ => Err(crate::info::unknown(name)),
        }
    }

    fn block_list(&self, size: usize, value: HostPointer) -> Result<BlockList> {
        let pointers = values(size, POINTER_BYTES, value)?.as_chunks().0;
        let blocks = pointers.iter().filter_map(|&pointer| self.context().heap.find(usize::from_ne_bytes(pointer)));
        Ok(blocks.map(|(block, _)| (block.start, block.id)).collect())
    }

    /// What is declared counts as one more argument.
    fn declare(&self, call: &Call, change: impl FnOnce(&mut Declared)) {
        let is_changed = || {
            let declared = &mut self.settings.lock().declared;
            let before = declared.clone();
            change(declared);
            *declared != before
        };
        self.users.set(&self.name, self.params().len(), || call.origin(), is_changed);
    }

    /// Those that have not been freed since.
    pub(super) fn listed_blocks(&self, declared: &Declared) -> Vec<Arc<Block>> {
        let live = |&(start, id): &(usize, MemoryId)| {
            self.context().heap.find(start).map(|(block, _)| block).filter(|block| block.id == id)
        };
        declared.svm.iter().chain(&declared.usm).filter_map(live).collect()
    }

    /// The blocks that a launch may reach besides its arguments, oldest first. They are added to `holds`.
    ///
    /// As on AMD's cards, a kernel reaches a block whether or not the program has declared it.
    pub(crate) fn indirect_blocks(
        &self,
        built: &BuiltKernel,
        arguments: &[Argument],
        holds: &mut Holds,
    ) -> Result<Vec<MemoryId>> {
        let kinds = self.settings.lock().declared.kinds.clone();
        Ok(reachable_blocks(&self.context().heap, built.info()?, &kinds, arguments, holds))
    }
}

/// `kinds` are those of which the program lets the kernel reach every block.
pub(crate) fn reachable_blocks(
    heap: &Heap,
    info: &KernelInfo,
    kinds: &[BlockKind],
    arguments: &[Argument],
    holds: &mut Holds,
) -> Vec<MemoryId> {
    if !info.makes_pointers {
        return Vec::new();
    }
    for (index, address) in words(arguments) {
        match heap.find(address) {
            Some((block, _)) => holds.blocks.extend(kinds.contains(&block.kind).then_some(block)),
            None => holds.stray_pointers.extend(
                heap.find_freed(address)
                    .map(|freed| format!("argument {index} holds a pointer into {}", freed.describe())),
            ),
        }
    }
    let named = info.pointer_members.as_ref().and_then(|known| blocks_of_members(heap, arguments, &known.members));
    let blocks = named.unwrap_or_else(|| heap.all());
    let indirect = blocks.iter().map(|block| block.id).collect();
    let named = FxHashSet::from_iter(holds.used_blocks().map(|block| block.id));
    let others = blocks.into_iter().filter(|block| !named.contains(&block.id));
    (holds.permitted, holds.undeclared) = others.partition(|block| kinds.contains(&block.kind));
    indirect
}

pub(crate) fn address_in(arguments: &[Argument], member: &PointerMember) -> Option<usize> {
    let Argument::Bytes(bytes) = &arguments[member.param] else { return None };
    Some(usize::from_ne_bytes(*bytes.get(member.offset..)?.first_chunk()?))
}

/// Oldest first. `None` if one points outside every block, since the kernel may move it into any.
fn blocks_of_members(heap: &Heap, arguments: &[Argument], members: &[PointerMember]) -> Option<Vec<Arc<Block>>> {
    let mut blocks = BTreeMap::new();
    for member in members {
        let address = address_in(arguments, member)?;
        if address != 0 {
            let (block, _) = heap.find(address).filter(|(block, _)| block.contains(address))?;
            blocks.insert(block.id, block);
        }
    }
    Some(blocks.into_values().collect())
}

/// Whatever may be a pointer in the arguments that are passed by value, each with its argument's index.
fn words(arguments: &[Argument]) -> impl Iterator<Item = (usize, usize)> {
    arguments.iter().enumerate().flat_map(|(index, argument)| {
        let bytes = if let Argument::Bytes(bytes) = argument { &bytes[..] } else { &[] };
        bytes.as_chunks().0.iter().map(move |&word| (index, usize::from_ne_bytes(word)))
    })
}
