-- From format 1 to format 2.

-- The search index goes by IndexKey and no longer by message.id. Without this setting it is rebuilt.
DELETE FROM setting WHERE name = 'tokenizer';
-- A whole batch becomes one segment, and segments are merged eight at a time.
INSERT INTO message_index (message_index, rank) VALUES ('hashsize', 12582912), ('automerge', 8);

-- Messages that came singly and are yet to be put in the search index. Every search reads them.
CREATE TABLE unindexed (
    message INTEGER PRIMARY KEY -- message.id
) STRICT;

-- Readers keep the names of people and chats for as long as `names_version` stays the same. It is
-- random, so that neither a rollback nor a restore can give two states the same one.
INSERT INTO setting VALUES ('names_version', random());
CREATE TRIGGER chat_added AFTER INSERT ON chat BEGIN
    UPDATE setting SET value = random() WHERE name = 'names_version';
END;
CREATE TRIGGER chat_removed AFTER DELETE ON chat BEGIN
    UPDATE setting SET value = random() WHERE name = 'names_version';
END;
CREATE TRIGGER first_mention BEFORE INSERT ON mention
WHEN NOT EXISTS (SELECT 1 FROM mention WHERE person = NEW.person)
BEGIN
    UPDATE setting SET value = random() WHERE name = 'names_version';
END;
CREATE TRIGGER chat_renamed
AFTER UPDATE OF kind, address, phone, lid, saved_name, subject, business_name, push_name, listed, ignored ON chat
WHEN (OLD.kind, OLD.address, OLD.phone, OLD.lid, OLD.saved_name, OLD.subject, OLD.business_name, OLD.push_name, OLD.listed, OLD.ignored)
    IS NOT (NEW.kind, NEW.address, NEW.phone, NEW.lid, NEW.saved_name, NEW.subject, NEW.business_name, NEW.push_name, NEW.listed, NEW.ignored)
BEGIN
    UPDATE setting SET value = random() WHERE name = 'names_version';
END;
