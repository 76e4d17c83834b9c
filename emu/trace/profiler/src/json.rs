//! The profile as JSON. Its fields are a contract: they may be added to, and never changed.

use crate::occupancy::Occupancy;
use crate::report::{AccessKey, Accesses, Kernel, Line, Report, Transfer};
use crate::wave::Cost;
use serde_json::{Value, json};

const VERSION: u64 = 1;

pub fn write(report: &Report) -> String {
    let kernels = report.kernels.iter().map(kernel);
    let transfers = report.transfers.iter().map(transfer);
    let all =
        json!({ "version": VERSION, "kernels": Value::from_iter(kernels), "transfers": Value::from_iter(transfers) });
    format!("{all:#}\n")
}

fn kernel(kernel: &Kernel) -> Value {
    let lines = kernel.lines.iter().map(|(place, found)| line(found.place(place), found, kernel.wavefront_width));
    json!({
        "name": kernel.name,
        "device": kernel.device,
        "wavefront_width": kernel.wavefront_width,
        "launches": kernel.launches(),
        "lane_utilisation": kernel.activity().utilisation(kernel.wavefront_width),
        "transactions": cost(kernel.cost(false)),
        "lds_cycles": cost(kernel.cost(true)),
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

fn line((file, number): &(String, u32), line: &Line, width: u32) -> Value {
    json!({
        "file": file,
        "line": number,
        "text": line.text,
        "executions": line.activity.executions,
        "active_lanes": line.activity.lanes,
        "lane_utilisation": line.activity.utilisation(width),
        "transactions": cost(line.cost(false)),
        "lds_cycles": cost(line.cost(true)),
        "bank_conflicts": line.cost(true).excess(),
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
