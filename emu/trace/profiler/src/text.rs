//! The profile as annotated source.

use crate::occupancy::Occupancy;
use crate::report::{AccessKey, Accesses, Kernel, Line, Report, Transfer, file_text};
use crate::wave::Cost;
use rustc_hash::FxHashMap;
use wavegrind_findings::text::{counted, printable};

/// The most lines without counts that are shown between two with counts.
const MAX_GAP: u32 = 8;

pub fn write(report: &Report) -> String {
    let mut parts: Vec<Vec<String>> = report.kernels.iter().map(kernel).collect();
    if parts.is_empty() {
        parts.push(vec!["No kernel was launched.".into()]);
    }
    if !report.transfers.is_empty() {
        parts.push(transfers(&report.transfers));
    }
    printable(&parts.iter().map(|lines| lines.join("\n") + "\n").collect::<Vec<_>>().join("\n"))
}

fn kernel(kernel: &Kernel) -> Vec<String> {
    let width = kernel.wavefront_width;
    let launches = counted(kernel.launches(), "launch");
    let mut out = vec![format!("kernel `{}` on {}: {launches}", kernel.name, kernel.device)];
    out.extend(kernel.shapes.iter().map(|(shape, _)| occupancy(shape)));
    out.extend(kernel.activity().utilisation(width).map(|share| format!("  {} of lanes are active", percent(share))));
    for (local, what) in [(false, "memory transaction"), (true, "LDS cycle")] {
        let Cost { actual, ideal } = kernel.cost(local);
        out.extend((actual > 0).then(|| format!("  {}, against an ideal of {ideal}", counted(actual, what))));
    }
    let lines: Vec<_> = kernel.lines.iter().collect();
    for lines in lines.chunk_by(|(a, first), (b, second)| a.0 == b.0 && first.place(a).0 == second.place(b).0) {
        out.push(String::new());
        source(kernel, lines, &mut out);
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

fn percent(share: f64) -> String {
    // Rounded down, so that 100% means all.
    format!("{}%", (share * 100.0).floor())
}

fn row([runs, lanes, memory, lds, number]: [&str; 5], text: &str) -> String {
    format!("{runs:>10} {lanes:>5} {memory:>7} {lds:>7} {number:>5} | {text}").trim_end().into()
}

/// Lines of one file, with those between them.
fn source(kernel: &Kernel, lines: &[(&(String, u32), &Line)], out: &mut Vec<String>) {
    let (first, line) = lines[0];
    let text = file_text(&kernel.recipe, &first.0);
    let text: Vec<&str> = text.lines().collect();
    let text_at = |number: u32| text.get(number.checked_sub(1)? as usize).copied();
    out.push(row(["runs", "lanes", "memory", "LDS", ""], &line.place(first).0));
    let mut shown = 0;
    for &(compiled, line) in lines {
        let number = compiled.1;
        let home = line.place(compiled).1;
        // After #line, the numbers are not the text's.
        let gap = if text_at(number) == Some(line.text.as_str()) { number - shown - 1 } else { 0 };
        let context = if shown > 0 && gap <= MAX_GAP { gap } else { gap.min(2) }.min(home.saturating_sub(1));
        if shown > 0 && shown + context + 1 != number {
            out.push(row(["", "", "", "", "..."], ""));
        }
        for back in (1..=context).rev() {
            out.push(row(["", "", "", "", &(home - back).to_string()], text_at(number - back).unwrap_or_default()));
        }
        annotate(line, home, kernel.wavefront_width, out);
        shown = number;
    }
}

fn annotate(line: &Line, number: u32, width: u32, out: &mut Vec<String>) {
    let ratio = |Cost { actual, ideal }| {
        if ideal == 0 { String::new() } else { format!("{:.1}x", actual as f64 / ideal as f64) }
    };
    let share = line.activity.utilisation(width);
    let runs = share.map_or(String::new(), |_| line.activity.executions.to_string());
    let (lanes, [memory, lds]) =
        (share.map_or(String::new(), percent), [false, true].map(|local| ratio(line.cost(local))));
    out.push(row([&runs, &lanes, &memory, &lds, &number.to_string()], &line.text));
    let indent = &line.text[..line.text.len() - line.text.trim_start().len()];
    let wasteful = line.accesses.iter().filter(|(_, found)| found.cost.excess() > 0);
    out.extend(wasteful.map(|(key, found)| row([""; 5], &format!("{indent}^ {}", waste(key, found)))));
}

fn waste(key: &AccessKey, found: &Accesses) -> String {
    let Cost { actual, ideal } = found.worst.cost;
    let verdict = match key.is_local() {
        true => "bank conflicts in",
        false if actual >= 2 * ideal && actual > ideal + 1 => "uncoalesced",
        false => "partly coalesced",
    };
    let object = if key.object.is_empty() { format!("{} memory", key.space) } else { format!("`{}`", key.object) };
    format!("{verdict} {} of {object}, {} (ideal {ideal})", key.op, found.describe(key))
}

/// One line for all that are alike, in the order of their first commands.
fn transfers(transfers: &[Transfer]) -> Vec<String> {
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
    ["transfers".into()].into_iter().chain(alike.into_iter().map(describe)).collect()
}
