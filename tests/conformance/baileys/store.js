// Baileys's own file store, with a way to close it.
//
// It empties a file before it writes the new content, and takes an empty `creds.json` for a device
// that was never linked. So the process must not exit while a write is under way.

import { useMultiFileAuthState } from 'baileys';

const writes = new Set();

const tracked = (write) => (data) => {
  const pending = write(data).finally(() => writes.delete(pending));
  writes.add(pending);
  return pending;
};

export async function openStore(directory) {
  const { state, saveCreds } = await useMultiFileAuthState(directory);
  return { creds: state.creds, keys: { ...state.keys, set: tracked(state.keys.set) }, saveCreds: tracked(saveCreds) };
}

/** Exits in the same turn in which it finds no write pending, so that none can begin. */
export async function exitOnceWritten() {
  while (writes.size > 0) {
    await Promise.allSettled(writes);
  }
  process.exit(0);
}
