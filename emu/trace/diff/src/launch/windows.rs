//! Puts what a launch should have left in each argument beside what a device left there.

use super::{fetch, launch_of, writers};
use crate::Result;
use crate::elements::Elements;
use crate::state::Output;
use crate::window::{Window, mismatches};
use wavegrind_command::Launch;
use wavegrind_ir::Scalar;
use wavegrind_replay::Stage;
use wavegrind_trace::{Contents, Step};

pub struct Opened<'a> {
    pub window: Window,
    /// Where its bytes lie on the referee's machine.
    pub region: &'a Contents,
    pub argument: Option<usize>,
}

/// A window on each output that the kernel may write or that is not as expected.
pub fn open<'a>(stage: &Stage, step: &Step, expected: &'a [Contents], outputs: &[Output]) -> Result<Vec<Opened<'a>>> {
    let mut opened = Vec::<Opened>::new();
    if outputs.iter().zip(expected).all(|(output, expected)| output.after.bytes == expected.bytes) {
        return Ok(opened);
    }
    let launch = launch_of(step)?;
    let (program, kernel) = stage.machine.kernel(launch.program, &launch.kernel)?;
    let module = program.module();
    let usage = stage.machine.kernel_info(launch.program, &launch.kernel)?.usage;
    let is_written =
        |output: &Output| output.touch.argument.and_then(|own| usage.get(own)).is_none_or(|own| own.writes);
    // Of two arguments with the same bytes, one that is written tells their type.
    let mut pairs = Vec::from_iter(outputs.iter().zip(expected));
    pairs.sort_by_key(|(output, _)| !is_written(output));
    for (output @ Output { touch, after, .. }, expected) in pairs {
        let is_repeated =
            opened.iter().any(|known| (known.region.root, &known.region.range) == (expected.root, &expected.range));
        if is_repeated || !is_written(output) && after.bytes == expected.bytes {
            continue;
        }
        let param = touch.argument.and_then(|number| module.kernels[kernel].params.get(number));
        let typed = param.map_or(Elements::Raw(Scalar::UChar), |own| Elements::behind(&own.ty, module.target));
        let window = Window {
            name: param.map_or(format!("buffer {}", touch.memory.0), |param| param.name.clone()),
            base: after.range.start,
            start: 0,
            elements: touch.object.image.map_or(typed, Elements::Texels),
            pitch: touch.object.image.map(|layout| layout.row_pitch).or_else(|| row_bytes(launch, after.bytes.len())),
            expected: expected.bytes.clone(),
            undefined: free_bits(stage, step, expected, output)?,
            actual: after.bytes.clone(),
        };
        opened.push(Opened { window, region: expected, argument: touch.argument });
    }
    Ok(opened)
}

/// The bits that a device may leave as it likes. They are the undefined ones, but a byte that no work-item stores
/// to must stay as it was, if it is known what that was.
fn free_bits(
    stage: &Stage,
    step: &Step,
    expected: &Contents,
    Output { before, after, .. }: &Output,
) -> Result<Vec<u8>> {
    let mut free = expected.undefined.clone();
    let mut changed = mismatches(&before.bytes, &after.bytes, |at| before.undefined[at]);
    if changed.any(|at| free.get(at).is_some_and(|&bits| bits != 0)) {
        let own_before = fetch(stage, expected)?.bytes;
        let is_stored = writers::stored_bytes(stage, step, expected)?;
        for (at, bits) in free.iter_mut().enumerate().take(before.bytes.len()) {
            if !is_stored[at] && before.undefined[at] == 0 && before.bytes[at] == own_before[at] {
                *bits = 0;
            }
        }
    }
    Ok(free)
}

/// A guess for the map: a buffer with the same bytes for each work-item has the launch's rows.
fn row_bytes(launch: &Launch, size: usize) -> Option<usize> {
    let [width, height, depth] = launch.grid.global.map(|size| size as usize);
    let rows = height.checked_mul(depth)?;
    (rows > 1 && size.is_multiple_of(rows.checked_mul(width)?)).then(|| size / rows)
}
