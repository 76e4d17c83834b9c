// `wavegrind dap`, as an editor drives it. The e2e tests run this file.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { test } from "node:test";
import { Editor, WAVEGRIND } from "./editor.js";

const values = (children) => Object.values(children).map((child) => child.value);

function has(actual, expected) {
  assert.deepEqual(Object.fromEntries(Object.keys(expected).map((key) => [key, actual[key]])), expected);
}

async function inSums(t, breakpoint) {
  const editor = new Editor(t);
  editor.recordSums();
  await editor.open();
  await editor.breakAt("sums.cl", breakpoint);
  await editor.go("configurationDone");
  return editor;
}

test("breakpoints and steps work in both directions", async (t) => {
  const editor = new Editor(t);
  editor.recordSums();
  await editor.initialize();
  const [early] = await editor.breakAt("sums.cl", { line: 16, condition: "l == 69" });
  has(early, { verified: false, reason: "pending" });
  const changed = editor.event("breakpoint");
  await editor.launch();
  has((await changed).breakpoint, { id: early.id, verified: true, line: 16 });
  const [foreign] = await editor.breakAt("nonsense.cl", { line: 4 });
  assert.match(foreign.message, /no kernel of the trace comes from/);

  const stop = await editor.go("configurationDone");
  has(stop, { reason: "breakpoint", hitBreakpointIds: [early.id], threadId: 2, name: "sums", line: 16, column: 5 });
  assert.equal(stop.source.path, editor.path("sums.cl"));
  has(await editor.go("stepIn"), { reason: "step", name: "scaled", line: 6 });
  assert.deepEqual(
    editor.frames.map((frame) => frame.name),
    ["scaled", "sums", "command 3"],
  );
  assert.equal(await editor.value("l", "hover", editor.frames[1]), "69");
  has(await editor.go("stepOut"), { name: "sums", line: 17 });
  has(await editor.go("stepBack"), { name: "sums", line: 16 });
  await editor.go("continue");
  assert.equal(await editor.value("*s"), "197");
  await editor.go("reverseContinue");
  assert.equal(await editor.value("get_global_id(0)"), "69");

  await editor.breakAt("sums.cl");
  await editor.ask("setFunctionBreakpoints", { breakpoints: [{ name: "scaled", condition: "value == 300" }] });
  has(await editor.go("continue"), { reason: "function breakpoint", name: "scaled" });
  const end = await editor.go("continue");
  has(end, { description: "At the end of the trace", line: 6 });
  assert.match((await editor.ask("source", end.source)).content, /sums\(in=buffer 0, out=buffer 1\)/);
  assert.deepEqual((await editor.ask("threads")).threads, [{ id: 1, name: "host" }]);
  const { out } = await editor.children(await editor.scope("Memory"));
  assert.deepEqual(values(await editor.children(out)), ["16256", "49024", "81792", "114560"]);
});

test("each wavefront is a thread with its own place and variables", async (t) => {
  const editor = await inSums(t, { line: 16, condition: "get_global_id(0) == 200" });
  const { threads } = await editor.ask("threads");
  assert.deepEqual(threads[0], { id: 1, name: "wavefront 0 of group 1" });
  const [waiting] = await editor.stack(1);
  assert.equal(waiting.line, 17);
  assert.equal((await editor.locals(waiting)).l.value, "8");
  assert.equal(await editor.value("*s + tile[63]", "watch", waiting), "518");
  assert.equal(await editor.value("l"), "72");
  assert.equal(await editor.value("tile[l]"), "<undefined>");
  has(await editor.go("next", { threadId: 1 }), { threadId: 1, line: 18 });

  await editor.go("evaluate", { expression: "run", context: "repl" });
  await editor.go("evaluate", { expression: "item 0", context: "repl" });
  has((await editor.stack(2))[0], { presentationHint: "label" });
  has(await editor.go("next", { threadId: 2 }), { threadId: 2, line: 12 });
});

test("variables open into lanes, fields and pages of elements", async (t) => {
  const editor = await inSums(t, { line: 20, condition: "half_size == 32 && l == 3" });
  const { l, pair, v, tile, unset, s, in: input } = await editor.locals();
  has(l, { value: "3", type: "int", evaluateName: "l" });
  const lanes = await editor.children(l);
  assert.deepEqual([lanes["lane 31"].value, lanes["lane 32"].value], ["31", "32 (inactive)"]);
  assert.equal(unset.value, "<undefined>");
  has((await editor.children(pair)).b, { value: "0.5", evaluateName: "pair.b" });
  const components = await editor.children(v);
  assert.equal((await editor.children(components.s1))["lane 07"].value, "7");
  assert.equal((await editor.children(components["(lanes)"]))["lane 09"].value, "{1, 9, 3, 4}");

  assert.equal(tile.indexedVariables, 128);
  assert.match(tile.value, /^\{128, 132, .{60,70}…$/);
  const page = { filter: "indexed", start: 126, count: 10, format: { hex: true } };
  assert.deepEqual(values(await editor.children(tile, page)), ["0xfc", "0xfe"]);
  assert.equal(s.indexedVariables, 509);
  const range = (await editor.children(input))["[500..511]"];
  has((await editor.children(range))["[511]"], { value: "511", evaluateName: "in[511]" });
  assert.equal((await editor.children(await editor.evaluate("l * 2")))["lane 05"].value, "10");

  const read = async ({ memoryReference }, offset, count) => {
    const { data, unreadableBytes } = await editor.ask("readMemory", { memoryReference, offset, count });
    return [Buffer.from(data, "base64").toString("hex"), unreadableBytes];
  };
  assert.deepEqual(await read(s, 4, 8), ["0400000005000000", 0]);
  assert.deepEqual(await read(input, 2044, 8), ["ff010000", 4]);
  assert.deepEqual(await read(input, -4, 4), ["", 4]);
  assert.deepEqual(await read((await editor.children(components["(lanes)"]))["lane 02"], 4, 4), ["00000040", 0]);
  const buffers = await editor.children(await editor.scope("Memory"));
  assert.deepEqual(await read(buffers.tile, 508, 4), ["fe000000", 0]);

  await editor.go("next");
  await assert.rejects(editor.children(l), /not of this stop/);
});

test("a data breakpoint finds the writer, forwards and backwards", async (t) => {
  const editor = await inSums(t, { line: 12 });
  await editor.breakAt("sums.cl");
  const { variablesReference } = (await editor.locals()).out;
  const { dataId } = await editor.ask("dataBreakpointInfo", { variablesReference, name: "[2]" });
  const refused = await editor.ask("dataBreakpointInfo", { name: "typo", frameId: editor.frames[0].id });
  assert.equal(refused.dataId, null);
  await editor.ask("setDataBreakpoints", { breakpoints: [{ dataId }] });
  has(await editor.go("continue"), { reason: "data breakpoint" });
  assert.match(editor.output.console, /out\[2\]\nOld value = <undefined>\nNew value = 81792/);
  await editor.go("continue");
  await editor.ask("setDataBreakpoints", { breakpoints: [{ dataId }] });
  has(await editor.go("reverseContinue"), { reason: "data breakpoint", line: 24 });
  assert.equal(await editor.value("get_group_id(0)"), "2");
});

test("the console takes expressions and the debugger's commands", async (t) => {
  const editor = await inSums(t, { line: 16 });
  assert.equal(await editor.value("l", "repl"), "0");
  // Neovim takes a result that has a name for a variable, and then misses its value.
  has(await editor.evaluate("l + 1", "hover"), { result: "1", type: "int", name: undefined });
  assert.equal(await editor.value("x/3 s", "repl"), "{0, 1, 2}");
  assert.match(await editor.value("history out[1]", "repl"), /work-item 128 writes 49024/);
  await assert.rejects(editor.value("l + typo", "repl"), /undeclared identifier 'typo'/);
  await assert.rejects(editor.value("next", "hover"), /undeclared identifier/);
  const stop = await editor.go("evaluate", { expression: "writer out[1]", context: "repl" });
  has(stop, { line: 24, threadId: 1 });
  assert.match(stop.answer.result, /work-item 128/);
  assert.match(
    await editor.value("why tile[0]", "repl"),
    /#1 +tile\[0\] = 49024.*\n +tile\[l\] \+= tile\[l \+ half_size\]/,
  );
  has(await editor.go("evaluate", { expression: "visit 1", context: "repl" }), { line: 20 });
  const { targets } = await editor.ask("completions", { text: "ti", column: 3 });
  assert.ok(["tile", "reverse-next"].every((name) => targets.some((target) => target.label === name)));
});

test("a program is recorded, and its findings are stops among the breakpoints", async (t) => {
  const editor = new Editor(t);
  editor.write(
    "host.py",
    `import os, sys, numpy as np, pyopencl as cl
context = cl.create_some_context(False)
source = """kernel void fill(global int *out) {
    int i = get_global_id(0);
    if (i == 0) printf("from the kernel");
    out[i + (i == 70) * 100] = i;
}"""
queue = cl.CommandQueue(context)
print("Content-Length: 2\\r\\n\\r\\n{}", sys.argv[1], os.environ["WORD"], repr(sys.stdin.read()), queue.device.name, flush=True)
cl.Program(context, source).build(cache_dir=False).fill(queue, (128,), (32,), cl.Buffer(context, 1, 512))
queue.finish()
`,
  );
  const program = { program: "/usr/bin/python3", args: ["host.py", "two words"], env: { WORD: "given" } };
  await editor.open({ ...program, options: ["--device", "gfx1100"] });
  assert.match(editor.output.stdout, /\{\} two words given '' gfx1100\nfrom the kernel/);
  assert.match(editor.output.stderr, /error\[out-of-bounds\]/);
  const states = await editor.breakAt("host.py", { line: 2 }, { line: 5, condition: "i == 5 || i == 100" });
  assert.deepEqual([states[0].verified, states[1].verified], [false, true]);

  has(await editor.go("configurationDone"), { reason: "breakpoint", line: 5 });
  const stop = await editor.go("continue");
  has(stop, { reason: "exception", text: "out-of-bounds", line: 6 });
  assert.equal(stop.source.path, editor.path("host.py"));
  assert.ok(editor.frames.some((frame) => frame.line === 10 && frame.source.name === "host.py"));
  assert.equal(await editor.value("i"), "70");
  assert.match((await editor.ask("exceptionInfo", { threadId: 1 })).description, /past the end of `out`/);
  has(await editor.go("continue"), { reason: "breakpoint" });
  assert.equal(await editor.value("i"), "100");
  has(await editor.go("reverseContinue"), { reason: "exception" });
  await editor.go("reverseContinue");
  await editor.ask("setExceptionBreakpoints", { filters: [] });
  has(await editor.go("continue"), { reason: "breakpoint" });
});

test("a source that has changed or gone is shown from the trace", async (t) => {
  const editor = new Editor(t);
  editor.recordSums();
  const text = readFileSync(editor.path("sums.cl"), "utf8");
  editor.write("sums.cl", `// Edited since.\n${text}`);
  await editor.initialize({ linesStartAt1: false });
  await editor.launch({ trace: "run.trace", stopOnEntry: true });
  const { source, ...stop } = await editor.go("configurationDone");
  has(stop, { reason: "entry", line: 11 });
  assert.equal((await editor.ask("source", { source, sourceReference: source.sourceReference })).content, text);
  assert.deepEqual((await editor.ask("loadedSources")).sources[1], source);
  rmSync(editor.path("sums.cl"));
  const { breakpoints } = await editor.ask("setBreakpoints", { source, breakpoints: [{ line: 21 }] });
  has(breakpoints[0], { verified: true, line: 22 });
  has(await editor.go("continue"), { line: 22, source });
});

test("long work shows progress, and can be paused or cancelled", async (t) => {
  const editor = new Editor(t);
  const source = "kernel void k(global int *out) {\n int sum = 0;\n for (int i = 0; i < 20000; i++)\n sum += i;\n}";
  editor.recordKernel(source, "global = 4096\nlocal = 1\nargs.out = { count = 1 }");
  await editor.initialize({ supportsProgressReporting: true });
  await editor.launch({ trace: "run.trace", stopOnEntry: true });
  await editor.go("configurationDone");
  const forEver = { expression: "step 999999999999", context: "repl" };
  const stopped = editor.event("stopped");
  const refusal = assert.rejects(editor.ask("evaluate", forEver), /^Error: cancelled$/);
  const { progressId } = await editor.event("progressStart");
  assert.equal((await editor.ask("threads")).threads.length, 1);
  await editor.ask("cancel", { progressId });
  await Promise.all([refusal, stopped]);

  await editor.breakAt("k.cl", { line: 4, condition: "out[i % 1] == -7 && sum < 0" });
  const paused = editor.go("continue");
  await editor.ask("pause", { threadId: 1 });
  has(await paused, { reason: "pause", description: undefined });
});

test("a program that is being recorded ends with the session", async (t) => {
  const editor = new Editor(t);
  await editor.initialize();
  const script = "echo $$ $(grep SigBlk /proc/self/status); exec sleep 300";
  const launched = assert.rejects(editor.launch({ program: "sh", args: ["-c", script] }), /cancel/);
  const [pid, , blockedSignals] = (await editor.event("output")).output.trim().split(" ");
  assert.match(blockedSignals, /^0+$/);
  await editor.close();
  await launched;
  assert.ok(!existsSync(`/proc/${pid}`));
});

test("mistakes are named, and do not end the session", async (t) => {
  const editor = new Editor(t);
  editor.recordSums();
  await editor.initialize();
  await assert.rejects(editor.ask("continue", { threadId: 1 }), /`launch` comes first/);
  await assert.rejects(editor.launch({}), /either `program`/);
  await assert.rejects(editor.launch({ trace: "sums.cl" }), /not a wavegrind trace/);
  await assert.rejects(editor.launch({ trace: "run.trace", options: ["--devise"] }), /--devise/);
  await assert.rejects(editor.launch({ program: "./missing" }), /cannot start \.\/missing/);
  await assert.rejects(editor.launch({ program: "true", args: "word" }), /arguments of `launch` are wrong/);
  await editor.launch({ trace: "run.trace", stopOnEntry: true });
  await editor.go("configurationDone");
  await assert.rejects(editor.stack(9), /no thread 9/);
  await assert.rejects(editor.ask("setVariable", {}), /not supported/);
  await assert.rejects(editor.ask("readMemory", { memoryReference: "x", count: 1 }), /no memory reference/);
  has(await editor.go("next"), { line: 13 });

  const typed = spawnSync(WAVEGRIND, ["dap"], { input: "help\n", encoding: "utf8" });
  has(typed, { status: 125, stdout: "" });
  assert.match(typed.stderr, /an editor starts this command/);
});
