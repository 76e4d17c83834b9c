//! The profile as JSON. Its fields are a contract: they may be added to, and never changed.

use crate::occupancy::Occupancy;
use crate::ranking::Ranked;
use crate::report::{AccessKey, Accesses, Kernel, Line, LineKey, Report, SmallGrids, Transfer};
use crate::wave::Cost;
use crate::{View, advice};
use serde_json::{Value, json};

pub(crate) const VERSION: u64 = 1;

pub fn write(report: &Report, view: &View) -> String {
    let kernels = report.kernels.iter().map(kernel);
    let transfers = report.transfers.iter().map(transfer);
    let all = json!({
        "version": VERSION,
        "costliest": Value::from_iter(view.costliest(report).into_iter().map(|line| ranked(line, report.cycles()))),
        "kernels": Value::from_iter(kernels),
        "transfers": Value::from_iter(transfers),
    });
    format!("{all:#}\n")
}

fn ranked(Ranked { kernel, key, line, cycles }: Ranked, all: f64) -> Value {
    let (file, number) = line.place(key);
    let advice = advice::for_line(kernel, line);
    json!({
        "kernel": kernel.name,
        "file": file,
        "line": number,
        "text": line.text,
        "cycles": cycles,
        "share": cycles / all,
        "cause": advice.cause,
        "advice": advice.remedy,
    })
}

fn small_grids(SmallGrids { launches, groups, wavefronts }: SmallGrids) -> Value {
    json!({ "launches": launches, "groups": groups, "wavefronts": wavefronts })
}

fn kernel(kernel: &Kernel) -> Value {
    let lines = kernel.lines.iter().map(|(key, found)| line(kernel, key, found));
    json!({
        "name": kernel.name,
        "device": kernel.device,
        "wavefront_width": kernel.wavefront_width,
        "launches": kernel.launches(),
        "repeated_launches": kernel.repeated,
        "small_grids": kernel.small_grids.map(small_grids),
        "cycles": kernel.cycles(),
        "arithmetic": kernel.arithmetic(),
        "lane_utilisation": kernel.activity().utilisation(kernel.wavefront_width),
        "transactions": cost(kernel.transactions()),
        "lds_cycles": cost(kernel.lds_cycles()),
        "occupancy": Value::from_iter(kernel.shapes.iter().map(occupancy)),
        "lines": Value::from_iter(lines),
    })
}

fn cost(Cost { actual, ideal }: Cost) -> Value {
    json!({ "actual": actual, "ideal": ideal })
}

fn occupancy((shape, launches): &(Occupancy, u64)) -> Value {
    json!({
        "launches": launches,
        "local_size": shape.local_size,
        "lds_bytes": shape.lds_bytes,
        "lds_allocated": shape.lds_allocated,
        "groups_per_unit": shape.resident.map(|resident| resident.groups),
        "wavefronts_per_unit": shape.resident.map(|resident| resident.wavefronts),
        "max_wavefronts_per_unit": shape.resident.and_then(|resident| resident.max_wavefronts),
        "limited_by": shape.resident.map(|resident| resident.limited_by),
    })
}

fn line(kernel: &Kernel, key: &LineKey, line: &Line) -> Value {
    let (file, number) = line.place(key);
    json!({
        "file": file,
        "line": number,
        "text": line.text,
        "cycles": kernel.cycles_of(line).total(),
        "arithmetic": line.arithmetic,
        "executions": line.activity.executions,
        "active_lanes": line.activity.lanes,
        "lane_utilisation": line.activity.utilisation(kernel.wavefront_width),
        "transactions": cost(line.transactions()),
        "lds_cycles": cost(line.lds_cycles()),
        "bank_conflicts": line.lds_cycles().excess(),
        "accesses": Value::from_iter(line.accesses.iter().map(accesses)),
    })
}

fn accesses((key, found): (&AccessKey, &Accesses)) -> Value {
    json!({
        "column": key.column,
        "op": key.op,
        "space": key.space,
        "object": key.object,
        "count": found.count,
        "actual": found.cost.actual,
        "ideal": found.cost.ideal,
        "pattern": found.describe(key),
    })
}

fn transfer(Transfer { command, call, device, route }: &Transfer) -> Value {
    json!({
        "command": command,
        "call": call,
        "device": device,
        "bytes": route.bytes,
        "direction": route.direction.name(),
        "route": route.method.name(),
        "host_memory": route.host_path.map(|path| path.name()),
        "reason": route.reason,
    })
}
