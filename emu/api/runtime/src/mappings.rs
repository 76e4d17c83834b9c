//! The mappings of one memory object or SVM block that have not been unmapped.

use std::collections::BTreeMap;
use std::ops::Range;

pub(crate) struct OpenMappings<T> {
    /// By the pointer that the program has for each, and then by age.
    open: BTreeMap<(usize, u64), T>,
    opened: u64,
}

impl<T> Default for OpenMappings<T> {
    fn default() -> Self {
        Self { open: BTreeMap::new(), opened: 0 }
    }
}

impl<T> OpenMappings<T> {
    pub fn open(&mut self, address: usize, mapping: T) {
        self.opened += 1;
        self.open.insert((address, self.opened), mapping);
    }

    /// Takes out the newest of those that start at an address.
    pub fn close(&mut self, address: usize) -> Option<T> {
        let (&newest, _) = self.open.range((address, 0)..=(address, u64::MAX)).next_back()?;
        self.open.remove(&newest)
    }

    /// Those that start within some bytes, and the nearest that starts before.
    pub fn near(&self, bytes: Range<usize>) -> impl Iterator<Item = &T> {
        let before = self.open.range(..(bytes.start, 0)).next_back();
        before.into_iter().chain(self.open.range((bytes.start, 0)..(bytes.end, 0))).map(|(_, mapping)| mapping)
    }

    pub fn count(&self) -> usize {
        self.open.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.open.values()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mappings_at_one_address_close_newest_first() {
        let mut mappings = OpenMappings::default();
        mappings.open(8, "old");
        mappings.open(9, "other");
        mappings.open(8, "new");
        assert_eq!([8, 8, 8, 7].map(|address| mappings.close(address)), [Some("new"), Some("old"), None, None]);
        assert_eq!(mappings.count(), 1);
    }
}
