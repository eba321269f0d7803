-- From format 2 to format 3. `salted` and `without_quotes` are functions that the upgrade defines.

-- A number that has passed to someone else, and the person who had it.
CREATE TABLE former_number (
    address TEXT    NOT NULL,
    chat    INTEGER NOT NULL REFERENCES chat,
    PRIMARY KEY (address, chat)
) STRICT, WITHOUT ROWID;
CREATE INDEX former_number_by_chat ON former_number (chat);

-- Whom each name in never-send.txt has stood for, so that a rename or an erasure lifts no bar.
CREATE TABLE barred_name (
    name BLOB    NOT NULL, -- SHA-256 of the name as it is compared
    chat INTEGER NOT NULL REFERENCES chat,
    PRIMARY KEY (name, chat)
) STRICT, WITHOUT ROWID;

-- When numbers were looked up, within the last hour.
CREATE TABLE look_up (
    tick INTEGER NOT NULL
) STRICT;

-- The server's last answer for each barred or denied number.
CREATE TABLE looked_up (
    address TEXT PRIMARY KEY,
    found   TEXT,            -- its address on WhatsApp; NULL if it is not there
    tick    INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE INDEX chat_imported ON chat (id) WHERE address LIKE '%@import'; -- read for every call by an assistant
-- An imported chat is hidden by a denied chat's name, and stays so when that name changes.
CREATE TRIGGER denied_chat_renamed AFTER UPDATE OF saved_name, subject, business_name, push_name ON chat
WHEN OLD.name != coalesce(NEW.name, '') AND EXISTS (SELECT 1 FROM chat INDEXED BY chat_imported WHERE address LIKE '%@import' AND id != 1) BEGIN
    INSERT INTO access_rule SELECT address, 1 FROM chat c
    WHERE address LIKE '%@import' AND id != 1 AND lower(name) = lower(OLD.name)
      AND NOT EXISTS (SELECT 1 FROM access_rule WHERE address = c.address)
      AND EXISTS (SELECT 1 FROM access_rule JOIN address USING (address) WHERE chat = OLD.id AND level = 1);
END;

-- A message is hidden once its timer has run out, and erased once the server's clock agrees.
ALTER TABLE expiry ADD COLUMN passed INTEGER NOT NULL DEFAULT 0;
DROP INDEX expiry_by_due;
CREATE INDEX expiry_by_due ON expiry (passed, due) WHERE NOT kept;

-- The chat of the original, if the reply names another than its own.
ALTER TABLE quote ADD COLUMN home INTEGER REFERENCES chat;
UPDATE quote SET text = NULL WHERE elsewhere AND text NOT NULL AND (sender, wire_id) IN (
    SELECT sender, wire_id FROM message WHERE kind = 14
    UNION ALL SELECT author, wire_id FROM held WHERE action = '"Revoke"');
UPDATE raw SET bytes = without_quotes(bytes);

-- Files that wait for room or for another try. Recent ones that were passed over are looked at again.
CREATE INDEX media_postponed ON media (message) WHERE state = 4;
UPDATE media SET state = 0, reason = NULL
WHERE state = 2 AND direct_path NOT NULL AND message >= (unixepoch() - 30 * 86400) << 20;

-- The message that a send quotes, forwards or changes, whose erasure takes the send's traces along.
ALTER TABLE send ADD COLUMN about ANY;
ALTER TABLE send ADD COLUMN about_author INTEGER REFERENCES chat;
CREATE INDEX send_by_subject ON send (about) WHERE about IS NOT NULL;
CREATE INDEX audit_by_content ON audit (content) WHERE content IS NOT NULL;
-- Prompts, which are the only thing sent to the owner's own chat that is not filed there.
DELETE FROM outgoing WHERE chat = 1 AND about IS NULL AND wire_id NOT IN (SELECT wire_id FROM message WHERE chat = 1);

-- Hashes of content are salted, and all zeros once their message is erased.
INSERT INTO setting VALUES ('salt', randomblob(32));
UPDATE send SET (content, fingerprint) = (salted(s.value, content), salted(s.value, fingerprint))
FROM setting s WHERE s.name = 'salt';
UPDATE spent SET content = salted(s.value, content) FROM setting s WHERE s.name = 'salt' AND content NOT NULL;
UPDATE audit SET content = salted(s.value, content) FROM setting s WHERE s.name = 'salt' AND content NOT NULL;
CREATE TRIGGER send_erased AFTER UPDATE OF content ON send WHEN NEW.content = zeroblob(32) BEGIN
    UPDATE audit SET content = NULL WHERE content = OLD.content;
END;
UPDATE send SET (content, fingerprint) = (zeroblob(32), zeroblob(32))
WHERE wa_id NOT NULL AND coalesce(unhex(wa_id), wa_id) NOT IN (SELECT wire_id FROM message WHERE sender = 1 AND kind != 14);
