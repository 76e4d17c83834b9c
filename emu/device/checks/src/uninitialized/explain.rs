//! Says where undefined bits came from.

use super::tracker::{UndefinedLoad, UndefinedShuffle};
use crate::report::{Explanation, MemoryAccess, Names, Remark};
use wavegrind_execution::{AccessKind, Backing, PointerTarget};
use wavegrind_ir::{Origin, Slot};
use wavegrind_memory::Definedness;

pub fn variable(names: Names, slot: Slot, explanation: &mut Explanation) {
    let variable = &names.0.analysis().prepared.function.slots[slot].variable;
    let label = match variable.name.as_str() {
        "" => "this has no value on some path".into(),
        name => format!("`{name}` is declared here, and is not set on every path"),
    };
    explanation.elsewhere.push(Remark::new(Origin { span: variable.span, inlined: None }, label));
    explanation.help = Some("give it a value before it is used".into());
}

pub fn shuffle(
    names: Names,
    UndefinedShuffle { origin, lane, source, exists }: UndefinedShuffle,
    is_to_blame: bool,
    explanation: &mut Explanation,
) {
    let sub_group = names.words().sub_group;
    let (state, help) = match exists {
        true => (
            "does not come here".into(),
            "move the shuffle out of the condition, and choose from its result afterwards".into(),
        ),
        false => (
            format!("the {sub_group} does not have"),
            format!("use the result only in lanes whose source is in the {sub_group}"),
        ),
    };
    let come = if is_to_blame { "come" } else { "may also come" };
    let label = format!("the undefined bits {come} from here: lane {lane} reads lane {source}, which {state}");
    explanation.elsewhere.push(Remark::new(origin, label));
    if is_to_blame {
        explanation.help = Some(help);
    }
}

/// `may_be_computed` says that values computed from undefined bits have been stored in the memory.
pub fn load(
    names: Names,
    UndefinedLoad { origin, from, bytes, .. }: UndefinedLoad,
    may_be_computed: bool,
    explanation: &mut Explanation,
) {
    let allocation = &names.0.allocations()[from.allocation];
    let object = names.object(from.allocation);
    let what = match allocation.image {
        Some(_) => format!("a texel of {object}"),
        None => names.element(from, bytes as u64),
    };
    let state =
        if may_be_computed { "was never written, or was computed from what was not" } else { "was never written" };
    explanation.elsewhere.push(Remark {
        origin,
        label: format!("the undefined bits come from {what}, which {state}"),
        access: Some(MemoryAccess::new(None, AccessKind::Load, from, bytes)),
    });
    if let Backing::Storage(storage, _) = &allocation.backing {
        explanation.notes.extend(buffer_notes(names, from, &storage.definedness()));
        explanation.help =
            Some("write or fill all of it first; check the size of the upload, which is in bytes".into());
    } else {
        let label = format!("{} memory starts undefined", names.words().space(allocation.space));
        explanation.elsewhere.extend(names.declared_at(from.allocation).map(|origin| Remark::new(origin, label)));
        explanation.help = Some(format!("set every element of {object} that is read"));
    }
}

/// How much of a buffer or an image has been written.
fn buffer_notes(names: Names, from: PointerTarget, definedness: &Definedness) -> impl Iterator<Item = String> + use<> {
    let allocation = &names.0.allocations()[from.allocation];
    let start = allocation.start();
    let object = names.object(from.allocation);
    let extent = names.extent(from.allocation);
    let gap =
        definedness.first_undefined(start..start + allocation.size as usize).filter(|_| allocation.image.is_none());
    let gap = gap.map(|gap| match gap - start {
        0 => format!("{object} is {extent}, and its first byte was never written"),
        written => {
            format!("{object} is {extent}, and nothing has written byte {written}, which follows the first {written}")
        }
    });
    let upload = definedness.upload_before(start.saturating_add_signed(from.offset as isize));
    let upload = upload.filter(|upload| upload.start >= start).map(|upload| {
        format!("an upload of {} bytes to {object} stopped short, at byte {}", upload.len(), upload.end - start)
    });
    gap.into_iter().chain(upload)
}
