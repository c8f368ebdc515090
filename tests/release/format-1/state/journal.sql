BEGIN TRANSACTION;
CREATE TABLE events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE, v INTEGER NOT NULL, at TEXT NOT NULL, agent TEXT NOT NULL,
    kind TEXT NOT NULL, subject TEXT NOT NULL, line TEXT NOT NULL,
    node TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('private', 'unsent', 'shared'))
);
INSERT INTO "events" VALUES(1,'717c5a553dc00079',1,'2026-12-25T14:03:01.654230Z','other','feedback','0a1b2c3d4e5f','{"v":1,"id":"717c5a553dc00079","at":"2026-12-25T14:03:01.654230Z","agent":"other","kind":"feedback","subject":"0a1b2c3d4e5f","version":"073403a8a9d6","outcome":"confirmed"}','a3a92fcfde61','shared');
INSERT INTO "events" VALUES(2,'8db6a586264a1a02',1,'2026-12-25T14:03:01.710402Z','other','claim','workers','{"v":1,"id":"8db6a586264a1a02","at":"2026-12-25T14:03:01.710402Z","agent":"other","kind":"claim","subject":"workers","value":"8","certainty":0.8}','a3a92fcfde61','shared');
INSERT INTO "events" VALUES(3,'e3cff4b3e7e05ba0',1,'2026-12-25T14:03:01.744622Z','other','memory','handoff','{"v":1,"id":"e3cff4b3e7e05ba0","at":"2026-12-25T14:03:01.744622Z","agent":"other","kind":"memory","subject":"handoff","text":"Finish the migration","to":"agent","next":"Restart shard 4"}','a3a92fcfde61','shared');
INSERT INTO "events" VALUES(4,'468df58a2ea142d6',1,'2026-12-25T14:03:06.234776Z','agent','mistake','apt install','{"v":1,"id":"468df58a2ea142d6","at":"2026-12-25T14:03:06.234776Z","agent":"agent","kind":"mistake","subject":"apt install","signature":"427c4f3e7b14","command":"apt install nginx","error":"E: Could not open lock file","lesson":"Did you use sudo?"}','d9e15f6a656f','shared');
INSERT INTO "events" VALUES(5,'14a4c0fbb12804cb',1,'2026-12-25T14:03:06.395345Z','agent','search','','{"v":1,"id":"14a4c0fbb12804cb","at":"2026-12-25T14:03:06.395345Z","agent":"agent","kind":"search","verdict":"match"}','d9e15f6a656f','shared');
INSERT INTO "events" VALUES(6,'a2ac111f26c4206e',1,'2026-12-25T14:03:06.395905Z','agent','served','0a1b2c3d4e5f','{"v":1,"id":"a2ac111f26c4206e","at":"2026-12-25T14:03:06.395905Z","agent":"agent","kind":"served","subject":"0a1b2c3d4e5f","version":"073403a8a9d6","via":"search"}','d9e15f6a656f','shared');
INSERT INTO "events" VALUES(7,'3aa2347810f3e2f1',1,'2026-03-01T10:00:02.000000Z','agent','usage','claude-code:e8bc163c82eee1873328','{"v":1,"id":"3aa2347810f3e2f1","at":"2026-03-01T10:00:02.000000Z","agent":"agent","kind":"usage","subject":"claude-code:e8bc163c82eee1873328","host":"claude-code","input":600,"cache_read":140,"cache_write":0,"output":21,"calls":3,"commands":2,"successes":1,"failures":1,"seconds":4.0,"tools":{"Bash":2}}','d9e15f6a656f','shared');
INSERT INTO "events" VALUES(8,'167266a5c80cd798',1,'2026-03-01T10:00:02.000000Z','agent','mistake','sh build.sh','{"v":1,"id":"167266a5c80cd798","at":"2026-03-01T10:00:02.000000Z","agent":"agent","kind":"mistake","subject":"sh build.sh","signature":"6e030167001f","command":"sh build.sh","error":"checking\nerror: missing --target","lesson":"error: missing --target (cause unknown)","solution":"sh build.sh --target dev","harvested":true,"session":"claude-code:e8bc163c82eee1873328"}','d9e15f6a656f','shared');
INSERT INTO "events" VALUES(9,'54b3cd00323f3bee',1,'2026-03-01T10:00:02.000000Z','agent','memory','summary','{"v":1,"id":"54b3cd00323f3bee","at":"2026-03-01T10:00:02.000000Z","agent":"agent","kind":"memory","subject":"summary","text":"A claude-code session in app, as of 2026-03-01 10:00 UTC: 2 tool call(s), 2 command(s), 1 failed. Ran sh build.sh.","session":"claude-code:e8bc163c82eee1873328","harvested":true}','d9e15f6a656f','shared');
INSERT INTO "events" VALUES(10,'2bbea6d7bc08c930',1,'2026-12-25T14:03:06.659652Z','agent','job','harvest','{"v":1,"id":"2bbea6d7bc08c930","at":"2026-12-25T14:03:06.659652Z","agent":"agent","kind":"job","subject":"harvest"}','d9e15f6a656f','shared');
INSERT INTO "events" VALUES(11,'6f5d2c28d0b4a456',1,'2026-12-25T14:03:07.348523Z','agent','memory','decision','{"v":1,"id":"6f5d2c28d0b4a456","at":"2026-12-25T14:03:07.348523Z","agent":"agent","kind":"memory","subject":"decision","text":"Deploy on Tuesdays"}','d9e15f6a656f','unsent');
CREATE TABLE nodes (
    name TEXT PRIMARY KEY, own INTEGER NOT NULL DEFAULT 0,
    tip TEXT, holds_purged INTEGER NOT NULL DEFAULT 0
);
INSERT INTO "nodes" VALUES('d9e15f6a656f',1,'fca641fe399ca30f9ddc96169f1de54ee04b30a1',0);
INSERT INTO "nodes" VALUES('a3a92fcfde61',0,'b7b5b9218730e3a79fafbffd927f1e697d264bac',0);
CREATE TABLE purged (id TEXT PRIMARY KEY);
INSERT INTO "purged" VALUES('2173399e29b53e5f');
CREATE INDEX by_kind ON events (kind);
CREATE INDEX by_subject ON events (kind, subject, agent, at);
CREATE INDEX unsent ON events (seq) WHERE state = 'unsent';
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',11);
COMMIT;
PRAGMA user_version = 1;
