//! Changes one record of a trace and keeps the file well formed, so that the change reaches the decoders.

const START: usize = 16;
const HEADER: usize = 24;
const UNKNOWN: u8 = 0;
const DATA: u8 = 5;
/// This kind and the later ones seal the file.
const INDEX: u8 = 6;
const LZ4: u8 = 1;
const MAX_PAYLOAD: u32 = 1 << 20;

#[derive(Clone)]
struct Chunk {
    kind: u8,
    codec: u8,
    tag: u32,
    size: u32,
    stored: Vec<u8>,
}

impl Chunk {
    fn take(input: &mut &[u8]) -> Option<Self> {
        let header = input.split_off(..HEADER)?;
        let word = |index: usize| u32::from_le_bytes(header.as_chunks().0[index]);
        let stored = input.split_off(..word(2) as usize)?.into();
        Some(Self { kind: header[0], codec: header[1], tag: word(1), size: word(3), stored })
    }

    fn put(&self, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend([self.kind, self.codec, 0, 0]);
        let words = [self.tag, self.stored.len() as u32, self.size, crc32fast::hash(&self.stored)];
        out.extend(words.into_iter().flat_map(u32::to_le_bytes));
        out.extend(crc32fast::hash(&out[start..]).to_le_bytes());
        out.extend(&self.stored);
    }

    /// Data keeps its stored size, since records name later data by its offset.
    fn change(&mut self, change: impl FnOnce(&mut Vec<u8>)) {
        if self.kind == DATA {
            let length = self.stored.len();
            change(&mut self.stored);
            return self.stored.resize(length, 0);
        }
        if std::mem::take(&mut self.codec) == LZ4 {
            let size = self.size.min(MAX_PAYLOAD) as usize;
            self.stored = lz4_flex::block::decompress(&self.stored, size).unwrap_or_default();
        }
        change(&mut self.stored);
        self.size = self.stored.len() as u32;
    }
}

/// Moves the records behind all data, where they are free to change size. That leaves the index wrong, so it goes.
fn loosen(chunks: &mut Vec<Chunk>) {
    chunks.retain(|chunk| chunk.kind < INDEX);
    let end_of_data = chunks.iter().rposition(|chunk| chunk.kind == DATA).unwrap_or(0);
    let records = chunks[..end_of_data].iter_mut().filter(|chunk| ![UNKNOWN, DATA].contains(&chunk.kind));
    let moved = Vec::from_iter(records.map(|record| {
        let filler = Chunk { kind: UNKNOWN, stored: vec![0; record.stored.len()], ..*record };
        std::mem::replace(record, filler)
    }));
    chunks.splice(end_of_data + 1..end_of_data + 1, moved);
}

/// `None` if the file has no chunk to change.
pub fn forge(file: &[u8], seed: u64, change: impl FnOnce(&mut Vec<u8>)) -> Option<Vec<u8>> {
    let (mut random, (start, mut rest)) = (fastrand::Rng::with_seed(seed), file.split_at_checked(START)?);
    let mut chunks = Vec::from_iter(std::iter::from_fn(|| Chunk::take(&mut rest)));
    let in_seal = random.u8(..8) == 0 && chunks.last()?.kind >= INDEX;
    if !in_seal && chunks.first()?.kind < INDEX {
        loosen(&mut chunks);
    }
    let is_wanted = |&index: &usize| chunks[index].kind != UNKNOWN && (chunks[index].kind >= INDEX) == in_seal;
    let index = random.choice(Vec::from_iter((0..chunks.len()).filter(is_wanted)))?;
    match random.u8(..16) {
        0 => chunks[index].kind = UNKNOWN,
        1 => chunks.push(chunks[index].clone()),
        _ => chunks[index].change(change),
    }
    let mut forged = start.to_vec();
    chunks.iter().for_each(|chunk| chunk.put(&mut forged));
    Some(forged)
}
