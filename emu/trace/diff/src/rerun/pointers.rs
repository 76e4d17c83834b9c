//! Moves the pointers in a launch's data between the SVM addresses of a recording and those of a real device.
//!
//! Nothing types that data, so any eight bytes that hold an address in a block count as a pointer. They are moved back
//! after the launch, and so both traces speak of the recorded addresses.

use std::collections::BTreeMap;

const WORD: usize = size_of::<u64>();

/// From one set of addresses to the other.
#[derive(Default)]
pub struct Relocation {
    /// Each block's size and new start, by its old start.
    blocks: BTreeMap<u64, (u64, u64)>,
}

impl Relocation {
    pub fn add(&mut self, from: u64, to: u64, size: usize) {
        self.blocks.insert(from, (size as u64, to));
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    pub fn reversed(&self) -> Self {
        Self { blocks: self.blocks.iter().map(|(&from, &(size, to))| (to, (size, from))).collect() }
    }

    /// Returns whether there was any pointer. One may point just past its block, and may lie in a packed struct.
    pub fn apply(&self, bytes: &mut [u8]) -> bool {
        let lowest = self.blocks.keys().next().copied().unwrap_or(u64::MAX);
        let highest = self.blocks.last_key_value().map_or(0, |(start, (size, _))| start.saturating_add(*size));
        let mut has_moved = false;
        let mut at = 0;
        while let Some(word) = bytes.get_mut(at..).and_then(<[u8]>::first_chunk_mut::<WORD>) {
            let address = Some(u64::from_le_bytes(*word)).filter(|address| (lowest..=highest).contains(address));
            match address.and_then(|address| self.moved(address)) {
                Some(moved) => {
                    *word = moved.to_le_bytes();
                    has_moved = true;
                    at += WORD;
                }
                None => at += 1,
            }
        }
        has_moved
    }

    fn moved(&self, address: u64) -> Option<u64> {
        let (start, &(size, to)) = self.blocks.range(..=address).next_back()?;
        (address - start <= size).then(|| to.wrapping_add(address - start))
    }
}
