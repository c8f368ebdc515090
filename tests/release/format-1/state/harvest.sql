BEGIN TRANSACTION;
CREATE TABLE notes (shelf TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (shelf, key))
    WITHOUT ROWID;
INSERT INTO "notes" VALUES('cursor','77616b0facd75fa2648c','"{\"last\": 2477, \"digest\": \"728faf0a4246b4e8\", \"needed\": []}"');
INSERT INTO "notes" VALUES('session','claude-code:e8bc163c82eee1873328','{"key": "claude-code:e8bc163c82eee1873328", "agent": "agent", "host": "claude-code", "folder": "app", "at": "2026-03-01T10:00:02.000000Z", "tools": 2, "commands": 2, "failures": 1, "jobs": {"sh build.sh": 1}, "unfixed": [], "run": ["sh build.sh --target dev"], "position": 2}');
INSERT INTO "notes" VALUES('step','48e709f46ad957dc9b16','1');
INSERT INTO "notes" VALUES('step','5937313caf0ba6e4ca10','1');
INSERT INTO "notes" VALUES('tally','claude-code:e8bc163c82eee1873328 2026-03-01 agent','{"agent": "agent", "host": "claude-code", "session": "claude-code:e8bc163c82eee1873328", "at": "2026-03-01T10:00:02.000000Z", "counts": {"input": 600, "cache_read": 140, "cache_write": 0, "output": 21, "calls": 3, "seconds": 4.0, "commands": 2, "failures": 1, "successes": 1}, "tools": {"Bash": 2}}');
INSERT INTO "notes" VALUES('usage','0c000e3ec5d46ba24882','[100, 0, 0, 7, 1]');
INSERT INTO "notes" VALUES('usage','5b445c9bae4ae2da059c','[300, 90, 0, 7, 1]');
INSERT INTO "notes" VALUES('usage','ab2b8b49aad72bcc3cff','[200, 50, 0, 7, 1]');
CREATE TABLE recurring (jobs TEXT PRIMARY KEY, drafted INTEGER NOT NULL DEFAULT 0);
CREATE TABLE runs (
    jobs TEXT, session TEXT, position INTEGER NOT NULL, commands TEXT NOT NULL,
    PRIMARY KEY (jobs, session)
);
CREATE TABLE unpublished (shelf TEXT, key TEXT, PRIMARY KEY (shelf, key));
CREATE INDEX by_position ON runs (session, position);
COMMIT;
PRAGMA user_version = 1;
