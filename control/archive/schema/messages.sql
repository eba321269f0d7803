-- Messages: a narrow row for each, and side tables for what few of them have.

CREATE TABLE message (
    id      INTEGER PRIMARY KEY, -- MessageRow: the time, shifted left by 20, plus order of arrival
    code    INTEGER NOT NULL,    -- MessageCode: the public id
    chat    INTEGER NOT NULL,    -- chat.id; no foreign key, which would need an index by sender too
    sender  INTEGER NOT NULL,    -- chat.id, or 0 for a notice that nobody sent
    wire_id ANY     NOT NULL,    -- WireId: the id that its sender chose
    kind    INTEGER NOT NULL,    -- MessageKind of the API
    flags   INTEGER NOT NULL,    -- Flags
    state   INTEGER NOT NULL,    -- Delivery of the API, for the owner's messages
    import  INTEGER,             -- the import to which we owe it, unless WhatsApp delivered it too
    text    TEXT,                -- the text or caption, with mentions as `@` and digits
    extra   TEXT,                -- other words to search: file name, poll options, place, transcript

    time    INTEGER AS (id >> 20),
    from_me INTEGER AS (sender = 1),
    notice  INTEGER AS (kind = 13),
    hidden  INTEGER AS (flags & 1),      -- every read leaves these out
    starred INTEGER AS (flags & 2 != 0)
) STRICT;
CREATE UNIQUE INDEX message_by_code ON message (code);
CREATE INDEX message_by_chat ON message (chat);
CREATE INDEX message_starred ON message (chat) WHERE starred;

-- The words of `text` and `extra` and terms for the chat and the sender, for each message that is
-- neither hidden nor in `unindexed`. Its rowid is an IndexKey.
CREATE VIRTUAL TABLE message_index USING fts5 (
    tokens, content = '', columnsize = 0, detail = none, tokenize = 'ascii'
);
INSERT INTO message_index (message_index, rank) VALUES ('secure-delete', 1);
CREATE VIRTUAL TABLE message_terms USING fts5vocab (message_index, instance);

-- Codes of messages that became one with another, so that they still resolve.
CREATE TABLE alias (
    code    INTEGER PRIMARY KEY,
    message INTEGER NOT NULL REFERENCES message ON UPDATE CASCADE ON DELETE CASCADE,
    wire_id ANY,    -- the made-up id, if it was an imported copy
    import  INTEGER -- the import that brought that copy
) STRICT;
CREATE INDEX alias_by_message ON alias (message);

CREATE TABLE detail (
    message INTEGER PRIMARY KEY REFERENCES message ON UPDATE CASCADE ON DELETE CASCADE,
    detail  BLOB NOT NULL -- Detail, as protobuf
) STRICT;

CREATE TABLE media (
    message     INTEGER PRIMARY KEY REFERENCES message ON UPDATE CASCADE ON DELETE CASCADE,
    mime        TEXT,
    file_name   TEXT,    -- the sender's label, never a path
    size        INTEGER,
    width       INTEGER,
    height      INTEGER,
    seconds     INTEGER,
    sha256      BLOB,
    enc_sha256  BLOB,
    media_key   BLOB,
    direct_path TEXT,
    state       INTEGER NOT NULL, -- MediaState
    reason      TEXT,             -- why there is no file, in words for the owner
    file        TEXT,             -- its name in the media directory: content hash and extension
    transcript  TEXT,    -- empty if it was heard and nothing is said in it
    awaits_text INTEGER NOT NULL DEFAULT 0, -- its words have yet to be extracted
    unread_reason TEXT   -- why they could not be
) STRICT;
CREATE INDEX media_by_file ON media (file) WHERE file IS NOT NULL;
CREATE INDEX media_new ON media (message) WHERE state = 0;
CREATE INDEX media_awaiting_text ON media (message) WHERE awaits_text;

-- The words of a document. They are in the search index with their message, but not in `extra`.
CREATE TABLE page (
    message INTEGER NOT NULL REFERENCES message ON UPDATE CASCADE ON DELETE CASCADE,
    number  INTEGER NOT NULL, -- from 1
    text    TEXT    NOT NULL,
    PRIMARY KEY (message, number)
) STRICT;

-- What a reply refers to. `text` is the replier's unverified copy, kept only when the original is
-- in another chat or was not here yet.
CREATE TABLE quote (
    message   INTEGER PRIMARY KEY REFERENCES message ON UPDATE CASCADE ON DELETE CASCADE,
    sender    INTEGER NOT NULL REFERENCES chat,
    wire_id   ANY     NOT NULL,
    elsewhere INTEGER NOT NULL,
    kind      INTEGER NOT NULL,
    text      TEXT
) STRICT;
CREATE INDEX quote_copies ON quote (wire_id) WHERE text IS NOT NULL;

CREATE TABLE mention (
    message INTEGER NOT NULL REFERENCES message ON UPDATE CASCADE ON DELETE CASCADE,
    digits  TEXT    NOT NULL, -- what follows `@` in the text
    person  INTEGER NOT NULL REFERENCES chat,
    PRIMARY KEY (message, digits)
) STRICT, WITHOUT ROWID;
CREATE INDEX mention_by_person ON mention (person);

-- Every wording of an edited message, the present one included.
CREATE TABLE version (
    message INTEGER NOT NULL REFERENCES message ON UPDATE CASCADE ON DELETE CASCADE,
    at_ms   INTEGER NOT NULL, -- 0 for the original
    text    TEXT    NOT NULL,
    PRIMARY KEY (message, at_ms, text)
) STRICT, WITHOUT ROWID;

CREATE TABLE reaction (
    message INTEGER NOT NULL REFERENCES message ON UPDATE CASCADE ON DELETE CASCADE,
    person  INTEGER NOT NULL REFERENCES chat,
    at_ms   INTEGER NOT NULL,
    emoji   TEXT    NOT NULL, -- empty once removed, so that an older one cannot return
    PRIMARY KEY (message, person)
) STRICT, WITHOUT ROWID;

-- Votes in polls, and answers to events.
CREATE TABLE vote (
    message INTEGER NOT NULL REFERENCES message ON UPDATE CASCADE ON DELETE CASCADE,
    person  INTEGER NOT NULL REFERENCES chat,
    at_ms   INTEGER NOT NULL,
    -- A JSON array of positions among the poll's options; for an event, 0 going, 1 not, 2 maybe.
    choices TEXT    NOT NULL,
    PRIMARY KEY (message, person)
) STRICT, WITHOUT ROWID;

-- How far the owner's messages in groups have got with each member.
CREATE TABLE receipt (
    message INTEGER NOT NULL REFERENCES message ON UPDATE CASCADE ON DELETE CASCADE,
    person  INTEGER NOT NULL REFERENCES chat,
    state   INTEGER NOT NULL, -- Delivery
    at      INTEGER NOT NULL,
    PRIMARY KEY (message, person)
) STRICT, WITHOUT ROWID;

-- The key to a message's encrypted votes, edits and reactions, for as long as those can come.
CREATE TABLE secret (
    message INTEGER PRIMARY KEY REFERENCES message ON UPDATE CASCADE ON DELETE CASCADE,
    secret  BLOB NOT NULL
) STRICT;

-- The decrypted bytes, less keys, of what we cannot read yet.
CREATE TABLE raw (
    message INTEGER PRIMARY KEY REFERENCES message ON UPDATE CASCADE ON DELETE CASCADE,
    bytes   BLOB NOT NULL
) STRICT;

CREATE TABLE expiry (
    message INTEGER PRIMARY KEY REFERENCES message ON UPDATE CASCADE ON DELETE CASCADE,
    due     INTEGER NOT NULL,
    kept    INTEGER NOT NULL DEFAULT 0, -- "keep in chat"
    kept_ms INTEGER NOT NULL DEFAULT 0  -- when that was last switched
) STRICT;
CREATE INDEX expiry_by_due ON expiry (due) WHERE NOT kept;

-- Edits, revokes, reactions and the like that wait for their target.
CREATE TABLE held (
    id      INTEGER PRIMARY KEY,
    chat    INTEGER NOT NULL REFERENCES chat,
    author  INTEGER NOT NULL,                 -- of the target; 0 for anyone but the owner
    wire_id ANY     NOT NULL,                 -- of the target
    actor   INTEGER NOT NULL REFERENCES chat,
    at_ms   INTEGER NOT NULL,
    live    INTEGER NOT NULL,
    until   INTEGER,                          -- when to give up; a revoke waits for ever
    action  TEXT    NOT NULL                  -- Action, as JSON
) STRICT;
CREATE INDEX held_by_target ON held (wire_id);

-- What this device sent lately, as it was sent, for recipients who ask for it again.
CREATE TABLE outgoing (
    wire_id   ANY     NOT NULL UNIQUE,
    chat      INTEGER NOT NULL REFERENCES chat,
    at        INTEGER NOT NULL,
    about     ANY,              -- the wire id that it quotes or edits, whose erasure takes it along
    settled   INTEGER NOT NULL, -- the server or a recipient has confirmed it
    plaintext BLOB    NOT NULL
) STRICT;
CREATE INDEX outgoing_by_subject ON outgoing (about) WHERE about IS NOT NULL;

CREATE TRIGGER merge_answers INSTEAD OF INSERT ON chat_merge BEGIN
    UPDATE held SET author = NEW.kept WHERE author = NEW.gone;
    -- Where someone answered under both addresses, the later answer stays.
    DELETE FROM reaction WHERE (message, person) IN (
        SELECT k.message, k.person FROM reaction g JOIN reaction k ON k.message = g.message AND k.person = NEW.kept
        WHERE g.person = NEW.gone AND (g.at_ms, g.emoji) > (k.at_ms, k.emoji));
    DELETE FROM vote WHERE (message, person) IN (
        SELECT k.message, k.person FROM vote g JOIN vote k ON k.message = g.message AND k.person = NEW.kept
        WHERE g.person = NEW.gone AND (g.at_ms, g.choices) > (k.at_ms, k.choices));
END;
