// Relay's plugin for one opencode session. It runs the hook commands, and logs what the output stream leaves out.
import { spawn } from "node:child_process";
import { appendFileSync, readFileSync } from "node:fs";

const options = JSON.parse(readFileSync(new URL("plugin.json", import.meta.url), "utf8"));

function log(entry) {
  try {
    appendFileSync(options.log, JSON.stringify(entry) + "\n");
  } catch {
    // The stream still has the main session's spend.
  }
}

// As in the other CLIs, a hook that fails allows the call. Its missing mark then becomes a warning.
function fire(argv, payload) {
  return new Promise((resolve) => {
    const child = spawn(argv[0], argv.slice(1), { stdio: ["pipe", "pipe", "ignore"], timeout: options.hookMs });
    let answer = "";
    child.stdout.setEncoding("utf8").on("data", (text) => (answer += text));
    child.stdin.on("error", () => {}).end(JSON.stringify(payload));
    child.on("error", () => resolve("")).on("close", () => resolve(answer));
  });
}

function denial(answer) {
  try {
    const verdict = JSON.parse(answer).hookSpecificOutput;
    return verdict.permissionDecision === "deny" && verdict.permissionDecisionReason;
  } catch {
    return false;
  }
}

export const Relay = async ({ client, directory }) => {
  if (options.start) await fire(options.start, { hook_event_name: "SessionStart", cwd: directory });
  return {
    "tool.execute.before": async ({ tool }, { args }) => {
      if (!options.guard) return;
      const payload = { hook_event_name: "PreToolUse", tool_name: tool, tool_input: args, cwd: directory };
      const reason = denial(await fire(options.guard, payload));
      if (reason) throw new Error(reason);
    },

    // Reading a file appends the AGENTS.md of its folder, and no setting stops that.
    "tool.execute.after": async ({ tool }, result) => {
      if (!options.neutral || tool !== "read" || !result.metadata?.loaded?.length) return;
      result.output = result.output.split("\n\n<system-reminder>\nInstructions from:")[0];
    },

    event: async ({ event }) => {
      const { part, info, status, sessionID } = event.properties ?? {};
      if (part?.type === "step-finish") log({ type: "step_finish", part });
      if (event.type === "session.idle") log({ type: "idle", sessionID });
      if (event.type === "message.updated" && info.modelID && !info.time?.completed) {
        log({ type: "model", model: `${info.providerID}/${info.modelID}` });
      }
      // It would sit out a usage limit in silence. Relay does the waiting, and can use a fallback meanwhile.
      if (status?.type === "retry" && status.next - Date.now() > options.longestWaitMs) {
        log({ type: "wait", message: status.message, until: status.next });
        await client.session.abort({ path: { id: sessionID } });
      }
    },
  };
};
