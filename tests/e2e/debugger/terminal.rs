//! The real binary in tmux. Each scenario shows its cause within a few keys.

use super::{TRACE, launched, scenario, sums};
use crate::support::{Outcome, Sandbox, WAVEGRIND, repository};
use std::time::{Duration, Instant};

/// Only a debugger that has hung takes this long.
const PATIENCE: Duration = Duration::from_secs(100);

/// A tmux server of the test's own, with one terminal of 80×24.
struct Terminal(Sandbox);

impl Terminal {
    /// When the debugger ends, the terminal says how, and whether its modes are back.
    fn debug(sandbox: Sandbox, arguments: &[&str]) -> Self {
        let script = r#"before=$(stty -g); sh -c 'echo $$ > pid; exec "$@"' sh "$@"; status=$?
            [ "$before" = "$(stty -g)" ] && echo "restored, status $status"; sleep 300"#;
        let terminal = Self(sandbox);
        terminal.tmux(
            &[&["new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", script, "sh", WAVEGRIND, "debug"], arguments]
                .concat(),
        );
        terminal
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        let mut command = self.0.command("tmux");
        Outcome::of(command.args(["-u", "-f", "/dev/null", "-S", "tmux.socket"]).args(arguments)).exits(0).stdout
    }

    fn press(&self, keys: &[&str]) -> &Self {
        self.tmux(&[&["send-keys"], keys].concat());
        self
    }

    #[track_caller]
    fn shows(&self, pieces: &[&str]) -> &Self {
        let started = Instant::now();
        loop {
            let screen = self.tmux(&["capture-pane", "-p"]);
            if pieces.iter().all(|piece| screen.contains(piece)) {
                return self;
            }
            assert!(started.elapsed() < PATIENCE, "expected {pieces:?} in:\n{screen}");
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    #[track_caller]
    fn is_restored(&self) {
        self.shows(&["restored, status 0"]);
        assert_eq!(self.tmux(&["display-message", "-p", "#{alternate_on}#{mouse_any_flag}#{cursor_flag}"]), "001\n");
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        Outcome::of(self.0.command("tmux").args(["-S", "tmux.socket", "kill-server"]));
    }
}

#[test]
fn an_ignored_pitch_is_drawn() {
    let terminal =
        Terminal::debug(scenario("sub-matrix", &["--device", "tahiti", "--quirk", "rect-pitch-ignored"]), &[TRACE]);
    terminal.shows(&["ReadBufferRect"]).press(&["Enter"]).shows(&["2 [31][32][33] 34", "2 [31] [0] [0]", "pitch"]);
    terminal.press(&["q"]).is_restored();
}

#[test]
fn a_refused_sub_buffer_is_explained_at_once() {
    let sandbox = Sandbox::new();
    let program = sandbox.compile("scenarios/sub-buffer.c", &[]);
    let terminal = Terminal::debug(sandbox, &["--", &program]);
    terminal.shows(&["1 Timeline", "2048", "256 bytes"]);
    Outcome::of(terminal.0.command("sh").args(["-c", "kill -TERM $(cat pid)"])).exits(0);
    terminal.is_restored();
}

#[test]
fn invisible_output_shows_its_three_causes() {
    let terminal = Terminal::debug(scenario("invisible-output", &[]), &[TRACE]);
    terminal.shows(&["data-race"]).press(&["m", "i"]).shows(&["1920×1080", "alpha is 0", "never written", "is short"]);
    terminal
        .press(&["Escape"])
        .shows(&["Details"])
        .press(&["Enter"])
        .shows(&["5 ▶", "o other"])
        .press(&["o"])
        .shows(&["4 ▶", "work-item (64, 0) ("]);
}

#[test]
fn an_async_copy_shows_the_differing_arguments() {
    let terminal = Terminal::debug(scenario("async-copy", &[]), &[TRACE]);
    terminal.shows(&["async-copy"]).press(&["Enter"]).shows(&["8 ▶", "one copy for the whole group"]);
    terminal.press(&["e", "a + n * i", "Enter"]).shows(&["→ a + 64", "→ a + 128"]);
}

#[test]
fn long_work_shows_progress_and_can_be_cancelled() {
    let source = "kernel void k(global int *out) {\n int sum = 0;\n for (int i = 0; i < 20000; i++)\n sum += i;\n out[0] = sum;\n}";
    let terminal = Terminal::debug(launched(source, "global = 64\nlocal = 1\n[args]\nout = { count = 1 }"), &[TRACE]);
    terminal
        .shows(&["Details"])
        .press(&[":", "step 999999999999", "Enter"])
        .shows(&["Esc cancels"])
        .press(&["Escape"])
        .shows(&["cancelled"]);
}

#[test]
fn it_follows_the_size_of_the_terminal() {
    let terminal = Terminal::debug(sums("gfx906"), &["--ex", "break 20", "--ex", "continue", TRACE]);
    terminal.shows(&["●20 ▶"]).tmux(&["resize-window", "-x", "120", "-y", "50"]);
    terminal.shows(&["#define GROUP", "The bell, \\u{7}, is"]).press(&["C-c"]).is_restored();
}

#[test]
fn two_drivers_differ_first_at_a_transfer() {
    let sandbox = Sandbox::new();
    let traces = ["", "-catalyst-14.12"]
        .map(|end| repository(&format!("traces/driver-regression{end}.trace")).display().to_string());
    let terminal = Terminal::debug(sandbox, &[&traces[0], &traces[1]]);
    terminal.shows(&["≠ WriteBufferRect", "= NDRangeKernel", "device-fault"]);
    terminal.press(&["Enter"]).shows(&["from in driver-regression-cata", "in the other run"]);
}

#[test]
fn a_difference_from_pocl_leads_into_the_kernel() {
    let source = "kernel void k(global int *out) {\n int i = get_global_id(0), value = i;\n#ifdef __AMD__\n value += i == 70;\n#endif\n out[i] = value;\n}";
    let sandbox = launched(source, "global = 128\nlocal = 64\n[args]\nout = { count = 128 }");
    let terminal = Terminal::debug(sandbox, &["--against", "pocl", TRACE]);
    terminal.shows(&["≠ NDRangeKernel"]).press(&["Enter"]).shows(&["out[70]", "= 71, but 70 in the other run"]);
    terminal.press(&["w"]).shows(&["6 ▶", "work-item 70 (group 1"]).press(&["q"]).is_restored();
}

#[test]
fn it_ends_when_the_terminal_hangs_up() {
    let terminal = Terminal::debug(sums("gfx906"), &[TRACE]);
    terminal.shows(&["Details"]).tmux(&["kill-server"]);
    let is_running = || {
        std::fs::read_to_string(format!("/proc/{}/stat", terminal.0.read("pid").trim()))
            .is_ok_and(|stat| !stat.contains(") Z"))
    };
    let started = Instant::now();
    while is_running() {
        assert!(started.elapsed() < PATIENCE, "the debugger is still running");
        std::thread::sleep(Duration::from_millis(100));
    }
}
