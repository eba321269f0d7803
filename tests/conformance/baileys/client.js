// Baileys as a linked device.

import { basename } from 'node:path';
import makeWASocket, { DisconnectReason, WA_CERT_DETAILS, makeCacheableSignalKeyStore, normalizeMessageContent } from 'baileys';
import { messages, report, textOf } from './events.js';
import { emit, logger, unhex } from './lines.js';
import { confineTo } from './loopback.js';
import { openStore } from './store.js';

const BACKFILL_COUNT = 50;

let socket;
let textCount = 0;
let sending = Promise.resolve();

export async function connect({ url, root_key, store, phone, measured }) {
  const fetchAgent = confineTo(url);
  WA_CERT_DETAILS.PUBLIC_KEY = unhex(root_key);
  const { creds, keys, saveCreds } = await openStore(store);
  const open = () => {
    socket = makeWASocket({
      waWebSocketUrl: url,
      fetchAgent,
      logger,
      auth: { creds, keys: makeCacheableSignalKeyStore(keys, logger) },
      appStateMacVerification: { patch: true, snapshot: true },
      // On loopback a retry receipt can come back before `sendMessage` has returned.
      getMessage: ({ id }) => sending.then(() => messages.get(id)?.message),
    });
    socket.ev.on('creds.update', saveCreds);
    socket.ev.on('connection.update', async ({ qr, connection, lastDisconnect }) => {
      const reason = lastDisconnect?.error?.output?.statusCode;
      if (qr && !phone) {
        emit({ event: 'qr', text: qr });
      } else if (qr && !creds.pairingCode) {
        emit({ event: 'code', text: await socket.requestPairingCode(phone) });
      } else if (connection === 'open') {
        emit({ event: 'online' });
      } else if (reason === DisconnectReason.restartRequired) {
        open();
      } else if (reason === DisconnectReason.loggedOut) {
        emit({ event: 'unlinked' });
      } else if (connection === 'close') {
        logger.error({ reason: String(lastDisconnect?.error) }, 'disconnected');
      }
    });
    const reportAll = ({ messages }) => messages.forEach(measured ? count : (message) => report(socket, message));
    socket.ev.on('messages.upsert', reportAll);
    socket.ev.on('messaging-history.set', reportAll);
    for (const event of ['contacts.upsert', 'contacts.update']) {
      socket.ev.on(event, (contacts) => contacts.forEach(({ name }) => name && emit({ event: 'contact', text: name })));
    }
    socket.ev.on('groups.update', (groups) => groups.forEach(({ id, subject }) => emit({ event: 'subject', id, text: subject })));
  };
  open();
}

function count({ message }) {
  textCount += textOf(normalizeMessageContent(message) ?? {}) ? 1 : 0;
}

function post(chat, content) {
  sending = socket.sendMessage(chat, content).then((sent) => {
    messages.set(sent.key.id, sent);
    return sent.key.id;
  });
  return sending;
}

function about(id, content) {
  const { key } = messages.get(id);
  return post(key.remoteJid, content(key));
}

export const texts = () => textCount;
export const send = ({ chat, text }) => post(chat, { text, linkPreview: null });
export const send_location = ({ chat, latitude, longitude }) =>
  post(chat, { location: { degreesLatitude: latitude, degreesLongitude: longitude } });
export const send_card = ({ chat, text, vcard }) => post(chat, { contacts: { contacts: [{ displayName: text, vcard }] } });
export const poll = ({ chat, text, options }) => post(chat, { poll: { name: text, values: options, selectableCount: 1 } });
export const react = ({ id, text }) => about(id, (key) => ({ react: { key, text } }));
export const edit = ({ id, text }) => about(id, (key) => ({ edit: key, text, linkPreview: null }));
export const revoke = ({ id }) => about(id, (key) => ({ delete: key }));
export const mark_read = ({ id }) => socket.readMessages([messages.get(id).key]);
export const pin = ({ chat }) => socket.chatModify({ pin: true }, chat);
export const block = ({ chat }) => socket.updateBlockStatus(chat, 'block');
export const unblock = ({ chat }) => socket.updateBlockStatus(chat, 'unblock');
export const create_group = async ({ text, members }) => (await socket.groupCreate(text, members)).id;
export const join_group = ({ text }) => socket.groupAcceptInvite(text);

export function send_file({ chat, kind, path, mimetype }) {
  const file = { url: path };
  const special = { voice: { audio: file, ptt: true }, document: { document: file, fileName: basename(path) } };
  return post(chat, { ...(special[kind] ?? { [kind]: file }), mimetype });
}

export async function change_group({ chat, change, text }) {
  if (change === 'rename') {
    await socket.groupUpdateSubject(chat, text);
  } else if (change === 'leave') {
    await socket.groupLeave(chat);
  } else {
    await socket.groupParticipantsUpdate(chat, [text], change);
  }
}

export async function backfill({ id }) {
  const { key, messageTimestamp } = messages.get(id);
  await socket.fetchMessageHistory(BACKFILL_COUNT, key, messageTimestamp);
}
