-- From version 1 to 2: more about each event, and more totals that outlive the events.

ALTER TABLE events ADD COLUMN identity INTEGER;
ALTER TABLE events ADD COLUMN box TEXT;  -- [x1, y1, x2, y2] as JSON
ALTER TABLE events ADD COLUMN score REAL;
ALTER TABLE events ADD COLUMN speed_kmh REAL;
ALTER TABLE events ADD COLUMN origin TEXT;
ALTER TABLE events ADD COLUMN occupancy INTEGER;
DROP INDEX events_of_note;
CREATE INDEX events_by_kind ON events (type, camera, name, class, time);

-- Why a camera that sent frames was not up, as blindness.py names it. Or that it left the site: removed.
ALTER TABLE periods ADD COLUMN cause TEXT;

-- The time of the camera's last frame. After a step of the clock, that need not be its latest period's end.
ALTER TABLE checkpoints ADD COLUMN seen_at REAL;
UPDATE checkpoints SET seen_at = (SELECT max(until) FROM periods WHERE camera = checkpoints.camera AND up);

-- A visit counts when it begins, and its dwell when it ends.
CREATE TABLE visits (
    quarter INTEGER,
    camera TEXT,
    zone TEXT,
    class,
    begun INTEGER NOT NULL,
    ended INTEGER NOT NULL,
    total_dwell REAL NOT NULL,
    longest_dwell REAL,
    PRIMARY KEY (quarter, camera, zone, class)
) WITHOUT ROWID;

INSERT INTO visits
SELECT CAST(time / 900 AS INTEGER) * 900, camera, name, class,
    sum(type = 'entered'), sum(type = 'left'), total(dwell), max(dwell)
FROM events WHERE type IN ('entered', 'left') GROUP BY 1, 2, 3, 4;

CREATE TRIGGER count_visit AFTER INSERT ON events WHEN new.type IN ('entered', 'left') BEGIN
    INSERT INTO visits
    VALUES (
        CAST(new.time / 900 AS INTEGER) * 900, new.camera, new.name, new.class,
        new.type = 'entered', new.type = 'left', coalesce(new.dwell, 0), new.dwell
    )
    ON CONFLICT (quarter, camera, zone, class) DO UPDATE SET
        begun = begun + excluded.begun,
        ended = ended + excluded.ended,
        total_dwell = total_dwell + excluded.total_dwell,
        longest_dwell = CASE WHEN longest_dwell IS NULL OR new.dwell > longest_dwell
            THEN new.dwell ELSE longest_dwell END;
END;

-- A histogram of the speeds at each line, since percentiles do not add up.
CREATE TABLE speeds (
    quarter INTEGER,
    camera TEXT,
    line TEXT,
    class,
    direction TEXT,
    kmh REAL,  -- rounded to a tenth under 10 km/h, and to a whole one above
    count INTEGER NOT NULL,
    total_kmh REAL NOT NULL,  -- not rounded
    PRIMARY KEY (quarter, camera, line, class, direction, kmh)
) WITHOUT ROWID;

CREATE TRIGGER count_speed AFTER INSERT ON events WHEN new.type = 'crossed' AND new.speed_kmh IS NOT NULL BEGIN
    INSERT INTO speeds
    VALUES (
        CAST(new.time / 900 AS INTEGER) * 900, new.camera, new.name, new.class, new.direction,
        round(new.speed_kmh, new.speed_kmh < 10), 1, new.speed_kmh
    )
    ON CONFLICT (quarter, camera, line, class, direction, kmh) DO UPDATE SET
        count = count + 1, total_kmh = total_kmh + new.speed_kmh;
END;

CREATE TABLE turns (
    quarter INTEGER,
    camera TEXT,
    origin TEXT,
    line TEXT,
    class,
    count INTEGER NOT NULL,
    PRIMARY KEY (quarter, camera, origin, line, class)
) WITHOUT ROWID;

CREATE TRIGGER count_turn AFTER INSERT ON events WHEN new.type = 'turned' BEGIN
    INSERT INTO turns
    VALUES (CAST(new.time / 900 AS INTEGER) * 900, new.camera, new.origin, new.name, new.class, 1)
    ON CONFLICT (quarter, camera, origin, line, class) DO UPDATE SET count = count + 1;
END;

CREATE TABLE heat_maps (
    camera TEXT PRIMARY KEY,
    since REAL NOT NULL,  -- when it was begun, or last cleared
    grids BLOB NOT NULL  -- .npy of shape (2, rows, columns): seconds stood, and passes
);

CREATE TABLE clips (
    id INTEGER PRIMARY KEY,
    time REAL NOT NULL,  -- of its last event
    mp4 BLOB NOT NULL
);

CREATE TABLE event_clips (
    event INTEGER PRIMARY KEY REFERENCES events ON DELETE CASCADE,
    clip INTEGER NOT NULL REFERENCES clips ON DELETE CASCADE,
    seconds REAL NOT NULL  -- how far into the clip the event is
);
CREATE INDEX event_clips_by_clip ON event_clips (clip);

CREATE TRIGGER drop_unused_clip AFTER DELETE ON event_clips
WHEN NOT EXISTS (SELECT 1 FROM event_clips WHERE clip = old.clip) BEGIN
    DELETE FROM clips WHERE id = old.clip;
END;

-- The events that a receiver has refused.
CREATE TABLE set_aside (
    receiver TEXT,
    event INTEGER REFERENCES events ON DELETE CASCADE,
    reason TEXT NOT NULL,
    resend INTEGER NOT NULL,
    PRIMARY KEY (event, receiver)
) WITHOUT ROWID;
CREATE INDEX set_aside_by_receiver ON set_aside (receiver, event);
CREATE INDEX set_aside_to_resend ON set_aside (receiver, event) WHERE resend = 1;

-- The MQTT topics that are retained for Home Assistant, and must be withdrawn once they leave the site.
CREATE TABLE retained (topic TEXT PRIMARY KEY) WITHOUT ROWID;
