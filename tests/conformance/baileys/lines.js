// The JSON-lines protocol of ../README.md.

import { createInterface } from 'node:readline';
import pino from 'pino';

// libsignal prints whole sessions through the console, and standard output belongs to the protocol.
console.log = console.info = process.env.PEER_LOG ? console.error : () => {};

export const logger = pino({ level: process.env.PEER_LOG ?? 'warn', base: null }, process.stderr);

export const hex = (bytes) => Buffer.from(bytes).toString('hex');
export const unhex = (text) => Buffer.from(text, 'hex');

export function emit(line) {
  process.stdout.write(`${JSON.stringify(line)}\n`);
}

export async function serve(calls) {
  for await (const line of createInterface({ input: process.stdin })) {
    const { call, ...request } = JSON.parse(line);
    try {
      emit({ ok: (await calls[call](request)) ?? null });
    } catch (error) {
      emit({ error: String(error.stack ?? error) });
    }
  }
}
