//! Judges a command that only moves bytes, and names the pattern of its mistake.

use crate::elements::{Elements, Leaf};
use crate::launch::other_packings;
use crate::state::{Output, RecordedState};
use crate::window::{Window, mismatches};
use crate::{Difference, Result, Verdict};
use std::ops::Range;
use wavegrind_command::{Command, Form, Rect, Transfer, Work};
use wavegrind_ir::{Scalar, little_endian};
use wavegrind_machine::{Quirk, Step as Move, Steps};
use wavegrind_trace::{Contents, Step, host_rect};

/// The furthest that data is looked for from its place, in bytes.
const LONGEST_SHIFT: usize = 256;

/// Bytes with their undefined bits, from some offset of an object or from the host's pointer.
#[derive(Clone)]
struct Bytes {
    start: usize,
    values: Vec<u8>,
    undefined: Vec<u8>,
}

impl Bytes {
    fn of(Contents { range, bytes, undefined, .. }: Contents) -> Self {
        Self { start: range.start, values: bytes, undefined }
    }

    fn defined(start: usize, values: Vec<u8>) -> Self {
        Self { start, undefined: vec![0; values.len()], values }
    }

    /// Copies as much of a run as both hold.
    fn take(&mut self, to: usize, source: &Self, from: usize, length: usize) {
        let (Some(to), Some(from)) = (to.checked_sub(self.start), from.checked_sub(source.start)) else { return };
        let length = length.min(self.values.len().saturating_sub(to)).min(source.values.len().saturating_sub(from));
        if length > 0 {
            self.values[to..][..length].copy_from_slice(&source.values[from..][..length]);
            self.undefined[to..][..length].copy_from_slice(&source.undefined[from..][..length]);
        }
    }
}

/// A transfer with its inputs. Its rectangles lie in allocations, not in views.
struct Movement {
    transfer: Transfer,
    source: Bytes,
    before: Bytes,
}

impl Movement {
    /// The target, had the driver taken these steps.
    fn result(&self, steps: Steps) -> Result<Bytes> {
        let mut target = self.before.clone();
        let zeros = Bytes::defined(0, vec![0; Steps::WORD]);
        steps.try_for_each(&self.transfer, |step| {
            match step {
                Move::Move { from, to } => target.take(to, &self.source, from.start, from.len()),
                Move::Zero(range) => target.take(range.start, &zeros, 0, range.len()),
            }
            Ok(())
        })?;
        Ok(target)
    }
}

/// One run's command, held against that run's own inputs.
#[derive(Default)]
pub struct Judged {
    pub difference: Option<Difference>,
    /// The bytes that it was to move, row after row, with their undefined bits.
    moved: Vec<u8>,
    undefined: Vec<u8>,
}

impl Judged {
    /// Whether the other run's command was to move the same bytes.
    pub fn moves_the_same_as(&self, other: &Self) -> bool {
        let ignored = |at: usize| self.undefined[at] | other.undefined[at];
        self.moved.len() == other.moved.len() && mismatches(&self.moved, &other.moved, ignored).next().is_none()
    }
}

/// `output` is the command's target, unless that is the host's memory.
pub fn judge(state: &mut RecordedState, step: &Step, output: Option<&Output>) -> Result<Judged> {
    let Some((movement, actual)) = movement(state, step, output)? else { return Ok(Judged::default()) };
    let Bytes { start, values: expected, undefined } = movement.result(Steps::Exact)?;
    let rect = movement.transfer.target;
    let root = output.map(|output| state.objects.get(output.before.root)).transpose()?;
    let is_in_words = [start, rect.span().start, rect.extent()[0], rect.row_pitch()].iter().all(|size| size % 4 == 0);
    let raw = Elements::Raw(if is_in_words { Scalar::UInt } else { Scalar::UChar });
    let image = root.and_then(|root| root.image);
    let kind = if image.is_some() { "image" } else { "buffer" };
    let window = Window {
        name: root.map_or("the host's memory".into(), |root| format!("{kind} {}", root.root.0)),

        base: 0,
        start,
        elements: image.map_or(raw, Elements::Texels),
        pitch: (rect.volume() > rect.extent()[0]).then_some(rect.row_pitch()),
        expected,
        undefined,
        actual,
    };
    let inside = |bytes: &[u8]| {
        let row = |row: Range<usize>| bytes.get(row.start.checked_sub(start)?..row.end - start);
        Vec::from_iter(rect.runs().filter_map(row).flatten().copied())
    };
    let mut judged = Judged { difference: None, moved: inside(&window.expected), undefined: inside(&window.undefined) };
    let wrong = window.leaves_unlike(&window.actual);
    let Some(&first) = wrong.first() else { return Ok(judged) };
    let mut difference = match (step.work(), image) {
        (Some(&Work::Fill { color: Some(colour), .. }), Some(layout))
            if is_colour_rounded(&window, &wrong, rect, other_packings(layout.format, colour)) =>
        {
            Difference::new(Verdict::Rounding, "the colour was rounded the other way")
        }
        _ => explain(&movement, &window)?,
    };
    difference.places.push(crate::Place { drawing: window.drawing(first), ..window.place(&wrong) });
    judged.difference = Some(difference);
    Ok(judged)
}

/// Whether each wrong channel lies in a fill's rectangle, and is that of one of these texels.
fn is_colour_rounded(window: &Window, wrong: &[Leaf], rect: Rect, texels: [Vec<u8>; 2]) -> bool {
    wrong.iter().all(|&leaf| {
        let has_it = |texel: &Vec<u8>| {
            let channel = texel.get(leaf.offset % texel.len()..).and_then(|rest| rest.get(..leaf.size()));
            channel.map(little_endian) == Some(window.bits(&window.actual, leaf))
        };
        rect.contains(leaf.offset) && texels.iter().any(has_it)
    })
}

/// Any command but a launch as a movement, and what it left in its target.
fn movement(state: &mut RecordedState, step: &Step, output: Option<&Output>) -> Result<Option<(Movement, Vec<u8>)>> {
    let trace = state.trace.clone();
    let objects = state.objects.clone();
    let host_start = host_rect(&step.command).map_or(0, |rect| rect.span().start);
    let host = step.host_before.as_ref().map(|data| trace.bytes(data)).transpose()?;
    let host = host.map(|bytes| Bytes::defined(host_start, bytes));
    let in_root = |memory, rect: &Rect| {
        let shifted = rect.shifted(objects.get(memory)?.offset);
        Result::Ok(shifted.map_err(|_| wavegrind_trace::Error::Inconsistent("a rectangle is too large"))?)
    };
    let mut read = |memory, rect: &Rect| {
        let object = objects.get(memory)?;
        Result::Ok((in_root(memory, rect)?, Bytes::of(state.part(object.root, object.in_root(rect.span()))?)))
    };
    if let (Some(Work::Read { source, transfer }), Some(after)) = (step.work(), &step.host_after) {
        let (rect, source) = read(*source, &transfer.source)?;
        let after = trace.bytes(after)?;
        let unknown =
            || Bytes { start: host_start, values: vec![0; after.len()], undefined: vec![u8::MAX; after.len()] };
        let transfer = Transfer { source: rect, ..*transfer };
        return Ok(Some((Movement { transfer, source, before: host.unwrap_or_else(unknown) }, after)));
    }
    let Some(output) = output else { return Ok(None) };
    let before = Bytes::of(output.before.clone());
    let (transfer, source) = match (&step.command, step.work(), host) {
        (Command::Allocate(new), _, Some(host)) if let Some(contents) = new.contents => (contents, host),
        (_, Some(Work::Write { target, transfer }), Some(host)) => {
            (Transfer { target: in_root(*target, &transfer.target)?, ..*transfer }, host)
        }
        (_, Some(Work::Copy { source, target, transfer }), _) => {
            let (rect, source) = read(*source, &transfer.source)?;
            (Transfer { source: rect, target: in_root(*target, &transfer.target)?, ..*transfer }, source)
        }
        (_, Some(Work::Fill { target, rect, pattern, .. }), _) => {
            let length = rect.volume().min(before.values.len());
            let rect = in_root(*target, rect)?;
            let repeated = Bytes::defined(rect.span().start, pattern.iter().copied().cycle().take(length).collect());
            (Transfer::new(Form::Linear, rect.packed(), rect), repeated)
        }
        (_, Some(Work::Map(mapping) | Work::Unmap(mapping)), _) => {
            let rect = in_root(mapping.memory, &mapping.rect)?;
            (Transfer::new(Form::Linear, rect, rect), before.clone())
        }
        _ => return Ok(None),
    };
    Ok(Some((Movement { transfer, source, before }, output.after.bytes.clone())))
}

/// The mistakes that drivers are known to make, the likeliest first.
fn mistakes(transfer: &Transfer) -> Vec<(Steps, &'static str, Option<Quirk>)> {
    let known = |form, quirk| (transfer.form == form).then_some(quirk);
    let rect = known(Form::Rect, Quirk::RectPitchIgnored);
    let image = known(Form::Image, Quirk::PinnedImagePitchLost);
    let image = if transfer.host.pinned { image } else { known(Form::Image, Quirk::ImageCreatePitchLost) };
    let mut mistakes = vec![
        (Steps::Nothing, "the target is stale: it holds what it did before", known(Form::Svm, Quirk::SvmMemcpyIgnored)),
        (Steps::PackedSource, "the bytes are as if the source's row pitch were ignored", rect.or(image)),
        (Steps::PackedTarget, "the bytes are as if the target's row pitch were ignored", rect.or(image)),
        (Steps::Packed, "the bytes are as if both row pitches were ignored", rect),
        (
            Steps::EverySecond,
            "the data is scrambled: only every second word arrived",
            known(Form::Rect, Quirk::Catalyst1412),
        ),
    ];
    let too_long = "the rows ran over, as if their width were a count of elements";
    mistakes.extend(
        [2, 4, 8, 16].map(|size| (Steps::LongRows(size), too_long, known(Form::Rect, Quirk::RectWidthInElements))),
    );
    mistakes
}

fn explain(movement: &Movement, window: &Window) -> Result<Difference> {
    let fits = |bytes: &Bytes| {
        let ignored = |at: usize| bytes.undefined[at] | window.undefined[at];
        let explains = window.departures(&window.actual).any(|at| bytes.undefined[at] == 0);
        explains && mismatches(&bytes.values, &window.actual, ignored).next().is_none()
    };
    let mut found = None;
    for (steps, message, quirk) in mistakes(&movement.transfer) {
        if fits(&movement.result(steps)?) {
            found = Some((message.to_owned(), quirk));
            break;
        }
    }
    let Transfer { form, source, target, .. } = movement.transfer;
    let is_rect = form == Form::Rect && window.pitch.is_some();
    let (message, quirk) = found
        .or_else(|| Some((shape(movement, window)?, None)))
        .unwrap_or_else(|| ("the bytes are not those that were sent".into(), is_rect.then_some(Quirk::Catalyst1412)));
    let mut difference = Difference::new(Verdict::DeviceFault, message);
    difference.notes.push(wavegrind_machine::describe_transfer(&Transfer::new(form, source, target)));
    if let Some(quirk) = quirk {
        difference.notes.push(format!("this resembles AMD's known driver bug {}: {}", quirk.name(), quirk.summary()));
        difference.help = Some(quirk.workaround().into());
    }
    Ok(difference)
}

/// The patterns that belong to no known bug.
fn shape(movement: &Movement, window: &Window) -> Option<String> {
    let wrong = Vec::from_iter(window.departures(&window.actual));
    let before = &movement.before;
    let is_inside = |at: usize| movement.transfer.target.contains(window.start + at);
    if !wrong.iter().any(|&at| is_inside(at)) {
        return Some("it changed bytes that lie outside its target".into());
    }
    let is_stale = |at: usize| before.undefined[at] == 0 && before.values[at] == window.actual[at];
    if (wrong[0]..window.actual.len().min(before.values.len())).filter(|&at| is_inside(at)).all(is_stale) {
        let arrived = (0..wrong[0]).filter(|&at| is_inside(at)).count();
        return Some(format!("it is truncated: {arrived} of its {} bytes arrived", movement.transfer.target.volume()));
    }
    let inside = Vec::from_iter((0..window.actual.len()).filter(|&at| is_inside(at)));
    let is_shifted = |&shift: &isize| {
        let origin = |&at: &usize| at.checked_add_signed(-shift).filter(|&from| is_inside(from)).map(|from| (at, from));
        let mut pairs = inside.iter().filter_map(origin);
        pairs.clone().all(|(at, from)| window.expected.get(from) == Some(&window.actual[at]))
            && pairs.any(|(at, _)| window.expected.get(at) != Some(&window.actual[at]))
    };
    let mut shifts = (1..=LONGEST_SHIFT.min(inside.len() / 2) as isize).flat_map(|distance| [distance, -distance]);
    shifts.find(is_shifted).map(|shift| format!("the data is shifted by {shift} bytes"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The message for bytes 1 to 8, sent to the middle of twelve 99s.
    fn pattern(actual: [u8; 12]) -> String {
        let transfer = Transfer::new(Form::Linear, Rect::linear(0, 8).unwrap(), Rect::linear(2, 8).unwrap());
        let movement = Movement {
            transfer,
            source: Bytes::defined(0, (1..=8).collect()),
            before: Bytes::defined(0, vec![99; 12]),
        };
        let Bytes { values: expected, undefined, .. } = movement.result(Steps::Exact).unwrap();
        let name = String::new();
        let elements = Elements::Raw(Scalar::UChar);
        let actual = actual.into();
        let window = Window { name, base: 0, start: 0, elements, pitch: None, expected, undefined, actual };
        explain(&movement, &window).unwrap().message
    }

    #[test]
    fn names_each_pattern() {
        assert!(pattern([99; 12]).contains("stale"));
        assert!(pattern([99, 99, 1, 2, 3, 99, 99, 99, 99, 99, 99, 99]).contains("3 of its 8 bytes"));
        assert!(pattern([99, 99, 99, 99, 1, 2, 3, 4, 5, 6, 7, 8]).contains("shifted by 2 bytes"));
        assert!(pattern([99, 99, 2, 3, 4, 5, 6, 7, 8, 0, 99, 99]).contains("shifted by -1 bytes"));
        assert!(pattern([99, 99, 1, 2, 3, 4, 5, 6, 7, 8, 0, 99]).contains("outside its target"));
        assert!(pattern([99, 99, 1, 2, 3, 0, 5, 6, 7, 8, 99, 99]).contains("not those that were sent"));
    }
}
