// Turns the messages that Baileys receives into the protocol's events.

import { createHash } from 'node:crypto';
import { decryptPollVote, downloadMediaMessage, jidNormalizedUser, normalizeMessageContent, proto } from 'baileys';
import { emit, hex } from './lines.js';

/** Everything sent or received, by id. Baileys leaves keeping messages to its user. */
export const messages = new Map();

const GONE = 410;

export const textOf = (content) => content.conversation || content.extendedTextMessage?.text;
const pollOf = (content) => content.pollCreationMessage ?? content.pollCreationMessageV2 ?? content.pollCreationMessageV3;
const sha256 = (data) => createHash('sha256').update(data).digest('hex');

const fileKindOf = (content) =>
  content.audioMessage?.ptt ? 'voice' : ['image', 'video', 'audio', 'document', 'sticker'].find((kind) => content[`${kind}Message`]);

export async function report(socket, received) {
  const content = normalizeMessageContent(received.message);
  if (!content) {
    return;
  }
  const { id } = received.key;
  messages.set(id, received);
  const { locationMessage, contactMessage, reactionMessage, protocolMessage, pollUpdateMessage } = content;
  const { REVOKE, MESSAGE_EDIT } = proto.Message.ProtocolMessage.Type;
  if (textOf(content)) {
    emit({ event: 'text', id, text: textOf(content) });
  } else if (fileKindOf(content)) {
    emit({ event: fileKindOf(content), id, text: hex(await download(socket, received)) });
  } else if (locationMessage) {
    emit({ event: 'location', id, text: `${locationMessage.degreesLatitude} ${locationMessage.degreesLongitude}` });
  } else if (contactMessage) {
    emit({ event: 'card', id, text: contactMessage.displayName });
  } else if (reactionMessage) {
    emit({ event: 'reaction', id: reactionMessage.key.id, text: reactionMessage.text });
  } else if (protocolMessage?.type === MESSAGE_EDIT) {
    emit({ event: 'edit', id: protocolMessage.key.id, text: textOf(protocolMessage.editedMessage) });
  } else if (protocolMessage?.type === REVOKE) {
    emit({ event: 'revoke', id: protocolMessage.key.id });
  } else if (pollOf(content)) {
    emit({ event: 'poll', id, text: pollOf(content).name });
  } else if (pollUpdateMessage) {
    reportVote(socket, received.key, pollUpdateMessage);
  }
}

/** Baileys's own `reuploadRequest` hook looks for a status that its errors do not have. */
async function download(socket, received) {
  try {
    return await downloadMediaMessage(received, 'buffer', {});
  } catch (error) {
    if (error.output?.statusCode !== GONE) {
      throw error;
    }
    return downloadMediaMessage(await socket.updateMediaMessage(received), 'buffer', {});
  }
}

/** Tries the one spelling that the official clients use: LIDs in a chat addressed by LID. */
function reportVote(socket, key, { pollCreationMessageKey: { id }, vote }) {
  const { message } = messages.get(id);
  const voterJid = jidNormalizedUser(key.participant || key.remoteJid);
  const { selectedOptions } = decryptPollVote(vote, {
    pollCreatorJid: jidNormalizedUser(voterJid.endsWith('@lid') ? socket.user.lid : socket.user.id),
    pollMsgId: id,
    pollEncKey: message.messageContextInfo.messageSecret,
    voterJid,
  });
  for (const { optionName } of pollOf(message).options) {
    if (selectedOptions.map(hex).includes(sha256(optionName))) {
      emit({ event: 'vote', id, text: optionName });
    }
  }
}
