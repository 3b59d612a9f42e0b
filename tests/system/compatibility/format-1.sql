-- A store of format 1 at 2027-03-02T12:00Z. Never regenerate it: later versions must open it.
PRAGMA journal_mode = WAL;
PRAGMA application_id = 1464354126;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE whenabouts_absences (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    first_day INTEGER NOT NULL,
    last_day INTEGER NOT NULL,
    kind TEXT NOT NULL,
    note TEXT NOT NULL,
    jobs TEXT NOT NULL
);
INSERT INTO "whenabouts_absences" VALUES(1,740044,740044,'freeze','','[]');
CREATE TABLE whenabouts_history (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    job TEXT NOT NULL,
    at INTEGER NOT NULL,
    slot INTEGER NOT NULL,
    last_slot INTEGER,
    timezone TEXT NOT NULL,
    kind TEXT,
    attempt INTEGER NOT NULL,
    key TEXT NOT NULL,
    outcome TEXT NOT NULL,
    reason TEXT,
    message TEXT,
    started_at INTEGER,
    finished_at INTEGER,
    manual INTEGER NOT NULL,
    output TEXT
);
INSERT INTO "whenabouts_history" VALUES(1,'backup',1803867024000000,1803867024000000,NULL,'UTC',NULL,1,'f974f9296d9bd873-6689b5ffe8800','succeeded',NULL,NULL,1803867024000000,1803867024000000,0,NULL);
INSERT INTO "whenabouts_history" VALUES(2,'paused',1803988800000000,1803880800000000,1803988800000000,'UTC',NULL,1,'d51f51a356eeda0b-6689eba4d1800','skipped','skip_paused','{"fields":{},"key":"skip.paused"}',NULL,1803988800000000,0,NULL);
INSERT INTO "whenabouts_history" VALUES(3,'office',1803887760000000,1803887760000000,NULL,'UTC','checkin',1,'310e901549e70aa8-66899b2d74001-checkin','succeeded',NULL,NULL,1803887760000000,1803887760000000,0,NULL);
INSERT INTO "whenabouts_history" VALUES(4,'office',1803920520000000,1803920520000000,NULL,'UTC','checkout',1,'310e901549e70aa8-66899b2d74001-checkout','succeeded',NULL,NULL,1803920520000000,1803920520000000,0,NULL);
INSERT INTO "whenabouts_history" VALUES(5,'backup',1803953799000000,1803953799000000,NULL,'UTC',NULL,1,'f974f9296d9bd873-668af7dd5e800','succeeded',NULL,NULL,1803953799000000,1803953799000000,0,NULL);
INSERT INTO "whenabouts_history" VALUES(6,'office',1803973680000000,1803973680000000,NULL,'UTC','checkin',1,'310e901549e70aa8-668add0aea001-checkin','succeeded',NULL,NULL,1803973680000000,1803973680000000,0,NULL);
INSERT INTO "whenabouts_history" VALUES(7,'flaky',1803988200000000,1803988200000000,NULL,'UTC',NULL,1,'22f2174f92a5862b-668b7bbd70a00','failed',NULL,'{"fields":{"then":{"fields":{"at":"2027-03-02 12:50:00 UTC"},"key":"run.again_at"},"what":{"fields":{"status":1},"key":"action.exit_status"}},"key":"run.and_then"}',1803988200000000,1803988200000000,0,NULL);
CREATE TABLE whenabouts_jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    revision INTEGER NOT NULL,
    status TEXT NOT NULL,
    reason TEXT,
    wake_at INTEGER,
    activity INTEGER NOT NULL,
    state TEXT NOT NULL,
    name TEXT NOT NULL UNIQUE,
    format INTEGER NOT NULL,
    queue TEXT NOT NULL,
    need TEXT NOT NULL,
    source TEXT,
    schedule TEXT NOT NULL,
    policy TEXT NOT NULL,
    action TEXT NOT NULL,
    seed TEXT,
    generation TEXT NOT NULL,
    created_at INTEGER NOT NULL
);
INSERT INTO "whenabouts_jobs" VALUES(1,4,'active',NULL,1804039318000000,0,'[[1804039318000000,1804039200000000,740043,null],[1803953799000000,1803952800000000,740042,null],2,[],null,0,null,0,null]','backup',1,'default','',NULL,'{"cron":"0 2 * * *","jitter":1200000000,"timezone":"UTC"}','{}','{"command":"true","cwd":"/"}',NULL,'f974f9296d9bd873',1803859200000000);
INSERT INTO "whenabouts_jobs" VALUES(2,6,'active',NULL,1804006260000000,0,'[[1804060560000000,1804032000000001,740043,1804093200000000],[1803973680000000,1803945600000001,740042,1804006260000000],2,[["310e901549e70aa8-668add0aea001-checkout",1804006260000000,740042,1804006260000000,1804060559999999,253086768000000000,false,null,null,null,null,1,0,0,"checkout","succeeded",false,false,null,false]],null,0,null,0,null]','office',1,'default','',NULL,'{"calendar":"DE-BY","checkin":[450,490],"checkout":[990,1030],"extra":600000000,"session":32400000000,"timezone":"UTC"}','{}','{"command":"true","cwd":"/"}',NULL,'310e901549e70aa8',1803859200000000);
INSERT INTO "whenabouts_jobs" VALUES(3,2,'active',NULL,1803991800000000,1,'[null,[1803988200000000,1803988200000000,740042,null],0,[["22f2174f92a5862b-668b7bbd70a00",1803988200000000,740042,1803991800000000,253086768000000000,253086768000000000,true,null,1803988200000000,null,null,2,1,0,null,null,false,false,null,false]],null,0,null,0,null]','flaky',1,'default','',NULL,'{"once":"2027-03-02T11:50:00+00:00","timezone":"UTC"}','{"attempts":2,"backoff":3600000000}','{"command":"false","cwd":"/"}',NULL,'22f2174f92a5862b',1803859200000000);
INSERT INTO "whenabouts_jobs" VALUES(4,0,'active',NULL,1804065888000000,0,'[[1804065888000000,1804065888000000,740043,null],null,0,[],null,0,1803859200000000,0,null]','nudge',1,'default','["os:getpid", null, null]',NULL,'{"random":[172800000000,259200000000],"timezone":"UTC"}','{}','{"call":"os:getpid"}',NULL,'10043d5c95190b20',1803859200000000);
INSERT INTO "whenabouts_jobs" VALUES(5,7,'paused',NULL,1804010400000000,0,'[[1804010400000000,1804010400000000,740042,null],[1803988800000000,1803988800000000,740042,null],0,[],["skip_paused","d51f51a356eeda0b-6689eba4d1800",1803880800000000,1803988800000000],0,null,0,null]','paused',1,'default','',NULL,'{"every":21600000000,"timezone":"UTC"}','{}','{"command":"true","cwd":"/"}',NULL,'d51f51a356eeda0b',1803859200000000);
CREATE TABLE whenabouts_processes (
    id TEXT PRIMARY KEY,
    host TEXT NOT NULL,
    pid INTEGER NOT NULL,
    started_at INTEGER NOT NULL,
    seen_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    ended INTEGER NOT NULL,
    format INTEGER NOT NULL,
    abilities TEXT NOT NULL,
    ticks INTEGER NOT NULL
);
INSERT INTO "whenabouts_processes" VALUES('729876fad237d485','example',1,1803859200000000,1803988800000000,254890756800000000,1,1,'{"queues": ["default"], "unable": {}, "since": {}}',20);
CREATE TABLE whenabouts_settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "whenabouts_settings" VALUES('secret','70234a7ccc6ecc051ada0c46e9ae4a8a5dec524504b67c6ee385b07a1c12efa0');
CREATE INDEX whenabouts_jobs_waking ON whenabouts_jobs (queue, wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX whenabouts_jobs_active ON whenabouts_jobs (activity) WHERE activity > 0;
CREATE INDEX whenabouts_jobs_source ON whenabouts_jobs (source) WHERE source IS NOT NULL;
CREATE INDEX whenabouts_history_job ON whenabouts_history (job, at);
CREATE INDEX whenabouts_history_at ON whenabouts_history (at);
CREATE INDEX whenabouts_history_failed ON whenabouts_history (at)
    WHERE outcome IN ('failed', 'timed_out', 'interrupted');
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('whenabouts_jobs',5);
INSERT INTO "sqlite_sequence" VALUES('whenabouts_absences',1);
INSERT INTO "sqlite_sequence" VALUES('whenabouts_history',7);
COMMIT;
