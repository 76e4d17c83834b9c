//! What makes a line costly, and what to change.

use crate::numbers::percent;
use crate::pattern::{Pattern, Step};
use crate::report::{AccessKey, Accesses, Kernel, Line};
use crate::wave::Cost;
use wavegrind_ir::Vocabulary;

/// Waste is named if it is at least this share of a line's cost.
const NOTABLE_SHARE: f64 = 0.2;

/// A stride up to this is taken for that of a structure's members.
const LARGEST_STRUCTURE: u64 = 64;

pub struct Advice {
    pub cause: String,
    pub remedy: String,
}

pub fn for_line(kernel: &Kernel, line: &Line) -> Advice {
    let cycles = kernel.cycles_of(line);
    let words = kernel.vocabulary;
    let of_access = |(key, found): (&AccessKey, &Accesses)| {
        let all = if key.is_local() { cycles.lds } else { cycles.memory };
        let of_line = if key.is_local() { line.lds_cycles() } else { line.transactions() };
        let wasted = all * found.cost.excess() as f64 / of_line.actual.max(1) as f64;
        (wasted, Advice { cause: waste(key, found), remedy: remedy(words, key, found) })
    };
    let of_idle_lanes = line.activity.utilisation(kernel.wavefront_width).map(|active| {
        let cause = format!("only {} of lanes are active", percent(active));
        let fills_wavefronts = |size: [u32; 3]| size.iter().product::<u32>().is_multiple_of(kernel.wavefront_width);
        let remedy = match kernel.shapes.iter().all(|(shape, _)| fills_wavefronts(shape.local_size)) {
            true => format!("give neighbouring {}s the same path, and equal work", words.work_item),
            false => format!("make the size of a {} a multiple of the {}'s width", words.group, words.wavefront),
        };
        (cycles.total() * (1.0 - active), Advice { cause, remedy })
    });
    let wastes = line.accesses.iter().map(of_access).chain(of_idle_lanes);
    let worst =
        wastes.filter(|(wasted, _)| *wasted > NOTABLE_SHARE * cycles.total()).max_by(|a, b| a.0.total_cmp(&b.0));
    let (cause, remedy) = match worst {
        Some((_, advice)) => return advice,
        None if cycles.memory >= cycles.arithmetic.max(cycles.lds) => (
            "memory traffic, with little waste",
            format!(
                "move fewer bytes: keep what is used again in {} or private memory, or use a smaller type",
                words.local_space
            ),
        ),
        None if cycles.lds >= cycles.arithmetic => (
            "LDS traffic, with few conflicts",
            "keep what is used again in private variables, or compute several results at once".into(),
        ),
        None => ("arithmetic", words.advice.costly_arithmetic.into()),
    };
    Advice { cause: cause.into(), remedy }
}

/// An access that is above its ideal, by its worst case.
pub fn waste(key: &AccessKey, found: &Accesses) -> String {
    let Cost { actual, ideal } = found.worst.cost;
    let verdict = match key.is_local() {
        true => "bank conflicts in",
        false if actual >= 2 * ideal && actual > ideal + 1 => "uncoalesced",
        false => "partly coalesced",
    };
    let object = if key.object.is_empty() { format!("{} memory", key.space) } else { format!("`{}`", key.object) };
    format!("{verdict} {} of {object}, {} (ideal {ideal})", key.op, found.describe(key))
}

fn remedy(words: &Vocabulary, key: &AccessKey, found: &Accesses) -> String {
    let &Vocabulary { work_item, group, local_space, .. } = words;
    match (key.is_local(), found.worst.pattern) {
        (true, _) if key.op == "atomic" => {
            "spread the updates over several copies, or add up in private memory first".into()
        }
        (true, Pattern::Scattered) => {
            "give the words that lanes want at once different banks, or read them less often".into()
        }
        (true, _) => "pad each row or element by one word, so that the lanes reach different banks".into(),
        (false, Pattern::Strided(Step::Consecutive | Step::Bytes(0))) => {
            "start each row on a cache line, by padding the pitch".into()
        }
        (false, Pattern::Rows { within: Step::Consecutive | Step::Bytes(0), .. }) => {
            format!("make the {group}s wider in dimension 0")
        }
        (false, Pattern::Strided(Step::Bytes(stride))) if stride.unsigned_abs() <= LARGEST_STRUCTURE => {
            "keep each member in an array of its own, or move whole elements as vectors".into()
        }
        (false, Pattern::Scattered) => {
            format!("sort or bin the indices, so that neighbouring {work_item}s reach nearby elements")
        }
        (false, _) => {
            format!(
                "let neighbouring {work_item}s reach neighbouring elements: swap the indices, or go through a {local_space} tile"
            )
        }
    }
}
