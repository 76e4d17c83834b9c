//! The profile as text: the lines that cost most, and then annotated source.

use crate::numbers::{brief, percent};
use crate::occupancy::Occupancy;
use crate::ranking::Ranked;
use crate::report::{Kernel, Line, LineKey, Report, Transfer, file_text};
use crate::wave::Cost;
use crate::{View, advice};
use rustc_hash::{FxHashMap, FxHashSet};
use wavegrind_findings::text::{abridged, counted, demangle, printable};

/// The most lines without counts that are shown between two with counts.
const MAX_GAP: u32 = 8;

/// Unless the whole is wanted: how many rows the kernels may fill, and how many kinds of transfer are listed.
const KERNEL_ROWS: usize = 200;
const TRANSFERS: usize = 10;

pub fn write(report: &Report, view: &View) -> String {
    let mut parts = vec![costliest(report, view), small_grids(report)];
    parts.extend(kernels(report, view));
    if report.kernels.is_empty() {
        parts.push(vec!["No kernel was launched.".into()]);
    }
    if !report.transfers.is_empty() {
        parts.push(transfers(&report.transfers, if view.is_whole { usize::MAX } else { TRANSFERS }));
    }
    let parts = parts.iter().filter(|lines| !lines.is_empty());
    printable(&Vec::from_iter(parts.map(|lines| lines.join("\n") + "\n")).join("\n"))
}

fn share(cycles: f64, all: f64) -> String {
    format!("{:.1}%", 100.0 * cycles / all.max(f64::MIN_POSITIVE))
}

fn costliest(report: &Report, view: &View) -> Vec<String> {
    let lines = view.costliest(report);
    let all = report.cycles();
    let mut out = Vec::new();
    if !lines.is_empty() {
        let count = counted(lines.len() as u64, "line");
        out.push(format!("the {count} of highest cost, out of an estimated {} cycles of compute units", brief(all)));
    }
    for (Ranked { kernel, key, line, cycles }, rank) in lines.into_iter().zip(1..) {
        let (file, number) = line.place(key);
        let advice = advice::for_line(kernel, line);
        out.push(format!("{rank:>3}. {:>6}  {file}:{number} in `{}`", share(cycles, all), demangle(&kernel.name)));
        let details = [format!("| {}", line.text.trim()), advice.cause, format!("help: {}", advice.remedy)];
        out.extend(details.map(|text| format!("{:13}{text}", "")));
    }
    out
}

fn by_cost(report: &Report) -> Vec<&Kernel> {
    let mut kernels = Vec::from_iter(report.kernels.iter().map(|kernel| (kernel.cycles(), kernel)));
    kernels.sort_by(|a, b| b.0.total_cmp(&a.0));
    kernels.into_iter().map(|(_, kernel)| kernel).collect()
}

fn small_grids(report: &Report) -> Vec<String> {
    let mut named = FxHashSet::default();
    let is_new_and_small = |kernel: &&Kernel| kernel.small_grids.is_some() && named.insert(kernel.name.clone());
    let small = Vec::from_iter(by_cost(report).into_iter().filter(is_new_and_small));
    if small.is_empty() {
        return Vec::new();
    }
    vec![
        format!(
            "the grid is too small to fill the card in {}",
            abridged(small.iter().map(|kernel| format!("`{}`", demangle(&kernel.name))), 5)
        ),
        "  help: split the work among more work-items and groups, or do several problems in one launch".into(),
    ]
}

/// The costliest first. Those whose source there is no room for get a row each.
fn kernels(report: &Report, view: &View) -> Vec<Vec<String>> {
    let all = report.cycles();
    let mut parts = Vec::new();
    let mut others = Vec::new();
    let mut room = if view.is_whole { usize::MAX } else { KERNEL_ROWS };
    for kernel in by_cost(report) {
        let mut rows = heading(kernel, all);
        let lines = Vec::from_iter(kernel.lines.iter().filter(|(key, line)| (view.wants_file)(line.place(key).0)));
        for lines in lines.chunk_by(|(a, first), (b, second)| a.file == b.file && first.place(a).0 == second.place(b).0)
        {
            rows.push(String::new());
            source(kernel, lines, &mut rows);
        }
        if lines.is_empty() && !kernel.lines.is_empty() {
            continue;
        }
        // A kernel that was asked for by name is shown, however long.
        if (rows.len() <= room && others.is_empty()) || report.kernels.len() == 1 {
            room = room.saturating_sub(rows.len());
            parts.push(rows);
        } else {
            others.push(summary(kernel, all));
        }
    }
    if !others.is_empty() {
        let title = "kernels whose source is left out; `--kernel NAME` shows one, and `--all` shows all".into();
        let head = summary_row(["cost", "launches", "lanes", "arithmetic", "memory", "LDS", "kernel"]);
        parts.push([title, head].into_iter().chain(others).collect());
    }
    parts
}

fn summary_row([cost, launches, lanes, arithmetic, memory, lds, name]: [&str; 7]) -> String {
    format!("{cost:>8} {launches:>8} {lanes:>5} {arithmetic:>10} {memory:>14} {lds:>14}  {name}")
}

fn summary(kernel: &Kernel, all: f64) -> String {
    let traffic = |cost| match cost {
        Cost { actual: 0, .. } => String::new(),
        cost => format!("{} ({})", brief(cost.actual as f64), ratio(cost)),
    };
    summary_row([
        &share(kernel.cycles(), all),
        &kernel.launches().to_string(),
        &kernel.activity().utilisation(kernel.wavefront_width).map(percent).unwrap_or_default(),
        &brief(kernel.arithmetic() as f64),
        &traffic(kernel.transactions()),
        &traffic(kernel.lds_cycles()),
        &demangle(&kernel.name),
    ])
}

fn heading(kernel: &Kernel, all: f64) -> Vec<String> {
    let launches = counted(kernel.launches(), "launch");
    let share = share(kernel.cycles(), all);
    let mut out =
        vec![format!("kernel `{}` on {}: {launches}, {share} of the cost", demangle(&kernel.name), kernel.device)];
    out.extend(kernel.shapes.iter().map(|(shape, _)| occupancy(shape)));
    out.extend(kernel.small_grids.map(|small| {
        let [launches, groups, wavefronts] =
            [(small.launches, "launch"), (small.groups, "group"), (small.wavefronts, "wavefront")]
                .map(|(count, noun)| counted(count, noun));
        let card = format!("{} units and {} SIMDs", kernel.units, kernel.simds);
        format!("  the grid is too small in {launches}: at most {groups} and {wavefronts}, for {card}")
    }));
    let active = kernel.activity().utilisation(kernel.wavefront_width);
    out.extend(active.map(|share| format!("  {} of lanes are active", percent(share))));
    out.push(format!("  {} of wavefronts", counted(kernel.arithmetic(), "arithmetic operation")));
    for (cost, what) in [(kernel.transactions(), "memory transaction"), (kernel.lds_cycles(), "LDS cycle")] {
        let Cost { actual, ideal } = cost;
        out.extend((actual > 0).then(|| format!("  {}, against an ideal of {ideal}", counted(actual, what))));
    }
    out
}

fn occupancy(shape: &Occupancy) -> String {
    let [x, y, z] = shape.local_size;
    let group = format!("  groups of {x}x{y}x{z} with {} bytes of LDS", shape.lds_bytes);
    let Some(resident) = shape.resident else { return group };
    let of = resident.max_wavefronts.map_or(String::new(), |most| format!(" of {most}"));
    let limit =
        if resident.limited_by == "lds" { "LDS".into() } else { format!("its slots for {}", resident.limited_by) };
    let groups = counted(resident.groups, "group");
    format!("{group}: a unit holds {groups} ({}{of} wavefronts), limited by {limit}", resident.wavefronts)
}

fn row([runs, lanes, arithmetic, memory, lds, number]: [&str; 6], text: &str) -> String {
    format!("{runs:>10} {lanes:>5} {arithmetic:>6} {memory:>7} {lds:>7} {number:>5} | {text}").trim_end().into()
}

/// Lines of one file, with those between them.
fn source(kernel: &Kernel, lines: &[(&LineKey, &Line)], out: &mut Vec<String>) {
    let (first, line) = lines[0];
    let text = file_text(&kernel.recipe, &first.file);
    let text: Vec<&str> = text.lines().collect();
    let text_at = |number: u32| text.get(number.checked_sub(1)? as usize).copied();
    out.push(row(["runs", "lanes", "arith", "memory", "LDS", ""], line.place(first).0));
    let mut shown = 0;
    for &(compiled, line) in lines {
        let number = compiled.number;
        let home = line.place(compiled).1;
        // After #line, the numbers are not the text's.
        let gap = if text_at(number) == Some(line.text.as_str()) { number.saturating_sub(shown + 1) } else { 0 };
        let context = if shown > 0 && gap <= MAX_GAP { gap } else { gap.min(2) }.min(home.saturating_sub(1));
        if shown > 0 && shown + context + 1 < number {
            out.push(row(["", "", "", "", "", "..."], ""));
        }
        for back in (1..=context).rev() {
            out.push(row(["", "", "", "", "", &(home - back).to_string()], text_at(number - back).unwrap_or_default()));
        }
        annotate(line, home, kernel.wavefront_width, out);
        shown = number;
    }
}

fn ratio(Cost { actual, ideal }: Cost) -> String {
    if ideal == 0 { String::new() } else { format!("{:.1}x", actual as f64 / ideal as f64) }
}

fn annotate(line: &Line, number: u32, width: u32, out: &mut Vec<String>) {
    let share = line.activity.utilisation(width);
    let runs = share.map_or(String::new(), |_| line.activity.executions.to_string());
    let lanes = share.map_or(String::new(), percent);
    let arithmetic = if line.arithmetic == 0 { String::new() } else { brief(line.arithmetic as f64) };
    let [memory, lds] = [line.transactions(), line.lds_cycles()].map(ratio);
    out.push(row([&runs, &lanes, &arithmetic, &memory, &lds, &number.to_string()], &line.text));
    let indent = &line.text[..line.text.len() - line.text.trim_start().len()];
    let wasteful = line.accesses.iter().filter(|(_, found)| found.cost.excess() > 0);
    out.extend(wasteful.map(|(key, found)| row([""; 6], &format!("{indent}^ {}", advice::waste(key, found)))));
}

/// One line for all that are alike, in the order of their first commands.
fn transfers(transfers: &[Transfer], most: usize) -> Vec<String> {
    let mut alike = FxHashMap::<_, (&Transfer, u64)>::default();
    for transfer in transfers {
        alike.entry((&transfer.call, &transfer.device, &transfer.route)).or_insert((transfer, 0)).1 += 1;
    }
    let mut alike: Vec<_> = alike.into_values().collect();
    alike.sort_by_key(|(first, _)| first.command);
    let describe = |(Transfer { command, call, device, route }, count): (&Transfer, u64)| {
        let times = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
        format!(
            "  command {command}{times}: {call}, {} on {device}\n      {route}",
            counted(route.bytes as u64, "byte")
        )
    };
    let more = alike.len().checked_sub(most).filter(|&more| more > 0);
    let more = more.map(|more| format!("  and {}; `--all` shows them", counted(more as u64, "more kind")));
    ["transfers".into()].into_iter().chain(alike.into_iter().take(most).map(describe)).chain(more).collect()
}
