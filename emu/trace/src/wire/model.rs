//! The trace's own records, as version 1 stores them.

use super::{Decoded, Wire};
use crate::PIECE_BYTES;
use crate::file::{Entry, Fork, Seal};
use crate::model::*;

record! {
    Process { pid, program, release, devices, quirks, checks, kernels, loop_budget }
    Device { name, profile, properties }
    Fork { parent, at }
    Call { name, result, thread, time }
    Step {
        call, command, status, error, time, device_times, address, host_writes, host_before, host_after, effects,
        printed, findings, in_order, accesses, notes
    }
    Patch { memory, offset, data, undefined }
    Accesses { wavefront_width, sites, objects, blocks }
    Variable { name, argument, space, size, address, memory }
    Block { groups, count, extents, records }
    Extent { object, bytes }
    Entry { kind, process, at }
    Seal { index, ending }
    Ending { cut_short, failures, findings }
    Placed { raw, locations, host }
}

choice!(Piece { 0 => Zeros(length), 1 => Inline(bytes), 2 => Stored { at, length } });
choice!(Space { 0 => Global, 1 => Local, 2 => Constant, 3 => Image, 4 => Private });

impl Wire for Data {
    fn put(&self, out: &mut Vec<u8>) {
        self.0.put(out);
    }

    fn take(input: &mut &[u8]) -> Decoded<Self> {
        let pieces = Vec::<Piece>::take(input)?;
        pieces.iter().all(|piece| piece.len() <= PIECE_BYTES).then_some(Self(pieces)).ok_or("a piece is too large")
    }
}
