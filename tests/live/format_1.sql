PRAGMA application_id = 1953985382;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE events (last INTEGER PRIMARY KEY, columns TEXT NOT NULL);
INSERT INTO "events" VALUES(1,'{"type":["kept"],"id":["1"],"is_int":[1],"group":[1]}');
INSERT INTO "events" VALUES(2,'{"type":["absorbed"],"id":["2"],"is_int":[1],"group":[1],"duplicate_of":["1"],"of_int":[1]}');
INSERT INTO "events" VALUES(5,'{"type":["expired","promoted","absorbed"],"id":["1","2","3"],"is_int":[1,1,1],"group":[1,1,1],"duplicate_of":[null,null,"2"],"of_int":[null,null,1]}');
INSERT INTO "events" VALUES(6,'{"type":["kept"],"id":["4"],"is_int":[1],"group":[4]}');
CREATE TABLE in_story (seq INTEGER PRIMARY KEY, story INTEGER NOT NULL, kept INTEGER NOT NULL);
INSERT INTO "in_story" VALUES(2,1,1);
INSERT INTO "in_story" VALUES(3,1,0);
INSERT INTO "in_story" VALUES(4,1,1);
CREATE TABLE items (
    seq INTEGER PRIMARY KEY, owner INTEGER, grp INTEGER NOT NULL, rule INTEGER, similarity REAL,
    note TEXT, arrived INTEGER NOT NULL, seen INTEGER, published INTEGER, is_int INTEGER NOT NULL,
    id TEXT NOT NULL UNIQUE, source TEXT, within TEXT, rank TEXT, url TEXT, image TEXT,
    failure TEXT, headline TEXT, title TEXT, text TEXT, vector BLOB, extra TEXT, picture BLOB
);
INSERT INTO "items" VALUES(2,NULL,1,NULL,NULL,NULL,1799069726328559,1709265600000000,1709265600000000,1,'2',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'Quake hits Port Alma!',NULL,'{"votes":7}',NULL);
INSERT INTO "items" VALUES(3,2,1,1,1.0,NULL,1799069726458123,1709276400000000,1709276400000000,1,'3',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'QUAKE HITS PORT ALMA',NULL,'{"votes":7}',NULL);
INSERT INTO "items" VALUES(4,NULL,4,NULL,NULL,NULL,1799069726487905,1709280000000000,1709280000000000,1,'4',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'Twelve killed in Port Alma quake',NULL,'{"votes":7}',NULL);
CREATE TABLE marks (a TEXT, b TEXT, PRIMARY KEY (a, b)) WITHOUT ROWID;
INSERT INTO "marks" VALUES('2','6');
INSERT INTO "marks" VALUES('6','2');
CREATE TABLE merged_groups (old INTEGER PRIMARY KEY, new INTEGER NOT NULL);
CREATE TABLE merged_stories (turn INTEGER PRIMARY KEY, old INTEGER UNIQUE, story INTEGER NOT NULL);
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "meta" VALUES('model','null');
INSERT INTO "meta" VALUES('settings','{"match": {"url": 1.0, "near": 0.8}, "require": "any", "conflicts": true, "keep": "first", "groups": "direct", "within": null, "window": "6h", "representatives": "sticky", "ignore": [], "ignore_pattern": [], "stem": null, "min_words": 1, "shingle_size": 5, "model": "none", "vectors": null, "image_model": null, "stories": true, "breadth": 0.5, "id": null, "text": null, "title": null, "url": null, "image": null, "time": null, "source": null, "html": null, "content": null, "corpus": null, "freshness": 1.0, "half_life": "6h", "penalty": 0.8}');
INSERT INTO "meta" VALUES('state','{"next_seq": 5, "next_id": 5, "live": 3, "cursor": 6, "clock": {"time": 1709280000000000, "start": 1709251200000000, "leap": 4611686018427387904, "witnesses": 0, "future": 4611686018427387904}}');
INSERT INTO "meta" VALUES('token','"f7fafaec06af46509df28f8a8e9fc936"');
CREATE TABLE past (
    seq INTEGER PRIMARY KEY, story INTEGER NOT NULL, id TEXT NOT NULL UNIQUE, is_int INTEGER,
    title TEXT, url TEXT, source TEXT, published INTEGER
);
INSERT INTO "past" VALUES(1,1,'1',1,'Quake hits Port Alma',NULL,NULL,1709251200000000);
CREATE INDEX members ON items (owner, rule) WHERE owner IS NOT NULL;
CREATE INDEX heirs ON items (grp) WHERE owner IS NULL AND grp != seq;
CREATE INDEX merged_into ON merged_groups (new);
CREATE INDEX dated ON items (published) WHERE published IS NOT NULL;
CREATE INDEX undated ON items (arrived) WHERE published IS NULL
;
CREATE INDEX story_members ON in_story (story, kept);
CREATE INDEX story_aliases ON merged_stories (story);
CREATE INDEX story_past ON past (story)
;
COMMIT;
