// Links as an owner would: the script that `link` prints runs in Chromium, and its result goes back.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { chromium } from "playwright-core";

const { WAXWING = "", WAXWING_HOME, CHROMIUM } = process.env;

async function simulator(request: object) {
  const socket = connect(`${WAXWING_HOME}/demo/sim.sock`);
  socket.write(`${JSON.stringify(request)}\n`);
  const [line] = await once(createInterface(socket), "line");
  socket.destroy();
  const answer = JSON.parse(line);
  assert.equal(answer.error, undefined);
  return answer.ok;
}

test("a passkey in a browser links the account", { timeout: 120_000 }, async (t) => {
  const server = createServer((_, response) => {
    response.setHeader("Content-Security-Policy", "default-src 'none'");
    response.setHeader("Content-Type", "text/html");
    response.end("<p>A stand-in for WhatsApp Web");
  }).listen(0, "127.0.0.1");
  t.after(() => server.close());
  await once(server, "listening");
  const origin = `http://localhost:${(server.address() as AddressInfo).port}`;

  const account = "+12025550160";
  const settings = { demands_passkey: true, passkey_origin: origin, passkey_domain: "localhost" };
  await simulator({ do: "configure", settings });
  const { endpoint, root_key } = await simulator({ do: "info" });
  const passkey = await simulator({ do: "export-passkey", account });

  const browser = await chromium.launch({ executablePath: CHROMIUM });
  t.after(() => browser.close());
  const page = await browser.newPage();
  await page.goto(origin);
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("WebAuthn.enable");
  const { authenticatorId } = await devtools.send("WebAuthn.addVirtualAuthenticator", {
    options: {
      protocol: "ctap2",
      transport: "internal",
      hasResidentKey: true,
      hasUserVerification: true,
      isUserVerified: false,
    },
  });
  await devtools.send("WebAuthn.addCredential", {
    authenticatorId,
    credential: {
      credentialId: passkey.id,
      privateKey: passkey.private_key,
      isResidentCredential: true,
      rpId: "localhost",
      userHandle: btoa("owner"),
      signCount: 0,
    },
  });

  const target = ["--account", "mine", "--endpoint", endpoint, "--root-key", root_key];
  const link = spawn(WAXWING, ["link", "--phone", account, ...target]);
  t.after(() => link.kill());
  link.stderr.pipe(process.stderr);
  const ended = once(link, "exit");
  for await (const line of createInterface(link.stdout)) {
    const code = line.match(/pairing code: (\S+)/)?.[1];
    if (code) await simulator({ do: "type-code", code, account });
    if (!line.startsWith("((")) continue;

    const { exceptionDetails } = await devtools.send("Runtime.evaluate", { expression: line });
    assert.equal(exceptionDetails, undefined);
    await page.getByText("Use my passkey").click();
    await page.getByText("Try again: NotAllowedError").waitFor();
    await devtools.send("WebAuthn.setUserVerified", { authenticatorId, isUserVerified: true });
    await page.getByRole("button").click();
    await page.getByText("Copy the text below").waitFor();
    if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });
    link.stdin.write(await page.getByRole("textbox").inputValue());
  }

  assert.deepEqual(await ended, [0, null]);
  const status = execFileSync(WAXWING, ["status", "--account", "mine", "--json"]);
  assert.equal(JSON.parse(status.toString()).accounts[0].state, "LINK_STATE_CONNECTED");
  const { credentials } = await devtools.send("WebAuthn.getCredentials", { authenticatorId });
  assert.equal(credentials[0].signCount, 1);
  assert.deepEqual(await simulator({ do: "violations" }), []);
});
