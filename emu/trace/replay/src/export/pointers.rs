//! Refuses to export a launch whose data holds pointers, which would mean nothing in another process.

use crate::{Error, Result};
use std::ops::Range;
use wavegrind_command::{Allocation, Argument, Command, Launch};
use wavegrind_trace::{Objects, Trace};

pub fn check_holds_no_pointers(trace: &Trace, index: usize, launch: &Launch) -> Result<()> {
    let objects = trace.objects_before(index)?;
    let blocks = svm_addresses(trace, index, &objects)?;
    if blocks.is_empty() {
        return Ok(());
    }
    let is_pointer = |word: &[u8; 8]| {
        let address = u64::from_le_bytes(*word);
        blocks[..blocks.partition_point(|block| block.start <= address)]
            .last()
            .is_some_and(|block| address <= block.end)
    };
    for (number, argument) in launch.arguments.iter().enumerate() {
        let data = match *argument {
            Argument::Bytes(ref bytes) => vec![bytes.clone()],
            Argument::Memory { memory, offset } => {
                let object = objects.get(memory)?;
                if offset > object.size {
                    let cause = "points outside its block, which an export cannot carry; share the trace";
                    return Err(Error::Request(format!("argument {number} {cause}")));
                }
                vec![trace.contents_before(index, object)?.bytes, trace.contents_after(index, object)?.bytes]
            }
            _ => Vec::new(),
        };
        if data.iter().flat_map(|bytes| bytes.as_chunks().0).any(is_pointer) {
            let cause = "holds pointers into shared virtual memory, which an export cannot carry; share the trace";
            return Err(Error::Request(format!("argument {number} {cause}")));
        }
    }
    Ok(())
}

/// Where the blocks that exist at a step lay, in rising order.
fn svm_addresses(trace: &Trace, index: usize, objects: &Objects) -> Result<Vec<Range<u64>>> {
    let mut blocks = Vec::new();
    for earlier in trace.lineage(trace.process_of(index)?, 0..index) {
        let step = trace.step(earlier)?;
        if let Command::Allocate(Allocation { memory, size, residence, .. }) = step.command
            && residence.is_addressed()
            && let Some(start) = step.address.filter(|_| objects.get(memory).is_ok())
        {
            blocks.push(start..start.saturating_add(size as u64));
        }
    }
    blocks.sort_by_key(|block| block.start);
    Ok(blocks)
}
