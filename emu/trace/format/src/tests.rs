use crate::access::{Encoder, Head, Indexed, LANES, Op, Target};
use crate::*;
use std::path::{Path, PathBuf};
use wavegrind_command::{Command, MemoryId};
use wavegrind_ir::lanes_of;

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        create(&folder.trace()).unwrap();
        folder
    }

    fn trace(&self) -> PathBuf {
        self.0.path().join("a.trace")
    }

    fn writer(&self) -> Writer {
        Writer::join(self.trace(), Process::current(Vec::new()), |error| panic!("{error}"))
    }

    fn size(&self) -> usize {
        self.trace().metadata().unwrap().len() as usize
    }
}

fn noise(random: &mut fastrand::Rng, size: usize) -> Vec<u8> {
    (0..size).map(|_| random.u8(..)).collect()
}

fn write_step(writer: &Writer, bytes: &[u8]) {
    writer.call("clFinish", 0, now());
    writer.step(&Step { printed: writer.store(bytes), ..Step::new("clReleaseMemObject", Command::Free(MemoryId(0))) });
}

/// Each step's data, once all else in the file has been read too.
fn read_all(path: &Path) -> Result<(Vec<Vec<u8>>, bool)> {
    let trace = Trace::open(path)?;
    trace.verify(drop)?;
    trace.calls().try_for_each(|call| call.map(drop))?;
    let steps = (0..trace.len()).map(|index| trace.bytes(&trace.step(index)?.printed));
    Ok((steps.collect::<Result<_>>()?, trace.ending().cut_short.is_some()))
}

/// A sealed trace, with each step's data and the file's size once the step was in it.
fn sample() -> (Folder, Vec<Vec<u8>>, Vec<usize>) {
    let folder = Folder::new();
    let mut random = fastrand::Rng::with_seed(1);
    let data = [noise(&mut random, 300), vec![0; 5000], noise(&mut random, 9), b"text ".repeat(200)];
    let writer = folder.writer();
    let sizes = data.iter().map(|bytes| (write_step(&writer, bytes), folder.size()).1).collect();
    seal(&folder.trace(), Ending::default()).unwrap();
    (folder, data.into(), sizes)
}

#[test]
fn a_trace_cut_anywhere_opens_up_to_its_last_whole_step() {
    let (folder, data, sizes) = sample();
    assert_eq!(read_all(&folder.trace()).unwrap(), (data.clone(), false));
    let file = std::fs::File::options().write(true).open(folder.trace()).unwrap();
    for length in (0..folder.size()).rev() {
        file.set_len(length as u64).unwrap();
        let whole = sizes.partition_point(|&size| size <= length);
        match read_all(&folder.trace()) {
            Err(Error::Empty) => assert!(length < 16),
            read => assert_eq!(read.unwrap(), (data[..whole].into(), true), "at {length}"),
        }
    }
}

#[test]
fn a_changed_bit_anywhere_is_an_error() {
    let folder = sample().0;
    let mut random = fastrand::Rng::with_seed(2);
    let intact = std::fs::read(folder.trace()).unwrap();
    for at in 0..intact.len() {
        let mut bytes = intact.clone();
        bytes[at] ^= 1 << random.u8(..8);
        std::fs::write(folder.trace(), bytes).unwrap();
        let error = read_all(&folder.trace()).expect_err("the change went unnoticed");
        assert!(matches!(error, Error::Foreign | Error::Version(_) | Error::Damaged { .. }), "at {at}: {error}");
    }
}

#[test]
fn data_is_stored_once() {
    let folder = Folder::new();
    let bytes = noise(&mut fastrand::Rng::with_seed(3), 3 * PIECE_BYTES + 100);
    let writer = folder.writer();
    (0..10).for_each(|_| write_step(&writer, &bytes));
    assert!(folder.size() < bytes.len() + 2000);
    assert_eq!(read_all(&folder.trace()).unwrap().0, vec![bytes; 10]);
}

#[test]
fn a_writer_goes_on_after_another_was_killed_half_way() {
    let folder = Folder::new();
    let survivor = folder.writer();
    let victim = folder.writer();
    write_step(&victim, b"kept");
    write_step(&victim, b"torn");
    std::fs::File::options().write(true).open(folder.trace()).unwrap().set_len(folder.size() as u64 - 3).unwrap();
    write_step(&survivor, b"later");
    seal(&folder.trace(), Ending::default()).unwrap();
    assert_eq!(read_all(&folder.trace()).unwrap().0, [&b"kept"[..], b"later"]);
    assert_eq!([0, 1].map(|index| Trace::open(&folder.trace()).unwrap().process_of(index).unwrap()), [1, 0]);
}

/// Few enough kinds that a site often repeats its last shape.
fn random_access(random: &mut fastrand::Rng, group: u64) -> (Head, i64, [i32; LANES]) {
    let mask = [u64::MAX, u64::MAX, u64::MAX, 0xffff_ffff, 1 << random.u32(..64), random.u64(1..)][random.usize(..6)];
    let start = random.i32(-1000..1000);
    let shape = random.usize(..7);
    let index = std::array::from_fn(|lane| match (shape, lane as i32) {
        (0, _) => start,
        (1 | 2, lane) => start + lane,
        (3, lane) => start - 3 * lane,
        (4, lane) => start + lane % 16 + lane / 16 * 512,
        (5, lane) => [i32::MAX, i32::MIN, start][lane as usize % 2 + start as usize % 2],
        _ => random.i32(..) >> (start & 31),
    });
    let target =
        Target { object: random.u32(..2), bytes: 4, op: Op::ALL[random.usize(..3)], faulty: random.u8(..) < 9 };
    (
        Head { group, wave: random.u32(..2), site: random.u32(..3) * 70, target, mask },
        [1, 4, 4, 4, 12][random.usize(..5)],
        index,
    )
}

#[test]
fn accesses_come_back_as_they_were_and_within_their_blocks_extents() {
    let folder = Folder::new();
    let mut random = fastrand::Rng::with_seed(4);
    let writer = folder.writer();
    let mut encoder = Encoder::default();
    let mut blocks = Vec::new();
    let mut pushed = Vec::new();
    let mut group = 5;
    for _ in 0..20_000 {
        group += u64::from(random.u8(..) == 0) + 9 * u64::from(random.u16(..) < 6);
        if encoder.is_full_for(group) {
            blocks.extend(encoder.finish(&writer));
        }
        let ((head, scale, index), origin) = (random_access(&mut random, group), random.i64(-1 << 40..1 << 40));
        let step = index[1].checked_sub(index[0]);
        let step = step.filter(|&step| {
            (0..LANES).all(|lane| lane % 16 == 0 || index[lane].checked_sub(index[lane - 1]) == Some(step))
        });
        let offsets = index.map(|index| origin + scale * i64::from(index));
        if random.u8(..) < 20 {
            encoder.push_listed(head, &offsets)
        } else {
            encoder
                .push_indexed(head, Indexed { origin, scale, index: &index, step: step.filter(|_| random.u8(..) > 20) })
        }
        pushed.push((head, Vec::from_iter(lanes_of(head.mask).map(|lane| (lane, offsets[lane])))));
    }
    blocks.extend(encoder.finish(&writer));

    let trace = Trace::open(&folder.trace()).unwrap();
    let mut pushed = pushed.into_iter();
    assert!(blocks.len() > 2);
    for block in &blocks {
        let mut count = 0;
        let check = |record: &access::Record| {
            assert_eq!(Some((record.head, record.lanes().collect())), pushed.next());
            let bytes = &block.extents.iter().find(|extent| extent.object == record.head.target.object).unwrap().bytes;
            assert!(record.lanes().all(|(_, offset)| bytes.start <= offset && offset + 4 <= bytes.end));
            assert!(block.groups.contains(&record.head.group));
            count += record.lanes().count() as u64;
            Ok::<_, Error>(())
        };
        trace.records(block, check).unwrap();
        assert_eq!(count, block.count);
    }
    assert_eq!(pushed.next(), None);
}
