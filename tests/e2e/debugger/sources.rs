//! The files and lines of kernels that the program hands over as strings.

use super::batch::script;
use super::screens::Screen;
use super::{TRACE, from_python};
use wavegrind_view::Colours;

#[test]
fn a_breakpoint_takes_the_file_and_line_of_a_finding() {
    let one_line = format!("kernel void flat(global float *a) {{ int i = 1; i++; {} a[i + 9] = 0; }}", " ".repeat(140));
    let sandbox = from_python(
        &format!(
            r#"racy = """
kernel void racy(global float2 *dt, global float *out) {{
    float2 s = dt[0];
    out[get_global_id(0)] = s.y;
    if (get_global_id(0) == 0) dt[0].x = s.y;
}}
"""
clean = """kernel void clean(global float *out) {{
    int i = get_global_id(0);
    int twice = 2 * i;
    out[i] = twice;
}}"""
build(racy).racy(queue, (128,), (64,), buffer(2), buffer(128))
build(clean).clean(queue, (4,), None, buffer(4))
build("{one_line}").flat(queue, (1,), None, buffer(4))"#
        ),
        &["--save-sources", "saved"],
    );
    let saved = std::fs::read_dir(sandbox.path("saved")).unwrap().next().unwrap().unwrap().file_name();
    let saved = format!("saved/{}", saved.display());
    let as_findings_say = format!(
        "finding 1 => host.py:10:32
         break host.py:10:32 => Breakpoint 1 at host.py:10
         run => racy () at host.py:10$10\t    if (get_global_id(0) == 0)
         delete
         finding 2 => {saved}:4:
         break {saved}:4 => Breakpoint 2 at {saved}:4
         run => flat () at {saved}:4
         print i => = 2$
         delete"
    );
    script(&sandbox, &as_findings_say);
    script(
        &sandbox,
        "break host.py:15 => Breakpoint 1 at host.py:15
         continue => clean () at host.py:15$15\t    int twice
         history out[2] => work-item 2 writes 4 at line 16
         break 16 => at host.py:16
         break <source>:2 => at host.py:14",
    );
    let mut screen = Screen::new(&sandbox, Colours::Indexed);
    screen
        .press(&format!(":break {}:15\n:run\n", sandbox.path("host.py").display()))
        .shows("●15 ▶     int twice = 2 * i;");
    let refuses =
        |command, message| sandbox.wavegrind(&["debug", "--batch", "--ex", command, TRACE]).exits(125).says(message);
    refuses("break nonsense.cl:4", "no kernel of the trace comes from `nonsense.cl`; they come from host.py, saved/");
    refuses("break host.py:2", "line 2 of `host.py` leads to no statement");

    // The trace alone is enough for the places of its findings.
    std::fs::remove_file(sandbox.path("host.py")).unwrap();
    std::fs::remove_dir_all(sandbox.path("saved")).unwrap();
    script(&sandbox, &as_findings_say);
}
