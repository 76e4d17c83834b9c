//! What the unwind tables say of an instruction's frame.
#![allow(unsafe_code)]

use gimli::{BaseAddresses, CfaRule, EhFrame, EhFrameOffset, NativeEndian, RegisterRule, UnwindContext, UnwindSection};

unsafe extern "C" {
    /// Finds the unwind entry of the code at an address, or returns NULL.
    fn _Unwind_Find_FDE(instruction: usize, bases: &mut [usize; 3]) -> *const u32;
}

pub struct UnwindRules {
    /// Where the frame ends.
    pub frame: CfaRule<usize>,
    pub return_address: Option<RegisterRule<usize>>,
    /// For x86-64's `rbp`.
    pub frame_pointer: Option<RegisterRule<usize>>,
}

/// `None` if the code has no table.
///
/// # Safety
/// The code must stay loaded meanwhile.
pub unsafe fn unwind_rules(instruction: usize) -> Option<UnwindRules> {
    // SAFETY: an entry starts with its length and the distance from there back to its common entry. The slice runs from
    // the start of that to the end of this one.
    let (bytes, offset) = unsafe {
        let entry = _Unwind_Find_FDE(instruction, &mut [0; 3]);
        if entry.is_null() {
            return None;
        }
        let second_word = entry.add(1);
        let length = entry.read_unaligned() as usize;
        let distance = second_word.read_unaligned() as usize;
        let bytes = std::slice::from_raw_parts(second_word.cast::<u8>().sub(distance), distance + length);
        (bytes, EhFrameOffset(distance - size_of::<u32>()))
    };
    let section = EhFrame::new(bytes, NativeEndian);
    let bases = BaseAddresses::default().set_eh_frame(bytes.as_ptr().addr() as u64);
    let entry = section.fde_from_offset(&bases, offset, EhFrame::cie_from_offset).ok()?;
    let mut context = UnwindContext::new();
    let row = entry.unwind_info_for_address(&section, &bases, &mut context, instruction as u64).ok()?;
    Some(UnwindRules {
        frame: row.cfa().clone(),
        return_address: row.register(entry.cie().return_address_register()),
        frame_pointer: row.register(gimli::X86_64::RBP),
    })
}
