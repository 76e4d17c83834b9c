//! Changes to a SPIR-V module that leave its instructions their lengths.

use wavegrind_spirv::Words;

/// Changes one opcode or one operand. `None` if the bytes are no module.
pub fn mutate(module: &mut [u8], seed: u64) -> Option<()> {
    let mut random = fastrand::Rng::with_seed(seed);
    let words = Words::new(module).ok()?;
    let instructions = Vec::from_iter(words.instructions());
    let chosen = random.choice(&instructions)?;
    let other = random.choice(&instructions)?;
    let at = chosen.at + random.usize(..=chosen.operands.len());
    let old = words.as_slice()[at];
    let new = match random.u8(..8) {
        _ if at == chosen.at => old & 0xffff_0000 | if random.bool() { other.opcode } else { random.u32(..370) },
        0 => [0, 1, u32::MAX, 1 << 31][random.usize(..4)],
        1 => random.u32(..200),
        2..5 => old.wrapping_add_signed(random.i32(-4..=4)),
        _ => *random.choice(other.operands)?,
    };
    module[4 * at..][..4].copy_from_slice(&new.to_le_bytes());
    Some(())
}
