//! `trace accesses` and `trace history`, against what the kernels' sources say.

use super::{TRACE, query, record, text};
use crate::support::{DEVICES, Sandbox};
use serde_json::{Value, json};

/// Operation, space, offset, size, work-item and line.
type Access = (String, String, i64, i64, [i64; 3], i64);

/// Options, and the accesses that they should keep.
type Filter<'a> = (&'a [&'a str], fn(&Access) -> bool);

fn access(op: &str, space: &str, offset: i64, size: i64, [x, y]: [i64; 2], line: i64) -> Access {
    (op.into(), space.into(), offset, size, [x, y, 0], line)
}

fn listed(sandbox: &Sandbox, filter: &[&str]) -> Vec<Access> {
    let fields =
        |row: &Value| json!([row["op"], row["space"], row["offset"], row["size"], row["work_item"], row["line"]]);
    let rows = query(sandbox, &[&["accesses", TRACE], filter].concat());
    let mut accesses = Vec::from_iter(rows.iter().map(|row| serde_json::from_value(fields(row)).unwrap()));
    accesses.sort();
    accesses
}

/// Checks each filter's accesses, at both levels of trace and both wavefront widths.
fn check(source: &str, launch: &str, mut all: Vec<Access>, filters: &[Filter]) {
    all.sort();
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", source).write("k.toml", format!("version = 1\nsource = 'k.cl'\n{launch}"));
    for (device, level) in DEVICES.into_iter().flat_map(|device| [(device, "accesses"), (device, "commands")]) {
        sandbox.wavegrind(&["launch", "--device", device, "--trace", TRACE, "--trace-level", level, "k.toml"]).exits(1);
        assert_eq!(listed(&sandbox, &[]), all, "{device}, {level}");
        for (filter, keeps) in filters {
            let expected = Vec::from_iter(all.iter().filter(|access| keeps(access)).cloned());
            assert!(!expected.is_empty());
            assert_eq!(listed(&sandbox, filter), expected, "{device}, {level}, {filter:?}");
        }
    }
}

#[test]
fn every_access_is_listed_once() {
    const SOURCE: &str = "typedef struct { int rounds[2]; } Plan;
        kernel void k(global const short *in, constant uchar *table, global float4 *out, global int *count, Plan plan) {
            local int tile[6][16];
            int x = get_global_id(0), y = get_global_id(1), own[4] = {0};
            tile[get_local_id(1)][get_local_id(0)] = in[(x * 7 + y * y) % 100];
            barrier(CLK_LOCAL_MEM_FENCE);
            for (int i = 0; i < x % plan.rounds[1]; i++)
                own[i] = table[2] + table[2];
            if (y % 2) atomic_inc(&count[x & 1]);
            int unused = in[y];
            out[(y - 1) * 32 + x - 3] = tile[5 - get_local_id(1)][0] + own[x & 3];
        }";
    const LAUNCH: &str = "global = [32, 12]\nlocal = [16, 6]\noffset = [3, 1]\n[args]\nplan = [0, 3]
        in = { count = 100, fill = 1 }\ntable = { count = 4, fill = 1 }\nout = { count = 380 }\ncount = { values = [0, 0] }";
    let mut all = Vec::new();
    for (x, y) in (3..35).flat_map(|x| (1..13).map(move |y| (x, y))) {
        let item = [x, y];
        let column = (x - 3) % 16;
        let row = (y - 1) % 6;
        all.push(access("load", "global", (x * 7 + y * y) % 100 * 2, 2, item, 5));
        all.push(access("store", "local", (row * 16 + column) * 4, 4, item, 5));
        all.extend((0..x % 3 * 2).map(|_| access("load", "constant", 2, 1, item, 8)));
        all.extend((y % 2 == 1).then(|| access("atomic", "global", x % 2 * 4, 4, item, 9)));
        all.push(access("load", "global", y * 2, 2, item, 10));
        all.push(access("load", "local", (5 - row) * 64, 4, item, 11));
        all.push(access("store", "global", ((y - 1) * 32 + x - 3) * 16, 16, item, 11));
    }
    check(
        SOURCE,
        LAUNCH,
        all,
        &[
            (&["--work-item", "20,8"], |access| access.4 == [20, 8, 0]),
            (&["--group", "1,0", "--line", "9"], |access| access.5 == 9 && access.4[0] > 18 && access.4[1] < 7),
            (&["--buffer", "tile", "--range", "62..65"], |access| access.1 == "local" && [60, 64].contains(&access.2)),
            (&["--buffer", "2", "--element", "300"], |access| access.3 == 16 && access.2 == 4800),
            (&["--faulty"], |access| access.3 == 16 && access.2 >= 380 * 16),
        ],
    );
}

#[test]
fn images_copies_and_null_pointers_are_listed() {
    const SOURCE: &str =
        "kernel void k(read_only image2d_t from, write_only image2d_t to, global int *data, global int *none) {
            local int copy[3];
            int x = get_global_id(0);
            uint4 texel = read_imageui(from, (int2)(x, 1));
            write_imageui(to, (int2)(1, x), texel);
            event_t done = async_work_group_strided_copy(copy, data, 3, 2, 0);
            wait_group_events(1, &done);
            if (x == 2) none[x] = 1;
        }";
    const LAUNCH: &str = "global = 4\nlocal = 4\n[args]\ndata = { count = 6, fill = 0 }\nnone = 'null'
        from = { size = [4, 2], format = ['CL_RGBA', 'CL_UNSIGNED_INT8'], fill = 1 }
        to = { size = [2, 3], format = ['CL_R', 'CL_UNSIGNED_INT16'] }";
    let texels =
        |x: i64| [access("load", "image", 16 + 4 * x, 4, [x, 0], 4), access("store", "image", 2 + 4 * x, 2, [x, 0], 5)];
    let copied =
        |n: i64| [access("load", "global", 8 * n, 4, [0, 0], 6), access("store", "local", 4 * n, 4, [0, 0], 6)];
    let all =
        (0..4).flat_map(texels).chain((0..3).flat_map(copied)).chain([access("store", "global", 8, 4, [2, 0], 8)]);
    check(
        SOURCE,
        LAUNCH,
        all.collect(),
        &[(&["--faulty"], |access| access.5 == 8 || (access.5, access.4[0]) == (5, 3))],
    );
}

fn history(sandbox: &Sandbox, selection: &[&str]) -> Vec<String> {
    let rows = query(sandbox, &[&["history", TRACE], selection].concat());
    let line = |row: &Value| {
        let item = row["work_item"][0].as_u64().map_or(String::new(), |item| format!(" by {item}"));
        format!(
            "{} {} {}{item}",
            text(row, "call").trim_start_matches("clEnqueue"),
            text(row, "op"),
            text(row, "value")
        )
    };
    rows.iter().map(line).collect()
}

#[test]
fn a_history_has_the_host_transfers_and_work_items() {
    for level in ["accesses", "commands"] {
        let (sandbox, _) = record(&["--trace-level", level], &["mapping", "lent"]);
        let expected = [
            "clCreateBuffer write 5",
            "NDRangeKernel load 5 by 5",
            "NDRangeKernel store 15 by 5",
            "MapBuffer read 15",
            "UnmapMemObject host-write 70",
            "NDRangeKernel load 70 by 5",
            "NDRangeKernel store 170 by 5",
            "FillBuffer write -1",
            "CopyBuffer read -1",
        ];
        assert_eq!(history(&sandbox, &["--buffer", "data", "--element", "5"]), expected);

        // Through a sub-buffer too.
        let commands = query(&sandbox, &["commands", TRACE]);
        let lent = commands.iter().find(|command| text(command, "summary").contains("program's memory")).unwrap();
        let at = |offset| history(&sandbox, &["--buffer", &lent["buffers"][0].to_string(), "--range", offset]);
        let expected = ["load 0 by 70", "store 1 by 70", "host-write 40", "load 40 by 6", "store 42 by 6"];
        assert_eq!(at("281")[1..], expected.map(|event| format!("NDRangeKernel {event}")));

        // In a rectangle's row, and between two.
        assert_eq!(at("136")[3..], ["CopyBufferRect read 1"]);
        assert_eq!(at("132").len(), 3);
    }
}

#[test]
fn each_lane_of_an_atomic_has_its_own_values() {
    let (sandbox, _) = record(&[], &["order"]);
    let events = history(&sandbox, &["--buffer", "next"]);
    assert_eq!(events.len(), 1 + 64 * 200);
    assert!(
        (0..).zip(&events[1..]).all(|(item, event)| *event == format!("NDRangeKernel atomic {} by {item}", item + 1))
    );
}
