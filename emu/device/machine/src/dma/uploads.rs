//! Uploads that stop short of a buffer's end.

use super::in_storage;
use wavegrind_command::{Form, Rect, Transfer};
use wavegrind_engine::Region;
use wavegrind_findings::{Finding, Kind, Severity};

/// Remembers a linear write, to explain the bytes that follow it.
pub fn record(target: &Region, transfer: &Transfer) {
    if transfer.form == Form::Linear {
        target.storage.definedness().record_upload(in_storage(target, transfer.target.span()));
    }
}

/// A note if the host or a copy to an image reads never-written bytes of a buffer whose upload looks like a count of elements.
///
/// Reading such bytes is no fault, and many correct programs do, so it is no finding.
pub fn explain_read(source: &Region, rect: &Rect) -> Option<Finding> {
    let definedness = source.storage.definedness();
    let upload = definedness.upload_before(source.offset + source.size)?;
    let start = upload.start.checked_sub(source.offset)?;
    let element = [2, 4, 8, 16].into_iter().find(|element| start == 0 && upload.len() * element == source.size)?;
    let gap = rect.runs().find_map(|run| definedness.first_undefined(in_storage(source, run)))?;
    let gap = gap - source.offset..definedness.first_defined(gap..source.offset + source.size) - source.offset;
    let message = format!("this reads bytes that were never written, first {gap:?} of {}", source.size);
    let mut note = Finding::new(Kind::Uninitialized, Severity::Note, message);
    note.notes.push(format!("the buffer's upload wrote only bytes 0..{}, which is 1/{element} of it", upload.len()));
    let help = format!("an upload's size is in bytes: if {} counts elements, multiply it by {element}", upload.len());
    Some(Finding { help: Some(help), ..note })
}
