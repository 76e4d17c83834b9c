//! The part of a trace's memory that a reproducer holds: what its command moves, and nothing else.
//!
//! A reproducer is meant for a vendor, and the rest of an allocation is none of theirs.

use super::Generator;
use crate::Result;
use std::ops::Range;
use wavegrind_command::{Command, Rect, Work};
use wavegrind_trace::{Contents, Object, Touch, conceal};

/// Within this distance of what a command writes, other bytes become filler, on which a driver's stray zeros show.
/// Beyond it they become zeros, which take no room in the program's text.
const MARGIN: usize = 4096;
const FILLER: u8 = 0xcd;

/// An allocation as the command finds it, and as it leaves it.
pub struct Excerpt {
    pub before: Contents,
    pub after: Contents,
}

impl Generator<'_> {
    pub fn excerpt(&self, root: Object) -> Result<Excerpt> {
        let mut after = self.trace.contents_after(self.index, root)?;
        let mut before = match self.step.command {
            Command::Allocate(_) => after.clone(),
            _ => self.trace.contents_before(self.index, root)?,
        };
        let mut touches = self.touches()?;
        touches.retain(|touch| touch.object.root == root.root);

        let is_overwritten =
            matches!(self.step.work(), Some(Work::Write { .. } | Work::Copy { .. } | Work::Fill { .. }));
        let mut input = vec![0; before.bytes.len()];
        for Touch { range, .. } in touches.iter().filter(|touch| touch.writes) {
            let end = range.end.saturating_add(MARGIN).min(input.len());
            input[range.start.saturating_sub(MARGIN)..end].fill(FILLER);
        }
        for touch in touches.iter().filter(|touch| !(touch.writes && is_overwritten) || self.has_quirks()) {
            self.copy_moved(touch, &before.bytes, &mut input);
        }
        // A faulty run may have changed bytes that its command does not name.
        let changes = before.bytes.iter().zip(&after.bytes);
        let mut output =
            Vec::from_iter(changes.zip(&input).map(|((old, &new), &kept)| if *old == new { kept } else { new }));
        touches.iter().for_each(|touch| self.copy_moved(touch, &after.bytes, &mut output));
        before.bytes = input;
        after.bytes = output;
        Ok(Excerpt { before, after })
    }

    fn copy_moved(&self, touch: &Touch, from: &[u8], to: &mut [u8]) {
        for range in self.moved(touch) {
            to[range.clone()].copy_from_slice(&from[range]);
        }
    }

    /// The same for the host's side of a transfer, which traces have not always concealed.
    pub fn host_excerpt(&self, span: Vec<u8>, rect: &Rect) -> Vec<u8> {
        if self.has_quirks() { span } else { conceal(&span, rect.span().start, rect.runs()) }
    }

    /// A quirk moves bytes between a rectangle's rows too.
    fn has_quirks(&self) -> bool {
        !self.step.findings.is_empty() && !self.process.quirks.is_empty()
    }

    /// The command's arguments, or the object that it makes.
    fn touches(&self) -> Result<Vec<Touch>> {
        let memory = match &self.step.command {
            Command::Allocate(allocation) => allocation.memory,
            Command::View(view) => view.memory,
            command => return Ok(self.objects.touched_by(command)?),
        };
        let object = self.objects.get(memory)?;
        Ok(vec![Touch { memory, object, range: object.whole(), rect: None, writes: false, argument: None }])
    }

    /// The bytes of its allocation that the command moves, or that a kernel may reach.
    fn moved(&self, touch: &Touch) -> Vec<Range<usize>> {
        match (touch.rect, touch.object.texels_among_padding()) {
            (Some(rect), _) if !self.has_quirks() => {
                // A damaged trace may give any number of rows past the object's end.
                let inside = rect.runs().take_while(|run| run.start < touch.object.size);
                inside.map(|run| touch.object.in_root(run)).collect()
            }
            (None, Some(texels)) => texels.rows().collect(),
            _ => vec![touch.range.clone()],
        }
    }
}
