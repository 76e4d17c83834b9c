//! Reads the entries of a closed ledger into the pages.

use super::{BufferHistory, PAGE, Page};
use crate::race::classify::Classifier;
use crate::race::history::claims::PageAccess;
use crate::race::history::ledger::LoggedAccess;
use wavegrind_execution::{Footprint, lanes_where};
use wavegrind_ir::lanes_of;
use wavegrind_memory::OutOfMemory;

impl BufferHistory {
    pub(super) fn restore(&self, entry: LoggedAccess, classifier: &Classifier) -> Result<(), OutOfMemory> {
        let page_of = |lane, skip| (entry.footprint.offset(lane) + skip) / PAGE;
        let mut rest = entry.footprint.mask;
        while let Some(first) = lanes_of(rest).next() {
            let number = page_of(first, 0);
            let here = lanes_where(rest, |lane| page_of(lane, 0) == number);
            self.restore_in_page(number, &entry, here, classifier)?;
            let across = lanes_where(here, |lane| page_of(lane, entry.bytes - 1) != number);
            if across != 0 {
                self.restore_in_page(number + 1, &entry, across, classifier)?;
            }
            rest &= !here;
        }
        Ok(())
    }

    fn restore_in_page(
        &self,
        number: usize,
        entry: &LoggedAccess,
        lanes: u64,
        classifier: &Classifier,
    ) -> Result<(), OutOfMemory> {
        let footprint = Footprint { origin: -((number * PAGE) as i64), ..entry.footprint };
        let visits = entry.visits.only(lanes);
        let mut page = self.open(self.slot(number))?;
        if let Page::Claimed(claims) = &mut *page {
            if claims.claim(&PageAccess::new(&footprint, lanes, entry.bytes), visits.clone()).is_some() {
                return Ok(());
            }
            self.make_room()?;
            *page = Page::Detailed(claims.to_cells(self.must_be_exclusive, classifier));
        }
        if let Page::Detailed(cells) = &mut *page {
            cells.restore_visits(&visits, |lane| footprint.offset(lane) as isize, entry.bytes, classifier);
        }
        Ok(())
    }
}
