// An editor's side of a session, over VS Code's own test client.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { copyFileSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DebugClient } from "@vscode/debugadapter-testsupport";

export const WAVEGRIND = process.env.WAVEGRIND ?? "wavegrind";
// Only an adapter that has hung takes this long.
const PATIENCE_MS = 100_000;

export class Editor {
  constructor(test) {
    this.folder = realpathSync(mkdtempSync(join(tmpdir(), "wavegrind test ")));
    this.client = new DebugClient(WAVEGRIND, "dap", "wavegrind");
    this.client.defaultTimeout = PATIENCE_MS;
    this.output = { console: "", stdout: "", stderr: "" };
    this.client.on("output", ({ body }) => {
      this.output[body.category] += body.output;
    });
    test.after(async () => {
      await this.close();
      rmSync(this.folder, { recursive: true });
    });
  }

  async close() {
    this.closing ??= this.client.stop();
    await this.closing;
  }

  path(name) {
    return join(this.folder, name);
  }

  write(name, text) {
    writeFileSync(this.path(name), text);
  }

  record(launchFile) {
    const outcome = spawnSync(WAVEGRIND, ["launch", "--trace", "run.trace", launchFile], { cwd: this.folder });
    assert.ok(outcome.status <= 1, String(outcome.stderr));
  }

  // The kernel that the debugger's other tests step through.
  recordSums() {
    for (const name of ["sums.cl", "sums.toml"]) {
      copyFileSync(new URL(`../fixtures/debugger/${name}`, import.meta.url), this.path(name));
    }
    this.record("sums.toml");
  }

  recordKernel(source, keys) {
    this.write("k.cl", source);
    this.write("k.toml", `version = 1\nsource = "k.cl"\n${keys}`);
    this.record("k.toml");
  }

  async ask(command, parameters) {
    return (await this.client.send(command, parameters)).body;
  }

  async event(name) {
    return (await this.client.waitForEvent(name)).body;
  }

  async initialize(capabilities = {}) {
    await this.client.start();
    const initialized = this.event("initialized");
    await this.ask("initialize", { adapterID: "wavegrind", pathFormat: "path", ...capabilities });
    await initialized;
  }

  async launch(configuration = { trace: "run.trace" }) {
    await this.ask("launch", { cwd: this.folder, ...configuration });
  }

  async open(configuration) {
    await this.initialize();
    await this.launch(configuration);
  }

  async breakAt(name, ...breakpoints) {
    return (await this.ask("setBreakpoints", { source: { path: this.path(name) }, breakpoints })).breakpoints;
  }

  // Sends a request that goes somewhere, and gives the stop with its innermost frame.
  async go(command, parameters = {}) {
    const stopped = this.event("stopped");
    const answer = await this.ask(command, { threadId: this.stop?.threadId ?? 1, ...parameters });
    this.stop = await stopped;
    this.frames = await this.stack(this.stop.threadId);
    return { ...this.stop, ...this.frames[0], answer };
  }

  async stack(threadId) {
    return (await this.ask("stackTrace", { threadId })).stackFrames;
  }

  async scope(name, frame = this.frames[0]) {
    const { scopes } = await this.ask("scopes", { frameId: frame.id });
    return scopes.find((scope) => scope.name === name);
  }

  // By name.
  async children({ variablesReference }, page = {}) {
    const { variables } = await this.ask("variables", { variablesReference, ...page });
    return Object.fromEntries(variables.map((variable) => [variable.name, variable]));
  }

  async locals(frame) {
    return this.children(await this.scope("Locals", frame));
  }

  async evaluate(expression, context = "watch", frame = this.frames[0]) {
    return this.ask("evaluate", { expression, context, frameId: frame.id });
  }

  async value(expression, context, frame) {
    return (await this.evaluate(expression, context, frame)).result;
  }
}
